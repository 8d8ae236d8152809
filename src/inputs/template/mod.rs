//! A template of kubeadm's input, or of a file that holds it. Its readers see only the texts that it may give.

mod gaps;
mod prune;
mod review;
mod vote;

use std::collections::HashSet;
use std::sync::Arc;

use self::review::Review;
use self::vote::Ballot;
use super::{Given, Options, Reader, Reading, Resolution, UNKNOWN_INPUT, is_never_template};
use crate::catalog::{Catalogs, Version};
use crate::finding::{Code, Finding, MALFORMED, Severity};
use crate::kubeadm::release::API_VERSIONS;
use crate::model::{LeftOut, Mends, Resolved};
use crate::source::{Choice, InputError, Layer, MAX_VALUES, Origin, Place, Source, Template, read_and_count};

pub static TEMPLATE: Code = Code {
    name: "template",
    summary: "the input is read as a template",
    details: "The file holds tags of envsubst, Jinja, Go, Terraform or ERB. Each placeholder is an unknown value, \
              which no rule judges, and each branch of a condition is checked by itself. If nothing fills the file \
              in before it is used, the tags are the fault. It is a warning where burgee cannot follow the template.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nclusterName: ${NAME}\n",
};

/// Every input that may be a template holds one of these.
const SIGNS: [&str; 4] = ["k8s.io/", "#cloud-config", "write_files", "Configuration"];
const MAX_TEMPLATE_BYTES: usize = 4 << 20;
const MAX_READINGS: usize = 256;

/// Gives an input to `stage` as it is, or else each text that it may give.
pub(super) fn read(given: Given, stage: &dyn Fn(Given) -> Reading) -> Reading {
    let template = match find(&given) {
        Ok(Some(template)) => template,
        Ok(None) => return stage(given),
        Err(error) => return (Resolution::refused(error.into()), None),
    };
    let Some((mut resolution, reader)) = read_each(&template, &given, given.options, stage) else {
        return stage(given);
    };
    let review = Review::new(&template);
    review.apply(&mut resolution.findings);
    let is_open = given.options.kubernetes.is_none()
        && resolution.resolved.as_ref().is_some_and(|resolved| resolved.written_version.is_none());
    if is_open
        && resolution.findings.iter().any(Finding::is_error)
        && let Some(oldest) = oldest_version(given.source.text())
    {
        let options = Options { kubernetes: Some(oldest), ..given.options.clone() };
        if let Some((older, _)) = read_each(&template, &given, &options, stage) {
            doubt_version(&mut resolution.findings, &older.findings);
        }
    }
    if resolution.findings.iter().all(|finding| *finding.code != UNKNOWN_INPUT) {
        resolution.findings.extend(notices(&template));
    }
    (resolution, reader)
}

/// [`Reader::mend`] for an input that may be a template, of which the text that was resolved is mended.
pub fn mend(reader: &dyn Reader, given: Given, as_written: &Resolved, mends: &mut Mends) -> Option<Resolution> {
    let Ok(Some(template)) = find(&given) else { return reader.mend(given, as_written, mends) };
    let (choice, mut text) = template.choices().into_iter().take(MAX_READINGS).find_map(|choice| {
        let (text, _) = render(&template, &choice, &given, given.options);
        if text.fault.is_none() && reader.recognises(&text) { Some((choice, text)) } else { None }
    })?;
    let review = Review::new(&template);
    for (places, what) in [
        (template.passed_over(&choice), "this branch of the template"),
        (review.whole_lines(), "what this placeholder gives"),
    ] {
        let left_out = |place| LeftOut::new(what, "write it by hand, or import the filled-in file", &at(place));
        mends.left_out.extend(places.into_iter().map(left_out));
    }
    let mut pruned = Vec::new();
    for document in &mut text.documents {
        let kind = document.text_at("/kind").unwrap_or_default().to_owned();
        prune::prune(document, &kind, &mut pruned);
    }
    let mut resolution = reader.mend(text, as_written, mends)?;
    mends.left_out.extend(pruned);
    review.apply(&mut resolution.findings);
    Some(resolution)
}

