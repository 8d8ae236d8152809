//! Valid files for flags to name, so that a trial is decided by its settings and never by a file's content.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::jail::{inside, write};

/// Below a folder that kubeadm mounts into the API server and the controller manager.
pub const MOUNTED: &str = "/etc/kubernetes/pki/extra";
pub const NOT_MOUNTED: &str = "/etc/extra";

const WRITTEN: [(&str, &str); 9] = [
    ("audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]"),
    ("tokens.csv", "trial-token,admin,1,system:masters"),
    (
        "abac.json",
        r#"{"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"user": "a", "resource": "*"}}"#,
    ),
    (
        "authz.yaml",
        "apiVersion: apiserver.config.k8s.io/v1alpha1\nkind: AuthorizationConfiguration\n\
         authorizers: [{type: Node, name: node}, {type: RBAC, name: rbac}]",
    ),
    ("authn.yaml", "apiVersion: apiserver.config.k8s.io/v1alpha1\nkind: AuthenticationConfiguration\njwt: []"),
    (
        "encryption.yaml",
        "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n\
         resources: [{resources: [secrets], providers: [{identity: {}}]}]",
    ),
    ("admission.yaml", "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins: []"),
    (
        "webhook.conf",
        "apiVersion: v1\nkind: Config\nclusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]\n\
         users: [{name: a}]\ncontexts: [{name: a, context: {cluster: a, user: a}}]\ncurrent-context: a",
    ),
    (
        "scheduler.yaml",
        "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n\
         clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}",
    ),
];

/// The sample that suits a flag, by the end of the flag's name.
pub fn for_flag(flag: &str) -> Option<&'static str> {
    const SUITS: [(&str, &str); 12] = [
        ("audit-policy-file", "audit.yaml"),
        ("token-auth-file", "tokens.csv"),
        ("authorization-policy-file", "abac.json"),
        ("authorization-config", "authz.yaml"),
        ("authentication-config", "authn.yaml"),
        ("encryption-provider-config", "encryption.yaml"),
        ("admission-control-config-file", "admission.yaml"),
        ("webhook-config-file", "webhook.conf"),
        ("oidc-ca-file", "ca.crt"),
        ("certificate-authority", "ca.crt"),
        ("client-ca-file", "ca.crt"),
        ("root-ca-file", "ca.crt"),
    ];
    SUITS.into_iter().find(|(ending, _)| flag.ends_with(ending)).map(|(_, sample)| sample)
}

/// Puts every sample in both folders of a root that already has kubeadm's certificates.
pub fn place(root: &Path) -> Result<()> {
    for folder in [MOUNTED, NOT_MOUNTED].map(|folder| inside(root, folder)) {
        for (name, content) in WRITTEN {
            write(&folder.join(name), content)?;
        }
        for name in ["ca.crt", "ca.key", "apiserver.crt", "apiserver.key"] {
            fs::copy(root.join("etc/kubernetes/pki").join(name), folder.join(name))?;
        }
    }
    Ok(())
}
