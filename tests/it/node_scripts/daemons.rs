//! Units that restart for a file, and containerd's registries.

use burgee::model::Resolved;
use burgee::observe::Machine;
use burgee::plan::Action;
use burgee::source::MemoryFiles;

use super::harness::{NODE, Scratch};
use super::steps::connect;
use crate::fleet::sim::Sim;
use crate::fleet::{apply, file, file_with, plain, plan_of};

const MIRROR: &str = "host: {registries: {docker.io: {mirrors: ['https://mirror.example.com']}}}";
const CONFIG: &str = "/etc/containerd/config.toml";

pub fn restarting(unit: &str) -> Resolved {
    file_with(&format!("files: [{{from: a, to: /etc/a, restart: [{unit}]}}]"), &MemoryFiles::default().with("a", "new"))
}

/// A worker's first change as far as its confirmation, without the waiting for Kubernetes.
pub fn unconfirmed(wanted: &Resolved) -> Vec<Action> {
    unconfirmed_on(&plain(), wanted)
}

fn unconfirmed_on(sim: &Sim, wanted: &Resolved) -> Vec<Action> {
    let plan = plan_of(sim, wanted);
    let steps = plan.tasks().find(|task| task.node == "w1").unwrap().actions.iter();
    steps.filter(|it| matches!(it, Action::Arm(_) | Action::Write { .. } | Action::Script(_))).cloned().collect()
}

fn start_containerd(node: &Scratch) {
    node.write("/usr/lib/systemd/system/containerd.service", "");
    node.start("containerd", &["--log-level=info"]);
    node.answers("containerd --version", "containerd its-package 1.7.24 its-commit\n");
}

pub fn a_unit_that_fails_gets_its_old_file_from_the_timer(node: &Scratch) {
    let wanted = restarting("agent.service");
    assert_eq!(node.perform(unconfirmed(&wanted)).unwrap_err(), "the node has no unit agent.service");
    node.perform([Action::Revert]).unwrap();

    node.write("/usr/lib/systemd/system/agent.service", "");
    node.perform(unconfirmed(&wanted)).unwrap();
    let mut machine = Machine::read(&connect(node), NODE).unwrap();
    assert_eq!(machine.placed("/etc/a").unwrap().restart_units, ["agent.service"]);
    machine.read_daemons(&connect(node), &wanted.cluster.as_ref().unwrap().nodes[0]).unwrap();
    assert_eq!(machine.daemons.interrupted, ["agent.service"]);
    node.perform([Action::Revert]).unwrap();

    node.forget_calls();
    node.refuses("restart -- agent.service", "");
    node.answers("journalctl -u agent.service", "Starting\nagent: no such setting\n");
    let failure = node.perform(unconfirmed(&wanted)).unwrap_err();
    assert_eq!(failure, "agent.service did not start: agent: no such setting");
    node.run_service("burgee-revert.service").unwrap();
    assert!(!node.has("/etc/a") && node.calls("restart -- agent.service").len() == 2);
}

#[test]
fn a_containerd_without_its_cri_plugin_is_a_failure() {
    let node = Scratch::new();
    start_containerd(&node);
    node.link("/usr/bin/ctr", "/usr/bin/id");
    let steps = unconfirmed(&restarting("containerd.service"));
    node.answers("plugins ls", "io.containerd.grpc.v1    cri    linux    error    \n");
    assert!(node.perform(steps.clone()).unwrap_err().contains("runs without its CRI plugin"));
    node.perform([Action::Revert]).unwrap();
    node.answers("plugins ls", "io.containerd.grpc.v1    cri    -    ok    \n");
    node.perform(steps).unwrap();
}

#[test]
fn a_stopped_unit_is_not_started_for_a_file_that_is_deleted() {
    let sim = plain();
    apply(&sim, &restarting("agent.service"));
    for (state, restarts) in [("inactive\n", 0), ("active\n", 1)] {
        let node = Scratch::new();
        node.write("/usr/lib/systemd/system/agent.service", "");
        node.write("/etc/a", "new");
        node.answers("show -p ActiveState", state);
        node.perform(unconfirmed_on(&sim, &file("{}"))).unwrap();
        assert!(!node.has("/etc/a"));
        assert_eq!(node.calls("restart -- agent.service").len(), restarts);
    }
}

pub fn containerd_itself_says_where_it_looks_for_registries(node: &Scratch) {
    start_containerd(node);
    let mut steps = unconfirmed(&file(MIRROR));
    steps.retain(|step| step.to_string() != "restart containerd.service");
    let dump =
        |path: &str| format!("  [plugins.\"io.containerd.grpc.v1.cri\".registry]\n    config_path = \"{path}\"\n");
    node.refuses("config migrate", "No help topic for 'migrate'");
    node.answers("config dump", &dump(""));
    assert!(node.perform(steps.clone()).unwrap_err().contains("would not look in /etc/containerd/certs.d"));
    node.perform([Action::Revert]).unwrap();
    assert!(node.names("/etc/containerd/certs.d").is_empty() && !node.has(CONFIG));
    assert!(node.calls("restart -- containerd.service").is_empty(), "it might not start from its old config");
    node.answers("config dump", &dump("/etc/containerd/certs.d"));
    node.perform(steps).unwrap();
}

pub fn containerds_config_is_read_with_its_imports(node: &Scratch) {
    start_containerd(node);
    node.write(CONFIG, "version = 2\nimports = ['conf.d/*.toml']\n");
    node.write(
        "/etc/containerd/conf.d/a b.toml",
        "plugins.'io.containerd.grpc.v1.cri'.registry.config_path = '/etc/own'\n",
    );
    node.write("/etc/own/docker.io/hosts.toml", "theirs");
    let (wanted, mut machine) = (file(MIRROR), Machine::default());
    let described = &wanted.cluster.as_ref().unwrap().nodes[0];
    machine.read_daemons(&connect(node), described).unwrap();
    let containerd = machine.daemons.containerd.as_ref().unwrap();
    let settings = containerd.registry_settings(&machine, described).unwrap();
    assert_eq!((containerd.major, &*settings.file), (1, "/etc/containerd/conf.d/a b.toml"));
    assert_eq!(machine.text("/etc/own/docker.io/hosts.toml"), Some("theirs"));
}
