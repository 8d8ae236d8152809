//! Settings that take one of a few words.

use super::*;

pub static INVALID_CHOICE: Code = Code {
    name: "invalid-choice",
    summary: "a value is not one of the words that the setting takes",
    details: "The component exits at start. The words are case-sensitive, and change between releases. For a version \
              that is newer than the catalog this is a warning.",
    example: flag_example!("apiServer:", "tls-min-version" = "TLS12"),
};

/// Settings, and the words that they take. An empty value is refused only if the words start with `!`.
type Table = &'static [Row<&'static str, &'static str>];

pub const CIPHER_SUITES: &str = "TLS_AES_128_GCM_SHA256 TLS_AES_256_GCM_SHA384 TLS_CHACHA20_POLY1305_SHA256 \
    TLS_ECDHE_ECDSA_WITH_3DES_EDE_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256 \
    TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 \
    TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_ECDSA_WITH_RC4_128_SHA \
    TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 \
    TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 \
    TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_RSA_WITH_RC4_128_SHA \
    TLS_RSA_WITH_3DES_EDE_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA256 \
    TLS_RSA_WITH_AES_128_GCM_SHA256 TLS_RSA_WITH_AES_256_CBC_SHA TLS_RSA_WITH_AES_256_GCM_SHA384 TLS_RSA_WITH_RC4_128_SHA";

/// The numbers of the key exchanges that Go knows.
const CURVES: &str = "23 24 25 29 4587 4588 4589";

/// What all but etcd and kube-proxy share.
const KUBERNETES: Table = &[
    row("tls-min-version", "VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13"),
    row("tls-cipher-suites", CIPHER_SUITES),
    row("tls-curve-preferences", CURVES),
];

const LOGGING: Table = &[row("logging-format", "! text json")];

const API_SERVER: Table = &[
    row("storage-backend", "etcd3"),
    row("cloud-provider", "external azure gce vsphere").since(29).until(29),
    row("cloud-provider", "external gce").since(30).until(30),
    row("cloud-provider", "external").since(31),
    row("storage-media-type", "application/json application/yaml application/vnd.kubernetes.protobuf"),
    row("endpoint-reconciler-type", "lease master-count none"),
    row("audit-log-format", "! json legacy").when(&[On("audit-log-path")]),
    row("audit-log-mode", "! batch blocking blocking-strict").when(&[On("audit-log-path")]),
    row("audit-log-version", "! audit.k8s.io/v1").when(&[On("audit-log-path")]).since(24),
    row("audit-log-version", "! audit.k8s.io/v1 audit.k8s.io/v1beta1 audit.k8s.io/v1alpha1")
        .when(&[On("audit-log-path")])
        .until(23),
    row("audit-webhook-mode", "! batch blocking blocking-strict").when(&[On("audit-webhook-config-file")]),
    row("audit-webhook-version", "! audit.k8s.io/v1").when(&[On("audit-webhook-config-file")]).since(24),
    row("audit-webhook-version", "! audit.k8s.io/v1 audit.k8s.io/v1beta1 audit.k8s.io/v1alpha1")
        .when(&[On("audit-webhook-config-file")])
        .until(23),
    row("authentication-token-webhook-version", "! v1 v1beta1").when(&[On("authentication-token-webhook-config-file")]),
    row("authorization-webhook-version", "! v1 v1beta1").when(&[Is("authorization-mode", "Webhook")]),
    row("oidc-signing-algs", "RS256 RS384 RS512 ES256 ES384 ES512 PS256 PS384 PS512").when(&[On("oidc-issuer-url")]),
];

/// What the controller manager and the scheduler share.
const CLIENT: Table = &[
    row("leader-elect-resource-lock", "! leases endpointsleases configmapsleases endpoints configmaps")
        .when(ELECTS)
        .until(23),
    row("leader-elect-resource-lock", "! leases endpointsleases configmapsleases").when(ELECTS).since(24).until(27),
    row("leader-elect-resource-lock", "! leases").when(ELECTS).since(28),
];

const CLOUD: Table = &[
    row("cloud-provider", "external aws azure gce openstack vsphere").until(25),
    row("cloud-provider", "external aws azure gce vsphere").since(26).until(26),
    row("cloud-provider", "external azure gce vsphere").since(27).until(29),
    row("cloud-provider", "external gce").since(30).until(30),
    row("cloud-provider", "external").since(31).until(33),
];

const CONTROLLER_MANAGER: Table = &[
    row("cidr-allocator-type", "! RangeAllocator CloudAllocator IPAMFromCluster IPAMFromCloud MultiCIDRRangeAllocator")
        .when(&[On("allocate-node-cidrs")])
        .until(31),
    row("cidr-allocator-type", "RangeAllocator").since(32),
    row("cloud-provider", "external").since(34),
];

const SCHEDULER: Table = &[
    row(
        "/profiles/*/pluginConfig/NodeResourcesFit/args/scoringStrategy/type",
        "LeastAllocated MostAllocated RequestedToCapacityRatio",
    ),
    row("/profiles/*/pluginConfig/PodTopologySpread/args/defaultingType", "System List"),
    row(
        "/profiles/*/pluginConfig/PodTopologySpread/args/defaultConstraints/*/whenUnsatisfiable",
        "! DoNotSchedule ScheduleAnyway",
    ),
];

