//! A static pod's share of the ClusterConfiguration, and the patch for whatever that cannot say.

use std::collections::BTreeSet;

use super::diff;
use super::intent::Intent;
use crate::catalog::{Component, Facts, go};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, INVALID_SETTING};
use crate::inputs::cluster::read::shape;
use crate::kubeadm::{self, Arg, PROBES, extra_args_pointer, release};
use crate::secrecy::is_secret_setting;
use crate::source::{Entry, Layer, Origin, Tree, pointer_join, unknown};

/// What a component adds to a ClusterConfiguration.
pub struct Extras {
    pub component: Component,
    /// In the order wanted, and escaped for a manifest.
    pub args: Vec<Arg>,
    pub env: Vec<Tree>,
    pub volumes: Vec<Tree>,
}

impl Extras {
    pub fn of(intent: &Intent, volumes: Vec<Tree>, findings: &mut Vec<Finding>) -> Self {
        let variables = intent.merged.tree.entry("env").map(|env| shape::mapping(env, findings)).unwrap_or_default();
        let mut args = intent.written_args();
        args.iter_mut().for_each(|arg| arg.value = Some(escape(arg.text(), variables)));
        let variable = |entry: &Entry| {
            if entry.key.is_empty() || !entry.key.chars().all(|c| c.is_ascii_graphic() && c != '=') {
                let finding =
                    INVALID_SETTING.error(&entry.origin, format!("`{}` cannot be a variable's name", entry.key));
                findings.push(finding.setting("env").help("use letters, digits and `_`"));
            }
            Some(named_value(&entry.key, &escape(shape::text(entry, findings)?, variables), &entry.origin))
        };
        Self { component: intent.component, args, env: variables.iter().filter_map(variable).collect(), volumes }
    }

    /// Keeps only what is the same on every node, is no secret, and fits this version's API.
    pub fn shared(mut self, version: crate::catalog::Version, facts: &Facts) -> Self {
        let secret = self.args.iter().filter(|arg| is_secret_setting(facts, &arg.name, arg.text()));
        let secret: BTreeSet<String> = secret.map(|arg| arg.name.clone()).collect();
        self.args.retain(|arg| unknown::reason(arg.text()).is_none() && !secret.contains(&arg.name));
        self.env.retain(|variable| {
            let [name, value] = ["/name", "/value"].map(|key| variable.text_at(key).unwrap_or_default());
            !is_secret_setting(facts, name, value)
        });
        if release::api_version(version) != "v1beta4" {
            self.env.clear();
            self.args.dedup_by(|later, first| later.name == first.name);
        }
        // kubeadm has no extraVolumes for etcd, so its volumes go by patch.
        if self.component == Component::Etcd {
            self.volumes.clear();
        }
        self
    }

    pub fn add_to(&self, cluster: &mut Tree) {
        let Some(pointer) = extra_args_pointer(self.component) else { return };
        let args = self.args.iter().map(|arg| named_value(&arg.name, arg.text(), &arg.origin)).collect();
        for (key, items) in
            [("extraArgs", args), ("extraEnvs", self.env.clone()), ("extraVolumes", self.volumes.clone())]
        {
            if let Some(list) = diff::list(items) {
                cluster.set(&pointer.replace("extraArgs", key), list);
            }
        }
    }

    /// The pod that is wanted, but for its command: kubeadm's for these extras, with its probes kept working.
    pub fn wanted_pod(&self, intent: &Intent, inputs: &kubeadm::Inputs) -> Tree {
        let mut cluster = inputs.cluster.clone();
        self.add_to(&mut cluster);
        let launch = kubeadm::launch(&kubeadm::Inputs { cluster: &cluster, patches: &[], ..*inputs }, self.component);
        let mut pod = launch.pod.unwrap_or_default();
        if let Some(container) =
            pod.slot("spec", &Origin::default()).slot("containers", &Origin::default()).items_mut().first_mut()
        {
            move_probes(container, intent);
        }
        pod
    }

    /// `kubeadms` is the pod from the shared ClusterConfiguration alone, and `patched` the same after the user's patches.
    pub fn patch(&self, intent: &Intent, wanted: &Tree, kubeadms: &Tree, patched: &Tree) -> Option<Tree> {
        let container = |pod| kubeadm::container(pod, self.component);
        let (from, to) = (container(kubeadms)?, container(wanted)?);
        let mut changes = Vec::new();
        let (removed, added) = self.command_changes(intent, from, to);
        changes.extend(diff::list(removed).map(|words| Entry::new("$deleteFromPrimitiveList/command", words)));
        if let Some(first) = added.first() {
            // A patch replaces `args` whole, so those of the user's patches are repeated.
            let earlier = container(patched)?.items_at("/args");
            changes.push(Entry::new("args", Tree::list([earlier, &added].concat(), first.origin.clone())));
        }
        for (list, key) in [("env", "name"), ("ports", "containerPort"), ("volumeMounts", "mountPath")] {
            changes.extend(diff::keyed_list(from.get(list), to.get(list), key).map(|change| Entry::new(list, change)));
        }
        changes.extend(PROBES.iter().filter_map(|probe| probe_change(probe, from, to, container(patched)?)));
        let origin = Origin::of(Layer::Kubeadm);
        let mut patch = Tree::map(Vec::new(), origin.clone());
        if !changes.is_empty() {
            changes.insert(0, Entry::new("name", Tree::string(self.component.name(), origin.clone())));
            patch.set("/spec/containers", Tree::list(vec![Tree::map(changes, origin.clone())], origin));
        }
        if let Some(volumes) = diff::keyed_list(kubeadms.at("/spec/volumes"), wanted.at("/spec/volumes"), "name") {
            patch.set("/spec/volumes", volumes);
        }
        (!patch.entries().is_empty()).then_some(patch)
    }

