//! Profiles that the scheduler cannot build.

use std::collections::HashSet;

use super::plugins::lookup;
use super::*;

pub static SCHEDULER_PROFILE: Code = Code {
    name: "scheduler-profile",
    summary: "the scheduler cannot build a profile",
    details: "The scheduler exits at start. Each profile needs its own name, a plugin that sorts the queue and one \
              that binds, and a plugin can be enabled only at the extension points that it serves. Each plugin \
              also validates its `args`.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\ncomponents:\n  kube-scheduler:\n    \
              config:\n      profiles: [{schedulerName: spread, plugins: {score: {enabled: [{name: NodePorts}]}}}]\n\
              controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n",
};

/// The plugins that serve an extension point in any release. The other points change too often to be judged.
const SERVES: [(&str, &str); 6] = [
    ("preEnqueue", "DefaultPreemption DynamicResources GangScheduling SchedulingGates"),
    ("queueSort", "PrioritySort"),
    ("bind", "DefaultBinder"),
    ("postFilter", "DefaultPreemption DynamicResources"),
    (
        "filter",
        "AzureDiskLimits CinderLimits DynamicResources EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName \
         NodeDeclaredFeatures NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread \
         TaintToleration VolumeBinding VolumeRestrictions VolumeZone DeferredPodScheduling",
    ),
    (
        "score",
        "DynamicResources ImageLocality InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation NodeResourcesFit \
         PodTopologySpread SelectorSpread TaintToleration VolumeBinding",
    ),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (Component::Scheduler, Some(config)) = (subject.component, subject.config()) else { return };
    let profiles = config.items_at("/profiles");
    findings.extend(repeated(profiles, "/schedulerName", "profile"));
    for profile in profiles {
        if profiles.len() > 1 && profile.text_at("/schedulerName").is_none_or(str::is_empty) {
            findings.push(fault(profile, "one of several profiles has no `schedulerName`", "give each a name"));
        }
        judge_plugins(subject, profile, findings);
        findings.extend(essential(profile, "queueSort", "PrioritySort"));
        findings.extend(essential(profile, "bind", "DefaultBinder"));
        findings.extend(repeated(profile.items_at("/pluginConfig"), "/name", "`pluginConfig`"));
        let sort = |profile: &Tree| profile.at("/plugins/queueSort/enabled").map(Tree::to_json);
        if sort(profile) != sort(&profiles[0]) {
            let help = "give every profile the same `queueSort`";
            findings.push(fault(profile, "the profiles differ in `queueSort`", help));
        }
    }
    judge_extenders(config.items_at("/extenders"), findings);
}

fn judge_extenders(extenders: &[Tree], findings: &mut Vec<Finding>) {
    let has = |extender: &Tree, verb: &str| extender.text_at(verb).is_some_and(|text| !text.is_empty());
    if let Some(second) = extenders.iter().filter(|extender| has(extender, "/bindVerb")).nth(1) {
        findings.push(fault(second, "only one extender can have a `bindVerb`", "keep one").setting("extenders"));
    }
    let mut seen = HashSet::new();
    for (name, at) in extenders.iter().flat_map(|extender| names(extender, "/managedResources")) {
        let is_extended = go::is_qualified_name(name) && name.contains('/') && !name.contains("kubernetes.io/");
        if !is_extended {
            let message = format!("`{name}` in `managedResources` is no extended resource");
            findings.push(fault(at, message, "write one such as `example.com/gpu`").setting("extenders"));
        } else if !seen.insert(name) {
            let message = format!("`{name}` comes twice among the extenders' `managedResources`");
            findings.push(fault(at, message, "keep one").setting("extenders"));
        }
    }
    for extender in extenders.iter().filter(|extender| has(extender, "/prioritizeVerb")) {
        if extender.text_at("/weight").map_or(Some(0.0), number_of).is_some_and(|weight| weight <= 0.0) {
            let finding =
                OUT_OF_RANGE.error(&extender.origin, "an extender with a `prioritizeVerb` needs a `weight` above 0");
            findings.push(finding.setting("weight").help("write `weight: 1`"));
        }
    }
}

