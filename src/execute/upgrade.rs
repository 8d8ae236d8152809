//! The steps that only an upgrade has.

mod trial;

use std::time::Duration;

use serde_json::json;

use super::{Fault, Run};
use crate::catalog::Component;
use crate::observe::{Installed, REVISION, digest};
use crate::plan::{SNAPSHOTS, UpgradeStep, pending_call};
use crate::remote::{Call, Script, script};

/// A call of the script `upgrade/NAME.sh`, after those that are named with it.
macro_rules! upgrade_call {
    ($name:literal $(, after $first:literal)?) => {{
        let text = concat!($(include_str!(concat!("upgrade/", $first, ".sh")),)? include_str!(concat!("upgrade/", $name, ".sh")));
        // A flush may have all the new images to write.
        Call::new(Script { name: $name, text }).timeout(Duration::from_secs(300))
    }};
}

impl Run<'_> {
    pub(super) fn upgrade_step(&mut self, step: &UpgradeStep) -> Result<(), Fault> {
        let call = match step {
            UpgradeStep::ApplyRest | UpgradeStep::GoOn => {
                unreachable!("a foreseen step is planned again before its turn")
            }
            UpgradeStep::CheckBinaries { version, kubelet_flags } => {
                let installed = Installed::read(self.executor.fleet, &self.task.node, kubelet_flags)?;
                if let Some(unfit) = installed.unfit_for(*version) {
                    return Err(Fault::new(format!("the node has {unfit}, and needs {version}")));
                }
                if !installed.refused.is_empty() {
                    return Err(Fault::new(format!("the new kubelet refuses {}", installed.refused.join(", "))));
                }
                return Ok(());
            }
            UpgradeStep::CheckRoom { folder } => {
                return Ok(self.ask(&Call::new(script!("room")).arg(folder)).map(drop)?);
            }
            UpgradeStep::CheckEtcdMembers => {
                self.deadline = std::time::Instant::now() + self.task.timeout / 5;
                let missing = "kubeadm needs every member of etcd to answer";
                return self.until_it_succeeds(&upgrade_call!("etcd_members"), missing);
            }
            UpgradeStep::FetchImages { images, timeout_seconds } => return self.fetch_images(images, *timeout_seconds),
            UpgradeStep::TryHealthJob { image } => return self.try_health_job(image),
            UpgradeStep::RepointKubelet(kubeadm) => return self.kubeadm(kubeadm),
            UpgradeStep::StartNewKubelet => return self.restart(&pending_call!("new_kubelet"), &[Component::Kubelet]),
            UpgradeStep::SaveSnapshot { folder, label, timeout_seconds } => {
                Call::new(script!("snapshot")).args([*folder, label]).timeout(Duration::from_secs(*timeout_seconds))
            }
            UpgradeStep::SaveFiles { version, pki } => {
                upgrade_call!("save_files", after "backups").arg(version).arg(pki)
            }
            UpgradeStep::FlushFiles { pki } => upgrade_call!("flush_files", after "backups").arg(pki),
            UpgradeStep::RestoreFiles { paths } => upgrade_call!("restore_files", after "backups").args(paths),
            UpgradeStep::PruneBackups { version, finished, etcd_data } => {
                upgrade_call!("prune", after "backups").arg(version).arg(finished).arg(SNAPSHOTS).args(etcd_data)
            }
            UpgradeStep::KeepClusterInfoReaders { subjects } if subjects.is_empty() => upgrade_call!("readers"),
            UpgradeStep::KeepClusterInfoReaders { subjects } => {
                upgrade_call!("readers").input("patch", json!({"subjects": subjects}).to_string())
            }
            UpgradeStep::KeepProxyKubeconfig { text } => {
                // kube-proxy reads it only when it starts.
                let pod = json!({"metadata": {"annotations": {REVISION: digest(text)[..12]}}});
                upgrade_call!("proxy_kubeconfig")
                    .input("kubeconfig", text.as_bytes())
                    .input("configmap", json!({"data": {"kubeconfig.conf": text}}).to_string())
                    .input("daemonset", json!({"spec": {"template": pod}}).to_string())
            }
        };
        self.run(&call)
    }
}
