//! A status on one screen, however many nodes there are and however unwell.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use unicode_width::UnicodeWidthStr;

use super::Status;
use super::node::{ComponentStatus, Health, NodeStatus};
use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use crate::finding::{Finding, Severity};
use crate::observe::etcd::EtcdMember;
use crate::report::{self, count, name_list, safe, size};

pub const MAX_LINES: usize = 48;
/// Of a table. With more nodes than this, workers that are alike share a row.
const MAX_ROWS: usize = 10;
/// What a node says may be long, and `--verbose` has all of it.
const MAX_MESSAGE_BYTES: usize = 160;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const COLUMNS: [(Component, &str); 6] = [
    (Kubelet, "KUBELET"),
    (Proxy, "PROXY"),
    (ApiServer, "API"),
    (ControllerManager, "CTRL"),
    (Scheduler, "SCHED"),
    (Etcd, "ETCD"),
];

type Row = (Style, Vec<String>);

impl Status {
    /// Styled text. With `is_whole`, no node or finding is left out to make it fit.
    pub fn to_text(&self, is_whole: bool) -> String {
        let most_rows = if is_whole { usize::MAX } else { MAX_ROWS };
        let unwell = self.nodes.iter().filter(|node| is_unwell(node)).count();
        let (name, nodes) = (safe(&self.cluster), count(self.nodes.len(), "node"));
        let health = if unwell == 0 { String::new() } else { format!(", {unwell} of them unwell") };
        let mut text = format!("{BOLD}{name}{BOLD:#}: {nodes}{health}; {}\n\n", report::summary(&self.findings));
        text += &(self.node_table(most_rows) + &self.etcd_table(most_rows));
        text += &table(&self.overview().map(|(label, value)| (Style::new(), vec![label.to_owned(), value])));
        if !self.findings.is_empty() {
            let room = MAX_LINES.saturating_sub(text.lines().count() + 1);
            text += "\n";
            text += &if is_whole { report::to_text(&self.findings) } else { findings(&self.findings, room) };
        }
        self.drift.discretion.hide_in(&text)
    }

    fn node_table(&self, most_rows: usize) -> String {
        let mut alike: IndexMap<_, Vec<&NodeStatus>> = IndexMap::new();
        for node in &self.nodes {
            let own_row = (self.nodes.len() <= most_rows || node.pool.is_none()).then_some(&node.name);
            let health: Vec<Health> = node.components.values().map(|it| it.health).collect();
            alike.entry((own_row, node.severity, facts(node), health)).or_default().push(node);
        }
        let mut groups: Vec<Vec<&NodeStatus>> = alike.into_values().collect();
        groups.sort_by_key(|nodes| nodes[0].severity.unwrap_or(Severity::Note));
        let left_out: usize = groups.iter().skip(most_rows).map(Vec::len).sum();

        let headings = ["NODE", "STATE", "VERSION", "NEXT BOOT"].into_iter().chain(COLUMNS.map(|(_, name)| name));
        let mut rows: Vec<Row> = vec![(BOLD, headings.map(String::from).collect())];
        rows.extend(groups.iter().take(most_rows).map(|nodes| node_row(nodes)));
        let mut text = table(&rows);
        if left_out > 0 {
            text += &format!("and {}, which `--verbose` shows\n", count(left_out, "more node"));
        }
        if self.nodes.iter().flat_map(|node| node.components.values()).any(|it| it.restarts > Some(0)) {
            text += &format!("{DIM}The numbers in brackets are restarts.{DIM:#}\n");
        }
        text + "\n"
    }

    fn etcd_table(&self, most_rows: usize) -> String {
        if self.etcd.members.is_empty() {
            return String::new();
        }
        let headings = ["ETCD MEMBER", "ROLE", "VERSION", "SIZE", "IN USE", "QUOTA", "ALARMS"];
        let mut rows = vec![(BOLD, headings.map(String::from).to_vec())];
        rows.extend(self.etcd.members.iter().take(most_rows).map(member_row));
        table(&rows) + "\n"
    }
}

fn is_unwell(node: &NodeStatus) -> bool {
    node.severity.is_some_and(|severity| severity != Severity::Note)
}

fn style_of(severity: Option<Severity>) -> Style {
    match severity {
        Some(Severity::Error) => AnsiColor::Red.on_default(),
        Some(Severity::Warning) => AnsiColor::Yellow.on_default(),
        Some(Severity::Note) | None => Style::new(),
    }
}

