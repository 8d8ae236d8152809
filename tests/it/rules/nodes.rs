use super::hold;

#[test]
fn pods_and_nodes_fit_into_their_ranges() {
    hold(
        &[],
        &[
            (
                "1.34.3",
                "network: {podSubnet: 10.244.0.0/16}\ncomponents:\n  kubelet: {config: {maxPods: 255}}",
                &["warning pod-range-too-small 3"],
            ),
            ("1.34.3", "network: {podSubnet: 10.244.0.0/16}\ncomponents:\n  kubelet: {config: {maxPods: 254}}", &[]),
            ("1.34.3", "components:\n  kubelet: {config: {maxPods: 300}}", &[]),
            (
                "1.34.3",
                "network: {podSubnet: 10.244.0.0/16}\ncomponents:\n  kubelet: {config: {maxPods: 300}}\n  \
                 kube-controller-manager: {flags: {node-cidr-mask-size: 23}}",
                &[],
            ),
            (
                "1.34.3",
                "network: {podSubnet: 10.244.0.0/16}\ncomponents:\n  \
                 kube-controller-manager: {flags: {node-cidr-mask-size: 26}}",
                &["warning pod-range-too-small 3"],
            ),
            (
                "1.34.3",
                "network: {podSubnet: 10.244.0.0/16}\ncomponents:\n  kubelet: {config: {maxPods: 60}}\n  \
                 kube-controller-manager: {flags: {node-cidr-mask-size: 26}}",
                &[],
            ),
            (
                "1.34.3",
                "network: {podSubnet: 10.244.0.0/24}\npools: {a: {nodes: {w1: {address: 192.0.2.21}}}}",
                &["warning pod-range-too-small 1"],
            ),
            ("1.34.3", "network: {podSubnet: 10.244.0.0/23}\npools: {a: {nodes: {w1: {address: 192.0.2.21}}}}", &[]),
        ],
    );
}

#[test]
fn a_node_is_heard_from_within_its_grace_period() {
    hold(
        &[],
        &[
            (
                "1.34.3",
                "components:\n  kube-controller-manager: {flags: {node-monitor-grace-period: 10s}}",
                &["warning heartbeat-too-slow 2"],
            ),
            (
                "1.34.3",
                "components:\n  kube-controller-manager: {flags: {node-monitor-grace-period: 10s}}\n  \
                 kubelet: {config: {nodeStatusUpdateFrequency: 2s}}",
                &[],
            ),
            (
                "1.34.3",
                "components:\n  kubelet: {config: {nodeLeaseDurationSeconds: 240}}",
                &["warning heartbeat-too-slow 2"],
            ),
            ("1.34.3", "components:\n  kubelet: {config: {nodeStatusUpdateFrequency: 5m}}", &[]),
        ],
    );
}

#[test]
fn the_endpoint_lies_outside_the_subnets() {
    hold(
        &[],
        &[
            ("1.34.3", "network: {podSubnet: 10.244.0.0/16}\nendpoint: '10.244.0.5:6443'", &["warning subnet-clash 1"]),
            ("1.34.3", "network: {podSubnet: 10.244.0.0/16}\nendpoint: '10.245.0.5:6443'", &[]),
            ("1.34.3", "endpoint: '10.100.0.5:6443'", &["warning subnet-clash 1"]),
        ],
    );
}
