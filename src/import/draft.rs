//! A cluster file in the making, resolved after each step to see what is still to be said.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::document::Document;
use super::frame::Frame;
use super::images::Images;
use super::layers::{self, Member, Pinned, State, Value, component_of};
use super::notes::{FAULT_KEPT, IMPORT_DIFFERS, Notes};
use super::values::{Wanted, setting_name};
use super::{Imported, pod};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::inputs::{self, Input, Options, Resolution};
use crate::model::{Group, Resolved, Settings};
use crate::source::{MemoryFiles, Origin, pointer_keys};

pub struct Draft<'a> {
    source: &'a Resolved,
    output: &'a Path,
    is_running: bool,
    /// The input's groups, with the values that they were meant to have.
    groups: Vec<Group>,
    /// The settings that are known to be the cluster's layer.
    shared: BTreeMap<Component, Arc<Settings>>,
    top: State,
    pinned: Pinned,
    members: Vec<Member>,
    notes: Notes,
}

/// One component of one member, and what the file gives it so far.
struct Pair<'a> {
    member: usize,
    wanted: Wanted<'a>,
    has: &'a Settings,
}

impl<'a> Draft<'a> {
    pub fn new(
        source: &'a Resolved,
        mut groups: Vec<Group>,
        shared: BTreeMap<Component, Arc<Settings>>,
        is_running: bool,
        output: &'a Path,
        mut notes: Notes,
    ) -> Self {
        let mut frame = Frame { resolved: source, notes: &mut notes };
        let mut top = frame.top(&groups, is_running);
        let nodes = groups.iter().enumerate().flat_map(|(at, group)| group.nodes.iter().map(move |it| (it, at, group)));
        let members = nodes.map(|(name, index, group)| frame.member(name, index, group)).collect();
        Images { source, is_running, top: &mut top, notes: &mut notes }.settle(&mut groups);
        Self { source, output, is_running, groups, shared, top, pinned: Pinned::default(), members, notes }
    }

    pub fn finish(mut self) -> Imported {
        self.add_settings();
        self.add_removals();
        self.drop_owned_settings();
        self.add_patches();
        layers::assign_pools(&mut self.members);
        self.compare();
        let mut text = self.text();
        let mut findings = self.check(&text);
        if self.is_running {
            text = keep_faults(&text, &findings);
            findings = self.check(&text);
            let kept =
                |it: &Finding| Finding { code: &FAULT_KEPT, severity: crate::finding::Severity::Warning, ..it.clone() };
            findings.extend(findings.iter().filter(|it| can_be_kept(it)).map(kept).collect::<Vec<_>>());
        }
        findings.extend(self.notes.into_findings());
        Imported { text: Some(text), findings: crate::report::select(findings, &[], &[]) }
    }

    fn text(&self) -> String {
        let components = self.groups.iter().flat_map(|group| &group.components);
        let facts =
            components.map(|(it, settings)| (*it, self.source.catalogs.component(*it, settings.version))).collect();
        let (cluster, pools) = layers::lift(&self.members, &self.pinned, self.is_running);
        let heading = match self.is_running {
            true => "Written by `burgee adopt`. It holds only what differs from kubeadm's defaults.",
            false => "Written by `burgee import`. It holds only what differs from kubeadm's defaults.",
        };
        Document { facts: &facts, members: &self.members }.write(&self.top, &cluster, &pools, heading, &self.notes)
    }

    fn resolve(&self, text: &str) -> Resolution {
        let input = Input::File(self.output, text.as_bytes());
        inputs::resolve(input, &Options::default(), &MemoryFiles::default(), self.source.catalogs)
    }

    fn check(&self, text: &str) -> Vec<Finding> {
        let input = Input::File(self.output, text.as_bytes());
        inputs::check(input, &Options::default(), &MemoryFiles::default(), self.source.catalogs).findings
    }

    /// Visits each component of each member, beside what the file gives it so far.
    fn visit(&mut self, mut visit: impl FnMut(&Pair, &mut Member, &mut Notes)) {
        let Some(resolved) = self.resolve(&self.text()).resolved else { return };
        let names = resolved.groups.iter().flat_map(|group| group.nodes.iter().map(move |name| (name, group)));
        let given: HashMap<&String, &Group> = names.collect();
        for (index, member) in self.members.iter_mut().enumerate() {
            let (group, Some(given)) = (&self.groups[member.group], given.get(&member.name)) else { continue };
            // kube-proxy is the same on every node.
            for (&component, settings) in
                group.components.iter().filter(|(it, _)| index == 0 || **it != Component::Proxy)
            {
                let Some(has) = given.components.get(&component) else { continue };
                let (facts, is_whole) = (
                    self.source.catalogs.component(component, settings.version),
                    group.cluster_configuration.is_some(),
                );
                let wanted = Wanted { component, facts, settings, is_whole, is_running: self.is_running };
                visit(&Pair { member: index, wanted, has }, member, &mut self.notes);
            }
        }
    }

