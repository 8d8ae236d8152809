//! Seeded changes to valid configurations. They draw on the catalog and on general kinds of mistake, and know
//! nothing of the rules.

use anyhow::Result;
use burgee::catalog::{Catalogs, Component, Facts, Field, FieldType, Flag, Shape, Topic, Version};
use fastrand::Rng;
use serde_json::Value as Json;

use super::samples;
use super::trial::{Trial, name_of};

const VERSIONS: [&str; 7] = ["1.21.2", "1.25.3", "1.29.4", "1.31.4", "1.32.3", "1.33.4", "1.34.3"];

/// Valid settings, as people have them. The high request limits only make the controllers start sooner.
const VALID: [&str; 9] = [
    "kube-apiserver --enable-admission-plugins=NodeRestriction,AlwaysPullImages --event-ttl=2h --profiling=false \
     --tls-min-version=VersionTLS12 --service-node-port-range=20000-32767 --authorization-mode=Node,RBAC",
    "kube-apiserver --audit-policy-file=/etc/kubernetes/pki/extra/audit.yaml --audit-log-path=- --audit-log-maxage=30 \
     --oidc-issuer-url=https://127.0.0.1:1 --oidc-client-id=kubernetes --oidc-groups-claim=groups",
    "kube-controller-manager cluster/networking/podSubnet=10.244.0.0/16 --node-cidr-mask-size=25 \
     --kube-api-qps=300 --kube-api-burst=300 --controllers=*,bootstrapsigner,tokencleaner",
    "kube-controller-manager --terminated-pod-gc-threshold=100 --bind-address=0.0.0.0 --kube-api-qps=300 \
     --kube-api-burst=300 --leader-elect-lease-duration=30s --leader-elect-renew-deadline=20s",
    "kube-scheduler --profiling=false --bind-address=0.0.0.0 --leader-elect-lease-duration=30s",
    "kube-scheduler /percentageOfNodesToScore=50 /podMaxBackoffSeconds=20 '/profiles=[{schedulerName: a}]'",
    "kubelet /maxPods=200 /imageGCHighThresholdPercent=75 /imageGCLowThresholdPercent=70 /hairpinMode=hairpin-veth \
     --node-labels=example.com/pool=edge",
    "kubelet /shutdownGracePeriod=30s /shutdownGracePeriodCriticalPods=10s /topologyManagerPolicy=best-effort \
     /enforceNodeAllocatable=[pods,kube-reserved] /kubeReservedCgroup=/kube.slice /serverTLSBootstrap=true",
    "kube-scheduler cluster/networking/podSubnet=10.244.0.0/16 cluster/networking/serviceSubnet=10.96.0.0/16 \
     cluster/networking/dnsDomain=cluster.local cluster/controlPlaneEndpoint=api.example.com:6443 \
     init/localAPIEndpoint/bindPort=6443 init/nodeRegistration/name=cp1",
];

/// These end the program on purpose, or are judged by the machine and not by the configuration.
const LEFT_ALONE: [&str; 7] =
    ["help", "version", "fail-cgroupv1", "/failCgroupV1", "/singleProcessOOMKill", "/apiVersion", "/kind"];

type Mutation = fn(&mut Dice) -> Option<Vec<String>>;

/// Each kind of change, and how often it is drawn.
const MUTATIONS: [(&str, usize, Mutation); 13] = [
    ("a flag at its default", 2, |dice| dice.flag().and_then(|flag| dice.at_default(flag, flag.name))),
    ("a flag's name mistyped", 1, |dice| dice.mistyped_flag()),
    ("a flag of another component or version", 2, |dice| dice.foreign_flag()),
    ("a flag with an odd value", 8, |dice| dice.odd_flag()),
    ("a config field with an odd value", 8, |dice| dice.odd_field()),
    ("a config field mistyped", 1, |dice| dice.mistyped_field()),
    ("a written value changed", 4, |dice| dice.odd_word()),
    ("a written setting removed", 1, |dice| Some(vec![format!("!{}", name_of(&dice.word()?))])),
    ("a written flag repeated", 1, |dice| dice.repeated_word()),
    ("a feature gate of any version", 3, |dice| dice.gate()),
    ("a plugin or controller of any version", 2, |dice| dice.plugin()),
    ("a file, mounted or not", 2, |dice| dice.file()),
    ("a volume", 1, |dice| dice.volume()),
];

