//! Settings whose value is a secret.

use burgee::catalog::Component::{ApiServer, Etcd, Kubelet};

use super::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";
const SECRETS: &str = "
components:
  kubelet:
    config: {staticPodURL: 'https://pods.example.com/', staticPodURLHeader: {X-Login: [hunter2]}}
    flags: {storage-driver-password: hunter2}
  kube-apiserver: {env: {AWS_SECRET_ACCESS_KEY: hunter2, HTTPS_PROXY: 'http://me:hunter2@proxy:3128', TZ: UTC}}
  etcd: {flags: {discovery-proxy: 'http://me:hunter2@proxy:3128'}}
";

fn stored(world: &World) -> String {
    serde_json::json!(world.api.objects).to_string()
}

fn expect_only_in_private_files(sim: &Sim) {
    for world in sim.history() {
        assert!(!stored(&world).contains("hunter2"), "after {:?}", world.log);
        for node in world.nodes.values() {
            let open = node.files.iter().filter(|(_, file)| file.mode & 0o077 != 0);
            open.for_each(|(path, _)| assert!(!node.text(path).contains("hunter2"), "{path} after {:?}", world.log));
        }
    }
    let world = sim.world();
    assert!(["pods.example.com", "UTC"].iter().all(|harmless| stored(&world).contains(harmless)));
    let source = |node: &str, component| world.nodes[node].processes[&component].source.matches("hunter2").count();
    assert_eq!([source("cp3", ApiServer), source("cp3", Etcd), source("w2", Kubelet)], [2, 1, 1]);
    assert!(world.nodes["w2"].args(Kubelet).unwrap().contains(&"--storage-driver-password=hunter2".into()));
}

#[test]
fn apply_gives_them_only_to_private_files() {
    let sim = plain();
    sim.world().nodes.values_mut().for_each(|node| node.files.get_mut(CONFIG).unwrap().mode = 0o644);
    apply(&sim, &file(SECRETS));
    expect_only_in_private_files(&sim);
}

#[test]
fn create_does_too_and_closes_the_config_file_before_kubeadm_writes_it() {
    let sim = Sim::new(World::bare(&file(SECRETS)));
    grow_all(&sim, &file(SECRETS), true);
    expect_only_in_private_files(&sim);
    let before_join = sim.history().into_iter().find(|world| world.log.last().unwrap() == "w1 place").unwrap();
    assert_eq!(before_join.nodes["w1"].files[CONFIG].mode, 0o600);
}

#[test]
fn a_config_map_and_a_file_that_hold_one_openly_are_mended() {
    let (sim, wanted) = (plain(), file(SECRETS));
    apply(&sim, &wanted);
    let mut world = sim.world();
    world.nodes.get_mut("w1").unwrap().files.get_mut(CONFIG).unwrap().mode = 0o644;
    world.api.object("configmap", "kubelet-config")["data"]["kubelet"] = world.nodes["w1"].text(CONFIG).into();
    drop(world);
    let plan = plan_of(&sim, &wanted);
    assert_eq!(changed(&plan), [&format!("w1 kubelet file {CONFIG}"), "- kubelet-config /staticPodURLHeader/X-Login"]);
    assert!(!plan.to_json().to_string().contains("hunter2"));
    apply(&sim, &wanted);
    assert!(!stored(&sim.world()).contains("hunter2") && sim.world().nodes["w1"].files[CONFIG].mode == 0o600);
}
