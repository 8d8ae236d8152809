use burgee::finding::Finding;
use burgee::source::Tree;

use super::{loud_findings, runs};

#[test]
fn there_is_an_error_exactly_where_kubeadm_refuses() {
    let mut wrong = Vec::new();
    for run in runs("verdicts") {
        let (found, refusal) = (loud_findings(&run.resolution), &run.recorded["refusal"]);
        let has_error = run.resolution.findings.iter().any(Finding::is_error);
        let is_right = match run.trial.at("/finds") {
            Some(finds) => finds.items().iter().filter_map(Tree::text).eq(&found) && (has_error || refusal.is_null()),
            None if refusal.is_null() => found.is_empty(),
            None => has_error,
        };
        wrong.extend(
            (!is_right).then(|| format!("{}: burgee finds {found:?}; kubeadm's refusal is {refusal}", run.name)),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_finding_has_a_line_and_a_hint_and_no_token() {
    for run in runs("verdicts") {
        for finding in run.resolution.findings {
            let words = format!("{} {}", finding.message, finding.help.expect(&run.name));
            assert!(finding.origin.place.is_some(), "{}: {words}", run.name);
            assert!(!words.contains("abcdef") && !words.contains("abab"), "{}: {words}", run.name);
        }
    }
}
