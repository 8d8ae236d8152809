//! `burgee etcd backup`

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempPath;

use crate::cli::destination::{Destination, Replaces};
use crate::cli::disk::or_current;
use crate::cli::input::load_without_secrets;
use crate::cli::nodes::{self, NodeArgs};
use crate::cli::output::{self, CannotRun, Format, Outcome, Status};
use crate::plan::inventory::timestamp;
use crate::remote;
use crate::report::size;
use crate::run::Nodes;
use crate::run::backup::{self, Backup, Error};
use crate::source::printable;

/// What the name of an archive starts with until it is verified.
const PARTIAL: &str = ".burgee-backup.";

/// Save etcd's data and the cluster's keys in one verified archive
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee etcd backup cluster.yaml -o prod.tar
  burgee etcd backup cluster.yaml -o prod.tar --force --node cp2")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Write it to this file, which only its owner can read; `-` is standard output
    #[arg(short, long, value_name = "PATH")]
    out: PathBuf,
    /// Replace that file if it exists, once the new archive is verified
    #[arg(long)]
    force: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_without_secrets(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let scope = args.nodes.scope(&resolved)?;
    let transport = args.nodes.ssh.transport()?;
    let path = Destination::new(&args.out, Replaces::by_force(args.force))?.file;
    if path.is_none() && (args.format == Format::Json || io::stdout().is_terminal()) {
        return Err(CannotRun::new("`-o -` needs a pipe or a file, and no `--format json`").hint("name a file"));
    }
    let nodes = match Nodes::new(&resolved, &scope, &transport) {
        Ok(nodes) => nodes,
        Err(error) => return Ok(nodes::say_error(&error)),
    };
    let cannot_write = |error: io::Error| CannotRun::io("write", &args.out, &error);
    let (mut file, partial) = begin(path).map_err(cannot_write)?;
    let tell =
        |node: &str| output::progress(&format!("{}: take a snapshot, verify it and fetch it\n", printable(node)));
    let backup = match backup::fetch(&nodes, &mut file, &tell) {
        Ok(backup) => backup,
        Err(error) => return Ok(say_failure(&error)),
    };
    let bytes = file.metadata().map_err(cannot_write)?.len();
    match partial {
        Some(partial) => {
            // Something may have taken the name meanwhile.
            Destination::new(&args.out, Replaces::by_force(args.force))?;
            keep(partial, &args.out, args.force).map_err(cannot_write)?;
        }
        None => print(file).map_err(cannot_write)?,
    }
    let mut warnings = warnings(&backup);
    if let Err(error) = backup.note_on_node(&nodes) {
        warnings.push(format!("`status` will not know of this backup: {error}"));
    }
    for warning in &warnings {
        output::say(&format!("warning: {}\n", printable(warning)));
    }
    if path.is_none() { Ok(Status::Fine) } else { answer(args, &backup, bytes, &warnings) }
}

/// A file of mode 0600 beside the wanted one, which goes again at Ctrl-C. The one for standard output has no name.
fn begin(path: Option<&Path>) -> io::Result<(File, Option<TempPath>)> {
    let Some(path) = path else { return Ok((tempfile::tempfile()?, None)) };
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    sweep(folder_of(path));
    let made = tempfile::Builder::new().prefix(PARTIAL).tempfile_in(folder_of(path));
    // The error would name the temporary file.
    let (file, partial) = made.map_err(|error| io::Error::from(error.kind()))?.into_parts();
    // Where the file system has no locks, nothing is swept either.
    let _ = file.try_lock();
    let name = partial.to_path_buf();
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let _ = fs::remove_file(name);
            std::process::exit(128 + signal);
        }
    });
    Ok((file, Some(partial)))
}

/// Removes what killed runs have left, which holds keys. A run that lives locks its file before it writes to it.
fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(PARTIAL));
        if random.is_some_and(|it| it.len() == 6 && it.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            && entry.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
            && File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn keep(partial: TempPath, path: &Path, replaces: bool) -> io::Result<()> {
    if replaces { partial.persist(path) } else { partial.persist_noclobber(path) }?;
    // Not every file system can flush a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    or_current(path.parent().unwrap_or(path))
}

/// Here a reader that leaves early is a failure, since it has no backup.
fn print(mut file: File) -> io::Result<()> {
    let mut out = io::stdout().lock();
    file.rewind()?;
    io::copy(&mut file, &mut out)?;
    out.flush()
}

fn warnings(Backup { archive, node, has_quorum, failures }: &Backup) -> Vec<String> {
    let mut warnings: Vec<String> = failures.iter().map(ToString::to_string).collect();
    if !has_quorum {
        warnings.push(format!("etcd has no quorum, so {node} may lack the last writes"));
    }
    if ["pki/ca.key", "pki/etcd/ca.key", "pki/front-proxy-ca.key"].iter().any(|it| !archive.files.contains_key(*it)) {
        warnings
            .push(format!("{node} lacks the key of a CA, so the archive alone cannot give a new node certificates"));
    }
    if archive.manifest.encryption_keys.iter().any(|key| key.starts_with("kms:")) {
        warnings.push("objects that were encrypted through a KMS can only be read with that KMS".into());
    }
    warnings
}

fn answer(args: &Args, backup: &Backup, bytes: u64, warnings: &[String]) -> Outcome {
    let (manifest, path) = (&backup.archive.manifest, args.out.display().to_string());
    let line = format!(
        "Saved {path} ({}): revision {} of `{}` from {}, with Kubernetes {} and etcd {}.",
        size(bytes),
        manifest.revision,
        manifest.cluster,
        backup.node,
        manifest.kubernetes,
        manifest.etcd
    );
    let text = format!("{}\nIt holds every Secret and the cluster's keys, so keep it safe.\n", printable(&line));
    let json = json!({
        "cluster": manifest.cluster, "path": path, "bytes": bytes, "node": backup.node,
        "created": timestamp(manifest.created as i64), "revision": manifest.revision,
        "kubernetes": manifest.kubernetes, "etcd": manifest.etcd,
        "encryptionKeys": manifest.encryption_keys, "warnings": warnings,
    });
    output::answer(args.format, &text, json)
}

fn say_failure(error: &Error) -> Status {
    let hint = match error {
        Error::Nodes(errors) => {
            let status = nodes::say_unreachable(errors);
            let has_answered = errors.iter().any(|it| matches!(it.error, remote::Error::Failed(_)));
            return if has_answered { Status::Failed } else { status };
        }
        Error::External => Some("save a snapshot where it runs, and keep it with the cluster's keys"),
        Error::OtherCluster { .. } => Some("check the file's addresses; to rename the cluster, apply the file first"),
        Error::NoneChosen | Error::Restoring(_) => None,
    };
    output::error(&error.to_string(), hint);
    if matches!(error, Error::NoneChosen) { Status::Unreachable } else { Status::Failed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_dead_run_has_left_is_swept() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["killed", "living", "tar"].map(|end| folder.path().join(format!("{PARTIAL}{end}")));
        for path in &paths {
            fs::write(path, "keys").unwrap();
        }
        let living = File::open(&paths[1]).unwrap();
        living.lock().unwrap();
        sweep(folder.path());
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    }
}
