//! The lines of a status that are about the whole cluster, and all of a status as JSON.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::upkeep::{Backup, Expiry, span};
use super::work::Work;
use super::{Status, etcd};
use crate::report::{self, count, name_list};

impl Status {
    pub fn to_json(&self) -> Json {
        let mut json = report::to_json(&self.findings);
        json["cluster"] = self.cluster.as_str().into();
        json["nodes"] = json!(self.nodes);
        json["etcd"] = etcd::to_json(&self.etcd);
        json["firstExpiry"] = json!(self.first_expiry);
        json["lastBackup"] = json!(self.last_backup);
        json["drift"] = json!({"changes": self.drift.changes, "incomplete": self.uncompared});
        let discreet = self.drift.discretion.hide_in(&json.to_string());
        serde_json::from_str(&discreet).expect("only words within strings changed")
    }

    /// Each with its label.
    pub(super) fn overview(&self) -> [(&'static str, String); 4] {
        [
            ("Certificates", self.first_expiry.as_ref().map_or("none was read".to_owned(), expiry)),
            ("Last backup", self.backup()),
            ("Unfinished", self.unfinished()),
            ("Drift", self.differences()),
        ]
    }

    fn backup(&self) -> String {
        match &self.last_backup {
            Some(Backup { node, age_seconds, .. }) => format!("{} ago, on {node}", span(*age_seconds)),
            None if self.etcd.is_external => "not known, since etcd is external".to_owned(),
            None => "none that burgee has made".to_owned(),
        }
    }

    fn unfinished(&self) -> String {
        let mut nodes: BTreeMap<Work, Vec<&str>> = BTreeMap::new();
        for node in &self.nodes {
            node.unfinished.iter().for_each(|work| nodes.entry(*work).or_default().push(&node.name));
        }
        let mut parts: Vec<String> = nodes.iter().map(|(work, on)| format!("{work} on {}", name_list(on))).collect();
        parts.extend(self.nodes.iter().any(|node| node.locked_by.is_some()).then(|| "a run holds the lock".to_owned()));
        if parts.is_empty() { "nothing".to_owned() } else { parts.join("; ") }
    }

    fn differences(&self) -> String {
        match (self.drift.changes.len(), self.uncompared) {
            (0, None) => "none".to_owned(),
            (0, Some(why)) => format!("none seen, but {why}"),
            (number, None) => count(number, "difference"),
            (number, Some(why)) => format!("at least {}; {why}", count(number, "difference")),
        }
    }
}

fn expiry(Expiry { name, node, seconds_left, .. }: &Expiry) -> String {
    match u64::try_from(*seconds_left) {
        Ok(left) => format!("the first ends in {}: `{name}` on {node}", span(left)),
        Err(_) => format!("`{name}` on {node} ended {} ago", span(seconds_left.unsigned_abs())),
    }
}
