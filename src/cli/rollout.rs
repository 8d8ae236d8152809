//! The terminal's side of every changing command: the plan, the question, the progress and the result.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::nodes::{self, NodeArgs};
use super::output::{self, CannotRun, Format, Outcome, Status};
use super::{aftermath, plan_text};
use crate::execute::{self, Failure};
use crate::model::Resolved;
use crate::observe::Scope;
use crate::plan::{Plan, RISKS, Saved};
use crate::report::{self, count};
use crate::run::{self, Ending, Event, Operation, Policy, Refusal, Stop};
use crate::source::printable;

const POLL: Duration = Duration::from_millis(300);
/// A step that took longer gets a second line, with its time.
const SLOW: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct RolloutArgs {
    /// Do not ask before changing anything
    #[arg(short, long)]
    yes: bool,
    /// Accept the risk with this code; may be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', hide_possible_values = true,
          value_parser = PossibleValuesParser::new(RISKS.iter().map(|code| code.name)))]
    allow: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub nodes: NodeArgs,
}

impl RolloutArgs {
    pub fn carry_out(
        &self,
        operation: impl Operation,
        file: &Resolved,
        scope: &Scope,
        saved: Option<&Saved>,
    ) -> Outcome {
        let (transport, stop) = (self.nodes.ssh.transport()?, Arc::new(AtomicBool::new(false)));
        let policy = Policy {
            holder: &nodes::holder(),
            allowed: self.allow.iter().map(String::as_str).collect(),
            saved,
            show: &|plan| Ok(self.show(plan)?),
            ask: &|plan| Ok(self.ask(plan, &stop)?),
            stop: &stop,
            poll: POLL,
        };
        match run::carry_out(operation, file, scope, &transport, &policy, &say_event) {
            Ok(outcome) => self.report(&outcome),
            Err(error) => Ok(nodes::say_error(&error)),
        }
    }

    fn show(&self, plan: &Plan) -> Result<(), CannotRun> {
        match self.format {
            Format::Text => output::print(&plan_text::to_text(plan))?,
            Format::Json if !self.yes => output::say(&plan_text::to_text(plan)),
            Format::Json => {}
        }
        Ok(())
    }

    /// Until the answer is yes, there is nothing to finish, and Ctrl-C ends the program at once.
    fn ask(&self, plan: &Plan, stop: &Arc<AtomicBool>) -> Result<bool, CannotRun> {
        if !self.yes && !is_confirmed(plan)? {
            output::say("nothing was changed\n");
            return Ok(false);
        }
        stop_on_signal(stop).map_err(|error| CannotRun::new(format!("cannot catch Ctrl-C: {error}")))?;
        Ok(true)
    }

    fn report(&self, run::Outcome { first, later, ledger, ending }: &run::Outcome) -> Outcome {
        let (last, mut next) = (later.last().unwrap_or(first), None);
        let (outcome, status) = match ending {
            Ending::Refused(refusal) => ("refused", say_refusal(refusal, "nothing was changed")),
            Ending::Unchanged => ("unchanged", if first.is_blind() { Status::Unreachable } else { Status::Fine }),
            Ending::Declined => ("declined", Status::Failed),
            Ending::Applied(took) => {
                output::progress(&format!("done in {} s\n", took.as_secs()));
                ("applied", Status::Fine)
            }
            Ending::Stopped(stop) => {
                let status = say_stop(stop, last);
                next = Some(aftermath::say_what_is_left(first, &ledger.progress()));
                (if matches!(stop, Stop::Failed(_)) { "failed" } else { "stopped" }, status)
            }
        };
        if self.format == Format::Json {
            let describe = |it: &Failure| json!({"node": it.node, "step": it.action, "reason": it.reason, "lastWords": it.last_words, "state": aftermath::state(it)});
            let mut json = first.to_json();
            (json["outcome"], json["failures"]) = (outcome.into(), json!([]));
            (json["progress"], json["next"]) = (json!(ledger.progress()), next.into());
            if let Ending::Stopped(Stop::Failed(failures)) = ending {
                json["failures"] = failures.iter().map(describe).collect();
            } else if let Ending::Stopped(Stop::Refused(_)) = ending {
                let mut refused = last.to_json();
                (json["errors"], json["risks"]) = (refused["errors"].take(), refused["risks"].take());
            }
            output::print_json(&json)?;
        }
        Ok(status)
    }
}

fn say_stop(stop: &Stop, last: &Plan) -> Status {
    match stop {
        Stop::Failed(failures) => failures.iter().for_each(aftermath::say_failure),
        Stop::Asked(finished) => {
            output::say(&format!("stopped as asked with {finished} of {} done\n", count(last.tasks().count(), "task")))
        }
        Stop::Unplanned(error) => return nodes::say_error(error),
        Stop::Refused(refusal) => return say_refusal(refusal, "the run stops here"),
        Stop::ApiDown => return Status::Unreachable,
    }
    Status::Failed
}

fn say_refusal(refusal: &Refusal, consequence: &str) -> Status {
    match refusal {
        Refusal::Errors => output::error(&format!("refused; {consequence}"), None),
        Refusal::Risks(codes) => {
            let options: Vec<String> = codes.iter().map(|code| format!("--allow {code}")).collect();
            let hint = format!("follow the safe sequence, or accept the risk with `{}`", options.join(" "));
            output::error(&format!("refused for {}; {consequence}", count(codes.len(), "risk")), Some(&hint));
        }
    }
    Status::Failed
}

fn is_confirmed(plan: &Plan) -> Result<bool, CannotRun> {
    if !io::stdin().is_terminal() {
        return Err(CannotRun::new("there is no terminal to ask on; nothing was changed").hint("give `--yes`"));
    }
    output::say(&format!("Change the cluster `{}`? [y/N] ", printable(&plan.cluster)));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(|error| CannotRun::new(format!("cannot read the answer: {error}")))?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

fn say_event(event: Event) {
    let say_step = |plan: &Plan, node: &str, text: &str| {
        let width = plan.tasks().map(|task| task.node.len()).max().unwrap_or(0);
        output::progress(&format!("{node:width$}  {text}\n"));
    };
    match event {
        Event::Step(plan, execute::Event::Started { node, action }) => {
            say_step(plan, node, &printable(&plan.discretion.hide_in(&action.to_string())))
        }
        Event::Step(plan, execute::Event::Finished { node, took }) if took >= SLOW => {
            say_step(plan, node, &format!("  took {took:.0?}"))
        }
        Event::Step(_, execute::Event::Finished { .. }) => {}
        Event::Step(plan, execute::Event::Failed { node }) => say_step(plan, node, "  failed"),
        Event::Step(_, execute::Event::Stopping) => {
            output::say("stopping once the change in hand is confirmed; Ctrl-C again leaves it to the revert timer\n")
        }
        Event::ReadingAgain => output::progress("reading the nodes again\n"),
        Event::Replanned(plan) => output::say(&report::to_text(&plan.findings)),
    }
}

/// The first signal sets the flag, and the second ends the program.
fn stop_on_signal(stop: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(stop))?;
        signal_hook::flag::register(signal, Arc::clone(stop))?;
    }
    Ok(())
}
