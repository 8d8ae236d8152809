//! Everything that a machine lacks to become the node that the file describes.

use serde_json::Value as Json;

use super::tasks::Entrant;
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::kubeadm::is_made_by_kubeadm;
use crate::model::Role;
use crate::observe::{NamedPath, Newcomer};
use crate::plan::codes::{CLOCK_SKEW, MISSING_PATH, NOT_PREPARED};
use crate::plan::resources::components::verify;
use crate::plan::resources::components::work::staging_failed;
use crate::plan::resources::{kernel, registries};
use crate::plan::{Situation, named_files, risks};
use crate::source::Origin;

const MAX_SKEW_SECONDS: i64 = 5;
/// kubeadm's checks that burgee makes itself, or that cannot pass before it has placed files and enabled the kubelet.
const JUDGED_HERE: [&str; 7] =
    ["Port-", "Swap", "KubeletVersion", "FileAvailable", "DirAvailable", "ExternalEtcd", "Service-"];
/// Checks of `kubeadm init` that do not bear on a worker.
const CONTROL_PLANE_ONLY: [&str; 3] = ["NumCPU", "Mem", "KubernetesVersion"];

struct Preflight<'a> {
    at: Situation<'a>,
    entrant: &'a Entrant<'a>,
    /// The InitConfiguration or JoinConfiguration, which can switch checks off.
    document: Json,
    findings: Vec<Finding>,
}

pub fn check(at: Situation, entrant: &Entrant) -> Vec<Finding> {
    let mut preflight = Preflight { at, entrant, document: entrant.document(at), findings: Vec::new() };
    preflight.programs();
    preflight.host();
    preflight.ports();
    preflight.kubeadms_own();
    // kubeadm cannot stage on a machine that lacks its basics, and its words for that would only repeat these.
    if !preflight.findings.iter().any(Finding::is_error) {
        preflight.settings();
        preflight.findings.extend(registries::of_new_node(entrant.node, entrant.newcomer));
    }
    preflight.findings
}

