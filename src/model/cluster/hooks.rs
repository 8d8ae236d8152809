//! The user's scripts that run on a node around a change.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::source::words;

words! {
    HookPoint {
        Prepare = "prepare",
        PreDrain = "preDrain",
        PostReady = "postReady",
    }
}

#[derive(Clone, Default)]
pub struct Hooks {
    pub scripts: BTreeMap<HookPoint, Arc<HookScript>>,
    pub env: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
}

pub struct HookScript {
    pub path: PathBuf,
    /// With Unix line ends, and no byte order mark.
    pub text: String,
}

/// It may hold secrets.
impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.scripts.iter().map(|(point, script)| (point, &script.path))).finish()
    }
}
