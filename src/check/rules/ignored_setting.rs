//! Settings that the component accepts, and then has no use for.

use super::*;

pub static IGNORED_SETTING: Code = Code {
    name: "ignored-setting",
    summary: "the setting has no effect beside the others",
    details: "The component starts and may even log the flag, but does nothing with it. The scheduler and kube-proxy \
              pass over many flags once they have a config file, the kubelet and kube-proxy reset \
              `splitStream`, the API server writes no audit event without a policy, kube-proxy reads only the \
              section of its own mode, and from 1.31 a runtime that reports its cgroup driver beats the kubelet's \
              `cgroupDriver`.",
    example: flag_example!("apiServer:", "audit-log-path" = "-"),
};

/// A setting, what it is useless without, and how much that matters.
type Table = &'static [Row<&'static str, (Test, Severity)>];

const API_SERVER: Table = &[
    row("audit-log-path audit-webhook-config-file", (On("audit-policy-file"), Severity::Warning)),
    row("audit-policy-file", (On("audit-log-path"), Severity::Warning)).when(&[Off("audit-webhook-config-file")]),
    row("audit-log-maxage audit-log-maxbackup audit-log-maxsize", (On("audit-log-path"), Severity::Note)),
];

const CONTROLLER_MANAGER: Table = &[row(
    "node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6",
    (On("allocate-node-cidrs"), Severity::Note),
)];

/// Go does not let the suites of TLS 1.3 be chosen.
const SERVING: Table = &[row("tls-cipher-suites", (IsNot("tls-min-version", "VersionTLS13"), Severity::Note))];

const KUBELET: Table = &[
    row("/tlsCipherSuites", (IsNot("/tlsMinVersion", "VersionTLS13"), Severity::Note)),
    row("/topologyManagerPolicyOptions", (IsNot("/topologyManagerPolicy", "none"), Severity::Warning)),
    row("/topologyManagerScope", (IsNot("/topologyManagerPolicy", "none"), Severity::Note))
        .when(&[Is("/topologyManagerScope", "pod")]),
    row("/reservedMemory", (Is("/memoryManagerPolicy", "Static"), Severity::Warning))
        .when(&[Is("/memoryManagerPolicy", "None")]),
    row("/qosReserved", (Gate("QOSReserved"), Severity::Warning)),
    row("/evictionSoftGracePeriod", (On("/evictionSoft"), Severity::Warning)),
    row("/memoryThrottlingFactor", (Gate("MemoryQoS"), Severity::Note))
        .when(&[IsNot("/memoryThrottlingFactor", "0.9")])
        .until(36),
    // With swap on the node, the kubelet does not even start.
    row("/memorySwap/swapBehavior", (Off("/failSwapOn"), Severity::Warning))
        .when(&[Is("/memorySwap/swapBehavior", "LimitedSwap")])
        .since(30),
];

const PROXY: Table = &[
    row("/detectLocal/bridgeInterface", (Is("/detectLocalMode", "BridgeInterface"), Severity::Warning)),
    row("/detectLocal/interfaceNamePrefix", (Is("/detectLocalMode", "InterfaceNamePrefix"), Severity::Warning)),
];

/// Lists from which the kubelet drops what is no IP address.
const ADDRESSES: &[Row<&str, ()>] = &[row("/clusterDNS node-ip", ())];

/// These flags are set up after the config file is read, and write their default over their field.
const SPLIT_STREAMS: [&str; 2] = ["log-json-split-stream", "log-text-split-stream"];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    beside_config_file(subject, findings);
    findings.extend(SPLIT_STREAMS.iter().filter_map(|flag| reset_by_its_flag(subject, flag)));
    if subject.component == Component::Kubelet {
        findings.extend(demands(subject, &[ADDRESSES]).iter().filter_map(|(list, _)| dropped_address(list)));
    }
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[API_SERVER, SERVING],
        Component::ControllerManager => &[CONTROLLER_MANAGER, SERVING],
        Component::Scheduler => &[SERVING],
        Component::Kubelet => &[KUBELET],
        Component::Proxy => &[PROXY],
        Component::Etcd => return,
    };
    for (value, &(needed, severity)) in demands(subject, tables) {
        if !value.is_zero()
            && let Some(other) = needed.failing(subject)
            && !is_mistyped(subject, needed.name())
        {
            let message = format!("`{}` has no effect without {}", value.name, needed.describe(&other));
            let help = format!("set {}, or take `{}` out", needed.describe(&other), value.name);
            findings.push(value.finding(&IGNORED_SETTING, severity, message).help(help));
        }
    }
}

/// Whether an unknown flag, which has its own finding, was meant as this one.
fn is_mistyped(subject: &Subject, flag: &str) -> bool {
    let mut unknown = subject.settings.launch.args.iter().filter(|arg| subject.facts.flag(&arg.name).is_none());
    unknown.any(|arg| nearest(&arg.name, subject.facts.names(Topic::Flag)) == Some(flag))
}

fn dropped_address(list: &Value) -> Option<Finding> {
    let items = list.items();
    // As a flag, `node-ip` holds its commas itself.
    let mut addresses = items.iter().flat_map(|item| item.split(|c: char| c == ',' && !list.json.is_array()));
    let dropped = addresses.find(|address| go::parse_ip(address.trim()).is_none())?;
    let message = format!("the kubelet passes over `{dropped}` in `{}`, which is no IP address", list.name);
    let help = match go::parse_ip(go::host_of(dropped.trim())) {
        Some(address) => format!("write only `{address}`"),
        None => "write one IP address".to_owned(),
    };
    Some(IGNORED_SETTING.warning(list.origin_of(dropped), message).setting(&list.name).help(help))
}

fn reset_by_its_flag(subject: &Subject, flag: &'static str) -> Option<Finding> {
    if !subject.chosen.has(flag) || subject.given(flag).next().is_some() {
        return None;
    }
    let field = On(flag).passing(subject)?;
    let message = format!("{} turns `{}` off again after it has read its config file", subject.component, field.name);
    Some(field.warning(&IGNORED_SETTING, message).help("take it out"))
}

fn beside_config_file(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(file) = subject.given("config").next_back().filter(|file| !file.arg.text().is_empty()) else { return };
    for given in subject.args.iter().filter(|given| given.arg.origin.is_written()) {
        let name = given.flag.name;
        if subject.facts.notes(name).ignored_with_config {
            let message = format!("{} ignores `{name}` because it has a `config` file", subject.component);
            let field = subject.facts.notes(name).field.map(spelled);
            let of_preset = (given.arg.origin.layer == Layer::Preset).then_some(name);
            let finding =
                IGNORED_SETTING.error(&given.arg.origin, message).related(&file.arg.origin, "the file is named here");
            findings.push(finding.setting(name).hint(Hint::SetInNamedFile(subject.component, field, of_preset)));
        }
    }
}
