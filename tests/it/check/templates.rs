//! Templates of kubeadm's file: a placeholder is an unknown value, and each branch is checked.

use crate::support::Folder;

/// The rest starts on line 4.
const CLUSTER: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
const JOIN: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n";
/// What follows starts on line 6.
const ARGS: &str = "apiServer:\n  extraArgs:\n";
const SLIP: &str = "  - {name: max-request-inflight, value: \"800\"}\n";

fn folder(text: &str) -> Folder {
    Folder::new().with("in", text)
}

/// Each row is a template, and its errors and warnings.
#[track_caller]
fn expect(rows: &[(String, &[&str])]) {
    let mut failures = Vec::new();
    for (text, expected) in rows {
        let mut found = folder(text).findings("in");
        found.retain(|finding| !finding.starts_with("note"));
        if found != *expected {
            failures.push(format!("{text}\ngave {found:?}, not {expected:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_slip_beside_a_placeholder_is_found_in_each_language() {
    let placeholders =
        ["${host}", "${HOST:=a}", "$HOST", "{{ host | default('a') }}", "{{ .Values.host }}", "<%= @host %>"];
    let row = |host: &str| {
        let text =
            format!("{CLUSTER}{ARGS}{SLIP}controlPlaneEndpoint: {host}:6443\nnetworking: {{podSubnet: {host}}}\n");
        (text, &["error unknown-flag 6"][..])
    };
    expect(&placeholders.map(row));
    expect(&[(row("{{ host }}").0.replace('\n', "\r\n"), &["error unknown-flag 6"])]);
}

#[test]
fn a_note_says_that_a_file_was_taken_for_a_template() {
    assert_eq!(folder(&format!("{CLUSTER}controlPlaneEndpoint: ${{HOST}}\n")).findings("in"), ["note template 4"]);
    assert_eq!(folder(&format!("{CLUSTER}clusterName: a # was ${{NAME}}\n")).findings("in"), [""; 0]);
    let literal = folder(&format!("{CLUSTER}controlPlaneEndpoint: $(HOST)\n"));
    assert_eq!(literal.findings("in"), ["error kubeadm-refuses 4"]);
}

#[test]
fn a_cluster_file_is_no_template() {
    let text = "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.34.3\n# see k8s.io/docs\n\
                controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\nnetwork:\n  podSubnet: ${PODS}\n";
    assert_eq!(folder(text).findings("in"), ["error kubeadm-refuses 8"]);
}

#[test]
fn each_branch_is_checked_at_its_own_lines() {
    let sound = "  - {name: event-ttl, value: 2h}\n";
    let row = |[open, other, close]: [&str; 3]| {
        (format!("{CLUSTER}{ARGS}{open}\n{sound}{other}\n{SLIP}{close}\n"), &["error unknown-flag 9"][..])
    };
    let languages = [
        ["{% if a %}", "{% elif b %}", "{% endif %}"],
        ["  {{- if .a }}", "  {{- else }}", "  {{- end }}"],
        ["%{ if a ~}", "%{ else ~}", "%{ endif ~}"],
        ["<% if @a -%>", "<% else -%>", "<% end -%>"],
    ];
    expect(&languages.map(row));
    expect(&[
        (format!("{CLUSTER}{ARGS}{{% for a in b %}}\n{SLIP}{{% endfor %}}\n"), &["error unknown-flag 7"]),
        (format!("{{{{- if .on }}}}\n{CLUSTER}{ARGS}{SLIP}{{{{- end }}}}\n"), &["error unknown-flag 7"]),
        (
            CLUSTER.to_owned() + "certificatesDir: {% if a %}/pki{% else %}pki{% endif %}\n",
            &["error kubeadm-refuses 4"],
        ),
        (CLUSTER.to_owned() + "{% if a %}\nclusterName: a\n", &["warning template 4"]),
    ]);
}

#[test]
fn branches_clash_only_with_what_is_always_there() {
    let when = |condition: &str, body: &str| format!("{{% if {condition} %}}\n{body}{{% endif %}}\n");
    let external = "etcd: {external: {endpoints: ['http://192.0.2.5:2379']}}\n";
    let (one, other) = (when("a == 1", "clusterName: a\n"), when("a == 2", "clusterName: b\n"));
    expect(&[
        (format!("{CLUSTER}{one}{other}"), &[]),
        (format!("{CLUSTER}{}{}", when("a", "etcd: {local: {}}\n"), when("b", external)), &[]),
        (format!("{CLUSTER}clusterName: c\n{one}"), &["error duplicate-key 6"]),
        (
            format!("{CLUSTER}{}{}", when("a", &format!("{ARGS}{SLIP}")), when("b", "apiServer: {}\n")),
            &["error unknown-flag 7"],
        ),
    ]);
}

#[test]
fn what_a_placeholder_or_a_branch_may_supply_is_not_missing() {
    let policy =
        "  - {name: audit-policy-file, value: /srv/audit/policy.yaml}\n  - {name: audit-log-path, value: '-'}\n";
    let volume = "  extraVolumes: [{name: audit, hostPath: /srv/audit, mountPath: /srv/audit}]\n";
    let token = "discovery:\n  bootstrapToken:\n    apiServerEndpoint: a:6443\n    token: ${token}\n";
    let head = format!("{CLUSTER}{ARGS}{policy}");
    expect(&[
        (head.clone() + "  extraVolumes:\n  {{- toYaml .volumes | nindent 2 }}\n", &[]),
        (head.clone() + "  extraVolumes: {{ volumes | to_json }}\n", &[]),
        (head.clone() + "{% if audit %}\n" + volume + "{% endif %}\n", &[]),
        (head + "  certSANs:\n  - {{ name }}\n", &["error file-not-mounted 6"]),
        (format!("{JOIN}{token}    ${{verification}}\n"), &[]),
        (format!("{JOIN}{token}    unsafeSkipCAVerification: ${{skips}}\n"), &[]),
        (format!("{JOIN}{token}"), &["error kubeadm-refuses 4"]),
        (CLUSTER.to_owned() + "networking:\n  {{ more }}\n  dnsDomain: A_B\n", &["error kubeadm-refuses 6"]),
    ]);
}

#[test]
fn a_version_may_be_a_placeholder() {
    const NEWER_GATE: &str = "  - {name: feature-gates, value: ExtendWebSocketsToKubelet=false}\n";
    let open = CLUSTER.replace("v1.34.3", "v${version}");
    let any_api = CLUSTER.replace("v1beta4", "{{ api }}");
    expect(&[
        (format!("{open}{ARGS}{SLIP}"), &["error unknown-flag 6"]),
        (format!("{open}{ARGS}  - {{name: cloud-provider, value: external}}\n"), &["warning removed-flag 6"]),
        (format!("{open}{ARGS}{NEWER_GATE}"), &["warning unknown-gate 6"]),
        (format!("{open}{ARGS}{{% if a %}}\n{NEWER_GATE}{{% endif %}}\n"), &["warning unknown-gate 7"]),
        (format!("{CLUSTER}{ARGS}{NEWER_GATE}clusterName: ${{a}}\n"), &["error unknown-gate 6"]),
        // No kubeadm that takes v1beta4 sets up an API server with this flag.
        (format!("{open}{ARGS}  - {{name: insecure-port, value: '0'}}\n"), &["error removed-flag 6"]),
        (format!("{any_api}{ARGS}    event-ttl: 2h\n"), &[]),
    ]);
}

#[test]
fn a_loop_may_give_a_key_the_wrong_type() {
    let each = |line: &str| format!("{CLUSTER}{ARGS}{{% for name in flags %}}\n{line}\n{{% endfor %}}\n");
    expect(&[
        (each("    {{ name }}: '{{ flags[name] }}'"), &["error wrong-type 5"]),
        (each("  - {name: '{{ name }}', value: '{{ flags[name] }}'}"), &[]),
    ]);
}

#[test]
fn a_mistyped_key_of_discovery_is_one_finding() {
    let sound = format!(
        "{JOIN}discovery:\n  bootstrapToken:\n    apiServerEndpoint: ${{host}}\n    caCertHashes: ['${{hash}}']\n    \
         token: ${{token}}\n"
    );
    expect(&[
        (sound.replace("bootstrapToken", "bootstrapTokn"), &["error unknown-field 4"]),
        (sound.replace("Endpoint", "Endpiont"), &["error unknown-field 5"]),
        (sound.replace("Hashes", "Hash"), &["error unknown-field 6"]),
        (sound, &[]),
    ]);
}

#[test]
fn broken_yaml_is_still_an_error() {
    expect(&[(CLUSTER.to_owned() + "clusterName: {{ name }}\ndns: a: b\n", &["error malformed 5"])]);
}

#[test]
fn a_template_past_a_limit_is_refused() {
    let tags = format!("{CLUSTER}clusterName: {}\n", "${a}".repeat(20_001));
    let branches = format!("{CLUSTER}clusterName: {}\n", "{% if a %}".repeat(501));
    expect(&[(tags, &["error malformed 4"]), (branches, &["error malformed 4"])]);
}

#[test]
fn an_import_leaves_out_what_is_not_known() {
    let text = format!(
        "{CLUSTER}{ARGS}  - {{name: event-ttl, value: 2h}}\n  - {{name: request-timeout, value: '${{timeout}}'}}\n\
         {{% if a %}}\n  - {{name: max-requests-inflight, value: '777'}}\n{{% endif %}}\n\
         controlPlaneEndpoint: ${{host}}:6443\nclusterName: ${{name}}\n"
    );
    let ran = folder(&text).run("import in -o -");
    let values: Vec<&str> = ran.stdout.lines().filter_map(|line| line.split('#').next()).collect();
    let values = values.join("\n");
    assert!(values.contains("event-ttl: 2h"), "{}{}", ran.stdout, ran.stderr);
    assert!(!["placeholder", "${", "777"].iter().any(|word| values.contains(word)), "{values}");
    assert!(!ran.stdout.contains('\u{fdd0}') && ran.stderr.contains("this branch of the template"), "{}", ran.stderr);
}

#[test]
fn the_known_items_of_a_list_are_judged() {
    let with = |flag: &str, list: &str| format!("{CLUSTER}{ARGS}  - {{name: {flag}, value: \"{list}\"}}\n");
    expect(&[
        (with("enable-admission-plugins", "NodeRestrictoin,${x}"), &["error unknown-plugin 6"]),
        (with("enable-admission-plugins", "NodeRestriction,Always${x},${y:=a,b}"), &[]),
        (with("feature-gates", "Typo=true,${more}"), &["error unknown-gate 6"]),
        (with("feature-gates", "MemoryQoS=true,Memory${x}=true,${more}"), &[]),
    ]);
}
