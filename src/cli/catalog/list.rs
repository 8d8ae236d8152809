//! `burgee catalog list` and `burgee catalog versions`

use serde_json::json;

use super::words::{self, BOLD};
use super::{catalogs, program_parser, topic_parser, topics};
use crate::catalog::{Facts, Program, Topic, Version};
use crate::cli::output::{self, Format, Outcome};

/// List what one version of a component accepts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee catalog list kube-apiserver
  burgee catalog list kubelet 1.34 --topic field")]
pub struct Args {
    #[arg(value_parser = program_parser())]
    component: Program,
    /// The component's own version [default: the newest]
    version: Option<Version>,
    /// Only this kind of name
    #[arg(long, value_parser = topic_parser())]
    topic: Option<Topic>,
}

pub fn run(args: &Args, format: Format) -> Outcome {
    let catalogs = catalogs();
    let version = args.version.unwrap_or_else(|| catalogs.newest(args.component).first_release());
    let facts = words::nearest_facts(catalogs, args.component, version)?;
    if let Some(caveat) = words::caveat(facts, version) {
        output::say(&format!("note: {caveat}\n"));
    }
    let (mut text, mut entries) = (Vec::new(), Vec::new());
    for topic in topics().filter(|topic| args.topic.is_none_or(|only| only == *topic)) {
        let mut rows = Vec::new();
        for (name, description) in facts.names(topic).filter_map(|name| Some((name, facts.describe(topic, name)?))) {
            let evidence = words::evidence(facts, topic, name);
            let doubt = if evidence == "assumed" { " (uncertain)" } else { "" };
            rows.push((words::spelled(topic, name), words::summary(&description) + doubt));
            let entry = words::joined(words::identity(topic, name), json!(description));
            entries.push(words::joined(entry, json!({"evidence": evidence})));
        }
        if !rows.is_empty() {
            text.push(format!("{BOLD}{} {}: {topic}s{BOLD:#}\n{}", facts.program, facts.minor, words::columns(&rows)));
        }
    }
    if text.is_empty() {
        text.push(format!("{} {} has none\n", facts.program, facts.minor));
    }
    output::answer(format, &text.join("\n"), words::joined(words::basis_json(facts), json!({"entries": entries})))
}

pub fn versions(format: Format) -> Outcome {
    let catalogs = catalogs();
    let mut tables: Vec<(Vec<&str>, String)> = Vec::new();
    for program in Program::all() {
        let row = |facts: &Facts| (facts.minor.to_string(), words::basis_text(facts.basis));
        let table = words::columns(&catalogs.every_minor(program).map(row).collect::<Vec<_>>());
        match tables.iter_mut().find(|(_, same)| *same == table) {
            Some((programs, _)) => programs.push(program.name()),
            None => tables.push((vec![program.name()], table)),
        }
    }
    let text: Vec<_> =
        tables.iter().map(|(names, table)| format!("{BOLD}{}{BOLD:#}\n{table}", names.join(", "))).collect();
    let all: Vec<_> = Program::all().flat_map(|program| catalogs.every_minor(program)).map(words::basis_json).collect();
    output::answer(format, &text.join("\n"), json!({"versions": all}))
}
