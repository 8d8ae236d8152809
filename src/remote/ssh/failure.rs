//! Why a login failed, from what ssh and the node printed.

use crate::remote::Error;

/// `login.sh` prints this on standard error, after ssh's own warnings and the server's banner.
const SHELL_BEGINS: &str = "burgee:shell";
/// How ssh starts the line that says that the server hung up. Before 9.5 it always added the first.
const HUNG_UP: [&str; 3] = ["kex_exchange_identification", "Connection closed by ", "Connection reset by "];

pub fn diagnose(stderr: &str, stdout: &str, reached_shell: bool) -> Error {
    let line_with = |words: &str| stderr.lines().find(|line| line.contains(words)).map(|line| line.trim().to_owned());
    if reached_shell {
        Error::NoRoot(last_words(stderr.rsplit(SHELL_BEGINS).next().unwrap_or_default()))
    } else if !stdout.trim().is_empty() && !stderr.contains("closed by remote host") {
        // A forced command, as a cloud image gives root, or a shell such as `nologin`.
        Error::Denied(last_words(stdout))
    } else if stderr.contains("HOST IDENTIFICATION HAS CHANGED") {
        Error::ChangedHostKey
    } else if stderr.contains("Host key verification failed") {
        Error::UnknownHostKey
    } else if let Some(line) = line_with("Permission denied (").or(line_with("Too many authentication failures")) {
        Error::Denied(line)
    } else {
        let said = last_words(stderr);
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
