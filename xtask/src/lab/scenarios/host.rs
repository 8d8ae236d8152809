//! A pool's sysctls, modules and mirror take effect, survive a reboot, and are seen as drift.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::runtime;
use crate::lab::harness::Lab;

const MAPS: &str = "vm.max_map_count";
const RIVAL: &str = "/etc/sysctl.d/zz-rival.conf";

/// The lab's kernel has both modules built in.
fn settings(sysctls: Json) -> Json {
    let host = json!({"modules": ["overlay", "br_netfilter"], "sysctls": sysctls, "registries": runtime::registries()});
    json!({"rollout": {"timeout": "8m"}, "pools": {"pool-w1": {"host": host}}})
}

fn expect_sysctl(lab: &Lab, node: &str, key: &str, wanted: &str, when: &str) -> Result<()> {
    let running = lab.on(node, &format!("sysctl -n {key}"))?;
    ensure!(running == wanted, "{when}, {node} has {key} = {running} and not {wanted}");
    Ok(())
}

pub fn host(lab: &Lab) -> Result<()> {
    let (maps, swappiness) = (lab.on("w1", &format!("sysctl -n {MAPS}"))?, lab.on("w1", "sysctl -n vm.swappiness")?);
    runtime::forget_config_path(lab, "w1")?;
    lab.on("w1", &format!("echo '{MAPS} = 70000' >{RIVAL}"))?;
    lab.describe(&settings(json!({MAPS: 262144, "vm.swappiness": 7})))?;
    lab.burgee(&["apply", "--yes", "--allow", "foreign-file"])?.expect(0, &["lost-at-boot", &format!("{RIVAL}:1")])?;
    lab.on("w1", &format!("rm {RIVAL}"))?;
    expect_sysctl(lab, "w1", MAPS, "262144", "after apply")?;
    expect_sysctl(lab, "cp1", MAPS, &maps, "after a change to a pool")?;
    runtime::image_comes_through_the_mirror(lab, "w1")?;

    lab.burgee(&["reboot", "--yes", "--node=w1"])?.expect(0, &[])?;
    expect_sysctl(lab, "w1", MAPS, "262144", "after the reboot")?;
    runtime::image_comes_through_the_mirror(lab, "w1")?;

    lab.on("w1", &format!("sysctl -w {MAPS}=70000"))?;
    let mirror = runtime::edit_mirror_by_hand(lab, "w1")?;
    lab.burgee(&["plan", "--exit-code"])?.expect(3, &[&format!("sysctl {MAPS}: 70000 -> 262144"), mirror])?;

    // The keys are set in order, so the first has changed by the time that the kernel refuses the second.
    lab.describe(&settings(json!({MAPS: 262144, "vm.swappiness": 9999})))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["refuses the new value of vm.swappiness", "w1 is as it was"])?;
    expect_sysctl(lab, "w1", MAPS, "70000", "after a change that failed")?;

    // The first `apply` in this also mends the drift.
    let applied = settings(json!({MAPS: 262144}));
    runtime::dropped_file_is_deleted(lab, "w1", &applied)?;
    expect_sysctl(lab, "w1", MAPS, "262144", "after the drift was mended")?;
    expect_sysctl(lab, "w1", "vm.swappiness", &swappiness, "after it has left the file")?;

    runtime::file_that_stops_containerd_is_undone(lab, "w1", &applied)?;
    lab.expect_no_changes()
}
