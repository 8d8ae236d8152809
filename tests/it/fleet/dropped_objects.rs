//! The objects that leave the addons.

use burgee::finding::Severity::{Note, Warning};
use burgee::model::cluster::{ObjectId, when_dropped};
use burgee::observe::PlacedObjects;
use burgee::plan::Action;
use serde_json::{Value as Json, json};

use super::*;

const SPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: app}}";
const DEFINITION: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
                          metadata: {name: widgets.example.com}, spec: {group: example.com, names: {kind: Widget}}}";
const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: one, namespace: app}}";
const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: app}}";
const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}";
const ALL: [&str; 5] = [SPACE, DEFINITION, WIDGET, CLAIM, SETTINGS];

fn in_file(name: &str, objects: &[&str]) -> Resolved {
    file_with(&format!("addons: [{name}]"), &MemoryFiles::default().with(name, objects.join("\n---\n")))
}

fn listing(objects: &[&str]) -> Resolved {
    in_file("app.yaml", objects)
}

fn placed(objects: &[&str]) -> Sim {
    let sim = plain();
    apply(&sim, &listing(objects));
    sim
}

fn names(sim: &Sim) -> Vec<String> {
    let mut names: Vec<String> = sim.world().around.objects.keys().map(|id| id.name.clone()).collect();
    names.sort();
    names
}

fn create_by_hand(sim: &Sim, object: Json) {
    sim.world().around.objects.insert(ObjectId::of(&object).unwrap(), object);
}

fn edit_metadata(sim: &Sim, name: &str, patch: &Json) {
    let mut world = sim.world();
    let (_, object) = world.around.objects.iter_mut().find(|(id, _)| id.name == name).unwrap();
    json_patch::merge(&mut object["metadata"], patch);
}

fn marked(value: Option<&str>) -> Json {
    json!({"annotations": {"burgee/when-dropped": value}})
}

fn apply_without_risks(sim: &Sim, resolved: &Resolved) {
    assert_finished(carry_out(Apply::default(), sim, resolved, &allowing(&[])));
    assert!(plan_of(sim, resolved).is_empty());
}

#[test]
fn a_dropped_object_is_shown_and_deleted_only_once_that_is_allowed() {
    let (sim, without) = (placed(&[SPACE, SETTINGS]), listing(&[SPACE]));
    let plan = plan_of(&sim, &without);
    assert_eq!(changed(&plan), ["- addon app.yaml ConfigMap default/settings"]);
    assert_eq!(codes(&plan, Warning), ["dropped-from-file"]);
    assert!(matches!(carry_out(Apply::default(), &sim, &without, &allowing(&[])).ending, Ending::Refused(_)));
    assert_eq!(names(&sim), ["app", "settings"]);

    assert_finished(carry_out(Apply::default(), &sim, &without, &allowing(&["dropped-from-file"])));
    assert_eq!(names(&sim), ["app"]);
    assert!(plan_of(&sim, &without).is_empty());
}

#[test]
fn an_object_that_was_changed_since_it_was_created_is_still_burgees() {
    let sim = placed(&[SETTINGS]);
    apply(&sim, &listing(&[&SETTINGS.replace("a: b", "a: c")]));
    apply(&sim, &file("{}"));
    assert_eq!(names(&sim), [""; 0]);
}

#[test]
fn what_goes_with_a_namespace_a_definition_or_a_claim_is_named() {
    let sim = placed(&ALL);
    create_by_hand(
        &sim,
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "theirs", "namespace": "app"}}),
    );
    let metadata = json!({"name": "two", "namespace": "default"});
    create_by_hand(&sim, json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata}));
    let spec = json!({"persistentVolumeReclaimPolicy": "Delete", "claimRef": {"namespace": "app", "name": "data"}});
    create_by_hand(
        &sim,
        json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec}),
    );

    let plan = plan_of(&sim, &file("{}"));
    let losses = plan.findings.iter().filter(|it| it.code.name == "contents-deleted");
    let expected = [
        "deleting Namespace app deletes everything in it; that includes Secret app/theirs; the data on \
         PersistentVolume disk is erased",
        "deleting PersistentVolumeClaim app/data gives up its volume; the data on PersistentVolume disk is erased",
        "deleting CustomResourceDefinition widgets.example.com deletes every object of its kind; that includes \
         Widget default/two",
    ];
    assert_eq!(losses.map(|it| it.message.as_str()).collect::<Vec<_>>(), expected);
    let outcome = carry_out(Apply::default(), &sim, &file("{}"), &allowing(&["dropped-from-file"]));
    assert!(matches!(outcome.ending, Ending::Refused(_)));
}

#[test]
fn custom_objects_go_before_their_definition_and_namespaces_go_last() {
    let plan = plan_of(&placed(&ALL), &file("{}"));
    let mut turns = Vec::new();
    for action in plan.tasks().flat_map(|task| &task.actions) {
        if let Action::DeleteObjects(step) = action {
            turns.push((step.objects.iter().map(|it| it.id.name.as_str()).collect::<Vec<_>>().join(" "), step.waits));
        }
    }
    assert_eq!(
        turns,
        [("one".to_owned(), true), ("widgets.example.com".into(), true), ("settings data app".into(), false)]
    );
}

