//! Changes to flags and to the components' own config files.

use anyhow::Result;
use burgee::catalog::{Catalogs, Component, Facts, Field, FieldType, Flag, Shape, Topic, Version};
use fastrand::Rng;
use serde_json::Value as Json;

use super::slips::{mistype, odd};
use super::weighted;
use crate::trials::samples;
use crate::trials::trial::{Trial, name_of};

const VERSIONS: [&str; 7] = ["1.21.2", "1.25.3", "1.29.4", "1.31.4", "1.32.3", "1.33.4", "1.34.3"];

/// Valid settings, as people have them. The high request limits only make the controllers start sooner.
const VALID: [&str; 13] = [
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
     /enforceNodeAllocatable=[pods,kube-reserved] /kubeReservedCgroup=/kube.slice /kubeReserved/cpu=100m \
     /serverTLSBootstrap=true",
    "kube-scheduler cluster/networking/podSubnet=10.244.0.0/16 cluster/networking/serviceSubnet=10.96.0.0/16 \
     cluster/networking/dnsDomain=cluster.local cluster/controlPlaneEndpoint=api.example.com:6443 \
     init/localAPIEndpoint/bindPort=6443 init/nodeRegistration/name=cp1",
    "etcd --quota-backend-bytes=4294967296 --auto-compaction-mode=periodic --auto-compaction-retention=8h \
     --heartbeat-interval=150 --election-timeout=1500 --metrics=extensive",
    "etcd --cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 \
     --listen-metrics-urls=http://0.0.0.0:2381 --snapshot-count=5000 --max-request-bytes=3145728",
    "kube-proxy /mode=ipvs /ipvs/scheduler=lc /ipvs/strictARP=true /ipvs/syncPeriod=30s /ipvs/minSyncPeriod=5s \
     /metricsBindAddress=0.0.0.0:10249 /clusterCIDR=10.244.0.0/16",
    "kube-proxy /mode=iptables /iptables/masqueradeBit=14 /conntrack/maxPerCore=65536 /conntrack/min=131072 \
     /conntrack/tcpEstablishedTimeout=12h /healthzBindAddress=0.0.0.0:10256 /oomScoreAdj=-999",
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

/// A valid trial with one change, and the kind of that change. `None` if the change does not suit the trial.
pub fn draw(rng: &mut Rng) -> Result<Option<(&'static str, Trial)>> {
    let valid =
        Trial::parse(&format!("{} {}", VERSIONS[rng.usize(..VERSIONS.len())], VALID[rng.usize(..VALID.len())]))?;
    let (kind, mutation) = weighted(rng, &MUTATIONS);
    let facts = facts_of(valid.component, valid.version);
    let Some(edits) = mutation(&mut Dice { rng, valid: &valid, facts }) else { return Ok(None) };
    let mutant = valid.edited(&edits);
    Ok((mutant != valid && can_run(&mutant)).then_some((kind, mutant)))
}

fn can_run(trial: &Trial) -> bool {
    match trial.component {
        // The scheduler's `v1` config file came with 1.25.
        Component::Scheduler => !trial.has_scheduler_config() || trial.version.minor >= 25,
        // kubeadm's input has no place for its flags.
        Component::Proxy => trial.words.iter().all(|word| !word.starts_with("--")),
        // Debian has no etcd 3.6, and the jail has no hosts file in which to look up where to listen.
        Component::Etcd => {
            let listens_by_name = |word: &String| word.starts_with("--listen-") && word.contains("//localhost:");
            trial.version.minor < 34 && !trial.words.iter().any(listens_by_name)
        }
        _ => true,
    }
}

fn facts_of(component: Component, kubernetes: Version) -> &'static Facts {
    let etcd = Version::new(3, if kubernetes.minor < 22 { 4 } else { 5 }, 0);
    Catalogs::embedded().component(component, if component == Component::Etcd { etcd } else { kubernetes })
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

    fn of_any_version(&mut self, component: Component) -> Option<&'static Facts> {
        Some(facts_of(component, self.pick(VERSIONS)?.parse().ok()?))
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

    fn mistyped_flag(&mut self) -> Option<Vec<String>> {
        let flag = self.flag()?;
        let name = if self.rng.u8(..5) == 0 { format!("--{}", flag.name) } else { mistype(self.rng, flag.name) };
        self.at_default(flag, &name)
    }

    fn foreign_flag(&mut self) -> Option<Vec<String>> {
        let component = if self.rng.bool() { self.valid.component } else { self.pick(Component::ALL)? };
        let (own, other) = (self.facts, self.of_any_version(component)?);
        let flag = self.pick(other.flags.iter().filter(|flag| own.flag(flag.name).is_none()))?;
        self.at_default(flag, flag.name)
    }

    fn odd_flag(&mut self) -> Option<Vec<String>> {
        let flag = self.flag()?;
        let usual = flag.to_args(&flag.default).pop().filter(|_| flag.shape() != Shape::Map).unwrap_or_default();
        Some(vec![format!("--{}={}", flag.name, odd(self.rng, &usual)?)])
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
        let value = odd(self.rng, &usual)?;
        Some(vec![format!(
            "{pointer}={}",
            if kind == FieldType::String { Json::from(value).to_string() } else { value }
        )])
    }

    fn mistyped_field(&mut self) -> Option<Vec<String>> {
        let (pointer, _, usual) = self.field()?;
        Some(vec![format!("/{}={usual}", mistype(self.rng, &pointer[1..]))])
    }

    fn odd_word(&mut self) -> Option<Vec<String>> {
        let word = self.word()?;
        let (name, usual) = word.split_once('=').filter(|(name, usual)| {
            !usual.starts_with('[') && Self::is_free(self.facts, name.trim_start_matches('-'))
        })?;
        let value = match usual.split_once('/') {
            Some((address, length)) if length.parse::<u8>().is_ok() => format!("{address}/{}", self.rng.u8(4..=33)),
            _ => odd(self.rng, usual)?,
        };
        Some(vec![format!("{name}={value}")])
    }

    fn repeated_word(&mut self) -> Option<Vec<String>> {
        let word = self.odd_word()?.pop().filter(|word| word.starts_with("--") && self.valid.can_repeat_flags())?;
        Some(vec![format!("+{word}")]).filter(|_| !self.valid.has_scheduler_config())
    }

    fn name(&mut self, topic: Topic) -> Option<String> {
        let facts = if self.rng.bool() { self.facts } else { self.of_any_version(self.valid.component)? };
        let name = self.pick(facts.names(topic))?;
        Some(if self.rng.u8(..6) == 0 { mistype(self.rng, name) } else { name.into() })
    }

    fn gate(&mut self) -> Option<Vec<String>> {
        let place = match self.valid.component {
            Component::Proxy => "/featureGates/",
            Component::Kubelet if self.rng.bool() => "/featureGates/",
            _ => "--feature-gates=",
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

#[cfg(test)]
mod tests {
    use super::*;

    /// An error on one of them would count as a catch for each of its mutants.
    #[test]
    fn the_valid_settings_get_no_error() {
        for line in VERSIONS.iter().flat_map(|version| VALID.map(|valid| format!("{version} {valid}"))) {
            let trial = Trial::parse(&line).unwrap();
            let errors: Vec<_> = trial.findings().unwrap().into_iter().filter(|it| it.is_error()).collect();
            assert!(errors.is_empty() || !can_run(&trial), "{trial}\n{errors:#?}");
        }
    }
}
