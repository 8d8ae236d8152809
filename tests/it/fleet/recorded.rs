//! Replays what real nodes answered, with no setting beyond kubeadm's own. `cargo xtask record-lab` renews it.

use burgee::remote::{Call, Error, Output, Session};

use super::*;

/// Holds the recordings' folder or, once connected, their path but for its extension.
pub struct Replay(String);

impl Replay {
    pub fn of(folder: &str) -> Self {
        Self(format!("{}/tests/fixtures/lab/{folder}", env!("CARGO_MANIFEST_DIR")))
    }
}

impl Transport for Replay {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        Ok(Box::new(Self(format!("{}/{}", self.0, target.name))))
    }
}

impl Session for Replay {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        let name = if call.args.contains(&"shared".into()) { "shared" } else { call.script.name };
        let path = format!("{}.{name}", self.0);
        Ok(Output { stdout: std::fs::read(path).unwrap(), ..Output::default() })
    }

    fn lock(&self, _: &str) -> Result<(), Error> {
        unreachable!("a plan takes no lock")
    }

    fn is_alive(&self) -> bool {
        true
    }
}

const RECORDED: &str = "controlPlane: {nodes: {cp3: null}}\npools: {b: null}\n";

#[test]
fn a_real_plain_cluster_needs_nothing() {
    let plan = plan_of(&Replay::of("."), &file(RECORDED));
    assert!(plan.is_empty() && !plan.is_blind(), "{:#}", plan.to_json());
    assert!(plan.findings.iter().all(|finding| finding.severity == Severity::Note));
}

#[test]
fn settings_that_kubeadm_did_not_stage_are_refused() {
    let components = "components: {etcd: {flags: {snapshot-count: 5}}, kubelet: {config: {maxPods: 9}}, \
                      kube-apiserver: {flags: {allow-privileged: {$unset: true}}}, kube-proxy: {config: {mode: nftables}}}";
    let plan = plan_of(&Replay::of("."), &file(&format!("{RECORDED}{components}")));
    let refused = plan.findings.iter().filter(|finding| finding.code.name == "not-staged");
    let settings: Vec<_> = refused.filter_map(|finding| finding.setting.as_deref()).collect();
    assert_eq!(settings, ["allow-privileged", "snapshot-count", "/maxPods", "/mode"]);
}
