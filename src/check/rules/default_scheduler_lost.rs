//! Profiles that leave out the one that pods ask for unless they name another.

use super::*;

pub static DEFAULT_SCHEDULER_LOST: Code = Code {
    name: "default-scheduler-lost",
    summary: "`profiles` drops `default-scheduler`",
    details: "The written list replaces the scheduler's own. The scheduler is healthy, and every pod that names no \
              scheduler stays Pending with no event, CoreDNS too. Ignore this if another scheduler has that name.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\ncomponents:\n  \
              kube-scheduler:\n    config:\n      profiles: {$replace: [{schedulerName: packing}]}\n\
              controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n",
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (Component::Scheduler, Some(config)) = (subject.component, subject.config()) else { return };
    let profiles = config.items_at("/profiles");
    // A lone profile with no name is the default one.
    let is_other = |profile: &Tree| {
        let name = profile.text_at("/schedulerName").unwrap_or_default();
        !name.is_empty() && name != "default-scheduler" && unknown::reason(name).is_none()
    };
    if profiles.iter().all(is_other)
        && let Some(name) = config.at("/profiles/0/schedulerName")
    {
        let message = "no profile is named `default-scheduler`, so pods that name no scheduler stay Pending";
        let finding = DEFAULT_SCHEDULER_LOST.warning(&name.origin, message).setting("profiles");
        findings.push(finding.help("add `{schedulerName: default-scheduler}` to the list"));
    }
}
