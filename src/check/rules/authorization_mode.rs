//! The API server's list of authorizers.

use super::*;
use crate::kubeadm::AUTHORIZATION_MODES as MODES;

pub static AUTHORIZATION_MODE: Code = Code {
    name: "authorization-mode",
    summary: "`authorization-mode` is not a list that a kubeadm cluster can run with",
    details: "The API server exits for an empty list, an unknown mode or a repeated one. The written list replaces \
              kubeadm's `Node,RBAC`: without Node the kubelets are forbidden, and without RBAC everyone else is.",
    example: flag_example!("apiServer:", "authorization-mode" = "Node, RBAC"),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let is_replaced = subject.value("authorization-config").is_some_and(|file| !file.is_zero());
    if subject.component != Component::ApiServer || is_replaced {
        return;
    }
    let Some(list) = subject.value("authorization-mode") else { return };
    let modes = list.items();
    let before = findings.len();
    let mut fault = |mode: &str, message: String, help: String| {
        findings.push(AUTHORIZATION_MODE.error(list.origin_of(mode), message).setting(&list.name).help(help));
    };
    for (index, mode) in modes.iter().enumerate() {
        if !MODES.contains(&mode.as_str()) {
            let help = match did_you_mean(mode, MODES) {
                _ if MODES.contains(&mode.trim()) => "take out the space beside it".to_owned(),
                guess => guess.unwrap_or_else(|| format!("write {}", listed(MODES, "or"))),
            };
            fault(mode, format!("`authorization-mode` has no mode `{mode}`"), help);
        } else if modes[..index].contains(mode) {
            fault(mode, format!("`authorization-mode` names `{mode}` twice"), "name each mode once".into());
        }
    }
    if modes.is_empty() && subject.minor() < 29 {
        fault("", "`authorization-mode` is empty".into(), "write `Node,RBAC`".into());
    }
    let lost: Vec<&str> = ["Node", "RBAC"].into_iter().filter(|mode| !list.has(mode)).collect();
    if findings.len() == before && !lost.is_empty() && !list.has("AlwaysAllow") {
        let who = if lost == ["Node"] { "the kubelets" } else { "the cluster's own components" };
        let message = format!("`authorization-mode` lacks {}, on which {who} rely", listed(&lost, "and"));
        findings.push(list.warning(&AUTHORIZATION_MODE, message).help("start the list with `Node,RBAC`"));
    }
}
