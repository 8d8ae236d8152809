//! The risks to access and to the audit log, by flag and by file, on nodes and between two cluster files.

use burgee::plan::against;

use super::*;

const AUTHORIZATION: &str = "authorization-config: {$file: f}";
const AUTHENTICATION: &str = "authentication-config: {$file: f}";
const OIDC: &str = "oidc-issuer-url: 'https://a.example.com', oidc-client-id: k8s";
const AUDIT: &str = "audit-policy-file: {$file: f}, audit-log-path: '-'";

/// The API server's flags, and the content of the local file `f`. It is also placed where `/in/f` leads.
fn server(flags: &str, content: &str) -> Resolved {
    let fixed = "volumes: [{name: in, hostPath: /etc/out, mountPath: /in}], files: [{from: f, to: /etc/out/f}], ";
    let fixed = if flags.contains("/in/f") { fixed } else { "" };
    let settings = format!("pools: null\ncomponents: {{kube-apiserver: {{{fixed}flags: {{{flags}}}}}}}");
    file_with(&settings, &MemoryFiles::default().with("f", content))
}

fn authorizers(types: &[&str]) -> String {
    let items: Vec<String> =
        types.iter().map(|it| format!("- {{type: {it}, name: {}}}\n", it.to_lowercase())).collect();
    format!(
        "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration\nauthorizers:\n{}",
        items.concat()
    )
}

fn issuer(host: &str, audience: &str) -> String {
    format!(
        "apiVersion: apiserver.config.k8s.io/v1beta1\nkind: AuthenticationConfiguration\njwt:\n\
         - issuer: {{url: 'https://{host}.example.com', audiences: [{audience}]}}\n  \
         claimMappings: {{username: {{claim: sub, prefix: 'oidc:'}}}}\n"
    )
}

fn policy(rules: &str) -> String {
    format!("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{rules}]\n")
}

fn offline(old: &Resolved, new: &Resolved) -> Plan {
    let [from, to] = [old, new].map(|it| (it, it.cluster.as_ref().unwrap()));
    against(from, to, &scope(new, &[]).selected)
}

/// Each row is the flags and the file that `old` changes to, and the risks in that.
fn assert_risks(old: &Resolved, rows: &[(&str, &str, &str)]) {
    let sim = Sim::new(World::new(&server("", "")));
    apply(&sim, old);
    let mut wrong = Vec::new();
    for (flags, content, expected) in rows {
        let new = server(flags, content);
        let found = [plan_of(&sim, &new), offline(old, &new)].map(|plan| codes(&plan, Severity::Warning).join(" "));
        if found != [*expected; 2] {
            wrong.push(format!("{flags}\n{content}wanted `{expected}`, found {found:?} on nodes and offline"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn authorization_is_judged_alike_by_flag_and_by_file() {
    let [usual, open, no_node] = [&["Node", "RBAC"][..], &["Node", "AlwaysAllow"], &["RBAC"]].map(authorizers);
    let rows = |flags| {
        [(flags, &*usual, ""), (flags, &*open, "authorization-open"), (flags, &*no_node, "node-authorizer-dropped")]
    };
    assert_risks(&server("", ""), &rows(AUTHORIZATION));
    let to_flags = [("", "", ""), ("authorization-mode: [RBAC]", "", "node-authorizer-dropped")];
    assert_risks(&server(AUTHORIZATION, &usual), &[&rows(AUTHORIZATION)[..], &to_flags[..]].concat());
    let fixed = "authorization-config: /in/f";
    assert_risks(&server(fixed, &usual), &rows(fixed));

    // Kubelets lose nothing while every request is allowed.
    let still_open = offline(&server(fixed, &open), &server(fixed, &authorizers(&["AlwaysAllow"])));
    assert_eq!(codes(&still_open, Severity::Warning), [""; 0]);

    let plan = offline(&server(fixed, &usual), &server(fixed, &open));
    assert_eq!(plan.findings[0].origin.place.as_ref().unwrap().to_string(), "f:5");
}

#[test]
fn a_file_that_only_the_node_has_is_compared_too() {
    let sim = Sim::new(World::new(&server("", "")));
    let risks = |types: &[&str]| {
        for node in ["cp1", "cp2", "cp3"] {
            sim.world().edit(node, "/etc/authz.yaml", |_| authorizers(types));
        }
        codes(&plan_of(&sim, &server("authorization-config: /etc/authz.yaml", "")), Severity::Warning)
    };
    assert_eq!(risks(&["AlwaysAllow"]), ["authorization-open"]);
    assert_eq!(risks(&["Node", "RBAC"]), [""; 0]);
}

#[test]
fn an_issuer_may_move_between_flags_and_a_file_but_not_get_lost() {
    const LOST: &str = "oidc-issuer-dropped";
    let (same, other, other_audience) = (issuer("a", "k8s, more"), issuer("b", "k8s"), issuer("a", "else"));
    let other_flag = OIDC.replace("//a.", "//b.");
    let rows = [
        (OIDC, "", ""),
        (AUTHENTICATION, same.as_str(), ""),
        ("", "", LOST),
        (other_flag.as_str(), "", LOST),
        (AUTHENTICATION, other.as_str(), LOST),
        (AUTHENTICATION, other_audience.as_str(), LOST),
    ];
    assert_risks(&server(OIDC, ""), &rows);
    assert_risks(&server(AUTHENTICATION, &issuer("a", "k8s")), &rows);
}

#[test]
fn one_audience_of_several_is_not_lost_in_silence() {
    let both = issuer("a", "k8s, more").replace("more]", "more], audienceMatchPolicy: MatchAny");
    assert_risks(
        &server(AUTHENTICATION, &both),
        &[(AUTHENTICATION, &issuer("a", "k8s"), "oidc-issuer-dropped"), (OIDC, "", "oidc-issuer-dropped")],
    );
    assert_risks(
        &server("api-audiences: [one, two]", ""),
        &[("api-audiences: [two, one]", "", ""), ("api-audiences: [one]", "", "issuer-replaced")],
    );
}

#[test]
fn the_issuer_in_a_secret_file_is_not_named() {
    let old = server("authentication-config: {$file: f, $secret: true}", &issuer("hunter2", "k8s"));
    let said = offline(&old, &server("", "")).to_offline_json().to_string();
    assert!(said.contains("oidc-issuer-dropped") && !said.contains("hunter2"), "{said}");
}

#[test]
fn the_audit_log_is_not_turned_off_in_silence() {
    const OFF: &str = "audit-log-off";
    let all = policy("{level: Metadata}");
    assert_risks(
        &server(AUDIT, &all),
        &[
            (AUDIT, &policy("{level: None, verbs: [get]}, {level: Request}"), ""),
            (AUDIT, &policy("{level: None}"), OFF),
            (AUDIT, &policy("{level: None}, {level: Metadata}"), OFF),
            (AUDIT, &policy("{level: Metadata, omitStages: [RequestReceived]}"), ""),
            (AUDIT, &policy("{level: Metadata, omitStages: [RequestReceived, ResponseComplete]}"), OFF),
            ("audit-policy-file: {$file: f}", &all, OFF),
            ("audit-log-path: '-'", "", OFF),
            ("", "", OFF),
        ],
    );
    assert_risks(&server(AUDIT, &policy("{level: None}")), &[("", "", "")]);
}
