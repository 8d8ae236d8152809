//! What a control-plane node knows of etcd's backups.

use crate::remote::{Call, Error, Fleet, Records, Script, script};

/// Times are in seconds since 1970, by the node's clock.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LastBackup {
    /// How many of the timer's archives the node has.
    pub kept: usize,
    /// When the newest of them was made.
    pub newest_kept: Option<u64>,
    /// When `etcd backup` last stored an archive from this node.
    pub fetched: Option<u64>,
    /// Why the timer's latest run failed.
    pub failure: Option<String>,
}

impl LastBackup {
    pub const SCRIPT: Script = script!("last_backup");

    pub fn read(fleet: &Fleet, node: &str) -> Result<Self, Error> {
        Ok(Self::of(&fleet.ask(node, &Call::new(Self::SCRIPT))?))
    }

    pub fn of(records: &Records) -> Self {
        let times: Vec<u64> = records.lines("backup-kept").iter().filter_map(|time| time.parse().ok()).collect();
        Self {
            kept: times.len(),
            newest_kept: times.into_iter().max(),
            fetched: records.parsed("backup-fetched"),
            failure: records.text("backup-failure"),
        }
    }

    /// Of the latest backup of either kind.
    pub fn time(&self) -> Option<u64> {
        self.newest_kept.max(self.fetched)
    }
}
