//! Reads, resolves and checks an input.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::codes::all_codes;
use super::disk::{Disk, note_input, read_limited};
use super::handed_over::{HandedOver, SecretArgs};
use super::output::{self, CannotRun, Status};
use super::unused_options::Watched;
use crate::catalog::Version;
use crate::check::FILE_NOT_SEEN;
use crate::finding::Finding;
use crate::inputs::{self, Input, Options, Resolution};
use crate::model::Resolved;
use crate::remote::at_home;
use crate::report;
use crate::source::Files;

#[derive(Default, clap::Args)]
pub struct InputArgs {
    /// The version of Kubernetes and kubeadm to judge by, in place of the input's own
    #[arg(long, value_name = "VERSION")]
    kubernetes: Option<Version>,
    /// kubeadm's patches folder, in place of the one that the input names
    #[arg(long, value_name = "DIR")]
    patches: Option<PathBuf>,
    /// A folder that stands for a node's `/`, with the files that the input names but does not place
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The Kubespray checkout that an inventory is run with
    #[arg(long, value_name = "DIR")]
    kubespray: Option<PathBuf>,
    /// Ansible's extra variables for an inventory: KEY=VALUE, YAML or @FILE
    #[arg(short = 'e', long = "extra-vars", value_name = "VARS")]
    extra_vars: Vec<String>,
    #[arg(skip)]
    files: HandedOver,
}

impl InputArgs {
    /// Reads an input, and hands it to a pure stage. `-` is standard input.
    pub fn read<T>(&self, path: &Path, stage: impl FnOnce(Input, &Options, &dyn Files) -> T) -> Result<T, CannotRun> {
        for folder in self.patches.iter().chain(&self.root).chain(&self.kubespray) {
            Disk.list(folder).map_err(|error| CannotRun::io("read", folder, &error))?;
        }
        let options = Options {
            kubernetes: self.kubernetes,
            patches: self.patches.clone(),
            root: self.root.clone(),
            kubespray: self.kubespray.clone(),
            extra_vars: self.extra_vars.clone(),
        };
        let bytes;
        let input = if Disk.is_folder(path) {
            Input::Folder(path)
        } else {
            // Standard input may be a file too.
            let named = if path == "-" { Path::new("/dev/stdin") } else { path };
            named.metadata().iter().for_each(note_input);
            let read =
                if path == "-" { read_limited(std::io::stdin()) } else { File::open(path).and_then(read_limited) };
            bytes = read.map_err(|error| CannotRun::io("read", path, &error))?;
            Input::File(name_of(path), &bytes)
        };
        Ok(stage(input, &options, &self.files))
    }

    /// The input as resolved, with the findings of every stage that are not ignored.
    pub fn load(&self, path: &Path) -> Result<Resolution, CannotRun> {
        self.read(path, |input, options, files| inputs::check(input, options, files, super::catalog::catalogs()))
            .map(selected)
    }

    /// Likewise for a command's only input, which every option must be meant for.
    pub fn load_only(&self, path: &Path) -> Result<Resolution, CannotRun> {
        self.read(path, |input, options, files| {
            let watched = Watched::new(files, options);
            let (resolution, reader) = inputs::read_and_check(input, options, &watched, super::catalog::catalogs());
            if let (Some(_), Some(reader)) = (&resolution.resolved, reader) {
                watched.warn_of_unused(&reader.kind(), &resolution.findings);
            }
            selected(resolution)
        })
    }
}

fn selected(Resolution { resolved, findings }: Resolution) -> Resolution {
    let ignores = resolved.as_ref().map_or(&[][..], |resolved| &resolved.ignores);
    Resolution { findings: report::select(findings, ignores, &all_codes()), resolved }
}

/// What findings call an input.
pub fn name_of(path: &Path) -> &Path {
    if path == "-" { Path::new("<stdin>") } else { path }
}

/// A cluster file that has no errors and whose secrets are all at hand. Its findings are shown on standard error.
pub fn load_cluster_file(path: &Path, secrets: &SecretArgs) -> Result<Option<Resolved>, CannotRun> {
    load_with(path, secrets, None, Purpose::Change)
}

/// Likewise, for a command that needs no secret's content.
pub fn load_without_secrets(path: &Path, secrets: &SecretArgs) -> Result<Option<Resolved>, CannotRun> {
    load_for_version(path, secrets, None)
}

/// Likewise, with another version of Kubernetes in place of the file's.
pub fn load_for_version(
    path: &Path,
    secrets: &SecretArgs,
    version: Option<Version>,
) -> Result<Option<Resolved>, CannotRun> {
    load_with(path, secrets, version, Purpose::Other)
}

/// Likewise, for a command that shows the settings and reaches no node.
pub fn load_for_review(path: &Path, secrets: &SecretArgs) -> Result<Option<Resolved>, CannotRun> {
    load_with(path, secrets, None, Purpose::Review)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Change,
    Review,
    Other,
}

fn load_with(
    path: &Path,
    secrets: &SecretArgs,
    kubernetes: Option<Version>,
    purpose: Purpose,
) -> Result<Option<Resolved>, CannotRun> {
    let input = InputArgs { kubernetes, files: secrets.read()?, ..InputArgs::default() };
    let Resolution { resolved, mut findings } = input.load(path)?;
    if let Some(cluster) = resolved.as_ref().and_then(|resolved| resolved.cluster.as_ref()) {
        input.files.check_all_used()?;
        if purpose == Purpose::Change {
            let refusals: Vec<Finding> = cluster.unread.iter().map(|unread| unread.refusal()).collect();
            findings.retain(|finding| finding.is_error() || refusals.iter().all(|it| it.code != finding.code));
            findings.extend(refusals);
        }
        if purpose != Purpose::Review {
            // Such a command opens those files on the nodes, or has nothing to do with them.
            findings.retain(|finding| *finding.code != FILE_NOT_SEEN);
        }
    }
    if resolved.as_ref().is_some_and(|resolved| resolved.cluster.is_none()) {
        let hint = format!("`burgee import {} -o cluster.yaml` makes one from it", path.display());
        return Err(CannotRun::new(format!("{} is not a cluster file", path.display())).hint(hint));
    }
    let nodes = resolved.iter().flat_map(|it| &it.cluster).flat_map(|cluster| &cluster.nodes);
    let read_by_ssh: BTreeSet<_> =
        nodes.flat_map(|it| it.ssh.identity_file.iter().chain(&it.ssh.config_file)).collect();
    read_by_ssh.into_iter().flat_map(|path| at_home(path).metadata()).for_each(|found| note_input(&found));
    Ok(if show_findings(&findings) == Status::Fine { resolved } else { None })
}

/// Shows findings on standard error, for a command whose data is something else.
pub fn show_findings(findings: &[Finding]) -> Status {
    if !findings.is_empty() {
        output::say(&report::to_text(findings));
    }
    status_of(findings)
}

pub fn status_of(findings: &[Finding]) -> Status {
    if findings.iter().any(Finding::is_error) { Status::Failed } else { Status::Fine }
}
