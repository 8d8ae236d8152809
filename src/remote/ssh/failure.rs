//! Why a login failed, from what ssh and the node printed.

use crate::remote::Error;

/// `login.sh` prints this on standard error, after ssh's own warnings and the server's banner.
const SHELL_BEGINS: &str = "burgee:shell";
/// How ssh starts the line that says that the server hung up. Before 9.5 it always added the first.
const HUNG_UP: [&str; 3] = ["kex_exchange_identification", "Connection closed by ", "Connection reset by "];
/// How ssh says that a connection has ended under it. sudo may say "timed out" too, so that tells nothing.
const CUT_OFF: [&str; 4] = ["Timeout, server ", "Read from remote host ", "send disconnect:", "closed by remote host"];

pub fn diagnose(stderr: &str, stdout: &str, reached_shell: bool) -> Error {
    let line_with = |words: &str| stderr.lines().find(|line| line.contains(words)).map(|line| line.trim().to_owned());
    let said = last_words(stderr.rsplit(SHELL_BEGINS).next().unwrap_or_default());
    let was_cut_off = CUT_OFF.iter().any(|words| stderr.contains(words));
    if reached_shell && !was_cut_off {
        Error::NoRoot(said)
    } else if !stdout.trim().is_empty() && !was_cut_off {
        // A forced command, as a cloud image gives root, or a shell such as `nologin`.
        Error::Denied(last_words(stdout))
    } else if stderr.contains("HOST IDENTIFICATION HAS CHANGED") {
        Error::ChangedHostKey
    } else if stderr.contains("Host key verification failed") {
        Error::UnknownHostKey
    } else if let Some(line) = line_with("Permission denied (").or(line_with("Too many authentication failures")) {
        Error::Denied(line)
    } else {
        Error::Unreachable(if said.is_empty() { "no shell answered".into() } else { said })
    }
}

/// Whether a server hung up, as one does on some of many simultaneous logins. A jump host that cannot reach the node
/// ends in the same words.
pub fn was_dropped(said: &str) -> bool {
    HUNG_UP.iter().any(|words| said.contains(words)) && !said.contains("open failed")
}

/// Lines that start with stars are ssh's advice on key exchange, or the frame of a banner.
fn last_words(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("**")).collect();
    lines[lines.len().saturating_sub(4)..].join("; ")
}
