//! Writes a cluster file that gives each node what another tool's input gives it.
//!
//! The cluster file's own resolver is the judge throughout: a file with the nodes alone shows what needs no saying,
//! and the finished file is resolved again and held against what was meant.

mod document;
mod draft;
mod frame;
mod images;
mod intent;
mod layers;
mod mend;
mod notes;
mod pod;
mod values;
mod withheld;
mod yaml;

use std::path::Path;

pub use images::leave_image_to_kubeadm;
pub use notes::CODES;

use self::draft::Draft;
use self::notes::Notes;
use crate::catalog::Catalogs;
use crate::finding::{Finding, Severity};
use crate::resolve::{self, Group, Input, InputKind, Options, Resolution, Resolved};
use crate::source::Files;

#[derive(Debug)]
pub struct Imported {
    /// `None` only if an error finding says why nothing could be made of the input.
    pub text: Option<String>,
    /// What was carried or left out, and what `check` says of the new file.
    pub findings: Vec<Finding>,
}

/// The cluster file for a foreign input. `output` is its name in findings.
pub fn import(input: Input, output: &Path, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Imported {
    let mut notes = Notes::default();
    let first = resolve::resolve(input, options, files, catalogs);
    let Resolution { resolved, mut findings } = match (input, &first.resolved) {
        (Input::File(path, _), Some(resolved)) if resolved.kind == InputKind::ClusterFile => {
            return Imported { text: None, findings: vec![notes::already_a_cluster_file(path)] };
        }
        (Input::File(path, bytes), Some(resolved)) if resolved.kind == InputKind::Kubeadm => {
            mend::resolve(path, bytes, resolved, options, files, &mut notes).unwrap_or(first)
        }
        _ => first,
    };
    let Some(resolved) = resolved else { return Imported { text: None, findings } };
    let mut imported = Draft::new(&resolved, None, output, notes).finish();
    // These say what the input's own tool drops. They no longer stop anything.
    let is_told = |finding: &Finding| imported.findings.iter().any(|own| notes::repeats(finding, own));
    findings.retain(|finding| finding.severity != Severity::Note && !is_told(finding));
    imported.findings.extend(findings.into_iter().map(|finding| Finding { severity: Severity::Warning, ..finding }));
    Imported { findings: crate::report::select(imported.findings, &[], &[]), ..imported }
}

/// The cluster file for nodes that run: every value stays as it is, right or wrong.
///
/// `shared` is what kubeadm's ConfigMaps give a control-plane node. It becomes the cluster's layer.
pub fn describe(running: &Resolved, shared: &Group, output: &Path) -> Imported {
    Draft::new(running, Some(shared), output, Notes::default()).finish()
}
