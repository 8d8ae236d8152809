//! Holds the JSON Schema to the reader. `cargo xtask schema-trial` gives it to a real validator.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use burgee::catalog::Catalogs;
use burgee::finding::Finding;
use burgee::inputs::{self, Input, Options};
use burgee::source::MemoryFiles;
use serde_json::{Value as Json, json};

use crate::support::Folder;

const BASE: &str = "name: demo\nkubernetes: 1.34.3\ncontrolPlane: {nodes: {cp1: {address: 192.0.2.11}}}
pools: {a: {nodes: {a: {address: 192.0.2.21}}}}";
/// Like no real key, so that the reader lists the real ones.
const ODD: &str = "zzzzzzzzzzzz";

fn schema(args: &str) -> Json {
    serde_json::from_str(&Folder::new().run(format!("schema {args}").trim()).stdout).unwrap()
}

/// The keys that each closed mapping takes, and the words of each choice, by their path. `-` is a list's item.
#[derive(Default)]
struct Found {
    mappings: BTreeMap<Vec<String>, BTreeSet<String>>,
    choices: BTreeMap<Vec<String>, BTreeSet<String>>,
}

impl Found {
    fn walk(&mut self, root: &Json, schema: &Json, path: &[String]) {
        let below = |key: &str| [path, &[key.to_owned()]].concat();
        if let Some(target) = schema["$ref"].as_str() {
            return self.walk(root, root.pointer(&target[1..]).unwrap(), path);
        }
        // The first branch is the plain form.
        for branch in ["/allOf/0", "/anyOf/0"].iter().filter_map(|at| schema.pointer(at)) {
            self.walk(root, branch, path);
        }
        if let Some(words) = schema["enum"].as_array() {
            self.choices.insert(path.to_vec(), words.iter().map(|word| word.as_str().unwrap().to_owned()).collect());
        }
        let keys = schema["properties"].as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with('$'));
        let keys: Vec<_> = keys.collect();
        if schema["additionalProperties"] == false && !keys.is_empty() {
            self.mappings.insert(path.to_vec(), keys.iter().map(|(key, _)| (*key).clone()).collect());
            keys.iter().for_each(|(key, value)| self.walk(root, value, &below(key)));
        }
        for (step, inner) in [("a", "additionalProperties"), ("-", "items")] {
            if schema[inner].is_object() {
                self.walk(root, &schema[inner], &below(step));
            }
        }
    }
}

fn found() -> Found {
    let (schema, mut found) = (schema(""), Found::default());
    found.walk(&schema, &schema, &[]);
    found
}

/// What the reader says of a file that has this value at this path.
fn read(path: &[String], value: Json) -> Vec<Finding> {
    let mut file = json!({"apiVersion": "burgee/v1", "kind": "Cluster", "extends": "base"});
    let wrap = |(at, key): (usize, &String), inner: Json| match key.as_str() {
        "-" => {
            let is_file = path[at - 1] == "files";
            let mut item =
                if is_file { json!({"from": "base", "to": "/a"}) } else { json!({"name": "a", "hostPath": "/a"}) };
            json_patch::merge(&mut item, &inner);
            json!([item])
        }
        "a" if path[0] == "controlPlane" => json!({"cp1": inner}),
        _ => json!({key: inner}),
    };
    json_patch::merge(&mut file, &path.iter().enumerate().rfold(value, |inner, step| wrap(step, inner)));
    let (text, files) = (file.to_string(), MemoryFiles::default().with("base", BASE));
    let input = Input::File(Path::new("f"), text.as_bytes());
    inputs::resolve(input, &Options::default(), &files, Catalogs::embedded()).findings
}

fn help_about_odd(findings: &[Finding]) -> &str {
    let about = findings.iter().find(|it| it.is_error() && it.message.contains(ODD));
    about.and_then(|it| it.help.as_deref()).unwrap_or_else(|| panic!("nothing refuses it: {findings:?}"))
}

#[test]
fn each_mapping_has_the_keys_that_the_reader_takes() {
    let mappings = found().mappings;
    assert!(mappings.len() > 50);
    for (path, offered) in mappings {
        let findings = read(&path, json!({ODD: 1}));
        let is_in_place = |key: &&str| !read(&path, json!({*key: {}})).iter().any(|it| it.code.name == "wrong-layer");
        let listed = help_about_odd(&findings).split_once(" takes ").unwrap().1.split(", ");
        let is_by_layer = matches!(path.last().map(String::as_str), Some("components" | "kubeadm"));
        let taken: BTreeSet<String> = listed.filter(|key| !is_by_layer || is_in_place(key)).map(Into::into).collect();
        assert_eq!(offered, taken, "at {path:?}");
    }
}

#[test]
fn each_choice_has_the_words_that_the_reader_takes() {
    let choices = found().choices.into_iter().filter(|(path, _)| !["apiVersion", "kind"].contains(&&*path[0]));
    let mut by_key = BTreeSet::new();
    for (path, offered) in choices.filter(|(path, _)| by_key.insert(path.last().cloned())) {
        let findings = read(&path, ODD.into());
        let named = help_about_odd(&findings).split([' ', ',', '`']).filter(|word| !word.is_empty());
        let is_taken = |word: &&str| {
            let about = format!("`{word}`");
            !read(&path, (*word).into()).iter().any(|it| it.is_error() && it.message.contains(&about))
        };
        assert_eq!(offered, named.filter(is_taken).map(Into::into).collect(), "at {path:?}");
    }
    assert!(by_key.len() > 5);
}

#[test]
fn every_reference_leads_somewhere() {
    let schema = schema("");
    let text = schema.to_string();
    let targets: Vec<&str> = text.split(r##""$ref":"#"##).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(targets.len() > 1000 && !text.contains(":null"));
    targets.iter().for_each(|target| assert!(schema.pointer(target).is_some(), "{target}"));
}

#[test]
fn the_names_are_those_of_the_version() {
    let flag = "/definitions/kube-controller-manager/properties/flags/properties/pod-eviction-timeout";
    let field = "/definitions/kubelet/properties/config/properties/singleProcessOOMKill";
    let has = |args| {
        let schema = schema(args);
        [flag, field].map(|pointer| schema.pointer(pointer).is_some())
    };
    assert_eq!([has("--kubernetes 1.25"), has("--kubernetes 1.34.3")], [[true, false], [false, true]]);
    assert_eq!(Folder::new().run("schema --kubernetes 1.9").status, 2);
}

#[test]
fn init_writes_the_schema_that_its_file_names_and_keeps_one_that_is_there() {
    let folder = Folder::new().with("new/.keep", "").with("old/burgee.schema.json", "{}");
    assert_eq!([folder.run("init new/a.yaml").status, folder.run("init old/a.yaml").status], [0, 0]);
    let starter = folder.read("new/a.yaml");
    let named = starter.lines().next().unwrap().split_once("$schema=").unwrap().1;
    assert!(folder.read(&format!("new/{named}")) == folder.run("schema --kubernetes 1.35").stdout);
    assert_eq!(folder.read("old/burgee.schema.json"), "{}");
}
