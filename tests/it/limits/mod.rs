//! Input that is too large, or would never end, is refused with a message that names the limit.

mod cases;

use std::path::Path;
use std::process::Command;

use self::cases::{CLUSTER, INVENTORY, KUBEADM, PAST_LIMITS, pool, times};
use crate::support::{Folder, ROOT, burgee};

#[test]
fn each_limit_is_named() {
    let mut wrong = Vec::new();
    for case in PAST_LIMITS {
        let folder = Folder::new();
        let args = case.write(&folder.path(""), Path::new(ROOT));
        let output = burgee(&folder.path("")).args(args).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !said.contains(case.message) || !output.status.code().is_some_and(|it| case.refusals().contains(&it)) {
            wrong.push(format!("{}: {said:.400}", case.name));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_input_may_name_a_pipe() {
    let folder = Folder::new().with("input", format!("{CLUSTER}extends: pipe"));
    let burgee = env!("CARGO_BIN_EXE_burgee");
    for script in [
        r#"mkfifo pipe; echo 'odd: 1' >pipe & "$0" check input"#,
        r#"ln -sf /dev/stdin pipe; echo 'odd: 1' | "$0" check input"#,
    ] {
        let output = Command::new("sh").args(["-c", script, burgee]).current_dir(folder.path("")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("--> pipe:1:1"), "{script}: {output:?}");
    }
}

#[test]
fn a_message_does_not_repeat_a_secret_that_its_line_hides() {
    let pairs = "[{name: oidc-client-secret, value: hunter2}, {name: oidc-client-secret, value: hunter3}]";
    let inputs = [
        format!("{KUBEADM}apiServer:\n  extraArgs: {pairs}"),
        format!("{CLUSTER}components: {{kube-apiserver: {{flags: {{enable-bootstrap-token: hunter2}}}}}}"),
        format!(
            "{CLUSTER}components: {{kube-controller-manager: {{flags: {{root-ca-file: /a, cluster-signing-duration: 'token=hunter2'}}}}}}"
        ),
    ];
    for (text, format) in inputs.iter().flat_map(|text| ["text", "json", "sarif", "github"].map(|it| (text, it))) {
        let ran = Folder::new().with("input", text).run(&format!("check input --format {format}"));
        assert!(ran.stdout.contains("error") && !ran.stdout.contains("hunter"), "{}", ran.stdout);
    }
}

#[test]
fn an_endless_input_is_cut_off() {
    assert!(Folder::new().run("check /dev/zero").stderr.contains("larger than 16 MiB"));
}

#[test]
fn a_file_that_many_others_extend_counts_once() {
    let mut folder = Folder::new().with("input", format!("{CLUSTER}extends: [0-0]"));
    for (level, index) in (0..14).flat_map(|level| (0..10).map(move |index| (level, index))) {
        let bases = if level < 13 { times(10, &format!("{}-#, ", level + 1)) } else { String::new() };
        folder = folder.with(&format!("{level}-{index}"), format!("extends: [{bases}]"));
    }
    assert_eq!(folder.findings("input"), [""; 0]);
}

#[test]
fn past_the_most_findings_the_gravest_are_shown() {
    let workers = pool(15_000, "").replace("{address: ", "{ssh: {host: ").replace(", }", "}, odd: 1}");
    let report = Folder::new().with("input", format!("{CLUSTER}{workers}")).json("check input");
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().filter(|it| it["severity"] == "error").count(), 15_000);
    assert_eq!((findings.len(), &findings[20_000]["message"]), (20_001, &"10000 more findings are not shown".into()));
}

#[test]
fn a_long_line_is_pointed_at_and_not_quoted() {
    let ran = Folder::new().with("input", format!("{CLUSTER}odd: {}", "x".repeat(9_000))).run("check input");
    assert!(ran.stdout.contains("--> input:6:1") && !ran.stdout.contains("xxx"), "{}", ran.stdout);
}

#[test]
fn a_secret_under_a_misspelt_key_is_not_quoted() {
    let model = cases::model("\n\"etcdEncryptionKye\": \"hunter2\"\n", 1);
    let flag = format!("{CLUSTER}components: {{kube-apiserver: {{flags: {{oidc-client-secrte: hunter2}}}}}}");
    for text in [model, flag, format!("{CLUSTER}ssh:\n  pasword: hunter2")] {
        let ran = Folder::new().with("input", text).run("check input");
        assert!(ran.stdout.contains("***") && !ran.stdout.contains("hunter2"), "{}", ran.stdout);
    }
}

#[test]
fn utf16_is_named_with_and_without_its_mark() {
    for (mark, order) in
        [("", u16::to_le_bytes as fn(u16) -> [u8; 2]), ("", u16::to_be_bytes), ("\u{feff}", u16::to_le_bytes)]
    {
        let bytes: Vec<u8> = format!("{mark}{CLUSTER}").encode_utf16().flat_map(order).collect();
        assert!(Folder::new().with("input", bytes).run("check input").stdout.contains("the file is UTF-16"));
    }
}

#[test]
fn an_inventory_reads_the_same_with_any_line_ending() {
    let explained = |ending| {
        let folder = Folder::new().with("hosts", INVENTORY.replace('\n', ending));
        let checkout = format!("{ROOT}/tests/fixtures/kubespray/checkout");
        burgee(&folder.path("")).args(["explain", "hosts", "--kubespray", &checkout]).output().unwrap().stdout
    };
    assert!(String::from_utf8_lossy(&explained("\n")).contains("cp1"));
    assert!(explained("\r\n") == explained("\n") && explained("\r") == explained("\n"));
}

#[test]
fn an_empty_file_is_named() {
    assert!(Folder::new().with("input", "\n").run("check input").stdout.contains("the file is empty"));
}
