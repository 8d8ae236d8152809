//! The objects that have left the addons: which of them are deleted, in what order, and the record that finds them.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::kubeadm_addons::KubeadmAddon;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, Object, ObjectId, when_dropped};
use crate::observe::{Addons, Dropped, PlacedObjects};
use crate::plan::codes::LEFT_IN_CLUSTER;
use crate::plan::{Action, ApplyAddon, Change, DeleteObjects, Doomed, Draft, Subject, risks};
use crate::source::Origin;

const RECORD: &str = "the record of the addons' objects";
/// The field managers that install whole objects without a server-side apply.
const INSTALLERS: [&str; 4] = ["helm", "kubeadm", "argocd-controller", "kubectl-client-side-apply"];
/// kubectl applies as the second, to keep up the annotation of an earlier client-side apply.
const OWN_MANAGERS: [&str; 2] = ["burgee", "kubectl-last-applied"];

enum Fate<'a> {
    Deleted(&'a Object),
    /// It stays, and comes off the record. There is a reason, unless the user has asked for that.
    LetGo(&'a Object, Option<String>),
    /// It is gone, or the file still has it under another name.
    Forgotten,
    /// It stays on record for a later run.
    Unread(&'a str),
}

/// Adds the changes and findings, and gives the steps that delete. `applying` are the steps that apply the file's
/// objects, of which the first also writes the record, so that nothing is created that a later run could not find.
pub fn draft(cluster: &Cluster, observed: &Addons, applying: &mut Vec<ApplyAddon>, draft: &mut Draft) -> Vec<Action> {
    let Some(placed) = &observed.placed else {
        let message =
            format!("the ConfigMap kube-system/{} cannot be read, so no object is deleted", PlacedObjects::CONFIG_MAP);
        let help = "use the release of burgee that wrote it; or delete it, and `apply` writes it anew";
        draft.findings.push(LEFT_IN_CLUSTER.note(&Origin::default(), message).help(help));
        return Vec::new();
    };
    let (mut lasting, mut deleted) = (listed(cluster, observed, placed), Vec::new());
    let mut is_stale = lasting.0.keys().any(|id| !placed.0.contains_key(id));
    let changes_before = draft.changes.len();
    for (dropped, fate) in observed.dropped.iter().zip(fates(cluster, observed)) {
        match fate {
            Fate::Deleted(object) => {
                draft.changes.push(change(dropped, object, "deleted"));
                deleted.push((dropped, object));
            }
            Fate::LetGo(object, reason) => {
                draft.changes.push(change(dropped, object, "left in the cluster"));
                draft.findings.extend(reason.map(|reason| let_go(object, &reason)));
                is_stale = true;
            }
            Fate::Forgotten => is_stale = true,
            Fate::Unread(said) => {
                let said = said.lines().next().unwrap_or_default();
                let message = format!("{} has left the file, but cannot be read: {said}", dropped.id.shown());
                draft.findings.push(LEFT_IN_CLUSTER.note(&Origin::default(), message).help("a later run looks again"));
                lasting.0.insert(dropped.id.clone(), dropped.addon.clone());
            }
        }
    }
    draft.findings.extend(risks::dropped::of_stored(&deleted));

    if is_stale {
        if applying.is_empty() {
            applying.push(ApplyAddon { addon: RECORD.into(), ..ApplyAddon::default() });
            if draft.changes.len() == changes_before {
                draft.changes.push(Change::new(Subject::ClusterFile, RECORD, "out of date", "written"));
            }
        }
        let mut for_now = lasting.clone();
        for_now.0.extend(deleted.iter().map(|(dropped, _)| (dropped.id.clone(), dropped.addon.clone())));
        applying[0].record = Some(for_now.to_manifest());
    }
    let mut steps = deletions(deleted.iter().map(|(_, object)| *object));
    if !steps.is_empty() {
        let record = Some(lasting.to_manifest());
        steps.push(Action::Addon(ApplyAddon { addon: RECORD.into(), record, ..ApplyAddon::default() }));
    }
    steps
}

/// The file's objects that belong on record, with what is on it and was not looked at.
fn listed(cluster: &Cluster, observed: &Addons, placed: &PlacedObjects) -> PlacedObjects {
    let mut lasting = placed.clone();
    for dropped in &observed.dropped {
        lasting.0.remove(&dropped.id);
    }
    for addon in &cluster.addons {
        for object in &addon.objects {
            let mark = when_dropped::of(&object.json).or(observed.marks.get(&object.id).map(String::as_str));
            if mark == Some(when_dropped::DELETE) || placed.0.contains_key(&object.id.canonical()) {
                lasting.0.insert(object.id.canonical(), addon.name());
            }
        }
    }
    lasting
}

/// One for each dropped object.
fn fates<'a>(cluster: &Cluster, observed: &'a Addons) -> Vec<Fate<'a>> {
    let mut fates: Vec<Fate> = observed.dropped.iter().map(|dropped| own_fate(cluster, observed, dropped)).collect();
    let mut staying: Vec<&ObjectId> = cluster.addons.iter().flat_map(|it| &it.objects).map(|it| &it.id).collect();
    for (dropped, fate) in observed.dropped.iter().zip(&fates) {
        if matches!(fate, Fate::LetGo(..) | Fate::Unread(_)) {
            staying.push(&dropped.id);
        }
    }
    for (dropped, fate) in observed.dropped.iter().zip(&mut fates) {
        let Fate::Deleted(object) = *fate else { continue };
        let kept = dropped.contents.objects.iter().find(|it| it.is_kept && !it.has_owner).map(|it| &it.id);
        if let Some(other) = staying.iter().copied().find(|id| object.is_needed_by(id)).or(kept) {
            *fate = Fate::LetGo(object, Some(format!("{} would go with it", other.shown())));
        }
    }
    fates
}

