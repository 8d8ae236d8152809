//! Carries out a plan, step by step. It makes no decisions: a step succeeds, or its task's recovery runs.

mod addon;
mod api;
mod certs;
mod files;
mod health;
mod hook;
mod kubeadm;
mod last_words;
mod ledger;
mod membership;
mod proxy;
mod reboot;
mod restore;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

pub use last_words::{failed_checks, without_escapes};
pub use ledger::{Ledger, Progress, Steps, Trail, Unfinished};

use crate::catalog::Component;
use crate::observe::pods::Workload;
use crate::plan::{Action, Plan, Task, pending_call};
use crate::remote::{self, Call, Fleet, Records, concurrently};

/// A pause between two looks lasts as long as the look did, up to this many times `poll`.
const SLOWEST_POLL: u32 = 7;

pub struct Executor<'a> {
    pub fleet: &'a Fleet<'a>,
    pub progress: &'a (dyn Fn(Event) + Sync),
    /// Once set, no further task starts, and a task that has not yet changed its node gives up.
    pub stop: &'a AtomicBool,
    /// The pause between two looks at something that is awaited.
    pub poll: Duration,
    /// The contents of secret files, which are masked in whatever a node says.
    pub secrets: Vec<&'a [u8]>,
}

pub enum Event<'a> {
    Started {
        node: &'a str,
        action: &'a Action,
    },
    Finished {
        node: &'a str,
        took: Duration,
    },
    Failed {
        node: &'a str,
    },
    /// A task has seen that it is to stop, and is finishing its change first.
    Stopping,
}

#[derive(Debug, Default)]
pub struct Report {
    pub finished: usize,
    pub failures: Vec<Failure>,
    /// Tasks that were not begun, or gave up before their first change.
    pub left: usize,
    /// One for each task, in the plan's order.
    pub trails: Vec<Trail>,
}

#[derive(Debug)]
pub struct Failure {
    pub node: String,
    pub action: String,
    pub reason: String,
    /// The end of the component's own log.
    pub last_words: Vec<String>,
    pub aftermath: Aftermath,
}

/// The state in which a failed task leaves its node.
#[derive(Debug, PartialEq)]
pub enum Aftermath {
    /// No change was pending.
    Settled,
    Reverted,
    /// The old state is back, but this went wrong afterwards.
    RevertedUnwell(String),
    /// burgee could not revert, so the node's timer will.
    LeftToTimer,
    /// The change is one that never reverts by itself.
    LeftPending,
}

/// Why an action failed.
enum Fault {
    Stopped,
    Failed { reason: String, last_words: Vec<String> },
}

/// One task in progress.
struct Run<'a> {
    executor: &'a Executor<'a>,
    task: &'a Task,
    stopping: &'a Once,
    /// Held for one try of a drain.
    draining: &'a Mutex<()>,
    expendable: &'a BTreeSet<Workload>,
    trail: Trail,
    /// Giving up now would leave the node half done.
    has_changed: bool,
    /// From the moment that arming is tried, until the change is confirmed.
    armed: bool,
    has_reverted: bool,
    /// When the task last wrote files, in milliseconds by the node's clock.
    written_at: u64,
    restarted_at: BTreeMap<Component, u64>,
    deadline: Instant,
}

impl Executor<'_> {
    pub fn run(&self, plan: &Plan) -> Report {
        let (failed, stopping, draining) = (AtomicBool::new(false), Once::new(), Mutex::new(()));
        let attempt = |task: &Task| {
            if failed.load(Ordering::Relaxed) || self.stop.load(Ordering::Relaxed) {
                return (Ok(false), Trail::default());
            }
            let mut run = Run {
                executor: self,
                task,
                stopping: &stopping,
                draining: &draining,
                expendable: &plan.expendable,
                trail: Trail::default(),
                has_changed: false,
                armed: false,
                has_reverted: false,
                written_at: 0,
                restarted_at: BTreeMap::new(),
                deadline: Instant::now() + task.timeout,
            };
            let outcome = run.all();
            failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            self.fleet.rest(&task.node);
            (outcome, run.trail)
        };
        let mut report = Report::default();
        for (outcome, trail) in plan.stages.iter().flat_map(|stage| concurrently(stage, attempt)) {
            report.trails.push(trail);
            match outcome {
                Ok(true) => report.finished += 1,
                Ok(false) => report.left += 1,
                Err(failure) => report.failures.push(*failure),
            }
        }
        report
    }
}

