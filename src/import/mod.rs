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
mod notes;
mod pod;
mod values;
mod withheld;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use images::leave_image_to_kubeadm;
pub use notes::CODES;

use self::draft::Draft;
use self::notes::Notes;
use crate::catalog::{Catalogs, Component};
use crate::finding::{Finding, Severity};
use crate::inputs::{self, Given, Input, Options, Reader, Reading, Resolution};
use crate::model::{Group, Mends, Resolved};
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
    import_reading(inputs::read(input, options, files, catalogs), input, output, options, files, catalogs)
}

/// Likewise, for an input that [`inputs::read`] has read.
pub fn import_reading(
    (first, reader): Reading,
    input: Input,
    output: &Path,
    options: &Options,
    files: &dyn Files,
    catalogs: Catalogs,
) -> Imported {
    let (Some(as_written), Some(reader)) = (&first.resolved, reader) else {
        return Imported { text: None, findings: first.findings };
    };
    if as_written.cluster.is_some() {
        return Imported { text: None, findings: vec![notes::already_a_cluster_file(input.path())] };
    }
    let mut mends = Mends::default();
    let mended = inputs::mend(&*reader, Given::new(input, options, files, catalogs), as_written, &mut mends);
    let Resolution { resolved, mut findings } = mended.unwrap_or(first);
    findings.iter_mut().for_each(|finding| finding.respell(|hint| reader.spell(hint)));
    let Some(resolved) = resolved else { return Imported { text: None, findings } };
    let mut imported = as_meant(&resolved, &*reader, mends, output).finish();
    // These say what the input's own tool drops. They no longer stop anything.
    let is_told = |finding: &Finding| imported.findings.iter().any(|own| notes::repeats(finding, own));
    findings.retain(|finding| finding.severity != Severity::Note && !is_told(finding));
    imported.findings.extend(findings.into_iter().map(|finding| Finding { severity: Severity::Warning, ..finding }));
    Imported { findings: crate::report::select(imported.findings, &[], &[]), ..imported }
}

/// A draft with the values that the input's groups were meant to have.
fn as_meant<'a>(source: &'a Resolved, reader: &dyn Reader, mends: Mends, output: &'a Path) -> Draft<'a> {
    let mut notes = Notes::default();
    notes.tell_mends(mends);
    let mut groups = source.handover.groups.as_ref().unwrap_or(&source.groups).clone();
    for (component, settings) in groups.iter_mut().flat_map(|group| &mut group.components) {
        *settings = Arc::new(intent::restore(reader, *component, settings, source.catalogs, &mut notes));
    }
    let mut shared = BTreeMap::new();
    if source.handover.shares_kubelet_config
        && let Some(kubelet) = groups.first().and_then(|group| group.components.get(&Component::Kubelet))
    {
        shared.insert(Component::Kubelet, Arc::new(intent::without_node_flags(kubelet, source.catalogs, &mut notes)));
    }
    Draft::new(source, groups, shared, false, output, notes)
}

/// The cluster file for nodes that run: every value stays as it is, right or wrong.
///
/// `shared` is what kubeadm's ConfigMaps give a control-plane node. It becomes the cluster's layer.
pub fn describe(running: &Resolved, shared: &Group, output: &Path) -> Imported {
    Draft::new(running, running.groups.clone(), shared.components.clone(), true, output, Notes::default()).finish()
}
