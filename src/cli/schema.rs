//! `burgee schema`

use std::collections::BTreeSet;

use super::catalog::catalogs;
use super::codes::all_codes;
use super::output::{self, CannotRun, Outcome, Status};
use crate::catalog::{Catalogs, Component, Program, Topic, Version};
use crate::finding::did_you_mean;
use crate::inputs::cluster::json_schema;

/// Print a JSON Schema of the cluster file or of another kind, with which an editor completes keys, flags and fields
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee schema > burgee.schema.json
  burgee schema --kubernetes 1.33 > burgee.schema.json
  burgee schema --kind Policy > audit-policy.schema.json")]
pub struct Args {
    /// The version whose flags, gates and fields to offer [default: the newest that the catalog knows in full]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Version>,
    /// In place of the cluster file, a kind such as Policy, EncryptionConfiguration or KubeletConfiguration
    #[arg(long)]
    kind: Option<String>,
}

pub fn run(args: &Args) -> Outcome {
    let catalogs = catalogs();
    if let Some(version) = args.kubernetes {
        if version.major != 1 || version.series() < Catalogs::OLDEST {
            let error = CannotRun::new(format!("burgee does not know Kubernetes {}", version.series()));
            return Err(error.hint(format!("it reads {} and later", Catalogs::OLDEST)));
        }
        if !catalogs.component(Component::Kubelet, version).is_complete(Topic::Flag, version) {
            let minor = version.series();
            output::say(&format!("note: the catalog may lack names of {minor}, so the schema refuses none\n"));
        }
    }
    let schema = match &args.kind {
        Some(kind) => of_kind(catalogs, kind, args.kubernetes)?,
        None => text(catalogs, args.kubernetes),
    };
    output::print(&schema)?;
    Ok(Status::Fine)
}

fn of_kind(catalogs: Catalogs, kind: &str, version: Option<Version>) -> Result<String, CannotRun> {
    let version = version.unwrap_or_else(|| catalogs.newest(Program::NamedFiles).first_release());
    let mut kinds: BTreeSet<&str> = BTreeSet::new();
    for program in Program::all_and_named_files() {
        let facts = catalogs.program(program, version);
        if let Some(schema) = facts.json_schema(kind, version) {
            return Ok(format!("{schema}\n"));
        }
        // A scheduler plugin's arguments are no file.
        kinds.extend(facts.schemas.iter().map(|schema| schema.kind).filter(|kind| !kind.ends_with("Args")));
    }
    let error = CannotRun::new(format!("Kubernetes {} reads no file of the kind `{kind}`", version.series()));
    let guess = did_you_mean(kind, kinds.iter().copied());
    Err(error.hint(guess.unwrap_or_else(|| format!("the kinds are {}", Vec::from_iter(kinds).join(", ")))))
}

/// On one line: it is for programs, and indenting would double its size.
pub fn text(catalogs: Catalogs, version: Option<Version>) -> String {
    format!("{}\n", json_schema(catalogs, version, &all_codes()))
}
