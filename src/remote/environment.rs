//! Starts burgee's scripts from an empty environment, so that nothing of root's or systemd's changes what they do.

use super::{Error, PRELUDE, Script};

const SET_UP: &str = include_str!("environment.sh");
/// Takes a shell's arguments. The old PATH comes last, to find only what the system's own folders lack.
const EMPTY_SHELL: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin${PATH:+:$PATH}; \
                           exec env -i PATH=\"$PATH\" sh";

/// Shell text that replaces its shell with one that runs `text` in burgee's environment.
pub(super) fn command(text: &str) -> Result<String, Error> {
    Ok(format!("{EMPTY_SHELL} -c {}", quote(&format!("{SET_UP}{text}"))?))
}

pub(super) fn quote(text: &str) -> Result<String, Error> {
    shlex::try_quote(text).map(Into::into).map_err(|_| Error::Failed("an argument holds a NUL character".into()))
}

impl Script {
    /// The text of a file that runs this script when burgee is not there. It starts itself anew first.
    pub fn for_timer(&self, args: &[&str]) -> String {
        let args: String = args.iter().map(|arg| format!(" '{}'", arg.replace('\'', r"'\''"))).collect();
        let restart = format!("case ${{1-}} in emptied) ;; *) {EMPTY_SHELL} \"$0\" emptied ;; esac");
        format!("#!/bin/sh\n{restart}\n{SET_UP}{PRELUDE}set --{args}\n{}", self.text)
    }
}
