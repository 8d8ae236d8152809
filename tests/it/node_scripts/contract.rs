//! What the scripts and the simulated fleet must both do. Where they differ, the scripts are right.

mod host;
mod node;

use std::collections::BTreeSet;
use std::sync::Arc;

use burgee::catalog::Component::{self, ApiServer, Kubelet, Proxy, Scheduler};
use burgee::model::cluster::{HookPoint, HookScript};
use burgee::observe::{JOINING_PATH, Machine, PROGRESS_PATH, RECORD_PATH};
use burgee::plan::{Action, Arm, CertificateStep, FileWrite, Hook, Membership, TIMER_PATH};
use burgee::remote::Error;

pub use self::host::*;
use self::node::on_both;
use super::harness::{NODE, Scratch};
use super::steps::{ADDED, GIVEN_UP, OLD, arm, change, config_map_patch, confirm, renewal_timer, runtime_proxy, write};
use crate::fleet::sim::pki::{BALANCER, KUBELET_CONF, KUBELET_SERVING, PKI, sign};

const SECRET: &str = "/etc/kubernetes/burgee/files/secret-1/users.csv";
const OUT_OF_STEP: &str = "an earlier change was begun or undone since the node was read; run the command again";

/// All that both sides read of a machine, but for times.
fn described(machine: &Machine) -> BTreeSet<String> {
    let Machine { hostname, kubeadm, replaced_kubelet, has_kubectl, joined, services, unit_files, .. } = machine;
    let certificates = &machine.certificates;
    let mut lines = BTreeSet::from([
        format!("{hostname} {kubeadm:?} {replaced_kubelet:?} {has_kubectl} {joined} {services:?} {unit_files:?}"),
        format!("pending {:?} {} {}", machine.pending, machine.pending_is_manual, machine.has_shelved_proxy),
        format!("pki {:?} {:?} {}", certificates.folder, certificates.servers, certificates.has_timer),
    ]);
    for (component, process) in &machine.processes {
        let args: Vec<String> = process.args.iter().map(ToString::to_string).collect();
        lines.insert(format!("{component} {args:?} {:?}", process.unhealthy));
    }
    for (path, file) in &machine.files {
        // The simulator has its own layout of a kubeconfig.
        let digest = if certificates.servers.contains_key(path) { "" } else { file.digest.as_str() };
        lines.insert(format!("{path} {:o} {digest} {:?}", file.mode, machine.text(path)));
    }
    for file in &certificates.files {
        let digest = file.certificate.as_ref().map(|it| &it.sha256);
        lines.insert(format!("{} {:?} {} {digest:?}", file.path, file.holder, file.has_key));
    }
    lines
}

fn of_proxy(resumes: bool, earlier: &str) -> Action {
    let undo = vec![config_map_patch("kube-proxy", earlier), config_map_patch("gone", "")];
    Action::Arm(Arm { resumes, components: [Proxy].into(), undo, ..arm(&[]) })
}

fn restart(component: Component) -> Action {
    Action::Restart { component }
}

pub fn a_machine_is_read_alike(scratch: &Scratch) {
    on_both(scratch, |node| {
        for path in [SECRET, RECORD_PATH, JOINING_PATH, PROGRESS_PATH, "/var/lib/burgee/snapshots/1.db", "/etc/other"] {
            node.edit(path, "text");
        }
        let machine = node.machine();
        assert!(machine.joined && Component::STATIC_PODS.into_iter().all(|it| machine.is_healthy(it)));
        assert_eq!([OLD, RECORD_PATH, SECRET].map(|path| machine.text(path)), [Some("before"), Some("text"), None]);
        assert!(machine.files.contains_key(SECRET));
        assert_eq!((machine.certificates.folder.as_deref(), machine.certificates.files.len()), (Some(PKI), 15));
        described(&machine)
    });
}

