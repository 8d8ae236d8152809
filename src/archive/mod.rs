//! The backup of a cluster: a plain tar file, which `execute/backup/archive.sh` writes on a node.
//!
//! It holds `backup.json` first, then the keys and `snapshot.db`, and last a `SHA256SUMS` of all the others.

mod read;
mod write;

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};

pub use read::{is_archive, read};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
pub use write::write;

pub const VERSION: u32 = 1;
const MANIFEST: &str = "backup.json";
const SNAPSHOT: &str = "snapshot.db";
const SUMS: &str = "SHA256SUMS";
/// The keys of the CAs are not among these, since a cluster with an external CA has none.
const REQUIRED: [&str; 4] = ["pki/ca.crt", "pki/etcd/ca.crt", "pki/sa.key", "pki/sa.pub"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub version: u32,
    /// The `name` in the cluster file.
    pub cluster: String,
    pub node: String,
    /// When the snapshot was begun, in seconds since 1970.
    pub created: u64,
    /// Such as `1.33.4`.
    pub kubernetes: String,
    /// Such as `3.5.16`.
    pub etcd: String,
    /// In hexadecimal. Each restore gives etcd another, so only the CA tells one cluster from another.
    pub etcd_cluster_id: String,
    pub revision: u64,
    /// The keys of the encryption configuration that the snapshot mentions, as `PROVIDER:NAME`. Old revisions count.
    pub encryption_keys: Vec<String>,
    pub named_files: Vec<NamedFile>,
}

/// A file of keys that a flag names, and that is none of kubeadm's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedFile {
    /// Its name in the archive.
    pub name: String,
    pub component: String,
    pub flag: String,
    /// As the flag has it, which is inside the component's pod.
    pub path: String,
}

/// An archive of which every byte has been verified. Its files are secret.
#[derive(Clone)]
pub struct Archive {
    pub manifest: Manifest,
    /// By name: `pki/…` as below kubeadm's `certificatesDir`, and the named files.
    pub files: BTreeMap<String, Vec<u8>>,
    pub snapshot: Snapshot,
}

/// Where the snapshot lies in the archive, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub offset: u64,
    pub size: u64,
    /// As `sha256sum` prints it.
    pub sha256: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not one of burgee's backups")]
    Foreign,
    #[error("it has version {0} of the format, which only a later burgee can read")]
    Later(u32),
    #[error("it is cut short")]
    Truncated,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Unreadable(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error) }
    }
}

impl Archive {
    /// The CAs and the service-account key, each with its path below `certificatesDir`.
    pub fn pki(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().filter_map(|(name, content)| Some((name.strip_prefix("pki/")?, content.as_slice())))
    }

    pub fn named_files(&self) -> impl Iterator<Item = (&NamedFile, &[u8])> {
        self.manifest.named_files.iter().filter_map(|file| Some((file, self.files.get(&file.name)?.as_slice())))
    }
}

impl Snapshot {
    /// `archive` is what [`read()`] was given.
    pub fn within<R: Read + Seek>(&self, mut archive: R) -> io::Result<io::Take<R>> {
        archive.seek(SeekFrom::Start(self.offset))?;
        Ok(archive.take(self.size))
    }
}

/// Takes the SHA-256 of what is read through it.
struct Hashed<R> {
    source: R,
    hasher: Sha256,
}

impl<R: Read> Hashed<R> {
    fn new(source: R) -> Self {
        Self { source, hasher: Sha256::new() }
    }

    fn sha256(self) -> String {
        self.hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}
