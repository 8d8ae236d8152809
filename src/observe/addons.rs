//! What the API holds of the addons, and what it would hold once they are applied.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::api::Api;
use super::dropped::{Dropped, Lookup, PATIENCE, printed_objects};
use super::placed_objects::PlacedObjects;
use crate::model::cluster::{Cluster, Node, Object, ObjectId, when_dropped};
use crate::remote::{Call, Error, Fleet, Records, script};

#[derive(Clone, Default)]
pub struct Addons {
    /// By each object's name as it is written.
    pub trials: BTreeMap<ObjectId, Trial>,
    /// Why some objects could not be read, if so.
    pub unread: Option<String>,
    /// The [`when_dropped::ANNOTATION`] that each object has, or gets because it is new. To apply it without would
    /// take that away.
    pub marks: BTreeMap<ObjectId, String>,
    /// `None` if the record cannot be read.
    pub placed: Option<PlacedObjects>,
    pub dropped: Vec<Dropped>,
}

/// Both objects may be secret.
#[derive(Clone)]
pub struct Trial {
    pub stored: Option<Json>,
    /// The outcome of a server-side dry run. `None` where its namespace or its kind has yet to be made.
    pub applied: Option<Result<Json, String>>,
}

impl Addons {
    /// Asks the API server of this control-plane node.
    pub fn read(fleet: &Fleet, cluster: &Cluster, node: &Node, api: &Api) -> Result<Self, Error> {
        let all: Vec<&Object> = cluster.addons.iter().flat_map(|addon| &addon.objects).map(|it| &**it).collect();
        let ask = |question: &str, objects: &[&Object], marks: &BTreeMap<ObjectId, String>| {
            if objects.is_empty() {
                return Ok(Records::default());
            }
            let call = Call::new(script!("addons")).arg(question).timeout(node.rollout.timeout.max(PATIENCE));
            let with = |call: Call, (number, it): (usize, &&Object)| {
                call.input(path(number), when_dropped::marked(it.with_namespace(), marks.get(&it.id)).to_string())
            };
            fleet.ask(&node.name, &objects.iter().enumerate().fold(call, with))
        };
        let answer = ask("stored", &all, &BTreeMap::new())?;
        let (stored, unread) = (listed(&answer)?, answer.text("unread"));
        let is_absent = |it: &Object| (it.id.is_namespace() || it.id.is_definition()) && find(&stored, it).is_none();
        let absent: Vec<&&Object> = all.iter().filter(|object| is_absent(object)).collect();
        let (waiting, tried): (Vec<&Object>, Vec<&Object>) =
            all.iter().partition(|object| absent.iter().any(|other| other.is_needed_by(&object.id)));
        let mut marks: BTreeMap<ObjectId, String> =
            all.iter().filter_map(|it| Some((it.id.clone(), mark_of(find(&stored, it).as_ref())?))).collect();
        let answer = ask("applied", &tried, &marks)?;
        let applied = listed(&answer)?;
        let outcomes = tried.iter().enumerate().map(|(number, object)| {
            let said = || String::from_utf8_lossy(answer.named("refused", &path(number)).unwrap_or_default());
            (object, Some(find(&applied, object).ok_or_else(|| object.mask(said().trim()))))
        });
        let trial =
            |(object, applied): (&&Object, _)| (object.id.clone(), Trial { stored: find(&stored, object), applied });
        let trials: BTreeMap<ObjectId, Trial> =
            outcomes.chain(waiting.iter().map(|object| (object, None))).map(trial).collect();

        // An object that was not found may still be there, as when its API version is yet to be served.
        let is_in_doubt = |trial: &Trial| {
            let is_unserved = matches!(&trial.applied, Some(Err(said)) if said.contains("no matches for kind"));
            trial.stored.is_none() && (is_unserved || unread.is_some())
        };
        let lookup = Lookup { fleet, node };
        for (id, found) in lookup.named(trials.iter().filter(|(_, trial)| is_in_doubt(trial)).map(|(id, _)| id))? {
            marks.remove(&id);
            marks.extend(found.ok().and_then(|stored| mark_of(stored.as_ref())).map(|mark| (id, mark)));
        }
        let placed = PlacedObjects::of(api);
        let dropped = placed.as_ref().map(|placed| lookup.dropped(cluster, placed)).transpose()?.unwrap_or_default();
        Ok(Self { trials, unread, marks, placed, dropped })
    }
}

/// An object that was there before burgee first applied it has none.
fn mark_of(stored: Option<&Json>) -> Option<String> {
    stored.map_or(Some(when_dropped::DELETE), when_dropped::of).map(str::to_owned)
}

fn path(number: usize) -> String {
    format!("objects/{number:05}.json")
}

/// By their kind and name, which the API leaves as they are written.
type Listed = BTreeMap<(String, String), Vec<(ObjectId, Json)>>;

fn listed(answer: &Records) -> Result<Listed, Error> {
    let mut objects = Listed::new();
    for (id, item) in printed_objects(answer)? {
        objects.entry((id.kind.clone(), id.name.clone())).or_default().push((id, item));
    }
    Ok(objects)
}

fn find(objects: &Listed, written: &Object) -> Option<Json> {
    let alike = objects.get(&(written.id.kind.clone(), written.id.name.clone()))?;
    alike.iter().find(|(id, _)| written.id.names(id)).map(|(_, json)| json.clone())
}
