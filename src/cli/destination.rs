//! Where `-o` sends a command's result.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::disk::{is_input, or_current};
use super::output::{self, CannotRun};
use crate::plan::Saved;

pub const PUBLIC: u32 = 0o666;
pub const PRIVATE: u32 = 0o600;

#[derive(Clone, Copy)]
pub struct Destination<'a> {
    /// `None` is standard output.
    pub file: Option<&'a Path>,
    replaces: Replaces,
}

/// Which file may be in the way. An input never may.
#[derive(Clone, Copy, PartialEq)]
pub enum Replaces {
    Nothing,
    Anything,
    /// Or what holds nothing to lose: an empty file as `mktemp` makes it, a pipe or a device.
    SavedPlan,
}

impl Replaces {
    pub fn by_force(is_forced: bool) -> Self {
        if is_forced { Self::Anything } else { Self::Nothing }
    }
}

impl<'a> Destination<'a> {
    /// Fails if it may not be written, so that no work is done in vain.
    pub fn new(out: &'a Path, replaces: Replaces) -> Result<Self, CannotRun> {
        let destination = Self { file: (out != "-").then_some(out), replaces };
        destination.file.map_or(Ok(()), |path| destination.check(path)).map(|()| destination)
    }

    fn check(&self, path: &Path) -> Result<(), CannotRun> {
        let refuse = |why: &str, hint| Err(CannotRun::new(format!("{} {why}", path.display())).hint(hint));
        let found = path.metadata().ok();
        match self.replaces {
            _ if is_input(path) => refuse("is an input of this command", "choose another name"),
            _ if path.is_dir() => refuse("is a folder", "name a file in it"),
            Replaces::Nothing if path.symlink_metadata().is_ok() => Err(exists(path)),
            Replaces::Anything if found.as_ref().is_some_and(|it| !it.is_file()) => {
                refuse("is not a regular file", "`-o -` writes to standard output")
            }
            Replaces::SavedPlan
                if found.is_some_and(|it| it.is_file() && it.len() > 0)
                    && !fs::read(path).is_ok_and(|bytes| Saved::parse(&bytes).is_ok()) =>
            {
                refuse("exists, and is not a saved plan", "choose another name, or delete it")
            }
            _ => Ok(()),
        }
    }

    pub fn write(&self, text: &str, mode: u32) -> Result<(), CannotRun> {
        let Some(path) = self.file else { return output::print_plain(text) };
        // Inputs may have been read since the first check.
        self.check(path)?;
        let written = match self.replaces {
            Replaces::SavedPlan => fs::write(path, text),
            replaces => place(path, text.as_bytes(), mode, replaces == Replaces::Anything),
        };
        written.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => exists(path),
            _ => CannotRun::io("write", path, &error),
        })
    }
}

fn exists(path: &Path) -> CannotRun {
    CannotRun::new(format!("{} exists", path.display())).hint("choose another name, or add --force")
}

/// The file has its mode from the first byte, and is whole or not there, whenever burgee stops.
fn place(path: &Path, content: &[u8], mode: u32, replaces: bool) -> io::Result<()> {
    let folder = or_current(path.parent().unwrap_or(path));
    let made = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    // The error would name the temporary file.
    let mut file = made.map_err(|error| io::Error::from(error.kind()))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    if replaces { file.persist(path) } else { file.persist_noclobber(path) }?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_file_is_replaced_only_on_request() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        let chosen_before = Destination::new(&path, Replaces::Nothing).unwrap();
        fs::write(&path, "old").unwrap();
        assert!(chosen_before.write("new", PRIVATE).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        Destination::new(&path, Replaces::Anything).unwrap().write("new", PRIVATE).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_plan_replaces_an_earlier_plan_or_an_empty_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let save = |text: &str| Destination::new(file.path(), Replaces::SavedPlan)?.write(text, PUBLIC);
        save(&crate::plan::Plan::default().to_json().to_string()).unwrap();
        save(r#"{"mine": true}"#).unwrap();
        assert!(save("lost").is_err());
        assert_eq!(fs::read_to_string(file.path()).unwrap(), r#"{"mine": true}"#);
    }
}
