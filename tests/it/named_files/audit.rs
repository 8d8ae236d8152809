use super::{Case, assert_rows};

fn policy(text: &str) -> Case {
    Case::new("audit-policy-file", text).flag("audit-log-path", "'-'")
}

/// Each rule is the inside of a flow mapping. The first is on line 4.
fn rules(rules: &[&str]) -> Case {
    let lines: String = rules.iter().flat_map(|rule| ["- {", *rule, "}\n"]).collect();
    policy(&format!("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n{lines}"))
}

fn rule(fields: &str) -> Case {
    rules(&[&format!("level: None, {fields}")])
}

#[test]
fn what_stops_the_api_server() {
    let early = "apiVersion: audit.k8s.io/v1beta1\nkind: Policy\nrules: [{level: None}]";
    assert_rows([
        (policy(early), "error wrong-kind main:1"),
        (policy(early).version("1.23.17"), ""),
        (policy("kind: Policy\nrules: [{level: None}]"), "error wrong-kind main:1"),
        (policy("apiVersion: audit.k8s.io/v1\nrules: [{level: None}]"), ""),
        (rules(&[]), "error missing-setting main:3"),
        (rules(&["verbs: [get]"]), "error missing-setting main:4"),
        (rules(&["level: metadata"]), "error invalid-choice main:4"),
        (rule("omitStages: [Received]"), "error invalid-choice main:4"),
        (rule("omitStages: [Panic], nonResourceURLs: ['*', '/api*']"), ""),
        (rule("nonResourceURLs: [healthz]"), "error invalid-format main:4"),
        (rule("nonResourceURLs: ['/a*/b']"), "error invalid-format main:4"),
        (rule("nonResourceURLs: [/a], namespaces: [a]"), "error conflicting-settings main:4"),
        (rule("resources: [{group: apps/v1}]"), "error invalid-format main:4"),
        (rule("resources: [{group: '*'}]"), "error invalid-format main:4"),
        (rule("resources: [{group: '*'}]").version("1.36.3"), ""),
        (rule("resources: [{resourceNames: [a]}]"), "error missing-setting main:4"),
    ]);
}

#[test]
fn a_name_that_no_request_has() {
    const LOST: &str = "error never-matches main:4";
    const PARTLY: &str = "warning never-matches main:4";
    assert_rows([
        (rule("verbs: ['*']"), LOST),
        (rule("verbs: [get, read]"), PARTLY),
        (rule("verbs: [post], namespaces: [a]"), LOST),
        (rule("verbs: [post]"), ""),
        (rule("users: ['system:node:*']"), LOST),
        (rule("namespaces: ['a,b']"), LOST),
        (rule("resources: [{resources: [Secret]}]"), LOST),
        (rule("resources: [{resources: [secret, pods]}]"), PARTLY),
        (rule("resources: [{resources: [deployments]}]"), LOST),
        (rule("resources: [{resources: [pods/logs]}]"), LOST),
        (rule("resources: [{group: core}]"), LOST),
        (rule("resources: [{group: apps.k8s.io}]"), PARTLY),
        (rule("resources: [{group: autoscaling.k8s.io, resources: [verticalpodautoscalers]}]"), ""),
        (rule("resources: [{group: apps, resources: [somethingnew]}]"), PARTLY),
        (
            rule(
                "resources: [{resources: ['*', 'pods/*', '*/scale', pods/log]}, {group: example.com, resources: [a]}]",
            ),
            "",
        ),
        (rule("namespaces: [a], resources: [{resources: [nodes]}]"), LOST),
        (rule("namespaces: [a, ''], resources: [{resources: [nodes]}]"), ""),
    ]);
}

#[test]
fn a_rule_that_an_earlier_one_leaves_nothing() {
    const LOST: &str = "error never-matches main:5";
    let pair =
        |first: &str, second: &str| rules(&[&format!("level: Metadata, {first}"), &format!("level: None, {second}")]);
    assert_rows([
        (rules(&["level: Metadata", "level: None, verbs: [watch]"]), LOST),
        (rules(&["level: None", "level: None, verbs: [watch]"]), "warning never-matches main:5"),
        (pair("verbs: [get, list]", "verbs: [get], users: [a]"), LOST),
        (pair("verbs: [get]", "verbs: [get, list]"), ""),
        (pair("resources: [{group: ''}]", "resources: [{resources: [secrets]}]"), LOST),
        (pair("resources: [{resources: ['pods/*']}]", "resources: [{resources: [pods/exec]}]"), LOST),
        (pair("resources: [{resources: [pods]}]", "resources: [{resources: [pods/exec]}]"), ""),
        (pair("resources: [{resources: [pods], resourceNames: [a]}]", "resources: [{resources: [pods]}]"), ""),
        (pair("resources: [{group: ''}]", "namespaces: [a]"), ""),
        (pair("nonResourceURLs: ['/api*']", "nonResourceURLs: [/apis]"), LOST),
        (pair("nonResourceURLs: ['*']", "verbs: [get]"), ""),
    ]);
}
