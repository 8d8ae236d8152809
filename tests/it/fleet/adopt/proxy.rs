//! No `apply` of an adopted file takes a proxy away.

use burgee::plan::Action;
use serde_json::{Value as Json, json};

use super::*;

fn proxy_in(text: &str) -> Json {
    document("cluster.yaml", text.as_bytes()).unwrap().to_json()["proxy"].take()
}

#[test]
fn burgees_proxy_comes_back_as_it_was_written() {
    let url = "http://proxy.example.com:3128";
    for proxy in [
        json!({"https": url}),
        json!({"http": url, "https": url, "noProxy": [".example.com", "172.30.0.0/24"], "components": ["kubelet"]}),
        json!({"https": url, "noProxy": ["localhost", "172.30.0.14"], "components": ["kube-apiserver", "etcd", "kubelet"]}),
        json!({"http": url, "noProxy": ["*.example.com"], "components": ["kube-scheduler"]}),
    ] {
        let sim = plain();
        apply(&sim, &file(&format!("proxy: {proxy}")));
        let text = adopted(&sim, &[]);
        assert_eq!(proxy_in(&text), proxy);
        assert!(!text.contains("_PROXY"), "{text}");
    }
}

const SECRET: &str = "proxy: {https: 'http://me:hunter$2@proxy.example.com:3128', components: [kubelet]}\n";
const KEPT: &str = "proxy: {https: 'http://***@proxy.example.com:3128', components: [kubelet]}\n";

#[test]
fn a_password_stays_on_the_nodes() {
    let sim = plain();
    apply(&sim, &file(SECRET));
    let text = adopted(&sim, &[]);
    assert!(!text.contains("hunter") && proxy_in(&text) == proxy_in(KEPT), "{text}");

    sim.world().around.running.remove("w1");
    sim.world().around.stored.remove("w1");
    let edited = file(&KEPT.replace("components", "noProxy: [.example.org], components"));
    assert!(!plan_of(&sim, &edited).to_json().to_string().contains("hunter"));
    apply(&sim, &edited);
    let stored = sim.world().around.stored.clone();
    let is_whole =
        |text: &String| text.contains(r#"HTTPS_PROXY="http://me:hunter\$2@"#) && text.contains(".example.org");
    assert!(stored.len() == 5 && stored.values().all(is_whole), "{stored:?}");
}

#[test]
fn a_password_goes_to_no_other_server() {
    let sim = plain();
    apply(&sim, &file(SECRET));
    let plan = plan_of(&sim, &file(&KEPT.replace("proxy.example", "other.example")));
    assert_eq!(codes(&plan, Severity::Error), ["unsupported-change"]);
}

#[test]
fn a_new_node_gets_the_password_from_the_others() {
    let sim = plain();
    sim.world().strip("w2");
    apply(&sim, &file(&format!("{SECRET}pools: {{b: null}}")));
    let plan = plan_of(&sim, &file(KEPT));
    let given = plan.tasks().filter(|task| task.node == "w2").flat_map(|task| &task.actions).find_map(|it| match it {
        Action::Script(script) => script.call.inputs.first().map(|(_, text)| String::from_utf8_lossy(text)),
        _ => None,
    });
    assert!(given.unwrap().contains("me:hunter"));
}

#[test]
fn a_new_cluster_and_a_hook_need_the_password_itself() {
    let sim = Sim::new(World::bare(&file(KEPT)));
    let plan = run::plan(Apply::creating(), &file(KEPT), &scope(&file(KEPT), &[]), &sim).unwrap();
    assert_eq!(codes(&plan, Severity::Error), ["unsupported-change"]);
    let folder = crate::support::Folder::new().with("hook.sh", "true\n");
    let ran =
        folder.with("cluster.yaml", text(&format!("{KEPT}hooks: {{prepare: hook.sh}}"))).run("check cluster.yaml");
    assert!(ran.status == 1 && (ran.stdout + &ran.stderr).contains("in place of `***`"));
}

#[test]
fn the_owners_proxy_for_the_runtime_is_named_and_left() {
    let sim = plain();
    sim.world().around.running.insert("w1".into(), "HTTPS_PROXY=http://me:hunter2@proxy.example.com\n".into());
    let text = adopted(&sim, &[]);
    assert!(text.contains("the proxy of containerd on w1") && !text.contains("hunter"), "{text}");
}

#[test]
fn the_owners_proxy_in_a_pod_is_copied_or_guarded() {
    for (url, is_secret) in [
        ("http://proxy.example.com:3128", false),
        ("http://me:hunter2@proxy.example.com:3128", true),
        ("http://hunter2@proxy.example.com", true),
        ("me:hunter2@proxy.example.com", true),
        ("hunter2@proxy.example.com:3128", true),
    ] {
        let sim = plain();
        sim.world().edit("cp2", "/etc/kubernetes/manifests/kube-apiserver.yaml", |text| {
            let mut pod = document("pod", text.as_bytes()).unwrap().to_json();
            pod["spec"]["containers"][0]["env"] = json!([{"name": "https_proxy", "value": url}]);
            to_yaml(&pod)
        });
        let (text, resolved) = adopt_from(&sim, &[]);
        let plan = plan_of(&sim, &resolved);
        assert!(!text.contains("hunter") && !plan.to_json().to_string().contains("hunter"), "{text}");
        let risks: Vec<&str> =
            plan.findings.iter().filter(|it| RISKS.contains(&it.code)).map(|it| it.code.name).collect();
        assert_eq!((risks == ["secret-dropped"], plan.is_empty()), (is_secret, !is_secret), "{url}");
    }
}
