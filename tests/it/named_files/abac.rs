//! The file of `authorization-policy-file`.

use super::{Case, assert_rows};

const HEADER: &str = r#""apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy""#;
const SOUND: &str = r#""user": "ann", "namespace": "*", "resource": "pods", "readonly": true"#;

fn policy(text: &str) -> Case {
    Case::new("authorization-policy-file", text).flag("authorization-mode", "[Node, RBAC, ABAC]")
}

fn line(spec: &str) -> String {
    format!("{{{HEADER}, \"spec\": {{{spec}}}}}\n")
}

#[test]
fn each_line_is_one_rule() {
    let sound = line(SOUND);
    assert_rows([
        (policy(&format!("# Readers\r\n\r\n{sound}{sound}")), ""),
        (policy(&format!("\u{feff}{sound}")), ""),
        (policy("{\"user\": \"ann\"}\nuser: bob\n"), ""),
        (policy(&format!("{sound}{}", sound.replace(", ", ",\n"))), "error malformed main:2"),
        (policy(&sound.replace('\n', ",\n")), "error malformed main:1"),
        (policy(&sound.replace("v1beta1", "v1")), "error wrong-kind main:1"),
        (policy(&sound.replace("true", "\"true\"")), "error wrong-type main:1"),
    ]);
}

#[test]
fn a_rule_that_allows_more_or_less_than_it_says_is_reported() {
    assert_rows([
        (policy(&line(&SOUND.replace("readonly", "readOnly"))), "error unknown-field main:1"),
        (policy(&format!("{{\"spec\": {{{SOUND}}}}}\n")), "error unknown-field main:1"),
        (policy(&format!("---\n{}", line(SOUND))), "warning allows-everyone main:1"),
        (policy("\u{feff}# Readers\n"), "warning allows-everyone main:1"),
        (policy(&line(r#""resource": "pods""#)), "error never-matches main:1"),
        (policy(&line(r#""user": "ann", "namespace": "*""#)), "error never-matches main:1"),
        (policy(&line(r#""user": "ann", "resource": "pods/log""#)), "error never-matches main:1"),
        (policy(&line(r#""user": "*", "group": "dev", "resource": "*""#)), "error ignored-setting main:1"),
        (policy(&line(r#""user": "*", "nonResourcePath": "/version""#)), ""),
    ]);
}
