//! A plan for people: what differs, what restarts, and what stands in the way.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{output, upgrade_text};
use crate::finding::{Finding, Severity};
use crate::observe::boot::{LAST_REBOOT_PATH, REBOOT_PATH};
use crate::observe::{PROGRESS_PATH, RESTORING_PATH};
use crate::plan::{
    Action, CertificateStep, Change, FileDiff, IdleEdit, Plan, RebootStep, Subject, Task, UpgradeStep, own_edits,
};
use crate::report::{self, count, name_list};
use crate::source::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
/// A change whose two values are longer together gets a line for each.
const ONE_LINE: usize = 70;
const MAX_IDLE_EDITS: usize = 20;
const DEFAULT_CHANGED: &str = "default-changes";
/// The records by which an interrupted command goes on.
const PROGRESS: [&str; 4] = [PROGRESS_PATH, REBOOT_PATH, LAST_REBOOT_PATH, RESTORING_PATH];

pub fn to_text(plan: &Plan) -> String {
    plan.discretion.hide_in(&whole_text(plan))
}

fn whole_text(plan: &Plan) -> String {
    let is_upgrade = own_edits::is_upgrade(plan);
    let (defaults, findings): (Vec<Finding>, Vec<Finding>) =
        plan.findings.iter().cloned().partition(|it| is_upgrade && it.code.name == DEFAULT_CHANGED);
    let lead = match is_upgrade {
        true => upgrade_text::lead(&plan.changes, &defaults, output::is_verbose()),
        false => changes(&plan.changes) + &plan.diffs.iter().map(diff).collect::<String>(),
    };
    let edited = idle_edits(&plan.idle_edits);
    let lead = if edited.is_empty() { lead } else { format!("{lead}{BOLD}Edited{BOLD:#}\n{edited}\n") };
    if findings.iter().any(Finding::is_error) {
        return lead + &report::to_text(&findings);
    }
    let steps = steps(plan);
    let steps = if steps.is_empty() { steps } else { format!("{BOLD}Steps{BOLD:#}\n{steps}\n") };
    lead + &steps + &report::to_text(&findings) + &totals(plan) + "\n"
}

/// One sentence, with none of the user's text.
pub fn totals(plan: &Plan) -> String {
    let nodes: BTreeSet<_> = plan.changes.iter().filter_map(|change| change.node.as_ref()).collect();
    let risks = plan.findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
    let uncompared = plan.uncompared_secrets();
    let mut text = match plan.changes.len() {
        0 if uncompared > 0 && plan.idle_edits.is_empty() => "No difference was found".to_owned(),
        0 if uncompared > 0 => "The files differ, to no effect that can be seen".to_owned(),
        0 if plan.idle_edits.is_empty() => "No changes".to_owned(),
        0 => "The files differ, but what runs would stay the same".to_owned(),
        changes if nodes.is_empty() => count(changes, "change"),
        changes => format!("{} on {}", count(changes, "change"), count(nodes.len(), "node")),
    };
    if risks > 0 {
        text += &format!(", with {} that `apply` takes only with `--allow`", count(risks, "risk"));
    }
    if uncompared > 0 {
        text += &format!("; {} could not be compared", count(uncompared, "secret"));
    }
    text + "."
}

/// The changes to a component, and the nodes on which they are the same.
pub struct Block<'a> {
    pub component: &'a Subject,
    pub nodes: Vec<&'a str>,
    pub lines: String,
}

pub fn blocks<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
    line: fn(&Change) -> String,
) -> impl Iterator<Item = Block<'a>> {
    let mut blocks: IndexMap<(Option<&str>, &Subject), String> = IndexMap::new();
    for change in changes {
        blocks.entry((change.node.as_deref(), &change.component)).or_default().push_str(&line(change));
    }
    let mut headings: IndexMap<(&Subject, String), Vec<&str>> = IndexMap::new();
    for ((node, component), lines) in blocks {
        headings.entry((component, lines)).or_default().extend(node);
    }
    headings.into_iter().map(|((component, lines), nodes)| Block { component, nodes, lines })
}

pub fn changes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let block = |Block { component, nodes, lines }| {
        let heading = match component {
            Subject::ConfigMap(_) => format!("{BOLD}{component}{BOLD:#}, kubeadm's stored configuration"),
            _ if nodes.is_empty() => format!("{BOLD}{}{BOLD:#}", printable(&component.to_string())),
            Subject::Node => format!("{BOLD}{}{BOLD:#}", name_list(&nodes)),
            _ => format!("{BOLD}{component}{BOLD:#} on {}", name_list(&nodes)),
        };
        format!("{heading}\n{lines}\n")
    };
    blocks(changes, line).map(block).collect()
}

fn diff(diff: &FileDiff) -> String {
    let (title, places) = diff_heading(diff);
    let mut text = format!("{BOLD}{title}{BOLD:#} on {places}\n");
    for line in &diff.lines {
        let style = match line.chars().next() {
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some(' ') => Style::new(),
            _ => DIM,
        };
        text += &format!("  {style}{}{style:#}\n", printable(line));
    }
    text + "\n"
}

