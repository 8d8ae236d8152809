//! kubeadm's command lines and configuration, as each version takes them.

use std::time::Duration;

use serde_json::{Map, Value as Json, json};

use super::progress::Upgrade;
use crate::catalog::{Version, go};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{Node, PATCHES_DIR};
use crate::plan::Kubeadm;
use crate::plan::codes::NOT_STAGED;
use crate::source::{Entry, Layer, Tree, to_yaml};

/// Before it, kubeadm takes no UpgradeConfiguration, only flags.
pub const FIRST_WITH_CONFIG: Version = Version::new(1, 31, 0);
/// Before it, `upgrade apply` has no phases, and addons are no phase of `upgrade node`.
const FIRST_WITH_PHASES: Version = Version::new(1, 32, 0);

/// From here on a control-plane node's kubelet talks to its own API server, unless the gate is off.
const FIRST_WITH_LOCAL_MODE: Version = Version::new(1, 33, 0);
pub const LOCAL_MODE: &str = "/featureGates/ControlPlaneKubeletLocalMode";
/// Moves kubelet.conf to another API server, and then restarts the kubelet.
const KUBECONFIG_PHASE: &str = "kubeconfig";

/// How long kubeadm waits for a static pod, unless told otherwise.
const KUBEADM_WAIT: Duration = Duration::from_secs(300);

/// kubeadm makes these checks even where CoreDNS is off, and they fail if there is none.
pub const COREDNS_CHECKS: [&str; 2] = ["CoreDNSUnsupportedPlugins", "CoreDNSMigration"];

/// The fields of `apply` and `node` that were flags first.
const FLAGS: [(&str, &str); 8] = [
    ("allowExperimentalUpgrades", "allow-experimental-upgrades"),
    ("allowRCUpgrades", "allow-release-candidate-upgrades"),
    ("certificateRenewal", "certificate-renewal"),
    ("etcdUpgrade", "etcd-upgrade"),
    ("forceUpgrade", "force"),
    ("ignorePreflightErrors", "ignore-preflight-errors"),
    ("printConfig", "print-config"),
    ("skipPhases", "skip-phases"),
];

fn written<'a>(node: &'a Node, section: &str) -> &'a [Entry] {
    node.bundle.kubeadm.get("upgrade").and_then(|all| all.get(section)).map_or(&[], Tree::entries)
}

fn flag_of(field: &str) -> Option<&'static str> {
    FLAGS.iter().find(|(name, _)| *name == field).map(|(_, flag)| *flag)
}

/// The subcommand that a node runs, which is also its section of `kubeadm.upgrade`.
pub fn verb(applies: bool) -> &'static str {
    if applies { "apply" } else { "node" }
}

/// `None` unless the field is written as true or false.
pub fn switch(node: &Node, applies: bool, field: &str) -> Option<bool> {
    written(node, verb(applies)).iter().find(|entry| entry.key == field)?.value.to_json().as_bool()
}

pub fn pull_policy(node: &Node, applies: bool) -> &str {
    let policy = |key, pointer: &str| node.bundle.kubeadm.get(key)?.text_at(pointer);
    let own = policy("upgrade", &format!("/{}/imagePullPolicy", verb(applies)));
    own.or(policy("init", "/nodeRegistration/imagePullPolicy")).unwrap_or("IfNotPresent")
}

fn lists(node: &Node, applies: bool, field: &str, item: &str) -> bool {
    let lists = written(node, verb(applies)).iter().filter(|entry| entry.key == field);
    lists.flat_map(|entry| entry.value.items()).filter_map(Tree::text).any(|it| it.eq_ignore_ascii_case(item))
}

pub fn skips_preflight(node: &Node, applies: bool) -> bool {
    lists(node, applies, "skipPhases", "preflight")
}

