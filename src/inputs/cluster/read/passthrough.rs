//! The `kubeadm` key: fields of kubeadm's own kinds that have no setting of their own.

use std::collections::BTreeMap;

use super::{Block, shape};
use crate::catalog::{Catalogs, Facts, Schema, Version};
use crate::check::fields::{self, Typing};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{INVALID_SETTING, OWNED_SETTING, WRONG_LAYER};
use crate::inputs::cluster::merge::Merged;
use crate::source::{Entry, Layer, Tree};

const API_VERSION: &str = "kubeadm.k8s.io/v1beta4";
const FIRST_WITH_V1BETA4: Version = Version::new(1, 31, 0);
const KINDS: [(&str, &str); 5] = [
    ("cluster", "ClusterConfiguration"),
    ("init", "InitConfiguration"),
    ("join", "JoinConfiguration"),
    ("upgrade", "UpgradeConfiguration"),
    ("reset", "ResetConfiguration"),
];

const MADE_ON_THE_SPOT: &str = "burgee, which keeps no token or key in a file";
/// A pointer in which `*` is any key, and its owner.
const OWNED: &[(&str, &str)] = &[
    ("/*/apiVersion", "burgee"),
    ("/*/kind", "burgee"),
    ("/cluster/kubernetesVersion", "`kubernetes`"),
    ("/cluster/controlPlaneEndpoint", "`endpoint`"),
    ("/cluster/networking", "`network`"),
    ("/cluster/apiServer/certSANs", "`certSANs`"),
    ("/cluster/*/extraArgs", "the component's `flags`"),
    ("/cluster/*/extraEnvs", "the component's `env`"),
    ("/cluster/*/extraVolumes", "the component's `volumes`"),
    ("/cluster/etcd/local/extraArgs", "`components.etcd.flags`"),
    ("/cluster/etcd/local/extraEnvs", "`components.etcd.env`"),
    ("/cluster/proxy/disabled", "`components.kube-proxy.enabled`"),
    ("/*/nodeRegistration/name", "the node's key under `nodes`"),
    ("/*/nodeRegistration/taints", "`taints`"),
    ("/*/nodeRegistration/kubeletExtraArgs", "`components.kubelet.flags`"),
    ("/init/localAPIEndpoint/advertiseAddress", "the node's `address`"),
    ("/join/controlPlane/localAPIEndpoint/advertiseAddress", "the node's `address`"),
    ("/*/patches", "the component's `patches`"),
    ("/upgrade/*/patches", "the component's `patches`"),
    ("/upgrade/*/kubernetesVersion", "`kubernetes`"),
    ("/init/bootstrapTokens", MADE_ON_THE_SPOT),
    ("/init/certificateKey", MADE_ON_THE_SPOT),
    ("/join/controlPlane/certificateKey", MADE_ON_THE_SPOT),
    ("/join/discovery/bootstrapToken/token", MADE_ON_THE_SPOT),
    ("/join/discovery/tlsBootstrapToken", MADE_ON_THE_SPOT),
];

pub struct Passthrough {
    pub facts: &'static Facts,
    pub version: Version,
}

impl Passthrough {
    pub fn new(catalogs: Catalogs, version: Version) -> Self {
        let version = version.max(FIRST_WITH_V1BETA4);
        Self { facts: catalogs.kubeadm(version), version }
    }

    /// Each key under `kubeadm`, and the kind that it holds.
    pub fn schemas(&self) -> impl Iterator<Item = (&'static str, &'static Schema)> {
        KINDS.into_iter().filter_map(|(key, kind)| Some((key, self.facts.schema(API_VERSION, kind)?)))
    }

    /// Whether another setting decides the field at this pointer below `kubeadm`.
    pub fn is_owned(pointer: &str) -> bool {
        let keys: Vec<&str> = pointer.split('/').collect();
        OWNED.iter().any(|(pattern, _)| {
            let pattern: Vec<&str> = pattern.split('/').collect();
            pattern.len() == keys.len() && pattern.iter().zip(&keys).all(|(part, key)| *part == "*" || part == key)
        })
    }

