//! The cluster file's `addons`, and the switches of kubeadm's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::kubeadm_addons::{self, KubeadmAddon};
use super::{addon_changes, dropped_objects, kube_proxy_shelf};
use crate::catalog::Component;
use crate::finding::Severity;
use crate::model::cluster::{Addon, Cluster, Object, ObjectId};
use crate::observe::{Addons, Trial};
use crate::plan::codes::{ADDON_REFUSED, NO_CLUSTER_DNS};
use crate::plan::{Action, ApplyAddon, Change, Draft, Phase, Situation, Subject, Work, risks};
use crate::source::{Origin, Place};

/// `earlier` holds kube-proxy's task, if it has one.
pub fn draft(at: Situation, works: &[Work], earlier: &Draft) -> Draft {
    let Some(gateway) = &at.observed.gateway else { return Draft::default() };
    let (mut draft, mut added, mut removed) = (Draft::default(), Vec::new(), Vec::new());
    for addon in KubeadmAddon::ALL {
        removed.extend(kubeadm_addons::switch_off(at, addon, &mut draft));
        added.extend(kubeadm_addons::switch_on(at, addon, &mut draft));
    }
    let api_changes = works.iter().any(|work| work.restarts(Component::ApiServer));
    let mut applying = update(at.cluster, &gateway.addons, api_changes, &mut draft);
    removed.extend(dropped_objects::draft(at.cluster, &gateway.addons, &mut applying, &mut draft));
    added.extend(applying.into_iter().map(Action::Addon));
    if let Some(note) = at.left_out("an addon") {
        // The other findings are about the changes, which are left out.
        draft.findings.retain(|finding| *finding.code == NO_CLUSTER_DNS);
        if !draft.changes.is_empty() {
            draft.findings.push(note);
        }
        return Draft::with_findings(draft.findings);
    }
    let is_late = earlier.has(Phase::KubeProxy) && kube_proxy_shelf::holder(at).is_some();
    draft.at_once(if is_late { Phase::LateAddons } else { Phase::Addons }, [at.task(at.gateway(), added)]);
    draft.at_once(Phase::RemoveAddons, [at.task(at.gateway(), removed)]);
    draft
}

/// For a cluster of which nothing has been read. The task's gateway must be a control-plane node that serves.
pub fn apply_all(cluster: &Cluster) -> Vec<Action> {
    steps(cluster, |_| true).into_iter().map(Action::Addon).collect()
}

/// Adds the changes and findings, and gives the steps. `api_changes` if the API servers get new settings first.
fn update(cluster: &Cluster, observed: &Addons, api_changes: bool, draft: &mut Draft) -> Vec<ApplyAddon> {
    let mut differing: Vec<(&Object, Option<&String>)> = Vec::new();
    for (addon, object) in objects_of(cluster) {
        let Some(Trial { stored, applied }) = observed.trials.get(&object.id) else { continue };
        let changes = match (stored, applied) {
            (None, _) => vec![addon_changes::whole(addon, object, None::<&str>, "created")],
            (Some(stored), Some(Ok(applied))) => addon_changes::of_applying(addon, object, stored, applied),
            (Some(_), _) => vec![addon_changes::whole(addon, object, "not compared", "applied")],
        };
        if !changes.is_empty() {
            differing.push((&**object, applied.as_ref().and_then(|it| it.as_ref().err())));
        }
        draft.changes.extend(changes);
    }
    let foundations: Vec<&Object> = differing.iter().map(|it| it.0).filter(|object| comes_first(object)).collect();
    for (object, said) in differing.iter().filter_map(|(object, said)| Some((object, (*said)?))) {
        // An operator of an earlier addon may make the namespace.
        let first = differing[0].0;
        let has_earlier = first.origin.place.as_ref().map(Place::path) != object.origin.place.as_ref().map(Place::path);
        let may_be_made = said.contains("namespaces \"") && has_earlier;
        let may_pass = api_changes || may_be_made || foundations.iter().any(|other| other.is_needed_by(&object.id));
        let (severity, help) = match !may_pass && is_at_fault(object, said) {
            true => {
                (Severity::Error, "mend the manifest; to change a field that is immutable, delete the object first")
            }
            false => (Severity::Note, "`apply` tries it when its turn comes, and stops there if it is still refused"),
        };
        let message = format!("the API does not take {}: {}", object.id, said.lines().next().unwrap_or_default());
        draft.findings.push(ADDON_REFUSED.finding(severity, &object.origin, message).help(help));
    }
    if let Some(said) = &observed.unread {
        let note =
            ADDON_REFUSED.note(&Origin::default(), format!("not every object of the addons can be read: {said}"));
        draft.findings.push(note.help("those are shown as new"));
    }
    let chosen: BTreeSet<&ObjectId> = differing.iter().map(|(object, _)| &object.id).collect();
    let mut steps = steps(cluster, |object| chosen.contains(&object.id));
    for step in &mut steps {
        let marks = step.objects.iter().filter_map(|it| Some((it.id.clone(), observed.marks.get(&it.id)?.clone())));
        step.marks = marks.collect();
    }
    steps
}

