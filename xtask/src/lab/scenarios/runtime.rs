//! The parts of the scenario `host` that are about containerd and `files`.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use crate::lab::harness::{Lab, eventually};

/// No name server knows it, so its images can only come through the mirror.
const REGISTRY: &str = "mirrored.invalid";
const HOSTS_TOML: &str = "/etc/containerd/certs.d/mirrored.invalid/hosts.toml";
const CONFIG: &str = "/etc/containerd/config.toml";

/// A value for `host.registries`.
pub fn registries() -> Json {
    json!({REGISTRY: {"mirrors": ["http://172.30.0.1:5000"]}})
}

/// Leaves the node's containerd as most are: it looks for no `hosts.toml`. The next `apply` needs `--allow foreign-file`.
pub fn forget_config_path(lab: &Lab, node: &str) -> Result<()> {
    lab.on(node, &format!("sed -i /config_path/d {CONFIG} && systemctl restart containerd")).map(drop)
}

pub fn image_comes_through_the_mirror(lab: &Lab, node: &str) -> Result<()> {
    let image = format!("--image={REGISTRY}/busybox:1");
    let overrides = format!("--overrides={}", json!({"spec": {"nodeName": node, "hostNetwork": true}}));
    let options = ["--restart=Never", "--image-pull-policy=Always", "--command", "--", "true"];
    lab.kubectl(&[&["run", "mirrored", &*image, &*overrides][..], &options[..]].concat())?;
    let status = || lab.kubectl(&["get", "pod/mirrored", "-o=jsonpath={.status.phase} {.status.containerStatuses}"]);
    let has_ended = |status: &str| status.starts_with("Succeeded") || status.contains("ImagePull");
    eventually("the pod has run, or its pull has failed", || Ok(has_ended(&status()?)))?;
    let status = status()?;
    ensure!(status.starts_with("Succeeded"), "the image did not come through the mirror: {status}");
    lab.kubectl(&["delete", "pod/mirrored"]).map(drop)
}

/// Gives what `plan` must then say.
pub fn edit_mirror_by_hand(lab: &Lab, node: &str) -> Result<&'static str> {
    lab.on(node, &format!("sed -i s/:5000/:5001/ {HOSTS_TOML}"))?;
    Ok("172.30.0.1:5001")
}

/// `settings` must be applied.
pub fn file_that_stops_containerd_is_undone(lab: &Lab, node: &str, settings: &Json) -> Result<()> {
    let before = lab.on(node, &format!("cat {CONFIG}"))?;
    lab.write("config.toml", &format!("oom_score = \"high\"\n{before}\n"))?;
    let item = json!({"from": "config.toml", "to": CONFIG, "restart": ["containerd.service"]});
    lab.describe(&with_file(settings, node, item))?;
    let as_it_was = format!("{node} is as it was");
    lab.burgee(&["apply", "--yes"])?.expect(1, &["containerd.service did not start", &as_it_was])?;
    let after = lab.on(node, &format!("systemctl is-active --quiet containerd && cat {CONFIG}"))?;
    ensure!(after == before, "the old config is not back:\n{after}");
    lab.describe(settings)
}

/// The file is a unit of its own, which starts with it and stops when it goes. Leaves `settings` applied.
pub fn dropped_file_is_deleted(lab: &Lab, node: &str, settings: &Json) -> Result<()> {
    const PATH: &str = "/etc/systemd/system/trial.service";
    lab.write("trial.service", "[Service]\nExecStart=/bin/sleep infinity\n")?;
    lab.apply(&with_file(settings, node, json!({"from": "trial.service", "to": PATH, "restart": ["trial.service"]})))?;
    lab.on(node, "systemctl is-active trial.service")?;

    lab.describe(settings)?;
    lab.burgee(&["apply", "--yes", "--allow", "dropped-from-file"])?.expect(0, &[PATH])?;
    let left = lab.on(node, &format!("ls {PATH} 2>/dev/null; systemctl is-active trial.service || true"))?;
    ensure!(left == "inactive", "the file or its unit is still there: {left}");
    Ok(())
}

fn with_file(settings: &Json, node: &str, item: Json) -> Json {
    let mut settings = settings.clone();
    let pool = if node.starts_with("cp") {
        &mut settings["controlPlane"]
    } else {
        &mut settings["pools"][format!("pool-{node}")]
    };
    pool["nodes"][node]["files"] = Json::Array(vec![item]);
    settings
}
