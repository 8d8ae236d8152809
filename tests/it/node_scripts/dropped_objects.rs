//! The scripts that find and delete the objects which have left the addons.

use burgee::model::cluster::ObjectId;
use burgee::observe::{Addons, Api, PlacedObjects};
use burgee::plan::{Action, DeleteObjects, Doomed};
use serde_json::json;

use super::harness::Scratch;
use super::steps::connect;
use crate::fleet::file;

fn id(group: &str, kind: &str, name: &str) -> ObjectId {
    ObjectId { group: group.into(), kind: kind.into(), namespace: None, name: name.into() }
}

pub fn a_dropped_object_is_found_with_what_would_go_with_it(node: &Scratch) {
    let ids = [id("", "Namespace", "app"), id("", "Secret", "unread"), id("example.com", "Widget", "undefined")];
    let record = PlacedObjects(ids.into_iter().map(|id| (id, "app.yaml".to_owned())).collect());
    let api = Api { objects: vec![record.to_manifest()], ..Api::default() };
    node.start_api_server();
    node.answers(
        "Namespace app",
        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "app"}}).to_string(),
    );
    node.refuses("Secret unread", "etcdserver: request timed out\n");
    node.refuses("Widget.example.com undefined", "error: the server doesn't have a resource type \"Widget\"\n");
    node.answers("api-resources", "configmaps\nevents\npods\nevents.events.k8s.io\n");
    node.answers(
        "--namespace=app -- configmaps,pods",
        "ConfigMap\tapp\ttheirs\t\tkeep\t\nPod\tapp\tweb\tReplicaSet\t\t\n",
    );
    node.answers("persistentvolumes", "disk\tRetain\tapp\tdata\nother\tDelete\telsewhere\tdata\n");

    let resolved = file("{}");
    let cluster = resolved.cluster.as_ref().unwrap();
    let dropped = Addons::read(&connect(node), cluster, &cluster.nodes[0], &api).unwrap().dropped;
    let found: Vec<_> = dropped.iter().map(|it| it.stored.clone().map(|object| object.is_some())).collect();
    assert_eq!(found, [Ok(true), Err("etcdserver: request timed out".to_owned()), Ok(false)]);
    let contents = &dropped[0].contents;
    let held: Vec<_> = contents.objects.iter().map(|it| (it.id.name.as_str(), it.has_owner, it.is_kept)).collect();
    assert_eq!(held, [("theirs", false, true), ("web", true, false)]);
    let volumes: Vec<_> = contents.volumes.iter().map(|it| (it.name.as_str(), it.is_retained)).collect();
    assert_eq!((volumes, contents.is_partial), (vec![("disk", true)], false));
}

pub fn only_the_very_objects_that_the_plan_saw_are_deleted(node: &Scratch) {
    let delete = |waits| {
        let object = Doomed { id: id("", "Namespace", "app"), api_version: "v1".into(), uid: "first".into() };
        node.perform([Action::DeleteObjects(DeleteObjects { objects: vec![object], waits })])
    };
    node.start_api_server();
    delete(true).unwrap();
    for found in ["second   delete   app\n", "first   keep   app\n", "first   <none>   app\n"] {
        node.answers("kube get", found);
        assert!(delete(false).unwrap_err().contains("app has been replaced or let go"), "{found}");
    }
    assert!(node.calls("kube delete").is_empty());

    node.answers("kube get", "first   delete   app\n\n");
    delete(false).unwrap();
    assert_eq!(node.calls("kube delete"), ["kube delete --filename objects.json --ignore-not-found --wait=false"]);
    assert!(node.inputs("kube delete")[0].contains("\"app\""));
    assert!(delete(true).unwrap_err().contains("a finalizer still holds app"));
}
