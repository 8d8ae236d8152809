//! Sorts a file's documents by kind, and leaves each as kubeadm holds it after decoding.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::codes::{DUPLICATE_DOCUMENT, IGNORED_DOCUMENT, KUBEADM_REFUSES};
use super::header::{CLUSTER, Header, INIT, JOIN, KUBELET, PROXY};
use super::{check_patches, decode, review, validate};
use crate::catalog::{Catalogs, Component, Version};
use crate::check::fields::{self, Typing};
use crate::finding::Finding;
use crate::kubeadm::{Arg, Inputs, Launch, Patch, PatchKind, convert};
use crate::model::{Group, Role, settle};
use crate::source::{Layer, Origin, Tree};

/// The documents that kubeadm reads, without what it drops. Its own are in v1beta4's shape.
pub struct Documents {
    pub cluster: Option<Tree>,
    pub init: Option<Tree>,
    pub join: Option<Tree>,
    pub kubelet: Option<Tree>,
    pub proxy: Option<Tree>,
    /// The version that the input was written for, if it is judged by another.
    pub written_version: Option<Version>,
    version: Version,
    catalogs: Catalogs,
    /// Where each kind was first written.
    kinds: BTreeMap<&'static str, Origin>,
    /// What a repeated key hid.
    hidden: HashMap<&'static str, Vec<(Component, Arg)>>,
    hidden_config: BTreeMap<Component, Vec<(String, Tree)>>,
}

/// Decodes documents that are already parsed. Origins are kept as they are.
pub fn read(parsed: Vec<Tree>, version: Version, catalogs: Catalogs) -> (Documents, Vec<Finding>) {
    let mut findings = Vec::new();
    let mut documents = Documents {
        cluster: None,
        init: None,
        join: None,
        kubelet: None,
        proxy: None,
        written_version: None,
        version,
        catalogs,
        kinds: BTreeMap::new(),
        hidden: HashMap::new(),
        hidden_config: BTreeMap::new(),
    };
    for document in parsed.into_iter().filter(|document| !document.is_null()) {
        documents.add(document, &mut findings);
    }
    if let Some(cluster) = &mut documents.cluster
        && cluster.at("/apiServer/timeoutForControlPlane").is_some()
    {
        convert::move_timeout(cluster, documents.init.get_or_insert_with(|| blank(INIT)));
    }
    (documents, findings)
}

fn blank(kind: &str) -> Tree {
    Tree::from_json(&json!({"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": kind}), &Origin::of(Layer::Kubeadm))
}

impl Documents {
    fn add(&mut self, mut document: Tree, findings: &mut Vec<Finding>) {
        let header = Header::of(&document);
        let Some((kind, api_version)) = header.judge(self.version, findings) else { return };
        if let Some(finding) = decode::too_large(std::slice::from_ref(&document)) {
            return findings.push(finding);
        }
        let at = header.origin("kind").clone();
        if let Some(first) = self.kinds.get(kind) {
            let finding = DUPLICATE_DOCUMENT.error(&at, format!("kubeadm refuses a second `{kind}`"));
            return findings.push(finding.setting(kind).related(first, "the first").help("join the two documents"));
        }
        self.kinds.insert(kind, at);
        findings.extend(decode::repeated_keys(&document));
        let component = match kind {
            KUBELET => Some(Component::Kubelet),
            PROXY => Some(Component::Proxy),
            _ => None,
        };
        self.hidden_config.extend(component.map(|component| (component, decode::hidden_leaves(&document))));
        decode::drop_repeats(&mut document);
        let misshapen = decode::take_misshapen_args(&mut document, &api_version, findings);
        let facts = match component {
            Some(component) => self.catalogs.component(component, self.version),
            None => self.catalogs.kubeadm(self.version),
        };
        if let Some(schema) = facts.schema(&api_version, kind) {
            let found = fields::validate(&mut document, schema, facts, self.version, Typing::Yaml);
            findings.extend(found.into_iter().map(decode::name_component));
        }
        misshapen.into_iter().for_each(|(pointer, args)| document.set(pointer, args));
        if component.is_none() {
            self.hidden.insert(kind, convert::to_v1beta4(&mut document));
        }
        match kind {
            CLUSTER => self.cluster = Some(document),
            INIT => self.init = Some(document),
            JOIN => self.join = Some(document),
            KUBELET => self.kubelet = Some(document),
            PROXY => self.proxy = Some(document),
            _ => findings.extend(validate::reset_or_upgrade(&document)),
        }
    }

    fn is_for_init(&self) -> bool {
        self.cluster.is_some() || self.init.is_some()
    }

