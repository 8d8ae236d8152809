//! Hooks, addons and the services' proxy.

use std::collections::BTreeMap;
use std::process::Command;

use burgee::catalog::Component;
use burgee::model::cluster::ObjectId;
use burgee::observe::digest;
use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::kubeadm::{self, config_map, daemon_set};
use super::{Node, World, input, inputs_in};

pub const KUBELET_PROXY: &str = "/etc/systemd/system/kubelet.service.d/burgee-proxy.env";
pub const SCRIPTS: [&str; 7] = ["hook", "addon", "addons", "dropped", "delete_objects", "http_proxy", "remove_addon"];

#[derive(Clone, Default)]
pub struct Around {
    /// Has this machine's shell really run each hook. Otherwise a hook passes.
    pub runs_hooks: bool,
    /// What addons have made.
    pub objects: BTreeMap<ObjectId, Json>,
    /// What the API says against an object, by its name.
    pub refusals: BTreeMap<String, String>,
    /// By node: the runtime's environment file on disk.
    pub stored: BTreeMap<String, String>,
    /// Likewise, the one that the runtime was started with.
    pub running: BTreeMap<String, String>,
}

/// The Deployment and the Service, as made by this program.
pub fn core_dns(manager: &str) -> [Json; 2] {
    [("Deployment", "coredns"), ("Service", "kube-dns")]
        .map(|(kind, name)| json!({"kind": kind, "metadata": {"name": name, "managedFields": [{"manager": manager}]}}))
}

impl Around {
    /// What `machine.sh` says of the services.
    pub fn describe(&self, node: &Node) -> String {
        let running =
            [("containerd", self.running.get(&node.name).cloned()), ("kubelet", Some(node.text(KUBELET_PROXY)))];
        let mut said = String::new();
        for (unit, environment) in running {
            let environment = environment.unwrap_or_default().replace(['"', '\\'], "");
            let is_read = |line: &&str| line.starts_with(|c: char| c.is_ascii_uppercase());
            let variables: String = environment.split_inclusive('\n').filter(is_read).collect();
            said += &(Records::line("service", unit, "") + &Records::line("proxies", unit, variables));
        }
        let Some(stored) = self.stored.get(&node.name) else { return said };
        let stem = "/etc/systemd/system/containerd.service.d/burgee-proxy";
        let drop_in = format!("[Service]\nEnvironmentFile=-{stem}.env\n");
        for (end, mode, text) in [("conf", 644, &drop_in), ("env", 600, stored)] {
            let path = format!("{stem}.{end}");
            said += &Records::line("stat", &path, format!("{mode} 0 {}", digest(text)));
            said += &Records::line("content", &path, text);
        }
        said
    }

    fn admit(&self, object: &Json) -> Result<ObjectId, String> {
        let id = ObjectId::of(object).unwrap();
        let has_namespace = |name: &String| {
            ["kube-system", "default"].contains(&&**name) || self.objects.keys().any(|it| it.name == *name)
        };
        let is_defined = self.objects.values().any(|it| it["spec"]["group"] == *id.group);
        match &id.namespace {
            _ if self.refusals.contains_key(&id.name) => Err(self.refusals[&id.name].clone()),
            _ if id.group == "example.com" && !is_defined => Err(format!("no matches for kind \"{}\"", id.kind)),
            Some(name) if !has_namespace(name) => Err(format!("namespaces \"{name}\" not found")),
            _ => Ok(id),
        }
    }

