mod adopt;
mod around;
mod certs;
pub mod cis;
mod create;
mod drift;
mod endpoint;
mod failures;
mod membership;
mod refusals;
mod rollout;
mod settings;
pub mod snapshot;

use serde_json::{Value as Json, json};

use super::harness::VERSION;
use super::{Scenario, Shape};

const fn scenario(name: &'static str, nodes: (usize, usize), run: fn(&super::Lab) -> anyhow::Result<()>) -> Scenario {
    Scenario { name, shape: Shape { control_plane: nodes.0, workers: nodes.1, bare: None }, run }
}

impl Scenario {
    const fn on_bare_nodes(mut self, version: &'static str) -> Self {
        self.shape.bare = Some(version);
        self
    }
}

/// Each with its control-plane nodes and workers.
pub static ALL: &[Scenario] = &[
    scenario("bad-input", (1, 1), refusals::bad_input),
    scenario("risks", (1, 1), refusals::risks),
    scenario("settings", (1, 2), settings::settings),
    scenario("text-and-secrets", (1, 1), settings::text_and_secrets),
    scenario("drift", (1, 1), drift::drift),
    scenario("kubespray-layout", (1, 1), drift::kubespray_layout),
    scenario("adopt-plain", (3, 1), adopt::plain),
    scenario("addons", (1, 1), around::addons),
    scenario("hooks-and-proxy", (1, 1), around::hooks_and_proxy),
    scenario("variants", (1, 1), around::variants),
    scenario("slow-hardware", (1, 1), around::slow_hardware),
    scenario("repair", (1, 0), drift::repair),
    scenario("drain", (1, 2), rollout::drain),
    scenario("labels", (1, 1), rollout::labels),
    scenario("kubelet-and-proxy-crash", (1, 1), failures::kubelet_and_proxy_crash),
    scenario("kubeconfig", (1, 0), certs::kubeconfig),
    scenario("cert-sans", (1, 0), endpoint::names),
    scenario("endpoint", (1, 1), endpoint::endpoint),
    scenario("certs-approve", (1, 1), certs::approve),
    scenario("certs-external-ca", (1, 0), certs::external_ca),
    scenario("certs-renew", (1, 1), certs::renew),
    scenario("create-and-join", (1, 2), create::and_join).on_bare_nodes(VERSION),
    scenario("create-resumed", (2, 1), create::resumed).on_bare_nodes(VERSION),
    scenario("create-1.29", (2, 1), create::oldest).on_bare_nodes("1.29.4"),
    scenario("external-etcd", (2, 1), create::external_etcd).on_bare_nodes(VERSION),
    scenario("dual-stack", (1, 1), create::dual_stack).on_bare_nodes(VERSION),
    scenario("replace", (4, 0), membership::replace).on_bare_nodes(VERSION),
];

/// These may have shut a host down (see lab/README.md), and run only by name, on a disposable one.
pub static HAZARDS: &[Scenario] = &[
    scenario("adopt-hand-edited", (3, 1), adopt::hand_edited),
    scenario("adopt-kubespray", (3, 1), adopt::kubespray),
    scenario("dead-node", (3, 1), rollout::dead_node),
    scenario("snapshot", (3, 0), snapshot::snapshot),
    scenario("lock", (3, 1), failures::lock),
    scenario("crash", (3, 1), failures::crash),
    scenario("killed", (3, 1), failures::killed),
    scenario("link-cut", (3, 1), failures::link_cut),
    scenario("reboot", (3, 1), failures::reboot),
    scenario("resume", (3, 1), failures::resume),
    scenario("etcd", (3, 0), rollout::etcd),
    scenario("certs-timer", (3, 0), certs::timer),
    scenario("certs-expired", (3, 1), certs::expired),
    scenario("cis", (2, 1), cis::cis).on_bare_nodes(VERSION),
];

/// Settings for one component on one node.
fn on_node(node: &str, component: &str, block: Json) -> Json {
    let pool = json!({"nodes": {node: {"components": {component: block}}}});
    if node.starts_with("cp") {
        json!({"controlPlane": pool})
    } else {
        json!({"pools": {format!("pool-{node}"): pool}})
    }
}

fn merged<const N: usize>(parts: [Json; N]) -> Json {
    let mut all = json!({});
    parts.iter().for_each(|part| json_patch::merge(&mut all, part));
    all
}
