//! Tells the user of an option that the one input had no use for.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};

use super::output;
use crate::finding::Finding;
use crate::inputs::{Kind, Options};
use crate::source::Files;

/// Files that remember whether anything was looked for in the folders of `--patches` and `--root`.
pub struct Watched<'a> {
    files: &'a dyn Files,
    options: &'a Options,
    used_patches: Cell<bool>,
    used_root: Cell<bool>,
}

impl<'a> Watched<'a> {
    pub fn new(files: &'a dyn Files, options: &'a Options) -> Self {
        Self { files, options, used_patches: Cell::new(false), used_root: Cell::new(false) }
    }

    /// For after the input has been resolved.
    pub fn warn_of_unused(&self, kind: &Kind, findings: &[Finding]) {
        let Options { patches, root, kubespray, extra_vars, .. } = self.options;
        let is_said = findings.iter().any(|finding| finding.code.name == "patches-not-read");
        let no_inventory = format!("this is {}, and not a Kubespray inventory", kind.name);
        let no_patches = format!("{} takes no folder of patches", kind.name);
        for (option, is_unused, reason) in [
            ("--kubespray", kubespray.is_some() && !kind.is_inventory, no_inventory.as_str()),
            ("--extra-vars", !extra_vars.is_empty() && !kind.is_inventory, no_inventory.as_str()),
            ("--patches", patches.is_some() && !self.used_patches.get() && !is_said, no_patches.as_str()),
            ("--root", root.is_some() && !self.used_root.get(), "burgee needed no file from that folder"),
        ] {
            if is_unused {
                output::say(&format!("warning: `{option}` has no effect: {reason}\n"));
            }
        }
    }

    fn noting(&self, path: &Path) -> &'a dyn Files {
        for (folder, used) in [(&self.options.patches, &self.used_patches), (&self.options.root, &self.used_root)] {
            if folder.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                used.set(true);
            }
        }
        self.files
    }
}

impl Files for Watched<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.noting(path).read(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.noting(folder).list(folder)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.noting(path).is_folder(path)
    }

    fn exists(&self, path: &Path) -> bool {
        self.noting(path).exists(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.files.link_target(path)
    }

    fn is_handed_over(&self, path: &Path) -> bool {
        self.files.is_handed_over(path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.files.identity(path)
    }
}
