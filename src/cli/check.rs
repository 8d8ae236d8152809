//! `burgee check`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::discover;
use super::disk::or_current;
use super::input::{InputArgs, name_of, status_of};
use super::output::{self, CannotRun, Outcome, Status};
use crate::finding::{Finding, Severity};
use crate::inputs::sniff;
use crate::report::{self, Checked};
use crate::source::printable;

/// Find settings that will not take effect, or that stop a component
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee check cluster.yaml
  burgee check . --deny warnings
  burgee check prod.yaml staging.yaml --format sarif > burgee.sarif
  burgee check kubeadm.yaml --patches patches/ --kubernetes 1.34.3
  kubectl -n kube-system get configmap kubeadm-config -o yaml | burgee check -
  burgee check inventory/prod --kubespray ~/kubespray")]
pub struct Args {
    /// Cluster files, files of kubeadm, Cluster API, kind or cloud-init and their templates, Kubespray inventories,
    /// aks-engine models, or folders to find them in; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    /// `sarif` is for code scanning, and `github` annotates a pull request from GitHub Actions
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with 1 for these findings too, as for errors
    #[arg(long, value_enum, value_name = "FINDINGS")]
    deny: Option<Denied>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Denied {
    Warnings,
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
    let mut found = Vec::new();
    for (index, path) in args.inputs.iter().enumerate() {
        if path != "-" && path.is_dir() && !discover::is_inventory(path) {
            found.extend(check_folder(path, &args.input)?);
            continue;
        }
        let resolution = if args.inputs.len() == 1 { args.input.load_only(path)? } else { args.input.load(path)? };
        found.push((name_of(path).to_owned(), resolution.findings));
        if index + 1 == args.inputs.len() {
            // The process is about to end, which frees a large cluster faster.
            std::mem::forget(resolution.resolved);
        }
    }
    let (names, findings): (Vec<PathBuf>, Vec<Vec<Finding>>) = found.into_iter().unzip();
    let mut checked: Vec<_> = names.iter().zip(findings).map(|(input, findings)| Checked { input, findings }).collect();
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
    let has_warning = findings.iter().any(|finding| finding.severity == Severity::Warning);
    Ok(if has_warning && args.deny == Some(Denied::Warnings) { Status::Failed } else { status_of(&findings) })
}

/// Each input in a folder, with its findings.
fn check_folder(folder: &Path, options: &InputArgs) -> Result<Vec<(PathBuf, Vec<Finding>)>, CannotRun> {
    let mut found = Vec::new();
    for path in discover::inputs_in(folder)? {
        let path = or_current(&path).to_owned();
        let findings = options.load(&path)?.findings;
        if !sniff::is_no_input(&findings) {
            found.push((path, findings));
        }
    }
    if found.is_empty() {
        // The reader of inventories can say best what one lacks.
        let has_variables = ["group_vars", "host_vars"].iter().any(|name| folder.join(name).is_dir());
        let findings = if has_variables { options.load(folder)?.findings } else { vec![sniff::none_found(folder)] };
        return Ok(vec![(folder.to_owned(), findings)]);
    }
    let inputs = report::count(found.len(), "input");
    output::progress(&format!("found {inputs} in {}\n", printable(&folder.to_string_lossy())));
    if output::is_verbose() {
        found.iter().for_each(|(path, _)| output::say(&format!("  {}\n", printable(&path.to_string_lossy()))));
    }
    Ok(found)
}