pub fn a_named_file_is_opened_unless_it_is_a_key_or_large(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.edit("/etc/named/a policy", "rules: []\n");
        node.edit("/etc/named/empty", "");
        node.edit("/etc/named/key", "Bag Attributes\n-----BEGIN EC PRIVATE KEY-----\n");
        node.edit("/etc/named/large", &"a line\n".repeat(150_000));
        let opened = node.opened(["/etc/named/a policy", "/etc/named/empty", "/etc/named/gone"]);
        assert_eq!(opened, ["rules: []\n", "", "absent"]);
        assert_eq!(node.opened(["/etc/named", "/etc/named/key", "/etc/named/large"]), ["withheld"; 3]);
    });
}

pub fn a_confirmed_change_is_kept(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.edit(SECRET, "unused");
        node.perform(change(Vec::new())).unwrap();
        node.perform([Action::Confirm { unused: vec![SECRET.into()] }]).unwrap();
        node.pass_time();
        assert_eq!(node.restarted_by([Action::Revert]), []);
        assert_eq!(node.texts([OLD, ADDED, SECRET]), ["after", "added", "-"]);
    });
}

pub fn a_revert_puts_the_files_back_and_ends_the_change(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.perform(change(Vec::new())).unwrap();
        assert_eq!(node.texts([OLD, ADDED]), ["after", "added"]);
        assert_eq!(node.restarted_by([Action::Revert]), [Kubelet]);
        for late in [confirm(), write(&[(OLD, "late")]), restart(Kubelet), Action::StartNewEtcd] {
            assert_eq!(node.perform([late]).unwrap_err(), GIVEN_UP);
        }
        assert_eq!(node.texts([OLD, ADDED]), ["before", "-"]);
    });
}

pub fn a_change_that_is_left_is_undone_by_its_timer(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.perform(change(Vec::new())).unwrap();
        node.pass_time();
        assert_eq!(node.texts([OLD, ADDED]), ["before", "-"]);
        assert_eq!(node.perform([confirm()]).unwrap_err(), GIVEN_UP);
    });
}

pub fn a_change_that_is_taken_over_goes_back_to_before_the_first_run(scratch: &Scratch) {
    on_both(scratch, |node| {
        let undo = |value| vec![config_map_patch("kube-proxy", value)];
        let first = Arm { components: [Kubelet].into(), undo: undo("oldest"), ..arm(&[(OLD, Some("before"))]) };
        node.perform([Action::Arm(first), write(&[(OLD, "first")])]).unwrap();

        let files = arm(&[(OLD, Some("first")), (ADDED, None)]);
        let second = Arm { resumes: true, components: [Scheduler].into(), undo: undo("newer"), ..files };
        node.perform([Action::Arm(second), write(&[(OLD, "second"), (ADDED, "added")])]).unwrap();
        let machine = node.machine();
        assert_eq!(machine.pending, Some([Scheduler, Kubelet].into()));
        assert_eq!(node.texts([OLD, ADDED]), ["second", "added"]);

        node.pass_time();
        assert_eq!(node.texts([OLD, ADDED]), ["before", "-"]);
        assert_eq!(node.patched(), "oldest");
        described(&machine)
    });
}

pub fn a_change_that_must_not_revert_stays_so_whoever_takes_it_over(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.perform(change(Vec::new())).unwrap();
        for revert_after_seconds in [None, Some(60)] {
            node.perform([Action::Arm(Arm { resumes: true, revert_after_seconds, ..arm(&[]) })]).unwrap();
            node.perform([write(&[(OLD, "again")])]).unwrap();
            node.pass_time();
            assert_eq!(node.texts([OLD]), ["again"]);
        }
        assert!(node.machine().pending_is_manual);
        node.perform([Action::Revert]).unwrap();
        assert_eq!(node.texts([OLD]), ["before"]);
    });
}

pub fn nothing_is_armed_on_a_node_that_has_changed_since_the_plan(scratch: &Scratch) {
    on_both(scratch, |node| {
        for (path, read) in [(OLD, Some("other")), (OLD, None), (ADDED, Some("gone"))] {
            let refusal = node.perform([Action::Arm(arm(&[(path, read)]))]).unwrap_err();
            assert_eq!(refusal, format!("{path} has changed since it was read; run the command again"));
        }
        assert_eq!(node.perform([Action::Arm(Arm { resumes: true, ..arm(&[]) })]).unwrap_err(), OUT_OF_STEP);
        node.perform(change(Vec::new())).unwrap();
        assert_eq!(node.perform([Action::Arm(arm(&[]))]).unwrap_err(), OUT_OF_STEP);
    });
}