/// The cells between a node's name and its components.
fn facts(node: &NodeStatus) -> [String; 3] {
    let kubelet = node.kubelet_version.as_deref().unwrap_or("-");
    let version = match node.api_server_version.as_deref() {
        Some(api) if api != kubelet => format!("{kubelet}, API {api}"),
        _ => kubelet.to_owned(),
    };
    [format!("{}{}", node.state, if node.cordoned { ", cordoned" } else { "" }), version, node.next_boot.to_string()]
}

/// The nodes are alike but for their restarts, of which the most are shown.
fn node_row(nodes: &[&NodeStatus]) -> Row {
    let first = nodes[0];
    let name = if nodes.len() == 1 { first.name.clone() } else { format!("{} +{}", first.name, nodes.len() - 1) };
    let cell = |(component, _): (Component, &str)| match nodes
        .iter()
        .filter_map(|node| node.components.get(&component))
        .max_by_key(|it| it.restarts)
    {
        None => "-".to_owned(),
        Some(ComponentStatus { health, restarts: Some(restarts @ 1..) }) => format!("{health} ({restarts})"),
        Some(status) => status.health.to_string(),
    };
    (style_of(first.severity), [name].into_iter().chain(facts(first)).chain(COLUMNS.map(cell)).collect())
}

fn member_row(member: &EtcdMember) -> Row {
    let alarms = Vec::from_iter(member.alarms.iter().map(String::as_str)).join(", ");
    let alarms = if alarms.is_empty() { "none".to_owned() } else { alarms };
    let Some(status) = &member.status else {
        let state = if member.silence.is_some() { "silent" } else { "not asked" };
        return (DIM, [member.name.as_str(), state, "-", "-", "-", "-", alarms.as_str()].map(String::from).to_vec());
    };
    let role = match (member.is_learner, status.has_quorum, status.is_leader) {
        (true, _, _) => "learner",
        (_, false, _) => "no quorum",
        (_, _, true) => "leader",
        _ => "follower",
    };
    let quota = status.quota.map_or("-".to_owned(), |it| format!("{}% of {}", status.size * 100 / it.max(1), size(it)));
    let style = style_of((!member.alarms.is_empty()).then_some(Severity::Error));
    let (name, version) = (member.name.clone(), status.version.clone());
    (style, vec![name, role.to_owned(), version, size(status.size), size(status.size_in_use), quota, alarms])
}

fn table(rows: &[Row]) -> String {
    let cells: Vec<Vec<String>> = rows.iter().map(|(_, row)| row.iter().map(|cell| safe(cell)).collect()).collect();
    let width = |column: usize| cells.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..cells[0].len()).map(width).collect();
    let mut text = String::new();
    for ((style, _), row) in rows.iter().zip(&cells) {
        let padded = row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        text += &format!("{style}{}{style:#}\n", padded.collect::<String>().trim_end());
    }
    text
}

/// Where the findings do not fit, their hints go first, and then all but the first of each code.
fn findings(all: &[Finding], room: usize) -> String {
    if all.len() + all.iter().filter(|finding| finding.help.is_some()).count() <= room {
        return all.iter().map(|finding| line(finding, 0) + &hint(finding)).collect();
    }
    let mut of_code: BTreeMap<&str, usize> = BTreeMap::new();
    let mut shown: Vec<&Finding> = Vec::new();
    let is_folded = all.len() >= room;
    for finding in all {
        let number = of_code.entry(finding.code.name).or_default();
        *number += 1;
        shown.extend((*number == 1 || !is_folded).then_some(finding));
    }
    shown.truncate(room.saturating_sub(1));
    let others = |finding: &Finding| if is_folded { of_code[finding.code.name] - 1 } else { 0 };
    let lines: String = shown.into_iter().map(|finding| line(finding, others(finding))).collect();
    lines + &format!("{DIM}`--verbose` shows every finding, with its hint.{DIM:#}\n")
}

fn line(finding: &Finding, others: usize) -> String {
    let label = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    };
    let (style, message) = (style_of(Some(finding.severity)).bold(), safe(&finding.message));
    let cut = message.floor_char_boundary(MAX_MESSAGE_BYTES);
    let rest = if cut < message.len() { "..." } else { "" };
    let nodes = if finding.nodes.is_empty() { String::new() } else { format!("{}: ", name_list(&finding.nodes)) };
    let others = if others == 0 { String::new() } else { format!(" (and {others} more of this kind)") };
    format!("{style}{label}[{}]{style:#} {nodes}{}{rest}{others}\n", finding.code.name, &message[..cut])
}

fn hint(finding: &Finding) -> String {
    finding.help.as_deref().map(|help| format!("  hint: {}\n", safe(help))).unwrap_or_default()
}
