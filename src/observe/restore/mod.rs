//! What a restore starts from: the backup, and what an earlier try has left on the nodes.

mod point;
mod traces;

use serde::{Deserialize, Serialize};

pub use self::point::{OpenFile, RestorePoint};
use super::{Machine, Observed};
use crate::catalog::Component::Etcd;
use crate::remote::{Call, Fleet, NodeError, Script};
use crate::source::Tree;

/// Holds a [`Restoring`] from before a node's etcd is stopped until the whole cluster is back.
pub const RESTORING_PATH: &str = "/var/lib/burgee/restoring.json";
const STAGE: Script = Script { name: "stage", text: include_str!("../stage.sh") };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restoring {
    pub version: u32,
    /// The SHA-256 of the snapshot.
    pub snapshot: String,
    /// etcd derives its ids from this, so the members of one try accept no other's.
    pub token: String,
    /// The nodes that get the data.
    pub members: Vec<String>,
    /// Every one of them has it in place.
    pub is_loaded: bool,
}

impl Restoring {
    pub const VERSION: u32 = 1;
}

impl Machine {
    pub fn is_restoring(&self) -> bool {
        self.files.contains_key(RESTORING_PATH)
    }

    /// `None` too if the record is a later burgee's.
    pub fn restoring(&self) -> Option<Restoring> {
        let record: Restoring = serde_json::from_str(self.text(RESTORING_PATH)?).ok()?;
        Some(record).filter(|it| it.version == Restoring::VERSION)
    }

    /// Where etcd's manifest waits while its data is replaced. The kubelet passes over a dot-file.
    pub fn stopped_etcd_path(&self) -> String {
        format!("{}/.etcd.yaml.burgee-stopped", self.manifest_folder())
    }

    /// etcd's manifest, even where a restore has set it aside.
    pub fn etcd_pod(&self) -> Option<Tree> {
        self.manifest(Etcd).or_else(|| self.document(&self.stopped_etcd_path()))
    }
}

/// Reads the manifests that an earlier try has set aside.
pub fn find_stopped_members(fleet: &Fleet, observed: &mut Observed) -> Result<(), Vec<NodeError>> {
    for (name, machine) in &mut observed.machines {
        if machine.is_restoring() && machine.manifest(Etcd).is_none() {
            let path = machine.stopped_etcd_path();
            let call = Call::new(STAGE).args([format!("stat:{path}"), format!("read:{path}")]);
            machine.add_files(&fleet.ask(name, &call).map_err(|error| vec![error.on(name)])?);
        }
    }
    Ok(())
}
