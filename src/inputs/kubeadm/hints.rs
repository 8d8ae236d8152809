//! The shared hints, in terms of kubeadm's fields.

use crate::catalog::Component;
use crate::finding::Hint;
use crate::kubeadm::extra_args_pointer;
use crate::source::dotted;

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::AddVolume(Component::Etcd, _) => {
            "keep it under `/etc/kubernetes/pki/etcd`, or mount it with a patch".into()
        }
        Hint::AddVolume(_, folder) => {
            format!("add an `extraVolumes` entry with `hostPath` and `mountPath` set to `{folder}`")
        }
        Hint::MoveFlagTo(component) => format!("move it to `{}`", dotted(extra_args_pointer(*component)?)),
        Hint::MoveProbes(Component::ApiServer) => "set `localAPIEndpoint.bindPort` instead".into(),
        Hint::SettleFlagAndField("container-runtime-endpoint", _) => "set `nodeRegistration.criSocket` instead".into(),
        _ => return None,
    })
}
