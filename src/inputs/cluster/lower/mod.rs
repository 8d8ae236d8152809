//! From layers to what kubeadm is given, and through kubeadm's model to what will run.

mod diff;
mod files;
mod history;
mod intent;
mod mounts;
mod overridden;
pub mod owned;
mod restart;
mod scheduler;
mod static_pod;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

pub use files::{is_plain_path, spread_secrecy};
pub use overridden::Overrides;

use self::intent::Intent;
use self::static_pod::Extras;
use super::codes::{INVALID_OPERATOR, INVALID_SETTING};
use super::read::{ClusterSettings, Edits, Store, shape};
use crate::catalog::{Catalogs, Component, Version, go};
use crate::finding::Finding;
use crate::inputs::kubeadm::check_patches;
use crate::kubeadm::{self, Arg, Inputs, Launch, Patch, PatchKind};
use crate::model::cluster::{Bundle, NodeFile, PATCHES_DIR};
use crate::model::{Group, Role, Settings};
use crate::secrecy::is_secret_setting;
use crate::source::{Layer, Origin, Tree, pointer_join, pointer_keys};

const KUBEADM: Origin = Origin::of(Layer::Kubeadm);

pub struct Lowering<'a> {
    pub version: Version,
    pub catalogs: Catalogs,
    pub settings: &'a ClusterSettings,
    pub store: &'a Store<'a>,
    /// The ClusterConfiguration before any component has a say in it.
    pub bare: &'a Tree,
    pub overrides: Overrides,
    pub findings: &'a mut Vec<Finding>,
}

/// The documents that are the same on every node.
pub struct Shared {
    pub cluster: Arc<Tree>,
    pub kubelet: Tree,
    pub proxy: Option<Proxy>,
}

pub struct Proxy {
    pub document: Tree,
    pub args: Vec<Arg>,
    settings: Arc<Settings>,
    files: Vec<NodeFile>,
}

/// The nodes to work out one group for.
pub struct Target<'a> {
    pub role: Role,
    pub layers: Vec<&'a Edits>,
    /// The merged items of the layers' own `files`.
    pub files: &'a [Tree],
    pub kubeadm: BTreeMap<String, Tree>,
    /// Given where the group is one node.
    pub name: Option<Tree>,
    /// Given for a control-plane node.
    pub address: Option<(IpAddr, Origin)>,
}

