//! Holds what `render` writes against the real kubeadm, over random cluster files.

pub mod generate;
mod images;
mod judge;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burgee::catalog::{Catalogs, Component, Version};
use burgee::inputs::{self, Input, Options};
use burgee::model::cluster::{Node, PATCHES_DIR};
use burgee::model::{Resolved, Role};
use burgee::render;
use burgee::source::{MemoryFiles, to_yaml};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::generate::{Case, LOCAL_FILE};
use crate::real_kubeadm::{NODE_PHASES, Sandbox};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/conformance.recorded.jsonl");

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_delimiter = ',', default_value = "1.29.4,1.30.3,1.31.4,1.32.3,1.33.4,1.34.3")]
    versions: Vec<Version>,
    /// How many cluster files to try on each version
    #[arg(long, default_value_t = 10)]
    files: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep the runs, for `cargo test`
    #[arg(long)]
    record: bool,
}

#[derive(Serialize, Deserialize)]
struct Run {
    case: Case,
    nodes: BTreeMap<String, Written>,
}

/// What the real kubeadm was given on one node, and what it wrote.
#[derive(Serialize, Deserialize)]
struct Written {
    input: BTreeMap<String, String>,
    manifests: BTreeMap<Component, Json>,
    kubelet: Json,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut recording, mut failed) = (String::new(), 0);
    for (&version, index) in args.versions.iter().flat_map(|version| (0..args.files).map(move |index| (version, index)))
    {
        let case = generate::case(version, args.seed << 32 | u64::from(version.minor) << 16 | index);
        let resolved = resolved(&case)?;
        let nodes = nodes(&resolved).iter().map(|node| Ok((node.name.clone(), run_kubeadm(&resolved, node)?)));
        let run = Run { nodes: nodes.collect::<Result<_>>().with_context(|| to_yaml(&case.file))?, case };
        let problems = judge::problems(&run, &resolved);
        if !problems.is_empty() {
            eprintln!("{}\n{}\n", to_yaml(&run.case.file), problems.join("\n"));
            failed += 1;
        }
        recording += &format!("{}\n", serde_json::to_string(&run)?);
    }
    println!("conformance: {} passed, {failed} failed", recording.lines().count() - failed);
    ensure!(failed == 0, "the real kubeadm disagrees");
    if args.record {
        std::fs::write(RECORDING, recording)?;
    }
    args.versions.iter().try_for_each(|&version| images::compare(version))?;
    println!("images: the same as kubeadm's in {} versions", args.versions.len());
    Ok(())
}

/// The rules are not run: kubeadm writes its files whatever the components would make of the values.
fn resolved(case: &Case) -> Result<Resolved> {
    let (text, files) = (to_yaml(&case.file), MemoryFiles::default().with(LOCAL_FILE.0, LOCAL_FILE.1));
    let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
    let resolution = inputs::resolve(input, &Options::default(), &files, Catalogs::embedded());
    if let Some(error) = resolution.findings.iter().find(|finding| finding.is_error()) {
        bail!("{text}\n{}: {}", error.origin, error.message);
    }
    resolution.resolved.context("the file did not resolve")
}

fn nodes(resolved: &Resolved) -> &[Node] {
    resolved.cluster.as_ref().map_or(&[], |cluster| &cluster.nodes)
}

/// The rendered files that kubeadm reads, by their path on the node.
fn kubeadm_input(resolved: &Resolved, node: &Node) -> BTreeMap<String, String> {
    let files = render::node_files(resolved, node).into_iter().filter_map(|(name, content)| {
        let patch = name.strip_prefix("patches/").map(|name| format!("{PATCHES_DIR}/{name}"));
        Some((patch.or((name == "kubeadm.yaml").then_some(name))?, String::from_utf8(content).ok()?))
    });
    files.collect()
}

fn run_kubeadm(resolved: &Resolved, node: &Node) -> Result<Written> {
    let (sandbox, input) = (Sandbox::new(resolved.version)?, kubeadm_input(resolved, node));
    std::fs::create_dir_all(sandbox.path(PATCHES_DIR))?;
    input.iter().try_for_each(|(path, text)| sandbox.write(path, text))?;
    let phases = if node.role == Role::ControlPlane { &NODE_PHASES[..] } else { &["kubelet-start"] };
    let outcome = sandbox.init_phases("kubeadm.yaml", phases)?;
    let complains =
        outcome.stderr.contains("error unmarshaling") || outcome.stdout.contains("Ignored the following files");
    ensure!(outcome.succeeded && !complains, "kubeadm on {}: {}{}", node.name, outcome.stdout, outcome.stderr);
    Ok(Written {
        input,
        manifests: sandbox.manifests()?,
        kubelet: sandbox.kubelet_config()?.context("no kubelet config")?,
    })
}

#[test]
fn rendering_agrees_with_the_recorded_runs_of_real_kubeadm() -> Result<()> {
    let recording = std::fs::read_to_string(RECORDING)?;
    assert!(recording.lines().count() >= 6);
    for line in recording.lines() {
        let run: Run = serde_json::from_str(line)?;
        let resolved = resolved(&run.case)?;
        for node in nodes(&resolved) {
            let fix = "kubeadm's input has changed: run `cargo xtask conformance --files 1 --record`";
            assert_eq!(kubeadm_input(&resolved, node), run.nodes[&node.name].input, "{fix}");
        }
        assert_eq!(judge::problems(&run, &resolved), Vec::<String>::new());
    }
    Ok(())
}
