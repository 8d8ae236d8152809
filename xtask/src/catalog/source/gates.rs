//! Feature gates, from the tables in Go source.

use std::collections::BTreeMap;

use burgee::catalog::{Component, Gate, Minor, Stage, Version};

use super::{Sources, matches};

/// Every component registers the gates of these, but the scheduler lacks the last. The first one is needed, and wins.
const PACKAGES: [&str; 8] = [
    "k8s.io/kubernetes/pkg/features",
    "k8s.io/apiserver/pkg/features",
    "k8s.io/apiextensions-apiserver/pkg/features",
    "k8s.io/client-go/features",
    "k8s.io/component-base/logs/api/v1",
    "k8s.io/component-base/metrics/features",
    "k8s.io/component-base/zpages/features",
    "k8s.io/controller-manager/pkg/features",
];

pub fn of_kubernetes(component: Component, sources: &Sources, minor: Minor) -> BTreeMap<String, String> {
    if sources.package(PACKAGES[0]).is_empty() {
        return BTreeMap::new();
    }
    let texts: Vec<String> = PACKAGES.iter().rev().map(|package| sources.package(package)).collect();
    let registered = if component == Component::Scheduler { &texts[1..] } else { &texts[..] };
    read(&texts.concat(), &registered.concat(), minor)
}

pub fn of_etcd(sources: &Sources, minor: Minor) -> BTreeMap<String, String> {
    let text = sources.package("go.etcd.io/etcd/server/features");
    read(&text, &text, minor)
}

fn read(declarations: &str, tables: &str, minor: Minor) -> BTreeMap<String, String> {
    let constants = matches(r#"(?m)^\s*(\w+)[ \w.]*= (?:[\w.]+\()?"(\w+)""#, declarations);
    let names: BTreeMap<&str, &str> = constants.into_iter().map(|[constant, name]| (constant, name)).collect();
    // A gate has one spec, or a list of them with a version each.
    let entries = matches(r"(?m)^\s*(?:\w+\.)?(\w+):\s+(\{[^{}]*\}|\{(?:[^{}]*\{[^{}]*\})+[^{}]*\})", tables);
    let needs = needs(tables, &names);
    let mut gates = BTreeMap::new();
    for [constant, specs] in entries {
        let current = specs.split('{').rfind(|spec| spec.contains("PreRelease:") && applies(spec, minor));
        let needed = needs.get(constant).map_or(&[][..], Vec::as_slice);
        if let (Some(name), Some(detail)) = (names.get(constant), current.and_then(|spec| detail(spec, needed))) {
            gates.insert((*name).to_owned(), detail);
        }
    }
    if !gates.is_empty() {
        gates.insert("AllAlpha".into(), Gate::detail(Stage::Alpha, false, false, &[]));
        gates.insert("AllBeta".into(), Gate::detail(Stage::Beta, false, false, &[]));
    }
    gates
}

/// The names of the gates that each one needs, by its constant.
fn needs<'a>(tables: &'a str, names: &BTreeMap<&'a str, &'a str>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut needs = BTreeMap::new();
    for [table] in matches(r"(?ms)^var \w*Dependencies = [^\n]*\n(.*?)^\}", tables) {
        for [constant, list] in matches(r"(?m)^\s*(?:\w+\.)?(\w+):\s+\{([^{}]*)\}", table) {
            let constants = matches(r"(\w+)\)?\s*(?:,|$)", list);
            let mut needed: Vec<&str> = constants.into_iter().filter_map(|[it]| names.get(it).copied()).collect();
            needed.sort_unstable();
            needs.insert(constant, needed);
        }
    }
    needs
}

/// A program stays compatible with the minor before it, unless it is told otherwise.
fn applies(spec: &str, minor: Minor) -> bool {
    let version = |key: &str| {
        let (at, _) = spec.match_indices(key).find(|&(at, _)| !spec[..at].ends_with(char::is_alphabetic))?;
        Some(spec[at..].split('"').nth(1)?.parse::<Version>().ok()?.series())
    };
    version("Version:").is_none_or(|since| since <= minor)
        && version("MinCompatibilityVersion:").is_none_or(|compatible| compatible < minor)
}

fn detail(spec: &str, needs: &[&str]) -> Option<String> {
    let spec = spec.split('}').next()?;
    let stage = match spec.split_once("PreRelease:")?.1.split(',').next()?.trim().rsplit('.').next()? {
        "GA" => Stage::Stable,
        stage => Stage::named(&stage.to_lowercase())?,
    };
    Some(Gate::detail(
        stage,
        spec.replace("LockToDefault", "").contains("Default: true"),
        spec.contains("LockToDefault: true"),
        needs,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_has_its_minors_spec_and_what_it_needs() {
        let text = r#"
	First featuregate.Feature = "First"
	Second featuregate.Feature = "SecondGate"
var specs = map[Feature]VersionedSpecs{
	First: {
		{Version: v("1.35"), Default: false, PreRelease: featuregate.Alpha},
		{Version: v("1.36"), Default: true, PreRelease: featuregate.Beta},
	},
	other.Second: {
		{Version: v("1.30"), Default: true, PreRelease: featuregate.GA, LockToDefault: true},
	},
}
var gateDependencies = map[Feature][]Feature{
	First: {featuregate.Feature(other.Second)},
	other.Second: {},
}
"#;
        let gates = read(text, text, Minor(1, 35));
        assert_eq!(gates["First"], "alpha\tfalse\tneeds=SecondGate");
        assert_eq!(gates["SecondGate"], "stable\ttrue\tlocked");
    }
}
