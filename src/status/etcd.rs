//! What is wrong with etcd, and etcd as JSON.

use serde_json::{Value as Json, json};

use super::codes::{ETCD_ALARM, ETCD_NEARLY_FULL, ETCD_UNWELL};
use crate::finding::Finding;
use crate::observe::etcd::{CORRUPT, Etcd, EtcdMember, NOSPACE};
use crate::report::size;
use crate::source::Origin;

/// `is_explained` tells whether a node is skipped, or has a finding that says why its member is silent.
pub fn findings(etcd: &Etcd, is_explained: impl Fn(&str) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    if etcd.statuses().next().is_some() && !etcd.has_quorum() {
        let error = ETCD_UNWELL.error(&Origin::default(), "etcd has no quorum");
        findings.push(error.help("bring back a majority of its members; if their data is lost, restore a backup"));
    }
    for member in &etcd.members {
        let is_told = member.status.is_none() && member.node.as_deref().is_some_and(&is_explained);
        let trouble = if is_told { None } else { trouble(etcd, member) };
        let alarms = member.alarms.iter().map(|alarm| raised(etcd, alarm));
        for finding in alarms.chain(trouble).chain(fullness(etcd, member)) {
            findings.push(Finding { nodes: Vec::from_iter(member.node.clone()), ..finding });
        }
    }
    findings
}

fn defrag_command(etcd: &Etcd) -> &'static str {
    if etcd.is_external { "etcdctl defrag" } else { "burgee etcd defrag FILE" }
}

fn raised(etcd: &Etcd, alarm: &str) -> Finding {
    let error = ETCD_ALARM.error(&Origin::default(), format!("etcd has raised the alarm {alarm}, and takes no writes"));
    match alarm {
        NOSPACE if etcd.is_external => {
            error.help("compact and defragment each member, then run `etcdctl alarm disarm`")
        }
        NOSPACE => error.help("`burgee etcd defrag FILE` makes room, and disarms it"),
        CORRUPT => error.help("replace the member whose data differs, or restore a backup"),
        _ => error,
    }
}

fn trouble(etcd: &Etcd, member: &EtcdMember) -> Option<Finding> {
    let (name, nowhere) = (&member.name, &Origin::default());
    match (&member.status, &member.silence) {
        (Some(status), _) if Some(status.cluster_id.as_str()) != etcd.cluster_id() => {
            let error = ETCD_UNWELL.error(nowhere, format!("the etcd member `{name}` is of another cluster"));
            Some(error.help("stop it before it takes more writes, and replace its node"))
        }
        _ if member.is_learner => {
            let warning = ETCD_UNWELL.warning(nowhere, format!("the etcd member `{name}` is still a learner"));
            Some(warning.help("its join has not finished; `burgee apply FILE` goes on with one that burgee began"))
        }
        (Some(status), _) if !status.has_quorum && etcd.has_quorum() => {
            Some(ETCD_UNWELL.warning(nowhere, format!("the etcd member `{name}` does not reach the others")))
        }
        (None, Some(said)) => {
            Some(ETCD_UNWELL.warning(nowhere, format!("the etcd member `{name}` does not answer: {said}")))
        }
        // The endpoints of an external etcd may be fewer than its members.
        (None, None) if !etcd.is_external => {
            let warning = ETCD_UNWELL.warning(nowhere, format!("the etcd member `{name}` is on no node that was read"));
            Some(warning.help("if its node is gone for good, take it out with `burgee remove FILE NODE --gone`"))
        }
        _ => None,
    }
}

fn fullness(etcd: &Etcd, member: &EtcdMember) -> Option<Finding> {
    let status = member.status.as_ref().filter(|it| it.is_near_quota(it.size) && !etcd.has_alarm(NOSPACE))?;
    let message = format!("etcd holds {}, and its quota is {}", size(status.size), size(status.quota?));
    let help = match status.is_near_quota(status.size_in_use) {
        true => "delete objects that are not needed, or raise etcd's `quota-backend-bytes`".to_owned(),
        false => format!("`{}` brings that to about {}", defrag_command(etcd), size(status.size_in_use)),
    };
    Some(ETCD_NEARLY_FULL.warning(&Origin::default(), message).help(help))
}

pub fn to_json(etcd: &Etcd) -> Json {
    let describe = |member: &EtcdMember| {
        let status = member.status.as_ref();
        json!({
            "name": member.name,
            "id": member.id,
            "node": member.node,
            "answers": status.is_some(),
            "learner": member.is_learner,
            "alarms": member.alarms,
            "version": status.map(|it| &it.version),
            "revision": status.map(|it| it.revision),
            "size": status.map(|it| it.size),
            "sizeInUse": status.map(|it| it.size_in_use),
            "quota": status.and_then(|it| it.quota),
        })
    };
    json!({
        "external": etcd.is_external,
        "quorum": etcd.has_quorum(),
        "leader": etcd.leader().map(|member| &member.name),
        "members": etcd.members.iter().map(describe).collect::<Json>(),
    })
}
