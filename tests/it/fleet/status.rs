//! `status` on the simulated fleet.

use burgee::catalog::Component;
use burgee::model::Resolved;
use burgee::model::cluster::Ssh;
use burgee::observe::{JOINING_PATH, PROGRESS_PATH};
use burgee::remote::{Fleet, Target};
use burgee::run::{self, Apply};
use burgee::status::{MAX_LINES, Status};
use serde_json::json;

use super::sim::etcd::{Etcd, MIB};
use super::sim::{Sim, World};
use super::{allowing_all, apply, carry_out, file, plain, scope};

fn status_of(sim: &Sim, resolved: &Resolved) -> Status {
    run::status(resolved, &scope(resolved, &[]), sim).unwrap()
}

fn status(sim: &Sim) -> Status {
    status_of(sim, &file("{}"))
}

/// Each as "code node,node".
fn found(status: &Status) -> Vec<String> {
    status.findings.iter().map(|it| format!("{} {}", it.code.name, it.nodes.join(",")).trim().to_owned()).collect()
}

fn screen(status: &Status) -> String {
    anstream::adapter::strip_str(&status.to_text(false)).to_string()
}

#[test]
fn a_healthy_cluster_is_quiet_and_is_left_as_it_is() {
    let sim = plain();
    sim.world().edit("cp2", "/var/log/pods/kube-system_etcd-cp2_1/etcd/2.log", |_| String::new());
    let status = status(&sim);
    assert!(status.is_quiet() && sim.world().log.is_empty());
    let expected = "\
lab: 5 nodes; no findings

NODE  STATE  VERSION  NEXT BOOT  KUBELET  PROXY  API  CTRL  SCHED  ETCD
cp1   ready  1.33.4   ok         ok       ok     ok   ok    ok     ok
cp2   ready  1.33.4   ok         ok       ok     ok   ok    ok     ok (2)
cp3   ready  1.33.4   ok         ok       ok     ok   ok    ok     ok
w1    ready  1.33.4   ok         ok       ok     -    -     -      -
w2    ready  1.33.4   ok         ok       ok     -    -     -      -
The numbers in brackets are restarts.

ETCD MEMBER  ROLE      VERSION  SIZE    IN USE  QUOTA          ALARMS
cp1          leader    3.5.16   24 MiB  24 MiB  1% of 2.0 GiB  none
cp2          follower  3.5.16   24 MiB  24 MiB  1% of 2.0 GiB  none
cp3          follower  3.5.16   24 MiB  24 MiB  1% of 2.0 GiB  none

Certificates  none was read
Last backup   none that burgee has made
Unfinished    nothing
Drift         none
";
    assert_eq!(screen(&status), expected);
}

#[test]
fn a_dead_node_is_one_finding_and_comes_first() {
    let sim = plain();
    sim.world().cut.insert("cp3".into());
    let status = status(&sim);
    assert_eq!(found(&status), ["node-unreachable cp3"]);
    assert!(screen(&status).lines().nth(3).unwrap().starts_with("cp3   unreachable"), "{}", screen(&status));
    assert_eq!(status.to_json()["etcd"]["members"][2]["answers"], false);

    let resolved = file("{}");
    assert!(run::status(&resolved, &scope(&resolved, &["cp3"]), &sim).unwrap().is_quiet());
    sim.world().cut.extend(["cp1", "cp2", "w1", "w2"].map(String::from));
    assert!(
        matches!(run::status(&resolved, &scope(&resolved, &[]), &sim), Err(run::Error::Nodes(all)) if all.len() == 5)
    );
}

#[test]
fn without_the_api_the_nodes_and_etcd_tell_the_rest() {
    let sim = plain();
    for node in sim.world().nodes.values_mut() {
        node.processes.remove(&Component::ApiServer);
    }
    let status = status(&sim);
    assert_eq!(found(&status)[..2], ["api-down", "component-down cp1,cp2,cp3"]);
    let json = status.to_json();
    assert_eq!(
        (&json["nodes"][4]["state"], &json["nodes"][4]["kubeletVersion"]),
        (&json!("unknown"), &json!("1.33.4"))
    );
    assert_eq!(json["nodes"][0]["components"]["kube-apiserver"]["health"], "down");
    assert_eq!(json["etcd"]["leader"], "cp1");
}

#[test]
fn etcd_is_named_when_it_is_nearly_full_and_when_it_has_an_alarm() {
    let sim = plain();
    sim.world().etcd.size = 1800 * MIB;
    assert_eq!(found(&status(&sim)), ["etcd-nearly-full cp1,cp2,cp3"]);
    sim.world().etcd = Etcd::full(0);
    assert_eq!(found(&status(&sim)), ["etcd-alarm cp1"]);
    assert!(screen(&status(&sim)).contains("100% of 2.0 GiB  NOSPACE"));
}

