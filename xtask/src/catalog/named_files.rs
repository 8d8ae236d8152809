//! The fields of the files that flags name, from the Go types that the components decode them into.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use burgee::catalog::Component::{self, ApiServer, ControllerManager, Kubelet};
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Basis, Evidence, Field, FieldType, Topic, Version};

use super::go::{Runtime, Type};
use super::process::{Stream, isolated, memory_at_first_write};
use super::schemas::describe;

/// A Go type as it is registered with a decoder, which the type itself does not tell.
pub struct Kind {
    reader: Component,
    /// The import paths under which each API version has had a package.
    pub packages: &'static [&'static str],
    pub go_type: &'static str,
    group: &'static str,
    /// A minor accepts those of them for which it has the type.
    pub versions: &'static [&'static str],
    name: &'static str,
}

type Words = &'static [&'static str];

const fn kind(packages: Words, go_type: &'static str, group: &'static str, versions: Words) -> Kind {
    Kind { reader: ApiServer, packages, go_type, group, versions, name: go_type }
}

impl Kind {
    const fn called(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    const fn read_by(self, reader: Component) -> Self {
        Self { reader, ..self }
    }

    /// As `Facts::field_key` has it.
    pub fn name_in(&self, version: &str) -> String {
        let dot = if self.group.is_empty() { "" } else { "." };
        format!("{version}{dot}{}/{}", self.group, self.name)
    }

    fn is(&self, found: &Type, version: &str) -> bool {
        // Older binaries have `vendor` before the import path.
        let is_in = |package: &str| self.packages.iter().any(|root| package.ends_with(*root));
        found.name().split_once('.') == Some((version, self.go_type))
            && found.package().strip_suffix(version).is_some_and(is_in)
    }
}

const EVERY: Words = &["v1alpha1", "v1beta1", "v1"];
const UNSTABLE: Words = &["v1alpha1", "v1beta1"];
const ALPHA: Words = &["v1alpha1"];
const V1: Words = &["v1"];

const CONFIG: &str = "apiserver.config.k8s.io";
const OLD_CONFIG: &str = "apiserver.k8s.io";

const SERVER: Words = &["k8s.io/apiserver/pkg/apis/apiserver/"];
const ENCRYPTION: Words = &["k8s.io/apiserver/pkg/apis/apiserver/", "k8s.io/apiserver/pkg/apis/config/"];
const AUDIT: Words = &["k8s.io/apiserver/pkg/apis/audit/"];
const POD_SECURITY: Words = &["k8s.io/pod-security-admission/admission/api/"];
const QUOTA: Words = &[
    "k8s.io/apiserver/pkg/admission/plugin/resourcequota/apis/resourcequota/",
    "k8s.io/kubernetes/plugin/pkg/admission/resourcequota/apis/resourcequota/",
];
const WEBHOOKS: Words = &["k8s.io/apiserver/pkg/admission/plugin/webhook/config/apis/webhookadmission/"];
const POLICIES: Words = &["k8s.io/apiserver/pkg/admission/plugin/policy/config/apis/policyconfig/"];
const EVENT_RATE: Words = &["k8s.io/kubernetes/plugin/pkg/admission/eventratelimit/apis/eventratelimit/"];
const TOLERATIONS: Words =
    &["k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction/apis/podtolerationrestriction/"];
const MIGRATION: Words = &["k8s.io/controller-manager/config/"];

pub static KINDS: [Kind; 22] = [
    kind(AUDIT, "Policy", "audit.k8s.io", EVERY),
    kind(ENCRYPTION, "EncryptionConfiguration", CONFIG, V1),
    kind(ENCRYPTION, "EncryptionConfiguration", "", V1).called("EncryptionConfig"),
    kind(SERVER, "AuthenticationConfiguration", CONFIG, EVERY),
    kind(SERVER, "AuthorizationConfiguration", CONFIG, EVERY),
    kind(SERVER, "TracingConfiguration", CONFIG, EVERY),
    kind(SERVER, "EgressSelectorConfiguration", OLD_CONFIG, UNSTABLE),
    kind(SERVER, "AdmissionConfiguration", OLD_CONFIG, ALPHA),
    kind(SERVER, "AdmissionConfiguration", CONFIG, V1),
    kind(POD_SECURITY, "PodSecurityConfiguration", "pod-security.admission.config.k8s.io", EVERY),
    kind(QUOTA, "Configuration", "resourcequota.admission.k8s.io", UNSTABLE),
    kind(QUOTA, "Configuration", CONFIG, V1).called("ResourceQuotaConfiguration"),
    kind(WEBHOOKS, "WebhookAdmission", CONFIG, ALPHA),
    kind(WEBHOOKS, "WebhookAdmission", CONFIG, V1).called("WebhookAdmissionConfiguration"),
    kind(POLICIES, "ValidatingAdmissionPolicyConfiguration", CONFIG, V1),
    kind(POLICIES, "MutatingAdmissionPolicyConfiguration", CONFIG, V1),
    kind(EVENT_RATE, "Configuration", "eventratelimit.admission.k8s.io", ALPHA),
    kind(TOLERATIONS, "Configuration", "podtolerationrestriction.admission.k8s.io", ALPHA),
    kind(&["k8s.io/client-go/tools/clientcmd/api/"], "Config", "", V1),
    kind(MIGRATION, "LeaderMigrationConfiguration", "controllermanager.config.k8s.io", EVERY)
        .read_by(ControllerManager),
    kind(&["k8s.io/kubelet/config/"], "CredentialProviderConfig", "kubelet.config.k8s.io", EVERY).read_by(Kubelet),
    kind(&["k8s.io/api/core/"], "Pod", "", V1).read_by(Kubelet),
];

/// No static pod can use these, and their many fields would slow the reading of every named file.
const NOT_DESCRIBED: [&str; 2] = ["v1/Pod/status", "v1/Pod/spec/ephemeralContainers/*"];

/// From the components in a release's folder.
pub fn extract(version: Version, folder: &Path) -> Result<Snapshot> {
    let mut fields = BTreeMap::new();
    for reader in [ApiServer, ControllerManager, Kubelet] {
        let command = isolated(&folder.join(reader.name()), ["--help"]);
        let runtime = Runtime::new(memory_at_first_write(command, Stream::Stdout)?)?;
        let structs = runtime.structs();
        for kind in KINDS.iter().filter(|kind| kind.reader == reader) {
            for api in kind.versions {
                if let Some(found) = structs.iter().find(|found| kind.is(found, api)) {
                    describe(*found, kind.name_in(api), &mut fields)?;
                }
            }
        }
    }
    for always in ["v1.audit.k8s.io/Policy", "v1/Pod"] {
        ensure!(fields.contains_key(always), "the type of {always} was not found");
    }
    let mut snapshot = Snapshot::new(Basis::Ran(version));
    for (name, detail) in pruned(fields) {
        snapshot.add(Topic::Field, &name, Evidence::Ran, detail);
    }
    Ok(snapshot)
}

pub fn pruned(mut fields: BTreeMap<String, String>) -> BTreeMap<String, String> {
    for name in NOT_DESCRIBED {
        let below = format!("{name}/");
        fields.retain(|other, _| !other.starts_with(&below));
        if let Some(detail) = fields.get_mut(name) {
            *detail = Field::detail(FieldType::Any, false);
        }
    }
    fields
}
