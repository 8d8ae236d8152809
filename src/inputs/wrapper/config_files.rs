//! The config files that the kubelet's and the scheduler's flags name, of which kubeadm knows nothing.

use std::sync::Arc;

use super::{Supply, drop_repeated_keys, patch};
use crate::catalog::{Catalogs, Component, Facts, Topic, Version};
use crate::check::fields::{self, Typing};
use crate::check::{FILE_ABSENT, WRONG_KIND};
use crate::finding::Finding;
use crate::inputs::kubeadm::too_large;
use crate::kubeadm::{Arg, Launch, PatchKind, host_path};
use crate::model::{Content, Group, HostFile, settle};
use crate::source::{Origin, Tree, read_documents, unknown};

/// The one that kubeadm writes.
pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";

pub(super) fn read(group: &mut Group, supply: &dyn Supply, catalogs: Catalogs, findings: &mut Vec<Finding>) {
    let open = &|path: &str| supply.file(path);
    for component in [Component::Scheduler, Component::Kubelet] {
        let Some(settings) = group.components.get(&component).cloned() else { continue };
        let (launch, version) = (&settings.launch, settings.version);
        let mut loader = Loader { open, component, facts: catalogs.component(component, version), version, findings };
        if let Some(flag) = last(launch, "config").filter(|flag| flag.text() != KUBELET_CONFIG) {
            let on_node = match &launch.pod {
                Some(pod) => host_path(pod, component, flag.text()),
                None => Some(flag.text().to_owned()),
            };
            let Some(config) = on_node.and_then(|path| loader.load(&path, flag)) else { continue };
            resettle(group, component, catalogs, |launch| launch.config = Some(config));
        }
        let Some(flag) = last(launch, "config-dir") else { continue };
        let paths = supply.paths_below(flag.text()).into_iter().filter(|path| path.ends_with(".conf"));
        let drop_ins: Vec<Tree> = paths.filter_map(|path| loader.load(&path, flag)).collect();
        resettle(group, component, catalogs, |launch| lay_over(launch, drop_ins));
    }
}

/// For an input that names the scheduler's config file, and does not bring it.
pub fn read_scheduler_config(
    group: &mut Group,
    open: &dyn Fn(&str) -> Option<HostFile>,
    catalogs: Catalogs,
    findings: &mut Vec<Finding>,
) {
    let component = Component::Scheduler;
    let Some(settings) = group.components.get(&component).cloned() else { return };
    let (launch, version) = (&settings.launch, settings.version);
    let mut loader = Loader { open, component, facts: catalogs.component(component, version), version, findings };
    if launch.config.is_none()
        && let Some(flag) = last(launch, "config")
        && let Some(path) = launch.pod.as_ref().and_then(|pod| host_path(pod, component, flag.text()))
        && !group.files.contains(&path)
        && let Some(config) = loader.load(&path, flag)
    {
        resettle(group, component, catalogs, |launch| launch.config = Some(config));
    }
}

fn last<'a>(launch: &'a Launch, name: &str) -> Option<&'a Arg> {
    let flag = launch.args.iter().rfind(|arg| arg.name == name)?;
    Some(flag).filter(|flag| !flag.text().is_empty() && unknown::reason(flag.text()).is_none())
}

fn lay_over(launch: &mut Launch, drop_ins: Vec<Tree>) {
    for drop_in in drop_ins {
        let config = launch.config.get_or_insert_default();
        let before = config.clone();
        if patch(config, PatchKind::Merge, drop_in).is_ok() {
            launch.dropped_config.extend(replaced_leaves(&before, config));
        }
    }
}

/// The values of a document that a change has replaced or removed, by pointer.
pub fn replaced_leaves(before: &Tree, after: &Tree) -> Vec<(String, Tree)> {
    let mut leaves = before.leaves();
    leaves.retain(|(pointer, _)| !matches!(pointer.as_str(), "/apiVersion" | "/kind"));
    leaves.retain(|(pointer, old)| after.at(pointer).is_none_or(|new| new.origin != old.origin));
    leaves.into_iter().map(|(pointer, old)| (pointer, old.clone())).collect()
}

/// Works a component's settings out anew, after a change to what it is started with.
pub fn resettle(group: &mut Group, component: Component, catalogs: Catalogs, change: impl FnOnce(&mut Launch)) {
    if let Some(settings) = group.components.get_mut(&component) {
        let mut launch = settings.launch.clone();
        change(&mut launch);
        *settings = Arc::new(settle::settle(component, settings.version, launch, catalogs));
    }
}

struct Loader<'a> {
    open: &'a dyn Fn(&str) -> Option<HostFile>,
    component: Component,
    facts: &'a Facts,
    version: Version,
    findings: &'a mut Vec<Finding>,
}

impl Loader<'_> {
    fn load(&mut self, path: &str, flag: &Arg) -> Option<Tree> {
        let file = (self.open)(path)?;
        let (source, layer) = match file.content {
            Content::Text(source) => (source, file.origin.layer),
            Content::Unreadable(error) => return self.refuse(error.into()),
            Content::Unknown(_) => return None,
            Content::Absent => {
                let message = format!("{} must read `{path}`, which is not on the node", self.component);
                let finding = FILE_ABSENT.error(&flag.origin, message).setting(&flag.name);
                return self.refuse(finding.help("mend the path, or put the file there"));
            }
        };
        let documents = match read_documents(&source, layer) {
            Ok(documents) => documents,
            Err(error) => return self.refuse(error.into()),
        };
        if let Some(finding) = too_large(&documents) {
            return self.refuse(finding);
        }
        let start = Origin::at(layer, source.place(0..0));
        self.decode(documents.into_iter().find(|document| !document.is_null()).unwrap_or_default(), &start)
    }

    fn decode(&mut self, mut config: Tree, start: &Origin) -> Option<Tree> {
        let facts = self.facts;
        let [api_version, kind] = ["/apiVersion", "/kind"].map(|pointer| config.text_at(pointer).unwrap_or_default());
        let Some(schema) = facts.schema(api_version, kind) else {
            let is_known = [config.text().unwrap_or_default(), api_version, kind].map(unknown::reason) == [None; 3];
            let wanted = facts.config()?;
            if !is_known || !facts.is_complete(Topic::Field, self.version) {
                return None;
            }
            let at = config.entry("apiVersion").map_or(start, |entry| &entry.origin);
            let message = format!("{} reads no config file with this `apiVersion` and `kind`", self.component);
            let help = format!("write `apiVersion: {}` and `kind: {}`", wanted.api_version, wanted.kind);
            return self.refuse(WRONG_KIND.error(at, message).setting("apiVersion").help(help));
        };
        drop_repeated_keys(&mut config, false, self.findings);
        self.findings.extend(fields::validate(&mut config, schema, facts, self.version, Typing::Yaml));
        Some(config)
    }

    fn refuse(&mut self, finding: Finding) -> Option<Tree> {
        self.findings.push(finding.component(self.component));
        None
    }
}
