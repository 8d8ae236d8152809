//! `burgee catalog`, and what `check` makes of a learned catalog and of an upgrade.

use std::fs;
use std::process::Command;

use burgee::catalog::Component;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{facts, help_of};

/// The exit status, then standard output and standard error.
fn burgee(home: &TempDir, args: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burgee"));
    let output = command.args(args.split(' ')).current_dir(home).env("XDG_CACHE_HOME", home.path()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn answer(home: &TempDir, args: &str) -> Json {
    let json: Json = serde_json::from_str(&burgee(home, &format!("{args} --format json")).1).unwrap();
    assert_eq!(json["schemaVersion"], 1);
    json
}

fn home() -> TempDir {
    tempfile::tempdir().unwrap()
}

#[test]
fn show_gives_a_history() {
    let text = burgee(&home(), "catalog show --kube_api_qps kubelet").1;
    let expected = "flag kube-api-qps of kubelet
  1.18 to 1.26  int32, default 5, deprecated (assumed for 1.26)
  1.27 to 1.37  int32, default 50, deprecated (read for 1.27 to 1.28)
  equals the config field `kubeAPIQPS`
";
    assert_eq!(text, expected);
    let entry = &answer(&home(), "catalog show pod-eviction-timeout")["entries"][0];
    assert_eq!((&entry["removedBy"], &entry["history"][0]["default"]), (&json!("1.27"), &json!("5m0s")));
    let entry = &answer(&home(), "catalog show anonymous.enabled")["entries"][0];
    assert_eq!(
        (&entry["name"], &entry["flag"]),
        (&json!("/authentication/anonymous/enabled"), &json!("anonymous-auth"))
    );
}

#[test]
fn a_wrong_question_gets_a_hint() {
    let (status, _, said) = burgee(&home(), "catalog show max-pod");
    assert!(status == 2 && said.contains("did you mean `max"), "{said}");
    let (status, _, said) = burgee(&home(), "catalog list etcd 1.34");
    assert!(status == 2 && said.contains("etcd has no version 1.34"), "{said}");
}

#[test]
fn diff_tells_what_is_added_removed_and_changed() {
    let diff = answer(&home(), "catalog diff 1.34 1.35 kubelet");
    let change = |name: &str| diff["changes"].as_array().unwrap().iter().find(|change| change["name"] == name).unwrap();
    assert_eq!(change("pod-infra-container-image")["change"], "removed");
    assert_eq!(change("/failCgroupV1")["to"], json!({"type": "bool", "default": true}));
    assert!(burgee(&home(), "catalog diff 3.5 3.6").1.contains("added    feature-gates"));
    assert_eq!(burgee(&home(), "catalog diff 1.33.0 1.33.4").1, "no differences between 1.33 and 1.33\n");
}

#[test]
fn list_marks_what_was_not_run() {
    let list = answer(&home(), "catalog list kubelet 1.27 --topic field");
    let evidence =
        |name: &str| &list["entries"].as_array().unwrap().iter().find(|e| e["name"] == name).unwrap()["evidence"];
    assert_eq!([evidence("/maxPods"), evidence("/maxParallelImagePulls")], ["inferred", "read"]);
}

fn write_config(home: &TempDir, version: &str, more: &str) {
    let head =
        format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: {version}\n");
    fs::write(home.path().join("kubeadm.yaml"), head + more).unwrap();
}

fn findings(home: &TempDir, args: &str, key: &str) -> Vec<String> {
    let report = answer(home, &format!("check kubeadm.yaml{args}"));
    let told = |finding: &Json| format!("{} {}", finding["code"].as_str().unwrap(), finding[key].as_str().unwrap());
    report["findings"].as_array().unwrap().iter().map(told).collect()
}

#[cfg(unix)]
#[test]
fn check_uses_what_was_learned() {
    let home = home();
    let help = help_of(facts(Component::Scheduler, "1.60"), &["master"], "      --brand-new int   New.\n");
    let script = "#!/bin/sh\ncase $1 in\n--version) echo Kubernetes v1.60.1;;\n--help) cat help;;\n*) echo \"unknown flag: $1\";;\nesac\n";
    fs::write(home.path().join("help"), help).unwrap();
    fs::write(home.path().join("script"), script).unwrap();
    // A copy made by another process cannot still be open for writing in a child of this one.
    Command::new("install").args(["script", "kube-scheduler"]).current_dir(&home).status().unwrap();
    write_config(
        &home,
        "v1.60.1",
        "scheduler:\n  extraArgs:\n  - {name: brand-new, value: \"1\"}\n  - {name: master, value: x}\n",
    );
    assert!(findings(&home, "", "severity").contains(&"unknown-flag warning".into()));

    assert_eq!(answer(&home, "catalog learn kube-scheduler")["learned"][0]["release"], "1.60.1");
    let after = findings(&home, "", "severity");
    assert!(
        after.contains(&"removed-flag error".into()) && !after.contains(&"unknown-flag warning".into()),
        "{after:?}"
    );

    fs::write(home.path().join("burgee/catalog/kube-scheduler-1.60.tsv"), "damaged").unwrap();
    let (status, _, said) = burgee(&home, "catalog versions");
    assert!(status == 0 && said.contains("is not used"), "{said}");
    assert_eq!(burgee(&home, "catalog learn script").0, 2);
}

#[test]
fn an_upgrade_tells_the_defaults_that_change_unless_they_are_set() {
    let home = home();
    let told = |args| findings(&home, args, "message").join("\n");
    write_config(&home, "v1.31.4", "");
    assert!(told(" --kubernetes 1.32.3").contains("`node-monitor-grace-period` goes from `40s` to `50s`"));
    assert!(told(" --kubernetes 1.35.0").contains("`failCgroupV1` goes from `false` to `true`"));
    assert!(told(" --kubernetes 1.32.3").contains("1.32 turns on `"));
    assert_eq!(told(""), "");
    assert_eq!(told(" --kubernetes 1.31.9"), "");

    let set = "controllerManager:\n  extraArgs: [{name: node_monitor_grace_period, value: 40s}]\n---\n\
               apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfailCgroupV1: false\n";
    write_config(&home, "v1.31.4", set);
    assert!(!told(" --kubernetes 1.35.0").contains("node-monitor-grace-period` goes"));
    assert!(!told(" --kubernetes 1.35.0").contains("failCgroupV1"));
}
