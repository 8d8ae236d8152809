//! A template of kubeadm's input, or of a file that holds it. Its readers see only the texts that it may give.

mod gaps;
mod prune;
mod review;
mod vote;

use std::ops::Range;
use std::sync::Arc;

pub use self::prune::{prune_documents, prune_patches};
use self::review::Review;
use self::vote::Ballot;
use super::cloud_init::CloudInit;
use super::{Given, Reader, Reading, Resolution, Stage, UNKNOWN_INPUT, is_never_template, open_version};
use crate::finding::{Code, Finding};
use crate::model::{Content, LeftOut, Mends, Resolved};
use crate::source::{Choice, InputError, Layer, MAX_VALUES, Metered, Origin, Place, Source, Template, read_and_count};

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
/// About how many versions a text is read for, where none is written.
const VERSIONS_TRIED: usize = 16;

/// Gives an input to `stage` as it is, or else each text that it may give.
pub(super) fn read(given: Given, stage: Stage) -> Reading {
    let template = match find(&given) {
        Ok(Some(template)) => template,
        Ok(None) if CloudInit.recognises(&given) => return open_version::read(&given, stage),
        Ok(None) => return stage(given),
        Err(error) => return (Resolution::refused(error.into()), None),
    };
    let choices = template.choices();
    let Some(((mut resolution, reader), ballots)) = read_each(&template, &choices, &given, stage) else {
        return stage(given);
    };
    Review::new(&template).apply(&mut resolution.findings);
    doubt_versions(&mut resolution.findings, &template, &ballots, &given, stage);
    if resolution.findings.iter().all(|finding| *finding.code != UNKNOWN_INPUT) {
        let first = first_tag(&template, &given, &resolution);
        resolution.findings.extend(notices(&template, first));
    }
    (resolution, reader)
}

/// [`Reader::mend`] for an input that may be a template, of which the text that was resolved is mended.
pub fn mend(reader: &dyn Reader, given: Given, as_written: &Resolved, mends: &mut Mends) -> Option<Resolution> {
    let Ok(Some(template)) = find(&given) else { return reader.mend(given, as_written, mends) };
    let (choice, mut text) = template.choices().into_iter().take(MAX_READINGS).find_map(|choice| {
        let (text, _) = render(&template, &choice, &given);
        let resolves = || super::read_text(text.with_options(text.options), &Metered::new(text.files)).0.resolved;
        if text.fault.is_none() && reader.recognises(&text) && resolves().is_some() {
            Some((choice, text))
        } else {
            None
        }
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
    // cloud-init's reader prunes the documents that it finds inside.
    if !CloudInit.recognises(&text) {
        prune_documents(&mut text.documents, &mut pruned);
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
fn render<'a>(template: &Template, choice: &Choice, given: &Given<'a>) -> (Given<'a>, usize) {
    let source: Arc<Source> = template.render(choice);
    let (parsed, values) = read_and_count(&source, Layer::Cluster);
    let (documents, fault) = match parsed {
        Ok(documents) => (documents, None),
        Err(fault) => (Vec::new(), Some(fault)),
    };
    let cost = values.max(given.source.text().len() / 8);
    let (input, options, files, catalogs) = (given.input, given.options, given.files, given.catalogs);
    (Given { input, source, documents, fault, options, files, catalogs }, cost)
}

/// The first text that resolves, with the findings that the texts agree on. `None` if the input is no template after all.
fn read_each<'a>(
    template: &Template,
    choices: &'a [Choice],
    given: &Given,
    stage: Stage,
) -> Option<(Reading, Vec<Ballot<'a>>)> {
    let (mut ballots, mut main, mut spent) = (Vec::new(), None::<Reading>, 0);
    for choice in choices.iter().take(MAX_READINGS) {
        let (text, cost) = render(template, choice, given);
        if choice.is_full && is_never_template(&text) {
            return None;
        }
        let reading = stage(text);
        ballots.push(Ballot::new(template, choice, &reading.0, open_version::guess_of(&reading, given.options)));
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
    Some(((resolution, reader), ballots))
}

/// A text may be empty where the whole file is one branch. One that is faulty then has more to say.
fn progress(resolution: &Resolution) -> (bool, bool) {
    (resolution.resolved.is_some(), resolution.findings.iter().all(|finding| *finding.code != UNKNOWN_INPUT))
}

/// Each error is tried on other versions in the first text that drew it.
fn doubt_versions(findings: &mut [Finding], template: &Template, ballots: &[Ballot], given: &Given, stage: Stage) {
    let mut errors: Vec<Finding> = findings.iter().filter(|finding| finding.is_error()).cloned().collect();
    let mut spent = 0;
    for ballot in ballots {
        let own: Vec<Finding> = errors.extract_if(.., |error| ballot.draws(error)).collect();
        if let Some(guess) = ballot.guess
            && !own.is_empty()
        {
            let (text, cost) = render(template, ballot.choice, given);
            spent += cost * VERSIONS_TRIED;
            if spent > MAX_VALUES {
                return;
            }
            open_version::doubts(own, &ballot.findings, guess, &text, stage).soften(findings);
        }
    }
}

/// In a cloud-init file, a `$` outside of Kubernetes' own files is most likely the shell's.
fn first_tag(template: &Template, given: &Given, resolution: &Resolution) -> Option<Range<usize>> {
    let group = resolution.resolved.as_ref().and_then(|resolved| resolved.groups.first());
    let (Some(group), true) = (group, CloudInit.recognises(given)) else { return template.tags().next() };
    let mut configs = Vec::new();
    for (_, file) in group.files.iter() {
        if let Content::Text(source) = &file.content
            && source.text().contains("apiVersion")
            && !source.text().starts_with("#!")
        {
            configs.push(source.place(0..source.text().len()).bytes());
        }
    }
    let is_shells = |tag: &Range<usize>| {
        given.source.text()[tag.clone()].starts_with('$') && !configs.iter().any(|bytes| bytes.contains(&tag.start))
    };
    template.tags().find(|tag| !is_shells(tag))
}

fn notices(template: &Template, first: Option<Range<usize>>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(first) = first {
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