impl Run<'_> {
    /// `false` if the task gave up because it was told to stop.
    fn all(&mut self) -> Result<bool, Box<Failure>> {
        let mut has_only_checked = true;
        for action in &self.task.actions {
            if has_only_checked && self.executor.stop.load(Ordering::Relaxed) {
                return Ok(false);
            }
            has_only_checked &= matches!(action, Action::AwaitPeers { .. } | Action::Await(_));
            let locked = self
                .executor
                .fleet
                .check_locks()
                .map_err(|lost| Fault::new(format!("the lock on {} was lost", lost.node)));
            match locked.and_then(|()| self.announced(action)) {
                Ok(()) => self.trail.passed += 1,
                Err(Fault::Stopped) => return Ok(false),
                Err(Fault::Failed { reason, last_words }) => {
                    let mask = |text: &String| last_words::mask(text, &self.executor.secrets);
                    let (reason, last_words) = (mask(&reason), last_words.iter().map(mask).collect());
                    let (node, action) = (self.task.node.clone(), action.to_string());
                    return Err(Box::new(Failure { node, action, reason, last_words, aftermath: self.recover() }));
                }
            }
        }
        Ok(true)
    }

    fn recover(&mut self) -> Aftermath {
        if !self.armed {
            return Aftermath::Settled;
        }
        for (done, action) in self.task.recovery.iter().enumerate() {
            match self.announced(action) {
                Ok(()) => {}
                Err(Fault::Failed { reason, .. }) if done > 0 => {
                    return Aftermath::RevertedUnwell(last_words::mask(&reason, &self.executor.secrets));
                }
                Err(_) => return Aftermath::LeftToTimer,
            }
        }
        if self.task.recovery.is_empty() { Aftermath::LeftPending } else { Aftermath::Reverted }
    }

    fn announced(&mut self, action: &Action) -> Result<(), Fault> {
        let (node, began) = (&*self.task.node, Instant::now());
        (self.executor.progress)(Event::Started { node, action });
        let result = self.perform(action);
        self.trail.note(action, result.is_ok());
        (self.executor.progress)(match result {
            Ok(()) => Event::Finished { node, took: began.elapsed() },
            Err(_) => Event::Failed { node },
        });
        result
    }

    fn perform(&mut self, action: &Action) -> Result<(), Fault> {
        match action {
            Action::AwaitPeers { component, peers, needed } => self.await_peers(*component, peers, *needed),
            Action::Drain { cordon, timeout_seconds } => self.drain(*cordon, Duration::from_secs(*timeout_seconds)),
            Action::Uncordon => self.set_cordon(false),
            Action::Arm(arm) => self.arm(arm),
            Action::Write { files } => self.write(pending_call!("write"), files),
            Action::Place { files } => self.write(pending_call!("place"), files),
            Action::Kubeadm(kubeadm) => self.kubeadm(kubeadm),
            Action::Patch(object) => self.patch(object),
            Action::Restart { component } => self.restart(&pending_call!("restart").arg(component), &[*component]),
            Action::StartNewEtcd => self.run(&pending_call!("new_etcd").arg(self.written_at)),
            Action::ShelveProxy => self.run(&pending_call!("shelve").arg("away")),
            Action::UnshelveProxy => self.run(&pending_call!("shelve").arg("back")),
            Action::Await(awaited) => self.await_component(awaited),
            Action::AwaitLeader { component, lease } => self.await_leader(*component, lease),
            Action::AwaitProxy { revision, absent } => self.await_proxy(revision, absent),
            Action::Confirm { unused } => self.confirm(unused),
            Action::Membership(step) => self.membership(step),
            Action::Certs(step) => self.certs(step),
            Action::Upgrade(step) => self.upgrade_step(step),
            Action::Reboot(step) => self.reboot_step(step),
            Action::SendSnapshot(step) => self.send_snapshot(step),
            Action::Revert => self.revert(),
            Action::Mark(marks) => self.mark(marks),
            Action::Hook(hook) => self.hook(hook),
            Action::Addon(step) => self.apply_addon(step),
            Action::DeleteObjects(step) => self.delete_objects(step),
            Action::RemoveAddon(step) => self.run(&pending_call!("remove_addon").args(&step.objects)),
            Action::Script(script) => self.run(&script.call),
        }
    }

    fn ask(&self, call: &Call) -> Result<Records, remote::Error> {
        self.executor.fleet.ask(&self.task.node, call)
    }

    /// Runs a script that changes the node, which gives the waiting after it the task's full time.
    /// Returns the node's time, if the script tells it.
    fn change(&mut self, call: &Call) -> Result<u64, remote::Error> {
        self.has_changed = true;
        let answer = self.ask(call)?;
        self.deadline = Instant::now() + self.task.timeout;
        Ok(answer.parsed("now").unwrap_or_default())
    }

    /// A step that is no more than such a script.
    fn run(&mut self, call: &Call) -> Result<(), Fault> {
        self.change(call)?;
        Ok(())
    }

    /// The inner error is kubectl's own, which may pass; the outer one is a lost gateway.
    fn kubectl<S: ToString>(&self, args: impl IntoIterator<Item = S>) -> Result<Result<String, String>, Fault> {
        let gateway = &self.task.gateway;
        let output = self.executor.fleet.run(gateway, &Call::kubectl(args)).map_err(|error| error.on(gateway))?;
        Ok(output.success().map(|text| String::from_utf8_lossy(&text).into_owned()).map_err(|error| error.to_string()))
    }

    /// Looks again and again, until `look` names nothing more to wait for.
    fn until(&mut self, mut look: impl FnMut(&mut Self) -> Result<Option<String>, Fault>) -> Result<(), Fault> {
        loop {
            let began = Instant::now();
            let Some(missing) = look(self)? else { return Ok(()) };
            if self.executor.stop.load(Ordering::Relaxed) {
                if !self.armed && !self.has_changed {
                    return Err(Fault::Stopped);
                }
                self.stopping.call_once(|| (self.executor.progress)(Event::Stopping));
            }
            if Instant::now() >= self.deadline {
                return Err(Fault::new(format!("time ran out: {missing}")));
            }
            // On a small node, looking takes the processor from the very program that is waited for.
            std::thread::sleep(began.elapsed().clamp(self.executor.poll, self.executor.poll * SLOWEST_POLL));
        }
    }

    fn until_it_succeeds(&mut self, call: &Call, missing: &str) -> Result<(), Fault> {
        self.until(|run| match run.ask(call) {
            Ok(_) => Ok(None),
            Err(remote::Error::Failed(said)) => Ok(Some(format!("{missing}: {said}"))),
            Err(error) => Err(error.into()),
        })
    }
}

impl Fault {
    fn new(reason: impl Into<String>) -> Self {
        Self::Failed { reason: reason.into(), last_words: Vec::new() }
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}
