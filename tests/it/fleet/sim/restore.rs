//! What a restore does to the simulated nodes. It holds each step to the order that keeps etcd one cluster.

use std::collections::BTreeMap;

use burgee::catalog::Component::Etcd;
use burgee::remote::Call;

use super::{Api, World};

const DATA: &str = "/var/lib/etcd/member";

#[derive(Clone, Default)]
pub struct Restore {
    /// The objects that a snapshot stands for.
    pub saved: Api,
    /// By node: the options with which its data was made, while that waits beside the old.
    unpacked: BTreeMap<String, Vec<String>>,
    /// Likewise, once it is in place.
    pub loaded: BTreeMap<String, Vec<String>>,
    /// The node of each folder of old data that was kept.
    pub kept: Vec<String>,
    /// The workers whose kubelets were restarted.
    pub refreshed: Vec<String>,
}

impl Restore {
    pub fn option(&self, node: &str, name: &str) -> Option<&str> {
        self.loaded.get(node)?.iter().find_map(|it| it.strip_prefix(&format!("--{name}=")))
    }
}

impl World {
    /// The machine is replaced by a bare one, of which the cluster knows nothing.
    pub fn lose_disk(&mut self, name: &str) {
        let registered = self.api.nodes.clone();
        self.strip(name);
        self.api.nodes = registered;
        let is_lost = |path: &str| path.starts_with("/etc/kubernetes/") || path.starts_with("/var/lib/burgee/");
        self.nodes.get_mut(name).unwrap().files.retain(|path, _| !is_lost(path));
    }

    /// `None` for a call that has nothing to do with a restore.
    pub(super) fn answer_for_restore(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let args: Vec<&str> = call.args.iter().map(String::as_str).collect();
        let runs_etcd = self.nodes.iter().any(|(name, node)| node.args(Etcd).is_some() && !self.cut.contains(name));
        let node = self.nodes.get_mut(name)?;
        match (call.script.name, &args[..]) {
            ("hand_over", [path]) if node.files.contains_key(*path) => return Some(Ok(node.text(path))),
            ("hand_over", [path]) => return Some(Err(format!("there is no file {path}"))),
            ("kubeadm", ["init", "phase", "preflight", ..]) => {}
            ("restore_unpack", [data, ..]) => {
                node.files.remove(&format!("{data}/burgee-restore/snapshot.db")).expect("the snapshot was sent");
                self.restore.unpacked.insert(name.into(), call.args[2..].to_vec());
            }
            ("restore_stop", [manifest, aside]) => {
                if let Some(file) = node.files.remove(*manifest) {
                    node.files.insert((*aside).into(), file);
                }
                node.stop();
            }
            ("restore_swap", _) => {
                assert!(!runs_etcd, "{name} got new data while a member ran on the old");
                self.restore.kept.extend(node.files.contains_key(DATA).then(|| name.to_owned()));
                node.put(DATA, Vec::new(), 0o600, self.clock);
                let options = self.restore.unpacked.remove(name).expect("the snapshot was unpacked");
                self.restore.loaded.insert(name.into(), options);
                self.api = self.restore.saved.clone();
            }
            ("restore_start", [manifest, aside, _]) => {
                let token = |node: &str| self.restore.option(node, "initial-cluster-token");
                for member in self.restore.option(name, "initial-cluster").expect("it has the data").split(',') {
                    assert_eq!(token(member.split('=').next().unwrap()), token(name), "{name} started before {member}");
                }
                if let Some(file) = node.files.remove(*aside) {
                    node.files.insert((*manifest).into(), file);
                    node.start_kubelet(self.clock);
                }
            }
            ("restore_clear_alarms", _) => (self.etcd.has_no_space, self.etcd.is_corrupt) = (false, false),
            ("restore_refresh", _) => {
                node.start_kubelet(self.clock);
                self.restore.refreshed.push(name.into());
            }
            ("enrol", ["init", ..]) if self.restore.loaded.contains_key(name) => return self.found_on_data(name, call),
            _ => return None,
        }
        Some(Ok(String::new()))
    }

    /// `kubeadm init` finds the objects that are there.
    fn found_on_data(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let restored = std::mem::take(&mut self.api);
        let answer = self.answer_for_membership(name, call);
        self.api = restored;
        answer
    }
}
