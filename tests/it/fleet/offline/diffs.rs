//! The diffs of files in `plan --against`.

use burgee::observe::digest;
use serde_json::json;

use crate::fleet::text;
use crate::support::Folder;

const PLAN: &str = "plan new/cluster.yaml --against old/cluster.yaml";
const LISTED: &str = "files: [{from: f, to: /etc/a}]";
const POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules:\n- level: None\n";

/// Each side is its settings, and the content of the file `f` beside them.
fn checkouts(old: (&str, impl AsRef<[u8]>), new: (&str, impl AsRef<[u8]>)) -> Folder {
    let folder = Folder::new().with("old/cluster.yaml", text(old.0)).with("old/f", old.1);
    folder.with("new/cluster.yaml", text(new.0)).with("new/f", new.1)
}

fn shown(folder: &Folder, format: &str) -> String {
    let ran = folder.run(&format!("{PLAN} --format {format}"));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

fn lines(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Vec<String> {
    serde_json::from_value(checkouts((LISTED, old), (LISTED, new)).json(PLAN)["diffs"][0]["lines"].take()).unwrap()
}

fn audit(policy: &str) -> String {
    format!("components: {{kube-apiserver: {{flags: {{audit-log-path: '-', audit-policy-file: {policy}}}}}}}")
}

#[test]
fn a_file_has_one_diff_in_each_format() {
    let folder = checkouts((LISTED, "one\ntwo\n"), (LISTED, "one\nthree\n"));
    let plain = "file /etc/a on cp1, cp2, cp3, w1 and 1 more\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +three\n\n";
    assert!(shown(&folder, "text").contains(plain), "{}", shown(&folder, "text"));
    assert!(shown(&folder, "markdown").contains("```diff\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n```\n"));
    let diff = json!({
        "component": "node", "setting": "file /etc/a", "file": "/etc/a", "nodes": ["cp1", "cp2", "cp3", "w1", "w2"],
        "emptyPools": [], "lines": ["@@ -1,2 +1,2 @@", " one", "-two", "+three"],
    });
    assert_eq!(folder.json(PLAN)["diffs"], json!([diff]));
    assert!(shown(&checkouts(("{}", ""), (LISTED, "one\n")), "text").contains("  @@ -0,0 +1,1 @@\n  +one\n"));
    let same = checkouts((LISTED, "one\n"), ("files: [{from: f, to: /etc/a, mode: '0640'}]", "one\n"));
    assert_eq!(same.json(PLAN)["diffs"], json!([]));
}

#[test]
fn a_placed_file_is_held_against_the_one_that_its_setting_named() {
    let edited = POLICY.replace("None", "Metadata");
    for name in ["f", "renamed"] {
        let (old, new) = (audit("{$file: f}"), audit(&format!("{{$file: {name}}}")));
        let said =
            shown(&checkouts((old.as_str(), POLICY), (new.as_str(), &edited)).with("new/renamed", &edited), "text");
        assert!(said.contains(&format!("file {name} (kube-apiserver audit-policy-file) on cp1, cp2, cp3\n")), "{said}");
        assert!(said.contains("   rules:\n  -- level: None\n  +- level: Metadata\n"), "{said}");
    }
}

#[test]
fn the_schedulers_config_is_shown_once() {
    let config = |fields: &str| format!("components: {{kube-scheduler: {{config: {{{fields}}}}}}}");
    let old = config("parallelism: 8");
    let said = |fields: &str| shown(&checkouts((old.as_str(), ""), (config(fields).as_str(), "")), "text");
    let by_field = said("parallelism: 9");
    assert!(by_field.contains("/parallelism: 8 -> 9") && !by_field.contains("@@"), "{by_field}");
    // A default that is written out is no change of a field.
    let by_line = said("parallelism: 8, podMaxBackoffSeconds: 10");
    assert!(by_line.contains("  +podMaxBackoffSeconds: 10\n"), "{by_line}");
}

#[test]
fn a_file_that_is_secret_on_either_side_shows_no_content_and_no_digest() {
    let (old, new) = (format!("{POLICY}# hunter1\n"), format!("{POLICY}# hunter2\n"));
    let secret = "files: [{from: f, to: /etc/a, secret: true}]";
    let (placed, placed_secret) = (audit("{$file: f}"), audit("{$file: f, $secret: true}"));
    let mut hidden = vec!["hunter".to_owned()];
    for content in [&old, &new] {
        // The folder of a `$file` is named after its secrecy and its content.
        hidden.extend(["", "\0", "\u{1}"].map(|secrecy| digest(format!("{secrecy}{content}"))[..12].to_owned()));
    }
    for (open, closed) in [(LISTED, secret), (&*placed, &*placed_secret)] {
        for (from, to) in [(open, closed), (closed, open), (closed, closed)] {
            let folder = checkouts((from, &old), (to, &new));
            for format in ["text", "markdown", "json"] {
                let said = shown(&folder, format);
                assert!(!hidden.iter().any(|it| said.contains(it)), "{from} to {to}: {said}");
            }
            assert_eq!(folder.run(&format!("{PLAN} --exit-code")).status, 3, "{from} to {to}");
        }
    }
    let moved = checkouts((secret, &old), ("files: [{from: f, to: /etc/b}]", &old));
    assert!(!shown(&moved, "json").contains("hunter"));
}

#[test]
fn a_secret_within_a_file_is_masked_and_text_stays_text() {
    let content = "password: hunter2\nenv:\n- name: API_PASSWORD\n  value: hunter2\npassphrase: |\n  a:\n    hunter2\n\
                   ````\n\x1b[2J\r# @all\n";
    let folder = checkouts((LISTED, "one\n"), (LISTED, content));
    for format in ["text", "markdown", "json"] {
        let said = shown(&folder, format);
        assert!(!said.contains("hunter") && !said.contains(['\x1b', '\r']), "{said}");
    }
    let folder = checkouts((LISTED, "one\n"), (LISTED, "````\n\x1b[2J\r# @all\n"));
    let markdown = shown(&folder, "markdown");
    assert!(markdown.contains("`````diff\n@@ -1,1 +1,2 @@\n-one\n+````\n+\\u{1b}[2J\\r# @all\n`````\n"), "{markdown}");
}

#[test]
fn a_diff_is_bounded() {
    let numbered = |count: usize| (0..count).map(|number| number.to_string() + "\n").collect::<String>();
    assert_eq!(lines(b"a\0", b"\xff\xfe\xfd"), ["\\ Binary content: 2 -> 3 bytes"]);
    assert_eq!(lines("a\n", "a"), ["@@ -1,1 +1,1 @@", "-a", "+a", "\\ No newline at end of file"]);
    assert_eq!(lines("", "a".repeat(1_999) + "\n")[1], "+(a line of 2000 bytes)");
    assert_eq!(lines("a\n", numbered(50_001)), ["\\ Too long to compare: 1 -> 50001 lines"]);
    assert_eq!(lines("", numbered(500))[400..], ["\\ Not shown: 101 more lines of this diff"]);

    let items: Vec<String> = (0..12).map(|number| format!("{{from: f, to: /etc/a{number}}}")).collect();
    let many = format!("files: [{}]", items.join(", "));
    let plan = checkouts(("{}", ""), (many.as_str(), numbered(500))).json(PLAN);
    let sizes: Vec<usize> =
        plan["diffs"].as_array().unwrap().iter().map(|it| it["lines"].as_array().unwrap().len()).collect();
    assert!(sizes.len() == 12 && sizes[11] == 1 && sizes.iter().sum::<usize>() < 4_012, "{sizes:?}");
}

#[test]
fn a_secret_that_is_absent_on_either_side_is_said_not_to_be_compared() {
    let settings = text("files: [{from: f, to: /etc/a, secret: true}]");
    for present in ["old/f", "new/f", "neither"] {
        let folder = Folder::new().with("old/cluster.yaml", &settings).with("new/cluster.yaml", &settings);
        let folder = folder.with(present, "hunter2");
        for format in ["text", "markdown"] {
            let said = shown(&folder, format);
            assert!(said.contains("No difference was found; 1 secret could not be compared."), "{said}");
            assert!(said.matches("note[secret-unknown]").count() == 1 && !said.contains("hunter2"), "{said}");
        }
        assert_eq!(folder.run(&format!("{PLAN} --exit-code")).status, 0);
    }
}

#[test]
fn a_named_file_that_is_edited_to_no_effect_is_listed() {
    let patch = "components: {kube-scheduler: {patches: [f, later.yaml]}}";
    let hook = "pools: {a: {hooks: {prepare: f}, nodes: {w1: {hooks: {prepare: later.yaml}}}}}";
    let edited = |settings: &str, new: &str| {
        let folder = checkouts((settings, "spec: {priority: 20}\n"), (settings, new));
        folder.with("old/later.yaml", "spec: {priority: 40}\n").with("new/later.yaml", "spec: {priority: 40}\n")
    };
    for settings in [patch, hook] {
        let said = shown(&edited(settings, "spec: {priority: 30}\n"), "text");
        assert!(said.contains("file f  (new/f:1)") && said.contains("The files differ"), "{said}");
    }
    assert_eq!(shown(&edited(patch, "# A remark\nspec: {priority: 20}\n"), "text"), "No changes.\n");
}
