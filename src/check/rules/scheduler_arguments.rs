//! The `args` of the scheduler's plugins, as far as a table's row cannot judge them.

use std::collections::HashSet;

use super::scheduler_profiles::{fault, repeated};
use super::*;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (Component::Scheduler, Some(config)) = (subject.component, subject.config()) else { return };
    for plugin in config.items_at("/profiles").iter().flat_map(|profile| profile.items_at("/pluginConfig")) {
        let (Some(name), Some(args)) = (plugin.text_at("/name"), plugin.at("/args")) else { continue };
        if unknown::reason_in(&args.to_json()).is_some() {
            continue;
        }
        match name {
            "DefaultPreemption" => findings.extend(preemption(args)),
            "DynamicResources" => findings.extend(timeouts(subject, args)),
            "NodeAffinity" => findings.extend(added_affinity(args)),
            "NodeResourcesBalancedAllocation" => {
                findings.extend(repeated(args.items_at("/resources"), "/name", "resource"));
            }
            "NodeResourcesFit" => findings.extend(scoring_strategy(subject, args)),
            "PodTopologySpread" => findings.extend(default_constraints(args)),
            "VolumeBinding" => findings.extend(capacity_shape(subject, args)),
            _ => {}
        }
    }
}

fn number_at(tree: &Tree, pointer: &str) -> Option<f64> {
    number_of(tree.text_at(pointer)?)
}

fn preemption(args: &Tree) -> Option<Finding> {
    let absolute = args.at("/minCandidateNodesAbsolute")?;
    if number_at(args, "/minCandidateNodesPercentage")? != 0.0 || number_of(absolute.text()?)? != 0.0 {
        return None;
    }
    let message = "`minCandidateNodesPercentage` and `minCandidateNodesAbsolute` cannot both be 0";
    Some(fault(absolute, message, "raise one of them"))
}

