//! Tolerations, as a pod or an admission plugin has them.

use super::values::{choice, given, is_whole, key_of, lacks, text};
use crate::catalog::go;
use crate::check::rules::INVALID_VALUE;
use crate::finding::Finding;
use crate::source::Tree;

pub const OPERATORS: [&str; 2] = ["Equal", "Exists"];

pub fn check(toleration: &Tree, operators: &[&str], findings: &mut Vec<Finding>) {
    let operator = match given(toleration, "operator") {
        Some(operator) => choice(operator, "operator", operators, findings),
        None => is_whole(toleration).then_some("Equal"),
    };
    let effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
    let effect = given(toleration, "effect").and_then(|effect| choice(effect, "effect", &effects, findings));
    let may_evict = effect.map_or(!lacks(toleration, "effect"), |effect| effect == "NoExecute");
    let value = text(toleration, "value");
    let (key, message, help) = if text(toleration, "key").is_some_and(|key| !go::is_qualified_name(key)) {
        ("key", "this cannot be the key of a taint", "write one such as `example.com/gpu`")
    } else if lacks(toleration, "key") && operator.is_some_and(|operator| operator != "Exists") {
        ("operator", "a toleration with no `key` needs `operator: Exists`", "write that, or a `key`")
    } else if operator == Some("Exists") && value.is_some() {
        ("value", "`operator: Exists` takes no `value`", "take it out, or write `operator: Equal`")
    } else if operator == Some("Equal") && value.is_some_and(|value| !go::is_label_value(value)) {
        ("value", "this cannot be the value of a taint", "write up to 63 letters, digits and inner `-`, `_` or `.`")
    } else if given(toleration, "tolerationSeconds").is_some() && !may_evict {
        ("tolerationSeconds", "`tolerationSeconds` needs `effect: NoExecute`", "write that, or take it out")
    } else {
        return;
    };
    findings.push(INVALID_VALUE.error(key_of(toleration, key), message).setting(key).help(help));
}
