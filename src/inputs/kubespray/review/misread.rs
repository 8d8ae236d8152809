//! Text where a template expects a boolean or a list.

use crate::finding::{Finding, Severity};
use crate::inputs::kubespray::codes::{BROKEN_TEMPLATE, FALSE_AS_TEXT};
use crate::inputs::kubespray::jinja::{Misreading, Val};
use crate::inputs::kubespray::variables::Variables;
use crate::model::Resolved;
use crate::source::{Layer, Origin};

pub fn check(variables: &Variables, resolved: &Resolved) -> Vec<Finding> {
    let report = |(value, how): &(Val, Misreading)| {
        let at = value.trace.as_deref()?;
        let name = at.via.as_deref()?;
        let finding = match how {
            Misreading::AsTrue => {
                // Where the text itself is written out as well, the component does read it as false.
                let severity = if turns_something_off(at, resolved) { Severity::Warning } else { Severity::Error };
                let message = format!("`{name}` is the text `{value}`, which Kubespray's conditions take as true");
                FALSE_AS_TEXT.finding(severity, at, message).help(real_false(name, at))
            }
            Misreading::AsList => BROKEN_TEMPLATE
                .error(at, format!("`{name}` is text where a list belongs, so Kubespray takes it letter by letter"))
                .help("write a list, such as `[\"a\", \"b\"]`"),
        };
        Some(finding.setting(name))
    };
    variables.misread.borrow().iter().filter_map(report).collect()
}

fn turns_something_off(at: &Origin, resolved: &Resolved) -> bool {
    let components = resolved.groups.iter().flat_map(|group| group.components.values());
    let mut settings = components.flat_map(|settings| settings.flags.values().chain(settings.config.values()));
    settings.any(|setting| setting.origin == *at && (setting.value == false || setting.value == "false"))
}

fn real_false(name: &str, at: &Origin) -> String {
    match &at.place {
        Some(place) if at.layer == Layer::ExtraVars && place.path() == "-e" => {
            format!("pass it as JSON: -e '{{\"{name}\": false}}'")
        }
        Some(place) if place.source().text()[place.bytes().end..].trim_start().starts_with('=') => {
            "write `False`, with a capital".to_owned()
        }
        _ => "write `false` without quotes, or end its template with `| bool`".to_owned(),
    }
}
