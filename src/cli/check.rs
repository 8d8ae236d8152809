//! `burgee check`

use std::path::PathBuf;

use super::input::{InputArgs, status_of};
use super::output::{self, Format, Outcome};
use crate::report;

/// Find settings that will not take effect, or that stop a component
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee check cluster.yaml
  burgee check kubeadm.yaml --patches patches/ --kubernetes 1.34.3
  kubectl -n kube-system get configmap kubeadm-config -o yaml | burgee check -
  burgee check inventory/prod --kubespray ~/kubespray")]
pub struct Args {
    /// Cluster files, kubeadm files, Kubespray inventories or aks-engine models; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Outcome {
    let mut findings = Vec::new();
    for path in &args.inputs {
        findings.extend(args.input.load(path)?.findings);
    }
    match args.format {
        Format::Json => output::print_json(&report::to_json(&findings))?,
        Format::Text => output::print(&format!("{}{}\n", report::to_text(&findings), report::summary(&findings)))?,
    }
    Ok(status_of(&findings))
}
