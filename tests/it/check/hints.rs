//! Every hint, as each kind of input spells it.

use std::path::Path;

use burgee::catalog::Catalogs;
use burgee::catalog::Component::{ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use burgee::finding::Hint;
use burgee::inputs::{self, Input, Options};
use burgee::source::{Layer, MemoryFiles};

/// The least that each reader recognises, in the order of the readers.
const INPUTS: [(&str, &str); 7] = [
    ("cluster-file", "apiVersion: burgee/v1\nkind: Cluster\n"),
    ("cluster-api", "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\n"),
    ("kubeadm", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"),
    ("kind", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n"),
    ("cloud-init", "#cloud-config\n"),
    ("aks-engine", r#"{"properties": {"masterProfile": {}}}"#),
    ("kubespray", "[kube_control_plane]\ncp1\n"),
];

/// Each kind, with all the values that an input tells apart.
fn hints() -> Vec<Hint> {
    let mut hints = vec![Hint::AddToList("NodeRestriction".into())];
    hints.extend([ApiServer, ControllerManager, Scheduler, Etcd].map(|it| Hint::AddVolume(it, "/srv/a".into())));
    hints.extend([None, Some("give it another name")].map(Hint::MoveEtcdData));
    hints.extend([ApiServer, ControllerManager, Scheduler, Etcd, Kubelet, Proxy].map(Hint::MoveFlagTo));
    hints.extend([
        Hint::MoveGateToKubeadm,
        Hint::MoveProbes(ApiServer),
        Hint::MoveProbes(Scheduler),
        Hint::MoveReservedLabel,
        Hint::PatchFlagsByValue,
        Hint::PatchInOrder,
        Hint::PatchStrategically,
        Hint::PickServiceAddress,
        Hint::PinEtcdTag("3.6.5-0", "3.6.1-0".into()),
        Hint::Remove(Layer::Kubeadm, "authorization-mode".into()),
        Hint::ReplaceProbes,
        Hint::SetAdmissionConfig("EventRateLimit".into()),
        Hint::SetField(Kubelet, "maxPods".into()),
        Hint::SetField(Scheduler, "clientConnection.qps".into()),
        Hint::SetInNamedFile(Scheduler, Some("leaderElection.leaderElect".into()), None),
        Hint::SetInNamedFile(Scheduler, Some("enableProfiling".into()), Some("profiling")),
        Hint::SetInNamedFile(Scheduler, None, None),
        Hint::SettleFlagAndField("max-pods", true),
        Hint::SettleFlagAndField("container-runtime-endpoint", false),
        Hint::ShowFile,
        Hint::UseProfiles,
    ]);
    hints
}

#[test]
fn each_input_spells_each_hint() {
    for (name, text) in INPUTS {
        let input = Input::File(Path::new("input"), text.as_bytes());
        let (_, reader) = inputs::read(input, &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
        let reader = reader.expect(name);
        let line = |hint: &Hint| format!("{hint:?}\n    {}", reader.spell(hint).unwrap_or_else(|| hint.to_string()));
        let spelt = hints().iter().map(line).collect::<Vec<_>>().join("\n");
        insta::assert_snapshot!(name, spelt);
    }
}

#[test]
fn no_input_and_no_hint_is_left_out() {
    assert_eq!(INPUTS.len(), inputs::readers().len());
    let source = include_str!("../../../src/finding/hint.rs");
    let body = source.lines().skip_while(|line| *line != "pub enum Hint {").skip(1).take_while(|line| *line != "}");
    let name = |text: &str| text.trim().split(['(', ',']).next().unwrap().to_owned();
    let declared: Vec<String> = body.filter(|line| !line.contains("///")).map(name).collect();
    let mut listed: Vec<String> = hints().iter().map(|hint| name(&format!("{hint:?}"))).collect();
    listed.dedup();
    assert_eq!(listed, declared);
}
