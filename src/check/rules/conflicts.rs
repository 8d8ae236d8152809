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
    row(On("authorization-mode"), On("authorization-config")).when(&[Given("authorization-mode")]),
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

/// With the general certificate too, the flags' family has a finding.
const ONLY_SIGNING_KEY: &[Test] = &[Off("cluster-signing-cert-file")];

const CONTROLLER_MANAGER: Table = &[
    row(On("cluster-signing-kubelet-client-cert-file"), On("cluster-signing-key-file")).when(ONLY_SIGNING_KEY),
    row(On("cluster-signing-kubelet-serving-cert-file"), On("cluster-signing-key-file")).when(ONLY_SIGNING_KEY),
    row(On("cluster-signing-kube-apiserver-client-cert-file"), On("cluster-signing-key-file")).when(ONLY_SIGNING_KEY),
    row(On("cluster-signing-legacy-unknown-cert-file"), On("cluster-signing-key-file")).when(ONLY_SIGNING_KEY),
];

const ETCD: Table = &[
    row(On("discovery"), On("initial-cluster")).when(&[Given("initial-cluster")]),
    row(On("discovery-srv"), On("initial-cluster")).when(&[Given("initial-cluster")]),
    row(On("discovery-endpoints"), On("initial-cluster")).when(&[Given("initial-cluster")]),
    row(On("enable-v2"), IsNot("v2-deprecation", "not-yet")).when(&[On("v2-deprecation")]),
    row(Is("tls-min-version", "TLS1.3"), Is("tls-max-version", "TLS1.2")),
    row(Is("tls-min-version", "TLS1.3"), On("cipher-suites")),
    row(On("peer-cert-allowed-cn"), On("peer-cert-allowed-hostname")),
];

/// The last built-in providers, in the minors in which a gate still brings them back.
const CLOUD: Table = &[
    row(Is("cloud-provider", "azure"), Gate("DisableCloudProviders")).until(29),
    row(Is("cloud-provider", "vsphere"), Gate("DisableCloudProviders")).until(29),
    row(Is("cloud-provider", "gce"), Gate("DisableCloudProviders")).until(30),
];

const LOGGING: Table = &[row(On("vmodule"), Is("logging-format", "json")).since(23)];

/// A setting, and the start of the names of the flags that it excludes.
const FAMILIES: [(Component, &str, &str); 4] = [
    (Component::ApiServer, "authorization-config", "authorization-webhook-"),
    (Component::ApiServer, "authentication-config", "oidc-"),
    (Component::ControllerManager, "cluster-signing-cert-file", "cluster-signing-kube"),
    (Component::ControllerManager, "cluster-signing-cert-file", "cluster-signing-legacy-"),
];

/// Lists in which no item may come twice.
const SETS: &[Row<&str, ()>] = &[
    row("service-account-issuer", ()).since(22),
    row("/enforceNodeAllocatable", ()).since(31),
    row("tls-curve-preferences /tlsCurvePreferences", ()),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[API_SERVER, CLOUD, LOGGING],
        Component::ControllerManager => &[CONTROLLER_MANAGER, CLOUD, LOGGING],
        Component::Kubelet => &[KUBELET, CLOUD, LOGGING],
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
    findings.extend(mixed_gate_forms(subject));
    findings.extend(own_name_not_a_member(subject));
}

fn judge(subject: &Subject, one: Test, other: Test) -> Option<Finding> {
    let (first, second) = (one.passing(subject)?, other.passing(subject)?);
    let message = format!("{} cannot be combined with {}", one.describe(&first), other.describe(&second));
    let finding = first.error_with(&second, &CONFLICTING_SETTINGS, message);
    Some(match [&first, &second].into_iter().find(|value| !value.origin.is_written()) {
        Some(value) if value.origin.layer == Layer::Default => {
            finding.help(format!("set `{}` too, whose default is in the way", value.name))
        }
        Some(value) => finding.hint(Hint::Remove(value.origin.layer, value.name.clone())),
        None => finding.help("take one of the two out"),
    })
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

/// etcd looks for its own name among the first members, which kubeadm lists under the node's name.
fn own_name_not_a_member(subject: &Subject) -> Option<Finding> {
    let (name, members) = (subject.value("name")?, On("initial-cluster").passing(subject)?);
    let is_other = |member: &str| member.split_once('=').is_some_and(|(known, _)| known != name.text());
    let message = format!("etcd's `name` is `{}`, but `initial-cluster` has no member of that name", name.text());
    // A name that only follows the node's is not the mistake.
    let (main, other) = if name.origin.via.is_some() { (&members, &name) } else { (&name, &members) };
    let finding =
        main.error_with(other, &CONFLICTING_SETTINGS, message).help("set `name` and `initial-cluster` together");
    members.text().split(',').all(is_other).then_some(finding)
}

fn mixed_gate_forms(subject: &Subject) -> Option<Finding> {
    let of_form = |is_prefixed| {
        let mut lists =
            subject.given("feature-gates").filter(|given| given.value().is_some() && !given.arg.text().is_empty());
        lists.find(|given| given.arg.text().starts_with("kube:") == is_prefixed)
    };
    let (prefixed, plain) = (of_form(true)?, of_form(false)?);
    let finding =
        CONFLICTING_SETTINGS.error(&prefixed.arg.origin, "`feature-gates` is given both with and without `kube:`");
    Some(finding.setting("feature-gates").related(&plain.arg.origin, "without it here").help("take `kube:` out"))
}
