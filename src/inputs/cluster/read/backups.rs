//! `backups`: how often each control-plane node backs etcd up, and how many of those it keeps.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::shape::{self, check_keys, parsed};
use crate::catalog::go;
use crate::finding::Finding;
use crate::inputs::cluster::codes::WRONG_LAYER;
use crate::model::cluster::Backups;
use crate::source::Entry;

const DAY: u64 = 86_400;
const SECONDS: RangeInclusive<u64> = 60..=31 * DAY;
const KEPT: RangeInclusive<u32> = 1..=1_000;
const USUALLY_KEPT: u32 = 8;

pub fn read(entry: &Entry, has_etcd: bool, findings: &mut Vec<Finding>) -> Option<Backups> {
    check_keys(entry, &["every", "keep"], findings);
    shape::require(&entry.value, "`backups`", &[("every", "6h")], findings);
    let wanted = "a duration in whole seconds from `1m` to `31d`, such as `6h` or `1d`";
    let every = entry.value.entry("every").and_then(|it| parsed(it, wanted, interval, findings));
    let count = |text: &str| text.parse::<u32>().ok().filter(|count| KEPT.contains(count));
    let keep = match entry.value.entry("keep") {
        Some(keep) => parsed(keep, "a number from 1 to 1000", count, findings),
        None => Some(USUALLY_KEPT),
    };
    if !has_etcd {
        let finding = WRONG_LAYER.error(&entry.origin, "etcd is external, so the nodes have no member to back up");
        findings.push(finding.setting("backups").help("delete it, and back etcd up where it runs"));
        return None;
    }
    Some(Backups { every: every?, keep: keep?, origin: entry.origin.clone() })
}

/// As Go reads a duration, after an optional number of days.
fn interval(text: &str) -> Option<Duration> {
    let (days, rest) = text.split_once('d').unwrap_or(("0", text));
    let nanoseconds = if rest.is_empty() { 0 } else { go::parse_duration(rest)? };
    let seconds = u64::from(days.parse::<u16>().ok()?) * DAY + u64::try_from(nanoseconds / go::SECOND).ok()?;
    (nanoseconds % go::SECOND == 0 && SECONDS.contains(&seconds)).then(|| Duration::from_secs(seconds))
}
