//! From an inventory's sysctls, modules and mirrors to `host`.

use burgee::source::{Layer, Source, read_documents};
use serde_json::json;

use super::Inventory;

const ALL: &str = "\
kube_proxy_mode: ipvs
kube_proxy_ipvs_modules: [ip_vs, ip_vs_rr]
additional_sysctl: [{name: kernel.pid_max, value: '4194304'}]
containerd_registries_mirrors:
- prefix: docker.io
  mirrors:
  - {host: 'https://a.example.com', capabilities: [pull, resolve], skip_verify: false}
  - {host: 'https://b.example.com', capabilities: pull, skip_verify: true, ca: [/etc/certs/b.pem]}
- prefix: quay.io
  mirrors:
  - {host: 'https://c.example.com', capabilities: pull, header: {Authorization: hunter2}}
";

#[test]
fn what_the_user_wrote_is_imported_but_for_a_registry_with_a_login() {
    let own = "additional_sysctl: [{name: vm.max_map_count, value: '{{ 256 * 1024 }}'}]\n";
    let inventory = Inventory::with(ALL).file("group_vars/kube_node.yml", own).own_checkout();
    let ran = inventory.0.run("import hosts -o cluster.yaml --kubespray checkout");
    let text = inventory.0.read("cluster.yaml");
    let file = read_documents(&Source::new("cluster.yaml", &text), Layer::Cluster).unwrap()[0].to_json();
    let second = json!({"url": "https://b.example.com", "capabilities": ["pull"], "skipVerify": true, "ca": ["/etc/certs/b.pem"]});
    for (pointer, value) in [
        ("/host/modules", json!(["ip_vs", "ip_vs_rr"])),
        ("/host/registries", json!({"docker.io": {"mirrors": ["https://a.example.com", second]}})),
        ("/controlPlane/host/sysctls", json!({"kernel.pid_max": 4_194_304})),
        ("/pools/workers/host/sysctls", json!({"vm.max_map_count": 262_144})),
    ] {
        assert_eq!(file.pointer(pointer), Some(&value), "{pointer} in\n{text}");
    }
    assert!(ran.stderr.contains("a registry of `containerd_registries_mirrors` is not imported"), "{}", ran.stderr);
    assert!(ran.status == 0 && !(text + &ran.stderr).contains("hunter2"), "{}", ran.stderr);
}
