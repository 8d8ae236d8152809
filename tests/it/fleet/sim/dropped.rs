//! The objects that have left the addons, and their record.

use burgee::model::cluster::{ObjectId, when_dropped};
use burgee::observe::PlacedObjects;
use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::{World, input};

impl World {
    /// The record is applied with the addons' objects, and read with kubeadm's.
    pub(super) fn file_record(&mut self) {
        let id = self.around.objects.keys().find(|id| id.name == PlacedObjects::CONFIG_MAP).cloned();
        if let Some(record) = id.and_then(|id| self.around.objects.remove(&id)) {
            self.api.objects.retain(|it| it["metadata"]["name"] != PlacedObjects::CONFIG_MAP);
            self.api.objects.push(record);
        }
    }

    pub(super) fn tell_of_dropped(&self, call: &Call) -> String {
        let objects = self.around.objects.iter();
        let rows: Vec<String> = match &call.args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["named", namespace, kind, names @ ..] => {
                let is_named = |id: &ObjectId| {
                    kind.split('.').next() == Some(id.kind.as_str())
                        && id.namespace.as_deref().is_none_or(|it| it == *namespace)
                        && names.contains(&id.name.as_str())
                };
                let items: Vec<&Json> = objects.filter(|(id, _)| is_named(id)).map(|(_, json)| json).collect();
                return Records::line("objects", "", json!({"kind": "List", "items": items}).to_string());
            }
            ["namespace", name] => objects.filter(|(id, _)| id.namespace.as_deref() == Some(*name)).map(held).collect(),
            ["instances", name] => objects.filter(|(id, _)| is_instance(id, name)).map(held).collect(),
            ["volumes"] => objects.filter(|(id, _)| id.is_volume()).map(volume).collect(),
            other => panic!("the simulated API cannot tell of {other:?}"),
        };
        Records::line("rows", "", rows.concat())
    }

    pub(super) fn delete_objects(&mut self, call: &Call) -> Result<String, String> {
        let list: Json = serde_json::from_slice(input(call, "objects.json")).unwrap();
        let objects = &mut self.around.objects;
        let ids = list["items"].as_array().unwrap().iter().map(|it| ObjectId::of(it).unwrap());
        let found: Vec<ObjectId> = ids.filter(|id| objects.contains_key(id)).collect();
        if let Some(id) = found.iter().find(|id| when_dropped::of(&objects[*id]) != Some(when_dropped::DELETE)) {
            return Err(format!("{} has been replaced or let go since the plan was made", id.name));
        }
        for gone in &found {
            let goes = |id: &ObjectId| {
                id == gone
                    || (gone.is_namespace() && id.namespace.as_ref() == Some(&gone.name))
                    || (gone.is_definition() && is_instance(id, &gone.name))
            };
            objects.retain(|id, _| !goes(id));
        }
        Ok(Records::line("left", "", found.iter().map(|id| id.name.as_str()).collect::<Vec<_>>().join(", ")))
    }
}

fn is_instance(id: &ObjectId, definition: &str) -> bool {
    format!("{}s.{}", id.kind.to_lowercase(), id.group) == definition
}

fn held((id, json): (&ObjectId, &Json)) -> String {
    let (namespace, mark) = (id.namespace.as_deref().unwrap_or_default(), when_dropped::of(json).unwrap_or_default());
    format!("{}\t{namespace}\t{}\t\t{mark}\t\n", id.kind, id.name)
}

fn volume((id, json): (&ObjectId, &Json)) -> String {
    let text = |pointer| json["spec"].pointer(pointer).and_then(Json::as_str).unwrap_or_default();
    let columns = ["/persistentVolumeReclaimPolicy", "/claimRef/namespace", "/claimRef/name"].map(text);
    format!("{}\t{}\n", id.name, columns.join("\t"))
}
