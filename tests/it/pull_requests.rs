//! The formats for a pull request: SARIF, workflow commands and Markdown.

use serde_json::{Value as Json, json};

use crate::support::{Folder, burgee};

const KUBEADM: &str = include_str!("../../examples/kubeadm/kubeadm.yaml");
const CLUSTER: &str = "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3
controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n";

fn check(folder: &Folder, input: &str, format: &str) -> String {
    String::from_utf8(burgee(&folder.path("")).args(["check", input, "--format", format]).output().unwrap().stdout)
        .unwrap()
}

fn sarif(folder: &Folder, input: &str) -> Json {
    serde_json::from_str::<Json>(&check(folder, input, "sarif")).unwrap()["runs"][0].take()
}

#[test]
fn sarif_has_the_rule_the_place_and_related_places() {
    let ran = Folder::new().with("kubeadm.yaml", KUBEADM).run("check kubeadm.yaml --format sarif");
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn each_result_points_at_its_own_rule() {
    let run =
        sarif(&Folder::new().with("f", format!("{CLUSTER}zzz: 1\nssh: []\nyyy: 1\ncerts: {{autoRenew: x}}")), "f");
    let results = run["results"].as_array().unwrap();
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!((results.len(), rules.len()), (4, 3));
    assert!(results.iter().all(|it| rules[it["ruleIndex"].as_u64().unwrap() as usize]["id"] == it["ruleId"]));
    assert_eq!(sarif(&Folder::new().with("f", CLUSTER), "f")["results"], json!([]));
}

#[test]
fn a_file_is_named_as_its_repository_names_it() {
    let name = "a:b/é #1,50%.yaml";
    let folder = Folder::new().with(name, "zzz: 1").with("prod/f", format!("{CLUSTER}extends: ['../{name}']"));
    let whole = folder.path("prod/f").canonicalize().unwrap();
    for input in ["prod/f", "./prod/f", whole.to_str().unwrap()] {
        let file = &sarif(&folder, input)["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"];
        assert_eq!(*file, json!({"uri": "a%3Ab/%C3%A9%20%231%2C50%25.yaml", "uriBaseId": "%SRCROOT%"}));
        assert!(check(&folder, input, "github").starts_with("::error file=a%3Ab/é #1%2C50%25.yaml,line=1,col=1,"));
    }
    let outside = sarif(&Folder::new(), whole.to_str().unwrap());
    let file = &outside["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"];
    assert!(file["uri"].as_str().unwrap().starts_with("file:///") && file["uriBaseId"].is_null(), "{file}");
}

#[test]
fn columns_count_characters() {
    let folder = Folder::new().with("f", format!("{CLUSTER}ssh: {{identityFile: 🔑é, zzz: 1}}\r\n"));
    let region = &sarif(&folder, "f")["results"][0]["locations"][0]["physicalLocation"]["region"];
    assert_eq!(*region, json!({"startLine": 6, "startColumn": 25, "endLine": 6, "endColumn": 28}));
}

#[test]
fn a_finding_with_no_line_is_pinned_to_its_input() {
    let folder = Folder::new().with("f", CLUSTER);
    let findings = vec![burgee::finding::MALFORMED.note(&Default::default(), "odd")];
    let checked = [burgee::report::Checked { input: "f".as_ref(), findings }];
    let log = burgee::report::to_sarif(&checked, &folder.path(""));
    let location = json!([{"physicalLocation": {"artifactLocation": {"uri": "f", "uriBaseId": "%SRCROOT%"}}}]);
    assert_eq!(log["runs"][0]["results"][0]["locations"], location);
    assert_eq!(burgee::report::to_github(&checked, &folder.path("")), "::notice file=f,title=burgee[malformed]::odd\n");
}

#[test]
fn workflow_commands_hold_the_whole_finding() {
    let ran = Folder::new().with("kubeadm.yaml", KUBEADM).run("check kubeadm.yaml --format github");
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn text_stays_text_and_secrets_stay_out_of_annotations() {
    let value = r#""{0} [x](http://e) 5%0A\n::stop-commands::x abcdef.0123456789abcdef""#;
    let folder = Folder::new().with("f", format!("{CLUSTER}cloudProvider: {value}"));
    let commands = check(&folder, "f", "github");
    let shown = r"5%250A\n::stop-commands::x abcdef.***`%0Ahint";
    assert!(commands.lines().count() == 2 && commands.contains(shown), "{commands}");
    let run = sarif(&folder, "f");
    let message = run["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"`{{0}} \[x\](http://e) ") && !message.contains("0123456789abcdef"), "{message}");
}

fn markdown(new: &str) -> String {
    let folder = Folder::new().with("old.yaml", CLUSTER).with("new.yaml", new);
    let ran = folder.run("plan new.yaml --against old.yaml --format markdown");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

#[test]
fn a_plan_in_markdown_has_risks_changes_and_steps() {
    assert_eq!(markdown(CLUSTER), "### Plan for `demo`\n\nNo changes.\n");
    insta::assert_snapshot!(markdown(&format!(
        "{CLUSTER}labels: {{tier: gpu}}\ncomponents: {{kubelet: {{config: {{maxPods: 42, cgroupDriver: cgroupfs}}}}}}"
    )));
}

#[test]
fn text_stays_text_and_secrets_stay_out_of_markdown() {
    let env = r#"{GODEBUG: "\n```\n# @all <img src=x>", API_TOKEN: hunter2, B: "http://me:hunter2@proxy:3128"}"#;
    let new = format!("{}components: {{etcd: {{env: {env}}}}}", CLUSTER.replace("demo", r#""`a` <b>\n@all""#));
    let text = markdown(&new);
    assert!(text.starts_with("### Plan for `` `a` <b>\\n@all ``\n") && !text.contains("hunter2"), "{text}");
    assert!(text.contains("+ env GODEBUG: \\n```\\n# @all <img src=x>\n````\n"), "{text}");
}
