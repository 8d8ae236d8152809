//! Holds what burgee resolved for each host against the files that Ansible rendered for it.

use anyhow::{Context, Result};
use burgee::catalog::Component;
use burgee::inputs::kubeadm;
use burgee::model::{Group, Resolved, Role};
use burgee::source::{Layer, Source, Tree, read_documents, unknown};
use serde_json::{Value as Json, json};

use super::ansible::Run;

/// Kubespray mounts it on Debian only, and burgee leaves out a volume whose name it cannot know.
const DISTRIBUTION_VOLUME: &str = "/usr/share/ca-certificates";

#[derive(Default)]
pub struct Tally {
    pub agreed: usize,
    pub unknown: usize,
    pub differences: Vec<String>,
}

pub fn compare(resolved: &Resolved, run: &Run) -> Result<Tally> {
    let mut tally = Tally::default();
    let mut hosts: Vec<&String> = resolved.groups.iter().flat_map(|group| &group.nodes).collect();
    hosts.sort();
    tally.values("hosts", &json!(hosts), &json!(run.hosts()?));
    for (index, group) in resolved.groups.iter().enumerate() {
        for host in &group.nodes {
            tally.kubelet(host, group, run)?;
            if group.role == Role::ControlPlane {
                tally.control_plane(host, group, index == 0, resolved, run)?;
            }
        }
    }
    Ok(tally)
}

fn documents(run: &Run, host: &str, name: &str) -> Result<Vec<Tree>> {
    Ok(read_documents(&Source::new(name, &run.file(host, name).unwrap_or_default()), Layer::Cluster)?)
}

fn json_of(tree: Option<&Tree>) -> Json {
    tree.map(Tree::to_json).unwrap_or_default()
}

fn config_of(group: &Group, component: Component) -> Json {
    json_of(group.components.get(&component).and_then(|settings| settings.launch.config.as_ref()))
}

impl Tally {
    fn kubelet(&mut self, host: &str, group: &Group, run: &Run) -> Result<()> {
        let own = |name: &str| group.hosts[host].kubelet.iter().find(|own| own.0 == name).and_then(|own| own.1.text());
        let mut config = config_of(group, Component::Kubelet);
        own("/address").into_iter().for_each(|address| config["address"] = address.into());
        self.values(&format!("{host} kubelet"), &config, &json_of(documents(run, host, "kubelet")?.first()));

        let args = group.components.get(&Component::Kubelet).into_iter().flat_map(|kubelet| &kubelet.launch.args);
        let args: Vec<_> =
            args.map(|arg| own(&arg.name).map_or(arg.to_string(), |value| format!("--{}={value}", arg.name))).collect();
        let env = run.file(host, "env").unwrap_or_default();
        let words: Vec<_> = env.split(['"', ' ', '\n']).filter(|word| word.starts_with("--")).collect();
        self.values(&format!("{host} kubelet flags"), &json!(args), &json!(words));
        Ok(())
    }

    fn control_plane(
        &mut self,
        host: &str,
        group: &Group,
        is_first: bool,
        resolved: &Resolved,
        run: &Run,
    ) -> Result<()> {
        let scheduler = json_of(documents(run, host, "scheduler")?.first());
        self.values(&format!("{host} scheduler"), &config_of(group, Component::Scheduler), &scheduler);

        let (real, _) = kubeadm::read(documents(run, host, "kubeadm")?, resolved.version, resolved.catalogs);
        let mut cluster = json_of(real.cluster.as_ref());
        if let Some(volumes) = cluster.pointer_mut("/apiServer/extraVolumes").and_then(Json::as_array_mut) {
            self.unknown += volumes.extract_if(.., |volume| volume["hostPath"] == DISTRIBUTION_VOLUME).count();
        }
        self.values(&format!("{host} cluster"), &json_of(group.cluster_configuration.as_deref()), &cluster);

        let mut init = real.init.clone().context("Ansible rendered no InitConfiguration")?;
        let skipped = run.file(host, "skipped").unwrap_or_default();
        init.set("/skipPhases", Tree::from_json(&skipped.split_terminator(',').collect(), &init.origin));
        self.values(&format!("{host} init"), &json_of(group.node_configuration.as_deref()), &init.to_json());
        if is_first {
            let (launched, _) = real.group(&init, Role::ControlPlane, Vec::new(), &[]);
            self.values("kube-proxy", &config_of(group, Component::Proxy), &config_of(&launched, Component::Proxy));
        }
        Ok(())
    }

    fn values(&mut self, path: &str, ours: &Json, real: &Json) {
        let is_empty = |value: &Json| value.is_null() || *value == json!([]) || *value == json!({});
        let text = |value: &Json| value.as_str().map_or(value.to_string(), str::to_owned);
        match (ours, real) {
            (Json::String(text), _) if unknown::reason(text).is_some() => self.unknown += 1,
            (Json::Object(ours), Json::Object(real)) => {
                for key in ours.keys().chain(real.keys().filter(|key| !ours.contains_key(*key))) {
                    let [ours, real] = [ours, real].map(|map| map.get(key).unwrap_or(&Json::Null));
                    self.values(&format!("{path}/{key}"), ours, real);
                }
            }
            (Json::Array(ours), Json::Array(real)) => self.lists(path, ours, real),
            _ if is_empty(ours) && is_empty(real) => {}
            // burgee gives a value the type of its field, and reports it if that is not the written one.
            _ if text(ours) == text(real) => self.agreed += 1,
            _ => self.differences.push(format!("{path}: burgee has {ours}, Ansible {real}")),
        }
    }

    /// An item with an unknown part may be absent, and one that is only an unknown stands for any number.
    fn lists(&mut self, path: &str, ours: &[Json], real: &[Json]) {
        let is_wildcard =
            |item: &Json| item.as_str().is_some_and(|text| unknown::reason(text).is_some() && !text.starts_with("--"));
        if ours.iter().any(is_wildcard) {
            for item in ours {
                let found = real.iter().find(|other| *other == item).unwrap_or(&Json::Null);
                self.values(path, item, found);
            }
            return;
        }
        let name = |item: &Json| {
            item["name"].as_str().or(item.as_str().and_then(|flag| flag.split('=').next())).map(str::to_owned)
        };
        let mut real = real.iter().peekable();
        for item in ours {
            let may_be_absent = unknown::reason(&item.to_string()).is_some();
            match real.next_if(|next| !may_be_absent || name(next) == name(item)) {
                None if may_be_absent => self.unknown += 1,
                other => self.values(
                    &format!("{path}/{}", name(item).unwrap_or_default()),
                    item,
                    other.unwrap_or(&Json::Null),
                ),
            }
        }
        real.for_each(|missed| self.values(path, &Json::Null, missed));
    }
}