    /// The words to take out of `command`, and those to give in `args`.
    fn command_changes(&self, intent: &Intent, from: &Tree, to: &Tree) -> (Vec<Tree>, Vec<Tree>) {
        fn words(container: &Tree) -> Vec<(&str, &Tree)> {
            let command = container.items_at("/command").iter();
            command.filter_map(|word| Some((word.text()?.strip_prefix("--")?.split('=').next()?, word))).collect()
        }
        let (from, to) = (words(from), words(to));
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for name in from.iter().chain(&to).map(|(name, _)| *name).collect::<BTreeSet<_>>() {
            let named =
                |words: &[(&str, &Tree)]| words.iter().filter(|it| it.0 == name).map(|it| it.1.clone()).collect();
            let given: Vec<Tree> = named(&from);
            let wanted: Vec<Tree> = if intent.merged.tree.at(&pointer_join("/flags", name)).is_none()
                && intent.base.at(&pointer_join("/flags", name)).is_some()
            {
                Vec::new()
            } else if intent.written_flag(name).is_some() {
                self.args
                    .iter()
                    .filter(|arg| arg.name == name)
                    .map(|arg| Tree::string(arg.to_string(), arg.origin.clone()))
                    .collect()
            } else {
                named(&to)
            };
            // Whether kubeadm sorts a repeated flag depends on its patch release, so the order is never left to it.
            if wanted.len() > 1 || !given.iter().map(Tree::text).eq(wanted.iter().map(Tree::text)) {
                removed.extend(given);
                added.extend(wanted);
            }
        }
        (removed, added)
    }
}

/// A probe follows the flags, unless one of the user's patches says where it goes.
fn probe_change(probe: &str, from: &Tree, to: &Tree, patched: &Tree) -> Option<Entry> {
    let (mut from, mut to) = (from.get(probe)?.clone(), to.get(probe)?.clone());
    let is_patched = |key: &&str| patched.at(&format!("/{probe}{key}")).is_some_and(|it| it.origin.is_patch());
    for key in ["/httpGet/host", "/httpGet/port"].into_iter().filter(is_patched) {
        from.remove(key);
        to.remove(key);
    }
    Some(Entry::new(probe, diff::mapping(&from, &to)?))
}

fn named_value(name: &str, value: &str, at: &Origin) -> Tree {
    let entries = [("name", name), ("value", value)].map(|(key, text)| Entry::new(key, Tree::string(text, at.clone())));
    Tree::map(entries.into(), at.clone())
}

/// The kubelet turns `$$` into `$`, and `$(NAME)` into a variable's value where the pod has that variable.
fn escape(text: &str, variables: &[Entry]) -> String {
    let names_one =
        text.contains("$(") && variables.iter().any(|variable| text.contains(&format!("$({})", variable.key)));
    if names_one || text.contains("$$") || text.contains("$(KUBERNETES_") {
        text.replace('$', "$$")
    } else {
        text.to_owned()
    }
}

/// kubeadm's probes follow neither `secure-port` nor the API server's `bind-address`.
fn move_probes(container: &mut Tree, intent: &Intent) {
    let port = intent.written_flag("secure-port").and_then(|port| {
        let number = u16::try_from(go::parse_int(port.text()?)?).ok().filter(|&number| number != 0)?;
        Some(Tree::from_json(&number.into(), &port.origin))
    });
    let is_specific = |address: &&Tree| address.text().and_then(go::parse_ip).is_some_and(|ip| !ip.is_unspecified());
    let host = intent.written_flag("bind-address").filter(is_specific);
    let has_named_port = container.at("/ports/0").is_some();
    if has_named_port && let Some(port) = port.clone() {
        container.slot("ports", &port.origin).items_mut()[0].set("/containerPort", port.clone());
    }
    for probe in PROBES {
        if container.get(probe).is_none() {
            continue;
        }
        if !has_named_port && let Some(port) = port.clone() {
            container.set(&format!("/{probe}/httpGet/port"), port);
        }
        if let Some(host) = host {
            container.set(&format!("/{probe}/httpGet/host"), host.clone());
        }
    }
}

/// Which of the two would win depends on the layers and on kubeadm's version, so neither may.
pub fn patched_variables(intent: &Intent, pod: &Tree) -> Vec<Finding> {
    let clash = |variable: &Tree| {
        let source = variable.at("/value").or(variable.at("/valueFrom")).filter(|it| it.origin.is_patch())?;
        let written = intent.section("env").iter().find(|entry| variable.text_at("/name") == Some(&entry.key))?;
        let finding = DUPLICATE_SETTING.error(&written.origin, format!("a patch sets `{}` too", written.key));
        let finding = finding.component(intent.component).setting(&written.key);
        Some(finding.related(&source.origin, "here").help("keep one of them"))
    };
    kubeadm::container_list(pod, intent.component, "env").iter().filter_map(clash).collect()
}
