//! A list of controllers that takes the place of kubeadm's.

use super::*;

pub static CONTROLLER_DEFAULT_LOST: Code = Code {
    name: "controller-default-lost",
    summary: "`controllers` drops one that kubeadm turns on",
    details: "The written list replaces kubeadm's, and `*` leaves out `bootstrapsigner` and `tokencleaner`. Without \
              the first, no node can join with a new token. Without the second, expired tokens are refused but never \
              deleted, which alone is a note. To turn one off on purpose, name it with a `-`.",
    example: flag_example!("controllerManager:", "controllers" = "*,-ttl"),
};

const FLAG: &str = "controllers";

/// Each by its two names, with how much its loss matters.
const ADDED_BY_KUBEADM: [([&str; 2], Severity); 2] = [
    (["bootstrapsigner", "bootstrap-signer-controller"], Severity::Warning),
    (["tokencleaner", "token-cleaner-controller"], Severity::Note),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (Some(list), Some(setting)) = (subject.value(FLAG), subject.settings.flags.get(FLAG)) else { return };
    let is_named = |name: &&str| list.has(name) || list.has(&format!("-{name}"));
    let was_there = |name: &str| setting.overridden.iter().any(|beaten| text_of(&beaten.value).contains(name));
    let (lost, severities): (Vec<&str>, Vec<Severity>) = ADDED_BY_KUBEADM
        .into_iter()
        .filter(|(names, _)| was_there(names[0]) && !names.iter().any(is_named))
        .map(|(names, severity)| (names[0], severity))
        .unzip();
    let Some(severity) = severities.into_iter().min() else { return };
    let message = format!("`{FLAG}` replaces the default list, and so turns off {}", listed(&lost, "and"));
    findings.push(list.finding(&CONTROLLER_DEFAULT_LOST, severity, message).hint(Hint::AddToList(lost.join(","))));
}
