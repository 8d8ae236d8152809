use super::hold;
use crate::support::Folder;

#[test]
fn the_cpu_managers_options_need_their_policy_release_and_gate() {
    hold(
        &["components", "kubelet", "config"],
        &[
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {full-pcpus-only: 'true'}",
                &[],
            ),
            ("1.34.3", "cpuManagerPolicyOptions: {full-pcpus-only: 'true'}", &["error kubelet-resources 1"]),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {full-pcpu-only: 'true'}",
                &["error kubelet-resources 3"],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {full-pcpus-only: always}",
                &["error kubelet-resources 3"],
            ),
            (
                "1.31.4",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}",
                &["error kubelet-resources 3"],
            ),
            (
                "1.32.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}",
                &["error needs-gate 3"],
            ),
            (
                "1.33.4",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}",
                &[],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 featureGates: {CPUManagerPolicyAlphaOptions: true}\n\
                 cpuManagerPolicyOptions: {full-pcpus-only: 'true', distribute-cpus-across-cores: 'true'}",
                &["error kubelet-resources 4"],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 featureGates: {CPUManagerPolicyAlphaOptions: true}\n\
                 cpuManagerPolicyOptions: {full-pcpus-only: 'false', distribute-cpus-across-cores: 'true'}",
                &[],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 featureGates: {CPUManagerPolicyAlphaOptions: true}\n\
                 cpuManagerPolicyOptions: {align-by-socket: 'true'}\ntopologyManagerPolicy: single-numa-node",
                &["error kubelet-resources 4"],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\n\
                 featureGates: {CPUManagerPolicyAlphaOptions: true}\n\
                 cpuManagerPolicyOptions: {align-by-socket: 'true'}\ntopologyManagerPolicy: restricted",
                &[],
            ),
            (
                "1.34.3",
                "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\nkubeReserved: {cpu: 500m}",
                &["warning ignored-setting 3"],
            ),
            ("1.34.3", "cpuManagerPolicy: static\nreservedSystemCPUs: '0'\nkubeReserved: {memory: 1Gi}", &[]),
        ],
    );
}

#[test]
fn the_topology_managers_options_are_read_only_under_a_policy() {
    hold(
        &["components", "kubelet", "config"],
        &[
            (
                "1.34.3",
                "topologyManagerPolicy: restricted\ntopologyManagerPolicyOptions: {max-allowable-numa-nodes: '8'}",
                &[],
            ),
            (
                "1.34.3",
                "topologyManagerPolicy: restricted\ntopologyManagerPolicyOptions: {max-allowable-numa-nodes: '4'}",
                &["error kubelet-resources 2"],
            ),
            ("1.34.3", "topologyManagerPolicyOptions: {max-allowable-numa-nodes: '4'}", &["warning ignored-setting 1"]),
            (
                "1.34.3",
                "topologyManagerPolicy: restricted\n\
                 topologyManagerPolicyOptions: {prefer-closest-numa-node: 'true'}",
                &["error kubelet-resources 2"],
            ),
        ],
    );
}

#[test]
fn reserved_memory_adds_up_to_what_the_node_withholds() {
    hold(
        &["components", "kubelet", "config"],
        &[
            (
                "1.34.3",
                "memoryManagerPolicy: Static\nkubeReserved: {memory: 600Mi}\n\
                 systemReserved: {memory: 300Mi}\nreservedMemory: [{numaNode: 0, limits: {memory: 900Mi}}]",
                &["error kubelet-resources 4"],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\nkubeReserved: {memory: 600Mi}\n\
                 systemReserved: {memory: 300Mi}\nreservedMemory: [{numaNode: 0, limits: {memory: 1000Mi}}]",
                &[],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\nevictionHard: {memory.available: 1Gi}\n\
                 reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]",
                &["error kubelet-resources 3"],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\nevictionHard: {memory.available: 1Gi}\n\
                 reservedMemory: [{numaNode: 0, limits: {memory: 1024Mi}}]",
                &[],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\nevictionHard: {memory.available: 5%}\n\
                 reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]",
                &[],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\n\
                 reservedMemory: [{numaNode: 0, limits: {memory: 50Mi}}, {numaNode: 1, limits: {memory: 50Mi}}]",
                &[],
            ),
            (
                "1.34.3",
                "memoryManagerPolicy: Static\n\
                 reservedMemory: [{numaNode: 0, limits: {memory: 100Mi, hugepages-1Gi: 1Gi}}]",
                &["error kubelet-resources 2"],
            ),
            ("1.34.3", "memoryManagerPolicy: Static", &["error kubelet-resources 1"]),
            ("1.34.3", "reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]", &["warning ignored-setting 1"]),
            ("1.36.3", "memoryReservationPolicy: TieredReservation", &["error needs-gate 1"]),
            ("1.36.3", "memoryReservationPolicy: TieredReservation\nfeatureGates: {MemoryQoS: true}", &[]),
        ],
    );
}

