//! Each fault at its line, with a near miss that stays quiet.

use super::*;

/// The variables of `group_vars/all.yml`, and the one finding that they draw.
const FAULTS: &[(&str, &str)] = &[
    ("kube_kubeadm_apiserver_extra_args:\n  request-timeout: 120s", "error extra-arg-collides :2"),
    ("kube_kubeadm_apiserver_extra_args:\n  request-timeout: 90s", "warning extra-arg-collides :2"),
    ("kube_kubeadm_apiserver_extra_args:\n  request-timeout: 60s", ""),
    ("kube_version: 1.34.4\nkube_kubeadm_apiserver_extra_args:\n  request-timeout: 120s", ""),
    ("kube_version: 1.34.4\nkube_kubeadm_apiserver_extra_args:\n  event-ttl: 4h", "error extra-arg-collides :3"),
    ("kubelet_config_extra_args:\n  maxPods: 9\n  eventRecordQPS: 9", "error extra-arg-collides :3"),
    ("kubelet_config_extra_args:\n  kubeReserved: {cpu: 1m}", "warning replaced-variable :2"),
    ("kubelet_config_extra_args:\n  maxpods: 9", "error unknown-field :2"),
    ("kube_scheduler_config_extra_opts:\n  profiles: []", "error extra-arg-collides :2"),
    (
        "kube_feature_gates: [ImageVolume=true]\nkube_apiserver_feature_gates: [WatchList=true]",
        "warning replaced-variable :2",
    ),
    (
        "kube_feature_gates: [ImageVolume=true]\nkube_apiserver_feature_gates: \"{{ kube_feature_gates + ['WatchList=true'] }}\"",
        "",
    ),
    ("kube_feature_gates:\n  - ImageVolume=true\n  - TTLAfterFinished=true", "error removed-gate :"),
    ("apiserver_custom_flags: [--v=4]", "error dead-variable :1"),
    ("kube_master_cpu_reserved: 1", "error dead-variable :1"),
    ("kube_basic_auth: false", "warning dead-variable :1"),
    ("kube_basic_auth: true", "error dead-variable :1"),
    ("kube_proxy_memory_limit: 1Gi", "error dead-variable :1"),
    ("kube_users_dir: /etc/kubernetes/users", "warning dead-variable :1"),
    ("kube_kubeadm_controller_manager_extra_args: {v: 4}", "error unused-variable :1"),
    ("kube_apiserver_extra_args: {v: 4}", "error unused-variable :1"),
    ("kubelet_extra_args: {max-pods: 3}", "error unused-variable :1"),
    ("kubelet_extra_args: {}", "warning unused-variable :1"),
    ("kube_kubeadm_apiserver_extra_args:\n  api-audiences: [a, b]", "error broken-template :2"),
    (
        "kube_kubeadm_apiserver_extra_args:\n  kubelet-preferred-address-types: InternalIP",
        "error extra-arg-collides :2",
    ),
    ("kube_kubeadm_apiserver_extra_args:\n  kubelet-preferred-address-types: InternalDNS,InternalIP", ""),
    ("kube_cpu_reserved: 1m\nmy_own_helper: 1", "warning unused-variable :2"),
    ("ansible_become: true\nusual: &usual {registryBurst: 9}\nkubelet_config_extra_args: *usual", ""),
    ("site: a\npods_a: 9\npods_b: 8\nkubelet_max_pods: \"{{ lookup('vars', 'pods_' ~ site) }}\"", ""),
    ("kubelet_config_extra_args:\n  registryBurst: 8\n  registryBurst: 9", "warning duplicate-key :2"),
    ("ansible_user: a\nansible_user: b", "warning duplicate-key :1"),
    ("ansible_user: a\nansible_user: a", ""),
    ("main_ip: 192.0.2.9", "warning overridden-variable :1"),
    ("kubelet_maxpods: 9", "error unused-variable :1"),
    ("kubelet_colour: red", "warning unused-variable :1"),
    ("kubelet_pods: 9\nkubelet_max_pods: '{{ kubelet_pods }}'", ""),
    ("kube_proxy_remove: 'false'", "error false-as-text :1"),
    ("kube_proxy_remove: \"{{ 'false' | bool }}\"", ""),
    ("kube_service_subnets: 10.0.0.0/16", "error overridden-variable :1"),
    ("kube_resolv_conf: /etc/other.conf", "warning overridden-variable :1"),
    ("kubelet_max_pods: 9\nkubelet_max_pods: 10", "warning overridden-variable :1"),
    ("kubeadm_patches:\n- {target: kubeletconfiguration, patch: {maxPods: 9}}", "error overridden-variable :2"),
    ("kubeadm_patches: {enabled: false}", "error broken-template :1"),
    ("audit_log_maxage: 7", "warning overridden-variable :1"),
    ("kube_apiserver_service_account_lookup: false", "error overridden-variable :1"),
    ("kubeadm_patches:\n- {target: apiserver, patch: {}}", "error broken-template :2"),
    ("kube_kubeadm_apiserver_extra_args:\n- --v=4", "error broken-template :1"),
    ("kube_kubeadm_apiserver_extra_args:", "error broken-template :1"),
    ("kubelet_custom_flags: --v=4", "error broken-template :1"),
    ("kubelet_custom_flags: ['--v 4', --fail-swap-on]", ""),
    ("kubelet_custom_flags:\n- --fail-swap-on false", "error broken-template :2"),
    ("event_ttl_duration: '1\"h'", "error broken-template :1"),
    ("kubelet_max_pods: '{{ 1 +'", "error broken-template :1"),
    ("kubelet_max_pods: '{{ kubelet_max_pods }}'", "error broken-template :1"),
    ("kube_version: v1.33.4", "error kubespray-refuses :1"),
    ("kube_proxy_mode: nftables", "error kubespray-refuses :1"),
    ("kubelet_max_pods: 1\n---\nb: 2", "error malformed :3"),
];

