//! The plugins that limit events, resources and tolerations.

use crate::check::named::codes::NEVER_MATCHES;
use crate::check::named::values::{choice, is_whole, items, key_of, known, number, require};
use crate::check::named::{NamedFile, UnknownFields, resources, tolerations};
use crate::check::rules::{IGNORED_SETTING, OUT_OF_RANGE};
use crate::finding::Finding;
use crate::source::Tree;

const KIND: &str = "Configuration";

pub fn event_rates(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    let group = "eventratelimit.admission.k8s.io";
    let Some(config) = file.decode_in(group, config, KIND, UnknownFields::Dropped, findings) else { return };
    require(&config, "`EventRateLimit`", "limits", "[{type: Server, qps: 50, burst: 100}]", findings);
    for limit in items(&config, "limits") {
        let kind = require(limit, "this limit", "type", "Namespace", findings)
            .and_then(|kind| choice(kind, "type", &["Server", "Namespace", "User", "SourceAndObject"], findings));
        for key in ["qps", "burst"] {
            require(limit, "this limit", key, "100", findings);
            if number(limit, key).is_some_and(|rate| rate <= 0) {
                let finding = OUT_OF_RANGE.error(key_of(limit, key), format!("`{key}` must be above zero"));
                findings.push(finding.setting(key).help("write `1` or more, or take the limit out"));
            }
        }
        let at = key_of(limit, "cacheSize");
        match (kind, number(limit, "cacheSize")) {
            (Some("Server"), Some(size)) if size != 0 => {
                let finding = IGNORED_SETTING.warning(at, "a `Server` limit has one bucket, and ignores `cacheSize`");
                findings.push(finding.help("take it out"));
            }
            (_, Some(..0)) => {
                findings.push(OUT_OF_RANGE.error(at, "`cacheSize` is negative").help("leave it out for 4096"));
            }
            _ => {}
        }
    }
}

pub fn quotas(file: &NamedFile, mut config: Tree, findings: &mut Vec<Finding>) {
    let kind = "ResourceQuotaConfiguration";
    let early = ["resourcequota.admission.k8s.io/v1alpha1", "resourcequota.admission.k8s.io/v1beta1"];
    file.renew_header(&mut config, &early, KIND, kind);
    let Some(config) = file.decode_tree(config, kind, UnknownFields::refused_since(32, file), findings) else { return };
    for limited in items(&config, "limitedResources") {
        if let Some(name) = require(limited, "this item", "resource", "pods", findings).and_then(known)
            && is_whole(limited)
            && let Some(group) = limited.get("apiGroup").map_or(Some(""), known)
            && let Some(misnamed) = resources::misnamed(group, name)
        {
            let help = match misnamed.meant {
                Some((group, name)) => format!("write `resource: {name}` and `apiGroup: \"{group}\"`"),
                None => "write a name that `kubectl api-resources` lists".to_owned(),
            };
            let message = format!("nothing is limited for `{name}`: {}", misnamed.why);
            findings.push(NEVER_MATCHES.warning(key_of(limited, "resource"), message).help(help));
        }
    }
}

pub fn tolerations(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    let group = "podtolerationrestriction.admission.k8s.io";
    let Some(config) = file.decode_in(group, config, KIND, UnknownFields::Dropped, findings) else { return };
    for toleration in items(&config, "default").iter().chain(items(&config, "whitelist")) {
        tolerations::check(toleration, &tolerations::OPERATORS, findings);
    }
}
