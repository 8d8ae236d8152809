//! Runs one of the cluster file's hooks on its node.

use std::time::Duration;

use super::{Fault, Run};
use crate::plan::Hook;
use crate::remote::{Call, script};
use crate::source::mask_line;

const SHOWN_LINES: usize = 12;
/// For the script to be killed, and its last words to come back.
const GRACE: Duration = Duration::from_secs(15);

impl Run<'_> {
    pub(super) fn hook(&mut self, hook: &Hook) -> Result<(), Fault> {
        let export = |(name, value): (&String, &String)| format!("export {name}='{}'\n", value.replace('\'', r"'\''"));
        let call = Call::new(script!("hook"))
            .arg(hook.timeout_seconds)
            .args(hook.interpreter())
            .input("script", hook.script.text.as_bytes())
            .input("environment", hook.env.iter().map(export).collect::<String>())
            .timeout(Duration::from_secs(hook.timeout_seconds) + GRACE);
        let answer = self.ask(&call)?;
        self.deadline = std::time::Instant::now() + self.task.timeout;
        let how = match answer.required::<u8>("status")? {
            0 => return Ok(()),
            124 | 137 if answer.required::<u64>("took")? >= hook.timeout_seconds => {
                format!("was stopped after {} s; `hooks.timeout` gives it longer", hook.timeout_seconds)
            }
            status => format!("ended with status {status}"),
        };
        let said = super::without_escapes(&answer.text("said").unwrap_or_default());
        let said = hook.secrets.iter().fold(said, |said, secret| said.replace(secret, "***"));
        let lines: Vec<&str> = said.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
        let last = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        Err(Fault::Failed {
            reason: format!("{} `{}` {how}", hook.title(), hook.script.path.display()),
            last_words: last.iter().map(|line| mask_line(line).into_owned()).collect(),
        })
    }
}
