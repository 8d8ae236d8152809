//! What an upgrade needs to know beside the nodes' settings: their binaries, how far each has come, and what
//! kubeadm's own checks look at.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Machine, Observed, Scope, observe};
use crate::catalog::Version;
use crate::kubeadm::release;
use crate::model::Resolved;
use crate::model::cluster::Cluster;
use crate::remote::{Call, Error, Fleet, NodeError, Records, Script};

pub const PROGRESS_PATH: &str = "/var/lib/burgee/upgrade.json";

#[derive(Default)]
pub struct UpgradeState {
    pub observed: Observed,
    pub installed: BTreeMap<String, Installed>,
    /// The ConfigMap `coredns`.
    pub coredns: Option<Json>,
    /// The image of each Deployment that kubeadm takes for the cluster's DNS.
    pub dns_images: Vec<String>,
    /// The subjects of kubeadm's binding for the ConfigMap `cluster-info`.
    pub cluster_info_readers: Vec<Json>,
}

#[derive(Clone, Default)]
pub struct Installed {
    pub kubeadm: Option<Version>,
    /// The one that the unit would start.
    pub kubelet: Option<Version>,
    pub running_kubelet: Option<Version>,
    /// A `kubeadm upgrade` is running.
    pub is_busy: bool,
    pub has_cgroup_v1: bool,
    pub has_systemd_resolved: bool,
    pub has_crictl: bool,
    /// As a power cut leaves one that was just installed.
    pub has_empty_kubectl: bool,
    /// The URL in kubelet.conf.
    pub kubelet_server: Option<String>,
    /// The files that a kubeadm which was cut off has left unusable.
    pub torn: Vec<String>,
    /// That kubeadm had come as far as etcd's manifest.
    pub has_swapped_etcd: bool,
    /// The runtime's socket, if that kubeadm has left no instance-config.yaml with it.
    pub unmoved_socket: Option<String>,
    /// The errors of SystemVerification, as the kubeadm on disk has it.
    pub system_faults: Vec<String>,
    pub progress: Option<Progress>,
    /// Of the flags that were asked about, those that the kubelet on disk does not take.
    pub refused: Vec<String>,
}

/// Is on a node from the start of its upgrade to the end. Versions alone do not show whether kubeadm finished.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub version: u32,
    pub to: String,
    pub reached: Reached,
    /// What kubeadm is about to overwrite in the cluster, where that is not as kubeadm has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_info_readers: Option<Vec<Json>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy_kubeconfig: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reached {
    Begun,
    /// This is the node that runs `kubeadm upgrade apply`.
    Applying,
    /// kubeadm has finished, and the kubelet is left.
    Configured,
}

impl Installed {
    /// From here on `kubeadm upgrade` has the check SystemVerification.
    pub const FIRST_VERIFYING: Version = Version::new(1, 33, 0);

    pub fn read(fleet: &Fleet, node: &str, kubelet_flags: &[String]) -> Result<Self, Error> {
        let text =
            concat!(include_str!("binaries.sh"), include_str!("installed.sh"), include_str!("installed/torn.sh"));
        let records = fleet.ask(node, &Call::new(Script { name: "installed", text }).args(kubelet_flags))?;
        let unreadable = |error| Error::Garbled(format!("{PROGRESS_PATH}: {error}"));
        Ok(Self {
            kubeadm: records.parsed("kubeadm"),
            kubelet: records.parsed("kubelet"),
            running_kubelet: records.parsed("running"),
            has_cgroup_v1: records.text("cgroup-v1").is_some(),
            has_systemd_resolved: records.text("resolved").is_some(),
            has_crictl: records.text("crictl").is_some(),
            has_empty_kubectl: records.text("empty-kubectl").is_some(),
            kubelet_server: records.text("kubelet-server"),
            torn: records.all("torn").map(|(path, _)| path.to_owned()).collect(),
            has_swapped_etcd: records.all("swapped").next().is_some(),
            unmoved_socket: records.text("unmoved-socket"),
            system_faults: Vec::new(),
            is_busy: records.text("busy").is_some(),
            progress: records.text("record").map(|text| serde_json::from_str(&text)).transpose().map_err(unreadable)?,
            refused: records.all("refused").map(|(flag, _)| flag.to_owned()).collect(),
        })
    }

    /// The binaries that will not do for a version, such as "kubeadm 1.33.4 and no kubelet".
    pub fn unfit_for(&self, target: Version) -> Option<String> {
        let describe = |(name, version): (&str, Option<Version>)| match version {
            Some(version) => (!version.serves(target)).then(|| format!("{name} {version}")),
            None => Some(format!("no {name}")),
        };
        let unfit: Vec<String> =
            [("kubeadm", self.kubeadm), ("kubelet", self.kubelet)].into_iter().filter_map(describe).collect();
        (!unfit.is_empty()).then(|| unfit.join(" and "))
    }

    /// Whether a kubeadm that verifies the system may yet run on the node.
    fn awaits_verification(&self, machine: &Machine, target: Version) -> bool {
        let has_new_kubelet = self.running_kubelet.is_some_and(|it| it.serves(target));
        let is_done = self.progress.is_none() && has_new_kubelet;
        target >= Self::FIRST_VERIFYING && machine.is_member() && !is_done
    }
}

/// The configuration is one that this kubeadm reads whatever the file has, and that leaves it nothing to look up.
fn system_faults(fleet: &Fleet, node: &str, machine: &Machine, kubeadm: Version) -> Result<Vec<String>, Error> {
    let api_version = format!("kubeadm.k8s.io/{}", release::api_version(kubeadm));
    let init = json!({
        "apiVersion": api_version,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "localhost", "criSocket": machine.runtime_socket()},
    });
    let cluster = json!({
        "apiVersion": api_version,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": format!("v{kubeadm}"),
        "certificatesDir": "/nonexistent",
    });
    let call = Call::new(Script { name: "system", text: include_str!("installed/system.sh") });
    let config = [init, cluster].map(|document| crate::source::to_yaml(&document)).join("---\n");
    Ok(fleet.ask(node, &call.input("node.yaml", config))?.lines("complaints"))
}

impl UpgradeState {
    pub fn read(fleet: &Fleet, resolved: &Resolved, cluster: &Cluster, scope: &Scope) -> Result<Self, Vec<NodeError>> {
        let observed = observe(fleet, resolved, cluster, scope)?;
        let names: Vec<String> = observed.machines.keys().cloned().collect();
        let installed = fleet.each(&names, |name| {
            let (mut installed, machine) = (Installed::read(fleet, name, &[])?, &observed.machines[name]);
            if let Some(kubeadm) = installed.kubeadm
                && installed.awaits_verification(machine, resolved.version)
            {
                installed.system_faults = system_faults(fleet, name, machine, kubeadm)?;
            }
            fleet.rest(name);
            Ok(installed)
        })?;
        let call = Call::new(Script { name: "objects", text: include_str!("installed/objects.sh") });
        let objects = match &observed.gateway {
            Some(gateway) => fleet.ask(&gateway.node, &call).map_err(|error| vec![error.on(&gateway.node)])?,
            None => Records::default(),
        };
        let readers: Json = objects.parsed("readers").unwrap_or_default();
        Ok(Self {
            observed,
            installed,
            coredns: objects.parsed("corefile"),
            dns_images: objects.lines("dns-images"),
            cluster_info_readers: readers.as_array().cloned().unwrap_or_default(),
        })
    }
}