/// What the file is, and where it goes.
pub fn diff_heading(diff: &FileDiff) -> (String, String) {
    let title = match &diff.component {
        Subject::Node => format!("file {}", diff.file),
        component => format!("file {} ({component} {})", diff.file, diff.setting),
    };
    let pools = diff.empty_pools.iter().map(|pool| Subject::EmptyPool(pool.clone()).to_string());
    let places: Vec<String> = diff.nodes.iter().cloned().chain(pools).collect();
    (printable(&title).into_owned(), name_list(&places))
}

pub fn idle_edits(edits: &[IdleEdit]) -> String {
    let mut text = String::new();
    for edit in edits.iter().take(MAX_IDLE_EDITS) {
        let place = edit.origin.place.as_ref().map(ToString::to_string).unwrap_or_default();
        text += &format!("  {}  {DIM}({}){DIM:#}\n", printable(&edit.key), printable(&place));
    }
    if edits.len() > MAX_IDLE_EDITS {
        text += &format!("  and {} more\n", edits.len() - MAX_IDLE_EDITS);
    }
    text
}

fn line(change: &Change) -> String {
    let [from, to] = [&change.from, &change.to].map(show);
    let (sign, colour, values) = match (change.from.is_null(), change.to.is_null()) {
        (true, _) => ('+', AnsiColor::Green, format!(" {to}")),
        (_, true) => ('-', AnsiColor::Red, format!(" {from}")),
        _ if from.len() + to.len() > ONE_LINE => {
            ('~', AnsiColor::Yellow, format!("\n      from {from}\n      to   {to}"))
        }
        _ => ('~', AnsiColor::Yellow, format!(" {from} -> {to}")),
    };
    let remarks = remarks(change).map(|remarks| format!("  {DIM}({remarks}){DIM:#}")).unwrap_or_default();
    let style = colour.on_default();
    format!("  {style}{sign} {}:{values}{style:#}{remarks}\n", printable(&change.setting.to_string()))
}

/// The default that applies where one side is not set, and the line that asks for the change.
pub fn remarks(change: &Change) -> Option<String> {
    let default = show(&change.default);
    let has_default = !["null", "\"\"", "[]", "{}"].contains(&&*default) && default.len() <= ONE_LINE;
    let place = change.origin.as_ref().and_then(|origin| Some(origin.place.as_ref()?.to_string()));
    let remarks: Vec<String> = has_default.then(|| format!("default {default}")).into_iter().chain(place).collect();
    (!remarks.is_empty()).then(|| printable(&remarks.join("; ")).into_owned())
}

pub fn show(value: &Json) -> String {
    match value {
        Json::String(text) if !text.is_empty() => printable(text).into_owned(),
        Json::Array(items) => format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", ")),
        Json::Object(pairs) => {
            let pairs: Vec<String> =
                pairs.iter().map(|(key, it)| format!("{}: {}", printable(key), show(it))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

pub fn steps(plan: &Plan) -> String {
    let mut text = String::new();
    for (number, stage) in (1..).zip(plan.stages.iter().chain(&plan.later)) {
        let mut alike: IndexMap<String, Vec<&str>> = IndexMap::new();
        stage.iter().for_each(|task| alike.entry(summary(task)).or_default().push(&task.node));
        for (at, (summary, nodes)) in alike.into_iter().enumerate() {
            let number = if at == 0 { format!("{number}.") } else { String::new() };
            text += &format!("{number:>4} {}: {summary}\n", name_list(&nodes));
        }
    }
    text
}

/// What a task does that can be felt. The checks and the revert timer around that are always there.
fn summary(task: &Task) -> String {
    let restarts: Vec<&str> = task.restarts().into_iter().map(|component| component.name()).collect();
    let mut parts: Vec<String> = Vec::new();
    for action in &task.actions {
        let part = match action {
            Action::Arm(arm) if arm.resumes => action.to_string(),
            Action::Restart { .. } | Action::Await(_) | Action::AwaitProxy { .. } | Action::Confirm { .. }
                if !restarts.is_empty() =>
            {
                format!("restart {}", restarts.join(", "))
            }
            Action::Place { files } if files.iter().all(|it| PROGRESS.contains(&it.path.as_str())) => {
                if task.actions.len() > 1 {
                    continue;
                }
                "record the progress".to_owned()
            }
            Action::Script(script) if script.action.starts_with("check-") => continue,
            Action::Reboot(RebootStep::AwaitBoot) => continue,
            Action::Upgrade(UpgradeStep::StartNewKubelet | UpgradeStep::CheckRoom { .. }) => continue,
            Action::Write { .. } | Action::Place { .. } => "write files".to_owned(),
            Action::Await(awaited) if awaited.ready && !awaited.fresh => "wait until Ready".to_owned(),
            Action::Confirm { unused } if !unused.is_empty() => "remove unused files".to_owned(),
            Action::Arm(_)
            | Action::Await(_)
            | Action::AwaitPeers { .. }
            | Action::AwaitLeader { .. }
            | Action::Certs(
                CertificateStep::AwaitCertificate { .. } | CertificateStep::AwaitEndpoint { by_name: true, .. },
            )
            | Action::Confirm { .. } => continue,
            _ => action.to_string(),
        };
        let is_check = matches!(action, Action::Await(awaited) if !awaited.fresh && !part.ends_with("Ready"));
        if !is_check && !parts.contains(&part) {
            parts.push(part);
        }
    }
    if parts.is_empty() {
        // A task that only checks.
        parts.extend(task.actions.iter().map(Action::to_string));
    }
    parts.join("; ")
}
