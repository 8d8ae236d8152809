//! Admission plugins and controllers that the component lacks, or cannot work with.

use super::*;
use crate::check::names::Lookup;

pub static UNKNOWN_PLUGIN: Code = Code {
    name: "unknown-plugin",
    summary: "no admission plugin, controller or scheduler plugin has this name",
    details: "The component exits at start. Names are case-sensitive, and a space after a comma is part of the next \
              name. Only a scheduler plugin that is disabled or configured under a wrong name is passed over.",
    example: flag_example!("apiServer:", "enable-admission-plugins" = "NodeRestriction, AlwaysPullImages"),
};

pub static REMOVED_PLUGIN: Code = Code {
    name: "removed-plugin",
    summary: "the admission plugin, controller or scheduler plugin was removed",
    details: "The component exits at start, even if the name is only there to disable it.",
    example: flag_example!("apiServer:", "enable-admission-plugins" = "NodeRestriction,PodSecurityPolicy"),
};

pub static DENIES_EVERY_WRITE: Code = Code {
    name: "denies-every-write",
    summary: "the admission plugin `AlwaysDeny` is enabled",
    details: "It refuses every write, the API server's own too. A new cluster's API server exits, as it cannot make \
              its priority classes.",
    example: flag_example!("apiServer:", "enable-admission-plugins" = "NodeRestriction,AlwaysDeny"),
};

pub const fn lookup(topic: Topic, noun: &'static str) -> Lookup {
    Lookup { topic, noun, unknown: &UNKNOWN_PLUGIN, removed: &REMOVED_PLUGIN }
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (kind, flags): (Lookup, &[&str]) = match subject.component {
        Component::ApiServer => (
            lookup(Topic::AdmissionPlugin, "admission plugin"),
            &["enable-admission-plugins", "disable-admission-plugins", "admission-control"],
        ),
        Component::ControllerManager => (lookup(Topic::Controller, "controller"), &["controllers"]),
        _ => return,
    };
    for flag in ["enable-admission-plugins", "admission-control"] {
        findings.extend(Is(flag, "AlwaysDeny").passing(subject).map(|list| {
            let message = "`AlwaysDeny` refuses every write to the cluster";
            DENIES_EVERY_WRITE.error(list.origin_of("AlwaysDeny"), message).setting(&list.name).help("take it out")
        }));
    }
    let mut lists: Vec<Value> = flags.iter().filter_map(|flag| subject.value(flag)).collect();
    for given in subject.args.iter().filter(|given| flags.contains(&given.flag.name)) {
        if let Some(json) = given.known_part() {
            lists.push(Value { name: given.flag.name.into(), json, origin: &given.arg.origin, parts: &[] });
        }
    }
    for list in lists {
        for item in list.items() {
            let name = match kind.topic {
                Topic::Controller if item == "*" => continue,
                Topic::Controller => item.strip_prefix('-').unwrap_or(&item),
                _ => &item,
            };
            if !subject.facts.knows(kind.topic, name) {
                findings.push(kind.missing(subject, name, list.origin_of(&item)).setting(&list.name));
            }
        }
    }
}
