//! The programs that burgee configures.

use crate::source::words;

words! {
    Component {
        ApiServer = "kube-apiserver",
        ControllerManager = "kube-controller-manager",
        Scheduler = "kube-scheduler",
        Etcd = "etcd",
        Kubelet = "kubelet",
        Proxy = "kube-proxy",
    }
}

impl Component {
    pub const STATIC_PODS: [Self; 4] = [Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Etcd];

    pub fn is_static_pod(self) -> bool {
        Self::STATIC_PODS.contains(&self)
    }
}