impl Upgrade<'_> {
    /// Whether the node's kubeadm goes on if this check fails.
    pub(super) fn ignores(&self, node: &Node, check: &str) -> bool {
        let applies = self.is_first(node);
        skips_preflight(node, applies)
            || [check, "all"].iter().any(|it| lists(node, applies, "ignorePreflightErrors", it))
    }

    /// kubeadm fails on a folder of patches that is not there.
    pub(super) fn kubeadm_upgrade(&self, node: &Node, applies: bool, has_patches: bool) -> Kubeadm {
        let verb = verb(applies);
        let version = self.at.cluster.cluster_configuration.text_at("/kubernetesVersion").unwrap_or_default();
        let mut args: Vec<String> = ["upgrade", verb].map(str::to_owned).into();
        if applies {
            args.extend([version, "--yes"].map(str::to_owned));
        }
        // kubeadm waits for each of four static pods twice, and may then wait for them to roll back.
        let own = written(node, "timeouts").iter().filter_map(|entry| go::parse_duration(entry.value.text()?));
        let wait =
            own.map(|it| Duration::from_nanos(it.unsigned_abs())).chain([KUBEADM_WAIT, node.rollout.timeout]).max();
        let timeout = wait.unwrap_or_default() * if node.role == Role::ControlPlane { 12 } else { 1 };
        let mut section = self.section(node, applies);
        if self.target < FIRST_WITH_CONFIG {
            if has_patches {
                args.push(format!("--patches={PATCHES_DIR}"));
            }
            args.extend(
                section.iter().filter_map(|(field, it)| Some(format!("--{}={}", flag_of(field)?, as_flag(it)))),
            );
            return Kubeadm::new(args, timeout);
        }
        if has_patches {
            section.insert("patches".into(), json!({"directory": PATCHES_DIR}));
        }
        if let Some(policy) =
            node.bundle.kubeadm.get("init").and_then(|it| it.text_at("/nodeRegistration/imagePullPolicy"))
        {
            section.entry("imagePullPolicy").or_insert(policy.into());
        }
        for field in ["certificateRenewal", "etcdUpgrade"] {
            section.entry(field).or_insert(true.into());
        }
        let mut config = json!({"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "UpgradeConfiguration", verb: section});
        written(node, "timeouts").iter().for_each(|entry| config["timeouts"][&entry.key] = entry.value.to_json());
        Kubeadm::new(args, timeout).with_config(to_yaml(&config))
    }

    /// The written fields of `apply` or `node`, with what the file's variants need.
    fn section(&self, node: &Node, applies: bool) -> Map<String, Json> {
        let fields = written(node, verb(applies)).iter().filter(|entry| entry.key != "dryRun");
        let mut section: Map<String, Json> = fields.map(|entry| (entry.key.clone(), entry.value.to_json())).collect();
        let mut add = |field: &str, item: &str| {
            let list = section.entry(field).or_insert(json!([])).as_array_mut();
            // kubeadm refuses any other name beside `all`.
            list.filter(|list| !list.iter().any(|it| it == item || it == "all"))
                .into_iter()
                .for_each(|list| list.push(item.into()));
        };
        self.phases_that_are_off(node, applies).into_iter().for_each(|phase| add("skipPhases", phase));
        if self.defers_kubeconfig(node) {
            add("skipPhases", KUBECONFIG_PHASE);
        }
        if applies && self.at.cluster.skipped_addons.contains(&"addon/coredns") {
            COREDNS_CHECKS.into_iter().for_each(|check| add("ignorePreflightErrors", check));
        }
        section
    }

    /// What `init` left out, an upgrade must not bring.
    fn phases_that_are_off(&self, node: &Node, applies: bool) -> Vec<&'static str> {
        if self.target < FIRST_WITH_PHASES {
            return Vec::new();
        }
        let at_init =
            node.bundle.kubeadm.get("init").and_then(|init| init.get("skipPhases")).map_or(&[][..], Tree::items);
        let tokens =
            Some("bootstrap-token").filter(|it| applies && at_init.iter().any(|phase| phase.text() == Some(it)));
        self.at.cluster.skipped_addons.iter().copied().chain(tokens).collect()
    }

    /// What is written under `kubeadm.upgrade`, and would not take effect.
    pub(super) fn lost_fields(&self, node: &Node, applies: bool) -> Vec<Finding> {
        let since = |entry: &Entry| match &*entry.key {
            "skipPhases" if applies => FIRST_WITH_PHASES,
            field if field == "dryRun" || flag_of(field).is_some() => self.target,
            _ => FIRST_WITH_CONFIG,
        };
        let judge = |entry: &Entry| {
            let (message, help) = if entry.key == "dryRun" && entry.value.to_json() == true {
                ("with `dryRun`, kubeadm would upgrade nothing".into(), "delete it, and give `--dry-run`".into())
            } else if self.target < since(entry) && entry.origin.layer != Layer::Preset {
                let message = format!("`kubeadm upgrade` of {} has no `{}`", self.target, entry.key);
                (message, format!("delete it; it came with kubeadm {}", since(entry).series()))
            } else {
                return None::<Finding>;
            };
            Some(NOT_STAGED.error(&entry.origin, message as String).setting(&entry.key).help(help as String))
        };
        written(node, verb(applies)).iter().chain(written(node, "timeouts")).filter_map(judge).collect()
    }

    fn is_in_local_mode(&self) -> bool {
        let gate = self.at.cluster.cluster_configuration.at(LOCAL_MODE);
        gate.map_or(self.target >= FIRST_WITH_LOCAL_MODE, |gate| gate.to_json() == true)
    }

    /// The kubelet that the phase would start is the new one, which must wait for every API server and for the drain.
    fn defers_kubeconfig(&self, node: &Node) -> bool {
        let has_phase = self.target >= FIRST_WITH_LOCAL_MODE || self.is_in_local_mode();
        node.role == Role::ControlPlane && self.target >= FIRST_WITH_PHASES && has_phase
    }

    /// Whether `upgrade apply` would start a kubelet of a new minor, and cannot be told not to.
    pub(super) fn restarts_kubelet_early(&self) -> bool {
        let is_minor = |node: &Node| self.kubelet(node).is_some_and(|it| it.series() != self.target.series());
        self.target < FIRST_WITH_PHASES && self.is_in_local_mode() && self.first().is_some_and(is_minor)
    }

    /// The deferred phase, unless kubelet.conf needs none. It is hidden, so it runs only when all the others are skipped.
    pub(super) fn repoint_kubelet(&self, node: &Node) -> Option<Kubeadm> {
        let server = self.installed[&node.name].kubelet_server.as_deref().unwrap_or_default();
        let host =
            server.trim_start_matches("https://").rsplit_once(':').map(|(host, _)| host.trim_matches(['[', ']']));
        let is_local = host.and_then(|host| host.parse().ok()).is_some_and(|host| node.addresses.contains(&host));
        let is_unwanted = [true, false].into_iter().any(|applies| lists(node, applies, "skipPhases", KUBECONFIG_PHASE));
        let args = ["upgrade", "node", "--skip-phases=preflight,control-plane,kubelet-config,addon,post-upgrade"];
        (self.defers_kubeconfig(node) && !is_unwanted && is_local != self.is_in_local_mode())
            .then(|| Kubeadm::new(args, node.rollout.timeout))
    }
}

fn as_flag(value: &Json) -> String {
    match value {
        Json::Array(items) => items.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
