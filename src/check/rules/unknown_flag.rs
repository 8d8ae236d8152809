//! Flags that the component does not have.

use super::*;
use crate::check::names::Lookup;
use crate::kubeadm::Arg;

pub static UNKNOWN_FLAG: Code = Code {
    name: "unknown-flag",
    summary: "the component has no flag of this name",
    details: "kubeadm passes any name on, and the component exits at once. For a version that is newer than the \
              catalog this is a warning, because the flag may be new, unless it is one slip from a known name.",
    example: flag_example!("apiServer:", "max-request-inflight" = "800"),
};

pub static REMOVED_FLAG: Code = Code {
    name: "removed-flag",
    summary: "the flag was removed from the component",
    details: "The component exits at once, as it does for any flag that it does not know. Take the flag out before \
              the upgrade that removes it.",
    example: flag_example!("controllerManager:", "pod-eviction-timeout" = "1m"),
};

pub static WRONG_COMPONENT: Code = Code {
    name: "wrong-component",
    summary: "the flag belongs to another component",
    details: "The component that is given the flag exits at once. Move the flag to the component that reads it.",
    example: flag_example!("controllerManager:", "max-pods" = "50"),
};

pub static LEADING_DASHES: Code = Code {
    name: "leading-dashes",
    summary: "a flag's name is written with its dashes",
    details: "kubeadm puts two more dashes before the name, and the component exits at once.",
    example: flag_example!("apiServer:", "--event-ttl" = "2h"),
};

static FLAGS: Lookup = Lookup { topic: Topic::Flag, noun: "flag", unknown: &UNKNOWN_FLAG, removed: &REMOVED_FLAG };

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let is_unknown = |arg: &&Arg| subject.facts.flag(&arg.name).is_none() && unknown::reason(&arg.name).is_none();
    findings.extend(subject.settings.launch.args.iter().filter(is_unknown).filter_map(|arg| judge(subject, arg)));
    for given in &subject.args {
        findings.extend(FLAGS.too_early(subject, given.flag.name, given.flag.first_patch, &given.arg.origin));
    }
}

fn judge(subject: &Subject, arg: &Arg) -> Option<Finding> {
    let (name, component) = (arg.name.as_str(), subject.component);
    if name.starts_with('-') {
        let bare = name.trim_start_matches('-');
        let message = format!("`{name}` reaches {component} as `--{name}`, which is no flag");
        return Some(
            LEADING_DASHES.error(&arg.origin, message).setting(bare).help(format!("write `{bare}`, without dashes")),
        );
    }
    // kubeadm joins the name and the value with `=`, so a name that holds one reads as a flag with a longer value.
    if let Some((bare, _)) = name.split_once('=') {
        let message = format!("the name of the flag `{bare}` holds a `=`");
        return Some(UNKNOWN_FLAG.error(&arg.origin, message).setting(bare).help("write the name and the value apart"));
    }
    if arg.value.is_none()
        && name.chars().next().and_then(|letter| subject.facts.short_flag(letter)).is_some()
        && name[1..].parse::<u32>().is_ok()
    {
        return None;
    }
    let mut others = subject.catalogs.components_with(Topic::Flag, name, subject.kubernetes);
    others.retain(|other| *other != component);
    if others.is_empty() || subject.facts.absence(Topic::Flag, name).is_some() {
        return Some(FLAGS.missing(subject, name, &arg.origin));
    }
    let owners = listed(others.iter().map(|other| other.name()), "and").replace('`', "");
    let message = format!("`{name}` is a flag of {owners}, not of {component}");
    let severity = subject.severity_of_unknown(Topic::Flag);
    Some(WRONG_COMPONENT.finding(severity, &arg.origin, message).setting(name).hint(Hint::MoveFlagTo(others[0])))
}
