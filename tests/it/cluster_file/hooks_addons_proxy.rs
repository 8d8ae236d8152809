//! Hooks, addons, the proxy, skipped phases and `init`, offline.

use std::path::Path;

use burgee::model::cluster::HookPoint;
use burgee::source::MemoryFiles;

use super::cluster;
use crate::fleet::{file, file_with};
use crate::support::{Folder, ROOT, run_in};

const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n";

#[test]
fn faults_are_found_at_their_line() {
    for (lines, expected) in [
        ("hooks:\n  prepare: absent.sh", "error unreadable-file 2"),
        ("hooks:\n  predrain: ok.yaml", "error unknown-field 2"),
        ("hooks:\n  prepare: |\n    set -e\n    true", "error invalid-setting 2"),
        ("hooks:\n  prepare: [ok.yaml]", "error wrong-type 2"),
        ("hooks:\n  env: {'A;B': c}", "error invalid-setting 2"),
        ("hooks:\n  timeout: soon", "error invalid-setting 2"),
        ("addons:\n- ok.yaml\n- absent.yaml", "error unreadable-file 3"),
        ("addons:\n- https://example.com/a.yaml", "error invalid-setting 2"),
        ("pools: {web: {addons: [ok.yaml]}}", "error wrong-layer 1"),
        ("proxy:\n  https: proxy.example.com:3128", "error invalid-setting 2"),
        ("proxy: {noProxy: [a]}", "error missing-value 1"),
        ("proxy:\n  https: http://p\n  noProxy: [a b]", "error invalid-setting 3"),
        ("proxy:\n  https: http://p\n  components: [kube-proxy]", "error invalid-setting 3"),
        ("proxy:\n  https: http://me:word@p\n  components: [kubelet, etcd]", "error invalid-setting 3"),
        ("kubeadm:\n  init:\n    skipPhases: [addon/kubeproxy]", "error kubeadm-refuses 3"),
        ("kubeadm:\n  init:\n    skipPhases: [addon/all]", "warning invalid-setting 3"),
        ("kubeadm:\n  join:\n    skipPhases: [addon/kube-proxy]", "error kubeadm-refuses 3"),
        ("kubeadm:\n  reset:\n    dryRun: true", "error invalid-setting 3"),
        ("kubeadm:\n  reset:\n    skipPhases: [cleanup]", "error kubeadm-refuses 3"),
        ("kubeadm:\n  upgrade:\n    node: {skipPhases: [upload-config]}", "error kubeadm-refuses 3"),
    ] {
        assert_eq!(cluster(lines).with("ok.yaml", NAMESPACE).findings("cluster.yaml"), [expected], "{lines}");
    }
}

#[test]
fn a_manifests_faults_are_found_at_its_own_line() {
    for (manifest, expected) in [
        (format!("{NAMESPACE}---\nkind: [a\nb: c\n"), "error malformed 6"),
        (format!("{NAMESPACE}---\napiVersion: v1\nkind: Pod\n"), "error malformed 5"),
        (format!("{NAMESPACE}---\n{NAMESPACE}"), "error duplicate-setting 5"),
        (format!("{NAMESPACE}kind: Namespace\n"), "warning duplicate-key 4"),
    ] {
        assert_eq!(
            cluster("addons: [a.yaml]").with("a.yaml", &manifest).findings("cluster.yaml"),
            [expected],
            "{manifest}"
        );
    }
}

#[test]
fn a_finding_quotes_no_secret() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  word: \"hunter2\" é\n";
    let urls = ["http://me:hun/ter 2hunter2@p:3128", "hunter2@p", "http://hunter2@p:99999"];
    let proxies = urls.map(|url| cluster(&format!("proxy: {{https: \"{url}\"}}")));
    for folder in proxies.into_iter().chain([cluster("addons: [a.yaml]").with("a.yaml", secret)]) {
        for ran in [folder.run("check cluster.yaml"), folder.run("check cluster.yaml --format json")] {
            assert_eq!(
                (ran.status, (ran.stdout.clone() + &ran.stderr).contains("hunter2")),
                (1, false),
                "{}",
                ran.stdout
            );
        }
    }
}

#[test]
fn manifests_are_read_as_people_save_them() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata:\n  text: |\n    one\n    two\n";
    let list = r#"{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "c"}}]}"#;
    let saved = format!("\u{feff}# A comment\n---\n---\n{NAMESPACE}---\n# Nothing\n---\n{map}").replace('\n', "\r\n");
    let files = MemoryFiles::default().with("all/1.yml", saved).with("all/2.json", list).with("all/README.md", "[");
    let resolved = file_with("addons: [all, all/2.json]", &files);
    let objects: Vec<_> = resolved.cluster.as_ref().unwrap().addons.iter().flat_map(|it| &it.objects).collect();
    assert_eq!(format!("{objects:?}"), "[Namespace a, ConfigMap b, Pod c]");
    assert_eq!(objects[1].json["data"]["text"], "one\ntwo\n");
}

#[test]
fn the_stronger_layers_hook_wins_and_paths_follow_their_file() {
    let files = MemoryFiles::default().with("base/base.yaml", "hooks: {prepare: a.sh, preDrain: a.sh}");
    let settings = "extends: [base/base.yaml]\npools: {a: {hooks: {prepare: a.sh}}, \
                    b: {nodes: {w2: {hooks: {prepare: {$unset: true}}}}}}";
    let resolved = file_with(settings, &files.with("base/a.sh", "base").with("a.sh", "own"));
    let scripts = |point| {
        let nodes = resolved.cluster.as_ref().unwrap().nodes[2..].iter();
        nodes.map(|node| node.hooks.scripts.get(&point).map_or("", |it| &*it.text)).collect::<Vec<_>>()
    };
    assert_eq!(scripts(HookPoint::Prepare), ["base", "own", ""]);
    assert_eq!(scripts(HookPoint::PreDrain), ["base"; 3]);
}

