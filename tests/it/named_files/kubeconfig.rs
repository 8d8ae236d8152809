//! The kubeconfigs of webhooks, and of the components that call the API server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::secrecy::quote;

use super::{Case, assert_rows};

/// Made for these tests, as were the two keys. The first is its own.
pub const CERTIFICATE: &str = "\
-----BEGIN CERTIFICATE-----
MIIBbTCCAROgAwIBAgIUPzM1kkksEzXPtYQszkAzANEo3/AwCgYIKoZIzj0EAwIw
DDEKMAgGA1UEAwwBeDAeFw0yNjEyMzEwOTQzNTFaFw0yNzAxMDkwOTQzNTFaMAwx
CjAIBgNVBAMMAXgwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATBTxkfrbQAXDJa
b11QfX1ulpr9sOtAzDT2ZU8yO0/e/HXNksRrK84LmqS2Vli/P7oKASGuRIK/ng0A
7SAxr+VKo1MwUTAdBgNVHQ4EFgQUQwirhZhrlxCg8Lu9PvsWgBnjWT0wHwYDVR0j
BBgwFoAUQwirhZhrlxCg8Lu9PvsWgBnjWT0wDwYDVR0TAQH/BAUwAwEB/zAKBggq
hkjOPQQDAgNIADBFAiBsyEQZam5ZQ5wT4tpSMRjgdn0CK/8q+0/1pZANy0BViwIh
AOyzvTb43HVTtp4b8RLRwYRpnPvVXZbtCdCOx9BWd83R
-----END CERTIFICATE-----
";
const KEY: &str = "\
-----BEGIN EC PRIVATE KEY-----
MHcCAQEEIMyBt+mWtiOn/Eiqcu83qdPxUbOY13aq7oa+l7WB82dKoAoGCCqGSM49
AwEHoUQDQgAEwU8ZH620AFwyWm9dUH19bpaa/bDrQMw09mVPMjtP3vx1zZLEayvO
C5qktlZYvz+6CgEhrkSCv54NAO0gMa/lSg==
-----END EC PRIVATE KEY-----
";
const OTHER_KEY: &str = "\
-----BEGIN EC PRIVATE KEY-----
MHcCAQEEIOCb9UqiEfmb/8+b4ZY0qGn0olepFibPLeQuX3Q61cm4oAoGCCqGSM49
AwEHoUQDQgAEhTKe/4DrgM/Sd1sHpXBv4Ae831xDI0zSYL+KEjT2wQfE6Iezxyw/
T0P39UZeQ+Ag2VBmSSTSFoHF4aw90Kg2wA==
-----END EC PRIVATE KEY-----
";

const FLAG: &str = "authentication-token-webhook-config-file";
const TLS: &str = "server: 'https://hook.example.com/review'";

/// The cluster is at line 4, the user at 6, the context at 8 and `current-context` at 9.
pub fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\nclusters:\n- {{name: hook, cluster: {{{cluster}}}}}\n\
         users:\n- {{name: me, user: {{{user}}}}}\n\
         contexts:\n- {{name: both, context: {{cluster: hook, user: me}}}}\ncurrent-context: both\n"
    )
}

fn webhook(cluster: &str, user: &str) -> Case {
    Case::new(FLAG, &kubeconfig(cluster, user))
}

fn data(key: &str, pem: &str) -> String {
    format!("{key}-data: {}", BASE64_STANDARD.encode(pem))
}

#[test]
fn the_context_must_lead_to_a_server() {
    let changed = |old: &str, new: &str| Case::new(FLAG, &kubeconfig(TLS, "token: abc").replace(old, new));
    assert_rows([
        (webhook(TLS, "token: abc"), ""),
        (changed("apiVersion: v1\nkind: Config\n", ""), ""),
        (Case::new(FLAG, "clusters: [{cluster: {server: 'localhost:8080'}}]\n"), ""),
        (Case::new(FLAG, ""), "error missing-setting main:1"),
        (changed("current-context: both\n", ""), "error missing-setting main:1"),
        (changed("current-context: both", "current-context: bath"), "error broken-kubeconfig main:9"),
        (changed("current-context", "currentContext"), "error unknown-field main:9"),
        (changed("cluster: hook,", "cluster: hock,"), "error broken-kubeconfig main:8"),
        (changed("cluster: hook,", ""), "error missing-setting main:8"),
        (changed("user: me}", "user: you}"), "error ignored-setting main:8"),
        (changed(", user: me}", "}"), "warning ignored-setting main:8"),
        (changed("users:\n", "- {name: hook}\nusers:\n"), "error duplicate-entry main:5"),
        (changed("users:\n", "- {name: unused}\nusers:\n"), ""),
    ]);
}

