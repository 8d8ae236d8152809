//! The options of the kubelet's CPU manager and topology manager.

use super::kubelet_resources::KUBELET_RESOURCES;
use super::*;

const NEVER: u32 = u32::MAX;

/// An option, and the minors in which it became alpha, beta and stable.
type PolicyOption = (&'static str, [u32; 3]);

struct Manager {
    flag: &'static str,
    options: &'static [PolicyOption],
    /// The gates of all options, of the alpha ones and of the beta ones.
    gates: [&'static str; 3],
}

const WHOLE_CORES: &str = "full-pcpus-only";
const ACROSS_NUMA: &str = "distribute-cpus-across-numa";
const ACROSS_CORES: &str = "distribute-cpus-across-cores";
const BY_SOCKET: &str = "align-by-socket";
const BY_CACHE: &str = "prefer-align-cpus-by-uncorecache";
const MAX_NUMA_NODES: &str = "max-allowable-numa-nodes";

const CPU: Manager = Manager {
    flag: "cpu-manager-policy-options",
    options: &[
        (WHOLE_CORES, [22, 23, 33]),
        (ACROSS_NUMA, [23, 33, NEVER]),
        (BY_SOCKET, [25, NEVER, NEVER]),
        (ACROSS_CORES, [31, NEVER, NEVER]),
        ("strict-cpu-reservation", [32, 33, 35]),
        (BY_CACHE, [32, 34, 36]),
    ],
    gates: ["CPUManagerPolicyOptions", "CPUManagerPolicyAlphaOptions", "CPUManagerPolicyBetaOptions"],
};

const TOPOLOGY: Manager = Manager {
    flag: "topology-manager-policy-options",
    options: &[("prefer-closest-numa-nodes", [26, 28, 32]), (MAX_NUMA_NODES, [31, 31, 35])],
    gates: ["TopologyManagerPolicyOptions", "TopologyManagerPolicyAlphaOptions", "TopologyManagerPolicyBetaOptions"],
};

const EXCLUSIVE: [(&str, &str); 4] =
    [(WHOLE_CORES, ACROSS_CORES), (ACROSS_NUMA, ACROSS_CORES), (BY_CACHE, ACROSS_CORES), (BY_CACHE, ACROSS_NUMA)];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Kubelet {
        return;
    }
    if subject.chosen.has(CPU.flag) {
        findings.extend(judge_cpu_options(subject));
    }
    // Under `none` the topology manager reads no option.
    if subject.chosen.has(TOPOLOGY.flag) && IsNot("/topologyManagerPolicy", "none").passing(subject).is_some() {
        findings.extend(TOPOLOGY.judge(subject));
    }
}

fn judge_cpu_options(subject: &Subject) -> Vec<Finding> {
    if let Some(options) = On(CPU.flag).passing(subject)
        && let Some(policy) = Is("/cpuManagerPolicy", "none").passing(subject)
    {
        let message = format!("`{}` needs `cpuManagerPolicy: static`", options.name);
        let finding = options.error_with(&policy, &KUBELET_RESOURCES, message).cause(Cause::OtherSetting);
        return vec![finding.help("set that policy, or take the options out")];
    }
    let faults = CPU.judge(subject);
    if faults.is_empty() { exclusive_options(subject).into_iter().collect() } else { faults }
}

fn exclusive_options(subject: &Subject) -> Option<Finding> {
    let options = subject.pairs(CPU.flag);
    let turned_on = |name: &str| {
        let (_, value) = options.iter().rfind(|(key, _)| key == name)?;
        go::parse_bool(&value.text())?.then_some(value)
    };
    for (one, other) in EXCLUSIVE {
        if let (Some(first), Some(second)) = (turned_on(one), turned_on(other)) {
            let message = format!("`{}` cannot have both `{one}` and `{other}` on", first.name);
            let finding = second.error(&KUBELET_RESOURCES, message).related(first.origin, "the other one");
            return Some(finding.help("take one of the two out"));
        }
    }
    let option = turned_on(BY_SOCKET)?;
    let policy = Is("/topologyManagerPolicy", "single-numa-node").passing(subject)?;
    let message = format!("`{BY_SOCKET}` cannot be combined with `{}: single-numa-node`", policy.name);
    Some(option.error_with(&policy, &KUBELET_RESOURCES, message).help("take one of the two out"))
}

impl Manager {
    fn judge(&self, subject: &Subject) -> Vec<Finding> {
        let options = subject.pairs(self.flag);
        let known = options.iter().filter(|(name, _)| unknown::reason(name).is_none());
        known.filter_map(|(name, value)| self.judge_option(subject, name, value)).collect()
    }

    fn judge_option(&self, subject: &Subject, name: &str, value: &Value) -> Option<Finding> {
        let lacking = |help: String| {
            let message = format!("`{}` has no option `{name}` in {}", value.name, subject.program());
            value.finding(&KUBELET_RESOURCES, subject.severity_of_unknown(Topic::Field), message).help(help)
        };
        let Some(&(_, [alpha, beta, stable])) = self.options.iter().find(|(known, _)| *known == name) else {
            let names = || self.options.iter().map(|(known, _)| *known);
            let guess = did_you_mean(name, names());
            return Some(lacking(guess.unwrap_or_else(|| format!("write {}", listed(names(), "or")))));
        };
        let minor = subject.minor();
        if minor < alpha {
            return Some(lacking(format!("take it out until the cluster runs 1.{alpha}")));
        }
        let [of_all, of_alpha, of_beta] = self.gates;
        let mut gates = vec![of_all];
        if minor < stable {
            gates.push(if minor < beta { of_alpha } else { of_beta });
        }
        if let Some(gate) = gates.into_iter().find_map(|gate| Gate(gate).failing(subject)) {
            let message = format!("`{name}` in `{}` needs the feature gate `{}`", value.name, gate.name);
            let help = format!("turn on `{}`, or take `{name}` out", gate.name);
            return Some(value.error_with(&gate, &NEEDS_GATE, message).help(help));
        }
        let text = value.text();
        let expected = match name {
            MAX_NUMA_NODES if !text.parse::<i64>().is_ok_and(|count| count >= 8) => "a whole number from 8 up",
            MAX_NUMA_NODES => return None,
            _ if go::parse_bool(&text).is_none() => "`\"true\"` or `\"false\"`",
            _ => return None,
        };
        let message = format!("`{name}` in `{}` cannot be `{text}`", value.name);
        Some(value.error(&KUBELET_RESOURCES, message).help(format!("write {expected}")))
    }
}
