//! From an inventory to a cluster file.

use burgee::source::{Layer, Source, read_documents};
use serde_json::json;

use super::*;

const HOSTS: &str = "\
[kube_control_plane]
cp1 ip=192.0.2.11 ansible_host=cp1.example.com
[gpu]
g1 ip=192.0.2.21 ansible_port=2222
g2 ip=192.0.2.22 kubelet_max_pods=20
g3 ip=192.0.2.23
[kube_node]
w1 ansible_host=192.0.2.31
[kube_node:children]
gpu
";

#[test]
fn groups_become_pools_and_the_nodes_keep_their_settings() {
    let inventory = Inventory::with("ansible_user: ops\nevent_ttl_duration: 2h\nmetallb_enabled: true\n")
        .file("hosts", HOSTS)
        .file(
            "group_vars/gpu.yml",
            "kubelet_max_pods: 30\nnode_labels: {kind: gpu}\nnode_taints: ['gpu=1:NoSchedule']\n",
        );
    let mut burgee = support::burgee(&inventory.0.path(""));
    burgee.args(["import", "hosts", "-o", "cluster.yaml", "--kubespray", &format!("{FIXTURES}/checkout")]);
    let said = String::from_utf8(burgee.output().unwrap().stderr).unwrap();
    assert!(said.contains("metallb_enabled") && said.contains("the container runtime"), "{said}");

    let text = inventory.0.read("cluster.yaml");
    let file = read_documents(&Source::new("cluster.yaml", &text), Layer::Cluster).unwrap()[0].to_json();
    for (pointer, value) in [
        ("/ssh/user", json!("ops")),
        ("/controlPlane/nodes/cp1/ssh/host", json!("cp1.example.com")),
        ("/pools/gpu/labels", json!({"kind": "gpu"})),
        ("/pools/gpu/taints", json!(["gpu=1:NoSchedule"])),
        ("/pools/gpu/nodes/g1/ssh/port", json!(2222)),
        ("/pools/workers/nodes/w1/address", json!("192.0.2.31")),
    ] {
        assert_eq!(file.pointer(pointer), Some(&value), "{pointer} in\n{text}");
    }
    let nodes = &inventory.0.json("explain cluster.yaml --all")["nodes"];
    let max_pods = ["g1", "g2", "w1"].map(|node| &nodes[node]["kubelet"]["config"]["/maxPods"]["value"]);
    assert_eq!(max_pods, [30, 20, 110], "{text}");
    assert_eq!(nodes["cp1"]["kube-apiserver"]["flags"]["event-ttl"]["value"], "2h");
}

#[test]
fn the_address_that_ansible_connects_to_stands_in_for_a_missing_ip() {
    let hosts = "[kube_control_plane]\ncp1 ansible_host=192.0.2.11\ncp2 ansible_host=192.0.2.12\n";
    let inventory = Inventory::with("").file("hosts", hosts);
    let mut burgee = support::burgee(&inventory.0.path(""));
    burgee.args(["import", "hosts", "-o", "-", "--kubespray", &format!("{FIXTURES}/checkout")]);
    let text = String::from_utf8(burgee.output().unwrap().stdout).unwrap();
    let file = read_documents(&Source::new("cluster.yaml", &text), Layer::Cluster).unwrap()[0].to_json();
    assert_eq!(file["endpoint"], "192.0.2.11:6443", "{text}");
    assert!(!text.contains("advertise-address"), "{text}");
    assert!(inventory.nodes(&[])["cp1"]["kube-apiserver"]["flags"]["advertise-address"]["value"].is_null());
}

#[test]
fn what_kubespray_would_have_kept_up_is_told() {
    let inventory = Inventory::with("kubelet_config_extra_args: {protectKernelDefaults: true}\n").file(
        "group_vars/k8s_cluster.yml",
        "loadbalancer_apiserver_localhost: true\nkubeadm_init_phases_skip: [addon/coredns]\n",
    );
    // The real template names images too.
    let images =
        "etcd: {local: {imageRepository: quay.io/coreos, imageTag: v3.5.26}}\ndns: {imageTag: v1.12.4}\nnetworking:";
    let inventory = inventory.own_checkout().edit_template("networking:", images);

    let ran = inventory.0.run("import hosts -o - --kubespray checkout");
    for told in [
        "warning[pinned-tag]: `imageTag` holds etcd at v3.5.26 through upgrades",
        "Kubespray's CoreDNS is not imported",
        "a worker that burgee joins gets none",
    ] {
        assert!(ran.stderr.contains(told), "{told}\n{}", ran.stderr);
    }
    assert!(ran.stdout.contains("imageTag: v3.5.26") && !ran.stdout.contains("v1.12.4"), "{}", ran.stdout);
    // The field brings its sysctls with it, so nothing of them is left out.
    assert!(ran.stdout.contains("protectKernelDefaults: true"), "{}", ran.stdout);
    assert!(!ran.stderr.contains("vm.overcommit_memory"), "{}", ran.stderr);
}

