//! What the kubelet refuses only after its validation, while it sets up the node's resource managers.

use super::*;

pub static KUBELET_RESOURCES: Code = Code {
    name: "kubelet-resources",
    summary: "the kubelet cannot set up the node with this value",
    details: "The kubelet passes its own validation, and exits a moment later when it reads the reservations, the \
              eviction thresholds and the policies of its managers, or sets up its cgroups, its server, its \
              plugins and the sysctls that it allows.",
    example: kubelet_example!("kubeReserved: {memory: 512MB}"),
};

const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: [&str; 9] = [
    "memory.available",
    "allocatableMemory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "containerfs.available",
    "containerfs.inodesFree",
    "pid.available",
];

const CHOICES: &[Row<&str, &[&str]>] = &[
    row("/cgroupDriver", &["systemd", "cgroupfs"]),
    row("/cpuManagerPolicy", &["none", "static"]),
    row("/memoryManagerPolicy", &["None", "Static"]),
    row("/authorization/mode", &["Webhook", "AlwaysAllow"]),
    row("/configMapAndSecretChangeDetectionStrategy", &["Get", "Cache", "Watch"]),
    row("cloud-provider", ["external"].as_slice()).since(34),
];

/// A map's flag, its keys, a test of its values, and what they must be.
type Map = (&'static str, &'static [&'static str], fn(&str) -> bool, &'static str);

const THRESHOLD: &str = "a quantity such as `500Mi` or a percentage; `0%` turns it off";

const MAPS: [Map; 7] = [
    ("kube-reserved", &RESOURCES, is_amount, "a quantity such as `500Mi` or `100m`"),
    ("system-reserved", &RESOURCES, is_amount, "a quantity such as `500Mi` or `100m`"),
    ("qos-reserved", &["memory"], is_whole_percentage, "a percentage such as `50%`"),
    ("eviction-hard", &SIGNALS, is_threshold, THRESHOLD),
    ("eviction-soft", &SIGNALS, is_threshold, THRESHOLD),
    ("eviction-minimum-reclaim", &SIGNALS, is_reclaim, "a quantity such as `500Mi`, or a percentage above 0"),
    ("eviction-soft-grace-period", &SIGNALS, is_period, "a duration such as `1m30s`"),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Kubelet {
        return;
    }
    let severity = subject.severity_of_unknown(Topic::Field);
    for (value, choices) in demands(subject, &[CHOICES]) {
        if value.is_zero() || choices.contains(&value.text().as_str()) {
            continue;
        }
        let message = format!("`{}` cannot be `{}`", value.name, value.text());
        let finding =
            value.finding(&KUBELET_RESOURCES, severity, message).help(format!("write {}", listed(*choices, "or")));
        findings.push(finding);
    }
    for (flag, keys, is_valid, expected) in MAPS {
        for (key, value) in subject.pairs(flag).into_iter().filter(|(key, _)| unknown::reason(key).is_none()) {
            if !keys.contains(&key.as_str()) {
                let help =
                    did_you_mean(&key, keys.iter().copied()).unwrap_or_else(|| format!("write {}", listed(keys, "or")));
                let message = format!("`{}` has no key `{key}`", value.name);
                findings.push(value.finding(&KUBELET_RESOURCES, severity, message).help(help));
            } else if !is_valid(&value.text()) {
                let message = format!("`{key}` in `{}` cannot be `{}`", value.name, value.text());
                findings.push(value.error(&KUBELET_RESOURCES, message).help(format!("write {expected}")));
            } else {
                findings.extend(overruled(subject, flag, &key, &value));
            }
        }
    }
    let lacking = soft_without_grace(subject).into_iter().chain(static_without_reservation(subject));
    findings.extend(lacking.map(|finding| finding.cause(Cause::OtherSetting)));
    let size = subject
        .value("/containerLogMaxSize")
        .filter(|size| !size.is_zero() && go::parse_quantity(&size.text()).is_none());
    findings.extend(size.map(|size| {
        size.error(&KUBELET_RESOURCES, format!("`{}` cannot be `{}`", size.name, size.text()))
            .help("write a quantity such as `50Mi`")
    }));
}

fn is_amount(text: &str) -> bool {
    go::parse_quantity(text).is_some_and(|amount| amount >= 0.0)
}

fn is_threshold(text: &str) -> bool {
    match text.strip_suffix('%') {
        Some(percent) => go::parse_float(percent).is_some_and(|percent| (0.0..=100.0).contains(&percent)),
        None => go::parse_quantity(text).is_some_and(|amount| amount > 0.0),
    }
}

fn is_reclaim(text: &str) -> bool {
    match text.strip_suffix('%') {
        Some(percent) => go::parse_float(percent).is_some_and(|percent| percent > 0.0),
        None => is_amount(text),
    }
}

fn is_whole_percentage(text: &str) -> bool {
    text.strip_suffix('%').is_some_and(|percent| percent.parse::<u8>().is_ok_and(|percent| percent <= 100))
}

fn is_period(text: &str) -> bool {
    go::parse_duration(text).is_some_and(|period| period >= 0)
}

/// A valid entry for which the kubelet works out a value of its own.
fn overruled(subject: &Subject, flag: &str, key: &str, value: &Value) -> Option<Finding> {
    let winner = match flag {
        "kube-reserved" | "system-reserved" if key == "cpu" => {
            format!("`{}`", On("/reservedSystemCPUs").passing(subject)?.name)
        }
        "eviction-hard" | "eviction-soft" if key.starts_with("containerfs.") => {
            "the threshold for `nodefs` or `imagefs`".to_owned()
        }
        _ => return None,
    };
    let message = format!("the kubelet replaces `{key}` in `{}` by {winner}", value.name);
    Some(value.warning(&IGNORED_SETTING, message).help("take it out"))
}

fn soft_without_grace(subject: &Subject) -> Option<Finding> {
    subject.value("eviction-soft-grace-period")?;
    let periods = subject.pairs("eviction-soft-grace-period");
    let is_off = |value: &Value| ["0%", "100%"].contains(&value.text().as_str());
    let lacks = |(signal, value): &(String, Value)| !is_off(value) && periods.iter().all(|(known, _)| known != signal);
    let (signal, value) = subject.pairs("eviction-soft").into_iter().find(lacks)?;
    let message = format!("`{signal}` in `{}` has no grace period", value.name);
    Some(value.error(&KUBELET_RESOURCES, message).help(format!("add `{signal}` to `evictionSoftGracePeriod`")))
}

fn static_without_reservation(subject: &Subject) -> Option<Finding> {
    let policy = Is("/cpuManagerPolicy", "static").passing(subject)?;
    Off("/reservedSystemCPUs").passing(subject)?;
    for flag in ["kube-reserved", "system-reserved"] {
        subject.value(flag)?;
        if subject.pairs(flag).iter().any(|(key, value)| key == "cpu" && go::parse_quantity(&value.text()) != Some(0.0))
        {
            return None;
        }
    }
    let help = "set `reservedSystemCPUs`, or `cpu` in `kubeReserved` or `systemReserved`";
    Some(policy.error(&KUBELET_RESOURCES, format!("`{}: static` needs some reserved CPU", policy.name)).help(help))
}
