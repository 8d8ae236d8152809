//! Input that kubeadm accepts, and then turns into something else than was meant.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::codes::{ETCD_GATE_LOST, IGNORED_DOCUMENT, KUBEADM_OVERWRITES, SORTED_ARGS, SPLIT_KUBELET_ARG};
use crate::catalog::{Catalogs, Component, Facts, Flag, Repeat, Version};
use crate::check::NETWORKING_MISMATCH;
use crate::finding::{Finding, Hint, Severity};
use crate::kubeadm::{Arg, Inputs, Launch, extra_args, extras, release};
use crate::model::Group;
use crate::source::{Layer, Tree, unknown};

/// What `clusterDNS` is under the default service subnet, and so in every config that was copied from an example.
pub const USUAL_DNS: &str = "10.96.0.10";

pub(super) fn review(inputs: &Inputs, group: &Group, written: Option<Version>, catalogs: Catalogs) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (&component, settings) in &group.components {
        let facts = catalogs.component(component, settings.version);
        let launch = &settings.launch;
        let extra = extra_args(inputs, component);
        let mut found = sorted_args(&extra, facts, inputs.version, written);
        found.extend(
            ["extraVolumes", "extraEnvs"].iter().flat_map(|key| repeated_names(extras(inputs, component, key), key)),
        );
        match component {
            Component::ApiServer => found.extend(dropped_modes(&extra, launch)),
            Component::Etcd => found.extend(lost_etcd_gate(&extra, launch, facts)),
            Component::Kubelet => {
                found.extend(extra.iter().filter_map(split_arg));
                found.extend(forced_fields(inputs, launch));
                found.extend(inputs.kubelet.and_then(|document| unused_config(document, &extra, launch)));
                found.extend(empty_thresholds(launch));
                found.extend(["/clusterDNS", "/clusterDomain"].iter().filter_map(|field| mismatch(launch, field)));
            }
            Component::Proxy => found.extend(mismatch(launch, "/clusterCIDR")),
            _ => {}
        }
        findings.extend(found.into_iter().map(|finding| finding.component(component)));
    }
    findings
}

fn sorted_args(extra: &[Arg], facts: &Facts, version: Version, written: Option<Version>) -> Vec<Finding> {
    let sorts = release::sorts_extra_args(version);
    let flips_from = written.filter(|written| release::sorts_extra_args(*written) != sorts);
    let mut by_name: BTreeMap<&str, Vec<&Arg>> = BTreeMap::new();
    extra.iter().for_each(|arg| by_name.entry(&arg.name).or_default().push(arg));
    let report = |(name, args): (&str, Vec<&Arg>)| {
        let flag = facts.flag(name)?;
        let mut sorted = args.clone();
        sorted.sort_by_key(|arg| arg.text());
        let order_counts = flag.repeat() != Repeat::Appends || facts.notes(name).ordered;
        let is_known = args.iter().all(|arg| unknown::reason(arg.text()).is_none());
        if !order_counts || !is_known || outcome(flag, &args) == outcome(flag, &sorted) {
            return None;
        }
        let message = match flips_from {
            Some(before) => {
                let (sorting, keeping) = if sorts { (version, before) } else { (before, version) };
                format!(
                    "`{name}` changes value: kubeadm {sorting} sorts its entries as text, and {keeping} keeps their order"
                )
            }
            // A flag that takes one value has a finding of its own for being repeated.
            None if sorts && flag.repeat() != Repeat::LastWins => {
                format!("kubeadm {version} sorts the entries of `{name}` as text, so they lose the written order")
            }
            None => return None,
        };
        let (moved, first) = args.iter().zip(&sorted).find(|(written, sorted)| written.text() != sorted.text())?;
        let finding =
            SORTED_ARGS.warning(&moved.origin, message).setting(name).related(&first.origin, "sorted before it");
        Some(match flag.repeat() {
            Repeat::Appends => finding.hint(Hint::PatchInOrder),
            _ => finding.help("keep one entry"),
        })
    };
    by_name.into_iter().filter(|(_, args)| args.len() > 1).filter_map(report).collect()
}

fn outcome(flag: &Flag, args: &[&Arg]) -> Option<Json> {
    let values = args.iter().filter_map(|arg| flag.parse(arg.text()).ok());
    values.reduce(|earlier, later| flag.combine(earlier, later)).map(|value| flag.canonical(&value))
}

/// kubeadm keeps volumes and variables by name.
fn repeated_names(items: &[Tree], key: &str) -> Vec<Finding> {
    let mut last = BTreeMap::new();
    let report = |item: &Tree, earlier: &Tree| {
        let name = if earlier.to_json() != item.to_json() { item.at("/name")? } else { return None };
        let message = format!("two items of `{key}` are named `{}`, and kubeadm keeps only this one", name.text()?);
        let finding = KUBEADM_OVERWRITES.error(&name.origin, message).setting(name.text()?);
        Some(finding.related(&earlier.origin, "dropped").help("give each a name of its own, or keep one"))
    };
    items.iter().filter_map(|item| report(item, last.insert(item.text_at("/name"), item)?)).collect()
}

fn unused_config(document: &Tree, extra: &[Arg], launch: &Launch) -> Option<Finding> {
    let file = if launch.config.is_none() { extra.iter().rfind(|arg| arg.name == "config")? } else { return None };
    let message = "`config` points the kubelet away from the file that kubeadm writes the KubeletConfiguration to";
    let finding = IGNORED_DOCUMENT.error(&file.origin, message).setting("config");
    Some(finding.related(&document.origin, "has no effect").help("remove the flag, or the document"))
}

