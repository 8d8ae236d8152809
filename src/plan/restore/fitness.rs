//! Whether a backup is this cluster's, and whether these nodes could read what it holds.

use std::collections::BTreeSet;

use super::members::Member;
use crate::catalog::Component::ApiServer;
use crate::catalog::Version;
use crate::finding::Finding;
use crate::kubeadm::{Image, certificates_folder, command_line, host_path};
use crate::model::cluster::Node;
use crate::observe::{Machine, RestorePoint, last_value, named_paths};
use crate::plan::codes::{BACKUP_IN_DOUBT, BAD_BACKUP, CLUSTER_NAME};
use crate::plan::risks::encryption::named_secrets;
use crate::plan::{FileWrite, Situation, risks};
use crate::report::name_list;
use crate::source::Origin;

const ENCRYPTION: &str = "encryption-provider-config";
/// kubeadm signs a new control plane's certificates with these.
const SIGNING_KEYS: [&str; 3] = ["pki/ca.key", "pki/etcd/ca.key", "pki/front-proxy-ca.key"];

/// `heritage` is what a founder is to get.
pub fn check(at: Situation, point: &RestorePoint, members: &[Member], heritage: &[FileWrite]) -> Vec<Finding> {
    let identity = identity(at, point);
    // Whatever else differs in another cluster's backup would only bury that.
    if identity.iter().any(Finding::is_error) {
        return identity;
    }
    let mut findings = identity;
    findings.extend(kubernetes(at, point, members));
    for member in members {
        let of_member = [etcd(point, member), signing_keys(point, member), encryption(at, point, member, heritage)];
        findings.extend(of_member.into_iter().flatten().map(|finding| risks::on(finding, member.node)));
    }
    findings
}

fn refuse(message: impl Into<String>, help: &str) -> Finding {
    BAD_BACKUP.error(&Origin::default(), message).help(help)
}

/// etcd's own id changes with each restore, so the CA tells.
fn identity(at: Situation, point: &RestorePoint) -> Vec<Finding> {
    let trusted: Vec<&BTreeSet<String>> =
        at.machines().map(|(_, machine)| &machine.authorities).filter(|it| !it.is_empty()).collect();
    if point.authorities.is_empty() {
        let message = "the snapshot shows no CA, so it may be another cluster's";
        return vec![risks::risk(&BACKUP_IN_DOUBT, &Origin::default(), message)];
    } else if !trusted.is_empty() && trusted.iter().all(|it| it.is_disjoint(&point.authorities)) {
        let help =
            "check the path and the addresses; if the nodes were made into a new cluster, run `kubeadm reset` on each";
        return vec![refuse("the backup is another cluster's: the nodes trust another CA", help)];
    }
    let name = point.archive.as_ref().map(|archive| &archive.manifest.cluster).filter(|name| **name != at.cluster.name);
    Vec::from_iter(name.map(|name| {
        let message = format!("the file is for `{}`, but the backup is of `{name}`", at.cluster.name);
        risks::risk(&CLUSTER_NAME, &Origin::default(), message)
    }))
}

pub fn api_server_version(machine: &Machine) -> Option<Version> {
    Image::of(&machine.manifest(ApiServer)?, ApiServer)?.tag.parse().ok()
}

/// A program reads what its own minor version or the one before it has stored.
fn can_read(program: Version, data: Version) -> bool {
    [data.series(), data.series().next()].contains(&program.series())
}

fn kubernetes(at: Situation, point: &RestorePoint, members: &[Member]) -> Option<Finding> {
    // In the middle of an upgrade, the data is of the newest API server.
    let running = members.iter().filter_map(|it| api_server_version(it.machine)).max().unwrap_or(at.resolved.version);
    let data = point.kubernetes.last()?;
    if point.kubernetes.iter().any(|data| can_read(running, *data)) {
        return None;
    }
    let message = format!("the backup is of Kubernetes {data}, and the control plane of {running}");
    Some(refuse(message, &format!("take another, or restore it on bare machines with `kubernetes: {data}`")))
}

fn etcd(point: &RestorePoint, member: &Member) -> Option<Finding> {
    let (data, running): (Version, Version) = (point.archive.as_ref()?.manifest.etcd.parse().ok()?, member.version?);
    let help = format!("give the node etcd {}, as `kubeadm.cluster.etcd.local.imageTag` does", data.series());
    (!can_read(running, data))
        .then(|| refuse(format!("the backup is of etcd {data}, and the node has {running}"), &help))
}

