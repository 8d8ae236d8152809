//! Feature gates that the component lacks, or will not let be changed.

use super::*;
use crate::check::names::Lookup;

pub static UNKNOWN_GATE: Code = Code {
    name: "unknown-gate",
    summary: "the component has no feature gate of this name",
    details: "The component exits at once. Names are case-sensitive, and kubeadm's own gates are not the \
              components'. For a version that is newer than the catalog this is a warning.",
    example: flag_example!("apiServer:", "feature-gates" = "MemoryQos=true"),
};

pub static REMOVED_GATE: Code = Code {
    name: "removed-gate",
    summary: "the feature gate was removed",
    details: "A gate goes a few releases after its feature became permanent or was dropped. From then on the \
              component exits at once if the gate is named, whatever its value.",
    example: flag_example!("apiServer:", "feature-gates" = "TTLAfterFinished=true"),
};

pub static LOCKED_GATE: Code = Code {
    name: "locked-gate",
    summary: "the feature gate can no longer be changed",
    details: "The component takes a locked gate only at its default, and exits at once for the other value.",
    example: flag_example!("apiServer:", "feature-gates" = "SidecarContainers=false"),
};

static GATES: Lookup =
    Lookup { topic: Topic::Gate, noun: "feature gate", unknown: &UNKNOWN_GATE, removed: &REMOVED_GATE };

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for switch in subject.gates.iter().filter(|switch| unknown::reason(&switch.name).is_none()) {
        let name = switch.name.as_str();
        match subject.facts.gate(name) {
            None if ["AllAlpha", "AllBeta"].contains(&name) => {}
            None if subject.catalogs.kubeadm(subject.kubernetes).gate(name).is_some() => {
                findings.push(GATES.missing(subject, name, switch.origin).hint(Hint::MoveGateToKubeadm));
            }
            None => findings.push(GATES.missing(subject, name, switch.origin)),
            Some(gate) if gate.locked && switch.on == Some(!gate.default) && !subject.emulates_older_version() => {
                let severity = if gate.evidence == Evidence::Assumed { Severity::Warning } else { Severity::Error };
                let message =
                    format!("the feature gate `{name}` is locked to `{}` in {}", gate.default, subject.program());
                findings.push(LOCKED_GATE.finding(severity, switch.origin, message).setting(name).help("take it out"));
            }
            Some(_) => {}
        }
    }
}
