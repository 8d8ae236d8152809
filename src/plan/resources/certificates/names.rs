//! Reissues the API server's certificate where its names are not the file's.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value as Json;

use super::endpoint::Move;
use super::inventory::{Renewal, inventory};
use crate::catalog::Component::ApiServer;
use crate::finding::Severity;
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::Name;
use crate::plan::codes::{CANNOT_RENEW, SAN_DROPPED};
use crate::plan::{Action, CertificateStep, Change, Draft, Listener, NodeTask, Phase, Situation, Task, risks};
use crate::render::Signing;
use crate::report::name_list;
use crate::source::Tree;

const SANS: &str = "/apiServer/certSANs";
const ENDPOINT: &str = "/controlPlaneEndpoint";

pub fn draft(at: Situation, stored: &Tree, moving: &Move, phase: Phase) -> Draft {
    let mut draft = Draft::default();
    for (node, _) in at.members().filter(|(node, _)| node.role == Role::ControlPlane) {
        let task = task(at, node, stored, moving, &mut draft);
        draft.at_once(phase, task);
    }
    draft
}

fn task(at: Situation, node: &Node, stored: &Tree, moving: &Move, draft: &mut Draft) -> Option<Task> {
    let (machine, written) = (&at.observed.machines[&node.name], &*at.cluster.cluster_configuration);
    let mut signing = Signing::new(at.resolved, node);
    let mut wanted = listed(written);
    wanted.extend(written.at(ENDPOINT).map(|_| Name::of(&signing.endpoint().host)));
    let is_asked = listed(stored) != listed(written) || moving.is_asked();
    let origin_of = |name: &Name| {
        let items = written.at(SANS).map_or(&[][..], Tree::items);
        let item = items.iter().find(|item| item.text().is_some_and(|text| Name::of(text) == *name));
        let endpoint = if wanted.contains(name) { written.at(ENDPOINT) } else { None };
        item.or(endpoint).map(|it| it.origin.clone())
    };

    let entries = inventory(machine);
    let read =
        entries.iter().find(|it| it.name == "apiserver").and_then(|it| Some((it, it.file.certificate.as_ref()?)));
    let Some((entry, certificate)) = read else {
        let error = CANNOT_RENEW.error(&node.origin, "the API server's certificate is not where kubeadm puts it");
        if is_asked {
            draft.report(node, [error.help("without it, `certSANs` and `endpoint` cannot change")]);
        }
        return None;
    };
    let has = &certificate.names;
    // Clients go on using the old endpoint until they have been moved, and some are not burgee's to move.
    let old_hosts = moving.old_hosts().filter(|host| has.contains(host));
    let after: BTreeSet<Name> = old_hosts.chain(wanted.clone()).chain(kubeadms_own(&signing, &node.name)).collect();
    let missing: Vec<&Name> = wanted.difference(has).collect();
    let (withdrawn, unlisted): (Vec<&Name>, Vec<&Name>) =
        has.difference(&after).partition(|it| listed(stored).contains(it));
    if missing.is_empty() && withdrawn.is_empty() {
        return None;
    }
    if entry.renewal != Renewal::Kubeadm {
        let severity = if is_asked { Severity::Error } else { Severity::Note };
        let (verb, names) = if missing.is_empty() { ("still has", &withdrawn) } else { ("lacks", &missing) };
        let message = format!("the API server's certificate {verb} {}, and its CA is external", list(names));
        let finding = CANNOT_RENEW.finding(severity, &origin_of(names[0]).unwrap_or_default(), message);
        draft.report(node, [finding.help("put a certificate with the file's names on the node, and apply again")]);
        return None;
    }
    if !unlisted.is_empty() {
        let message = format!("the API server's new certificate would lack {}", list(&unlisted));
        draft.report(node, [risks::risk(&SAN_DROPPED, &at.origin(SANS), message)]);
    }
    for name in has.symmetric_difference(&after) {
        let [from, to] = [has, &after].map(|names| names.contains(name).then_some("in the certificate"));
        let change = Change { origin: origin_of(name), ..Change::new(ApiServer, format!("SAN {name}"), from, to) };
        draft.changes.push(change.on(node));
    }

    let names: Vec<String> = after.iter().map(ToString::to_string).collect();
    signing.cluster["apiServer"]["certSANs"] = Json::from(names.clone());
    signing.cluster["certificatesDir"] = CertificateStep::SCRATCH.into();
    let folder = machine.certificates.folder.clone()?;
    // The API server takes up a new serving certificate as it runs, so nothing restarts.
    let reissue = Action::Certs(CertificateStep::ReissueCertificate { folder, names, config: signing.to_yaml() });
    let served = Listener::ApiServer.await_served(machine, &entry.file.path).map(Action::Certs);
    if served.is_none() {
        let message = "the API server's `tls-cert-file` is not the certificate that gets these names";
        draft.report(node, [CANNOT_RENEW.note(&at.origin(SANS), message).help("give them to that file too")]);
    }
    let steps = [reissue].into_iter().chain(served).chain([Action::check(ApiServer)]).collect();
    Some(NodeTask::on(at, node).change(steps, false).finish())
}

fn listed(configuration: &Tree) -> BTreeSet<Name> {
    configuration.at(SANS).map_or(&[][..], Tree::items).iter().filter_map(Tree::text).map(Name::of).collect()
}

/// The names that kubeadm gives every API server.
fn kubeadms_own(signing: &Signing, node: &str) -> impl Iterator<Item = Name> + use<> {
    let network = |key: &str, default| signing.cluster["networking"][key].as_str().unwrap_or(default);
    let subnet = network("serviceSubnet", "10.96.0.0/12").split(',').next().and_then(|it| it.trim().parse().ok());
    let service = subnet.map(|subnet: IpNet| match subnet.network() {
        IpAddr::V4(base) => IpAddr::V4(base.to_bits().wrapping_add(1).into()),
        IpAddr::V6(base) => IpAddr::V6(base.to_bits().wrapping_add(1).into()),
    });
    let full = format!("kubernetes.default.svc.{}", network("dnsDomain", "cluster.local"));
    let names =
        [node, "kubernetes", "kubernetes.default", "kubernetes.default.svc", &full, &signing.local_endpoint().host];
    names.map(Name::of).into_iter().chain(service.map(Name::Ip))
}

fn list(names: &[&Name]) -> String {
    name_list(&names.iter().map(ToString::to_string).collect::<Vec<_>>())
}