    /// The documents by key, merged through these layers.
    pub fn read(&self, blocks: &[&Block], findings: &mut Vec<Finding>) -> BTreeMap<String, Tree> {
        let mut merged = Merged::default();
        for entry in blocks.iter().copied().flatten().filter(|entry| entry.key == "kubeadm") {
            let mut entry = entry.clone();
            if entry.origin.layer > Layer::Cluster
                && let Some(cluster) = entry.value.entry("cluster")
            {
                let finding = WRONG_LAYER.error(&cluster.origin, "`kubeadm.cluster` is the same on every node");
                findings.push(finding.setting("cluster").help("move it to the top level of the file"));
                entry.value.remove("/cluster");
            }
            merged.merge_plain(&entry, findings);
        }
        let Some(entry) = merged.tree.entry("kubeadm") else { return BTreeMap::new() };
        shape::check_keys(entry, &KINDS.map(|(key, _)| key), findings);
        let mut all = entry.value.clone();
        for (pattern, owner) in OWNED {
            take_owned(&mut all, &pattern.split('/').skip(1).collect::<Vec<_>>(), owner, findings);
        }
        let document = |(key, kind): (&str, &str)| Some((key.to_owned(), self.typed(all.entry(key)?, kind, findings)?));
        KINDS.into_iter().filter_map(document).collect()
    }

    fn typed(&self, entry: &Entry, kind: &str, findings: &mut Vec<Finding>) -> Option<Tree> {
        shape::mapping(entry, findings).first()?;
        let mut tree = entry.value.clone();
        if let Some(schema) = self.facts.schema(API_VERSION, kind) {
            findings.extend(fields::validate(&mut tree, schema, self.facts, self.version, Typing::Field));
        }
        Some(tree)
    }
}

/// What kubeadm's validation of `init` and `join` leaves to be said: fields that would not do what they seem to.
pub fn check_effects(documents: &BTreeMap<String, Tree>) -> Vec<Finding> {
    let later = ["upgrade", "reset"].into_iter().filter_map(|key| documents.get(key));
    let mut findings: Vec<Finding> = later.flat_map(crate::inputs::kubeadm::later_phases).collect();
    let lists =
        documents.values().flat_map(|it| ["/skipPhases", "/apply/skipPhases", "/node/skipPhases"].map(|at| it.at(at)));
    for item in lists.flatten().flat_map(Tree::items) {
        if let Some(phase) = item.text().and_then(|text| text.strip_suffix("/all")) {
            let finding = INVALID_SETTING.warning(&item.origin, format!("kubeadm skips nothing for `{phase}/all`"));
            findings.push(finding.setting("skipPhases").help(format!("write `{phase}`")));
        }
    }
    let switches = documents.values().flat_map(|it| ["/dryRun", "/apply/dryRun", "/node/dryRun"].map(|at| it.at(at)));
    for on in switches.flatten().filter(|switch| switch.to_json() == true) {
        let finding = INVALID_SETTING.error(&on.origin, "with `dryRun`, burgee would take kubeadm's work for done");
        findings.push(finding.setting("dryRun").help("delete it; every command shows its plan before it asks"));
    }
    if let Some(token) = documents.get("join").and_then(|join| join.at("/discovery/bootstrapToken")) {
        let finding = INVALID_SETTING.warning(&token.origin, "burgee makes its own `discovery.bootstrapToken`");
        findings.push(finding.setting("bootstrapToken").help("delete it; nodes join through `endpoint`"));
    }
    findings
}

fn take_owned(tree: &mut Tree, pattern: &[&str], owner: &str, findings: &mut Vec<Finding>) {
    let ([first, rest @ ..], true) = (pattern, tree.is_map()) else { return };
    tree.entries_mut().retain_mut(|entry| {
        if *first != "*" && *first != entry.key {
            return true;
        }
        if !rest.is_empty() {
            take_owned(&mut entry.value, rest, owner, findings);
            return true;
        }
        let finding = OWNED_SETTING.error(&entry.origin, format!("kubeadm's `{}` is owned by {owner}", entry.key));
        let help = if owner.starts_with("burgee") { "delete it".to_owned() } else { format!("write it as {owner}") };
        findings.push(finding.setting(&entry.key).help(help));
        false
    });
}
