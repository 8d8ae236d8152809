//! What stands between a plan and the nodes: the lock, the refusals, the question and the checker of plans.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use burgee::execute::Event::Started;
use burgee::plan::{API_DOWN, Saved};
use burgee::run::{Error, Event, Refusal, RenewCerts};
use burgee::source::Origin;

use super::drains::draining;
use super::*;

const SAFE: &str = "components: {kubelet: {config: {maxPods: 42}}}";
const TWO_RISKS: &str = "components: {kube-apiserver: {flags: {service-account-issuer: 'https://new'}}}\n\
                         pools: {a: {taints: ['a=b:NoExecute']}}";

fn risks(codes: &[&'static str]) -> Refusal {
    Refusal::Risks(codes.iter().copied().collect())
}

/// Of an `apply` that must be refused with no question and no change.
fn refusal(sim: &Sim, resolved: &Resolved, policy: Policy) -> Refusal {
    let policy = Policy { ask: &|_| panic!("a refused plan was put to the operator"), ..policy };
    let ending = carry_out(Apply::default(), sim, resolved, &policy).ending;
    assert_eq!(sim.world().log, [""; 0]);
    let Ending::Refused(refusal) = ending else { panic!("{ending:?}") };
    refusal
}

/// Of a run that must not begin.
fn error(operation: impl Operation, sim: &Sim, resolved: &Resolved, skipped: &[&str], policy: &Policy) -> Error {
    let result = run::carry_out(operation, resolved, &scope(resolved, skipped), sim, policy, &|_| {});
    assert_eq!(sim.world().log, [""; 0]);
    result.map(|outcome| outcome.ending).unwrap_err()
}

/// Applies [`SAFE`], and calls `then` as cp1's change is being confirmed.
fn interrupted(sim: &Sim, policy: &Policy, then: impl Fn() + Sync) -> Ending {
    let watch = |event: Event| {
        if matches!(event, Event::Step(_, Started { node: "cp1", action }) if action.to_string() == "confirm") {
            then();
        }
    };
    let wanted = file(SAFE);
    let outcome = run::carry_out(Apply::default(), &wanted, &scope(&wanted, &[]), sim, policy, &watch).unwrap();
    let log = sim.world().log.clone();
    assert!(log.contains(&"cp1 confirm".into()) && log.iter().all(|entry| entry.starts_with("cp1 ")), "{log:?}");
    outcome.ending
}

/// Drains w1, and then plans `second`, none of which may be carried out.
fn stop_before(second: Plan) -> Stop {
    let (sim, first) = (plain(), Plan { stages: draining(&["w1"]), later: draining(&["w2"]), ..Plan::default() });
    let ending = carry_out(Given(vec![first, second]), &sim, &file("{}"), &allowing(&[])).ending;
    let log = sim.world().log.clone();
    assert!(log.contains(&"w1 drain".into()) && log.iter().all(|entry| entry.starts_with("w1 ")), "{log:?}");
    let Ending::Stopped(stop) = ending else { panic!("{ending:?}") };
    stop
}

#[test]
fn a_plan_is_refused_until_each_of_its_risks_is_allowed() {
    let (sim, wanted) = (plain(), file(TWO_RISKS));
    assert_eq!(refusal(&sim, &wanted, allowing(&[])), risks(&["evicting-taint", "issuer-replaced"]));
    assert_eq!(refusal(&sim, &wanted, allowing(&["evicting-taint", "etcd-quorum"])), risks(&["issuer-replaced"]));
    assert_finished(carry_out(Apply::default(), &sim, &wanted, &allowing(&["evicting-taint", "issuer-replaced"])));
    assert!(plan_of(&sim, &wanted).is_empty());
}

#[test]
fn no_error_can_be_allowed_and_no_risk_ignored() {
    assert_eq!(refusal(&plain(), &file("kubernetes: 1.33.5"), allowing(&["version-differs"])), Refusal::Errors);
    let ignoring = file(&format!("{TWO_RISKS}\nignore: {{issuer-replaced: we know}}"));
    assert_eq!(refusal(&plain(), &ignoring, allowing(&["evicting-taint"])), risks(&["issuer-replaced"]));
}

#[test]
fn every_operation_leaves_out_an_ignored_note() {
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    let is_noted = |settings: &str| {
        let wanted = file(settings);
        let plan = run::plan(RenewCerts, &wanted, &scope(&wanted, &[]), &sim).unwrap();
        codes(&plan, Severity::Note).contains(&"etcd-restart")
    };
    assert_eq!(["{}", "ignore: {etcd-restart: we know}"].map(is_noted), [true, false]);
}

#[test]
fn a_round_without_the_api_stops_the_run_though_its_note_is_ignored() {
    let first = Plan { stages: draining(&["w1"]), later: draining(&["w2"]), ..Plan::default() };
    let blind = Plan { findings: vec![API_DOWN.note(&Origin::default(), "none answers")], ..Plan::default() };
    let wanted = file("ignore: {api-down: we know}");
    let ending = carry_out(Given(vec![first, blind]), &plain(), &wanted, &allowing(&[])).ending;
    assert!(matches!(ending, Ending::Stopped(Stop::ApiDown)), "{ending:?}");
}

#[test]
fn a_risk_that_only_a_later_round_finds_stops_the_run_there() {
    let findings = vec![RISKS[0].warning(&Origin::default(), "it was not foreseen")];
    let stop = stop_before(Plan { stages: draining(&["w2"]), findings, ..Plan::default() });
    assert!(matches!(&stop, Stop::Refused(refusal) if *refusal == risks(&[RISKS[0].name])), "{stop:?}");
}

#[test]
fn a_declined_plan_changes_nothing_and_frees_the_lock() {
    let (sim, wanted) = (plain(), file(SAFE));
    let ending = carry_out(Apply::default(), &sim, &wanted, &Policy { ask: &|_| Ok(false), ..allowing(&[]) }).ending;
    assert!(matches!(ending, Ending::Declined), "{ending:?}");
    assert_eq!(sim.world().log, [""; 0]);
    apply(&sim, &wanted);
}

#[test]
fn a_plan_that_cannot_be_shown_or_asked_about_is_not_carried_out() {
    let closed = || Error::Terminal { message: "it is closed".into(), hint: None };
    let unshown = Policy { show: &|_| Err(closed()), ..allowing(&[]) };
    let unasked = Policy { ask: &|_| Err(closed()), ..allowing(&[]) };
    for policy in [&unshown, &unasked] {
        assert_eq!(error(Apply::default(), &plain(), &file(SAFE), &[], policy).to_string(), "it is closed");
    }
}

#[test]
fn the_question_is_asked_once_for_all_rounds_and_not_about_nothing() {
    let (wanted, questions) = (file("{}"), Cell::new(0));
    let ask = |_: &Plan| {
        questions.set(questions.get() + 1);
        Ok(true)
    };
    let (sim, policy) = (Sim::new(World::bare(&wanted)), Policy { ask: &ask, ..allowing(&[]) });
    let created = carry_out(Apply::creating(), &sim, &wanted, &policy);
    assert!(matches!(created.ending, Ending::Applied(_)) && !created.later.is_empty(), "{:?}", created.ending);
    let again = carry_out(Apply::default(), &sim, &wanted, &policy).ending;
    assert!(matches!(again, Ending::Unchanged), "{again:?}");
    assert_eq!(questions.get(), 1);
}

#[test]
fn a_lock_that_is_lost_halfway_lets_no_further_node_change() {
    let sim = plain();
    let ending = interrupted(&sim, &allowing(&[]), || sim.world().cut.extend(["cp3".to_owned()]));
    let Ending::Stopped(Stop::Failed(failures)) = ending else { panic!("{ending:?}") };
    assert_eq!(failures[0].reason, "the lock on cp3 was lost");
}

#[test]
fn a_run_that_is_told_to_stop_finishes_only_the_node_in_hand() {
    let (sim, stop) = (plain(), AtomicBool::new(false));
    let ending = interrupted(&sim, &Policy { stop: &stop, ..allowing(&[]) }, || stop.store(true, Ordering::Relaxed));
    assert!(matches!(ending, Ending::Stopped(Stop::Asked(1))), "{ending:?}");
}

#[test]
fn the_lock_needs_more_than_half_of_the_control_plane() {
    let (sim, three) = (plain(), file(SAFE));
    let two = file(&format!("{SAFE}\ncontrolPlane: {{nodes: {{cp3: null}}}}"));
    assert!(matches!(error(Apply::default(), &sim, &three, &["cp2", "cp3"], &allowing_all()), Error::Minority));
    assert!(matches!(error(Apply::default(), &sim, &two, &["cp2"], &allowing_all()), Error::Minority));
    assert!(!plan_in(&sim, &three, &scope(&three, &["cp2", "cp3"])).is_empty(), "a plan needs no lock");

    // A node that is dead counts until it is skipped.
    sim.world().cut.insert("cp3".into());
    let dead = error(Apply::default(), &sim, &three, &[], &allowing_all());
    assert!(matches!(&dead, Error::Nodes(errors) if errors[0].node == "cp3"), "{dead}");
    assert_finished(carry_out_in(Apply::default(), &sim, &three, &scope(&three, &["cp3"]), &allowing_all()));
    assert!(sim.world().log.contains(&"cp2 confirm".into()));
}

#[test]
fn a_saved_plan_is_carried_out_only_while_it_is_the_plan_or_by_consent() {
    let (sim, wanted) = (plain(), file(SAFE));
    let saved = Saved::parse(plan_of(&sim, &wanted).to_json().to_string().as_bytes()).unwrap();
    let holding = |allowed: &[&'static str]| Policy { saved: Some(&saved), ..allowing(allowed) };
    assert_eq!(refusal(&sim, &file(&SAFE.replace("42", "43")), holding(&[])), risks(&["stale-plan"]));

    let edited = Sim::new(sim.world().clone());
    edited.world().edit("w2", "/etc/default/kubelet", |_| "# edited\n".into());
    assert_eq!(refusal(&edited, &wanted, holding(&[])), risks(&["stale-plan"]));

    for (sim, policy) in [(&sim, holding(&[])), (&edited, holding(&["stale-plan"]))] {
        let ending = carry_out(Apply::default(), sim, &wanted, &policy).ending;
        assert!(matches!(ending, Ending::Applied(_)), "{ending:?}");
    }
}

#[test]
fn a_plan_that_breaks_an_invariant_is_neither_shown_nor_carried_out_in_any_round() {
    let never_uncordoned = || {
        let mut stages = draining(&["w2"]);
        stages[0][0].actions.pop();
        Plan { stages, ..Plan::default() }
    };
    let (sim, wanted) = (plain(), file("{}"));
    let unshown = Policy { show: &|_| panic!("a faulty plan was shown"), ..allowing_all() };
    let first = error(Given(vec![never_uncordoned()]), &sim, &wanted, &[], &unshown);
    assert!(first.to_string().contains("w2") && first.hint().unwrap().contains("a fault in burgee"), "{first}");

    let read_only = run::plan(Given(vec![never_uncordoned()]), &wanted, &scope(&wanted, &[]), &sim);
    assert!(matches!(read_only, Err(Error::FaultyPlan(_))));
    assert!(matches!(stop_before(never_uncordoned()), Stop::Unplanned(Error::FaultyPlan(_))));
}
