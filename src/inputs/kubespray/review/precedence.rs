//! Definitions that lose, in whole or in part, to Ansible's precedence or to another variable.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::role_vars;
use super::usage::Usage;
use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::inputs::kubespray::checkout::Play;
use crate::inputs::kubespray::codes::{OVERRIDDEN_VARIABLE, REPLACED_VARIABLE};
use crate::inputs::kubespray::definitions::Definition;
use crate::inputs::kubespray::inventory::{CLUSTER, CONTROL_PLANE};
use crate::inputs::kubespray::jinja::Val;
use crate::inputs::kubespray::variables::{Variables, View};
use crate::model::Resolved;
use crate::source::Layer;

const ALL_GATES: &str = "kube_feature_gates";
const OWN_GATES: [(Component, &str); 5] = [
    (Component::ApiServer, "kube_apiserver_feature_gates"),
    (Component::ControllerManager, "kube_controller_feature_gates"),
    (Component::Scheduler, "kube_scheduler_feature_gates"),
    (Component::Kubelet, "kubelet_feature_gates"),
    (Component::Proxy, "kube_proxy_feature_gates"),
];

pub fn check(first: &View, usage: &Usage, resolved: &Resolved) -> Vec<Finding> {
    let variables = first.variables;
    let names: BTreeSet<&str> =
        variables.inventory.all_vars().flat_map(|vars| vars.all()).map(|it| it.name.as_str()).collect();
    let (control_plane, nodes) = (variables.inventory.members(CONTROL_PLANE), variables.inventory.members(CLUSTER));
    let mut findings = own_gates(variables, resolved);
    for name in names.into_iter().filter(|name| usage.asked.contains(*name)) {
        let is_cluster_wide = usage.of(name).is_for_control_plane() || name.starts_with("kube_proxy_");
        let (hosts, play) = if is_cluster_wide { (&control_plane, Play::ControlPlane) } else { (&nodes, Play::Node) };
        let contests = contests(name, variables, hosts, play);
        findings.extend(contests.values().flat_map(|contest| contest.findings(variables, play)));
        if is_cluster_wide {
            let definitions = variables.inventory.all_vars().flat_map(|vars| vars.named(name));
            findings.extend(
                definitions.filter(|it| !contests.contains_key(&Rc::as_ptr(it))).filter_map(|it| misplaced(it, first)),
            );
        }
        findings.extend(by_distribution(name, first));
    }
    findings
}

/// One of the user's definitions, and who beats it where.
struct Contest<'a> {
    definition: &'a Definition,
    wins_somewhere: bool,
    winners: Vec<(&'a Definition, Vec<usize>)>,
}

fn contests<'a>(
    name: &str,
    variables: &'a Variables,
    hosts: &[usize],
    play: Play,
) -> BTreeMap<*const Definition, Contest<'a>> {
    let mut contests = BTreeMap::new();
    for &host in hosts {
        let definitions = variables.view(host, play).definitions(name);
        let Some(&winner) = definitions.last() else { continue };
        for definition in definitions.into_iter().filter(|definition| definition.origin.is_written()) {
            let new = || Contest { definition, wins_somewhere: false, winners: Vec::new() };
            let contest = contests.entry(Rc::as_ptr(definition)).or_insert_with(new);
            match contest.winners.iter_mut().rfind(|(known, _)| std::ptr::eq(*known, &**winner)) {
                _ if Rc::ptr_eq(definition, winner) => contest.wins_somewhere = true,
                Some((_, hosts)) => hosts.push(host),
                None => contest.winners.push((winner, vec![host])),
            }
        }
    }
    contests
}

impl Contest<'_> {
    fn findings(&self, variables: &Variables, play: Play) -> Vec<Finding> {
        let (name, at) = (&self.definition.name, &self.definition.origin);
        let report = |(winner, hosts): &(&Definition, Vec<usize>)| {
            let view = variables.view(hosts[0], play);
            let (weaker, stronger) = (view.evaluate(self.definition).ok()?, view.evaluate(winner).ok()?);
            let merged = variables.checkout.merges_dictionaries && weaker.is_map();
            if merged
                || weaker.to_json() == stronger.to_json()
                || weaker.doubt().is_some() && stronger.doubt().is_some()
            {
                return None;
            }
            let lost = lost_entries(name, &weaker, &stronger);
            let is_final = !self.wins_somewhere && self.winners.len() == 1 && winner.origin.layer != Layer::ExtraVars;
            let mut finding = if !winner.origin.is_written() {
                role_vars::beaten(self.definition, winner, Severity::Error, "")
            } else if !lost.is_empty() {
                let message =
                    format!("this `{name}` replaces the weaker one whole, and so drops `{}`", lost.join("`, `"));
                let finding = REPLACED_VARIABLE.warning(&winner.origin, message).related(at, "replaced");
                finding.help("repeat what should stay, or build both from a variable of your own")
            } else if is_final && !weaker.is_map() && !is_extended(&weaker, &stronger) {
                let finding = OVERRIDDEN_VARIABLE.warning(at, format!("this `{name}` is overridden on every host"));
                let help = "change the one that wins, or remove one of the two";
                finding.related(&winner.origin, "this one wins").help(help)
            } else {
                return None;
            };
            finding.nodes = hosts.iter().map(|&host| variables.inventory.hosts[host].name.clone()).collect();
            Some(finding.setting(name))
        };
        self.winners.iter().filter_map(report).collect()
    }
}