    fn add_settings(&mut self) {
        let (shared, mut pinned) = (self.shared.clone(), Pinned::default());
        self.visit(|Pair { member: index, wanted, has }, member, notes| {
            let key = |pointer: String| format!("/components/{}{pointer}", wanted.component);
            let mut settings = |wanted: &Wanted| {
                let changes = wanted.changes(has, notes).into_iter().chain(pod::extras(wanted, has));
                changes.map(|(pointer, value)| (key(pointer), value)).collect::<State>()
            };
            member.state.extend(settings(wanted));
            member.defaults.extend(wanted.leaves(has).into_iter().map(|(pointer, leaf)| (key(pointer), leaf.json)));
            if *index == 0
                && let Some(shared) = shared.get(&wanted.component)
            {
                pinned.components.insert(wanted.component);
                pinned.state.extend(settings(&Wanted { settings: shared, ..*wanted }));
            }
        });
        self.pinned = pinned;
    }

    /// Only now, since kubeadm takes some of its flags away by itself when it sees others.
    fn add_removals(&mut self) {
        self.visit(|Pair { wanted, has, .. }, member, _| {
            for pointer in wanted.removals(has) {
                let removal = Value { json: json!(null), origin: Origin::default() };
                member.state.insert(format!("/components/{}{pointer}", wanted.component), removal);
            }
        });
    }

    /// A value that disagrees with the setting that owns it is refused. That of a static pod then goes by patch.
    fn drop_owned_settings(&mut self) {
        let findings = self.resolve(&self.text()).findings;
        let owned: Vec<_> = findings.iter().filter(|finding| finding.code.name == "owned-setting").collect();
        let is_owned = |key: &str| {
            let (component, below) = component_of(key).unzip();
            let name = below.and_then(|below| pointer_keys(below).nth(1));
            component.is_some() && owned.iter().any(|it| it.component == component && it.setting == name)
        };
        let states = self.members.iter_mut().map(|member| &mut member.state).chain([&mut self.pinned.state]);
        states.for_each(|state| state.retain(|key, _| !is_owned(key)));
    }

    fn add_patches(&mut self) {
        self.visit(|Pair { wanted, has, .. }, member, notes| {
            if let Some(patch) = pod::patch(wanted, has, notes) {
                let origin = wanted.settings.launch.pod.as_ref().map(|pod| pod.origin.clone()).unwrap_or_default();
                let key = format!("/components/{}/patches", wanted.component);
                member.state.insert(key, Value { json: json!([patch]), origin });
            }
        });
    }

    fn compare(&mut self) {
        let mut differences: BTreeMap<(Component, String), Finding> = BTreeMap::new();
        self.visit(|Pair { wanted, has, .. }, member, notes| {
            let settings =
                wanted.differences(has).into_iter().map(|(key, origin)| (format!("`{}`", setting_name(&key)), origin));
            let pod = pod::patch(wanted, has, notes).map(|_| ("pod".to_owned(), Origin::default()));
            for (what, origin) in settings.chain(pod) {
                let message = format!("the file does not give {} the {what} that it had", wanted.component);
                let help = format!("see `burgee explain` for {}, and mend the file by hand", wanted.component);
                let finding = IMPORT_DIFFERS.warning(&origin, message).component(wanted.component).help(help);
                differences.entry((wanted.component, what)).or_insert(finding).nodes.push(member.name.clone());
            }
        });
        differences.into_values().for_each(|finding| self.notes.tell(finding));
    }
}

/// An error of the resolver's own means that the file does not say what it should, and must not be hidden.
fn can_be_kept(finding: &Finding) -> bool {
    finding.is_error() && finding.origin.place.is_some() && crate::check::codes().any(|code| code == finding.code)
}

/// Puts an `ignore` comment above each line at which a rule finds an error.
fn keep_faults(text: &str, findings: &[Finding]) -> String {
    let mut kept = String::new();
    for (index, line) in text.lines().enumerate() {
        let is_here = |it: &&Finding| it.origin.place.as_ref().is_some_and(|place| place.line() == index + 1);
        let codes = findings.iter().filter(|it| can_be_kept(it)).filter(is_here).map(|it| it.code.name);
        let indent = &line[..line.len() - line.trim_start().len()];
        for code in codes.collect::<std::collections::BTreeSet<_>>() {
            kept += &format!("{indent}# burgee: ignore[{code}]\n");
        }
        kept += &format!("{line}\n");
    }
    kept
}
