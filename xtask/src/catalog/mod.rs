//! Extracts the embedded catalog from real binaries, and from source where there is none.

mod binary;
mod defaults;
pub mod etcd;
mod flags;
mod gaps;
mod gates;
mod go;
mod process;
mod readings;
mod schemas;
mod source;
pub mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use burgee::catalog::record::{self, Snapshot};
use burgee::catalog::{Basis, Catalogs, Component, Evidence, Minor, Program, Topic, Version};

use self::source::Sources;
use crate::binaries;

/// The newest release of each minor that conda-forge has.
const RELEASES: [&str; 13] = [
    "1.18.8", "1.20.3", "1.21.2", "1.22.4", "1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.32.3",
    "1.33.4", "1.34.3",
];

#[derive(clap::Args)]
pub struct Args {
    /// Only these programs
    #[arg(value_parser = |name: &str| Program::named(name).ok_or("no such program"))]
    programs: Vec<Program>,
    /// Read the minors that have no binary from DIR/MINOR/IMPORT_PATH; otherwise they stay as they are
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Write nothing, and fail if the data is not what would be written
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    for program in Program::all().filter(|program| args.programs.is_empty() || args.programs.contains(program)) {
        let mut snapshots = BTreeMap::new();
        for (version, path) in releases(program)? {
            eprintln!("{program} {version}");
            let snapshot = binary::extract(program, version, &path).with_context(|| format!("{program} {version}"))?;
            snapshots.insert(version.series(), snapshot);
        }
        match &args.source {
            Some(folder) => read_sources(program, folder, &mut snapshots)?,
            None => keep_embedded(program, &mut snapshots),
        }
        readings::apply(program, &mut snapshots)?;
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../src/catalog/data/{program}.tsv"));
        let text = record::write(program, &snapshots);
        if args.check {
            ensure!(fs::read_to_string(path)? == text, "the catalog of {program} is stale; run `cargo xtask catalog`");
        } else {
            fs::write(path, text)?;
        }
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

fn keep_embedded(program: Program, snapshots: &mut BTreeMap<Minor, Snapshot>) {
    for minor in Catalogs::embedded().minors(program) {
        let facts = Catalogs::embedded().program(program, minor.first_release());
        snapshots.entry(minor).or_insert_with(|| Snapshot::of(facts, facts.basis));
    }
    gaps::fill(snapshots);
}

fn read_sources(program: Program, folder: &Path, snapshots: &mut BTreeMap<Minor, Snapshot>) -> Result<()> {
    gaps::fill(snapshots);
    for path in source::entries(folder) {
        let minor = path.file_name().unwrap_or_default().to_string_lossy().parse::<Version>()?.series();
        let older = snapshots.range(..minor).next_back().filter(|(older, _)| older.next() == minor);
        let Some(older) = older.map(|(_, older)| Snapshot { basis: Basis::Ahead, ..older.clone() }) else { continue };
        let snapshot = snapshots.entry(minor).or_insert(older);
        for (topic, read) in source::read(program, minor, &Sources(path), snapshot)? {
            match snapshot.basis {
                Basis::Ran(version) => compare(&format!("{program} {version}"), snapshot, topic, &read),
                _ => source::correct(snapshot, topic, read),
            }
        }
        source::drop_stray_defaults(snapshot);
    }
    Ok(())
}

/// Source for a minor that has a binary shows how far reading can be trusted.
fn compare(title: &str, ran: &Snapshot, topic: Topic, read: &BTreeMap<String, String>) {
    let ran = ran.facts.iter().filter(|((other, _), (evidence, _))| *other == topic && *evidence == Evidence::Ran);
    let ran: BTreeSet<_> = ran.map(|((_, name), (_, detail))| (name, detail)).collect();
    let read: BTreeSet<_> = read.iter().collect();
    let differing: BTreeSet<_> = ran.symmetric_difference(&read).map(|(name, _)| name).collect();
    eprintln!("{title}: {} of {} {topic}s differ between source and binary {differing:?}", differing.len(), ran.len());
}