fn own_fate<'a>(cluster: &Cluster, observed: &Addons, dropped: &'a Dropped) -> Fate<'a> {
    let object: &Object = match &dropped.stored {
        Ok(Some(object)) => object,
        Ok(None) => return Fate::Forgotten,
        Err(said) => return Fate::Unread(said),
    };
    // One object can have two names, as when two API groups serve its kind.
    let uid = &object.json["metadata"]["uid"];
    let is_same = |stored: &Json| !uid.is_null() && stored["metadata"]["uid"] == *uid;
    if observed.trials.iter().any(|(id, trial)| id.names(&object.id) || trial.stored.as_ref().is_some_and(is_same)) {
        return Fate::Forgotten;
    }
    let is_kubeadms = |it: &KubeadmAddon| it.is_wanted(&cluster.skipped_addons) && it.has(&object.id);
    let reason = if when_dropped::is_kept(&object.json) {
        None
    } else if when_dropped::of(&object.json).is_none() {
        Some(format!(
            "it has lost the annotation `{}`, so it may not be the one that burgee made",
            when_dropped::ANNOTATION
        ))
    } else if let Some(addon) = KubeadmAddon::ALL.into_iter().find(is_kubeadms) {
        Some(format!("kubeadm's {} uses it", addon.name()))
    } else if let Some(owner) = other_owner(&object.json) {
        Some(format!("{owner} has taken it over"))
    } else {
        return Fate::Deleted(object);
    };
    Fate::LetGo(object, reason)
}

/// An edit does not count, and nor does what a controller keeps up, such as a status or a scale.
fn other_owner(stored: &Json) -> Option<String> {
    let items = |key: &str| stored["metadata"][key].as_array().into_iter().flatten();
    let controller = items("ownerReferences").find(|it| it["controller"] == true).and_then(|it| it["kind"].as_str());
    let installer = items("managedFields").filter(|it| it["subresource"].is_null()).find_map(|it| {
        let manager = it["manager"].as_str().filter(|name| !OWN_MANAGERS.contains(name))?;
        (it["operation"] == "Apply" || INSTALLERS.contains(&manager)).then_some(manager)
    });
    controller.map(|kind| format!("its {kind}")).or(installer.map(|manager| format!("`{manager}`")))
}

fn change(dropped: &Dropped, object: &Object, outcome: &str) -> Change {
    Change::new(Subject::Addon(dropped.addon.clone()), object.id.shown(), "listed", outcome)
}

fn let_go(object: &Object, reason: &str) -> Finding {
    let note = LEFT_IN_CLUSTER
        .note(&Origin::default(), format!("{} has left the file, but stays: {reason}", object.id.shown()));
    note.help("burgee forgets it; delete it with kubectl once nothing needs it")
}

/// What an operator may have to clean up goes first, and is waited for while that operator still runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Operated,
    Definitions,
    Rest,
}

fn deletions<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<Action> {
    let mut turns: BTreeMap<Turn, Vec<Doomed>> = BTreeMap::new();
    for object in objects {
        let id = &object.id;
        // The finalizer of a claim or a volume waits for pods, which only go with the rest.
        let has_finalizer = !object.json["metadata"]["finalizers"][0].is_null() && !id.is_claim() && !id.is_volume();
        let turn = if id.is_definition() {
            Turn::Definitions
        } else if !id.is_built_in() || (has_finalizer && !id.is_namespace()) {
            Turn::Operated
        } else {
            Turn::Rest
        };
        turns.entry(turn).or_default().push(Doomed::of(object));
    }
    let step = |(turn, mut objects): (Turn, Vec<Doomed>)| {
        // A webhook that outlives its server refuses whatever comes after.
        objects.sort_by_key(|it| (it.id.group != "admissionregistration.k8s.io", it.id.is_namespace()));
        Action::DeleteObjects(DeleteObjects { objects, waits: turn != Turn::Rest })
    };
    turns.into_iter().map(step).collect()
}
