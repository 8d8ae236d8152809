//! Applies `readings.txt`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Basis, Evidence, Minor, Program, Topic, Version};

pub fn apply(program: Program, snapshots: &mut BTreeMap<Minor, Snapshot>) -> Result<()> {
    let mut since = None;
    for line in include_str!("readings.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            let words: Vec<&str> = heading.trim_end_matches(']').split(' ').collect();
            since = if words.contains(&program.name()) { Some(words[0].parse::<Version>()?) } else { None };
        } else if let Some(since) = since {
            let words: Vec<&str> = line.split(' ').collect();
            apply_one(&words, since, snapshots).with_context(|| format!("readings.txt: {line}"))?;
        }
    }
    Ok(())
}

fn apply_one(words: &[&str], release: Version, snapshots: &mut BTreeMap<Minor, Snapshot>) -> Result<()> {
    let [topic, name, detail @ ..] = words else { anyhow::bail!("too few words") };
    let topic = Topic::named(topic).context("no such topic")?;
    let since = release.series();
    if release.patch > 0 {
        let snapshot = snapshots.get_mut(&since).context("no such minor")?;
        // Unless the binary was itself that new.
        if !matches!(snapshot.basis, Basis::Ran(seen) if seen >= release) {
            let detail = format!("{}\tfirst-patch={}", detail.join("\t"), release.patch);
            snapshot.add(topic, name, Evidence::Read, detail);
        }
        return Ok(());
    }
    let is_meant = |(other_topic, other): &(Topic, String)| {
        *other_topic == topic && other.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let has_no_binary = |(_, snapshot): &(&Minor, &mut Snapshot)| !matches!(snapshot.basis, Basis::Ran(_));
    if detail == ["gone"] {
        let mut before = snapshots.range(..since).flat_map(|(_, snapshot)| snapshot.facts.keys());
        ensure!(before.any(is_meant), "it was never there");
        // To go in this minor, it was still in those before.
        for (_, snapshot) in snapshots.range_mut(..since).rev().take_while(has_no_binary) {
            let assumed = snapshot.facts.iter_mut().filter(|(key, fact)| is_meant(key) && fact.0 == Evidence::Assumed);
            assumed.for_each(|(_, fact)| fact.0 = Evidence::Read);
        }
    }
    for (_, snapshot) in snapshots.range_mut(since..).take_while(has_no_binary) {
        match detail {
            ["gone"] => snapshot.facts.retain(|key, _| !is_meant(key)),
            _ => snapshot.add(topic, name, Evidence::Read, detail.join("\t")),
        }
    }
    Ok(())
}
