//! Installs and removes the timer of `backups`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::model::cluster::{Cluster, Node};
use crate::observe::Machine;
use crate::plan::{Action, Change, Draft, FileWrite, NodeScript, Phase, Situation, Subject, Task};
use crate::remote::{Call, Script};
use crate::render::Signing;

pub const TIMER_PATH: &str = "/etc/systemd/system/burgee-backup.timer";
pub const SERVICE_PATH: &str = "/etc/systemd/system/burgee-backup.service";
pub const SCRIPT_PATH: &str = "/etc/kubernetes/burgee/backup.sh";
const PATHS: [&str; 3] = [SCRIPT_PATH, SERVICE_PATH, TIMER_PATH];
const SETTING: &str = "backup timer";

/// The script `execute/backup/NAME.sh`, after the functions that make a backup.
macro_rules! backup_script {
    ($name:literal) => {
        $crate::remote::Script {
            name: concat!($name, "_backup"),
            text: concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/remote/etcd_tools.sh")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/backup/keys.sh")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/backup/archive.sh")),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/backup/", $name, ".sh"))
            ),
        }
    };
}

/// Prints an archive. It takes the cluster's name, the node's, and the folder of its certificates.
pub const FETCH: Script = backup_script!("fetch");
/// Also takes how many to keep.
pub const SCHEDULED: Script = backup_script!("scheduled");

#[derive(Clone, Copy, PartialEq)]
pub struct Schedule {
    pub every: Duration,
    pub keep: u32,
}

impl Schedule {
    fn wanted(cluster: &Cluster) -> Option<Self> {
        cluster.backups.as_ref().map(|backups| Self { every: backups.every, keep: backups.keep })
    }

    pub fn installed(machine: &Machine) -> Option<Self> {
        let value = |key: &str| machine.text(TIMER_PATH)?.lines().find_map(|line| line.strip_prefix(key));
        let every = Duration::from_secs(value("OnUnitActiveSec=")?.parse().ok()?);
        Some(Self { every, keep: value("X-Keep=")?.parse().ok()? })
    }

    fn words(self) -> String {
        format!("every {}, keeping {}", humantime::format_duration(self.every), self.keep)
    }
}

pub fn draft(at: Situation) -> Draft {
    let mut draft = Draft::default();
    let tasks: Vec<Task> =
        at.members().map(|(node, machine)| at.task(node, steps(at, node, machine, &mut draft))).collect();
    draft.at_once(Phase::BackupTimer, tasks);
    draft
}

fn steps(at: Situation, node: &Node, machine: &Machine, draft: &mut Draft) -> Vec<Action> {
    let is_there = PATHS.iter().any(|path| machine.files.contains_key(*path));
    let installed = Schedule::installed(machine);
    let position = at.control_plane().position(|it| it.name == node.name);
    let Some((wanted, position)) = Schedule::wanted(at.cluster).zip(position) else {
        if !is_there {
            return Vec::new();
        }
        draft.changes.push(change(at.cluster, node, Some(installed.map_or("installed".into(), Schedule::words)), None));
        return vec![switch(false), Action::Place { files: PATHS.map(FileWrite::removal).into() }];
    };
    let mut files = files(at, node, wanted, position);
    files.retain(|file| machine.text(&file.path).map(str::as_bytes) != file.content.as_deref());
    let from = match installed {
        _ if !is_there => None,
        _ if files.is_empty() && machine.has_backup_timer => return Vec::new(),
        _ if files.is_empty() => Some("stopped".to_owned()),
        Some(installed) if installed != wanted => Some(installed.words()),
        _ => Some("out of date".to_owned()),
    };
    draft.changes.push(change(at.cluster, node, from, Some(wanted.words())));
    // Were a run cut off after the files, a timer that went on would hide that systemd has not read them.
    let stop = machine.has_backup_timer.then(|| switch(false));
    stop.into_iter().chain(Action::place(files)).chain([switch(true)]).collect()
}

fn change(cluster: &Cluster, node: &Node, from: Option<String>, to: Option<String>) -> Change {
    let origin = cluster.backups.as_ref().map(|backups| backups.origin.clone());
    Change { origin, ..Change::new(Subject::Node, SETTING, from, to).on(node) }
}

pub fn switch(enabled: bool) -> Action {
    let script = Script { name: "backup_timer", text: include_str!("../../execute/backup/timer.sh") };
    Action::Script(NodeScript {
        action: "backup-timer",
        shown: json!({"enabled": enabled}),
        summary: format!("{} the backup timer", if enabled { "start" } else { "stop" }),
        // systemd gives a service that does not stop 90 s.
        call: Arc::new(Call::new(script).arg(enabled).timeout(Duration::from_secs(150))),
        disrupts: false,
    })
}

fn files(at: Situation, node: &Node, schedule: Schedule, position: usize) -> Vec<FileWrite> {
    let (signing, keep) = (Signing::new(at.resolved, node), schedule.keep.to_string());
    let script = SCHEDULED.for_timer(&[at.cluster.name.as_str(), node.name.as_str(), signing.folder(), keep.as_str()]);
    // A minute apart, so that etcd's disks are not all busy at once.
    let service = format!(
        "[Unit]\nDescription=Back up etcd and the cluster's keys\nAfter=kubelet.service\n\
         [Service]\nType=oneshot\nTimeoutStartSec=4h\nExecStartPre=/bin/sleep {}\nExecStart=/bin/sh {SCRIPT_PATH}\n",
        position * 60
    );
    // `OnActiveSec` would run out again after each `daemon-reload`, and those backups would push the older ones out.
    // A time after the boot that has passed runs out at once. systemd passes over a key that starts with `X-`.
    let timer = format!(
        "[Unit]\nDescription=Regular backup of etcd\nX-Keep={keep}\n\
         [Timer]\nOnBootSec=10\nOnUnitActiveSec={}\nAccuracySec=1\n[Install]\nWantedBy=timers.target\n",
        schedule.every.as_secs()
    );
    PATHS.into_iter().zip([script, service, timer]).map(|(path, text)| FileWrite::new(path, 0o644, text)).collect()
}
