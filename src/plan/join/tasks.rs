//! The steps of one node that joins, and those that see it through to Ready.

use serde_json::{Value as Json, json};

use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::kubeadm::{KUBECONFIGS, certificates_folder};
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node};
use crate::observe::{ApiNode, JOINING_PATH, Joining, NEW_PATH, Newcomer, Readiness, digest, etcd_folder, last_value};
use crate::plan::codes::NO_POD_NETWORK;
use crate::plan::resources::components::runtime_socket;
use crate::plan::resources::{self, labels, units};
use crate::plan::{Action, Await, Change, Draft, FileWrite, Marks, Membership, Site, Situation, Subject, Task, Work};
use crate::render::{self, Registration, Signing};
use crate::source::Origin;

/// kubeadm pulls images and waits for several things in turn, each for about as long as `rollout.timeout`.
const KUBEADM_PATIENCE: u32 = 4;
/// From these releases on, the certificate with which an API server calls kubelets is no administrator's. It needs a
/// binding, which `kubeadm init` and `upgrade` make and `join` does not.
const NEEDS_BINDING: [Version; 4] =
    [Version::new(1, 33, 12), Version::new(1, 34, 8), Version::new(1, 35, 5), Version::new(1, 36, 1)];

pub struct Entrant<'a> {
    pub node: &'a Node,
    pub newcomer: &'a Newcomer,
    /// It is to be the cluster's first node.
    pub founds: bool,
    /// The note of a run for this cluster that broke off after kubeadm had begun.
    pub resumed: Option<Joining>,
    /// `None` if nothing could be staged.
    pub work: Option<Result<Work<'a>, Box<Finding>>>,
    /// Where the cluster is founded on a backup: that backup's keys, which every control-plane node is to get.
    pub heritage: Option<&'a [FileWrite]>,
}

impl<'a> Entrant<'a> {
    pub fn new(at: Situation<'a>, node: &'a Node) -> Option<Self> {
        let newcomer = at.observed.newcomers.get(&node.name)?;
        let machine = &newcomer.machine;
        let staged = newcomer.staged.as_ref().and_then(|staged| staged.as_ref().ok());
        let has_begun = machine.joined
            || !machine.authorities.is_empty()
            || machine.kubelet_config().is_some()
            || newcomer.host.data.is_some()
            || !newcomer.host.torn.is_empty()
            || Component::STATIC_PODS.iter().any(|&component| machine.manifest(component).is_some());
        Some(Self {
            node,
            newcomer,
            founds: false,
            resumed: machine.joining().filter(|joining| joining.cluster == at.cluster.name && has_begun),
            work: staged.map(|staged| Work::new(Site::new(at.resolved, node, machine, staged))),
            heritage: None,
        })
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        let role = match self.node.role {
            _ if self.founds => "the first control-plane node",
            Role::ControlPlane => "a control-plane node",
            Role::Worker => "a worker",
        };
        let joins = Change::new(Subject::Node, "member", self.resumed.as_ref().map(|_| "half joined"), role);
        let copy = |(path, (peer, _)): (&String, &(String, _))| {
            Change::new(Subject::Node, format!("file {path}"), Json::Null, format!("a copy of {peer}'s"))
        };
        let all = [joins].into_iter().chain(self.newcomer.copies.shared.iter().map(copy));
        all.map(move |change| change.on(self.node))
    }

    /// A digest of all that the node is to get, which a plan does not yet spell out while a hook has to run first.
    pub fn basis(&self, at: Situation) -> String {
        let rendered = render::node_files(at.resolved, self.node);
        let placed = self.node.bundle.files.iter().map(|file| digest(&file.content));
        digest(rendered.values().map(digest).chain(placed).collect::<String>())
    }

    /// The InitConfiguration or JoinConfiguration.
    pub fn document(&self, at: Situation) -> Json {
        match self.founds {
            true => render::init_documents(at.resolved, self.node, &self.registration(at)).init,
            false => render::join_document(at.resolved, self.node, &self.registration(at)),
        }
    }

