//! The command line: it reads arguments and files, and prints.

mod adopt;
mod aftermath;
mod apply;
mod catalog;
mod certs;
mod check;
mod codes;
mod completions;
mod create;
mod destination;
mod discover;
pub mod disk;
mod etcd;
mod explain;
mod handed_over;
mod images;
mod import;
mod init;
mod input;
mod kubeconfig;
mod nodes;
mod output;
mod plan;
mod plan_markdown;
mod plan_text;
mod reboot;
mod remove;
mod render;
mod rendered_folder;
mod rollout;
mod schema;
mod status;
mod trace;
mod unused_options;
mod upgrade;
mod upgrade_text;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub use codes::all_codes;

/// Check, explain and apply the component settings of kubeadm clusters
#[derive(Parser)]
#[command(name = "burgee", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    verbosity: output::Verbosity,
}

const AFTER_HELP: &str = "Examples:
  burgee init
  burgee check cluster.yaml
  burgee explain cluster.yaml kubelet max-pods
  burgee apply cluster.yaml

Exit status:
  0  fine
  1  an error finding, or a failed or refused change
  2  the command could not run
  3  differences, or findings of `status`, under --exit-code";

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Check(check::Args),
    Explain(explain::Args),
    Render(render::Args),
    Import(import::Args),
    Adopt(adopt::Args),
    Status(status::Args),
    Plan(plan::Args),
    Apply(apply::Args),
    Create(create::Args),
    Remove(remove::Args),
    Certs(certs::Args),
    Kubeconfig(kubeconfig::Args),
    Upgrade(upgrade::Args),
    Reboot(reboot::Args),
    Etcd(etcd::Args),
    Images(images::Args),
    Catalog(catalog::Args),
    Codes(codes::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

pub fn run() -> ExitCode {
    let Cli { command, verbosity } = Cli::parse();
    verbosity.install();
    output::exit_code(match command {
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Render(args) => render::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Adopt(args) => adopt::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Apply(args) => apply::run(&args),
        Command::Create(args) => create::run(&args),
        Command::Remove(args) => remove::run(&args),
        Command::Certs(args) => certs::run(&args),
        Command::Kubeconfig(args) => kubeconfig::run(&args),
        Command::Upgrade(args) => upgrade::run(&args),
        Command::Reboot(args) => reboot::run(&args),
        Command::Etcd(args) => etcd::run(&args),
        Command::Images(args) => images::run(&args),
        Command::Catalog(args) => catalog::run(&args),
        Command::Codes(args) => codes::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
    })
}
