//! The nodes' real scripts for a pending change, in a scratch folder with stand-ins for systemd and the API.
#![cfg(target_os = "linux")]

use std::process::Command;

use burgee::remote::Script;

use crate::support::Folder;

const PENDING: &str = include_str!("../../../src/execute/pending.sh");
const ARM: &str = include_str!("../../../src/execute/arm.sh");
const WRITE: &str = include_str!("../../../src/execute/write.sh");
const CONFIRM: &str = include_str!("../../../src/execute/confirm.sh");
const REVERT: &str = include_str!("../../../src/execute/revert.sh");

const TIMER: &str = "units/burgee-revert.timer";
const GIVEN_UP: &str = "the node's timer has already put the old files back";

/// A file in `broken` makes that verb fail. The API has the objects that `api` has files for.
const STAND_INS: &str = r#"
systemctl() { echo "$*" >>systemctl.log && [ ! -e "broken/$1" ]; }
kube() {
  [ ! -e broken/api ] || return 1
  case $1 in
  get) if [ -e "api/$4/$5" ]; then echo "$4/$5"; else [ "$6" = --ignore-not-found ]; fi ;;
  patch) [ -e "api/$4" ] && cp "$6" "api/$4" ;;
  esac
}
"#;

fn run(node: &Folder, script: &str, args: &str) -> Result<(), String> {
    let whole = [&Script { name: "trial", text: STAND_INS }.standalone(), PENDING, script].concat();
    // Were a path spelled another way, the scripts would work on this machine's own.
    assert!(PENDING.contains("\nstate=/var/lib/burgee\n") && PENDING.contains("\nunits=/etc/systemd/system\n"));
    let whole = whole.replace("/var/lib/burgee", "./state").replace("/etc/systemd/system", "./units");
    let whole = format!("set -- {args}\n{whole}");
    let output = Command::new("sh").args(["-c", &whole]).current_dir(node.path("")).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap().trim().to_owned()) }
}

