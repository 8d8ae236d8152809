//! The files that flags name: a fault in one that only the node has, and the risks that come through one.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use crate::lab::harness::Lab;

const POLICY: &str = "/etc/kubernetes/audit-policy.yaml";
const LOG: &str = "/var/log/kubernetes/named-files.log";
const OPEN_TO_ALL: &str = "apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers: [{type: Node, name: node}, {type: AlwaysAllow, name: alwaysallow}]
";

/// The level is on line 4.
fn policy(level: &str) -> String {
    format!("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: {level}\n")
}

/// A flag that is null here is left out of the file.
fn auditing(policy: Json, authorization: Json) -> Json {
    let flags = json!({"audit-policy-file": policy, "audit-log-path": LOG, "authorization-config": authorization});
    json!({"components": {"kube-apiserver": {"flags": flags}}})
}

pub fn named_files(lab: &Lab) -> Result<()> {
    let put_policy = |level: &str| lab.on("cp1", &format!("printf %s '{}' >{POLICY}", policy(level)));
    let expect_refusal = |settings: Json, words: &[&str]| -> Result<()> {
        let before = (lab.fingerprint()?, lab.pid("cp1", "kube-apiserver")?);
        lab.describe(&settings)?;
        lab.burgee(&["apply", "--yes"])?.expect(1, words)?;
        ensure!((lab.fingerprint()?, lab.pid("cp1", "kube-apiserver")?) == before, "a node was changed");
        Ok(())
    };

    put_policy("Metadat")?;
    expect_refusal(auditing(json!(POLICY), Json::Null), &[&format!("{POLICY}:4"), "in the node's"])?;

    put_policy("Metadata")?;
    lab.burgee(&["apply", "--yes"])?.expect(0, &[])?;
    lab.on("cp1", &format!("test -s {LOG}"))?;
    lab.expect_no_changes()?;

    lab.write("open.yaml", OPEN_TO_ALL)?;
    expect_refusal(auditing(json!(POLICY), json!({"$file": "open.yaml"})), &["--allow authorization-open"])?;
    lab.write("silent.yaml", &policy("None"))?;
    expect_refusal(auditing(json!({"$file": "silent.yaml"}), Json::Null), &["--allow audit-log-off"])
}
