//! Where data and progress go, and how a command ends.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use serde::Serialize;

use crate::report::SCHEMA_VERSION;
use crate::run;
use crate::source::printable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Verbosity {
    /// Show each command that is run on a node, and every change in a plan
    #[arg(short, long, global = true, conflicts_with = "quiet", display_order = 100)]
    verbose: bool,
    /// Show no progress; data, findings, errors and questions remain
    #[arg(short, long, global = true, display_order = 100)]
    quiet: bool,
}

/// Like the streams that it governs, there is one for the process.
static VERBOSITY: OnceLock<Verbosity> = OnceLock::new();

impl Verbosity {
    pub fn install(self) {
        VERBOSITY.get_or_init(|| self);
    }
}

pub fn is_verbose() -> bool {
    VERBOSITY.get().is_some_and(|it| it.verbose)
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Fine,
    /// An error finding, or a failed or refused change.
    Failed,
    /// The command could not run, as has been said. Mostly nodes or the API could not be reached.
    Unreachable,
    /// Differences, under `--exit-code`.
    Differs,
}

/// Why a command could not run.
#[derive(Debug)]
pub struct CannotRun {
    message: String,
    hint: Option<String>,
}

pub type Outcome = Result<Status, CannotRun>;

impl CannotRun {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// "cannot VERB PATH: the reason".
    pub fn io(verb: &str, path: &std::path::Path, error: &io::Error) -> Self {
        Self::new(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<CannotRun> for run::Error {
    fn from(CannotRun { message, hint }: CannotRun) -> Self {
        Self::Terminal { message, hint }
    }
}

pub fn exit_code(outcome: Outcome) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(Status::Fine) => 0,
        Ok(Status::Failed) => 1,
        Ok(Status::Unreachable) => 2,
        Ok(Status::Differs) => 3,
        Err(CannotRun { message, hint }) => {
            error(&message, hint.as_deref());
            2
        }
    })
}

pub fn error(message: &str, hint: Option<&str>) {
    let style = anstyle::AnsiColor::BrightRed.on_default().bold();
    say(&format!("{style}error{style:#}: {}\n", printable(message)));
    if let Some(hint) = hint {
        say(&format!("hint: {}\n", printable(hint)));
    }
}

/// Writes styled text to standard output.
pub fn print(text: &str) -> Result<(), CannotRun> {
    let mut styled = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    written(styled.write_all(text.as_bytes()).and_then(|()| io::stdout().write_all(&styled.into_inner())))
}

/// Writes text that is data, with every character as it is.
pub fn print_plain(text: &str) -> Result<(), CannotRun> {
    written(io::stdout().write_all(text.as_bytes()))
}

pub fn print_json(value: &impl Serialize) -> Result<(), CannotRun> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let result = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    written(result.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// Prints the answer in the format that was asked for.
pub fn answer(format: Format, text: &str, mut json: serde_json::Value) -> Outcome {
    json["schemaVersion"] = SCHEMA_VERSION.into();
    match format {
        Format::Text => print(text)?,
        Format::Json => print_json(&json)?,
    }
    Ok(Status::Fine)
}

/// Writes styled text to standard error. There is nowhere to report a failure of that.
pub fn say(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Says what is being done or was done, unless `--quiet` is given.
pub fn progress(text: &str) {
    if !VERBOSITY.get().is_some_and(|it| it.quiet) {
        say(text);
    }
}

/// A reader such as `head` may leave early, which is no fault.
fn written(result: io::Result<()>) -> Result<(), CannotRun> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CannotRun::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