fn is_extended(weaker: &Val, stronger: &Val) -> bool {
    weaker.is_list() && weaker.items().iter().all(|item| stronger.items().iter().any(|kept| kept.equals(item)))
}

/// The keys, gates or flags of the weaker value that the stronger one does not have.
fn lost_entries(name: &str, weaker: &Val, stronger: &Val) -> Vec<String> {
    let names = |value: &Val| -> Vec<String> {
        let items = if name.ends_with("_feature_gates") || name.ends_with("_flags") { value.items() } else { &[] };
        let items = items.iter().filter_map(|item| Some(item.as_str()?.split(['=', ' ']).next()?.to_owned()));
        items.chain(value.pairs().iter().map(|(key, _)| key.to_string())).collect()
    };
    let kept = names(stronger);
    // An empty value is there to clear the weaker one.
    names(weaker).into_iter().filter(|entry| !kept.is_empty() && !kept.contains(entry)).collect()
}

/// A component's own list of gates is used in place of the cluster's.
fn own_gates(variables: &Variables, resolved: &Resolved) -> Vec<Finding> {
    let mut findings = Vec::new();
    for group in &resolved.groups {
        let Some(host) = group.nodes.first().and_then(|name| variables.inventory.host_named(name)) else { continue };
        let view = variables.view(host, Play::Prepare);
        for (component, name) in OWN_GATES.into_iter().filter(|(component, _)| group.components.contains_key(component))
        {
            let (all, own) = (view.value(ALL_GATES), view.value(name));
            let facts = resolved.catalogs.component(component, resolved.version);
            let mut lost = lost_entries(name, &all, &own);
            lost.retain(|gate| facts.gate(gate).is_some());
            if let (Some(at), Some(replaced), false) = (&own.trace, &all.trace, lost.is_empty()) {
                let message =
                    format!("`{name}` replaces `{ALL_GATES}`, so {component} does not get `{}`", lost.join("`, `"));
                let finding = REPLACED_VARIABLE
                    .warning(at, message)
                    .component(component)
                    .setting(name)
                    .related(replaced, "replaced");
                let finding = finding.help(format!("write `\"{{{{ {ALL_GATES} + [...] }}}}\"` to have both"));
                findings.push(Finding { nodes: group.nodes.clone(), ..finding });
            }
        }
    }
    findings
}

/// A definition of a control-plane variable that no control-plane host has.
fn misplaced(definition: &Definition, first: &View) -> Option<Finding> {
    let name = &definition.name;
    if first.evaluate(definition).ok()?.to_json() == first.value(name).to_json() {
        return None;
    }
    let message = format!("`{name}` has no effect here: Kubespray takes it from the hosts of `{CONTROL_PLANE}`");
    let help = format!("move it to `group_vars/{CLUSTER}`");
    Some(OVERRIDDEN_VARIABLE.error(&definition.origin, message).setting(name).help(help))
}

fn by_distribution(name: &str, first: &View) -> Option<Finding> {
    let view = first.variables.view(first.host, Play::Node);
    let others = view.variables.checkout.distribution_vars.named(name);
    let own =
        view.definitions(name).pop().filter(|own| own.origin.is_written() && own.origin.layer != Layer::ExtraVars)?;
    let differing: Vec<_> = others.iter().filter(|other| other.value.to_json() != own.value.to_json()).collect();
    let files = differing.iter().filter_map(|other| other.origin.place.as_ref()?.path().file_stem()?.to_str());
    let message = format!("Kubespray overrides `{name}` on {}", files.collect::<Vec<_>>().join(", "));
    let finding =
        OVERRIDDEN_VARIABLE.warning(&own.origin, message).related(&differing.first()?.origin, "this one wins there");
    Some(finding.setting(name).help("pass it with `-e`, or set the field in `kubelet_config_extra_args`"))
}
