//! Has a node's own kubeadm write what the cluster file asks for, in a temporary folder.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::paths::etcd_folder;
use super::{Machine, documents, last_value, named_files, named_paths};
use crate::catalog::Component;
use crate::kubeadm::{Arg, certificates_in, command_line, host_path};
use crate::model::cluster::Node;
use crate::model::{Resolved, Role};
use crate::remote::{Call, Error, Fleet, Records, Script, script};
use crate::render;
use crate::source::{Tree, unknown};

/// The flags whose files a plan looks into.
const READ: [(Component, &str); 2] =
    [(Component::Scheduler, "config"), (Component::ApiServer, "encryption-provider-config")];

#[derive(Clone, Default)]
pub struct Staged {
    /// Each static pod's manifest, and the kubelet's config file.
    pub files: BTreeMap<Component, Vec<u8>>,
    /// The flags that the node's own binaries do not take, with what they said.
    pub rejected: Vec<(Component, String, String)>,
}

/// What kubeadm would put in the cluster.
#[derive(Clone)]
pub struct Shared {
    pub cluster_configuration: Tree,
    pub kubelet_configuration: String,
    /// kube-proxy's config file and DaemonSet, unless it is off.
    pub proxy: Option<(String, Json)>,
}

impl Shared {
    /// kubeadm 1.30 stores how long `init` waits, but leaves it out of what it prints.
    pub(super) fn with_timeout_of(mut self, api: &super::Api) -> Self {
        const TIMEOUT: &str = "/apiServer/timeoutForControlPlane";
        let printed = &mut self.cluster_configuration;
        if printed.text_at("/apiVersion") == Some("kubeadm.k8s.io/v1beta3")
            && printed.at(TIMEOUT).is_none()
            && let Some(stored) =
                api.config("kubeadm-config", "ClusterConfiguration").and_then(|mut it| it.remove(TIMEOUT))
        {
            printed.set(TIMEOUT, stored);
        }
        self
    }
}

/// Also adds to `machine` the files that the settings name.
pub fn node(fleet: &Fleet, resolved: &Resolved, node: &Node, machine: &mut Machine) -> Result<Staged, Error> {
    machine.read_daemons(fleet, node)?;
    let runs = |component| resolved.groups[node.group].components.contains_key(&component);
    let phases = [
        (true, "phase:kubelet"),
        (node.role == Role::ControlPlane, "phase:control-plane"),
        (runs(Component::Etcd), "phase:etcd"),
    ];
    // A kubeadm of another minor would write that minor's files, or fail to read the configuration.
    let can_stage = machine.kubeadm.is_some_and(|kubeadm| kubeadm.series() == resolved.version.series());
    let to_open = named_files::first_paths(resolved, node, machine);
    let mut call = staging(node)
        .input("node.yaml", kubeadm_input(resolved, node, machine, Some("patches")))
        .args(phases.into_iter().filter(|(is_run, _)| *is_run && can_stage).map(|(_, phase)| phase))
        .args(file_requests(resolved, node, machine))
        .args(named_files::requests(&to_open))
        .args(flag_requests(resolved, node, machine))
        .args(runtime_request(resolved, node, machine));
    for (name, patch) in &node.bundle.patches {
        call = call.input(format!("patches/{name}"), render::yaml_text(patch));
    }
    let records = fleet.ask(&node.name, &call)?;
    machine.add_files(&records);
    machine.add_opened(&to_open, &records);
    named_files::follow(fleet, resolved, node, machine)?;
    let driver = |kind| records.text(kind).filter(|name| ["systemd", "cgroupfs"].contains(&&**name));
    (machine.runtime_driver, machine.pods_driver) = (driver("runtime-driver"), driver("pods-driver"));

    let file = |component: Component| {
        let name = if component == Component::Kubelet { "config.yaml".into() } else { format!("{component}.yaml") };
        Some((component, records.named("staged", &name)?.to_vec()))
    };
    let rejection = |(name, said): (&str, &[u8])| {
        let (component, flag) = name.split_once(":--")?;
        Some((Component::named(component)?, flag.to_owned(), String::from_utf8_lossy(said).trim().to_owned()))
    };
    Ok(Staged {
        files: Component::ALL.into_iter().filter_map(file).collect(),
        rejected: records.all("rejected").filter_map(rejection).collect(),
    })
}

pub fn shared(fleet: &Fleet, resolved: &Resolved, node: &Node, machine: &Machine) -> Result<Shared, Error> {
    let has_proxy = resolved.groups[node.group].components.contains_key(&Component::Proxy);
    let call = staging(node).input("shared.yaml", kubeadm_input(resolved, node, machine, None));
    let records = fleet.ask(&node.name, &call.arg("shared").args(has_proxy.then_some("proxy")))?;
    let proxy = || {
        let config = printed(&records, "kube-proxy", "ConfigMap")?.text_at("/data/config.conf").map(str::to_owned);
        Ok((config.unwrap_or_default(), printed(&records, "kube-proxy", "DaemonSet")?.to_json()))
    };
    let kubelet = records.named("shared", "config.yaml").ok_or_else(|| missing("KubeletConfiguration"))?;
    Ok(Shared {
        cluster_configuration: printed(&records, "kubeadm", "ClusterConfiguration")?,
        kubelet_configuration: String::from_utf8_lossy(kubelet).into_owned(),
        proxy: has_proxy.then(proxy).transpose()?,
    })
}