fn empty_thresholds(launch: &Launch) -> Option<Finding> {
    let (_, map) = launch.dropped_config.iter().find(|(pointer, _)| pointer == "/evictionHard")?;
    let message = "kubeadm leaves an empty `evictionHard` out, so the kubelet's default thresholds apply";
    let finding = KUBEADM_OVERWRITES.warning(&map.origin, message).setting("evictionHard");
    Some(finding.help("to switch eviction off, write `memory.available: \"0%\"`"))
}

fn dropped_modes(extra: &[Arg], launch: &Launch) -> Option<Finding> {
    let written = extra.iter().rfind(|arg| arg.name == "authorization-mode")?;
    let kept = launch.args.iter().find(|arg| arg.name == written.name && arg.origin == written.origin)?;
    let lost =
        written.text().split(',').find(|mode| !mode.is_empty() && !kept.text().split(',').any(|kept| kept == *mode))?;
    let message =
        format!("kubeadm drops the unknown mode `{lost}` from `authorization-mode`, leaving `{}`", kept.text());
    let help = "join Node, RBAC, Webhook, ABAC, AlwaysAllow or AlwaysDeny with commas and no spaces";
    let finding = KUBEADM_OVERWRITES.error(&written.origin, message).setting(&written.name).help(help);
    unknown::reason(written.text()).is_none().then_some(finding)
}

fn lost_etcd_gate(extra: &[Arg], launch: &Launch, facts: &Facts) -> Option<Finding> {
    const GATE: &str = "InitialCorruptCheck";
    let flag = facts.flag("feature-gates")?.name;
    let written = extra.iter().rfind(|arg| arg.name == flag)?;
    let was_given = launch.dropped_args.iter().any(|arg| arg.name == flag && arg.origin.layer == Layer::Kubeadm);
    let may_decide = |arg: &Arg| {
        let may_name_it = arg.text().contains(GATE) || unknown::reason(arg.text()).is_some();
        (arg.name == flag && may_name_it) || arg.name == "experimental-initial-corrupt-check"
    };
    if !was_given || launch.args.iter().any(may_decide) {
        return None;
    }
    let message = format!("`{flag}` replaces kubeadm's own, so etcd loses `{GATE}`");
    let help = format!("add `{GATE}=true` to the list, or `{GATE}=false` if that is meant");
    Some(ETCD_GATE_LOST.warning(&written.origin, message).setting(flag).help(help))
}

/// Quotes keep a value together, and a word with a dash is taken for another flag.
fn split_arg(arg: &Arg) -> Option<Finding> {
    let is_plain = !arg.text().contains(['"', '\'']) && unknown::reason(arg.text()).is_none();
    let has_stray_word = arg.to_string().split_whitespace().any(|word| !word.starts_with('-'));
    (is_plain && has_stray_word).then(|| {
        let message = format!("systemd splits `{}` at its space, and the kubelet exits at the stray word", arg.name);
        SPLIT_KUBELET_ARG.error(&arg.origin, message).setting(&arg.name).help("write the value without spaces")
    })
}

fn forced_fields(inputs: &Inputs, launch: &Launch) -> Vec<Finding> {
    let report = |(pointer, lost): &(String, Tree)| {
        let standing = launch.config.as_ref()?.at(pointer)?;
        let is_forced = lost.origin.is_written() && lost.text() != Some("") && standing.origin.layer != Layer::Patch;
        let name = &pointer[1..];
        let finding = match name {
            "rotateCertificates" if is_forced && standing.to_json() == true && lost.to_json() == false => {
                KUBEADM_OVERWRITES
                    .error(&lost.origin, "kubeadm overwrites `rotateCertificates` with `true`")
                    .help("remove it, or set it in a `kubeletconfiguration` patch")
            }
            "containerRuntimeEndpoint"
                if is_forced && standing.origin.via.is_some() == standing.origin.is_written() =>
            {
                // The socket that kubeadm finds on the node may well be the written one.
                let is_sure = inputs.node.at("/nodeRegistration/criSocket").is_some();
                let severity = if is_sure { Severity::Error } else { Severity::Warning };
                KUBEADM_OVERWRITES
                    .finding(severity, &lost.origin, format!("kubeadm overwrites `{name}` with the node's CRI socket"))
                    .related(&standing.origin, "the socket that counts")
                    .help("write the socket as `nodeRegistration.criSocket`")
            }
            _ => return None,
        };
        Some(finding.setting(name))
    };
    launch.dropped_config.iter().filter_map(report).collect()
}

fn mismatch(launch: &Launch, pointer: &str) -> Option<Finding> {
    let written = launch.config.as_ref()?.at(pointer).filter(|value| value.origin.is_written())?;
    let is_derived = |lost: &Tree| {
        lost.origin.layer == Layer::Kubeadm
            || lost.origin.via.as_deref().is_some_and(|via| via.starts_with("networking."))
    };
    let (_, derived) = launch.dropped_config.iter().find(|(lost_at, lost)| lost_at == pointer && is_derived(lost))?;
    let text = |value: &'_ Tree| value.items().first().unwrap_or(value).text().map(str::to_owned);
    let (has, wants) = (text(written)?, text(derived)?);
    // Any other address is a choice, such as a cache on the node.
    let is_chosen = pointer == "/clusterDNS" && has != USUAL_DNS;
    let is_known = unknown::reason(&has).or(unknown::reason(&wants)).is_none();
    if has == wants || is_chosen || !is_known {
        return None;
    }
    let name = &pointer[1..];
    let message = format!("`{name}` is `{has}`, but `networking` makes it `{wants}`");
    let finding = NETWORKING_MISMATCH.warning(&written.origin, message).related(&derived.origin, "disagrees");
    Some(finding.setting(name).help(format!("remove `{name}`; kubeadm fills it in")))
}
