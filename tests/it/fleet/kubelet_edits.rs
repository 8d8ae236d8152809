//! A kubelet whose config file was edited after it started.

use burgee::catalog::Component::Kubelet;

use super::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";

fn on_w1(config: &str) -> Resolved {
    file(&format!("pools: {{a: {{components: {{kubelet: {{config: {{{config}}}}}}}}}}}"))
}

fn edited(sim: Sim, lines: &str) -> Sim {
    sim.world().edit("w1", CONFIG, |text| format!("{text}{lines}\n"));
    sim
}

#[test]
fn an_edit_that_the_file_repeats_is_judged_as_the_change_that_it_is() {
    let sim = edited(plain(), "cpuManagerPolicy: static\nreservedSystemCPUs: '0'");
    let wanted = on_w1("cpuManagerPolicy: static, reservedSystemCPUs: '0'");
    let plan = plan_of(&sim, &wanted);
    assert_eq!(changed(&plan), ["w1 kubelet /cpuManagerPolicy", "w1 kubelet /reservedSystemCPUs"]);
    assert_eq!(codes(&plan, Severity::Warning), ["resource-policy-changed"]);
    apply(&sim, &wanted);
    assert!(sim.world().log.contains(&"w1 drain".into()));
    assert!(sim.world().nodes["w1"].processes[&Kubelet].source.contains("cpuManagerPolicy: static"));
}

#[test]
fn what_a_kubelet_fills_in_itself_is_no_difference() {
    assert_eq!(changed(&plan_of(&edited(plain(), "# a remark"), &file("{}"))), ["w1 kubelet process"]);
}

#[test]
fn an_edit_that_never_ran_is_taken_out_with_no_risk_and_no_drain() {
    let sim = edited(plain(), "cpuManagerPolicy: static");
    assert_eq!(codes(&plan_of(&sim, &file("{}")), Severity::Warning), [""; 0]);
    apply(&sim, &file("{}"));
    assert!(
        !sim.world().log.contains(&"w1 drain".into()) && !sim.world().nodes["w1"].text(CONFIG).contains("static\n")
    );
}

#[test]
fn a_revert_goes_back_to_what_ran() {
    for edit in ["podsPerCore: 9", "[not a mapping"] {
        let (sim, ran) = (plain(), on_w1("maxPods: 50, evictionHard: {memory.available: 1Gi}"));
        apply(&sim, &ran);
        let sim = edited(Sim::new(sim.world().without_burgee()), edit);
        apply(&sim, &on_w1("maxPods: 60"));
        let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "w1 restart");
        let mut world = cut.unwrap().without_burgee();
        world.pass_time();
        assert_eq!(changed(&plan_of(&Sim::new(world), &ran)), [""; 0], "{edit}");
    }
}

#[test]
fn a_kubelet_that_does_not_answer_is_a_risk() {
    let (sim, closed) = (plain(), on_w1("enableDebuggingHandlers: false"));
    apply(&sim, &closed);
    assert_eq!(codes(&plan_of(&edited(sim, "maxPods: 9"), &closed), Severity::Warning), ["kubelet-config-unknown"]);
}