fn names<'a>(tree: &'a Tree, pointer: &str) -> impl Iterator<Item = (&'a str, &'a Tree)> + use<'a> {
    let named = tree.items_at(pointer).iter().filter_map(|item| item.at("/name"));
    named.filter_map(|name| Some((name.text().filter(|text| unknown::reason(text).is_none())?, name)))
}

pub fn fault(at: &Tree, message: impl Into<String>, help: impl Into<String>) -> Finding {
    SCHEDULER_PROFILE.error(&at.origin, message).setting("profiles").help(help)
}

pub fn repeated(list: &[Tree], key: &str, noun: &str) -> Option<Finding> {
    let is_known = |name: &&Tree| name.text().and_then(unknown::reason).is_none();
    let names: Vec<&Tree> = list.iter().filter_map(|item| item.at(key)).filter(is_known).collect();
    let first = |name: &Tree| names.iter().find(|other| other.text() == name.text());
    let again = names.iter().find(|name| first(name).is_some_and(|first| !std::ptr::eq(*first, **name)))?;
    let finding = fault(again, format!("the {noun} `{}` comes twice", again.text()?), "keep one");
    Some(finding.related(&first(again)?.origin, "first here"))
}

fn holds(plugins: &str, name: &str) -> bool {
    plugins.split_ascii_whitespace().any(|known| known == name)
}

/// Of any other plugin, such as one that is still alpha, the extension points are not known here.
fn is_settled(name: &str) -> bool {
    name == "SchedulingGates" || SERVES.iter().any(|(_, plugins)| holds(plugins, name))
}

fn judge_plugins(subject: &Subject, profile: &Tree, findings: &mut Vec<Finding>) {
    let plugins = lookup(Topic::SchedulerPlugin, "plugin");
    let is_known = |name: &str| subject.facts.knows(Topic::SchedulerPlugin, name);
    let mut passed_over: Vec<_> = names(profile, "/pluginConfig").collect();
    for point in profile.at("/plugins").map_or(&[][..], Tree::entries) {
        passed_over.extend(names(&point.value, "/disabled"));
        findings.extend(repeated(point.value.items_at("/enabled"), "/name", &format!("`{}` plugin", point.key)));
        let serving = SERVES.iter().find(|(known, _)| *known == point.key).map(|(_, serving)| serving);
        let is_judged = subject.severity_of_unknown(Topic::SchedulerPlugin) == Severity::Error;
        for (name, at) in names(&point.value, "/enabled") {
            if !is_known(name) {
                findings.push(plugins.missing(subject, name, &at.origin));
            } else if is_judged && is_settled(name) && serving.is_some_and(|serving| !holds(serving, name)) {
                let message = format!("`{name}` is no `{}` plugin", point.key);
                findings.push(fault(at, message, "enable it under `multiPoint`"));
            }
        }
    }
    for (name, at) in passed_over.into_iter().filter(|(name, _)| *name != "*" && !is_known(name)) {
        findings.push(Finding { severity: Severity::Warning, ..plugins.missing(subject, name, &at.origin) });
    }
}

/// The scheduler cannot do without a plugin at this extension point, and only one serves it.
fn essential(profile: &Tree, point: &str, plugin: &str) -> Option<Finding> {
    let find = |point: &str, list: &str| {
        names(profile, &format!("/plugins/{point}/{list}"))
            .find(|(name, _)| *name == plugin || *name == "*" && list == "disabled")
    };
    let lost_everywhere =
        || if find("multiPoint", "enabled").is_some() { None } else { find("multiPoint", "disabled") };
    let (_, at) = find(point, "disabled").or_else(lost_everywhere)?;
    let is_replaced = !profile.items_at(&format!("/plugins/{point}/enabled")).is_empty();
    (!is_replaced).then(|| {
        fault(at, format!("this leaves the profile with no `{point}` plugin"), format!("enable `{plugin}` again"))
    })
}
