//! The simulated etcd: its members' sizes, its leader and its alarms.

use std::collections::BTreeMap;

use burgee::catalog::Component;
use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::World;

pub const MIB: u64 = 1 << 20;
const MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";

/// Sizes are in bytes.
#[derive(Clone)]
pub struct Etcd {
    pub cluster_id: u64,
    pub revision: u64,
    /// By default, the first member that runs.
    pub leader: Option<String>,
    /// Of each member that has not been defragmented.
    pub size: u64,
    pub size_in_use: u64,
    /// The part of `size_in_use` that a compaction frees.
    pub history: u64,
    pub defragmented: BTreeMap<String, u64>,
    pub free_disk: u64,
    pub has_no_space: bool,
    pub is_corrupt: bool,
}

impl Default for Etcd {
    fn default() -> Self {
        Self {
            cluster_id: 0xc1,
            revision: 1000,
            leader: None,
            size: 24 * MIB,
            size_in_use: 24 * MIB,
            history: 0,
            defragmented: BTreeMap::new(),
            free_disk: 50_000 * MIB,
            has_no_space: false,
            is_corrupt: false,
        }
    }
}

impl Etcd {
    /// At the default quota, of which this much is history.
    pub fn full(history: u64) -> Self {
        Self { size: 2048 * MIB, size_in_use: 2048 * MIB, history, has_no_space: true, ..Self::default() }
    }
}

impl World {
    /// `None` for a call that is not for etcd.
    pub(super) fn answer_for_etcd(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        if !["etcd", "compact", "defragment", "disarm"].contains(&call.script.name) {
            return None;
        } else if self.nodes[name].args(Component::Etcd).is_none() {
            return Some(Err("etcd is not running".into()));
        }
        match call.script.name {
            "etcd" => return Some(Ok(self.describe_member(name))),
            "compact" => self.etcd.size_in_use -= std::mem::take(&mut self.etcd.history),
            "defragment" => drop(self.etcd.defragmented.insert(name.to_owned(), self.etcd.size_in_use)),
            _ => self.etcd.has_no_space = false,
        }
        Some(Ok(String::new()))
    }

    fn describe_member(&self, name: &str) -> String {
        let with_manifest = self.nodes.iter().filter(|(_, node)| node.files.contains_key(MANIFEST));
        let members: Vec<&str> = with_manifest.map(|(member, _)| member.as_str()).collect();
        let id = |member: &str| members.iter().position(|it| *it == member).map_or(99, |at| at + 1);
        let is_up = |member: &&str| self.nodes[*member].args(Component::Etcd).is_some() && !self.cut.contains(*member);
        let running: Vec<&str> = members.iter().copied().filter(is_up).collect();
        let has_quorum = running.len() * 2 > members.len();

        let etcd = &self.etcd;
        let alarms = [(etcd.has_no_space, "NOSPACE"), (etcd.is_corrupt, "CORRUPT")];
        let raised = alarms.iter().filter(|(is_raised, _)| *is_raised);
        let status = json!([{"Status": {
            "header": {"cluster_id": etcd.cluster_id, "member_id": id(name), "revision": etcd.revision},
            "version": "3.5.16",
            "leader": if has_quorum { id(etcd.leader.as_deref().unwrap_or(running[0])) } else { 0 },
            "dbSize": etcd.defragmented.get(name).unwrap_or(&etcd.size),
            "dbSizeInUse": etcd.size_in_use,
            "errors": raised.map(|(_, alarm)| format!("memberID:1 alarm:{alarm} ")).collect::<Json>(),
        }}]);
        let args = self.nodes[name].args(Component::Etcd).unwrap_or_default();
        let mut said = Records::line("cmdline", "", format!("etcd\0{}\0", args.join("\0")))
            + &Records::line("free", "", etcd.free_disk.to_string())
            + &Records::line("status", "", status.to_string());
        if has_quorum {
            let entry = |it: &&str| json!({"ID": id(it), "name": it, "peerURLs": [format!("https://{it}:2380")]});
            let list = json!({"members": members.iter().map(entry).collect::<Json>()});
            said += &Records::line("members", "", list.to_string());
        }
        said
    }
}
