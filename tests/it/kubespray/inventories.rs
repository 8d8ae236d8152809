//! Reading the inventory: its forms, its mistakes, and the limits.

use burgee::catalog::Catalogs;
use burgee::cli::disk::Disk;
use burgee::inputs::{Input, Options, resolve};

use super::*;

#[test]
fn a_folder_and_a_file_saved_on_windows_read_the_same() {
    let vars = "kubelet_max_pods: 9\n";
    let windows =
        Inventory::with(&format!("\u{feff}{}", vars.replace('\n', "\r\n"))).file("hosts", &HOSTS.replace('\n', "\r\n"));
    let plain = Inventory::with(vars).file("README.md", "[x]\n").file("patches/etcd.yaml", "kind: Pod\n");
    assert_eq!(windows.nodes(&[]), plain.nodes(&[]));
    let from_folder = run_in(&plain.0.path(""), &["explain", "."]).to_string().replace("\"./", "\"");
    assert_eq!(from_folder, plain.run("explain", &[]).to_string());
}

#[test]
fn a_hosts_file_that_ansible_skips_in_a_folder_is_reported() {
    let faults = |inventory: Inventory| faults_in(&run_in(&inventory.0.path(""), &["check", "."]));
    let more = Inventory::with("").file("more.ini", "[kube_node]\nw3\n");
    assert_eq!(faults(more), ["warning skipped-inventory ./more.ini:1"]);
    let sample = Inventory::with("").file("inventory.ini", "[kube_node]\n# node1\n[etcd:children]\nkube_node\n");
    assert_eq!(faults(sample), [""; 0]);
}

#[test]
fn the_checkout_around_an_inventory_is_found() {
    let inventory = Inventory::with("").file("inventory/prod/hosts", HOSTS);
    let folder = inventory.0.path("inventory/prod");
    assert_eq!(score::run(&folder, &["check", "hosts"]).1["findings"][0]["code"], "no-kubespray-checkout");
    std::os::unix::fs::symlink(format!("{FIXTURES}/checkout/roles"), inventory.0.path("roles")).unwrap();
    assert_eq!(score::run(&folder, &["check", "hosts"]).0, Some(0));
    assert_eq!(score::run(&inventory.0.path(""), &["check", "inventory/prod"]).0, Some(0));
}

#[test]
fn a_broken_hosts_file_gets_its_line() {
    for (hosts, expected) in [
        ("[kube_control_plane]\ncp1 ip\n", "malformed hosts:2"),
        ("[kube_control_plane]\ncp1 a='b\n", "malformed hosts:2"),
        ("[kube_control_plane]\ncp[1:99999]\n", "malformed hosts:2"),
        ("[a:children]\nb\n[b:children]\na\n", "malformed hosts:1"),
        ("[a]\n[k8s_cluster:children]\nkube_nodes\n", "malformed hosts:3"),
        ("[a:child]\n", "malformed hosts:1"),
        ("all:\n  hosts:\n    - cp1\n", "malformed hosts:3"),
        ("[kube_node]\nw1\n[kube_controlplane]\ncp1\n", "inventory-groups hosts:3"),
    ] {
        assert_eq!(Inventory::with("").file("hosts", hosts).faults(), [format!("error {expected}")], "{hosts}");
    }
}

#[test]
fn templates_past_a_limit_are_refused() {
    let doubling: String = (1..40).map(|n| format!("v{n}: '{{{{ v{0} ~ v{0} }}}}'\n", n - 1)).collect();
    let chain: String = (1..400).map(|n| format!("v{n}: '{{{{ v{} }}}}'\n", n - 1)).collect();
    for vars in [
        format!("v0: xx\n{doubling}kubelet_max_pods: '{{{{ v39 }}}}'"),
        format!("v0: 1\n{chain}kubelet_max_pods: '{{{{ v399 }}}}'"),
        format!("kubelet_max_pods: '{{{{ 1{} }}}}'", "+1".repeat(200_000)),
        format!("kubelet_max_pods: '{{{{ 1{} }}}}'", "+1".repeat(8_000)),
        "kubelet_max_pods: '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'".to_owned(),
    ] {
        let faults = Inventory::with(&vars).faults();
        assert!(matches!(&faults[..], [only] if only.starts_with("error ")), "{faults:?} from {}", &vars[..40]);
    }
}

#[test]
fn hosts_with_equal_settings_share_a_group_named_after_their_own() {
    let addresses: String = (1..=200).map(|n| format!("w{n} ip=192.0.2.{n}\n")).collect();
    let hosts = format!(
        "[kube_control_plane]\ncp1\n[web]\n{addresses}w7 kubelet_max_pods=9\n[gpu]\ng[1:3]\n[kube_node:children]\nweb\ngpu\n"
    );
    let inventory = Inventory::with("").file("hosts", &hosts).file("group_vars/gpu.yml", "kubelet_max_pods: 30\n");
    let options = Options { kubespray: Some(format!("{FIXTURES}/checkout").into()), ..Options::default() };
    let path = inventory.0.path("hosts");
    let resolution = resolve(Input::File(&path, hosts.as_bytes()), &options, &Disk, Catalogs::embedded());
    let groups = resolution.resolved.unwrap().groups;
    let sizes: Vec<_> = groups.iter().map(|group| (group.pool.as_deref(), group.nodes.len())).collect();
    assert_eq!(sizes, [(None, 1), (Some("web"), 199), (Some("web"), 1), (Some("gpu"), 3)]);
}
