//! Runs a call on the scratch node.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use burgee::remote::{Call, Error, Output, Records, Script, Session, Target, Transport};

use super::{Scratch, script};

const NOBODY: u32 = 65534;
/// Only ends a test that has gone wrong. No stand-in waits.
const PATIENCE_SECONDS: &str = "120";
const EMPTY: Script = Script { name: "trial", text: "" };

struct Link {
    node: Scratch,
    /// Kept open as the serving shell keeps it, so that a lock lasts as long as the session.
    lock: File,
}

impl Transport for Scratch {
    fn connect(&self, _: &Target) -> Result<Box<dyn Session>, Error> {
        let lock = File::options().create(true).append(true).open(self.path("/run/burgee.lock")).unwrap();
        Ok(Box::new(Link { node: self.clone(), lock }))
    }
}

impl Session for Link {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        Ok(self.node.execute("", call, Stdio::null()))
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        let call = Call::new(script("remote/ssh/lock.sh")).arg(holder);
        let other = self.node.execute("exec 9<&0\n", &call, self.lock.try_clone().unwrap().into()).success()?;
        if other.is_empty() { Ok(()) } else { Err(Error::Locked(String::from_utf8_lossy(&other).trim().to_owned())) }
    }

    fn is_alive(&self) -> bool {
        true
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // To close it is not enough, while another test's child has a copy that it has yet to close.
        let _ = self.lock.unlock();
    }
}

impl Scratch {
    /// Runs some lines of the test's own after the prelude. Gives what they print, or else what they complain of.
    pub fn sh(&self, text: &str) -> Result<String, String> {
        self.sh_then(text, &Call::new(EMPTY))
    }

    /// As [`Self::sh`], and then the call's script.
    pub fn sh_then(&self, text: &str, call: &Call) -> Result<String, String> {
        let output = self.execute(&format!("{text}\n"), call, Stdio::null());
        output.success().map(|said| String::from_utf8(said).unwrap()).map_err(|error| error.to_string())
    }

    /// Does what a timer does when it runs out.
    pub fn run_service(&self, name: &str) -> Result<String, String> {
        let unit = self.read(&format!("/etc/systemd/system/{name}"));
        self.sh(unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap())
    }

    fn execute(&self, first: &str, call: &Call, stdin: Stdio) -> Output {
        let request = self.beside(&format!("request-{}", self.next_number()));
        fs::write(&request, self.request(first, call)).unwrap();

        let mut command = Command::new(self.beside("tools/timeout"));
        command.args([PATIENCE_SECONDS, "sh", request.as_str()]).current_dir(&self.root).stdin(stdin);
        command.env_clear().env("PATH", self.beside("tools"));
        if fs::metadata(&request).unwrap().uid() == 0 {
            hand_over(self.folder.path());
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output().unwrap();
        let stdout = self.moved_back(&output.stdout);
        let stdout: String =
            stdout.split_inclusive('\n').map(|line| self.record_moved_back(line).unwrap_or(line.into())).collect();
        Output { status: output.status.code().unwrap(), stdout: stdout.into(), stderr: self.moved_back(&output.stderr) }
    }

    /// A timer's script makes the same environment as a connection does, and has the same prelude.
    fn request(&self, first: &str, call: &Call) -> String {
        let quote = |text: &str| shlex::try_quote(text).unwrap().into_owned();
        let mut text = self.moved_script(&EMPTY.for_timer(&[]));
        for (path, content) in &call.inputs {
            assert!(!path.starts_with('/') && !path.contains("../"), "the input {path} is outside the call's folder");
            text += &format!("receive {} '{}'\n", quote(path), BASE64_STANDARD.encode(self.moved(content)));
        }
        let moved = |arg: &String| quote(&String::from_utf8(self.moved(arg.as_bytes())).unwrap());
        let args: Vec<String> = call.args.iter().map(moved).collect();
        format!("{text}set -- {}\n{}", args.join(" "), self.moved_script(&format!("{first}{}", call.script.text)))
    }

    fn record_moved_back(&self, line: &str) -> Option<String> {
        let mut fields = line.strip_suffix('\n')?.splitn(3, '\t');
        let (kind, data, name) = (fields.next()?, fields.next()?, fields.next()?);
        Some(Records::line(kind, name, self.moved_back(&BASE64_STANDARD.decode(data).ok()?)))
    }
}

/// Follows no link.
fn hand_over(path: &Path) {
    lchown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    if fs::symlink_metadata(path).unwrap().is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| hand_over(&entry.unwrap().path()));
    }
}