#[test]
fn drift_is_what_plan_would_change() {
    let (sim, resolved) = (plain(), file("pools: {a: {components: {kubelet: {config: {maxPods: 61}}}}}"));
    let status = status_of(&sim, &resolved);
    assert_eq!(found(&status), ["drift w1"]);
    assert_eq!(status.to_json()["drift"]["changes"], super::plan_of(&sim, &resolved).to_json()["changes"]);
    apply(&sim, &resolved);
    assert_eq!(found(&status_of(&sim, &resolved)), [""; 0]);
}

#[test]
fn what_a_reboot_would_break_is_shown_on_its_node() {
    let sim = plain();
    sim.world().edit("w2", "/etc/fstab", |_| "/swap none swap sw\n".into());
    let status = status(&sim);
    assert_eq!(found(&status), ["boot-swap w2"]);
    assert!(
        screen(&status).lines().nth(3).unwrap().starts_with("w2    ready  1.33.4   at-risk"),
        "{}",
        screen(&status)
    );
}

#[test]
fn a_certificate_that_ends_soon_is_a_warning() {
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    assert!(status(&sim).is_quiet(), "{}", screen(&status(&sim)));
    let end = sim.world().clock as i64 + 10 * 86400 + 3600;
    sim.world().nodes.get_mut("cp2").unwrap().set_end("/etc/kubernetes/pki/apiserver.crt", end);
    let status = status(&sim);
    assert_eq!(found(&status), ["certificate-expiring cp2"]);
    assert!(screen(&status).contains("the first ends in 10 days: `apiserver` on cp2"), "{}", screen(&status));
}

#[test]
fn a_backup_is_shown_and_is_overdue_only_where_the_file_asks_for_backups() {
    let sim = plain();
    sim.world().edit("cp2", "/var/lib/burgee/backups/20231114T221320Z.tar", |_| String::new());
    sim.world().clock += 13 * 3600;
    assert!(screen(&status(&sim)).contains("Last backup   13 hours ago, on cp2"), "{}", screen(&status(&sim)));
    let is_overdue =
        |settings: &str| found(&status_of(&sim, &file(settings))).contains(&"backup-overdue cp2".to_owned());
    assert_eq!(
        ["{}", "backups: {every: 12h, keep: 2}", "backups: {every: 6h, keep: 2}"].map(is_overdue),
        [false, false, true]
    );
}

#[test]
fn interrupted_work_is_a_warning_unless_a_run_holds_the_lock() {
    let (sim, resolved) = (plain(), file("pools: {a: {components: {kubelet: {config: {maxPods: 61}}}}}"));
    carry_out(Apply::default(), &sim, &resolved, &allowing_all());
    let mut world = sim.history().iter().find(|it| it.nodes["w1"].pending.is_some()).unwrap().without_burgee();
    let joining = json!({"version": 1, "cluster": "lab", "founds": false, "names": ""});
    world.edit("w2", JOINING_PATH, |_| joining.to_string());
    world.edit("cp1", PROGRESS_PATH, |_| json!({"version": 1, "to": "1.34.3", "reached": "begun"}).to_string());
    let sim = Sim::new(world);
    let status = status_of(&sim, &resolved);
    assert!(screen(&status).contains("change on w1; join on w2; upgrade on cp1"), "{}", screen(&status));
    assert!(!status.is_quiet());

    let mut other = Fleet::new(&sim, [Target { name: "cp1".into(), ssh: Ssh::default() }]);
    other.lock("a colleague", vec!["cp1".into()]).unwrap();
    let status = status_of(&sim, &resolved);
    assert!(status.is_quiet() && screen(&status).contains("held by a colleague"), "{}", screen(&status));
}

#[test]
fn many_nodes_fit_one_screen_however_many_are_unwell_and_json_has_them_all() {
    let node = |number: usize| format!("n{number}: {{address: 10.9.0.{number}}}");
    let resolved = file(&format!("pools: {{a: {{nodes: {{{}}}}}}}", Vec::from_iter((1..=120).map(node)).join(", ")));
    let sim = Sim::new(World::new(&resolved));
    assert!(screen(&status_of(&sim, &resolved)).contains(" +121  ready"));

    for number in 1..=60 {
        sim.world().odd(&format!("n{number}"), "lock-holder", &format!("run {number}"));
        sim.world().odd(&format!("n{number}"), "kubelet-version", &format!("v1.33.{number}"));
        sim.world().api.nodes.remove(&format!("n{number}"));
    }
    sim.world().cut.insert("n120".into());
    let status = status_of(&sim, &resolved);
    let screen = screen(&status);
    assert!(screen.lines().count() <= MAX_LINES, "{screen}");
    assert!(screen.lines().nth(3).unwrap().starts_with("n120 ") && screen.contains("59 more of this kind"), "{screen}");
    assert_eq!(status.to_json()["nodes"].as_array().unwrap().len(), 125);
    assert!(status.to_text(true).contains("run 60"));
}
