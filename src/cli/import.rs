//! `burgee import`

use std::path::{Path, PathBuf};

use super::destination::{Destination, PUBLIC, Replaces};
use super::input::{InputArgs, show_findings};
use super::output::{self, CannotRun, Outcome, Status};
use super::unused_options::Watched;
use crate::import::{self, Imported};
use crate::inputs;

/// Write a cluster file from a kubeadm file, a Kubespray inventory or an aks-engine model
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee import kubeadm.yaml --patches patches/ -o cluster.yaml
  burgee import inventory/prod --kubespray ~/kubespray -o cluster.yaml")]
pub struct Args {
    /// A kubeadm file or its template, a cloud-init file, a Kubespray inventory or an aks-engine model; `-` is standard input
    #[arg(value_name = "INPUT")]
    path: PathBuf,
    #[command(flatten)]
    new_file: NewFileArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(clap::Args)]
pub struct NewFileArgs {
    /// The cluster file to write; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Outcome {
    let output = args.new_file.name()?;
    let catalogs = super::catalog::catalogs();
    let imported = args.input.read(&args.path, |input, options, files| {
        let watched = Watched::new(files, options);
        let reading = inputs::read(input, options, &watched, catalogs);
        let kind = reading.1.as_ref().map(|reader| reader.kind());
        // An input that is mended is read again, and may only then lead to the folder that an option names.
        let imported = import::import_reading(reading, input, output, options, &watched, catalogs);
        if let (Some(kind), Some(_)) = (kind, &imported.text) {
            watched.warn_of_unused(&kind, &imported.findings);
        }
        imported
    })?;
    args.new_file.write(&imported)
}

impl NewFileArgs {
    /// The file's name in findings. Fails if it may not be written.
    pub fn name(&self) -> Result<&Path, CannotRun> {
        Ok(self.destination()?.file.unwrap_or(Path::new("<stdout>")))
    }

    fn destination(&self) -> Result<Destination<'_>, CannotRun> {
        Destination::new(&self.out, Replaces::by_force(self.force))
    }

    /// A file with errors is written too, since mending it is the next step.
    pub fn write(&self, imported: &Imported) -> Outcome {
        let status = show_findings(&imported.findings);
        let Some(text) = &imported.text else { return Ok(Status::Failed) };
        let destination = self.destination()?;
        destination.write(text, PUBLIC)?;
        if let Some(path) = destination.file {
            let wrote = format!("wrote {}", crate::source::printable(&path.to_string_lossy()));
            match status {
                Status::Fine => output::progress(&format!("{wrote}\n")),
                _ => output::say(&format!("{wrote}, with the errors above still to be mended\n")),
            }
        }
        Ok(status)
    }
}
