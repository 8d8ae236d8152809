//! `etcd restore`

use std::collections::BTreeMap;
use std::io::Write;

use burgee::archive::{self, Manifest, NamedFile};
use burgee::catalog::Component::{ApiServer, Etcd};
use burgee::finding::Severity;
use burgee::model::Resolved;
use burgee::observe::{OpenFile, RESTORING_PATH};
use burgee::plan::{Leaving, Plan};
use burgee::run::{self, Apply, BackupAt, Ending, Outcome, Refusal, Remove, RenewCerts, Restore};
use sha2::{Digest, Sha256};

use super::sim::{Sim, World};
use super::{allowing, assert_finished, carry_out, carry_out_in, codes, file, plan_of, scope};

const CA: &str = "-----BEGIN CERTIFICATE-----\nb3Vycw==\n-----END CERTIFICATE-----\n";
const ACCEPTED: [&str; 1] = ["history-lost"];
const KEYS_PATH: &str = "/etc/kubernetes/pki/keys.yaml";
const ENCRYPTING: &str =
    "components: {kube-apiserver: {flags: {encryption-provider-config: /etc/kubernetes/pki/keys.yaml}}}";
const KEYS: &str = "apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}}]}]
";

fn manifest() -> Manifest {
    Manifest {
        version: archive::VERSION,
        cluster: "lab".into(),
        created: 1_699_990_000,
        kubernetes: "1.33.4".into(),
        etcd: "3.5.16".into(),
        ..Manifest::default()
    }
}

fn encrypted() -> Manifest {
    let (component, flag) = ("kube-apiserver".into(), "encryption-provider-config".into());
    let named_files = vec![NamedFile { name: "keys".into(), component, flag, path: KEYS_PATH.into() }];
    Manifest { encryption_keys: vec!["aescbc:one".into()], named_files, ..manifest() }
}

fn archive_of(manifest: &Manifest, authority: &str) -> Vec<u8> {
    let keys = ["ca.key", "etcd/ca.crt", "etcd/ca.key", "front-proxy-ca.key", "sa.key", "sa.pub"];
    let mut files: BTreeMap<String, Vec<u8>> = keys.map(|name| (format!("pki/{name}"), b"a key".to_vec())).into();
    files.extend([("pki/ca.crt".to_owned(), authority.as_bytes().to_vec()), ("keys".to_owned(), KEYS.into())]);
    let mut bytes = Vec::new();
    archive::write(&mut bytes, manifest, &files, &b"data"[..], 4).unwrap();
    bytes
}

/// It has a ConfigMap with this CA, and then these values.
fn bare_snapshot(authority: &str, values: &str) -> Vec<u8> {
    let mut bytes = format!("\x0a\x06ca.crt\x12\x40{authority}{values}").into_bytes();
    bytes.resize(1024, 0);
    let checksum = Sha256::digest(&bytes);
    bytes.extend(checksum.iter());
    bytes
}

fn restore(backup: &[u8]) -> Restore {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(backup).unwrap();
    Restore::new(BackupAt::Here { path: "backup".into(), file: OpenFile::new(file) })
}

/// A cluster that has been backed up, after which these nodes were replaced by bare ones.
fn after_losing(resolved: &Resolved, lost: &[&str]) -> Sim {
    let mut world = World::new(resolved);
    world.nodes.values_mut().for_each(|node| node.authority = CA.into());
    world.restore.saved = world.api.clone();
    lost.iter().for_each(|name| world.lose_disk(name));
    Sim::new(world)
}

fn run_restore(sim: &Sim, resolved: &Resolved, backup: &[u8]) -> Outcome {
    carry_out(restore(backup), sim, resolved, &allowing(&ACCEPTED))
}

#[track_caller]
fn assert_whole(sim: &Sim, resolved: &Resolved) {
    let plan = plan_of(sim, resolved);
    assert!(plan.is_empty() && codes(&plan, Severity::Error).is_empty(), "{:#}", plan.to_json());
    let world = sim.world();
    assert_eq!(world.members(), ["cp1", "cp2", "cp3"]);
    assert!(world.members().iter().all(|name| world.nodes[*name].args(Etcd).is_some()));
    assert!(world.nodes.values().all(|node| !node.files.contains_key(RESTORING_PATH)));
}

