//! A cluster whose nodes reach the API at their own loopback address, as Kubespray's do, needs a proxy on each worker.

use super::tasks::Entrant;
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::Role;
use crate::observe::document;
use crate::plan::codes::NO_LOCAL_PROXY;
use crate::plan::resources::certificates::endpoint::server_of_kube_proxy;
use crate::plan::{Situation, risks};
use crate::render::Signing;
use crate::source::Tree;

pub fn check(at: Situation, entrant: &Entrant) -> Option<Finding> {
    let node = entrant.node;
    let settings = at.resolved.groups[node.group].components.get(&Component::Proxy);
    let is_told_another = settings.is_some_and(|it| it.flags.contains_key("master"));
    let server = server_of_kube_proxy(at).filter(|it| it.is_loopback() && !is_told_another)?;
    let is_served = (node.role == Role::ControlPlane
        && Signing::new(at.resolved, node).local_endpoint().port == server.port)
        || entrant.newcomer.host.listening.contains(&server.port)
        || has_static_pod_on_host_network(entrant);
    let message = format!("kube-proxy reaches the API at {}, and nothing on `{}` serves that", server.url(), node.name);
    if is_served { None } else { Some(risks::risk(&NO_LOCAL_PROXY, &node.origin, message)) }
}

/// Such a pod starts only with the kubelet, and its port is in a file of its own format.
fn has_static_pod_on_host_network(entrant: &Entrant) -> bool {
    let machine = &entrant.newcomer.machine;
    let folder = machine.manifest_folder();
    let placed = entrant.node.bundle.files.iter().filter(|file| file.path.starts_with(&format!("{folder}/")));
    let placed = placed.filter_map(|file| document(&file.path, &file.content));
    let is_on_host = |pod: Tree| pod.at("/spec/hostNetwork").is_some_and(|it| it.to_json() == true);
    machine.files_below(&folder).filter_map(|path| machine.document(path)).chain(placed).any(is_on_host)
}
