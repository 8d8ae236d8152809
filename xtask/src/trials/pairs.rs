//! Each rule's faults and near misses, and the real programs' recorded verdicts on them.
//!
//! `tests/fixtures/rules/COMPONENT.txt` holds blocks. A block starts with a line of versions. Its `&` lines are
//! the words of a trial that must start and draw no error or warning. Each `CODE: EDITS` line turns that trial
//! into one that must draw an error exactly where it fails to start, and of that code on some version. `~CODE` is
//! for a fault that lets the component start, and must draw its finding all the same.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Component;

use super::{Outcome, Trial};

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

/// Each trial's outcome, by its id.
fn recorded() -> Result<BTreeMap<String, String>> {
    let recording = fs::read_to_string(fixture("recorded.tsv"))?;
    let rows = recording.lines().filter_map(|line| line.split_once('\t'));
    Ok(rows.map(|(id, outcome)| (id.to_owned(), outcome.to_owned())).collect())
}

/// Runs the cases on the real programs, and writes the recording that `cargo test` holds burgee to.
pub fn record(all: bool) -> Result<()> {
    let (cases, mut outcomes) = (cases()?, if all { BTreeMap::new() } else { recorded()? });
    let trials = || cases.iter().flat_map(|case| case.trials.iter().map(|trial| (&case.expected, trial.clone())));
    let (expectations, new): (Vec<&Expected>, Vec<Trial>) =
        trials().filter(|(_, trial)| !outcomes.contains_key(&trial.id())).unzip();
    for ((expected, trial), verdict) in expectations.into_iter().zip(&new).zip(super::verdicts(&new)?) {
        let may_fail = matches!(expected, Expected::Fatal(_));
        ensure!(may_fail || verdict.outcome == Outcome::Starts, "this should start: {trial}\n    {verdict}");
        outcomes.insert(trial.id(), verdict.outcome.to_string());
    }
    let recording: String = trials().map(|(_, trial)| format!("{}\t{}\n", trial.id(), outcomes[&trial.id()])).collect();
    Ok(fs::write(fixture("recorded.tsv"), recording)?)
}

#[cfg(test)]
mod tests {
    use burgee::finding::Severity;

    use super::*;

    /// Faults that some kubelets refuse only past the point to which a trial runs them.
    const REFUSED_LATE: [&str; 2] = ["/containerLogMaxFiles=1", "--cloud-provider=aws"];

    #[test]
    fn findings_agree_with_the_real_programs() {
        let outcomes = recorded().unwrap();
        let mut wrong = Vec::new();
        for Case { expected, trials } in cases().unwrap() {
            let mut has_code = expected == Expected::Quiet;
            for trial in &trials {
                let starts = outcomes.get(&trial.id()).expect("run `cargo xtask record-rules`") == "starts";
                let mut findings = trial.findings().unwrap();
                findings.retain(|finding| finding.severity != Severity::Note);
                // These come after the kubelet's validation, so they do not explain a failure to pass it.
                if !starts || trial.words.iter().any(|word| REFUSED_LATE.contains(&word.as_str())) {
                    findings.retain(|finding| finding.code.name != "kubelet-resources");
                }
                let codes: Vec<&str> = findings.iter().map(|finding| finding.code.name).collect();
                let is_right = match &expected {
                    Expected::Quiet => starts && codes.is_empty(),
                    Expected::Silent(code) => starts && codes.contains(&&**code),
                    Expected::Fatal(_) => starts != findings.iter().any(|finding| finding.is_error()),
                };
                if let Expected::Fatal(code) | Expected::Silent(code) = &expected {
                    has_code |= codes.contains(&&**code) && starts == matches!(expected, Expected::Silent(_));
                }
                if !is_right {
                    wrong.push(format!("{trial}\n    starts: {starts}, but found {codes:?}"));
                }
            }
            if !has_code {
                wrong.push(format!("{}\n    is never {expected:?}", trials[0]));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