    fn registration(&self, at: Situation) -> Registration {
        let (node, flags) = (self.node, &self.node.bundle.kubelet_args);
        // Left to itself, a kubelet reports the address of its default route, and only one family.
        let is_open = ["node-ip", "cloud-provider"].iter().all(|name| last_value(flags, name).is_none());
        let is_local = node.addresses.iter().all(|address| self.newcomer.host.addresses.contains(address));
        let addresses: Vec<String> = node.addresses.iter().map(ToString::to_string).collect();
        // kubeadm keeps what it finds in every other phase, so a broken run is finished without a reset.
        let mut skipped_phases = Vec::from_iter(self.resumed.as_ref().map(|_| "preflight"));
        if self.is_already_ready(at) {
            skipped_phases.push("kubelet-start");
        }
        if self.founds && self.heritage.is_some() {
            // The restored data has them, as their users left them.
            skipped_phases.push("addon");
        } else if self.founds {
            skipped_phases.extend(&at.cluster.skipped_addons);
        }
        // etcd's folder has been looked at. kubeadm would take the `lost+found` of a disk of its own for data.
        let ignored_check = etcd_folder(at.resolved, node).map(|it| format!("DirAvailable-{}", it.replace('/', "-")));
        Registration { node_ip: (is_open && is_local).then(|| addresses.join(",")), skipped_phases, ignored_check }
    }

    /// kubeadm will not start the kubelet of a Node that is Ready.
    fn is_already_ready(&self, at: Situation) -> bool {
        self.resumed.is_some() && at.readiness(self.node) == Readiness::Ready
    }

    pub fn task(&self, at: Situation, gateway: &Node) -> Task {
        let actions = self.preparation(at).into_iter().chain(self.enrolment(at, gateway));
        Task { gateway: gateway.name.clone(), ..at.task(self.node, actions) }
    }

    /// The steps before kubeadm.
    pub fn preparation(&self, at: Situation) -> Vec<Action> {
        let mut actions =
            Vec::from_iter(self.needs_binding(at).then_some(Action::Membership(Membership::BindKubeletClient)));
        actions.extend(resources::HOST.iter().flat_map(|it| it.on_new_node(at, self.node)));
        actions.push(Action::Place { files: self.files(at) });
        actions.extend(units::on_new_node(&self.newcomer.machine, self.node));
        actions
    }

    /// kubeadm, and the steps after it.
    pub fn enrolment(&self, at: Situation, gateway: &Node) -> Vec<Action> {
        let (node, timeout_seconds) = (self.node, (self.node.rollout.timeout * KUBEADM_PATIENCE).as_secs());
        let kubeadm = if self.founds {
            let mut documents = render::init_documents(at.resolved, node, &self.registration(at));
            let description = Membership::token_description(&node.name);
            documents.init["bootstrapTokens"] = json!([{"description": description, "ttl": "5m"}]);
            Membership::Init { config: documents.to_yaml(), timeout_seconds }
        } else {
            let upload = (node.role == Role::ControlPlane).then(|| {
                let mut documents = render::documents(at.resolved, gateway);
                json_patch::merge(&mut documents.init, &json!({"skipPhases": null, "patches": null}));
                documents.to_yaml()
            });
            let server = Signing::new(at.resolved, gateway).endpoint().url();
            Membership::Join { document: self.document(at), server, upload, timeout_seconds }
        };
        let mut actions = vec![Action::Membership(kubeadm)];
        let runs = at.resolved.groups[node.group].components.keys().copied().filter(|it| it.is_static_pod());
        actions.extend(runs.map(Action::check));
        if node.role == Role::Worker {
            actions.push(Action::check(Component::Kubelet));
        }
        actions.extend(self.marks(at).map(Action::Mark));
        actions
    }

    fn needs_binding(&self, at: Situation) -> bool {
        let kubeadm = self.newcomer.machine.kubeadm.unwrap_or(at.resolved.version);
        let is_new = NEEDS_BINDING.iter().any(|&first| kubeadm.serves(first))
            || NEEDS_BINDING.iter().all(|&first| kubeadm > first);
        self.node.role == Role::ControlPlane && !self.founds && is_new
    }

    fn marks(&self, at: Situation) -> Option<Marks> {
        // kubeadm registers the taints, so that no pod slips in before them.
        let registered = ApiNode { taints: self.node.taints.clone().unwrap_or_default(), ..ApiNode::default() };
        let mut marks = labels::compare(self.node, &registered).1;
        if let ([socket], true) = (&self.newcomer.host.sockets[..], self.is_already_ready(at)) {
            let annotations = &mut marks.get_or_insert_default().annotations;
            annotations.insert(runtime_socket::ANNOTATION.into(), Some(format!("unix://{socket}")));
        }
        marks
    }