#[test]
fn the_cluster_is_validated() {
    let with = |more: &str| webhook(&format!("{TLS}, {more}"), "");
    let authority = data("certificate-authority", CERTIFICATE);
    assert_rows([
        (webhook("", ""), "error missing-setting main:4"),
        (webhook("server: 'hook.example.com:8443/review'", ""), "error invalid-format main:4"),
        (webhook("server: 'htps://hook.example.com'", ""), "error ignored-setting main:4"),
        (webhook(&format!("server: 'http://hook.example.com', {authority}"), ""), "warning ignored-setting main:4"),
        (with("proxy-url: 'proxy:3128'"), "error invalid-format main:4"),
        (with("proxy-url: 'http://proxy:3128'"), ""),
        (with(&authority), ""),
        (with("certificate-authority-data: /etc/ca.crt"), "error invalid-format main:4"),
        (with(&data("certificate-authority", KEY)), "error invalid-format main:4"),
        (with(&format!("{authority}, insecure-skip-tls-verify: true")), "error conflicting-settings main:4"),
        (with(&format!("{authority}, certificate-authority: ca.crt")), "error conflicting-settings main:4"),
        (with("certificate-authority: ca.crt").file("ca.crt", CERTIFICATE), ""),
        (with("certificate-authority: ca.crt").file("ca.crt", "text"), "error invalid-format main:4"),
        (with("certificate-authority: ../ca.crt"), "error file-not-mounted main:4"),
    ]);
}

#[test]
fn the_user_is_validated() {
    let user = |fields: &str| webhook(TLS, fields);
    let certificate = data("client-certificate", CERTIFICATE);
    let pair = |key: &str| user(&format!("{certificate}, {}", data("client-key", key)));
    let exec = |version: &str, more: &str| {
        user(&format!("exec: {{command: login, apiVersion: client.authentication.k8s.io/{version}{more}}}"))
    };
    assert_rows([
        (pair(KEY), ""),
        (pair(OTHER_KEY), "error conflicting-settings main:6"),
        (pair(CERTIFICATE), "error invalid-format main:6"),
        (user(&certificate), "error missing-setting main:6"),
        (user(&data("client-key", KEY)), "warning ignored-setting main:6"),
        (user("token: abc, username: me, password: abc"), "error conflicting-settings main:6"),
        (user("tokenFile: /srv/token"), "error file-not-mounted main:6"),
        (user("as-groups: [a]"), "error missing-setting main:6"),
        (user("auth-provider: {name: gcp}"), "error invalid-choice main:6"),
        (exec("v1beta1", ""), ""),
        (exec("v1", ", interactiveMode: Never"), ""),
        (exec("v1", ""), "error missing-setting main:6"),
        (exec("v1alpha1", ""), "error invalid-choice main:6"),
        (webhook("server: 'http://hook.example.com'", "token: abc"), "error ignored-setting main:6"),
        (webhook("server: 'http://hook.example.com'", ""), ""),
    ]);
}

#[test]
fn a_component_with_master_needs_no_server() {
    let client = |text: &str| Case::new("kubeconfig", text).component("kube-controller-manager");
    assert_rows([
        (client(&kubeconfig(TLS, "token: abc")), ""),
        (client(&kubeconfig("", "token: abc")), "error missing-setting main:4"),
        (client(&kubeconfig("", "token: abc")).flag("master", "'https://192.0.2.11:6443'"), ""),
    ]);
}

#[test]
fn no_credential_is_shown() {
    const SECRET: &str = "Tr0ub4dor";
    for user in [
        format!("token: {SECRET}, password: {SECRET}"),
        format!("client-key-data: {SECRET}"),
        format!("auth-provider: {{name: gcp, config: {{refresh: {SECRET}}}}}"),
    ] {
        let findings = webhook(TLS, &user).findings();
        assert_eq!(findings.len(), 1, "{user}");
        let line = quote(findings[0].origin.place.as_ref().unwrap()).map(|quote| quote.line);
        let shown = format!("{} {:?} {line:?}", findings[0].message, findings[0].help);
        assert!(!shown.contains(SECRET), "{shown}");
    }
}
