//! `kubeadmConfigPatches` and their JSON kin: which document each matches, and what it replaces there.

use super::codes::{KIND_DROPS, KIND_REFUSES};
use super::generate::{self, JOINED, KINDS, V1BETA4};
use super::merge::Merge;
use crate::catalog::{Component, Version};
use crate::finding::{Finding, Severity, did_you_mean};
use crate::inputs::kubeadm::too_large;
use crate::inputs::wrapper::{self, drop_repeated_keys, is_unknown, key_origin, replaced_leaves};
use crate::kubeadm::{Arg, PatchKind, extra_args_pointer};
use crate::source::{Layer, Origin, Place, Source, Tree, read_documents, unknown};

pub struct Patch {
    pub kind: &'static str,
    pub kind_origin: Origin,
    /// With none, any matches.
    pub api_version: Option<(String, Origin)>,
    /// A mapping for a merge patch, and a list for a JSON patch.
    body: Tree,
    /// All of its text.
    pub place: Option<Place>,
}

/// The patches of the cluster or of a node, in the order in which they apply.
pub fn read(holder: &Tree, layer: Layer, findings: &mut Vec<Finding>) -> Vec<Patch> {
    let mut patches = Vec::new();
    for text in holder.items_at("/kubeadmConfigPatches") {
        for mut body in parse(text, layer, findings) {
            if !body.is_map() {
                let finding = KIND_REFUSES.error(&body.origin, format!("a patch is a mapping, not {}", body.shape()));
                findings.push(finding.help("a list of operations belongs in `kubeadmConfigPatchesJSON6902`"));
                continue;
            }
            let Some((kind, kind_origin)) = kind_of(&body, findings) else { continue };
            let written = body.text_at("/apiVersion").unwrap_or_default();
            let api_version = pinned(written, key_origin(&body, "/apiVersion"));
            body.entries_mut().retain(|entry| !["apiVersion", "kind", "metadata"].contains(&entry.key.as_str()));
            patches.push(Patch { kind, kind_origin, api_version, body, place: text.origin.place.clone() });
        }
    }
    for item in holder.items_at("/kubeadmConfigPatchesJSON6902") {
        let Some(text) = item.at("/patch") else { continue };
        let Some(body) = parse(text, layer, findings).into_iter().next() else { continue };
        let Some((kind, kind_origin)) = kind_of(item, findings) else { continue };
        if !body.is_list() {
            let finding = KIND_REFUSES.error(&body.origin, format!("a JSON patch is a list, not {}", body.shape()));
            findings.push(finding.help("start each operation with `- op:`"));
            continue;
        }
        let [group, version] = ["/group", "/version"].map(|pointer| item.text_at(pointer).unwrap_or_default());
        let written = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        let api_version = pinned(&written, key_origin(item, "/version"));
        patches.push(Patch { kind, kind_origin, api_version, body, place: text.origin.place.clone() });
    }
    patches
}

fn parse(text: &Tree, layer: Layer, findings: &mut Vec<Finding>) -> Vec<Tree> {
    let Some(source) = Source::inside(text) else { return Vec::new() };
    let mut documents = read_documents(&source, layer).unwrap_or_else(|error| {
        findings.push(error.into());
        Vec::new()
    });
    if let Some(finding) = too_large(&documents) {
        findings.push(finding);
        return Vec::new();
    }
    documents.retain(|document| !document.is_null() && !is_unknown(document));
    for document in &mut documents {
        drop_repeated_keys(document, false, findings);
    }
    documents
}

fn pinned(api_version: &str, at: &Origin) -> Option<(String, Origin)> {
    if api_version.is_empty() || unknown::reason(api_version).is_some() {
        return None;
    }
    Some((api_version.to_owned(), at.clone()))
}

fn kind_of(holder: &Tree, findings: &mut Vec<Finding>) -> Option<(&'static str, Origin)> {
    let (written, at) = (holder.text_at("/kind").unwrap_or_default(), key_origin(holder, "/kind"));
    if let Some(kind) = KINDS.into_iter().find(|kind| *kind == written) {
        return Some((kind, at.clone()));
    }
    let (message, guess) = match written {
        _ if unknown::reason(written).is_some() => return None,
        "" => ("kind drops this patch, which has no `kind`".to_owned(), None),
        _ => {
            let longer = KINDS.into_iter().find(|kind| kind.starts_with(written));
            let guess = longer.map(|kind| format!("did you mean `{kind}`?")).or_else(|| did_you_mean(written, KINDS));
            (format!("kind drops this patch: it writes no document of kind `{written}`"), guess)
        }
    };
    let help = guess.unwrap_or_else(|| format!("set `kind` to one of {}", KINDS.join(", ")));
    findings.push(KIND_DROPS.error(at, message).setting("kind").help(help));
    None
}

