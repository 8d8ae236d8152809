//! The steps by which a node reboots.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum RebootStep {
    /// Ends once the node answers with another boot id, and its lock is held again.
    Reboot { timeout_seconds: u64 },
    /// Waits until the Node has the present boot's id. Until then, its conditions are those of the boot before.
    AwaitBoot,
}

impl fmt::Display for RebootStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reboot { .. } => "reboot",
            Self::AwaitBoot => "wait for the kubelet",
        })
    }
}