#[test]
fn an_object_that_moves_stays() {
    let sim = placed(&ALL);
    let later_version = WIDGET.replace("/v1", "/v2");
    let with_namespace = SETTINGS.replace("settings}", "settings, namespace: default}");
    // A kind that has no namespace is the same object whichever one is written.
    let scoped = DEFINITION.replace(".com}, spec", ".com, namespace: app}, spec");
    apply_without_risks(&sim, &in_file("other.yaml", &[SPACE, &scoped, &later_version, CLAIM, &with_namespace]));
    assert_eq!(names(&sim).len(), ALL.len());
    apply(&sim, &file("{}"));
    assert_eq!(names(&sim), [""; 0]);
}

#[test]
fn an_object_that_was_there_before_is_deleted_only_if_it_is_handed_over() {
    let sim = plain();
    let existing =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "default"}});
    create_by_hand(&sim, existing);
    apply(&sim, &listing(&[SETTINGS]));
    assert!(plan_of(&sim, &file("{}")).is_empty());

    edit_metadata(&sim, "settings", &marked(Some(when_dropped::DELETE)));
    assert_eq!(changed(&plan_of(&sim, &listing(&[SETTINGS]))), ["- cluster file the record of the addons' objects"]);
    apply(&sim, &listing(&[SETTINGS]));
    apply(&sim, &file("{}"));
    assert_eq!(names(&sim), [""; 0]);
}

#[test]
fn an_object_that_is_let_go_or_taken_over_stays_and_is_forgotten() {
    for (patch, is_explained) in [
        (marked(Some(when_dropped::KEEP)), false),
        (json!({"annotations": {"helm.sh/resource-policy": "keep"}}), false),
        (marked(None), true),
        (json!({"managedFields": [{"manager": "kustomize-controller", "operation": "Apply"}]}), true),
        (json!({"managedFields": [{"manager": "helm", "operation": "Update"}]}), true),
        (json!({"ownerReferences": [{"kind": "Widget", "controller": true}]}), true),
    ] {
        let sim = placed(&[SETTINGS]);
        edit_metadata(&sim, "settings", &patch);
        let plan = plan_of(&sim, &file("{}"));
        assert_eq!(plan.changes[0].to, "left in the cluster", "{patch}");
        assert_eq!(codes(&plan, Note).contains(&"left-in-cluster"), is_explained, "{patch}");
        apply_without_risks(&sim, &file("{}"));
        assert_eq!(names(&sim), ["settings"], "{patch}");
    }
}

#[test]
fn what_holds_an_object_that_stays_stays_too() {
    let sim = placed(&[SPACE, DEFINITION, WIDGET]);
    apply_without_risks(&sim, &listing(&[WIDGET]));
    assert_eq!(names(&sim), ["app", "one", "widgets.example.com"]);

    let kept = WIDGET.replace("app}", "app, annotations: {burgee/when-dropped: keep}}");
    let sim = placed(&[SPACE, DEFINITION, &kept]);
    apply_without_risks(&sim, &file("{}"));
    assert_eq!(names(&sim), ["app", "one", "widgets.example.com"]);
}

#[test]
fn an_object_that_is_let_go_after_the_plan_is_not_deleted() {
    let (sim, without) = (placed(&[SETTINGS]), file("{}"));
    let let_go = || edit_metadata(&sim, "settings", &marked(Some(when_dropped::KEEP)));
    assert_eq!(apply_with(&sim, &without, &scope(&without, &[]), let_go).len(), 1);
    assert_eq!(names(&sim), ["settings"]);
}

#[test]
fn a_record_of_a_later_release_deletes_nothing_and_is_not_overwritten() {
    let sim = placed(&[SETTINGS]);
    sim.world().api.object("ConfigMap", PlacedObjects::CONFIG_MAP)["data"]["version"] = "2".into();
    assert_eq!(codes(&plan_of(&sim, &listing(&[SPACE])), Note), ["left-in-cluster"]);
    apply_without_risks(&sim, &listing(&[SPACE]));
    assert_eq!(names(&sim), ["app", "settings"]);
    assert_eq!(sim.world().api.object("ConfigMap", PlacedObjects::CONFIG_MAP)["data"]["version"], "2");
}

#[test]
fn a_run_that_is_stopped_at_any_step_is_finished_by_the_next() {
    let sim = placed(&ALL);
    let replacement = listing(&[&SETTINGS.replace("settings", "newer")]);
    apply(&sim, &replacement);
    let mut stops = sim.history();
    stops.retain(|world| ["cp1 addon", "cp1 delete_objects"].contains(&world.log.last().unwrap().as_str()));
    assert!(stops.len() > 6);
    for world in stops {
        let resumed = Sim::new(world.without_burgee());
        apply(&resumed, &replacement);
        assert_eq!(names(&resumed), ["newer"]);
        apply(&resumed, &file("{}"));
        assert_eq!(names(&resumed), [""; 0]);
    }
}
