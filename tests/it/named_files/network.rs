//! The egress selector, tracing and leader migration.

use super::{Case, assert_rows};

/// The first selection is on line 4.
fn selections(selections: &str) -> Case {
    let header = "apiVersion: apiserver.k8s.io/v1beta1\nkind: EgressSelectorConfiguration\n";
    Case::new("egress-selector-config-file", &format!("{header}egressSelections:\n{selections}"))
}

#[test]
fn egress() {
    let direct = |name: &str| format!("- {{name: {name}, connection: {{proxyProtocol: Direct}}}}\n");
    let over = |protocol: &str, transport: &str| {
        selections(&format!(
            "- {{name: cluster, connection: {{proxyProtocol: {protocol}, transport: {{{transport}}}}}}}"
        ))
    };
    let (uds, pair) = ("uds: {udsName: /etc/named/a.sock}", "clientCert: /etc/named/a, clientKey: /etc/named/b");
    let tcp = format!("tcp: {{url: 'https://a:8131', tlsConfig: {{{pair}}}}}");
    let capital = direct("etcd").replace("name", "Name");
    assert_rows([
        (selections(&direct("ControlPlane")), ""),
        (selections(&direct("master")), "error invalid-choice main:4"),
        (selections(&direct("master")).version("1.22.17"), ""),
        (selections(&direct("etcd").repeat(2)), "error duplicate-entry main:5"),
        (selections(&capital), "error unknown-field main:4"),
        (selections(&capital).version("1.31.4"), ""),
        (selections("- name: etcd"), "error missing-setting main:4"),
        (over("GRPC", uds), ""),
        (over("grpc", uds), "error invalid-choice main:4"),
        (over("GRPC", "uds: {udsName: /run/a.sock}"), "error socket-not-mounted main:4"),
        (over("GRPC", ""), "error missing-setting main:4"),
        (over("GRPC", &tcp), "error conflicting-settings main:4"),
        (over("GRPC", &format!("{uds}, {tcp}")), "error ignored-setting main:4"),
        (over("Direct", uds), "error conflicting-settings main:4"),
        (over("HTTPConnect", &tcp), ""),
        (over("HTTPConnect", &format!("{uds}, {tcp}")), "error conflicting-settings main:4"),
        (over("HTTPConnect", &tcp.replace("/etc/named/b", "/srv/b")), "error file-not-mounted main:4"),
        (over("HTTPConnect", "tcp: {url: 'http://a:8131'}"), "error invalid-format main:4"),
        (over("HTTPConnect", "tcp: {url: 'https://a:8131'}"), "error missing-setting main:4"),
    ]);
}

#[test]
fn tracing() {
    let with = |text: &str| Case::new("tracing-config-file", text);
    let v1 = "apiVersion: apiserver.config.k8s.io/v1\nkind: TracingConfiguration\n";
    assert_rows([
        (with(""), ""),
        (with(v1), ""),
        (with(v1).version("1.33.4"), "error wrong-kind main:1"),
        (with("endpoint: localhost:4317\nsamplingRatePerMillion: 1000000"), ""),
        (with("samplingRatePerMillion: 1000001"), "error out-of-range main:1"),
        (with("endpoint: http://localhost:4317"), "error invalid-format main:1"),
        (with("endpoint: localhost:otlp"), "error invalid-format main:1"),
        (with("endpoint: ''").version("1.30.3"), "error invalid-format main:1"),
        (with("endpoint: ''"), "error ignored-setting main:1"),
        (with("").version("1.25.16"), "error ignored-setting cluster.yaml:9"),
    ]);
}

#[test]
fn leader_migration() {
    let with = |version: &str, rest: &str| {
        let text = format!(
            "apiVersion: controllermanager.config.k8s.io/{version}\nkind: LeaderMigrationConfiguration\n{rest}"
        );
        let case = Case::new("leader-migration-config", &text).component("kube-controller-manager");
        case.flag("enable-leader-migration", "true")
    };
    let leader = |fields: &str| with("v1", &format!("leaderName: a\ncontrollerLeaders: [{{{fields}}}]"));
    assert_rows([
        (leader("name: nodeipam, component: '*'"), ""),
        (leader("name: nodeipam"), "error missing-setting main:4"),
        (leader("name: nodeipan, component: '*'"), "warning never-matches main:4"),
        (leader("name: nodeipam, component: cloud-controler-manager"), "warning never-matches main:4"),
        (with("v1", ""), "error missing-setting main:1"),
        (with("v1beta1", "leaderName: a\nresourceLock: leases"), ""),
        (with("v1beta1", "leaderName: a\nresourceLock: endpoints"), "error invalid-choice main:4"),
    ]);
}
