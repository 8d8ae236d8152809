//! Simulated machines that have not joined, and what kubeadm and etcd do as one enters or leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use burgee::catalog::Component;
use burgee::model::cluster::PATCHES_DIR;
use burgee::model::{Resolved, Role};
use burgee::observe::JOINING_PATH;
use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::{Api, World, input, kubeadm};

pub const TOKEN: &str = "abcdef.0123456789abcdef";
const ETCD_DATA: &str = "/var/lib/etcd/member";

#[derive(Clone, Default)]
pub struct Membership {
    pub bare: BTreeSet<String>,
    /// The nodes that are no members of etcd.
    pub expelled: BTreeSet<String>,
    /// The descriptions of the bootstrap tokens.
    pub tokens: BTreeSet<String>,
    /// Records that stand in for the usual ones, by node and kind. An empty text takes one out.
    pub oddities: BTreeMap<(String, &'static str), String>,
    /// kubeadm fails on this node once it has started the kubelet.
    pub fails_on: Option<String>,
    pub has_kubelet_binding: bool,
}

impl World {
    /// The machines of a cluster file, with nothing but the programs on them.
    pub fn bare(resolved: &Resolved) -> Self {
        let mut world = Self::new(resolved);
        world.nodes.keys().cloned().collect::<Vec<_>>().iter().for_each(|name| world.strip(name));
        Self { api: Api::default(), ..world }
    }

    /// As if the node had never joined.
    pub fn strip(&mut self, name: &str) {
        self.reset(name);
        self.api.nodes.remove(name);
        self.membership.expelled.insert(name.into());
    }

    pub fn odd(&mut self, node: &str, kind: &'static str, text: &str) {
        self.membership.oddities.insert((node.into(), kind), text.into());
    }

    pub fn members(&self) -> Vec<&str> {
        let names =
            self.nodes.keys().filter(|name| name.starts_with("cp") && !self.membership.expelled.contains(*name));
        names.map(String::as_str).collect()
    }

    fn reset(&mut self, name: &str) {
        let node = self.nodes.get_mut(name).unwrap();
        let cleared = ["/var/lib/kubelet/", "/var/lib/etcd/", "/etc/kubernetes/manifests/"];
        node.files.retain(|path, _| !cleared.iter().any(|folder| path.starts_with(folder)));
        node.processes.clear();
        self.membership.bare.insert(name.into());
    }

    /// `None` for a call that has nothing to do with membership.
    pub(super) fn answer_for_membership(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let args: Vec<&str> = call.args.iter().map(String::as_str).collect();
        let line = |kind, text: &str| Records::line(kind, "", text);
        let mut said = String::new();
        match (call.script.name, &args[..]) {
            ("clock", _) => {
                said = line("now", &SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis().to_string())
            }
            ("newcomer", _) => {
                said = line("kubelet", "v1.33.4") + &line("machine", name) + &line("boot", name);
                said += &Records::line("socket", "/run/c.sock", "");
                said.extend(self.nodes[name].files.get(ETCD_DATA).map(|_| Records::line("data", "/var/lib/etcd", "")));
            }
            ("members", _) => {
                let row = |name: &&str| format!("id{name}, started, {name}, https://{name}:2380, , false\n");
                said = line("members", &self.members().iter().map(row).collect::<String>());
            }
            ("invite", [description, _]) => {
                self.membership.tokens.insert((*description).into());
                said = line("token", TOKEN) + &line("key", "00ff") + &line("authority", "Q0E=");
            }
            ("revoke", [description, ..]) => drop(self.membership.tokens.remove(*description)),
            ("bind_kubelet_client", _) => self.membership.has_kubelet_binding = true,
            ("enrol", _) => return Some(self.enrol(name, call)),
            ("expel", [id]) => drop(self.membership.expelled.insert(id["id".len()..].into())),
            ("forget", secrets) => {
                let is_burgees = |path: &str| path.contains("/burgee/") || path.contains("/burgee-");
                self.nodes
                    .get_mut(name)?
                    .files
                    .retain(|path, _| !is_burgees(path) && !secrets.contains(&path.as_str()));
                self.around.stored.remove(name);
            }
            ("kubeadm", ["reset", ..]) => {
                assert!(!self.members().contains(&name), "{name} was reset while etcd counted on it");
                self.reset(name);
            }
            ("kubectl", ["delete", "node", node, ..]) => drop(self.api.nodes.remove(*node)),
            ("kubectl", ["delete", "pods", ..]) => {}
            _ => return None,
        }
        Some(Ok(said))
    }

