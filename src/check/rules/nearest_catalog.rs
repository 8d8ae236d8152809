//! A version of which the catalog is not sure.

use super::*;

pub static NEAREST_CATALOG: Code = Code {
    name: "nearest-catalog",
    summary: "the version is judged by the nearest catalog",
    details: "The catalog does not reach to this release. A flag, gate or field that it does not know may be new, \
              and is only a warning, unless it is one slip from a known name. `burgee catalog learn` reads the real \
              programs.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.99.0\n",
};

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    let (version, series) = (resolved.version, resolved.version.series());
    let kubernetes = Component::ALL.into_iter().filter(|component| *component != Component::Etcd);
    let mut all = kubernetes.map(|component| resolved.catalogs.component(component, version));
    let Some(unsure) = all.find(|facts| !facts.is_complete(Topic::Flag, version)) else { return };
    if series < unsure.minor {
        let message = format!("Kubernetes {series} is older than the catalog, so that of {} is used", unsure.minor);
        let help = "only what does not depend on the release is checked; `--kubernetes` judges by a newer one";
        return findings.push(NEAREST_CATALOG.note(&resolved.version_origin, message).help(help));
    }
    let basis = format!("the nearest catalog is that of {}", unsure.minor);
    let message = format!("Kubernetes {series}: {basis}, so names that may be new are only warnings");
    let help = "`burgee catalog learn` reads the real programs of this version";
    findings.push(NEAREST_CATALOG.note(&resolved.version_origin, message).help(help));
}
