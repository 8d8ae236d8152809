//! Records what plain nodes answer to a plan, for the tests that need no lab.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use burgee::catalog::Catalogs;
use burgee::inputs::{Input, Options, resolve};
use burgee::observe::Scope;
use burgee::remote::{Call, Error, OpenSsh, Output, Session, Target, Transport};
use burgee::run::{self, Apply};
use burgee::source::MemoryFiles;

use super::Program;
use super::harness::{Lab, PLAIN, Shape, root};

const RECORDED: [&str; 3] = ["cp1", "cp2", "w1"];

#[derive(clap::Args)]
pub struct RecordArgs {
    #[command(flatten)]
    program: Program,
    /// The cluster file, once this runs inside the lab's network
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
    /// The folder below tests/fixtures/lab to record into
    #[arg(long, hide = true, default_value = ".")]
    into: String,
}

struct Recorder(OpenSsh, PathBuf);

/// Holds the path of a recording, but for its extension.
struct Recording(Box<dyn Session>, String);

pub fn record(args: &RecordArgs) -> Result<()> {
    if let Some(path) = &args.inside {
        return plan_from_inside(path, root().join("tests/fixtures/lab").join(&args.into));
    }
    let lab = Lab::start(&args.program.path()?, Shape::new(3, 1, PLAIN))?;
    lab.describe(&serde_json::json!({}))?;
    record_plan(&lab, ".")
}

/// Records the answers to a plan of the lab's `cluster.yaml`, in a folder below tests/fixtures/lab.
pub fn record_plan(lab: &Lab, into: &str) -> Result<()> {
    let xtask = std::env::current_exe()?;
    let command = [&xtask.to_string_lossy(), "record-lab", "--inside=cluster.yaml", "--into", into];
    lab.spawn(&command)?.wait()?.expect(0, &[]).map(drop)
}

fn plan_from_inside(path: &Path, folder: PathBuf) -> Result<()> {
    std::fs::create_dir_all(&folder)?;
    let bytes = std::fs::read(path)?;
    let resolution =
        resolve(Input::File(path, &bytes), &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
    let resolved = resolution.resolved.context("the cluster file has errors")?;
    let cluster = resolved.cluster.as_ref().context("it is not a cluster file")?;
    let (selected, skipped) = cluster.nodes.iter().map(|it| it.name.clone()).partition(|it| RECORDED.contains(&&**it));
    let recorder = Recorder(OpenSsh::default(), folder);
    run::plan(Apply::default(), &resolved, &Scope { selected, skipped }, &recorder)?;
    Ok(())
}

impl Transport for Recorder {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        Ok(Box::new(Recording(self.0.connect(target)?, self.1.join(&target.name).display().to_string())))
    }
}

impl Session for Recording {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        let output = self.0.run(call)?;
        let name = if call.args.contains(&"shared".into()) { "shared" } else { call.script.name };
        let path = format!("{}.{name}", self.1);
        std::fs::write(path, &output.stdout).map_err(|error| Error::Failed(error.to_string()))?;
        Ok(output)
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        self.0.lock(holder)
    }

    fn is_alive(&self) -> bool {
        self.0.is_alive()
    }
}
