//! Settings that change one component, while kubeadm builds the rest of the cluster on another value.

use std::path::Path;

use ipnet::IpNet;

use super::codes::STATIC_POD_PATH;
use crate::catalog::Component;
use crate::check::NETWORKING_MISMATCH;
use crate::finding::Finding;
use crate::model::{Group, Role};

const MANIFESTS: &str = "/etc/kubernetes/manifests";

/// A flag that repeats a field of `networking`.
struct Subnet {
    flag: &'static str,
    field: &'static str,
    default: Option<&'static str>,
    /// What kubeadm makes from the field alone.
    feeds: &'static str,
}

const SERVICES: Subnet = Subnet {
    flag: "service-cluster-ip-range",
    field: "serviceSubnet",
    default: Some("10.96.0.0/12"),
    feeds: "the DNS address and the API server's certificate",
};
const PODS: Subnet =
    Subnet { flag: "cluster-cidr", field: "podSubnet", default: None, feeds: "kube-proxy's `clusterCIDR`" };

pub(super) fn check(group: &Group) -> Vec<Finding> {
    let flags = [
        (Component::ApiServer, SERVICES),
        (Component::ControllerManager, SERVICES),
        (Component::ControllerManager, PODS),
    ];
    let subnets = flags.iter().filter_map(|(component, subnet)| other_subnet(group, *component, subnet));
    subnets.chain(other_manifests(group)).collect()
}

fn other_subnet(group: &Group, component: Component, subnet: &Subnet) -> Option<Finding> {
    let Subnet { flag, field, default, feeds } = *subnet;
    let setting = group.components.get(&component)?.flags.get(flag).filter(|it| it.origin.is_written())?;
    let written = group.cluster_configuration.as_ref()?.at(&format!("/networking/{field}"));
    let (has, wants) = (setting.text()?, written.and_then(|it| it.text()).filter(|it| !it.is_empty()).or(default)?);
    let parse = |list: &str| -> Option<Vec<IpNet>> {
        list.split(',').map(|net| net.trim().parse().ok().map(|net: IpNet| net.trunc())).collect()
    };
    let message = format!("`{flag}` is `{has}`, but kubeadm makes {feeds} from `networking.{field}`, `{wants}`");
    let finding = NETWORKING_MISMATCH.warning(&setting.origin, message).component(component).setting(flag);
    let finding = written.into_iter().fold(finding, |finding, field| finding.related(&field.origin, "disagrees"));
    (parse(has)? != parse(wants)?).then(|| finding.help(format!("set `networking.{field}`, and take the flag out")))
}

/// Only a warning, since the one folder may be a link to the other.
fn other_manifests(group: &Group) -> Option<Finding> {
    if group.role != Role::ControlPlane {
        return None;
    }
    let kubelet = group.components.get(&Component::Kubelet)?;
    let setting = kubelet.config.get("/staticPodPath").filter(|it| it.origin.is_written())?;
    let path = setting.text().filter(|path| Path::new(path) != Path::new(MANIFESTS))?;
    let message = format!("`staticPodPath` is `{path}`, but kubeadm writes the control plane's pods to `{MANIFESTS}`");
    let finding = STATIC_POD_PATH.warning(&setting.origin, message).component(Component::Kubelet);
    Some(finding.setting("staticPodPath").help("take it out, and keep your own manifests in kubeadm's folder"))
}