fn signing_keys(point: &RestorePoint, member: &Member) -> Option<Finding> {
    if member.machine.is_member() {
        return None;
    }
    let Some(archive) = &point.archive else {
        let message = "no control-plane node is left, and a bare snapshot has none of the cluster's keys";
        return Some(refuse(message, "restore an archive of `burgee etcd backup`"));
    };
    let name = SIGNING_KEYS.into_iter().find(|name| !archive.files.contains_key(*name))?;
    let message = format!("no control-plane node is left, and the archive lacks {name} to make a new one");
    Some(refuse(message, "with an external CA, make one control-plane node by hand with the same CAs and keys first"))
}

fn encryption(at: Situation, point: &RestorePoint, member: &Member, heritage: &[FileWrite]) -> Option<Finding> {
    let keys = encryption_config(at, member, heritage).map(named_secrets).unwrap_or_default();
    let mut saved = point.archive.iter().flat_map(|archive| archive.named_files());
    let saved = saved.find(|(file, _)| file.flag == ENCRYPTION);
    let needed = saved.map(|(_, content)| named_secrets(content)).unwrap_or_default();
    let is_lacking = |name: &&String| {
        !keys.iter().any(|key| key.0 == **name) || needed.iter().any(|key| key.0 == **name && !keys.contains(key))
    };
    let lacking: Vec<&String> = point.encryption_keys.iter().filter(is_lacking).collect();
    if lacking.is_empty() {
        return None;
    }
    let message = format!("the data is encrypted with {}, which the API server would not have", name_list(&lacking));
    Some(match saved {
        Some((file, _)) => {
            let help = format!("add those keys to the node's `{ENCRYPTION}`; the archive has them in {}", file.name);
            refuse(message, &help)
        }
        // A snapshot's free pages may name a key that nothing needs any more.
        None => risks::risk(&BACKUP_IN_DOUBT, &Origin::default(), message),
    })
}

/// The file of keys with which a member's API server will start.
fn encryption_config<'a>(at: Situation, member: &Member<'a>, heritage: &'a [FileWrite]) -> Option<&'a [u8]> {
    let (node, machine) = (member.node, member.machine);
    let on_node = |path: &str| machine.files.get(path)?.content.as_deref();
    if machine.is_member() {
        let pod = machine.manifest(ApiServer)?;
        return on_node(&host_path(&pod, ApiServer, last_value(&command_line(&pod, ApiServer), ENCRYPTION)?)?);
    }
    let path = named_paths(at.resolved, node).into_iter().find(|it| it.setting == ENCRYPTION)?.path;
    let placed = node.bundle.files.iter().find(|file| file.path == path).and_then(|file| file.known_content());
    let inherited = heritage.iter().find(|file| file.path == path).and_then(|file| file.content.as_deref());
    placed.or(inherited).or_else(|| on_node(&path))
}

/// The archive's keys for the first node of a new control plane. What the cluster file places there comes first.
pub fn heritage(at: Situation, point: &RestorePoint, node: &Node) -> Vec<FileWrite> {
    let (Some(archive), Some(machine)) = (&point.archive, at.any_machine(node)) else { return Vec::new() };
    let folder = certificates_folder(&at.cluster.cluster_configuration);
    let mode = |name: &str| if name.ends_with(".crt") { 0o644 } else { 0o600 };
    let mut files: Vec<FileWrite> =
        archive.pki().map(|(name, content)| FileWrite::new(format!("{folder}/{name}"), mode(name), content)).collect();
    // kubeadm takes a CA that has been left without its key for an external one.
    files.sort_by_key(|file| file.mode);
    for named in named_paths(at.resolved, node).iter().filter(|it| !machine.files.contains_key(&it.path)) {
        let saved = archive
            .named_files()
            .find(|(file, _)| file.flag == named.setting && (file.path == named.written || file.flag == ENCRYPTION));
        files.extend(saved.map(|(_, content)| FileWrite::new(&named.path, 0o600, content)));
    }
    files.retain(|file| node.bundle.files.iter().all(|placed| placed.path != file.path));
    files
}
