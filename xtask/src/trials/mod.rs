//! Trials: small configurations that are given both to burgee and to the real programs.

pub mod differential;
pub mod jail;
mod mutate;
mod node;
pub mod pairs;
mod pod;
mod samples;
mod trial;
mod verdict;

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Component;

use self::trial::Trial;
use self::verdict::{Outcome, Verdict};
use crate::binaries;

/// Every verdict so far. Delete it to run everything again.
fn cache_file() -> PathBuf {
    binaries::cache().join("verdicts.tsv")
}

fn cached() -> Result<BTreeMap<String, Verdict>> {
    let file = cache_file();
    if file.exists() { Verdict::read_all(&fs::read_to_string(file)?) } else { Ok(BTreeMap::new()) }
}

/// The real programs' verdicts, in the order of the trials.
fn verdicts(trials: &[Trial]) -> Result<Vec<Verdict>> {
    let known = cached()?;
    let mut missing: Vec<&Trial> = trials.iter().filter(|trial| !known.contains_key(&trial.to_string())).collect();
    // Trials that can share an API server run one after another.
    missing.sort_by_cached_key(|trial| (trial.version, trial.component == Component::ApiServer, trial.to_string()));
    missing.dedup();
    if !missing.is_empty() {
        run_in_sandbox(&missing)?;
    }
    let known = cached()?;
    trials
        .iter()
        .map(|trial| known.get(&trial.to_string()).cloned().with_context(|| format!("no verdict: {trial}")))
        .collect()
}

fn run_in_sandbox(trials: &[&Trial]) -> Result<()> {
    // The sandbox has no network, so everything is installed first.
    binaries::folder(node::NEWEST)?;
    node::etcds()?;
    for trial in trials {
        binaries::folder(trial.version)?;
    }
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("trials"), trials.iter().map(|trial| format!("{trial}\n")).collect::<String>())?;
    let status = Command::new("nice")
        .args(["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"])
        .arg(std::env::current_exe()?)
        .arg("sandboxed-trials")
        .arg(scratch.path())
        .status()?;
    ensure!(status.success(), "the trials could not be run; they need root, unshare, ip and curl");
    Ok(())
}

/// The part of [`run_in_sandbox`] that is inside the namespaces.
pub fn sandboxed(scratch: &Path) -> Result<()> {
    ensure!(std::process::id() == 1, "this task is started by other tasks, in namespaces of its own");
    let trials = fs::read_to_string(scratch.join("trials"))?;
    let mut node = node::Node::new(scratch)?;
    let mut cache = OpenOptions::new().create(true).append(true).open(cache_file())?;
    let count = trials.lines().count();
    for (index, line) in trials.lines().enumerate() {
        let trial = Trial::parse(line)?;
        let mut judge = || node.judge(&trial).with_context(|| format!("in the trial {line}"));
        let mut verdict = judge()?;
        // A busy machine fails probes too, so one must fail twice.
        if verdict.outcome == Outcome::ProbeFails {
            verdict = judge()?;
        }
        eprintln!("[{}/{count}] {}: {line}", index + 1, verdict.outcome);
        cache.write_all(format!("{line}\t{verdict}\n").as_bytes())?;
    }
    Ok(())
}

/// Prints the real programs' verdict on each trial, and burgee's.
pub fn try_out(lines: &[String]) -> Result<()> {
    let trials = lines.iter().map(|line| Trial::parse(line)).collect::<Result<Vec<_>>>()?;
    for (trial, verdict) in trials.iter().zip(verdicts(&trials)?) {
        println!("{trial}\n    {verdict}");
        for finding in trial.findings()? {
            println!("    {:?} {}: {}", finding.severity, finding.code.name, finding.message);
        }
    }
    Ok(())
}
