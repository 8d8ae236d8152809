//! Reads a layer's `components` into edits that only need merging.

use std::collections::{BTreeMap, HashMap};

use super::config::place_files;
use super::flags::{FlagReader, flag_name};
use super::{Block, Store, shape};
use crate::catalog::{Component, Facts};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, WRONG_LAYER};
use crate::inputs::cluster::operator::{self, Written};
use crate::model::Role;
use crate::source::{Entry, Layer, Origin, Tree};

const SECTIONS: [&str; 7] = ["flags", "config", "env", "volumes", "patches", "files", "enabled"];
const KUBEADM_SECTIONS: [(&str, &str); 4] =
    [("extraArgs", "flags"), ("kubeletExtraArgs", "flags"), ("extraEnvs", "env"), ("extraVolumes", "volumes")];

#[derive(Clone, Debug)]
pub enum Edit {
    /// Forgets what weaker layers wrote in a section. kubeadm's own values stay, as nothing starts without them.
    Reset(&'static str, Origin),
    /// A section, such as `flags`, to merge.
    Merge(Entry),
}

pub type Edits = BTreeMap<Component, Vec<Edit>>;

pub struct ComponentReader<'a, 'b> {
    pub facts: &'a BTreeMap<Component, &'static Facts>,
    /// The scheduler gets a config file only if some layer writes one; until then its flags work.
    pub scheduler_has_config: bool,
    pub external_etcd: bool,
    pub store: &'a mut Store<'b>,
    pub findings: &'a mut Vec<Finding>,
}

impl ComponentReader<'_, '_> {
    /// `role` is that of the layer's nodes, or `None` above the pools.
    pub fn read(&mut self, block: &Block, role: Option<Role>) -> Edits {
        let mut edits = Edits::new();
        for entry in block.iter().filter(|entry| entry.key == "components") {
            let (reset, components) = self.unwrap(entry);
            for component in
                Component::ALL.into_iter().filter(|&it| reset && (role.is_none() || it != Component::Proxy))
            {
                edits.entry(component).or_default().extend(reset_all(&entry.origin));
            }
            for entry in components {
                let Some(component) = self.component(entry, role) else { continue };
                self.sections(component, entry, edits.entry(component).or_default());
            }
        }
        edits
    }

    /// Whether the weaker layers are cut off, and the mapping's entries.
    fn unwrap<'e>(&mut self, entry: &'e Entry) -> (bool, &'e [Entry]) {
        let refused = match Written::read(&entry.value) {
            Ok(Written::Unset) => return (true, &[]),
            Ok(Written::Replace(value)) if value.is_map() => return (true, value.entries()),
            Ok(Written::Value(value)) if value.is_map() => return (false, value.entries()),
            Ok(Written::Edit(_)) => operator::not_a_list(&entry.key, &entry.origin),
            Ok(Written::File { .. }) => operator::not_a_path(&entry.key, &entry.origin),
            Ok(_) => shape::wrong_shape(entry, "a mapping"),
            Err(finding) => *finding,
        };
        self.findings.push(refused);
        (false, &[])
    }

    fn component(&mut self, entry: &Entry, role: Option<Role>) -> Option<Component> {
        let Some(component) = Component::named(&entry.key) else {
            let names = Component::ALL.map(Component::name);
            let mut finding = shape::unknown_key(entry, "`components`", &names);
            let unprefixed = names.map(|name| name.trim_start_matches("kube-"));
            if let Some(meant) = crate::finding::nearest(&entry.key, unprefixed).filter(|it| !names.contains(it)) {
                finding = finding.help(format!("did you mean `kube-{meant}`?"));
            }
            self.findings.push(finding);
            return None;
        };
        let (reason, help) = match (component, role) {
            (Component::Proxy, Some(_)) => {
                ("is one DaemonSet for all nodes", "move this to the top-level `components`")
            }
            (Component::Etcd, _) if self.external_etcd && entry.origin.layer != Layer::Preset => {
                ("is external here, so kubeadm does not run it", "set this where that etcd is managed")
            }
            (_, Some(Role::Worker)) if component.is_static_pod() => {
                ("does not run on workers", "move this to `controlPlane` or to the top-level `components`")
            }
            _ => return Some(component),
        };
        let finding = WRONG_LAYER.error(&entry.origin, format!("`{component}` {reason}"));
        self.findings.push(finding.component(component).setting(component.name()).help(help));
        None
    }

