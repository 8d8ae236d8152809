//! The shared hints, in terms of Cluster API's fields.

use crate::catalog::Component;
use crate::finding::Hint;
use crate::inputs::Reader;
use crate::inputs::kubeadm::Kubeadm;
use crate::kubeadm::extra_args_pointer;
use crate::source::dotted;

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::MoveEtcdData(first) => Hint::move_etcd_data(*first, "clusterConfiguration.etcd.local.dataDir"),
        Hint::MoveFlagTo(Component::Kubelet) => {
            "move it to `nodeRegistration.kubeletExtraArgs` in `initConfiguration` and `joinConfiguration`".into()
        }
        Hint::MoveFlagTo(Component::Proxy) => "Cluster API has no place for it; edit kube-proxy's ConfigMap".into(),
        Hint::MoveFlagTo(component) => {
            format!("move it to the control plane's `clusterConfiguration.{}`", dotted(extra_args_pointer(*component)?))
        }
        Hint::MoveGateToKubeadm => {
            "it is a gate of kubeadm itself: move it to `clusterConfiguration.featureGates`".into()
        }
        Hint::MoveProbes(Component::ApiServer) => {
            "set `localAPIEndpoint.bindPort` in `initConfiguration` and `joinConfiguration.controlPlane` instead".into()
        }
        Hint::MoveReservedLabel => {
            "put it in the machine template's `metadata.labels`, from where Cluster API copies `node-role` and \
             `node-restriction` labels, or use a domain of your own"
                .into()
        }
        Hint::PinEtcdTag(own, tag) => {
            Hint::pin_etcd_tag(own, tag, &format!("clusterConfiguration.etcd.local.imageTag: {tag}"))
        }
        Hint::SetField(Component::Kubelet, field) => {
            format!("set `{field}` in a `kubeletconfiguration.yaml` patch in `files`, under `patches.directory`")
        }
        Hint::ShowFile => "add it to `files`; if the machine's image has it, give `--root DIR`".into(),
        _ => return Kubeadm.spell(hint),
    })
}
