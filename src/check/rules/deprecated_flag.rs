//! Flags that still parse, but are on their way out.

use super::*;
use crate::source::Origin;

pub static DEPRECATED_FLAG: Code = Code {
    name: "deprecated-flag",
    summary: "the flag is deprecated",
    details: "It is a note while the flag still works, and a warning once the component accepts it and does nothing \
              with it. A later release will refuse it.",
    example: flag_example!("apiServer:", "apiserver-count" = "3"),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for given in &subject.args {
        let (name, at) = (given.flag.name, &given.arg.origin);
        let finding = if subject.facts.is_inert(name) {
            DEPRECATED_FLAG.warning(at, format!("{} accepts `{name}`, and does nothing with it", subject.program()))
        } else if given.flag.deprecated && is_chosen(at) {
            DEPRECATED_FLAG.note(at, format!("`{name}` is deprecated in {}", subject.program()))
        } else {
            continue;
        };
        let finding = match subject.facts.field_of(name) {
            Some(pointer) if !subject.facts.is_inert(name) => {
                finding.hint(Hint::SetField(subject.component, spelled(pointer)))
            }
            _ => finding.help("take it out before the upgrade that removes it"),
        };
        findings.push(subject.with_replacement(name, finding).setting(name));
    }
}

/// The user can do nothing about the flags that a preset or kubeadm's `nodeRegistration` turns into.
fn is_chosen(at: &Origin) -> bool {
    at.layer != Layer::Preset && !at.via.as_ref().is_some_and(|via| via.starts_with("nodeRegistration."))
}
