//! Chooses the findings to show: one for each mistake, in the order of the input, less those that are ignored.

mod fold;
mod mistyped;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::finding::{Code, Finding, MALFORMED, did_you_mean};
use crate::inputs;
use crate::model::Ignore;
use crate::source::{Origin, Place, Source};

pub static CODES: &[&Code] = &[&TOO_MANY_FINDINGS, &UNKNOWN_CODE];

/// Room for a few on every node of a large cluster.
const MAX_FINDINGS: usize = 20_000;

static TOO_MANY_FINDINGS: Code = Code {
    name: "too-many-findings",
    summary: "some findings are not shown",
    details: "At most 20,000 findings are shown for one input, the gravest first. Mend those, and run burgee again.",
    example: "burgee check generated.yaml\n",
};

static UNKNOWN_CODE: Code = Code {
    name: "unknown-code",
    summary: "`ignore` names a finding code that does not exist",
    details: "The entry ignores nothing. `burgee codes` lists the codes.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\nignore: {missing-adress: made later}\n\
              controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n",
};

pub fn select(mut findings: Vec<Finding>, ignores: &[Ignore], codes: &[&Code]) -> Vec<Finding> {
    for ignore in ignores.iter().filter(|ignore| !codes.iter().any(|code| names(&ignore.code, code))) {
        let finding = UNKNOWN_CODE.warning(&ignore.origin, format!("there is no finding code `{}`", ignore.code));
        let guess = did_you_mean(&ignore.code, codes.iter().map(|code| code.name));
        findings.push(finding.help(guess.as_deref().unwrap_or("`burgee codes` lists the codes")));
    }
    let discarding = inputs::discarding_codes();
    let must_stay = |it: &Finding| it.is_error() && (*it.code == MALFORMED || discarding.contains(&it.code));
    let mut comments = Comments::new();
    findings.retain(|finding| must_stay(finding) || !is_ignored(finding, ignores, &mut comments));
    findings.sort_by(|a, b| key(a).cmp(&key(b)));
    findings.dedup_by(|later, first| {
        let same = key(later) == key(first);
        if same {
            first.nodes.append(&mut later.nodes);
        }
        same
    });
    fold::fold(&mut findings);
    if findings.len() > MAX_FINDINGS {
        findings.sort_by_key(|finding| finding.severity);
        let message = format!("{} more findings are not shown", findings.len() - MAX_FINDINGS);
        findings.truncate(MAX_FINDINGS);
        findings.sort_by(|a, b| key(a).cmp(&key(b)));
        findings.push(TOO_MANY_FINDINGS.note(&Origin::default(), message));
    }
    for finding in &mut findings {
        let mut seen = HashSet::new();
        finding.nodes.retain(|node| seen.insert(node.clone()));
        super::quote::hide_quoted_secrets(finding);
    }
    findings
}

fn key(finding: &Finding) -> impl Ord {
    let place = finding.origin.place.as_ref().map(|place| (place.path(), place.bytes().start));
    (place, finding.severity, finding.code.name, &finding.message)
}

fn names(written: &str, code: &Code) -> bool {
    written.trim().eq_ignore_ascii_case(code.name)
}

/// Whether comments ignore a code on a line. A line may be long, and have many findings.
/// Each entry keeps its source alive, so that no other gets its address.
type Comments = HashMap<(*const Source, usize, &'static str), (bool, Arc<Source>)>;

fn is_ignored(finding: &Finding, ignores: &[Ignore], comments: &mut Comments) -> bool {
    let by_comment = |place: &Place| {
        let look = || lines_that_may_ignore(place).flat_map(codes_in_comment).any(|it| names(it, finding.code));
        let key = (Arc::as_ptr(place.source()), place.line(), finding.code.name);
        comments.entry(key).or_insert_with(|| (look(), Arc::clone(place.source()))).0
    };
    let mut places = finding.origin.place.iter().chain(finding.related.iter().map(|(place, _)| place));
    ignores.iter().any(|ignore| names(&ignore.code, finding.code)) || places.any(by_comment)
}

/// The place's own line and the comment lines right above it. In a list item such as kubeadm's
/// `- name:` and `value:` pair, the item's other line counts as well.
fn lines_that_may_ignore(place: &Place) -> impl Iterator<Item = &str> {
    let source = place.source();
    let text = move |line: usize| source.text()[source.line_range(line)].trim_start();
    let is_pair = |line: usize| line > 0 && text(line).starts_with("- name:") && text(line + 1).starts_with("value:");
    let line = place.line();
    let (first, last) = match () {
        () if is_pair(line) => (line, line + 1),
        () if is_pair(line - 1) => (line - 1, line),
        () => (line, line),
    };
    (first..=last).map(text).chain((1..first).rev().map(text).take_while(|line| line.starts_with('#')))
}

/// The codes of a `# burgee: ignore[CODE, CODE]` comment.
fn codes_in_comment(line: &str) -> impl Iterator<Item = &str> {
    let list = line.split('#').skip(1).filter_map(|comment| {
        let list = comment.trim_start().strip_prefix("burgee:")?.trim_start().strip_prefix("ignore[")?;
        Some(list.split_once(']')?.0)
    });
    list.flat_map(|list| list.split(','))
}