fn no_proxy(settings: &str) -> String {
    file(settings).cluster.unwrap().http_proxy.unwrap().variables().pop().unwrap().1
}

#[test]
fn the_cluster_itself_is_reached_directly() {
    let own = "localhost,127.0.0.1,::1,.svc,.k8s.test,10.96.0.0/12,10.244.0.0/16,172.30.0.1";
    let with = |list| {
        let network = "network: {podSubnet: 10.244.0.0/16, dnsDomain: k8s.test}";
        no_proxy(&format!("{network}\nproxy: {{http: 'http://p', noProxy: {list}}}"))
    };
    let nodes = "172.30.0.11,172.30.0.12,172.30.0.13,172.30.0.14,172.30.0.15,cp1,cp2,cp3,w1,w2";
    assert_eq!(with("'a.test, .b.test'"), format!("a.test,.b.test,{own},{nodes}"));
    let etcd =
        "kubeadm: {cluster: {etcd: {local: null, external: {endpoints: ['http://[2001:db8::5]:2379', 'http://e']}}}}";
    assert!(no_proxy(&format!("{etcd}\nproxy: {{http: 'http://p'}}")).contains(",2001:db8::5,e,"));
    assert_eq!(with("[172.30.0.0/24]"), format!("172.30.0.0/24,{own}"));
}

#[test]
fn five_thousand_nodes_fit_in_a_few_ranges() {
    let nodes: String = (0..5000).map(|n| format!("n{n}: {{address: 10.1.{}.{}}},", n / 256, n % 256)).collect();
    let list = no_proxy(&format!("proxy: {{http: 'http://p'}}\npools: {{c: {{nodes: {{{nodes}}}}}}}"));
    assert!(
        list.ends_with("10.1.0.0/20,10.1.16.0/23,10.1.18.0/24,10.1.19.0/25,10.1.19.128/29,172.30.0.11,172.30.0.12/30"),
        "{list}"
    );
}

#[test]
fn an_addon_is_off_however_that_is_written() {
    let both = ["addon/coredns", "addon/kube-proxy"];
    for version in ["1.29.4", "1.34.3"] {
        for (settings, expected) in [
            ("", &[][..]),
            ("components: {kube-proxy: {enabled: false}}", &both[1..]),
            ("kubeadm: {cluster: {dns: {disabled: true}}}", &both[..1]),
            ("kubeadm: {init: {skipPhases: [addon]}}", &both),
            ("controlPlane: {nodes: {cp1: {kubeadm: {init: {skipPhases: [addon/kube-proxy]}}}}}", &both[1..]),
        ] {
            let cluster = file(&format!("kubernetes: {version}\n{settings}")).cluster.unwrap();
            assert_eq!(cluster.skipped_addons, expected, "{settings}");
        }
    }
}

#[test]
fn slow_hardware_fits_every_version_and_gives_way_to_the_file() {
    let external = "kubeadm: {cluster: {etcd: {external: {endpoints: ['http://192.0.2.5:2379']}}}}";
    for (version, more) in [("1.29.4", ""), ("1.30.3", external), ("1.31.4", ""), ("1.34.3", external)] {
        let folder = cluster(&format!("kubernetes: {version}\npresets: [slow-hardware-1]\n{more}"));
        assert_eq!(folder.findings("cluster.yaml"), [""; 0], "{version}");
        folder.run("render cluster.yaml --out out");
        let field = if version < "1.31" { "timeoutForControlPlane" } else { "controlPlaneComponentHealthCheck" };
        assert!(folder.read("out/cp1/kubeadm.yaml").contains(&format!("{field}: 12m")), "{version}");
    }
    let nodes = file("presets: [slow-hardware-1]\npools: {b: {rollout: {timeout: 1m}}}").cluster.unwrap().nodes;
    assert_eq!([&nodes[3], &nodes[4]].map(|node| node.rollout.timeout.as_secs()), [900, 60]);
}

#[test]
fn init_writes_a_clean_file_and_never_overwrites() {
    let folder = Folder::new().with("network.yaml", NAMESPACE);
    assert_eq!([folder.run("init").status, folder.run("init --prepare-script").status], [0, 0]);
    let starter = folder.read("cluster.yaml");
    assert!(starter.starts_with("# yaml-language-server: $schema=") && starter.contains("[graceful-restart-1]"));
    assert_eq!(folder.run("init -").stdout, starter);
    assert_eq!(folder.findings("cluster.yaml"), [""; 0]);

    let keys = ["endpoint:", "addons:", "hooks:", "ssh:", "components:"];
    let all_in = keys.iter().fold(starter.clone(), |text, key| text.replace(&format!("# {key}"), key));
    assert_eq!(all_in.len(), starter.len() - 2 * keys.len());
    let folder = folder.with("cluster.yaml", &all_in);
    assert_eq!(folder.findings("cluster.yaml"), [""; 0]);
    assert_eq!((folder.run("init").status, folder.read("cluster.yaml")), (2, all_in));
}

#[test]
fn the_example_with_addons_has_no_findings() {
    let ran = run_in(Path::new(ROOT), "check examples/addons/cluster.yaml --format json");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["findings"], serde_json::json!([]));
}
