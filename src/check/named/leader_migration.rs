//! The controllers that move from one controller manager to another.

use super::codes::NEVER_MATCHES;
use super::values::{choice, items, key_of, known, require, text};
use super::{NamedFile, UnknownFields};
use crate::catalog::Topic;
use crate::finding::{Finding, did_you_mean};

const COMPONENTS: [&str; 3] = ["kube-controller-manager", "cloud-controller-manager", "*"];

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let unknown = UnknownFields::refused_since(32, file);
    let Some(config) = file.decode("LeaderMigrationConfiguration", unknown, findings) else { return };
    require(&config, "the file", "leaderName", "cloud-provider-extraction-migration", findings);
    if text(&config, "apiVersion").is_some_and(|version| !version.ends_with("/v1"))
        && let Some(lock) = require(&config, "this `apiVersion`", "resourceLock", "leases", findings)
    {
        // The validation still takes `endpoints`, but the election does not.
        let locks: &[&str] = if file.subject.minor() < 24 { &["leases", "endpoints"] } else { &["leases"] };
        choice(lock, "resourceLock", locks, findings);
    }
    let facts = file.subject.facts;
    for leader in items(&config, "controllerLeaders") {
        if let Some(name) = require(leader, "this controller", "name", "route", findings).and_then(known)
            && !facts.knows(Topic::Controller, name)
            && let Some(help) = did_you_mean(name, facts.names(Topic::Controller))
        {
            let message = format!("{} has no controller `{name}` to migrate", file.subject.program());
            findings.push(NEVER_MATCHES.warning(key_of(leader, "name"), message).help(help));
        }
        if let Some(name) = require(leader, "this controller", "component", COMPONENTS[1], findings).and_then(known)
            && !COMPONENTS.contains(&name)
            && let Some(help) = did_you_mean(name, COMPONENTS)
        {
            let message = format!("only a manager that calls itself `{name}` will run this controller");
            findings.push(NEVER_MATCHES.warning(key_of(leader, "component"), message).help(help));
        }
    }
}
