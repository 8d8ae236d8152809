//! A simulated fleet that stands in for ssh. It answers each script by name, as a node would.
//!
//! kubeadm is played by the project's model of it. `node_scripts/contract.rs` holds the answers to those of the real
//! scripts.

mod activity;
mod api;
pub mod around;
pub mod backup;
pub mod boot;
pub mod daemons;
mod dropped;
pub mod etcd;
pub mod kernel;
mod kubeadm;
pub mod membership;
mod node;
pub mod pki;
mod restore;
pub mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use burgee::model::{Resolved, Role};
use burgee::remote::{Call, Error, Output, Session, Target, Transport};

pub use api::Api;
pub use node::{CRASHING_FILE, Node};

/// The scripts and kubectl verbs that change something.
const CHANGING: &[&str] = &[
    "arm",
    "write",
    "restart",
    "confirm",
    "revert",
    "patch",
    "taint",
    "drain",
    "place",
    "kubeadm",
    "snapshot",
    "new_kubelet",
    "new_etcd",
    "shelve",
    "hook",
    "addon",
    "http_proxy",
    "remove_addon",
    "invite",
    "enrol",
    "revoke",
    "expel",
    "forget",
    "delete",
    "delete_objects",
    "set_kernel",
    "unit",
    "backup_timer",
    "reboot",
    "compact",
    "defragment",
    "disarm",
    "upload",
    "restore_unpack",
    "restore_stop",
    "restore_swap",
    "restore_start",
    "restore_clear_alarms",
    "restore_refresh",
];

/// Gives `None` for a call that is not its own.
type Part = fn(&mut World, &str, &Call) -> Option<Result<String, String>>;

/// A restore comes before membership, since it changes what `kubeadm init` does.
const PARTS: [Part; 7] = [
    World::answer_for_kernel,
    World::answer_for_status,
    World::answer_for_restore,
    World::answer_for_membership,
    World::answer_for_backups,
    World::answer_for_boot,
    World::answer_for_etcd,
];

#[derive(Clone, Default)]
pub struct World {
    pub nodes: BTreeMap<String, Node>,
    pub api: Api,
    pub around: around::Around,
    pub pki: pki::Pki,
    pub membership: membership::Membership,
    pub etcd: etcd::Etcd,
    pub boots: boot::Boots,
    pub restore: restore::Restore,
    /// In seconds. Each call takes one.
    pub clock: u64,
    /// Nodes that do not answer.
    pub cut: BTreeSet<String>,
    /// Each changing call so far, as "node script".
    pub log: Vec<String>,
    /// After this many changing calls, every link is cut, and the last call's answer is lost.
    pub cut_after: Option<usize>,
    /// `kubeadm upgrade` is killed once it has done this many of its parts.
    pub kubeadm_dies_after: Option<usize>,
    locks: BTreeMap<String, String>,
}

#[derive(Clone, Default)]
pub struct Sim {
    world: Arc<Mutex<World>>,
    history: Arc<Mutex<Vec<World>>>,
}

struct Link {
    sim: Sim,
    node: String,
    /// A session ends with the boot in which it began.
    boot_id: String,
    holds_lock: Mutex<bool>,
}

impl World {
    /// What plain kubeadm makes of a cluster file's nodes and shared documents. Every member of a cluster with several
    /// has the state of one that has joined.
    pub fn new(resolved: &Resolved) -> Self {
        let mut world = Self { clock: 1_700_000_000, ..Self::default() };
        let nodes = &resolved.cluster.as_ref().unwrap().nodes;
        let has_several = nodes.get(1).is_some_and(|second| second.role == Role::ControlPlane);
        for node in nodes {
            let patches = Vec::from_iter(has_several.then_some(kubeadm::JOINED));
            let made = kubeadm::run(&burgee::render::kubeadm_yaml(resolved, node), &patches);
            world.api.register(&node.name, node.role, &made);
            world
                .nodes
                .insert(node.name.clone(), Node::new(&node.name, node.role == Role::ControlPlane, &made, world.clock));
        }
        world
    }

    /// Writes a file as a person would.
    pub fn edit(&mut self, node: &str, path: &str, change: impl FnOnce(&str) -> String) {
        self.clock += 2;
        let node = self.nodes.get_mut(node).unwrap();
        let mode = node.files.get(path).map_or(0o644, |file| file.mode);
        node.put(path, change(&node.text(path)).into(), mode, self.clock);
        node.follow_manifests(self.clock);
    }

    pub fn restart_kubelet(&mut self, node: &str) {
        self.clock += 2;
        self.nodes.get_mut(node).unwrap().start_kubelet(self.clock);
    }

    /// Lets every revert timer run out.
    pub fn pass_time(&mut self) {
        self.clock += 1000;
        for node in self.nodes.values_mut().filter(|node| node.has_timer()) {
            node.revert(&mut self.api, self.clock);
        }
    }

    /// The same nodes, once burgee's connections have gone and its links are back.
    pub fn without_burgee(&self) -> Self {
        Self { locks: BTreeMap::new(), cut: BTreeSet::new(), cut_after: None, log: Vec::new(), ..self.clone() }
    }