/// The first of these gates that is off, as the reason why a field is refused.
fn without_gate(subject: &Subject, args: &Tree, key: &str, gates: &[&'static str]) -> Option<Finding> {
    let field = args.get(key).filter(|field| !field.is_null())?;
    let gate = gates.iter().find_map(|&gate| Gate(gate).failing(subject))?;
    let finding = NEEDS_GATE.error(&field.origin, format!("`{key}` needs the feature gate `{}`", gate.name));
    Some(finding.setting(key).help(format!("turn on `{}`, or take `{key}` out", gate.name)))
}

fn timeouts(subject: &Subject, args: &Tree) -> Vec<Finding> {
    let mut findings = Vec::from_iter(without_gate(subject, args, "filterTimeout", &["DRASchedulerFilterTimeout"]));
    if subject.minor() >= 35 {
        let gates = ["DRADeviceBindingConditions", "DRAResourceClaimDeviceStatus"];
        findings.extend(without_gate(subject, args, "bindingTimeout", &gates));
    }
    findings
}

fn capacity_shape(subject: &Subject, args: &Tree) -> Option<Finding> {
    let gate = if subject.minor() < 33 { "VolumeCapacityPriority" } else { "StorageCapacityScoring" };
    without_gate(subject, args, "shape", &[gate]).or_else(|| unsorted(args.items_at("/shape")))
}

fn unsorted(shape: &[Tree]) -> Option<Finding> {
    let utilization = |point: &Tree| number_at(point, "/utilization").unwrap_or_default();
    let pair = shape.windows(2).find(|pair| utilization(&pair[0]) >= utilization(&pair[1]))?;
    Some(fault(&pair[1], "the points of a `shape` must rise in `utilization`", "sort them, and give each its own"))
}

fn scoring_strategy(subject: &Subject, args: &Tree) -> Option<Finding> {
    let strategy = args.at("/scoringStrategy")?;
    let (ratio, shape) =
        (strategy.at("/requestedToCapacityRatio"), strategy.items_at("/requestedToCapacityRatio/shape"));
    match strategy.text_at("/type") {
        None => {
            let help = "write `type: LeastAllocated` or `type: MostAllocated`";
            Some(fault(strategy, "`scoringStrategy` has no `type`", help))
        }
        Some("RequestedToCapacityRatio") if shape.is_empty() => {
            Some(fault(strategy, "`RequestedToCapacityRatio` has no `shape`", "add `requestedToCapacityRatio.shape`"))
        }
        Some("RequestedToCapacityRatio") => unsorted(shape),
        Some(kind @ ("LeastAllocated" | "MostAllocated")) => {
            let (ratio, help) = (ratio?, "write `type: RequestedToCapacityRatio`, or take it out");
            // Before 1.36 the scheduler validates the shape, and then has no use for it.
            if subject.minor() >= 36 || shape.is_empty() {
                return Some(fault(ratio, format!("`requestedToCapacityRatio` cannot go with `type: {kind}`"), help));
            }
            let message = format!("`requestedToCapacityRatio` has no effect with `type: {kind}`, and 1.36 refuses it");
            let ignored = IGNORED_SETTING.warning(&ratio.origin, message).setting("requestedToCapacityRatio");
            Some(unsorted(shape).unwrap_or_else(|| ignored.help(help)))
        }
        Some(_) => None,
    }
}

fn default_constraints(args: &Tree) -> Vec<Finding> {
    let Some(list) = args.at("/defaultConstraints").filter(|list| !list.items().is_empty()) else { return Vec::new() };
    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    if args.text_at("/defaultingType").is_none_or(|kind| kind.is_empty() || kind == "System") {
        let help = "add it beside the constraints";
        findings.push(fault(list, "`defaultConstraints` needs `defaultingType: List`", help));
    }
    for constraint in list.items() {
        let mut required = ["maxSkew", "topologyKey", "whenUnsatisfiable"].into_iter();
        if let Some(key) = required.find(|key| constraint.get(key).is_none_or(Tree::is_null)) {
            let finding = fault(constraint, format!("a default constraint has no `{key}`"), "add it");
            findings.push(finding.cause(Cause::MissingKey(key)));
        } else if let Some(selector) = constraint.at("/labelSelector") {
            let help = "take it out; the scheduler takes the selector from each pod's owner";
            findings.push(fault(selector, "a default constraint cannot have a `labelSelector`", help));
        } else if !seen.insert((constraint.text_at("/topologyKey"), constraint.text_at("/whenUnsatisfiable"))) {
            let message = "two default constraints have the same `topologyKey` and `whenUnsatisfiable`";
            findings.push(fault(constraint, message, "keep one"));
        }
    }
    findings
}

fn added_affinity(args: &Tree) -> Vec<Finding> {
    let required = args.items_at("/addedAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    let preferred = args.items_at("/addedAffinity/preferredDuringSchedulingIgnoredDuringExecution").iter();
    // A term of no weight is not parsed.
    let weighty = preferred.filter(|term| number_at(term, "/weight").is_some_and(|weight| weight != 0.0));
    let mut findings = Vec::new();
    for term in required.iter().chain(weighty.filter_map(|term| term.at("/preference"))) {
        findings.extend(term.items_at("/matchExpressions").iter().filter_map(label_requirement));
        findings.extend(term.items_at("/matchFields").iter().filter_map(field_requirement));
    }
    findings
}

fn label_requirement(requirement: &Tree) -> Option<Finding> {
    let key = requirement.text_at("/key").unwrap_or_default();
    if !go::is_qualified_name(key) {
        return Some(fault(
            requirement,
            format!("`{key}` cannot be the `key` of a label"),
            "write `NAME` or `domain/NAME`",
        ));
    }
    let values: Vec<&str> = requirement.items_at("/values").iter().filter_map(Tree::text).collect();
    let operator = requirement.text_at("/operator").unwrap_or_default();
    let (fits, wanted) = match operator {
        "In" | "NotIn" => {
            (!values.is_empty() && values.iter().all(|value| go::is_label_value(value)), "one or more label values")
        }
        "Exists" | "DoesNotExist" => (values.is_empty(), "nothing"),
        "Gt" | "Lt" => (values.len() == 1 && values[0].parse::<u64>().is_ok(), "one whole number"),
        _ => {
            let help = "write `In`, `NotIn`, `Exists`, `DoesNotExist`, `Gt` or `Lt`";
            return Some(fault(requirement, format!("`matchExpressions` has no operator `{operator}`"), help));
        }
    };
    if fits {
        return None;
    }
    let message = format!("the `values` for `{key}` do not fit the operator `{operator}`");
    Some(fault(requirement, message, format!("write {wanted} there")))
}

fn field_requirement(requirement: &Tree) -> Option<Finding> {
    if matches!(requirement.text_at("/operator"), Some("In" | "NotIn")) && requirement.items_at("/values").len() == 1 {
        return None;
    }
    Some(fault(requirement, "`matchFields` takes only `In` or `NotIn`, with one value", "write a term for each node"))
}
