//! The harness keeps a script from this machine. A folder and a process of the test's own stand for the machine's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, Stdio};

use burgee::remote::{Call, Script};

use super::harness::{Scratch, paths};

#[test]
fn a_path_is_moved_however_it_is_spelled() {
    let text =
        r#"a=@/etc/a; cat "@/var/b" '@/run/c' <@/proc/1 ${d:-@/usr/d} ${e#@/sys/} >@/dev/null; "$f"/g https://h/i"#;
    assert_eq!(paths::in_script("@", &text.replace('@', "")).unwrap(), text);
    let text = "EnvironmentFile=-@/srv/a\n@/b --c=@/c,@/d\0@/e {\"f\": \"@/f\"} stat:@//g 10.0.0.0/8 unix:///h";
    assert_eq!(paths::in_data("@", &text.replace('@', "")).unwrap(), text);
}

#[test]
fn a_path_that_would_be_left_is_refused() {
    for path in ["/home/a", "/", "/*", "\"/$a\"", "//etc/a", "/etcd", "-o/etc/a", "./var/a", "/etc/../../a", "/ && b"] {
        assert!(paths::in_script("@", &format!("ls {path}")).is_err(), "{path}");
    }
    assert!(paths::in_data("@", "/etc/../../a").is_err());
}

#[test]
fn a_file_outside_is_reached_neither_by_a_script_nor_by_its_arguments_and_inputs() {
    let (node, outside) = (Scratch::new(), tempfile::tempdir_in("/tmp").unwrap());
    let folder = outside.path().to_str().unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| node.sh(&format!("touch /run/begun; ls -d {folder}")))).is_err());
    assert!(!node.has("/run/begun"));

    node.write("/etc/named", folder);
    let text = r#"for path in "$1" "$(cat input)" "$(cat /etc/named)"; do [ -e "$path" ] || echo missing; done"#;
    let call = Call::new(Script { name: "trial", text }).arg(folder).input("input", folder);
    assert_eq!(node.sh_then("", &call).unwrap(), "missing\n".repeat(3));
}

#[test]
fn programs_are_looked_for_only_in_the_scratch_folder() {
    let node = Scratch::new();
    node.sh(r#"printf %s "$PATH" >/run/path"#).unwrap();
    let (root, path) = (node.path("/"), fs::read_to_string(node.path("/run/path")).unwrap());
    let scratch = Path::new(&root).parent().unwrap();
    assert!(path.split(':').all(|folder| Path::new(folder).starts_with(scratch)), "{path}");
    assert_eq!(node.sh("command -v systemctl; command -v mount || true").unwrap(), "/usr/bin/systemctl\n");
}

#[test]
fn a_real_process_is_neither_seen_nor_signalled() {
    let node = Scratch::new();
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let answers = ["ls /proc/", "kill ", "kill -9 "].map(|words| node.sh(&format!("{words}{}", child.id())));
    // This closes its input first, so it ends well unless it was signalled.
    assert!(child.wait().unwrap().success());
    assert!(answers.iter().all(Result::is_err), "{answers:?}");
    assert_eq!(node.sh("command -v kill").unwrap(), "/usr/bin/signal\n");
}

#[test]
fn no_script_runs_as_root() {
    let node = Scratch::new();
    node.sh("touch /run/made").unwrap();
    assert_ne!(fs::metadata(node.path("/run/made")).unwrap().uid(), 0);
}
