//! `etcd backup`, and the timer of `backups`.

use burgee::model::Resolved;
use burgee::observe::LastBackup;
use burgee::plan::backup_timer::{SCRIPT_PATH, SERVICE_PATH, TIMER_PATH};
use burgee::run::Nodes;
use burgee::run::backup::{self, Backup, Error};

use super::sim::backup::{FULL, TEARS, TIMER_LINK};
use super::sim::{Sim, World};
use super::{apply, create, file, plain, plan_of, scope};

const TIMED: &str = "backups: {every: 6h, keep: 8}";

fn fetch(sim: &Sim, resolved: &Resolved) -> Result<Backup, Error> {
    let scope = scope(resolved, &[]);
    let nodes = Nodes::new(resolved, &scope, sim).unwrap();
    let backup = backup::fetch(&nodes, &mut tempfile::tempfile().unwrap(), &|_| {})?;
    assert_eq!(LastBackup::read(&nodes.fleet, &backup.node).unwrap().time(), None);
    backup.note_on_node(&nodes).unwrap();
    assert!(LastBackup::read(&nodes.fleet, &backup.node).unwrap().time().is_some());
    Ok(backup)
}

fn timed_nodes(sim: &Sim) -> Vec<String> {
    let world = sim.world();
    world.nodes.values().filter(|node| node.files.contains_key(TIMER_LINK)).map(|node| node.name.clone()).collect()
}

#[test]
fn a_backup_spares_the_leader_and_changes_nothing() {
    let sim = plain();
    let backup = fetch(&sim, &file("{}")).unwrap();
    assert_eq!((backup.node.as_str(), backup.archive.manifest.cluster.as_str()), ("cp2", "lab"));
    assert!(backup.has_quorum && backup.failures.is_empty() && sim.world().log.is_empty());
}

#[test]
fn another_member_steps_in_for_one_that_is_full_or_sends_a_torn_archive() {
    let sim = plain();
    sim.world().edit("cp2", FULL, |_| String::new());
    sim.world().edit("cp3", TEARS, |_| String::new());
    let backup = fetch(&sim, &file("{}")).unwrap();
    assert_eq!(backup.archive.manifest.node, "cp1");
    assert_eq!(backup.failures[1].to_string(), "cp3: the archive has not arrived whole: it is cut short");

    sim.world().edit("cp1", FULL, |_| String::new());
    assert!(matches!(fetch(&sim, &file("{}")), Err(Error::Nodes(errors)) if errors.len() == 3));
}

#[test]
fn the_last_member_gives_a_backup_and_a_corrupt_one_does_not() {
    let sim = plain();
    sim.world().cut = ["cp1".to_owned(), "cp2".to_owned()].into();
    let backup = fetch(&sim, &file("{}")).unwrap();
    assert_eq!((backup.node.as_str(), backup.has_quorum, backup.failures.len()), ("cp3", false, 2));

    let sim = plain();
    sim.world().etcd.is_corrupt = true;
    let backup = fetch(&sim, &file("{}")).unwrap();
    assert_eq!(backup.failures[0].to_string(), "cp1: its member of etcd is corrupt");
}

#[test]
fn the_nodes_of_another_cluster_are_not_backed_up_under_this_name() {
    let sim = plain();
    apply(&sim, &file("components: {kube-apiserver: {flags: {max-requests-inflight: 203}}}"));
    assert!(matches!(fetch(&sim, &file("name: other")), Err(Error::OtherCluster { .. })));
}

#[test]
fn the_timer_comes_with_its_setting_is_seen_to_drift_and_leaves() {
    let (sim, timed) = (plain(), file(TIMED));
    apply(&sim, &timed);
    assert_eq!(timed_nodes(&sim), ["cp1", "cp2", "cp3"]);
    assert!(sim.world().nodes["cp2"].text(TIMER_PATH).contains("[Timer]\nOnBootSec=10\nOnUnitActiveSec=21600\n"));
    assert!(sim.world().nodes["cp2"].text(SERVICE_PATH).contains("ExecStartPre=/bin/sleep 60\n"));

    sim.world().nodes.get_mut("cp1").unwrap().files.remove(TIMER_LINK);
    sim.world().edit("cp2", TIMER_PATH, |text| text.replace("21600", "60"));
    sim.world().edit("cp3", SCRIPT_PATH, |_| "true".into());
    let plan = plan_of(&sim, &timed);
    let from: Vec<_> = plan.changes.iter().map(|change| change.from.as_str().unwrap()).collect();
    assert_eq!(from, ["stopped", "every 1m, keeping 8", "out of date"]);
    apply(&sim, &timed);

    apply(&sim, &file("{}"));
    assert!(!sim.world().nodes.values().flat_map(|node| node.files.keys()).any(|path| path.contains("backup")));
}

#[test]
fn new_nodes_get_the_timer() {
    let timed = file(TIMED);
    let sim = Sim::new(World::bare(&timed));
    create(&sim, &timed);
    assert_eq!(timed_nodes(&sim), ["cp1", "cp2", "cp3"]);
}

#[test]
fn a_change_of_the_timer_that_is_stopped_at_any_step_is_finished_by_running_it_again() {
    let mut world = plain().world().clone();
    for (settings, timers) in [(TIMED, 3), ("backups: {every: 1h, keep: 2}", 3), ("{}", 0)] {
        let (sim, resolved) = (Sim::new(world), file(settings));
        apply(&sim, &resolved);
        for stopped in sim.history() {
            let again = Sim::new(stopped.without_burgee());
            apply(&again, &resolved);
            assert_eq!(timed_nodes(&again).len(), timers);
        }
        world = sim.world().without_burgee();
    }
}
