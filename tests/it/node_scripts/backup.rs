//! Backups on a node, etcd's own programs, and large files.

use std::fs::{self, File};

use burgee::archive::{self, Archive};
use burgee::observe::{LastBackup, Machine, RESTORING_PATH, digest};
use burgee::plan::backup_timer::{FETCH, SCHEDULED, TIMER_PATH, switch};
use burgee::remote::{Call, Script, Upload};

use super::harness::{NODE, SOURCES, Scratch, script};
use super::steps::connect;

const BACKUPS: &str = "/var/lib/burgee/backups";
const PKI: &str = "/etc/kubernetes/pki";
const KEYS: &str = "/etc/keys.yaml";
const DISK: &str = "%a %b %S";
const STATUS: &str = r#"[{"Status":{"header":{"cluster_id":18446744073709551615,"revision":40},"version":"3.5.16"}}]"#;
const CONFIGURATION: &str = "resources:
- providers:
  - aescbc:
      keys:
      - name: new # name: gone
        secret: c2VjcmV0
  - {\"secretbox\": {\"keys\": [{\"secret\": \"c2VjcmV0\", \"name\": \"old\"}]}}
";

/// Any stand-in that only answers will do under another name.
fn install(node: &Scratch, path: &str) {
    node.link(path, "/usr/bin/id");
}

fn set_up(node: &Scratch) {
    // The archive must have the digests of its files as they really are.
    node.remove("/usr/bin/sha256sum");
    let etcd = node.start_etcd();
    install(node, &format!("{etcd}/root/usr/local/bin/etcdctl"));
    node.link(&format!("{etcd}/root{}", node.path("/var/lib/etcd")), "/var/lib/etcd");
    node.write("/var/lib/etcd/member/snap/db", "data");
    for name in ["ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key", "sa.key", "sa.pub", "apiserver.key"] {
        node.write(&format!("{PKI}/{name}"), name);
    }
    node.write(KEYS, CONFIGURATION);
    node.sh("touch -d '1 day ago' /etc/keys.yaml").unwrap();
    node.start(
        "kube-apiserver",
        &[format!("--encryption-provider-config={KEYS}"), format!("--service-account-key-file={PKI}/sa.pub")],
    );
    // The controller manager is down.
    node.write("/etc/signing.key", "signing");
    let manifest = "    - --cluster-signing-key-file=/etc/signing.key\n";
    node.write("/etc/kubernetes/manifests/kube-controller-manager.yaml", manifest);
    node.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "    image: example.com:5000/kube-apiserver:v1.33.2\n");

    node.answers(DISK, "9000 10000 1048576");
    node.answers("etcdctl version", "etcdctl version: 3.5.16\n");
    node.answers("endpoint status", STATUS);
    node.answers("snapshot status", r#"{"hash":1,"revision":42,"totalKey":9}"#);
    node.writes("snapshot restore", &format!("{BACKUPS}/.work/restored/member/snap/db"), "data");
    etcd_saves(node, "\0k8s:enc:aescbc:v1:new:xx\0k8s:enc:secretbox:v1:old:yy");
}

fn etcd_saves(node: &Scratch, snapshot: &str) {
    node.writes("snapshot save", &format!("{BACKUPS}/.work/snapshot.db"), snapshot);
}

fn open(node: &Scratch, path: &str) -> Archive {
    archive::read(File::open(node.path(path)).unwrap()).unwrap()
}

fn fetch(node: &Scratch) -> Result<Archive, String> {
    let said = node.sh_then("exec >/var/out.tar", &Call::new(FETCH).args(["a \"lab\"", NODE, PKI]));
    assert!(!node.has(&format!("{BACKUPS}/.work")), "secrets were left behind");
    said.map(|_| open(node, "/var/out.tar"))
}

pub fn a_backup_has_the_keys_and_counts_only_once_it_was_restored(node: &Scratch) {
    set_up(node);
    let archive = fetch(node).unwrap();
    let manifest = &archive.manifest;
    assert_eq!(
        [&manifest.cluster, &manifest.kubernetes, &manifest.etcd, &manifest.etcd_cluster_id],
        ["a \"lab\"", "1.33.2", "3.5.16", "ffffffffffffffff"]
    );
    assert_eq!(manifest.revision, 42);
    assert_eq!(manifest.encryption_keys, ["aescbc:new", "secretbox:old"]);
    let pki: Vec<&str> = archive.pki().map(|(name, _)| name).collect();
    assert_eq!(pki, ["ca.crt", "ca.key", "etcd/ca.crt", "etcd/ca.key", "sa.key", "sa.pub"]);
    let named: Vec<(&str, &[u8])> = archive.named_files().map(|(file, bytes)| (file.flag.as_str(), bytes)).collect();
    assert_eq!(
        named,
        [("encryption-provider-config", CONFIGURATION.as_bytes()), ("cluster-signing-key-file", "signing".as_bytes())]
    );
    assert!(node.calls("--from-key").is_empty(), "etcd is read only if the snapshot leaves a doubt");

    node.refuses("snapshot restore", "Error: expected sha256\n");
    assert_eq!(fetch(node).err().unwrap(), "the snapshot cannot be restored: Error: expected sha256");
    node.answers(DISK, "300 10000 1048576");
    assert_eq!(fetch(node).err().unwrap(), format!("a backup needs 85 MiB more room in {BACKUPS}"));
}

pub fn a_key_is_missed_only_if_an_object_still_needs_it(node: &Scratch) {
    set_up(node);
    etcd_saves(node, "k8s:enc:aescbc:v1:new:xx\0k8s:enc:aescbc:v1:gone:yy");
    let page = |key: &str, value: &str, more: bool| {
        format!("\"Key\" : \"{key}\"\n\"Value\" : \"{value}\"\n\"More\" : {more}\n")
    };
    node.answers("--from-key", &page("first", "k8s:enc:aescbc:v1:new:x", true));
    node.answers("-- first", &page("second", "a text about k8s:enc:aescbc:v1:gone:", false));
    assert_eq!(fetch(node).unwrap().manifest.encryption_keys, ["aescbc:new"]);
    assert_eq!(node.calls("--rev 42").len(), 2);

    node.answers("-- first", &page("second", "k8s:enc:aescbc:v1:gone:y", false));
    assert!(fetch(node).err().unwrap().ends_with("no backup could read them: aescbc:gone"));

    etcd_saves(node, "k8s:enc:aescbc:v1:new:xx");
    node.write(KEYS, CONFIGURATION.replace("c2VjcmV0", "b3RoZXI="));
    assert!(fetch(node).err().unwrap().contains("was changed after the API server had read it"));
}

#[test]
fn a_backup_that_has_lost_its_reader_leaves_nothing() {
    let node = Scratch::new();
    set_up(&node);
    // More than a pipe holds.
    etcd_saves(&node, &"x".repeat(1 << 20));
    let text = "sh fetch.sh lab cp1 /etc/kubernetes/pki | head -c 11 >/var/start";
    let call = Call::new(Script { name: "trial", text })
        .input("fetch.sh", format!("#!/bin/sh\n{}{}", SOURCES["remote/prelude.sh"], FETCH.text));
    node.sh_then("", &call).unwrap();
    assert_eq!(node.read("/var/start"), "backup.json");
    assert!(node.names(BACKUPS).is_empty());
}

pub fn the_timer_keeps_the_last_few_and_never_gives_up_the_last_good_one(node: &Scratch) {
    const OLD: [&str; 3] = ["20200101T000000Z.tar", "20200102T000000Z.tar", "20200103T000000Z.tar"];
    let run = || node.sh_then("", &Call::new(SCHEDULED).args(["lab", NODE, PKI, "2"]));
    let last = || LastBackup::read(&connect(node), NODE).unwrap();
    set_up(node);
    node.write(TIMER_PATH, "");
    for name in OLD.into_iter().chain(["mine.tar"]) {
        node.write(&format!("{BACKUPS}/{name}"), "x".repeat(2 << 20));
    }

    // A tenth of the disk and 128 MiB must be free. The two older backups would give 4 MiB.
    node.answers(DISK, "1123 10000 1048576");
    assert!(run().unwrap_err().ends_with(&format!("more room in {BACKUPS}")));
    assert!(last().kept == 3 && last().failure.unwrap().contains("more room"));
    node.answers(DISK, "1125 10000 1048576");
    assert!(run().is_err(), "the stand-in's disk stays as full as it was");
    assert_eq!(node.names(BACKUPS), [OLD[2], "last-failure", "mine.tar"]);

    node.write(&format!("{BACKUPS}/{}", OLD[0]), "");
    node.answers(DISK, "9000 10000 1048576");
    run().unwrap();
    let names = node.names(BACKUPS);
    assert!(names.len() == 3 && names[0] == OLD[2] && names[2] == "mine.tar", "{names:?}");
    let new = format!("{BACKUPS}/{}", names[1]);
    assert_eq!((node.mode(&new), open(node, &new).manifest.revision), (0o600, 42));
    assert_eq!((last().kept, last().failure, last().fetched), (2, None, None));

    node.write(&format!("{BACKUPS}/{}", OLD[0]), "");
    node.write(RESTORING_PATH, "");
    run().unwrap();
    assert!(OLD.iter().step_by(2).all(|name| node.has(&format!("{BACKUPS}/{name}"))), "a restore may need them");
    node.remove(RESTORING_PATH);
    run().unwrap();

    node.refuses("get health", "Error: context deadline exceeded\n");
    assert_eq!(run().unwrap_err(), "this node's etcd serves no reads: Error: context deadline exceeded");
    assert_eq!(last().kept, 2);
    node.sh_then("", &Call::new(script("execute/backup/fetched.sh"))).unwrap();
    assert!(last().fetched.is_some());
}

pub fn the_backup_timer_is_started_and_stopped(node: &Scratch) {
    let runs = || Machine::read(&connect(node), NODE).unwrap().has_backup_timer;
    node.write(TIMER_PATH, "");
    assert!(!runs());
    node.perform([switch(true)]).unwrap();
    assert!(runs());
    node.perform([switch(false)]).unwrap();
    assert!(!runs());
}

pub fn etcdutl_is_found_for_each_release_while_etcd_is_stopped(node: &Scratch) {
    let text = format!("{}use_image_tools etcd:1\netcdutl snapshot status a.db", SOURCES["remote/etcd_tools.sh"]);
    let last_call = || node.sh(&text).map(|_| node.calls("snapshot status").pop().unwrap());
    assert!(last_call().unwrap_err().contains("takes ctr"));
    install(node, "/usr/bin/ctr");
    node.answers("etcdctl version", "etcdctl version: 3.5.16\n");
    assert!(last_call().unwrap().ends_with("etcd:1 burgee-etcd etcdctl snapshot status a.db"));
    node.answers("etcdctl version", "etcdctl version: 3.6.4\n");
    assert!(last_call().unwrap().ends_with("etcd:1 burgee-etcd etcdutl snapshot status a.db"));
    node.refuses("burgee-etcd etcdutl", "executable file not found\n");
    assert!(last_call().unwrap_err().starts_with("etcd's image has no etcdutl"));
    install(node, "/usr/bin/etcdutl");
    assert_eq!(last_call().unwrap(), "etcdutl snapshot status a.db");
}

#[test]
fn ctr_is_given_the_name_under_which_containerd_keeps_the_image() {
    let node = Scratch::new();
    install(&node, "/usr/bin/ctr");
    for (written, kept) in [
        ("mirror/etcd:1", "docker.io/mirror/etcd:1"),
        ("host:5000/etcd:1@sha256:ab", "host:5000/etcd@sha256:ab"),
        ("host:5000/etcd@sha256:ab", "host:5000/etcd@sha256:ab"),
    ] {
        node.sh(&format!("{}use_image_tools {written}", SOURCES["remote/etcd_tools.sh"])).unwrap();
        let call = node.calls("etcdctl version").pop().unwrap();
        assert!(call.ends_with(&format!(" {kept} burgee-etcd etcdctl version")), "{call}");
    }
}

pub fn a_large_file_arrives_whole_or_not_at_all(node: &Scratch) {
    const PATH: &str = "/var/lib/burgee/large/file";
    node.remove("/usr/bin/sha256sum");
    // It is no text, so the harness moves no path in it.
    let content = [0xff_u8, 1, 2].repeat(1_500_000);
    let (fleet, sha256) = (connect(node), digest(&content));
    let upload = Upload { path: PATH, size: content.len() as u64, sha256: &sha256 };
    let refusal = |content: &[u8]| upload.send(&fleet, NODE, content).unwrap_err().to_string();

    node.answers("%a * %S", "100 * 1048576");
    assert!(refusal(&content).starts_with("260 MiB must be free"));
    node.answers("%a * %S", "300 * 1048576");
    assert_eq!(refusal(&content[..9]), "the file to send has become shorter");
    let other = Upload { size: 9, ..upload };
    assert!(other.send(&fleet, NODE, &content[..9]).unwrap_err().to_string().contains("has not arrived"));
    assert!(node.names("/var/lib/burgee/large").is_empty());

    upload.send(&fleet, NODE, content.as_slice()).unwrap();
    assert!(fs::read(node.path(PATH)).unwrap() == content && node.mode(PATH) == 0o600);
    upload.send(&fleet, NODE, std::io::empty()).expect("what is there is not sent again");
}
