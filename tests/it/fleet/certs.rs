//! Certificates, their names and the endpoint, on the simulated fleet.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::catalog::Component::{self, Etcd};
use burgee::plan::{CertificateStep, TIMER_PATH};
use burgee::run::{ApproveCerts, RenewCerts};
use serde_json::json;

use super::sim::pki::{self, BALANCER, DAY, KUBELET_CLIENT, KUBELET_CONF, KUBELET_SERVING, PKI};
use super::*;
use crate::support::Folder;

const SMALL: &str = "pools: {b: null}\n";
const ALONE: &str = "pools: {b: null}\ncontrolPlane: {nodes: {cp2: null, cp3: null}}\n";
const NEW: &str = "https://api.example.com:6443";

fn with(base: &str, settings: &str) -> Resolved {
    file(&format!("{base}{settings}"))
}

fn cluster(base: &str) -> Sim {
    Sim::new(World::new(&file(base)).with_certificates())
}

fn end_in(sim: &Sim, node: &str, path: &str, days: i64) {
    let mut world = sim.world();
    let end = world.clock as i64 + days * DAY;
    world.nodes.get_mut(node).unwrap().set_end(path, end);
}

/// Carries the plan out unless it is refused.
fn renew(sim: &Sim, resolved: &Resolved, skipped: &[&str]) -> Plan {
    let Outcome { first, ending, .. } =
        carry_out_in(RenewCerts, sim, resolved, &scope(resolved, skipped), &allowing(&[]));
    assert!(matches!(ending, Ending::Applied(_) | Ending::Unchanged | Ending::Refused(_)), "{ending:?}");
    first
}

/// The leaves that have less than 360 days left, as "node path".
fn not_renewed(sim: &Sim) -> Vec<String> {
    let world = sim.world();
    let of = |node: &sim::Node| {
        let is_old = |path: &String| node.certificate(path).unwrap().not_after < world.clock as i64 + 360 * DAY;
        node.leaves().into_iter().filter(is_old).map(|path| format!("{} {path}", node.name)).collect::<Vec<_>>()
    };
    world.nodes.values().flat_map(of).collect()
}

fn expire_all(sim: &Sim) {
    let nodes = sim.world().nodes.clone();
    nodes.values().for_each(|node| node.leaves().iter().for_each(|path| end_in(sim, &node.name, path, -1)));
}

fn messages(plan: &Plan, code: &str) -> Vec<String> {
    let of_code = plan.findings.iter().filter(|finding| finding.code.name == code);
    of_code.map(|finding| format!("{} {}", finding.nodes.join(","), finding.message)).collect()
}

#[test]
fn a_plan_tells_of_an_end_within_30_days_and_stays_empty() {
    let (sim, resolved) = (cluster(ALONE), file(ALONE));
    end_in(&sim, "cp1", &format!("{PKI}/etcd/peer.crt"), 31);
    end_in(&sim, "w1", KUBELET_SERVING, -1);
    assert_eq!(messages(&plan_of(&sim, &resolved), "certificate-expiring"), [""; 0]);
    end_in(&sim, "cp1", "/etc/kubernetes/admin.conf", 29);
    end_in(&sim, "w1", KUBELET_CLIENT, -2);
    let plan = plan_of(&sim, &resolved);
    assert!(plan.is_empty() && plan.findings.iter().all(|finding| finding.severity == Severity::Note));
    let expected = [
        "cp1 the certificate `admin.conf` expires on 2023-12-13",
        "w1 the certificate `kubelet-client` expired on 2023-11-12",
    ];
    assert_eq!(messages(&plan, "certificate-expiring"), expected);
}

