//! Named sets of settings. A released preset never changes: a new one gets a new name.

use super::{Block, shape};
use crate::finding::{Finding, did_you_mean};
use crate::inputs::cluster::codes::{INVALID_SETTING, PRESET_LOST};
use crate::source::{Entry, Layer, Origin, Source, read_documents};

pub const PRESETS: &[(&str, &str)] = &[
    ("cis-1.12", include_str!("../presets/cis-1.12.yaml")),
    ("graceful-restart-1", include_str!("../presets/graceful-restart-1.yaml")),
    ("slow-hardware-1", include_str!("../presets/slow-hardware-1.yaml")),
];

/// What the presets name with `$file`.
const FILES: &[(&str, &str)] = &[("cis-1.12-audit-policy.yaml", include_str!("../presets/cis-1.12-audit-policy.yaml"))];

/// The content of a `$file`, if it is a preset that names it.
pub fn file(written: &str, at: &Origin) -> Option<Vec<u8>> {
    let (_, text) = FILES.iter().find(|(name, _)| at.layer == Layer::Preset && *name == written)?;
    Some(text.as_bytes().to_vec())
}

/// `displaced` are items of `presets`, each with the plain list that was laid over it. `kept` is the final list.
pub fn lost(displaced: &[(Entry, Origin)], kept: Option<&Entry>) -> Vec<Finding> {
    let kept = kept.map(shape::items).unwrap_or_default();
    let finding = |(item, by): &(Entry, Origin)| {
        let name = item.value.text().filter(|name| kept.iter().all(|it| it.value.text() != Some(name)))?;
        let finding = PRESET_LOST.warning(by, format!("this list drops the preset `{name}` of an extended file"));
        let help = "write `{$add: [...]}` to keep it, or `{$replace: [...]}` if it is to go";
        Some(finding.setting("presets").related(&item.origin, "it is named here").help(help))
    };
    displaced.iter().filter_map(finding).collect()
}

/// The block of the preset that an item of `presets` names. A finding about it points at that item.
pub fn preset(item: &Entry, findings: &mut Vec<Finding>) -> Option<Block> {
    let written = shape::text(item, findings)?;
    let Some((name, text)) = PRESETS.iter().find(|(name, _)| *name == written) else {
        let names = || PRESETS.iter().map(|(name, _)| *name);
        let help = did_you_mean(written, names())
            .unwrap_or_else(|| format!("the presets are {}", names().collect::<Vec<_>>().join(", ")));
        let finding = INVALID_SETTING.error(&item.origin, format!("there is no preset `{written}`"));
        findings.push(finding.setting("presets").help(help));
        return None;
    };
    let mut tree = read_documents(&Source::new(name, text), Layer::Preset).ok()?.pop()?;
    tree.for_each_origin(&mut |origin| {
        origin.place = item.origin.place.clone();
        origin.via = Some((*name).into());
    });
    Some(tree.entries().to_vec())
}
