//! The plugins that call admission webhooks, and those that run admission policies.

use crate::check::named::values::{key_of, require, text};
use crate::check::named::{NamedFile, UnknownFields, kubeconfig};
use crate::check::rules::INVALID_FORMAT;
use crate::finding::Finding;
use crate::source::Tree;

/// With them, the kubeconfig became optional and the decoder strict, and v1alpha1 went.
const MANIFESTS_SINCE: u32 = 36;
const KUBECONFIG: &str = "kubeConfigFile";
const MANIFESTS: &str = "staticManifestsDir";

pub fn check(file: &NamedFile, mut config: Tree, findings: &mut Vec<Finding>) {
    let (kind, is_early) = ("WebhookAdmissionConfiguration", file.subject.minor() < MANIFESTS_SINCE);
    if is_early {
        file.renew_header(&mut config, &["apiserver.config.k8s.io/v1alpha1"], "WebhookAdmission", kind);
    }
    let unknown = UnknownFields::refused_since(MANIFESTS_SINCE, file);
    let Some(config) = file.decode_tree(config, kind, unknown, findings) else { return };
    if is_early {
        require(&config, "this plugin", KUBECONFIG, "/etc/kubernetes/admission/kubeconfig", findings);
    }
    if let Some(path) = whole_path(&config, KUBECONFIG, findings)
        && let Some(own) = file.open(path, key_of(&config, KUBECONFIG), findings)
    {
        kubeconfig::check_credentials(&own, findings);
    }
    manifests(file, &config, findings);
}

pub fn mutating_policies(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    policies(file, config, "MutatingAdmissionPolicyConfiguration", findings);
}

pub fn validating_policies(file: &NamedFile, config: Tree, findings: &mut Vec<Finding>) {
    policies(file, config, "ValidatingAdmissionPolicyConfiguration", findings);
}

fn policies(file: &NamedFile, config: Tree, kind: &str, findings: &mut Vec<Finding>) {
    if let Some(config) = file.decode_tree(config, kind, UnknownFields::Refused, findings) {
        manifests(file, &config, findings);
    }
}

fn manifests(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    let Some(folder) = whole_path(config, MANIFESTS, findings) else { return };
    let at = key_of(config, MANIFESTS);
    file.needs_gate("ManifestBasedAdmissionControlConfig", "`staticManifestsDir`", at, findings);
    file.must_be_mounted(folder, at, findings);
}

fn whole_path<'t>(config: &'t Tree, key: &str, findings: &mut Vec<Finding>) -> Option<&'t str> {
    let path = text(config, key)?;
    if path.starts_with('/') {
        return Some(path);
    }
    let finding = INVALID_FORMAT.error(key_of(config, key), format!("`{key}` takes no relative path"));
    findings.push(finding.setting(key).help("write the whole path, from `/`"));
    None
}
