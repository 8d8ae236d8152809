//! A secret file that is kept encrypted, and is handed over for each run.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::lab::harness::Lab;

const ENCRYPTED: &str = r#"{"data": "ENC[AES256_GCM,data:a2E=,iv:aXY=,tag:dA==,type:str]", "sops": {}}"#;

/// Whether the API server on a node knows the bearer of a token.
pub fn is_known(lab: &Lab, node: &str, token: &str) -> Result<bool> {
    let ask = format!("curl -sk -H 'Authorization: Bearer {token}' https://127.0.0.1:6443/api/v1/nodes");
    Ok(lab.on(node, &ask)?.contains("is forbidden"))
}

pub fn handed_over(lab: &Lab) -> Result<()> {
    lab.write("tokens.csv", ENCRYPTED)?;
    let mut settings =
        json!({"components": {"kube-apiserver": {"flags": {"token-auth-file": {"$file": "tokens.csv"}}}}});
    settings["ignore"] = json!({"token-file": "one of the secrets is to crash the API server"});
    lab.describe(&settings)?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["encrypted with SOPS"])?;
    let apply = |content: &str| {
        lab.write("decrypted", content)?;
        lab.burgee(&["apply", "--yes", "--secret", "tokens.csv=decrypted"])
    };
    apply("first-token,alice,1\n")?.expect(0, &[])?;
    ensure!(is_known(lab, "cp1", "first-token")?);
    // The path stays, so only the file's own copy can bring the old content back.
    apply("one-column\n")?.expect(1, &["another secret", "cp1 is as it was"])?;
    ensure!(is_known(lab, "cp1", "first-token")?);
    apply("second-token,alice,1\n")?.expect(0, &["restart kube-apiserver"])?;
    ensure!(is_known(lab, "cp1", "second-token")? && !is_known(lab, "cp1", "first-token")?);

    let (server, file) = (lab.pid("cp1", "kube-apiserver")?, "/etc/kubernetes/burgee/files/secret-*/tokens.csv");
    lab.on("cp1", &format!("chmod 644 {file}"))?;
    apply("second-token,alice,1\n")?.expect(0, &["mode 0644"])?;
    lab.burgee(&["plan", "-o", "-", "--exit-code", "--secret", "tokens.csv=decrypted"])?.expect(0, &["\"sealed\""])?;
    ensure!(lab.on("cp1", &format!("stat -c %a {file}"))? == "600" && lab.pid("cp1", "kube-apiserver")? == server);
    Ok(())
}
