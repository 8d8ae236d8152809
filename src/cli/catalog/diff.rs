//! `burgee catalog diff`

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::words::{self, BOLD};
use super::{catalogs, program_parser, topic_parser};
use crate::catalog::{Difference, Program, Topic, Version};
use crate::cli::output::{self, CannotRun, Format, Outcome};

/// Say what is added, removed or changed between two versions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee catalog diff 1.33 1.34
  burgee catalog diff 1.33 1.34 kube-apiserver --topic flag")]
pub struct Args {
    /// A version of Kubernetes, or of etcd
    from: Version,
    to: Version,
    #[arg(value_parser = program_parser())]
    component: Option<Program>,
    /// Only this kind of name
    #[arg(long, value_parser = topic_parser())]
    topic: Option<Topic>,
}

pub fn run(args: &Args, format: Format) -> Outcome {
    let catalogs = catalogs();
    let programs: Vec<Program> = match args.component {
        Some(program) => vec![program],
        None => Program::all().filter(|program| words::has_version(*program, args.from)).collect(),
    };
    if programs.is_empty() {
        let error = CannotRun::new(format!("{} is no version of Kubernetes or etcd", args.from.series()));
        return Err(error.hint("`burgee catalog versions` lists them"));
    }
    let (mut caveats, mut changes) = (BTreeSet::new(), Vec::new());
    // Components share most gates and many flags, so each row is told once, under all that it holds for.
    let mut rows: BTreeMap<_, Vec<Program>> = BTreeMap::new();
    for program in programs {
        let from = words::nearest_facts(catalogs, program, args.from)?;
        let to = words::nearest_facts(catalogs, program, args.to)?;
        caveats.extend(words::caveat(from, args.from).into_iter().chain(words::caveat(to, args.to)));
        for difference in from.differences(to).iter().filter(|d| args.topic.is_none_or(|only| only == d.topic)) {
            let Difference { topic, name, from, to, uncertain } = difference;
            let change = json!({
                "component": program.name(), "change": verb(difference), "from": from, "to": to, "uncertain": uncertain,
            });
            changes.push(words::joined(words::identity(*topic, name), change));
            rows.entry((*topic, row(difference))).or_default().push(program);
        }
    }
    caveats.iter().for_each(|caveat| output::say(&format!("note: {caveat}\n")));
    let mut sections: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((topic, row), programs) in rows {
        sections.entry((topic, programs)).or_default().push(row);
    }
    let section = |((topic, programs), rows): (&(Topic, Vec<Program>), &Vec<_>)| {
        let names: Vec<&str> = programs.iter().map(|program| program.name()).collect();
        format!("{BOLD}{}: {topic}s{BOLD:#}\n{}", names.join(", "), words::columns(rows))
    };
    let text = sections.iter().map(section).collect::<Vec<_>>().join("\n");
    let (from, to) = (args.from.series().to_string(), args.to.series().to_string());
    let text = if text.is_empty() { format!("no differences between {from} and {to}\n") } else { text };
    output::answer(format, &text, json!({"from": from, "to": to, "changes": changes}))
}

fn verb(difference: &Difference) -> &'static str {
    match (&difference.from, &difference.to) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn row(difference: &Difference) -> (String, String) {
    let sides: Vec<String> = difference.from.iter().chain(&difference.to).map(words::summary).collect();
    let doubt = if difference.uncertain { " (uncertain)" } else { "" };
    let name = words::spelled(difference.topic, difference.name);
    (format!("{:7}  {name}", verb(difference)), sides.join(" -> ") + doubt)
}
