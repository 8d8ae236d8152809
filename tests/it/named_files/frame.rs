//! What holds for every kind of named file.

use burgee::source::unknown;

use super::{Case, FOLDER, assert_rows};
use crate::support::Folder;

const HEADER: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\n";

fn policy(text: &str) -> Case {
    Case::new("audit-policy-file", text).flag("audit-log-path", "'-'")
}

/// The rules are on line 3.
fn rules(rules: &str) -> Case {
    policy(&format!("{HEADER}rules: {rules}\n"))
}

#[test]
fn a_file_is_read_as_its_component_reads_it() {
    let good = format!("{HEADER}rules: [{{level: None}}]\n");
    let json = r#"{"apiVersion": "audit.k8s.io\/v1", "kind": "Policy", "rules": [{"level": "None"}]}"#;
    assert_rows([
        (policy(&good), ""),
        (policy(&format!("\u{feff}# Mine.\n---\n{good}---\n").replace('\n', "\r\n")), ""),
        (policy(json), ""),
        (policy("{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}"), "error malformed main:1"),
        (policy(&format!("{good}---\n{good}")), "error ignored-setting main:5"),
        (policy(&format!("{good}rules: [{{level: Metadata}}]")), "error duplicate-key main:4"),
        (policy(&format!("{good}kind: Policy")), "warning duplicate-key main:4"),
        (policy(""), "error wrong-kind main:1"),
        (policy("# Later.\n"), "error wrong-kind main:1"),
        (policy(&good.replace("Policy", "Pod")), "error wrong-kind main:2"),
        (rules("[{level: None]"), "error malformed main:3"),
    ]);
}

#[test]
fn one_mistake_is_one_finding() {
    assert_rows([
        (rules("[{levle: None}]"), "error unknown-field main:3"),
        (rules("[{verbs: [get]}]\nlevel: None"), "error unknown-field main:4"),
        (rules("[{level: [None]}]"), "error wrong-type main:3"),
        (rules("{level: None}"), "error wrong-type main:3"),
        (rules("[{level: None, verb: [get]}, {level: Metadata}]"), "error unknown-field main:3"),
    ]);
}

#[test]
fn an_unknown_part_is_not_judged_but_the_rest_is() {
    let mark = unknown::mark("a variable");
    assert_rows([
        (rules(&mark), ""),
        (rules(&format!("[{{level: {mark}}}]")), ""),
        (rules(&format!("[{{{mark}: None}}]")), ""),
        (rules(&format!("[{{level: None, users: {mark}}}, {{level: Metadata}}]")), ""),
        (rules(&format!("[{{level: Non, users: {mark}}}]")), "error invalid-choice main:3"),
        (rules(&format!("\n{mark}\n- level: None\n  verbs: [get]")), "note file-not-seen cluster.yaml:9"),
    ]);
}

#[test]
fn each_flag_has_at_most_one_note_for_files_that_cannot_be_seen() {
    let admission = |first: &str| {
        let plugins = format!("- {{name: PodSecurity, path: {first}}}\n- {{name: ResourceQuota, path: b}}\n");
        let text = format!("apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n{plugins}");
        Case::new("admission-control-config-file", &text)
    };
    assert_rows([
        (
            Case::new("tracing-config-file", "").flag("tracing-config-file", &format!("{FOLDER}/other")),
            "note file-not-seen cluster.yaml:9",
        ),
        (admission("a"), "note file-not-seen main:4"),
        (admission("/srv/a"), "error file-not-mounted main:4, note file-not-seen main:5"),
        (
            Case::new("authentication-token-webhook-config-file", "")
                .flag("authentication-token-webhook-config-file", "/etc/kubernetes/admin.conf"),
            "",
        ),
    ]);
}

#[test]
fn a_file_that_its_flag_does_not_use_is_not_opened() {
    let case = Case::new("leader-migration-config", "nonsense").component("kube-controller-manager");
    let is_judged = |case: Case| case.found().contains(&"error wrong-kind main:1".to_owned());
    assert!(!is_judged(case.clone()));
    assert!(is_judged(case.flag("enable-leader-migration", "true")));
}

#[test]
fn a_file_that_is_not_mounted_gets_no_note_too() {
    let with = |kind: &str| {
        let text = format!(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\napiServer:\n  \
             extraArgs: [{{name: tracing-config-file, value: /srv/a}}]\n  \
             extraVolumes: [{{name: a, hostPath: /srv/a, mountPath: /srv/a, pathType: {kind}}}]\n"
        );
        Folder::new().with("in.yaml", text).findings("in.yaml")
    };
    assert_eq!(with("Directory"), ["error file-not-mounted 5"]);
    assert_eq!(with("File"), ["note file-not-seen 5"]);
}