    fn sections(&mut self, component: Component, entry: &Entry, edits: &mut Vec<Edit>) {
        let first_finding = self.findings.len();
        let (reset, sections) = self.unwrap(entry);
        if reset {
            edits.extend(reset_all(&entry.origin));
        }
        let known: Vec<&str> = SECTIONS.into_iter().filter(|section| takes(component, section)).collect();
        let mut merges = Vec::new();
        for section in sections {
            let Some(name) = known.iter().copied().find(|name| *name == section.key) else {
                let mut finding = shape::unknown_key(section, &format!("`{component}`"), &known);
                if self.facts[&component].flag(&flag_name(&section.key, self.facts[&component])).is_some()
                    && section.key != "config"
                {
                    finding = finding.help("this is a flag: put it under `flags`");
                } else if let Some((_, ours)) =
                    KUBEADM_SECTIONS.iter().find(|(theirs, ours)| *theirs == section.key && known.contains(ours))
                {
                    finding = finding.help(format!("kubeadm's `{}` is `{ours}` here", section.key));
                }
                self.findings.push(finding);
                continue;
            };
            let value = match name {
                "flags" | "config" => {
                    let (reset, entries) = self.unwrap(section);
                    // A flag and its field are one setting, so cutting off either cuts off both.
                    if reset {
                        edits.extend(["flags", "config"].map(|name| Edit::Reset(name, section.origin.clone())));
                    }
                    let mut entries = Tree::map(entries.to_vec(), section.origin.clone());
                    if name == "flags" {
                        merges.extend(self.flags(component, &entries, sections));
                        continue;
                    }
                    if component != Component::Proxy {
                        place_files(&mut entries, "", self.facts[&component], self.store, self.findings);
                    }
                    entries
                }
                "volumes" | "files"
                    if !section.value.is_list()
                        && section.value.entries().iter().all(|it| !it.key.starts_with('$')) =>
                {
                    self.findings.push(shape::wrong_shape(section, "a list"));
                    continue;
                }
                "files" => self.store.read_files(&section.value, self.findings),
                "patches" => self.store.read_patches(section, self.findings),
                _ => section.value.clone(),
            };
            merges.push(Entry { value, ..section.clone() });
        }
        edits.extend(merges.into_iter().map(Edit::Merge));
        self.findings[first_finding..].iter_mut().for_each(|finding| finding.component = Some(component));
    }

    /// The flags, and apart from them those that are config fields.
    fn flags(&mut self, component: Component, written: &Tree, sections: &[Entry]) -> Vec<Entry> {
        let facts = self.facts[&component];
        let own_config = sections.iter().find(|section| section.key == "config").map(|section| &section.value);
        let own_config = own_config.map(|config| config.get("$replace").unwrap_or(config));
        let empty = || Tree::map(Vec::new(), written.origin.clone());
        let (mut flags, mut config) = (empty(), empty());
        let mut first_seen: HashMap<String, &Entry> = HashMap::new();
        for entry in written.entries() {
            let name = flag_name(&entry.key, facts);
            let has_config = component != Component::Scheduler || self.scheduler_has_config;
            let field = if has_config { facts.field_of(&name) } else { None };
            let as_field = field.and_then(|pointer| entry_at(own_config?, pointer));
            let as_flag = first_seen.insert(field.map_or(name.clone(), str::to_owned), entry);
            if let Some(other) = as_field.or(as_flag).filter(|other| other.key != entry.key || as_field.is_some()) {
                self.findings.push(duplicate(entry, other));
                continue;
            }
            if component == Component::Proxy && entry.value.entry("$file").is_some() {
                self.findings.push(
                    operator::not_a_path(&name, &entry.origin).help("kube-proxy's pods mount no files of burgee's"),
                );
                continue;
            }
            let mut reader = FlagReader { facts, name: &name, at: &entry.origin, store: self.store };
            let value = reader
                .read(&entry.value)
                .and_then(|value| if field.is_some() { reader.to_field(&value) } else { Ok(value) });
            match (value, field) {
                (Ok(value), Some(pointer)) => config.set(pointer, Tree { origin: entry.origin.clone(), ..value }),
                (Ok(value), None) => flags.entries_mut().push(Entry { key: name, origin: entry.origin.clone(), value }),
                (Err(finding), _) => self.findings.push(*finding),
            }
        }
        let sections = [Entry::new("flags", flags), Entry::new("config", config)];
        sections.into_iter().filter(|section| !section.value.entries().is_empty()).collect()
    }
}

pub fn takes(component: Component, section: &str) -> bool {
    match section {
        "config" => matches!(component, Component::Kubelet | Component::Proxy | Component::Scheduler),
        "env" | "volumes" | "patches" => component.is_static_pod(),
        "enabled" => component == Component::Proxy,
        _ => true,
    }
}

fn reset_all(at: &Origin) -> impl Iterator<Item = Edit> {
    SECTIONS.into_iter().map(|section| Edit::Reset(section, at.clone()))
}

fn entry_at<'a>(tree: &'a Tree, pointer: &str) -> Option<&'a Entry> {
    let (parent, key) = pointer.rsplit_once('/')?;
    tree.at(parent)?.entry(key)
}

fn duplicate(one: &Entry, other: &Entry) -> Finding {
    let start = |entry: &Entry| entry.origin.place.as_ref().map(|place| place.bytes().start);
    let (first, second) = if start(one) < start(other) { (one, other) } else { (other, one) };
    DUPLICATE_SETTING
        .error(&second.origin, format!("`{}` and `{}` are one setting, written twice", first.key, second.key))
        .setting(&second.key)
        .related(&first.origin, "first written here")
        .help("keep one of them")
}
