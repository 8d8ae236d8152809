//! The files that flags name, where only the nodes have them.

use std::sync::{Arc, Mutex};

use burgee::catalog::Component::ApiServer;
use burgee::finding::Severity::{Error, Note, Warning};
use burgee::plan::Saved;
use burgee::remote::{self, Call, Output, Session};
use burgee::run::RenewCerts;

use super::*;

const PATH: &str = "/etc/kubernetes/pki/audit.yaml";
const AUDIT: &str = "audit-policy-file: /etc/kubernetes/pki/audit.yaml, audit-log-path: '-'";
const GOOD: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n";
const RETIRED: &str = "kind: Policy\napiVersion: audit.k8s.io/v1beta1\nrules: [{level: Metadata}]\n";

fn api(flags: &str) -> String {
    format!("components: {{kube-apiserver: {{flags: {{{flags}}}}}}}")
}

/// As it has been since before any process started.
fn put(sim: &Sim, nodes: &[&str], path: &str, content: &str) {
    for node in nodes {
        sim.world().nodes.get_mut(*node).unwrap().put(path, content.into(), 0o644, 0);
    }
}

/// A cluster that keeps an audit log, and whose policy on cp2 has then been replaced.
fn auditing(on_cp2: &str) -> Sim {
    start_auditing(plain(), on_cp2)
}

fn start_auditing(sim: Sim, on_cp2: &str) -> Sim {
    put(&sim, &["cp1", "cp2", "cp3"], PATH, GOOD);
    apply(&sim, &file(&api(AUDIT)));
    put(&sim, &["cp2"], PATH, on_cp2);
    sim
}

fn only<'a>(plan: &'a Plan, code: &str) -> &'a Finding {
    let found: Vec<&Finding> = plan.findings.iter().filter(|it| it.code.name == code).collect();
    assert_eq!(found.len(), 1, "{:#}", plan.to_json());
    found[0]
}

#[test]
fn a_fault_on_a_node_refuses_the_restart_that_would_meet_it() {
    let (sim, wanted) = (auditing(RETIRED), format!("{AUDIT}, v: 2"));
    let plan = plan_of(&sim, &file(&api(&wanted)));
    let finding = only(&plan, "wrong-kind");
    assert_eq!((finding.severity, finding.nodes.join(" ")), (Error, "cp2".to_owned()));
    assert_eq!(finding.origin.place.as_ref().unwrap().to_string(), format!("{PATH}:2"));
    assert!(finding.message.starts_with(&format!("in the node's {PATH}: ")), "{}", finding.message);

    let ignoring = plan_of(&sim, &file(&format!("{}\nignore: {{wrong-kind: known}}", api(&wanted))));
    assert_eq!((codes(&ignoring, Error), codes(&ignoring, Warning)), (vec![], vec![]));
}

#[test]
fn it_stops_no_other_change_and_no_repair() {
    let sim = auditing(RETIRED);
    let unchanged = plan_of(&sim, &file(&api(AUDIT)));
    assert!(unchanged.is_empty() && only(&unchanged, "wrong-kind").severity == Note);

    let unrelated = format!("{}\npools: {{a: {{components: {{kubelet: {{config: {{maxPods: 50}}}}}}}}}}", api(AUDIT));
    assert_finished(carry_out(Apply::default(), &sim, &file(&unrelated), &allowing(&[])));

    sim.world().nodes.get_mut("cp2").unwrap().processes.remove(&ApiServer);
    let repair = plan_of(&sim, &file(&unrelated));
    assert!(!repair.is_empty() && only(&repair, "wrong-kind").severity == Note);
}

#[test]
fn a_file_that_is_gone_is_reported_once() {
    let sim = auditing(GOOD);
    sim.world().nodes.get_mut("cp2").unwrap().files.remove(PATH);
    assert_eq!(only(&plan_of(&sim, &file(&api(AUDIT))), "file-absent").severity, Note);
    let restarting = plan_of(&sim, &file(&api(&format!("{AUDIT}, v: 2"))));
    assert_eq!(codes(&restarting, Error), ["missing-path"]);
    assert!(!codes(&restarting, Note).contains(&"file-absent"));
}

#[test]
fn a_renewal_does_not_restart_a_server_into_a_faulty_or_absent_file() {
    let sim = start_auditing(Sim::new(World::new(&file("{}")).with_certificates()), GOOD);
    let errors = |flags: &str| {
        let resolved = file(&api(flags));
        codes(&run::plan(RenewCerts, &resolved, &scope(&resolved, &[]), &sim).unwrap(), Error)
    };
    assert_eq!(errors(AUDIT), [""; 0]);
    // A flag that has not been applied is not what the server restarts with.
    assert_eq!(errors(&AUDIT.replace("audit.yaml", "later.yaml")), [""; 0]);
    put(&sim, &["cp2"], PATH, RETIRED);
    assert_eq!(errors(AUDIT), ["wrong-kind"]);
    sim.world().nodes.get_mut("cp2").unwrap().files.remove(PATH);
    assert_eq!(errors(AUDIT), ["file-absent"]);
}

#[test]
fn text_without_effect_refuses_only_the_change_that_first_names_its_file() {
    let two_documents = format!("{GOOD}---\n{GOOD}");
    let later_change = plan_of(&auditing(&two_documents), &file(&api(&format!("{AUDIT}, v: 2"))));
    assert_eq!(only(&later_change, "ignored-setting").severity, Note);

    let sim = plain();
    put(&sim, &["cp1", "cp2", "cp3"], PATH, &two_documents);
    assert_eq!(only(&plan_of(&sim, &file(&api(AUDIT))), "ignored-setting").severity, Error);
}

