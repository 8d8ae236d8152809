//! `adopt`, and then a plan that has nothing to do: on the simulated fleet, and on recordings of a real one.

mod host;
mod images;
mod proxy;

use burgee::adopt;
use burgee::model::cluster::Ssh;

use super::recorded::Replay;
use super::*;

/// The adopted file. Its plan must be empty.
fn adopted(transport: &dyn Transport, skipped: &[&str]) -> String {
    let (text, resolved) = adopt_from(transport, skipped);
    let plan = plan_in(transport, &resolved, &scope(&resolved, skipped));
    assert!(plan.is_empty() && codes(&plan, Severity::Error).is_empty(), "{text}\n{:#}", plan.to_json());
    text
}

fn adopt_from(transport: &dyn Transport, skipped: &[&str]) -> (String, Resolved) {
    let host = Target { name: "cp1".into(), ssh: Ssh { user: Some("ops".into()), ..Ssh::default() } };
    let skipped: Vec<String> = skipped.iter().map(ToString::to_string).collect();
    let mut discovered = adopt::discover(transport, &[host], &skipped).unwrap();
    for (index, node) in discovered.api.nodes.values_mut().enumerate().filter(|(_, node)| node.addresses.is_empty()) {
        node.addresses = vec![format!("172.30.0.1{}", index + 1)];
    }
    let path = Path::new("cluster.yaml");
    let imported = adopt::describe(&discovered, path, Catalogs::embedded()).unwrap();
    let text = imported.text.unwrap();
    let is_bad = |finding: &&Finding| finding.is_error() || finding.code.name == "import-differs";
    assert_eq!(imported.findings.iter().find(is_bad).map(|it| &it.message), None, "{text}");
    let resolution =
        resolve(Input::File(path, text.as_bytes()), &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
    (text, resolution.resolved.unwrap())
}

#[test]
fn real_clusters_need_nothing_once_adopted() {
    for name in [".", "adopt-hand-edited", "adopt-kubespray"] {
        insta::assert_snapshot!(name.replace('.', "adopt-plain"), adopted(&Replay::of(name), &["cp3", "w2"]));
    }
}

#[test]
fn a_cluster_with_external_etcd_and_no_kube_proxy() {
    let sim = Sim::new(World::new(&file(
        "kubeadm: {cluster: {certificatesDir: /etc/kubernetes/ssl, etcd: {local: null, external: {endpoints: ['https://192.0.2.1:2379']}}}}\n\
         components: {kube-proxy: {enabled: false}, kube-apiserver: {flags: {profiling: false}, env: {GOGC: 80}}}",
    )));
    insta::assert_snapshot!(adopted(&sim, &[]));
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn a_cluster_that_burgee_manages_gives_its_file_back() {
    let sim = plain();
    apply(
        &sim,
        &file(
            "featureGates: {MemoryQoS: true}\n\
         components: {kube-apiserver: {flags: {service-account-issuer: {$add: ['https://b.example']}, allow-privileged: {$unset: true}}},\n \
         kube-scheduler: {patches: [{metadata: {labels: {a: b}}}]}, kubelet: {config: {maxPods: 150}}}\n\
         controlPlane: {taints: [], nodes: {cp2: {components: {etcd: {flags: {snapshot-count: 5}}}}}}\n\
         pools: {a: &same {labels: {tier: web}, components: {kubelet: {flags: {max-pods: 200, lock-file: /run/a}}}}, b: *same}",
        ),
    );
    insta::assert_snapshot!(adopted(&sim, &[]));
}

#[test]
fn a_secret_variable_is_named_and_not_copied() {
    let sim = plain();
    sim.world().edit("cp2", "/etc/kubernetes/manifests/kube-scheduler.yaml", |text| {
        let mut pod = document("pod", text.as_bytes()).unwrap().to_json();
        pod["spec"]["containers"][0]["env"] = serde_json::json!([{"name": "API_TOKEN", "value": "hunter2"}]);
        to_yaml(&pod)
    });
    let (text, _) = adopt_from(&sim, &[]);
    assert!(text.contains("`API_TOKEN`") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_kubelet_config_that_has_not_run_is_named() {
    let sim = plain();
    sim.world().edit("w1", "/var/lib/kubelet/config.yaml", |text| format!("{text}podsPerCore: 9\n"));
    let host = Target { name: "cp1".into(), ssh: Ssh::default() };
    let discovered = adopt::discover(&sim, &[host], &[]).unwrap();
    let findings = adopt::describe(&discovered, Path::new("cluster.yaml"), Catalogs::embedded()).unwrap().findings;
    assert!(findings.iter().any(|it| it.message.contains("edited after it started")), "{findings:#?}");
}
