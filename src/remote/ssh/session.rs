//! One ssh process, and the thread that talks to the shell at its far end.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::failure::diagnose;
use super::wire::{self, Response};
use crate::remote::{Call, Error, Output, Session, script, store};

/// A login has four at most.
const MAX_LOGIN_MARKERS: usize = 8;
/// Well inside the silence after which `serve.sh` ends and gives up its lock.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);
/// The statuses with which `timeout` reports that it stopped a command.
const STOPPED: [i32; 2] = [124, 137];

/// How long a node may stay silent.
#[derive(Clone, Copy)]
pub struct Patience {
    pub login: Duration,
    /// Added to a call's own time-out, which the node enforces, for the way there and back.
    pub travel: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { login: Duration::from_secs(45), travel: Duration::from_secs(30) }
    }
}

pub struct Connection {
    patience: Patience,
    ssh: Mutex<Child>,
    requests: Sender<Request>,
}

struct Request {
    bytes: Vec<u8>,
    /// Dropped when the request's turn comes.
    waiting: Sender<()>,
    /// Holds one part at most, so a slow disk slows the node down.
    reply: SyncSender<Response>,
}

struct Pipes {
    to_node: ChildStdin,
    from_node: BufReader<ChildStdout>,
}

impl Connection {
    pub fn open(mut command: Command, password: Option<String>, patience: Patience) -> Result<Self, Error> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut ssh = command.spawn().map_err(|error| Error::NoSsh(error.to_string()))?;
        let (Some(to_node), Some(stdout), Some(mut stderr)) = (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (tell, said) = mpsc::channel();
        thread::spawn(move || {
            let mut text = Vec::new();
            let _ = stderr.by_ref().take(wire::MAX_STDERR as u64).read_to_end(&mut text);
            let _ = tell.send(String::from_utf8_lossy(&text).into_owned());
            io::copy(&mut stderr, &mut io::sink())
        });
        let (requests, queue) = mpsc::channel();
        let (report, markers) = mpsc::channel();
        let talk = thread::spawn(move || {
            let (mut pipes, mut printed) = (Pipes { to_node, from_node: BufReader::new(stdout) }, Vec::new());
            let _ = pipes.log_in(password.as_deref(), &report, &mut printed).and_then(|()| pipes.serve(&queue));
            String::from_utf8_lossy(&printed).into_owned()
        });
        let connection = Self { patience, ssh: Mutex::new(ssh), requests };
        let mut reached_shell = false;
        loop {
            match markers.recv_timeout(patience.login) {
                Ok(marker) if marker == "ready" => return Ok(connection),
                Ok(_) => reached_shell = true,
                Err(RecvTimeoutError::Timeout) => return Err(Error::TimedOut("ssh", patience.login.as_secs())),
                Err(RecvTimeoutError::Disconnected) => {
                    let stderr = said.recv_timeout(Duration::from_secs(2)).unwrap_or_default();
                    return Err(diagnose(&stderr, &talk.join().unwrap_or_default(), reached_shell));
                }
            }
        }
    }

    /// Only a stream has somewhere for parts to go.
    fn exchange(&self, verb: &str, call: &Call, mut out: Option<&mut dyn Write>) -> Result<Output, Error> {
        let ((waiting, turn), (reply, replies)) = (mpsc::channel(), mpsc::sync_channel(1));
        self.requests.send(Request { bytes: wire::request(verb, call)?, waiting, reply }).map_err(|_| Error::Lost)?;
        let _ = turn.recv();
        let timed_out = Error::TimedOut(call.script.name, call.timeout.as_secs());
        let (began, patience) = (Instant::now(), call.timeout + self.patience.travel);
        let error = loop {
            match replies.recv_timeout(patience.saturating_sub(began.elapsed())) {
                Ok(Response::Part(part)) => {
                    let Some(out) = out.as_mut() else { break Error::Lost };
                    if let Err(error) = store(&mut **out, &part) {
                        break error;
                    }
                }
                Ok(Response::End(output)) if output.stdout.len() > wire::MAX_OUTPUT => {
                    return Err(Error::Flooded(call.script.name, wire::MAX_OUTPUT_MIB));
                }
                Ok(Response::End(output)) if STOPPED.contains(&output.status) => return Err(timed_out),
                Ok(Response::End(output)) => return Ok(output),
                Err(RecvTimeoutError::Timeout) => break timed_out,
                Err(RecvTimeoutError::Disconnected) => break Error::Lost,
            }
        };
        self.hang_up();
        Err(error)
    }

    fn hang_up(&self) {
        let mut ssh = self.ssh.lock().expect("no thread panicked");
        let _ = ssh.kill();
        let _ = ssh.wait();
    }
}

impl Session for Connection {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        self.exchange("run", call, None)
    }

    fn stream(&self, call: &Call, out: &mut dyn Write) -> Result<Output, Error> {
        self.exchange("stream", call, Some(out))
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        let other = self.exchange("lock", &Call::new(script!("lock")).arg(holder), None)?.success()?;
        if other.is_empty() { Ok(()) } else { Err(Error::Locked(String::from_utf8_lossy(&other).trim().to_owned())) }
    }

    fn is_alive(&self) -> bool {
        matches!(self.ssh.lock().expect("no thread panicked").try_wait(), Ok(None))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.hang_up();
    }
}

impl Pipes {
    fn log_in(&mut self, password: Option<&str>, report: &Sender<String>, printed: &mut Vec<u8>) -> io::Result<()> {
        // If ssh has ended already, what it printed is still to be read.
        let _ = self.to_node.write_all(wire::login(password.is_some()).as_bytes());
        for _ in 0..MAX_LOGIN_MARKERS {
            let marker = wire::next_marker(&mut self.from_node, printed)?;
            let _ = report.send(marker.clone());
            match &*marker {
                "ready" => return Ok(()),
                "password" => writeln!(self.to_node, "{}", password.unwrap_or_default())?,
                _ => {}
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }

    fn pass_on(&mut self, reply: &SyncSender<Response>) -> io::Result<()> {
        loop {
            let response = wire::response(&mut self.from_node)?;
            let is_last = matches!(response, Response::End(_));
            // A caller that has left has also hung up.
            reply.send(response).map_err(|_| io::ErrorKind::BrokenPipe)?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn serve(&mut self, queue: &Receiver<Request>) -> io::Result<()> {
        loop {
            match queue.recv_timeout(HEARTBEAT_INTERVAL) {
                Ok(Request { bytes, waiting, reply }) => {
                    drop(waiting);
                    self.to_node.write_all(&bytes)?;
                    self.pass_on(&reply)?;
                }
                Err(RecvTimeoutError::Timeout) => self.to_node.write_all(wire::HEARTBEAT)?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }
}
