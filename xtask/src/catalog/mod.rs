//! Extracts the embedded catalog from real binaries, and from source where there is none.

mod binary;
mod defaults;
pub mod etcd;
mod flags;
mod fork;
mod gaps;
mod gates;
mod go;
mod named_files;
mod process;
mod readings;
mod releases;
mod schemas;
mod source;
pub mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use burgee::catalog::record::{self, Snapshot};
use burgee::catalog::{Basis, Catalogs, Evidence, Minor, Program, Topic, Version};

use self::source::Sources;

#[derive(clap::Args)]
pub struct Args {
    /// Only these programs, or `named-files`
    #[arg(value_parser = |name: &str| Program::named(name).ok_or("no such program"))]
    programs: Vec<Program>,
    /// Correct the minors that have no binary from DIR/MINOR/IMPORT_PATH; what is not there stays as it is
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// One more release, whose programs are in DIR; may be repeated
    #[arg(long, value_name = "DIR")]
    binaries: Vec<PathBuf>,
    /// Likewise for a fork's build, which only confirms what was read; where it differs is printed and left out
    #[arg(long, value_name = "DIR")]
    fork: Vec<PathBuf>,
    /// Run only the binaries that are named here; the packaged releases stay as they are
    #[arg(long)]
    only_named: bool,
    /// Write nothing, and fail if the data is not what would be written
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let is_wanted = |program: &Program| args.programs.is_empty() || args.programs.contains(program);
    for program in Program::all_and_named_files().filter(is_wanted) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../src/catalog/data/{program}.tsv"));
        let text = record::write(program, &snapshots(program, args)?);
        if args.check {
            ensure!(fs::read_to_string(path)? == text, "the catalog of {program} is stale; run `cargo xtask catalog`");
        } else {
            fs::write(path, text)?;
        }
    }
    Ok(())
}

/// The embedded facts, renewed from all that the arguments give.
fn snapshots(program: Program, args: &Args) -> Result<BTreeMap<Minor, Snapshot>> {
    let embedded = Catalogs::embedded().every_minor(program);
    let mut snapshots: BTreeMap<_, _> = embedded.map(|facts| (facts.minor, Snapshot::of(facts, facts.basis))).collect();
    let mut releases = if args.only_named { Vec::new() } else { releases::packaged(program)? };
    releases.extend(releases::in_folders(program, &args.binaries)?);
    for release in &releases {
        snapshots.insert(release.version.series(), release.extract(program)?);
    }
    gaps::fill(&mut snapshots);
    let forks = releases::in_folders(program, &args.fork)?;
    for fork in &forks {
        let minor = fork.version.series();
        ensure!(!releases::is_packaged(minor), "{minor} has a plain release, so a fork can add nothing to it");
        // An earlier run may have confirmed it, and it is now to be read again.
        snapshots.entry(minor).and_modify(|snapshot| snapshot.basis = Basis::Ahead);
    }
    if let Some(folder) = &args.source {
        read_sources(program, folder, &mut snapshots)?;
    }
    readings::apply(program, &mut snapshots)?;
    for fork in &forks {
        let read = snapshots.get_mut(&fork.version.series()).context("a fork needs its minor's source")?;
        for difference in fork::confirm(read, &fork.extract(program)?) {
            eprintln!("{program} {}: {difference}", fork.version);
        }
    }
    Ok(snapshots)
}

fn read_sources(program: Program, folder: &Path, snapshots: &mut BTreeMap<Minor, Snapshot>) -> Result<()> {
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
