//! `host.registries` on running nodes, and on new ones.

use burgee::observe::{Machine, placed_registries};
use burgee::remote::Fleet;

use super::file_units::{assert_finishes_from_every_step, one_worker};
use super::sim::daemons::{CONTAINERD_CONFIG, FATAL};
use super::*;

const MIRROR: &str = "pools: {a: {host: {registries: {docker.io: {mirrors: ['https://mirror.example.com']}}}}}";
const HOSTS: &str = "/etc/containerd/certs.d/docker.io/hosts.toml";
const READY: &str =
    "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"/etc/containerd/certs.d\"\n";

/// The files are older than containerd.
fn with_files(files: &[(&str, &str)]) -> Sim {
    let sim = plain();
    for (path, text) in files {
        sim.world().nodes.get_mut("w1").unwrap().put(path, text.as_bytes().to_vec(), 0o644, 0);
    }
    sim
}

#[test]
fn a_mirror_comes_drifts_and_goes_with_no_restart() {
    let (sim, wanted) = (with_files(&[(CONTAINERD_CONFIG, READY)]), file(MIRROR));
    assert_eq!(codes(&plan_of(&sim, &wanted), Severity::Warning), [""; 0]);
    apply(&sim, &wanted);
    assert!(one_worker(&sim).text(HOSTS).contains("[host.\"https://mirror.example.com\"]"));

    sim.world().edit("w1", HOSTS, |_| "[host.\"https://me:hunter2@other.example.com\"]\n".into());
    let drift = plan_of(&sim, &wanted);
    assert_eq!(changed(&drift), ["w1 containerd registry docker.io"]);
    assert_eq!(drift.changes[0].from, "https://***@other.example.com, then the registry itself");
    assert_eq!(codes(&drift, Severity::Warning), [""; 0]);
    apply(&sim, &wanted);

    assert_finished(carry_out(Apply::default(), &sim, &file("{}"), &allowing(&[])));
    let node = one_worker(&sim);
    assert!(node.files.keys().all(|path| !path.contains("certs.d") && !path.contains("/placed/")));
    assert!(node.daemons.restarts.is_empty() && node.text(CONTAINERD_CONFIG) == READY);
}

#[test]
fn somebody_elses_hosts_toml_is_replaced_only_on_request() {
    let other = "/etc/containerd/certs.d/quay.io/hosts.toml";
    let sim = with_files(&[(CONTAINERD_CONFIG, READY), (HOSTS, "server = 'https://a'"), (other, "theirs")]);
    assert_eq!(codes(&plan_of(&sim, &file(MIRROR)), Severity::Warning), ["foreign-file"]);
    apply(&sim, &file(MIRROR));
    apply(&sim, &file("{}"));
    assert_eq!(one_worker(&sim).text(other), "theirs");
}

#[test]
fn config_path_is_set_in_the_file_and_table_that_decide() {
    let import = "/etc/containerd/conf.d/gpu.toml";
    let importing = format!("imports = ['conf.d/*.toml']\n{READY}");
    let gpu = "# mine\n[plugins.\"io.containerd.grpc.v1.cri\"]\nenable_cdi = true\n";
    let list =
        "version = 3\n[plugins.'io.containerd.cri.v1.images'.registry]\nconfig_path = '/etc/containerd/certs.d:/b'\n";
    for (is_2, config, edited) in [
        (false, "version = 2\n", Some((CONTAINERD_CONFIG, "\"io.containerd.grpc.v1.cri\".registry]"))),
        (false, "", Some((CONTAINERD_CONFIG, "[plugins.cri.registry]"))),
        (true, "version = 3\n", Some((CONTAINERD_CONFIG, "\"io.containerd.cri.v1.images\".registry]"))),
        (true, list, Some((CONTAINERD_CONFIG, "config_path = \"/etc/containerd/certs.d\"\n"))),
        (false, importing.as_str(), Some((import, gpu))),
        (true, importing.as_str(), None),
    ] {
        let sim = with_files(&[(CONTAINERD_CONFIG, config), (import, gpu)]);
        sim.world().nodes.get_mut("w1").unwrap().daemons.has_containerd_2 = is_2;
        let risks = codes(&plan_of(&sim, &file(MIRROR)), Severity::Warning);
        assert_eq!(risks, Vec::from_iter(edited.map(|_| "foreign-file")), "{config}");
        apply(&sim, &file(MIRROR));
        let node = one_worker(&sim);
        assert_eq!(node.daemons.restarts.len(), usize::from(edited.is_some()), "{config}");
        if let Some((path, part)) = edited {
            let text = node.text(path);
            assert!(text.contains(part) && text.contains("config_path"), "{text}");
        }
    }
}