/// Different trials, each one change away from a valid one, with the kind of that change.
pub fn mutants(seed: u64, count: usize) -> Result<Vec<(&'static str, Trial)>> {
    let mut rng = Rng::with_seed(seed);
    let weighted: Vec<_> = MUTATIONS.iter().flat_map(|mutation| std::iter::repeat_n(mutation, mutation.1)).collect();
    let mut mutants: Vec<(&str, Trial)> = Vec::new();
    while mutants.len() < count {
        let valid =
            Trial::parse(&format!("{} {}", VERSIONS[rng.usize(..VERSIONS.len())], VALID[rng.usize(..VALID.len())]))?;
        let (kind, _, mutation) = weighted[rng.usize(..weighted.len())];
        let facts = Catalogs::embedded().component(valid.component, valid.version);
        let edits = mutation(&mut Dice { rng: &mut rng, valid: &valid, facts });
        // The scheduler's `v1` config file came with 1.25.
        let is_possible = !valid.has_scheduler_config() || valid.version.minor >= 25;
        let mutant = edits.map(|edits| valid.edited(&edits)).filter(|mutant| is_possible && *mutant != valid);
        let mutant = mutant.filter(|mutant| mutants.iter().all(|(_, known)| known != mutant));
        mutants.extend(mutant.map(|mutant| (*kind, mutant)));
    }
    Ok(mutants)
}

struct Dice<'a> {
    rng: &'a mut Rng,
    valid: &'a Trial,
    facts: &'static Facts,
}