impl Lowering<'_> {
    fn inputs<'t>(&self, cluster: &'t Tree, node: &'t Tree) -> Inputs<'t> {
        Inputs { version: self.version, cluster, node, kubelet: None, proxy: None, patches: &[] }
    }

    fn intent(&mut self, component: Component, node: &Tree, layers: &[&Edits]) -> Intent {
        let inputs = self.inputs(self.bare, node);
        let version = inputs.component_version(component);
        let facts = self.catalogs.component(component, version);
        let mut intent = Intent::new(component, facts, version, &kubeadm::launch(&inputs, component));
        intent.apply(layers, self.findings);
        owned::restore(&mut intent, self.settings);
        owned::check(&intent, self.settings, &inputs, self.findings);
        intent
    }

    /// `layers` end with the cluster's; `init` is its InitConfiguration, and `first_init` the first node's.
    pub fn shared(
        &mut self,
        layers: &[&Edits],
        control_plane: &Edits,
        init: &Tree,
        (first_init, first_address): (&Tree, Option<IpAddr>),
    ) -> Shared {
        let mut cluster = self.bare.clone();
        let through_control_plane = [layers, &[control_plane]].concat();
        let reported = self.findings.len();
        let inputs = self.inputs(self.bare, init);
        for component in Component::STATIC_PODS.into_iter().filter(|&it| inputs.deploys(it)) {
            let mut intent = self.intent(component, init, &through_control_plane);
            let (extras, ..) = self.extras(&mut intent, init);
            extras.shared(self.version, intent.facts).add_to(&mut cluster);
        }
        let intent = self.intent(Component::Kubelet, init, layers);
        let kubelet = document(&intent, |pointer, value| {
            !is_secret_setting(intent.facts, pointer, value.text().unwrap_or_default())
        });
        // Each group reports what holds for its own nodes.
        self.findings.truncate(reported);
        let mut node = init.clone();
        node.set("/skipPhases", first_init.at("/skipPhases").cloned().unwrap_or_default());
        if let Some(address) = first_address {
            node.set("/localAPIEndpoint/advertiseAddress", Tree::string(address.to_string(), KUBEADM));
        }
        let proxy = self.proxy(layers, &node, &mut cluster);
        Shared { cluster: Arc::new(cluster), kubelet, proxy }
    }

    fn proxy(&mut self, layers: &[&Edits], node: &Tree, cluster: &mut Tree) -> Option<Proxy> {
        let intent = self.intent(Component::Proxy, node, layers);
        let enabled = intent.merged.tree.entry("enabled");
        if let Some(off) = enabled.filter(|enabled| shape::boolean(enabled, self.findings) == Some(false)) {
            cluster.set("/proxy/disabled", Tree::from_json(&true.into(), &off.origin));
        }
        if !self.inputs(cluster, node).deploys(Component::Proxy) {
            let fields = intent.written_fields().into_iter().map(|(_, value)| value);
            let mut written = fields.chain(intent.written_flags().map(|flag| &flag.value));
            if let Some(first) = written.find(|value| value.origin.via.is_none() && value.origin.is_written()) {
                let finding = INVALID_SETTING.warning(&first.origin, "kube-proxy is off, so its settings do nothing");
                self.findings.push(finding.component(Component::Proxy).help("delete them, or turn kube-proxy on"));
            }
            return None;
        }
        self.overrides.add(Some(intent.component), &intent.merged);
        let document = document(&intent, |_, _| true);
        let mut launch =
            kubeadm::launch(&Inputs { proxy: Some(&document), ..self.inputs(cluster, node) }, Component::Proxy);
        self.refuse_unsets(&intent, "/config", |field| launch.config.as_ref().is_some_and(|it| it.at(field).is_some()));
        let args = self.add_args(&intent, &mut launch);
        let files = files::listed(intent.list("files"), Some(Component::Proxy), self.store, self.findings);
        Some(Proxy { document, args, files, settings: Arc::new(history::settings(&intent, launch, self.catalogs)) })
    }

    pub fn group(&mut self, shared: &Shared, target: Target) -> (Group, Bundle) {
        let mut node = node_configuration(&target);
        node.set("/patches/directory", Tree::string(PATCHES_DIR, KUBEADM));
        let mut bundle =
            Bundle { files: files::listed(target.files, None, self.store, self.findings), ..Bundle::default() };
        let mut components = BTreeMap::new();
        components.insert(Component::Kubelet, self.kubelet(shared, &mut node, &target, &mut bundle));
        if let Some(name) = target.name {
            node.set("/nodeRegistration/name", name);
        }
        if let Some((address, origin)) = target.address {
            node.set("/localAPIEndpoint/advertiseAddress", Tree::string(address.to_string(), origin.via("address")));
        }
        for component in Component::STATIC_PODS {
            if target.role == Role::ControlPlane && self.inputs(self.bare, &node).deploys(component) {
                let settings = self.static_pod(component, shared, &mut node, &target.layers, &mut bundle);
                components.insert(component, settings);
            }
        }
        if let Some(proxy) = &shared.proxy {
            components.insert(Component::Proxy, Arc::clone(&proxy.settings));
            bundle.files.extend_from_slice(&proxy.files);
        }
        files::dedup(&mut bundle.files, |component| components.contains_key(&component), self.findings);
        bundle.kubeadm = target.kubeadm;
        let group = Group {
            cluster_configuration: Some(Arc::clone(&shared.cluster)),
            node_configuration: Some(Arc::new(node)),
            ..Group::new(Vec::new(), target.role, components)
        };
        (group, bundle)
    }

    fn kubelet(&mut self, shared: &Shared, node: &mut Tree, target: &Target, bundle: &mut Bundle) -> Arc<Settings> {
        let intent = self.intent(Component::Kubelet, node, &target.layers);
        self.findings.extend(owned::check_node_name(&intent, target.name.as_ref()));
        self.overrides.add(Some(intent.component), &intent.merged);
        // kubeadm puts its own idea of the socket above the config file.
        if let Some((_, socket)) =
            intent.written_fields().iter().find(|(pointer, _)| pointer == "/containerRuntimeEndpoint")
        {
            node.set("/nodeRegistration/criSocket", (*socket).clone());
        }
        let inputs = Inputs { kubelet: Some(&shared.kubelet), ..self.inputs(&shared.cluster, node) };
        let mut launch = kubeadm::launch(&inputs, Component::Kubelet);
        let wanted = intent.merged.tree.get("config").cloned().unwrap_or_default();
        let patch = launch.config.as_ref().and_then(|kubeadms| diff::mapping(kubeadms, &wanted));
        bundle.patches.extend(patch.map(|patch| ("kubeletconfiguration-burgee+strategic.yaml".to_owned(), patch)));
        launch.config = Some(wanted);
        bundle.kubelet_args = self.add_args(&intent, &mut launch);
        let own = self.files(&intent);
        bundle.files.extend(own);
        files::bind(&mut bundle.files, &intent);
        Arc::new(history::settings(&intent, launch, self.catalogs))
    }

    fn static_pod(
        &mut self,
        component: Component,
        shared: &Shared,
        node: &mut Tree,
        layers: &[&Edits],
        bundle: &mut Bundle,
    ) -> Arc<Settings> {
        let mut intent = self.intent(component, node, layers);
        self.overrides.add(Some(intent.component), &intent.merged);
        // kubeadm's probes and kubeconfigs take the API server's port from the node's configuration.
        if component == Component::ApiServer
            && let Some(port) = intent.written_flag("secure-port")
            && let Some(number) = port.text().and_then(go::parse_int).and_then(|it| u16::try_from(it).ok())
        {
            node.set("/localAPIEndpoint/bindPort", Tree::from_json(&number.into(), &port.origin));
        }
        let (extras, own_files, mut patches) = self.extras(&mut intent, node);
        bundle.files.extend(own_files);
        files::bind(&mut bundle.files, &intent);
        for (index, patch) in patches.iter().enumerate() {
            bundle
                .patches
                .insert(format!("{component}-{:03}+{}.yaml", index + 1, patch.kind.name()), patch.body.clone());
        }
        let inputs = self.inputs(&shared.cluster, node);
        let launch = |patches: &[Patch]| kubeadm::launch(&Inputs { patches, ..inputs }, component);
        let wanted = extras.wanted_pod(&intent, &self.inputs(self.bare, node));
        let (kubeadms, patched) = (launch(&[]), launch(&patches));
        self.findings.extend(patched.pod.iter().flat_map(|pod| static_pod::patched_variables(&intent, pod)));
        self.findings.extend(check_patches(&Inputs { patches: &patches, ..inputs }, Role::ControlPlane, self.catalogs));
        if let (Some(kubeadms), Some(patched)) = (&kubeadms.pod, &patched.pod)
            && let Some(body) = extras.patch(&intent, &wanted, kubeadms, patched)
        {
            bundle.patches.insert(format!("{component}-burgee+strategic.yaml"), body.clone());
            patches.push(Patch { target: component, kind: PatchKind::Strategic, body });
        }
        let mut launch = launch(&patches);
        // What the layers replaced is in their own history. What the user's patches took out is not.
        launch.dropped_args = patched.dropped_args.into_iter().skip(kubeadms.dropped_args.len()).collect();
        if component == Component::Scheduler {
            launch.config = scheduler::effective_config(&intent, &bundle.files, self.findings);
        }
        Arc::new(history::settings(&intent, launch, self.catalogs))
    }

    /// A static pod's share of a ClusterConfiguration, its files, and the user's patches for it.
    fn extras(&mut self, intent: &mut Intent, node: &Tree) -> (Extras, Vec<NodeFile>, Vec<Patch>) {
        let mut files = self.files(intent);
        files.extend((intent.component == Component::Scheduler).then(|| scheduler::config_file(intent)).flatten());
        let stored = intent.list("patches").iter().filter_map(|key| self.store.patches.get(key.text()?));
        let patches: Vec<Patch> = stored
            .flat_map(|(kind, documents)| {
                documents.iter().map(|body| Patch { target: intent.component, kind: *kind, body: body.clone() })
            })
            .collect();
        let pod = kubeadm::launch(&Inputs { patches: &patches, ..self.inputs(self.bare, node) }, intent.component).pod;
        let volumes = mounts::volumes(intent, &files, &pod.unwrap_or_default(), self.findings);
        (Extras::of(intent, volumes, self.findings), files, patches)
    }

    fn files(&mut self, intent: &Intent) -> Vec<NodeFile> {
        let mut files = files::placed(intent, self.store);
        files.extend(files::listed(intent.list("files"), Some(intent.component), self.store, self.findings));
        files
    }

    /// The kubelet and kube-proxy get their written flags after kubeadm's, which burgee can beat but not remove.
    fn add_args(&mut self, intent: &Intent, launch: &mut Launch) -> Vec<Arg> {
        let is_given = |pointer: &str| launch.args.iter().any(|arg| pointer.strip_prefix('/') == Some(&arg.name));
        self.refuse_unsets(intent, "/flags", is_given);
        let args = intent.written_args();
        launch.dropped_args.clear();
        launch.args.retain(|kubeadms| args.iter().all(|arg| arg.name != kubeadms.name));
        launch.args.extend_from_slice(&args);
        args
    }

    fn refuse_unsets(&mut self, intent: &Intent, section: &str, stays: impl Fn(&str) -> bool) {
        for (pointer, at) in &intent.merged.unset {
            if intent.merged.tree.at(pointer).is_none() && pointer.strip_prefix(section).is_some_and(&stays) {
                let name = pointer_keys(pointer).last().unwrap_or_default();
                let finding = INVALID_OPERATOR.error(at, format!("kubeadm always gives {} `{name}`", intent.component));
                self.findings.push(
                    finding.component(intent.component).setting(name).help("write another value, or delete this"),
                );
            }
        }
    }
}

