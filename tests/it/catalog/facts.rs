//! The embedded data, and the notes that are kept by hand.

use burgee::catalog::Component::*;
use burgee::catalog::{
    Catalogs, Component, Evidence, Facts, FieldType, Program, Repeat, Shape, Topic, noted_names, notes,
};
use serde_json::json;

use super::facts;

fn all(program: Program) -> Vec<&'static Facts> {
    Catalogs::embedded().every_minor(program).collect()
}

#[test]
fn every_minor_loads_and_survives_its_own_text() {
    for facts in Program::all_and_named_files().flat_map(all) {
        assert_eq!(Facts::parse(facts.to_text()).unwrap().to_text(), facts.to_text());
        assert!(facts.flags.len() > 30 || facts.program.component().is_none(), "{facts:?}");
    }
}

#[test]
fn every_noted_name_exists() {
    for program in Program::all() {
        let minors = all(program);
        let exists = |name: &str| {
            let has_field = |facts: &Facts| {
                let within = |kind: &str| {
                    if program == Program::Kubeadm { name.strip_prefix(&format!("/{kind}")) } else { Some(name) }
                };
                facts.schemas.iter().any(|schema| within(schema.kind).is_some_and(|at| schema.root.at(at).is_some()))
            };
            minors.iter().any(|facts| if name.starts_with('/') { has_field(facts) } else { facts.flag(name).is_some() })
        };
        let unknown: Vec<_> = noted_names(program).filter(|name| !exists(name)).collect();
        assert!(unknown.is_empty(), "notes.txt names what {program} never had: {unknown:?}");
    }
}

#[test]
fn every_flag_that_is_named_like_a_path_is_noted() {
    // Lists of files to try, and etcd's switches for its own tests.
    let others = ["boot-id-file", "machine-id-file", "test.coverprofile", "test.outputdir"];
    for facts in Program::all().flat_map(all) {
        for flag in facts.flags.iter().filter(|flag| !flag.deprecated && !others.contains(&flag.name)) {
            let is_path = ["file", "-dir", "kubeconfig", "-config", "-path"].iter().any(|end| flag.name.ends_with(end));
            let is_text = matches!(flag.kind.name(), "string" | "repeated");
            let is_legacy = flag.name.starts_with("cni-") || flag.name.contains("docker");
            assert!(
                !is_path || !is_text || is_legacy || facts.notes(flag.name).path.is_some(),
                "{facts:?} {}",
                flag.name
            );
        }
    }
}

#[test]
fn a_flag_and_its_field_hold_the_same_default() {
    // The kubelet keeps these older defaults for when it has no config file.
    let legacy = ["anonymous-auth", "authentication-token-webhook", "authorization-mode", "read-only-port"];
    let mut differing = Vec::new();
    for facts in [Kubelet, Proxy, Scheduler].map(|component| facts(component, "1.34")) {
        for flag in facts.flags.iter().filter(|flag| !legacy.contains(&flag.name)) {
            let Some(pointer) = facts.field_of(flag.name) else { continue };
            let as_field = facts.flag_to_field(flag, &flag.default).unwrap();
            assert_eq!(facts.field_to_flag(flag, &as_field), flag.default, "{}", flag.name);
            assert!(facts.field(pointer).unwrap().kind.accepts(&as_field), "{}", flag.name);
            let is_filled_in_later = flag.default == "" || flag.shape() == Shape::Map;
            if !is_filled_in_later && facts.config_default(pointer).is_some_and(|default| default != as_field) {
                differing.push(flag.name);
            }
        }
    }
    assert_eq!(differing, [""; 0]);
}

#[test]
fn structured_flags_become_their_fields_and_back() {
    let kubelet = facts(Kubelet, "1.34");
    for (name, text, field) in [
        ("max_pods", "30", json!(30)),
        ("feature-gates", "MemoryQoS=true", json!({"MemoryQoS": true})),
        ("eviction-hard", "memory.available<1Gi", json!({"memory.available": "1Gi"})),
        ("register-with-taints", "a=b:NoSchedule", json!([{"key": "a", "value": "b", "effect": "NoSchedule"}])),
        ("reserved-memory", "0:memory=1Gi", json!([{"numaNode": 0, "limits": {"memory": "1Gi"}}])),
        ("manifest-url-header", "a:1,a:2", json!({"a": ["1", "2"]})),
        ("vmodule", "pleg*=4", json!([{"filePattern": "pleg*", "verbosity": 4}])),
    ] {
        let flag = kubelet.flag(name).unwrap();
        assert_eq!(kubelet.flag_to_field(flag, &flag.parse(text).unwrap()).unwrap(), field);
        assert_eq!(flag.to_args(&kubelet.field_to_flag(flag, &field)), [text]);
    }
    assert_eq!(facts(Kubelet, "1.25").field_of("container-runtime-endpoint"), None);
}

