//! An archive or a bare snapshot, verified from its first byte to its last.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use sha2::{Digest, Sha256};

use super::traces::{Traces, authorities_in};
use crate::archive::{self, Archive, Snapshot};
use crate::catalog::Version;
use crate::remote::{Call, Error, Fleet, script};

/// etcd ends a snapshot, which is made of whole sectors, with the SHA-256 of the rest.
const CHECKSUM: u64 = 32;
const SECTOR: u64 = 512;
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(4 * 3600);

pub struct RestorePoint {
    pub file: OpenFile,
    pub snapshot: Snapshot,
    /// `None` for a bare snapshot.
    pub archive: Option<Archive>,
    /// In seconds since 1970.
    pub taken: Option<u64>,
    /// The versions that the data says it is of. A bare snapshot may also name earlier ones, or none.
    pub kubernetes: BTreeSet<Version>,
    /// As a machine's. A bare snapshot has those of other CAs too, and none if its ConfigMaps are encrypted.
    pub authorities: BTreeSet<String>,
    /// As `PROVIDER:NAME`.
    pub encryption_keys: BTreeSet<String>,
    /// Those of etcd's members at the time.
    pub peer_urls: BTreeSet<String>,
    /// etcd had raised one at the time, or not long before.
    pub has_alarm: bool,
}

/// It stays open, so that the file which is sent is the one that was verified. Several threads may read it at once.
#[derive(Clone)]
pub struct OpenFile(Arc<File>);

struct Cursor<'a> {
    file: &'a File,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl OpenFile {
    pub fn new(file: File) -> Self {
        Self(Arc::new(file))
    }

    /// A copy of a node's file. It has no name on this machine, so it cannot be left behind.
    pub fn fetch(fleet: &Fleet, node: &str, path: &str) -> Result<Self, Error> {
        let no_room = |error: io::Error| Error::Local(format!("cannot make a temporary file: {error}"));
        let mut copy = tempfile::tempfile().map_err(no_room)?;
        fleet.download(node, &Call::new(script!("hand_over")).arg(path).timeout(DOWNLOAD_PATIENCE), &mut copy)?;
        Ok(Self::new(copy))
    }

    pub fn read_from(&self, position: u64) -> impl Read {
        Cursor { file: &self.0, position }
    }
}

impl RestorePoint {
    /// `name` is the file's path, in which burgee's own snapshots have their time.
    pub fn read(file: OpenFile, name: &str) -> Result<Self, archive::Error> {
        let (snapshot, archive) = match archive::read(file.read_from(0)) {
            Ok(archive) => (archive.snapshot.clone(), Some(archive)),
            Err(archive::Error::Foreign) => (bare_snapshot(&file)?, None),
            Err(error) => return Err(error),
        };
        let Traces { kubernetes, authorities, encryption_keys, peer_urls, has_alarm } =
            Traces::scan(file.read_from(snapshot.offset).take(snapshot.size))?;
        let taken = time_in(name);
        let mut point =
            Self { file, snapshot, archive, taken, kubernetes, authorities, encryption_keys, peer_urls, has_alarm };
        if let Some(Archive { manifest, files, .. }) = &point.archive {
            point.taken = Some(manifest.created);
            point.kubernetes = manifest.kubernetes.parse::<Version>().into_iter().collect();
            point.authorities = files.get("pki/ca.crt").map(|bundle| authorities_in(bundle)).unwrap_or_default();
            point.encryption_keys = manifest.encryption_keys.iter().cloned().collect();
        }
        Ok(point)
    }
}

fn bare_snapshot(file: &OpenFile) -> Result<Snapshot, archive::Error> {
    let size = file.0.metadata()?.len();
    if size < SECTOR || size % SECTOR != CHECKSUM {
        return Err(archive::Error::Foreign);
    }
    let (mut body, mut hasher, mut buffer) = (file.read_from(0).take(size - CHECKSUM), Sha256::new(), vec![0; 1 << 20]);
    loop {
        match body.read(&mut buffer)? {
            0 => break,
            length => hasher.update(&buffer[..length]),
        }
    }
    let mut checksum = [0_u8; CHECKSUM as usize];
    file.read_from(size - CHECKSUM).read_exact(&mut checksum)?;
    if !hasher.clone().finalize().iter().eq(&checksum) {
        return Err(archive::Error::Damaged("the snapshot does not match its own checksum".into()));
    }
    hasher.update(checksum);
    Ok(Snapshot { offset: 0, size, sha256: hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect() })
}

/// Reads a name such as `20260131T235959Z-before-1.34.3.db`.
fn time_in(path: &str) -> Option<u64> {
    let stamp = path.rsplit('/').next()?.get(..16).filter(|stamp| stamp.is_ascii())?;
    let text = format!("{}-{}-{}:{}:{}", &stamp[..4], &stamp[4..6], &stamp[6..11], &stamp[11..13], &stamp[13..]);
    Some(humantime::parse_rfc3339(&text).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs())
}