const KUBELET: Table = &[
    row("/hairpinMode", "! promiscuous-bridge hairpin-veth none"),
    row("/topologyManagerPolicy", "! none best-effort restricted single-numa-node").since(20),
    row("/runOnce", "false").since(32),
    row("/topologyManagerScope", "! container pod"),
    row("/enforceNodeAllocatable", "pods system-reserved kube-reserved none").until(31),
    row(
        "/enforceNodeAllocatable",
        "pods system-reserved kube-reserved system-reserved-compressible kube-reserved-compressible none",
    )
    .since(32),
    row("/memorySwap/swapBehavior", "LimitedSwap UnlimitedSwap").when(&[Gate("NodeSwap")]).until(29),
    row("/memorySwap/swapBehavior", "LimitedSwap NoSwap").when(&[Gate("NodeSwap")]).since(30).until(33),
    row("/memorySwap/swapBehavior", "LimitedSwap NoSwap").since(34),
    row("/tlsCurvePreferences", CURVES),
    row("/memoryReservationPolicy", "None TieredReservation"),
    row(
        "/imagePullCredentialsVerificationPolicy",
        "NeverVerify NeverVerifyPreloadedImages NeverVerifyAllowlistedImages AlwaysVerify",
    ),
];

const PROXY: Table = &[
    row("/mode", "iptables ipvs userspace").until(25),
    row("/mode", "iptables ipvs").since(26).until(28),
    row("/mode", "iptables ipvs nftables").since(29),
    row("/ipvs/scheduler", "rr wrr lc wlc lblc lblcr sh dh sed nq").when(&[Is("/mode", "ipvs")]).until(25),
    row("/detectLocalMode", "ClusterCIDR NodeCIDR BridgeInterface InterfaceNamePrefix").since(29),
];

const ETCD: Table = &[
    row("auto-compaction-mode", "periodic revision").until(5),
    row("auto-compaction-mode", "! periodic revision").since(6),
    row("discovery-fallback", "! exit proxy").when(&[Given("discovery-fallback")]).until(5),
    row("discovery-fallback", "! exit").when(&[Given("discovery-fallback")]).since(6),
    row("v2-deprecation", "! not-yet write-only write-only-drop-data gone").when(&[Given("v2-deprecation")]).until(5),
    row("v2-deprecation", "! write-only write-only-skip-check write-only-drop-data gone")
        .when(&[Given("v2-deprecation")])
        .since(6),
    row("log-format", "json console"),
    row("initial-cluster-state", "! new existing"),
    row("proxy", "! off readonly on"),
    row("logger", "! zap capnslog").until(4),
    row("logger", "! zap").since(5),
    row("log-level", "! debug info warn error dpanic panic fatal").until(4),
    row("cipher-suites", CIPHER_SUITES),
    row("tls-min-version tls-max-version", "TLS1.2 TLS1.3"),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[KUBERNETES, LOGGING, API_SERVER],
        Component::ControllerManager => &[KUBERNETES, LOGGING, CLIENT, CLOUD, CONTROLLER_MANAGER],
        Component::Scheduler => &[KUBERNETES, LOGGING, CLIENT, SCHEDULER],
        Component::Kubelet => &[KUBERNETES, LOGGING, CLOUD, KUBELET],
        Component::Proxy => &[LOGGING, PROXY],
        Component::Etcd => &[ETCD],
    };
    for (value, words) in demands(subject, tables) {
        judge(subject, &value, words, findings);
    }
    let hidden =
        subject.value("show-hidden-metrics-for-version").or_else(|| subject.value("/showHiddenMetricsForVersion"));
    if subject.minor() >= 21
        && let Some(value) = hidden
    {
        judge(subject, &value, &format!("1.{}", subject.minor().saturating_sub(1)), findings);
    }
    older_versions(subject, findings);
    etcd_log_level(subject, findings);
}

/// A component can pass for one of the three minors before its own, and can keep to one that is no newer than that.
fn older_versions(subject: &Subject, findings: &mut Vec<Finding>) {
    let (oldest, mut newest) = (subject.minor().saturating_sub(3).max(31), subject.minor());
    for flag in ["emulated-version", "min-compatibility-version"] {
        let Some(mut value) = subject.value(flag) else { continue };
        value.json =
            value.items().iter().map(|item| item.trim_start_matches("kube=").trim_start_matches('v')).collect();
        let minors = oldest..=newest;
        let choices: String = minors.clone().map(|minor| format!("1.{minor} 1.{minor}.0 ")).collect();
        judge(subject, &value, &choices, findings);
        let named = value.text().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
        newest = named.filter(|minor| minors.contains(minor)).unwrap_or(newest);
    }
}

/// From 3.5 etcd takes a level in any case.
fn etcd_log_level(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component == Component::Etcd
        && subject.minor() >= 5
        && let Some(mut level) = subject.value("log-level")
    {
        level.json = level.text().to_lowercase().into();
        if subject.minor() < 7 || !level.has("warning") {
            judge(subject, &level, "debug info warn error dpanic panic fatal", findings);
        }
    }
}

fn judge(subject: &Subject, value: &Value, words: &str, findings: &mut Vec<Finding>) {
    let choices: Vec<&str> = words.split_ascii_whitespace().filter(|word| *word != "!").collect();
    let mut items = value.items();
    if items.is_empty() && words.starts_with('!') && value.origin.layer != Layer::Default {
        items.push(String::new());
    }
    for item in items.iter().filter(|item| !choices.contains(&item.as_str())) {
        let help = match did_you_mean(item, choices.iter().copied()) {
            _ if choices.contains(&item.trim()) => "take out the space beside it".to_owned(),
            _ if choices.len() <= 6 => format!("write {}", listed(&choices, "or")),
            guess => guess.unwrap_or_else(|| format!("write one such as {}", listed(&choices[..3], "or"))),
        };
        let what = if item.is_empty() { "empty".to_owned() } else { format!("`{item}`") };
        let message = format!("`{}` cannot be {what} in {}", value.name, subject.program());
        let finding = INVALID_CHOICE.finding(subject.severity_of_unknown(Topic::Flag), value.origin_of(item), message);
        findings.push(finding.setting(&value.name).help(help));
    }
}
