//! A file's `restart`: components, and systemd's units.

use crate::catalog::Component;
use crate::finding::{Finding, did_you_mean};
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::inputs::cluster::read::shape;
use crate::source::Entry;

/// A target is not among them, since restarting one such as `reboot.target` takes the node down.
const UNIT_TYPES: [&str; 5] = ["service", "socket", "timer", "path", "mount"];
const MAX_UNIT_BYTES: usize = 255;

/// The components, and the units in written order.
pub fn read(entry: &Entry, findings: &mut Vec<Finding>) -> (Vec<Component>, Vec<String>) {
    let (mut components, mut units) = (Vec::new(), Vec::new());
    for item in shape::items(entry) {
        let Some(name) = shape::text(&item, findings) else { continue };
        if let Some(component) = Component::named(if name == "kubelet.service" { "kubelet" } else { name }) {
            components.push(component);
        } else if let Some(help) = fault(name) {
            let finding = INVALID_SETTING.error(&item.origin, format!("`restart` cannot be `{name}`"));
            findings.push(finding.setting("restart").help(help));
        } else {
            units.push(name.to_owned());
        }
    }
    (components, units)
}

/// What to write instead, if this is not a unit that may be restarted.
fn fault(unit: &str) -> Option<String> {
    let components = Component::ALL.map(Component::name);
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.@".contains(c))
            && name.matches('@').count() <= 1
            && unit.len() <= MAX_UNIT_BYTES
    };
    Some(match unit.rsplit_once('.') {
        None if is_name(unit) => did_you_mean(unit, components).unwrap_or_else(|| {
            format!("for a systemd unit write `{unit}.service`; the components are {}", components.join(", "))
        }),
        Some((name, _)) if name.starts_with("burgee-") => "burgee starts and stops its own units".to_owned(),
        Some((name, kind)) if is_name(name) && name.ends_with('@') => format!("name an instance: `{name}NAME.{kind}`"),
        Some((name, kind)) if is_name(name) && UNIT_TYPES.contains(&kind) => return None,
        _ => format!("write a component, or a systemd unit whose name ends in .{}", UNIT_TYPES.join(", .")),
    })
}