    /// A node's answer, as its state and its oddities have it.
    pub(super) fn as_it_is(&self, name: &str, call: &Call, said: String) -> String {
        if !["machine", "newcomer", "clock"].contains(&call.script.name) {
            return said;
        }
        let odd = self.membership.oddities.iter().filter(|((node, _), _)| node == name);
        let mut odd: BTreeMap<&str, &str> = odd.map(|((_, kind), text)| (*kind, &**text)).collect();
        if self.membership.bare.contains(name) {
            odd.extend([("joined", ""), ("authority", "")]);
        }
        let usual = said.split_inclusive('\n').filter(|line| !odd.contains_key(line.split('\t').next().unwrap()));
        let added = odd.iter().filter(|(_, text)| !text.is_empty()).map(|(kind, text)| Records::line(kind, "", text));
        usual.map(str::to_owned).chain(added).collect()
    }

    fn enrol(&mut self, name: &str, call: &Call) -> Result<String, String> {
        let given = str::from_utf8(input(call, "kubeadm.yaml")).unwrap();
        let (configuration, role) = match serde_json::from_str::<Json>(given) {
            Ok(join) => self.by_stored_configuration(name, &join)?,
            Err(_) => {
                assert!(self.api.nodes.keys().all(|node| node == name), "a second cluster was made on {name}");
                (given.to_owned(), Role::ControlPlane)
            }
        };
        let node = self.nodes.get_mut(name).unwrap();
        let patches = node.files.keys().filter_map(|path| Some((path.strip_prefix(PATCHES_DIR)?, node.text(path))));
        let patches: Vec<_> = patches.filter(|_| given.contains(PATCHES_DIR)).collect();
        let mut patches: Vec<_> = patches.iter().map(|(name, text)| (&name[1..], &**text)).collect();
        patches.extend((configuration != given).then_some(kubeadm::JOINED));
        let made = kubeadm::run(&configuration, &patches);
        for (component, text) in &made.files {
            let path = match component {
                Component::Kubelet => "/var/lib/kubelet/config.yaml".into(),
                _ if role == Role::Worker || !component.is_static_pod() => continue,
                _ => format!("/etc/kubernetes/manifests/{component}.yaml"),
            };
            node.put(&path, text.clone().into(), 0o600, self.clock - 1);
        }
        if role == Role::ControlPlane {
            node.put(ETCD_DATA, Vec::new(), 0o600, self.clock);
        }
        node.start_kubelet(self.clock);
        self.membership.bare.remove(name);
        self.membership.expelled.remove(name);
        self.api.register(name, role, &kubeadm::run(&configuration, &[]));
        if self.membership.fails_on.take_if(|node| node == name).is_some() {
            return Err(format!("error: cannot go on with {TOKEN}"));
        }
        node.files.remove(JOINING_PATH).expect("the note was written first");
        Ok(String::new())
    }

    /// `kubeadm join` takes all but the node's own registration from the cluster.
    fn by_stored_configuration(&mut self, name: &str, join: &Json) -> Result<(String, Role), String> {
        assert!(self.membership.tokens.iter().any(|it| it.ends_with(name)), "{name} has no token");
        let skips = |phase: &str| join["skipPhases"].as_array().is_some_and(|all| all.contains(&phase.into()));
        if self.api.nodes.contains_key(name) && !(skips("preflight") && skips("kubelet-start")) {
            return Err("a Node of that name is Ready".into());
        }
        let mut init = json!({"apiVersion": join["apiVersion"], "kind": "InitConfiguration"});
        let own = json!({"nodeRegistration": join["nodeRegistration"], "localAPIEndpoint": join["controlPlane"]["localAPIEndpoint"]});
        json_patch::merge(&mut init, &own);
        let stored = [("kubeadm-config", "ClusterConfiguration"), ("kubelet-config", "kubelet")];
        let [cluster, kubelet] = stored.map(|(name, key)| self.api.object("configmap", name)["data"][key].clone());
        let role = if join["controlPlane"].is_object() { Role::ControlPlane } else { Role::Worker };
        Ok((format!("{init}\n---\n{}\n---\n{}", cluster.as_str().unwrap(), kubelet.as_str().unwrap()), role))
    }
}
