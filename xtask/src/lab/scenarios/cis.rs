//! The preset `cis-1.12` on a running cluster, and on nodes that join it afterwards.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use crate::lab::harness::{Lab, eventually};

const FLAGS: [(&str, &str); 6] = [
    ("kube-apiserver", "--profiling=false"),
    ("kube-apiserver", "--enable-admission-plugins=NodeRestriction,DenyServiceExternalIPs"),
    ("kube-apiserver", "--service-account-extend-token-expiration=false"),
    ("kube-controller-manager", "--profiling=false"),
    ("kube-controller-manager", "--terminated-pod-gc-threshold=1000"),
    ("kube-scheduler", "--profiling=false"),
];

pub fn cis(lab: &Lab) -> Result<()> {
    let mut alone = json!({"controlPlane": {"nodes": {"cp2": null}}, "pools": null});
    lab.create(&alone)?;
    ensure!(serves_profiles(lab, "cp1") && admits_external_ips(lab)?, "the controls hold without the preset");

    alone["presets"] = json!(["cis-1.12"]);
    lab.apply(&alone)?;
    expect_controls(lab, &["cp1"])?;

    lab.apply(&json!({"presets": ["cis-1.12"]}))?;
    expect_controls(lab, &["cp1", "cp2", "w1"])
}

fn expect_controls(lab: &Lab, nodes: &[&str]) -> Result<()> {
    eventually("every node is Ready and kube-proxy runs on it", || {
        let states = lab.kubectl(&["get", "nodes", "--no-headers"])?;
        let proxies =
            lab.kubectl(&["get", "daemonset/kube-proxy", "-n=kube-system", "-o=jsonpath={.status.numberReady}"])?;
        Ok(states.lines().count() == nodes.len() && !states.contains("NotReady") && proxies == nodes.len().to_string())
    })?;
    for node in nodes {
        // The API server fetches this from the kubelet, so the two also agree on a cipher suite.
        let config = lab.configz(node)?;
        ensure!(config["seccompDefault"] == true && config["podPidsLimit"] == 16384, "{node}: {config}");
        ensure!(config["tlsCipherSuites"].as_array().is_some_and(|suites| suites.len() == 6), "{node}: {config}");
    }
    for node in nodes.iter().filter(|node| node.starts_with("cp")) {
        for (program, flag) in FLAGS {
            ensure!(lab.command_line(node, program)?.iter().any(|word| word == flag), "{node}: {program} lacks {flag}");
        }
        ensure!(lab.is_serving(node) && !serves_profiles(lab, node), "{node} is down, or serves profiles");
        expect_audit(lab, node)?;
    }
    ensure!(!admits_external_ips(lab)?, "a Service got external IPs");
    lab.expect_no_changes()
}

fn server(lab: &Lab, node: &str) -> String {
    format!("--server=https://{}:6443", lab.address(node))
}

fn serves_profiles(lab: &Lab, node: &str) -> bool {
    lab.kubectl(&[&server(lab, node), "get", "--raw=/debug/pprof/threadcreate?debug=1"]).is_ok()
}

fn admits_external_ips(lab: &Lab) -> Result<bool> {
    let spec = json!({"externalIPs": ["192.0.2.9"], "ports": [{"port": 80}]});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "outside"}, "spec": spec});
    lab.write("service.json", &service.to_string())?;
    let path = lab.folder.path().join("service.json");
    match lab.kubectl(&["create", "--dry-run=server", "--validate=false", "-f", &path.to_string_lossy()]) {
        Err(error) if error.to_string().contains("Forbidden") => Ok(false),
        created => created.map(|_| true),
    }
}

/// The making of a Secret is on record, and its content is not.
fn expect_audit(lab: &Lab, node: &str) -> Result<()> {
    let server = server(lab, node);
    lab.kubectl(&[&server, "create", "secret", "generic", "audited", "--from-literal=key=value"])?;
    lab.kubectl(&[&server, "delete", "secret", "audited"])?;
    expect_metadata_only(&lab.on(node, "grep audited /var/log/kubernetes/audit.log")?)
}

fn expect_metadata_only(lines: &str) -> Result<()> {
    let events = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Json>, _>>()?;
    ensure!(
        events.iter().any(|it| it["verb"] == "create") && events.iter().all(|it| it["level"] == "Metadata"),
        "{lines}"
    );
    Ok(())
}
