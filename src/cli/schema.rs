//! `burgee schema`

use super::catalog::catalogs;
use super::codes::all_codes;
use super::output::{self, CannotRun, Outcome, Status};
use crate::catalog::{Catalogs, Component, Topic, Version};
use crate::inputs::cluster::json_schema;

/// Print a JSON Schema of the cluster file, with which an editor completes keys, flags and fields
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee schema > burgee.schema.json
  burgee schema --kubernetes 1.33 > burgee.schema.json")]
pub struct Args {
    /// The version whose flags, gates and fields to offer [default: the newest that the catalog knows in full]
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Version>,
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
    output::print(&text(catalogs, args.kubernetes))?;
    Ok(Status::Fine)
}

/// On one line: it is for programs, and indenting would double its size.
pub fn text(catalogs: Catalogs, version: Option<Version>) -> String {
    format!("{}\n", json_schema(catalogs, version, &all_codes()))
}