impl Preflight<'_> {
    /// Findings have no line of their own, so that one of them speaks for all nodes that lack the same.
    fn lacks(&mut self, message: String, help: &str) {
        self.findings.push(NOT_PREPARED.error(&Origin::default(), message).help(help));
    }

    fn ignores(&self, check: &str) -> bool {
        let listed = self.document["nodeRegistration"]["ignorePreflightErrors"].as_array().into_iter().flatten();
        listed.filter_map(Json::as_str).any(|name| name.eq_ignore_ascii_case(check) || name.eq_ignore_ascii_case("all"))
    }

    fn programs(&mut self) {
        let (machine, host) = (&self.entrant.newcomer.machine, &self.entrant.newcomer.host);
        let wanted = self.at.resolved.version;
        let install = format!("install version {wanted}, or give the node a `prepare` hook that does");
        let mut version = |program: &str, found: Option<Version>| match found {
            None => self.lacks(format!("{program} is not installed"), &install),
            Some(found) if found.series() != wanted.series() => self.lacks(format!("{program} is {found}"), &install),
            Some(found) if found != wanted && program == "kubelet" => {
                let message = format!("the kubelet is {found}, and the control plane {wanted}");
                self.findings.push(NOT_PREPARED.note(&self.at.resolved.version_origin, message).help(&install));
            }
            Some(_) => {}
        };
        version("kubeadm", machine.kubeadm);
        version("kubelet", host.kubelet);
        if self.entrant.node.role == Role::ControlPlane && !machine.has_kubectl {
            self.lacks("kubectl is not installed".into(), &install);
        }
        if host.kubelet.is_some() && !machine.unit().runs_kubelet_itself() {
            self.lacks("the kubelet has no systemd unit".into(), "give it one like that of kubeadm's packages");
        }
        match &host.sockets[..] {
            [] => self.lacks("no container runtime is running".into(), "start containerd or CRI-O"),
            [_] => {}
            several => self.lacks(
                format!("there are several container runtimes: {}", several.join(", ")),
                "choose one with the kubelet's `containerRuntimeEndpoint`",
            ),
        }
    }

    fn host(&mut self) {
        let (node, host) = (self.entrant.node, &self.entrant.newcomer.host);
        let takes_swap = self.setting(Component::Kubelet, "/failSwapOn").is_some_and(|value| *value == false);
        if !host.swap.is_empty() && !takes_swap {
            let help = "run `swapoff -a` and take it out of /etc/fstab, or give the kubelet `failSwapOn: false`";
            self.lacks(format!("swap is on: {}", host.swap.join(", ")), help);
        }
        let is_foreign = |address: &&_| !host.addresses.is_empty() && !host.addresses.contains(address);
        if let Some(address) = node.addresses.first().filter(is_foreign)
            && self.runs(Component::Etcd)
        {
            let error =
                NOT_PREPARED.error(&node.origin, format!("etcd cannot listen on {address}, which the node lacks"));
            self.findings.push(error.help("write the node's own IP as `address`, and the one to reach as `ssh.host`"));
        }
        let (other, seconds) = &host.skew;
        if seconds.abs() > MAX_SKEW_SECONDS {
            let side = if *seconds > 0 { "ahead of" } else { "behind" };
            let message = format!("the clock of `{}` is {} s {side} that of `{other}`", node.name, seconds.abs());
            self.findings.push(risks::risk(&CLOCK_SKEW, &node.origin, message));
        }
    }

    fn ports(&mut self) {
        const PORTS: [(Component, &str, u16); 6] = [
            (Component::Kubelet, "/port", 10250),
            (Component::ApiServer, "secure-port", 6443),
            (Component::ControllerManager, "secure-port", 10257),
            (Component::Scheduler, "secure-port", 10259),
            (Component::Etcd, "advertise-client-urls", 2379),
            (Component::Etcd, "listen-peer-urls", 2380),
        ];
        // The ports of a node that is half joined are its own components'.
        if self.entrant.resumed.is_some() {
            return;
        }
        for (component, name, usual) in PORTS {
            let text = self.setting(component, name).map(Json::to_string).unwrap_or_default();
            let written = text.trim_matches(['"', '[', ']']).rsplit(':').next().and_then(|port| port.parse().ok());
            let port = written.unwrap_or(usual);
            let is_taken = self.entrant.newcomer.host.listening.contains(&port);
            if self.runs(component) && is_taken && !self.ignores(&format!("Port-{port}")) {
                self.lacks(format!("port {port} is in use, and {component} needs it"), "`ss -ltnp` shows by what");
            }
        }
    }

    fn kubeadms_own(&mut self) {
        let (node, host) = (self.entrant.node, &self.entrant.newcomer.host);
        if self.document["skipPhases"].as_array().is_some_and(|all| all.contains(&"preflight".into())) {
            return;
        }
        let errors = host.complaints.iter().map(|it| (it, true));
        let all = errors.chain(host.warnings.iter().map(|it| (it, false)));
        for ((check, said), is_error) in all {
            let is_moot = JUDGED_HERE.iter().any(|start| check.starts_with(start))
                || (node.role == Role::Worker && CONTROL_PLANE_ONLY.contains(&&**check))
                || kernel::settles_check(node, check)
                || (["CRI", "ContainerRuntimeVersion"].contains(&&**check) && host.sockets.is_empty())
                || (said.starts_with("couldn't get kubelet version") && host.kubelet.is_none());
            if is_moot || self.ignores(check) {
                continue;
            }
            let key = if self.entrant.founds { "init" } else { "join" };
            let help =
                format!("mend that, or list `{check}` in `kubeadm.{key}.nodeRegistration.ignorePreflightErrors`");
            if is_error {
                self.lacks(format!("kubeadm's check {check} fails: {said}"), &help);
            } else {
                let note = NOT_PREPARED.note(&Origin::default(), format!("kubeadm's check {check} warns: {said}"));
                self.findings.push(note.help(help));
            }
        }
    }

    /// What the node's kubeadm stages must hold every written setting, as on a member.
    fn settings(&mut self) {
        let (newcomer, cluster) = (self.entrant.newcomer, &self.at.cluster.cluster_configuration);
        let heritage = self.entrant.heritage.unwrap_or_default();
        let is_coming = |path: &str| {
            newcomer.copies.shared.contains_key(path)
                || is_made_by_kubeadm(cluster, path)
                || heritage.iter().any(|file| file.path == path)
        };
        match (&newcomer.staged, &self.entrant.work) {
            (Some(Err(said)), _) => self.findings.push(staging_failed(said)),
            (_, Some(Err(finding))) => self.findings.push((**finding).clone()),
            (_, Some(Ok(work))) => {
                // kubeadm gives the kubelet its socket only as the node joins.
                let is_later = |it: &Finding| it.setting.as_deref() == Some("/containerRuntimeEndpoint");
                let findings = verify::verify_with(work, &is_coming).into_iter().filter(|it| !is_later(it));
                self.findings.extend(findings.map(|it| explain_withheld(it, &work.site.paths, newcomer)));
                let (resolved, node) = (self.at.resolved, self.entrant.node);
                self.findings.extend(named_files::of_node(resolved, node, &newcomer.machine));
            }
            (_, None) => {}
        }
    }

    fn runs(&self, component: Component) -> bool {
        self.at.resolved.groups[self.entrant.node.group].components.contains_key(&component)
    }

    fn setting(&self, component: Component, name: &str) -> Option<&Json> {
        let settings = self.at.resolved.groups[self.entrant.node.group].components.get(&component)?;
        Some(&settings.flags.get(name).or_else(|| settings.config.get(name))?.value)
    }
}

/// Says why a missing file is not copied, though a peer has it.
fn explain_withheld(finding: Finding, paths: &[NamedPath], newcomer: &Newcomer) -> Finding {
    let is_named =
        |it: &&NamedPath| finding.component == Some(it.component) && finding.setting.as_ref() == Some(&it.setting);
    let peer = paths.iter().filter(is_named).find_map(|it| newcomer.copies.withheld.get(&it.path));
    match peer {
        Some(peer) if *finding.code == MISSING_PATH => finding.help(format!(
            "the file on `{peer}` may be that node's own key or credential, so it is not copied; put this node's own \
             there, or write `{{$file: PATH}}` if all nodes are to share one"
        )),
        _ => finding,
    }
}
