//! Extra arguments and keys that repeat what Kubespray's templates write themselves.

use crate::catalog::{Catalogs, Component, Repeat, Version};
use crate::check::fields;
use crate::finding::Finding;
use crate::finding::Severity::{self, Error, Warning};
use crate::inputs::kubespray::codes::{BROKEN_TEMPLATE, EXTRA_ARG_COLLIDES, REPLACED_VARIABLE};
use crate::inputs::kubespray::hints::flags_variable;
use crate::inputs::kubespray::jinja::Val;
use crate::inputs::kubespray::variables::View;
use crate::kubeadm::{Arg, release};
use crate::model::Group;
use crate::source::{Entry, Layer, Origin, Tree, unknown};

/// `args_are_keys` is for v1beta3, where a repeated flag is a repeated key.
pub fn extra_args(
    group: &Group,
    view: &View,
    args_are_keys: bool,
    version: Version,
    catalogs: Catalogs,
) -> Vec<Finding> {
    let is_refused = args_are_keys && !view.value("kubeadm_config_validate_enabled").equals(&false.into());
    let mut findings = Vec::new();
    for (&component, settings) in &group.components {
        let Some(variable) = flags_variable(component) else { continue };
        let (facts, launch) = (catalogs.component(component, settings.version), &settings.launch);
        for (key, value) in view.value(variable).pairs() {
            let name = key.to_string();
            if value.is_list() || value.is_map() {
                findings.extend(key.trace.as_deref().map(|at| not_text(&name, value, at).component(component)));
                continue;
            }
            let same_flag =
                |arg: &&Arg| arg.name == name && arg.origin.layer > Layer::Kubeadm && arg.origin.layer != Layer::Patch;
            let weakest_first: Vec<&Arg> = launch.dropped_args.iter().chain(&launch.args).filter(same_flag).collect();
            let is_own = |arg: &Arg| key.trace.as_deref() == Some(&arg.origin);
            let (own, rival, wins) = match weakest_first[..] {
                [first, second] if is_own(second) => (second, first, true),
                [first, second] if is_own(first) => (first, second, false),
                _ => continue,
            };
            let flag = facts.flag(&name);
            let read = |arg: &Arg| flag.and_then(|flag| Some(flag.canonical(&flag.parse(arg.text()).ok()?)));
            let agree = own.text() == rival.text() || read(own).is_some_and(|own| Some(own) == read(rival));
            let accumulates = !args_are_keys && flag.is_some_and(|flag| flag.repeat() != Repeat::LastWins);
            let is_unknown = [own, rival].iter().any(|arg| unknown::reason(arg.text()).is_some());
            let sorts = !args_are_keys && release::sorts_extra_args(version);
            let (theirs, whose) = (rival.text(), whose(&rival.origin));
            let (severity, message) = if is_refused {
                (Error, format!("`{name}` repeats {whose}, so `kubeadm config validate` stops the playbook"))
            } else if agree || is_unknown || accumulates && !facts.notes(&name).ordered {
                continue;
            } else if accumulates {
                joined(own, rival, wins)
            } else if !wins && sorts {
                let why = format!("kubeadm {version} sorts the two as text, and `{theirs}` is last");
                (Error, format!("`{name}` loses to {whose}: {why}"))
            } else if !wins {
                (Error, format!("`{name}` loses to {whose}, `{theirs}`, which Kubespray writes after it"))
            } else if sorts {
                let why = format!("only because kubeadm {version} sorts its value last");
                (Warning, format!("`{name}` beats {whose}, `{theirs}`, {why}"))
            } else if rival.origin.is_written() {
                (Warning, format!("`{name}` beats {whose}, `{theirs}`"))
            } else {
                continue;
            };
            let help = match instead(&rival.origin, theirs, view) {
                Some(other) => format!("set `{other}` instead, and take this out of `{variable}`"),
                None if accumulates => "if it should stand alone, delete Kubespray's with `kubeadm_patches`".to_owned(),
                None => format!(
                    "Kubespray has no variable for it; take it out of `{variable}` and add it with `kubeadm_patches`"
                ),
            };
            let finding = EXTRA_ARG_COLLIDES.finding(severity, &own.origin, message).component(component).setting(name);
            findings.push(finding.related(&rival.origin, "also written from here").help(help));
        }
    }
    findings
}

