//! Extracts the embedded catalog from real binaries.

mod binary;
mod defaults;
pub mod etcd;
mod flags;
mod gaps;
mod gates;
mod go;
mod process;
mod schemas;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use burgee::catalog::{Component, Program, Version, record};

use crate::binaries;

/// The newest release of each minor that conda-forge has.
const RELEASES: [&str; 13] = [
    "1.18.8", "1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.32.3",
    "1.33.4", "1.34.3",
];

#[derive(clap::Args)]
pub struct Args {
    /// Only these programs
    programs: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let is_wanted = |program: &Program| args.programs.is_empty() || args.programs.iter().any(|p| p == program.name());
    for program in Program::all().filter(is_wanted) {
        let mut snapshots = BTreeMap::new();
        for (version, path) in releases(program)? {
            eprintln!("{program} {version}");
            let snapshot = binary::extract(program, version, &path).with_context(|| format!("{program} {version}"))?;
            snapshots.insert(version.series(), snapshot);
        }
        gaps::fill(&mut snapshots);
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../src/catalog/data/{program}.tsv"));
        std::fs::write(path, record::write(program, &snapshots))?;
    }
    Ok(())
}

fn releases(program: Program) -> Result<Vec<(Version, PathBuf)>> {
    if program == Component::Etcd.into() {
        return etcd::SUITES.into_iter().map(etcd::binary).collect();
    }
    let release = |text: &str| Ok((text.parse()?, binaries::folder(text.parse()?)?.join(program.name())));
    RELEASES.into_iter().map(release).collect()
}
