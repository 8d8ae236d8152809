//! What the API holds of the addons, and what it would hold once they are applied.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;

use crate::model::cluster::{Cluster, Node, Object, ObjectId};
use crate::remote::{Call, Error, Fleet, Records, script};

#[derive(Clone, Default)]
pub struct Addons {
    /// By each object's name as it is written.
    pub trials: BTreeMap<ObjectId, Trial>,
    /// Why some objects could not be read, if so.
    pub unread: Option<String>,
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
    pub fn read(fleet: &Fleet, cluster: &Cluster, node: &Node) -> Result<Self, Error> {
        let all: Vec<&Object> = cluster.addons.iter().flat_map(|addon| &addon.objects).map(|it| &**it).collect();
        let ask = |question: &str, objects: &[&Object]| {
            if objects.is_empty() {
                return Ok(Records::default());
            }
            let call = Call::new(script!("addons")).arg(question).timeout(node.rollout.timeout.max(PATIENCE));
            let with =
                |call: Call, (number, it): (usize, &&Object)| call.input(path(number), it.with_namespace().to_string());
            fleet.ask(&node.name, &objects.iter().enumerate().fold(call, with))
        };
        let answer = ask("stored", &all)?;
        let (stored, unread) = (listed(&answer)?, answer.text("unread"));
        let is_absent = |it: &Object| (it.id.is_namespace() || it.id.is_definition()) && find(&stored, it).is_none();
        let absent: Vec<&&Object> = all.iter().filter(|object| is_absent(object)).collect();
        let (waiting, tried): (Vec<&Object>, Vec<&Object>) =
            all.iter().partition(|object| absent.iter().any(|other| other.is_needed_by(&object.id)));
        let answer = ask("applied", &tried)?;
        let applied = listed(&answer)?;
        let outcomes = tried.iter().enumerate().map(|(number, object)| {
            let said = || String::from_utf8_lossy(answer.named("refused", &path(number)).unwrap_or_default());
            (object, Some(find(&applied, object).ok_or_else(|| object.mask(said().trim()))))
        });
        let trial =
            |(object, applied): (&&Object, _)| (object.id.clone(), Trial { stored: find(&stored, object), applied });
        Ok(Self { trials: outcomes.chain(waiting.iter().map(|object| (object, None))).map(trial).collect(), unread })
    }
}

const PATIENCE: Duration = Duration::from_secs(300);

fn path(number: usize) -> String {
    format!("objects/{number:05}.json")
}

/// By their kind and name, which the API leaves as they are written.
type Listed = BTreeMap<(String, String), Vec<(ObjectId, Json)>>;

/// kubectl prints nothing, one object or a list of them.
fn listed(answer: &Records) -> Result<Listed, Error> {
    let mut objects = Listed::new();
    for (_, text) in answer.all("objects").filter(|(_, text)| !text.trim_ascii().is_empty()) {
        let mut json: Json =
            serde_json::from_slice(text).map_err(|_| Error::Garbled("kubectl printed no JSON".into()))?;
        let items = if json["kind"] == "List" { json["items"].take() } else { Json::Array(vec![json]) };
        let Json::Array(items) = items else { continue };
        for (id, item) in items.into_iter().filter_map(|item| Some((ObjectId::of(&item)?, item))) {
            objects.entry((id.kind.clone(), id.name.clone())).or_default().push((id, item));
        }
    }
    Ok(objects)
}

fn find(objects: &Listed, written: &Object) -> Option<Json> {
    let alike = objects.get(&(written.id.kind.clone(), written.id.name.clone()))?;
    alike.iter().find(|(id, _)| written.id.names(id)).map(|(_, json)| json.clone())
}
