//! Running a real program with no network, and copying its memory.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Go's heap starts here on linux/amd64, until Go 1.26 chooses a place at random.
const FIXED_HEAP: u64 = 0xc0_0000_0000;

/// The program in network and mount namespaces of its own, with no environment. Garbage stays in its heap.
pub fn isolated(binary: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "--mount"]).arg(binary).args(args);
    command.env_clear().env("GOGC", "off").stdin(Stdio::null());
    command
}

/// Standard output, then standard error.
pub fn output(mut command: Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout = 1,
    Stderr = 2,
}

/// The program's memory as it first writes to a stream. The stream is full, so it gets no further.
pub fn memory_at_first_write(mut command: Command, stream: Stream) -> Result<Memory> {
    let (_reader, mut full) = UnixStream::pair()?;
    full.set_nonblocking(true)?;
    while full.write(&[0; 4096]).is_ok() {}
    full.set_nonblocking(false)?;
    match stream {
        Stream::Stdout => command.stdout(OwnedFd::from(full)).stderr(Stdio::null()),
        Stream::Stderr => command.stderr(OwnedFd::from(full)).stdout(Stdio::null()),
    };
    let mut running = Running(command.spawn()?);
    let in_write = format!("1 {:#x} ", stream as u8);
    let started = Instant::now();
    loop {
        let mut threads = fs::read_dir(format!("/proc/{}/task", running.0.id()))?.flatten();
        if threads.any(|task| fs::read_to_string(task.path().join("syscall")).is_ok_and(|s| s.starts_with(&in_write))) {
            return Memory::of(running.0.id());
        }
        ensure!(running.0.try_wait()?.is_none() && started.elapsed().as_secs() < 60, "{command:?} wrote nothing");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The memory of a program that keeps running, once it has logged a word.
pub fn memory_once_logged(mut command: Command, word: &str) -> Result<Memory> {
    let mut running = Running(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?);
    let mut log = BufReader::new(running.0.stderr.take().context("no log")?).lines();
    if log.any(|line| line.is_ok_and(|line| line.contains(word))) {
        return Memory::of(running.0.id());
    }
    bail!("{command:?} ended without logging {word:?}")
}

pub struct Region {
    pub start: u64,
    pub bytes: Vec<u8>,
}

impl Region {
    /// Each aligned word with its address.
    pub fn words(&self) -> impl Iterator<Item = (u64, u64)> {
        (self.start..).step_by(8).zip(self.bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
    }
}

/// The heap, then the executable's own mappings.
pub struct Memory {
    pub regions: Vec<Region>,
}

impl Memory {
    fn of(pid: u32) -> Result<Self> {
        let executable = fs::read_link(format!("/proc/{pid}/exe"))?;
        let memory = File::open(format!("/proc/{pid}/mem"))?;
        let read = |range: &Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            memory.read_exact_at(&mut bytes, range.start).map(|()| Region { start: range.start, bytes })
        };
        let mut regions: Vec<Region> = Vec::new();
        let mut variables: Vec<u64> = Vec::new();
        let mut anonymous: Vec<Range<u64>> = Vec::new();
        let mut previous_was_own = false;
        for line in fs::read_to_string(format!("/proc/{pid}/maps"))?.lines() {
            let columns: Vec<&str> = line.split_whitespace().collect();
            let (start, end) = columns[0].split_once('-').context("a bad line in maps")?;
            let range = u64::from_str_radix(start, 16)?..u64::from_str_radix(end, 16)?;
            let is_own = columns.get(5).is_some_and(|path| Path::new(path) == executable);
            let is_writable = columns[1].starts_with("rw");
            // The mapping after the executable's last holds its zeroed variables.
            if columns[1].starts_with('r') && (is_own || previous_was_own) {
                let region = read(&range)?;
                if is_writable {
                    variables.extend(region.words().map(|(_, word)| word));
                }
                regions.push(region);
            } else if is_writable {
                match anonymous.last_mut() {
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => anonymous.push(range),
                }
            }
            previous_was_own = is_own;
        }
        let heap = find_heap(&anonymous, variables).context("Go's heap was not found")?;
        regions.insert(0, read(heap)?);
        Ok(Self { regions })
    }

    pub fn heap(&self) -> &Region {
        &self.regions[0]
    }

    pub fn region(&self, at: u64) -> Option<&Region> {
        self.regions.iter().find(|region| at.wrapping_sub(region.start) < region.bytes.len() as u64)
    }

    pub fn bytes(&self, at: u64, length: u64) -> Option<&[u8]> {
        let region = self.region(at)?;
        region.bytes[(at - region.start) as usize..].get(..length as usize)
    }

    /// An unsigned number of 1 to 8 bytes.
    pub fn number(&self, at: u64, size: u64) -> Option<u64> {
        let mut word = [0; 8];
        word[..size as usize].copy_from_slice(self.bytes(at, size)?);
        Some(u64::from_le_bytes(word))
    }

    pub fn word(&self, at: u64) -> Option<u64> {
        self.number(at, 8)
    }

    /// The Go string whose pointer and length are at this address.
    pub fn string(&self, at: u64) -> Option<&str> {
        match self.word(at + 8)? {
            0 => Some(""),
            length => std::str::from_utf8(self.bytes(self.word(at)?, length)?).ok(),
        }
    }
}

/// A heap that is not at its old place is the mapping that most of the program's variables point into.
fn find_heap(mappings: &[Range<u64>], mut pointers: Vec<u64>) -> Option<&Range<u64>> {
    if let Some(fixed) = mappings.iter().find(|mapping| mapping.start == FIXED_HEAP) {
        return Some(fixed);
    }
    pointers.sort_unstable();
    let below = |address: u64| pointers.partition_point(|&pointer| pointer < address);
    mappings.iter().max_by_key(|mapping| below(mapping.end) - below(mapping.start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_is_found_wherever_it_lies() {
        let pointers = || vec![0x7000, 0x1008, 0, 0x1ff8];
        assert_eq!(find_heap(&[0x1000..0x2000, 0x7000..0x9000], pointers()), Some(&(0x1000..0x2000)));
        let fixed = FIXED_HEAP..FIXED_HEAP + 8;
        assert_eq!(find_heap(&[0x1000..0x2000, fixed.clone()], pointers()), Some(&fixed));
    }
}
