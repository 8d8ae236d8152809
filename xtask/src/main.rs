//! The project's own tools: catalog extraction, tests against real binaries, and benchmarks.

mod binaries;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Install the real Kubernetes binaries of these versions, and print their folders
    Binaries { versions: Vec<burgee::catalog::Version> },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Binaries { versions } => {
            for version in versions {
                println!("{}", binaries::folder(version)?.display());
            }
            Ok(())
        }
    }
}