#[test]
fn renewal_restarts_one_node_at_a_time_and_leaves_only_what_rotates() {
    let (sim, began) = (cluster(SMALL), 1_700_000_000);
    let plan = renew(&sim, &with(SMALL, "certSANs: [not-yet-applied.example.com]"), &[]);
    assert!(plan.stages.iter().all(|stage| stage.len() == 1));
    assert_eq!(not_renewed(&sim), ["cp1", "cp2", "cp3", "w1"].map(|node| format!("{node} {KUBELET_CLIENT}")));
    assert!(sim.world().nodes.values().flat_map(|node| node.processes.values()).all(|it| it.started > began));
    for task in plan.tasks().filter(|task| task.node.starts_with("cp")) {
        assert_eq!(task.actions[0].to_string(), "check etcd on 2 of the other nodes");
        assert_eq!(task.actions.iter().filter(|action| action.to_string().ends_with("is served")).count(), 3);
    }
    assert!(plan_of(&sim, &file(SMALL)).is_empty());
}

#[test]
fn renewal_does_not_cost_the_quorum() {
    let sim = cluster(SMALL);
    assert_eq!(codes(&renew(&sim, &file(SMALL), &["cp3"]), Severity::Warning), ["etcd-quorum"]);
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn an_expired_cluster_comes_back_wherever_its_renewal_is_cut_off() {
    let (sim, resolved) = (cluster(SMALL), with(SMALL, "rollout: {timeout: 20s}"));
    expire_all(&sim);
    assert!(plan_of(&sim, &resolved).is_blind());
    renew(&sim, &resolved, &[]);
    assert_eq!((not_renewed(&sim), sim.world().pki.tokens), (vec![], 0));
    assert!(!sim.world().nodes.values().flat_map(|node| node.files.keys()).any(|path| path.contains("bootstrap")));

    for (step, world) in sim.history().iter().enumerate().step_by(4) {
        let mut world = world.without_burgee();
        if step % 8 == 0 {
            world.pass_time();
        }
        let again = Sim::new(world);
        renew(&again, &resolved, &[]);
        assert_eq!(not_renewed(&again), [""; 0], "after step {step}");
        assert!(again.world().nodes.values().all(|node| node.pending.is_none()));
    }
}

#[test]
fn what_cannot_be_signed_on_the_node_is_named() {
    let without = |keys: &[&str]| {
        let sim = cluster(ALONE);
        sim.world()
            .nodes
            .get_mut("cp1")
            .unwrap()
            .files
            .retain(|path, _| !keys.iter().any(|key| *path == format!("{PKI}/{key}")));
        sim
    };
    let external_ca = without(&["ca.key", "front-proxy-ca.key", "etcd/ca.key"]);
    assert_eq!(codes(&renew(&external_ca, &file(ALONE), &[]), Severity::Error), ["cannot-renew"]);
    for settings in ["certSANs: [api.example.com]", "endpoint: api.example.com", "certs: {autoRenew: monthly}"] {
        assert_eq!(
            codes(&plan_of(&external_ca, &with(ALONE, settings)), Severity::Error),
            ["cannot-renew"],
            "{settings}"
        );
    }

    let external_etcd = without(&["etcd/ca.key", "etcd/server.crt", "etcd/healthcheck-client.crt"]);
    let plan = renew(&external_etcd, &file(ALONE), &[]);
    assert_eq!(
        messages(&plan, "cannot-renew"),
        ["cp1 the node has no CA to sign apiserver-etcd-client, etcd-peer with"]
    );
    let restarts = plan.stages[0][0].restarts();
    assert!(!restarts.contains(&Etcd) && restarts.contains(&Component::ApiServer));

    let expired_ca = cluster(ALONE);
    end_in(&expired_ca, "cp1", &format!("{PKI}/ca.crt"), -1);
    assert_eq!(
        messages(&renew(&expired_ca, &file(ALONE), &[]), "cannot-renew"),
        [format!("cp1 the CA {PKI}/ca.crt has expired")]
    );
}

#[test]
fn names_come_and_go_without_a_restart() {
    let sim = cluster(SMALL);
    let has = |node: &str, name: &str| sim.world().nodes[node].api_names().contains(&name.to_owned());
    let added = with(SMALL, "certSANs: [a.example.com, '2001:db8:0::1']");
    assert!(plan_of(&sim, &added).tasks().all(|task| task.restarts().is_empty()));
    // A node that was away gets them later, though the stored configuration has them by then.
    assert!(apply_with(&sim, &added, &scope(&added, &["cp3"]), || {}).is_empty());
    assert!(has("cp2", "2001:db8::1") && !has("cp3", "a.example.com"));
    apply(&sim, &added);
    assert!(has("cp3", "a.example.com"));

    let fewer = with(SMALL, "certSANs: [a.example.com]");
    assert_eq!(codes(&plan_of(&sim, &fewer), Severity::Warning), [""; 0]);
    apply(&sim, &fewer);
    assert!(!has("cp1", "2001:db8::1") && has("cp1", "10.96.0.1") && has("cp1", "172.30.0.1"));
}

fn assert_points_at(sim: &Sim, url: &str) {
    let mut world = sim.world();
    assert_eq!(
        [world.nodes["cp1"].server("/etc/kubernetes/admin.conf"), world.nodes["w1"].server(KUBELET_CONF)],
        [url; 2]
    );
    assert_eq!(world.nodes["cp1"].server("/etc/kubernetes/scheduler.conf"), "https://172.30.0.11:6443");
    assert_eq!(world.pki.cluster_info, url);
    assert!(world.api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"].as_str().unwrap().contains(url));
    let stored = world.api.object("configmap", "kubeadm-config").clone();
    assert!(stored["data"].to_string().contains(&url["https://".len()..]));
    assert!(stored["metadata"]["annotations"]["burgee/endpoints"].is_null());
}

#[test]
fn an_endpoint_that_does_not_answer_changes_nothing() {
    let sim = cluster(ALONE);
    let settings = "endpoint: api.example.com\nrollout: {timeout: 1s}\ncomponents: {kubelet: {config: {maxPods: 90}}}";
    let failures = try_apply(&sim, &with(ALONE, settings));
    assert!(failures[0].reason.contains(&format!("does not answer at {NEW}")), "{failures:?}");
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn a_move_that_is_cut_off_at_any_step_can_be_finished_or_taken_back() {
    let (sim, old, new) = (cluster(ALONE), file(ALONE), with(ALONE, "endpoint: api.example.com:6443"));
    sim.world().pki.endpoints.push(NEW.into());
    apply(&sim, &new);
    assert_points_at(&sim, NEW);
    for (step, world) in sim.history().iter().enumerate() {
        let (resolved, url) = if step % 2 == 0 { (&new, NEW) } else { (&old, BALANCER) };
        let mut world = world.without_burgee();
        if step % 3 == 0 {
            world.pass_time();
        }
        let again = Sim::new(world);
        apply(&again, resolved);
        assert_points_at(&again, url);
    }
    // The old name stays for the kubeconfigs that people hold, and goes only with their consent.
    let plan = plan_of(&sim, &with(ALONE, "endpoint: api.example.com:6443\ncertSANs: [b.example.com]"));
    assert_eq!(messages(&plan, "san-dropped"), ["cp1 the API server's new certificate would lack 172.30.0.1"]);
}

#[test]
fn a_node_that_missed_a_move_follows_later_and_a_local_proxy_never() {
    let (sim, new) = (cluster("{}"), file("endpoint: api.example.com:6443"));
    sim.world().pki.endpoints.push(NEW.into());
    sim.world().nodes.get_mut("w2").unwrap().set(KUBELET_CONF, "https://localhost:6443\n".into());
    let without = scope(&new, &["w1"]);
    assert!(apply_with(&sim, &new, &without, || {}).is_empty());
    assert!(plan_in(&sim, &new, &without).is_empty());
    assert_eq!(sim.world().nodes["w1"].server(KUBELET_CONF), BALANCER);
    apply(&sim, &new);
    assert_points_at(&sim, NEW);
    assert_eq!(sim.world().nodes["w2"].server(KUBELET_CONF), "https://localhost:6443");
}

#[test]
fn the_timer_is_staggered_and_leaves_with_its_setting() {
    let sim = cluster(SMALL);
    apply(&sim, &with(SMALL, "certs: {autoRenew: monthly}"));
    let when = |node: &sim::Node| {
        node.text(TIMER_PATH).lines().find_map(|line| Some(line.strip_prefix("OnCalendar=*-*-")?[..2].to_owned()))
    };
    assert_eq!(sim.world().nodes.values().filter_map(when).collect::<Vec<_>>(), ["01", "04", "07"]);
    apply(&sim, &with(SMALL, "certs: {autoRenew: never}"));
    assert!(!sim.world().nodes.values().flat_map(|node| node.files.keys()).any(|path| path.contains("renew")));

    let head = "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.33.4\ncontrolPlane: {nodes: {a: {address: 192.0.2.1}}}\n";
    let findings = Folder::new().with("f", format!("{head}certs:\n  autoRenew: weekly\n  renew: true\n")).findings("f");
    assert_eq!(findings, ["error invalid-setting 7", "error unknown-field 8"]);
}

#[test]
fn only_a_request_that_matches_its_node_is_approved() {
    let (sim, resolved) = (cluster(ALONE), file(ALONE));
    let (w1, nodes, own) = ("system:node:w1", "system:nodes", ["w1", "172.30.0.14"]);
    let content = |name, group, names: &[&str]| json!({"spec": {"request": BASE64_STANDARD.encode(pki::request(name, group, names))}});
    let cases = [
        (json!({}), ""),
        (json!({"status": {"conditions": [{"type": "Denied"}]}}), ""),
        (json!({"spec": {"username": "deploy"}}), "comes from `deploy`"),
        (json!({"spec": {"groups": ["system:authenticated"]}}), "which is no node"),
        (json!({"spec": {"username": "system:node:w9"}}), "the file has no node `w9`"),
        (json!({"spec": {"usages": ["server auth", "client auth"]}}), "not a server's"),
        (json!({"spec": {"request": "bm90IFBFTQ=="}}), "cannot be read"),
        (content("system:node:cp1", nodes, &own), "its subject"),
        (content(w1, "system:masters", &own), "its subject"),
        (content(w1, nodes, &["w1", "172.30.0.11"]), "asks for 172.30.0.11"),
        (content(w1, nodes, &["w1", "kubernetes"]), "asks for kubernetes"),
        (content(w1, nodes, &[]), "names no host"),
    ];
    for (number, (difference, _)) in cases.iter().enumerate() {
        let mut request = json!({"metadata": {"name": format!("csr-{number}")}, "spec": {
            "signerName": "kubernetes.io/kubelet-serving", "username": w1, "groups": [nodes],
            "usages": ["digital signature", "server auth"]}});
        [&content(w1, nodes, &own), difference].into_iter().for_each(|part| json_patch::merge(&mut request, part));
        sim.world().pki.requests.push(request);
    }
    let Outcome { first: plan, ending, .. } = carry_out(ApproveCerts, &sim, &resolved, &allowing(&[]));
    assert!(matches!(ending, Ending::Applied(_)), "{ending:?}");
    let approved: Vec<bool> =
        sim.world().pki.requests.iter().map(|it| it["status"]["conditions"][0]["type"] == "Approved").collect();
    assert!(approved[0] && !approved[1..].contains(&true));
    let reasons = messages(&plan, "request-left");
    assert_eq!(reasons.len(), cases.len() - 2);
    reasons.iter().zip(&cases[2..]).for_each(|(reason, (_, expected))| assert!(reason.contains(expected), "{reason}"));
}

#[test]
fn a_kubelet_that_is_told_which_certificate_to_serve_keeps_it() {
    let sim = cluster(ALONE);
    sim.world().edit("w1", "/var/lib/kubelet/config.yaml", |text| format!("{text}tlsCertFile: {KUBELET_SERVING}\n"));
    renew(&sim, &file(ALONE), &[]);
    assert!(not_renewed(&sim).contains(&format!("w1 {KUBELET_SERVING}")));
    assert!(!sim.world().log.iter().any(|entry| entry.starts_with("w1 ")));
}

#[test]
fn apply_does_not_confirm_a_renewal_that_the_clients_have_not_read() {
    let sim = cluster(ALONE);
    renew(&sim, &file(ALONE), &[]);
    let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "cp1 renew").unwrap();
    let plan = plan_of(&Sim::new(cut.without_burgee()), &file(ALONE));
    assert_eq!(plan.stages[0][0].restarts(), [Component::ControllerManager, Component::Scheduler].into());
}

#[test]
fn a_renewal_does_not_confirm_a_change_that_was_to_restart_a_unit() {
    let cut_off = |restart: &str| {
        let settings = format!("{ALONE}files: [{{from: a, to: /etc/a, restart: [{restart}]}}]");
        let (sim, wanted) = (cluster(ALONE), file_with(&settings, &MemoryFiles::default().with("a", "one")));
        apply(&sim, &wanted);
        let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "cp1 write").unwrap();
        (Sim::new(cut.without_burgee()), wanted)
    };
    let (sim, wanted) = cut_off("agent.service");
    // The node knows of the unit, even where the file no longer names it.
    for resolved in [&wanted, &file(ALONE)] {
        let plan = renew(&sim, resolved, &[]);
        assert_eq!(codes(&plan, Severity::Error), ["change-pending"]);
        assert_eq!(messages(&plan, "change-pending"), ["cp1 an interrupted change is pending on the node"]);
    }
    assert_eq!(sim.world().log, [""; 0]);
    apply(&sim, &wanted);
    assert_eq!(codes(&renew(&sim, &wanted, &[]), Severity::Error), [""; 0]);

    let (sim, wanted) = cut_off("kube-scheduler");
    assert_eq!(codes(&renew(&sim, &wanted, &[]), Severity::Error), [""; 0]);
}

#[test]
fn a_renewal_speaks_to_the_kubeadm_that_is_there() {
    let (sim, resolved) = (cluster(ALONE), with(ALONE, "components: {etcd: {flags: {snapshot-count: 5000}}}"));
    sim.world().nodes.get_mut("cp1").unwrap().binaries = "1.30.3".parse().unwrap();
    let plan = renew(&sim, &resolved, &[]);
    let config = plan.tasks().flat_map(|task| &task.actions).find_map(|action| match action {
        burgee::plan::Action::Certs(CertificateStep::RenewCertificates { config, .. }) => Some(config),
        _ => None,
    });
    assert!(config.is_some_and(|it| it.contains("v1.30.3") && !it.contains("v1beta4") && !it.contains("extraArgs")));
}

#[test]
fn an_endpoint_does_not_move_past_an_api_server_unasked() {
    let (sim, new) = (cluster(SMALL), with(SMALL, "endpoint: api.example.com:6443"));
    let plan = plan_in(&sim, &new, &scope(&new, &["cp3"]));
    assert_eq!(codes(&plan, Severity::Warning), ["endpoint-moved"]);
}

#[test]
fn an_endpoint_moves_while_kube_proxy_is_taken_away() {
    let sim = cluster(ALONE);
    sim.world().pki.endpoints.push(NEW.into());
    apply(&sim, &with(ALONE, "endpoint: api.example.com:6443\ncomponents: {kube-proxy: {enabled: false}}"));
    assert_eq!(sim.world().nodes["w1"].server(KUBELET_CONF), NEW);
}

#[test]
fn a_renewal_does_not_start_a_kubelet_that_waits_for_its_upgrade() {
    let sim = cluster(SMALL);
    sim.world().nodes.get_mut("w1").unwrap().binaries = burgee::catalog::Version::new(1, 34, 3);
    assert_eq!(codes(&renew(&sim, &file(SMALL), &[]), Severity::Warning), ["kubelet-replaced"]);
}
