//! `plan` on the tests' simulated fleet, with a delay for each round trip.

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

use self::sim::{Sim, World};
use super::{Row, inputs};

const NODES: usize = 1_000;
const ROUND_TRIP: Duration = Duration::from_millis(50);
const MOST_SECONDS: f64 = 10.0;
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

/// The node, the script and its arguments.
type Question = (String, &'static str, Vec<String>);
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
        let question = (self.node.clone(), call.script.name, call.args.clone());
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

pub(super) fn row() -> Result<Row> {
    let text = inputs::cluster_file(NODES);
    let sim = Sim::new(World::new(&resolved(&text)?));
    let warming = Distant { sim, answers: Arc::default(), delay: Duration::ZERO, trips: Arc::default() };
    let expected = plan(&warming, &text)?.to_json();

    let fleet = Distant { delay: ROUND_TRIP, trips: Arc::default(), ..warming };
    let start = Instant::now();
    let made = plan(&fleet, &text)?;
    let shown = made.to_json();
    let seconds = start.elapsed().as_secs_f64();
    ensure!(shown == expected, "the timed plan is not that of the simulated fleet");
    // The nodes have only what kubeadm gives them all, so each worker lacks its pool's settings.
    ensure!(made.changes.len() >= NODES && !made.stages.is_empty(), "the plan is not whole: {}", shown["errors"]);
    let (trips, changes) = (fleet.trips.load(Ordering::Relaxed), made.changes.len());
    let build = if cfg!(debug_assertions) { ", in a debug build" } else { "" };
    Ok(Row {
        work: "`plan` on 1,000 simulated nodes, 50 ms a round trip".into(),
        measured: format!("{seconds:.1} s for {trips} round trips and {changes} changes{build}"),
        target: format!("{MOST_SECONDS} s"),
        is_met: seconds <= MOST_SECONDS,
    })
}

fn resolved(text: &str) -> Result<Resolved> {
    let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
    let resolution = resolve(input, &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
    resolution.resolved.context("the cluster file does not resolve")
}

/// The stages of `burgee plan`, from the file's text on.
fn plan(transport: &dyn Transport, text: &str) -> Result<Plan> {
    let resolved = resolved(text)?;
    ensure!(!burgee::check::run(&resolved).iter().any(|it| it.is_error()), "the cluster file has an error");
    let cluster = resolved.cluster.as_ref().context("it is no cluster file")?;
    let scope = Scope { selected: cluster.nodes.iter().map(|node| node.name.clone()).collect(), ..Scope::default() };
    Ok(run::plan(Apply::default(), &resolved, &scope, transport)?)
}
