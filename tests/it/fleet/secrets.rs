//! Settings and files that are secrets.

use burgee::catalog::Component::{ApiServer, Etcd, Kubelet};
use burgee::observe::digest;
use burgee::plan::Saved;

use super::changes::restarted;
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
    create(&sim, &file(SECRETS));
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

const TOKENS: &str = "components: {kube-apiserver: {flags: {token-auth-file: {$file: users.csv}}}}";

fn with_tokens(settings: &str, content: &str) -> Resolved {
    file_with(settings, &MemoryFiles::default().with("users.csv", content))
}

/// A cluster whose API servers read this content from a folder that is named after it. Also gives that name.
pub fn with_telling_path(content: &str, mode: u32) -> (Sim, String) {
    let hash = digest([&[u8::from(mode == 0o600)], content.as_bytes()].concat())[..12].to_owned();
    let (sim, path) = (plain(), format!("/etc/kubernetes/burgee/files/{hash}/users.csv"));
    for (_, node) in sim.world().nodes.iter_mut().filter(|(name, _)| name.starts_with("cp")) {
        node.put(&path, content.into(), mode, 1);
    }
    apply(&sim, &file(&TOKENS.replace("{$file: users.csv}", &path)));
    (sim, hash)
}

#[test]
fn a_path_that_tells_of_its_secret_is_given_up_without_a_restart() {
    for mode in [0o600, 0o644] {
        let (sim, hash) = with_telling_path("first,a,1", mode);
        let (before, same) = (sim.world().clone(), with_tokens(TOKENS, "first,a,1"));
        assert!(!plan_of(&sim, &same).to_json().to_string().contains(&hash));
        apply(&sim, &same);
        assert_eq!(restarted(&sim, &before), [""; 0]);
        assert!(stored(&before).contains(&hash) && !stored(&sim.world()).contains(&hash));
        let modes = |sim: &Sim| -> Vec<u32> {
            let world = sim.world();
            world.nodes["cp1"]
                .files
                .iter()
                .filter(|(path, _)| path.ends_with("users.csv"))
                .map(|(_, it)| it.mode)
                .collect()
        };
        assert_eq!(modes(&sim), [0o600; 2]);

        let other = with_tokens(TOKENS, "second,a,1");
        assert!(!plan_of(&sim, &other).to_json().to_string().contains(&hash));
        apply(&sim, &other);
        assert_eq!((restarted(&sim, &before).len(), modes(&sim)), (3, vec![0o600]));
    }
}

#[test]
fn a_key_that_others_could_read_is_closed_without_a_restart() {
    let settings = "files: [{from: users.csv, to: /etc/a, restart: [kubelet, kube-proxy]}]";
    let (sim, wanted) = (plain(), with_tokens(settings, "-----BEGIN PRIVATE KEY-----"));
    apply(&sim, &wanted);
    sim.world().nodes.values_mut().for_each(|node| node.files.get_mut("/etc/a").unwrap().mode = 0o644);
    let before = sim.world().clone();
    assert!(plan_of(&sim, &wanted).tasks().all(|task| task.restarts().is_empty()));
    apply(&sim, &wanted);
    assert_eq!((restarted(&sim, &before).len(), sim.world().nodes["w1"].files["/etc/a"].mode), (0, 0o600));
}

#[test]
fn a_plan_that_was_saved_with_plain_digests_still_holds() {
    let saved = Saved::parse(include_bytes!("../../fixtures/plan-with-plain-digests.json")).unwrap();
    let planned = |pods| {
        plan_of(&plain(), &file(&format!("pools: {{a: {{components: {{kubelet: {{config: {{maxPods: {pods}}}}}}}}}}}")))
    };
    assert!(saved.check(&planned(50)).is_none() && saved.check(&planned(51)).is_some());
}

#[test]
fn a_saved_plans_digests_cannot_be_made_again_without_the_nodes() {
    let (sim, wanted) = (plain(), with_tokens(TOKENS, "first,a,1"));
    let saved = plan_of(&sim, &wanted).to_json();
    let is_stale = |wanted| Saved::parse(saved.to_string().as_bytes()).unwrap().check(&plan_of(&sim, wanted)).is_some();
    let edited = with_tokens(TOKENS, "second,a,1");
    assert_eq!([is_stale(&wanted), is_stale(&edited)], [false, true]);
    sim.world().nodes.values_mut().for_each(|node| node.authority.push('x'));
    let elsewhere = plan_of(&sim, &wanted).to_json();
    assert_eq!(saved["steps"], elsewhere["steps"]);
    assert!(saved["digest"] != elsewhere["digest"] && saved["basis"]["w1"] != elsewhere["basis"]["w1"]);
}
