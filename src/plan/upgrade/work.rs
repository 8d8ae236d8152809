//! What the upgrade changes on each node, and what is wrong with that.

use super::codes::APPLY_FIRST;
use super::progress::Upgrade;
use crate::catalog::Component::{ApiServer, Etcd, Kubelet};
use crate::catalog::Topic;
use crate::finding::Finding;
use crate::kubeadm::Arg;
use crate::model::Resolved;
use crate::model::cluster::{Cluster, Node};
use crate::observe::{Observed, Staged};
use crate::plan::codes::{ETCD_VERSION, REJECTED_FLAG, SLOW_RESTART};
use crate::plan::resources::components::runtime_socket::KUBEADM_FLAGS;
use crate::plan::resources::components::{kubelet_running, verify};
use crate::plan::resources::labels;
use crate::plan::{Change, Draft, SettingName, Subject, Work, named_files, risks};
use crate::render;
use crate::source::Origin;

/// A change to these needs the kubelet's checkpoints removed.
const CHECKPOINTED: [&str; 4] = ["/cpuManagerPolicy", "/reservedSystemCPUs", "/memoryManagerPolicy", "/reservedMemory"];

/// Lets the model stand in for each kubeadm that is still of another minor. No manifest of its making is ever written.
pub fn predict(observed: &mut Observed, resolved: &Resolved, cluster: &Cluster) {
    for node in &cluster.nodes {
        let Some(Ok(staged)) = observed.staged.get_mut(&node.name) else { continue };
        if staged.files.is_empty() {
            let components = resolved.groups[node.group].components.iter();
            let files =
                components.filter(|(it, _)| it.is_static_pod() || **it == Kubelet).filter_map(|(it, settings)| {
                    let launch = &settings.launch;
                    Some((*it, render::yaml_text(launch.pod.as_ref().or(launch.config.as_ref())?).into_bytes()))
                });
            *staged = Staged { files: files.collect(), rejected: Vec::new() };
        }
    }
}

impl<'a> Upgrade<'a> {
    /// The work of each selected node that is not done, the first node's first.
    pub(super) fn works(&self, draft: &mut Draft) -> Vec<Work<'a>> {
        let mut due: Vec<&Node> = self.at.selected().filter(|node| self.needs_kubelet(node)).collect();
        due.sort_by_cached_key(|node| (node.role, !self.is_first(node)));
        let mut works = Vec::new();
        for node in due {
            let Some(work) = Work::of(self.at, node, true, draft) else { continue };
            draft.report(node, self.judge(&work));
            draft.changes.extend(self.changes(&work));
            works.push(work);
        }
        works
    }

    pub(super) fn is_predicted(&self, work: &Work) -> bool {
        work.site.machine.kubeadm.is_none_or(|kubeadm| kubeadm.series() != self.target.series())
    }

    fn changes(&self, work: &Work) -> Vec<Change> {
        let node = work.site.node;
        let from = self.kubelet(node).map(|version| version.to_string());
        let version = match self.has_new_kubelet(node) {
            true => Change::new(Subject::Node, "upgrade", "unfinished", "finished"),
            false => Change::new(Kubelet, SettingName::Version, from, self.target.to_string()),
        };
        let version = if self.finishes_control_plane() { Some(version.on(node)) } else { None };
        // Which folders kubeadm mounts depends on the host, so the model can only guess.
        let is_guess = |change: &Change| match change.key() {
            Some("image") => change.component == Subject::Component(Etcd) && self.guesses_etcd(work),
            Some(key) => self.is_predicted(work) && key.starts_with("volume "),
            None => false,
        };
        let settings = work.changes().filter(|change| change.setting != SettingName::Process && !is_guess(change));
        let marks = self.at.registered(node).map(|registered| labels::compare(node, registered).0).unwrap_or_default();
        version.into_iter().chain(settings).chain(marks).collect()
    }

    pub(super) fn judge(&self, work: &Work) -> Vec<Finding> {
        let node = work.site.node;
        let mut findings: Vec<Finding> =
            verify::verify(work).into_iter().chain(risks::node::check(work, self.at)).collect();
        // The binaries that were asked about flags are the old ones.
        findings.retain(|it| ![&REJECTED_FLAG, &ETCD_VERSION, &SLOW_RESTART].contains(&it.code));
        findings.extend(self.lost_fields(node, self.is_first(node)));
        findings.extend(self.etcd(work));
        findings.extend(self.removed_flags(work));
        // Once the upgrade has begun on a node, it has been judged, and a newer file is kubeadm's.
        if self.reached(node).is_none() {
            findings.extend(kubelet_running::unknown(&work.site, self.at));
            findings.extend(self.old_runtime(node));
            findings.extend(named_files::of_node(self.at.resolved, node, work.site.machine));
        }

        findings.extend(self.kubelet_change_for_apply(work));
        // kubeadm would put the old manifest back if the new one failed, whatever had been encrypted by then.
        if work.updates.get(&ApiServer).is_some_and(|update| risks::encryption::is_changed(work, update)) {
            findings.push(self.apply_first(&Origin::default(), "encryption"));
        } else if let Some(file) = work.overwritten_secret() {
            // The old manifest would pair a new key with its old certificate.
            findings.push(self.apply_first(&file.origin, "a secret file"));
        }
        if findings.iter().any(|it| *it.code == APPLY_FIRST) {
            findings.retain(Finding::is_error);
        }
        findings
    }

    pub(super) fn kubelet_change_for_apply(&self, work: &Work) -> Option<Finding> {
        let kubelet = &work.updates[&Kubelet];
        let checkpointed =
            kubelet.before.differing(&kubelet.after).find(|name| CHECKPOINTED.iter().any(|it| name.starts_with(it)));
        if let Some(name) = checkpointed {
            let origin = work.site.reader(Kubelet).setting(name).map(|it| it.origin.clone()).unwrap_or_default();
            return Some(self.apply_first(&origin, &format!("the kubelet's `{}`", &name[1..])));
        }
        if work.remakes_pods() {
            return Some(self.apply_first(&Origin::default(), "the kubelet's cgroups, runtime or root folder"));
        }
        None
    }

    /// `check` has judged the file's own flags. These are the node's, which burgee leaves where they are.
    fn removed_flags(&self, work: &Work) -> Vec<Finding> {
        let facts = work.site.reader(Kubelet).facts();
        let is_removed =
            |arg: &&Arg| facts.flag(&arg.name).is_none() && facts.absence(Topic::Flag, &arg.name).is_some();
        let refuse = |arg: &Arg| {
            let message =
                format!("the kubelet's unit gives it `{}`, which {} has removed", arg.name, self.target.series());
            let help = "take it out of the unit, its drop-ins and its environment files";
            REJECTED_FLAG.error(&Origin::default(), message).component(Kubelet).setting(&arg.name).help(help)
        };
        kept_flags(work).filter(is_removed).map(refuse).collect()
    }
}

/// The flags that the new kubelet will get, but for those in kubeadm's own file, which kubeadm keeps up to date.
pub fn kept_flags<'a>(work: &'a Work) -> impl Iterator<Item = &'a Arg> {
    let own = work.site.machine.text(KUBEADM_FLAGS).unwrap_or_default();
    let args = &work.updates[&Kubelet].args_after;
    let is_twice = |arg: &Arg| args.iter().filter(|other| other.name == arg.name).count() > 1;
    args.iter().filter(move |arg| !own.contains(&arg.to_string()) || is_twice(arg))
}
