//! A cgroup driver that the container runtime may overrule.

use super::ignored_setting::IGNORED_SETTING;
use super::*;
use crate::catalog::Facts;
use crate::model::Settings;

const GATE: &str = "KubeletCgroupDriverFromCRI";

/// When a kubelet's `cgroupDriver` does not count, if it asks the runtime at all.
pub fn exception(settings: &Settings, facts: &Facts) -> Option<&'static str> {
    if facts.program != Component::Kubelet.into() {
        return None;
    }
    let written = settings.config.get(&pointer_join("/featureGates", GATE)).and_then(|it| it.value.as_bool());
    let asks = match facts.gate(GATE) {
        Some(gate) if gate.locked => gate.default,
        Some(gate) => written.unwrap_or(gate.default),
        // A gate that is gone has become permanent.
        None => settings.version.minor > 34,
    };
    asks.then_some("the runtime reports its own, as containerd 2 and CRI-O do")
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let written = subject.settings.config.get("/cgroupDriver").filter(|setting| setting.origin.is_written());
    let Some(driver) = written.filter(|setting| matches!(setting.text(), Some("systemd" | "cgroupfs"))) else { return };
    if let Some(exception) = exception(subject.settings, subject.facts) {
        let note = IGNORED_SETTING.note(&driver.origin, format!("`cgroupDriver` has no effect where {exception}"));
        let help = "set the same driver in the runtime: containerd's `SystemdCgroup`, or CRI-O's `cgroup_manager`";
        findings.push(note.setting("cgroupDriver").help(help));
    }
}
