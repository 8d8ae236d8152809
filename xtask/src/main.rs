//! The project's own tools: catalog extraction, tests against real binaries, and benchmarks.

mod bench;
mod binaries;
mod catalog;
mod conformance;
mod fuzz;
mod import_trip;
mod kubespray;
mod lab;
mod real_kubeadm;
mod record_kubeadm;
mod schema_trial;
mod shell_files;
mod trials;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Hold rendered output against the real kubeadm, over random cluster files
    Conformance(conformance::Args),
    /// Record what the real kubeadm does with the trials in tests/fixtures/kubeadm
    RecordKubeadm {
        /// Only the trials whose name holds this text
        only: Option<String>,
    },
    /// Import each clean kubeadm case, and compare what the real kubeadm makes of the case and of the new file
    ImportTrip,
    /// Give the cluster file's JSON Schema to check-jsonschema, with files that must pass and files that must not
    SchemaTrial,
    /// Write the man pages and the shell completions of a release into a folder
    ShellFiles { folder: std::path::PathBuf },
    /// Extract the embedded catalog from the real binaries
    Catalog(catalog::Args),
    /// Record how the real programs read the flag values in tests/fixtures/catalog
    CatalogValues,
    /// Install the real Kubernetes binaries of these versions, and print their folders
    Binaries { versions: Vec<burgee::catalog::Version> },
    /// Print what the real programs make of trials such as '1.33.4 kube-apiserver --goaway-chance=1'
    Trial { trials: Vec<String> },
    /// Run each rule's faults and near misses on the real programs, and record the verdicts
    RecordRules {
        /// Also run those that are recorded already
        #[arg(long)]
        all: bool,
    },
    /// Run scenarios on a real cluster; needs root, see lab/README.md
    Lab(lab::Args),
    /// Record what plain nodes in the lab answer, into tests/fixtures/lab
    RecordLab(lab::RecordArgs),
    /// Time `check` beside the real kubeadm, `plan` on a simulated fleet, and the refusal of input past the limits
    Bench(bench::Args),
    #[command(hide = true)]
    SandboxedBench { kubeadm: std::path::PathBuf, burgee: std::path::PathBuf, runs: u32 },
    /// Feed the parsers with seeded changes of the examples and fixtures
    Fuzz(fuzz::Args),
    /// Time a rollout in the lab, beside the same change by hand
    BenchRollout(lab::Program),
    /// Time `create` against plain kubeadm, in the lab
    BenchCreate(lab::CreateArgs),
    /// Compare burgee's verdict on mutated configurations with that of the real programs
    Differential(trials::differential::Args),
    /// Compare burgee's reading of inventories with what real Ansible renders from a Kubespray checkout
    KubesprayDiff(kubespray::DiffArgs),
    /// Time `burgee check` on a large inventory against Ansible's rendering of the same templates
    KubesprayBench(kubespray::BenchArgs),
    /// Record what real Ansible makes of the inventories that the tests run on their own small roles
    RecordKubespray,
    #[command(hide = true)]
    SandboxedTrials { scratch: std::path::PathBuf },
    #[command(hide = true)]
    SaveSnapshot { file: std::path::PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance(args) => conformance::run(&args),
        Task::RecordKubeadm { only } => record_kubeadm::run(only.as_deref()),
        Task::Lab(args) => lab::run(&args),
        Task::RecordLab(args) => lab::record(&args),
        Task::Bench(args) => bench::run(&args),
        Task::SandboxedBench { kubeadm, burgee, runs } => bench::sandboxed(&kubeadm, &burgee, runs),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::BenchRollout(args) => lab::bench(&args),
        Task::BenchCreate(args) => lab::bench_create(&args),
        Task::ImportTrip => import_trip::run(),
        Task::SchemaTrial => schema_trial::run(),
        Task::ShellFiles { folder } => shell_files::write(&folder),
        Task::CatalogValues => catalog::values::record(),
        Task::Catalog(args) => catalog::run(&args),
        Task::Differential(args) => trials::differential::run(&args),
        Task::KubesprayDiff(args) => kubespray::diff(&args),
        Task::KubesprayBench(args) => kubespray::bench(&args),
        Task::RecordKubespray => kubespray::record(),
        Task::RecordRules { all } => trials::pairs::record(all),
        Task::Trial { trials } => trials::try_out(&trials),
        Task::SaveSnapshot { file } => lab::save_snapshot(&file),
        Task::SandboxedTrials { scratch } => trials::sandboxed(&scratch),
        Task::Binaries { versions } => {
            for version in versions {
                println!("{}", binaries::folder(version)?.display());
            }
            Ok(())
        }
    }
}