#[test]
fn it_has_what_help_leaves_out() {
    let server = facts(ApiServer, "1.34");
    assert_eq!((server.flags.len(), server.flags.iter().filter(|flag| flag.hidden).count()), (175, 5));
    assert!(facts(ApiServer, "1.25").gate("RemoveSelfLink").unwrap().locked);
    assert!(facts(ControllerManager, "1.34").knows(Topic::Controller, "tokencleaner"));
    assert_eq!(facts(Kubelet, "1.34").flag("seccomp-default").unwrap().kind.name(), "bool");
    assert_eq!(server.short_flag('v').unwrap().name, "v");
}

#[test]
fn a_flags_type_follows_the_version() {
    let issuer = |version| facts(ApiServer, version).flag("service-account-issuer").unwrap().repeat();
    assert_eq!((issuer("1.21"), issuer("1.22")), (Repeat::LastWins, Repeat::Appends));
    assert!(facts(Etcd, "3.5").flag("data_dir").is_none());
}

#[test]
fn history_says_how_sure_it_is() {
    let absence = |component, version, topic, name| facts(component, version).absence(topic, name).unwrap().to_string();
    assert_eq!(absence(ControllerManager, "1.30", Topic::Flag, "pod_eviction_timeout"), "removed in 1.27");
    assert_eq!(absence(Scheduler, "1.30", Topic::Flag, "lock-object-name"), "removed by 1.29");
    assert_eq!(absence(ApiServer, "1.25", Topic::Flag, "authorization-config"), "added by 1.29");
    assert_eq!(absence(ApiServer, "1.30", Topic::Gate, "ImageVolume"), "added in 1.31");
    assert_eq!(absence(ApiServer, "1.25", Topic::AdmissionPlugin, "PodSecurityPolicy"), "removed in 1.25");
    assert_eq!(absence(Kubelet, "1.50", Topic::Flag, "pod-infra-container-image"), "removed in 1.35");
    assert_eq!(facts(Kubelet, "1.34").absence(Topic::Flag, "max-pod"), None);
}

#[test]
fn only_a_minor_with_facts_of_its_own_is_complete() {
    let is_complete = |version: &str| facts(Kubelet, version).is_complete(Topic::Flag, version.parse().unwrap());
    assert_eq!(
        ["1.17", "1.18", "1.27", "1.34.9", "1.35", "1.37.3", "1.99"].map(is_complete),
        [false, true, true, true, true, true, false]
    );
    assert_eq!(facts(ApiServer, "1.27").flag("authorization-config").unwrap().evidence, Evidence::Assumed);
    assert_eq!(facts(Kubelet, "1.27").field("/maxParallelImagePulls").unwrap().evidence, Evidence::Read);
    assert!(facts(Kubelet, "1.26").field("/maxParallelImagePulls").is_none());
}

#[test]
fn fields_are_found_through_lists_and_maps() {
    let scheduler = facts(Scheduler, "1.34");
    assert_eq!(scheduler.field("/profiles/0/plugins/score/enabled/1/weight").unwrap().kind, FieldType::Int32);
    assert_eq!(scheduler.config().unwrap().key("/profiles/2/nope"), "v1/KubeSchedulerConfiguration/profiles/*/nope");
    let kubelet = facts(Kubelet, "1.34");
    assert_eq!(kubelet.config_default("/authentication/anonymous"), Some(json!({"enabled": false})));
    assert!(kubelet.field("/healthzPort").unwrap().keeps_zero && !kubelet.field("/maxPods").unwrap().keeps_zero);
}

#[test]
fn paths_are_picked_out_of_values() {
    let server = facts(ApiServer, "1.34");
    let paths = |name, value| server.paths(server.flag(name).unwrap(), &value).join(" ");
    assert_eq!(paths("tls-sni-cert-key", json!(["/a.crt,/a.key:x.example"])), "/a.crt /a.key");
    assert_eq!(paths("audit-log-path", json!("-")), "");
    assert_eq!(paths("etcd-prefix", json!("/registry")), "");
    assert!(notes(Kubelet, "/tlsPrivateKeyFile").secret_file);
    let with = Catalogs::embedded().components_with(Topic::Flag, "max-pods", "1.34".parse().unwrap());
    assert_eq!(with, [Component::Kubelet]);
}