    fn try_out(&self, call: &Call) -> String {
        let answer = |(name, text): (&str, &str)| {
            let object = in_scope(serde_json::from_str(text).unwrap());
            match (&*call.args[0], self.admit(&object)) {
                ("stored", _) => {
                    let stored = self.objects.get(&ObjectId::of(&object).unwrap());
                    Records::line("objects", "", stored.map(Json::to_string).unwrap_or_default())
                }
                (_, Ok(id)) => {
                    // A dry run leaves the fields of a client-side apply where they are.
                    let is_client_side = |it: &&Json| it.to_string().contains("last-applied-configuration");
                    let mut tried = self.objects.get(&id).filter(is_client_side).cloned().unwrap_or_default();
                    json_patch::merge(&mut tried, &object);
                    Records::line("objects", "", tried.to_string())
                }
                (_, Err(said)) => Records::line("refused", &format!("objects/{name}"), said),
            }
        };
        inputs_in(call, "objects/").map(answer).collect()
    }

    /// As kubectl does, it looks up every kind before it sends any object.
    fn apply(&mut self, call: &Call) -> Result<(), String> {
        let list: Json = serde_json::from_slice(input(call, "objects.json")).unwrap();
        let admitted =
            list["items"].as_array().unwrap().iter().cloned().map(in_scope).map(|it| Ok((self.admit(&it)?, it)));
        self.objects.extend(admitted.collect::<Result<Vec<_>, String>>()?);
        Ok(())
    }
}

impl World {
    pub(super) fn around(&mut self, node: &str, call: &Call) -> Result<String, String> {
        match call.script.name {
            "hook" if self.around.runs_hooks => return Ok(run_here(call)),
            "hook" => return Ok(Records::line("status", "", "0")),
            "addons" => return Ok(self.around.try_out(call)),
            "dropped" => return Ok(self.tell_of_dropped(call)),
            "delete_objects" => return self.delete_objects(call),
            "addon" => {
                self.around.apply(call)?;
                self.file_record();
            }
            "remove_addon" => self.api.objects.retain(|it| {
                let [kind, name] = [&it["kind"], &it["metadata"]["name"]].map(|it| it.as_str().unwrap());
                !call.args.contains(&format!("{}/{name}", kind.to_lowercase()))
            }),
            _ => call.args.iter().for_each(|service| self.set_proxy(node, service, input(call, "environment"))),
        }
        Ok(Records::line("now", "", (self.clock * 1000).to_string()))
    }

    fn set_proxy(&mut self, node: &str, service: &str, environment: &[u8]) {
        if service == "kubelet" {
            let node = self.nodes.get_mut(node).unwrap();
            node.put(KUBELET_PROXY, environment.into(), 0o600, self.clock - 1);
            return node.put(&KUBELET_PROXY.replace(".env", ".conf"), Vec::new(), 0o644, self.clock - 1);
        }
        for place in [&mut self.around.stored, &mut self.around.running] {
            place.insert(node.into(), String::from_utf8_lossy(environment).into_owned());
            place.retain(|_, text| !text.is_empty());
        }
    }

    /// `kubeadm init phase addon NAME`
    pub(super) fn install_addon(&mut self, name: &str, call: &Call) -> Result<String, String> {
        let made = kubeadm::run(str::from_utf8(&call.inputs[0].1).unwrap(), &[]);
        self.api.objects.extend(match name {
            "coredns" => core_dns("kubeadm"),
            _ => [config_map("kube-proxy", "config.conf", &made.files[&Component::Proxy]), daemon_set()],
        });
        Ok(String::new())
    }
}

/// As kubectl does for an admin whose context is in kube-system.
fn in_scope(mut object: Json) -> Json {
    let is_namespaced = object["kind"] != "Namespace" && object["kind"] != "CustomResourceDefinition";
    let namespace = is_namespaced.then(|| object["metadata"]["namespace"].as_str().unwrap_or("kube-system"));
    let patch = json!({"metadata": {"namespace": namespace}});
    json_patch::merge(&mut object, &patch);
    object
}

fn run_here(call: &Call) -> String {
    let folder = tempfile::tempdir().unwrap();
    call.inputs.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let mut shell = Command::new("sh");
    let text = [include_str!("../../../../src/remote/prelude.sh"), call.script.text].concat();
    let output = shell.args(["-c", &text, "sh"]).args(&call.args).current_dir(&folder).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}
