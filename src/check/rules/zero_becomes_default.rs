//! Zeros that the component cannot tell from no value.

use super::*;

pub static ZERO_BECOMES_DEFAULT: Code = Code {
    name: "zero-becomes-default",
    summary: "a zero in a config file is replaced by the default",
    details: "For most numbers and durations the component cannot tell a written zero from a missing field, and \
              fills in its default. The same zero in a flag is kept.",
    example: kubelet_example!("evictionPressureTransitionPeriod: 0s"),
};

/// kubeadm prints every unset duration as `0s`, so this many zeros mark a copy of its output.
const ZEROS_OF_A_COPY: usize = 5;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let mut zeros = Vec::new();
    for (pointer, leaf) in subject.config().map(Tree::leaves).unwrap_or_default() {
        if !leaf.origin.is_written() {
            continue;
        }
        let json = leaf.to_json();
        let has_flag = subject.facts.flag_of(&pointer).is_some_and(|flag| subject.given(flag.name).next().is_some());
        let is_meant = json != "" && !has_flag && subject.is_replaced_zero(&pointer, &json);
        let default = is_meant.then(|| subject.facts.config_default(&pointer)).flatten();
        zeros.extend(
            default
                .filter(|default| !subject.is_replaced_zero(&pointer, default))
                .map(|default| (pointer, leaf, default)),
        );
    }
    if zeros.len() >= ZEROS_OF_A_COPY {
        let message =
            format!("{} fields of {} are zero, which stands for their defaults", zeros.len(), subject.component);
        return findings.push(ZERO_BECOMES_DEFAULT.note(&zeros[0].1.origin, message).help("they can be taken out"));
    }
    for (pointer, leaf, default) in zeros {
        let name = spelled(&pointer);
        let message =
            format!("{} takes a zero `{name}` for unset, and runs with `{}`", subject.component, text_of(&default));
        let help = "write a value just above zero, or take the field out";
        findings.push(ZERO_BECOMES_DEFAULT.warning(&leaf.origin, message).setting(name).help(help));
    }
}
