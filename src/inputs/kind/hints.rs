//! The shared hints and findings, in terms of kind's fields.

use super::generate::JOINED;
use crate::catalog::Component;
use crate::finding::{Finding, Hint};
use crate::inputs::Reader;
use crate::inputs::kubeadm::Kubeadm;
use crate::kubeadm::extra_args_pointer;
use crate::source::{Entry, Layer, Tree, dotted};

pub fn spell(hint: &Hint) -> Option<String> {
    Some(match hint {
        Hint::AddVolume(component, folder) if *component != Component::Etcd => format!(
            "patch in an `extraVolumes` entry with `hostPath` and `mountPath` set to `{folder}`; `extraMounts` reach \
             only the node"
        ),
        Hint::MoveFlagTo(Component::Kubelet) => {
            "move it to `nodeRegistration.kubeletExtraArgs` in an InitConfiguration or JoinConfiguration patch".into()
        }
        Hint::MoveFlagTo(Component::Proxy) => "set its field in a KubeProxyConfiguration patch".into(),
        Hint::MoveFlagTo(component) => {
            format!("move it to `{}` in a ClusterConfiguration patch", dotted(extra_args_pointer(*component)?))
        }
        Hint::MoveGateToKubeadm => {
            "it is a gate of kubeadm itself: move it to `featureGates` in a ClusterConfiguration patch".into()
        }
        Hint::MoveProbes(Component::ApiServer) => "take it out; `networking.apiServerPort` is the host's port".into(),
        Hint::Remove(Layer::Kind, name) => format!("kind sets `{name}`: set it to `null` in a patch"),
        Hint::SetField(Component::Kubelet, field) => format!("set `{field}` in a KubeletConfiguration patch instead"),
        Hint::ShowFile => "bring it to the node with `extraMounts`".into(),
        _ => return Kubeadm.spell(hint),
    })
}

/// A flag that kind joins from a mapping stands at that mapping's key. A finding belongs at the entry that it is about.
pub fn point_at_entry(finding: &mut Finding, config: &Tree) {
    let Some(key) = finding.origin.via.as_deref().filter(|via| JOINED.contains(via)) else { return };
    let holders = std::iter::once(config).chain(config.items_at("/nodes"));
    let mut mappings = holders.filter_map(|holder| holder.entry(key));
    let Some(mapping) = mappings.find(|mapping| mapping.origin.place == finding.origin.place) else { return };
    let is_setting = |entry: &&Entry| finding.setting.as_deref() == Some(entry.key.as_str());
    let is_named =
        |entry: &&Entry| ["`", "="].iter().any(|end| finding.message.contains(&format!("`{}{end}", entry.key)));
    let entries = mapping.value.entries();
    if let Some(entry) = entries.iter().find(is_setting).or_else(|| entries.iter().find(is_named)) {
        finding.origin.place.clone_from(&entry.origin.place);
    }
}
