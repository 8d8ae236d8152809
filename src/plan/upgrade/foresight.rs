//! What an upgrade would refuse or warn of, as far as two cluster files show it.
//!
//! The old file stands in for the cluster, and only the rules that need nothing else are asked.

use std::collections::{BTreeMap, BTreeSet};

use super::progress::Upgrade;
use super::refusals::not_joined;
use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::model::Resolved;
use crate::model::cluster::{Cluster, Node};
use crate::observe::{Installed, Machine, Scope, Staged, UpgradeState};
use crate::plan::resources::units::Restarts;
use crate::plan::risks::{encryption, on};
use crate::plan::{Reader, Site, Situation, Update, Work};
use crate::source::Origin;

/// A refusal is only a note here, since the old file may be the one that does not match the cluster.
pub fn foresee(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster), selected: &BTreeSet<String>) -> Vec<Finding> {
    let running = Installed { running_kubelet: Some(old.0.version), ..Installed::default() };
    let installed = old.1.nodes.iter().map(|node| (node.name.clone(), running.clone())).collect();
    let state = UpgradeState { installed, ..UpgradeState::default() };
    let scope = Scope { selected: selected.clone(), skipped: BTreeSet::new() };
    let at = Situation { resolved: new.0, cluster: new.1, observed: &state.observed, scope: &scope };
    let mut findings = Upgrade::new(at, &state, (*old.1.cluster_configuration).clone()).findings_since(old);
    for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
        finding.severity = Severity::Note;
        finding.message.insert_str(0, "`upgrade` refuses this: ");
    }
    findings
}

impl Upgrade<'_> {
    fn findings_since(&self, old: (&Resolved, &Cluster)) -> Vec<Finding> {
        if let Some(error) = self.wrong_step() {
            return vec![error];
        }
        let mut findings = self.settings_for_apply(old.1.proxy_configuration.is_some());
        findings.extend(self.early_local_mode());
        findings.extend(self.first().and_then(|first| self.unstable_version(first)));
        let old_nodes: BTreeMap<&str, &Node> = old.1.nodes.iter().map(|node| (&*node.name, node)).collect();
        let mut by_groups = BTreeMap::new();
        for node in self.at.selected() {
            let Some(was) = old_nodes.get(&*node.name) else {
                findings.push(on(not_joined(node), node));
                continue;
            };
            let own = by_groups.entry((was.group, node.group)).or_insert_with(|| self.findings_on(old.0, was, node));
            findings.extend(own.iter().map(|finding| on(finding.clone(), node)));
        }
        findings
    }

    fn findings_on(&self, old: &Resolved, was: &Node, node: &Node) -> Vec<Finding> {
        let (machine, staged) = (Machine::default(), Staged::default());
        let site = Site::new(self.at.resolved, node, &machine, &staged);
        let mut updates = BTreeMap::new();
        for (&component, wanted) in &old.groups[was.group].components {
            if self.at.resolved.groups[node.group].components.contains_key(&component) {
                let from = Reader { component, wanted, catalogs: old.catalogs };
                updates.insert(component, update(from, site.reader(component)));
            }
        }
        let (files, file_changes, patches, unused) = Default::default();
        let work = Work { units: Restarts::of(&machine, []), site, updates, files, file_changes, patches, unused };
        let mut findings = self.lost_fields(node, self.is_first(node));
        findings.extend(self.etcd(&work));
        findings.extend(self.kubelet_change_for_apply(&work));
        let api_server = work.updates.get(&Component::ApiServer);
        if api_server.is_some_and(|it| encryption::is_changed_offline((was, &it.before), (node, &it.after))) {
            findings.push(self.apply_first(&Origin::default(), "encryption"));
        }
        findings
    }
}

fn update(from: Reader, to: Reader) -> Update {
    let (before, after) = (from.values_of(from.wanted), to.values_of(to.wanted));
    Update { before, after, args_after: to.wanted.launch.args.clone(), ..Update::default() }
}
