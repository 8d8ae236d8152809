//! The defaults and exemptions of the plugin `PodSecurity`.

use crate::catalog::go;
use crate::check::named::values::{choice, given, is_whole, items, key_of, known, text, unique};
use crate::check::named::{NamedFile, UnknownFields};
use crate::check::rules::{INVALID_FORMAT, MISSING_SETTING};
use crate::finding::Finding;
use crate::source::Tree;

/// A list of exemptions, what each item names, and the test of such a name.
type Exemption = (&'static str, &'static str, fn(&str) -> bool);

const EXEMPTIONS: [Exemption; 3] = [
    ("namespaces", "namespace", go::is_dns_label),
    ("runtimeClasses", "runtime class", go::is_dns_subdomain),
    ("usernames", "user", |name| !name.is_empty()),
];

pub fn check(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    let Some(config) = file.decode_tree(config, "PodSecurityConfiguration", UnknownFields::Refused, findings) else {
        return;
    };
    let nothing = Tree::default();
    let [defaults, exemptions] = ["defaults", "exemptions"].map(|key| config.get(key).unwrap_or(&nothing));
    let before = findings.len();
    for mode in ["enforce", "audit", "warn"] {
        if let Some(level) = given(defaults, mode) {
            choice(level, mode, &["privileged", "baseline", "restricted"], findings);
        }
        let key = format!("{mode}-version");
        if text(defaults, &key).is_some_and(|version| !is_version(version)) {
            let finding = INVALID_FORMAT.error(key_of(defaults, &key), format!("`{key}` takes `latest` or a minor"));
            findings.push(finding.setting(&key).help(format!("write `v{}`", file.subject.kubernetes.series())));
        }
    }
    for (key, noun, is_name) in EXEMPTIONS {
        for item in items(exemptions, key).iter().filter(|item| known(item).is_some_and(|name| !is_name(name))) {
            let finding = INVALID_FORMAT.error(&item.origin, format!("this cannot be the name of a {noun}"));
            findings.push(finding.setting(key).help("write one whole name in each item; there are no wildcards"));
        }
        unique(items(exemptions, key), noun, findings);
    }
    if findings.len() == before
        && is_whole(&config)
        && !may_exempt_system(exemptions)
        && let Some(level @ ("baseline" | "restricted")) = text(defaults, "enforce")
    {
        let message = format!("`{level}` holds for `kube-system` too, and refuses kube-proxy and most network plugins");
        let finding = MISSING_SETTING.warning(key_of(defaults, "enforce"), message).setting("enforce");
        findings
            .push(finding.help("add `kube-system` to `exemptions.namespaces`, unless its labels make it `privileged`"));
    }
}

fn is_version(text: &str) -> bool {
    let is_number = |minor: &str| minor.parse::<u64>().is_ok_and(|number| number.to_string() == minor);
    text == "latest" || text.strip_prefix("v1.").is_some_and(is_number)
}

fn may_exempt_system(exemptions: &Tree) -> bool {
    let may_be_system = |item: &Tree| known(item).is_none_or(|name| name == "kube-system");
    !is_whole(exemptions)
        || given(exemptions, "namespaces").is_some_and(|list| !list.is_list() || list.items().iter().any(may_be_system))
}
