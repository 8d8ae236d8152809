//! Verifies an archive in one pass. Only the snapshot may be large, and it is never held in memory.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};

use serde::Deserialize;
use tar::{EntryType, Header};

use super::{Archive, Error, Hashed, MANIFEST, Manifest, REQUIRED, SNAPSHOT, SUMS, Snapshot, VERSION};

const BLOCK: usize = 512;
const MAX_FILES: usize = 256;
/// For all but the snapshot together.
const MAX_HELD: u64 = 32 << 20;
/// tar may fill its last record with zeros.
const MAX_FILLING: u64 = 1 << 20;

/// Whether a file that starts with these bytes, 512 or all that it has, is meant to be an archive.
pub fn is_archive(start: &[u8]) -> bool {
    start.strip_prefix(MANIFEST.as_bytes()).is_some_and(|rest| rest.first().is_none_or(|byte| *byte == 0))
}

pub fn read(source: impl Read) -> Result<Archive, Error> {
    let mut source = BufReader::with_capacity(1 << 20, source);
    let mut start = Vec::new();
    source.by_ref().take(BLOCK as u64).read_to_end(&mut start)?;
    if !is_archive(&start) {
        return Err(Error::Foreign);
    }
    let mut source = start.as_slice().chain(source);
    let mut contents = Contents::default();
    while let Some((name, size)) = next_header(&mut source)? {
        contents.add(name, size, &mut source)?;
    }
    expect_zeros(&mut source, BLOCK)?;
    let mut filling = Vec::new();
    source.take(MAX_FILLING).read_to_end(&mut filling)?;
    if filling.len() as u64 == MAX_FILLING || filling.iter().any(|byte| *byte != 0) {
        return Err(damaged("something follows its end"));
    }
    contents.verified()
}

#[derive(Default)]
struct Contents {
    files: BTreeMap<String, Vec<u8>>,
    digests: BTreeMap<String, String>,
    snapshot: Option<Snapshot>,
    position: u64,
    held: u64,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Contents {
    fn add(&mut self, name: String, size: u64, source: &mut impl Read) -> Result<(), Error> {
        if name != SNAPSHOT {
            self.held = self.held.saturating_add(size);
        }
        if self.held > MAX_HELD || self.digests.len() == MAX_FILES {
            return Err(damaged(format!("it has more than {MAX_FILES} files, or {} MiB of keys", MAX_HELD >> 20)));
        } else if self.digests.contains_key(&name) {
            return Err(damaged(format!("it has {name} twice")));
        }
        let (mut entry, mut content) = (Hashed::new(source.by_ref().take(size)), Vec::new());
        let length =
            if name == SNAPSHOT { io::copy(&mut entry, &mut io::sink()) } else { io::copy(&mut entry, &mut content) };
        if length? < size {
            return Err(Error::Truncated);
        }
        let sha256 = entry.sha256();
        let padding = size.next_multiple_of(BLOCK as u64) - size;
        expect_zeros(source, padding as usize)?;

        let offset = self.position + BLOCK as u64;
        self.position = offset + size + padding;
        self.digests.insert(name.clone(), sha256.clone());
        if name == SNAPSHOT {
            self.snapshot = Some(Snapshot { offset, size, sha256 });
            return Ok(());
        }
        // A later version may lay the rest out in any way.
        if name == MANIFEST
            && let Ok(Versioned { version }) = serde_json::from_slice::<Versioned>(&content)
            && version > VERSION
        {
            return Err(Error::Later(version));
        }
        self.files.insert(name, content);
        Ok(())
    }

    fn verified(self) -> Result<Archive, Error> {
        let Self { mut files, mut digests, snapshot, .. } = self;
        let lacks = |name: &str| damaged(format!("it lacks {name}"));
        let sums = files.remove(SUMS).ok_or_else(|| lacks(SUMS))?;
        digests.remove(SUMS);
        for line in String::from_utf8_lossy(&sums).split_terminator('\n') {
            let listed = line.split_once("  ").filter(|(_, name)| is_plain(name));
            let (sum, name) = listed.ok_or_else(|| damaged(format!("{SUMS} cannot be read")))?;
            if digests.remove(name).ok_or_else(|| lacks(name))? != sum {
                return Err(damaged(format!("{name} does not match its checksum")));
            }
        }
        if let Some(name) = digests.keys().next() {
            return Err(damaged(format!("{name} has no checksum")));
        }
        let manifest = files.remove(MANIFEST).and_then(|text| serde_json::from_slice::<Manifest>(&text).ok());
        let manifest = manifest.ok_or_else(|| damaged(format!("{MANIFEST} cannot be read")))?;
        if let Some(name) = REQUIRED.into_iter().find(|name| !files.contains_key(*name)) {
            return Err(lacks(name));
        } else if manifest.named_files.iter().any(|file| !files.contains_key(&file.name)) {
            return Err(lacks("a file that it lists"));
        }
        Ok(Archive { manifest, files, snapshot: snapshot.ok_or_else(|| lacks(SNAPSHOT))? })
    }
}

/// The name and size of the next file, or `None` at the block of zeros that ends them.
fn next_header(source: &mut impl Read) -> Result<Option<(String, u64)>, Error> {
    let mut block = [0; BLOCK];
    source.read_exact(&mut block)?;
    if block == [0; BLOCK] {
        return Ok(None);
    }
    let header = Header::from_byte_slice(&block);
    let mut summed = header.clone();
    summed.set_cksum();
    let is_whole = header.cksum().is_ok_and(|sum| summed.cksum().ok() == Some(sum));
    let size = header.entry_size().ok().filter(|_| is_whole).ok_or_else(|| damaged("a header cannot be read"))?;
    let name = String::from_utf8_lossy(&header.path_bytes()).into_owned();
    if header.entry_type() != EntryType::Regular || !is_plain(&name) {
        return Err(damaged("it holds something that is not a plain file below its own folder"));
    }
    Ok(Some((name, size)))
}

/// A name becomes a path on a node, and a word in a message.
fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && part.bytes().all(is_allowed))
}

fn expect_zeros(source: &mut impl Read, length: usize) -> Result<(), Error> {
    let mut block = [0; BLOCK];
    source.read_exact(&mut block[..length])?;
    if block == [0; BLOCK] { Ok(()) } else { Err(damaged("there is data between its files")) }
}

fn damaged(how: impl Into<String>) -> Error {
    Error::Damaged(how.into())
}
