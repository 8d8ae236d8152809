//! One component's settings with every layer merged over kubeadm's.

use serde_json::Value as Json;

use crate::catalog::{Component, Facts, Flag, Shape, Topic, Version};
use crate::check::fields::{self, Typing, WRONG_TYPE};
use crate::finding::{Finding, Severity, did_you_mean};
use crate::inputs::cluster::codes::{INVALID_OPERATOR, OWNED_SETTING};
use crate::inputs::cluster::merge::{Beneath, Merged};
use crate::inputs::cluster::read::{Edit, Edits};
use crate::inputs::kubeadm::ETCD_GATE_LOST;
use crate::kubeadm::{Arg, Launch};
use crate::source::{Entry, Origin, Tree, pointer_join, pointer_keys};

pub struct Intent {
    pub component: Component,
    pub facts: &'static Facts,
    /// The component's own version.
    pub version: Version,
    /// What kubeadm gives the component by itself, as `flags` and `config`.
    pub base: Tree,
    /// Has the sections of a component block: `flags`, `config`, `env` and so on.
    pub merged: Merged,
}

impl Intent {
    pub fn new(component: Component, facts: &'static Facts, version: Version, kubeadms: &Launch) -> Self {
        let mut base = Tree::default();
        for arg in &kubeadms.args {
            let value = match facts.flag(&arg.name).map(|flag| (flag.shape(), flag.parse(arg.text()))) {
                Some((_, Ok(value))) => value,
                // The node's address is not known, so a list of URLs does not parse.
                Some((Shape::List, Err(_))) => arg.text().split(',').collect(),
                _ => arg.text().into(),
            };
            base.set(&pointer_join("/flags", &arg.name), Tree::from_json(&value, &arg.origin));
        }
        if let Some(config) = &kubeadms.config {
            base.set("/config", config.clone());
        }
        let merged = Merged { admission_plugins: &facts.admission_plugins, ..Merged::over(base.clone()) };
        Self { component, facts, version, merged, base }
    }

    pub fn apply(&mut self, layers: &[&Edits], findings: &mut Vec<Finding>) {
        let first_finding = findings.len();
        let facts = self.facts;
        for edit in layers.iter().filter_map(|edits| edits.get(&self.component)).flatten() {
            match edit {
                Edit::Reset(section, by) => self.merged.reset(section, self.base.get(section), by),
                Edit::Merge(entry) => self.merged.merge(entry, &|pointer| beneath(facts, pointer), findings),
            }
        }
        self.keep_default_keys();
        self.check_config(findings);
        self.check_flags(findings);
        self.check_unsets(findings);
        self.check_etcd_gate(findings);
        for finding in &mut findings[first_finding..] {
            finding.component = Some(self.component);
        }
    }

    pub fn section(&self, name: &str) -> &[Entry] {
        self.merged.tree.get(name).map_or(&[], Tree::entries)
    }

    pub fn list(&self, name: &str) -> &[Tree] {
        self.merged.tree.get(name).map_or(&[], Tree::items)
    }

