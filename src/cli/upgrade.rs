//! `burgee upgrade`

use std::path::PathBuf;

use super::input::{load_cluster_file, status_of};
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{self, Format, Outcome, Status};
use super::plan_text;
use super::rollout::RolloutArgs;
use crate::finding::Severity;
use crate::observe::{Scope, Survey};
use crate::plan::upgrade::Rounds;
use crate::remote::Fleet;
use crate::resolve::Resolved;

/// Move the cluster to the file's version, one minor at a time
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee upgrade cluster.yaml --dry-run
  burgee upgrade cluster.yaml
  burgee upgrade cluster.yaml --pool controlPlane")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Show the plan, and change nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    #[command(flatten)]
    rollout: RolloutArgs,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let scope = args.nodes.scope(cluster_of(&resolved))?;
    if args.dry_run {
        let transport = args.nodes.ssh.transport()?;
        return upgrade(args, &resolved, &scope, &nodes::fleet(&transport, &resolved, &scope)?);
    }
    args.nodes.under_lock(&resolved, &scope, |fleet| upgrade(args, &resolved, &scope, fleet))
}

fn upgrade(args: &Args, resolved: &Resolved, scope: &Scope, fleet: &Fleet) -> Outcome {
    let cluster = cluster_of(resolved);
    let mut rounds = Rounds::default();
    let mut next = || {
        let mut plan = rounds.plan(resolved, cluster, Survey::read(fleet, resolved, cluster, scope)?, scope);
        let is_ignored = |code: &str| resolved.ignores.iter().any(|it| it.code == code);
        plan.findings.retain(|finding| finding.severity != Severity::Note || !is_ignored(finding.code.name));
        Ok(plan)
    };
    let plan = match next().and_then(|plan| super::review::first(plan, fleet, resolved)) {
        Ok(plan) => plan,
        Err::<_, Vec<_>>(errors) => return nodes::unreachable(&errors),
    };
    if !args.dry_run {
        return args.rollout.carry_out_in_rounds(&plan, fleet, cluster, next);
    }
    match args.rollout.format {
        Format::Json => output::print_json(&plan.to_json())?,
        Format::Text => output::print(&plan_text::to_text(&plan))?,
    }
    Ok(status_of(&plan.findings))
}