#[test]
fn what_is_left_out_is_told_together_and_what_is_moot_is_not() {
    let moot = [
        "calico_mtu",
        "docker_log_opts",
        "ingress_publish_status_address",
        "loadbalancer_apiserver_healthcheck_port",
        "metallb_namespace",
        "nodelocaldns_port",
        "skopeo_version",
    ];
    let live = ["cilium_mtu", "containerd_oom_score", "helm_version", "nerdctl_version", "ntp_servers"];
    let set = |names: &[&str]| names.join(": 1\n") + ": 1\n";
    let choices = "kube_network_plugin: cilium\nmetallb_enabled: false\nenable_nodelocaldns: false\nhelm_enabled: true\n\
         ingress_nginx_enabled: false\nloadbalancer_apiserver_localhost: false\n";
    let switches = "metallb_enabled, enable_nodelocaldns, helm_enabled, ingress_nginx_enabled";
    let reader = format!("{{{{ [{}, {}, {switches}] }}}}", moot.join(", "), live.join(", "));
    let inventory = Inventory::with(&format!("{choices}{}", set(&moot)))
        .file("hosts", &format!("{HOSTS}[etcd]\ne1\ne2\n"))
        .file("group_vars/k8s_cluster.yml", &set(&live[..2]))
        .file("group_vars/kube_node.yml", &set(&live[2..]))
        .own_checkout()
        .file("checkout/roles/apps/templates/apps.j2", &reader)
        .file(
            "checkout/roles/kubernetes/control-plane/vars/main.yml",
            "a: '{{ ansible_fqdn }}'\nb: '{{ ansible_hostname }}'\n",
        )
        .edit_template("apiServer:\n", "apiServer:\n  certSANs: ['{{ a }}', '{{ b }}']\n");
    let said = inventory.0.run("import hosts -o cluster.yaml --kubespray checkout").stderr;
    assert!(live.iter().all(|name| said.contains(&format!("`{name}`"))), "{said}");
    assert!(!moot.iter().any(|name| said.contains(name)), "{said}");
    for once in ["the effect of variables", "a host outside", "`e1`, `e2`", "an item of `certSANs`"] {
        assert_eq!(said.matches(once).count(), 1, "{once}\n{said}");
    }
}

#[test]
fn a_secret_in_the_checkout_is_not_quoted_beside_another_item_that_is_left_out() {
    let names = "apiServer:\n  certSANs:\n  - '{{ ansible_fqdn }}'\n  - abcdef.0123456789abcdef\n";
    let inventory = Inventory::with("").own_checkout().edit_template("apiServer:\n", names);
    let ran = inventory.0.run("import hosts -o - --kubespray checkout");
    let said = ran.stdout + &ran.stderr;
    assert!(!said.contains("0123456789abcdef"), "{said}");
    for told in ["its value is not known", ".j2:19: an item of `certSANs` is not imported"] {
        assert!(said.contains(told), "{told}\n{said}");
    }
}

#[test]
fn a_secret_that_is_typed_into_a_template_is_masked_in_its_line() {
    let inventory = Inventory::with("").own_checkout().edit_template("apiServer:\n", "apiServer:\n  tokn: hunter2\n");
    let ran = inventory.0.run("check hosts --kubespray checkout");
    let said = ran.stdout + &ran.stderr;
    assert!(said.contains("tokn: ***") && !said.contains("hunter2"), "{said}");
}

#[test]
fn a_hint_about_the_inventory_names_its_variable() {
    let patch = "{target: kube-apiserver, type: json, patch: [{op: remove, path: /spec/containers/0/command/3}]}";
    let inventory = Inventory::with(&format!("kubeadm_patches:\n- {patch}\n")).own_checkout();
    let said = inventory.0.run("import hosts -o - --kubespray checkout").stderr;
    assert!(said.contains("`args` in a strategic item of `kubeadm_patches`"), "{said}");
}
