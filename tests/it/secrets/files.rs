//! Secrets in the files that a cluster file names.

use std::io::Write;
use std::process::Stdio;

use burgee::observe::digest;

use super::*;
use crate::support::burgee;

const KEY: &str = "-----BEGIN PRIVATE KEY-----\nLEAK\n-----END PRIVATE KEY-----\n";
const TOKENS: &str =
    "components: {kube-apiserver: {flags: {token-auth-file: {$file: users.csv}, goaway-chance: 0.001}}}";
const SOPS: &str = r#"{"data": "ENC[AES256_GCM,data:a2E=,iv:aXY=,tag:dA==,type:str]", "sops": {"version": "3.9.0"}}"#;
const OFFLINE: [&str; 4] =
    ["check cluster.yaml", "explain cluster.yaml", "plan cluster.yaml --against old.yaml", "render cluster.yaml -o -"];

#[test]
fn a_key_or_a_token_is_a_secret_wherever_it_is_named() {
    let lines = "files: [{from: a, to: /etc/a}, {from: a, to: /etc/b, mode: 0644, secret: false}]
components: {kube-apiserver: {flags: {service-account-key-file: {$add: [{$file: a}]}}}}";
    for content in [KEY, "server = 'https://me:LEAK@example.com'"] {
        let folder = cluster(lines).with("a", content);
        assert_eq!(folder.findings("cluster.yaml"), ["warning secret-mode 6"]);
        let said = said(&folder, &OFFLINE);
        expect_hidden(&said, &["secret, mode 0600"]);
        assert!(!said.contains("mode 0644"), "{said}");
    }
}

#[test]
fn a_guess_by_a_name_can_be_overruled() {
    let shown = |item: &str| said(&cluster(&format!("files: [{item}]")).with("a", "token: LEAKED"), &OFFLINE[3..]);
    expect_hidden(&shown("{from: a, to: /etc/a}"), &["kubeadm.yaml"]);
    assert!(shown("{from: a, to: /etc/a, secret: false}").contains("token: LEAKED"));
}

#[test]
fn a_file_that_may_hold_a_password_is_not_shown_and_keeps_its_mode() {
    let folder = cluster("files: [{from: a, to: /etc/haproxy/haproxy.cfg}]").with("a", "stats auth admin:LEAK");
    expect_hidden(&said(&folder, &OFFLINE), &["secret, mode 0644"]);
}

#[test]
fn a_secret_that_is_only_moved_changes_nothing_that_runs() {
    let folder = cluster(&TOKENS.replace("users", "./secrets/users")).with("secrets/users.csv", "a,b,1");
    let folder = folder.with("old.yaml", format!("{CLUSTER}{TOKENS}")).with("users.csv", "a,b,1");
    assert_eq!(folder.run("plan cluster.yaml --against old.yaml --exit-code").status, 0);
}

#[test]
fn no_output_depends_on_a_secrets_content() {
    let lines = TOKENS.replace("goaway-chance: 0.001", "client-ca-file: {$file: users.csv}");
    let lines = format!("{lines}\nfiles: [{{from: users.csv, to: /etc/a}}]");
    let commands = [&OFFLINE[..], &["plan cluster.yaml --against old.yaml --format json"]].concat();
    let [one, other] = ["hunter2,a,1", "hunter3,a,1"].map(|it| said(&cluster(&lines).with("users.csv", it), &commands));
    assert_eq!(one, other);
    assert!(one.contains("token-auth-file") && !one.contains(&digest("hunter2,a,1")[..8]));
}

#[test]
fn a_review_is_told_that_a_secret_has_changed() {
    let old = format!("{CLUSTER}{TOKENS}");
    for (from, to) in [("LEAK,a,1", "LEAK,b,1"), (SOPS, &SOPS.replace("a2E=", "a2I="))] {
        let folder = cluster(TOKENS).with("users.csv", to).with("old/cluster.yaml", &old).with("old/users.csv", from);
        let said = said(&folder, &["plan cluster.yaml --against old/cluster.yaml"]);
        expect_hidden(&said, &["users.csv", "restart kube-apiserver"]);
    }
}

#[test]
fn a_secret_that_is_absent_or_encrypted_stops_only_the_commands_that_need_it() {
    let listed = "files: [{from: users.csv, to: /etc/a/users.csv}]
components: {kube-apiserver: {flags: {token-auth-file: /etc/a/users.csv, goaway-chance: 0.001}}}";
    let ignoring = format!("{TOKENS}\nignore: {{secret-unknown: it is in the vault}}");
    let addon = "addons: [users.csv]\ncomponents: {kube-apiserver: {flags: {goaway-chance: 0.001}}}";
    let folders = [cluster(TOKENS), cluster(listed), cluster(&ignoring)];
    for folder in folders.into_iter().chain([TOKENS, addon].map(|lines| cluster(lines).with("users.csv", SOPS))) {
        assert!(OFFLINE.iter().all(|command| folder.run(command).status == 0), "{}", said(&folder, &OFFLINE));
        assert!(folder.run(OFFLINE[2]).stdout.contains("goaway-chance"));
        for command in ["plan", "apply", "create", "upgrade", "certs renew"] {
            // Without a PATH there is no ssh.
            let output = burgee(&folder.path("")).args(command.split(' ')).arg("cluster.yaml").env("PATH", "").output();
            let (status, said) = output.map(|it| (it.status.code(), String::from_utf8(it.stderr).unwrap())).unwrap();
            assert!(status == Some(1) && said.contains("error[secret-unknown]"), "{command}: {said}");
        }
    }
    assert_eq!(cluster(TOKENS).findings("cluster.yaml"), ["note secret-unknown 6"]);
}

#[test]
fn an_absent_file_that_is_no_secret_is_an_error() {
    for lines in
        ["files: [{from: a, to: /etc/a}]", "components: {kube-apiserver: {flags: {client-ca-file: {$file: a}}}}"]
    {
        assert_eq!(cluster(lines).findings("cluster.yaml"), ["error unreadable-file 6"]);
    }
}

#[test]
fn a_secret_is_handed_over_through_a_pipe() {
    let folder = cluster(TOKENS).with("users.csv", SOPS);
    let plan = |name: &str, content: &str| {
        let mut command = burgee(&folder.path(""));
        command.args(["plan", "cluster.yaml", "--secret", &format!("{name}=/dev/stdin")]).env("PATH", "");
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(content.as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
    };
    let said = plan("./users.csv", "LEAK,a,1");
    assert!(said.contains("ssh") && !said.contains("secret-unknown"), "{said}");
    assert!(plan("users.csv", SOPS).contains("error[secret-unknown]"));
    assert!(plan("users.csv", "").contains("nothing was handed over"));
    assert!(plan("others.csv", "a").contains("does not name"));
}
