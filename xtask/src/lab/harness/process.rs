//! A program that runs in the lab's network, and how it ended.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use super::{Lab, lab, output};

/// How a command ended. `said` is its standard output and then its standard error.
pub struct Ended {
    pub code: Option<i32>,
    pub said: String,
}

pub struct Running {
    pub child: Child,
    streams: [NamedTempFile; 2],
    title: String,
    began: Instant,
    /// Gets all that the program has said, once it has ended.
    log: File,
}

impl Lab {
    /// Starts a program in the lab's network. It takes the place of `lab`, so signals reach it.
    pub fn spawn(&self, program: &[&str]) -> Result<Running> {
        let streams = [NamedTempFile::new()?, NamedTempFile::new()?];
        let mut command = lab(&[&["run"], program].concat());
        command.current_dir(self.folder.path()).stdout(streams[0].reopen()?).stderr(streams[1].reopen()?);
        let (title, log) = (program.join(" "), append_to(&self.log)?);
        Ok(Running { child: command.spawn()?, streams, title, began: Instant::now(), log })
    }
}

pub fn append_to(path: &Path) -> Result<File> {
    Ok(File::options().create(true).append(true).open(path)?)
}

impl Running {
    pub fn said(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.streams[0])? + &fs::read_to_string(&self.streams[1])?)
    }

    pub fn until_it_says(&mut self, words: &str) -> Result<()> {
        while !self.said()?.contains(words) {
            let has_ended = self.child.try_wait()?.is_some();
            ensure!(!has_ended || self.said()?.contains(words), "it ended before `{words}`:\n{}", self.said()?);
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// Fails if the program ends first.
    pub fn until(&mut self, what: &str, mut holds: impl FnMut() -> bool) -> Result<()> {
        while !holds() {
            ensure!(self.child.try_wait()?.is_none(), "it ended before {what}:\n{}", self.said()?);
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        let mut kill = Command::new("kill");
        kill.args(["-s", name, &self.child.id().to_string()]);
        output(kill).map(drop)
    }

    pub fn wait(mut self) -> Result<Ended> {
        let code = self.child.wait()?.code();
        Ok(Ended { code, said: self.said()? })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let said = self.said().unwrap_or_default();
        let _ = writeln!(self.log, "$ {}\n{said}({} s)\n", self.title, self.began.elapsed().as_secs());
    }
}

impl Ended {
    pub fn expect(self, code: i32, phrases: &[&str]) -> Result<Self> {
        ensure!(self.code == Some(code), "expected exit status {code}, not {:?}:\n{}", self.code, self.said);
        for phrase in phrases {
            ensure!(self.said.contains(phrase), "expected `{phrase}` in:\n{}", self.said);
        }
        Ok(self)
    }
}