#[test]
fn each_fault_draws_one_finding_at_its_line() {
    for (vars, expected) in FAULTS {
        let faults = Inventory::with(vars).faults().join("; ").replace("group_vars/all.yml", "");
        let is_right =
            faults.starts_with(expected) && !faults.contains(';') && faults.is_empty() == expected.is_empty();
        assert!(is_right, "{vars}\ndraws `{faults}`, not `{expected}`");
    }
}

#[test]
fn findings_name_the_variable_to_set() {
    let vars =
        "kube_kubeadm_apiserver_extra_args: {request-timeout: 120s, token-auth-file: /srv/t.csv, kube-api-qps: 1}\n";
    let inventory = Inventory::with(vars);
    assert!(inventory.words("extra-arg-collides").contains("set `kube_apiserver_request_timeout` instead"));
    assert!(inventory.words("wrong-component").contains("move it to `kube_kubeadm_"));
    assert!(inventory.run("check", &[]).to_string().contains("`/srv` to `apiserver_extra_volumes`"));
}

#[test]
fn says_which_settings_need_the_upgrade_playbook() {
    let inventory =
        Inventory::with("event_ttl_duration: 2h\nkube_apiserver_request_timeout: 1m0s\nkubelet_max_pods: 9\n");
    assert!(
        inventory
            .words("needs-upgrade-playbook")
            .contains("a change to `event_ttl_duration`\" \"run `upgrade-cluster.yml`")
    );
}

#[test]
fn precedence_that_loses_a_value_is_reported() {
    let replaced = Inventory::with("kubelet_config_extra_args: {registryBurst: 9}\n")
        .file("host_vars/w1.yml", "kubelet_config_extra_args: {registryPullQPS: 1}\n");
    assert_eq!(replaced.faults(), ["warning replaced-variable host_vars/w1.yml:1"]);
    let misplaced =
        Inventory::with("").file("group_vars/kube_node.yml", "event_ttl_duration: 2h\nkubelet_max_pods: 9\n");
    assert_eq!(misplaced.faults(), ["error overridden-variable group_vars/kube_node.yml:1"]);
}

#[test]
fn files_that_ansible_never_reads_are_reported() {
    let inventory = Inventory::with("kubelet_max_pods: 9\n")
        .file("group_vars/all/more.yml", "kubelet_max_pods: 8\n")
        .file("group_vars/etcd.yml", "a: 1\n")
        .file("group_vars/k8s-cluster/main.yml", "# old\na: 1\n")
        .file("host_vars/gone.yml", "a: 1\n");
    assert_eq!(
        inventory.faults(),
        [
            "error unread-vars-file group_vars/all.yml:1",
            "error unread-vars-file group_vars/k8s-cluster/main.yml:2",
            "warning unread-vars-file host_vars/gone.yml:1"
        ]
    );
}

