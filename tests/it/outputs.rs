//! No command costs the user a file.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use burgee::observe::document;
use serde_json::json;

use crate::support::{Folder, burgee};

/// The node has no address, so nothing can be connected to.
const CLUSTER: &str = "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3
controlPlane: {nodes: {cp1: {}}}\nextends: [base.yaml]\nssh: {identityFile: ~/key}\n";
const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
const RENDER: &str = "render cluster.yaml -o out";

fn folder(base: &str) -> Folder {
    Folder::new().with("cluster.yaml", CLUSTER).with("base.yaml", base).with("note", "one").with("key", "private")
}

#[test]
fn an_input_is_never_replaced_under_any_name() {
    let folder = folder("files: [{from: empty, to: /etc/a}]").with("empty", "").with("kubeadm.yaml", KUBEADM);
    let folder = folder.with("patches/etcd.yaml", "spec: {priority: 5}").with("ssh_config", "Port 22");
    symlink("cluster.yaml", folder.path("link")).unwrap();
    fs::hard_link(folder.path("base.yaml"), folder.path("twin")).unwrap();
    for (command, names) in [
        ("plan cluster.yaml", &["cluster.yaml", "patches/../base.yaml", "link", "twin", "empty"][..]),
        ("kubeconfig cluster.yaml --force --ssh-config ssh_config", &["cluster.yaml", "key", "ssh_config"]),
        ("import kubeadm.yaml --patches patches --force", &["./kubeadm.yaml", "patches/etcd.yaml"]),
    ] {
        for name in names {
            let (before, ran) = (folder.read(name), folder.run(&format!("{command} -o {name}")));
            assert!(ran.status == 2 && ran.stderr.contains("is an input"), "{command} -o {name}: {}", ran.stderr);
            assert_eq!(folder.read(name), before);
        }
    }
    let mut piped = burgee(&folder.path(""));
    piped
        .args(["import", "-", "--force", "-o", "kubeadm.yaml"])
        .stdin(File::open(folder.path("kubeadm.yaml")).unwrap());
    assert_eq!((piped.output().unwrap().status.code(), &*folder.read("kubeadm.yaml")), (Some(2), KUBEADM));
}

#[test]
fn a_plan_is_not_saved_over_another_file() {
    let folder = folder("");
    let ran = folder.run("plan cluster.yaml -o note");
    assert!(ran.status == 2 && ran.stderr.contains("not a saved plan"), "{}", ran.stderr);
    assert_eq!(folder.read("note"), "one");
}

#[test]
fn render_deletes_its_own_leftovers_and_nothing_else() {
    let folder = folder("files: [{from: note, to: /etc/deep/a}, {from: note, to: /etc/b}]");
    assert_eq!(folder.run(RENDER).status, 0);
    let folder = folder.with("out/cp1/patches/mine.yaml", "mine").with("out/cp1/files/etc/b", "edited");
    let folder = folder.with("base.yaml", "");
    let ran = folder.run(RENDER);
    assert!(ran.status == 0 && ran.stderr.contains("out/cp1/patches/mine.yaml"), "{}", ran.stderr);
    assert_eq!([folder.read("out/cp1/patches/mine.yaml"), folder.read("out/cp1/files/etc/b")], ["mine", "edited"]);
    assert!(!folder.path("out/cp1/files/etc/deep").exists());
}

#[test]
fn render_writes_nothing_if_a_file_of_the_users_is_in_the_way() {
    const MANIFEST: &str = "out/cp1/manifests/etcd.yaml";
    let edit = |folder: &Folder| fs::write(folder.path(MANIFEST), "edited").unwrap();
    let link = |folder: &Folder| {
        fs::remove_file(folder.path(MANIFEST))
            .and_then(|()| symlink(folder.path("key"), folder.path(MANIFEST)))
            .unwrap()
    };
    let forget = |folder: &Folder| fs::remove_file(folder.path("out/cp1/.rendered.json")).unwrap();
    let reach_out = |folder: &Folder| {
        let record = json!({"version": 1, "files": {"../../key": burgee::observe::digest("private")}});
        fs::write(folder.path("out/cp1/.rendered.json"), record.to_string()).unwrap()
    };
    for meddle in [edit, link, forget, reach_out] {
        let folder = folder("files: [{from: note, to: /a}]");
        assert_eq!(folder.run(RENDER).status, 0);
        meddle(&folder);
        let folder = folder.with("note", "two");
        let ran = folder.run(RENDER);
        assert!(ran.status == 2 && ran.stderr.contains("nothing was rendered"), "{}", ran.stderr);
        assert_eq!([folder.read("out/cp1/files/a"), folder.read("key")], ["one", "private"]);
    }
}

#[test]
fn render_keeps_a_file_of_its_own_that_has_become_an_input() {
    let folder = folder("files: [{from: note, to: /a}]");
    assert_eq!(folder.run(RENDER).status, 0);
    let folder = folder.with("base.yaml", "files: [{from: out/cp1/files/a, to: /b}]");
    assert_eq!(folder.run(RENDER).status, 0);
    assert_eq!([folder.read("out/cp1/files/a"), folder.read("out/cp1/files/b")], ["one"; 2]);
}

#[test]
fn a_file_that_happens_to_have_the_rendered_bytes_stays_the_users() {
    let folder = folder("files: [{from: note, to: /a}]").with("out/cp1/files/a", "one");
    assert_eq!(folder.run(RENDER).status, 0);
    let folder = folder.with("base.yaml", "");
    assert_eq!((folder.run(RENDER).status, &*folder.read("out/cp1/files/a")), (0, "one"));
}

#[test]
fn a_file_in_the_place_of_a_folder_is_found_before_anything_is_written() {
    let folder = folder("files: [{from: note, to: /etc/a}]").with("out/cp1/files/etc", "mine");
    assert!(folder.run(RENDER).status == 2 && !folder.path("out/cp1/manifests").exists());
}

#[test]
fn render_prints_the_same_files_for_a_dash() {
    let folder = folder("files: [{from: note, to: /a}, {from: binary, to: /b}]").with("binary", [0xff, 0]);
    let folder = folder.with("note", "\u{1b}[1m one\r\n");
    let printed = document("stdout", folder.run("render cluster.yaml -o -").stdout.as_bytes()).unwrap().to_json();
    assert!(!folder.path("-").exists());
    folder.run(RENDER);
    for name in ["cp1/kubeadm.yaml", "cp1/manifests/etcd.yaml", "cp1/files/a"] {
        assert_eq!(printed[name], folder.read(&format!("out/{name}")));
    }
    assert_eq!(printed["cp1/files/b"], json!({"base64": "/wA="}));
}
