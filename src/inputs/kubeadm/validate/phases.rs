//! The names that `skipPhases` takes. They include those that `--help` hides.

use std::ops::RangeInclusive;

use super::Check;
use crate::catalog::Version;
use crate::finding::Finding;
use crate::kubeadm::Inputs;
use crate::kubeadm::release::STILL;
use crate::source::Tree;

/// A phase, and its steps.
type Phase = (&'static str, &'static str);
/// A phase or step that only some minors have.
type Lifetime = (&'static str, RangeInclusive<u32>);

const INIT: [Phase; 14] = [
    ("preflight", ""),
    ("certs", CERTIFICATES),
    ("kubeconfig", "all admin super-admin kubelet controller-manager scheduler"),
    ("etcd", "local"),
    ("control-plane", "all apiserver controller-manager scheduler"),
    ("kubelet-start", ""),
    ("wait-control-plane", ""),
    ("upload-config", "all kubeadm kubelet"),
    ("upload-certs", ""),
    ("mark-control-plane", ""),
    ("bootstrap-token", ""),
    ("kubelet-finalize", "all enable-client-cert-rotation experimental-cert-rotation"),
    ("addon", "all coredns kube-proxy"),
    ("show-join-command", ""),
];
const CERTIFICATES: &str = "all ca apiserver apiserver-kubelet-client front-proxy-ca front-proxy-client etcd-ca \
                            etcd-server etcd-peer etcd-healthcheck-client apiserver-etcd-client sa";
const INIT_LIFETIMES: [Lifetime; 4] = [
    ("kubeconfig/super-admin", 29..=STILL),
    ("kubelet-finalize/enable-client-cert-rotation", 31..=STILL),
    ("kubelet-finalize/experimental-cert-rotation", 0..=31),
    ("show-join-command", 26..=STILL),
];

const JOIN: [Phase; 8] = [
    ("preflight", ""),
    ("control-plane-prepare", "all download-certs certs kubeconfig control-plane"),
    ("check-etcd", ""),
    ("kubelet-start", ""),
    ("etcd-join", ""),
    ("kubelet-wait-bootstrap", ""),
    ("control-plane-join", "all etcd update-status mark-control-plane"),
    ("wait-control-plane", ""),
];
const JOIN_LIFETIMES: [Lifetime; 5] = [
    ("etcd-join", 31..=STILL),
    ("kubelet-wait-bootstrap", 31..=STILL),
    ("control-plane-join/etcd", 0..=35),
    ("control-plane-join/update-status", 0..=30),
    ("wait-control-plane", 30..=STILL),
];

const RESET: [Phase; 3] = [("preflight", ""), ("remove-etcd-member", ""), ("cleanup-node", "")];

const UPGRADE: [Phase; 8] = [
    ("preflight", ""),
    ("control-plane", ""),
    ("kubeconfig", ""),
    ("kubelet-config", ""),
    ("addon", "all coredns kube-proxy"),
    ("post-upgrade", ""),
    // `upgrade node` lacks the rest.
    ("upload-config", "all kubeadm kubelet"),
    ("bootstrap-token", ""),
];

const SKIPPED: &str = "/skipPhases";

/// The `skipPhases` of an Init- or JoinConfiguration.
pub(super) fn check(check: &mut Check, inputs: &Inputs) {
    if inputs.is_join() {
        unknown_names(check, SKIPPED, &JOIN, "join");
        names_of_other_minors(check, &JOIN_LIFETIMES, inputs.version);
    } else {
        unknown_names(check, SKIPPED, &INIT, "init");
        names_of_other_minors(check, &INIT_LIFETIMES, inputs.version);
    }
}

/// The `skipPhases` of an Upgrade- or ResetConfiguration, against the phases of every release together.
pub fn later_phases(document: &Tree) -> Vec<Finding> {
    let mut check = Check::new(document);
    unknown_names(&mut check, SKIPPED, &RESET, "reset");
    unknown_names(&mut check, "/apply/skipPhases", &UPGRADE, "upgrade apply");
    unknown_names(&mut check, "/node/skipPhases", &UPGRADE[..6], "upgrade node");
    check.findings
}

fn unknown_names(check: &mut Check, pointer: &str, phases: &[Phase], command: &str) {
    let is_phase = |text: &str| {
        let (phase, step) = text.split_once('/').map_or((text, None), |(phase, step)| (phase, Some(step)));
        let has_step = |steps: &str| step.is_none_or(|step| steps.split_whitespace().any(|known| known == step));
        phases.iter().any(|(known, steps)| *known == phase && has_step(steps))
    };
    check.each(pointer, &format!("a phase that `kubeadm {command} --help` lists, such as `preflight`"), is_phase);
}

fn names_of_other_minors(check: &mut Check, lifetimes: &[Lifetime], version: Version) {
    for (name, at) in check.texts(SKIPPED) {
        let Some((_, minors)) = lifetimes.iter().find(|(known, _)| *known == name) else { continue };
        let history = if version.minor < *minors.start() {
            format!("came in 1.{}", minors.start())
        } else if version.minor > *minors.end() {
            format!("ended with 1.{}", minors.end())
        } else {
            continue;
        };
        let help = match name {
            "control-plane-join/etcd" => "write `etcd-join`",
            "kubelet-finalize/experimental-cert-rotation" => "write `kubelet-finalize/enable-client-cert-rotation`",
            _ => "remove it",
        };
        check.refuse_at(at, SKIPPED, &format!("cannot hold `{name}`, which {history}"), help);
    }
}
