//! Patches that match no document, or one that their node does not read.

use std::collections::{HashMap, HashSet};

use super::codes::KIND_DROPS;
use super::generate::{self, INIT, JOIN, OLD_API_VERSIONS, PROXY, V1BETA4};
use super::patches::Patch;
use crate::catalog::Version;
use crate::finding::{Finding, Severity};

/// `of_nodes` starts with the patches of the node that runs `kubeadm init`.
pub fn by_node(of_cluster: &[Patch], of_nodes: &[&[Patch]], has_proxy: bool) -> Vec<Finding> {
    let is_read = |index: usize, patch: &Patch| (index == 0) != (patch.kind == JOIN);
    let all = || of_nodes.iter().enumerate().flat_map(|(index, own)| own.iter().map(move |patch| (index, patch)));
    // People give every node the same patches, and each node takes what it needs.
    let in_effect = all().filter(|(index, patch)| is_read(*index, patch)).map(|(_, patch)| patch).chain(of_cluster);
    let in_effect: HashSet<(&str, String)> = in_effect.map(Patch::content).collect();
    let registers: HashSet<usize> =
        all().filter(|(index, it)| is_read(*index, it) && matches!(it.kind, INIT | JOIN)).map(|it| it.0).collect();

    let mut findings = Vec::new();
    for (index, patch) in all().filter(|(index, patch)| !is_read(*index, patch)) {
        let (reader, help) = match patch.kind {
            JOIN => ("the first control-plane node", "write `kind: InitConfiguration`"),
            INIT => ("a node that joins", "write `kind: JoinConfiguration`"),
            _ => (
                "a node that joins",
                "move it to the top level, or set this node's `kubeletExtraArgs` in a JoinConfiguration",
            ),
        };
        let is_of_node = matches!(patch.kind, INIT | JOIN);
        let severity = match (in_effect.contains(&patch.content()), is_of_node) {
            (true, false) => continue,
            (_, true) if registers.contains(&index) => Severity::Note,
            _ => Severity::Error,
        };
        let message = format!("this patch has no effect: {reader} reads no {}", patch.kind);
        findings.push(KIND_DROPS.finding(severity, &patch.kind_origin, message).setting(patch.kind).help(help));
    }
    for patch in of_cluster.iter().chain(of_nodes.first().copied().unwrap_or_default()) {
        if patch.kind == PROXY && !has_proxy {
            let finding = KIND_DROPS.warning(&patch.kind_origin, "this patch has no effect: `kubeProxyMode` is `none`");
            findings.push(finding.setting(PROXY).help("remove it"));
        }
    }
    findings
}

/// `is_guess` says that the input names no version, and that this one is only the likeliest.
pub fn by_version(patches: &[&Patch], version: Version, is_guess: bool) -> Vec<Finding> {
    let is_written_by_kind = |name: &str| name == V1BETA4 || OLD_API_VERSIONS.iter().any(|(old, _)| *old == name);
    // A file that serves several versions has the same patch once for each.
    let mut served: HashMap<&str, HashSet<&str>> = HashMap::new();
    for patch in patches.iter().filter(|it| it.api_version.is_some() && it.fits(version)) {
        served.entry(patch.kind).or_default().extend(patch.sections());
    }
    let mut findings = Vec::new();
    for patch in patches {
        let Some((written, at)) = &patch.api_version else { continue };
        let wanted = generate::api_version(patch.kind, version);
        let last = OLD_API_VERSIONS.iter().find(|(old, _)| old == written).map(|(_, last)| last);
        let finding = match last {
            Some(last) if is_guess && written == wanted => {
                KIND_DROPS.warning(at, format!("kind drops a patch for `{written}` on a node image after 1.{last}"))
            }
            _ if written == wanted => continue,
            _ => {
                let severity = match served.get(patch.kind) {
                    Some(sections) if is_written_by_kind(written) => {
                        if patch.sections().all(|section| sections.contains(section)) {
                            continue;
                        }
                        // Its twin may have the same under another key.
                        Severity::Warning
                    }
                    _ => Severity::Error,
                };
                let series = version.series();
                let message = format!("kind drops this patch: for {series} it writes `{wanted}`, not `{written}`");
                KIND_DROPS.finding(severity, at, message)
            }
        };
        findings.push(finding.setting("apiVersion").help("name no API version, and the patch matches any"));
    }
    findings
}
