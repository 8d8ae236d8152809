//! `burgee catalog show`

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::words::{self, BOLD};
use super::{catalogs, program_parser, topics};
use crate::catalog::{Description, Facts, Minor, Program, Topic};
use crate::cli::output::{self, CannotRun, Format, Outcome};
use crate::finding::did_you_mean;
use crate::source::dotted;

/// Give the type, default and history of a flag, gate, field or plugin
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee catalog show pod-eviction-timeout
  burgee catalog show max-pods kubelet")]
// Here `-v` is the components' flag, to be looked up. So this stands in for burgee's own, without the letter.
#[command(arg = clap::Arg::new("verbose").long("verbose").action(clap::ArgAction::SetTrue).hide(true))]
pub struct Args {
    /// Such as max-pods, MemoryQoS, NodeRestriction, networking.podSubnet or rules.omitStages
    #[arg(allow_hyphen_values = true)]
    name: String,
    /// Only in this component, or in the files that flags name
    #[arg(value_parser = program_parser())]
    component: Option<Program>,
}

/// Minors in a row that describe a name alike.
struct Span {
    first: Minor,
    last: Minor,
    description: Description,
    evidence: Vec<(Minor, &'static str)>,
}

pub fn run(args: &Args, format: Format) -> Outcome {
    let catalogs = catalogs();
    let wanted = args.name.trim_start_matches(['-', '/', '.']);
    let (mut entries, mut known) = (Vec::new(), BTreeSet::new());
    let mut sections: Vec<(Vec<&str>, (String, String))> = Vec::new();
    for program in Program::all_and_named_files().filter(|program| args.component.is_none_or(|only| only == *program)) {
        let minors: Vec<&Facts> = catalogs.every_minor(program).collect();
        let names = |facts: &&'static Facts| {
            topics().flat_map(|t| facts.names(t).map(move |name| (t, name))).collect::<Vec<_>>()
        };
        let names: BTreeSet<(Topic, &str)> = minors.iter().flat_map(names).collect();
        known.extend(names.iter().filter_map(|(_, name)| name.rsplit('/').next()));
        for (topic, name) in names.into_iter().filter(|&(topic, name)| is_meant(topic, name, wanted)) {
            let history = history(&minors, topic, name);
            entries.push(entry(&minors, topic, name, &history));
            let section = (format!("{topic} {}", words::spelled(topic, name)), body(&minors, topic, name, &history));
            match sections.iter_mut().find(|(_, same)| *same == section) {
                Some((programs, _)) => programs.push(program.name()),
                None => sections.push((vec![program.name()], section)),
            }
        }
    }
    if entries.is_empty() {
        let hint = did_you_mean(wanted, known);
        let owner = args.component.map_or("the catalog", Program::name);
        let error = CannotRun::new(format!("{owner} has no flag, gate, field or plugin `{wanted}`"));
        return Err(error.hint(hint.unwrap_or_else(|| "`burgee catalog list COMPONENT` lists them".into())));
    }
    let text = |(programs, (title, body)): &(Vec<&str>, _)| {
        format!("{BOLD}{title}{BOLD:#} of {}\n{body}", programs.join(", "))
    };
    output::answer(format, &sections.iter().map(text).collect::<Vec<_>>().join("\n"), json!({"entries": entries}))
}

/// A field is meant by the end of its path, written with dots or slashes.
fn is_meant(topic: Topic, name: &str, wanted: &str) -> bool {
    match topic {
        Topic::Flag => name == wanted.replace('_', "-"),
        Topic::Field => {
            let path = name.replace("/*", "");
            !name.ends_with('*') && path.strip_suffix(&wanted.replace('.', "/")).is_some_and(|rest| rest.ends_with('/'))
        }
        _ => name == wanted,
    }
}