#[track_caller]
fn assert_refused(sim: &Sim, resolved: &Resolved, backup: &[u8], words: &str) {
    let outcome = run_restore(sim, resolved, backup);
    let said = outcome.first.to_json().to_string();
    assert!(matches!(outcome.ending, Ending::Refused(_)) && said.contains(words), "{said}");
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn the_nodes_that_are_left_get_the_data_and_the_others_join() {
    let (wanted, backup) = (file("{}"), archive_of(&manifest(), CA));
    let sim = after_losing(&wanted, &["cp1", "w2"]);
    sim.world().etcd.revision = 70;
    let refused = carry_out(restore(&backup), &sim, &wanted, &allowing(&[]));
    assert!(matches!(&refused.ending, Ending::Refused(Refusal::Risks(open)) if open.iter().eq(&ACCEPTED)));
    let said = refused.first.to_json().to_string();
    assert!(said.contains("since 2023-11-14T19:26:40Z") && said.contains("70 revisions"), "{said}");

    assert_finished(run_restore(&sim, &wanted, &backup));
    assert_whole(&sim, &wanted);
    let mut restore = sim.world().restore.clone();
    restore.kept.sort();
    assert_eq!(restore.kept, ["cp2", "cp3"]);
    assert_eq!(restore.refreshed, ["w1"]);
    let members = "cp2=https://172.30.0.12:2380,cp3=https://172.30.0.13:2380";
    assert_eq!(restore.option("cp3", "initial-cluster"), Some(members));
    assert_eq!(restore.option("cp2", "bump-revision"), Some("1000000070"));
}

#[test]
fn with_no_control_plane_left_the_first_node_gets_the_keys_and_hands_them_on() {
    let wanted = file(ENCRYPTING);
    let sim = after_losing(&wanted, &["cp1", "cp2", "cp3"]);
    assert_refused(&sim, &wanted, &bare_snapshot(CA, ""), "a bare snapshot has none of the cluster's keys");
    assert_finished(run_restore(&sim, &wanted, &archive_of(&encrypted(), CA)));
    assert_whole(&sim, &wanted);
    let world = sim.world();
    assert_eq!(world.nodes["cp1"].text("/etc/kubernetes/pki/ca.crt"), CA);
    assert_eq!(world.nodes["cp3"].text(KEYS_PATH), KEYS);
}

#[test]
fn with_no_api_the_new_machines_still_get_their_files_from_the_node_that_is_left() {
    let wanted = file(ENCRYPTING);
    let sim = after_losing(&wanted, &["cp1", "cp2"]);
    sim.world().nodes.get_mut("cp3").unwrap().set(KEYS_PATH, KEYS.into());
    sim.world().nodes.get_mut("cp3").unwrap().processes.remove(&ApiServer);
    assert_finished(run_restore(&sim, &wanted, &archive_of(&encrypted(), CA)));
    assert_whole(&sim, &wanted);
    assert_eq!(sim.world().nodes["cp1"].text(KEYS_PATH), KEYS);
}

#[test]
fn a_restore_that_is_stopped_at_any_step_is_finished_by_running_it_again() {
    let (wanted, backup) = (file("{}"), archive_of(&manifest(), CA));
    for lost in [&[][..], &["cp1", "cp2"][..], &["cp1", "cp2", "cp3"][..]] {
        let whole = after_losing(&wanted, lost);
        assert_finished(run_restore(&whole, &wanted, &backup));
        for state in whole.history() {
            let is_loaded = state.nodes.values().any(|it| it.text(RESTORING_PATH).contains(r#""isLoaded":true"#));
            let sim = Sim::new(state.without_burgee());
            assert_finished(run_restore(&sim, &wanted, &backup));
            assert_whole(&sim, &wanted);
            let is_replaced_again = sim.world().log.iter().any(|entry| entry.ends_with("restore_swap"));
            assert_eq!(is_replaced_again, !is_loaded, "after {:?}", state.log);
        }
    }
}

#[test]
fn no_other_command_changes_a_cluster_that_is_being_restored() {
    let (wanted, backup) = (file("{}"), archive_of(&manifest(), CA));
    for lost in [&[][..], &["cp1", "cp2", "cp3"][..]] {
        let whole = after_losing(&wanted, lost);
        assert_finished(run_restore(&whole, &wanted, &backup));
        let stopped = whole.history().into_iter().find(|it| it.log.last().unwrap().ends_with("restore_stop")).unwrap();
        let (sim, all) = (Sim::new(stopped.without_burgee()), scope(&wanted, &[]));
        let plans: [Result<Plan, run::Error>; 4] = [
            run::plan(Apply::default(), &wanted, &all, &sim),
            run::plan(Apply::creating(), &wanted, &all, &sim),
            run::plan(RenewCerts, &wanted, &all, &sim),
            run::plan(Remove(Leaving { name: "w1", is_gone: false }), &wanted, &all, &sim),
        ];
        for plan in plans {
            assert!(codes(&plan.unwrap(), Severity::Error).contains(&"restore-unfinished"));
        }
    }
}

#[test]
fn a_backup_that_cannot_work_changes_nothing() {
    let (wanted, whole) = (file("{}"), archive_of(&manifest(), CA));
    let (sim, other) = (after_losing(&wanted, &["cp2"]), CA.replace("b3Vy", "eW91"));
    let mut flipped = bare_snapshot(CA, "");
    flipped[700] = 1;
    for (backup, words) in [
        (whole[..whole.len() / 2].to_vec(), "it is cut short"),
        (flipped, "does not match its own checksum"),
        (bare_snapshot(CA, "")[..1024].to_vec(), "nor a whole snapshot"),
        (archive_of(&manifest(), &other), "another cluster's"),
        (bare_snapshot(&other, ""), "another cluster's"),
        (bare_snapshot("", ""), "shows no CA"),
        (archive_of(&Manifest { kubernetes: "1.34.3".into(), ..manifest() }, CA), "is of Kubernetes 1.34.3"),
        (bare_snapshot(CA, "kind: ClusterConfiguration\nkubernetesVersion: v1.31.4\n"), "is of Kubernetes 1.31.4"),
        (archive_of(&Manifest { etcd: "3.6.4".into(), ..manifest() }, CA), "is of etcd 3.6.4"),
        (archive_of(&encrypted(), CA), "encrypted with aescbc:one"),
        (bare_snapshot(CA, "k8s:enc:secretbox:v1:two:"), "encrypted with secretbox:two"),
    ] {
        assert_refused(&sim, &wanted, &backup, words);
    }
}

#[test]
fn an_alarm_that_the_snapshot_has_kept_is_disarmed() {
    let wanted = file("{}");
    for (alarms, clearings) in [('\0', 0), ('\x01', 3)] {
        let sim = after_losing(&wanted, &[]);
        let bucket = format!("alarm{}\x02\0{alarms}", "\0".repeat(24));
        assert_finished(run_restore(&sim, &wanted, &bare_snapshot(CA, &bucket)));
        assert_eq!(sim.world().log.iter().filter(|entry| entry.ends_with("restore_clear_alarms")).count(), clearings);
    }
}

#[test]
fn a_member_that_would_found_a_cluster_of_its_own_is_refused() {
    let wanted = file("{}");
    let sim = after_losing(&wanted, &[]);
    let forced = |text: &str| text.replace("--client-cert-auth=true", "--force-new-cluster");
    sim.world().edit("cp2", "/etc/kubernetes/manifests/etcd.yaml", forced);
    assert_refused(&sim, &wanted, &archive_of(&manifest(), CA), "a cluster of its own at each start");
}

#[test]
fn a_key_of_the_same_name_with_another_secret_is_no_key() {
    let wanted = file(ENCRYPTING);
    let sim = after_losing(&wanted, &[]);
    for node in sim.world().nodes.values_mut() {
        node.set(KEYS_PATH, KEYS.replace("MDEy", "OTg3"));
    }
    assert_refused(&sim, &wanted, &archive_of(&encrypted(), CA), "encrypted with aescbc:one");
}

#[test]
fn a_member_that_cannot_be_stopped_is_a_risk_and_is_no_part_of_the_new_etcd() {
    let (wanted, backup) = (file("{}"), archive_of(&manifest(), CA));
    let (sim, without) = (after_losing(&wanted, &[]), scope(&wanted, &["cp3"]));
    sim.world().cut.insert("cp3".into());
    let refused = carry_out_in(restore(&backup), &sim, &wanted, &without, &allowing(&ACCEPTED));
    assert!(matches!(&refused.ending, Ending::Refused(Refusal::Risks(open)) if open.contains("old-member")));
    assert_finished(carry_out_in(
        restore(&backup),
        &sim,
        &wanted,
        &without,
        &allowing(&["history-lost", "old-member"]),
    ));
    assert!(!sim.world().restore.option("cp1", "initial-cluster").unwrap().contains("cp3"));

    let alone = file("controlPlane: {nodes: {cp2: null, cp3: null}}");
    let snapshot = bare_snapshot(CA, r#"{"id":2,"peerURLs":["https://172.30.0.12:2380"],"name":"cp2"}"#);
    let sim = after_losing(&alone, &["cp1"]);
    assert_refused(&sim, &alone, &snapshot, "etcd cannot be stopped on 172.30.0.12");
}

#[test]
fn data_from_before_an_upgrade_and_a_join_is_brought_up_to_date() {
    const ON_NODE: &str = "/var/lib/burgee/backups/old.tar";
    let wanted = file("{}");
    let sim = after_losing(&wanted, &[]);
    {
        let mut world = sim.world();
        let saved = &mut world.restore.saved;
        let stored = &mut saved.object("configmap", "kubeadm-config")["data"]["ClusterConfiguration"];
        *stored = stored.as_str().unwrap().replace("1.33.4", "1.32.3").into();
        saved.nodes.insert("cp3".into(), serde_json::json!({"metadata": {"name": "cp3"}, "spec": {"taints": []}}));
        let backup = archive_of(&Manifest { kubernetes: "1.32.3".into(), ..manifest() }, CA);
        world.nodes.get_mut("cp2").unwrap().put(ON_NODE, backup, 0o600, 0);
    }
    let from_node = Restore::new(BackupAt::Node { node: "cp2".into(), path: ON_NODE.into() });
    assert_finished(carry_out(from_node, &sim, &wanted, &allowing(&ACCEPTED)));
    assert_whole(&sim, &wanted);
    assert_eq!(sim.world().api.nodes["cp3"]["spec"]["taints"][0]["effect"], "NoSchedule");
}