/// Has replaced `etc/old` and added `etc/added`, and not confirmed that yet.
fn changed(node: Folder) -> Folder {
    let node = node.with("etc/old", "before").with("1", "after").with("2", "added").with("revert.sh", "");
    let node = node.with("units/timers.target.wants/other", "");
    run(&node, ARM, r#"60 false ./etc/old "$(sha256sum <etc/old | cut -c -64)" ./etc/added none"#).unwrap();
    run(&node, WRITE, "./etc/old 600 ./etc/added 600").unwrap();
    assert_eq!(node.read("etc/old"), "after");
    assert!(node.path(TIMER).exists());
    node
}

#[test]
fn a_revert_puts_the_files_back_and_ends_the_change() {
    let node = changed(Folder::new());
    run(&node, REVERT, "").unwrap();
    assert_eq!(node.read("etc/old"), "before");
    assert!(!node.path("etc/added").exists() && !node.path(TIMER).exists());
    assert!(node.read("systemctl.log").contains("restart kubelet\n"));
    assert_eq!(run(&node, CONFIRM, "").unwrap_err(), GIVEN_UP);
    assert_eq!(run(&node, WRITE, "./etc/old 600").unwrap_err(), GIVEN_UP);
    assert_eq!(node.read("etc/old"), "before");
}

#[test]
fn a_confirmed_change_is_kept_though_its_cleanup_fails() {
    let node = changed(Folder::new()).with("broken/daemon-reload", "");
    run(&node, CONFIRM, "").unwrap();
    run(&node, REVERT, "").unwrap();
    assert_eq!([node.read("etc/old"), node.read("etc/added")], ["after", "added"]);
}

#[test]
fn a_revert_passes_over_an_object_that_is_gone() {
    let undo = Folder::new().with("change/objects/configmap.gone", "1").with("change/objects/configmap.kept", "2");
    let node = changed(undo.with("api/configmap/kept", "changed"));
    run(&node, REVERT, "").unwrap();
    assert_eq!(node.read("api/configmap/kept"), "2");
    assert!(!node.path(TIMER).exists());
}

#[test]
fn a_revert_that_fails_keeps_its_timer_and_is_finished_by_the_next() {
    let undo = Folder::new().with("change/objects/configmap.kept", "undone");
    let node = changed(undo.with("api/configmap/kept", "changed")).with("broken/api", "");
    run(&node, REVERT, "").unwrap_err();
    assert_eq!([node.read("etc/old"), node.read("api/configmap/kept")], ["before", "changed"]);
    assert!(node.path(TIMER).exists());

    std::fs::remove_file(node.path("broken/api")).unwrap();
    run(&node, REVERT, "").unwrap();
    assert_eq!(node.read("api/configmap/kept"), "undone");
    assert!(node.read("systemctl.log").contains("reset-failed burgee-revert.service\n"));
}

#[test]
fn a_file_that_changed_since_it_was_read_arms_nothing() {
    let node = Folder::new().with("etc/old", "edited").with("revert.sh", "");
    assert!(run(&node, ARM, "60 false ./etc/old none").unwrap_err().contains("has changed since it was read"));
    assert!(!node.path("state/pending").exists() && !node.path(TIMER).exists());
}

#[test]
fn copies_of_replaced_files_are_bounded_by_count_and_age() {
    let kept = |days: std::ops::Range<u32>, each_day: u32| {
        let node = Folder::new().with("etc/old", "before").with("1", "after").with("state/replaced/mine/note", "");
        let make = r#"for day in "$@"; do for n in $(seq 10 $last); do
            mkdir "$state/replaced/$(date -u -d "$day days ago" +%Y%m%d)T0000${n}Z"; done; done"#;
        let days: Vec<String> = days.map(|day| day.to_string()).collect();
        run(&node, &format!("last={}; {make}", 9 + each_day), &days.join(" ")).unwrap();
        run(&node, "write_inputs ./etc/old 600", "").unwrap();
        run(&node, r#"grep -rq before "$state/replaced" && [ -e "$state/replaced/mine/note" ]"#, "").unwrap();
        std::fs::read_dir(node.path("state/replaced")).unwrap().count() - 1
    };
    assert_eq!(kept(1..4, 30), 50);
    assert_eq!(kept(25..29, 2), 9);
    assert_eq!(kept(32..36, 2), 1);
}

#[test]
fn a_replaced_file_takes_no_attribute_from_its_source() {
    let node = Folder::new().with("etc/admin.conf", "before").with("moved", "after");
    // The time stands for the SELinux label, which `cp -a` carries in the same way.
    let trial = "chmod 640 etc/admin.conf; ln -s admin.conf etc/link; touch -d 2001-01-01 moved; replace moved etc/link
        [ -L etc/link ] && [ \"$(stat -c %a etc/admin.conf)\" = 640 ] && [ -n \"$(find etc/admin.conf -mtime -1)\" ]";
    run(&node, &[include_str!("../../../src/execute/certs/common.sh"), trial].concat(), "").unwrap();
    assert_eq!(node.read("etc/admin.conf"), "after");
}

#[test]
fn a_node_that_is_forgotten_keeps_no_snapshot_and_no_old_copy() {
    let node = Folder::new().with("state/snapshots/1.db", "").with("state/replaced/1/key", "");
    let forget = include_str!("../../../src/execute/forget.sh").replace("/etc/kubernetes", "./kubernetes");
    let node = node.with("state/applied.json", "");
    run(&node, &forget, "").unwrap();
    assert!(!node.path("state").exists());
}

#[test]
fn the_binding_for_the_kubelets_is_made_only_where_it_is_missing() {
    let script = include_str!("../../../src/execute/bind_kubelet_client.sh");
    let made = |found: &str| {
        let node = Folder::new().with("made", "");
        let kube = format!(r#"kube() {{ if [ "$1" = get ]; then printf '{found}'; else echo "$*" >made; fi; }}"#);
        run(&node, &format!("{kube}\n{script}"), "").unwrap();
        node.read("made")
    };
    assert_eq!(made("there"), "");
    assert!(made("").starts_with("create clusterrolebinding kubeadm:apiserver-kubelet-client --clusterrole system:"));
}
