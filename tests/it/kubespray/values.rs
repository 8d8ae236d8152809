//! Values, their origins, and what stays unknown.

use serde_json::json;

use super::*;

const VAULT: &str = "!vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  31323334\n";

fn origin(of: &Json) -> String {
    let file = Path::new(of["origin"]["file"].as_str().unwrap_or_default()).file_name().unwrap_or_default().display();
    format!("{} {file}:{} {}", of["origin"]["layer"], of["origin"]["line"], of["origin"]["via"]).replace('"', "")
}

#[test]
fn a_value_names_its_variable_and_the_definitions_that_it_beat() {
    let inventory = Inventory::with("kubelet_max_pods: 100\n")
        .file("group_vars/kube_node.yml", "base: 60\nkubelet_max_pods: '{{ base * 2 }}'\n")
        .file("host_vars/w2.yml", "kubelet_max_pods: 30\n");
    let nodes = inventory.nodes(&[]);
    let setting = &nodes["w2"]["kubelet"]["config"]["/maxPods"];
    let chain = [setting].into_iter().chain(setting["overridden"].as_array().unwrap().iter().take(3));
    assert_eq!(
        chain.map(|it| format!("{} {}", it["value"], origin(it))).collect::<Vec<_>>(),
        [
            "30 node w2.yml:1 kubelet_max_pods",
            "120 pool kube_node.yml:2 kubelet_max_pods",
            "100 cluster all.yml:1 kubelet_max_pods",
            "110 kubespray main.yml:2 kubelet_max_pods"
        ]
    );
    assert_eq!(nodes["w1"]["kubelet"]["config"]["/maxPods"]["value"], 120);
    for extra in ["kubelet_max_pods='{{ 3 + 4 }}'", "kubelet_max_pods={{ 3 + 4 }}", "{kubelet_max_pods: 7}"] {
        let setting = &inventory.nodes(&["-e", extra])["w2"]["kubelet"]["config"]["/maxPods"];
        assert_eq!((&setting["value"], &setting["origin"]["layer"]), (&json!(7), &json!("extra-vars")), "{extra}");
    }
}

#[test]
fn a_key_of_a_dictionary_has_its_own_line_even_through_combine() {
    let vars = "common:\n  v: 4\nkube_kubeadm_apiserver_extra_args: \"{{ common | combine({'goaway-chance': 0.01}) }}\"\n\
                kubelet_config_extra_args:\n  registryBurst: 9\n  evictionSoftGracePeriod:\n    memory.available: 1m\n\
                kubelet_rotate_server_certificates: true\n";
    let cp1 = &Inventory::with(vars).nodes(&[])["cp1"];
    assert_eq!(origin(&cp1["kube-apiserver"]["flags"]["v"]), "cluster all.yml:2 common");
    assert_eq!(
        origin(&cp1["kube-apiserver"]["flags"]["goaway-chance"]),
        "cluster all.yml:3 kube_kubeadm_apiserver_extra_args"
    );
    let config = &cp1["kubelet"]["config"];
    assert_eq!(
        origin(&config["/evictionSoftGracePeriod/memory.available"]),
        "cluster all.yml:7 kubelet_config_extra_args"
    );
    assert_eq!(origin(&config["/serverTLSBootstrap"]), "cluster all.yml:8 kubelet_rotate_server_certificates");
}

