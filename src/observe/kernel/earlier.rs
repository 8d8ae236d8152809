//! The record of what a node's sysctls were before burgee first changed them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::observe::Machine;

pub const EARLIER_PATH: &str = "/var/lib/burgee/sysctls.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    pub version: u32,
    /// By the sysctl that was changed.
    pub sysctls: BTreeMap<String, WayBack>,
}

/// What to write. The key is another one where the change made that one 0.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WayBack {
    pub key: String,
    pub value: String,
}

impl Earlier {
    pub fn of(machine: &Machine) -> Self {
        let stored = machine.text(EARLIER_PATH).and_then(|text| serde_json::from_str(text).ok());
        stored.unwrap_or(Self { version: 1, sysctls: BTreeMap::new() })
    }

    /// `None` if there is nothing to remember.
    pub fn text(&self) -> Option<String> {
        if self.sysctls.is_empty() { None } else { Some(format!("{}\n", serde_json::json!(self))) }
    }
}
