//! Placeholders that may supply whole settings, which therefore are never missing.

use std::ops::Range;

use crate::catalog::Component;
use crate::finding::{Cause, Finding};
use crate::source::{Place, Source};

/// How far a placeholder's mapping is followed, up and down.
const MAX_LINES: usize = 1_000;

/// What stands under one of these keys holds settings, or decides which are needed.
const HOLDERS: &str = "apiServer args bootstrapToken clusterConfiguration command controllerManager discovery etcd \
                       evictionHard external extraArgs extraVolumes featureGates files initConfiguration \
                       joinConfiguration kubeadmConfigPatches kubeadmConfigSpec kubeletExtraArgs local \
                       nodeRegistration runtimeConfig scheduler unsafeSkipCAVerification volumeMounts volumes \
                       write_files";
const SECTIONS: [(&str, Component); 5] = [
    ("apiServer", Component::ApiServer),
    ("controllerManager", Component::ControllerManager),
    ("scheduler", Component::Scheduler),
    ("etcd", Component::Etcd),
    ("kubeletExtraArgs", Component::Kubelet),
];

pub(super) struct Gap {
    pub line: usize,
    /// The bytes of the mapping or the list that it stands in, with its key.
    around: Range<usize>,
    /// Whether what it supplies may matter outside of that.
    reaches_out: bool,
    component: Option<Component>,
}

/// Where what a finding misses would have to stand.
#[derive(PartialEq)]
enum Lack {
    /// In the mapping that the finding points at.
    Here,
    /// Among its component's settings.
    Anywhere,
}

fn lack(finding: &Finding) -> Option<Lack> {
    match (finding.code.name, finding.cause) {
        (_, Some(Cause::MissingKey(_) | Cause::NoMountPath)) => Some(Lack::Here),
        (_, Some(Cause::OtherSetting)) => Some(Lack::Anywhere),
        ("empty-document" | "missing-value", _) => Some(Lack::Here),
        // These point at a value that is wrong, or else at the key or the mapping that lacks one.
        ("kubeadm-refuses" | "kubeadm-api-version" | "invalid-volume", _) if is_at_mapping(finding) => Some(Lack::Here),
        ("broken-kubeconfig" | "invalid-static-pod", _) if is_at_mapping(finding) => Some(Lack::Here),
        ("file-absent" | "socket-not-mounted", _) => Some(Lack::Anywhere),
        ("missing-setting" | "needs-gate" | "probe-fails", _) => Some(Lack::Anywhere),
        ("file-not-mounted" | "file-not-kept" | "eviction-defaults-lost", _) => Some(Lack::Anywhere),
        ("conflicting-settings", _) if finding.related.is_empty() => Some(Lack::Anywhere),
        _ => None,
    }
}

fn is_at_mapping(finding: &Finding) -> bool {
    finding.origin.place.as_ref().is_none_or(|place| {
        matches!(place.written(), "" | "{") || place.source().text()[place.bytes().end..].starts_with(':')
    })
}

pub(super) fn may_be_about_absence(finding: &Finding) -> bool {
    lack(finding).is_some()
}

impl Gap {
    /// `None` for a placeholder that is only one setting's value.
    pub fn at(source: &Source, placeholder: &Range<usize>) -> Option<Self> {
        let line = source.line_of(placeholder.start);
        let text = |number: usize| &source.text()[source.line_range(number)];
        let lead = &source.text()[source.line_range(line).start..placeholder.start];
        let lead = lead.trim_end_matches([' ', '\t', '-', '"', '\'', '[', '{']);
        let own_key = lead.trim_end_matches(':').rsplit([' ', '{', ',']).next().unwrap_or_default();
        if !(lead.is_empty() || own_key == "name" || is_listed(HOLDERS, own_key)) {
            return None;
        }

        let (mut keys, mut parent) = (vec![own_key], None);
        let mut column = key_column(text(line));
        let mut is_nearest = lead.is_empty() && !text(line).trim_start().starts_with("- ");
        for number in (line.saturating_sub(MAX_LINES).max(1)..line).rev().filter(|it| holds_yaml(text(*it))) {
            let above = text(number);
            // A filter may indent a line of placeholders further than it is written.
            if key_column(above) < column || is_nearest && above.trim_end().ends_with(':') {
                column = key_column(above);
                keys.push(above[column..].split(':').next().unwrap_or_default());
                parent.get_or_insert((number, column));
            }
            is_nearest = false;
            if column == 0 {
                break;
            }
        }
        let is_among_args = lead.contains("xtraArgs") || keys.get(1).is_some_and(|key| key.ends_with("xtraArgs"));
        if own_key == "name" && !is_among_args {
            return None;
        }

        let around = parent.map_or(0..source.text().len(), |(first, column)| {
            let last = source.line_count().min(line + MAX_LINES);
            let after = (line + 1..=last).find(|it| holds_yaml(text(*it)) && key_column(text(*it)) <= column);
            source.line_range(first).start..source.line_range(after.unwrap_or(last + 1)).start
        });
        let reaches_out = parent.is_none() || keys.iter().take(2).any(|key| is_listed(HOLDERS, key));
        let component = SECTIONS.iter().find(|(key, _)| keys.contains(key)).map(|(_, component)| *component);
        Some(Self { line, around, reaches_out, component })
    }

    /// `place` is the finding's, if that is in the template.
    pub fn may_mend(&self, finding: &Finding, place: Option<&Place>) -> bool {
        let is_reached = self.reaches_out && (self.component.is_none() || self.component == finding.component);
        place.is_some_and(|place| self.around.contains(&place.bytes().start))
            || is_reached && lack(finding) == Some(Lack::Anywhere)
    }
}

fn is_listed(list: &str, key: &str) -> bool {
    list.split_whitespace().any(|listed| listed == key)
}

/// The items of a list may start in their key's own column, so their dashes count as indentation.
fn key_column(line: &str) -> usize {
    if line.trim_start().starts_with("---") {
        return line.len() - line.trim_start().len();
    }
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// Whether it is more than a comment or a tag.
fn holds_yaml(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with(['#', '{', '%', '$', '<'])
}
