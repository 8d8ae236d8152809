//! Feature gates that the component lacks, will not let be changed, or will not have on without another.

use super::*;
use crate::catalog::Facts;
use crate::check::names::Lookup;
use crate::check::subject::Switch;

pub static UNKNOWN_GATE: Code = Code {
    name: "unknown-gate",
    summary: "the component has no feature gate of this name",
    details: "The component exits at once. Names are case-sensitive, and kubeadm's own gates are not the \
              components'. For a version that is newer than the catalog this is a warning, unless the name is one \
              slip from a known one.",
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
    let mut among_unknown = Vec::new();
    for given in subject.given("feature-gates") {
        if let Some(Json::Object(gates)) = given.known_part() {
            for (name, _) in gates {
                among_unknown.push(Switch { name, on: None, origin: &given.arg.origin, is_flag: true });
            }
        }
    }
    for switch in subject.gates.iter().chain(&among_unknown).filter(|switch| unknown::reason(&switch.name).is_none()) {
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
            Some(gate) => findings.extend(GATES.too_early(subject, name, gate.first_patch, switch.origin)),
        }
    }
    findings.extend(unmet_needs(subject));
}

fn unmet_needs(subject: &Subject) -> Vec<Finding> {
    // A name that is mistyped or unknown may be meant for the gate that is needed.
    let is_doubtful = |switch: &Switch| subject.facts.gate(&switch.name).is_none();
    if subject.gates.is_empty() || subject.gates.iter().any(is_doubtful) || subject.may_hide_gates() {
        return Vec::new();
    }
    let (in_file, by_flag) = subject.gates.split_at(subject.gates.partition_point(|switch| !switch.is_flag));
    let judge = |switches| Switched { facts: subject.facts, switches }.findings(&subject.program());
    if subject.has_config_file() && subject.facts.notes("feature-gates").ignored_with_config {
        return judge(in_file);
    }
    let together = judge(subject.gates.as_slice());
    if together.is_empty() && subject.component == Component::Kubelet {
        let help = "the kubelet checks the gates of its flag before it reads its file; set them all in one place";
        return judge(by_flag).into_iter().map(|finding| finding.help(help)).collect();
    }
    together
}

/// A component's gates, with these switches set.
struct Switched<'a> {
    facts: &'static Facts,
    switches: &'a [Switch<'a>],
}

impl Switched<'_> {
    /// One for each switch that leaves a gate on without one that it needs.
    fn findings(&self, program: &str) -> Vec<Finding> {
        let mut unmet: Vec<(&Switch, &'static str, &'static str)> = Vec::new();
        for (gate, needed) in self.needs() {
            if self.is_on(gate) == Some(true) && self.is_on(needed) == Some(false) {
                let by_name = self.switch(needed).filter(|switch| switch.name == needed);
                let cause = by_name.or(self.switch(gate)).or(self.switch(needed));
                unmet.extend(cause.map(|cause| (cause, gate, needed)));
            }
        }
        let mut findings = Vec::new();
        for switch in self.switches {
            let (name, on) = (&switch.name, switch.on == Some(true));
            let caused = unmet.iter().filter(|(cause, ..)| std::ptr::eq(*cause, switch));
            let mut others: Vec<_> = caused.map(|&(_, gate, needed)| if on { needed } else { gate }).collect();
            if others.is_empty() {
                continue;
            }
            others.sort_unstable();
            others.dedup();
            let message = match on {
                true => format!("`{name}` needs {} to be on in {program}", listed(&others, "and")),
                false => format!("{} cannot be on without `{name}` in {program}", listed(&others, "and")),
            };
            let help =
                format!("set {} to `{on}`, or take this out", listed(self.with_all_that_follow(others, on), "and"));
            findings.push(NEEDS_GATE.error(switch.origin, message).setting(name).help(help));
        }
        findings
    }

    /// Turning a gate on takes those that it needs, and turning one off those that need it.
    fn with_all_that_follow(&self, mut names: Vec<&'static str>, on: bool) -> Vec<&'static str> {
        let mut done = 0;
        while done < names.len() {
            for (gate, needed) in self.needs() {
                let (first, then) = if on { (gate, needed) } else { (needed, gate) };
                if first == names[done] && self.is_on(then) == Some(!on) && !names.contains(&then) {
                    names.push(then);
                }
            }
            done += 1;
        }
        names
    }

    /// Each gate with each one that it needs.
    fn needs(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let facts = self.facts;
        facts.gates.iter().flat_map(|gate| gate.needs().map(move |needed| (gate.name, needed)))
    }

    fn switch(&self, name: &str) -> Option<&Switch<'_>> {
        Switch::deciding(self.facts.gate(name)?, self.switches)
    }

    fn is_on(&self, name: &str) -> Option<bool> {
        match self.switch(name) {
            Some(switch) => switch.on,
            None => self.facts.gate(name).map(|gate| gate.default),
        }
    }
}
