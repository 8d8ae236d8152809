//! Whether these machines can be restored at all, and what the user gives up by it.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use crate::catalog::go::host_of;
use crate::finding::{Finding, Severity};
use crate::model::Role;
use crate::observe::etcd::Etcd;
use crate::observe::{RESTORING_PATH, RestorePoint};
use crate::plan::Situation;
use crate::plan::codes::{
    CLUSTER_NAME, HISTORY_LOST, HOLDS_DATA, LEFT_OUT, MIXED_CLUSTERS, OLD_MEMBER, RESTORE_REFUSED, UNMANAGEABLE_NODE,
    WRONG_NODE,
};
use crate::plan::join::Entrant;
use crate::plan::resources::components::work::staging_failed;
use crate::plan::risks;
use crate::report::{count, name_list};
use crate::source::Origin;

/// How far the revision jumps past the newest that is known. It is also more than any real history between backups.
pub const BUMP: u64 = 1_000_000_000;
const DAY: u64 = 86_400;

pub fn of_cluster(at: Situation) -> Vec<Finding> {
    let refuse = |origin: &Origin, message: &str, help: &str| vec![RESTORE_REFUSED.error(origin, message).help(help)];
    let mut machines = at.control_plane().filter_map(|node| at.any_machine(node));
    if at.cluster.cluster_configuration.at("/etcd/external").is_some() {
        let help = "restore it where it runs, and then restart every API server and kubelet";
        return refuse(&at.origin("/etcd/external"), "burgee cannot restore an external etcd", help);
    } else if !at.scope.is_whole(at.cluster) {
        let help = "run without `--node` and `--pool`; `--skip` leaves out a node that is dead";
        return refuse(&Origin::default(), "a restore reaches every node", help);
    } else if machines.any(|machine| machine.is_restoring() && machine.restoring().is_none()) {
        let message = format!("{RESTORING_PATH} is not of a version that this burgee knows");
        return refuse(&Origin::default(), &message, "finish the restore with the burgee that began it");
    }
    let mut findings = risks::cluster::check(at);
    findings.retain(|it| [&CLUSTER_NAME, &MIXED_CLUSTERS, &UNMANAGEABLE_NODE, &WRONG_NODE].contains(&it.code));
    for foreign in findings.iter_mut().filter(|finding| *finding.code == MIXED_CLUSTERS) {
        (foreign.severity, foreign.help) = (Severity::Error, Some("check the addresses".into()));
    }
    for (node, _) in at.members() {
        if let Some(Err(said)) = at.observed.staged.get(&node.name) {
            findings.push(risks::on(staging_failed(said), node));
        }
    }
    findings
}

/// A machine on which kubeadm has begun for the cluster as it was before. It would go on from there.
pub fn half_joined(at: Situation, entrant: &Entrant) -> Option<Finding> {
    let (node, newcomer) = (entrant.node, entrant.newcomer);
    let is_in_the_way = match entrant.founds {
        true => !newcomer.machine.is_restoring(),
        false => newcomer.host.data.is_some() || at.observed.half_in_etcd.contains(&node.name),
    };
    let error =
        HOLDS_DATA.error(&node.origin, format!("`{}` has half joined an etcd that is to be replaced", node.name));
    (node.role == Role::ControlPlane && entrant.resumed.is_some() && is_in_the_way)
        .then(|| error.help("run `kubeadm reset` there"))
}

/// The members that cannot be stopped, since they are skipped or the file does not list them.
pub fn old_members(at: Situation, point: &RestorePoint, etcd: &Etcd) -> Option<Finding> {
    let (reached, skipped): (Vec<_>, Vec<_>) = at.control_plane().partition(|node| at.any_machine(node).is_some());
    let is_listed = |url: &String| {
        let host = host_of(url);
        at.control_plane().any(|node| node.name == host || node.addresses.iter().any(|it| it.to_string() == host))
    };
    let is_reached = |name: &Option<String>| reached.iter().any(|node| name.as_ref() == Some(&node.name));
    let mut left: BTreeSet<&str> = skipped.iter().map(|node| node.name.as_str()).collect();
    if etcd.has_quorum() {
        let voters = || etcd.members.iter().filter(|member| !member.is_learner && !member.peer_urls.is_empty());
        let beyond: Vec<&str> = voters().filter(|it| !is_reached(&it.node)).map(|it| it.name.as_str()).collect();
        if beyond.len() * 2 > voters().count() {
            let message = format!("{} would go on as a cluster with the old data", name_list(&beyond));
            let error = RESTORE_REFUSED.error(&Origin::default(), message);
            return Some(
                error.help("list every control-plane node in the file, or switch those machines off for good"),
            );
        }
        left.extend(beyond);
    } else {
        left.extend(point.peer_urls.iter().filter(|url| !is_listed(url)).map(|url| host_of(url)));
    }
    if left.is_empty() {
        return None;
    }
    let message =
        format!("etcd cannot be stopped on {}, which may still have the old data", name_list(&Vec::from_iter(left)));
    Some(risks::risk(&OLD_MEMBER, &Origin::default(), message))
}

pub fn skipped_workers(at: Situation, skipped: &BTreeSet<String>) -> Option<Finding> {
    let workers = at.cluster.nodes.iter().filter(|node| node.role == Role::Worker && skipped.contains(&node.name));
    let nodes: Vec<String> = workers.map(|node| node.name.clone()).collect();
    if nodes.is_empty() {
        return None;
    }
    let note = LEFT_OUT.note(&Origin::default(), "the kubelet of a skipped node keeps what it has cached");
    Some(Finding { nodes, ..note.help("restart it once the node is back") })
}

/// `now` is in seconds.
pub fn history_lost(point: &RestorePoint, etcd: &Etcd, now: u64) -> Finding {
    let since = match point.taken.filter(|taken| *taken < now + DAY) {
        Some(taken) => {
            let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(taken));
            let age = Duration::from_secs(now.saturating_sub(taken).next_multiple_of(60));
            format!("{time}, in the last {},", humantime::format_duration(age))
        }
        None => "the snapshot was taken".to_owned(),
    };
    let revisions = etcd.revision().zip(point.archive.as_ref()).and_then(|(newest, archive)| {
        let lost = newest.checked_sub(archive.manifest.revision).filter(|lost| *lost < BUMP)?;
        Some(format!(": {} of etcd", count(lost as usize, "revision")))
    });
    let message = format!("all that was written to the cluster since {since} is lost{}", revisions.unwrap_or_default());
    risks::risk(&HISTORY_LOST, &Origin::default(), message)
}
