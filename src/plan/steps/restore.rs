//! The steps by which one member of etcd gets the data of a snapshot.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::script::NodeScript;
use crate::archive::Snapshot;
use crate::observe::{OpenFile, RestorePoint};
use crate::remote::{Call, Script};

/// etcd reads and writes the whole database, which may have many gigabytes.
const UNPACK_PATIENCE: Duration = Duration::from_secs(3600);
/// systemd gives a kubelet that does not stop 90 s.
const PATIENCE: Duration = Duration::from_secs(300);

/// A call of `execute/restore/NAME.sh`, after the functions in another file below `src`.
macro_rules! restore_call {
    ($name:literal $(after $functions:literal)?) => {{
        let text = concat!(
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $functions)),)?
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/execute/restore/", $name, ".sh"))
        );
        Call::new(Script { name: concat!("restore_", $name), text }).timeout(PATIENCE)
    }};
}

#[derive(Clone, Serialize)]
pub struct SendSnapshot {
    /// On the node.
    pub path: String,
    #[serde(skip)]
    pub file: OpenFile,
    #[serde(skip)]
    pub snapshot: Snapshot,
}

/// Where a member lives on its node.
#[derive(Default)]
pub struct MemberFiles {
    pub manifest: String,
    /// Where the manifest is while the member must not start.
    pub aside: String,
    pub data: String,
    pub image: String,
}

impl MemberFiles {
    /// It goes to the disk of the data, so that what is made of it can be moved into place at once.
    pub fn send(&self, point: &RestorePoint) -> SendSnapshot {
        let path = format!("{}/burgee-restore/snapshot.db", self.data);
        SendSnapshot { path, file: point.file.clone(), snapshot: point.snapshot.clone() }
    }

    /// `options` are those of `etcdutl snapshot restore`.
    pub fn unpack(&self, options: &[String]) -> NodeScript {
        let call = restore_call!("unpack" after "remote/etcd_tools.sh").args([&self.data, &self.image]).args(options);
        let shown = json!({"folder": self.data, "image": self.image, "options": options});
        let summary = "restore the snapshot beside etcd's data";
        NodeScript { disrupts: false, ..step("unpack-snapshot", summary, shown, call.timeout(UNPACK_PATIENCE)) }
    }

    pub fn stop(&self) -> NodeScript {
        let call = restore_call!("stop").args([&self.manifest, &self.aside]);
        step("stop-control-plane", "stop the control plane", json!({"manifest": self.manifest}), call)
    }

    pub fn swap(&self) -> NodeScript {
        let summary = "put the restored data in place, and keep the old";
        step("replace-etcd-data", summary, json!({"folder": self.data}), restore_call!("swap").arg(&self.data))
    }

    pub fn start(&self) -> NodeScript {
        let call = restore_call!("start" after "execute/pending.sh").args([&self.manifest, &self.aside, &self.data]);
        step("start-control-plane", "start the control plane", json!({"manifest": self.manifest}), call)
    }

    /// It does nothing where kubeadm has yet to start etcd.
    pub fn clear_alarms(&self) -> NodeScript {
        let call = restore_call!("clear_alarms").arg(&self.manifest).timeout(UNPACK_PATIENCE);
        step("clear-alarms", "defragment etcd, and disarm the backup's alarms", json!({}), call)
    }
}

pub fn refresh_kubelet() -> NodeScript {
    step("refresh-kubelet", "restart kubelet", json!({}), restore_call!("refresh" after "execute/pending.sh"))
}

fn step(action: &'static str, summary: &str, shown: Json, call: Call) -> NodeScript {
    NodeScript { action, shown, summary: summary.into(), call: Arc::new(call), disrupts: true }
}
