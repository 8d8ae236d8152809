//! Runs the real binary on files in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Folder(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, with no colour and none of the user's learned catalogs.
pub fn burgee(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burgee"));
    command.current_dir(folder).env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE");
    command.env("HOME", folder).env("XDG_CACHE_HOME", folder.join(".cache"));
    command
}

/// `args` are split at spaces.
pub fn run_in(folder: &Path, args: &str) -> Ran {
    let output = burgee(folder).args(args.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn run(&self, args: &str) -> Ran {
        run_in(self.0.path(), args)
    }

    pub fn json(&self, args: &str) -> Json {
        let ran = self.run(&format!("{args} --format json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", ran.stdout, ran.stderr))
    }

    /// Each finding as `severity code line`.
    pub fn findings(&self, input: &str) -> Vec<String> {
        let brief = |it: &Json| format!("{} {} {}", it["severity"], it["code"], it["line"]).replace('"', "");
        self.json(&format!("check {input}"))["findings"].as_array().unwrap().iter().map(brief).collect()
    }
}
