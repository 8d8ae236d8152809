//! Tells of each written value that does not run as it was written.

use std::collections::HashSet;

use super::codes::{AMBIGUOUS_ENGINE, ENGINE_DELETES, ENGINE_IGNORES, ENGINE_LIST_LOST, ENGINE_OVERRIDES};
use super::control_plane::{ADMISSION, admission_plugins};
use super::flags::{Cause, GATES, Loss, NODE_ADDRESS, WINDOWS_EMPTY, gate_name, split_gates};
use super::outcome::{Map, Outcome};
use super::schema::MAPS;
use super::written;
use crate::catalog::{Catalogs, Component};
use crate::finding::{Finding, Severity};
use crate::inputs::kubeadm::SPLIT_KUBELET_ARG;
use crate::kubeadm::Arg;
use crate::model::Target;

/// A written value: where it is, and its text, which tells the gates of one string apart.
type Key<'a> = (Option<usize>, &'a str);

fn key(arg: &Arg) -> Key<'_> {
    (arg.origin.place.as_ref().map(|place| place.bytes().start), arg.text())
}

fn losses<'a>(outcome: &'a Outcome) -> impl Iterator<Item = (&'a Map<'a>, &'a Loss)> {
    let maps = outcome.maps.iter().filter(|map| outcome.runs(map));
    let all = maps.flat_map(|map| map.flags.lost.iter().map(move |loss| (map, loss)));
    all.filter(|(_, loss)| loss.arg.origin.is_written() && !matches!(loss.cause, Cause::Beaten))
}

fn on(map: &Map, arg: &Arg, finding: Finding) -> Finding {
    Finding { nodes: map.profile.nodes.clone(), ..map.target.mark(finding.setting(&arg.name)) }
}

/// `rival` is what acs-engine makes of a model that fits both engines.
pub fn check(outcome: &Outcome, rival: Option<&Outcome>, catalogs: Catalogs, findings: &mut Vec<Finding>) {
    replaced_and_deleted(outcome, rival, findings);
    ignored_maps(outcome, findings);
    for map in outcome.of_target(Target::KUBELET) {
        findings.extend(lost_gates(outcome, map));
        findings.extend(split_values(map));
    }
    findings.extend(outcome.of_target(Target::API_SERVER).filter_map(|map| lost_plugins(outcome, map, catalogs)));
}

fn replaced_and_deleted(outcome: &Outcome, rival: Option<&Outcome>, findings: &mut Vec<Finding>) {
    let lost_by = |outcome| losses(outcome).map(|(_, loss)| key(&loss.arg)).collect::<HashSet<_>>();
    let (lost, lost_by_rival) = (lost_by(outcome), rival.map(lost_by));
    let standing: HashSet<Key> = outcome.maps.iter().flat_map(|map| map.flags.args()).map(key).collect();
    for (map, loss) in losses(outcome) {
        let finding = match &lost_by_rival {
            Some(also) if !also.contains(&key(&loss.arg)) => in_doubt(outcome, loss, "acs-engine"),
            _ if standing.contains(&key(&loss.arg)) => {
                Finding { severity: Severity::Warning, ..describe(outcome, loss) }
            }
            _ => describe(outcome, loss),
        };
        findings.push(on(map, &loss.arg, finding));
    }
    let Some(rival) = rival else { return };
    for (map, loss) in losses(rival).filter(|(_, loss)| !lost.contains(&key(&loss.arg))) {
        findings.push(on(map, &loss.arg, in_doubt(rival, loss, "aks-engine")));
    }
}

fn describe(outcome: &Outcome, Loss { arg, cause }: &Loss) -> Finding {
    let engine = outcome.run.engine;
    let what = match arg.name == GATES {
        true => format!("`{}` in `{GATES}`", arg.text()),
        false => format!("`{}`", arg.name),
    };
    match cause {
        Cause::Replaced(winner, way_out) => {
            let value = match winner.text() {
                "" | WINDOWS_EMPTY => "an empty value".to_owned(),
                NODE_ADDRESS => "the node's address".to_owned(),
                text => format!("`{text}`"),
            };
            let finding = ENGINE_OVERRIDES.error(&arg.origin, format!("{engine} replaces {what} with {value}"));
            let finding =
                finding.help(way_out.unwrap_or("take it out, or move to a cluster file with `burgee import`"));
            if winner.origin == arg.origin { finding } else { finding.related(&winner.origin, "this one wins") }
        }
        Cause::Deleted(when) => {
            let help =
                if arg.name == GATES && !arg.text().contains('=') { "add `=true` or `=false`" } else { "take it out" };
            ENGINE_DELETES.error(&arg.origin, format!("{engine} deletes {what} {when}")).help(help)
        }
        Cause::Beaten => unreachable!("`losses` leaves these out"),
    }
}

