//! How kubeadm joins its own arguments with `extraArgs`.

use super::inputs::KUBEADM;
use super::{Arg, Inputs, Launch, release};
use crate::catalog::Component;
use crate::source::Tree;

/// Where a component's `extraArgs` are: for the kubelet in the node's document, else in the ClusterConfiguration.
pub fn extra_args_pointer(component: Component) -> Option<&'static str> {
    match component {
        Component::ApiServer => Some("/apiServer/extraArgs"),
        Component::ControllerManager => Some("/controllerManager/extraArgs"),
        Component::Scheduler => Some("/scheduler/extraArgs"),
        Component::Etcd => Some("/etcd/local/extraArgs"),
        Component::Kubelet => Some("/nodeRegistration/kubeletExtraArgs"),
        Component::Proxy => None,
    }
}

/// A component's `extraArgs`, as written.
pub fn extra_args(inputs: &Inputs, component: Component) -> Vec<Arg> {
    let document = if component == Component::Kubelet { inputs.node } else { inputs.cluster };
    let arg = |item: &Tree| {
        let name = item.at("/name")?;
        Some(Arg::new(name.text()?, item.text_at("/value").unwrap_or_default(), name.origin.clone()))
    };
    extra_args_pointer(component).into_iter().flat_map(|pointer| document.items_at(pointer)).filter_map(arg).collect()
}

/// The items of `extraVolumes` or `extraEnvs`, which stand beside a static pod's `extraArgs`.
pub fn extras<'a>(inputs: &Inputs<'a>, component: Component, key: &str) -> &'a [Tree] {
    let pointer = extra_args_pointer(component).map(|pointer| pointer.replace("extraArgs", key));
    pointer.and_then(|pointer| inputs.cluster.at(&pointer)).map_or(&[], Tree::items)
}

/// The entry that kubeadm reads when it needs a flag's value itself.
pub(super) fn last<'a>(args: &'a [Arg], name: &str) -> Option<&'a Arg> {
    args.iter().rfind(|arg| arg.name == name)
}

pub(super) fn fixed(name: &str, value: &str) -> Arg {
    Arg::new(name, value, KUBEADM)
}

/// An extra argument replaces the default of exactly its name, and never another extra argument.
pub(super) fn merge(inputs: &Inputs, defaults: Vec<Arg>, extra: Vec<Arg>) -> Launch {
    let sort = |args: &mut Vec<Arg>| args.sort_by(|a, b| (&a.name, &a.value).cmp(&(&b.name, &b.value)));
    let (dropped_args, mut args) = defaults.into_iter().partition(|default| last(&extra, &default.name).is_some());
    sort(&mut args);
    args.extend(extra);
    if release::sorts_extra_args(inputs.version) {
        sort(&mut args);
    }
    Launch { args, dropped_args, ..Launch::default() }
}