fn find(given: &Given) -> Result<Option<Template>, InputError> {
    let text = given.source.text();
    if text.len() > MAX_TEMPLATE_BYTES || is_never_template(given) || !SIGNS.iter().any(|sign| text.contains(sign)) {
        return Ok(None);
    }
    Template::parse(&given.source)
}

/// Also gives what reading the text costs, in values.
fn render<'a>(template: &Template, choice: &Choice, given: &Given<'a>, options: &'a Options) -> (Given<'a>, usize) {
    let source: Arc<Source> = template.render(choice);
    let (parsed, values) = read_and_count(&source, Layer::Cluster);
    let (documents, fault) = match parsed {
        Ok(documents) => (documents, None),
        Err(fault) => (Vec::new(), Some(fault)),
    };
    let cost = values.max(given.source.text().len() / 8);
    let (input, files, catalogs) = (given.input, given.files, given.catalogs);
    (Given { input, source, documents, fault, options, files, catalogs }, cost)
}

/// The first text that resolves, with the findings that the texts agree on. `None` if the input is no template after all.
fn read_each(
    template: &Template,
    given: &Given,
    options: &Options,
    stage: &dyn Fn(Given) -> Reading,
) -> Option<Reading> {
    let choices = template.choices();
    let (mut ballots, mut main, mut spent) = (Vec::new(), None::<Reading>, 0);
    for choice in choices.iter().take(MAX_READINGS) {
        let (text, cost) = render(template, choice, given, options);
        if choice.is_full && is_never_template(&text) {
            return None;
        }
        let reading = stage(text);
        ballots.push(Ballot::new(template, choice, &reading.0));
        if main.as_ref().is_none_or(|main| progress(&main.0) < progress(&reading.0)) {
            main = Some(reading);
        }
        spent += cost;
        if spent > MAX_VALUES {
            break;
        }
    }
    let (mut resolution, reader) = main?;
    if resolution.resolved.is_some() {
        resolution.findings = vote::agreed(template, &ballots);
    }
    if ballots.len() < choices.len() {
        let finding =
            TEMPLATE.warning(&at(template.source().place(0..0)), "the template has too many branches to check");
        resolution.findings.push(finding.help("check the filled-in file too"));
    }
    Some((resolution, reader))
}

/// A text may be empty where the whole file is one branch. One that is faulty then has more to say.
fn progress(resolution: &Resolution) -> (bool, bool) {
    (resolution.resolved.is_some(), resolution.findings.iter().all(|finding| *finding.code != UNKNOWN_INPUT))
}

/// The first release that takes a version of kubeadm's API which the template names.
fn oldest_version(text: &str) -> Option<Version> {
    let (_, minors) = API_VERSIONS.into_iter().find(|(name, _)| text.contains(&format!("kubeadm.k8s.io/{name}")))?;
    Some(Version::new(1, *minors.start(), 0).max(Catalogs::OLDEST.first_release()))
}

/// The template leaves the version open, and what the oldest possible one takes may well be right.
fn doubt_version(findings: &mut [Finding], of_oldest: &[Finding]) {
    let faulty: HashSet<_> = of_oldest.iter().filter(|it| it.severity != Severity::Note).map(vote::spot).collect();
    for finding in findings.iter_mut().filter(|it| it.is_error() && *it.code != MALFORMED) {
        if !faulty.contains(&vote::spot(finding)) {
            finding.severity = Severity::Warning;
            finding.message += ", unless the template is for an older version";
        }
    }
}

fn notices(template: &Template) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(first) = template.tags().next() {
        let message = "this is read as a template, so what its placeholders stand for is not checked";
        let help = "if nothing fills the file in before it is used, write the values themselves";
        findings.push(TEMPLATE.note(&at(template.source().place(first)), message).help(help));
    }
    if let Some(tag) = template.unmatched() {
        let finding = TEMPLATE.warning(&at(tag), "this tag belongs to a block that lacks its start or its end");
        findings.push(finding.help("close each `if` and each loop exactly once"));
    }
    findings
}

fn at(place: Place) -> Origin {
    Origin::at(Layer::Cluster, place)
}
