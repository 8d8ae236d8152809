//! Makes a running cluster's members match the file.

use std::collections::BTreeMap;

use super::codes::ETCD_CAN_SPLIT;
use super::peers::Health;
use super::resources::{
    self, addons, backup_timer, certificates, components, dropped_files, kube_proxy, kube_proxy_shelf, labels,
    renewal_timer, stored_configuration,
};
use super::{Draft, Phase, Situation, named_files, reasons, risks};
use crate::observe::{Machine, Observed, digest};

pub fn draft(at: Situation) -> Draft {
    let mut draft = Draft::with_findings(risks::cluster::check(at));
    draft.basis = basis(at.observed);
    // On nodes of another version or cluster, any comparison would only bury that fact.
    if !draft.is_refused() {
        draft.add(settings(at));
        draft.add(certificates::draft(at, &draft));
        draft.add(renewal_timer::draft(at));
        draft.add(backup_timer::draft(at));
        kube_proxy_shelf::make_room(at, &mut draft);
        draft.findings.extend(risks::node::replaced_kubelets(at, &draft));
        draft.findings.extend(named_files::of_members(at, &draft));
    }
    for (node, machine) in at.machines() {
        draft.report(node, certificates::inventory::expiry_notes(machine));
    }
    draft
}

/// A cluster that burgee has never changed, and that needs no change, is left without a trace.
fn settings(at: Situation) -> Draft {
    let is_managed = !at.observed.newcomers.is_empty()
        || at.observed.machines.values().any(|it| it.record().is_some() || it.pending.is_some());
    let can_spare_etcd = at.is_being_created() || Health::of(at).can_spare_etcd();
    let (draft, is_changed) = compare(at, is_managed, is_managed && can_spare_etcd);
    // The first change makes it a managed cluster, whose next plan must be empty.
    if !is_managed && is_changed && can_spare_etcd && draft.findings.iter().any(|it| *it.code == ETCD_CAN_SPLIT) {
        return compare(at, true, true).0;
    }
    draft
}

/// Also gives whether any setting differs. The order here is that in which changes are shown, not made.
fn compare(at: Situation, is_managed: bool, can_spare_etcd: bool) -> (Draft, bool) {
    let (mut draft, works) = components::compare(at, can_spare_etcd);
    draft.add(labels::draft(at));
    draft.add(kube_proxy::draft(at, &works));
    draft.add(stored_configuration::draft(at));
    for resource in resources::HOST {
        draft.add(resource.draft(at));
    }
    draft.add(dropped_files::draft(at, &works));
    draft.add(addons::draft(at, &works, &draft));

    let is_changed = !draft.changes.is_empty();
    let keeps_records = is_managed || is_changed;
    if !keeps_records {
        draft.take(Phase::Labels);
    }
    draft.add(components::roll_out(at, &works, keeps_records));
    reasons::explain_silent_tasks(&mut draft);
    (draft, is_changed)
}

fn basis(observed: &Observed) -> BTreeMap<String, String> {
    let files = |machine: &Machine| {
        let read = machine.files.iter().filter(|(_, file)| file.content.is_some());
        digest(read.map(|(path, file)| format!("{path} {}\n", file.digest)).collect::<String>())
    };
    observed.machines.iter().map(|(name, machine)| (name.clone(), files(machine))).collect()
}
