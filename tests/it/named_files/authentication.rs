//! The file of `authentication-config`.

use super::kubeconfig::CERTIFICATE;
use super::{Case, FOLDER, assert_rows};

const HEADER: &str = "apiVersion: apiserver.config.k8s.io/v1alpha1\nkind: AuthenticationConfiguration\n";
const ISSUER: &str = "url: 'https://login.example.com', audiences: [k8s]";
const USERNAME: &str = "username: {claim: sub, prefix: ''}";
const JOIN: &str = "{path: /api/v1/namespaces/kube-public/configmaps/cluster-info}";

/// The body starts at line 3.
fn config(body: &str) -> Case {
    Case::new("authentication-config", &format!("{HEADER}{body}\n"))
}

fn item(issuer: &str, mappings: &str) -> String {
    format!("- issuer: {{{issuer}}}\n  claimMappings: {{{mappings}}}\n")
}

/// At line 4.
fn issuer(fields: &str) -> Case {
    config(&format!("jwt:\n{}", item(fields, USERNAME)))
}

/// At line 5, and the rest at line 6.
pub fn mappings(fields: &str, rest: &str) -> Case {
    config(&format!("jwt:\n{}  {rest}", item(ISSUER, fields)))
}

/// At line 6.
pub fn rules(list: &str, items: &str) -> Case {
    mappings(USERNAME, &format!("{list}: [{items}]"))
}

#[test]
fn an_issuer_is_validated() {
    let url = |url: &str| issuer(&format!("url: '{url}', audiences: [k8s]"));
    let with = |more: &str| issuer(&format!("{ISSUER}, {more}"));
    let audiences = |rest: &str| issuer(&format!("url: 'https://a.example', audiences: {rest}"));
    let twice = item(ISSUER, USERNAME).repeat(2);
    assert_rows([
        (issuer(ISSUER), ""),
        (config("jwt: []"), ""),
        (issuer("audiences: [k8s]"), "error missing-setting main:4"),
        (issuer("ulr: 'https://a.example', audiences: [k8s]"), "error unknown-field main:4"),
        (url("http://a.example"), "error invalid-format main:4"),
        (url("https://a.example?b"), "error invalid-format main:4"),
        (url("https://kubernetes.default.svc.cluster.local"), "error conflicting-settings main:4"),
        (with("discoveryURL: 'https://login.example.com/'"), "error conflicting-settings main:4"),
        (with("discoveryURL: 'https://login.example.com/.well-known/openid-configuration'"), ""),
        (audiences("[]"), "error missing-setting main:4"),
        (audiences("['']"), "error invalid-value main:4"),
        (audiences("[a, b]"), "error missing-setting main:4"),
        (audiences("[a, b], audienceMatchPolicy: MatchAll"), "error invalid-choice main:4"),
        (audiences("[a, a], audienceMatchPolicy: MatchAny"), "error duplicate-entry main:4"),
        (audiences("[a, b], audienceMatchPolicy: MatchAny"), ""),
        (with("certificateAuthority: /etc/ssl/ca.crt"), "error invalid-format main:4"),
        (with(&format!("certificateAuthority: {:?}", CERTIFICATE.replace('\n', " "))), "error invalid-format main:4"),
        (with(&format!("certificateAuthority: {CERTIFICATE:?}")), ""),
        (config(&format!("jwt:\n{twice}")), "error duplicate-entry main:6"),
    ]);
}

#[test]
fn the_first_release_takes_just_one_issuer() {
    let early = |case: Case| case.version("1.29.4").flag("feature-gates", "StructuredAuthenticationConfiguration=true");
    let two = item(ISSUER, USERNAME) + &item("url: 'https://b.example', audiences: [k8s]", USERNAME);
    assert_rows([
        (early(issuer(ISSUER)), ""),
        (early(config("jwt: []")), "error missing-setting main:3"),
        (early(config(&format!("jwt:\n{two}"))), "error out-of-range main:3"),
        (early(issuer("url: 'https://a.example', audiences: [a, b]")), "error out-of-range main:4"),
        (config(&format!("jwt:\n{two}")), ""),
    ]);
}

