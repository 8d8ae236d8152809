mod adopt;
mod around;
mod backups;
mod boot;
mod certs;
mod cis;
mod create;
mod drift;
mod dropped_objects;
mod endpoint;
mod failures;
mod host;
mod membership;
mod named_files;
mod prepared;
mod previous;
mod refusals;
mod restore;
mod rollout;
mod runtime;
mod secret_file;
mod settings;
pub mod snapshot;
mod status;
mod upgrade;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::Scenario;
use super::harness::Start::{self, Bare, Blank};
use super::harness::{Lab, PLAIN, Shape};

const fn scenario(name: &'static str, nodes: (usize, usize), start: Start, run: fn(&Lab) -> Result<()>) -> Scenario {
    Scenario { name, shape: Shape::new(nodes.0, nodes.1, start), prepare: || Ok(()), run }
}

impl Scenario {
    const fn of_version(mut self, version: &'static str) -> Self {
        self.shape.version = version;
        self
    }

    const fn after(self, prepare: fn() -> Result<()>) -> Self {
        Self { prepare, ..self }
    }
}

/// Each with its control-plane nodes and workers. Neighbours of one shape share a cluster while it stays plain.
pub static ALL: &[Scenario] = &[
    scenario("next-boot", (1, 1), PLAIN, boot::next_boot),
    scenario("dropped-objects", (1, 1), PLAIN, dropped_objects::dropped_objects),
    scenario("host", (1, 1), PLAIN, host::host),
    scenario("backups", (1, 1), PLAIN, backups::backups),
    scenario("restore-from-nothing", (1, 1), PLAIN, restore::from_nothing),
    scenario("bad-input", (1, 1), PLAIN, refusals::bad_input),
    scenario("repair", (1, 1), PLAIN, drift::repair),
    scenario("kubeconfig", (1, 1), PLAIN, certs::kubeconfig),
    scenario("certs-external-ca", (1, 1), PLAIN, certs::external_ca),
    scenario("certs-renew", (1, 1), PLAIN, certs::renew),
    scenario("labels", (1, 1), PLAIN, rollout::labels),
    scenario("kubelet-and-proxy-crash", (1, 1), PLAIN, failures::kubelet_and_proxy_crash),
    scenario("addons", (1, 1), PLAIN, around::addons),
    scenario("hooks-and-proxy", (1, 1), PLAIN, around::hooks_and_proxy),
    scenario("edited-kubelet", (1, 1), PLAIN, drift::edited_kubelet),
    scenario("drift", (1, 1), PLAIN, drift::drift),
    scenario("risks", (1, 1), PLAIN, refusals::risks),
    scenario("text-and-secrets", (1, 1), PLAIN, settings::text_and_secrets),
    scenario("kubespray-layout", (1, 1), PLAIN, drift::kubespray_layout),
    scenario("variants", (1, 1), PLAIN, around::variants),
    scenario("slow-hardware", (1, 1), PLAIN, around::slow_hardware),
    scenario("cert-sans", (1, 1), PLAIN, endpoint::names),
    scenario("endpoint", (1, 1), PLAIN, endpoint::endpoint),
    scenario("certs-approve", (1, 1), PLAIN, certs::approve),
    scenario("secret-setting", (1, 1), PLAIN, settings::secret_setting),
    scenario("secret-file", (1, 1), PLAIN, secret_file::handed_over),
    scenario("named-files", (1, 1), PLAIN, named_files::named_files),
    scenario("repair-past-kube-proxy", (1, 1), PLAIN, drift::repair_past_kube_proxy),
    scenario("adopt-proxy", (1, 1), PLAIN, adopt::proxy),
    scenario("settings", (1, 2), PLAIN, settings::settings),
    scenario("drain", (1, 2), PLAIN, rollout::drain),
    scenario("reboot-rolling", (3, 1), PLAIN, boot::rolling),
    scenario("status-and-defrag", (3, 1), PLAIN, status::status_and_defrag),
    scenario("restore", (3, 1), PLAIN, restore::restore),
    scenario("adopt-plain", (3, 1), PLAIN, adopt::plain),
    scenario("adopt-hand-edited", (3, 1), PLAIN, adopt::hand_edited),
    scenario("adopt-kubespray", (3, 1), PLAIN, adopt::kubespray),
    scenario("snapshot", (3, 1), PLAIN, snapshot::snapshot),
    scenario("certs-timer", (3, 1), PLAIN, certs::timer),
    scenario("crash", (3, 1), PLAIN, failures::crash),
    scenario("killed", (3, 1), PLAIN, failures::killed),
    scenario("link-cut", (3, 1), PLAIN, failures::link_cut),
    scenario("reboot", (3, 1), PLAIN, failures::reboot),
    scenario("certs-expired", (3, 1), PLAIN, certs::expired),
    scenario("lock", (3, 1), PLAIN, failures::lock),
    scenario("resume", (3, 1), PLAIN, failures::resume),
    scenario("etcd", (3, 1), PLAIN, rollout::etcd),
    scenario("dead-node", (3, 1), PLAIN, rollout::dead_node),
    scenario("create-and-join", (1, 2), Bare, create::and_join),
    scenario("create-resumed", (2, 1), Bare, create::resumed),
    scenario("create-1.29", (2, 1), Bare, create::oldest).of_version("1.29.4"),
    scenario("create-prepared", (1, 1), Blank, prepared::create),
    scenario("external-etcd", (2, 1), Bare, create::external_etcd),
    scenario("dual-stack", (1, 1), Bare, create::dual_stack),
    scenario("replace", (4, 0), Bare, membership::replace),
    scenario("cis", (2, 1), Bare, cis::cis),
    scenario("previous-release", (3, 1), previous::CREATED, previous::plan).after(previous::build),
    scenario("upgrade", (3, 1), upgrade::CREATED, upgrade::highly_available).after(upgrade::prepare_next),
    scenario("upgrade-finds-out", (1, 1), PLAIN, upgrade::finds_out_first).after(upgrade::prepare_next),
    scenario("upgrade-interrupted", (1, 1), PLAIN, upgrade::interrupted).after(upgrade::prepare_next),
    scenario("upgrade-every-minor", (1, 1), upgrade::STOCK, upgrade::every_minor)
        .of_version(upgrade::MINORS[0])
        .after(upgrade::prepare_every_minor),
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
