//! The files that Kubespray's tasks write for the API server.

use super::*;

const ROLE: &str = "checkout/roles/kubernetes/control-plane";

const TASKS: &str = r#"
- import_tasks: audit.yml
  when: kubernetes_audit
- template: {src: hook.j2, dest: /etc/kubernetes/pki/hook.yaml}
  when: with_hook
- template: {src: keys.j2, dest: /etc/kubernetes/pki/keys.yaml}
  when: with_keys
- template: {src: admission.j2, dest: /etc/kubernetes/pki/admission.yaml}
- template: {src: "{{ item | lower }}.j2", dest: "/etc/kubernetes/pki/{{ item | lower }}.yaml"}
  when: item != 'NodeRestriction'
  loop: "{{ plugins }}"
- ansible.builtin.copy: {content: "{{ whole | to_nice_yaml(indent=2) }}", dest: /etc/kubernetes/pki/authz.yaml}
  vars:
    whole: {apiVersion: apiserver.config.k8s.io/v1, kind: AuthorizationConfiguration, authorizers: "{{ authorizers }}"}
"#;

const DEFAULTS: &str = "with_hook: false\nwith_keys: false\nplugins: []\nrules: ''\nenforces: false\nauthorizers: []\n";

const TEMPLATES: [(&str, &str); 5] = [
    (
        "audit.j2",
        "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n{% if rules != '' %}\n{{ rules | indent(2, true) }}\n\
         {% else %}\n  - level: Metadata\n{% endif %}\n",
    ),
    (
        "hook.j2",
        "clusters:\n- name: a\n  cluster:\n    server: {{ hook_url }}\nusers: [{name: a}]\ncurrent-context: a\n\
         contexts: [{name: a, context: {cluster: a, user: a}}]\n",
    ),
    (
        "keys.j2",
        "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n  \
         providers:\n  - secretbox:\n      keys:\n      - name: key\n        secret: {{ kube_encrypt_token | b64encode }}\n",
    ),
    (
        "admission.j2",
        "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n\
         - {name: PodSecurity, path: podsecurity.yaml}\n",
    ),
    (
        "podsecurity.j2",
        "{% if enforces %}\napiVersion: pod-security.admission.config.k8s.io/v1\nkind: PodSecurityConfiguration\n\
         {% endif %}\n",
    ),
];

/// The variables start on line 2.
fn naming(flag: &str, file: &str, vars: &str) -> Inventory {
    let named = format!("kube_kubeadm_apiserver_extra_args: {{{flag}: /etc/kubernetes/pki/{file}.yaml}}");
    let inventory = Inventory::with(&format!("{named}\n{vars}\n")).own_checkout();
    let defaults = inventory.0.read(&format!("{ROLE}/defaults/main.yml")) + DEFAULTS;
    let audit = "- template: {src: audit.j2, dest: /etc/kubernetes/pki/audit.yaml}\n";
    let inventory = inventory
        .file(&format!("{ROLE}/defaults/main.yml"), &defaults)
        .file(&format!("{ROLE}/tasks/main.yml"), TASKS)
        .file(&format!("{ROLE}/tasks/audit.yml"), audit);
    TEMPLATES.iter().fold(inventory, |it, (name, text)| it.file(&format!("{ROLE}/templates/{name}"), text))
}

fn audit(rules: &str) -> Inventory {
    naming("audit-policy-file", "audit", &format!("kubernetes_audit: true\nrules: {rules}"))
}

/// The lines of the user's variables that have an error or a warning, each as `severity line`.
fn lines(inventory: &Inventory) -> Vec<String> {
    let brief = |fault: &String| {
        let (severity, place) = (fault.split(' ').next().unwrap(), fault.rsplit(' ').next().unwrap());
        format!("{severity} {}", place.trim_start_matches("group_vars/all.yml:"))
    };
    inventory.faults().iter().map(brief).collect()
}

#[test]
fn a_fault_in_pasted_rules_is_at_its_own_line_or_at_the_variable() {
    for (rules, expected) in [
        ("''", ""),
        ("|\n  # Noise.\n  - level: None\n    verbs: [watch]\n  - level: Metadata", ""),
        ("|\n  - level: None\n    verbs: [watch]\n\n  - level: Metadat", "error 7"),
        (">\n  # Noise.\n  - level: None\n    verbs: [watch]\n  - level: Metadata", "error 3"),
        ("[{level: Metadata}]", "error 3"),
        ("\"{{ lookup('file', 'rules.yaml') }}\"", ""),
    ] {
        assert_eq!(lines(&audit(rules)).join(", "), expected, "{rules}");
    }
    let words = audit(">\n  # Noise.\n  - level: None\n    verbs: [watch]\n  - level: Metadata").words("malformed");
    assert!(words.contains("audit.yaml that Kubespray writes") && words.contains("`rules`"), "{words}");
    assert!(audit("\"{{ lookup('file', 'rules.yaml') }}\"").words("file-not-seen").contains("the file lookup"));
}

#[test]
fn kubesprays_own_text_draws_only_errors_and_those_at_what_switched_it_on() {
    let with = |vars: &str| {
        naming(
            "admission-control-config-file",
            "admission",
            &format!("plugins:\n- NodeRestriction\n- PodSecurity\n{vars}"),
        )
    };
    assert_eq!(with("").faults(), ["error wrong-kind group_vars/all.yml:4"]);
    assert!(with("").words("wrong-kind").contains("`enforces`"));
    assert_eq!(with("enforces: true").faults(), [""; 0]);

    let shadowed = "  - {level: None, verbs: [get, list]}\n  - {level: None, verbs: [get]}\n  - level: Metadata\n";
    let template = format!("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n{shadowed}");
    assert_eq!(audit("''").file(&format!("{ROLE}/templates/audit.j2"), &(template + "{{ rules }}")).faults(), [""; 0]);
    assert_eq!(lines(&audit(&format!("|\n{shadowed}"))), ["warning 5"]);
}

#[test]
fn a_structured_file_keeps_the_lines_of_its_items() {
    let with = |last: &str| {
        let vars = format!("authorizers:\n- {{type: Node, name: node}}\n- name: rbac\n  type: {last}");
        lines(&naming("authorization-config", "authz", &vars))
    };
    assert_eq!(with("RBAC"), [""; 0]);
    assert_eq!(with("Rbac"), ["error 5"]);
}

#[test]
fn a_variable_that_kubespray_leaves_to_the_user_must_be_defined() {
    let with = |vars: &str| naming("authentication-token-webhook-config-file", "hook", vars);
    assert_eq!(with("with_hook: true").faults(), ["error undefined-variable group_vars/all.yml:2"]);
    assert_eq!(with("with_hook: true\nhook_url: https://auth.example.com").faults(), [""; 0]);
    assert!(with("with_hook: false").words("file-not-seen").contains("hook.yaml"));
}

#[test]
fn the_encryption_key_is_judged_by_its_length_alone() {
    let with = |key: &str| {
        naming("encryption-provider-config", "keys", &format!("with_keys: true\nkube_encrypt_token: {key}"))
    };
    assert_eq!(lines(&with(&"hunter22".repeat(4))), [""; 0]);
    assert_eq!(lines(&with("\"{{ lookup('password', 'key') }}\"")), [""; 0]);
    assert_eq!(lines(&with("hunter22")), ["error 3"]);
    assert!(!with("hunter22").run("check", &[]).to_string().contains("hunter22"));
}
