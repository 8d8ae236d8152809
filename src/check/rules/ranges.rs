//! Numbers and durations that a component refuses.

use self::Bound::*;
use super::*;

pub static OUT_OF_RANGE: Code = Code {
    name: "out-of-range",
    summary: "a number or a duration is outside what the component takes",
    details: "The value parses, and the component exits when it validates its options. Some limits are another \
              setting, which may be at its default: a lower `imageGCHighThresholdPercent` needs a lower \
              `imageGCLowThresholdPercent` too.",
    example: flag_example!("apiServer:", "goaway-chance" = "0.5"),
};

/// A limit is a number, a duration, or the name of another setting.
#[derive(Clone, Copy)]
enum Bound {
    AtLeast(&'static str),
    Above(&'static str),
    AtMost(&'static str),
    Below(&'static str),
    Within(&'static str, &'static str),
    ZeroOrWithin(&'static str, &'static str),
    /// Above another setting by this factor.
    AboveTimes(&'static str, f64),
    MultipleOf(u32),
    Zero,
}

type Table = &'static [Row<&'static str, Bound>];

const PORT: Bound = Within("1", "65535");
const PORT_OR_OFF: Bound = Within("0", "65535");
const PERCENT: Bound = Within("0", "100");
const SCORE: Bound = Within("0", "10");

/// The API server had these limits for long, but did not enforce them before this minor.
const VALIDATES_LIMITS: u32 = 31;

const AUDIT_LOG: &[Test] = &[On("audit-log-path")];
const BATCHED_LOG: &[Test] = &[On("audit-log-path"), Is("audit-log-mode", "batch")];
const AUDIT_WEBHOOK: &[Test] = &[On("audit-webhook-config-file")];
const BATCHED_WEBHOOK: &[Test] = &[On("audit-webhook-config-file"), Is("audit-webhook-mode", "batch")];

const API_SERVER: Table = &[
    row("secure-port", PORT),
    row("insecure-port port", Zero).since(20),
    row("kubernetes-service-node-port", PORT_OR_OFF),
    row("apiserver-count", Above("0")),
    row("goaway-chance", Within("0", "0.02")).since(VALIDATES_LIMITS),
    row("max-requests-inflight max-mutating-requests-inflight min-request-timeout", AtLeast("0"))
        .since(VALIDATES_LIMITS),
    row("livez-grace-period storage-initialization-timeout", AtLeast("0")).since(VALIDATES_LIMITS),
    row("shutdown-delay-duration shutdown-watch-termination-grace-period", AtLeast("0")).since(VALIDATES_LIMITS),
    row("request-timeout", AtLeast("0")),
    row("identity-lease-duration-seconds identity-lease-renew-interval-seconds", Above("0")),
    row("service-account-max-token-expiration", ZeroOrWithin("1h", "4294967296s"))
        .when(&[On("service-account-signing-key-file")]),
    row("coordinated-leadership-lease-duration", Above("coordinated-leadership-renew-deadline")),
    row("coordinated-leadership-renew-deadline", Above("coordinated-leadership-retry-period")),
    row("audit-log-maxage audit-log-maxbackup audit-log-maxsize", AtLeast("0")).when(AUDIT_LOG),
    row("audit-log-truncate-max-event-size", Above("0")).when(AUDIT_LOG),
    row("audit-log-truncate-max-batch-size", AtLeast("audit-log-truncate-max-event-size")).when(AUDIT_LOG),
    row("audit-log-batch-buffer-size audit-log-batch-max-size", Above("0")).when(BATCHED_LOG),
    row("audit-log-batch-throttle-qps audit-log-batch-throttle-burst", Above("0")).when(&[
        On("audit-log-path"),
        Is("audit-log-mode", "batch"),
        On("audit-log-batch-throttle-enable"),
    ]),
    row("audit-webhook-truncate-max-event-size", Above("0")).when(AUDIT_WEBHOOK),
    row("audit-webhook-truncate-max-batch-size", AtLeast("audit-webhook-truncate-max-event-size")).when(AUDIT_WEBHOOK),
    row("audit-webhook-batch-buffer-size audit-webhook-batch-max-size", Above("0")).when(BATCHED_WEBHOOK),
    row("audit-webhook-batch-throttle-qps audit-webhook-batch-throttle-burst", Above("0")).when(&[
        On("audit-webhook-config-file"),
        Is("audit-webhook-mode", "batch"),
        On("audit-webhook-batch-throttle-enable"),
    ]),
];

/// What the controller manager and the scheduler share.
const CLIENT: Table = &[
    row("secure-port", PORT_OR_OFF),
    row("kube-api-burst", AtLeast("0")),
    row("kube-api-burst", Above("0")).when(&[Off("kube-api-burst"), Over("kube-api-qps", 0)]),
    row("leader-elect-retry-period", Above("0")).when(ELECTS),
    row("leader-elect-renew-deadline", AboveTimes("leader-elect-retry-period", 1.2)).when(ELECTS),
    row("leader-elect-lease-duration", Above("leader-elect-renew-deadline")).when(ELECTS),
];

const CONTROLLER_MANAGER: Table = &[
    row("port", Zero).since(22),
    row("legacy-service-account-token-clean-up-period", Above("0")).since(29),
    row("node-cidr-mask-size", AtLeast("0")).when(&[On("allocate-node-cidrs"), Is("controllers", "*")]),
    row("attach-detach-reconcile-sync-period", AtLeast("1s")),
    row("concurrent-service-endpoint-syncs", Within("1", "50")),
    row("mirroring-concurrent-service-endpoint-syncs", Within("1", "50")),
    row("max-endpoints-per-slice", Within("1", "1000")),
    row("mirroring-max-endpoints-per-subset", Within("1", "1000")),
    row("concurrent-statefulset-syncs concurrent-job-syncs concurrent-cron-job-syncs", Above("0")),
    row("concurrent-ephemeralvolume-syncs concurrent-horizontal-pod-autoscaler-syncs", Above("0")),
    row("concurrent-daemonset-syncs concurrent-resourceclaim-syncs concurrent-device-taint-eviction-syncs", Above("0")),
];

const SCHEDULER: Table = &[
    row("port", Zero).since(23),
    row("/parallelism /podInitialBackoffSeconds", Above("0")),
    row("/podMaxBackoffSeconds", AtLeast("/podInitialBackoffSeconds")),
    row("/percentageOfNodesToScore /profiles/*/percentageOfNodesToScore", PERCENT),
    row("/profiles/*/pluginConfig/InterPodAffinity/args/hardPodAffinityWeight", PERCENT),
    row("/profiles/*/pluginConfig/DefaultPreemption/args/minCandidateNodesPercentage", PERCENT),
    row("/profiles/*/pluginConfig/DefaultPreemption/args/minCandidateNodesAbsolute", AtLeast("0")),
    row("/profiles/*/pluginConfig/VolumeBinding/args/bindTimeoutSeconds", AtLeast("0")),
    row("/profiles/*/pluginConfig/PodTopologySpread/args/defaultConstraints/*/maxSkew", Above("0")),
    row("/profiles/*/pluginConfig/NodeResourcesBalancedAllocation/args/resources/*/weight", Within("0", "1")),
    row("/profiles/*/pluginConfig/NodeResourcesFit/args/scoringStrategy/resources/*/weight", PERCENT),
    row(
        "/profiles/*/pluginConfig/NodeResourcesFit/args/scoringStrategy/requestedToCapacityRatio/shape/*/utilization",
        PERCENT,
    ),
    row("/profiles/*/pluginConfig/NodeResourcesFit/args/scoringStrategy/requestedToCapacityRatio/shape/*/score", SCORE),
    row("/profiles/*/pluginConfig/VolumeBinding/args/shape/*/utilization", PERCENT),
    row("/profiles/*/pluginConfig/VolumeBinding/args/shape/*/score", SCORE),
    row("/profiles/*/pluginConfig/DynamicResources/args/filterTimeout", AtLeast("0")),
    row("/profiles/*/pluginConfig/DynamicResources/args/bindingTimeout", AtLeast("1s")).since(35),
];

const KUBELET: Table = &[
    row("/port", PORT),
    row("/healthzPort /readOnlyPort", PORT_OR_OFF),
    row("/maxPods /podsPerCore /maxOpenFiles /eventBurst /eventRecordQPS", AtLeast("0")),
    row("/kubeAPIBurst /kubeAPIQPS /registryBurst /registryPullQPS", AtLeast("0")),
    row("/nodeLeaseDurationSeconds /maxParallelImagePulls /containerLogMaxWorkers", Above("0")),
    row("node-status-max-images", AtLeast("-1")),
    row("/oomScoreAdj", Within("-1000", "1000")),
    row("/iptablesDropBit /iptablesMasqueradeBit", Within("0", "31")),
    row("/imageGCHighThresholdPercent /imageGCLowThresholdPercent", PERCENT),
    row("/imageGCLowThresholdPercent", Below("/imageGCHighThresholdPercent")),
    row("/imageMinimumGCAge", AtLeast("0")).since(36),
    row("/imageMaximumGCAge", AtLeast("0")),
    row("/imageMaximumGCAge", Above("/imageMinimumGCAge")).when(&[Over("/imageMaximumGCAge", 0)]),
    row("/containerLogMaxFiles", Above("1")).since(33),
    row("/containerLogMonitorInterval", AtLeast("3s")),
    row("/cpuCFSQuotaPeriod", Within("1ms", "1s")).when(&[Gate("CustomCPUCFSQuotaPeriod")]).since(29),
    row("/cpuCFSQuotaPeriod", Within("1us", "1s")).when(&[Gate("CustomCPUCFSQuotaPeriod")]).until(28),
    row("/shutdownGracePeriod /shutdownGracePeriodCriticalPods", ZeroOrWithin("1s", "87600h"))
        .when(&[Gate("GracefulNodeShutdown")]),
    row("/shutdownGracePeriodCriticalPods", AtMost("/shutdownGracePeriod")).when(&[Gate("GracefulNodeShutdown")]),
    row("/memoryThrottlingFactor", Above("0")).when(&[Given("/memoryThrottlingFactor")]),
    row("/memoryThrottlingFactor", AtMost("1")),
    row("/crashLoopBackOff/maxContainerRestartPeriod", Within("1s", "300s")),
    row("/tracing/samplingRatePerMillion", Within("0", "1000000")),
    row("/userNamespaces/idsPerPod", Within("1", "4294967295")),
    row("/userNamespaces/idsPerPod", MultipleOf(65536)),
];

const IPVS: &[Test] = &[Is("/mode", "ipvs")];
const NFTABLES: &[Test] = &[Is("/mode", "nftables")];

const PROXY: Table = &[
    row("/oomScoreAdj", Within("-1000", "1000")),
    row("/configSyncPeriod /udpIdleTimeout", Above("0")),
    row("/clientConnection/burst /conntrack/maxPerCore /conntrack/min", AtLeast("0")),
    row("/conntrack/tcpEstablishedTimeout /conntrack/tcpCloseWaitTimeout", AtLeast("0")),
    row("/conntrack/udpTimeout /conntrack/udpStreamTimeout", AtLeast("0")),
    row("/iptables/masqueradeBit", Within("0", "31")),
    row("/iptables/minSyncPeriod", Within("0", "/iptables/syncPeriod")).until(30),
    row("/iptables/minSyncPeriod", Within("0", "/iptables/syncPeriod"))
        .when(&[IsNot("/mode", "ipvs"), IsNot("/mode", "nftables")])
        .since(31),
    row("/ipvs/minSyncPeriod", Within("0", "/ipvs/syncPeriod")).when(IPVS),
    row("/ipvs/tcpTimeout /ipvs/tcpFinTimeout /ipvs/udpTimeout", AtLeast("0")).when(IPVS),
    row("/nftables/minSyncPeriod", Within("0", "/nftables/syncPeriod")).when(NFTABLES),
    row("/nftables/masqueradeBit", Within("0", "31")).when(NFTABLES),
];

const ETCD: Table = &[
    row("heartbeat-interval", Above("0")),
    row("election-timeout", AtMost("50000")),
    row("election-timeout", AboveTimes("heartbeat-interval", 4.9999)),
    row("compact-hash-check-time experimental-compact-hash-check-time", Above("0")),
    row("distributed-tracing-sampling-rate", Within("0", "1000000")).when(&[On("enable-distributed-tracing")]),
    row("experimental-distributed-tracing-sampling-rate", Within("0", "1000000"))
        .when(&[On("experimental-enable-distributed-tracing")]),
];

const LOGGING: Table = &[row("log-flush-frequency", Above("0")).since(29), row("v", AtLeast("0")).since(25)];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[API_SERVER, LOGGING],
        Component::ControllerManager => &[CLIENT, CONTROLLER_MANAGER, LOGGING],
        Component::Scheduler => &[CLIENT, SCHEDULER, LOGGING],
        Component::Kubelet => &[KUBELET, LOGGING],
        Component::Proxy => &[PROXY, LOGGING],
        Component::Etcd => &[ETCD],
    };
    let values = demands_or(subject, tables, |bound| match *bound {
        AtLeast(limit) | Above(limit) | AtMost(limit) | Below(limit) | AboveTimes(limit, _) => {
            is_chosen(subject, limit)
        }
        Within(low, high) | ZeroOrWithin(low, high) => is_chosen(subject, low) || is_chosen(subject, high),
        MultipleOf(_) | Zero => false,
    });
    // One value may break several rows, and is one mistake.
    let start = findings.len();
    for finding in values.into_iter().filter_map(|(value, bound)| judge(subject, &value, *bound)) {
        if !findings[start..].iter().any(|known| known.origin == finding.origin && known.setting == finding.setting) {
            findings.push(finding);
        }
    }
    findings.extend(node_port(subject));
    findings.extend(no_room_for_requests(subject));
}

fn is_chosen(subject: &Subject, limit: &str) -> bool {
    !limit.starts_with(|c: char| c.is_ascii_digit() || c == '-') && subject.chosen.has(limit)
}

/// A limit as a number, as words, and as the setting that it is, if so.
fn limit<'a>(subject: &Subject<'a>, text: &str) -> Option<(f64, String, Option<Value<'a>>)> {
    if let Some(number) = number_of(text) {
        return Some((number, text.to_owned(), None));
    }
    let other = subject.value(text)?;
    let shown = if other.is_zero() { "0".into() } else { other.text() };
    Some((
        if other.is_zero() { 0.0 } else { other.number()? },
        format!("`{}`, which is {shown}", other.name),
        Some(other),
    ))
}

fn judge(subject: &Subject, value: &Value, bound: Bound) -> Option<Finding> {
    let number = value.number()?;
    let one = |text, words: &str, fits: &dyn Fn(f64) -> bool| {
        let (limit, shown, other) = limit(subject, text)?;
        (!fits(limit)).then(|| (format!("{words} {shown}"), other))
    };
    let both = |low, high, or: &str| {
        let ((low, from, _), (high, to, other)) = (limit(subject, low)?, limit(subject, high)?);
        (!(low..=high).contains(&number)).then(|| (format!("{or}from {from} to {to}"), other))
    };
    let (wanted, other) = match bound {
        AtLeast(text) => one(text, "at least", &|limit| number >= limit),
        Above(text) => one(text, "above", &|limit| number > limit),
        AtMost(text) => one(text, "at most", &|limit| number <= limit),
        Below(text) => one(text, "below", &|limit| number < limit),
        AboveTimes(text, factor) => one(text, &format!("above {factor:.1} times"), &|limit| number > limit * factor),
        Within(low, high) => both(low, high, ""),
        ZeroOrWithin(..) if number == 0.0 => None,
        ZeroOrWithin(low, high) => both(low, high, "0, or "),
        Zero => (number != 0.0).then(|| ("0".to_owned(), None)),
        MultipleOf(step) => (number % f64::from(step) != 0.0).then(|| (format!("a multiple of {step}"), None)),
    }?;
    let message = format!("`{}` is {}, but must be {wanted}", value.name, value.text());
    Some(match other {
        Some(other) => value
            .error_with(&other, &OUT_OF_RANGE, message)
            .cause(Cause::OtherSetting)
            .help(format!("change `{}` or `{}`", value.name, other.name)),
        None => value.error(&OUT_OF_RANGE, message).help(format!("write a value that is {wanted}")),
    })
}

fn node_port(subject: &Subject) -> Option<Finding> {
    let (port, range) = (subject.value("kubernetes-service-node-port")?, subject.value("service-node-port-range")?);
    let number = port.text().parse().ok().filter(|number| *number != 0)?;
    let message = format!("`{}` is {number}, outside the `{}` of {}", port.name, range.name, range.text());
    let is_outside = !go::parse_port_range(&range.text())?.contains(&number);
    is_outside.then(|| port.error_with(&range, &OUT_OF_RANGE, message).help("write a port in that range"))
}

/// Priority and fairness shares out the sum of the two limits.
fn no_room_for_requests(subject: &Subject) -> Option<Finding> {
    On("enable-priority-and-fairness").passing(subject)?;
    let has_gate = Gate("APIPriorityAndFairness").failing(subject).is_none();
    let (reads, writes) = (subject.value("max-requests-inflight")?, subject.value("max-mutating-requests-inflight")?);
    let message = format!("`{}` and `{}` must add up to more than 0", reads.name, writes.name);
    let finding = reads.error_with(&writes, &OUT_OF_RANGE, message).help("raise one of them");
    (has_gate && reads.number()? + writes.number()? <= 0.0).then_some(finding)
}
