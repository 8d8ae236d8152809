//! Variables that the templates know, but pass over because of a condition.

use super::usage::Usage;
use crate::catalog::Component;
use crate::finding::Finding;
use crate::inputs::kubespray::checkout::Play;
use crate::inputs::kubespray::codes::OVERRIDDEN_VARIABLE;
use crate::inputs::kubespray::definitions::Definition;
use crate::inputs::kubespray::variables::View;
use crate::model::Resolved;

/// Its flag is written only when it is true, and true is the API server's default.
const ACCOUNT_LOOKUP: &str = "kube_apiserver_service_account_lookup";

pub fn check(view: &View, usage: &Usage, resolved: &Resolved) -> Vec<Finding> {
    let report = |definition: &Definition| {
        let (name, mentions) = (&definition.name, usage.of(&definition.name));
        let is_read = usage.asked.contains(name) || mentions.by_control_plane || mentions.elsewhere;
        let view = &view.variables.view(view.host, if mentions.by_kubelet { Play::Node } else { Play::ControlPlane });
        let condition = mentions.condition.as_ref()?;
        if is_read || super::is_default(name, view) {
            return None;
        }
        let finding =
            OVERRIDDEN_VARIABLE.warning(&definition.origin, format!("`{name}` has no effect with the other settings"));
        Some(finding.setting(name).help(format!("Kubespray uses it only under `{condition}`")))
    };
    let definitions = view.variables.inventory.all_vars().flat_map(|vars| vars.all());
    definitions.filter_map(|definition| report(definition)).chain(account_lookup(view, resolved)).collect()
}

fn account_lookup(view: &View, resolved: &Resolved) -> Option<Finding> {
    let value = view.value(ACCOUNT_LOOKUP);
    let at = value.trace.as_deref().filter(|at| at.is_written() && value.equals(&false.into()))?;
    let api_server = resolved.groups.first()?.components.get(&Component::ApiServer)?;
    let message = format!("`{ACCOUNT_LOOKUP}` only leaves `service-account-lookup` out, and the default is true");
    let finding = OVERRIDDEN_VARIABLE.error(at, message).component(Component::ApiServer).setting(ACCOUNT_LOOKUP);
    let help = "also set `service-account-lookup: false` in `kube_kubeadm_apiserver_extra_args`";
    (!api_server.flags.contains_key("service-account-lookup")).then(|| finding.help(help))
}
