//! Puts what kubeadm would drop from its own input where it was clearly meant to be.

use std::sync::Arc;

use serde_json::json;

use super::header::{CLUSTER, Header, INIT, JOIN, PROXY, RESET, UPGRADE};
use super::resolve_as_meant;
use crate::catalog::{Catalogs, Component, Facts, Field, FieldType, Schema, Topic, Version};
use crate::inputs::{Given, Resolution};
use crate::kubeadm::{Arg, Patch, PatchKind, extra_args_pointer};
use crate::model::settle::settle;
use crate::model::{HostFiles, LeftOut, Mends, Resolved};
use crate::source::{Entry, Layer, Origin, Tree, dotted, pointer_join};

/// Keys of long-gone API versions, which people still write, and the components whose config they hold.
const EMBEDDED: [(&str, Component); 3] =
    [("kubeProxy", Component::Proxy), ("kubelet", Component::Kubelet), ("kubeletConfiguration", Component::Kubelet)];

/// Resolves a kubeadm file anew, mended. `unmended` is what it gives as it is.
pub fn resolve(given: Given, unmended: &Resolved, mends: &mut Mends) -> Option<Resolution> {
    if given.fault.is_some() {
        return None;
    }
    let mut mender = Mender { documents: given.documents, version: unmended.version, catalogs: given.catalogs, mends };
    mender.unpack_embedded();
    (0..mender.documents.len()).for_each(|index| mender.mend_document(index));
    let (gates, ignored) = (mender.take_component_gates(), mender.take_ignored_document());
    mender.tell_unused(unmended);
    let mut resolution = resolve_as_meant(Given { documents: mender.documents, ..given }, &HostFiles::default());
    let resolved = resolution.resolved.as_mut()?;
    for gate in gates {
        resolved.handover.settings.set(&pointer_join("/featureGates", &gate.key), gate.value);
    }
    if let Some((component, document)) = ignored {
        give_config(resolved, component, document);
    }
    Some(resolution)
}

fn give_config(resolved: &mut Resolved, component: Component, document: Tree) {
    let patch = Patch { target: component, kind: PatchKind::Merge, body: document };
    for settings in resolved.groups.iter_mut().filter_map(|group| group.components.get_mut(&component)) {
        let mut launch = settings.launch.clone();
        if patch.apply(launch.config.get_or_insert_default()).is_ok() {
            launch.args.push(Arg::new("config", "the document", Origin::of(Layer::Kubeadm)));
            *settings = Arc::new(settle(component, settings.version, launch, resolved.catalogs));
        }
    }
}

struct Mender<'a> {
    documents: Vec<Tree>,
    version: Version,
    catalogs: Catalogs,
    mends: &'a mut Mends,
}

