//! Takes back what was found only because a placeholder's value is not known.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::gaps::{self, Gap};
use crate::finding::{Finding, MALFORMED, Severity};
use crate::source::{Origin, Place, Source, Template, unknown};

/// What differs in shape or name between the versions of kubeadm's API.
const VERSIONED: [&str; 3] = ["xtraArgs", "timeoutForControlPlane", "discovery.timeout"];
/// A parser of YAML may notice a fault this many lines late.
const LATE_LINES: usize = 2;

pub(super) struct Review<'a> {
    template: &'a Template,
    source: &'a Arc<Source>,
    placeholders: Vec<Range<usize>>,
    gaps: OnceCell<Vec<Gap>>,
}

impl<'a> Review<'a> {
    pub fn new(template: &'a Template) -> Self {
        let placeholders = template.placeholders().collect();
        Self { template, source: template.source(), placeholders, gaps: OnceCell::new() }
    }

    pub fn apply(&self, findings: &mut Vec<Finding>) {
        let names_api_version = |line: &str| line.trim_start().starts_with("apiVersion:");
        let is_api_open = self.placeholders.iter().any(|bytes| names_api_version(self.line_at(bytes.start)));
        findings.retain(|finding| !self.judges_placeholder(finding, is_api_open));
        for finding in findings.iter_mut().filter(|finding| finding.severity != Severity::Note) {
            if *finding.code == MALFORMED {
                self.doubt_syntax(finding);
            } else if gaps::may_be_about_absence(finding)
                && let Some(gap) = self.gaps().iter().find(|gap| gap.may_mend(finding, self.own(&finding.origin)))
            {
                finding.severity = Severity::Note;
                finding.message += &format!(", unless the placeholder on line {} changes that", gap.line);
            }
        }
    }

    fn is_on_placeholder(&self, origin: &Origin) -> bool {
        self.own(origin).is_some_and(|place| !place.written().contains('\n') && self.has_placeholder(place.bytes()))
    }

    /// The rules judge only the known items of a list such as `NodeRestriction,${MORE}`.
    fn is_in_list(&self, finding: &Finding) -> bool {
        let has_comma = |place: &Place| self.line_at(place.bytes().start).contains(',');
        self.own(&finding.origin).is_some_and(has_comma) && unknown::reason(&finding.message).is_none()
    }

    /// The placeholders that stand alone on their line.
    pub fn whole_lines(&self) -> Vec<Place> {
        let alone = self.placeholders.iter().filter(|bytes| self.starts_line(bytes) && self.ends_line(bytes));
        alone.map(|bytes| self.source.place(bytes.clone())).collect()
    }

    fn judges_placeholder(&self, finding: &Finding, is_api_open: bool) -> bool {
        let is_versioned = |name: &str| VERSIONED.iter().any(|end| name.ends_with(end));
        let line = self.own(&finding.origin).map(|place| self.source.line_range(place.line()));
        match finding.code.name {
            "kubeadm-api-version" | "ignored-document" => line.is_some_and(|line| self.has_placeholder(line)),
            "wrong-type" | "unknown-field" if is_api_open && finding.setting.as_deref().is_some_and(is_versioned) => {
                true
            }
            // In `--name=${VALUE}` the name is known.
            "malformed" | "template" | "unknown-flag" | "removed-flag" => false,
            "unknown-gate" | "removed-gate" | "unknown-plugin" | "removed-plugin" if self.is_in_list(finding) => false,
            _ => finding.severity != Severity::Note && self.is_on_placeholder(&finding.origin),
        }
    }

    /// Beside a statement or a line of placeholders, the engine's own text may well be sound.
    fn doubt_syntax(&self, finding: &mut Finding) {
        let Some(line) = self.own(&finding.origin).map(Place::line) else { return };
        let near =
            self.source.line_range(line.saturating_sub(LATE_LINES).max(1)).start..self.source.line_range(line).end;
        let shapes_lines = |tag: &Range<usize>| {
            let is_statement = self.placeholders.binary_search_by_key(&tag.start, |bytes| bytes.start).is_err();
            is_statement || self.starts_line(tag) || self.source.text()[tag.clone()].contains("indent")
        };
        if self.template.tags().any(|tag| tag.start < near.end && near.start < tag.end && shapes_lines(&tag)) {
            finding.severity = Severity::Warning;
            finding.message += ", unless the template's tags change that";
            finding.help = Some("check the filled-in file, since no more of this text is checked".to_owned());
        }
    }

    fn gaps(&self) -> &[Gap] {
        self.gaps.get_or_init(|| self.placeholders.iter().filter_map(|bytes| Gap::at(self.source, bytes)).collect())
    }

    /// The place, if it is in the template and not in a file that the template names.
    fn own<'b>(&self, origin: &'b Origin) -> Option<&'b Place> {
        origin.place.as_ref().filter(|place| Arc::ptr_eq(place.source(), self.source))
    }

    fn has_placeholder(&self, bytes: Range<usize>) -> bool {
        let next = self.placeholders.get(self.placeholders.partition_point(|it| it.end <= bytes.start));
        next.is_some_and(|placeholder| placeholder.start < bytes.end)
    }

    fn line_at(&self, at: usize) -> &str {
        &self.source.text()[self.source.line_range(self.source.line_of(at))]
    }

    fn starts_line(&self, bytes: &Range<usize>) -> bool {
        let before = self.source.text()[..bytes.start].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    fn ends_line(&self, bytes: &Range<usize>) -> bool {
        let after = self.source.text()[bytes.end..].trim_start_matches([' ', '\t', '\r']);
        after.is_empty() || after.starts_with('\n')
    }
}
