//! Properties that are deprecated, removed or never used.

use super::codes::{DEPRECATED_PROPERTY, ENGINE_IGNORES};
use super::engine::{Choice, Run};
use super::flags::Flags;
use super::schema::{map_of, property, text};
use crate::finding::{Finding, Severity};
use crate::kubeadm::Arg;
use crate::model::Target;
use crate::source::Tree;

/// A property of `kubernetesConfig` that stands for a flag.
pub struct Old {
    pub name: &'static str,
    target: Target,
    flag: &'static str,
}

const fn old(name: &'static str, target: Target, flag: &'static str) -> Old {
    Old { name, target, flag }
}

/// Gone from acs-engine v0.12.0 on.
pub const REMOVED: [Old; 6] = [
    old("nodeStatusUpdateFrequency", Target::KUBELET, "node-status-update-frequency"),
    old("hardEvictionThreshold", Target::KUBELET, "eviction-hard"),
    old("nonMasqueradeCidr", Target::KUBELET, "non-masquerade-cidr"),
    old("ctrlMgrNodeMonitorGracePeriod", Target::CONTROLLER_MANAGER, "node-monitor-grace-period"),
    old("ctrlMgrPodEvictionTimeout", Target::CONTROLLER_MANAGER, "pod-eviction-timeout"),
    old("ctrlMgrRouteReconciliationPeriod", Target::CONTROLLER_MANAGER, "route-reconciliation-period"),
];

/// Accepted, and never passed on.
pub const UNUSED: [Old; 3] = [
    old("maxPods", Target::KUBELET, "max-pods"),
    old("gcHighThreshold", Target::KUBELET, "image-gc-high-threshold"),
    old("gcLowThreshold", Target::KUBELET, "image-gc-low-threshold"),
];

const PSP_ADDON: &str = "use the `pod-security-policy` entry in `addons`";

/// A property, the value that is deprecated if not all are, and the replacement.
type Deprecation = (&'static str, Option<&'static str>, &'static str);

const IN_BOTH: [Deprecation; 2] = [
    ("dockerEngineVersion", None, "it is ignored; aks-engine has `mobyVersion`"),
    ("networkPolicy", Some("none"), "write `\"networkPlugin\": \"kubenet\"`"),
];

const IN_AKS: [Deprecation; 4] = [
    ("enablePodSecurityPolicy", None, PSP_ADDON),
    ("podSecurityPolicyConfig", None, PSP_ADDON),
    ("networkPlugin", Some("flannel"), "a new cluster needs `azure` or `kubenet`"),
    ("containerRuntime", Some("kata-containers"), "write `containerd`"),
];

const ON_AKS_PROFILES: [Deprecation; 4] = [
    ("distro", Some("aks"), "write `aks-ubuntu-16.04`"),
    ("distro", Some("aks-docker-engine"), "write `aks-ubuntu-16.04`"),
    ("distro", Some("aks-1804"), "write `aks-ubuntu-18.04`"),
    ("scaleSetPriority", Some("Low"), "write `Spot`"),
];

const AKS_ADDONS: [(&str, &str); 5] = [
    ("azure-cni-networkmonitor", "take it out"),
    ("flannel", "use the `azure` or `kubenet` network plugin"),
    ("keyvault-flexvolume", "use the `csi-secrets-store` add-on"),
    ("kubernetes-dashboard", "install the dashboard yourself"),
    ("rescheduler", "take it out"),
];

impl Old {
    /// The flag that the property was meant to set. The engine reads a zero as no value.
    pub fn arg(&self, config: &Tree, target: Target) -> Option<Arg> {
        let value = text(config, self.name).filter(|value| self.target == target && *value != "0")?;
        Some(Arg::new(self.flag, value, property(config, self.name)?.origin.clone().via(self.name)))
    }

    fn finish(&self, finding: Finding, arg: &Arg) -> Finding {
        let help = format!("write `\"--{}\": \"{}\"` in `{}`", self.flag, arg.text(), map_of(self.target));
        self.target.mark(finding.setting(self.flag).help(help))
    }
}

/// `kubelets` are the flags of the nodes that this `kubernetesConfig` is for.
pub fn check_config(choice: &Choice, config: &Tree, kubelets: &[&Flags], findings: &mut Vec<Finding>) {
    for old in &REMOVED {
        let Some(arg) = old.arg(config, old.target) else { continue };
        let severity = if choice.run.is_aks() { Severity::Error } else { Severity::Warning };
        let message = format!("`{}` was removed: acs-engine from v0.12.0 and aks-engine refuse it", old.name);
        findings.push(old.finish(DEPRECATED_PROPERTY.finding(severity, &arg.origin, message), &arg));
    }
    findings.extend(UNUSED.iter().filter_map(|old| unused(choice, old, config, kubelets)));
    findings.extend(deprecated(config, &IN_BOTH));
    if choice.run.is_aks() {
        findings.extend(deprecated(config, &IN_AKS));
    }
}

/// Nothing is said where the value runs anyway: the engine writes these properties into the model that it saves.
fn unused(choice: &Choice, old: &Old, config: &Tree, kubelets: &[&Flags]) -> Option<Finding> {
    let arg = old.arg(config, old.target)?;
    let running: Vec<&Arg> = kubelets.iter().filter_map(|flags| flags.get(old.flag)).collect();
    let is_saved_default = matches!((old.name, arg.text()), ("gcHighThreshold", "85") | ("gcLowThreshold", "80"));
    if is_saved_default || running.iter().any(|it| it.value == arg.value) {
        return None;
    }
    let message = format!("`{}` is not used: the kubelet's `{}` is {}", old.name, old.flag, running.first()?.text());
    let finding = match old.name == "maxPods" && !(choice.is_sure && choice.run.is_aks()) {
        true => {
            ENGINE_IGNORES.warning(&arg.origin, format!("{message}, unless this is for acs-engine before about v0.16"))
        }
        false => ENGINE_IGNORES.error(&arg.origin, message),
    };
    Some(old.finish(finding, &arg))
}

pub fn check_profiles_and_addons(run: &Run, findings: &mut Vec<Finding>) {
    if !run.is_aks() {
        return;
    }
    findings.extend(run.model.profiles.iter().flat_map(|profile| deprecated(&profile.tree, &ON_AKS_PROFILES)));
    for addon in run.model.config.items_at("/addons") {
        let is_it =
            |(name, _): &&(&str, &str)| text(addon, "name") == Some(name) && run.model.addon(name) == Some(true);
        if let Some(((name, help), entry)) = AKS_ADDONS.iter().find(is_it).zip(property(addon, "name")) {
            let message = format!("the add-on `{name}` is deprecated");
            findings.push(DEPRECATED_PROPERTY.warning(&entry.origin, message).setting(*name).help(*help));
        }
    }
}

fn deprecated(object: &Tree, table: &[Deprecation]) -> impl Iterator<Item = Finding> {
    table.iter().filter_map(|&(name, value, help)| {
        let entry = property(object, name).filter(|entry| entry.value.text() != Some(""))?;
        let message = match value {
            None => format!("`{name}` is deprecated"),
            Some(value) if entry.value.text() == Some(value) => format!("`{value}` as `{name}` is deprecated"),
            Some(_) => return None,
        };
        Some(DEPRECATED_PROPERTY.warning(&entry.origin, message).setting(name).help(help))
    })
}