#[test]
fn an_enforced_reservation_needs_an_amount_and_a_slice() {
    hold(
        &["components", "kubelet", "config"],
        &[
            (
                "1.34.3",
                "enforceNodeAllocatable: {$add: [kube-reserved]}\nkubeReservedCgroup: /kube.slice",
                &["error kubelet-resources 1"],
            ),
            (
                "1.34.3",
                "enforceNodeAllocatable: {$add: [kube-reserved]}\nkubeReservedCgroup: /kube.slice\n\
                 kubeReserved: {cpu: 1}",
                &[],
            ),
            (
                "1.34.3",
                "enforceNodeAllocatable: {$add: [kube-reserved]}\nkubeReservedCgroup: /kubelet.service\n\
                 kubeReserved: {cpu: 1}",
                &["error kubelet-resources 2"],
            ),
            ("1.34.3", "kubeReservedCgroup: /kubelet.service\nkubeReserved: {cpu: 1}", &[]),
        ],
    );
}

#[test]
fn thresholds_and_shares_have_their_own_zeros() {
    hold(
        &["components", "kubelet", "config"],
        &[
            ("1.34.3", "evictionHard: {memory.available: 0Mi}", &["error kubelet-resources 1"]),
            ("1.34.3", "evictionHard: {memory.available: 0%}", &[]),
            ("1.34.3", "evictionMinimumReclaim: {memory.available: 0%}", &["error kubelet-resources 1"]),
            ("1.34.3", "evictionMinimumReclaim: {memory.available: 0Mi}", &[]),
            ("1.34.3", "evictionHard: {containerfs.available: 5%}", &["warning ignored-setting 1"]),
            ("1.34.3", "evictionSoftGracePeriod: {memory.available: 1m}", &["warning ignored-setting 1"]),
            ("1.34.3", "featureGates: {QOSReserved: true}\nqosReserved: {memory: 1Gi}", &["error kubelet-resources 2"]),
            ("1.34.3", "featureGates: {QOSReserved: true}\nqosReserved: {memory: 50%}", &[]),
            ("1.34.3", "qosReserved: {memory: 50%}", &["warning ignored-setting 1"]),
        ],
    );
}

