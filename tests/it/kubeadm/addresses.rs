//! Subnets and addresses that do not fit together, in every kind of input.

use serde_json::json;

use crate::support::{Folder, ROOT};

fn findings(text: &str) -> Vec<String> {
    Folder::new().with("in", text).findings("in")
}

/// The rest starts on line 7.
fn cluster(worker: &str, rest: &str) -> String {
    format!(
        "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.34.3\n\
         controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}}}}}\n\
         pools: {{web: {{nodes: {{w1: {{address: {worker}}}}}}}}}\n{rest}\n"
    )
}

/// `networking` is on line 4, and the address on line 8.
fn kubeadm(networking: &str, address: &str) -> String {
    format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n\
         networking: {{{networking}}}\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n\
         localAPIEndpoint: {{advertiseAddress: {address}}}\n"
    )
}

#[test]
fn subnets_that_clash_are_one_warning() {
    let both = |pods: &str, services: &str| format!("podSubnet: '{pods}', serviceSubnet: '{services}'");
    for (subnets, clashes) in [
        (both("10.96.0.0/16", "10.96.0.0/16"), true),
        (both("10.32.0.0/12", "10.33.0.0/16"), true),
        (both("10.32.0.0/16", "10.33.0.0/16"), false),
        ("podSubnet: 10.100.0.0/16".to_owned(), true),
        ("podSubnet: 192.0.0.0/16".to_owned(), true),
        (both("10.244.0.0/16,fd00:1::/56", "10.96.0.0/16,fd00:1::/112"), true),
        (both("10.244.0.0/16,fd00:1::/56", "10.96.0.0/16,fd00:2::/112"), false),
        (both("10.244.0.0/16", "10.96.0.0/16,fd00:2::/112"), true),
    ] {
        let expected = |line: usize| Vec::from_iter(clashes.then(|| format!("warning subnet-clash {line}")));
        assert_eq!(findings(&cluster("192.0.2.21", &format!("network: {{{subnets}}}"))), expected(7), "{subnets}");
        assert_eq!(findings(&kubeadm(&subnets, "192.0.2.11")), expected(4), "{subnets}");
    }
}

#[test]
fn a_node_in_the_default_service_subnet_is_reported_at_its_address() {
    assert_eq!(findings(&cluster("10.100.0.5", "")), ["warning subnet-clash 6"]);
    assert_eq!(findings(&kubeadm("", "10.100.0.5")), ["warning subnet-clash 8"]);
    let hosts = "[kube_control_plane]\ncp1 ip=192.0.2.11\n[kube_node]\nw1 ip=10.96.0.21\nw2 ip=10.96.0.22\n";
    let checkout = format!("{ROOT}/tests/fixtures/kubespray/checkout");
    let report = Folder::new().with("hosts", hosts).json(&format!("check hosts --kubespray {checkout}"));
    let clashes = report["findings"].as_array().unwrap().iter().filter(|it| it["code"] == "subnet-clash");
    let seen: Vec<_> = clashes.map(|it| json!([it["line"], it["nodes"]])).collect();
    assert_eq!(seen, [json!([4, ["w1", "w2"]])]);
}

#[test]
fn a_dns_server_is_a_service_or_plainly_something_else() {
    let with = |address: &str| {
        findings(&cluster("10.1.0.21", &format!("components: {{kubelet: {{config: {{clusterDNS: [{address}]}}}}}}")))
    };
    assert_eq!(with("10.32.0.10"), ["warning networking-mismatch 7"]);
    for chosen in ["10.96.0.53", "169.254.20.10", "10.1.0.21", "198.51.100.53"] {
        assert_eq!(with(chosen), [""; 0], "{chosen}");
    }
}

#[test]
fn an_api_model_is_held_to_its_subnets() {
    let with = |pods: &str, dns: &str| {
        let config = json!({"networkPlugin": "kubenet", "clusterSubnet": pods,
            "serviceCidr": "10.8.0.0/20", "dnsServiceIP": dns});
        let model = json!({"apiVersion": "vlabs", "properties": {
            "orchestratorProfile":
                {"orchestratorType": "Kubernetes", "orchestratorRelease": "1.23", "kubernetesConfig": config},
            "masterProfile": {"count": 1, "dnsPrefix": "shop"},
            "agentPoolProfiles": [{"name": "web", "count": 2}],
        }});
        findings(&model.to_string())
    };
    assert_eq!(with("10.244.0.0/16", "10.8.0.10"), [""; 0]);
    assert_eq!(with("10.8.0.0/16", "10.8.0.10"), ["warning subnet-clash 1"]);
    assert_eq!(with("10.244.0.0/16", "10.0.0.10"), ["error networking-mismatch 1"]);
}
