//! What the real programs made of a trial.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// For the kubelet and kube-proxy: passes validation.
    Starts,
    /// By kubeadm.
    Rejected,
    PodInvalid,
    Exits,
    ProbeFails,
}

const NAMES: [(Outcome, &str); 5] = [
    (Outcome::Starts, "starts"),
    (Outcome::Rejected, "rejected"),
    (Outcome::PodInvalid, "pod-invalid"),
    (Outcome::Exits, "exits"),
    (Outcome::ProbeFails, "probe-fails"),
];

#[derive(Clone, Debug)]
pub struct Verdict {
    pub outcome: Outcome,
    /// The line of the program's output that most likely says why it failed.
    pub reason: String,
}

impl Verdict {
    pub fn new(outcome: Outcome, output: &str) -> Self {
        let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_fatal = |line: &&str| {
            let starts = ["Error", "error", "panic: ", "invalid ", "flag provided", "F0", "F1"];
            starts.iter().any(|start| line.starts_with(start)) || line.contains("command failed")
        };
        let is_said = |line: &&str| !line.starts_with("To see the stack trace");
        let line = lines().find(is_fatal).or_else(|| lines().rfind(is_said)).unwrap_or_default();
        let line = line.split_once(".go:").and_then(|(_, rest)| rest.split_once("] ")).map_or(line, |(_, rest)| rest);
        Self { outcome, reason: line.replace('\t', " ").chars().take(260).collect() }
    }

    /// Reads lines of a trial, a tab and a verdict.
    pub fn read_all(text: &str) -> Result<BTreeMap<String, Self>> {
        let read = |line: &str| {
            let mut columns = line.split('\t');
            let (trial, name) = (columns.next()?, columns.next()?);
            let (outcome, _) = NAMES.into_iter().find(|(_, known)| *known == name)?;
            Some((trial.to_owned(), Self { outcome, reason: columns.next().unwrap_or_default().to_owned() }))
        };
        text.lines().map(|line| read(line).with_context(|| format!("not a verdict: {line}"))).collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\t{}", self.outcome, self.reason)
    }
}
