//! How every changing command goes from a plan to its end: show, refuse or ask, execute, report.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::builder::PossibleValuesParser;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::output::{self, CannotRun, Format, Outcome, Status};
use super::{aftermath, nodes, plan_text, review};
use crate::execute::{Event, Executor, Failure, Ledger, Report};
use crate::finding::{Finding, Severity};
use crate::plan::drains::Review;
use crate::plan::{Plan, RISKS, own_edits};
use crate::remote::{Fleet, NodeError};
use crate::report::{self, count};
use crate::resolve::cluster::Cluster;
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
}

/// How the work ended, once it had begun.
enum Ending {
    Done,
    Stopped(Status),
    /// The plan of a later round.
    Refused(Box<Plan>),
    Failed(Vec<Failure>),
}

impl RolloutArgs {
    /// `fleet` must hold the lock under which `plan` was made.
    pub fn carry_out(&self, plan: &Plan, fleet: &Fleet, cluster: &Cluster) -> Outcome {
        self.carry_out_in_rounds(plan, fleet, cluster, || Ok(Plan::default()))
    }

    /// Asks once. For as long as a plan foresees later steps, `replan` then makes the next one.
    pub fn carry_out_in_rounds(
        &self,
        plan: &Plan,
        fleet: &Fleet,
        cluster: &Cluster,
        replan: impl FnMut() -> Result<Plan, Vec<NodeError>>,
    ) -> Outcome {
        match self.format {
            Format::Text => output::print(&plan_text::to_text(plan))?,
            Format::Json if !self.yes => output::say(&plan_text::to_text(plan)),
            Format::Json => {}
        }
        let (mut failures, mut refused, mut next) = (Vec::new(), None, None);
        let mut ledger = Ledger::default();
        ledger.enter(plan, &[]);
        let (outcome, status) = if self.refuses(plan, "nothing was changed") {
            ("refused", Status::Failed)
        } else if plan.stages.is_empty() {
            ("unchanged", if plan.is_blind() { Status::Unreachable } else { Status::Fine })
        } else if !self.yes && !is_confirmed(plan)? {
            output::say("nothing was changed\n");
            ("declined", Status::Failed)
        } else {
            let ending = self.rounds(plan, fleet, cluster, &mut ledger, replan)?;
            if !matches!(ending, Ending::Done) {
                let (progress, words) = (ledger.progress(), std::env::args_os());
                let command = aftermath::command(words.map(|word| word.to_string_lossy().into_owned()));
                let advice = aftermath::next(&command, own_edits::is_upgrade(plan) && progress.has_changed());
                output::say(&format!("\n{}{advice}", aftermath::changes(&progress)));
                next = Some(command);
            }
            match ending {
                Ending::Done => ("applied", Status::Fine),
                Ending::Stopped(status) => ("stopped", status),
                Ending::Refused(later) => {
                    refused = Some(later.to_json());
                    ("stopped", Status::Failed)
                }
                Ending::Failed(all) => {
                    failures = all;
                    ("failed", Status::Failed)
                }
            }
        };
        if self.format == Format::Json {
            let describe = |it: &Failure| json!({"node": it.node, "step": it.action, "reason": it.reason, "lastWords": it.last_words, "state": aftermath::state(it)});
            let mut json = plan.to_json();
            (json["outcome"], json["failures"]) = (outcome.into(), failures.iter().map(describe).collect());
            (json["progress"], json["next"]) = (json!(ledger.progress()), next.into());
            if let Some(mut later) = refused {
                (json["errors"], json["risks"]) = (later["errors"].take(), later["risks"].take());
            }
            output::print_json(&json)?;
        }
        Ok(status)
    }

    fn rounds(
        &self,
        first: &Plan,
        fleet: &Fleet,
        cluster: &Cluster,
        ledger: &mut Ledger,
        mut replan: impl FnMut() -> Result<Plan, Vec<NodeError>>,
    ) -> Result<Ending, CannotRun> {
        let stop = stop_on_signal().map_err(|error| CannotRun::new(format!("cannot catch Ctrl-C: {error}")))?;
        let (began, mut next, mut drains) = (Instant::now(), None, Review::after(first));
        loop {
            let plan = next.as_ref().unwrap_or(first);
            let report = execute(plan, fleet, cluster, &stop);
            ledger.enter(plan, &report.trails);
            if !report.failures.is_empty() {
                report.failures.iter().for_each(aftermath::say_failure);
                return Ok(Ending::Failed(report.failures));
            } else if report.left > 0 {
                let tasks = count(plan.tasks().count(), "task");
                output::say(&format!("stopped as asked with {} of {tasks} done\n", report.finished));
                return Ok(Ending::Stopped(Status::Failed));
            } else if plan.later.is_empty() {
                output::progress(&format!("done in {} s\n", began.elapsed().as_secs()));
                return Ok(Ending::Done);
            }
            output::progress("reading the nodes again\n");
            let mut later = match replan().and_then(|later| review::drains(&mut drains, later, fleet, cluster)) {
                Ok(later) => later,
                Err(errors) => return nodes::unreachable(&errors).map(Ending::Stopped),
            };
            let is_known = |it: &Finding| first.findings.iter().any(|known| known.message == it.message);
            later.findings.retain(|finding| finding.severity != Severity::Note || !is_known(finding));
            output::say(&report::to_text(&later.findings));
            if self.refuses(&later, "the run stops here") {
                return Ok(Ending::Refused(later.into()));
            } else if later.is_blind() {
                return Ok(Ending::Stopped(Status::Unreachable));
            }
            next = Some(later);
        }
    }

    fn refuses(&self, plan: &Plan, consequence: &str) -> bool {
        if plan.findings.iter().any(Finding::is_error) {
            output::error(&format!("refused; {consequence}"), None);
            return true;
        }
        let risks = plan.findings.iter().filter(|it| it.severity == Severity::Warning).map(|it| it.code.name);
        let open: BTreeSet<&str> = risks.filter(|code| !self.allow.iter().any(|allowed| allowed == code)).collect();
        if !open.is_empty() {
            let options: Vec<String> = open.iter().map(|code| format!("--allow {code}")).collect();
            let hint = format!("follow the safe sequence, or accept the risk with `{}`", options.join(" "));
            output::error(&format!("refused for {}; {consequence}", count(open.len(), "risk")), Some(&hint));
        }
        !open.is_empty()
    }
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

fn execute(plan: &Plan, fleet: &Fleet, cluster: &Cluster, stop: &AtomicBool) -> Report {
    let width = plan.tasks().map(|task| task.node.len()).max().unwrap_or(0);
    let progress = |event: Event| match event {
        Event::Started { node, action } => {
            output::progress(&format!("{node:width$}  {}\n", printable(&plan.discretion.hide_in(&action.to_string()))))
        }
        Event::Finished { node, took } if took >= SLOW => {
            output::progress(&format!("{node:width$}    took {:.0?}\n", took))
        }
        Event::Finished { .. } => {}
        Event::Failed { node } => output::progress(&format!("{node:width$}    failed\n")),
        Event::Stopping => {
            output::say("stopping once the change in hand is confirmed; Ctrl-C again leaves it to the revert timer\n")
        }
    };
    let files = cluster.nodes.iter().flat_map(|node| &node.bundle.files);
    let secrets: BTreeSet<&[u8]> = files.filter(|file| file.secret).map(|file| &*file.content).collect();
    let executor = Executor { fleet, progress: &progress, stop, poll: POLL, secrets: secrets.into_iter().collect() };
    executor.run(plan)
}

/// The first signal sets the flag, and the second ends the program.
fn stop_on_signal() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}