fn comes_first(object: &Object) -> bool {
    object.id.is_namespace() || object.id.is_definition()
}

fn is_at_fault(object: &Object, said: &str) -> bool {
    const FAULTS: [&str; 5] = [
        " is invalid",
        "failed to create typed patch",
        "cannot be handled as",
        "failed to convert",
        "error validating",
    ];
    FAULTS.iter().any(|words| said.contains(words))
        // No operator will define a kind in one of Kubernetes' own groups.
        || (object.id.is_built_in() && said.contains("no matches for kind"))
        || object.id.namespace.as_ref().is_some_and(|it| said.contains(&format!("namespaces \"{it}\" not found")))
}

/// Compares the manifests of two cluster files.
pub fn against(old: &Cluster, new: &Cluster) -> Vec<Change> {
    let mut unmatched: BTreeMap<_, _> =
        objects_of(old).map(|(addon, was)| (was.id.canonical(), (addon, was))).collect();
    let mut changes = Vec::new();
    for (addon, object) in objects_of(new) {
        changes.extend(match unmatched.remove(&object.id.canonical()) {
            Some((_, was)) => addon_changes::between(addon, object, &was.json, &object.json),
            None => vec![addon_changes::whole(addon, object, None::<&str>, "created")],
        });
    }
    for (addon, was) in unmatched.into_values() {
        let may_go = risks::dropped::may_go(addon, was, new);
        let outcome = if may_go { "deleted, if burgee created it" } else { "left in the cluster" };
        changes.push(addon_changes::whole(addon, was, "listed", outcome));
    }
    let [from, to] = [old, new].map(|cluster| -> BTreeMap<_, _> {
        cluster.addons.iter().filter_map(|it| Some((it.name(), &it.unread.as_ref()?.encrypted))).collect()
    });
    for name in from.keys().chain(to.keys().filter(|name| !from.contains_key(*name))) {
        let (before, after) = (from.get(name), to.get(name));
        let outcome = match (before, after) {
            (_, None) => "gone, and the objects that burgee created deleted",
            (None, _) => "encrypted",
            _ => "encrypted anew",
        };
        let change = Change::new(Subject::Addon(name.clone()), "content", before.map(|_| "encrypted"), outcome);
        if before != after {
            changes.push(change);
        }
    }
    changes
}

fn objects_of(cluster: &Cluster) -> impl Iterator<Item = (&Addon, &Arc<Object>)> {
    cluster.addons.iter().flat_map(|addon| addon.objects.iter().map(move |it| (addon, it)))
}

/// Namespaces and definitions come first, whichever file holds them. Then each file, in the order written.
fn steps(cluster: &Cluster, is_chosen: impl Fn(&Object) -> bool) -> Vec<ApplyAddon> {
    let mut steps =
        vec![ApplyAddon { addon: "the addons' namespaces and definitions".into(), ..ApplyAddon::default() }];
    for addon in &cluster.addons {
        let chosen = addon.objects.iter().filter(|object| is_chosen(object)).cloned();
        let (first, objects): (Vec<_>, _) = chosen.partition(|it| comes_first(it));
        steps[0].objects.extend(first);
        steps.push(ApplyAddon { addon: addon.name(), objects, ..ApplyAddon::default() });
    }
    steps.retain(|step| !step.objects.is_empty());
    steps
}
