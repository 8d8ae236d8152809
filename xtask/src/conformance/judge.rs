//! Compares what kubeadm wrote with the generator's intent, and with burgee's prediction.

use burgee::catalog::Component;
use burgee::kubeadm::{command_line, without_host_folders};
use burgee::model::{Group, Resolved};
use burgee::source::{Origin, Tree, to_yaml, unknown};
use serde_json::Value as Json;
use similar::TextDiff;

use super::{Run, Written};

pub(super) fn problems(run: &Run, resolved: &Resolved) -> Vec<String> {
    let mut problems = Vec::new();
    for node in super::nodes(resolved) {
        let written = &run.nodes[&node.name];
        let found = against_intent(run, &node.name, written)
            .into_iter()
            .chain(against_prediction(&resolved.groups[node.group], written));
        problems.extend(found.map(|problem| format!("{}: {problem}", node.name)));
    }
    problems
}

fn against_intent(run: &Run, node: &str, written: &Written) -> Vec<String> {
    let mut problems = Vec::new();
    for (component, flags) in run.case.flags.get(node).into_iter().flatten() {
        let args = command_line(&Tree::from_json(&written.manifests[component], &Origin::default()), *component);
        for (name, meant) in flags {
            let given: Vec<&str> = args.iter().filter(|arg| arg.name == *name).map(|arg| arg.text()).collect();
            problems.extend((given != *meant).then(|| format!("{component} has --{name} {given:?}, not {meant:?}")));
        }
    }
    for (pointer, meant) in run.case.kubelet.get(node).into_iter().flatten() {
        let given = written.kubelet.pointer(pointer).unwrap_or(&Json::Null);
        problems.extend((given != meant).then(|| format!("the kubelet has {pointer} {given}, not {meant}")));
    }
    problems
}

fn against_prediction(group: &Group, written: &Written) -> Vec<String> {
    let mut problems = Vec::new();
    for component in Component::STATIC_PODS {
        let predicted =
            group.components.get(&component).and_then(|settings| settings.launch.pod.as_ref()).map(Tree::to_json);
        let (real, predicted) =
            (to_yaml(&written.manifests.get(&component).cloned().map(without_host_folders)), to_yaml(&predicted));
        let difference =
            || TextDiff::from_lines(&real, &predicted).unified_diff().header("real", "predicted").to_string();
        problems.extend((real != predicted).then(|| format!("{component} differs\n{}", difference())));
    }
    let predicted = group.components[&Component::Kubelet].launch.config.clone().unwrap_or_default();
    let real = Tree::from_json(&written.kubelet, &Origin::default());
    for (pointer, _) in predicted.leaves().into_iter().chain(real.leaves()) {
        let [real, predicted] = [&real, &predicted].map(|tree| tree.at(&pointer).map_or(Json::Null, Tree::to_json));
        // kubeadm writes some unset fields out as zeros.
        let is_zero = predicted.is_null() && (real == 0 || real == "0s" || real == "0" || real == "");
        if real != predicted && !is_zero && predicted.as_str().and_then(unknown::reason).is_none() {
            problems.push(format!("the kubelet has {pointer} {real}, predicted {predicted}"));
        }
    }
    problems
}
