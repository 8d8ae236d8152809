//! Times burgee beside the real kubeadm, on a large fleet, and on input that is past its limits.

mod fleet;
mod inputs;
mod limits;
mod review;
mod speed;
mod timing;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use speed::sandboxed;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(clap::Args)]
pub struct Args {
    /// Time this binary, and build nothing; `plan` and `status` are then timed in this xtask's own build
    #[arg(long, value_name = "PATH")]
    burgee: Option<PathBuf>,
    /// Only this part
    #[arg(long, value_enum)]
    only: Option<Part>,
    /// How often each command of `speed` is run
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Speed,
    Plan,
    Limits,
}

/// One line of the report.
struct Row {
    work: String,
    measured: String,
    target: String,
    is_met: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let Some(burgee) = &args.burgee else { return in_release_build() };
    let burgee = burgee.canonicalize().with_context(|| format!("cannot find {}", burgee.display()))?;
    let is_asked = |part| args.only.is_none_or(|only| only == part);
    let mut missed = 0;
    println!("| Work | Measured | At most | |\n|---|---|---|---|");
    let mut report = |Row { work, measured, target, is_met }| {
        println!("| {work} | {measured} | {target} | {} |", if is_met { "met" } else { "MISSED" });
        missed += usize::from(!is_met);
    };
    if is_asked(Part::Speed) {
        speed::rows(&burgee, args.runs)?.into_iter().for_each(&mut report);
    }
    if is_asked(Part::Plan) {
        fleet::rows()?.into_iter().for_each(&mut report);
        report(review::row(&burgee)?);
    }
    if is_asked(Part::Limits) {
        limits::rows(&burgee, &mut report)?;
    }
    ensure!(missed == 0, "{missed} targets were missed");
    Ok(())
}

/// `plan` and `status` are timed inside xtask, so xtask is built for release too.
fn in_release_build() -> Result<()> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    let built = Command::new(cargo).args(["build", "--release", "--workspace"]).current_dir(ROOT).status()?;
    ensure!(built.success(), "the release build failed");
    let own = std::env::current_exe()?;
    let release = own.parent().and_then(Path::parent).context("xtask is not in cargo's folder")?.join("release");
    let mut again = Command::new(release.join("xtask"));
    again.args(std::env::args_os().skip(1)).arg("--burgee").arg(release.join("burgee"));
    ensure!(again.status()?.success(), "the benchmark failed");
    Ok(())
}
