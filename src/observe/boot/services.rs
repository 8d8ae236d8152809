//! Whether a systemd service runs, and whether a boot starts it.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub is_active: bool,
    pub is_enabled: bool,
    /// Why no boot starts it, as in "the unit is …".
    pub obstacle: Option<&'static str>,
}

impl Service {
    /// From what `systemctl show` prints of several units.
    pub(super) fn all(shown: &str) -> BTreeMap<String, Self> {
        shown.split("\n\n").filter_map(Self::of).collect()
    }

    fn of(shown: &str) -> Option<(String, Self)> {
        let properties: BTreeMap<&str, &str> = shown.lines().filter_map(|line| line.split_once('=')).collect();
        let get = |name: &str| properties.get(name).copied().unwrap_or_default();
        // A socket, another service or a vendor's own link may start a unit that is not enabled. A system extension,
        // as on Flatcar, has a target uphold it.
        let starters: Vec<&str> = ["WantedBy", "RequiredBy", "TriggeredBy", "BoundBy", "UpheldBy"]
            .into_iter()
            .flat_map(|name| get(name).split_whitespace())
            .collect();
        let obstacle = match get("UnitFileState") {
            "masked" => Some("masked"),
            "disabled" | "linked" if starters.is_empty() => Some("disabled"),
            "enabled-runtime" | "linked-runtime" | "transient" if starters.iter().all(|it| it.ends_with(".target")) => {
                Some("enabled for this boot only")
            }
            _ if get("LoadState") == "not-found" => Some("missing"),
            _ if ["bad-setting", "error"].contains(&get("LoadState")) => Some("malformed"),
            _ => None,
        };
        let (is_active, is_enabled) = (get("ActiveState") == "active", get("UnitFileState") == "enabled");
        Some((get("Id").strip_suffix(".service")?.to_owned(), Self { is_active, is_enabled, obstacle }))
    }
}