#[test]
fn what_stops_the_kubelet_after_its_validation_is_an_error() {
    hold(
        &["components", "kubelet", "config"],
        &[
            ("1.34.3", "allowedUnsafeSysctls: [net.core.somaxconn, 'kernel.msg*']", &[]),
            ("1.34.3", "allowedUnsafeSysctls: [vm.max_map_count]", &["error kubelet-resources 1"]),
            ("1.34.3", "allowedUnsafeSysctls: [net.core.somaxconn=1024]", &["error kubelet-resources 1"]),
            ("1.36.3", "allowedUnsafeSysctls: [user.max_user_namespaces]", &["error kubelet-resources 1"]),
            ("1.37.1", "allowedUnsafeSysctls: [user.max_user_namespaces]", &[]),
            ("1.32.3", "containerLogMaxFiles: 1", &["error kubelet-resources 1"]),
            ("1.32.3", "containerLogMaxFiles: 2", &[]),
            ("1.34.3", "tlsCertFile: /etc/kubelet.crt", &["error kubelet-resources 1"]),
            ("1.34.3", "tlsCertFile: /etc/kubelet.crt\ntlsPrivateKeyFile: /etc/kubelet.key", &[]),
            ("1.34.3", "tlsCipherSuites: [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]", &["error kubelet-resources 1"]),
            ("1.34.3", "tlsCipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]", &[]),
            ("1.36.3", "tlsCurvePreferences: [256]", &["error invalid-choice 1"]),
            ("1.36.3", "tlsCurvePreferences: [29, 4588]", &[]),
            ("1.34.3", "memorySwap: {swapBehavior: LimitedSwap}", &["warning ignored-setting 1"]),
            ("1.34.3", "memorySwap: {swapBehavior: LimitedSwap}\nfailSwapOn: false", &[]),
        ],
    );
}

#[test]
fn the_kubelets_flags_are_judged_like_its_fields() {
    hold(
        &["components", "kubelet", "flags"],
        &[
            ("1.34.3", "cloud-provider: aws", &["error kubelet-resources 1"]),
            ("1.34.3", "cloud-provider: external", &[]),
            ("1.34.3", "image-credential-provider-bin-dir: /opt/bin", &["error kubelet-resources 1"]),
            ("1.34.3", "node-ip: eth0", &["warning ignored-setting 1"]),
            ("1.34.3", "node-ip: '192.0.2.11,2001:db8::1'", &[]),
            (
                "1.34.3",
                "memory-manager-policy: Static\nreserved-memory: '0:memory=1Gi'",
                &["error kubelet-resources 2"],
            ),
            ("1.34.3", "memory-manager-policy: Static\nreserved-memory: '0:memory=100Mi'", &[]),
        ],
    );
}

#[test]
fn the_kubelets_addresses_are_ip_addresses() {
    hold(
        &["components", "kubelet"],
        &[
            ("1.34.3", "config: {address: '0.0.0.0:10250'}", &["error kubelet-resources 1"]),
            ("1.34.3", "config: {address: '::', healthzBindAddress: localhost}", &[]),
            ("1.34.3", "config: {healthzBindAddress: '0.0.0.0:10248'}", &["warning kubelet-resources 1"]),
            ("1.34.3", "flags: {node-ip: '192.0.2.11,::'}", &["error invalid-format 1"]),
        ],
    );
}

#[test]
fn a_flag_may_beat_the_dns_address_that_comes_from_the_service_subnet() {
    let rows: [(&str, &str, &[&str]); 5] = [
        ("10.20.0.53", "", &[]),
        ("169.254.20.10", "", &[]),
        ("10.96.0.10", "", &["warning networking-mismatch 3"]),
        ("[fd00::10]", "", &["warning ignored-setting 3"]),
        ("10.20.0.53", "clusterDNS: [10.20.0.10]", &["error overridden-field 12"]),
    ];
    for (address, field, expected) in rows {
        let text = format!(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n\
             nodeRegistration: {{kubeletExtraArgs: [{{name: cluster-dns, value: '{address}'}}]}}\n---\n\
             apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n\
             networking: {{serviceSubnet: 10.20.0.0/16}}\n---\n\
             apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{field}\n"
        );
        let mut findings = Folder::new().with("in.yaml", &text).findings("in.yaml");
        findings.retain(|finding| !finding.starts_with("note"));
        assert_eq!(findings, expected, "{address} {field}");
    }
}

#[test]
fn turning_eviction_off_loses_no_default() {
    for (threshold, is_lost) in [("0%", false), ("5%", true)] {
        let text = format!(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n---\n\
             apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n\
             evictionHard: {{nodefs.available: {threshold}}}\n"
        );
        let findings = Folder::new().with("in.yaml", &text).findings("in.yaml");
        assert_eq!(findings.iter().any(|it| it == "warning eviction-defaults-lost 7"), is_lost, "{findings:?}");
    }
}