fn not_text(name: &str, value: &Val, at: &Origin) -> Finding {
    let message =
        format!("`{name}` is {}, which Kubespray writes into the flag with its brackets and quotes", value.shape());
    let example = if value.is_list() { "a,b" } else { "a=1,b=2" };
    BROKEN_TEMPLATE.error(at, message).setting(name).help(format!("write one piece of text, such as `{example}`"))
}

/// Two lists of one flag become one, in which the order counts.
fn joined(own: &Arg, rival: &Arg, is_last: bool) -> (Severity, String) {
    let (name, theirs, whose) = (&own.name, rival.text(), whose(&rival.origin));
    let adds_nothing = own.text().split(',').all(|item| theirs.split(',').any(|known| known == item));
    match (is_last, adds_nothing) {
        (true, true) => (Error, format!("`{name}` has no effect: it is only appended to {whose}, `{theirs}`")),
        (true, false) => (Warning, format!("`{name}` is only appended to {whose}, `{theirs}`")),
        (false, _) => (Warning, format!("`{name}` does not replace {whose}, `{theirs}`, which follows it")),
    }
}

fn whose(origin: &Origin) -> String {
    origin.via.as_ref().map_or("Kubespray's own".to_owned(), |name| format!("the one from `{name}`"))
}

/// The variable behind a value, unless it only switches that value on or is only a part of it.
fn instead<'a>(origin: &'a Origin, text: &str, view: &View) -> Option<&'a str> {
    let name = origin.via.as_deref()?;
    let value = view.value(name);
    let is_list = value.is_list() || value.is_map();
    (is_list || value.doubt().is_some() || Val::to_string(&value).eq_ignore_ascii_case(text)).then_some(name)
}

/// Keys that the kubelet's or the scheduler's file holds twice.
pub fn repeated_keys(component: Component, config: &Tree, view: &View) -> Vec<Finding> {
    let pasted: &[&str] = match component {
        Component::Kubelet => &["kubelet_config_extra_args"],
        _ => &[
            "kube_scheduler_config_extra_opts",
            "kube_scheduler_client_conn_extra_opts",
            "kube_scheduler_leader_elect_extra_opts",
        ],
    };
    let is_pasted = |entry: &Entry| {
        let holds =
            |name: &&str| view.value(name).pairs().iter().any(|(key, _)| key.trace.as_deref() == Some(&entry.origin));
        pasted.iter().any(holds)
    };
    let report = |(earlier, later): (&Entry, &Entry)| {
        let wins = is_pasted(later);
        let (own, rival) = if wins { (later, earlier) } else { (earlier, later) };
        // A mapping's key is the template's, and its values have the variables.
        let source = rival.value.leaves().first().map_or(&rival.origin, |(_, leaf)| &leaf.origin).clone();
        let (key, whose) = (&own.key, whose(&source));
        let lost: Vec<&str> =
            rival.value.entries().iter().map(|entry| &*entry.key).filter(|key| own.value.get(key).is_none()).collect();
        let finding = if component == Component::Scheduler {
            let message = format!("`{key}` repeats {whose}, so the scheduler refuses its config file");
            EXTRA_ARG_COLLIDES.error(&own.origin, message)
        } else if own.value.to_json() == rival.value.to_json() || !own.origin.is_written() {
            return None;
        } else if !wins {
            EXTRA_ARG_COLLIDES.error(&own.origin, format!("`{key}` loses to {whose}, which Kubespray writes after it"))
        } else if !lost.is_empty() {
            let message = format!("`{key}` replaces the whole of Kubespray's, and so drops `{}`", lost.join("`, `"));
            REPLACED_VARIABLE.warning(&own.origin, message)
        } else if source.is_written() && !super::is_default(source.via.as_deref()?, view) {
            EXTRA_ARG_COLLIDES.warning(&own.origin, format!("`{key}` beats {whose}"))
        } else {
            return None;
        };
        let variable = rival.value.text().map_or(source.via.as_deref(), |text| instead(&source, text, view));
        let help = match variable {
            Some(name)
                if rival.value.entries().len() > 1 && !view.value(name).is_map() && !view.value(name).is_list() =>
            {
                format!("set `{name}` and its like instead, or repeat every key")
            }
            Some(name) => format!("set `{name}` instead"),
            None => "take it out, or repeat every key that should stay".to_owned(),
        };
        Some(finding.setting(key).related(&source, "also written from here").help(help))
    };
    fields::repeated_keys(config).into_iter().filter_map(report).collect()
}
