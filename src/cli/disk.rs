//! The user's files, as the pure stages see them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use crate::source::{Files, MAX_FILE_BYTES};

const WRITER_WAIT: Duration = Duration::from_millis(1_500);

/// The device and inode of each file that this command reads, which therefore no output may replace.
static INPUTS: Mutex<BTreeSet<(u64, u64)>> = Mutex::new(BTreeSet::new());

pub struct Disk;

/// `found` is the metadata of an input. Only a regular file has content to lose.
pub fn note_input(found: &fs::Metadata) {
    if found.is_file() {
        INPUTS.lock().expect("nothing panics under this lock").insert((found.dev(), found.ino()));
    }
}

/// Whatever link or spelling leads to it.
pub fn is_input(path: &Path) -> bool {
    let inputs = INPUTS.lock().expect("nothing panics under this lock");
    path.metadata().is_ok_and(|found| inputs.contains(&(found.dev(), found.ino())))
}

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let is_pipe = fs::metadata(path).inspect(note_input)?.file_type().is_fifo();
        read_limited(if is_pipe { open_pipe(path) } else { File::open(path) }?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(or_current(folder))?;
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn is_folder(&self, path: &Path) -> bool {
        or_current(path).is_dir()
    }

    fn exists(&self, path: &Path) -> bool {
        or_current(path).exists()
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        let real = |(folder, name)| Some(or_current(folder).canonicalize().ok()?.join(name));
        path.parent().zip(path.file_name()).and_then(real).unwrap_or_else(|| path.to_owned())
    }
}

/// Opening a pipe waits for a writer, who may never come.
fn open_pipe(path: &Path) -> io::Result<File> {
    let ((sender, opened), path) = (mpsc::channel(), path.to_owned());
    thread::spawn(move || sender.send(File::open(path)));
    opened.recv_timeout(WRITER_WAIT).map_err(|_| io::Error::other("it is a pipe that nothing writes to"))?
}

/// The parent of a bare file name is the empty path.
pub fn or_current(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

pub fn read_limited(reader: impl Read) -> io::Result<Vec<u8>> {
    read_up_to(reader, MAX_FILE_BYTES)
}

pub fn read_up_to(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
