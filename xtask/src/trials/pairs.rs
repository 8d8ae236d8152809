//! Each rule's faults and near misses, and the real programs' recorded verdicts on them.
//!
//! `tests/fixtures/rules/COMPONENT.txt` holds blocks. A block starts with a line of versions. Its `&` lines are
//! the words of a trial that must start and draw no error or warning. Each `CODE: EDITS` line turns that trial
//! into one that must draw the error wherever it fails to start, and no error wherever it starts. `~CODE` is for
//! a fault that lets the component start, and must draw its finding all the same.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use burgee::catalog::Component;

use super::Trial;

#[derive(Clone, Debug, PartialEq)]
enum Expected {
    Quiet,
    Fatal(String),
    Silent(String),
}

/// One line of a block, on each of the block's versions.
struct Case {
    expected: Expected,
    trials: Vec<Trial>,
}

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../tests/fixtures/rules", name].iter().collect()
}

fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for component in Component::ALL {
        for block in fs::read_to_string(fixture(&format!("{component}.txt")))?.split("\n\n") {
            cases.extend(read_block(component, block).with_context(|| format!("in the block\n{block}"))?);
        }
    }
    Ok(cases)
}

fn read_block(component: Component, block: &str) -> Result<Vec<Case>> {
    let mut lines = block.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let versions = lines.next().context("no versions")?.split(' ');
    let (words, faults): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with('&'));
    let words: String = words.iter().map(|line| &line[1..]).collect();
    let quiet = versions.map(|version| Trial::parse(&format!("{version} {component}{words}")));
    let mut cases = vec![Case { expected: Expected::Quiet, trials: quiet.collect::<Result<_>>()? }];
    for fault in faults {
        let (code, edits) = fault.split_once(": ").context("a line has no code")?;
        let edits = shlex::split(edits).context("a quote is not closed")?;
        let expected =
            code.strip_prefix('~').map_or(Expected::Fatal(code.into()), |code| Expected::Silent(code.into()));
        cases.push(Case { expected, trials: cases[0].trials.iter().map(|trial| trial.edited(&edits)).collect() });
    }
    Ok(cases)
}

/// Runs every case on the real programs, and writes the recording that `cargo test` holds burgee to.
pub fn record() -> Result<()> {
    let trials: Vec<Trial> = cases()?.into_iter().flat_map(|case| case.trials).collect();
    let verdicts = super::verdicts(&trials)?;
    let lines = trials.iter().zip(verdicts).map(|(trial, verdict)| format!("{}\t{}\n", trial.id(), verdict.outcome));
    Ok(fs::write(fixture("recorded.tsv"), lines.collect::<String>())?)
}
