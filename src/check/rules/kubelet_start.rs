//! What else stops a kubelet that has passed its validation: its cgroups, its server, its plugins and its sysctls.

use super::kubelet_resources::KUBELET_RESOURCES;
use super::*;

const ENFORCED: &str = "/enforceNodeAllocatable";
const SYSTEM_CGROUP: &[Test] = &[On("/systemReservedCgroup")];
const KUBE_CGROUP: &[Test] = &[On("/kubeReservedCgroup")];
const OWN_CERTIFICATE: &[Test] = &[Off("/serverTLSBootstrap"), On("/enableServer")];

/// If the first test passes, the second must too.
const NEEDS: &[Row<Test, Test>] = &[
    row(Is(ENFORCED, "system-reserved"), On("/systemReserved")).when(SYSTEM_CGROUP),
    row(Is(ENFORCED, "system-reserved-compressible"), On("/systemReserved")).when(SYSTEM_CGROUP).since(32),
    row(Is(ENFORCED, "kube-reserved"), On("/kubeReserved")).when(KUBE_CGROUP),
    row(Is(ENFORCED, "kube-reserved-compressible"), On("/kubeReserved")).when(KUBE_CGROUP).since(32),
    row(On("/tlsCertFile"), On("/tlsPrivateKeyFile")).when(OWN_CERTIFICATE),
    row(On("/tlsPrivateKeyFile"), On("/tlsCertFile")).when(OWN_CERTIFICATE),
    row(On("image-credential-provider-config"), On("image-credential-provider-bin-dir")).since(24),
    row(On("image-credential-provider-bin-dir"), On("image-credential-provider-config")).since(24),
];

/// How the names of the sysctls that a pod can have to itself start, and the first minor that knows them.
const NAMESPACED: [(&str, u32); 7] = [
    ("kernel.shm", 0),
    ("kernel.msg", 0),
    ("kernel.sem", 0),
    ("fs.mqueue.", 0),
    ("net.", 0),
    ("kernel.domainname", 37),
    ("user.", 37),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Kubelet {
        return;
    }
    let lacking = holding(subject, &[NEEDS]).into_iter().filter_map(|row| needs::judge(subject, row.about, row.demand));
    findings.extend(lacking.map(|finding| Finding { code: &KUBELET_RESOURCES, ..finding.cause(Cause::OtherSetting) }));
    let no_http2 = formats::http2_cipher(subject, "tls-cipher-suites");
    findings.extend(no_http2.map(|finding| Finding { code: &KUBELET_RESOURCES, ..finding }));
    findings.extend(unit_as_cgroup(subject, "kube-reserved", "/kubeReservedCgroup"));
    findings.extend(unit_as_cgroup(subject, "system-reserved", "/systemReservedCgroup"));
    findings.extend(single_log_file(subject));
    findings.extend(server_address(subject));
    findings.extend(health_address(subject));
    if subject.chosen.has("/allowedUnsafeSysctls")
        && let Some(allowed) = subject.value("/allowedUnsafeSysctls")
    {
        findings.extend(allowed.items().iter().filter_map(|pattern| judge_sysctl(subject, &allowed, pattern)));
    }
}

/// With the systemd driver the kubelet takes the last part of the path for the name of a slice.
fn unit_as_cgroup(subject: &Subject, enforcement: &str, pointer: &'static str) -> Option<Finding> {
    let cgroup = On(pointer).passing(subject)?;
    Is("/cgroupDriver", "systemd").passing(subject)?;
    let is_enforced = subject.value(ENFORCED)?.items().iter().any(|item| item.starts_with(enforcement));
    let path = cgroup.text();
    let unit = path.trim_end_matches('/').rsplit('/').next()?;
    if !is_enforced || !unit.ends_with(".service") && !unit.ends_with(".scope") {
        return None;
    }
    let message = format!("`{}` is no slice, so the systemd driver looks for `{unit}.slice` in vain", cgroup.name);
    Some(cgroup.error(&KUBELET_RESOURCES, message).help("name a slice that holds the unit, such as `/kube.slice`"))
}

/// From 1.33 the kubelet's validation refuses this, and before 1.24 dockershim did not rotate logs.
fn single_log_file(subject: &Subject) -> Option<Finding> {
    if !(24..=32).contains(&subject.minor()) {
        return None;
    }
    let files = Over("/containerLogMaxFiles", 1).failing(subject)?;
    let message = format!("`{}` is {}, but must be above 1", files.name, files.text());
    Some(files.error(&KUBELET_RESOURCES, message).help("write 2 or more"))
}

/// As a flag this is parsed, and as a field it is not.
fn server_address(subject: &Subject) -> Option<Finding> {
    let address = On("/address").passing(subject).filter(|address| go::parse_ip(address.text().trim()).is_none())?;
    On("/enableServer").passing(subject)?;
    let message = format!("the kubelet cannot listen on `{}` in `{}`", address.text(), address.name);
    Some(address.error(&KUBELET_RESOURCES, message).help("write an IP address, with no port"))
}

/// A host name may do here. The kubelet stays up without this server, but kubeadm waits for it.
fn health_address(subject: &Subject) -> Option<Finding> {
    let address = On("/healthzBindAddress").passing(subject)?;
    On("/healthzPort").passing(subject)?;
    let text = address.text();
    if text == "localhost" || go::parse_ip(text.trim()).is_some() {
        return None;
    }
    let message = format!("`{}` is `{text}`, so the kubelet may not answer kubeadm's health check", address.name);
    Some(address.warning(&KUBELET_RESOURCES, message).help("write an IP address; the port is `healthzPort`"))
}

fn judge_sysctl(subject: &Subject, allowed: &Value, pattern: &str) -> Option<Finding> {
    let name = pattern.strip_suffix('*').unwrap_or(pattern).replace('/', ".");
    let known = || NAMESPACED.iter().filter(|(_, since)| subject.minor() >= *since).map(|(start, _)| *start);
    let (fault, help) = if !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c)) {
        ("is no name of a sysctl", "write one name to an item, with no value, and `*` only at its end".to_owned())
    } else if known().any(|start| name.starts_with(start)) {
        return None;
    } else {
        (
            "is not namespaced",
            format!("set it on the node; a pod can have only those that start with {}", listed(known(), "or")),
        )
    };
    let message = format!("`{pattern}` in `{}` {fault}", allowed.name);
    Some(KUBELET_RESOURCES.error(allowed.origin_of(pattern), message).setting(&allowed.name).help(help))
}
