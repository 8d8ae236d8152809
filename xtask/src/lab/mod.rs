//! Scenarios that prove burgee by behaviour, on the real cluster of `lab/lab`.

mod bench;
mod bench_create;
pub mod harness;
mod record;
pub mod scenarios;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub use bench::bench;
pub use bench_create::{CreateArgs, bench_create};
use harness::{Lab, Shape};
pub use record::{RecordArgs, record};
pub use scenarios::snapshot::save as save_snapshot;

/// To add one, write a function in `scenarios/` and list it in `scenarios::ALL`.
pub struct Scenario {
    name: &'static str,
    shape: Shape,
    /// Builds what else it needs, before any node is up.
    prepare: fn() -> Result<()>,
    /// It may leave anything behind.
    run: fn(&Lab) -> Result<()>,
}

#[derive(clap::Args)]
pub struct Args {
    /// If none is named, all of them
    scenarios: Vec<String>,
    /// Only print their names
    #[arg(long)]
    list: bool,
    /// Stop at the first failure, and leave the lab up then or at the end. A lab that is up is used as it is
    #[arg(long)]
    keep: bool,
    /// Also renew the recordings that the scenarios make in tests/fixtures/lab
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    program: Program,
}

#[derive(clap::Args)]
pub struct Program {
    /// Use this program instead of a release build
    #[arg(long, value_name = "PATH")]
    burgee: Option<PathBuf>,
}

impl Program {
    fn path(&self) -> Result<PathBuf> {
        self.burgee.clone().map_or_else(|| harness::build("release"), Ok)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let chosen: Vec<&Scenario> = match &args.scenarios[..] {
        [] => scenarios::ALL.iter().collect(),
        names => names.iter().map(|name| named(name)).collect::<Result<_>>()?,
    };
    if args.list {
        chosen.iter().for_each(|scenario| println!("{}", scenario.name));
        return Ok(());
    }
    let burgee = args.program.path()?;
    chosen.iter().try_for_each(|scenario| (scenario.prepare)())?;
    let (mut failed, mut spare) = (Vec::new(), None);
    for (at, scenario) in chosen.iter().enumerate() {
        let mut lab = spare.take().map_or_else(|| Lab::start(&burgee, scenario.shape), Ok)?;
        lab.records = args.record;
        let has_passed = passes(scenario, &mut lab)?;
        failed.extend((!has_passed).then_some(scenario.name));
        let next = chosen.get(at + 1);
        if args.keep && (!has_passed || next.is_none()) {
            lab.leave_up();
            break;
        }
        let saved = scenario.shape.saved_name();
        if has_passed && saved.is_some() && next.is_some_and(|next| next.shape.saved_name() == saved) && lab.is_plain()
        {
            spare = Some(lab);
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

fn named(name: &str) -> Result<&'static Scenario> {
    let found = scenarios::ALL.iter().find(|it| it.name == name);
    found.with_context(|| format!("there is no scenario `{name}`; see `cargo xtask lab --list`"))
}

fn passes(scenario: &Scenario, lab: &mut Lab) -> Result<bool> {
    lab.log_as(scenario.name)?;
    lab.describe(&serde_json::json!({}))?;
    let began = Instant::now();
    let outcome = (scenario.run)(lab);
    let seconds = began.elapsed().as_secs();
    match &outcome {
        Ok(()) => println!("passed: {} ({seconds} s)", scenario.name),
        Err(error) => {
            println!("FAILED: {} ({seconds} s, see {}): {error:#}", scenario.name, lab.log_state()?.display())
        }
    }
    Ok(outcome.is_ok())
}
