//! The format of a backup: what is written is read back, and no damage goes unnoticed.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use burgee::archive::{self, Error, Manifest, NamedFile, VERSION};
use burgee::observe::digest;

const SNAPSHOT: &[u8] = b"the data of etcd";

fn manifest() -> Manifest {
    let named = NamedFile {
        name: "files/1-encryption-provider-config".into(),
        component: "kube-apiserver".into(),
        flag: "encryption-provider-config".into(),
        path: "/etc/keys.yaml".into(),
    };
    Manifest { version: VERSION, cluster: "lab".into(), revision: 7, named_files: vec![named], ..Manifest::default() }
}

fn files() -> BTreeMap<String, Vec<u8>> {
    let names = ["pki/ca.crt", "pki/etcd/ca.crt", "pki/sa.key", "pki/sa.pub", "files/1-encryption-provider-config"];
    names.into_iter().map(|name| (name.to_owned(), format!("content of {name}").into_bytes())).collect()
}

fn written(manifest: &Manifest, files: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    archive::write(&mut bytes, manifest, files, SNAPSHOT, SNAPSHOT.len() as u64).unwrap();
    bytes
}

fn refusal(bytes: &[u8]) -> Option<String> {
    archive::read(bytes).err().map(|error| error.to_string())
}

#[test]
fn what_is_written_is_read_back() {
    let bytes = written(&manifest(), &files());
    let read = archive::read(bytes.as_slice()).unwrap();
    assert_eq!((&read.manifest, &read.files), (&manifest(), &files()));
    assert_eq!(read.pki().map(|(name, _)| name).collect::<Vec<_>>(), ["ca.crt", "etcd/ca.crt", "sa.key", "sa.pub"]);
    assert_eq!(read.named_files().next().unwrap().1, b"content of files/1-encryption-provider-config");

    let mut snapshot = Vec::new();
    read.snapshot.within(Cursor::new(&bytes)).unwrap().read_to_end(&mut snapshot).unwrap();
    assert_eq!((snapshot.as_slice(), read.snapshot.sha256), (SNAPSHOT, digest(SNAPSHOT)));
}

#[test]
#[cfg(target_os = "linux")]
fn tar_opens_it_and_sha256sum_checks_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.tar"), written(&manifest(), &files())).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "tar -xf a.tar && sha256sum --quiet -c SHA256SUMS && cat snapshot.db"]);
    assert_eq!(shell.current_dir(folder.path()).output().unwrap().stdout, SNAPSHOT);
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let bytes = written(&manifest(), &files());
    for length in "backup.json".len()..bytes.len() {
        assert_eq!(refusal(&bytes[..length]).as_deref(), Some("it is cut short"), "at {length}");
    }
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 0x41;
        // Only what ends a header's checksum has no meaning.
        assert!(refusal(&changed).is_some() || at % 512 == 155, "at {at}");
    }
    assert!(refusal(&[bytes.as_slice(), b"more".as_slice()].concat()).unwrap().contains("follows its end"));
}

#[test]
fn a_foreign_file_a_later_version_and_a_missing_key_are_told_apart() {
    assert!(matches!(archive::read(io::empty()), Err(Error::Foreign)));
    assert!(matches!(archive::read(io::repeat(0)), Err(Error::Foreign)));
    let later = written(&Manifest { version: 2, ..manifest() }, &files());
    assert!(matches!(archive::read(later.as_slice()), Err(Error::Later(2))));

    let mut fewer = files();
    fewer.remove("pki/sa.key");
    assert_eq!(refusal(&written(&manifest(), &fewer)).unwrap(), "it is damaged: it lacks pki/sa.key");
}

#[test]
fn an_odd_name_and_too_many_files_are_refused() {
    let mut odd = files();
    odd.insert("pki/.hidden".into(), Vec::new());
    assert!(refusal(&written(&manifest(), &odd)).unwrap().contains("not a plain file"));
    let mut many = files();
    many.extend((0..300).map(|number| (format!("files/{number}"), Vec::new())));
    assert!(refusal(&written(&manifest(), &many)).unwrap().contains("more than 256 files"));
}

#[test]
fn a_snapshot_that_ends_early_is_not_written() {
    assert!(archive::write(io::sink(), &manifest(), &files(), SNAPSHOT, 1000).is_err());
}
