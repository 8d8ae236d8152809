//! Profiles that the scheduler cannot build.

use super::plugins::lookup;
use super::ranges::OUT_OF_RANGE;
use super::*;

pub static SCHEDULER_PROFILE: Code = Code {
    name: "scheduler-profile",
    summary: "the scheduler cannot build a profile",
    details: "The scheduler exits at start. Each profile needs its own name, a plugin that sorts the queue and one \
              that binds, and a plugin can be enabled only at the extension points that it serves.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\ncomponents:\n  kube-scheduler:\n    \
              config:\n      profiles: [{schedulerName: spread, plugins: {score: {enabled: [{name: NodePorts}]}}}]\n\
              controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n",
};

/// The plugins that serve an extension point in any release. The other points change too often to be judged.
const SERVES: [(&str, &str); 5] = [
    ("queueSort", "PrioritySort"),
    ("bind", "DefaultBinder"),
    ("postFilter", "DefaultPreemption DynamicResources"),
    (
        "filter",
        "AzureDiskLimits CinderLimits DynamicResources EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName \
         NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding \
         VolumeRestrictions VolumeZone",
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
        findings.extend(profile.items_at("/pluginConfig").iter().filter_map(judge_arguments));
        let sort = |profile: &Tree| profile.at("/plugins/queueSort/enabled").map(Tree::to_json);
        if sort(profile) != sort(&profiles[0]) {
            let help = "give every profile the same `queueSort`";
            findings.push(fault(profile, "the profiles differ in `queueSort`", help));
        }
    }
    for extender in config.items_at("/extenders").iter().filter(|extender| extender.at("/prioritizeVerb").is_some()) {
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

fn fault(at: &Tree, message: impl Into<String>, help: impl Into<String>) -> Finding {
    SCHEDULER_PROFILE.error(&at.origin, message).setting("profiles").help(help)
}

fn repeated(list: &[Tree], key: &str, noun: &str) -> Option<Finding> {
    let is_known = |name: &&Tree| name.text().and_then(unknown::reason).is_none();
    let names: Vec<&Tree> = list.iter().filter_map(|item| item.at(key)).filter(is_known).collect();
    let first = |name: &Tree| names.iter().find(|other| other.text() == name.text());
    let again = names.iter().find(|name| first(name).is_some_and(|first| !std::ptr::eq(*first, **name)))?;
    let finding = fault(again, format!("the {noun} `{}` comes twice", again.text()?), "keep one");
    Some(finding.related(&first(again)?.origin, "first here"))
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
            } else if is_judged
                && serving.is_some_and(|serving| !serving.split_ascii_whitespace().any(|known| known == name))
            {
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

fn judge_arguments(plugin: &Tree) -> Option<Finding> {
    match plugin.text_at("/name")? {
        "NodeResourcesFit" => {
            let strategy = plugin.at("/args/scoringStrategy")?;
            match strategy.text_at("/type") {
                None => Some(fault(
                    strategy,
                    "`scoringStrategy` has no `type`",
                    "write `type: LeastAllocated` or `type: MostAllocated`",
                )),
                Some("RequestedToCapacityRatio") if strategy.items_at("/requestedToCapacityRatio/shape").is_empty() => {
                    let help = "add `requestedToCapacityRatio.shape`";
                    Some(fault(strategy, "`RequestedToCapacityRatio` has no `shape`", help))
                }
                Some(_) => None,
            }
        }
        "PodTopologySpread" if plugin.text_at("/args/defaultingType").is_none_or(|kind| kind == "System") => {
            let constraints = plugin.at("/args/defaultConstraints").filter(|list| !list.items().is_empty())?;
            let help = "add it beside the constraints";
            Some(fault(constraints, "`defaultConstraints` needs `defaultingType: List`", help))
        }
        _ => None,
    }
}
