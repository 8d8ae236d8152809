//! Runs a real program with a scratch folder as its root, seeing only what it is given.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

/// What a dynamically linked program needs of this machine. `/sys` is left out on purpose.
const BORROWED: [&str; 7] = [
    "/lib64",
    "/lib/x86_64-linux-gnu",
    "/lib/aarch64-linux-gnu",
    "/lib/ld-linux-aarch64.so.1",
    "/proc",
    "/dev/null",
    "/dev/urandom",
];

pub struct Jail {
    root: PathBuf,
    mounts: Vec<(PathBuf, String, bool)>,
    unprivileged: bool,
}

impl Jail {
    pub fn new(root: &Path) -> Self {
        let borrowed = BORROWED.into_iter().filter(|path| Path::new(path).exists());
        Self {
            root: root.into(),
            mounts: borrowed.map(|path| (path.into(), path.into(), true)).collect(),
            unprivileged: false,
        }
    }

    pub fn mount(&mut self, from: &Path, at: &str, read_only: bool) {
        self.mounts.push((from.into(), at.into(), read_only));
    }

    /// Runs as `nobody`, so that a node agent could change nothing even if it went on.
    pub fn unprivileged(mut self) -> Self {
        self.unprivileged = true;
        self
    }

    pub fn start(mut self, program: &Path, arguments: &[String], log: &Path) -> Result<Running> {
        self.mount(program, "/program", true);
        self.mounts.sort_by_key(|(_, at, _)| at.len());
        let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
        let mut script = String::from("set -e\n");
        for (from, at, read_only) in &self.mounts {
            let target = inside(&self.root, at);
            if !from.is_dir() && !target.exists() {
                write(&target, "")?;
            }
            let options = if *read_only { "bind,ro,X-mount.mkdir" } else { "bind,X-mount.mkdir" };
            script += &format!("mount -o {options} {} {}\n", quote(from)?, quote(&target)?);
        }
        let user = if self.unprivileged { "65534:65534" } else { "0:0" };
        script += &format!("exec chroot --userspec={user} {} /program \"$@\"", quote(&self.root)?);
        fs::create_dir_all(self.root.join("tmp"))?;
        let mut command = Command::new("unshare");
        command.args(["--mount", "sh", "-c", &script, "sh"]).args(arguments);
        Running::start(&mut command, log)
    }
}

/// A process that ends when this is dropped.
pub struct Running {
    child: Child,
    log: PathBuf,
    started: Instant,
}

impl Running {
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        let output = File::create(log)?;
        // A lazier garbage collector saves a third of a start's processor time.
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("GOGC", "600");
        let child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()?;
        Ok(Self { child, log: log.into(), started: Instant::now() })
    }

    /// Whether it ended well, if it has ended.
    pub fn ended(&mut self) -> Result<Option<bool>> {
        Ok(self.child.try_wait()?.map(|status| status.success()))
    }

    /// As `ended`, but waits up to a limit.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<bool>> {
        while self.ended()?.is_none() && self.age() < limit {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.ended()
    }

    pub fn age(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn output(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the process is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Where an absolute path of a root is, seen from outside it.
pub fn inside(root: &Path, path: &str) -> PathBuf {
    root.join(path.split('/').filter(|part| !["", ".", ".."].contains(part)).collect::<PathBuf>())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, content)?)
}