impl Dice<'_> {
    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.choice(items.into_iter().collect::<Vec<_>>())
    }

    fn word(&mut self) -> Option<String> {
        self.rng.choice(&self.valid.words).cloned()
    }

    fn any_version(&mut self) -> Option<Version> {
        self.pick(VERSIONS)?.parse().ok()
    }

    /// A path is left to `file`, because no offline check knows what a node's files hold.
    fn is_free(facts: &Facts, name: &str) -> bool {
        !LEFT_ALONE.contains(&name) && facts.notes(name).path.is_none()
    }

    fn flag(&mut self) -> Option<&'static Flag> {
        let facts = self.facts;
        self.pick(facts.flags.iter().filter(|flag| Self::is_free(facts, flag.name)))
    }

    fn at_default(&self, flag: &Flag, name: &str) -> Option<Vec<String>> {
        Some(vec![format!("--{name}={}", flag.to_args(&flag.default).pop()?)])
    }

    fn mistype(&mut self, text: &str) -> String {
        let at = self.rng.usize(..text.len().max(1));
        match self.rng.u8(..4) {
            0 => text.chars().enumerate().filter(|(index, _)| *index != at).map(|(_, letter)| letter).collect(),
            1 => format!("{text}s"),
            2 if text.contains(char::is_uppercase) => text.to_lowercase(),
            2 => text.to_uppercase(),
            _ => text.replace('-', "_").replace(',', ", "),
        }
    }

    fn mistyped_flag(&mut self) -> Option<Vec<String>> {
        let flag = self.flag()?;
        let name = if self.rng.u8(..5) == 0 { format!("--{}", flag.name) } else { self.mistype(flag.name) };
        self.at_default(flag, &name)
    }

    fn foreign_flag(&mut self) -> Option<Vec<String>> {
        let component = if self.rng.bool() { self.valid.component } else { self.pick(Component::ALL)? };
        let (own, other) = (self.facts, Catalogs::embedded().component(component, self.any_version()?));
        let flag = self.pick(other.flags.iter().filter(|flag| own.flag(flag.name).is_none()))?;
        self.at_default(flag, flag.name)
    }

    /// Something that a person might write in place of a usual value.
    fn odd(&mut self, usual: &str) -> Option<String> {
        let digits = usual.find(|c: char| !c.is_ascii_digit()).unwrap_or(usual.len());
        let (number, unit) = (usual[..digits].parse::<u64>().ok(), &usual[digits..]);
        let is_amount = unit.is_empty() || unit.starts_with(char::is_alphabetic);
        let choices: Vec<String> = match (usual, number) {
            ("true" | "false", _) => ["true", "false", "true", "false", "True", "yes", ""].map(String::from).into(),
            (_, Some(number)) if is_amount => {
                let amounts = [number * 2, number / 2, number * 1000 + 1].map(|amount| format!("{amount}{unit}"));
                let zero = if unit.is_empty() { "0" } else { "0s" };
                let other_unit = if unit.is_empty() { format!("{number}s") } else { number.to_string() };
                amounts.into_iter().chain([zero.into(), format!("-{}{unit}", number + 1), other_unit]).collect()
            }
            ("", _) => ["wrong", "1", "true"].map(String::from).into(),
            _ => vec![
                self.mistype(usual),
                self.mistype(usual),
                "wrong".into(),
                String::new(),
                format!("{usual},{usual}"),
            ],
        };
        self.pick(choices)
    }

    fn odd_flag(&mut self) -> Option<Vec<String>> {
        let flag = self.flag()?;
        let usual = flag.to_args(&flag.default).pop().filter(|_| flag.shape() != Shape::Map).unwrap_or_default();
        Some(vec![format!("--{}={}", flag.name, self.odd(&usual)?)])
    }

    /// A scalar field of the config file, and its usual value.
    fn field(&mut self) -> Option<(String, FieldType, String)> {
        let reads_config = self.valid.words.iter().any(|word| word.starts_with('/'));
        let mut fields = Vec::new();
        scalars(&self.facts.config().filter(|_| reads_config)?.root, "", &mut fields);
        let facts = self.facts;
        let (pointer, kind) = self.pick(fields.into_iter().filter(|(pointer, _)| Self::is_free(facts, pointer)))?;
        let usual = match (facts.config_default(&pointer), kind) {
            (Some(Json::String(text)), _) => text,
            (Some(default), _) => default.to_string(),
            (None, FieldType::Bool) => "false".into(),
            (None, FieldType::String) => String::new(),
            (None, FieldType::Duration) => "30s".into(),
            (None, _) => "10".into(),
        };
        Some((pointer, kind, usual))
    }

    fn odd_field(&mut self) -> Option<Vec<String>> {
        let (pointer, kind, usual) = self.field()?;
        let value = self.odd(&usual)?;
        Some(vec![format!(
            "{pointer}={}",
            if kind == FieldType::String { Json::from(value).to_string() } else { value }
        )])
    }

    fn mistyped_field(&mut self) -> Option<Vec<String>> {
        let (pointer, _, usual) = self.field()?;
        Some(vec![format!("/{}={usual}", self.mistype(&pointer[1..]))])
    }

    fn odd_word(&mut self) -> Option<Vec<String>> {
        let word = self.word()?;
        let (name, usual) = word.split_once('=').filter(|(name, usual)| {
            !usual.starts_with('[') && Self::is_free(self.facts, name.trim_start_matches('-'))
        })?;
        let value = match usual.split_once('/') {
            Some((address, length)) if length.parse::<u8>().is_ok() => format!("{address}/{}", self.rng.u8(4..=33)),
            _ => self.odd(usual)?,
        };
        Some(vec![format!("{name}={value}")])
    }

    fn repeated_word(&mut self) -> Option<Vec<String>> {
        let word = self.odd_word()?.pop().filter(|word| word.starts_with("--") && self.valid.can_repeat_flags())?;
        Some(vec![format!("+{word}")]).filter(|_| !self.valid.has_scheduler_config())
    }

    fn name(&mut self, topic: Topic) -> Option<String> {
        let version = if self.rng.bool() { self.valid.version } else { self.any_version()? };
        let name = self.pick(Catalogs::embedded().component(self.valid.component, version).names(topic))?;
        Some(if self.rng.u8(..6) == 0 { self.mistype(name) } else { name.into() })
    }

    fn gate(&mut self) -> Option<Vec<String>> {
        let place = if self.valid.component == Component::Kubelet && self.rng.bool() {
            "/featureGates/"
        } else {
            "--feature-gates="
        };
        Some(vec![format!("{place}{}={}", self.name(Topic::Gate)?, self.rng.bool())])
    }

    fn plugin(&mut self) -> Option<Vec<String>> {
        Some(vec![match self.valid.component {
            Component::ApiServer if self.rng.bool() => {
                format!("--disable-admission-plugins={}", self.name(Topic::AdmissionPlugin)?)
            }
            Component::ApiServer => {
                format!("--enable-admission-plugins=NodeRestriction,{}", self.name(Topic::AdmissionPlugin)?)
            }
            Component::ControllerManager => {
                format!("--controllers=*,{}{}", self.pick(["", "-"])?, self.name(Topic::Controller)?)
            }
            _ if self.valid.has_scheduler_config() => {
                let point = self.pick(&self.facts.field("/profiles/0/plugins")?.fields)?.name;
                let (list, name) = (self.pick(["enabled", "disabled"])?, self.name(Topic::SchedulerPlugin)?);
                format!("/profiles=[{{schedulerName: a, plugins: {{{point}: {{{list}: [{{name: {name}}}]}}}}}}]")
            }
            _ => return None,
        }])
    }

    fn takes_volumes(&self) -> bool {
        self.valid.component.is_static_pod() && !self.valid.has_scheduler_config()
    }

    fn file(&mut self) -> Option<Vec<String>> {
        let facts = self.facts;
        let (flag, sample) =
            self.pick(facts.flags.iter().filter_map(|flag| Some((flag.name, samples::for_flag(flag.name)?))))?;
        let folder = self.pick([samples::MOUNTED, samples::NOT_MOUNTED]).filter(|_| self.takes_volumes())?;
        let mut edits = vec![format!("--{flag}={folder}/{sample}")];
        if let Some(place) = self.pick([None, None, Some(folder), Some("/mnt")])? {
            edits.push(format!("section/extraVolumes=[{{name: extra, hostPath: {folder}, mountPath: {place}}}]"));
        }
        Some(edits)
    }

    fn volume(&mut self) -> Option<Vec<String>> {
        let name = self.pick(["extra", "extra-1", "extra_1", "Extra", "extra.d", "kubeconfig", "k8s-certs"])?;
        let place = self.pick(["/mnt", "/mnt/a", "/etc/ssl/certs", "''"])?;
        let kind = self.pick(["DirectoryOrCreate", "DirectoryOrCreate", "Directory", "directory"])?;
        let volume =
            format!("{{name: {name}, hostPath: {}, mountPath: {place}, pathType: {kind}}}", samples::NOT_MOUNTED);
        self.takes_volumes().then(|| vec![format!("section/extraVolumes=[{volume}]")])
    }
}

fn scalars(object: &Field, pointer: &str, found: &mut Vec<(String, FieldType)>) {
    for field in &object.fields {
        let pointer = format!("{pointer}/{}", field.name);
        match field.kind {
            FieldType::Object => scalars(field, &pointer, found),
            FieldType::Map | FieldType::List | FieldType::Any => {}
            kind => found.push((pointer, kind)),
        }
    }
}
