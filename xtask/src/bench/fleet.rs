//! `plan` and `status` on the tests' simulated fleet, with a delay for each round trip.

// The benchmark needs only a part of what the tests do with it.
#[allow(dead_code, unused_imports)]
#[path = "../../../tests/it/fleet/sim/mod.rs"]
mod sim;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burgee::catalog::Catalogs;
use burgee::inputs::{Input, Options, resolve};
use burgee::model::Resolved;
use burgee::observe::Scope;
use burgee::plan::Plan;
use burgee::remote::{Call, Error, Output, Session, Target, Transport};
use burgee::run::{self, Apply};
use burgee::source::MemoryFiles;
use burgee::status::{MAX_LINES, Status};

use self::sim::{Sim, World};
use super::{Row, inputs};

const NODES: usize = 1_000;
const ROUND_TRIP: Duration = Duration::from_millis(50);
const MOST_SECONDS: f64 = 10.0;
const RUNS: usize = 3;
/// TCP, the versions and algorithms, the key exchange, the service, three for a public key, the channel,
/// the command, and burgee's own login.
const TRIPS_OF_A_LOGIN: u32 = 10;

/// The simulated nodes share one lock and this machine's cores. So they work out each answer once, before the timing.
#[derive(Clone)]
struct Distant {
    sim: Sim,
    answers: Arc<Mutex<HashMap<Question, Answer>>>,
    delay: Duration,
    trips: Arc<AtomicU32>,
}

/// The node, the script with its length, and the arguments. `status` sends a longer script under one of `plan`'s names.
type Question = (String, &'static str, usize, Vec<String>);
type Answer = (i32, Vec<u8>, String);

struct Link {
    fleet: Distant,
    node: String,
    session: Box<dyn Session>,
}

impl Distant {
    fn travel(&self, trips: u32) {
        self.trips.fetch_add(trips, Ordering::Relaxed);
        std::thread::sleep(self.delay * trips);
    }
}

impl Transport for Distant {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        self.travel(TRIPS_OF_A_LOGIN);
        Ok(Box::new(Link { fleet: self.clone(), node: target.name.clone(), session: self.sim.connect(target)? }))
    }
}

impl Session for Link {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        self.fleet.travel(1);
        let question = (self.node.clone(), call.script.name, call.script.text.len(), call.args.clone());
        if let Some((status, stdout, stderr)) = self.fleet.answers.lock().expect("no panic").get(&question).cloned() {
            return Ok(Output { status, stdout, stderr });
        }
        let output = self.session.run(call)?;
        let answer = (output.status, output.stdout.clone(), output.stderr.clone());
        self.fleet.answers.lock().expect("no panic").insert(question, answer);
        Ok(output)
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        self.fleet.travel(1);
        self.session.lock(holder)
    }

    fn is_alive(&self) -> bool {
        self.session.is_alive()
    }
}

pub(super) fn rows() -> Result<[Row; 2]> {
    let text = inputs::cluster_file(NODES);
    let sim = Sim::new(World::new(&resolved(&text)?));
    let warming = Distant { sim, answers: Arc::default(), delay: Duration::ZERO, trips: Arc::default() };
    let (made, screen) = (plan(&warming, &text)?, status(&warming, &text)?.to_text(false));
    let (expected, changes, lines) = (made.to_json(), made.changes.len(), screen.lines().count());
    // The nodes have only what kubeadm gives them all, so each worker lacks its pool's settings.
    ensure!(changes >= NODES && !made.stages.is_empty(), "the plan is not whole: {}", expected["errors"]);
    ensure!(screen.contains(&format!("  {changes} differences\n")), "the status lacks the plan's changes:\n{screen}");

    let (mut of_plan, mut of_status) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        of_plan.push(timed(&warming, &expected, |fleet| Ok(plan(fleet, &text)?.to_json()))?);
        of_status.push(timed(&warming, &screen, |fleet| Ok(status(fleet, &text)?.to_text(false)))?);
    }
    let [(planning, plan_trips), (seconds, trips)] = [of_plan, of_status].map(|mut runs| {
        runs.sort_by(|one, other| one.0.total_cmp(&other.0));
        runs[RUNS / 2]
    });
    let build = if cfg!(debug_assertions) { ", in a debug build" } else { "" };
    Ok([
        Row {
            work: "`plan` on 1,000 simulated nodes, 50 ms a round trip".into(),
            measured: format!("{planning:.2} s for {plan_trips} round trips and {changes} changes{build}"),
            target: format!("{MOST_SECONDS} s"),
            is_met: planning <= MOST_SECONDS,
        },
        Row {
            work: "`status` of the same nodes".into(),
            measured: format!("{seconds:.2} s for {trips} round trips, in {lines} lines{build}"),
            target: format!("the time of `plan`, and {MAX_LINES} lines"),
            is_met: seconds <= planning && lines <= MAX_LINES,
        },
    ])
}

/// The seconds and the round trips of one run.
fn timed<T: PartialEq>(warm: &Distant, expected: &T, work: impl Fn(&Distant) -> Result<T>) -> Result<(f64, u32)> {
    let fleet = Distant { delay: ROUND_TRIP, trips: Arc::default(), ..warm.clone() };
    let start = Instant::now();
    let shown = work(&fleet)?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(shown == *expected, "a timed run does not show what the simulated fleet has");
    Ok((seconds, fleet.trips.load(Ordering::Relaxed)))
}

fn resolved(text: &str) -> Result<Resolved> {
    let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
    let resolution = resolve(input, &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
    resolution.resolved.context("the cluster file does not resolve")
}

/// The stages that come before any node is read.
fn load(text: &str) -> Result<(Resolved, Scope)> {
    let resolved = resolved(text)?;
    ensure!(!burgee::check::run(&resolved).iter().any(|it| it.is_error()), "the cluster file has an error");
    let cluster = resolved.cluster.as_ref().context("it is no cluster file")?;
    let scope = Scope { selected: cluster.nodes.iter().map(|node| node.name.clone()).collect(), ..Scope::default() };
    Ok((resolved, scope))
}

fn plan(transport: &dyn Transport, text: &str) -> Result<Plan> {
    let (resolved, scope) = load(text)?;
    Ok(run::plan(Apply::default(), &resolved, &scope, transport)?)
}

fn status(transport: &dyn Transport, text: &str) -> Result<Status> {
    let (resolved, scope) = load(text)?;
    Ok(run::status(&resolved, &scope, transport)?)
}
