//! The static pods and kube-proxy, which Kubespray leaves to kubeadm.

use std::sync::Arc;

use super::checkout::Play;
use super::codes::{BROKEN_TEMPLATE, OVERRIDDEN_VARIABLE};
use super::jinja::{Template, Val};
use super::renderer::Renderer;
use super::review::collisions;
use super::variables::View;
use super::{document, history};
use crate::catalog::{Component, Version};
use crate::check::fields;
use crate::finding::did_you_mean;
use crate::inputs::kubeadm;
use crate::kubeadm::patch::{FileName, targets};
use crate::kubeadm::{Patch, extra_args_pointer};
use crate::model::{Group, Role, settle};
use crate::source::{Origin, Tree};

const PATCHES: &str = "kubeadm_patches";

impl<'a> Renderer<'a> {
    /// What kubeadm starts on a control-plane host, or nothing if the file that it is given is not YAML.
    pub fn control_plane(&mut self, host: usize, written_version: Option<Version>) -> Option<Group> {
        let first_finding = self.findings.len();
        let view = self.variables.view(host, Play::ControlPlane);
        let group = self.through_kubeadm(&view, written_version).map(|mut group| {
            self.add_scheduler_config(&mut group, &view);
            group.components.values_mut().for_each(|settings| history::add(Arc::make_mut(settings), &view));
            group
        });
        self.name_nodes(first_finding, &[host]);
        group
    }

    fn kubeadm_template(&self, view: &View) -> &'a Template<'a> {
        let (all, wanted) = (&self.templates.kubeadm, view.value("kubeadm_config_api_version"));
        let named = all.iter().find(|(name, _)| wanted.as_str().is_some_and(|wanted| name.contains(wanted)));
        &named.unwrap_or(&all[all.len() - 1]).1
    }

    fn through_kubeadm(&mut self, view: &View, written_version: Option<Version>) -> Option<Group> {
        let template = self.kubeadm_template(view);
        let text = self.render(template, view);
        let mut parsed = document::read(&text, "kubeadm-config.yaml", template.origin(), &mut self.findings)?;
        // The kubelet runs with Kubespray's own file, not with the one that kubeadm makes of this document.
        parsed.retain(|document| document.text_at("/kind") != Some("KubeletConfiguration"));
        for document in parsed.iter_mut().filter(|document| document.at("/etcd/external").is_some()) {
            // Both are there only if the choice is unknown, and then so are the external one's addresses.
            document.remove("/etcd/local");
        }
        let api_server_args = extra_args_pointer(Component::ApiServer)?;
        let args_are_keys = parsed.iter().any(|document| document.at(api_server_args).is_some_and(Tree::is_map));
        let (mut documents, mut found) = kubeadm::read(parsed, self.version, self.catalogs);
        documents.written_version = written_version;
        let mut init = documents.init.clone()?;
        let skipped = view.value("kubeadm_init_phases_skip");
        if skipped.is_list() {
            init.set("/skipPhases", skipped.to_tree(template.origin()));
        }
        let name = self.variables.inventory.hosts[view.host].name.clone();
        let (mut group, more) = documents.group(&init, Role::ControlPlane, vec![name], &self.patches(view));
        group.components.remove(&Component::Kubelet);
        found.extend(more.into_iter().filter(|finding| finding.component != Some(Component::Kubelet)));
        let collisions = collisions::extra_args(&group, view, args_are_keys, self.version, self.catalogs);
        found.retain(|finding| {
            let is_said_better =
                *finding.code == fields::DUPLICATE_KEY && collisions.iter().any(|it| it.setting == finding.setting);
            !is_said_better && (finding.origin.is_written() || finding.is_error())
        });
        self.findings.extend(found.into_iter().chain(collisions));
        Some(group)
    }

    fn add_scheduler_config(&mut self, group: &mut Group, view: &View) {
        let Some(settings) = group.components.get_mut(&Component::Scheduler) else { return };
        let template = &self.templates.scheduler;
        let mut launch = settings.launch.clone();
        let config = launch.args.iter().rfind(|arg| arg.name == "config");
        if config.is_some_and(|arg| arg.text().ends_with("/kubescheduler-config.yaml")) {
            let text = self.render(template, view);
            self.read_config(Component::Scheduler, &text, template.origin(), view, &mut launch);
            *settings = Arc::new(settle::settle(Component::Scheduler, self.version, launch, self.catalogs));
        }
    }

    /// In kubeadm's order, which is that of the file names that Kubespray gives them: `10` comes before `2`.
    fn patches(&mut self, view: &View) -> Vec<Patch> {
        let list = view.value(PATCHES);
        let at = list.trace.as_deref().cloned().unwrap_or_default();
        if list.is_unknown() {
            self.findings.extend(document::hides_settings(&at, &list.reason()));
        } else if at.is_written() && !list.is_list() {
            let finding = BROKEN_TEMPLATE
                .error(&at, format!("the playbook stops at `{PATCHES}`: it must be a list, not {}", list.shape()));
            self.findings.push(finding.setting(PATCHES).help("write a list of `target`, `type` and `patch`"));
        }
        let mut named: Vec<_> =
            list.items().iter().enumerate().filter_map(|(index, item)| self.patch(index, item, &at)).collect();
        named.sort_by(|a, b| a.0.cmp(&b.0));
        named.into_iter().map(|(_, patch)| patch).collect()
    }

    fn patch(&mut self, index: usize, item: &Val, list: &Origin) -> Option<(String, Patch)> {
        let at = item.trace.as_deref().unwrap_or(list);
        let mut refuse = |message: String, help: String| {
            self.findings.push(BROKEN_TEMPLATE.error(at, message).setting(PATCHES).help(help));
            None
        };
        let unknown = [Some(item), item.get("target"), item.get("type"), item.get("patch")]
            .into_iter()
            .flatten()
            .find(|part| part.is_unknown());
        if let Some(unknown) = unknown {
            self.findings.extend(document::hides_settings(at, &unknown.reason()));
            return None;
        }
        let (Some(target), Some(body)) = (item.get("target").map(Val::to_string), item.get("patch")) else {
            let message = format!("the playbook stops at this item of `{PATCHES}`");
            return refuse(message, "give it a `target` and a `patch`".into());
        };
        let kind = item.get("type").map_or("strategic".to_owned(), Val::to_string);
        let name = format!("{target}{index}+{kind}.yaml");
        match FileName::parse(&name, self.version) {
            FileName::Patch(Some(Component::Kubelet), _) => {
                let message =
                    "this `kubeletconfiguration` patch changes kubeadm's file, but the kubelet runs with Kubespray's";
                let help = "set the fields in `kubelet_config_extra_args`";
                self.findings.push(OVERRIDDEN_VARIABLE.error(at, message).setting(PATCHES).help(help));
                None
            }
            FileName::Patch(target, kind) => {
                let body = body.to_tree(at).in_layer(crate::source::Layer::Patch);
                Some((name, Patch { target: target?, kind, body }))
            }
            FileName::UnknownKind => refuse(
                format!("kubeadm stops at the patch type `{kind}`"),
                "write `strategic`, `merge` or `json`".into(),
            ),
            FileName::UnknownTarget | FileName::WrongExtension => {
                let known: Vec<_> = targets(self.version).map(|(target, _)| target).collect();
                let help = did_you_mean(&target, known.clone()).unwrap_or(format!("write one of {}", known.join(", ")));
                refuse(format!("kubeadm skips this patch: it has no target `{target}`"), help)
            }
        }
    }
}
