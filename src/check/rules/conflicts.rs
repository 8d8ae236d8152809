//! Settings that exclude each other.

use super::*;

pub static CONFLICTING_SETTINGS: Code = Code {
    name: "conflicting-settings",
    summary: "two settings exclude each other",
    details: "The component exits when it validates its options. One of the two may be a default of kubeadm's.",
    example: flag_example!(
        "apiServer:",
        "authorization-config" = "/etc/kubernetes/pki/authz.yaml",
        "authorization-mode" = "Node,RBAC"
    ),
};

/// Both tests may not pass at once.
type Table = &'static [Row<Test, Test>];

const API_SERVER: Table = &[
    row(On("authorization-mode"), On("authorization-config")),
    row(On("admission-control"), On("enable-admission-plugins")),
    row(On("admission-control"), On("disable-admission-plugins")),
    row(On("service-account-signing-endpoint"), On("service-account-signing-key-file")),
    row(On("service-account-signing-endpoint"), On("service-account-key-file")),
];

const KUBELET: Table = &[
    row(Off("/cgroupsPerQOS"), Is("/enforceNodeAllocatable", "pods")),
    row(Off("/cgroupsPerQOS"), Is("/enforceNodeAllocatable", "system-reserved")),
    row(Off("/cgroupsPerQOS"), Is("/enforceNodeAllocatable", "kube-reserved")),
    row(Is("/enforceNodeAllocatable", "none"), Is("/enforceNodeAllocatable", "pods")),
    row(Is("/enforceNodeAllocatable", "none"), Is("/enforceNodeAllocatable", "system-reserved")),
    row(Is("/enforceNodeAllocatable", "none"), Is("/enforceNodeAllocatable", "kube-reserved")),
    row(
        Is("/enforceNodeAllocatable", "system-reserved"),
        Is("/enforceNodeAllocatable", "system-reserved-compressible"),
    ),
    row(Is("/enforceNodeAllocatable", "kube-reserved"), Is("/enforceNodeAllocatable", "kube-reserved-compressible")),
    row(On("/reservedSystemCPUs"), On("/systemReservedCgroup")),
    row(On("/reservedSystemCPUs"), On("/kubeReservedCgroup")),
    row(On("/shutdownGracePeriodByPodPriority"), On("/shutdownGracePeriod")),
    row(Over("/maxParallelImagePulls", 1), On("/serializeImagePulls")).when(&[Given("/serializeImagePulls")]),
    row(On("/enableSystemLogQuery"), Off("/enableSystemLogHandler")),
];

const ETCD: Table =
    &[row(On("discovery"), Given("initial-cluster")), row(On("discovery-srv"), Given("initial-cluster"))];

const LOGGING: Table = &[row(On("vmodule"), Is("logging-format", "json")).since(23)];

/// A setting, and the start of the names of the flags that it excludes.
const FAMILIES: [(Component, &str, &str); 4] = [
    (Component::ApiServer, "authorization-config", "authorization-webhook-"),
    (Component::ApiServer, "authentication-config", "oidc-"),
    (Component::ControllerManager, "cluster-signing-cert-file", "cluster-signing-kube"),
    (Component::ControllerManager, "cluster-signing-cert-file", "cluster-signing-legacy-"),
];

/// Lists in which no item may come twice.
const SETS: &[Row<&str, ()>] =
    &[row("service-account-issuer", ()).since(22), row("/enforceNodeAllocatable", ()).since(32)];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[API_SERVER, LOGGING],
        Component::Kubelet => &[KUBELET, LOGGING],
        Component::Etcd => &[ETCD],
        _ => &[LOGGING],
    };
    findings.extend(holding(subject, tables).into_iter().filter_map(|row| judge(subject, row.about, row.demand)));
    for (_, name, family) in FAMILIES.into_iter().filter(|(component, ..)| *component == subject.component) {
        let members = subject.args.iter().filter(|given| given.flag.name.starts_with(family));
        let test = |flag| if subject.component == Component::ApiServer { Given(flag) } else { On(flag) };
        findings.extend(members.filter_map(|member| judge(subject, test(member.flag.name), On(name))));
    }
    for (list, ()) in demands(subject, &[SETS]) {
        let items = list.items();
        let repeated = items.iter().enumerate().find(|(index, item)| items[..*index].contains(item));
        let message = repeated.map(|(_, item)| format!("`{}` holds `{item}` twice", list.name));
        findings.extend(message.map(|message| list.error(&CONFLICTING_SETTINGS, message).help("name it once")));
    }
    findings.extend(enabled_and_disabled(subject));
    findings.extend(own_name_not_a_member(subject));
}

fn judge(subject: &Subject, one: Test, other: Test) -> Option<Finding> {
    let (first, second) = (one.passing(subject)?, other.passing(subject)?);
    if !first.origin.is_written() && first.origin.layer == Layer::Default && one.name() == "authorization-mode" {
        return None;
    }
    let message = format!("{} cannot be combined with {}", one.describe(&first), other.describe(&second));
    let help = match [&first, &second].into_iter().find(|value| !value.origin.is_written()) {
        Some(value) if value.origin.layer == Layer::Default => {
            format!("set `{}` too, whose default is in the way", value.name)
        }
        Some(value) => format!(
            "{} sets `{}`: {}",
            value.origin.layer.name(),
            value.name,
            subject.key_for("remove it with `{$unset: true}`", "give it an empty value, or remove it with a patch")
        ),
        None => "take one of the two out".to_owned(),
    };
    Some(first.error_with(&second, &CONFLICTING_SETTINGS, message).help(help))
}

fn enabled_and_disabled(subject: &Subject) -> Option<Finding> {
    let (enabled, disabled) = (subject.value("enable-admission-plugins")?, subject.value("disable-admission-plugins")?);
    let both: Vec<String> = disabled.items().into_iter().filter(|plugin| enabled.has(plugin)).collect();
    let message = format!("`{}` and `{}` both hold {}", enabled.name, disabled.name, listed(&both, "and"));
    let help = if enabled.origin.is_written() {
        "take it out of one"
    } else {
        "set `enable-admission-plugins` to a list without it"
    };
    (!both.is_empty()).then(|| disabled.error_with(&enabled, &CONFLICTING_SETTINGS, message).help(help))
}

/// etcd looks for its own name and peer URLs among the first members.
fn own_name_not_a_member(subject: &Subject) -> Option<Finding> {
    let members = subject.given("initial-cluster").next_back()?.arg;
    let differs = |flag, is_there: fn(&str, &str) -> bool| {
        let own = subject.given(flag).next_back()?.arg;
        let is_judged = own.origin.is_written() != members.origin.is_written() || own.origin.is_written();
        let is_known = [own, members].iter().all(|arg| unknown::reason(arg.text()).is_none());
        let is_missing =
            !own.text().split(',').all(|part| members.text().split(',').any(|member| is_there(member, part)));
        (is_judged && is_known && is_missing).then_some(own)
    };
    let own = differs("name", |member, name| member.split_once('=').is_none_or(|(known, _)| known == name))?;
    let at = if own.origin.is_written() && own.origin.via.is_none() { &own.origin } else { &members.origin };
    let message = format!("etcd's `name` is `{}`, but `initial-cluster` has no member of that name", own.text());
    Some(CONFLICTING_SETTINGS.error(at, message).setting("name").help("set `name` and `initial-cluster` together"))
}
