//! Templates, files inside files, and the files that flags name: harmless lines are shown, and no secret is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::secrecy::{hide_in_message, quote};
use burgee::source::Source;

use super::{Folder, expect_hidden, said};

const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3
apiServer:\n  extraArgs:\n  - {name: max-request-inflight, value: '800'}\n  - {name: login, value: LEAK}
---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\ncertificateKey: LEAK\n";

/// Each file, with lines of it that are harmless.
const FILES: [(&str, &[&str]); 8] = [
    (KUBEADM, &["- {name: max-request-inflight, value: '800'}", "kind: InitConfiguration"]),
    (
        "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metdata\n  users: [system:kube-proxy]\n",
        &["- level: Metdata", "users: [system:kube-proxy]"],
    ),
    (
        "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]
  providers:\n  - aescbc:\n      keys:\n      - {name: key1, secret: LEAK}\n      - LEAK\n      - {name: key2, secert: LEAK}\n",
        &["- resources: [secrets]", "- {name: key1, secret: ***}"],
    ),
    (
        "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt:\n- issuer:
    url: https://id.example.com\n  claimMappings:\n    username: {claim: email, prefix: 'oidc:'}
  claimValidationRules:\n  - expression: claims.a == 'LEAK'\n  - {claim: a, requiredValue: LEAK}\n",
        &["url: https://id.example.com", "username: {claim: email, prefix: 'oidc:'}"],
    ),
    (
        "apiVersion: v1\nkind: Config\ncurrent-context: hook\nclusters:\n- cluster: {server: 'https://me:LEAK@example.com'}
users:\n- name: api\n  user:\n    token: LEAK\n    password: LEAK\n    client-key-data: LEAK\n    client-key: LEAK
    auth-provider: {config: {name: LEAK}}\n    exec: {args: [--login, LEAK], env: [{name: A, value: LEAK}]}\n",
        &["current-context: hook", "- name: api", "token: ***"],
    ),
    ("LEAK,admin,1,\"system:masters\"\nadmin,LEAK,2,a: b\nLEAK\n", &["***,***,1,\"system:masters\""]),
    ("#!/bin/sh\nlogin LEAK\n", &[]),
    ("LEAK: a\n", &[]),
];

fn indented(text: &str) -> String {
    text.lines().flat_map(|line| ["    ", line, "\n"]).collect()
}

/// Every line, as a finding would quote it.
fn quoted(text: &str) -> String {
    let source = Source::new("input", text);
    let quotes = (1..=source.line_count()).filter_map(|line| quote(&source.place(source.line_range(line))));
    quotes.map(|quote| quote.line + "\n").collect()
}

#[test]
fn a_file_is_judged_alike_alone_and_inside_another() {
    for (text, harmless) in FILES {
        if !harmless.is_empty() {
            expect_hidden(&quoted(text), harmless);
        }
        let outer = format!("#cloud-config\nwrite_files:\n- path: /a\n  content: |\n{}", indented(text));
        expect_hidden(&quoted(&outer), harmless);
        expect_hidden(&quoted(&format!("{outer}hostname: {{{{ name }}}}\n")), harmless);
    }
}

#[test]
fn a_patch_of_kind_is_shown() {
    let patch = indented("kind: ClusterConfiguration\napiServer:\n  extraArgs: {event-ttl: 2h, login: LEAK}\n");
    let text = format!("apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nkubeadmConfigPatches:\n- |\n{patch}");
    let text = text + "nodes:\n- role: worker\n";
    expect_hidden(&quoted(&text), &["{event-ttl: 2h, login: ***}", "- role: worker"]);
}

#[test]
fn a_template_shows_the_names_in_its_tags_and_no_more() {
    let text = "apiVersion: kubeadm.k8s.io/v1beta4\nclusterName: {{ name }}\n{% set password = 'LEAK' %}\n{# LEAK #}
login: {{ login | default('LEAK') }}\nother: ${OTHER:=LEAK}\nword: $LEAK\n{% if a %}\ntoken: LEAK\n{% else %}
certificatesDir: /pki\n{% endif %}\n{% macro b() %}\nLEAK\n{% endmacro %}\nlist: a{% for c in d %}LEAK{% endfor %}\n";
    expect_hidden(&quoted(text), &["clusterName: {{ name }}", "{% if a %}", "certificatesDir: /pki"]);
}

#[test]
fn a_message_loses_the_secrets_of_an_encoded_file_and_keeps_its_names() {
    for content in [BASE64_STANDARD.encode(KUBEADM), serde_json::Value::from(KUBEADM).to_string()] {
        let source = Source::new("input", &format!("write_files:\n- content: {content}\n"));
        let mut message = "`max-request-inflight` is `LEAK`".to_owned();
        hide_in_message(&mut message, &source.place(source.line_range(2)));
        assert_eq!(message, "`max-request-inflight` is `***`");
        assert_eq!(quoted(source.text()), "write_files:\n- content: ***\n");
    }
}

#[test]
fn no_command_shows_them() {
    let template = KUBEADM.replace("v1.34.3", "v1.34.3\nclusterName: {{ name }}");
    let outer = |text: &str| format!("#cloud-config\nwrite_files:\n- path: /a\n  content: |\n{}", indented(text));
    for text in [outer(KUBEADM), outer(&template), template.clone()] {
        let commands = ["check in", "check in --format json", "explain in", "import in -o -"];
        let names = ["`max-request-inflight`", "{name: max-request-inflight, value: '800'}"];
        expect_hidden(&said(&Folder::new().with("in", text), &commands), &names);
    }
}

#[test]
fn a_secret_that_is_written_as_a_key_is_hidden() {
    let keys = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- providers:
  - aescbc: {keys: [{LEAKc2VjcmV0}, {LEAKc2VjcmV0cw==}, {name}]}\n";
    expect_hidden(&quoted(keys), &["aescbc", "{name}"]);
    let kind = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nfeatureGates: {'https://me:LEAK@a.com/': true}\n";
    let commands = ["check in", "explain in", "explain in --format json"];
    expect_hidden(&said(&Folder::new().with("in", kind), &commands), &["featureGates.https://"]);
}