    pub fn flag(&self, name: &str) -> &'static Flag {
        static UNKNOWN: Flag = Flag::UNKNOWN;
        self.facts.flag(name).unwrap_or(&UNKNOWN)
    }

    /// The flags that some layer has set, as opposed to kubeadm.
    pub fn written_flags(&self) -> impl Iterator<Item = &Entry> {
        self.section("flags").iter().filter(|flag| self.is_written(flag))
    }

    fn is_written(&self, flag: &Entry) -> bool {
        let kubeadms = self.base.get("flags").and_then(|flags| flags.get(&flag.key));
        kubeadms.is_none_or(|it| it.origin != flag.value.origin)
    }

    pub fn written_flag(&self, name: &str) -> Option<&Tree> {
        self.section("flags").iter().find(|flag| flag.key == name && self.is_written(flag)).map(|flag| &flag.value)
    }

    /// Likewise the scalars and lists of the config file, by pointer.
    pub fn written_fields(&self) -> Vec<(String, &Tree)> {
        let mut leaves = self.merged.tree.get("config").map(Tree::leaves).unwrap_or_default();
        let kubeadms = self.base.get("config");
        leaves.retain(|(key, leaf)| kubeadms.and_then(|it| it.at(key)).is_none_or(|it| it.origin != leaf.origin));
        leaves
    }

    /// A flag as it must be given, once or several times, to have this value.
    pub fn args(&self, name: &str, value: &Tree) -> Vec<Arg> {
        let texts = match value.to_json() {
            Json::Array(_) if self.facts.flag(name).is_none() => {
                value.items().iter().filter_map(Tree::text).map(str::to_owned).collect()
            }
            json => self.flag(name).to_args(&json),
        };
        texts.into_iter().map(|text| Arg::new(name, text, value.origin.clone())).collect()
    }

    pub fn written_args(&self) -> Vec<Arg> {
        self.written_flags().flat_map(|flag| self.args(&flag.key, &flag.value)).collect()
    }

    /// A component drops the defaults of a map such as `evictionHard` once any key is set, so they are written out.
    fn keep_default_keys(&mut self) {
        for (pointer, default) in self.facts.config_defaults.iter() {
            let map = &pointer[..pointer.bytes().rposition(|byte| byte == b'/').unwrap_or(0)];
            if matches!(map, "" | "/featureGates") || self.facts.field(map).is_none_or(|field| field.item().is_none()) {
                continue;
            }
            let (map, pointer) = (format!("/config{map}"), format!("/config{pointer}"));
            let is_partial =
                self.merged.tree.at(&map).is_some_and(Tree::is_map) && self.merged.tree.at(&pointer).is_none();
            if is_partial && !self.merged.is_replaced(&map) {
                self.merged.tree.set(&pointer, Tree::from_json(default, &Origin::default()));
            }
        }
    }

    fn check_config(&mut self, findings: &mut Vec<Finding>) {
        if self.merged.tree.at("/config").is_some()
            && let Some(schema) = self.facts.config()
        {
            for (key, wanted) in [("apiVersion", schema.api_version.as_str()), ("kind", schema.kind)] {
                let written = self.merged.tree.at(&format!("/config/{key}")).filter(|it| it.origin.is_written());
                if let Some(written) = written.filter(|it| it.text() != Some(wanted)) {
                    let finding =
                        OWNED_SETTING.error(&written.origin, format!("`{key}` is `{wanted}` in this version"));
                    findings.push(finding.setting(key).help("delete this; burgee writes it"));
                }
            }
            let config = self.merged.tree.slot("config", &Origin::default());
            findings.extend(fields::validate(config, schema, self.facts, self.version, Typing::Field));
        }
    }

    /// A list or map flag is one text in the end, and some have no way to quote a separator.
    fn check_flags(&self, findings: &mut Vec<Finding>) {
        for entry in self.written_flags().filter(|entry| entry.value.is_map()) {
            let Some(flag) = self.facts.flag(&entry.key) else { continue };
            let is_garbled = |pair: &&Entry| {
                let alone = Tree::map(vec![(*pair).clone()], Origin::default()).to_json();
                flag.to_args(&alone).iter().any(|text| flag.parse(text).is_ok_and(|read| read != alone))
            };
            for pair in entry.value.entries().iter().filter(is_garbled) {
                let message = format!("`{}` cannot hold this text for `{}`", entry.key, pair.key);
                let help = "take out commas, and spaces at either end";
                findings.push(WRONG_TYPE.error(&pair.origin, message).setting(&entry.key).help(help));
            }
        }
    }

    /// Gates that are written as text replace kubeadm's, with which a mapping is merged.
    fn check_etcd_gate(&self, findings: &mut Vec<Finding>) {
        const GATE: &str = "InitialCorruptCheck";
        if self.base.at("/flags/feature-gates").is_some_and(|kubeadms| kubeadms.get(GATE).is_some())
            && self.merged.is_replaced("/flags/feature-gates")
            && self.written_flag("experimental-initial-corrupt-check").is_none()
            && let Some(gates) = self.written_flag("feature-gates").filter(|gates| gates.get(GATE).is_none())
        {
            let message = format!("`feature-gates` replaces kubeadm's own, so etcd loses `{GATE}`");
            let help = format!("write the gates as a mapping, or add `{GATE}=false` if that is meant");
            findings.push(ETCD_GATE_LOST.warning(&gates.origin, message).setting("feature-gates").help(help));
        }
    }

    /// A mistyped name under `$unset` would leave the real one in force.
    fn check_unsets(&self, findings: &mut Vec<Finding>) {
        for (pointer, at) in
            self.merged.unset.iter().filter(|(it, _)| !self.merged.losses.iter().any(|loss| loss.pointer == **it))
        {
            let keys: Vec<String> = pointer_keys(pointer).collect();
            let (topic, known): (_, Vec<&str>) = match (keys[0].as_str(), pointer.rsplit_once('/')) {
                ("flags", _) if keys.len() == 2 && self.facts.flag(&keys[1]).is_none() => {
                    (Topic::Flag, self.facts.names(Topic::Flag).collect())
                }
                ("config", Some((parent, _))) if self.facts.field(&pointer["/config".len()..]).is_none() => {
                    let siblings = self.facts.field(&parent["/config".len()..]).into_iter().flat_map(|it| &it.fields);
                    (Topic::Field, siblings.map(|field| field.name).collect())
                }
                _ => continue,
            };
            let name = &keys[keys.len() - 1];
            let is_sure = self.facts.surely_lacks(topic, name, known.iter().copied(), self.version);
            let severity = if is_sure { Severity::Error } else { Severity::Warning };
            let help = did_you_mean(name, known).unwrap_or("delete this".to_owned());
            let message = format!("{} has no `{name}` to unset", self.component);
            findings.push(INVALID_OPERATOR.finding(severity, at, message).setting(name).help(help));
        }
    }
}

/// The component's own default for a list that no layer has set.
fn beneath(facts: &'static Facts, pointer: &str) -> Beneath {
    let (name, default) = match (pointer.strip_prefix("/flags/"), pointer.strip_prefix("/config")) {
        (Some(flag), _) => (flag, facts.flag(flag).map(|flag| flag.default.clone())),
        // The scheduler's default profile is this name with the default plugins, which it fills in by itself.
        (_, Some("/profiles")) => ("/profiles", Some(serde_json::json!([{"schedulerName": "default-scheduler"}]))),
        (_, Some(field)) => (field, facts.config_default(field).or_else(|| default_plugin_argument(facts, field))),
        _ => (pointer, None),
    };
    if facts.notes(name).implicit_list {
        return Beneath::Implicit;
    }
    Beneath::List(
        default.map(|default| Tree::from_json(&default, &Origin::default()).items().to_vec()).unwrap_or_default(),
    )
}

/// What a scheduler plugin has in any profile that does not say, by a pointer of the form
/// `/profiles/PROFILE/pluginConfig/PLUGIN/args/…`.
fn default_plugin_argument(facts: &Facts, pointer: &str) -> Option<Json> {
    let (plugin, below) = pointer.split_once("/pluginConfig/")?.1.split_once('/')?;
    let profiles = facts.config_default("/profiles")?;
    let defaults = profiles[0]["pluginConfig"].as_array()?.iter().find(|it| it["name"] == plugin)?;
    defaults.pointer(&format!("/{below}")).cloned()
}
