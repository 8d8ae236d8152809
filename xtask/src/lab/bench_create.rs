//! Times `create` against plain kubeadm, each on fresh nodes and until every node is Ready.

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Program;
use super::harness::{Lab, Shape, Start, lab as lab_command, output};

#[derive(clap::Args)]
pub struct CreateArgs {
    /// A joining kubelet backs off until its own API server answers, so single rounds differ by tens of seconds
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
    #[command(flatten)]
    program: Program,
}

pub fn bench_create(args: &CreateArgs) -> Result<()> {
    let burgee = args.program.path()?;
    let time = |work: &dyn Fn(&Lab) -> Result<()>| -> Result<f64> {
        let lab = Lab::start(&burgee, Shape::new(3, 1, Start::Bare))?;
        let began = Instant::now();
        work(&lab)?;
        let seconds = began.elapsed().as_secs_f64();
        ensure!(lab.kubectl(&["get", "nodes"])?.matches(" Ready ").count() == lab.nodes.len());
        Ok(seconds)
    };
    let (mut plain, mut created) = (Vec::new(), Vec::new());
    for _ in 0..args.rounds.get() {
        plain.push(time(&|_| output(lab_command(&["kubeadm", "3"])).map(drop))?);
        created.push(time(&|lab| lab.create(&json!({})).map(drop))?);
    }
    println!("| Work | Median, seconds | Each run |\n|---|--:|--:|");
    let (plain, created) = (report("lab kubeadm 3", plain), report("burgee create", created));
    println!("\n`create` took {:.2} of the time of plain kubeadm", created / plain);
    ensure!(created <= plain, "`create` was slower");
    Ok(())
}

/// Prints a row, and gives its median.
fn report(work: &str, mut seconds: Vec<f64>) -> f64 {
    let each = seconds.iter().map(|it| format!("{it:.1}")).collect::<Vec<_>>().join(", ");
    seconds.sort_by(f64::total_cmp);
    let median = seconds[seconds.len() / 2];
    println!("| `{work}` | {median:.1} | {each} |");
    median
}
