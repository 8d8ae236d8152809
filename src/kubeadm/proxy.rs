//! kube-proxy's ConfigMap, and the command of its DaemonSet.

use super::args::fixed;
use super::inputs::Field;
use super::kubelet::{document, fill};
use super::{Inputs, Launch};
use crate::source::unknown;

pub(super) fn launch(inputs: &Inputs) -> Launch {
    let node_name = unknown::mark("the name of the node");
    let args = vec![fixed("config", "/var/lib/kube-proxy/config.conf"), fixed("hostname-override", &node_name)];
    let mut launch = Launch { args, ..Launch::default() };
    let mut config = document(inputs.proxy, "kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration");
    let defaults = [
        ("/bindAddress", Some(Field::fixed(if inputs.is_ipv6() { "::" } else { "0.0.0.0" }))),
        ("/clientConnection/kubeconfig", Some(Field::fixed("/var/lib/kube-proxy/kubeconfig.conf"))),
        ("/clusterCIDR", inputs.pod_subnet()),
        ("/mode", if inputs.since(37) { Some(Field::fixed("iptables")) } else { None }),
    ];
    for (pointer, default) in defaults {
        if let Some(default) = default {
            fill(&mut launch, &mut config, pointer, default.tree());
        }
    }
    Launch { config: Some(config), ..launch }
}