impl Mender<'_> {
    fn index_of(&self, kind: &str) -> Option<usize> {
        self.documents.iter().position(|document| document.text_at("/kind") == Some(kind))
    }

    fn facts(&self, component: Component) -> &'static Facts {
        self.catalogs.component(component, self.version)
    }

    fn schema(&self, api_version: &str, kind: &str) -> Option<(&'static Facts, &'static Schema)> {
        let all = [self.catalogs.kubeadm(self.version), self.facts(Component::Kubelet), self.facts(Component::Proxy)];
        all.into_iter().find_map(|facts| Some((facts, facts.schema(api_version, kind)?)))
    }

    /// The document of a kind, which is added if the file has none.
    fn document(&mut self, schema: &Schema, at: &Origin) -> usize {
        self.index_of(schema.kind).unwrap_or_else(|| {
            self.documents.push(Tree::from_json(&json!({"apiVersion": schema.api_version, "kind": schema.kind}), at));
            self.documents.len() - 1
        })
    }

    fn unpack_embedded(&mut self) {
        let Some(cluster) = self.index_of(CLUSTER) else { return };
        for (key, component) in EMBEDDED {
            let schema = self.facts(component).config().filter(|schema| self.index_of(schema.kind).is_none());
            let entry = self.documents[cluster].entry(key).filter(|entry| entry.value.is_map()).cloned();
            let Some((schema, entry)) = schema.zip(entry) else { continue };
            self.documents[cluster].remove(&pointer_join("", key));
            let config = entry.value.get("config").or(entry.value.get("baseConfig")).unwrap_or(&entry.value);
            let how = format!("kubeadm dropped `{key}`, which is no field of its own");
            self.mends.carry_tree(&entry.origin, config, how);
            let index = self.document(schema, &entry.origin);
            self.documents[index].entries_mut().extend_from_slice(config.entries());
        }
    }

    fn mend_document(&mut self, index: usize) {
        let [api_version, kind] =
            ["/apiVersion", "/kind"].map(|key| self.documents[index].text_at(key).unwrap_or_default());
        if let Some((facts, schema)) = self.schema(api_version, kind) {
            self.mend_mapping(index, facts, schema, "");
        }
    }

    fn mend_mapping(&mut self, index: usize, facts: &'static Facts, schema: &'static Schema, above: &str) {
        let Some(parent) = schema.root.at(above).filter(|field| field.kind == FieldType::Object) else { return };
        let entries =
            |mender: &Self| mender.documents[index].at(above).map(|it| it.entries().to_vec()).unwrap_or_default();
        for entry in entries(self).into_iter().filter(|it| parent.child(&it.key).is_none() && !it.value.is_null()) {
            let pointer = pointer_join(above, &entry.key);
            let is_of_another_version = facts.absence(Topic::Field, &schema.key(&pointer)).is_some();
            if !is_of_another_version
                && let Some(meant) = self
                    .add_as_flag(index, schema, above, &entry)
                    .or_else(|| self.add_as_field(facts, schema, above, &entry))
            {
                self.documents[index].remove(&pointer);
                let how = format!("kubeadm dropped `{}`, which is {meant}", entry.key);
                self.mends.carry_tree(&entry.origin, &entry.value, how);
            }
        }
        entries(self)
            .iter()
            .for_each(|entry| self.mend_mapping(index, facts, schema, &pointer_join(above, &entry.key)));
    }

    /// A flag that stands beside its `extraArgs`, and not under it.
    fn add_as_flag(&mut self, index: usize, schema: &Schema, above: &str, entry: &Entry) -> Option<String> {
        let is_here = |pointer: &&str| pointer.rsplit_once('/').is_some_and(|(parent, _)| parent == above);
        let (component, pointer) =
            Component::ALL.into_iter().find_map(|it| Some((it, extra_args_pointer(it).filter(is_here)?)))?;
        if !self.catalogs.components_with(Topic::Flag, &entry.key, self.version).contains(&component) {
            return None;
        }
        let value = Tree::string(entry.value.text()?, entry.value.origin.clone());
        let mut args = self.documents[index].at(pointer).cloned().unwrap_or_default();
        if args.is_list() || args.is_null() && schema.root.at(pointer)?.kind == FieldType::List {
            let pair =
                vec![Entry::new("name", Tree::string(&entry.key, entry.origin.clone())), Entry::new("value", value)];
            args.items_mut().push(Tree::map(pair, entry.origin.clone()));
        } else {
            args.entries_mut().push(Entry { value, ..entry.clone() });
        }
        args.origin = entry.origin.clone();
        self.documents[index].set(pointer, args);
        Some(format!("meant for `{}`", dotted(pointer)))
    }

    /// A field that is misspelt, on the wrong level or in the wrong document, where only one thing can be meant.
    fn add_as_field(
        &mut self,
        facts: &'static Facts,
        schema: &'static Schema,
        above: &str,
        entry: &Entry,
    ) -> Option<String> {
        let siblings = |is_close: &dyn Fn(&str) -> bool| -> Vec<(&Schema, String)> {
            let fields = schema.root.at(above).into_iter().flat_map(|parent| &parent.fields);
            fields.filter(|field| is_close(field.name)).map(|field| (schema, pointer_join(above, field.name))).collect()
        };
        let mut levels = Vec::new();
        find_fields(&schema.root, "", &entry.key, &mut levels);
        let is_related = |pointer: &String| {
            let (parent, _) = pointer.rsplit_once('/').unwrap_or_default();
            parent.starts_with(above) || above.starts_with(parent)
        };
        let here = pointer_join(above, &entry.key);
        let others = facts.schemas.iter().filter(|other| other.api_version == schema.api_version);
        let others = others.filter(|other| matches!(other.kind, CLUSTER | INIT));
        let guesses = [
            siblings(&|name| name.eq_ignore_ascii_case(&entry.key)),
            levels.into_iter().filter(is_related).map(|pointer| (schema, pointer)).collect(),
            others
                .filter(|it| schema.kind != JOIN && it.root.at(&here).is_some())
                .map(|it| (it, here.clone()))
                .collect(),
            siblings(&|name| strsim::osa_distance(name, &entry.key) <= (name.len() / 5).min(2)),
        ];
        let [(home, pointer)] = &guesses.into_iter().find(|guess| !guess.is_empty())?[..] else { return None };
        let fits = match home.root.at(pointer)?.kind {
            FieldType::Object | FieldType::Map | FieldType::List => entry.value.text().is_none(),
            _ => entry.value.text().is_some(),
        };
        let is_free = self.index_of(home.kind).is_none_or(|index| self.documents[index].at(pointer).is_none());
        let index = (fits && is_free).then(|| self.document(home, &entry.origin))?;
        self.documents[index].set(pointer, entry.value.clone());
        Some(format!("meant as `{}` in the {}", dotted(pointer), home.kind))
    }

    /// kubeadm's `featureGates` takes only its own.
    fn take_component_gates(&mut self) -> Vec<Entry> {
        let cluster = self.index_of(CLUSTER).filter(|&index| self.documents[index].at("/featureGates").is_some());
        let Some(cluster) = cluster else { return Vec::new() };
        let (catalogs, version) = (self.catalogs, self.version);
        let is_components = |gate: &mut Entry| {
            catalogs.kubeadm(version).gate(&gate.key).is_none()
                && !catalogs.components_with(Topic::Gate, &gate.key, version).is_empty()
        };
        let all = self.documents[cluster].slot("featureGates", &Origin::default()).entries_mut();
        let gates: Vec<Entry> = all.extract_if(.., is_components).collect();
        for gate in &gates {
            let how = format!("kubeadm refused `{}`, which is the components' gate", gate.key);
            self.mends.carry_tree(&gate.origin, &gate.value, how);
        }
        gates
    }

    /// `kubeadm init` reads no config of the scheduler, and `kubeadm join` none of the kubelet.
    fn take_ignored_document(&mut self) -> Option<(Component, Tree)> {
        let component = match self.index_of(CLUSTER).or(self.index_of(INIT)) {
            Some(_) => Component::Scheduler,
            None => self.index_of(JOIN).and(Some(Component::Kubelet))?,
        };
        let kind = self.facts(component).config()?.kind;
        let index = self.index_of(kind)?;
        let document = self.documents.remove(index);
        self.mends.carry_tree(Header::of(&document).origin("kind"), &document, format!("kubeadm ignored this {kind}"));
        Some((component, document))
    }

    /// Documents that a cluster file has no use for.
    fn tell_unused(&mut self, resolved: &Resolved) {
        let has_proxy = resolved.groups.iter().any(|group| group.components.contains_key(&Component::Proxy));
        let unused = [
            (RESET, "write its fields under `kubeadm.reset`"),
            (UPGRADE, "write its fields under `kubeadm.upgrade`"),
            (PROXY, "kube-proxy is off, or is not set up by this file"),
        ];
        for (kind, help) in unused.into_iter().filter(|(kind, _)| *kind != PROXY || !has_proxy) {
            if let Some(entry) = self.index_of(kind).and_then(|index| self.documents[index].entry("kind")) {
                self.mends.left_out.push(LeftOut::new(format!("the {kind}"), help, &entry.origin));
            }
        }
    }
}

fn find_fields(parent: &Field, above: &str, name: &str, found: &mut Vec<String>) {
    if parent.kind != FieldType::Object {
        return;
    }
    for field in &parent.fields {
        let pointer = pointer_join(above, field.name);
        find_fields(field, &pointer, name, found);
        found.extend((field.name == name).then_some(pointer));
    }
}