#[test]
fn a_runtime_that_would_not_read_them_is_refused() {
    let refusal = |sim: &Sim| {
        let plan = plan_of(sim, &file(MIRROR));
        plan.findings.into_iter().find(|it| it.code.name == "registries-unread").unwrap().message
    };
    let old = "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.registry.mirrors.'a.io']\nendpoint = ['https://b']\n";
    assert!(refusal(&with_files(&[(CONTAINERD_CONFIG, old)])).contains("`registry.mirrors`"));
    assert!(refusal(&with_files(&[(CONTAINERD_CONFIG, "version =")])).contains("is not valid TOML"));

    let sim = plain();
    sim.world().edit("w1", "/var/lib/kubelet/kubeadm-flags.env", |text| text.replace("c.sock", "crio/crio.sock"));
    sim.world().restart_kubelet("w1");
    assert!(refusal(&sim).contains("CRI-O"));
}

#[test]
fn a_containerd_that_does_not_come_back_gets_its_old_config() {
    let config = format!("version = 2 # {FATAL}\n");
    let sim = with_files(&[(CONTAINERD_CONFIG, &config)]);
    assert_eq!(try_apply(&sim, &file(MIRROR))[0].action, "restart containerd.service");
    let node = one_worker(&sim);
    assert!(node.text(CONTAINERD_CONFIG) == config && !node.files.contains_key(HOSTS));
}

#[test]
fn a_change_is_finished_from_every_step() {
    let sim = with_files(&[(CONTAINERD_CONFIG, "version = 2\n")]);
    let end = assert_finishes_from_every_step(&sim, &file(MIRROR));
    assert!(end.nodes["w1"].files.contains_key(HOSTS));
    assert_finishes_from_every_step(&Sim::new(end), &file("{}"));
}

#[test]
fn a_new_node_has_them_before_kubeadm_runs() {
    let sim = with_files(&[(CONTAINERD_CONFIG, READY)]);
    sim.world().strip("w1");
    apply(&sim, &file(MIRROR));
    let history = sim.history();
    let before_kubeadm = history.iter().take_while(|world| world.log.last().unwrap() != "w1 enrol").last().unwrap();
    assert!(before_kubeadm.nodes["w1"].files.contains_key(HOSTS));
}

#[test]
fn what_was_placed_is_read_back_and_no_plan_shows_a_header() {
    let settings =
        MIRROR.replace("'https://mirror.example.com'", "{url: 'https://m.example.com', headers: {X-Key: hunter2}}");
    let (sim, wanted) = (with_files(&[(CONTAINERD_CONFIG, READY)]), file(&settings));
    assert!(!plan_of(&sim, &wanted).to_json().to_string().contains("hunter2"));
    apply(&sim, &wanted);
    assert_eq!(one_worker(&sim).files[HOSTS].mode, 0o600);
    let fleet = Fleet::new(&sim, [Target { name: "w1".into(), ssh: Default::default() }]);
    let registries = placed_registries(&Machine::read(&fleet, "w1").unwrap());
    let files = registries["docker.io"].files("/etc/containerd/certs.d", "docker.io");
    assert_eq!(files[0].content, one_worker(&sim).files[HOSTS].content);
}
