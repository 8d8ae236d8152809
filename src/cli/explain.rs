//! `burgee explain`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::input::{InputArgs, show_findings};
use super::output::{self, CannotRun, Format, Outcome};
use crate::explain::{self, NoMatch, Query};
use crate::model::Target;

/// Show the values that will run, where each came from, and what it beat
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee explain cluster.yaml
  burgee explain cluster.yaml kubelet max-pods --node gpu1
  burgee explain cluster.yaml host vm.max_map_count
  burgee explain kubeadm.yaml kube-apiserver --all --format json")]
pub struct Args {
    /// A cluster file, a file of kubeadm, Cluster API, kind, cloud-init or aks-engine, or a Kubespray inventory; `-` is standard input
    #[arg(value_name = "INPUT")]
    path: PathBuf,
    #[arg(value_parser = PossibleValuesParser::new(Target::all().map(Target::name))
        .try_map(|name| Target::named(&name).ok_or("not a component")))]
    component: Option<Target>,
    /// A flag without its dashes, a config field, a feature gate, a sysctl or a registry
    setting: Option<String>,
    /// Show only this node; may be repeated
    #[arg(long = "node", value_name = "NAME")]
    nodes: Vec<String>,
    /// Add the defaults that nothing touched
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    input: InputArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Outcome {
    let loaded = args.input.load_only(&args.path)?;
    let status = show_findings(&loaded.findings);
    let Some(resolved) = &loaded.resolved else { return Ok(status) };
    let query = Query {
        component: args.component,
        setting: args.setting.clone(),
        nodes: args.nodes.clone(),
        all: args.all,
        by_node: matches!(args.format, Format::Json) || args.setting.is_some() || !args.nodes.is_empty(),
    };
    let explanation = explain::explain(resolved, &query)
        .map_err(|NoMatch { message, hint }| hint.into_iter().fold(CannotRun::new(message), CannotRun::hint))?;
    match args.format {
        Format::Json => output::print_json(&explanation)?,
        Format::Text => output::print(&explain::to_table(&explanation))?,
    }
    Ok(status)
}