pub fn what_is_placed_is_no_part_of_a_change(scratch: &Scratch) {
    on_both(scratch, |node| {
        let files = vec![FileWrite::removal(OLD), FileWrite::new(ADDED, 0o640, "placed")];
        node.perform([Action::Arm(arm(&[])), Action::Place { files }, Action::Revert]).unwrap();
        assert_eq!(node.texts([OLD, ADDED]), ["-", "placed"]);
        assert_eq!(node.machine().files[ADDED].mode, 0o640);
    });
}

pub fn a_revert_restarts_again_what_the_change_restarted(scratch: &Scratch) {
    const CHECKPOINT: &str = "/var/lib/kubelet/cpu_manager_state";
    on_both(scratch, |node| {
        node.edit(CHECKPOINT, "of the old policy");
        node.perform([Action::Arm(Arm { checkpoints: vec![CHECKPOINT.into()], ..arm(&[]) })]).unwrap();
        assert_eq!(node.restarted_by([restart(ApiServer)]), [ApiServer]);
        assert_eq!(node.restarted_by([restart(Kubelet)]), [Kubelet]);
        assert_eq!(node.texts([CHECKPOINT]), ["-"]);

        node.edit(CHECKPOINT, "of the new policy");
        assert_eq!(node.restarted_by([Action::Revert]), [ApiServer, Kubelet]);
        assert_eq!(node.texts([CHECKPOINT]), ["-"]);
    });
}

pub fn a_revert_of_objects_restarts_nothing_and_passes_over_one_that_is_gone(scratch: &Scratch) {
    on_both(scratch, |node| {
        node.perform([of_proxy(false, "old"), Action::Patch(config_map_patch("kube-proxy", "new"))]).unwrap();
        assert_eq!(node.patched(), "new");
        assert_eq!(node.restarted_by([Action::Revert]), []);
        assert_eq!(node.patched(), "old");
        assert_eq!(node.perform([confirm()]).unwrap_err(), GIVEN_UP);
    });
}

pub fn a_change_of_kube_proxy_is_set_aside_with_its_timer_off(scratch: &Scratch) {
    on_both(scratch, |node| {
        let patch = Action::Patch(config_map_patch("kube-proxy", "new"));
        node.perform([of_proxy(false, "oldest"), patch, Action::ShelveProxy]).unwrap();
        node.perform([of_proxy(false, "newer"), Action::ShelveProxy]).unwrap();

        node.perform(change(Vec::new())).unwrap();
        node.perform([Action::ShelveProxy]).unwrap();
        let refusal = node.perform([Action::UnshelveProxy]).unwrap_err();
        assert_eq!(refusal, "an earlier change was begun since the node was read; run the command again");
        node.perform([confirm()]).unwrap();
        let machine = node.machine();
        assert!(machine.has_shelved_proxy && machine.pending.is_none());

        node.perform([Action::UnshelveProxy]).unwrap();
        node.pass_time();
        assert_eq!(node.patched(), "new");
        node.perform([of_proxy(true, "newest")]).unwrap();
        node.pass_time();
        assert_eq!(node.patched(), "oldest");
    });
}

pub fn a_hook_tells_its_status_and_its_last_words(scratch: &Scratch) {
    let hook = |text: &str| {
        let script = Arc::new(HookScript { path: "hook.sh".into(), text: text.into() });
        let env = [("WORDS".to_owned(), "it's $(odd)".to_owned())].into();
        Action::Hook(Hook { hook: Some(HookPoint::PreDrain), timeout_seconds: 60, script, env, secrets: Vec::new() })
    };
    on_both(scratch, |node| {
        node.perform([hook("echo fine")]).unwrap();
        let failure = node.perform([hook("#!/bin/sh -e\necho \"$WORDS\" >&2\n(exit 3)\necho more")]).unwrap_err();
        assert_eq!(failure, "the preDrain hook `hook.sh` ended with status 3\nit's $(odd)");
    });
}

