//! Resolves a running cluster as if it were an input, for the writer of cluster files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::node::{self, ON_NODE, with_origin};
use super::{Discovered, Error, host, images, proxy};
use crate::catalog::{Catalogs, Component, Version, go};
use crate::import::{self, Imported};
use crate::inputs::kubeadm::{self, Documents};
use crate::kubeadm::{CERTIFICATES_DIR, Launch, command_line};
use crate::model::cluster::FILES_DIR;
use crate::model::settle::settle;
use crate::model::{Group, Handover, LeftOut, NodeDetails, Resolved, Role, Settings};
use crate::observe::{ApiNode, Machine, last_value};
use crate::plan::TIMER_PATH;
use crate::plan::own_marks;
use crate::report::name_list;
use crate::source::{Layer, Origin, Tree};

const IN_THE_API: Origin = Origin::of(Layer::Cluster);
const OLDEST: Version = Version::new(1, 29, 0);
/// Flags that stay in a kubelet's unit, and that someone chose.
const CHOSEN_FLAGS: [&str; 4] = ["node-ip", "node-labels", "provider-id", "register-with-taints"];

struct Running<'a> {
    discovered: &'a Discovered,
    catalogs: Catalogs,
    version: Version,
    documents: Documents,
    /// The nodes on which each thing stays as it is, by what it is and what to do about it.
    unmanaged: BTreeMap<(String, &'static str), Vec<&'a str>>,
}

/// The cluster file with which a plan has nothing to do. `output` is its name in findings.
pub fn describe(discovered: &Discovered, output: &Path, catalogs: Catalogs) -> Result<Imported, Error> {
    let config = |name, key| discovered.api.config(name, key).map(|tree| with_origin(tree, &IN_THE_API));
    let cluster = config("kubeadm-config", "ClusterConfiguration").ok_or(Error::NotKubeadm)?;
    let version: Version =
        cluster.text_at("/kubernetesVersion").and_then(|it| it.parse().ok()).ok_or(Error::NotKubeadm)?;
    if version < OLDEST {
        return Err(Error::TooOld(version));
    }
    let mut kubelet = config("kubelet-config", "kubelet");
    kubelet.iter_mut().for_each(|config| node::drop_host_fields(config, None));
    let (documents, unread) = kubeadm::read([cluster].into_iter().chain(kubelet).collect(), version, catalogs);
    let mut running = Running { discovered, catalogs, version, documents, unmanaged: BTreeMap::new() };

    let mut handover = Handover { own_etcd_tags: discovered.own_etcd_tags.clone(), ..Handover::default() };
    let mut groups = Vec::new();
    for (name, registered) in &discovered.api.nodes {
        let details = running.details(name, registered);
        let group = running.group(name, registered, &details);
        handover.nodes.insert(name.clone(), NodeDetails { host: running.host(name, &group), ..details });
        groups.push(group);
    }
    host::fill_skipped(&mut handover.nodes, &groups, &discovered.machines);
    groups.sort_by_key(|group| group.role);
    let first = groups.first().and_then(|group| group.node_configuration.clone()).unwrap_or_default();
    let mut shared = running.as_configured(&first, Role::ControlPlane, Vec::new());
    groups.iter().take(1).for_each(|first| take_order(&mut shared, first));
    if let Some(record) = discovered.machines.values().find_map(Machine::record) {
        handover.settings.set("/name", Tree::string(record.cluster, IN_THE_API));
    }
    if discovered.machines.values().any(|machine| machine.files.contains_key(TIMER_PATH)) {
        handover.settings.set("/certs/autoRenew", Tree::string("monthly", IN_THE_API));
    }
    if let Some(backups) = host::backups(discovered.machines.values()) {
        handover.settings.set("/backups", backups);
    }
    running.recover_proxy(&mut handover, groups.first());
    let unread =
        unread.iter().filter(|finding| finding.is_error()).filter_map(|it| Some((it.setting.as_ref()?, &it.message)));
    handover.left_out.extend(unread.map(|(field, why)| left_out(format!("`{field}` in kubeadm's ConfigMaps"), why)));
    let unmanaged = running.unmanaged.iter();
    handover
        .unmanaged
        .extend(unmanaged.map(|((what, help), nodes)| left_out(format!("{what} on {}", name_list(nodes)), help)));
    let resolved = Resolved { handover, ..Resolved::new(catalogs, version, IN_THE_API, groups) };
    Ok(import::describe(&resolved, &shared, output))
}

fn left_out(what: String, help: &str) -> LeftOut {
    LeftOut { what, help: help.to_owned(), origin: Origin::default() }
}

