//! Risks in one node's work, given what that node holds.

use super::access::{self, Server};
use super::{encryption, settings};
use crate::catalog::Component::{ApiServer, Etcd, Kubelet};
use crate::finding::Finding;
use crate::observe::digest;
use crate::plan::codes::{
    AUDIT_LOG_OFF, ETCD_DATA, ISSUER_REPLACED, KUBELET_REPLACED, MAX_PODS, SLOW_RESTART, UNSUPPORTED_CHANGE,
};
use crate::plan::resources::components::static_pod::etcd_data;
use crate::plan::{Action, Draft, Reader, Situation, Task, Values, Work};
use crate::source::Origin;

pub const TOKEN_KEYS: &str = "service-account-key-file";

pub fn check(work: &Work, at: Situation) -> Vec<Finding> {
    let site = &work.site;
    let changed = work.updates.iter().filter(|(_, update)| update.is_needed());
    let mut findings: Vec<Finding> =
        changed.flat_map(|(&component, it)| settings::check(site.reader(component), &it.before, &it.after)).collect();
    // Once a file has been applied here, what it drops is its author's choice.
    if site.machine.record().is_none() {
        for (&component, update) in &work.updates {
            let dropped = settings::dropped_secrets(site.reader(component), &update.before, &update.after, |_, _| true);
            let is_new = |it: &Finding| findings.iter().all(|known| known.message != it.message);
            findings.extend(dropped.into_iter().filter(is_new).collect::<Vec<_>>());
        }
    }
    let peers = at.control_plane().filter(|peer| peer.name != site.node.name);
    findings.extend(encryption::check(work, peers.filter_map(|peer| at.observed.machines.get(&peer.name))));
    findings.extend(overwritten_token_keys(work));
    // Also with no restart, since an API server reloads some of its files.
    if let Some(update) = work.updates.get(&ApiServer) {
        let (placed, held) = (&site.resolved.groups[site.node.group].files, &site.machine.opened);
        let before = Server { values: &update.before, files: &[held] };
        let after = Server { values: &update.after, files: &[placed, held] };
        findings.extend(access::check(site.reader(ApiServer), before, after));
        if access::is_down_on_audit_policy(site.machine, before) {
            findings.retain(|finding| *finding.code != AUDIT_LOG_OFF);
        }
    }

    if let Some(kubelet) = work.updates.get(&Kubelet)
        && work.updates.contains_key(&ApiServer)
        && static_pod_folder(&kubelet.before).is_some_and(|from| Some(from) != static_pod_folder(&kubelet.after))
    {
        let origin = site.reader(Kubelet).setting("/staticPodPath").map(|it| it.unset.as_ref().unwrap_or(&it.origin));
        let message = "another `staticPodPath` would stop this node's control plane";
        let finding = UNSUPPORTED_CHANGE.error(origin.unwrap_or(&Origin::default()), message);
        findings.push(finding.component(Kubelet).help("keep it as it is on `controlPlane`"));
    }
    if let Some(limit) = too_few_pods(work) {
        let origin = site.reader(Kubelet).setting("/maxPods").map(|it| it.origin.clone()).unwrap_or_default();
        let message = format!("`maxPods` becomes {limit}, which is fewer than are running: the rest would be killed");
        findings.push(super::risk(&MAX_PODS, &origin, message).component(Kubelet));
    }
    let etcd = work.updates.get(&Etcd).filter(|update| update.is_needed());
    if let Some(folder) = etcd.and_then(|update| etcd_data(&update.after))
        && !site.machine.files.contains_key(&format!("{folder}/member"))
    {
        let message = format!("etcd would start with no data in {folder}");
        findings.push(super::risk(&ETCD_DATA, &Origin::default(), message).component(Etcd));
    }
    let api = work.updates.get(&ApiServer).filter(|update| update.restarts);
    if api.is_some_and(|update| update.after.get("shutdown-watch-termination-grace-period").is_none()) {
        let note =
            SLOW_RESTART.note(&Origin::default(), "an API server hangs on its open watches for 30 s when it stops");
        findings.push(note.help("add `presets: [graceful-restart-1]`, which makes later restarts quick"));
    }
    findings
}

/// The new `maxPods`, if it is lowered below the number of pods that run.
pub fn too_few_pods(work: &Work) -> Option<u64> {
    let update = work.updates.get(&Kubelet)?;
    let default = work.site.reader(Kubelet).facts().config_defaults.get("/maxPods");
    let [from, to] = [&update.before, &update.after].map(|values| values.get("/maxPods").or(default)?.as_u64());
    to.filter(|&limit| from != to && limit < work.site.machine.running_pods)
}

pub(super) fn static_pod_folder(values: &Values) -> Option<String> {
    values.text("/staticPodPath").map(|path| path.trim_end_matches('/').to_owned())
}

/// A secret and a file of `files` keep their paths, so the flag that names it does not show the change.
fn overwritten_token_keys(work: &Work) -> Option<Finding> {
    let site = &work.site;
    let is_overwritten = |path: &str| {
        site.placed(path).zip(site.machine.files.get(path)).is_some_and(|(new, old)| digest(&new.content) != old.digest)
    };
    let named = site
        .paths
        .iter()
        .find(|it| it.component == ApiServer && it.setting == TOKEN_KEYS && is_overwritten(&it.path))?;
    Some(overwritten_token_key(site.reader(ApiServer), &named.path))
}

pub fn overwritten_token_key(reader: Reader, path: &str) -> Finding {
    let origin = reader.setting(TOKEN_KEYS).map(|it| it.origin.clone()).unwrap_or_default();
    let message = format!("{path} is overwritten: tokens of a key that it loses would get 401");
    super::risk(&ISSUER_REPLACED, &origin, message).component(ApiServer).setting(TOKEN_KEYS)
}

/// For the plans that do not upgrade.
pub fn replaced_kubelets(at: Situation, draft: &Draft) -> Vec<Finding> {
    let risk = |task: &Task| {
        let versions = at.observed.machines.get(&task.node)?.replaced_kubelet;
        let (running, waiting) = versions.filter(|(running, waiting)| running.series() != waiting.series())?;
        let message =
            format!("a restart of the kubelet {running}, which a revert makes too, starts {waiting} in its place");
        let risk = super::risk(&KUBELET_REPLACED, &Origin::default(), message);
        let saves_files = task.actions.iter().any(|it| matches!(it, Action::Arm(arm) if arm.undo.is_empty()));
        (saves_files || task.restarts().contains(&Kubelet)).then(|| Finding { nodes: vec![task.node.clone()], ..risk })
    };
    draft.tasks().filter_map(risk).collect()
}
