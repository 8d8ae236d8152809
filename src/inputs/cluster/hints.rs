//! The shared hints, in terms of the cluster file's keys and operators.

use crate::finding::Hint;

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::AddToList(_) => "add to the list with `{$add: […]}`".into(),
        Hint::AddVolume(_, folder) => format!("mount `{folder}` under `volumes`"),
        Hint::MoveEtcdData(first) => Hint::move_etcd_data(*first, "kubeadm.cluster.etcd.local.dataDir"),
        Hint::MoveFlagTo(component) => format!("move it to `{component}.flags`"),
        Hint::MoveGateToKubeadm => "it is a gate of kubeadm itself: move it to `kubeadm.cluster.featureGates`".into(),
        Hint::MoveReservedLabel => "move it to `labels`".into(),
        Hint::PinEtcdTag(own, tag) => {
            Hint::pin_etcd_tag(own, tag, &format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: {tag}}}}}}}}}"))
        }
        Hint::Remove(layer, name) => format!("{} sets `{name}`: remove it with `{{$unset: true}}`", layer.name()),
        Hint::SetInNamedFile(_, _, Some(flag)) => {
            format!("{hint}, and take the preset's flag away with `{flag}: {{$unset: true}}`")
        }
        Hint::ShowFile => "bring it with `{$file: PATH}` or `files`, or give `--root DIR`".into(),
        _ => return None,
    })
}