    /// Everything that must be there before kubeadm starts. The note comes last, when all of it is.
    fn files(&self, at: Situation) -> Vec<FileWrite> {
        let mut files: Vec<FileWrite> = self.newcomer.host.torn.iter().map(FileWrite::removal).collect();
        files.extend(self.heritage.unwrap_or_default().iter().cloned());
        if let Some(Ok(work)) = &self.work {
            let kubelet = work.updates.get(&Component::Kubelet);
            let is_kubeadms = |path: &str| {
                path.ends_with("/kubeadm-flags.env")
                    || kubelet.and_then(|it| last_value(&it.args_after, "config")) == Some(path)
            };
            let unit = kubelet.into_iter().flat_map(|update| &update.writes).filter(|write| !is_kubeadms(&write.path));
            files.extend(work.files.iter().chain(&work.patches).chain(unit).cloned());
            files.extend(work.record(&at.cluster.name));
        }
        for (path, (_, file)) in &self.newcomer.copies.shared {
            files.extend(file.content.as_ref().map(|content| FileWrite::new(path, file.mode, content)));
        }
        let shared = &at.cluster.cluster_configuration;
        let names =
            ["/controlPlaneEndpoint", "/apiServer/certSANs", "/networking"].map(|it| Some(shared.at(it)?.to_json()));
        let names = digest(json!([names, self.node.addresses, self.node.name]).to_string());
        // kubeadm would keep these, though they are for a name that the file no longer has. The CA and the data stay.
        if self.node.role == Role::ControlPlane && self.resumed.as_ref().is_some_and(|resumed| resumed.names != names) {
            let pair = |name| ["crt", "key"].map(|end| format!("{}/{name}.{end}", certificates_folder(shared)));
            let has_etcd = shared.at("/etcd/external").is_none();
            let leaves = if has_etcd { vec!["apiserver", "etcd/server", "etcd/peer"] } else { vec!["apiserver"] };
            // A joining kubelet makes its own.
            let kubeconfigs = KUBECONFIGS.into_iter().filter(|path| self.founds || !path.ends_with("/kubelet.conf"));
            files.extend(
                leaves.into_iter().flat_map(pair).chain(kubeconfigs.map(str::to_owned)).map(FileWrite::removal),
            );
        }
        let (cluster, address) = (at.cluster.name.clone(), self.node.addresses.first().copied());
        let joining = Joining { version: 1, cluster, founds: self.founds, address, names };
        files.push(FileWrite::new(NEW_PATH, 0o644, ""));
        files.push(FileWrite::new(JOINING_PATH, 0o644, format!("{}\n", json!(joining))));
        files
    }
}

/// Waits for the members that have joined but were never seen Ready, and runs their hooks.
pub fn finish(at: Situation, draft: &mut Draft) -> Vec<Task> {
    let Some(api) = at.api() else { return Vec::new() };
    let has_addons = !at.cluster.addons.is_empty() && at.scope.is_whole(at.cluster);
    let has_network = has_addons || api.nodes.values().any(|it| it.readiness == Readiness::Ready);
    let mut stage = Vec::new();
    for node in at.selected() {
        let Some(machine) = at.observed.machines.get(&node.name).filter(|it| it.files.contains_key(NEW_PATH)) else {
            continue;
        };
        let can_be_ready = has_network || machine.has_pod_network;
        if !can_be_ready {
            let note = NO_POD_NETWORK.note(&Origin::default(), "there is no pod network, so the nodes stay NotReady");
            draft.report(node, [note.help("list its manifest under `addons`, and apply")]);
        }
        if can_be_ready || at.hook(node, HookPoint::PostReady).is_none() {
            let change = Change::new(Subject::Node, "member", "new", if can_be_ready { "Ready" } else { "checked" });
            draft.changes.push(change.on(node));
            stage.push(first_readiness(at, node, at.gateway(), can_be_ready));
        }
    }
    stage
}

pub fn first_readiness(at: Situation, node: &Node, gateway: &Node, ready: bool) -> Task {
    let mut actions = vec![Action::Await(Await { component: Component::Kubelet, fresh: false, ready, args: None })];
    actions.extend(at.hook(node, HookPoint::PostReady));
    actions.push(Action::Place { files: vec![FileWrite::removal(NEW_PATH)] });
    Task { gateway: gateway.name.clone(), ..at.task(node, actions) }
}
