//! The cluster file's addons, and the switches of kubeadm's own.

use burgee::catalog::Component::{ControllerManager, Kubelet, Scheduler};
use burgee::finding::Severity::{Error, Note, Warning};

use super::sim::around::core_dns;
use super::*;

const APP: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one, namespace: app}\n\
                   spec: {size: 1, env: [{name: API_TOKEN, value: first-token}]}\n---\n\
                   apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: app}\nstringData: {word: first-word}\n";
const BASICS: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: app}\n---\n\
                      apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
                      metadata: {name: widgets.example.com}\nspec: {group: example.com, names: {kind: Widget}}\n";
const NO_PROXY: &str = "components: {kube-proxy: {enabled: false}}\n";
const NO_DNS: &str = "kubeadm: {cluster: {dns: {disabled: true}}}\n";

fn with_app(app: &str, settings: &str) -> Resolved {
    let files = MemoryFiles::default().with("app.yaml", app).with("basics.yaml", BASICS);
    file_with(&format!("addons: [app.yaml, basics.yaml]\n{settings}"), &files)
}

fn has(sim: &Sim, kind: &str) -> bool {
    sim.world().api.objects.iter().any(|object| object["kind"] == kind)
}

#[test]
fn objects_follow_their_namespace_and_definition_and_go_only_behind_a_risk() {
    let sim = plain();
    let plan = plan_of(&sim, &with_app(APP, ""));
    assert_eq!((plan.changes.len(), plan.findings.len()), (4, 0), "{:#}", plan.to_json());
    apply(&sim, &with_app(APP, ""));
    assert_eq!(sim.world().around.objects.len(), 4);
    let unlisted = plan_of(&sim, &file("{}"));
    assert_eq!(Vec::from_iter(unlisted.changes.iter().map(|it| it.to.as_str())), [Some("deleted"); 4]);
    assert!(codes(&unlisted, Warning).contains(&"dropped-from-file"));
}

#[test]
fn a_change_is_shown_by_its_field_and_a_secret_is_not() {
    let sim = plain();
    apply(&sim, &with_app(APP, ""));
    let edited = with_app(&APP.replace("size: 1", "size: 2").replace("first-", "second-"), "");
    let old = with_app(APP, "");
    let [from, to] = [&old, &edited].map(|it| (it, it.cluster.as_ref().unwrap()));
    for plan in [plan_of(&sim, &edited), burgee::plan::against(from, to, &scope(&edited, &[]).selected)] {
        let shown: Vec<_> = plan.changes.iter().map(|it| format!("{}: {} {}", it.setting, it.from, it.to)).collect();
        let expected = [
            r#"Widget app/one /spec/env/API_TOKEN/value: "(secret)" "(new secret)""#,
            "Widget app/one /spec/size: 1 2",
            r#"Secret app/login /stringData/word: "(secret)" "(new secret)""#,
        ];
        assert_eq!(shown, expected);
        assert!(!["first-", "second-"].iter().any(|secret| plan.to_json().to_string().contains(secret)));
    }
    apply(&sim, &edited);
}

#[test]
fn an_object_with_no_namespace_goes_to_default_whatever_the_admins_context() {
    let sim = plain();
    apply(&sim, &with_app(&APP.replace(", namespace: app", ""), ""));
    let namespaces: Vec<_> = sim.world().around.objects.keys().filter_map(|id| id.namespace.clone()).collect();
    assert_eq!(namespaces, ["default"; 2]);
}