/// The InitConfiguration for a node's phases. A worker is registered as `join` says, and as `init` where that is silent.
fn node_configuration(target: &Target) -> Tree {
    const BIND_PORT: &str = "/localAPIEndpoint/bindPort";
    let mut node = target.kubeadm.get("init").cloned().unwrap_or_default();
    let joined = target.kubeadm.get("join").and_then(|join| join.get("nodeRegistration"));
    for entry in joined.map_or(&[][..], Tree::entries) {
        let pointer = pointer_join("/nodeRegistration", &entry.key);
        if target.role == Role::Worker || node.at(&pointer).is_none() {
            node.set(&pointer, entry.value.clone());
        }
    }
    let port = target.kubeadm.get("join").and_then(|join| join.at("/controlPlane/localAPIEndpoint/bindPort"));
    if target.role == Role::ControlPlane
        && node.at(BIND_PORT).is_none()
        && let Some(port) = port
    {
        node.set(BIND_PORT, port.clone());
    }
    node
}

/// A component's config document for kubeadm: the written fields only, since kubeadm adds its own.
fn document(intent: &Intent, is_shared: impl Fn(&str, &Tree) -> bool) -> Tree {
    let mut document = Tree::map(Vec::new(), KUBEADM);
    let header = ["/apiVersion", "/kind"].map(|key| (key.to_owned(), intent.base.at(&format!("/config{key}"))));
    let fields = intent.written_fields().into_iter().filter(|(pointer, value)| is_shared(pointer, value));
    for (pointer, value) in header.into_iter().filter_map(|(key, value)| Some((key, value?))).chain(fields) {
        document.set(&pointer, value.clone());
    }
    document
}