/// kubeadm may sort a repeated flag, and burgee then puts it back in order. The node shows which order counts.
fn take_order(shared: &mut Group, node: &Group) {
    for (component, settings) in &mut shared.components {
        let Some(running) = node.components.get(component) else { continue };
        let Settings { flags, launch, .. } = Arc::make_mut(settings);
        for (name, setting) in flags.iter_mut() {
            let Some(own) = running.flags.get(name) else { continue };
            let is_repeated = launch.args.iter().filter(|arg| arg.name == *name).count() > 1;
            let items: BTreeSet<&str> = setting.items().collect();
            if is_repeated && !items.is_empty() && items == own.items().collect::<BTreeSet<_>>() {
                setting.value = own.value.clone();
            }
        }
    }
}

impl<'a> Running<'a> {
    fn leave(&mut self, node: &'a str, what: String, help: &'static str) {
        self.unmanaged.entry((what, help)).or_default().push(node);
    }

    /// Labels and taints that burgee did not set have other owners, such as a cloud provider.
    fn details(&mut self, name: &'a str, registered: &ApiNode) -> NodeDetails {
        let advertised = self.discovered.machines.get(name).and_then(node::advertised).map(|(address, _)| address);
        let mut families = BTreeSet::new();
        let is_first = |address: &String| go::parse_ip(address).is_some_and(|ip| families.insert(ip.is_ipv4()));
        let addresses = advertised.into_iter().chain(registered.addresses.clone()).filter(is_first).collect();
        let (labels, taints) = own_marks(registered);
        let is_chosen = |key: &&String| !key.contains("kubernetes.io/") && !labels.contains_key(*key);
        for key in registered.labels.keys().filter(is_chosen) {
            self.leave(name, format!("the label `{key}`"), "to manage it, write it under `labels`");
        }
        for taint in
            registered.taints.iter().filter(|it| is_chosen(&&it.key) && !taints.iter().flatten().any(|own| own == *it))
        {
            self.leave(name, format!("the taint `{}`", taint.key), "to manage it, write it under `taints`");
        }
        NodeDetails { addresses, ssh: self.discovered.ssh[name].clone(), labels, taints, host: Tree::default() }
    }

    fn host(&mut self, name: &'a str, group: &Group) -> Tree {
        let Some(machine) = self.discovered.machines.get(name) else { return Tree::default() };
        let found = host::recover(machine, group);
        for registry in found.with_headers {
            let help = "the file has `***` in its URL; write the login there, or take that out and write `headers`";
            self.leave(name, format!("the login or the headers for the registry {registry}"), help);
        }
        found.setting
    }

    /// What the API's objects alone would give a node.
    fn as_configured(&self, init: &Tree, role: Role, nodes: Vec<String>) -> Group {
        let (mut group, _) = self.documents.group(init, role, nodes, &[]);
        if let Some((settings, launch)) = group.components.get_mut(&Component::Proxy).zip(self.proxy()) {
            *settings = Arc::new(settle(Component::Proxy, settings.version, launch, self.catalogs));
        }
        group
    }

    fn proxy(&self) -> Option<Launch> {
        let pod =
            Tree::from_json(&self.discovered.api.object("DaemonSet", "kube-proxy")?["spec"]["template"], &IN_THE_API);
        let config = with_origin(self.discovered.api.config("kube-proxy", "config.conf")?, &IN_THE_API);
        let mut args = command_line(&pod, Component::Proxy);
        args.retain(|arg| arg.name != "hostname-override");
        Some(Launch { args, config: Some(config), ..Launch::default() })
    }

    /// The InitConfiguration that would make this node.
    fn init(&self, name: &str, role: Role, details: &NodeDetails) -> Tree {
        let mut init = match role {
            Role::ControlPlane => self.documents.init.clone().unwrap_or_default(),
            Role::Worker => Tree::default(),
        };
        let mut set = |pointer: &str, value| init.set(pointer, Tree::from_json(&value, &ON_NODE));
        set("/nodeRegistration/name", json!(name));
        set("/localAPIEndpoint/advertiseAddress", json!(details.addresses.first()));
        set(
            "/localAPIEndpoint/bindPort",
            json!(self.discovered.machines.get(name).and_then(node::advertised).map(|it| it.1)),
        );
        set("/skipPhases", json!(self.proxy().is_none().then_some(["addon/kube-proxy"])));
        init
    }

