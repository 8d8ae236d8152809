//! The shared hints, for a tool that runs no kubeadm and takes no patches.

use crate::finding::Hint;

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::MoveEtcdData(_) | Hint::PinEtcdTag(..) => "take it out: the engine sets up etcd itself".into(),
        Hint::MoveGateToKubeadm => "it is a gate of kubeadm, which the engine does not run: take it out".into(),
        Hint::MoveProbes(_) | Hint::ReplaceProbes => "take the flag out".into(),
        Hint::PatchFlagsByValue | Hint::PatchInOrder | Hint::PatchStrategically => {
            "write the flags in the component's map, such as `apiServerConfig`".into()
        }
        Hint::PickServiceAddress => format!("the engine refuses that; {hint}"),
        Hint::Remove(_, name) => format!("the engine sets `{name}`: give it an empty value, or take the other one out"),
        _ => return None,
    })
}
