//! Which branches of a template go together is not known. So a finding stands only if every text with its line draws it.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::catalog::Version;
use crate::finding::Finding;
use crate::inputs::{Resolution, UNKNOWN_INPUT};
use crate::source::{Choice, Place, Template};

/// The later of two hides what is written under the earlier.
const CLASHES: [&str; 2] = ["duplicate-key", "duplicate-document"];
/// No other line can mend these, although a text that lacks some may never get to them.
const MISTYPED: [&str; 3] = ["unknown-field", "unknown-flag", "unknown-gate"];

/// A file, and a byte in it.
type Spot = Option<(PathBuf, usize)>;

fn spot(finding: &Finding) -> Spot {
    finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.bytes().start))
}

/// What was found in one of the texts.
pub(super) struct Ballot<'a> {
    pub choice: &'a Choice,
    pub findings: Vec<Finding>,
    /// The version that it is judged by, if it names none.
    pub guess: Option<Version>,
    is_resolved: bool,
    faults: HashSet<(Spot, &'static str)>,
    /// The branches that clash with something in this text, and of which it so says nothing.
    clashing: HashSet<Range<usize>>,
}

impl<'a> Ballot<'a> {
    pub fn new(template: &Template, choice: &'a Choice, resolution: &Resolution, guess: Option<Version>) -> Self {
        let findings: Vec<_> = resolution.findings.iter().filter(|it| *it.code != UNKNOWN_INPUT).cloned().collect();
        let clashes = findings.iter().filter(|finding| CLASHES.contains(&finding.code.name));
        let clashing = clashes.flat_map(|it| branches_of(template, it)).map(|branch| template.body(branch)).collect();
        let faults = findings.iter().map(fault).collect();
        Self { choice, findings, guess, is_resolved: resolution.resolved.is_some(), faults, clashing }
    }

    pub fn draws(&self, finding: &Finding) -> bool {
        self.faults.contains(&fault(finding))
    }

    fn has_say(&self, template: &Template, finding: &Finding, branch: Option<usize>) -> bool {
        let Some(branch) = branch else {
            return self.is_resolved && (self.choice.is_full || !MISTYPED.contains(&finding.code.name));
        };
        let start = template.body(branch).start;
        self.is_resolved && template.takes(self.choice, branch) && !self.clashing.iter().any(|it| it.contains(&start))
    }
}

pub(super) fn agreed(template: &Template, ballots: &[Ballot]) -> Vec<Finding> {
    let stands = |finding: &Finding| {
        let (fault, branch) = (fault(finding), branches_of(template, finding).first().copied());
        // Past the limit, a branch is seen only beside those that may exclude it.
        let was_alone = branch.is_none_or(|branch| ballots.iter().any(|it| template.isolates(it.choice, branch)));
        // A key has the wrong type only once a branch or a loop fills it, so a text that leaves it empty has no say.
        let needs_filling = finding.code.name == "wrong-type"
            && ballots.iter().any(|it| it.choice.is_full && it.faults.contains(&fault));
        let mut voters = ballots.iter().filter(|it| it.choice.is_full || !needs_filling);
        was_alone && voters.all(|it| it.faults.contains(&fault) || !it.has_say(template, finding, branch))
    };
    let (mut agreed, mut seen) = (Vec::new(), HashSet::new());
    for ballot in ballots {
        agreed.extend(ballot.findings.iter().filter(|it| !seen.contains(&fault(it)) && stands(it)).cloned());
        seen.extend(ballot.faults.iter().cloned());
    }
    agreed
}

fn fault(finding: &Finding) -> (Spot, &'static str) {
    (spot(finding), finding.code.name)
}

/// The branch of each of its places that is in one, its own first.
fn branches_of(template: &Template, finding: &Finding) -> Vec<usize> {
    let places = finding.origin.place.iter().chain(finding.related.iter().map(|(place, _)| place));
    let is_in_template = |place: &&Place| Arc::ptr_eq(place.source(), template.source());
    places.filter(is_in_template).filter_map(|place| template.branch_at(place.bytes().start)).collect()
}
