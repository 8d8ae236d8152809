//! The system's OpenSSH, with one connection a node.
//!
//! A connection carries one root shell, which serves every call. So sudo is asked once, no argument or
//! file content is on a command line, and a call can only run while the connection's lock is held.

mod failure;
mod logins;
mod session;
mod wire;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use self::logins::Logins;
use self::session::Connection;
pub use self::session::Patience;
use super::{Error, Session, Target, Transport};

const OPTIONS: [&str; 10] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
    // An existing master is used. A new one would outlive burgee.
    "ControlMaster=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "RemoteCommand=none",
    // Below this level ssh does not say that the server hung up, or that no cipher suits both.
    "LogLevel=INFO",
];

const OPEN_FILES: u64 = 4096;

pub struct OpenSsh {
    pub program: PathBuf,
    /// Used in place of each node's `ssh.configFile`.
    pub config_file: Option<PathBuf>,
    pub sudo_password: Option<String>,
    pub patience: Patience,
    pub logins: Logins,
}

impl Default for OpenSsh {
    fn default() -> Self {
        let (patience, logins) = Default::default();
        Self { program: "ssh".into(), config_file: None, sudo_password: None, patience, logins }
    }
}

impl Transport for OpenSsh {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        let mut pauses = [200, 1000, 3000].into_iter().map(Duration::from_millis);
        // Each connection holds three pipes, and macOS starts with room for 256. A hard limit shows when ssh starts.
        let _ = rlimit::increase_nofile_limit(OPEN_FILES);
        loop {
            let command = self.command(target)?;
            match self.logins.in_turn(|| Connection::open(command, self.sudo_password.clone(), self.patience)) {
                // A jump host's MaxStartups drops some of many simultaneous logins in this way.
                Err(Error::Unreachable(said))
                    if failure::was_dropped(&said)
                        && let Some(pause) = pauses.next() =>
                {
                    self.logins.one_was_dropped();
                    std::thread::sleep(pause);
                }
                result => return Ok(Box::new(result?)),
            }
        }
    }
}

impl OpenSsh {
    pub fn command(&self, target: &Target) -> Result<Command, Error> {
        let ssh = &target.ssh;
        let mut command = Command::new(&self.program);
        command.arg("-T").args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        let options = [
            ("-F", self.config_file.as_deref().or(ssh.config_file.as_deref()).map(|path| at_home(path).into())),
            ("-i", ssh.identity_file.as_deref().map(|path| at_home(path).into_os_string())),
            ("-l", ssh.user.as_ref().map(Into::into)),
            ("-p", ssh.port.map(|port| port.to_string().into())),
            ("-J", ssh.jump.as_ref().map(Into::into)),
        ];
        for (option, value) in options {
            command.args(value.map(|value| [option.into(), value]).into_iter().flatten());
        }
        command.args(["--", ssh.host.as_deref().ok_or(Error::NoAddress)?, "sh"]);
        // Ctrl-C must reach burgee alone, which needs the connections to come to a safe point.
        command.process_group(0);
        Ok(command)
    }
}

pub fn at_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
