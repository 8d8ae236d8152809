//! The file of `authorization-config`.

use super::kubeconfig::kubeconfig;
use super::{Case, FOLDER, assert_rows};

const HEADER: &str = "apiVersion: apiserver.config.k8s.io/v1beta1\nkind: AuthorizationConfiguration\n";
const NODE: &str = "{type: Node, name: node}";
const RBAC: &str = "{type: RBAC, name: rbac}";
const WEBHOOK: &str = "timeout: 3s, subjectAccessReviewVersion: v1, failurePolicy: NoOpinion, \
                       connectionInfo: {type: KubeConfigFile, kubeConfigFile: /etc/named/hook}";

/// One in each line, from line 4.
fn chain(authorizers: &[&str]) -> Case {
    let items: Vec<String> = authorizers.iter().map(|authorizer| format!("\n- {authorizer}")).collect();
    Case::new("authorization-config", &format!("{HEADER}authorizers:{}\n", items.concat()))
}

/// At line 6, with its kubeconfig still to be added.
fn bare_webhook(settings: &str) -> Case {
    chain(&[NODE, RBAC, &format!("{{type: Webhook, name: policy, webhook: {{{settings}}}}}")])
}

fn webhook(settings: &str) -> Case {
    bare_webhook(settings).file("hook", &kubeconfig("server: 'https://hook.example.com'", ""))
}

fn conditions(policy: &str, expressions: &[&str]) -> Case {
    let items: Vec<String> = expressions.iter().map(|expression| format!("{{expression: {expression:?}}}")).collect();
    let settings = WEBHOOK.replace("NoOpinion", policy);
    webhook(&format!(
        "{settings}, matchConditionSubjectAccessReviewVersion: v1, matchConditions: [{}]",
        items.join(", ")
    ))
}

/// At line 6.
pub fn condition(expression: &str) -> Case {
    conditions("NoOpinion", &[expression])
}

#[test]
fn the_chain_is_validated() {
    let abac = "{type: ABAC, name: abac}";
    let policy =
        |case: Case, rules: &str| case.flag("authorization-policy-file", &format!("{FOLDER}/abac")).file("abac", rules);
    assert_rows([
        (chain(&[NODE, RBAC]), ""),
        (chain(&[]), "error missing-setting main:3"),
        (chain(&[NODE, "{type: Rbac, name: rbac}"]), "error invalid-choice main:5"),
        (chain(&[NODE, "{type: RBAC}"]), "error missing-setting main:5"),
        (chain(&[NODE, "{type: RBAC, name: roles}"]), "error invalid-value main:5"),
        (chain(&[NODE, RBAC, RBAC]), "error duplicate-entry main:6"),
        (chain(&[NODE, "{type: RBAC, name: rbac, webhook: {}}"]), "error conflicting-settings main:5"),
        (chain(&[NODE, RBAC, "{type: Webhook, name: policy}"]), "error missing-setting main:6"),
        (chain(&[NODE, RBAC, abac]), "error missing-setting main:6"),
        (policy(chain(&[NODE, RBAC, abac]), "{\"user\": \"ann\"}\n"), ""),
        (policy(chain(&[NODE, RBAC]), "never read\n"), "warning ignored-setting cluster.yaml:10"),
    ]);
}

#[test]
fn the_chain_must_serve_the_cluster() {
    let (allow, deny) = ("{type: AlwaysAllow, name: alwaysallow}", "{type: AlwaysDeny, name: alwaysdeny}");
    assert_rows([
        (chain(&[RBAC]), "warning authorization-mode main:3"),
        (chain(&[NODE]), "error probe-fails main:3"),
        (chain(&[NODE, allow, RBAC]), "warning never-matches main:5"),
        (chain(&[NODE, RBAC, allow]), "warning authorization-mode main:6"),
        (chain(&[deny, NODE, RBAC]), ""),
    ]);
}

#[test]
fn a_webhook_is_validated() {
    let changed = |old: &str, new: &str| webhook(&WEBHOOK.replace(old, new));
    let with = |more: &str| webhook(&format!("{WEBHOOK}, {more}"));
    let named = |name: &str| {
        let authorizer = format!("{{type: Webhook, name: {name}, webhook: {{{WEBHOOK}}}}}");
        chain(&[NODE, RBAC, &authorizer]).file("hook", &kubeconfig("server: 'https://hook.example.com'", ""))
    };
    assert_rows([
        (webhook(WEBHOOK), ""),
        (named("My_Hook"), "error invalid-format main:6"),
        (named("rbac"), "error duplicate-entry main:6"),
        (changed("timeout: 3s, ", ""), "error missing-setting main:6"),
        (changed("3s", "30s"), ""),
        (changed("3s", "31s"), "error out-of-range main:6"),
        (changed("v1,", "v2,"), "error invalid-choice main:6"),
        (changed("NoOpinion", "Ignore"), "error invalid-choice main:6"),
        (changed("type: KubeConfigFile", "type: InClusterConfig"), "error invalid-choice main:6"),
        (changed("/etc/named/hook", "hook"), "error invalid-format main:6"),
        (changed("/etc/named/hook", "/srv/hook"), "error file-not-mounted main:6"),
        (bare_webhook(WEBHOOK).file("hook", &kubeconfig("", "")), "error missing-setting hook:4"),
        (with("authorizedTTL: 0s"), "error zero-becomes-default main:6"),
        (with("authorizedTTL: 0s, cacheAuthorizedRequests: false"), ""),
        (with("unauthorizedTTL: -1s"), "error out-of-range main:6"),
        (with("matchConditions: [{expression: 'true'}]"), "error missing-setting main:6"),
    ]);
}

#[test]
fn conditions_are_judged_together() {
    let (guard, reads) = ("has(request.resourceAttributes)", "request.resourceAttributes.verb == 'get'");
    assert_rows([
        (conditions("Deny", &[guard, reads]), ""),
        (conditions("Deny", &[reads]), "warning invalid-expression main:6"),
        (conditions("NoOpinion", &[reads]), ""),
        (conditions("Deny", &[guard, guard]), "error duplicate-entry main:6"),
        (conditions("Deny", &[guard; 65]), "error out-of-range main:6"),
    ]);
}
