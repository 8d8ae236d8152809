//! The kubelet's settings in which kubeadm or the container runtime has the last word.

use burgee::catalog::Component::Kubelet;

use super::changes::runs_with;
use super::*;

const INSTANCE: &str = "/var/lib/kubelet/instance-config.yaml";
const CRIO: &str = "unix:///run/crio/crio.sock";

fn on_w1(config: &str) -> String {
    format!("pools: {{a: {{components: {{kubelet: {{config: {{{config}}}}}}}}}}}\n")
}

fn with_drivers(runtime: &'static str, pods: &'static str) -> Sim {
    let sim = plain();
    sim.world().nodes.get_mut("w1").unwrap().cgroup_drivers = Some((runtime, pods));
    sim
}

#[test]
fn a_written_socket_beats_kubeadms_flag() {
    const ANNOTATION: &str = "kubeadm.alpha.kubernetes.io/cri-socket";
    let sim = plain();
    sim.world().api.nodes.get_mut("w1").unwrap()["metadata"]["annotations"][ANNOTATION] = "unix:///run/c.sock".into();
    assert!(plan_of(&sim, &file(&on_w1("containerRuntimeEndpoint: 'unix:///var/run/c.sock'"))).is_empty());

    apply(&sim, &file(&on_w1(&format!("containerRuntimeEndpoint: '{CRIO}'"))));
    assert!(runs_with(&sim, "w1", Kubelet, &format!("--container-runtime-endpoint={CRIO}")));
    let world = sim.world();
    assert!(world.nodes["w1"].text("/var/lib/kubelet/kubeadm-flags.env").contains(CRIO));
    assert!(
        world.api.nodes["w1"]["metadata"]["annotations"][ANNOTATION] == CRIO && world.log.contains(&"w1 drain".into())
    );
}

#[test]
fn the_file_that_an_upgrade_lays_over_the_config_has_the_written_socket() {
    const NEWER: &str = "kubernetes: 1.34.3\n";
    for has_file in [true, false] {
        let sim = Sim::new(World::new(&file(NEWER)));
        if has_file {
            sim.world().edit("w1", INSTANCE, |_| "containerRuntimeEndpoint: \"unix:///run/c.sock\"\n".into());
        }
        apply(&sim, &file(&format!("{NEWER}{}", on_w1(&format!("containerRuntimeEndpoint: '{CRIO}'")))));
        let kept = document(INSTANCE, sim.world().nodes["w1"].text(INSTANCE).as_bytes()).unwrap();
        assert_eq!(kept.text_at("/containerRuntimeEndpoint"), Some(CRIO));
        assert!(!sim.world().nodes["w2"].files.contains_key(INSTANCE));
    }
}

#[test]
fn a_driver_that_the_runtime_overrules_is_an_error_at_its_line() {
    for (runtime, written) in [("systemd", "cgroupfs"), ("cgroupfs", "systemd")] {
        let plan = plan_of(&with_drivers(runtime, runtime), &file(&on_w1(&format!("cgroupDriver: {written}"))));
        let [error] = &plan.findings[..] else { panic!("{:#?}", plan.findings) };
        assert!(error.is_error() && error.origin.is_written() && error.message.contains(&format!("takes `{runtime}`")));
    }
}

#[test]
fn a_driver_is_a_risk_only_where_the_pods_get_another() {
    let (agreeing, wanted) = (with_drivers("cgroupfs", "cgroupfs"), file(&on_w1("cgroupDriver: cgroupfs")));
    assert!(plan_of(&agreeing, &wanted).findings.is_empty());
    apply(&agreeing, &wanted);
    assert!(!agreeing.world().log.contains(&"w1 drain".into()));

    let unasked = file(&on_w1("cgroupDriver: cgroupfs, featureGates: {KubeletCgroupDriverFromCRI: false}"));
    for (sim, wanted) in [
        (plain(), &wanted),
        (with_drivers("cgroupfs", "systemd"), &wanted),
        (with_drivers("systemd", "systemd"), &unasked),
    ] {
        let plan = plan_of(&sim, wanted);
        assert_eq!(
            (codes(&plan, Severity::Error), codes(&plan, Severity::Warning)),
            (vec![], vec!["cgroup-driver-changed"])
        );
    }
}

#[test]
fn another_spelling_of_the_socket_drains_nothing() {
    const NEWER: &str = "kubernetes: 1.34.3\n";
    let at =
        |folder| file(&format!("{NEWER}{}", on_w1(&format!("containerRuntimeEndpoint: 'unix://{folder}/c.sock'"))));
    let sim = Sim::new(World::new(&at("/var/run")));
    apply(&sim, &at("/var/run"));
    let sim = Sim::new(sim.world().without_burgee());
    apply(&sim, &at("/run"));
    assert!(!sim.world().log.contains(&"w1 drain".into()));
}
