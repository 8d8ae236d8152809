//! Asks a kubelet what it runs with, where its files may no longer say.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{Api, Machine, Readiness};
use crate::remote::{Call, Error, Fleet};

/// Fills in `running_config` of each machine that needs it. Only the API server may ask a kubelet.
pub(super) fn read(
    fleet: &Fleet,
    gateway: &str,
    api: &Api,
    machines: &mut BTreeMap<String, Machine>,
) -> Result<(), Error> {
    let reports = |name: &str| api.nodes.get(name).is_some_and(|node| node.readiness != Readiness::Silent);
    for (name, machine) in machines.iter_mut().filter(|(name, it)| reports(name) && it.may_run_another_config()) {
        let path = format!("/api/v1/nodes/{name}/proxy/configz");
        let output = fleet.run(gateway, &Call::kubectl(["get", "--raw", &path, "--request-timeout=15s"]))?;
        let answer = output.success().ok().and_then(|text| serde_json::from_slice::<Json>(&text).ok());
        machine.running_config = answer.and_then(|it| it.get("kubeletconfig").cloned()).filter(Json::is_object);
    }
    Ok(())
}