fn printed(records: &Records, name: &str, kind: &str) -> Result<Tree, Error> {
    let all = documents(name, records.named("shared", name).unwrap_or_default());
    all.into_iter().find(|document| document.text_at("/kind") == Some(kind)).ok_or_else(|| missing(kind))
}

fn missing(kind: &str) -> Error {
    Error::Failed(format!("kubeadm printed no {kind}"))
}

/// A node that is given longer to become healthy is given longer to stage too.
fn staging(node: &Node) -> Call {
    let text = concat!(include_str!("runtime.sh"), include_str!("stage.sh"));
    let call = Call::new(Script { name: "stage", text });
    let timeout = call.timeout.max(node.rollout.timeout / 5);
    call.timeout(timeout)
}

/// The input for a phase of `kubeadm init`, with what only the node knows filled in.
pub fn kubeadm_input(resolved: &Resolved, node: &Node, machine: &Machine, patches: Option<&str>) -> String {
    let mut documents = render::documents(resolved, node);
    let init = &mut documents.init;
    init["patches"] = patches.map_or(Json::Null, |folder| serde_json::json!({"directory": folder}));
    // A skipped phase is one that `init` must not run; here each phase is asked for by name.
    init["skipPhases"] = Json::Null;
    let socket = machine.runtime_socket();
    if let (slot @ Json::Null, Some(socket)) = (&mut init["nodeRegistration"]["criSocket"], socket) {
        *slot = socket.into();
    }
    if node.role == Role::Worker {
        hide_certificates(&mut documents);
    }
    documents.to_yaml()
}

/// A worker has the CA's certificate but not its key, which `kubeadm init` takes for a broken external CA.
fn hide_certificates(documents: &mut render::Documents) {
    let folder = std::mem::replace(&mut documents.cluster["certificatesDir"], "/nonexistent".into());
    let folder = certificates_in(folder.as_str());
    if let slot @ Json::Null = &mut documents.kubelet["authentication"]["x509"]["clientCAFile"] {
        *slot = format!("{folder}/ca.crt").into();
    }
}

/// Adds to `machine` the files that a plan looks into, on a node that stages nothing.
pub fn files_in_use(fleet: &Fleet, node: &str, machine: &mut Machine) -> Result<(), Error> {
    let requests: Vec<String> =
        in_use(machine).flat_map(|path| [format!("stat:{path}"), format!("read:{path}")]).collect();
    if !requests.is_empty() {
        machine.add_files(&fleet.ask(node, &Call::new(script!("stage")).args(requests))?);
    }
    Ok(())
}

fn in_use(machine: &Machine) -> impl Iterator<Item = String> {
    READ.into_iter().filter_map(|(component, flag)| {
        let pod = machine.manifest(component)?;
        host_path(&pod, component, last_value(&command_line(&pod, component), flag)?)
    })
}

fn file_requests(resolved: &Resolved, node: &Node, machine: &Machine) -> BTreeSet<String> {
    let named = named_paths(resolved, node);
    let mut read: Vec<String> =
        named.iter().filter(|it| READ.contains(&(it.component, &it.setting))).map(|it| it.path.clone()).collect();
    read.extend(in_use(machine));

    let member = etcd_folder(resolved, node);
    let placed = node.bundle.files.iter().map(|file| file.path.clone());
    let stat = named.into_iter().map(|it| it.path).chain(placed).chain(member.map(|folder| folder + "/member"));
    let stat = stat.chain(read.clone()).map(|path| format!("stat:{path}"));
    stat.chain(read.iter().map(|path| format!("read:{path}"))).collect()
}

/// The binary on the node is the judge of a flag, whatever the catalog knows of its version.
fn flag_requests(resolved: &Resolved, node: &Node, machine: &Machine) -> Vec<String> {
    let mut requests = Vec::new();
    for (component, settings) in &resolved.groups[node.group].components {
        let Some(process) = machine.processes.get(component) else { continue };
        let is_new = |arg: &&Arg| !process.args.iter().any(|old| (&old.name, &old.value) == (&arg.name, &arg.value));
        // A flag with no value could take the `--help` after it as one, and so start the program.
        let is_askable = |arg: &&Arg| arg.value.as_deref().is_some_and(|value| unknown::reason(value).is_none());
        let written = settings.launch.args.iter().filter(|arg| arg.origin.is_written());
        requests.extend(written.filter(is_new).filter(is_askable).map(|arg| format!("flag:{component}:{arg}")));
    }
    requests
}

/// The runtime's cgroup driver matters only where the file writes one, or the kubelet's setting may change.
fn runtime_request(resolved: &Resolved, node: &Node, machine: &Machine) -> Option<String> {
    let wanted = &resolved.groups[node.group].components.get(&Component::Kubelet)?.config;
    let driver = wanted.get("/cgroupDriver");
    let is_changed =
        machine.kubelet_setting("cgroup-driver", "/cgroupDriver").as_deref() != driver.and_then(|it| it.text());
    let is_upgraded = machine.kubeadm.is_some_and(|it| it.series() != resolved.version.series());
    let is_in_doubt = machine.is_member() && (is_changed || is_upgraded || machine.may_run_another_config());
    let socket = wanted.get("/containerRuntimeEndpoint").filter(|it| it.origin.is_written()).and_then(|it| it.text());
    (is_in_doubt || driver.is_some_and(|it| it.origin.is_written()))
        .then(|| format!("runtime:{}", socket.map(str::to_owned).or(machine.runtime_socket()).unwrap_or_default()))
}
