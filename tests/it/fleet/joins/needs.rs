//! What a joining node needs from its peers and its cluster.

use burgee::plan::{Action, Membership};

use super::super::sim::pki::sign;
use super::*;

const KEY: &str = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n";

/// The plan by which cp3 joins these peers, each of which holds `content` as /etc/own/file.
fn joining_peers(peers: &[&str], settings: &str, content: &str) -> Plan {
    let without = if peers.contains(&"cp2") { "" } else { "controlPlane: {nodes: {cp2: null}}" };
    let resolved = file(&format!("{settings}\n{without}"));
    let mut world = World::new(&resolved);
    world.strip("cp3");
    for peer in peers {
        world.nodes.get_mut(*peer).unwrap().put("/etc/own/file", content.into(), 0o600, 0);
    }
    plan_of(&Sim::new(world), &resolved, APPLY)
}

fn is_copied(plan: &Plan) -> bool {
    changed(plan).contains(&"cp3 node file /etc/own/file".into())
}

#[test]
fn what_may_be_one_nodes_own_is_not_copied_from_a_single_peer() {
    let flag = |name| format!("components: {{kube-apiserver: {{flags: {{{name}: /etc/own/file}}}}}}");
    let certificate = |issuer| sign("cp1", issuer, &[], 1 << 31);
    for (name, content) in [
        ("tls-private-key-file", KEY),
        ("tls-cert-file", &certificate("ca")),
        ("audit-webhook-config-file", "users: [{user: {token: abc}}]"),
        ("tracing-config-file", KEY),
    ] {
        let plan = joining_peers(&["cp1"], &flag(name), content);
        assert!(!is_copied(&plan) && codes(&plan, Severity::Error) == ["missing-path"], "{name}");
        assert!(plan.findings[0].help.as_ref().unwrap().contains("the file on `cp1` may be that node's own"));
        assert!(is_copied(&joining_peers(&["cp1", "cp2"], &flag(name), content)), "{name}");
    }
    for (name, content) in [
        ("service-account-signing-key-file", KEY),
        ("token-auth-file", "t,a,1"),
        ("client-ca-file", &certificate("cp1")),
    ] {
        assert!(is_copied(&joining_peers(&["cp1"], &flag(name), content)), "{name}");
    }
}

#[test]
fn a_new_cluster_takes_an_external_etcds_client_files_from_its_first_node() {
    let files = "caFile: /etc/etcd/ca, certFile: /etc/etcd/crt, keyFile: /etc/etcd/key";
    let external = format!("{{local: null, external: {{endpoints: ['https://192.0.2.5:2379'], {files}}}}}");
    let resolved = file(&format!("kubeadm: {{cluster: {{etcd: {external}}}}}"));
    let mut world = World::bare(&resolved);
    for (name, content) in [("ca", "a CA"), ("crt", &sign("client", "ca", &[], 1 << 31)), ("key", KEY)] {
        world.nodes.get_mut("cp1").unwrap().put(&format!("/etc/etcd/{name}"), content.into(), 0o600, 0);
    }
    let plan = plan_of(&Sim::new(world), &resolved, CREATE);
    assert_eq!(codes(&plan, Severity::Error), [""; 0]);
    assert_eq!(changed(&plan).iter().filter(|it| it.contains("node file /etc/etcd/")).count(), 6);
}

#[test]
fn a_worker_needs_a_local_proxy_where_kube_proxy_dials_loopback() {
    const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: nginx-proxy}\nspec: {hostNetwork: true}\n";
    let risks = |server: &str, settings: &str, listening: &str| {
        let resolved = file_with(settings, &MemoryFiles::default().with("proxy.yml", POD));
        let mut world = World::new(&file("{}"));
        world.api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"] =
            format!("clusters:\n- cluster:\n    server: https://{server}\n").into();
        ["cp3", "w1"].iter().for_each(|node| world.strip(node));
        world.odd("w1", "listening", listening);
        let found = messages(&plan_of(&Sim::new(world), &resolved, APPLY));
        Vec::from_iter(found.into_iter().filter(|it| it.starts_with("no-local-proxy")))
    };
    let expected =
        "no-local-proxy on w1: kube-proxy reaches the API at https://127.0.0.1:6443, and nothing on `w1` serves that";
    assert_eq!(risks("127.0.0.1:6443", "{}", "0016"), [expected]);
    let placed = "pools: {a: {files: [{from: proxy.yml, to: /etc/kubernetes/manifests/nginx-proxy.yml}]}}";
    for (server, settings, listening) in [
        ("172.30.0.1:6443", "{}", ""),
        ("127.0.0.1:6443", "{}", "192B"),
        ("127.0.0.1:6443", placed, ""),
        ("127.0.0.1:6443", "components: {kube-proxy: {enabled: false}}", ""),
    ] {
        assert_eq!(risks(server, settings, listening), [""; 0], "{server} {settings} {listening}");
    }
}

#[test]
fn a_control_plane_node_with_a_newer_kubeadm_gets_its_binding_first() {
    let resolved = file("{}");
    for (kubeadm, expected) in [("v1.33.11", &[][..]), ("v1.33.12", &["cp3"])] {
        let mut world = World::new(&resolved);
        for node in ["cp3", "w1"] {
            world.strip(node);
            world.odd(node, "kubeadm", kubeadm);
        }
        let sim = Sim::new(world);
        let plan = plan_of(&sim, &resolved, APPLY);
        let binds =
            plan.tasks().filter(|it| matches!(it.actions[0], Action::Membership(Membership::BindKubeletClient)));
        assert_eq!(binds.map(|task| &*task.node).collect::<Vec<_>>(), expected);
        finish(&sim, &resolved, APPLY);
        assert_eq!(sim.world().membership.has_kubelet_binding, !expected.is_empty());
    }
}

#[test]
fn kubeadms_warnings_are_shown_and_stop_nothing() {
    let resolved = file("kubeadm: {join: {nodeRegistration: {ignorePreflightErrors: [Hostname]}}}");
    let mut world = World::bare(&resolved);
    let services = "Service-Kubelet]: not enabled\nService-kubelet]: not enabled";
    world.odd("w1", "warnings", &format!("ContainerRuntimeVersion]: too old\nHostname]: unknown\n{services}"));
    let plan = plan_of(&Sim::new(world), &resolved, CREATE);
    assert_eq!(messages(&plan), ["not-prepared on w1: kubeadm's check ContainerRuntimeVersion warns: too old"]);
    assert_eq!(codes(&plan, Severity::Note), ["not-prepared"]);
}
