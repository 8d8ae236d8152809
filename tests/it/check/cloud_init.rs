//! kubeadm's file, its patches and the files that flags name, among cloud-init's `write_files`.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::Folder;

const HEAD: &str = "#cloud-config\nwrite_files:\n";
const CLUSTER: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
const INIT: &str = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n";
const SLIP: &str = "apiServer:\n  extraArgs:\n  - {name: max-request-inflight, value: \"800\"}\n";

/// Two lines, and then the text.
fn entry(path: &str, text: &str) -> String {
    let block: String = text.lines().flat_map(|line| ["    ", line, "\n"]).collect();
    format!("- path: {path}\n  content: |\n{block}")
}

fn faults(text: &str) -> Vec<String> {
    let mut found = Folder::new().with("in", text).findings("in");
    found.retain(|finding| !finding.starts_with("note"));
    found
}

#[test]
fn a_slip_has_its_line_in_the_outer_file() {
    let script = entry("/a.sh", &format!("#!/bin/sh\ncat <<EOF\n{CLUSTER}EOF\n"));
    let text = format!("{HEAD}{}{script}", entry("/k.yaml", &format!("{CLUSTER}{SLIP}")));
    assert_eq!(faults(&text), ["error unknown-flag 10"]);
    assert_eq!(faults(&text.replace('\n', "\r\n")), ["error unknown-flag 10"]);
    assert_eq!(faults(&text.replace("request-", "requests-")), [""; 0]);
}

#[test]
fn it_may_be_a_template() {
    let inner = format!("{CLUSTER}{{% if a %}}\nclusterName: {{{{ v1.local_hostname }}}}\n{{% endif %}}\n{SLIP}");
    assert_eq!(faults(&format!("## template: jinja\n{HEAD}{}", entry("/k.yaml", &inner))), ["error unknown-flag 14"]);
}

#[test]
fn an_encoded_file_is_reported_at_its_content() {
    let inner = format!("{CLUSTER}{SLIP}");
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(inner.as_bytes()).unwrap();
    let (plain, packed) = (BASE64_STANDARD.encode(&inner), BASE64_STANDARD.encode(packer.finish().unwrap()));
    for (encoding, content, expected) in [
        ("b64", plain.clone(), "error unknown-flag 5"),
        ("gz+b64", packed.clone(), "error unknown-flag 5"),
        ("gzip", format!("!!binary {packed}"), "error unknown-flag 5"),
        ("gzip+base64", plain, "error malformed 5"),
        ("b64", "${config}".to_owned(), "error unknown-input 1"),
    ] {
        let text = format!("{HEAD}- path: /k.yaml\n  encoding: {encoding}\n  content: {content}\n");
        assert_eq!(faults(&text), [expected], "{encoding}");
    }
}

#[test]
fn a_later_entry_replaces_a_file_or_adds_to_it() {
    let first = format!("{HEAD}{}", entry("/k.yaml", CLUSTER));
    assert_eq!(faults(&format!("{first}{}  append: true\n", entry("/k.yaml", SLIP))), ["error unknown-flag 12"]);
    let faulty = entry("/k.yaml", &format!("{CLUSTER}{SLIP}"));
    assert_eq!(faults(&format!("{HEAD}{faulty}{}", entry("/k.yaml", CLUSTER))), [""; 0]);
}

#[test]
fn patches_among_the_files_apply() {
    let first = format!("{HEAD}{}", entry("/k.yaml", &format!("{CLUSTER}{INIT}patches: {{directory: /p}}\n")));
    let patch = "spec:\n  containers:\n  - name: kube-apiserver\n    args: [--max-request-inflight=8]\n";
    assert_eq!(faults(&format!("{first}{}", entry("/p/kube-apiserver.yaml", patch))), ["error unknown-flag 17"]);
    assert_eq!(faults(&format!("{first}{}", entry("/p/kube-apiserver.yml", patch))), ["error patch-skipped 12"]);
    assert_eq!(faults(&format!("{first}{}", entry("/q/kube-apiserver.yaml", patch))), [""; 0]);
}

#[test]
fn a_file_that_a_flag_names_is_opened() {
    let flags = "apiServer:\n  extraArgs:\n  - {name: audit-policy-file, value: /etc/kubernetes/pki/audit.yaml}\n  \
                 - {name: audit-log-path, value: '-'}\n";
    let first = format!("{HEAD}{}", entry("/k.yaml", &format!("{CLUSTER}{flags}")));
    let with = |policy: &str| faults(&format!("{first}{}", entry("/etc/kubernetes/pki/audit.yaml", policy)));
    let policy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: Metadata\n";
    assert_eq!(with(policy), [""; 0]);
    assert_eq!(with("${policy}\n"), [""; 0]);
    let found = with(&policy.replace("Metadata", "Metdata"));
    assert!(matches!(&found[..], [only] if only.starts_with("error") && only.ends_with(" 17")), "{found:?}");
}