fn history(minors: &[&Facts], topic: Topic, name: &str) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for facts in minors {
        let Some(description) = facts.describe(topic, name) else { continue };
        let evidence = (facts.minor, words::evidence(facts, topic, name));
        match spans.last_mut() {
            Some(span) if span.last.next() == facts.minor && span.description == description => {
                span.last = facts.minor;
                span.evidence.push(evidence);
            }
            _ => spans.push(Span { first: facts.minor, last: facts.minor, description, evidence: vec![evidence] }),
        }
    }
    spans
}

/// The newest facts that have the name, and the key of its notes.
fn notes_key<'a>(minors: &[&'a Facts], topic: Topic, name: &str) -> Option<(&'a Facts, String)> {
    let facts = *minors.iter().rfind(|facts| facts.knows(topic, name))?;
    let skipped = if facts.program == Program::Kubeadm { 1 } else { 2 };
    match topic {
        Topic::Flag => Some((facts, name.to_owned())),
        Topic::Field => Some((facts, name.split('/').skip(skipped).flat_map(|key| ["/", key]).collect())),
        _ => None,
    }
}

/// What else there is to say: each with its JSON key, its value and a line of text.
fn remarks(minors: &[&Facts], topic: Topic, name: &str) -> Vec<(&'static str, Json, String)> {
    let mut remarks = Vec::new();
    let gone = minors.last().and_then(|newest| newest.absence(topic, name));
    remarks.extend(gone.map(|gone| ("removedBy", gone.minor().to_string().into(), gone.to_string())));
    let Some((facts, key)) = notes_key(minors, topic, name) else { return remarks };
    let notes = facts.notes(&key);
    if let Some(pointer) = facts.field_of(&key) {
        remarks.push(("field", pointer.into(), format!("equals the config field `{}`", dotted(pointer))));
    }
    if let Some(flag) = facts.flag_of(&key) {
        remarks.push(("flag", flag.name.into(), format!("equals the flag `{}`", flag.name)));
    }
    if notes.ignored_with_config {
        remarks.push(("ignoredWithConfig", true.into(), "ignored once `config` is given".into()));
    }
    if let Some(since) = notes.inert_since.map(|minor| Minor(facts.minor.0, minor)) {
        remarks.push(("inertSince", since.to_string().into(), format!("does nothing from {since}")));
    }
    remarks.extend(notes.path.map(|path| ("path", path.name().into(), path.name().replace('-', " the named "))));
    remarks.extend(notes.replacement.map(|hint| ("replacement", hint.into(), format!("hint: {hint}"))));
    remarks
}

fn entry(minors: &[&Facts], topic: Topic, name: &str, history: &[Span]) -> Json {
    let span = |span: &Span| {
        let evidence: BTreeMap<_, _> = span.evidence.iter().map(|(minor, how)| (minor.to_string(), how)).collect();
        let versions = json!({"from": span.first.to_string(), "to": span.last.to_string(), "evidence": evidence});
        words::joined(json!(span.description), versions)
    };
    let own = json!({"component": minors[0].program.name(), "history": history.iter().map(span).collect::<Vec<_>>()});
    let remarks = remarks(minors, topic, name).into_iter().map(|(key, value, _)| (key, value)).collect();
    words::joined(words::joined(words::identity(topic, name), own), remarks)
}

fn body(minors: &[&Facts], topic: Topic, name: &str, history: &[Span]) -> String {
    let row = |span: &Span| {
        let runs = span.evidence.chunk_by(|a, b| a.1 == b.1).filter(|run| matches!(run[0].1, "read" | "assumed"));
        let told =
            |run: &[(Minor, &str)]| format!(" ({} for {})", run[0].1, words::span(run[0].0, run[run.len() - 1].0));
        (words::span(span.first, span.last), words::summary(&span.description) + &runs.map(told).collect::<String>())
    };
    let remarks: String = remarks(minors, topic, name).into_iter().map(|(_, _, line)| format!("  {line}\n")).collect();
    words::columns(&history.iter().map(row).collect::<Vec<_>>()) + &remarks
}
