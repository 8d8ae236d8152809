//! An upgrade that was cut off is finished by running it again.

use burgee::catalog::Component::{self, Etcd};

use super::*;

const LONE: &str = "controlPlane: {nodes: {cp2: null, cp3: null}}\npools: {b: null}";

/// As it is once `upgrade apply` has swapped this many manifests on cp1, and the node has started again.
fn after_power_cut(more: &str, swapped: usize) -> (Sim, Resolved) {
    let (sim, new) = (cluster("1.33.4", more), file("1.34.3", more));
    sim.world().kubeadm_dies_after = Some(swapped);
    try_upgrade(&sim, &new, &scope(&new, &[])).unwrap_err();
    sim.world().restart_kubelet("cp1");
    (sim, new)
}

fn manifest(component: Component) -> String {
    format!("/etc/kubernetes/manifests/{component}.yaml")
}

#[test]
fn an_upgrade_that_is_stopped_at_any_step_is_finished_by_running_it_again() {
    let small = "controlPlane: {nodes: {cp3: null}}\npools: {b: null}";
    let (sim, new) = (cluster("1.30.3", small), file("1.31.4", small));
    upgrade(&sim, &new);
    assert!(sim.history().len() > 25);
    for (step, world) in sim.history().iter().enumerate() {
        println!("stopped after step {step}: {:?}", world.log.last());
        let resumed = Sim::new(world.without_burgee());
        upgrade(&resumed, &new);
        assert!(snapshots(&resumed).contains(&"before-1.31.4.db".to_owned()));
    }
}

#[test]
fn a_kubeadm_that_dies_at_any_point_is_run_again() {
    let small = "controlPlane: {nodes: {cp3: null}}\npools: {b: null}";
    let (old, new) = (cluster("1.33.4", small), file("1.34.3", small));
    for point in 0.. {
        let sim = Sim::new(old.world().clone());
        sim.world().kubeadm_dies_after = Some(point);
        let Err(failures) = try_upgrade(&sim, &new, &scope(&new, &[])) else { return assert_eq!(point, 13) };
        let steps = upgrade(&sim, &new);
        assert_eq!(
            steps.iter().find(|step| step.contains("kubeadm upgrade")),
            Some(&format!("{} {}", failures[0].node, failures[0].action))
        );
    }
}

#[test]
fn a_new_static_pod_that_crashes_is_mended_from_the_file() {
    let quick = "rollout: {timeout: 10s}";
    let crashing = format!("{quick}\ncomponents: {{kube-apiserver: {{flags: {{token-auth-file: {CRASHING_FILE}}}}}}}");
    let (sim, broken) = (cluster("1.33.4", "{}"), file("1.34.3", &crashing));
    let failures = try_upgrade(&sim, &broken, &scope(&broken, &[])).unwrap_err();
    assert_eq!((&*failures[0].node, &*failures[0].action), ("cp1", "check kube-apiserver"));
    assert_eq!(sim.world().api_servers().iter().map(|it| it.minor).collect::<Vec<_>>(), [34, 33, 33]);
    upgrade(&sim, &file("1.34.3", quick));
}

#[test]
fn a_manifest_that_a_power_cut_has_lost_is_written_again_even_with_no_api() {
    for (more, swapped, lost) in [(LONE, 2, ApiServer), (LONE, 1, Etcd), ("{}", 2, ApiServer)] {
        let (sim, new) = after_power_cut(more, swapped);
        sim.world().nodes.get_mut("cp1").unwrap().files.remove(&manifest(lost));
        sim.world().restart_kubelet("cp1");
        assert_eq!(
            upgrade(&sim, &new)[..2],
            [format!("cp1 write {}", manifest(lost)), "cp1 start the new kubelet".into()]
        );
    }
}

#[test]
fn torn_files_and_programs_are_put_back_before_anything_else() {
    let (sim, new) = after_power_cut("{}", 1);
    set_fact(&sim, "cp1", "torn", "/etc/kubernetes/pki/apiserver.crt\n/etc/kubernetes/pki/apiserver.key");
    set_fact(&sim, "cp2", "lost-kubeadm", "yes");
    set_fact(&sim, "cp1", "unmoved-socket", "unix:///run/c.sock");
    let steps = upgrade(&sim, &new);
    assert_eq!(steps[0], "cp1 put back 2 files that kubeadm left torn");
    assert_eq!(steps[1], "cp1 write /var/lib/kubelet/instance-config.yaml");
    let position = |step: &str| steps.iter().position(|it| it.starts_with(step)).unwrap();
    assert!(position("cp2 run the prepare hook") < position("cp1 run kubeadm"));
}

#[test]
fn an_etcd_that_crashes_with_its_new_manifest_is_mended_from_the_file() {
    let (sim, new) = after_power_cut("{}", 1);
    sim.world().edit("cp1", &manifest(Etcd), |text| text.replace("/etc/kubernetes/pki/etcd/peer.crt", CRASHING_FILE));
    set_fact(&sim, "cp1", "swapped", &manifest(Etcd));
    assert!(upgrade(&sim, &new).contains(&format!("cp1 write {}", manifest(Etcd))));
}

#[test]
fn a_pod_that_kubeadm_has_not_reached_is_waited_for_and_keeps_its_manifest() {
    let (sim, new) = after_power_cut("{}", 0);
    sim.world().nodes.get_mut("cp2").unwrap().processes.remove(&Etcd);
    let plan = preview(&sim, &new);
    assert_eq!(codes(&plan, Severity::Error), [""; 0]);
    let steps: Vec<String> = plan.tasks().flat_map(|task| &task.actions).map(ToString::to_string).collect();
    assert!(steps.contains(&"check etcd".into()) && steps.iter().all(|it| it.starts_with("check")), "{steps:?}");
}
