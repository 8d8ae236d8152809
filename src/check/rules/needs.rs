//! Settings that need another setting, or a feature gate.

use super::*;

pub static MISSING_SETTING: Code = Code {
    name: "missing-setting",
    summary: "a setting needs another that is not there",
    details: "The component exits when it validates its options. An empty value counts as none, and replaces what \
              kubeadm would have set.",
    example: flag_example!("apiServer:", "oidc-issuer-url" = "https://login.example.com"),
};

pub static NEEDS_GATE: Code = Code {
    name: "needs-gate",
    summary: "a setting needs a feature gate, or a gate needs another gate or an API",
    details: "The component exits when it validates its options, or never becomes healthy.",
    example: kubelet_example!("cpuCFSQuotaPeriod: 50ms"),
};

/// If the first test passes, the second must too.
type Table = &'static [Row<Test, Test>];

const API_SERVER: Table = &[
    row(On("oidc-issuer-url"), On("oidc-client-id")),
    row(On("oidc-client-id"), On("oidc-issuer-url")),
    row(On("oidc-issuer-url"), On("oidc-username-claim")),
    row(Given("oidc-ca-file"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-username-claim"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-username-prefix"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-groups-claim"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-groups-prefix"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-signing-algs"), On("oidc-issuer-url")).since(29),
    row(Given("oidc-required-claim"), On("oidc-issuer-url")).since(29),
    row(Is("authorization-mode", "Webhook"), On("authorization-webhook-config-file")),
    row(On("authorization-webhook-config-file"), Is("authorization-mode", "Webhook"))
        .when(&[Off("authorization-config")])
        .since(29),
    row(On("authorization-webhook-config-file"), Is("authorization-mode", "Webhook")).until(28),
    row(Is("authorization-mode", "ABAC"), On("authorization-policy-file")),
    row(On("authorization-policy-file"), Is("authorization-mode", "ABAC"))
        .when(&[Off("authorization-config")])
        .since(29),
    row(On("authorization-policy-file"), Is("authorization-mode", "ABAC")).until(28),
    row(Is("enable-admission-plugins", "EventRateLimit"), On("admission-control-config-file")),
    row(Is("enable-admission-plugins", "ImagePolicyWebhook"), On("admission-control-config-file")),
    row(Is("admission-control", "EventRateLimit"), On("admission-control-config-file")),
    row(Is("admission-control", "ImagePolicyWebhook"), On("admission-control-config-file")),
    row(On("encryption-provider-config-automatic-reload"), On("encryption-provider-config")),
    row(On("etcd-certfile"), On("etcd-keyfile")),
    row(On("etcd-keyfile"), On("etcd-certfile")),
    row(On("service-account-signing-key-file"), On("service-account-issuer")).until(19),
    row(On("peer-advertise-ip"), Gate("UnknownVersionInteroperabilityProxy")),
    row(On("peer-advertise-port"), Gate("UnknownVersionInteroperabilityProxy")),
    row(On("peer-ca-file"), Gate("UnknownVersionInteroperabilityProxy")),
    row(On("authorization-config"), Gate("StructuredAuthorizationConfiguration")),
    row(On("authentication-config"), Gate("StructuredAuthenticationConfiguration")),
    row(On("requestheader-uid-headers"), Gate("RemoteRequestHeaderUID")),
    row(On("service-account-signing-endpoint"), Gate("ExternalServiceAccountTokenSigner")),
    row(On("emulation-forward-compatible"), On("emulated-version")),
    row(On("runtime-config-emulation-forward-compatible"), On("emulated-version")),
    row(Gate("UnknownVersionInteroperabilityProxy"), Gate("StorageVersionAPI")).until(32),
];

/// What all with a secure port share.
const SERVING: Table =
    &[row(On("tls-cert-file"), On("tls-private-key-file")), row(On("tls-private-key-file"), On("tls-cert-file"))];

/// Beside the general signer, any other has a finding already.
const OWN_SIGNERS: &[Test] = &[Off("cluster-signing-cert-file")];

const CONTROLLER_MANAGER: Table = &[
    row(On("allocate-node-cidrs"), On("cluster-cidr")).when(&[
        Is("cidr-allocator-type", "RangeAllocator"),
        Is("controllers", "*"),
        IsNot("controllers", "-nodeipam"),
        IsNot("controllers", "-node-ipam-controller"),
    ]),
    row(On("cluster-signing-kubelet-client-cert-file"), On("cluster-signing-kubelet-client-key-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-kubelet-client-key-file"), On("cluster-signing-kubelet-client-cert-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-kubelet-serving-cert-file"), On("cluster-signing-kubelet-serving-key-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-kubelet-serving-key-file"), On("cluster-signing-kubelet-serving-cert-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-kube-apiserver-client-cert-file"), On("cluster-signing-kube-apiserver-client-key-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-kube-apiserver-client-key-file"), On("cluster-signing-kube-apiserver-client-cert-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-legacy-unknown-cert-file"), On("cluster-signing-legacy-unknown-key-file"))
        .when(OWN_SIGNERS),
    row(On("cluster-signing-legacy-unknown-key-file"), On("cluster-signing-legacy-unknown-cert-file"))
        .when(OWN_SIGNERS),
];

const KUBELET: Table = &[
    row(On("/systemCgroups"), On("/cgroupRoot")),
    row(Is("/enforceNodeAllocatable", "system-reserved"), On("/systemReservedCgroup")),
    row(Is("/enforceNodeAllocatable", "system-reserved-compressible"), On("/systemReservedCgroup")),
    row(Is("/enforceNodeAllocatable", "kube-reserved"), On("/kubeReservedCgroup")),
    row(Is("/enforceNodeAllocatable", "kube-reserved-compressible"), On("/kubeReservedCgroup")),
    row(On("exit-on-lock-contention"), On("lock-file")),
    row(
        On("/preloadedImagesVerificationAllowlist"),
        Is("/imagePullCredentialsVerificationPolicy", "NeverVerifyAllowlistedImages"),
    ),
    row(IsNot("/cpuCFSQuotaPeriod", "100ms"), Gate("CustomCPUCFSQuotaPeriod")).since(20),
    row(On("/serverTLSBootstrap"), Gate("RotateKubeletServerCertificate")),
    row(On("/shutdownGracePeriod"), Gate("GracefulNodeShutdown")),
    row(On("/shutdownGracePeriodByPodPriority"), Gate("GracefulNodeShutdownBasedOnPodPriority")),
    row(On("/memorySwap/swapBehavior"), Gate("NodeSwap")),
    row(On("seccomp-default"), Gate("SeccompDefault")),
    row(On("/imageMaximumGCAge"), Gate("ImageMaximumGCAge")),
    row(On("/enableSystemLogQuery"), Gate("NodeLogQuery")),
    row(On("/tracing"), Gate("KubeletTracing")),
    row(On("/crashLoopBackOff/maxContainerRestartPeriod"), Gate("KubeletCrashLoopBackOffMax"))
        .when(&[Given("/crashLoopBackOff/maxContainerRestartPeriod")]),
    row(On("/imagePullCredentialsVerificationPolicy"), Gate("KubeletEnsureSecretPulledImages"))
        .when(&[Given("/imagePullCredentialsVerificationPolicy")]),
    row(On("/preloadedImagesVerificationAllowlist"), Gate("KubeletEnsureSecretPulledImages")),
    row(Is("/memoryReservationPolicy", "TieredReservation"), Gate("MemoryQoS")),
    row(IsNot("/memoryThrottlingFactor", "0.9"), Gate("MemoryQoS")).when(&[Given("/memoryThrottlingFactor")]).since(37),
    row(On("dynamic-config-dir"), Gate("DynamicKubeletConfig")),
];

const PROXY: Table = &[
    row(Is("/detectLocalMode", "BridgeInterface"), On("/detectLocal/bridgeInterface")),
    row(Is("/detectLocalMode", "InterfaceNamePrefix"), On("/detectLocal/interfaceNamePrefix")),
    row(Is("/mode", "nftables"), Gate("NFTablesProxyMode")),
    row(Is("/mode", "ipvs"), Gate("KubeProxyIPVS")),
];

const ETCD: Table = &[
    row(On("client-cert-file"), On("client-key-file")),
    row(On("client-key-file"), On("client-cert-file")),
    row(On("peer-client-cert-file"), On("peer-client-key-file")),
    row(On("peer-client-key-file"), On("peer-client-cert-file")),
    row(Over("auto-compaction-retention", 0), On("auto-compaction-mode")).until(5),
    row(On("discovery-token"), On("discovery-endpoints")),
];

const LOGGING: Table = &[
    row(Is("logging-format", "json"), Gate("LoggingBetaOptions")),
    row(On("log-json-info-buffer-size"), Gate("LoggingAlphaOptions")),
    row(On("log-text-info-buffer-size"), Gate("LoggingAlphaOptions")),
    // As fields, these two are lost before they are validated.
    row(On("log-json-split-stream"), Gate("LoggingAlphaOptions")).when(&[Given("log-json-split-stream")]),
    row(On("log-text-split-stream"), Gate("LoggingAlphaOptions")).when(&[Given("log-text-split-stream")]),
];

/// Settings that may not be empty, each with the condition under which that holds.
type Required = &'static [Row<&'static str, ()>];

const API_SERVER_REQUIRES: Required = &[
    row("etcd-servers", ()),
    row("service-account-issuer", ()).since(20),
    row("service-account-key-file service-account-signing-key-file", ()).since(20).until(31),
    row("service-account-key-file service-account-signing-key-file", ())
        .when(&[Off("service-account-signing-endpoint")]),
];

const CLIENT_REQUIRES: Required = &[row("kubeconfig", ()).when(&[Off("master")])];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (tables, required): (&[Table], Required) = match subject.component {
        Component::ApiServer => (&[API_SERVER, SERVING, LOGGING], API_SERVER_REQUIRES),
        Component::ControllerManager => (&[CONTROLLER_MANAGER, SERVING, LOGGING], CLIENT_REQUIRES),
        Component::Scheduler => (&[SERVING, LOGGING], CLIENT_REQUIRES),
        Component::Kubelet => (&[KUBELET, LOGGING], &[]),
        Component::Proxy => (&[PROXY, LOGGING], &[]),
        Component::Etcd => (&[ETCD], &[]),
    };
    let mut rows = holding(subject, tables);
    // Beside the file, each `oidc-` flag has a finding already.
    if On("authentication-config").passing(subject).is_some() {
        rows.retain(|row| !row.about.name().starts_with("oidc-"));
    }
    findings.extend(rows.into_iter().filter_map(|row| judge(subject, row.about, row.demand)));
    for (value, ()) in demands(subject, &[required]).into_iter().filter(|(value, ())| value.text().is_empty()) {
        let message = format!("{} cannot start without `{}`", subject.component, value.name);
        findings.push(value.error(&MISSING_SETTING, message).help("give it a value, or take this out"));
    }
}

pub fn judge(subject: &Subject, given: Test, needed: Test) -> Option<Finding> {
    let value = given.passing(subject)?;
    let other = needed.failing(subject)?;
    let (what, wanted) = (given.describe(&value), needed.describe(&other));
    let cause = match given {
        Is(_, item) if value.json.is_array() => item,
        _ => &value.name,
    };
    let finding_of = |code: &'static Code| value.error_with(&other, code, format!("{what} needs {wanted}"));
    let mut finding = match needed {
        Gate(name) => finding_of(&NEEDS_GATE).help(format!("turn on `{name}`, or take `{cause}` out")),
        On("admission-control-config-file") => {
            finding_of(&MISSING_SETTING).hint(Hint::SetAdmissionConfig(cause.into()))
        }
        _ => finding_of(&MISSING_SETTING).help(format!("set {wanted}, or take `{cause}` out")),
    };
    // A gate's default may have turned since the catalog's version.
    if matches!(needed, Gate(_)) && other.origin.layer == Layer::Default {
        finding.severity = subject.severity_of_unknown(Topic::Gate);
    }
    Some(finding)
}
