//! Holds `import` to the real kubeadm: a clean case and the cluster file made from it must give the same settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use burgee::catalog::{Catalogs, Component, Version};
use burgee::inputs::{Input, Options, resolve};
use burgee::kubeadm::{Launch, command_line, parse_words};
use burgee::model::Resolved;
use burgee::model::cluster::PATCHES_DIR;
use burgee::plan::{Reader, Values};
use burgee::source::{MemoryFiles, Origin, Tree};
use burgee::{import, render};
use serde_json::Value as Json;

use crate::real_kubeadm::{NODE_NAME, NODE_PHASES, PROXY_PHASES, Sandbox};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/kubeadm/cases");

pub fn run() -> Result<()> {
    let mut folders: Vec<_> = fs::read_dir(CASES)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    folders.sort();
    let (mut tried, mut failed) = (0, 0);
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let case: Json = serde_json::from_slice(&fs::read(folder.join("case.json"))?)?;
        if case["fault"] == false {
            let (compared, differences) = trip(folder, case["kubernetes"].as_str().unwrap_or_default().parse()?)?;
            println!(
                "{}: {compared} settings, differing: {differences:?}",
                folder.file_name().unwrap_or_default().display()
            );
            (tried, failed) = (tried + 1, failed + usize::from(!differences.is_empty()));
        }
    }
    ensure!(tried > 0 && failed == 0, "{failed} of {tried} cases differ");
    Ok(())
}

/// How many settings there are, and those that differ.
fn trip(folder: &Path, version: Version) -> Result<(usize, Vec<String>)> {
    let (original, mut files) = (Sandbox::new(version)?, MemoryFiles::default());
    let config = fs::read(folder.join("kubeadm.yaml"))?;
    original.write("kubeadm.yaml", &config)?;
    for patch in fs::read_dir(folder.join("patches")).into_iter().flatten() {
        let name = Path::new("patches").join(patch?.file_name());
        let content = fs::read(folder.join(&name))?;
        original.write(&name, &content)?;
        files = files.with(name, content);
    }
    let (options, output) = (Options { kubernetes: Some(version), ..Options::default() }, Path::new("cluster.yaml"));
    let input = Input::File(Path::new("kubeadm.yaml"), &config);
    let text =
        import::import(input, output, &options, &files, Catalogs::embedded()).text.context("nothing was imported")?;
    // The cases name no node, so the file has a stand-in for the one that kubeadm sees.
    let text = text.replace("    control-plane:", &format!("    {NODE_NAME}:"));
    let resolved = resolve(Input::File(output, text.as_bytes()), &options, &files, Catalogs::embedded()).resolved;
    let resolved = resolved.context("the imported file does not resolve")?;
    let node = resolved.cluster.as_ref().and_then(|it| it.nodes.first()).context("the imported file has no node")?;

    let imported = Sandbox::new(version)?;
    for (name, content) in render::node_files(&resolved, node) {
        imported.write(
            name.strip_prefix("patches/").map_or(name.clone(), |name| format!("{PATCHES_DIR}/{name}")),
            content,
        )?;
    }
    fs::create_dir_all(imported.path(PATCHES_DIR))?;
    let extra: Vec<String> = node.bundle.kubelet_args.iter().map(ToString::to_string).collect();
    let (before, after) = (settings(&original, &[], &resolved)?, settings(&imported, &extra, &resolved)?);
    let differences =
        before.iter().flat_map(|(it, values)| values.differing(&after[it]).map(move |name| format!("{it} {name}")));
    Ok((before.values().map(|values| values.0.len()).sum(), differences.collect()))
}

/// What kubeadm makes of the `kubeadm.yaml` in a sandbox. `extra` follows its flags for the kubelet.
fn settings(sandbox: &Sandbox, extra: &[String], resolved: &Resolved) -> Result<BTreeMap<Component, Values>> {
    let outcome = sandbox.init_phases("kubeadm.yaml", &NODE_PHASES)?;
    ensure!(outcome.succeeded, "kubeadm failed: {}", outcome.stderr);
    let tree = |json: Json| Tree::from_json(&json, &Origin::of(burgee::source::Layer::Kubeadm));
    let mut launches = BTreeMap::new();
    for (component, pod) in sandbox.manifests()?.into_iter().map(|(component, pod)| (component, tree(pod))) {
        launches.insert(component, Launch { args: command_line(&pod, component), pod: Some(pod), ..Launch::default() });
    }
    let words = sandbox.kubelet_flags()?.into_iter().chain(extra.to_vec());
    let args = parse_words(words.map(|word| (word, Origin::of(burgee::source::Layer::Kubeadm))));
    let args = args.into_iter().filter(|arg| arg.name != "hostname-override" || arg.text() != NODE_NAME).collect();
    launches
        .insert(Component::Kubelet, Launch { args, config: sandbox.kubelet_config()?.map(tree), ..Launch::default() });
    if resolved.version.minor >= 32 {
        let config = sandbox.init_phases("kubeadm.yaml", &PROXY_PHASES)?.proxy_config()?;
        launches.insert(Component::Proxy, Launch { config: Some(tree(config)), ..Launch::default() });
    }
    let reader = |component| Reader {
        component,
        wanted: &resolved.groups[0].components[&component],
        catalogs: resolved.catalogs,
    };
    Ok(launches.into_iter().map(|(component, launch)| (component, reader(component).read(launch))).collect())
}