/// What patches have replaced, weakest first.
#[derive(Default, Clone)]
pub struct Replaced {
    pub args: Vec<(Component, Arg)>,
    pub fields: Vec<(Component, (String, Tree))>,
}

impl Patch {
    pub fn fits(&self, version: Version) -> bool {
        self.api_version.as_ref().is_none_or(|(written, _)| written == generate::api_version(self.kind, version))
    }

    pub fn content(&self) -> (&'static str, String) {
        (self.kind, self.body.to_json().to_string())
    }

    /// The top-level keys that it changes.
    pub fn sections(&self) -> impl Iterator<Item = &str> {
        let keys = self.body.entries().iter().map(|entry| entry.key.as_str());
        keys.chain(self.body.items().iter().filter_map(|operation| operation.text_at("/path")?.split('/').nth(1)))
    }

    /// About how many values it takes to apply, since lists are searched for each item.
    pub fn cost(&self, document: &Tree) -> usize {
        (self.body.size() + document.size()) * (1 + self.body.size() / 100)
    }

    pub fn apply(&self, document: &mut Tree, replaced: &mut Replaced, findings: &mut Vec<Finding>) {
        let before = document.clone();
        if self.body.is_map() {
            let is_v1beta4 = document.text_at("/apiVersion") == Some(V1BETA4);
            Merge { is_v1beta4, is_versioned: self.api_version.is_some(), findings }.mapping(document, &self.body);
        } else if let Err(error) = wrapper::patch(document, PatchKind::Json, self.body.clone())
            && unknown::reason(&error.message).is_none()
        {
            let finding = KIND_REFUSES.error(&error.origin, format!("kind stops at this patch: {}", error.message));
            findings.push(finding.help("`extraArgs` is a mapping up to Kubernetes 1.35, and a list from 1.36"));
        }
        for component in Component::ALL {
            let standing = flags(document, component);
            for old in flags(&before, component) {
                let new = standing.iter().rfind(|new| new.name == old.name);
                if new.is_none_or(|new| new.origin != old.origin) {
                    findings.extend(new.and_then(|new| lost_entries(&old, new, component)));
                    replaced.args.push((component, old));
                }
            }
        }
        let component = match self.kind {
            generate::KUBELET => Component::Kubelet,
            generate::PROXY => Component::Proxy,
            _ => return,
        };
        replaced.fields.extend(replaced_leaves(&before, document).into_iter().map(|leaf| (component, leaf)));
    }
}

/// In the shape of any API version.
fn flags(document: &Tree, component: Component) -> Vec<Arg> {
    let Some(flags) = extra_args_pointer(component).and_then(|pointer| document.at(pointer)) else { return Vec::new() };
    let pairs =
        flags.entries().iter().map(|it| Arg::new(&it.key, it.value.text().unwrap_or_default(), it.origin.clone()));
    let items = flags.items().iter().filter_map(|item| {
        let name = item.at("/name")?;
        Some(Arg::new(name.text()?, item.text_at("/value").unwrap_or_default(), name.origin.clone()))
    });
    pairs.chain(items).collect()
}

/// A patch that sets a flag which kind joins from a mapping replaces all of that mapping.
fn lost_entries(old: &Arg, new: &Arg, component: Component) -> Option<Finding> {
    let mapping = old.origin.via.as_deref().filter(|via| JOINED.contains(via))?;
    if unknown::reason(old.text()).or(unknown::reason(new.text())).is_some() {
        return None;
    }
    let keys = |arg: &Arg| -> Vec<String> {
        arg.text().split(',').map(|pair| pair.split('=').next().unwrap_or_default().trim().to_owned()).collect()
    };
    let kept = keys(new);
    let lost = keys(old).into_iter().find(|key| !kept.contains(key))?;
    // A gate still reaches the other components.
    let severity = if mapping == "featureGates" { Severity::Warning } else { Severity::Error };
    let message = format!("this `{}` replaces `{mapping}`, so {component} does not get `{lost}`", new.name);
    let finding = KIND_DROPS.finding(severity, &new.origin, message).component(component).setting(&new.name);
    Some(finding.related(&old.origin, "replaced").help(format!("write them all in `{mapping}`, or all here")))
}
