//! The releases whose binaries are run: the packaged ones, and those in folders that the caller names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Component, Minor, Program, Version};

use super::process::{isolated, output};
use super::{binary, etcd, named_files};
use crate::binaries;

/// The newest release of each minor that conda-forge has.
const RELEASES: [&str; 13] = [
    "1.18.8", "1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.32.3",
    "1.33.4", "1.34.3",
];

pub struct Release {
    pub version: Version,
    pub folder: PathBuf,
}

impl Release {
    pub fn extract(&self, program: Program) -> Result<Snapshot> {
        let title = format!("{program} {}", self.version);
        eprintln!("{title}");
        let snapshot = match program {
            Program::NamedFiles => named_files::extract(self.version, &self.folder),
            _ => binary::extract(program, self.version, &self.folder.join(program.name())),
        };
        snapshot.context(title)
    }
}

pub fn packaged(program: Program) -> Result<Vec<Release>> {
    let mut releases = Vec::new();
    if program == Component::Etcd.into() {
        for suite in etcd::SUITES {
            let (version, binary) = etcd::binary(suite)?;
            releases.push(Release { version, folder: binary.parent().context("etcd is in no folder")?.to_owned() });
        }
        return Ok(releases);
    }
    for text in RELEASES {
        let version: Version = text.parse()?;
        releases.push(Release { version, folder: binaries::folder(version)? });
    }
    Ok(releases)
}

pub fn is_packaged(minor: Minor) -> bool {
    RELEASES.iter().any(|text| text.starts_with(&format!("{minor}.")))
}

/// A folder that lacks the program is passed over, since etcd and Kubernetes come apart.
pub fn in_folders(program: Program, folders: &[PathBuf]) -> Result<Vec<Release>> {
    let name = if program == Program::NamedFiles { Component::ApiServer.name() } else { program.name() };
    let mut releases = Vec::new();
    for folder in folders {
        let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        if folder.join(name).exists() {
            releases.push(Release { version: version_of(program, &folder.join(name))?, folder });
        } else {
            eprintln!("{} has no {name}", folder.display());
        }
    }
    Ok(releases)
}

fn version_of(program: Program, binary: &Path) -> Result<Version> {
    let asks: &[&str] = if program == Program::Kubeadm { &["version", "-o", "short"] } else { &["--version"] };
    let said = output(isolated(binary, asks))?;
    let mut versions = said.split_whitespace().filter_map(|word| word.parse::<Version>().ok());
    // A build that was not told its version gives 0.0.0.
    let version = versions.find(|version| version.major > 0);
    version.with_context(|| format!("{} names no release: {said}", binary.display()))
}
