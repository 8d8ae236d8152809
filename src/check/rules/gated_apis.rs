//! Feature gates whose API is off by default, and must be turned on beside them.

use super::*;

/// Its admission plugin waits for the API, and so blocks every write.
const MUTATING_POLICY: &str = "MutatingAdmissionPolicy";

/// A gate, the APIs of which it needs one, and how grave the lack is: without an error the server runs, but not the
/// feature.
const APIS: &[Row<&str, (&str, Severity)>] = &[
    row(MUTATING_POLICY, ("admissionregistration.k8s.io/v1alpha1", Severity::Error)).since(32).until(33),
    row(MUTATING_POLICY, ("admissionregistration.k8s.io/v1beta1", Severity::Error)).since(34).until(35),
    row("MultiCIDRServiceAllocator", ("networking.k8s.io/v1beta1", Severity::Error)).since(31).until(32),
    row("DynamicResourceAllocation", ("resource.k8s.io/v1alpha3", Severity::Warning)).since(31).until(31),
    row("DynamicResourceAllocation", ("resource.k8s.io/v1beta1", Severity::Warning)).since(32).until(33),
    row("VolumeAttributesClass", ("storage.k8s.io/v1beta1", Severity::Warning)).since(31).until(33),
    row("ClusterTrustBundle", ("certificates.k8s.io/v1alpha1", Severity::Warning)).until(32),
    row("ClusterTrustBundle", ("certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1", Severity::Warning))
        .since(33)
        .until(36),
    row("PodCertificateRequest", ("certificates.k8s.io/v1alpha1", Severity::Warning)).until(34),
    row("PodCertificateRequest", ("certificates.k8s.io/v1beta1", Severity::Warning)).since(35).until(36),
    row("CoordinatedLeaderElection", ("coordination.k8s.io/v1beta1", Severity::Warning)).since(33).until(36),
    row("StorageVersionMigrator", ("storagemigration.k8s.io/v1alpha1", Severity::Warning)).until(34),
    row("StorageVersionMigrator", ("storagemigration.k8s.io/v1beta1", Severity::Warning)).since(35).until(36),
    row("GenericWorkload", ("scheduling.k8s.io/v1alpha1", Severity::Warning)).since(35).until(35),
    row("GenericWorkload", ("scheduling.k8s.io/v1alpha2", Severity::Warning)).since(36).until(36),
    row("GenericWorkload", ("scheduling.k8s.io/v1beta1", Severity::Warning)).since(37).until(37),
    row("EvictionRequestAPI", ("lifecycle.k8s.io/v1alpha1", Severity::Warning)).until(37),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::ApiServer || subject.gates.is_empty() {
        return;
    }
    for row in APIS.iter().filter(|row| row.holds(subject)) {
        let (apis, severity) = row.demand;
        findings.extend(judge(subject, row.about, apis, severity));
    }
}

fn judge(subject: &Subject, name: &'static str, apis: &str, severity: Severity) -> Option<Finding> {
    let gate = Gate(name).passing(subject)?;
    // Whoever turns on a whole stage of gates does not mean each of their features.
    if severity != Severity::Error && !subject.gates.iter().any(|switch| switch.name == name) {
        return None;
    }
    if name == MUTATING_POLICY {
        IsNot("disable-admission-plugins", MUTATING_POLICY).passing(subject)?;
    }
    subject.value("runtime-config")?;
    // A key that is refused may be meant as this API.
    if apis.split(' ').any(|api| runtime_config::turns_on(subject, api)) || !runtime_config::faults(subject).is_empty()
    {
        return None;
    }
    let api = apis.split(' ').next()?;
    let message = format!("the feature gate `{name}` needs the API `{api}`");
    Some(gate.finding(&NEEDS_GATE, severity, message).help(format!("add `{api}=true` to `runtime-config`")))
}
