//! `plan --against`, and what the commands refuse before they connect.

use serde_json::{Value as Json, json};

use super::text;
use crate::support::{self, Folder};

fn burgee(settings: &str, args: &[&str]) -> (Option<i32>, String, String) {
    let folder = Folder::new().with("old.yaml", text("{}")).with("new.yaml", text(settings));
    // With no ssh to be found, nothing can be connected to.
    let output = support::burgee(&folder.path("")).env("PATH", folder.path("")).args(args).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

const AGAINST: [&str; 5] = ["plan", "new.yaml", "--against", "old.yaml", "--exit-code"];

#[test]
fn two_files_are_compared_for_people() {
    let settings = "
        components:
          kube-apiserver: {flags: {default-not-ready-toleration-seconds: 10, service-account-issuer: https://oidc.example.com}}
          kube-proxy: {config: {mode: nftables}}
        pools: {a: {labels: {tier: gpu}, components: {kubelet: {flags: {max-pods: 42}}}}, b: null}";
    let (code, stdout, _) = burgee(settings, &AGAINST);
    assert_eq!(code, Some(3));
    insta::assert_snapshot!(stdout);
    assert_eq!(burgee("{}", &AGAINST), (Some(0), "No changes.\n".into(), String::new()));
}

#[test]
fn two_files_are_compared_for_programs() {
    let settings = "pools: {a: {components: {kubelet: {config: {cgroupDriver: cgroupfs}}}}}";
    let plan: Json =
        serde_json::from_str(&burgee(settings, &[&AGAINST[..], &["--format", "json"]].concat()).1).unwrap();
    let change = ["node", "component", "setting", "from"].map(|key| &plan["changes"][0][key]);
    assert_eq!(json!([plan["schemaVersion"], change]), json!([1, ["w1", "kubelet", "/cgroupDriver", "systemd"]]));
    assert_eq!(plan["changes"][0]["to"], "cgroupfs");
    assert_eq!(json!([plan["steps"][0]["node"], plan["steps"][0]["action"]]), json!(["w1", "restart"]));
    assert_eq!(plan["risks"][0]["code"], "cgroup-driver-changed");
}

#[test]
fn bad_usage_names_its_cause() {
    for (settings, args, cause) in [
        ("{}", &["plan", "new.yaml", "--node", "w3"][..], "no node named `w3`"),
        ("{}", &["apply", "new.yaml", "--pool", "c"], "no pool with nodes named `c`"),
        ("{}", &["apply", "new.yaml", "--allow", "etcd-quorom"], "etcd-quorum"),
        ("{}", &["apply", "new.yaml", "--plan", "old.yaml"], "not a saved plan"),
        ("{}", &["apply", "new.yaml", "--skip", "cp1,cp2"], "a majority"),
        ("{}", &["plan", "new.yaml"], "install the OpenSSH client"),
        ("kubernetes: 1.25.3", &["plan", "new.yaml"], "1.29 or later"),
        ("pools: {a: {nodes: {w1: {address: null}}}}", &["plan", "new.yaml"], "no `address` is given for w1"),
    ] {
        let (code, _, stderr) = burgee(settings, args);
        assert!(code == Some(2) && stderr.contains(cause), "{args:?}: {code:?} {stderr}");
    }
}
