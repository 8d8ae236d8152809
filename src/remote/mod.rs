//! Runs burgee's scripts as root on the nodes.

mod environment;
mod fleet;
mod records;
mod ssh;
mod upload;

use std::io::Write;
use std::time::Duration;

pub use fleet::{Fleet, MAX_CONCURRENT, concurrently};
pub use records::Records;
pub use ssh::{Logins, OpenSsh, Patience, at_home};
pub use upload::Upload;

use crate::model::cluster::Ssh;

/// Shell functions that every script may use.
const PRELUDE: &str = include_str!("prelude.sh");

/// How to reach nodes. OpenSSH is the real one, and tests put a simulated fleet in its place.
pub trait Transport: Sync {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error>;
}

/// A root shell on one node. Calls from several threads run in turn.
pub trait Session: Send + Sync {
    fn run(&self, call: &Call) -> Result<Output, Error>;

    /// As `run`, but the standard output goes to `out`. Over ssh it is written as it comes, and may have any size.
    fn stream(&self, call: &Call, out: &mut dyn Write) -> Result<Output, Error> {
        let output = self.run(call)?;
        store(out, &output.stdout)?;
        Ok(Output { stdout: Vec::new(), ..output })
    }

    /// Takes the node's lock for as long as this session lives.
    fn lock(&self, holder: &str) -> Result<(), Error>;

    fn is_alive(&self) -> bool;
}

fn store(out: &mut dyn Write, part: &[u8]) -> Result<(), Error> {
    out.write_all(part).map_err(|error| Error::Local(format!("cannot store what the node sends: {error}")))
}

#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub ssh: Ssh,
}

#[derive(Clone, Copy, Debug)]
pub struct Script {
    pub name: &'static str,
    pub text: &'static str,
}

/// The script in `NAME.sh`, beside the calling file.
macro_rules! script {
    ($name:literal) => {
        $crate::remote::Script { name: $name, text: include_str!(concat!($name, ".sh")) }
    };
}
pub(crate) use script;

/// One run of a script, in a private folder that is removed afterwards.
pub struct Call {
    pub script: Script,
    pub args: Vec<String>,
    /// Files that the script finds in its folder, by relative path. This is how secrets travel.
    pub inputs: Vec<(String, Vec<u8>)>,
    pub timeout: Duration,
}

impl Call {
    pub fn new(script: Script) -> Self {
        Self { script, args: Vec::new(), inputs: Vec::new(), timeout: Duration::from_secs(60) }
    }

    /// Runs kubectl as the administrator, against the API server of the node that it runs on.
    pub fn kubectl<S: ToString>(args: impl IntoIterator<Item = S>) -> Self {
        Self::new(script!("kubectl")).args(args)
    }

    pub fn arg(self, arg: impl ToString) -> Self {
        self.args([arg])
    }

    pub fn args<S: ToString>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.to_string()));
        self
    }

    pub fn input(mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.inputs.push((path.into(), content.into()));
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }
}

#[derive(Debug, Default)]
pub struct Output {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    /// The standard output of a script that succeeded.
    pub fn success(self) -> Result<Vec<u8>, Error> {
        match (self.status, self.stderr.trim()) {
            (0, _) => Ok(self.stdout),
            (status, "") => Err(Error::Failed(format!("a command ended with status {status}"))),
            (_, said) => Err(Error::Failed(said.to_owned())),
        }
    }
}

/// Why a node did not do what it was asked. The caller adds the node's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the node has no `address` or `ssh.host`")]
    NoAddress,
    #[error("cannot run ssh: {0}")]
    NoSsh(String),
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("the host key is not known")]
    UnknownHostKey,
    #[error("the host key is not the one in known_hosts")]
    ChangedHostKey,
    #[error("the login was refused: {0}")]
    Denied(String),
    #[error("cannot become root: {0}")]
    NoRoot(String),
    #[error("the node is locked by {0}")]
    Locked(String),
    #[error("the connection was lost")]
    Lost,
    #[error("`{0}` gave no answer within {1} s")]
    TimedOut(&'static str, u64),
    #[error("`{0}` printed more than {1} MiB")]
    Flooded(&'static str, usize),
    #[error("the answer cannot be read: {0}")]
    Garbled(String),
    /// A file on this machine is at fault, and not the node.
    #[error("{0}")]
    Local(String),
    /// A script ran and failed, with these words.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn on(self, node: &str) -> NodeError {
        NodeError { node: node.to_owned(), error: self }
    }

    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::NoAddress => "give the node its IP, as in `address: 192.0.2.11`",
            Self::NoSsh(_) => "install the OpenSSH client",
            Self::Unreachable(_) => "check the address and the `ssh` settings, or leave the node out with `--skip`",
            Self::UnknownHostKey => "connect once with ssh, and compare the fingerprint before you accept it",
            Self::ChangedHostKey => "if the node was reinstalled, remove its old key with `ssh-keygen -R`",
            Self::Denied(_) => "set `ssh.user` and `ssh.identityFile`; a key with a passphrase must be in ssh-agent",
            Self::NoRoot(_) => "connect as root or as a user who may use sudo; `--ask-sudo` asks for its password",
            Self::Locked(_) => "wait for that run to end; the lock of a run that died lapses within a minute",
            _ => return None,
        })
    }
}

/// An [`Error`], and the node that it came from.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{node}: {error}")]
pub struct NodeError {
    pub node: String,
    pub error: Error,
}