#[test]
fn old_group_names_are_errors_where_they_cost_the_kubelet() {
    let old = "[kube-master]\ncp1\n[kube-node]\nw1\n";
    assert_eq!(
        Inventory::with("").file("hosts", old).faults(),
        ["error old-group-name hosts:1", "error old-group-name hosts:3"]
    );
    let mended = Inventory::with("").file("hosts", &format!("{old}[k8s_cluster:children]\nkube-master\nkube-node\n"));
    assert_eq!(mended.faults(), ["warning old-group-name hosts:1", "warning old-group-name hosts:3"]);
}

#[test]
fn a_hint_never_asks_for_a_retired_group_name() {
    let hosts = "[kube-master]\ncp1\n[k8s-cluster:children]\nkube-master\n";
    let inventory = Inventory::with("").file("hosts", hosts).file("group_vars/k8s_cluster.yml", "a: 1\n");
    assert!(inventory.words("unread-vars-file").contains("rename the group `k8s-cluster` to `k8s_cluster`"));
}

#[test]
fn every_variable_that_the_checkout_never_reads_is_reported() {
    let vars = "krew_enabled: true\nauto_renew_certificate: true\nonly_a_default: 2\nonly_in_a_comment: 1\n\
                auto_renew_certificates: true\ncrictl_pull_command: pull\nfor_my_playbook: 1\ndeploy_netchecker: false\n";
    let defaults = "auto_renew_certificates: false\nonly_a_default: 1\ncrictl_pull_command: a\n";
    let tasks = "# only_in_a_comment\n- command: \"{{ lookup('vars', tool + '_pull_command') }}\"\n  \
                 when: auto_renew_certificates\n";
    let inventory = Inventory::with(vars)
        .file("hosts", &HOSTS.replace(" ip=", " rack=1 ip="))
        .own_checkout()
        .file("checkout/roles/apps/defaults/main.yml", defaults)
        .file("checkout/roles/apps/tasks/main.yml", tasks)
        .file("checkout/inventory/sample/group_vars/all.yml", "deploy_netchecker: false\n")
        .file("checkout/mine.yml", "---\n- hosts: all\n  tasks: [{debug: {var: for_my_playbook}}]\n")
        .file("checkout/playbooks/group_vars/all.yml", "beside_the_playbooks: 1\n");
    let places = [
        "checkout/playbooks/group_vars/all.yml:1",
        "group_vars/all.yml:1",
        "group_vars/all.yml:2",
        "group_vars/all.yml:3",
        "group_vars/all.yml:4",
        "hosts:2",
    ];
    assert_eq!(inventory.faults(), places.map(|place| format!("warning unused-variable {place}")));
    let report = inventory.run("check", &[]).to_string();
    assert!(report.contains("did you mean `auto_renew_certificates`?"), "{report}");
    assert!(report.contains("`deploy_netchecker` has no effect"), "{report}");
}

#[test]
fn the_vars_of_any_role_beat_the_inventory() {
    let inventory = Inventory::with("checksums: {a: 2}\npkgs: [vim]\nretries: 3\n")
        .own_checkout()
        .file(
            "checkout/roles/kubespray_defaults/vars/main.yml",
            "kube_service_subnets: 10.96.0.0/16\nchecksums: {a: 1}\n",
        )
        .file("checkout/roles/apps/vars/main.yml", "pkgs: [curl]\nretries: 3\n")
        .file("checkout/roles/apps/tasks/main.yml", "- debug: {msg: '{{ checksums }} {{ pkgs }} {{ retries }}'}\n");
    assert_eq!(
        inventory.faults(),
        ["error overridden-variable group_vars/all.yml:1", "warning overridden-variable group_vars/all.yml:2"]
    );
    assert_eq!(faults_in(&inventory.run("check", &["-e", "{checksums: {a: 2}, pkgs: [vim]}"])), [""; 0]);
}

#[test]
fn an_undefined_name_is_compared_with_the_defined_ones_through_other_variables() {
    let inventory = Inventory::with("pods_per_node: 9\nlimit: '{{ pods_per_nod }}'\nkubelet_max_pods: '{{ limit }}'\n");
    let words = inventory.words("undefined-variable");
    assert!(words.contains("did you mean `pods_per_node`?"), "{words}");
}