#[test]
fn what_a_client_side_apply_wrote_and_the_manifest_lacks_is_shown_as_removed() {
    let sim = plain();
    apply(&sim, &with_app(APP, ""));
    for widget in sim.world().around.objects.values_mut().filter(|it| it["kind"] == "Widget") {
        // As if burgee had never applied it.
        widget["metadata"].as_object_mut().unwrap().remove("annotations");
        widget["spec"]["colour"] = "red".into();
        let annotations = serde_json::json!({"kubectl.kubernetes.io/last-applied-configuration": widget.to_string()});
        (widget["metadata"]["annotations"], widget["spec"]["ofAnother"]) = (annotations, true.into());
    }
    assert!(plan_of(&sim, &with_app(APP, "")).is_empty());
    let plan = plan_of(&sim, &with_app(&APP.replace("size: 1", "size: 2"), ""));
    let shown: Vec<_> = plan.changes.iter().map(|it| format!("{}: {} {}", it.setting, it.from, it.to)).collect();
    assert_eq!(shown, [r#"Widget app/one /spec/colour: "(secret)" null"#, "Widget app/one /spec/size: 1 2"]);
}

#[test]
fn a_secret_that_follows_its_flag_is_not_shown() {
    let sim = plain();
    let with_args =
        |level| with_app(&APP.replace("size: 1", &format!("args: [--password, hunter2, --v, '{level}']")), "");
    apply(&sim, &with_args(1));
    let change = plan_of(&sim, &with_args(2)).changes.remove(0);
    assert_eq!(change.from, serde_json::json!(["--password", "(secret)", "--v", "1"]));
}

#[test]
fn a_namespace_may_be_made_by_an_earlier_addon() {
    let files = MemoryFiles::default()
        .with("a.yaml", BASICS)
        .with("b.yaml", APP.replace(": app}", ": made}").replace("example.com/", ""));
    let errors = |list| codes(&plan_of(&plain(), &file_with(&format!("addons: {list}"), &files)), Error);
    assert_eq!((errors("[a.yaml, b.yaml]"), errors("[b.yaml, a.yaml]")), (vec![], vec!["addon-refused"]));
}

#[test]
fn addons_come_after_the_control_plane_and_before_the_workers() {
    let sim = plain();
    apply(&sim, &with_app(APP, "network: {nodeLocalDNS: 169.254.20.10}"));
    let mut log = sim.world().log.clone();
    log.retain(|it| it.ends_with("addon") || it.ends_with("restart"));
    log.dedup();
    assert_eq!(log, ["cp1 restart", "cp2 restart", "cp3 restart", "cp1 addon", "w1 restart", "w2 restart"]);
    assert!(sim.world().nodes.values().all(|node| node.processes[&Kubelet].source.contains("169.254.20.10")));
}

#[test]
fn an_invalid_object_is_refused_at_its_line_and_a_passing_refusal_is_a_note() {
    let sim = plain();
    apply(&sim, &with_app(APP, ""));
    sim.world().around.refusals.insert("login".into(), "Secret \"login\" is invalid: \"first-word\"".into());
    let plan = plan_of(&sim, &with_app(APP, ""));
    assert_eq!(codes(&plan, Error), ["addon-refused"]);
    let error = &plan.to_json()["errors"][0];
    assert_eq!((&error["file"], &error["line"]), (&"app.yaml".into(), &6.into()));
    assert!(!error.to_string().contains("first-word"));

    sim.world().around.refusals.insert("login".into(), "failed calling webhook".into());
    let plan = plan_of(&sim, &with_app(APP, ""));
    assert_eq!((codes(&plan, Error), codes(&plan, Note)), (vec![], vec!["addon-refused"]));

    sim.world().around.refusals.insert("login".into(), "a policy denied the request for first-word".into());
    assert_eq!(try_apply(&sim, &with_app(APP, ""))[0].last_words, ["a policy denied the request for ***"]);
}

#[test]
fn a_run_on_some_nodes_leaves_addons_out() {
    let (sim, resolved) = (plain(), with_app(APP, NO_PROXY));
    let scope = Scope { selected: ["w1".into()].into(), ..Scope::default() };
    let plan = plan_in(&sim, &resolved, &scope);
    assert_eq!((plan.is_empty(), codes(&plan, Note)), (true, vec!["left-out"]));
}

#[test]
fn kubeadms_addons_go_off_behind_a_risk_and_come_back_without_one() {
    for (off, kind) in [
        (NO_PROXY, "DaemonSet"),
        ("kubeadm: {init: {skipPhases: [addon/kube-proxy]}}", "DaemonSet"),
        ("controlPlane: {kubeadm: {init: {skipPhases: [addon]}}}", "DaemonSet"),
        (NO_DNS, "Deployment"),
        ("kubeadm: {init: {skipPhases: [addon/coredns]}}", "Deployment"),
    ] {
        let sim = plain();
        assert_eq!(codes(&plan_of(&sim, &file(off)), Warning), ["addon-switched"], "{off}");
        apply(&sim, &file(off));
        assert!(!has(&sim, kind), "{off}");
        let on = file("components: {kube-proxy: {flags: {v: 3, log-flush-frequency: 9s}}}");
        assert_eq!(codes(&plan_of(&sim, &on), Warning), [""; 0], "{off}");
        apply(&sim, &on);
        assert!(has(&sim, "DaemonSet") && has(&sim, "Deployment"), "{off}");
    }
}

#[test]
fn a_switch_that_is_cut_short_is_finished_by_the_next_run() {
    let sim = plain();
    for settings in [format!("{NO_PROXY}{NO_DNS}"), "{}".into()] {
        let (resolved, before) = (file(&settings), sim.history().len());
        apply(&sim, &resolved);
        for world in &sim.history()[before..] {
            let resumed = Sim::new(world.without_burgee());
            apply(&resumed, &resolved);
            assert_eq!([has(&resumed, "DaemonSet"), has(&resumed, "Deployment")], [settings == "{}"; 2]);
        }
    }
}

#[test]
fn what_someone_else_did_to_an_addon_is_not_undone_unasked() {
    let sim = plain();
    sim.world().api.objects.retain(|it| it["kind"] != "Deployment" && it["kind"] != "Service");
    let plan = plan_of(&sim, &file("{}"));
    assert_eq!((plan.is_empty(), codes(&plan, Note)), (true, vec!["no-cluster-dns"]));
    let asked = plan_of(&sim, &file("kubeadm: {cluster: {dns: {disabled: false}}}"));
    assert!(changed(&asked).contains(&"- coredns enabled".into()) && codes(&asked, Warning).is_empty());

    sim.world().api.objects.extend(core_dns("kubectl-client-side-apply"));
    assert!(plan_of(&sim, &file("kubeadm: {init: {skipPhases: [addon/coredns]}}")).is_empty());

    sim.world().api.objects.retain(|it| it["kind"] != "DaemonSet");
    assert_eq!(codes(&plan_of(&sim, &file("{}")), Warning), ["addon-switched"]);
}

#[test]
fn an_external_cloud_provider_reaches_the_kubelets_and_the_controller_manager() {
    let (sim, resolved) = (plain(), file("cloudProvider: external"));
    assert_eq!(codes(&plan_of(&sim, &resolved), Warning), ["node-identity-changed"]);
    apply(&sim, &resolved);
    let has_flag =
        |node: &str, it| sim.world().nodes[node].args(it).unwrap().contains(&"--cloud-provider=external".into());
    assert!(has_flag("w1", Kubelet) && has_flag("cp2", Kubelet) && has_flag("cp2", ControllerManager));
    assert!(!has_flag("cp2", Scheduler));
}

#[test]
fn slow_hardware_lengthens_every_static_pods_probes() {
    let sim = plain();
    apply(&sim, &file("presets: [slow-hardware-1]"));
    for component in burgee::catalog::Component::STATIC_PODS {
        let pod = document("pod", sim.world().nodes["cp3"].processes[&component].source.as_bytes()).unwrap();
        let own = |probe: &str| pod.text_at(&format!("/spec/containers/0/{probe}/failureThreshold"));
        assert_eq!((own("startupProbe"), own("livenessProbe")), (Some("72"), Some("24")), "{component}");
        assert!(pod.at("/spec/containers/1").is_none() && pod.at("/spec/containers/0/livenessProbe/httpGet").is_some());
    }
}