    /// The config documents of components count only in a file for `kubeadm init`.
    pub(super) fn check_kinds(&self) -> Vec<Finding> {
        let stray = if self.is_for_init() { Vec::new() } else { vec![KUBELET, PROXY] };
        let report = |kind| {
            let at = self.kinds.get(kind)?;
            let finding = if self.join.is_none() {
                let message =
                    format!("kubeadm reads a `{kind}` only beside an InitConfiguration or a ClusterConfiguration");
                KUBEADM_REFUSES.error(at, message).help("add a ClusterConfiguration document")
            } else {
                let help =
                    if kind == KUBELET { "use a `kubeletconfiguration` patch" } else { "set it for the cluster" };
                IGNORED_DOCUMENT
                    .error(at, format!("`kubeadm join` ignores a `{kind}` and takes the cluster's"))
                    .help(help)
            };
            Some(finding.setting(kind))
        };
        stray.into_iter().filter_map(report).chain(self.unused_proxy()).chain(self.unread_by_join()).collect()
    }

    /// Only a warning, since `kubeadm init` would take the same file.
    fn unread_by_join(&self) -> Vec<Finding> {
        let is_for_join = self.join.is_some() && self.cluster.is_some() && !self.kinds.contains_key(INIT);
        let report = |kind| {
            let message = format!("`kubeadm join` ignores this `{kind}` and takes the cluster's");
            let help = "change it for the cluster, or for this node with `patches`; only `kubeadm init` reads it here";
            Some(IGNORED_DOCUMENT.warning(self.kinds.get(kind)?, message).setting(kind).help(help))
        };
        if is_for_join { [CLUSTER, KUBELET, PROXY].into_iter().filter_map(report).collect() } else { Vec::new() }
    }

    fn unused_proxy(&self) -> Option<Finding> {
        let (at, cluster, node) = (self.kinds.get(PROXY)?, self.cluster.as_ref()?, blank(INIT));
        let node = self.init.as_ref().unwrap_or(&node);
        let inputs = Inputs { version: self.version, cluster, node, kubelet: None, proxy: None, patches: &[] };
        let finding =
            IGNORED_DOCUMENT.warning(at, format!("kube-proxy is switched off, so its `{PROXY}` has no effect"));
        (!inputs.deploys(Component::Proxy)).then(|| finding.setting(PROXY).help("remove the document"))
    }

    /// The Init- or JoinConfiguration of each node that the file describes.
    pub(super) fn nodes(&self) -> Vec<(Tree, Role)> {
        let role = |join: &Tree| if join.at("/controlPlane").is_some() { Role::ControlPlane } else { Role::Worker };
        let mut nodes = Vec::new();
        if self.is_for_init() {
            nodes.push((self.init.clone().unwrap_or_else(|| blank(INIT)), Role::ControlPlane));
        } else if self.join.is_none() && (self.kubelet.is_some() || self.proxy.is_some()) {
            nodes.push((blank(INIT), Role::Worker));
        }
        nodes.extend(self.join.iter().map(|join| (join.clone(), role(join))));
        nodes
    }

    /// Resolves the nodes that one Init- or JoinConfiguration stands for, and says what kubeadm refuses or changes.
    ///
    /// With nothing but a JoinConfiguration, all that is known is what it and the patches give the kubelet.
    pub fn group(&self, node: &Tree, role: Role, nodes: Vec<String>, patches: &[Patch]) -> (Group, Vec<Finding>) {
        let is_join_only = self.join.is_some() && !self.is_for_init();
        let needs_no_base = |patch: &&Patch| patch.target == Component::Kubelet && patch.kind != PatchKind::Json;
        let usable: Vec<_> = patches.iter().filter(|patch| !is_join_only || needs_no_base(patch)).cloned().collect();
        let no_cluster = blank(CLUSTER);
        let inputs = Inputs {
            version: self.version,
            cluster: self.cluster.as_ref().unwrap_or(&no_cluster),
            node,
            kubelet: if is_join_only { None } else { self.kubelet.as_ref() },
            proxy: self.proxy.as_ref(),
            patches: &usable,
        };
        let node_kind = if inputs.is_join() { JOIN } else { INIT };
        let mut group = settle::group(&inputs, role, nodes, self.catalogs, |component, launch| {
            let args = [CLUSTER, node_kind].into_iter().filter_map(|kind| self.hidden.get(kind)).flatten();
            launch.dropped_args.extend(args.filter(|(of, _)| *of == component).map(|(_, arg)| arg.clone()));
            launch.dropped_config.splice(..0, self.hidden_config.get(&component).cloned().unwrap_or_default());
            if is_join_only {
                keep_only_patched_config(launch);
            }
        });
        if is_join_only {
            group.components.retain(|component, _| *component == Component::Kubelet);
            group.cluster_configuration = None;
        }
        let mut findings = validate(&inputs, self.catalogs);
        findings.extend(check_patches(&inputs, role, self.catalogs));
        findings.extend(review::review(&inputs, &group, self.written_version, self.catalogs));
        (group, findings)
    }
}

fn keep_only_patched_config(launch: &mut Launch) {
    launch.dropped_config.retain(|(_, lost)| lost.origin.layer == Layer::Patch);
    let config = launch.config.take().unwrap_or_default();
    for (pointer, leaf) in config.leaves().into_iter().filter(|(_, leaf)| leaf.origin.is_written()) {
        launch.config.get_or_insert_default().set(&pointer, leaf.clone());
    }
}
