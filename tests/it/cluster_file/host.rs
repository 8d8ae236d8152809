//! `host`, `backups` and a file's `restart`, as far as they need no node.

use std::path::Path;

use burgee::catalog::{Catalogs, Component};
use burgee::inputs::{self, Input, Options};
use burgee::model::Resolved;
use burgee::render;
use burgee::source::MemoryFiles;
use serde_json::json;

use super::{cluster, history, setting, value};
use crate::fleet::sim::pki;

const SYSCTLS: &str = "files/etc/sysctl.d/99-zz-burgee.conf";
const DOCKER_HUB: &str = "files/etc/containerd/certs.d/docker.io";
const PROTECTED: &str = "components: {kubelet: {config: {protectKernelDefaults: true}}}";
const INVALID: &[&str] = &["error invalid-setting 1"];

/// Lines of a cluster file, and the findings that they draw.
const CASES: &[(&str, &[&str])] = &[
    ("host: {sysctl: {}}", &["error unknown-field 1"]),
    ("host: {sysctls: [vm.swappiness=1]}", &["error wrong-type 1"]),
    ("host: {sysctls: {net.ipv4: {ip_forward: 1}}}", &["error wrong-type 1"]),
    ("host: {sysctls: {swappiness: 1}}", INVALID),
    ("host: {sysctls: {'net.ipv4.conf.*.rp_filter': 1}}", INVALID),
    ("host: {sysctls: {vm/../../../etc/hostname: 1}}", INVALID),
    ("host: {sysctls: {net.core.rmem_max: 16Mi}}", INVALID),
    ("host: {sysctls: {net.core.rmem_max: 1e6}}", INVALID),
    ("host: {sysctls: {kernel.core_pattern: \"a\\nvm.swappiness = 1\"}}", INVALID),
    ("host: {sysctls: {net.ipv4.ip_local_reserved_ports: 9-1}}", INVALID),
    ("host: {sysctls: {net.ipv6.conf.all.stable_secret: '::1'}}", INVALID),
    ("host: {sysctls: {kernal.pid_max: 1}}", &["warning invalid-setting 1"]),
    ("host:\n  sysctls:\n    vm.swappiness: 1\n    vm/swappiness: 2", &["error duplicate-setting 4"]),
    ("host: {sysctls: {vm.overcommit_memory: 2}}", &["error sysctl-conflict 1"]),
    ("host: {sysctls: {vm.overcommit_memory: 1}}", &[]),
    ("host: {sysctls: {net.ipv4.conf.all.route_localnet: 0}}", &["warning sysctl-conflict 1"]),
    (
        "host: {sysctls: {net.ipv4.conf.all.route_localnet: 0}}\n\
         components: {kube-proxy: {config: {nodePortAddresses: [192.0.2.0/24]}}}",
        &[],
    ),
    ("host: {sysctls: {net.netfilter.nf_conntrack_max: 9}}", &["warning sysctl-conflict 1"]),
    (
        "host: {sysctls: {net.netfilter.nf_conntrack_max: 9}}\n\
         components: {kube-proxy: {config: {conntrack: {maxPerCore: 0}}}}",
        &[],
    ),
    (
        "host: {modules: [a]}\ncontrolPlane: {host: {modules: [b]}}\npools: {web: {host: {modules: [b]}}}",
        &["warning overridden-everywhere 1"],
    ),
    ("host: {modules: ['dummy numdummies=0']}", INVALID),
    ("host: {modules: [--all]}", INVALID),
    ("host: {registries: {'https://docker.io': {}}}", INVALID),
    ("host: {registries: {'..': {}}}", INVALID),
    ("host: {registries: {dockerhub: {}}}", INVALID),
    ("host: {registries: {'*': {mirrors: m.example.com}, '[::1]:5000': {server: 'http://[::1]:5000'}}}", &[]),
    ("host: {registries: {docker.io: {mirrors: ['ftp://m.example.com']}}}", INVALID),
    (
        "host: {registries: {docker.io: {mirrors: [m.example.com, 'https://m.example.com/']}}}",
        &["error duplicate-setting 1"],
    ),
    ("host: {registries: {docker.io: {mirrors: [{skipVerify: true}]}}}", &["error missing-value 1"]),
    ("host: {registries: {docker.io: {mirrors: [m.example.com/v2/hub]}}}", &["warning invalid-setting 1"]),
    ("host: {registries: {docker.io: {mirrors: [m.example.com], skipVerify: true}}}", &["warning invalid-setting 1"]),
    ("host: {registries: {docker.io: {ca: ca.crt}}}", INVALID),
    ("host: {registries: {docker.io: {ca: {$file: nodes.yaml}}}}", INVALID),
    ("host: {registries: {docker.io: {ca: {$file: gone.crt}}}}", &["error unreadable-file 1"]),
    (
        "host: {registries: {docker.io: {clientCert: /etc/a.crt, clientKey: {$file: a.key}}}}",
        &["note secret-unknown 1"],
    ),
    ("files: [{from: nodes.yaml, to: /etc/modules-load.d/burgee.conf}]", &[]),
    (
        "files: [{from: nodes.yaml, to: /etc/modules-load.d/burgee.conf}]\nhost: {modules: a}",
        &["error duplicate-setting 1"],
    ),
    ("files: [{from: nodes.yaml, to: /etc/a, restart: [containerd]}]", INVALID),
    ("files: [{from: nodes.yaml, to: /etc/a, restart: [reboot.target]}]", INVALID),
    ("files: [{from: nodes.yaml, to: /etc/a, restart: ['a; b.service']}]", INVALID),
    ("files: [{from: nodes.yaml, to: /etc/a, restart: [getty@.service]}]", INVALID),
    ("backups: {keep: 3}", &["error missing-value 1"]),
    ("backups: {every: 30s}", INVALID),
    ("backups: {every: 6}", INVALID),
    ("backups: {every: 32d}", INVALID),
    ("backups: {every: 6h, keep: 0}", INVALID),
    ("pools: {web: {backups: {every: 6h}}}", &["error wrong-layer 1"]),
];

