//! Makes one finding of the many that one mistake draws.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::mistyped;
use crate::catalog::Component;
use crate::finding::{Code, Finding, Severity};
use crate::inputs;
use crate::source::Layer;

/// Keeps the order of the findings that stay.
pub(super) fn fold(findings: &mut Vec<Finding>) {
    let refusals = inputs::refusal_codes();
    for (index, code) in refusals.iter().enumerate() {
        drop_after_refusals(findings, code, &refusals[index + 1..]);
    }
    mistyped::fold(findings);
    // One value may fail several of a program's checks, in each field that it is carried to.
    let mut refused = HashSet::new();
    findings.retain(|it| {
        let what = || carrier(it).or(it.setting.as_deref()).map(str::to_owned);
        !refusals.contains(&it.code) || spot(it).is_none_or(|spot| refused.insert((spot, what())))
    });
    join_components(findings);
}

/// A file, and a byte in it.
pub(super) type Spot = (PathBuf, usize);

pub(super) fn spot(finding: &Finding) -> Option<Spot> {
    finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.bytes().start))
}

/// The variable or setting that carried a value to its flag or field. A preset carries many, all from one spot.
fn carrier(finding: &Finding) -> Option<&str> {
    if finding.origin.layer == Layer::Preset { None } else { finding.origin.via.as_deref() }
}

/// What later programs would make of a refused setting, in all the flags that it is carried to, is beside the point.
fn drop_after_refusals(findings: &mut Vec<Finding>, code: &Code, later: &[&Code]) {
    let (mut spots, mut settings) = (HashSet::<Spot>::new(), HashSet::<String>::new());
    for refusal in findings.iter().filter(|finding| finding.code == code && finding.is_error()) {
        spots.extend(spot(refusal));
        settings.extend(refusal.setting.clone());
    }
    findings.retain(|finding| {
        let Some(via) = finding.origin.via.as_deref() else { return true };
        let is_later = finding.component.is_some() || later.contains(&finding.code);
        let is_same = settings.contains(via) || spot(finding).is_some_and(|spot| spots.contains(&spot));
        !(is_later && is_same && finding.code != code)
    });
}

/// What two components' findings share if they are one mistake.
#[derive(PartialEq, Eq, Hash)]
struct Mistake {
    spot: Spot,
    severity: Severity,
    setting: String,
    /// `None` for a value that one setting carries to each, which may refuse it in its own way.
    code: Option<&'static str>,
}

fn mistake(finding: &Finding) -> Option<(Mistake, Component)> {
    let setting = finding.setting.as_deref()?;
    // An alias puts the same arguments under `apiServer` and `scheduler`.
    let setting = setting.split_once(".extra").map_or(setting, |(_, below)| below).to_owned();
    let code = if finding.origin.via.is_some() { None } else { Some(finding.code.name) };
    Some((Mistake { spot: spot(finding)?, severity: finding.severity, setting, code }, finding.component?))
}

/// A setting that reaches several components is reported for the first, with the names of the others.
fn join_components(findings: &mut Vec<Finding>) {
    let mut firsts: HashMap<Mistake, usize> = HashMap::new();
    let mut carried: HashMap<(Spot, String), usize> = HashMap::new();
    let mut kept: Vec<(Finding, Vec<Component>)> = Vec::with_capacity(findings.len());
    for mut finding in findings.drain(..) {
        if let Some((mistake, component)) = mistake(&finding) {
            let mut index = kept.len();
            // One value may be a flag of one component, and a field with another name of the next.
            if finding.is_error()
                && !firsts.contains_key(&mistake)
                && let Some(via) = carrier(&finding)
            {
                let earlier = *carried.entry((mistake.spot.clone(), via.to_owned())).or_insert(index);
                if let Some((first, others)) = kept.get(earlier)
                    && first.component != Some(component)
                    && !others.contains(&component)
                {
                    index = earlier;
                }
            }
            let index = *firsts.entry(mistake).or_insert(index);
            if let Some((first, others)) = kept.get_mut(index)
                && first.component != Some(component)
            {
                first.nodes.append(&mut finding.nodes);
                others.push(component);
                continue;
            }
        }
        kept.push((finding, Vec::new()));
    }
    for (mut finding, others) in kept {
        let named = Component::ALL.into_iter().filter(|component| others.contains(component));
        let names: Vec<&str> = named.map(Component::name).collect();
        match names[..] {
            [] => {}
            [only] => finding.message += &format!("; likewise for {only}"),
            [ref rest @ .., last] => finding.message += &format!("; likewise for {} and {last}", rest.join(", ")),
        }
        findings.push(finding);
    }
}
