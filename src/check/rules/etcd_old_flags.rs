//! etcd 3.6 still takes its `experimental-` flags, but not beside what replaces them.

use super::conflicts::CONFLICTING_SETTINGS;
use super::*;
use crate::kubeadm::Image;
use crate::source::Origin;

/// The flags that became feature gates. The others only lost their prefix.
const GATES: [(&str, &str); 6] = [
    ("compact-hash-check-enabled", "CompactHashCheck"),
    ("enable-lease-checkpoint", "LeaseCheckpoint"),
    ("enable-lease-checkpoint-persist", "LeaseCheckpointPersist"),
    ("initial-corrupt-check", "InitialCorruptCheck"),
    ("stop-grpc-service-on-defrag", "StopGRPCServiceOnDefrag"),
    ("txn-mode-write-with-shared-buffer", "TxnModeWriteWithSharedBuffer"),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    // With a config file, etcd reads no other flag.
    if subject.component != Component::Etcd || subject.minor() != 6 || On("config-file").passing(subject).is_some() {
        return;
    }
    // An unknown image may be a 3.5, to which kubeadm gives other flags.
    if subject.settings.launch.pod.as_ref().is_some_and(|pod| Image::of(pod, Component::Etcd).is_none()) {
        return;
    }
    for given in &subject.args {
        let (old, old_origin) = (given.flag.name, &given.arg.origin);
        let Some((new, new_origin)) = old.strip_prefix("experimental-").and_then(|it| successor(subject, it)) else {
            continue;
        };
        let (at, other, help) = match (old_origin.is_written(), new_origin.is_written()) {
            (true, true) => (old_origin, new_origin, format!("take `{old}` out")),
            (true, false) => (old_origin, new_origin, format!("take it out: {} sets {new}", new_origin.layer.name())),
            _ => (new_origin, old_origin, format!("take it out: {} sets `{old}`", old_origin.layer.name())),
        };
        let message = format!("{} refuses `{old}` beside {new}", subject.program());
        findings.push(CONFLICTING_SETTINGS.error(at, message).setting(old).related(other, "the other one").help(help));
    }
}

/// What is also given, and replaces the flag of this name.
fn successor<'a>(subject: &Subject<'a>, name: &str) -> Option<(String, &'a Origin)> {
    match GATES.iter().find(|(flag, _)| *flag == name) {
        // etcd looks for the gate's name anywhere in the list, and so also finds it in a longer one.
        Some((_, gate)) => {
            let switch = subject.gates.iter().find(|switch| switch.name.contains(gate))?;
            Some((format!("the feature gate `{}`", switch.name), switch.origin))
        }
        None => subject.given(name).next().map(|given| (format!("`{name}`"), &given.arg.origin)),
    }
}
