//! Values that a flag's type does not take.

use super::*;

pub static INVALID_VALUE: Code = Code {
    name: "invalid-value",
    summary: "a flag's value does not parse",
    details: "The component exits while it reads its command line. A duration needs a unit, a bool is `true` or \
              `false` and never `yes`, and an empty value becomes `--flag=`, which only text and list flags take.",
    example: flag_example!("apiServer:", "request-timeout" = "60"),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for given in &subject.args {
        let name = given.flag.name;
        // Before 1.34, these do not take empty text for their default.
        let needs_address = matches!(name, "bind-address" | "advertise-address")
            && subject.component.is_static_pod()
            && subject.minor() < 34;
        let expected = match &given.parsed {
            Some(Err(expected)) => expected,
            Some(Ok(_)) if needs_address && given.arg.text().is_empty() => given.flag.kind.expected(),
            _ => continue,
        };
        let message = match given.arg.text() {
            "" => format!("`{name}` has no value"),
            text => format!("`{name}` cannot be {}", subject.shown(name, &text.into())),
        };
        // Of a flag that was not seen in this minor, even the type is a guess.
        let severity = if given.flag.evidence == Evidence::Assumed && given.flag.kind.shape() != Shape::Scalar {
            Severity::Warning
        } else {
            Severity::Error
        };
        findings.push(
            INVALID_VALUE.finding(severity, &given.arg.origin, message).setting(name).help(format!("write {expected}")),
        );
    }
}
