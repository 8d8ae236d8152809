//! Settings whose value is a secret. Every node and bootstrap token can read kubeadm's ConfigMaps, so these stay out
//! of the shared documents, and reach each node by its patches.

use crate::catalog::Facts;
use crate::source::looks_secret;

/// `name` is a flag's or a variable's, or a config field's pointer.
pub fn is_secret_setting(facts: &Facts, name: &str, text: &str) -> bool {
    let mut ancestors = std::iter::successors(Some(name), |name| Some(name.rsplit_once('/')?.0));
    let is_noted = |name| facts.notes(name).secret || facts.flag_of(name).is_some_and(|it| facts.notes(it.name).secret);
    ancestors.any(is_noted) || looks_secret(name, text)
}