pub fn the_runtime_runs_with_its_proxy_until_that_is_taken_away(scratch: &Scratch) {
    let [give, take] = [true, false].map(runtime_proxy);
    on_both(scratch, |node| {
        node.perform(give.clone()).unwrap();
        let with = node.machine();
        assert_eq!(with.services["containerd"].as_ref().unwrap()["HTTPS_PROXY"], "http://me:a$b@proxy.example.com");
        node.perform(take.clone()).unwrap();
        let without = node.machine();
        assert!(without.services["containerd"].as_ref().unwrap().is_empty());
        [with, without].map(|machine| described(&machine))
    });
}

pub fn certificates_and_kubeconfigs_are_changed_under_the_timer(scratch: &Scratch) {
    const SCHEDULER: &str = "/etc/kubernetes/scheduler.conf";
    let served = format!("{PKI}/apiserver.crt");
    scratch.writes("certs renew apiserver", &served, sign("apiserver", "ca", &[], 2_000_000_000));
    let repoint = |old: &str| {
        let files = [KUBELET_CONF, SCHEDULER].map(|path| (path.to_owned(), old.to_owned())).into();
        Action::from(CertificateStep::Repoint { files, url: BALANCER.into(), restarts: [Scheduler].into() })
    };
    on_both(scratch, |node| {
        let paths = [served.as_str(), KUBELET_SERVING, KUBELET_CONF, SCHEDULER];
        let before = node.texts(paths);
        let discard = Action::from(CertificateStep::DiscardCertificate { paths: vec![KUBELET_SERVING.into()] });
        assert_eq!(node.perform([discard.clone()]).unwrap_err(), GIVEN_UP);

        let certificates = [("apiserver".to_owned(), served.clone())].into();
        let renew = Action::from(CertificateStep::RenewCertificates { certificates, config: String::new() });
        let steps = [Action::Arm(arm(&[])), renew, discard, repoint("https://172.30.0.11:6443")];
        assert_eq!(node.restarted_by(steps), [Scheduler]);
        let after = node.texts(paths);
        assert!(after[0] != before[0] && after[1] == "-" && after[2..].iter().all(|text| text.contains(BALANCER)));
        let refusal = node.perform([repoint("https://172.30.0.11:6443")]).unwrap_err();
        assert_eq!(refusal, format!("{KUBELET_CONF} has changed since it was read; run the command again"));

        assert_eq!(node.restarted_by([Action::Revert]), [Scheduler, Kubelet]);
        assert_eq!(node.texts(paths), before);
    });
}

pub fn the_renewal_timer_is_started_and_stopped(scratch: &Scratch) {
    let [install, remove] = [true, false].map(renewal_timer);
    on_both(scratch, |node| {
        node.perform(install.clone()).unwrap();
        let machine = node.machine();
        assert!(machine.certificates.has_timer && machine.files.contains_key(TIMER_PATH));
        node.perform(remove.clone()).unwrap();
        let machine = node.machine();
        assert!(!machine.certificates.has_timer);
        described(&machine)
    });
}

pub fn a_node_that_is_forgotten_keeps_nothing_of_burgees(scratch: &Scratch) {
    on_both(scratch, |node| {
        let own = [SECRET, RECORD_PATH, TIMER_PATH, "/var/lib/burgee/snapshots/1.db", "/etc/placed.key"];
        own.iter().chain(&["/etc/other.key"]).for_each(|path| node.edit(path, "text"));
        node.perform([Action::Membership(Membership::Forget { secrets: vec!["/etc/placed.key".into()] })]).unwrap();
        assert_eq!(node.texts(own), ["-"; 5]);
        assert_eq!(node.texts(["/etc/other.key"]), ["text"]);
    });
}

pub fn a_second_run_is_told_who_holds_the_lock(scratch: &Scratch) {
    on_both(scratch, |node| {
        let errors = node.another_run().lock("another", vec![NODE.into()]).unwrap_err();
        assert!(matches!(&errors[0].error, Error::Locked(holder) if holder.starts_with("a test")), "{errors:?}");
    });
}
