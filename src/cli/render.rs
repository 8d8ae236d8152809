//! `burgee render`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::disk::Disk;
use super::input::load_for_review;
use super::nodes::cluster_of;
use super::output::{self, CannotRun, Outcome, Status};
use super::rendered_folder::{RECORD, RenderedFolder};
use crate::model::Resolved;
use crate::render::{self, with_secrets_hidden};
use crate::report::{count, name_list};
use crate::source::{Files, printable, to_yaml};

/// Write what each node would be given: kubeadm's input, patches, files and the predicted manifests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee render cluster.yaml --out rendered")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Gets one folder for each node; `-` is standard output
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_for_review(&args.file, &Default::default())? else { return Ok(Status::Failed) };
    if args.out == Path::new("-") { print(&resolved) } else { write(&resolved, &args.out) }?;
    Ok(Status::Fine)
}

/// One YAML mapping, from each path to its content.
fn print(resolved: &Resolved) -> Result<(), CannotRun> {
    let as_value = |content: Vec<u8>| {
        String::from_utf8(content)
            .map_or_else(|it| json!({"base64": BASE64_STANDARD.encode(it.as_bytes())}), Json::from)
    };
    cluster_of(resolved).nodes.iter().try_for_each(|node| {
        let files = render::folder(resolved, node).into_iter();
        let files = files.map(|(name, content)| {
            (format!("{}/{name}", node.name), as_value(with_secrets_hidden(&name, &content).unwrap_or(content)))
        });
        output::print_plain(&to_yaml(&files.collect::<BTreeMap<_, _>>()))
    })
}

fn write(resolved: &Resolved, out: &Path) -> Result<(), CannotRun> {
    let nodes = &cluster_of(resolved).nodes;
    let folders = nodes.iter().map(|node| RenderedFolder::open(out.join(&node.name))).collect::<Result<Vec<_>, _>>()?;
    nodes.iter().zip(&folders).try_for_each(|(node, folder)| folder.check(&render::folder(resolved, node)))?;
    let mut other_patches = Vec::new();
    for (node, folder) in nodes.iter().zip(&folders) {
        let files = render::folder(resolved, node);
        folder.write(&files)?;
        other_patches.extend(folder.other_patches(&files));
    }
    let note = |text: String| output::say(&format!("note: {}\n", printable(&text)));
    if !other_patches.is_empty() {
        note(format!("the cluster file lacks these patches, which kubeadm would read: {}", name_list(&other_patches)));
    }
    let is_stale = |name: &String| out.join(name).join(RECORD).exists() && nodes.iter().all(|node| node.name != *name);
    let stale: Vec<String> = Disk.list(out).unwrap_or_default().into_iter().filter(is_stale).collect();
    if !stale.is_empty() {
        note(format!("the folders of {} are from nodes that the file no longer has", name_list(&stale)));
    }
    output::progress(&format!("rendered {} into {}\n", count(nodes.len(), "node"), out.display()));
    Ok(())
}
