//! What a saved plan's digests cover, and that those of earlier releases still hold.

use burgee::plan::{Action, CertificateStep, FileWrite, Membership, Plan, Saved, Task};
use serde_json::{Value as Json, json};

use super::sim::{Sim, World};
use super::{file, plan_of};

fn plan_with(action: Action) -> Plan {
    Plan {
        stages: vec![vec![Task { node: "cp1".into(), actions: vec![action], ..Task::default() }]],
        ..Plan::default()
    }
}

fn reissuing(config: &str) -> Plan {
    let (folder, names) = ("/etc/kubernetes/pki".to_owned(), vec!["api.example.com".to_owned()]);
    plan_with(Action::Certs(CertificateStep::ReissueCertificate { folder, names, config: config.into() }))
}

fn holds(saved: &Json, plan: &Plan) -> bool {
    Saved::parse(saved.to_string().as_bytes()).unwrap().check(plan).is_none()
}

#[test]
fn another_configuration_for_the_same_certificate_makes_a_saved_plan_stale() {
    let (one, other) = (reissuing("encryptionAlgorithm: RSA-2048"), reissuing("encryptionAlgorithm: RSA-4096"));
    let saved = one.to_json();
    assert_eq!(saved["steps"], other.to_json()["steps"]);
    assert_eq!([holds(&saved, &one), holds(&saved, &other)], [true, false]);
}

#[test]
fn a_files_mode_and_what_a_join_uploads_count_only_for_a_plan_that_was_saved_with_them() {
    let placing = |mode: u32| plan_with(Action::Place { files: vec![FileWrite::new("/etc/key", mode, "text")] });
    let joining = |upload: &str| {
        let (server, upload) = ("https://192.0.2.1:6443".to_owned(), Some(upload.to_owned()));
        plan_with(Action::Membership(Membership::Join { document: json!({}), server, upload, timeout_seconds: 60 }))
    };
    for (one, other) in [(placing(0o600), placing(0o644)), (joining("a: b"), joining("a: c"))] {
        let mut saved = one.to_json();
        assert_eq!([holds(&saved, &one), holds(&saved, &other)], [true, false]);
        saved.as_object_mut().unwrap().remove("configuration");
        assert!(holds(&saved, &one) && holds(&saved, &other));
    }
    assert!(plan_with(Action::Uncordon).to_json().get("configuration").is_none());
}

#[test]
fn the_digest_of_a_certificate_step_is_that_of_earlier_releases() {
    // SHA-256 of `[steps, [], []]`: they added nothing for the step's configuration.
    let digest = "1e16dab91513c4a329d0a782fe0900072c73a28b543a4dbc49e571bb2fbb21d4";
    let saved = json!({"schemaVersion": 1, "basis": {}, "digest": digest});
    assert_eq!([holds(&saved, &reissuing("a: b")), holds(&saved, &Plan::default())], [true, false]);
}

#[test]
fn a_plan_that_was_saved_without_the_second_digest_holds_until_something_changes() {
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    let planned = |name: &str| plan_of(&sim, &file(&format!("certSANs: [{name}]")));
    let mut saved = planned("a.example.com").to_json();
    assert!(holds(&saved, &planned("a.example.com")));
    assert!(saved.as_object_mut().unwrap().remove("configuration").is_some());
    assert_eq!([holds(&saved, &planned("a.example.com")), holds(&saved, &planned("b.example.com"))], [true, false]);
}

#[test]
fn a_script_shows_its_arguments_and_its_inputs_are_in_the_digest() {
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    let planned = |password: &str| {
        let proxy = format!("proxy: {{https: 'http://me:{password}@proxy.example.com'}}");
        plan_of(&sim, &file(&format!("{proxy}\ncerts: {{autoRenew: monthly}}")))
    };
    let saved = planned("first-word").to_json();
    let step = |action: &str| {
        let mut step = saved["steps"].as_array().unwrap().iter().find(|it| it["action"] == action).unwrap().clone();
        step.as_object_mut().unwrap().remove("stage");
        step
    };
    let summary = "restart the runtime with the proxy";
    assert_eq!(
        step("service-proxy"),
        json!({"action": "service-proxy", "services": ["runtime"], "node": "cp1", "summary": summary})
    );
    assert_eq!(
        step("renewal-timer"),
        json!({"action": "renewal-timer", "enabled": true, "node": "cp1", "summary": "start the renewal timer"})
    );
    assert_eq!([holds(&saved, &planned("first-word")), holds(&saved, &planned("other-word"))], [true, false]);
}
