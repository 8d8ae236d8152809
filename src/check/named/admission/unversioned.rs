//! The two plugins whose configuration is older than API versions.
//!
//! The catalog files each schema under an `apiVersion` and a `kind`. These have neither, so their few fields are here.

use crate::catalog::{Evidence, Field, FieldType, Schema, go};
use crate::check::named::header::fold_case;
use crate::check::named::values::{is_whole, key_of, known, number, require};
use crate::check::named::{NamedFile, UnknownFields, kubeconfig};
use crate::check::rules::{INVALID_FORMAT, OUT_OF_RANGE};
use crate::finding::Finding;
use crate::source::Tree;

const IMAGE_POLICY: &str = "imagePolicy";
const SELECTORS: &str = "podNodeSelectorPluginConfig";

/// Each with the key under which its settings stand.
pub const PLUGINS: [(&str, &str); 2] = [("ImagePolicyWebhook", IMAGE_POLICY), ("PodNodeSelector", SELECTORS)];

/// Each with its unit and its greatest value. Zero is the default, and -1 turns it off.
const TIMES: [(&str, &str, i64); 3] =
    [("allowTTL", "seconds", 1_800), ("denyTTL", "seconds", 1_800), ("retryBackoff", "milliseconds", 300_000)];

fn field(name: &'static str, kind: FieldType, fields: Vec<Field>) -> Field {
    Field { name, kind, keeps_zero: true, evidence: Evidence::Read, fields }
}

fn leaf(name: &'static str, kind: FieldType) -> Field {
    field(name, kind, Vec::new())
}

/// One file may serve both plugins, so each lets the other's key be.
fn decode(file: &NamedFile, mut config: Tree, own: Field, findings: &mut Vec<Finding>) -> Tree {
    let others = ["apiVersion", "kind", IMAGE_POLICY, SELECTORS].into_iter().filter(|key| *key != own.name);
    let mut fields: Vec<Field> = others.map(|key| leaf(key, FieldType::Any)).collect();
    fields.push(own);
    let root = field("", FieldType::Object, fields);
    if config.is_null() {
        config.origin = file.start();
    }
    if !is_whole(&config) && !config.is_map() {
        return config;
    }
    fold_case(&mut config, &root);
    let schema = Schema { api_version: String::new(), kind: "this plugin's configuration", root };
    file.typed(config, &schema, UnknownFields::Dropped, findings)
}

pub fn image_policy(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    let mut fields = vec![leaf("kubeConfigFile", FieldType::String), leaf("defaultAllow", FieldType::Bool)];
    fields.extend(TIMES.map(|(key, ..)| leaf(key, FieldType::Int64)));
    let config = decode(file, config, field(IMAGE_POLICY, FieldType::Object, fields), findings);
    let Some(policy) = require(&config, "`ImagePolicyWebhook`", IMAGE_POLICY, "{kubeConfigFile: …}", findings) else {
        return;
    };
    for (key, unit, most) in TIMES {
        if number(policy, key).is_some_and(|time| !(-1..=most).contains(&time)) {
            let finding = OUT_OF_RANGE.error(key_of(policy, key), format!("`{key}` must be from 1 to {most} {unit}"));
            findings.push(finding.setting(key).help("write `-1` to turn it off, or leave it out"));
        }
    }
    let example = "/etc/kubernetes/admission/kubeconfig";
    if let Some(path) = require(policy, "`imagePolicy`", "kubeConfigFile", example, findings).and_then(known)
        && let Some(own) = file.open(path, key_of(policy, "kubeConfigFile"), findings)
    {
        kubeconfig::check_webhook(&own, findings);
    }
}

pub fn node_selectors(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    let config = decode(file, config, field(SELECTORS, FieldType::Map, vec![leaf("*", FieldType::String)]), findings);
    for entry in config.get(SELECTORS).map_or(&[][..], Tree::entries) {
        if known(&entry.value).is_some_and(|selector| !selector.is_empty() && !selector.split(',').all(is_label)) {
            let message = "this is no list of labels, so every pod that it applies to is refused";
            findings.push(
                INVALID_FORMAT.error(&entry.origin, message).help("write `key=value` pairs, with commas between"),
            );
        }
    }
}

fn is_label(pair: &str) -> bool {
    pair.split_once('=')
        .is_some_and(|(key, value)| go::is_qualified_name(key.trim()) && go::is_label_value(value.trim()))
}
