//! Hard eviction thresholds that go missing because another was set.

use super::*;

pub static EVICTION_DEFAULTS_LOST: Code = Code {
    name: "eviction-defaults-lost",
    summary: "a partial `evictionHard` drops the other thresholds",
    details: "The kubelet uses its default thresholds only if none is written. With one written, a full disk or \
              exhausted memory may no longer evict any pod.",
    example: kubelet_example!("evictionHard: {memory.available: 500Mi}"),
};

const MERGE: &str = "/mergeDefaultEvictionSettings";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Kubelet || subject.conventions.merges_eviction_defaults {
        return;
    }
    let is_flag = subject.given("eviction-hard").next().is_some();
    let written = subject.pairs("eviction-hard");
    let Some((_, first)) = written.iter().find(|(_, value)| value.origin.is_written()) else { return };
    // Whoever writes only `0%` means to turn eviction off.
    if written.iter().all(|(_, threshold)| threshold.has("0%")) {
        return;
    }
    let Some(Json::Object(mut lost)) = subject.facts.config_default("/evictionHard") else { return };
    lost.retain(|signal, _| written.iter().all(|(name, _)| name != signal));
    if lost.is_empty() || !is_flag && On(MERGE).passing(subject).is_some() {
        return;
    }
    let message = format!("`{}` drops the default thresholds for {}", first.name, listed(lost.keys(), "and"));
    let sign = if is_flag { "<" } else { ": " };
    let defaults = listed(lost.iter().map(|(signal, amount)| format!("{signal}{sign}{}", text_of(amount))), "and");
    let help = match subject.facts.field(MERGE) {
        Some(_) if !is_flag => format!("set `mergeDefaultEvictionSettings: true`, or add {defaults}"),
        _ => format!("add {defaults}"),
    };
    findings.push(first.warning(&EVICTION_DEFAULTS_LOST, message).help(help));
}
