//! Writes an archive from its parts, as a node's `tar` does.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use tar::{Builder, EntryType, Header};

use super::{Hashed, MANIFEST, Manifest, SNAPSHOT, SUMS};

/// `snapshot` must give `size` bytes, which are not held in memory.
pub fn write(
    out: impl Write,
    manifest: &Manifest,
    files: &BTreeMap<String, Vec<u8>>,
    snapshot: impl Read,
    size: u64,
) -> io::Result<()> {
    let mut writer = Writer { builder: Builder::new(out), time: manifest.created, sums: String::new() };
    writer.add_bytes(MANIFEST, &serde_json::to_vec(manifest)?)?;
    for (name, content) in files {
        writer.add_bytes(name, content)?;
    }
    writer.add(SNAPSHOT, snapshot, size)?;
    let sums = std::mem::take(&mut writer.sums);
    writer.add_bytes(SUMS, sums.as_bytes())?;
    writer.builder.into_inner()?.flush()
}

struct Writer<W: Write> {
    builder: Builder<W>,
    time: u64,
    sums: String,
}

impl<W: Write> Writer<W> {
    fn add_bytes(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        self.add(name, content, content.len() as u64)
    }

    fn add(&mut self, name: &str, content: impl Read, size: u64) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_path(name)?;
        header.set_entry_type(EntryType::Regular);
        header.set_size(size);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.time);
        header.set_cksum();
        let mut content = Hashed::new(content.take(size));
        self.builder.append(&header, &mut content)?;
        if content.source.limit() > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.sums += &format!("{}  {name}\n", content.sha256());
        Ok(())
    }
}
