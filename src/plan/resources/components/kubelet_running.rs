//! What a kubelet runs with, where its config file has been edited since it started.

use serde_json::json;

use super::site::Site;
use crate::catalog::Component::Kubelet;
use crate::finding::{Finding, Severity};
use crate::kubeadm::{Arg, Launch};
use crate::observe::Readiness;
use crate::plan::codes::KUBELET_CONFIG_UNKNOWN;
use crate::plan::risks::safe_sequence;
use crate::plan::{Reader, Situation, Values};
use crate::source::{Layer, Origin, Tree, pointer_keys, to_yaml};

pub struct Running {
    pub values: Values,
    /// A config file with which the kubelet would start as it runs now.
    pub config: String,
}

/// `on_disk` is what `args` and the files give, and `file` the main one. `None` unless the kubelet reports otherwise.
pub fn read(site: &Site, args: &[Arg], on_disk: &Values, file: Option<&Tree>) -> Option<Running> {
    let reader = site.reader(Kubelet);
    // The kubelet leaves these out of its answer only when they are empty.
    let mut reported = json!({"evictionHard": {}, "enforceNodeAllocatable": []});
    json_patch::merge(&mut reported, site.machine.running_config.as_ref()?);
    let config = Some(Tree::from_json(&reported, &Origin::of(Layer::Kubeadm)));
    let running = reader.read(Launch { args: args.to_vec(), config, ..Launch::default() });

    let (mut values, mut config) = (on_disk.clone(), file.map(Tree::to_json).unwrap_or_default());
    for name in running.differing(on_disk).filter(|name| !is_kubelets_own(reader, name, &running, on_disk)) {
        match running.get(name) {
            Some(value) => values.0.insert(name.to_owned(), value.clone()),
            None => values.0.remove(name),
        };
        let field = pointer_keys(name).next()?;
        config[&field] = reported[&field].clone();
    }
    json_patch::merge(
        &mut config,
        &json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}),
    );
    config.as_object_mut()?.retain(|_, value| !value.is_null());
    (values != *on_disk).then(|| Running { values, config: to_yaml(&config) })
}

/// Whether the kubelet itself made this difference, as it filled in its configuration.
fn is_kubelets_own(reader: Reader, name: &str, running: &Values, on_disk: &Values) -> bool {
    let (facts, text) = (reader.facts(), running.text(name).unwrap_or_default());
    let is_filled_in = match name {
        "/tlsCertFile" => text.ends_with("/kubelet.crt"),
        "/tlsPrivateKeyFile" => text.ends_with("/kubelet.key"),
        "/nodeStatusReportFrequency" => text == running.text("/nodeStatusUpdateFrequency").unwrap_or("10s"),
        "/serializeImagePulls" => running.get("/maxParallelImagePulls").is_some(),
        // These two get a default only behind a gate.
        "/crashLoopBackOff/maxContainerRestartPeriod" => text == "5m0s",
        "/imagePullCredentialsVerificationPolicy" => text == "NeverVerifyPreloadedImages",
        // A switch with no default, such as `enableSystemLogQuery`, is reported as off.
        _ => Some(facts.config_defaults.get(name).unwrap_or(&json!(false))) == running.get(name),
    };
    let is_replaced =
        ["/kubeReserved/cpu", "/systemReserved/cpu"].contains(&name) && running.get("/reservedSystemCPUs").is_some();
    let field = name.strip_prefix('/').and_then(|rest| rest.split('/').next());
    (is_filled_in && on_disk.get(name).is_none())
        || is_replaced
        || running.items(name).contains(&"<masked>")
        || field.is_none_or(|field| facts.field(&format!("/{field}")).is_none())
}

/// For a kubelet that is older than its config file, and did not say what it runs with.
pub fn unknown(site: &Site, at: Situation) -> Option<Finding> {
    let machine = site.machine;
    // An interrupted change was judged when it began, and has saved the earlier file.
    if machine.running_config.is_some() || machine.has_saved_files() || !machine.has_newer_kubelet_config() {
        return None;
    }
    // A node that is cut off from the API must not be kept from its repair.
    let reports = at.readiness(site.node) != Readiness::Silent;
    let severity = if reports { Severity::Warning } else { Severity::Note };
    let message = "the kubelet's config was edited after it started, and it does not say what it runs with";
    let finding = KUBELET_CONFIG_UNKNOWN.finding(severity, &Origin::default(), message).component(Kubelet);
    Some(finding.help(safe_sequence(&KUBELET_CONFIG_UNKNOWN)))
}
