//! The patches of a ClusterClass that are meant for kubeadm's templates, and cannot reach them.

use super::class::matches_class;
use super::codes::CLUSTER_API_REFUSES;
use super::objects::Kind;
use crate::finding::{Finding, did_you_mean};
use crate::inputs::wrapper::{is_slip, is_unknown, key_origin, known_text};
use crate::source::{Origin, Tree, is_within};

/// Each key of `matchResources` that selects workers, and the list of their classes.
const WORKERS: [(&str, &str); 2] =
    [("machineDeploymentClass", "/workers/machineDeployments"), ("machinePoolClass", "/workers/machinePools")];
/// Each name is compared with every use of one.
const MAX_NAMES: usize = 500;

pub fn check(class: &Tree, findings: &mut Vec<Finding>) {
    // A class with no control plane is a patch for kustomize.
    let Some(spec) = class.at("/spec").filter(|spec| spec.at("/controlPlane").is_some()) else { return };
    let variables = names(spec, "/variables", "/name");
    let classes = WORKERS.map(|(key, list)| (key, names(spec, list, "/class")));
    for definition in spec.items_at("/patches").iter().flat_map(|patch| patch.items_at("/definitions")) {
        let Some(selector) = definition.at("/selector") else { continue };
        let Some(kind) = template_kind(selector, findings) else { continue };
        if kind == Kind::ConfigTemplate {
            for (key, known) in &classes {
                findings.extend(known.as_deref().and_then(|known| unmatched_class(selector, key, known)));
            }
        }
        for operation in definition.items_at("/jsonPatches") {
            findings.extend(stray_path(operation, kind));
            findings.extend(variables.as_deref().and_then(|known| undefined_variable(operation, known)));
        }
    }
}

/// Of the items of a list. `None` if any is unknown, or past the limit.
fn names<'a>(spec: &'a Tree, list: &str, key: &str) -> Option<Vec<&'a str>> {
    let above = list.rsplit_once('/').unwrap_or_default().0;
    let is_open = [above, list].into_iter().any(|pointer| spec.at(pointer).is_some_and(is_unknown));
    if is_open || spec.items_at(list).len() > MAX_NAMES {
        return None;
    }
    spec.items_at(list).iter().map(|item| known_text(item, key)).collect()
}

fn refusal(at: &Origin, setting: &str, fault: &str, help: String) -> Finding {
    CLUSTER_API_REFUSES.error(at, format!("Cluster API stops at this patch: {fault}")).setting(setting).help(help)
}

/// The kind of kubeadm's templates that a selector means.
fn template_kind(selector: &Tree, findings: &mut Vec<Finding>) -> Option<Kind> {
    let written = known_text(selector, "/kind")?;
    let is_meant =
        |name: &str| name == written || name.strip_suffix("Template") == Some(written) || is_slip(name, written);
    let kind = [Kind::ControlPlaneTemplate, Kind::ConfigTemplate].into_iter().find(|kind| is_meant(kind.name()))?;
    if kind.name() != written {
        let (at, help) = (key_origin(selector, "/kind"), format!("write `{kind}`"));
        findings.push(refusal(at, "kind", "the class has no template of this `kind`", help));
    }
    Some(kind)
}

fn unmatched_class(selector: &Tree, key: &str, known: &[&str]) -> Option<Finding> {
    let patterns = selector.items_at(&format!("/matchResources/{key}/names"));
    patterns.iter().find_map(|item| {
        let pattern = known_text(item, "")?;
        if known.iter().any(|name| matches_class(pattern, name)) {
            return None;
        }
        let help = did_you_mean(pattern, known.iter().copied()).unwrap_or_else(|| "name a `class` of `workers`".into());
        Some(refusal(&item.origin, key, "no class of workers has this name", help))
    })
}

/// One that was written for the object that the template gives, or for the other kind of template.
fn stray_path(operation: &Tree, kind: Kind) -> Option<Finding> {
    let (path, config) = (known_text(operation, "/path")?, kind.config_pointer()?);
    let sections = ["kubeadmConfigSpec", "clusterConfiguration", "initConfiguration", "joinConfiguration"];
    if is_within(path, config) || !path.split('/').any(|key| sections.contains(&key)) {
        return None;
    }
    let (at, help) = (key_origin(operation, "/path"), format!("start it with `{config}`"));
    Some(refusal(at, "path", &format!("a {kind} has nothing at this `path`"), help))
}

fn undefined_variable(operation: &Tree, known: &[&str]) -> Option<Finding> {
    let name = known_text(operation, "/valueFrom/variable")?.split(['.', '[']).next()?;
    if name == "builtin" || known.contains(&name) {
        return None;
    }
    let help = did_you_mean(name, known.iter().copied()).unwrap_or_else(|| "add it to the class's `variables`".into());
    Some(refusal(key_origin(operation, "/valueFrom/variable"), "variable", "the class has no such variable", help))
}
