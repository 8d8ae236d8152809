//! A plan for a pull request.
//!
//! Whatever a user or a node wrote stands in code, where it can be no markup, link or mention.

use anstream::adapter::strip_str;

use super::plan_text::{self, Block, show};
use crate::finding::{Finding, Severity};
use crate::plan::{Change, Plan, Subject};
use crate::report::{self, name_list};
use crate::source::printable;

pub fn to_markdown(plan: &Plan) -> String {
    let is_refused = plan.findings.iter().any(Finding::is_error);
    let verdict = if is_refused { "`apply` refuses this plan.".to_owned() } else { plan_text::totals(plan) };
    let mut parts = vec![format!("### Plan for {}", code(&plan.cluster)), verdict];
    for (severity, title) in [(Severity::Error, "Errors"), (Severity::Warning, "Risks"), (Severity::Note, "Notes")] {
        let findings: Vec<Finding> = plan.findings.iter().filter(|it| it.severity == severity).cloned().collect();
        parts.extend(section(title, &report::to_text(&findings)));
    }
    for Block { component, nodes, lines } in plan_text::blocks(&plan.changes, diff_lines) {
        let heading = match component {
            _ if nodes.is_empty() => code(&component.to_string()),
            Subject::Node => code(&name_list(&nodes)),
            _ => format!("{} on {}", code(&component.to_string()), code(&name_list(&nodes))),
        };
        parts.push(format!("#### {heading}\n\n{}", fenced("diff", &lines)));
    }
    for diff in &plan.diffs {
        let (title, places) = plan_text::diff_heading(diff);
        let lines: Vec<_> = diff.lines.iter().map(|line| printable(line)).collect();
        parts.push(format!("#### {} on {}\n\n{}", code(&title), code(&places), fenced("diff", &lines.join("\n"))));
    }
    parts.extend(section("Edited", &plan_text::idle_edits(&plan.idle_edits)));
    if !is_refused {
        parts.extend(section("Steps", &plan_text::steps(plan)));
    }
    plan.discretion.hide_in(&(parts.join("\n\n") + "\n"))
}

fn diff_lines(change: &Change) -> String {
    let sides = [('-', &change.from), ('+', &change.to)].into_iter().filter(|(_, value)| !value.is_null());
    let lines: Vec<String> = sides
        .map(|(sign, value)| format!("{sign} {}: {}", printable(&change.setting.to_string()), show(value)))
        .collect();
    let remarks = plan_text::remarks(change).map(|remarks| format!("  ({remarks})")).unwrap_or_default();
    format!("{}{remarks}\n", lines.join("\n"))
}

fn section(title: &str, styled: &str) -> Option<String> {
    (!styled.is_empty()).then(|| format!("#### {title}\n\n{}", fenced("text", &strip_str(styled).to_string())))
}

fn code(text: &str) -> String {
    let (text, ticks) = (printable(text), ticks_around(text, 1));
    let space = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = ticks_around(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// More backquotes than the text has in a row, so that it cannot end the code.
fn ticks_around(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
