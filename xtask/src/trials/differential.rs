//! Compares burgee's verdict on mutated configurations with that of the real programs.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use burgee::finding::Finding;

use super::Outcome;
use super::mutate::{self, Subject};

/// Errors of these codes say that a written value will not take effect, and not that anything fails to start.
const LOST_VALUE: [&str; 11] = [
    "duplicate-flag",
    "duplicate-key",
    "file-not-kept",
    "ignored-setting",
    "kubeadm-overwrites",
    "never-matches",
    "overridden-field",
    "socket-not-mounted",
    "sorted-args",
    "unknown-field",
    "zero-becomes-default",
];

/// The kubelet finds these faults only past the point up to which it is run here.
const NOT_REACHED: &str = "kubelet-resources";

#[derive(Default)]
struct Tally {
    start: usize,
    false_errors: usize,
    fail: usize,
    caught: usize,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 500)]
    count: usize,
    /// What is changed
    #[arg(long, value_enum, default_value_t)]
    of: Subject,
}

pub fn run(args: &Args) -> Result<()> {
    let (kinds, trials): (Vec<_>, Vec<_>) = mutate::mutants(args.of, args.seed, args.count)?.into_iter().unzip();
    let verdicts = super::verdicts(&trials)?;
    let mut tallies: BTreeMap<(u8, String), Tally> = BTreeMap::new();
    let mut other_errors: BTreeMap<&str, usize> = BTreeMap::new();
    for ((kind, trial), verdict) in kinds.into_iter().zip(&trials).zip(verdicts) {
        let errors: Vec<Finding> = trial.findings()?.into_iter().filter(Finding::is_error).collect();
        let starts = verdict.outcome == Outcome::Starts;
        let is_about_start =
            |error: &&Finding| !LOST_VALUE.contains(&error.code.name) && error.code.name != NOT_REACHED;
        let false_error = errors.iter().find(is_about_start).filter(|_| starts);
        match (false_error, errors.first()) {
            (Some(error), _) => println!("FALSE ERROR {trial}\n    {}: {}", error.code.name, error.message),
            // That a program starts does not tell whether a value is lost, so these are for a person to judge.
            (None, Some(error)) if starts => {
                println!("LOST VALUE {trial}\n    {}: {}", error.code.name, error.message);
                *other_errors.entry(error.code.name).or_default() += 1;
            }
            (None, None) if !starts => println!("MISSED {trial}\n    {verdict}"),
            _ => {}
        }
        let program = if verdict.outcome == Outcome::Rejected { "kubeadm" } else { trial.component.name() };
        for (group, name) in (0..).zip([kind, program, "all"]) {
            let tally = tallies.entry((group, name.to_owned())).or_default();
            tally.start += usize::from(starts);
            tally.false_errors += usize::from(false_error.is_some());
            tally.fail += usize::from(!starts);
            tally.caught += usize::from(!starts && !errors.is_empty());
        }
    }
    println!("\n| | Start | False errors | Fail | Caught |\n|---|--:|--:|--:|--:|");
    for ((_, name), tally) in &tallies {
        println!("| {name} | {} | {} | {} | {} |", tally.start, tally.false_errors, tally.fail, tally.caught);
    }
    println!("\nErrors that say nothing of starting, on those that start: {other_errors:?}");
    let all = tallies.into_values().next_back().unwrap_or_default();
    ensure!(all.false_errors == 0, "{} configurations that start got an error for failing to", all.false_errors);
    ensure!(all.caught * 100 >= all.fail * 95, "less than 95% of those that fail were caught");
    Ok(())
}