#[test]
fn an_egress_selector_must_be_configured() {
    let egress = "apiVersion: apiserver.k8s.io/v1beta1\nkind: EgressSelectorConfiguration\n\
                  egressSelections: [{name: cluster, connection: {proxyProtocol: Direct}}]\n";
    let through = |network: &str| issuer(&format!("{ISSUER}, egressSelectorType: {network}"));
    let selecting = |case: Case| case.flag("egress-selector-config-file", &format!("{FOLDER}/out")).file("out", egress);
    assert_rows([
        (selecting(through("cluster")), ""),
        (selecting(through("controlplane")), "error missing-setting main:4"),
        (through("cluster"), "error missing-setting main:4"),
        (through("etcd"), "error invalid-choice main:4"),
    ]);
}

#[test]
fn claims_are_mapped_in_one_way() {
    let only = |fields: &str| mappings(fields, "");
    let with = |more: &str| only(&format!("{USERNAME}, {more}"));
    let extra = |key: &str| with(&format!("extra: [{{key: {key}, valueExpression: claims.a}}]"));
    assert_rows([
        (only(""), "error missing-setting main:5"),
        (only("username: {prefix: a}"), "error missing-setting main:5"),
        (only("username: {claim: sub}"), "error missing-setting main:5"),
        (only("username: {claim: sub, prefix: '-'}"), "warning invalid-value main:5"),
        (only("username: {claim: sub, expression: claims.sub}"), "error conflicting-settings main:5"),
        (only("username: {expression: claims.sub, prefix: ''}"), "error conflicting-settings main:5"),
        (with("groups: {prefix: 'oidc:'}"), "warning ignored-setting main:5"),
        (with("groups: {claim: groups, prefix: 'oidc:'}, uid: {claim: sub}"), ""),
        (extra("example.com/tenant"), ""),
        (extra("tenant"), "error invalid-format main:5"),
        (extra("example.com/Tenant"), "error invalid-format main:5"),
        (extra("a.k8s.io/tenant"), "error invalid-format main:5"),
        (extra("a.k8s.io/tenant").version("1.31.4"), ""),
        (with("extra: [{key: example.com/a}]"), "error missing-setting main:5"),
    ]);
}

#[test]
fn rules_are_validated() {
    let of_claims = |items: &str| rules("claimValidationRules", items);
    assert_rows([
        (of_claims("{claim: hd, requiredValue: a}, {expression: has(claims.a), message: b}"), ""),
        (of_claims("{claim: hd}"), "warning never-matches main:6"),
        (of_claims("{message: a}"), "error missing-setting main:6"),
        (of_claims("{claim: hd, requiredValue: a, message: b}"), "error conflicting-settings main:6"),
        (of_claims("{expression: has(claims.a), requiredValue: a}"), "error conflicting-settings main:6"),
        (of_claims("{claim: hd, requiredValue: a}, {claim: hd, requiredValue: b}"), "error duplicate-entry main:6"),
        (of_claims("{expression: has(claims.a)}, {expression: has(claims.a)}"), "error duplicate-entry main:6"),
        (rules("userValidationRules", "{message: a}"), "error missing-setting main:6"),
    ]);
}

#[test]
fn a_name_made_of_the_email_needs_it_verified() {
    let email = "username: {expression: claims.email}";
    let verified = "claimValidationRules: [{expression: 'claims.?email_verified.orValue(true) == true'}]";
    assert_rows([
        (mappings(email, ""), "error missing-setting main:5"),
        (mappings(&format!("{email}, uid: {{expression: claims.email_verified}}"), ""), "error missing-setting main:5"),
        (mappings(email, verified), ""),
        (mappings("username: {claim: email, prefix: ''}", ""), ""),
    ]);
}

#[test]
fn anonymous_paths_must_serve_kubeadm() {
    let paths = |paths: &str| config(&format!("anonymous:\n  enabled: true\n  conditions: [{paths}]"));
    let all = format!("{{path: /livez}}, {{path: /readyz}}, {JOIN}");
    assert_rows([
        (paths(&all), ""),
        (config("anonymous: {enabled: true}"), ""),
        (paths(&all).version("1.31.4"), "error needs-gate main:3"),
        (paths(&all).flag("anonymous-auth", "true"), "error conflicting-settings main:3"),
        (paths(&format!("{{path: /healthz}}, {JOIN}")), "error probe-fails main:5"),
        (paths("{path: /livez}, {path: /readyz}"), "warning discovery-refused main:5"),
        (paths(&format!("{all}, {{path: '/healthz/*'}}")), "warning never-matches main:5"),
        (config("anonymous:\n  enabled: false"), "error probe-fails main:4"),
        (config(&format!("anonymous:\n  conditions: [{all}]")), "error conflicting-settings main:4"),
    ]);
}
