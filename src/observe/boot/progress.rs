//! The two records by which `reboot` goes on where it was interrupted. Each is one line of JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const REBOOT_PATH: &str = "/var/lib/burgee/reboot.json";
pub const LAST_REBOOT_PATH: &str = "/var/lib/burgee/last-reboot.json";
pub const REBOOT_VERSION: u32 = 1;

/// Every control-plane node has this from the first step of a run to its last, so any later run meets a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnfinishedReboot {
    pub version: u32,
    /// In seconds since 1970.
    pub began: u64,
    /// Each node of the run, with its ticket: the boot id that it had when it was put here.
    pub nodes: BTreeMap<String, String>,
}

/// How far a node has come. It stays there, and means nothing once no [`UnfinishedReboot`] has its ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastReboot {
    pub version: u32,
    pub ticket: String,
    /// The id of the boot that was to end.
    pub boot: String,
    /// The digest of the script that has run.
    pub script: Option<String>,
    /// The node is to be Ready afterwards.
    pub was_ready: bool,
    /// It has been seen healthy, and is back in service.
    pub finished: bool,
}

impl UnfinishedReboot {
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|it| it.version == REBOOT_VERSION)
    }
}

impl LastReboot {
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|it| it.version == REBOOT_VERSION)
    }
}
