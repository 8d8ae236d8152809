//! Flags that are given twice, where only one value counts.

use super::*;
use crate::catalog::Repeat;
use crate::check::subject::Given;

pub static DUPLICATE_FLAG: Code = Code {
    name: "duplicate-flag",
    summary: "a flag is given twice, and one value is lost",
    details: "The component takes the last value on its command line. Many releases of kubeadm sort equal names by \
              their value as text, so that need not be the one that was written last: `300` beats `20`. A name \
              with `_` for `-` is the same flag to the component, but not to kubeadm.",
    example: flag_example!("apiServer:", "event-ttl" = "3h", "event-ttl" = "2h"),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let mut later: BTreeMap<(&str, Option<&str>), (&Given, &Json)> = BTreeMap::new();
    for given in subject.args.iter().rev() {
        let Some(value) = given.value() else { continue };
        let parts: Vec<(Option<&str>, &Json)> = match (given.flag.repeat(), value) {
            (Repeat::LastWins, _) => vec![(None, value)],
            (Repeat::MergesByKey, Json::Object(pairs)) => {
                pairs.iter().map(|(key, value)| (Some(&**key), value)).collect()
            }
            _ => Vec::new(),
        };
        for (key, value) in parts {
            let winner = *later.entry((given.flag.name, key)).or_insert((given, value));
            if !std::ptr::eq(winner.0, given) && given.arg.origin.is_written() {
                findings.extend(lost(subject, key, (given, value), winner));
            }
        }
    }
}

fn lost(subject: &Subject, key: Option<&str>, loser: (&Given, &Json), winner: (&Given, &Json)) -> Option<Finding> {
    let (flag, at, winning) = (loser.0.flag, &loser.0.arg.origin, &winner.0.arg.origin);
    let what = key.map_or_else(|| format!("`{}`", flag.name), |key| format!("`{key}` in `{}`", flag.name));
    let [written, runs] = [loser.1, winner.1].map(|value| subject.shown(flag.name, value));
    let finding = if flag.canonical(loser.1) == flag.canonical(winner.1) {
        winning.is_written().then(|| DUPLICATE_FLAG.note(at, format!("{what} is given twice, with the same value")))?
    } else {
        // A patch is there to override, but perhaps not this.
        let is_patched = winning.layer == Layer::Patch && at.layer != Layer::Patch;
        let message = format!("{what} is given twice: {} runs with {runs}, not {written}", subject.component);
        DUPLICATE_FLAG.finding(if is_patched { Severity::Warning } else { Severity::Error }, at, message)
    };
    let help = match &winning.via {
        Some(via) if !winning.is_written() => format!("set it through `{via}`, and take this one out"),
        _ => "keep one of the two".to_owned(),
    };
    Some(finding.setting(flag.name).related(winning, "this one wins").help(help))
}
