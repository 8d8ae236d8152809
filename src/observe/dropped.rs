//! The objects that burgee placed and that have left the file, and what would go with them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::placed_objects::PlacedObjects;
use crate::model::cluster::{Cluster, Node, Object, ObjectId, when_dropped};
use crate::remote::{Call, Error, Fleet, Records, script};
use crate::source::Origin;

pub(super) const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Dropped {
    /// As it is on record.
    pub id: ObjectId,
    pub addon: String,
    /// `None` if it is gone. The error is the API's.
    pub stored: Result<Option<Arc<Object>>, String>,
    pub contents: Contents,
}

#[derive(Clone, Default)]
pub struct Contents {
    /// Those in a Namespace, or of a CustomResourceDefinition's kind.
    pub objects: Vec<Held>,
    /// Those that a claim, or the claims in a Namespace, are bound to.
    pub volumes: Vec<Volume>,
    /// There may be more, which could not be read.
    pub is_partial: bool,
}

#[derive(Clone)]
pub struct Held {
    /// Its group is not known.
    pub id: ObjectId,
    pub has_owner: bool,
    pub is_kept: bool,
}

#[derive(Clone)]
pub struct Volume {
    pub name: String,
    /// The reclaim policy is `Retain`.
    pub is_retained: bool,
}

/// The API server of one control-plane node.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub fleet: &'a Fleet<'a>,
    pub node: &'a Node,
}

type Found = BTreeMap<ObjectId, Result<Option<Json>, String>>;

impl Lookup<'_> {
    /// Asks nothing unless an object has left the file.
    pub fn dropped(self, cluster: &Cluster, placed: &PlacedObjects) -> Result<Vec<Dropped>, Error> {
        // The objects of a file that is still encrypted only seem to be gone.
        if cluster.addons.iter().any(|addon| addon.unread.is_some()) {
            return Ok(Vec::new());
        }
        let listed: BTreeSet<ObjectId> =
            cluster.addons.iter().flat_map(|addon| &addon.objects).map(|it| it.id.canonical()).collect();
        let (mut all, mut volumes) = (Vec::new(), None);
        for (id, found) in self.named(placed.0.keys().filter(|id| !listed.contains(*id)))? {
            let as_object =
                |json: Json| Some(Arc::new(Object { id: ObjectId::of(&json)?, json, origin: Origin::default() }));
            let stored = found.map(|json| json.and_then(as_object));
            let contents = match &stored {
                Ok(Some(object)) if !when_dropped::is_kept(&object.json) => self.contents(&object.id, &mut volumes)?,
                _ => Contents::default(),
            };
            all.push(Dropped { addon: placed.0[&id].clone(), id, stored, contents });
        }
        Ok(all)
    }

    /// Finds each object in whichever version its kind is served.
    pub fn named<'i>(self, ids: impl Iterator<Item = &'i ObjectId>) -> Result<Found, Error> {
        let mut alike: BTreeMap<(&str, String), Vec<&ObjectId>> = BTreeMap::new();
        for id in ids {
            let kind = if id.group.is_empty() { id.kind.clone() } else { format!("{}.{}", id.kind, id.group) };
            alike.entry((id.namespace.as_deref().unwrap_or("default"), kind)).or_default().push(id);
        }
        let mut found = Found::new();
        for ((namespace, kind), ids) in alike {
            let answer =
                self.ask(["named", namespace, kind.as_str()].into_iter().chain(ids.iter().map(|id| &*id.name)))?;
            let (objects, unread) = (printed_objects(&answer)?, answer.text("unread"));
            for id in ids {
                let outcome = match (objects.iter().find(|(stored, _)| id.names(stored)), &unread) {
                    (None, Some(said)) => Err(said.clone()),
                    (object, _) => Ok(object.map(|(_, json)| json.clone())),
                };
                found.insert(id.clone(), outcome);
            }
        }
        Ok(found)
    }

    /// `volumes` holds the answer about those, so that it is asked for once.
    fn contents(self, id: &ObjectId, volumes: &mut Option<Records>) -> Result<Contents, Error> {
        let mut contents = Contents::default();
        if id.is_namespace() || id.is_definition() {
            let answer = self.ask([if id.is_namespace() { "namespace" } else { "instances" }, id.name.as_str()])?;
            contents.objects = rows::<6>(&answer).into_iter().map(Held::of).collect();
            contents.is_partial = answer.text("unread").is_some();
        }
        if id.is_namespace() || id.is_claim() {
            let answer = match volumes.take() {
                Some(answer) => answer,
                None => self.ask(["volumes"])?,
            };
            for [name, policy, namespace, claim] in rows::<4>(&answer) {
                let is_bound = match &id.namespace {
                    Some(own) => *own == namespace && id.name == claim,
                    None => id.name == namespace,
                };
                if is_bound {
                    contents.volumes.push(Volume { name, is_retained: policy == "Retain" });
                }
            }
            contents.is_partial |= answer.text("unread").is_some();
            *volumes = Some(answer);
        }
        Ok(contents)
    }

    fn ask<'w>(self, words: impl IntoIterator<Item = &'w str>) -> Result<Records, Error> {
        let call = Call::new(script!("dropped")).args(words).timeout(self.node.rollout.timeout.max(PATIENCE));
        self.fleet.ask(&self.node.name, &call)
    }
}

impl Held {
    fn of([kind, namespace, name, owners, mark, helm_policy]: [String; 6]) -> Self {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        Self {
            id: ObjectId { group: String::new(), kind, namespace: given(namespace), name },
            has_owner: !owners.is_empty(),
            is_kept: when_dropped::keeps(given(mark).as_deref(), Some(helm_policy.as_str())),
        }
    }
}

fn rows<const COLUMNS: usize>(answer: &Records) -> Vec<[String; COLUMNS]> {
    let text = String::from_utf8_lossy(answer.named("rows", "").unwrap_or_default());
    let cells = |line: &str| line.splitn(COLUMNS, '\t').map(str::to_owned).collect::<Vec<_>>();
    text.lines().filter_map(|line| cells(line).try_into().ok()).collect()
}

/// kubectl prints nothing, one object or a list of them.
pub(super) fn printed_objects(answer: &Records) -> Result<Vec<(ObjectId, Json)>, Error> {
    let mut objects = Vec::new();
    for (_, text) in answer.all("objects").filter(|(_, text)| !text.trim_ascii().is_empty()) {
        let mut json: Json =
            serde_json::from_slice(text).map_err(|_| Error::Garbled("kubectl printed no JSON".into()))?;
        let items = if json["kind"] == "List" { json["items"].take() } else { Json::Array(vec![json]) };
        let Json::Array(items) = items else { continue };
        objects.extend(items.into_iter().filter_map(|item| Some((ObjectId::of(&item)?, item))));
    }
    Ok(objects)
}
