//! What a static pod asks of the API, which it must be able to run without.

use super::INVALID_STATIC_POD;
use crate::check::named::NamedFile;
use crate::check::named::values::{given, items, key_of};
use crate::finding::Finding;
use crate::source::{Origin, Tree};

const GATE: &str = "PreventStaticPodAPIReferences";

/// Each list holds the keys that refer to an object, at one level of a pod.
const IN_SPEC: &str = "serviceAccountName serviceAccount imagePullSecrets resourceClaims";
const IN_VOLUME: &str = "azureFile configMap csi ephemeral glusterfs persistentVolumeClaim secret";
const IN_PROJECTION: &str = "clusterTrustBundle configMap podCertificate secret serviceAccountToken";
const IN_VARIABLE: &str = "configMapKeyRef configMapRef secretKeyRef secretRef";

pub fn check(file: &NamedFile, spec: &Tree, containers: &[&Tree], findings: &mut Vec<Finding>) {
    let mut found: Vec<(&str, &Origin)> = Vec::new();
    found.extend(keys_among(spec, IN_SPEC));
    // The second is an older name of the first.
    if given(spec, "serviceAccountName").is_some() {
        found.retain(|(key, _)| *key != "serviceAccount");
    }
    for volume in items(spec, "volumes") {
        found.extend(keys_among(volume, IN_VOLUME));
        found.extend(volume.items_at("/projected/sources").iter().flat_map(|source| keys_among(source, IN_PROJECTION)));
    }
    for container in containers {
        let sources = items(container, "env").iter().filter_map(|variable| variable.get("valueFrom"));
        found.extend(sources.chain(items(container, "envFrom")).flat_map(|source| keys_among(source, IN_VARIABLE)));
    }
    let is_refused = file.gate(GATE).unwrap_or(file.subject.minor() >= 34);
    for (key, at) in found {
        let finding = if is_refused {
            INVALID_STATIC_POD.error(at, format!("from 1.34 the kubelet refuses a static pod that has `{key}`"))
        } else {
            let message = format!("a static pod cannot use `{key}`: the API will not show it, and 1.34 refuses it");
            INVALID_STATIC_POD.warning(at, message)
        };
        findings.push(finding.setting(key).help("take it out, and give the pod the node's files through a `hostPath`"));
    }
}

fn keys_among<'t>(map: &'t Tree, keys: &'static str) -> Vec<(&'static str, &'t Origin)> {
    keys.split(' ').filter(|key| given(map, key).is_some()).map(|key| (key, key_of(map, key))).collect()
}
