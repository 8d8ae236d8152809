//! One control-plane node, as the simulator has it or as a scratch folder, behind the same few questions.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::catalog::Component;
use burgee::model::Content;
use burgee::observe::Machine;
use burgee::plan::Action;
use burgee::remote::{Fleet, Transport};
use serde_json::Value as Json;

use crate::fleet::file;
use crate::fleet::sim::pki::{KUBELET_CLIENT, KUBELET_CONF, PKI};
use crate::fleet::sim::{self, Sim, World};
use crate::node_scripts::harness::{NODE, Scratch};
use crate::node_scripts::steps::{OLD, connect, perform};

pub struct Node<'a> {
    side: Side<'a>,
    pub fleet: Fleet<'a>,
}

#[derive(Clone, Copy)]
enum Side<'a> {
    Scripts(&'a Scratch),
    Simulator(&'a Sim),
}

/// Runs a test on the scripts and then on the simulator, from the same state. Both must give the same result.
pub fn on_both<T: PartialEq + std::fmt::Debug>(scratch: &Scratch, test: impl Fn(&Node) -> T) {
    let mut world = World::new(&file("{}")).with_certificates();
    world.around.runs_hooks = true;
    world.edit(NODE, OLD, |_| "before".into());
    copy(&world.nodes[NODE], scratch);
    let sim = Sim::new(world);
    let [real, simulated] =
        [("scripts", Side::Scripts(scratch)), ("simulator", Side::Simulator(&sim))].map(|(name, side)| {
            println!("on the {name}");
            let mut fleet = connect(side.transport());
            fleet.lock("a test", vec![NODE.into()]).unwrap();
            test(&Node { side, fleet })
        });
    assert_eq!(real, simulated, "the simulator, on the right, differs from the scripts");
}

fn copy(node: &sim::Node, scratch: &Scratch) {
    for (path, file) in &node.files {
        let text = node.text(path);
        scratch.write(path, if text.starts_with("https://") { kubeconfig(path, &text) } else { text });
        scratch.set_mode(path, file.mode);
    }
    scratch.write(&format!("{PKI}/sa.pub"), "");
    scratch.end("kubelet");
    for &component in node.processes.keys() {
        scratch.start(component.name(), node.args(component).unwrap());
    }
    scratch.start_containerd();
    scratch.answers("get -n kube-system configmap kube-proxy", "configmap/kube-proxy\n");
}

/// The simulator keeps only a server and a certificate.
fn kubeconfig(path: &str, text: &str) -> String {
    let (server, certificate) = text.split_once('\n').unwrap();
    let user = match path {
        KUBELET_CONF => format!("client-certificate: {KUBELET_CLIENT}"),
        _ => format!("client-certificate-data: {}", BASE64_STANDARD.encode(certificate)),
    };
    format!("clusters:\n- cluster:\n    server: {server}\nusers:\n- user:\n    {user}\n")
}

impl<'a> Side<'a> {
    fn transport(self) -> &'a dyn Transport {
        match self {
            Self::Scripts(scratch) => scratch,
            Self::Simulator(sim) => sim,
        }
    }
}

impl Node<'_> {
    pub fn perform(&self, actions: impl IntoIterator<Item = Action>) -> Result<(), String> {
        perform(&self.fleet, actions.into_iter().collect())
    }

    pub fn machine(&self) -> Machine {
        Machine::read(&self.fleet, NODE).unwrap()
    }

    /// The text of each file as a plan opens it, or why there is none.
    pub fn opened<const N: usize>(&self, paths: [&str; N]) -> [String; N] {
        let mut machine = Machine::default();
        machine.open(&self.fleet, NODE, &paths.map(str::to_owned).into()).unwrap();
        paths.map(|path| match &machine.opened.get(path).unwrap().content {
            Content::Text(source) => source.text().to_owned(),
            Content::Unreadable(error) => error.message.clone(),
            Content::Unknown(Some(_)) => "withheld".into(),
            Content::Unknown(None) => "no answer".into(),
            Content::Absent => "absent".into(),
        })
    }

    /// A second connection, which has no lock yet.
    pub fn another_run(&self) -> Fleet<'_> {
        connect(self.side.transport())
    }

    /// The content of each file, or "-" where there is none.
    pub fn texts<const N: usize>(&self, paths: [&str; N]) -> [String; N] {
        paths.map(|path| match self.side {
            Side::Scripts(scratch) if scratch.has(path) => scratch.read(path),
            Side::Simulator(sim) if sim.world().nodes[NODE].files.contains_key(path) => {
                sim.world().nodes[NODE].text(path)
            }
            _ => "-".into(),
        })
    }

    /// Writes a file as a person would.
    pub fn edit(&self, path: &str, text: &str) {
        match self.side {
            Side::Scripts(scratch) => scratch.write(path, text),
            Side::Simulator(sim) => sim.world().edit(NODE, path, |_| text.into()),
        }
    }

    /// Carries out steps that must succeed, and gives the components that they have restarted.
    pub fn restarted_by(&self, actions: impl IntoIterator<Item = Action>) -> Vec<Component> {
        let identity = |component: Component| match self.side {
            Side::Scripts(scratch) => scratch.process(component.name()),
            Side::Simulator(sim) => sim.world().nodes[NODE].processes[&component].started.to_string(),
        };
        let components = Component::STATIC_PODS.into_iter().chain([Component::Kubelet]);
        let before: Vec<(Component, String)> = components.map(|it| (it, identity(it))).collect();
        self.perform(actions).unwrap();
        before.into_iter().filter(|(component, was)| identity(*component) != *was).map(|it| it.0).collect()
    }

    /// Lets the revert timer run out, if it is running.
    pub fn pass_time(&self) {
        match self.side {
            Side::Scripts(scratch) if scratch.has("/run/active-burgee-revert.timer") => {
                scratch.run_service("burgee-revert.service").unwrap();
            }
            Side::Scripts(_) => {}
            Side::Simulator(sim) => sim.world().pass_time(),
        }
    }

    /// The key `trial` of kube-proxy's ConfigMap.
    pub fn patched(&self) -> Json {
        let object: Json = match self.side {
            Side::Scripts(scratch) => serde_json::from_str(scratch.inputs("kube patch").last().unwrap()).unwrap(),
            Side::Simulator(sim) => sim.world().api.object("configmap", "kube-proxy").clone(),
        };
        object["data"]["trial"].clone()
    }
}
