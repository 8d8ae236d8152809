//! `burgee plan`

use std::path::{Path, PathBuf};

use super::destination::{Destination, PUBLIC, Replaces};
use super::input::{InputArgs, load_cluster_file, load_for_review, show_findings};
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{self, CannotRun, Outcome, Status};
use super::{plan_markdown, plan_text};
use crate::finding::Finding;
use crate::inputs::Resolution;
use crate::model::Resolved;
use crate::plan;
use crate::run::{self, Apply};

/// Show how the running cluster differs from a cluster file, and what `apply` would do
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee plan cluster.yaml
  burgee plan cluster.yaml --exit-code --pool gpu
  burgee plan cluster.yaml -o reviewed.json
  burgee plan cluster.yaml --against ../main/cluster.yaml --format markdown")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Exit with 3 if there are differences
    #[arg(long)]
    exit_code: bool,
    /// Save the plan, for `apply --plan`; `-` is standard output
    #[arg(short, long, value_name = "PLAN", conflicts_with = "against")]
    out: Option<PathBuf>,
    /// Compare with this earlier cluster file, and connect to nothing
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// `markdown` is for a pull request
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    nodes: NodeArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub fn run(args: &Args) -> Outcome {
    let load = if args.against.is_some() { load_for_review } else { load_cluster_file };
    let Some(resolved) = load(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let scope = args.nodes.scope(&resolved)?;
    let saved = args.out.as_deref().map(|out| Destination::new(out, Replaces::SavedPlan)).transpose()?;
    let plan = if let Some(path) = &args.against {
        let Some(old) = load_old(path)? else { return Ok(Status::Failed) };
        plan::against((&old, cluster_of(&old)), (&resolved, cluster_of(&resolved)), &scope.selected)
    } else {
        match run::plan(Apply::default(), &resolved, &scope, &args.nodes.ssh.transport()?) {
            Ok(plan) => plan,
            Err(error) => return Ok(nodes::say_error(&error)),
        }
    };
    match args.format {
        _ if saved.is_some_and(|it| it.file.is_none()) => output::say(&plan_text::to_text(&plan)),
        Format::Json if args.against.is_some() => output::print_json(&plan.to_offline_json())?,
        Format::Json => output::print_json(&plan.to_json())?,
        Format::Text => output::print(&plan_text::to_text(&plan))?,
        Format::Markdown => output::print(&plan_markdown::to_markdown(&plan))?,
    }
    if plan.findings.iter().any(Finding::is_error) {
        return Ok(Status::Failed);
    }
    if let Some(saved) = saved {
        saved.write(&format!("{:#}\n", plan.to_json()), PUBLIC)?;
    }
    Ok(match plan.is_empty() {
        true if plan.is_blind() => Status::Unreachable,
        false if args.exit_code => Status::Differs,
        _ => Status::Fine,
    })
}

/// The old file's faults may be what the new one mends, so they stop nothing unless it cannot be resolved.
fn load_old(path: &Path) -> Result<Option<Resolved>, CannotRun> {
    let Resolution { resolved, findings } = InputArgs::default().load(path)?;
    match &resolved {
        None => drop(show_findings(&findings)),
        Some(old) if old.cluster.is_none() => {
            return Err(CannotRun::new(format!("{} is not a cluster file", path.display())));
        }
        Some(_) => {}
    }
    Ok(resolved)
}
