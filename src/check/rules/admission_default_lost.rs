//! A list of admission plugins that takes the place of kubeadm's.

use super::*;

pub static ADMISSION_DEFAULT_LOST: Code = Code {
    name: "admission-default-lost",
    summary: "`enable-admission-plugins` drops NodeRestriction",
    details: "The written list replaces kubeadm's, which is NodeRestriction alone. Without that plugin, any node's \
              kubelet may change other nodes and their pods.",
    example: flag_example!("apiServer:", "enable-admission-plugins" = "AlwaysPullImages"),
};

const FLAG: &str = "enable-admission-plugins";
const PLUGIN: &str = "NodeRestriction";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(enabled) = subject.value(FLAG) else { return };
    let is_named = |list: &Value| list.items().iter().any(|item| item.trim() == PLUGIN);
    let is_disabled = subject.value("disable-admission-plugins").is_some_and(|list| is_named(&list));
    let beaten = subject.settings.flags.get(FLAG).map_or(&[][..], |setting| &setting.overridden);
    let was_there = beaten.iter().any(|beaten| text_of(&beaten.value).contains(PLUGIN));
    if was_there && !is_named(&enabled) && !is_disabled {
        let message = format!("`{FLAG}` replaces the default list, so `{PLUGIN}` is turned off");
        findings.push(enabled.warning(&ADMISSION_DEFAULT_LOST, message).hint(Hint::AddToList(PLUGIN.into())));
    }
}
