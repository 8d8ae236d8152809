//! The frames of the examples that codes carry.

/// A ClusterConfiguration with these lines.
macro_rules! kubeadm_example {
    ($($line:literal),+ $(,)?) => {
        concat!(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n",
            $($line, "\n"),+
        )
    };
}

/// A ClusterConfiguration that gives one component these arguments.
macro_rules! flag_example {
    ($section:literal, $($name:literal = $value:literal),+) => {
        concat!(kubeadm_example!($section, "  extraArgs:"), $("  - {name: ", $name, ", value: \"", $value, "\"}\n"),+)
    };
}

/// A KubeletConfiguration with these lines.
macro_rules! kubelet_example {
    ($($line:literal),+ $(,)?) => {
        concat!(
            kubeadm_example!("---", "apiVersion: kubelet.config.k8s.io/v1beta1", "kind: KubeletConfiguration"),
            $($line, "\n"),+
        )
    };
}
