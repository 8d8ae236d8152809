//! The step that is no more than one script on its node. A resource that uses it needs no code in `execute`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value as Json;

use crate::remote::Call;

/// A call of the script `execute/NAME.sh`, after the functions of `pending.sh`.
macro_rules! pending_call {
    ($name:literal) => {{
        let text = concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/pending.sh")),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/", $name, ".sh"))
        );
        // systemd gives a kubelet that does not stop 90 s.
        $crate::remote::Call::new($crate::remote::Script { name: $name, text })
            .timeout(std::time::Duration::from_secs(150))
    }};
}
pub(crate) use pending_call;

#[derive(Clone, Serialize)]
pub struct NodeScript {
    /// Its name in JSON, where the fields of `shown` follow.
    pub action: &'static str,
    /// An object with all that the call's arguments say. The call's inputs are never shown.
    #[serde(flatten)]
    pub shown: Json,
    #[serde(skip)]
    pub summary: String,
    #[serde(skip)]
    pub call: Arc<Call>,
    /// The node's components may stop for it.
    #[serde(skip)]
    pub disrupts: bool,
}
