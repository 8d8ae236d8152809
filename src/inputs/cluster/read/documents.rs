//! Loads a cluster file and the files that it extends.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{local, shape};
use crate::finding::{Finding, MALFORMED};
use crate::inputs::cluster::codes::{EXTENDS_LOOP, INVALID_SETTING};
use crate::source::{Files, Layer, Origin, Source, Tree};

pub const API_VERSION: &str = "burgee/v1";
const MAX_EXTENDS_DEPTH: usize = 16;
const MAX_EXTENDS_FILES: usize = 10_000;

/// The file's document and those that it extends, weakest first. `None` if one of them cannot be read.
pub fn load(
    source: &Arc<Source>,
    documents: Vec<Tree>,
    files: &dyn Files,
    findings: &mut Vec<Finding>,
) -> Option<Vec<Tree>> {
    let mut loader = Loader { files, findings, chain: Vec::new(), finished: HashSet::new(), loaded: Vec::new() };
    loader.load(source, documents)?;
    Some(loader.loaded)
}

struct Loader<'a> {
    files: &'a dyn Files,
    findings: &'a mut Vec<Finding>,
    /// The files being loaded, outermost first.
    chain: Vec<PathBuf>,
    finished: HashSet<PathBuf>,
    loaded: Vec<Tree>,
}

impl Loader<'_> {
    fn load(&mut self, source: &Arc<Source>, documents: Vec<Tree>) -> Option<()> {
        let document = only_document(source, documents).map_err(|finding| self.findings.push(*finding)).ok()?;
        shape::check_repeats(&document, self.findings);
        shape::check_tags(&document, self.findings);
        self.check_header(&document)?;
        self.chain.push(self.files.identity(source.path()));
        for base in document.entry("extends").map(shape::items).unwrap_or_default() {
            let path = local::path(shape::text(&base, self.findings)?, &base.origin);
            self.extend(&path, &base.origin)?;
        }
        self.finished.extend(self.chain.pop());
        self.loaded.push(document);
        Some(())
    }

    fn extend(&mut self, path: &Path, at: &Origin) -> Option<()> {
        let normal = self.files.identity(path);
        // A file that two others extend counts once, at its weakest place.
        if self.finished.contains(&normal) {
            return Some(());
        }
        let source = local::read_text(self.files, path, at).map_err(|finding| self.findings.push(*finding)).ok()?;
        let message = if self.chain.contains(&normal) {
            format!("`{}` extends itself", path.display())
        } else if self.chain.len() >= MAX_EXTENDS_DEPTH {
            format!("`extends` goes more than {MAX_EXTENDS_DEPTH} files deep")
        } else if self.chain.len() + self.loaded.len() >= MAX_EXTENDS_FILES {
            format!("`extends` brings in more than {MAX_EXTENDS_FILES} files")
        } else {
            let documents =
                self.files.documents(&source, Layer::Cluster).map_err(|error| self.findings.push(error.into())).ok()?;
            return self.load(&source, documents);
        };
        self.findings.push(EXTENDS_LOOP.error(at, message).setting("extends").help("take this file out of `extends`"));
        None
    }

    /// An extended file may leave the header out.
    fn check_header(&mut self, document: &Tree) -> Option<()> {
        for (key, wanted) in [("apiVersion", API_VERSION), ("kind", "Cluster")] {
            match document.entry(key) {
                Some(entry) if entry.value.text() != Some(wanted) => {
                    let message = format!("this burgee reads only `{key}: {wanted}`");
                    let help = format!("write `{key}: {wanted}`, or use the burgee that the file was written for");
                    self.findings.push(INVALID_SETTING.error(&entry.origin, message).setting(key).help(help));
                    return None;
                }
                None if self.chain.is_empty() => {
                    self.findings.push(shape::missing_key(key, "a cluster file", &document.origin, wanted));
                }
                _ => {}
            }
        }
        Some(())
    }
}

fn only_document(source: &Arc<Source>, documents: Vec<Tree>) -> Result<Tree, Box<Finding>> {
    let mut documents = documents.into_iter().filter(|document| !document.is_null());
    let empty = || Tree::map(Vec::new(), Origin::at(Layer::Cluster, source.place(0..0)));
    let document = documents.next().unwrap_or_else(empty);
    if let Some(second) = documents.next() {
        let finding =
            MALFORMED.error(&second.origin, "a cluster file holds one YAML document, and a second starts here");
        return Err(finding.help("remove the `---` above, or move this to a file of its own and use `extends`").into());
    }
    if !document.is_map() {
        return Err(MALFORMED
            .error(&document.origin, format!("a cluster file is a mapping, not {}", document.shape()))
            .into());
    }
    Ok(document)
}
