//! Sends a file of any size to a node, one part at a time.

use std::io::Read;
use std::time::Duration;

use super::{Call, Error, Fleet, script};

/// A part passes through the node's `/run`, which may be small.
const PART: u64 = 4 << 20;
const PART_PATIENCE: Duration = Duration::from_secs(600);
/// To take the digest of many gigabytes.
const DIGEST_PATIENCE: Duration = Duration::from_secs(1800);

pub struct Upload<'a> {
    /// On the node. Only root can read it. A run that is cut off leaves `PATH.part`, which the next one replaces.
    pub path: &'a str,
    pub size: u64,
    /// As `sha256sum` prints it.
    pub sha256: &'a str,
}

impl Upload<'_> {
    /// Sends nothing if the node has the file already.
    pub fn send(&self, fleet: &Fleet, node: &str, content: impl Read) -> Result<(), Error> {
        let call = |verb: &str| Call::new(script!("upload")).args([verb, self.path]).arg(self.size).arg(self.sha256);
        if fleet.ask(node, &call("begin").timeout(DIGEST_PATIENCE))?.text("whole").is_some() {
            return Ok(());
        }
        let (mut content, mut offset) = (content.take(self.size), 0);
        while offset < self.size {
            let mut part = Vec::new();
            let read = content.by_ref().take(PART).read_to_end(&mut part);
            let length = read.map_err(|error| Error::Local(format!("cannot read the file to send: {error}")))?;
            if length == 0 {
                return Err(Error::Local("the file to send has become shorter".into()));
            }
            fleet.ask(node, &call("add").arg(offset).input("part", part).timeout(PART_PATIENCE))?;
            offset += length as u64;
        }
        fleet.ask(node, &call("end").timeout(DIGEST_PATIENCE)).map(drop)
    }
}