#[test]
fn a_dropped_field_refuses_a_restart_only_if_the_server_cannot_do_without_it() {
    let wanted = file(&api(&format!("{AUDIT}, v: 2")));
    let rows = [
        ("level: Metadata, verb: [get]", "unknown-field", Note),
        ("level: None, level: Metadata", "duplicate-key", Note),
        ("levle: Metadata", "unknown-field", Error),
    ];
    let found = rows.map(|(rule, code, _)| {
        let sim = auditing(&GOOD.replace("level: Metadata", rule));
        (rule, code, only(&plan_of(&sim, &wanted), code).severity)
    });
    assert_eq!(found, rows);
}

#[test]
fn a_server_that_is_down_on_its_audit_policy_has_no_log_to_lose() {
    let is_at_risk = |policy: Option<&str>, is_down: bool| {
        let sim = auditing(policy.unwrap_or(GOOD));
        if policy.is_none() {
            sim.world().nodes.get_mut("cp2").unwrap().files.remove(PATH);
        }
        if is_down {
            sim.world().nodes.get_mut("cp2").unwrap().processes.remove(&ApiServer);
        }
        let plan = plan_of(&sim, &file("{}"));
        plan.findings.iter().any(|it| it.code.name == "audit-log-off" && it.nodes.iter().any(|node| node == "cp2"))
    };
    assert_eq!([None, Some(RETIRED), Some(GOOD)].map(|policy| is_at_risk(policy, true)), [false, false, true]);
    assert!(is_at_risk(None, false));
}

#[test]
fn a_file_that_burgee_cannot_parse_may_be_ignored() {
    let (sim, wanted) = (auditing("rules: ["), api(&format!("{AUDIT}, v: 2")));
    assert_eq!(codes(&plan_of(&sim, &file(&wanted)), Error), ["malformed"]);
    assert_eq!(codes(&plan_of(&sim, &file(&format!("{wanted}\nignore: {{malformed: known}}"))), Error), [""; 0]);
}

#[test]
fn a_node_does_not_join_with_a_faulty_file_of_its_own_or_of_its_peers() {
    let resolved = file(&api(AUDIT));
    for (holders, content, expected) in [
        (&["cp1", "cp2", "cp3"][..], RETIRED, &["wrong-kind"][..]),
        (&["cp1", "cp2"], RETIRED, &["wrong-kind"]),
        (&["cp1", "cp2"], GOOD, &[]),
    ] {
        let mut world = World::new(&resolved);
        world.strip("cp3");
        let sim = Sim::new(world);
        put(&sim, holders, PATH, content);
        assert_eq!(codes(&plan_of(&sim, &resolved), Error), expected, "{holders:?} {content}");
    }
}

#[test]
fn what_is_opened_is_in_no_output_and_in_no_digest() {
    let (sim, wanted) = (auditing(GOOD), file(&api(&format!("{AUDIT}, v: 2"))));
    let saved = Saved::parse(plan_of(&sim, &wanted).to_json().to_string().as_bytes()).unwrap();
    put(&sim, &["cp2"], PATH, &format!("{GOOD}# A comment.\n"));
    assert!(saved.check(&plan_of(&sim, &wanted)).is_none());

    put(&sim, &["cp2"], PATH, "{kind: Policy, apiVersion: audit.k8s.io/v1beta1, metadata: {name: hunter2}}");
    let plan = plan_of(&sim, &wanted);
    let said = format!("{}{}", plan.to_json(), burgee::report::to_text(&plan.findings));
    assert!(said.contains(PATH) && !codes(&plan, Error).is_empty() && !said.contains("hunter2"), "{said}");
}

/// Passes each call on, and keeps those that only open files.
struct Counting<T>(T, Arc<Mutex<Vec<String>>>);

impl Transport for Counting<&Sim> {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, remote::Error> {
        Ok(Box::new(Counting(self.0.connect(target)?, Arc::clone(&self.1))))
    }
}

impl Session for Counting<Box<dyn Session>> {
    fn run(&self, call: &Call) -> Result<Output, remote::Error> {
        if call.args.first().is_some_and(|request| request.starts_with("open:")) {
            self.1.lock().unwrap().push(call.args.join(" "));
        }
        self.0.run(call)
    }

    fn lock(&self, holder: &str) -> Result<(), remote::Error> {
        self.0.lock(holder)
    }

    fn is_alive(&self) -> bool {
        self.0.is_alive()
    }
}

#[test]
fn a_node_is_asked_again_only_for_a_file_that_another_names() {
    const ADMISSION: &str = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\n\
                             plugins: [{name: PodSecurity, path: /etc/kubernetes/pki/pods.yaml}]\n";
    let sim = auditing(GOOD);
    let planned = |flags: &str| {
        let counting = Counting(&sim, Arc::default());
        let errors = codes(&plan_of(&counting, &file(&api(flags))), Error);
        (errors, counting.1.lock().unwrap().clone())
    };
    assert_eq!(planned(AUDIT), (vec![], vec![]));

    put(&sim, &["cp1", "cp2", "cp3"], "/etc/kubernetes/pki/admission.yaml", ADMISSION);
    let flags = format!("{AUDIT}, admission-control-config-file: /etc/kubernetes/pki/admission.yaml");
    assert_eq!(planned(&flags), (vec!["file-absent"], vec!["open:/etc/kubernetes/pki/pods.yaml".to_owned(); 3]));
}
