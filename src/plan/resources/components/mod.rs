//! The static pods and the kubelet, with the files that they read. On a node they change together, under one timer.

pub mod cgroup_driver;
pub mod etcd_membership;
mod file_units;
pub mod former_paths;
pub mod kubelet;
pub mod kubelet_flags;
pub mod kubelet_running;
pub mod kubelet_secrets;
pub mod runtime_socket;
mod sequence;
pub mod site;
pub mod static_pod;
pub mod update;
pub mod verify;
pub mod work;

use self::sequence::Sequencer;
use self::work::Work;
use crate::catalog::Component::{self, ApiServer, Etcd};
use crate::model::Role;
use crate::plan::codes::{ETCD_QUORUM, NO_REVERT};
use crate::plan::peers::{self, Health};
use crate::plan::{Draft, Phase, Situation, risks};
use crate::source::Origin;

/// The changes and findings, and the work of each selected node.
pub fn compare<'a>(at: Situation<'a>, can_spare_etcd: bool) -> (Draft, Vec<Work<'a>>) {
    let (mut draft, mut works) = (Draft::default(), Vec::new());
    for node in at.selected() {
        let Some(work) = Work::of(at, node, can_spare_etcd, &mut draft) else { continue };
        draft.changes.extend(work.changes());
        draft.report(node, verify::verify(&work));
        draft.report(node, risks::node::check(&work, at));
        draft.report(node, kubelet_running::unknown(&work.site, at));
        draft.report(node, work.updates.get(&Etcd).and_then(|it| etcd_membership::note(&work.site, it)));
        works.push(work);
    }
    (draft, works)
}

/// The tasks, and their risks to the rest of the control plane.
pub fn roll_out(at: Situation, works: &[Work], keeps_records: bool) -> Draft {
    let (mut draft, mut health) = (Draft::default(), Health::of(at));
    let (mut control_plane, workers): (Vec<&Work>, Vec<&Work>) =
        works.iter().partition(|work| work.site.node.role == Role::ControlPlane);
    // Mending the broken nodes first may be what lets the others be spared. Then come those with a pending change,
    // whose timer would otherwise fire while another node is down.
    control_plane.sort_by_key(|work| (health.is_whole(&work.site.node.name), at.pending(work.site.node).is_none()));
    let (mut in_turn, mut changing, mut in_batches) = (Vec::new(), 0, Vec::new());
    for work in control_plane.into_iter().chain(workers) {
        let node = work.site.node;
        let disturbs_all = work.remakes_pods() || work.units.has_runtime();
        let disturbs =
            |component: Component| work.updates.get(&component).is_some_and(|it| it.is_needed() || disturbs_all);
        let peers = health.take_away(&node.name, disturbs(Etcd), disturbs(ApiServer));
        let mut findings = peers::risks(node, &peers);
        // Nothing relies on a cluster yet that is being made.
        findings.retain(|it| *it.code != ETCD_QUORUM || !at.is_being_created());
        let sequencer = Sequencer::new(at, work, peers, keeps_records);
        if !sequencer.is_revertible() {
            let note = NO_REVERT.note(&Origin::default(), "this change is not undone if it fails");
            findings.push(note.help("save an etcd snapshot first"));
        }
        draft.report(node, findings);
        if node.role == Role::Worker {
            in_batches.push((node, sequencer.task()));
            continue;
        }
        in_turn.push(sequencer.task());
        if sequencer.changes_node() {
            changing = in_turn.len();
        }
    }
    draft.in_turn(Phase::UncordonControlPlane, in_turn.split_off(changing));
    draft.in_turn(Phase::ControlPlane, in_turn);
    draft.in_batches(Phase::Workers, at.cluster, in_batches);
    draft
}
