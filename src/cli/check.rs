//! `burgee check`

use std::collections::HashMap;
use std::path::PathBuf;

use super::input::{InputArgs, name_of, status_of};
use super::output::{self, Outcome};
use crate::report::{self, Checked};

/// Find settings that will not take effect, or that stop a component
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee check cluster.yaml
  burgee check prod.yaml staging.yaml --format sarif > burgee.sarif
  burgee check kubeadm.yaml --patches patches/ --kubernetes 1.34.3
  kubectl -n kube-system get configmap kubeadm-config -o yaml | burgee check -
  burgee check inventory/prod --kubespray ~/kubespray")]
pub struct Args {
    /// Cluster files, kubeadm files, Kubespray inventories or aks-engine models; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    /// `sarif` is for code scanning, and `github` annotates a pull request from GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

pub fn run(args: &Args) -> Outcome {
    let mut checked = Vec::new();
    for (index, path) in args.inputs.iter().enumerate() {
        let resolution = args.input.load(path)?;
        checked.push(Checked { input: name_of(path), findings: resolution.findings });
        if index + 1 == args.inputs.len() {
            // The process is about to end, which frees a large cluster faster.
            std::mem::forget(resolution.resolved);
        }
    }
    let mut real_paths: HashMap<PathBuf, PathBuf> = HashMap::new();
    Checked::join_shared(&mut checked, |path| {
        let real = || path.canonicalize().unwrap_or_else(|_| path.to_owned());
        real_paths.entry(path.to_owned()).or_insert_with(real).clone()
    });
    let findings: Vec<_> = checked.iter().flat_map(|it| &it.findings).cloned().collect();
    let (summary, folder) = (report::summary(&findings), std::env::current_dir().unwrap_or_default());
    match args.format {
        Format::Text => output::print(&format!("{}{summary}\n", report::to_text(&findings)))?,
        Format::Json => output::print_json(&report::to_json(&findings))?,
        Format::Sarif => output::print_json(&report::to_sarif(&checked, &folder))?,
        Format::Github => output::print(&format!("{}{summary}\n", report::to_github(&checked, &folder)))?,
    }
    Ok(status_of(&findings))
}