#[test]
fn an_unknown_spoils_only_the_settings_that_rest_on_it() {
    let vars = format!(
        "hidden: {VAULT}kubelet_max_pods: '{{{{ hidden | int * 2 }}}}'\n\
         kubernetes_audit: \"{{{{ lookup('env', 'AUDIT') == 'yes' }}}}\"\n\
         kubelet_rotate_server_certificates: '{{{{ not (ansible_memtotal_mb > 1 or true) }}}}'\n\
         kube_cpu_reserved: \"{{{{ '1' if ansible_processor_vcpus > 4 else '2' }}}}\"\n\
         kube_memory_reserved: \"{{{{ '1Gi' if ansible_processor_vcpus > 4 else '1Gi' }}}}\"\n\
         event_ttl_duration: \"{{{{ 'x' | password_hash | default('2h') }}}}\"\n\
         container_manager: crio\nkubelet_config_extra_args: {{registryBurst: 9}}\n"
    );
    let inventory = Inventory::with(&vars);
    assert_eq!(inventory.faults(), [""; 0]);
    let cp1 = &inventory.nodes(&[])["cp1"];
    let (flags, config) = (&cp1["kube-apiserver"]["flags"], &cp1["kubelet"]["config"]);
    assert_eq!(config["/maxPods"]["reason"], "hidden is in a vault");
    assert_eq!(flags["audit-log-path"]["reason"], "it comes from the env lookup");
    assert_eq!(flags["event-ttl"]["reason"], "burgee does not evaluate the filter password_hash");
    assert_eq!(config["/kubeReserved/cpu"]["reason"], "ansible_processor_vcpus is a fact of the node");
    assert_eq!(config["/cgroupRoot"]["reason"], "the playbook finds it out on the node");
    assert_eq!(config["/resolvConf"]["reason"], "it depends on the distribution of the node");
    assert_eq!(config["/kubeReserved/memory"]["value"], "1Gi");
    assert_eq!(config["/registryBurst"]["value"], 9);
    assert_eq!(config.get("/serverTLSBootstrap"), None);
    assert_eq!(flags["request-timeout"]["value"], "1m0s");
}

#[test]
fn a_name_may_be_in_an_encrypted_file() {
    let inventory =
        Inventory::with("kubelet_max_pods: '{{ vault_pods }}'\nkubelet_event_record_qps: '{{ vault_qps | d(5) }}'\n");
    assert_eq!(inventory.faults(), ["error undefined-variable group_vars/all.yml:1"]);
    let inventory = inventory.file("group_vars/k8s_cluster.yml", "$ANSIBLE_VAULT;1.1;AES256\n31323334\n");
    assert_eq!(inventory.faults(), [""; 0]);
    let config = &inventory.nodes(&[])["w1"]["kubelet"]["config"];
    assert_eq!(config["/eventRecordQPS"]["reason"], "vault_qps may be in an encrypted file");
}

#[test]
fn secrets_reach_no_output() {
    let vars = "kubeadm_certificate_key: hunter2key\nidp_secret: hunter2idp\nshort_password: hunte\n\
                kube_kubeadm_apiserver_extra_args: {oidc-client-id: '{{ idp_secret }}', oidc-groups-claim: '{{ short_password }}'}\n";
    let hosts = HOSTS.replace("cp1 ", "cp1 ansible_become_pass=hunter2ssh kubernetes_audit=false ");
    let inventory = Inventory::with(vars).file("hosts", &hosts);
    for command in ["check", "explain"] {
        let mut burgee = support::burgee(&inventory.0.path(""));
        let output = burgee.args([command, "hosts", "--kubespray", &format!("{FIXTURES}/checkout")]).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("kubernetes_audit=false") && !text.contains("hunte"), "{text}");
    }
}

#[test]
fn hosts_that_share_a_kubelet_keep_their_own_name_and_address() {
    let nodes = Inventory::with("").nodes(&[]);
    for (host, address) in [("w1", "192.0.2.21"), ("w2", "192.0.2.22")] {
        let flags = &nodes[host]["kubelet"]["flags"];
        assert_eq!([&flags["hostname-override"]["value"], &flags["node-ip"]["value"]], [host, address]);
    }
}

#[test]
fn patches_apply_in_the_order_of_their_file_names() {
    let patch = |level| {
        format!(
            "- {{target: kube-apiserver, patch: {{spec: {{containers: [{{name: kube-apiserver, args: [--v={level}]}}]}}}}}}\n"
        )
    };
    let vars = format!("kubeadm_patches:\n{}", (0..11).map(patch).collect::<String>());
    let setting = &Inventory::with(&vars).nodes(&[])["cp1"]["kube-apiserver"]["flags"]["v"];
    assert_eq!((&setting["value"], origin(setting)), (&json!("9"), "patch all.yml:11 kubeadm_patches".to_owned()));
}