    fn kubeadm(&mut self, _name: &str, call: &Call) -> Result<String, String> {
        match call.args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["init", "phase", "addon", addon, ..] => self.install_addon(addon, call),
            ["config", "images", "pull", ..] => Ok(String::new()),
            _ => panic!("the simulated kubeadm cannot do {:?}", call.args),
        }
    }

    fn answer(&mut self, name: &str, call: &Call) -> Result<String, String> {
        self.clock += 1;
        if let Some(answer) = PARTS.iter().find_map(|part| part(self, name, call)) {
            return answer;
        }
        if upgrade::is_for_it(call) {
            return self.answer_for_upgrade(name, call);
        }
        if call.script.name == "patch" && call.args[0] == "daemonset" && self.nodes[name].is_serving() {
            self.nodes.values_mut().for_each(|node| node.proxy_started = self.clock);
        }
        let asked = call.args.iter().find_map(|it| it.strip_prefix("/api/v1/nodes/")?.strip_suffix("/proxy/configz"));
        if let Some(asked) = asked {
            return self.nodes[asked].configz();
        }
        let node = self.nodes.get_mut(name).unwrap();
        match call.script.name {
            "api" | "kubectl" | "patch" if !node.is_serving() => Err("kube-apiserver is not running".into()),
            "api" | "kubectl" | "patch" => self.api.answer(call, &self.nodes, self.clock),
            "machine" => Ok(node.answer(call, &mut self.api, self.clock)? + &self.around.describe(&self.nodes[name])),
            script if around::SCRIPTS.contains(&script) => self.around(name, call),
            script if daemons::SCRIPTS.contains(&script) => node.answer_for_daemons(call, self.clock),
            "kubeadm" => self.kubeadm(name, call),
            _ => node.answer(call, &mut self.api, self.clock),
        }
    }
}

impl Sim {
    pub fn new(world: World) -> Self {
        Self { world: Arc::new(Mutex::new(world)), history: Arc::default() }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// The world after each changing call: every state in which a run can be cut off.
    pub fn history(&self) -> Vec<World> {
        self.history.lock().unwrap().clone()
    }
}

impl Transport for Sim {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        let (world, node) = (self.world(), target.name.clone());
        if world.cut.contains(&node) {
            return Err(Error::Unreachable("no route to host".into()));
        }
        Ok(Box::new(Link { sim: self.clone(), boot_id: world.boot_id(&node), node, holds_lock: Mutex::new(false) }))
    }
}

impl Link {
    fn is_lost(&self, world: &World) -> bool {
        world.cut.contains(&self.node) || world.boot_id(&self.node) != self.boot_id
    }
}

impl Session for Link {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        let mut world = self.sim.world();
        if self.is_lost(&world) {
            return Err(Error::Lost);
        }
        let answer =
            world.answer_with_certificates(&self.node, call).map(|said| world.as_it_is(&self.node, call, said));
        let verb = if call.script.name == "kubectl" { &call.args[0] } else { call.script.name };
        if CHANGING.contains(&verb) || pki::CHANGING.contains(&verb) {
            assert!(*self.holds_lock.lock().unwrap(), "`{verb}` ran on {} without its lock", self.node);
            let subject = if call.script.name == "kubectl" {
                call.args.iter().find(|it| world.nodes.contains_key(*it))
            } else {
                None
            };
            let entry = format!("{} {verb}", subject.unwrap_or(&self.node));
            world.log.push(entry);
            if world.nodes.len() < 10 {
                self.sim.history.lock().unwrap().push(world.clone());
            }
            if world.cut_after == Some(world.log.len()) {
                world.cut = world.nodes.keys().cloned().collect();
                return Err(Error::Lost);
            }
        }
        Ok(match answer {
            Ok(stdout) => Output { stdout: stdout.into(), ..Output::default() },
            Err(stderr) => Output { status: 1, stderr, ..Output::default() },
        })
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        let mut world = self.sim.world();
        if let Some(other) = world.locks.get(&self.node) {
            return Err(Error::Locked(other.clone()));
        }
        world.locks.insert(self.node.clone(), holder.to_owned());
        *self.holds_lock.lock().unwrap() = true;
        Ok(())
    }

    fn is_alive(&self) -> bool {
        !self.is_lost(&self.sim.world())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let (Ok(true), Ok(mut world)) = (self.holds_lock.lock().as_deref(), self.sim.world.lock())
            && world.boot_id(&self.node) == self.boot_id
        {
            world.locks.remove(&self.node);
        }
    }
}

fn input<'a>(call: &'a Call, path: &str) -> &'a [u8] {
    call.inputs.iter().find(|(name, _)| name == path).map_or(&[], |(_, content)| content)
}

/// The name and text of each input in a folder.
fn inputs_in<'a>(call: &'a Call, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    call.inputs
        .iter()
        .filter_map(move |(path, content)| Some((path.strip_prefix(folder)?, str::from_utf8(content).ok()?)))
}
