//! Deleting the objects that have left the addons, and what goes with them.

use std::collections::{BTreeMap, BTreeSet};

use super::risk;
use crate::finding::Finding;
use crate::model::cluster::{Addon, Cluster, Object, ObjectId, when_dropped};
use crate::observe::{Contents, Dropped, Held};
use crate::plan::codes::{CONTENTS_DELETED, DROPPED_FROM_FILE};
use crate::report::name_list;
use crate::source::Origin;

/// Each object is given as the API has it.
pub fn of_stored(deleted: &[(&Dropped, &Object)]) -> Vec<Finding> {
    let mut findings = by_addon(deleted.iter().map(|(dropped, object)| (dropped.addon.clone(), &object.id)), "");
    let named: BTreeSet<String> = deleted.iter().map(|(_, object)| object.id.shown()).collect();
    for (dropped, object) in deleted {
        let Some(loss) = loss(&object.id) else { continue };
        let message =
            format!("deleting {} {loss}{}", object.id.shown(), particulars(object, &dropped.contents, &named));
        findings.push(risk(&CONTENTS_DELETED, &Origin::default(), message));
    }
    findings
}

/// What two cluster files alone show of that.
pub fn between(old: &Cluster, new: &Cluster) -> Vec<Finding> {
    let deleted: Vec<(&Addon, &Object)> =
        left(old, new).into_iter().filter(|(addon, object)| may_go(addon, object, new)).collect();
    let mut findings =
        by_addon(deleted.iter().map(|(addon, object)| (addon.name(), &object.id)), ", if burgee created them");
    for (_, object) in deleted {
        let message = loss(&object.id).map(|loss| format!("deleting {} {loss}", object.id.shown()));
        findings.extend(message.map(|message| risk(&CONTENTS_DELETED, &object.origin, message)));
    }
    findings
}

fn left<'a>(old: &'a Cluster, new: &Cluster) -> Vec<(&'a Addon, &'a Object)> {
    let listed: BTreeSet<ObjectId> = new.addons.iter().flat_map(|it| &it.objects).map(|it| it.id.canonical()).collect();
    let all = old.addons.iter().flat_map(|addon| addon.objects.iter().map(move |object| (addon, &**object)));
    all.filter(|(_, object)| !listed.contains(&object.id.canonical())).collect()
}

/// Whether `apply` may delete an object that the new file lacks.
pub fn may_go(addon: &Addon, object: &Object, new: &Cluster) -> bool {
    let is_only_encrypted = new.addons.iter().any(|it| it.unread.is_some() && it.name() == addon.name());
    let holds_others = object.id.is_namespace() || object.id.is_definition();
    let mut listed = new.addons.iter().flat_map(|addon| &addon.objects);
    let is_needed = holds_others && listed.any(|other| object.is_needed_by(&other.id));
    !is_only_encrypted && !is_needed && !when_dropped::is_kept(&object.json)
}

fn by_addon<'a>(objects: impl Iterator<Item = (String, &'a ObjectId)>, condition: &str) -> Vec<Finding> {
    let mut names: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (addon, id) in objects {
        names.entry(addon).or_default().push(id.shown());
    }
    let help = format!(
        "to keep one, run `kubectl annotate --overwrite` on it with `{}={}`; to delete them, use `--allow`",
        when_dropped::ANNOTATION,
        when_dropped::KEEP
    );
    let finding = |(addon, names): (String, Vec<String>)| {
        let message = format!("the objects that have left `{addon}` are deleted{condition}: {}", name_list(&names));
        risk(&DROPPED_FROM_FILE, &Origin::default(), message).help(help.as_str())
    };
    names.into_iter().map(finding).collect()
}

fn loss(id: &ObjectId) -> Option<&'static str> {
    if id.is_namespace() {
        Some("deletes everything in it")
    } else if id.is_definition() {
        Some("deletes every object of its kind")
    } else if id.is_claim() {
        Some("gives up its volume")
    } else if id.is_volume() {
        Some("takes away the cluster's way to its data")
    } else {
        None
    }
}

/// `named` are the objects that the plan shows as deleted anyway.
fn particulars(object: &Object, contents: &Contents, named: &BTreeSet<String>) -> String {
    let others = contents.objects.iter().filter(|it| !is_incidental(it, object)).map(|it| it.id.shown());
    let others: Vec<String> = others.filter(|name| !named.contains(name)).collect();
    let mut parts = Vec::new();
    if !others.is_empty() {
        parts.push(format!("that includes {}", name_list(&others)));
    }
    for (is_retained, fate) in [(false, "is erased"), (true, "is retained")] {
        let volumes = contents.volumes.iter().filter(|it| it.is_retained == is_retained);
        let names: Vec<&str> = volumes.map(|it| it.name.as_str()).collect();
        if !names.is_empty() {
            parts.push(format!("the data on PersistentVolume {} {fate}", name_list(&names)));
        }
    }
    if object.id.is_volume() {
        let is_retained = object.json["spec"]["persistentVolumeReclaimPolicy"] == "Retain";
        parts.push(if is_retained { "the data is retained" } else { "the data may be erased" }.to_owned());
    } else if contents.is_partial {
        parts.push("not all that goes with it can be read".to_owned());
    } else if parts.is_empty() {
        parts.push(if object.id.is_claim() { "it has none now" } else { "there is nothing else now" }.to_owned());
    }
    parts.iter().flat_map(|part| ["; ", part.as_str()]).collect()
}

/// What Kubernetes puts in every namespace, and what follows from another object there.
fn is_incidental(held: &Held, holder: &Object) -> bool {
    let is_standard = matches!(
        (held.id.kind.as_str(), held.id.name.as_str()),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") | ("Endpoints", _)
    );
    holder.id.is_namespace() && (held.has_owner || is_standard)
}