    fn group(&mut self, name: &'a str, registered: &ApiNode, details: &NodeDetails) -> Group {
        let machine = self.discovered.machines.get(name);
        let serves = machine.is_some_and(|machine| machine.manifest(Component::ApiServer).is_some());
        let role = if serves || registered.is_control_plane() { Role::ControlPlane } else { Role::Worker };
        let mut group = self.as_configured(&self.init(name, role, details), role, vec![name.to_owned()]);
        let Some(machine) = machine else {
            self.leave(name, "any hand edit".into(), "it was skipped, so it gets only what the ConfigMaps say");
            return group;
        };
        let mut launches = node::static_pods(machine, self.documents.cluster.as_ref().unwrap_or(&Tree::default()));
        if let Some((launch, staying)) = node::kubelet(machine, self.documents.kubelet.as_ref()) {
            launches.insert(Component::Kubelet, launch);
            for flag in staying.into_iter().filter(|flag| CHOSEN_FLAGS.contains(&&**flag)) {
                let help = "it stays in the node's unit unless the file writes it";
                self.leave(name, format!("the kubelet's `{flag}`"), help);
            }
        }
        for (&component, settings) in group.components.iter_mut().filter(|(it, _)| **it != Component::Proxy) {
            match launches.remove(&component) {
                Some(launch) => {
                    let version = launch.version(component, settings.version);
                    *settings = Arc::new(settle(component, version, launch, self.catalogs));
                }
                None => {
                    self.leave(name, format!("the missing or unreadable file of {component}"), "`apply` writes it anew")
                }
            }
        }
        self.unpin_other_releases(name, machine, &mut group);
        self.list_files(name, machine, &group);
        for unit in proxy::owners(machine) {
            self.leave(name, format!("the proxy of {unit}"), "it stays in the node's unit, and a new node gets none");
        }
        group
    }

    fn unpin_other_releases(&mut self, name: &'a str, machine: &Machine, group: &mut Group) {
        let cluster = group.cluster_configuration.clone().unwrap_or_default();
        for component in Component::STATIC_PODS {
            if let Some(runs) = images::other_release(machine, component, &cluster, self.version) {
                import::leave_image_to_kubeadm(group, component);
                self.leave(name, format!("the version {runs} of {component}"), "an upgrade is unfinished; finish it");
            }
        }
    }

    fn recover_proxy(&mut self, handover: &mut Handover, first: Option<&Group>) {
        let address =
            first.and_then(|group| go::parse_ip(handover.nodes.get(group.nodes.first()?)?.addresses.first()?));
        let cluster = self.documents.cluster.clone().unwrap_or_default();
        let Some(found) = proxy::recover(self.discovered, &handover.nodes, &cluster, address) else { return };
        handover.settings.set("/proxy", Tree::from_json(&found.setting, &IN_THE_API));
        if found.keeps_password {
            let help = "the nodes keep the one that they have; to change it, write it in place of `***`";
            handover.unmanaged.push(left_out("the proxy's password, for which the file has `***`".into(), help));
        }
        for node in found.others {
            self.leave(node, "another `proxy` than the file's".into(), "`apply` gives the file's to every node");
        }
    }

    /// The files that have a say in what runs, and that the cluster file does not hold.
    fn list_files(&mut self, name: &'a str, machine: &Machine, group: &Group) {
        let own: Vec<String> = group.components.keys().map(|component| machine.manifest_path(*component)).collect();
        let strays: Vec<String> =
            group.components.keys().flat_map(|component| machine.stray_manifests(*component)).collect();
        for path in machine.files_below(&machine.manifest_folder()).filter(|path| !own.iter().any(|own| own == path)) {
            let (what, help) = match strays.iter().any(|stray| stray == path) {
                true => ("second manifest", "the kubelet may run it in place of the first; `apply` takes it away"),
                false => ("static pod", "burgee leaves it alone"),
            };
            self.leave(name, format!("the {what} {path}"), help);
        }
        if machine.has_newer_kubelet_config() {
            let help = "the cluster file has the edit; `plan` shows how it differs from what runs";
            self.leave(name, "what the kubelet runs with, since its config was edited after it started".into(), help);
        }
        let folder = last_value(&machine.kubelet_args(), "config-dir").filter(|it| !it.is_empty()).map(str::to_owned);
        for path in folder.iter().flat_map(|folder| machine.files_below(folder)) {
            self.leave(name, format!("the kubelet's drop-in {path}"), "it beats the kubelet's `config`");
        }
        let certificates = self.documents.cluster.as_ref().and_then(|it| it.text_at("/certificatesDir"));
        let is_kubeadms =
            |path: &str| path.starts_with(certificates.unwrap_or(CERTIFICATES_DIR)) || path.ends_with(".conf");
        let mut named = BTreeSet::new();
        for (component, settings) in group.components.iter().filter(|(component, _)| component.is_static_pod()) {
            let facts = self.catalogs.component(*component, settings.version);
            let read =
                settings.flags.iter().filter(|(flag, _)| facts.notes(flag).path.is_some_and(|it| !it.is_written()));
            let paths =
                read.filter_map(|(flag, setting)| Some(facts.paths(facts.flag(flag)?, &setting.value))).flatten();
            named.extend(paths.filter(|path| !is_kubeadms(path)));
        }
        for path in named {
            let help = match path.starts_with(FILES_DIR) {
                true => "burgee placed it; to edit it again, write `{$file: PATH}` with your copy",
                false => "the file names it by its path; to manage it, write `{$file: PATH}` with a copy",
            };
            self.leave(name, format!("the content of {path}"), help);
        }
    }
}