#[test]
fn a_word_that_sed_replaces_is_an_unknown_value() {
    let inner = format!("{CLUSTER}{INIT}localAPIEndpoint: {{advertiseAddress: NODE_IP}}\n");
    let text = format!("{HEAD}{}", entry("/k.yaml", &inner));
    assert_eq!(faults(&text), ["error kubeadm-refuses 11"]);
    assert_eq!(Folder::new().with("in", text.replace("NODE_IP", "__IP__")).findings("in"), ["note template 11"]);
    assert_eq!(faults(&format!("{text}runcmd:\n- sed -i \"s/NODE_IP/$(hostname -i)/\" /k.yaml\n")), [""; 0]);
}

#[test]
fn a_stand_in_may_be_part_of_what_sed_looks_for() {
    for (word, pattern) in [("CP_IP", "CP_IP:6443"), ("cp_ip", "cp_ip")] {
        let text = format!("{HEAD}{}", entry("/k.yaml", &format!("{CLUSTER}controlPlaneEndpoint: {word}:6443\n")));
        assert_eq!(faults(&text), ["error kubeadm-refuses 8"]);
        assert_eq!(faults(&format!("{text}runcmd:\n- sed -i s/{pattern}/a/ /k.yaml\n")), [""; 0], "{pattern}");
    }
    let slip = entry("/k.yaml", &format!("{CLUSTER}{SLIP}"));
    assert_eq!(faults(&format!("{HEAD}{slip}runcmd:\n- sed -i s/-request-/a/ /b\n")), ["error unknown-flag 10"]);
}

#[test]
fn an_error_does_not_rest_on_a_guessed_version() {
    let flag = "apiServer:\n  extraArgs:\n  - {name: cloud-provider, value: external}\n";
    let text = format!("{HEAD}{}", entry("/k.yaml", &format!("{CLUSTER}{flag}")));
    assert_eq!(faults(&text), ["error removed-flag 10"]);
    assert_eq!(faults(&text.replace("v1.34.3", "__VERSION__")), ["warning removed-flag 10"]);
}

#[test]
fn what_keeps_cloud_init_from_reading_the_file_is_found() {
    let text = format!("{HEAD}{}", entry("/k.yaml", CLUSTER));
    assert_eq!(faults(&format!("{text}{INIT}")), ["error malformed 9"]);
    assert_eq!(faults(&text.replace("#cloud", "# cloud")), ["warning malformed 1"]);
    assert_eq!(faults(&format!("# Nodes\n{text}")), ["warning malformed 2"]);
    assert_eq!(faults(&text.replace("#cloud-config\n", "")), [""; 0]);
}

#[test]
fn an_import_writes_no_half_of_a_volume_or_a_patch() {
    let volume = "apiServer:\n  extraVolumes: [{name: a, hostPath: '${folder}', mountPath: /half}]\n";
    let entries = [
        entry("/k.yaml", &format!("{CLUSTER}{volume}{INIT}patches: {{directory: /p}}\n")),
        entry("/p/etcd.yaml", "metadata:\n  labels: {team: half, site: '${site}'}\n"),
        entry("/p/kube-scheduler.yaml", "metadata:\n  labels: {team: whole}\n"),
    ];
    let text = format!("{HEAD}%{{ if is_first }}\n{}%{{ endif }}\n", entries.concat());
    let ran = Folder::new().with("in", text).run("import in -o -");
    let (written, said) = (&ran.stdout, &ran.stderr);
    assert!(written.contains("team: whole") && !written.contains("half"), "{written}{said}");
    assert!(said.contains("this patch is not imported") && !said.contains("this branch"), "{said}");
}

#[test]
fn a_variable_of_the_shell_draws_no_note() {
    let found = |config: &str| {
        let script = entry("/a.sh", "#!/bin/sh\ncd $HOME\n");
        Folder::new().with("in", format!("{HEAD}{script}{}", entry("/k.yaml", config))).findings("in")
    };
    assert_eq!(found(CLUSTER), [""; 0]);
    assert_eq!(found(&format!("{CLUSTER}clusterName: $NAME\n")), ["note template 12"]);
}

#[test]
fn multipart_user_data_is_refused_by_name() {
    let headers = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n";
    for config in [CLUSTER.to_owned(), format!("{CLUSTER}clusterName: ${{name}}\n")] {
        let part = format!("Content-Type: text/cloud-config\n\n{HEAD}{}", entry("/k.yaml", &config));
        let folder = Folder::new().with("in", format!("{headers}\n--B\n{part}--B--\n"));
        assert_eq!(folder.findings("in"), ["error unknown-input 1"]);
        assert!(folder.run("check in").stdout.contains("MIME multipart"));
    }
    assert_eq!(faults(&format!("{HEAD}{}{}", entry("/mail", headers), entry("/k.yaml", CLUSTER))), [""; 0]);
}
