//! `burgee catalog`

mod diff;
mod learn;
mod list;
mod show;
mod words;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use learn::catalogs;

use super::output::{Format, Outcome};
use crate::catalog::{Program, Topic};

/// Look up flags, gates and fields: their types, defaults and history
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee catalog show pod-eviction-timeout
  burgee catalog list kubelet 1.34 --topic field
  burgee catalog diff 1.33 1.34 kube-apiserver
  burgee catalog learn /usr/bin/kubelet")]
pub struct Args {
    #[command(subcommand)]
    question: Question,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Question {
    Show(show::Args),
    List(list::Args),
    Diff(diff::Args),
    /// Say which versions the catalog has, and how each became known
    #[command(after_help = "Examples:
  burgee catalog versions
  burgee catalog versions --format json")]
    Versions,
    Learn(learn::Args),
}

pub fn run(args: &Args) -> Outcome {
    match &args.question {
        Question::Show(show) => show::run(show, args.format),
        Question::List(list) => list::run(list, args.format),
        Question::Diff(diff) => diff::run(diff, args.format),
        Question::Versions => list::versions(args.format),
        Question::Learn(learn) => learn::run(learn, args.format),
    }
}

/// A field's default is told with the field, and so is no topic of its own here.
fn topics() -> impl Iterator<Item = Topic> {
    Topic::ALL.into_iter().filter(|topic| *topic != Topic::ConfigDefault)
}

fn topic_parser() -> impl TypedValueParser<Value = Topic> {
    PossibleValuesParser::new(topics().map(Topic::name)).try_map(|name| Topic::named(&name).ok_or("no such topic"))
}

fn program_parser() -> impl TypedValueParser<Value = Program> {
    let names = PossibleValuesParser::new(Program::all_and_named_files().map(Program::name));
    names.try_map(|name| Program::named(&name).ok_or("no such component"))
}
