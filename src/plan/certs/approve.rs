//! The plan of `certs approve`.

use std::collections::BTreeSet;

use crate::model::cluster::{Cluster, Node};
use crate::observe::{Name, Scope, ServingRequest};
use crate::plan::codes::REQUEST_LEFT;
use crate::plan::{Action, CertificateStep, Change, Draft, Phase, Plan, Subject, Task};
use crate::report::name_list;
use crate::source::Origin;

const USAGES: [&str; 3] = ["server auth", "digital signature", "key encipherment"];
const NODES: &str = "system:nodes";

/// `gateway` is the control-plane node through which the requests were read.
pub fn approve(cluster: &Cluster, scope: &Scope, gateway: &Node, requests: &[ServingRequest]) -> Plan {
    let (mut draft, mut actions) = (Draft::default(), Vec::new());
    for request in requests {
        match judge(cluster, scope, request) {
            Ok((node, names)) => {
                let (name, object) = (request.name.clone(), request.object.clone());
                let to = format!("approved for {}", names.join(", "));
                draft.changes.push(Change::new(Subject::Node, format!("request {name}"), "pending", to).on(node));
                actions.push(Action::Certs(CertificateStep::Approve { request: name, object }));
            }
            Err((origin, why)) => {
                let note = REQUEST_LEFT.note(&origin, format!("`{}` is left pending: {why}", request.name));
                draft.findings.push(note.help("if you trust it, use `kubectl certificate approve`"));
            }
        }
    }
    let (node, timeout) = (gateway.name.clone(), gateway.rollout.timeout);
    draft.at_once(Phase::Certificates, [Task { gateway: node.clone(), node, timeout, actions, ..Task::default() }]);
    draft.into_plan(cluster)
}

/// A Node's own list of addresses is no witness, because its kubelet writes it.
fn judge<'a>(
    cluster: &'a Cluster,
    scope: &Scope,
    request: &ServingRequest,
) -> Result<(&'a Node, Vec<String>), (Origin, String)> {
    let (user, unplaced) = (&request.user, |why: String| (Origin::default(), why));
    let (Some(name), true) = (user.strip_prefix("system:node:"), request.groups.iter().any(|group| group == NODES))
    else {
        return Err(unplaced(format!("it comes from `{user}`, which is no node")));
    };
    let node = cluster.nodes.iter().find(|node| node.name == name);
    let node = node.ok_or_else(|| unplaced(format!("the file has no node `{name}`")))?;
    if !scope.selected.contains(name) {
        return Err(unplaced(format!("`{name}` is not among the chosen nodes")));
    }
    let asked = request.content.as_ref().ok_or_else(|| unplaced("its content cannot be read".into()))?;
    if asked.common_names != [user.as_str()] || asked.organizations != [NODES] {
        return Err(unplaced(format!("its subject is not `O={NODES}, CN={user}`")));
    }
    let usages = &request.usages;
    if !usages.iter().any(|it| it == USAGES[0]) || !usages.iter().all(|it| USAGES.contains(&it.as_str())) {
        return Err(unplaced(format!("its usages are [{}], which are not a server's", usages.join(", "))));
    }
    let addresses = node.addresses.iter().map(|address| Name::Ip(address.to_canonical()));
    let own: BTreeSet<Name> = addresses.chain([Name::Dns(name.to_lowercase())]).collect();
    let foreign: Vec<String> = asked.names.difference(&own).map(ToString::to_string).collect();
    if asked.names.is_empty() {
        return Err(unplaced("it names no host".into()));
    } else if !foreign.is_empty() {
        let why = format!("it asks for {}, which the file does not give `{name}`", name_list(&foreign));
        return Err((node.origin.clone(), why));
    }
    Ok((node, asked.names.iter().map(ToString::to_string).collect()))
}
