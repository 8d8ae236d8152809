//! How etcd keeps its data and its logs: compaction, the quota, lease checkpoints and log files.

use super::etcd_urls::reads_flags;
use super::*;
use crate::check::pod::Pod;

/// A cluster with nothing in it soon needs more, so such a quota was meant in another unit.
const TINY_QUOTA: f64 = 4.0 * 1024.0 * 1024.0;

const STREAMS: [&str; 3] = ["default", "stderr", "stdout"];

/// Flags and their words. etcd takes any other word for the first.
const LENIENT: &[Row<&str, [&str; 2]>] =
    &[row("metrics", ["basic", "extensive"]), row("backend-bbolt-freelist-type", ["map", "array"])];

const JOURNAL: &str = "systemd/journal";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if reads_flags(subject) {
        let judges = [
            duration_as_revisions,
            negative_retention,
            tiny_quota,
            persists_no_checkpoint,
            log_outputs,
            unreachable_log,
        ];
        findings.extend(judges.iter().filter_map(|judge| judge(subject)));
        findings.extend(demands(subject, &[LENIENT]).iter().filter_map(|(value, words)| unknown_word(value, **words)));
    }
}

fn unknown_word(value: &Value, words: [&str; 2]) -> Option<Finding> {
    let text = value.text();
    if text.is_empty() || words.contains(&text.as_str()) {
        return None;
    }
    let message = format!("etcd takes `{text}` in `{}` for `{}`", value.name, words[0]);
    Some(value.error(&IGNORED_SETTING, message).help(format!("write {}", listed(words, "or"))))
}

fn duration_as_revisions(subject: &Subject) -> Option<Finding> {
    Is("auto-compaction-mode", "revision").passing(subject)?;
    let retention = subject.value("auto-compaction-retention")?;
    let revisions = go::parse_duration(&retention.text()).filter(|nanoseconds| *nanoseconds >= go::SECOND)?;
    let message =
        format!("in `revision` mode etcd takes `{}` for {revisions} revisions, and never compacts", retention.name);
    let help = "write a number of revisions, or set `auto-compaction-mode: periodic`";
    Some(retention.warning(&IGNORED_SETTING, message).help(help))
}

/// etcd then compacts at once, and may crash if it does so before it has opened its data.
fn negative_retention(subject: &Subject) -> Option<Finding> {
    let retention = subject.value("auto-compaction-retention")?;
    go::parse_duration(&retention.text()).filter(|nanoseconds| *nanoseconds < 0)?;
    let message = format!("etcd cannot keep its history for a negative `{}`", retention.name);
    Some(retention.error(&IGNORED_SETTING, message).help("write a duration above 0, such as `8h`"))
}

fn tiny_quota(subject: &Subject) -> Option<Finding> {
    let quota = subject.value("quota-backend-bytes")?;
    let bytes = quota.number().filter(|bytes| *bytes > 0.0 && *bytes < TINY_QUOTA)?;
    let message = format!("`{}` is only {bytes} bytes, beyond which etcd refuses every write", quota.name);
    Some(quota.warning(&OUT_OF_RANGE, message).help("write it in bytes, as in `8589934592` for 8 GiB"))
}

/// Each of the two is a flag up to etcd 3.6, and a gate from 3.6.
fn persists_no_checkpoint(subject: &Subject) -> Option<Finding> {
    let switch = |flag: &str, gate: &str| {
        let is_flag = subject.given(flag).next().is_some() || subject.facts.gate(gate).is_none();
        if is_flag { subject.value(flag) } else { subject.gate(gate) }
    };
    let persists = switch("experimental-enable-lease-checkpoint-persist", "LeaseCheckpointPersist")?;
    let checkpoints = switch("experimental-enable-lease-checkpoint", "LeaseCheckpoint")?;
    if persists.is_zero() || !checkpoints.is_zero() {
        return None;
    }
    let code = if subject.facts.gate(&checkpoints.name).is_some() { &NEEDS_GATE } else { &MISSING_SETTING };
    let message = format!("`{}` needs `{}`", persists.name, checkpoints.name);
    Some(persists.error_with(&checkpoints, code, message).help("turn both on, or neither"))
}

fn unreachable_log(subject: &Subject) -> Option<Finding> {
    let outputs = subject.value("log-outputs")?;
    if outputs.text().is_empty() {
        return Some(outputs.error(&MISSING_SETTING, "`log-outputs` cannot be empty").help("take it out"));
    }
    let pod = Pod::of(subject)?;
    if !outputs.has(JOURNAL) || pod.has_unknown_mount() || pod.mount_over("/run/systemd/journal/socket").is_some() {
        return None;
    }
    let message = format!("etcd cannot reach `{JOURNAL}` in `log-outputs`: no volume mounts the journal's socket");
    Some(outputs.error(&FILE_NOT_MOUNTED, message).help("write `stderr`, which the kubelet keeps as the pod's log"))
}

fn log_outputs(subject: &Subject) -> Option<Finding> {
    let outputs = subject.value("log-outputs")?;
    let items = outputs.items();
    if outputs.has("default") && items.iter().any(|output| output != "default") {
        let message = format!("`{}` cannot hold anything beside `default`", outputs.name);
        return Some(outputs.error(&CONFLICTING_SETTINGS, message).help("write `stderr` in its place"));
    }
    let rotation = On("enable-log-rotation").passing(subject)?;
    if items.iter().filter(|output| !STREAMS.contains(&output.as_str())).count() == 1 {
        return None;
    }
    let message = format!("`{}` needs exactly one file in `{}`", rotation.name, outputs.name);
    Some(rotation.error_with(&outputs, &MISSING_SETTING, message).help("take it out; the kubelet rotates a pod's log"))
}
