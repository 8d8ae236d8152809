//! What cannot be known never becomes an error, and hides no fault that is certain.

use super::*;

const UNKNOWN: &str = "\"{{ lookup('env', 'X') }}\"";

/// As in the real template, whether there are volumes at all rests on the node's distribution.
const VOLUMES: &str = "\
apiServer:
{% set ca_dirs = ['/etc/pki/tls'] if ansible_os_family == 'RedHat' else [] %}
{% if apiserver_extra_volumes | default([]) or ca_dirs | length %}
  extraVolumes:
  - name: tracing
    hostPath: /etc/kubernetes/tracing
    mountPath: /etc/kubernetes/tracing
{% for volume in apiserver_extra_volumes | default([]) %}
  - name: {{ volume.name }}
    hostPath: {{ volume.hostPath }}
    mountPath: {{ volume.mountPath }}
{% endfor %}
{% for dir in ca_dirs %}
  - name: {{ dir }}
    hostPath: {{ dir }}
    mountPath: {{ dir }}
{% endfor %}
{% endif %}
";

fn with_volumes(vars: &str) -> Inventory {
    Inventory::with(vars).own_checkout().edit_template("apiServer:\n", VOLUMES)
}

#[test]
fn a_volume_that_rests_on_a_fact_of_the_node_counts() {
    let naming = |path: &str| with_volumes(&format!("kube_kubeadm_apiserver_extra_args: {{token-auth-file: {path}}}"));
    assert_eq!(naming("/etc/kubernetes/tracing/t.csv").faults(), [""; 0]);
    assert_eq!(naming("/etc/pki/tls/t.csv").faults(), [""; 0]);
    assert_eq!(naming("/srv/t.csv").faults(), ["error file-not-mounted group_vars/all.yml:1"]);
}

#[test]
fn what_is_missing_is_only_a_note_where_an_unknown_variable_may_hold_it() {
    let file = "kube_kubeadm_apiserver_extra_args: {token-auth-file: /srv/t.csv}";
    let gate = "kubelet_config_extra_args: {cpuCFSQuotaPeriod: 50ms}";
    let bound = "kubelet_config_extra_args: {imageGCLowThresholdPercent: 90}";
    let grace = "kubelet_config_extra_args: {evictionSoft: {memory.available: 1Gi}}";
    let amount = "kube_memory_reserved: 512MB";
    for (vars, code, unknown, may_hold_it) in [
        (file, "file-not-mounted", "apiserver_extra_volumes", true),
        (file, "file-not-mounted", "kubeadm_patches", true),
        (file, "file-not-mounted", "kubelet_custom_flags", false),
        (gate, "needs-gate", "kubelet_custom_flags", true),
        (gate, "needs-gate", "kubeadm_patches", false),
        (bound, "out-of-range", "kubelet_custom_flags", true),
        (grace, "kubelet-resources", "kubelet_custom_flags", true),
        (amount, "kubelet-resources", "kubelet_custom_flags", false),
    ] {
        let inventory = with_volumes(&format!("{vars}\n{unknown}: {UNKNOWN}\n"));
        let error = (!may_hold_it).then(|| format!("error {code} group_vars/all.yml:1"));
        assert_eq!(inventory.faults(), Vec::from_iter(error), "{vars} {unknown}");
        assert_eq!(inventory.words(code).contains("unless the unknown part"), may_hold_it, "{vars} {unknown}");
    }
}

#[test]
fn one_hosts_unknown_excuses_no_other_host() {
    let inventory = Inventory::with("kubelet_config_extra_args: {cpuCFSQuotaPeriod: 50ms}\n")
        .file("host_vars/w1.yml", &format!("kubelet_custom_flags: {UNKNOWN}\n"));
    assert_eq!(inventory.faults(), ["error needs-gate group_vars/all.yml:1"]);
}

#[test]
fn a_removed_flag_under_an_unknown_condition_is_no_error() {
    let env = "KUBELET_ARGS=\"--config=/etc/kubelet.yaml\"\n{% if kube_network_plugin == 'cloud' %}\n\
               KUBELET_NETWORK_PLUGIN=\"--network-plugin=kubenet\"\n{% endif %}\n";
    let faults = |plugin: &str| {
        let inventory = Inventory::with(&format!("kube_network_plugin: {plugin}\n")).own_checkout();
        inventory.file("checkout/roles/kubernetes/node/templates/kubelet.env.v1beta1.j2", env).faults()
    };
    assert_eq!(faults(UNKNOWN), [""; 0]);
    assert!(faults("cloud")[0].starts_with("error removed-flag "));
}