fn in_doubt(outcome: &Outcome, loss: &Loss, other: &str) -> Finding {
    let message = format!("{}, but {other} does not, and the model fits both", describe(outcome, loss).message);
    let help = "write `orchestratorRelease`, or pass `--kubernetes`: acs-engine ends at 1.13";
    AMBIGUOUS_ENGINE.warning(&loss.arg.origin, message).help(help)
}

fn ignored_maps(outcome: &Outcome, findings: &mut Vec<Finding>) {
    for profile in &outcome.run.model.profiles {
        let Some(config) = profile.config() else { continue };
        let place = if profile.pool.is_some() { "a pool" } else { "`masterProfile`" };
        for (target, name) in MAPS.into_iter().filter(|(target, _)| *target != Target::KUBELET) {
            findings.extend(written::flags(config, target).map(|arg| {
                let message = format!("`{}` does nothing here: `{name}` is not read on {place}", arg.name);
                let help = "move it to `orchestratorProfile.kubernetesConfig`";
                target.mark(ENGINE_IGNORES.error(&arg.origin, message).setting(arg.name).help(help))
            }));
        }
    }
    for map in outcome.maps.iter().filter(|map| !outcome.runs(map)) {
        findings.extend(meant_for(map).map(|arg| {
            let message = format!("`{}` does nothing: {} is not deployed", arg.name, map.target.name());
            let help = "set `useCloudControllerManager`, or take it out";
            on(map, arg, ENGINE_IGNORES.error(&arg.origin, message).help(help))
        }));
    }
}

/// The flags that were written for a program and are not the engine's own, which it saves in every model.
pub fn meant_for<'a>(map: &'a Map) -> impl Iterator<Item = &'a Arg> {
    let lost = map.flags.lost.iter().filter(|loss| !matches!(loss.cause, Cause::Beaten)).map(|loss| &loss.arg);
    let is_default = |arg: &Arg| arg.name == "route-reconciliation-period" && arg.text() == "10s";
    lost.chain(map.flags.args())
        .filter(move |arg| arg.origin.is_written() && arg.origin.via.is_none() && !is_default(arg))
}

fn lost_gates(outcome: &Outcome, map: &Map) -> Option<Finding> {
    let own = written::flags(map.profile.config()?, Target::KUBELET).find(|arg| arg.name == GATES)?;
    let kept: Vec<Arg> = split_gates(&own).collect();
    let kept: HashSet<&str> = kept.iter().map(gate_name).collect();
    let cluster = outcome.cluster_kubelet.args().filter(|arg| arg.name == GATES);
    let lost: Vec<&Arg> = cluster.filter(|gate| !kept.contains(gate_name(gate))).collect();
    let list = lost.iter().map(|gate| gate.text()).collect::<Vec<_>>().join(",");
    let written = lost.iter().find(|gate| gate.origin.is_written()).or(lost.first())?;
    let message = format!("a profile's `{GATES}` replaces the cluster's, so these nodes lose `{list}`");
    let finding = ENGINE_LIST_LOST.warning(&own.origin, message).related(&written.origin, "the cluster's gates");
    Some(on(map, &own, finding.help("repeat them here")))
}

fn lost_plugins(outcome: &Outcome, map: &Map, catalogs: Catalogs) -> Option<Finding> {
    let own = map.flags.get(ADMISSION).filter(|arg| arg.origin.is_written())?;
    let facts = catalogs.component(Component::ApiServer, outcome.run.version);
    let is_in = |list: &Arg, plugin: &str| list.text().split(',').any(|item| item.trim() == plugin);
    let is_lost = |plugin: &&str| {
        facts.admission_plugins.iter().any(|it| it.name == *plugin && !it.on_by_default)
            && !is_in(own, plugin)
            && !map.flags.get("disable-admission-plugins").is_some_and(|disabled| is_in(disabled, plugin))
    };
    let lost = admission_plugins(&outcome.run).split(',').filter(is_lost).collect::<Vec<_>>().join(",");
    let message = format!("`{ADMISSION}` replaces {}'s list, which turns off `{lost}`", outcome.run.engine);
    (!lost.is_empty())
        .then(|| on(map, own, ENGINE_LIST_LOST.warning(&own.origin, message).help("add those that you need")))
}

/// systemd splits the kubelet's one variable of flags at each space that is not quoted.
fn split_values(map: &Map) -> impl Iterator<Item = Finding> {
    let is_split = |arg: &&Arg| arg.text().trim_end().contains(' ') && !arg.text().contains(['"', '\'']);
    let args = if map.profile.is_windows() { Vec::new() } else { map.flags.args().collect() };
    args.into_iter().filter(is_split).map(|arg| {
        let message = format!("the kubelet's command line is split at the space in `{}`", arg.name);
        on(map, arg, SPLIT_KUBELET_ARG.error(&arg.origin, message).help("take the space out"))
    })
}