fn resolved(lines: &str) -> Resolved {
    let folder = cluster(lines);
    let (text, files) =
        (folder.read("cluster.yaml"), MemoryFiles::default().with("nodes.yaml", folder.read("nodes.yaml")));
    let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
    let resolution = inputs::resolve(input, &Options::default(), &files, Catalogs::embedded());
    assert!(!resolution.findings.iter().any(|finding| finding.is_error()), "{:?}", resolution.findings);
    resolution.resolved.unwrap()
}

#[test]
fn each_mistake_draws_one_finding_at_its_line() {
    let drawn = CASES.iter().map(|(lines, expected)| (lines, expected, cluster(lines).findings("cluster.yaml")));
    let wrong: Vec<_> = drawn.filter(|(_, expected, found)| found[..] != expected[..]).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_sysctl_is_written_as_the_kernel_gives_it_back() {
    let folder = cluster(
        "host:\n  sysctls:
    net/ipv4/conf/eth0.100/rp_filter: 0x2
    net.ipv4.ip_forward: true
    net.ipv4.ip_local_port_range: \"1024 \\t 65000\"
    net.ipv4.ip_local_reserved_ports: [30000-32767, 8080, 29999]
    net.ipv4.tcp_congestion_control: bbr
    net.ipv4.tcp_rmem: [4096, 4096, 6291456]
    kernel.printk_devkmsg: on
    /proc/sys/vm/max_map_count: 262_144",
    );
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    let text = folder.read(&format!("out/w1/{SYSCTLS}"));
    let expected = [
        "kernel.printk_devkmsg = on",
        "net.ipv4.conf.eth0/100.rp_filter = 2",
        "net.ipv4.ip_forward = 1",
        "net.ipv4.ip_local_port_range = 1024 65000",
        "net.ipv4.ip_local_reserved_ports = 8080,29999-32767",
        "net.ipv4.tcp_congestion_control = bbr",
        "net.ipv4.tcp_rmem = 4096 4096 6291456",
        "vm.max_map_count = 262144",
    ];
    assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[test]
fn layers_merge_whatever_their_spelling() {
    let folder = cluster(
        "host: {sysctls: {vm.swappiness: 10}, modules: br-netfilter}
pools:
  web:
    host: {sysctls: {vm/swappiness: 1}, modules: {$add: [ip_vs]}}
    nodes: {w2: {host: {sysctls: {vm.swappiness: {$unset: true}}, modules: {$remove: br_netfilter}}}}",
    );
    let swappiness = |node| setting(&folder, node, "host", "/sysctls/vm.swappiness");
    assert_eq!(history(&swappiness("w1")), ["1 pool 4", "10 cluster 1"]);
    assert_eq!(history(&swappiness("w2"))[1..], ["1 pool 4", "10 cluster 1"]);
    assert_eq!(swappiness("w2")["unset"]["line"], 5);
    let modules = ["cp1", "w1", "w2"].map(|node| value(&folder, node, "host", "/modules"));
    assert_eq!(modules, [json!(["br_netfilter"]), json!(["br_netfilter", "ip_vs"]), json!(["ip_vs"])]);

    let table = folder.run("explain cluster.yaml host vm/swappiness").stdout;
    assert!(table.contains("sysctls.vm.swappiness") && !table.contains("modules"), "{table}");
    assert!(folder.run("explain cluster.yaml host vm.swapiness").stderr.contains("`vm.swappiness`"));
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    assert!(!folder.path(&format!("out/w2/{SYSCTLS}")).exists());
}

#[test]
fn protecting_the_kernel_brings_its_sysctls_and_leaves_the_digested_files_alone() {
    let lines = format!("pools: {{web: {{{PROTECTED}}}}}");
    let resolved = resolved(&lines);
    let nodes = &resolved.cluster.as_ref().unwrap().nodes;
    assert!(nodes[0].bundle.host.is_empty());
    let host = &nodes[2].bundle.host;
    assert!(host.sysctls.len() == 6 && !host.is_written());
    assert!(render::folder(&resolved, &nodes[2]).contains_key(SYSCTLS));
    assert!(!render::node_files(&resolved, &nodes[2]).contains_key(SYSCTLS));
    let panic = setting(&cluster(&lines), "w1", "host", "/sysctls/kernel.panic");
    assert_eq!([&panic["value"], &panic["origin"]["via"]], ["10", "protectKernelDefaults"]);

    let ran = cluster(&format!("host: {{sysctls: {{kernel.panic: 0}}}}\n{PROTECTED}")).run("check cluster.yaml");
    assert!((ran.stdout + &ran.stderr).contains("the kubelet exits unless `kernel.panic` is 10"));
}

#[test]
fn a_mirror_takes_the_registrys_ca_which_is_placed_beside_it() {
    let certificate = pki::sign("mirrors", "mirrors", &[], 20_000 * pki::DAY);
    let folder = cluster(
        "host:\n  registries:\n    docker.io:\n      ca: {$file: pki/ca.crt}\n      mirrors:
      - m.example.com
      - {url: 'http://192.0.2.5:5000/v2/hub', overridePath: true, capabilities: pull}",
    )
    .with("pki/ca.crt", &certificate);
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    assert_eq!(folder.read(&format!("out/w1/{DOCKER_HUB}/ca.crt")), certificate);
    let text = folder.read(&format!("out/w1/{DOCKER_HUB}/hosts.toml"));
    let expected = r#"ca = ["ca.crt"]

[host."https://m.example.com"]
capabilities = ["pull", "resolve"]
ca = ["ca.crt"]

[host."http://192.0.2.5:5000/v2/hub"]
capabilities = ["pull"]
override_path = true
"#;
    assert_eq!(text.split_once('\n').unwrap().1, expected);
}

#[test]
fn a_login_becomes_a_header_and_is_shown_nowhere() {
    let registry = |keys: &str| format!("host: {{registries: {{docker.io: {{{keys}}}}}}}");
    let sound = registry("mirrors: ['https://me:hunter%402@m.example.com'], headers: {X-Team: hunter3}");
    let resolved = resolved(&sound);
    let files = resolved.cluster.as_ref().unwrap().nodes[0].bundle.host.usual_files();
    let text = String::from_utf8_lossy(&files[0].content);
    assert!(text.contains(r#""Authorization" = ["Basic bWU6aHVudGVyQDI="]"#) && !text.contains("me:"), "{text}");
    assert!(files[0].secret && files[0].mode == 0o600);

    let far = "\n".repeat(3_000);
    for lines in [
        format!("{sound}{far}pools: {{web: {{{}}}}}", registry("mirrors: {$remove: other.example.com}")),
        sound,
        registry("mirrors: ['me:hunter2@m.example.com']"),
        registry("mirrors: [{url: 'me:hunter/2@m.example.com'}]"),
        registry("server: 'https://m.example.com?sig=hunter2'"),
    ] {
        let folder = cluster(&lines);
        for command in ["check", "explain", "explain --format json", "render --out -"] {
            let ran = folder.run(&format!("{command} cluster.yaml"));
            let said = ran.stdout + &ran.stderr;
            assert!(ran.status < 2 && !said.contains("hunter") && !said.contains("bWU6"), "{command}: {said}");
        }
    }
}

#[test]
fn backups_and_units_reach_the_model() {
    let resolved = resolved(
        "backups: {every: 1d12h}
files: [{from: nodes.yaml, to: /etc/a, restart: [b.service, kubelet.service, a@1.socket, b.service]}]",
    );
    let cluster = resolved.cluster.unwrap();
    assert_eq!(cluster.backups.map(|it| (it.every.as_secs(), it.keep)), Some((36 * 3_600, 8)));
    let file = &cluster.nodes[0].bundle.files[0];
    assert_eq!(file.restart, [Component::Kubelet]);
    assert_eq!(file.restart_units, ["b.service", "a@1.socket"]);
}
