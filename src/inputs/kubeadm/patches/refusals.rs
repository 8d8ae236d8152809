//! What the kubelet refuses in a container once a patch is merged with kubeadm's own settings.

use crate::catalog::go::parse_quantity;
use crate::finding::Finding;
use crate::inputs::kubeadm::codes::PATCH_BREAKS_POD;
use crate::kubeadm::PROBES;
use crate::source::{Entry, Tree};

const HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];

pub(super) fn check(pod: &Tree) -> Vec<Finding> {
    let mut findings = Vec::new();
    for container in pod.items_at("/spec/containers") {
        findings.extend(PROBES.iter().filter_map(|name| handlers(container.entry(name)?)));
        let limits = container.at("/resources/limits").map_or(&[][..], Tree::entries);
        findings.extend(limits.iter().filter_map(|limit| request_above(container, limit)));
    }
    findings
}

fn handlers(probe: &Entry) -> Option<Finding> {
    let name = &probe.key;
    let mut set: Vec<&Entry> =
        HANDLERS.iter().filter_map(|key| probe.value.entry(key)).filter(|it| !it.value.is_null()).collect();
    set.sort_by_key(|handler| {
        handler.value.leaves().iter().all(|(_, leaf)| leaf.origin.via.is_none() && leaf.origin.is_written())
    });
    let (at, fault, help) = match set[..] {
        [] if probe.value.is_map() => (&probe.origin, "no handler".to_owned(), "give it an `httpGet`".to_owned()),
        [old, .., new] => (
            &new.origin,
            format!("both `{}` and `{}`", old.key, new.key),
            format!("write `{}: null` beside it", old.key),
        ),
        _ => return None,
    };
    let finding = PATCH_BREAKS_POD.error(at, format!("the kubelet refuses the pod: `{name}` has {fault}"));
    Some(finding.setting(name).help(help))
}

fn request_above(container: &Tree, limit: &Entry) -> Option<Finding> {
    let (name, request) = (&limit.key, container.at("/resources/requests")?.get(&limit.key)?);
    let (asked, allowed) = (request.text()?, limit.value.text()?);
    // The same amount may be written in two units, which round differently.
    let is_above = parse_quantity(asked)? > parse_quantity(allowed)? * (1.0 + 1e-12);
    let message = format!(
        "the kubelet refuses the pod: in `resources`, the `{name}` request of {asked} is above the limit of {allowed}"
    );
    let finding = PATCH_BREAKS_POD.error(&limit.value.origin, message).related(&request.origin, "requested here");
    is_above.then(|| finding.setting("resources").help(format!("raise the limit, or set a lower `requests.{name}`")))
}
