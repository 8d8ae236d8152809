use super::hold;

#[test]
fn a_setting_of_another_mode_is_not_read() {
    hold(
        &["components", "kube-proxy", "config"],
        &[
            ("1.34.3", "ipvs: {strictARP: true}", &["warning ignored-setting 1"]),
            ("1.34.3", "mode: ipvs\nipvs: {strictARP: true}", &[]),
            ("1.34.3", "mode: nftables\niptables: {masqueradeAll: true}", &["warning ignored-setting 2"]),
            ("1.34.3", "mode: nftables\niptables: {masqueradeAll: true}\nnftables: {masqueradeAll: true}", &[]),
            ("1.34.3", "mode: ipvs\niptables: {masqueradeAll: true}", &[]),
            ("1.34.3", "mode: ipvs\niptables: {syncPeriod: 10s}", &["warning ignored-setting 2"]),
            (
                "1.34.3",
                "mode: nftables\niptables: {masqueradeBit: 14, syncPeriod: 30s}\n\
                 ipvs: {scheduler: rr, strictARP: false}",
                &[],
            ),
            ("1.34.3", "detectLocal: {bridgeInterface: cni0}", &["warning ignored-setting 1"]),
            ("1.34.3", "detectLocal: {bridgeInterface: cni0}\ndetectLocalMode: BridgeInterface", &[]),
        ],
    );
}

#[test]
fn node_ports_on_localhost_depend_on_the_mode() {
    hold(
        &["components", "kube-proxy", "config"],
        &[
            ("1.34.3", "mode: nftables\niptables: {localhostNodePorts: true}", &["warning ignored-setting 2"]),
            ("1.34.3", "mode: nftables\niptables: {localhostNodePorts: false}", &[]),
            ("1.34.3", "mode: nftables\niptables: {localhostNodePorts: true}\nwinkernel: {enableDSR: false}", &[]),
            ("1.34.3", "iptables: {localhostNodePorts: true}", &[]),
            (
                "1.34.3",
                "iptables: {localhostNodePorts: true}\nnodePortAddresses: [primary]",
                &["warning ignored-setting 1"],
            ),
            ("1.34.3", "mode: nftables\nnodePortAddresses: [127.0.0.0/8]", &["warning ignored-setting 2"]),
            ("1.36.3", "mode: nftables\nnodePortAddresses: [localhost]", &["error invalid-format 2"]),
            ("1.37.1", "mode: nftables\nnodePortAddresses: [primary, localhost]", &["warning ignored-setting 2"]),
            (
                "1.37.1",
                "mode: nftables\nnodePortAddresses: [primary, localhost]\n\
                 featureGates: {KubeProxyNFTablesLocalhostNodePorts: true}",
                &[],
            ),
        ],
    );
}

#[test]
fn ipvs_is_deprecated_from_1_35() {
    hold(
        &["components", "kube-proxy", "config"],
        &[
            ("1.34.3", "mode: ipvs", &[]),
            ("1.35.6", "mode: ipvs", &["warning deprecated-mode 1"]),
            ("1.37.1", "mode: ipvs\nfeatureGates: {KubeProxyIPVS: false}", &["error needs-gate 1"]),
            ("1.34.3", "mode: ipvs\nipvs: {scheduler: roundrobin}", &["warning invalid-choice 2"]),
            ("1.34.3", "mode: ipvs\nipvs: {scheduler: mh}", &[]),
        ],
    );
}

#[test]
fn node_ports_are_limited_in_each_family_of_the_pods() {
    let with = |limits: &str| {
        format!(
            "network: {{podSubnet: '10.244.0.0/16,fd00:1::/56'}}\n\
             components: {{kube-proxy: {{config: {{nodePortAddresses: [{limits}]}}}}}}"
        )
    };
    hold(
        &[],
        &[
            ("1.34.3", &with("192.0.2.0/24"), &["warning ignored-setting 2"]),
            ("1.34.3", &with("192.0.2.0/24, '2001:db8::/64'"), &[]),
            ("1.34.3", &with("primary"), &[]),
        ],
    );
}
