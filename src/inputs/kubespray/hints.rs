//! The shared hints, in terms of Kubespray's variables.

use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use crate::finding::Hint;

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::AddVolume(component, folder) => format!("add a volume for `{folder}` to `{}`", volumes(*component)?),
        Hint::MoveEtcdData(first) => Hint::move_etcd_data(*first, "etcd_data_dir"),
        Hint::MoveFlagTo(component) => format!("move it to `{}`", flags_variable(*component)?),
        Hint::MoveGateToKubeadm => "it is a gate of kubeadm itself: move it to `kubeadm_feature_gates`".into(),
        Hint::MoveProbes(ApiServer) => "set `kube_apiserver_port` instead".into(),
        Hint::MoveProbes(_) => "move the probes with `kubeadm_patches`, or take the flag out".into(),
        Hint::PatchFlagsByValue => {
            "use `$deleteFromPrimitiveList/command` and `args` in a strategic item of `kubeadm_patches`".into()
        }
        Hint::PatchInOrder => {
            "write them in sorted order, or as `args` in `kubeadm_patches`, which keep their order".into()
        }
        Hint::PatchStrategically => {
            "make it a strategic item of `kubeadm_patches`, which merges containers by name".into()
        }
        Hint::Remove(layer, name) => {
            format!("{} sets `{name}`: give it an empty value, or remove it with `kubeadm_patches`", layer.name())
        }
        Hint::ReplaceProbes => "take it out, or replace the probes with `kubeadm_patches`".into(),
        Hint::SetAdmissionConfig(plugin) => {
            format!("set `kube_apiserver_admission_control_config_file: true`, or take `{plugin}` out")
        }
        Hint::SetField(component, field) | Hint::SetInNamedFile(component, Some(field), _) => {
            format!("set `{field}` in `{}` instead", config(*component, field))
        }
        Hint::SetInNamedFile(component, None, _) => format!("set it in `{}` instead", config(*component, "")),
        Hint::UseProfiles => format!("use `profiles` in `{}`", config(Scheduler, "profiles")),
        _ => return None,
    })
}

/// The variable that gives a component more flags.
pub fn flags_variable(component: Component) -> Option<&'static str> {
    match component {
        ApiServer => Some("kube_kubeadm_apiserver_extra_args"),
        ControllerManager => Some("kube_kubeadm_controller_extra_args"),
        Scheduler => Some("kube_kubeadm_scheduler_extra_args"),
        Kubelet => Some("kubelet_custom_flags"),
        Etcd => Some("etcd_extra_vars"),
        Proxy => None,
    }
}

fn volumes(component: Component) -> Option<&'static str> {
    match component {
        ApiServer => Some("apiserver_extra_volumes"),
        ControllerManager => Some("controller_manager_extra_volumes"),
        Scheduler => Some("scheduler_extra_volumes"),
        Kubelet | Etcd | Proxy => None,
    }
}

/// Only the kubelet and the scheduler have both flags and a config file that an inventory can write to.
fn config(component: Component, field: &str) -> &'static str {
    match (component, field.split_once('.')) {
        (Kubelet, _) => "kubelet_config_extra_args",
        (_, Some(("leaderElection", _))) => "kube_scheduler_leader_elect_extra_opts",
        (_, Some(("clientConnection", _))) => "kube_scheduler_client_conn_extra_opts",
        _ => "kube_scheduler_config_extra_opts",
    }
}
