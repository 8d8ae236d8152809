//! Which control of a benchmark each value meets, in a cluster that has the benchmark's preset.

use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use crate::catalog::Facts;
use crate::source::Layer::{self, Default as ByDefault, Kubeadm, Preset};
use crate::source::Origin;

pub const BENCHMARK: &str = "cis-1.12";

pub struct Control {
    pub number: &'static str,
    pub component: Component,
    /// Flags, or pointers to config fields.
    pub settings: &'static [&'static str],
    /// The layer whose value meets it. Nothing is claimed for another layer's value.
    pub layer: Layer,
}

const fn met(number: &'static str, component: Component, settings: &'static [&'static str], layer: Layer) -> Control {
    Control { number, component, settings, layer }
}

pub const CONTROLS: &[Control] = &[
    met("1.2.2", ApiServer, &["token-auth-file"], ByDefault),
    met("1.2.3", ApiServer, &["enable-admission-plugins"], Preset),
    met("1.2.4", ApiServer, &["kubelet-client-certificate", "kubelet-client-key"], Kubeadm),
    met("1.2.6", ApiServer, &["authorization-mode"], Kubeadm),
    met("1.2.7", ApiServer, &["authorization-mode"], Kubeadm),
    met("1.2.8", ApiServer, &["authorization-mode"], Kubeadm),
    met("1.2.10", ApiServer, &["enable-admission-plugins"], Preset),
    met("1.2.12", ApiServer, &["disable-admission-plugins"], ByDefault),
    met("1.2.13", ApiServer, &["disable-admission-plugins"], ByDefault),
    met("1.2.14", ApiServer, &["enable-admission-plugins"], Preset),
    met("1.2.15", ApiServer, &["profiling"], Preset),
    met("1.2.16", ApiServer, &["audit-log-path"], Preset),
    met("1.2.17", ApiServer, &["audit-log-maxage"], Preset),
    met("1.2.18", ApiServer, &["audit-log-maxbackup"], Preset),
    met("1.2.19", ApiServer, &["audit-log-maxsize"], Preset),
    met("1.2.20", ApiServer, &["request-timeout"], ByDefault),
    met("1.2.21", ApiServer, &["service-account-lookup"], ByDefault),
    met("1.2.22", ApiServer, &["service-account-key-file"], Kubeadm),
    met("1.2.23", ApiServer, &["etcd-certfile", "etcd-keyfile"], Kubeadm),
    met("1.2.24", ApiServer, &["tls-cert-file", "tls-private-key-file"], Kubeadm),
    met("1.2.25", ApiServer, &["client-ca-file"], Kubeadm),
    met("1.2.26", ApiServer, &["etcd-cafile"], Kubeadm),
    met("1.2.29", ApiServer, &["tls-cipher-suites"], Preset),
    met("1.2.30", ApiServer, &["service-account-extend-token-expiration"], Preset),
    met("1.3.1", ControllerManager, &["terminated-pod-gc-threshold"], Preset),
    met("1.3.2", ControllerManager, &["profiling"], Preset),
    met("1.3.3", ControllerManager, &["use-service-account-credentials"], Kubeadm),
    met("1.3.4", ControllerManager, &["service-account-private-key-file"], Kubeadm),
    met("1.3.5", ControllerManager, &["root-ca-file"], Kubeadm),
    met("1.3.6", ControllerManager, &["feature-gates"], ByDefault),
    met("1.3.7", ControllerManager, &["bind-address"], Kubeadm),
    met("1.4.1", Scheduler, &["profiling"], Preset),
    met("1.4.2", Scheduler, &["bind-address"], Kubeadm),
    met("2.1", Etcd, &["cert-file", "key-file"], Kubeadm),
    met("2.2", Etcd, &["client-cert-auth"], Kubeadm),
    met("2.3", Etcd, &["auto-tls"], ByDefault),
    met("2.4", Etcd, &["peer-cert-file", "peer-key-file"], Kubeadm),
    met("2.5", Etcd, &["peer-client-cert-auth"], Kubeadm),
    met("2.6", Etcd, &["peer-auto-tls"], ByDefault),
    met("2.7", Etcd, &["trusted-ca-file"], Kubeadm),
    met("3.2.1", ApiServer, &["audit-policy-file"], Preset),
    met("3.2.2", ApiServer, &["audit-policy-file"], Preset),
    met("4.2.1", Kubelet, &["/authentication/anonymous/enabled"], Kubeadm),
    met("4.2.2", Kubelet, &["/authorization/mode"], Kubeadm),
    met("4.2.3", Kubelet, &["/authentication/x509/clientCAFile"], Kubeadm),
    met("4.2.4", Kubelet, &["/readOnlyPort"], ByDefault),
    met("4.2.5", Kubelet, &["/streamingConnectionIdleTimeout"], ByDefault),
    met("4.2.6", Kubelet, &["/makeIPTablesUtilChains"], ByDefault),
    met("4.2.8", Kubelet, &["/eventRecordQPS"], ByDefault),
    met("4.2.10", Kubelet, &["/rotateCertificates"], Kubeadm),
    met("4.2.11", Kubelet, &["/featureGates/RotateKubeletServerCertificate"], ByDefault),
    met("4.2.12", Kubelet, &["/tlsCipherSuites"], Preset),
    met("4.2.13", Kubelet, &["/podPidsLimit"], Preset),
    met("4.2.14", Kubelet, &["/seccompDefault"], Preset),
    met("4.3.1", Proxy, &["/metricsBindAddress"], ByDefault),
];

/// The controls of one component, by the names under which it shows their settings.
#[derive(Clone, Default)]
pub(super) struct Controls(Vec<(&'static str, &'static Control)>);

impl Controls {
    pub fn of(component: Component, facts: &'static Facts) -> Self {
        let named = |control: &'static Control| {
            let fields = control.settings.iter().filter_map(|flag| facts.field_of(flag));
            control.settings.iter().copied().chain(fields).map(move |name| (name, control))
        };
        Self(CONTROLS.iter().filter(|control| control.component == component).flat_map(named).collect())
    }

    pub fn met_by(&self, setting: &str, origin: &Origin) -> Vec<&'static str> {
        let is_other_preset = origin.layer == Preset && origin.via.as_deref() != Some(BENCHMARK);
        let met = self.0.iter().filter(|(name, it)| *name == setting && it.layer == origin.layer && !is_other_preset);
        met.map(|(_, control)| control.number).collect()
    }
}
