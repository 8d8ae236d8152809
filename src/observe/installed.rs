//! What an upgrade needs to know beside the nodes' settings: their binaries, and how far each has come.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Observed, Scope, observe};
use crate::catalog::Version;
use crate::remote::{Call, Error, Fleet, NodeError, Script};
use crate::resolve::Resolved;
use crate::resolve::cluster::Cluster;

pub const PROGRESS_PATH: &str = "/var/lib/burgee/upgrade.json";

pub struct Survey {
    pub observed: Observed,
    pub installed: BTreeMap<String, Installed>,
    /// The ConfigMap by which an older kubeadm takes CoreDNS for its own.
    pub has_coredns: bool,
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
    pub progress: Option<Progress>,
    /// Of the flags that were asked about, those that the kubelet on disk does not take.
    pub refused: Vec<String>,
}

/// Is on a node from the start of its upgrade to the end. Versions alone do not show whether kubeadm finished.
#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    pub version: u32,
    pub to: String,
    pub reached: Reached,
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
    pub fn read(fleet: &Fleet, node: &str, kubelet_flags: &[String]) -> Result<Self, Error> {
        let text = concat!(include_str!("binaries.sh"), include_str!("installed.sh"));
        let records = fleet.ask(node, &Call::new(Script { name: "installed", text }).args(kubelet_flags))?;
        let unreadable = |error| Error::Garbled(format!("{PROGRESS_PATH}: {error}"));
        Ok(Self {
            kubeadm: records.parsed("kubeadm"),
            kubelet: records.parsed("kubelet"),
            running_kubelet: records.parsed("running"),
            has_cgroup_v1: records.text("cgroup-v1").is_some(),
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
}

impl Survey {
    pub fn read(fleet: &Fleet, resolved: &Resolved, cluster: &Cluster, scope: &Scope) -> Result<Self, Vec<NodeError>> {
        let observed = observe(fleet, resolved, cluster, scope)?;
        let names: Vec<String> = observed.machines.keys().cloned().collect();
        let installed = fleet.each(&names, |name| Installed::read(fleet, name, &[]).inspect(|_| fleet.rest(name)))?;
        let has_coredns = match &observed.gateway {
            Some(gateway) if cluster.skipped_addons.contains(&"addon/coredns") => {
                let call =
                    Call::kubectl(["get", "configmap", "coredns", "-nkube-system", "--ignore-not-found", "-oname"]);
                let answer = fleet.run(&gateway.node, &call).and_then(|output| output.success());
                !answer.map_err(|error| vec![error.on(&gateway.node)])?.is_empty()
            }
            _ => false,
        };
        Ok(Self { observed, installed, has_coredns })
    }
}
