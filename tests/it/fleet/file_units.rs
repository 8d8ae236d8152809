//! The units that `files` restarts, and the files that leave it.

use burgee::execute::Aftermath;
use burgee::model::cluster::PATCHES_DIR;
use burgee::observe::RECORD_PATH;

use super::sim::daemons::FATAL;
use super::*;

const FOR_CONTAINERD: &str = "{from: a, to: /etc/a, restart: [containerd.service]}";

fn listing(items: &str, content: &str) -> Resolved {
    file_with(&format!("pools: {{a: {{files: [{items}]}}}}"), &MemoryFiles::default().with("a", content))
}

pub fn one_worker(sim: &Sim) -> sim::Node {
    sim.world().nodes["w1"].clone()
}

/// Whether the timers have run out since or not. Gives the world that a whole run leaves.
pub fn assert_finishes_from_every_step(sim: &Sim, wanted: &Resolved) -> World {
    apply(sim, wanted);
    // A cluster that needs no change any more is not given the rest of burgee's files.
    let counts = |path: &str| !path.starts_with(PATCHES_DIR) && path != RECORD_PATH;
    let files = |node: sim::Node| {
        Vec::from_iter(node.files.into_iter().filter(|(path, _)| counts(path)).map(|(path, file)| (path, file.content)))
    };
    for (state, waits) in sim.history().iter().flat_map(|state| [(state, false), (state, true)]) {
        let mut world = state.without_burgee();
        if waits {
            world.pass_time();
        }
        let again = Sim::new(world);
        apply(&again, wanted);
        let (node, whole) = (one_worker(&again), one_worker(sim));
        assert!(node.daemons.restarts.len() >= whole.daemons.restarts.len(), "a restart is lost after {:?}", state.log);
        assert!(node.pending.is_none() && files(node) == files(whole), "after {:?}", state.log);
    }
    sim.world().without_burgee()
}

#[test]
fn units_restart_once_in_written_order_and_before_the_kubelet() {
    let items =
        "{from: a, to: /etc/a, restart: [kubelet, b.service]}, {from: a, to: /etc/b, restart: [a.service, b.service]}";
    let plan = plan_of(&plain(), &listing(items, "one"));
    let steps = plan.tasks().filter(|task| task.node == "w1").flat_map(|task| &task.actions).map(ToString::to_string);
    let restarts: Vec<String> = steps.filter(|step| step.starts_with("restart")).collect();
    assert_eq!(restarts, ["restart a.service", "restart b.service", "restart kubelet"]);
    assert!(!plan.to_json().to_string().contains("/placed/"), "a saved plan must keep its digest");
}

#[test]
fn a_unit_that_is_older_than_its_file_is_restarted() {
    let (sim, wanted) = (plain(), listing(FOR_CONTAINERD, "one"));
    apply(&sim, &wanted);
    sim.world().edit("w1", "/etc/a", |text| text.to_owned());
    assert_eq!(changed(&plan_of(&sim, &wanted)), ["w1 containerd.service process"]);
    apply(&sim, &wanted);
    assert_eq!(one_worker(&sim).daemons.restarts.len(), 2);
}

#[test]
fn a_runtime_restarts_only_while_the_control_plane_can_spare_its_node() {
    let wanted = file_with(&format!("files: [{FOR_CONTAINERD}]"), &MemoryFiles::default().with("a", "one"));
    assert_eq!(codes(&plan_in(&plain(), &wanted, &scope(&wanted, &["cp3"])), Severity::Warning), ["etcd-quorum"]);
}

#[test]
fn a_file_that_stops_its_unit_is_undone_by_the_run_by_the_next_or_by_the_timer() {
    let (first, good, bad) = (plain(), listing(FOR_CONTAINERD, "one"), listing(FOR_CONTAINERD, FATAL));
    apply(&first, &good);
    let is_whole = |sim: &Sim| {
        let node = one_worker(sim);
        node.text("/etc/a") == "one" && node.unit_started("containerd.service").is_some() && node.pending.is_none()
    };
    let sim = Sim::new(first.world().without_burgee());
    assert_eq!(try_apply(&sim, &bad)[0].aftermath, Aftermath::Reverted);
    assert!(is_whole(&sim) && plan_of(&sim, &good).is_empty());
    for state in sim.history() {
        let again = Sim::new(state.without_burgee());
        assert_eq!(try_apply(&again, &bad)[0].aftermath, Aftermath::Reverted);
        let left = Sim::new(state.without_burgee());
        left.world().pass_time();
        assert!(is_whole(&again) && is_whole(&left), "after {:?}", state.log);
    }
}

#[test]
fn a_file_comes_and_goes_from_every_step() {
    let placed = assert_finishes_from_every_step(&plain(), &listing(FOR_CONTAINERD, "one"));
    let sim = Sim::new(placed);
    let plan = plan_of(&sim, &file("{}"));
    assert_eq!(changed(&plan), ["w1 node file /etc/a"]);
    assert_eq!(codes(&plan, Severity::Warning), ["dropped-from-file"]);
    let end = assert_finishes_from_every_step(&sim, &file("{}"));
    assert!(!end.nodes["w1"].files.contains_key("/etc/a") && end.nodes["w1"].daemons.restarts.len() == 2);
}

#[test]
fn a_dropped_file_that_is_also_somebody_elses_stays() {
    for is_edited_first in [true, false] {
        let sim = plain();
        let edit = || sim.world().edit("w1", "/etc/a", |_| "theirs".into());
        if is_edited_first {
            edit();
        }
        apply(&sim, &listing("{from: a, to: /etc/a}", "one"));
        if !is_edited_first {
            edit();
        }
        assert!(codes(&plan_of(&sim, &file("{}")), Severity::Note).contains(&"file-kept"));
        apply(&sim, &file("{}"));
        assert!(one_worker(&sim).files.contains_key("/etc/a"));
    }
}

#[test]
fn a_dropped_file_stays_for_as_long_as_a_setting_names_it() {
    let (sim, files) = (plain(), MemoryFiles::default().with("a", "nameserver 192.0.2.1\n"));
    let setting = "components: {kubelet: {config: {resolvConf: /etc/a}}}";
    apply(&sim, &file_with(&format!("pools: {{a: {{files: [{{from: a, to: /etc/a}}], {setting}}}}}"), &files));
    let plan = plan_of(&sim, &file(&format!("pools: {{a: {{{setting}}}}}")));
    assert!(plan.is_empty() && codes(&plan, Severity::Note).contains(&"file-kept"), "{:#}", plan.to_json());
    apply(&sim, &file("{}"));
    assert!(!one_worker(&sim).files.contains_key("/etc/a"));
}
