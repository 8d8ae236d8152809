//! Everything that one real binary can tell.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use burgee::catalog::help::Help;
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Basis, Catalogs, Component, Evidence, Flag, Plugin, Program, Topic, Version, learn};
use serde_json::Value as Json;

use super::go::Runtime;
use super::process::{Stream, isolated, memory_at_first_write, memory_once_logged, output};
use super::{defaults, flags, gates, schemas};

/// Lets the scheduler start with no cluster. Its network namespace has no address at all.
const LONE_SCHEDULER: [&str; 2] = ["--master=http://127.0.0.1:1", "--secure-port=0"];

pub fn extract(program: Program, version: Version, binary: &Path) -> Result<Snapshot> {
    let asks_help: &[&str] = if program == Program::Kubeadm { &["init", "--help"] } else { &["--help"] };
    let help_text = output(isolated(binary, asks_help))?;
    let help = Help::parse(&help_text);
    let runtime = Runtime::new(memory_at_first_write(isolated(binary, asks_help), Stream::Stdout)?)?;
    let structs = runtime.structs();

    let mut snapshot = Snapshot::new(Basis::Ran(version));
    let mut add = |topic, facts: BTreeMap<String, String>| {
        facts.into_iter().for_each(|(name, detail)| snapshot.add(topic, &name, Evidence::Ran, detail));
    };
    let flags = match program {
        Program::Kubeadm | Program::NamedFiles => BTreeMap::new(),
        Program::Component(Component::Etcd) => flags::of_etcd(&runtime, binary, &help)?,
        Program::Component(_) => flags::of_kubernetes(&runtime, &structs, &help)?,
    };
    if let Some(component) = program.component() {
        check_learning(component, version, &help_text, &flags)?;
    }
    add(Topic::Flag, flags.into_iter().map(|(name, flag)| (name, flag.detail())).collect());
    if help.flags.contains_key("feature-gates") {
        add(Topic::Gate, gates::of(&runtime, &structs, &help, version.series())?);
    }
    add(Topic::Field, schemas::of(program, &structs)?);
    match program.component() {
        Some(Component::ApiServer) => add(Topic::AdmissionPlugin, details(help.admission_plugins())),
        Some(Component::ControllerManager) => add(Topic::Controller, details(controllers(&runtime, &help))),
        Some(Component::Scheduler) => {
            let config = defaults::written_by(binary, &LONE_SCHEDULER)?;
            add(Topic::SchedulerPlugin, scheduler_plugins(binary, &config)?);
            add(Topic::ConfigDefault, defaults::leaves(&config));
        }
        Some(Component::Kubelet) => add(Topic::ConfigDefault, defaults::leaves(&defaults::of_kubelet(binary)?)),
        Some(Component::Proxy) => add(Topic::ConfigDefault, defaults::leaves(&defaults::of_proxy(binary)?)),
        Some(Component::Etcd) | None => {}
    }
    Ok(snapshot)
}

/// What `catalog learn` makes of `--help` must agree with what is in memory.
fn check_learning(component: Component, version: Version, help: &str, flags: &BTreeMap<String, Flag>) -> Result<()> {
    let embedded = Catalogs::embedded();
    if embedded.component(component, version).basis != Basis::Ran(version) {
        return Ok(());
    }
    let learned = learn(embedded, component, version, help, |_| None).map_err(anyhow::Error::msg)?;
    for flag in &learned.flags {
        let (help, memory) = (flag.detail(), flags.get(flag.name).map(Flag::detail));
        if memory.as_ref() != Some(&help) {
            eprintln!("warning: --{} is learned as {help:?}, and is {memory:?}", flag.name);
        }
    }
    Ok(())
}

fn details(plugins: BTreeMap<&str, bool>) -> BTreeMap<String, String> {
    plugins.into_iter().map(|(name, on)| (name.to_owned(), Plugin::detail(on))).collect()
}

/// The listed controllers, and the older names that still stand for them.
fn controllers<'a>(runtime: &'a Runtime, help: &'a Help) -> BTreeMap<&'a str, bool> {
    let mut controllers = help.controllers();
    let target = |at: u64| controllers.get(runtime.memory.string(at)?).copied();
    let aliases = runtime.find_map(16, |map| map.len() > 10 && map.values().all(|&at| target(at).is_some()));
    let aliases: Vec<_> = aliases.into_iter().flatten().filter_map(|(name, at)| Some((name, target(at)?))).collect();
    controllers.extend(aliases);
    controllers
}

/// A running scheduler has a map of every plugin's constructor, and its default config names those that are on.
fn scheduler_plugins(binary: &Path, config: &Json) -> Result<BTreeMap<String, String>> {
    let mut command = isolated(binary, LONE_SCHEDULER);
    command.arg("--v=3");
    let runtime = Runtime::new(memory_once_logged(command, "reflector.go")?)?;
    let names_plugins = |map: &BTreeMap<&str, u64>| map.contains_key("PrioritySort") && map.contains_key("NodeName");
    let all = runtime.find_map(8, names_plugins).context("no registry of plugins")?;
    let points = config["profiles"][0]["plugins"].as_object().into_iter().flat_map(|points| points.values());
    let enabled = points.filter_map(|point| point["enabled"].as_array()).flatten();
    let mut on: Vec<&str> = enabled.filter_map(|plugin| plugin["name"].as_str()).collect();
    if on.is_empty() {
        // The oldest schedulers write no plugins, and keep a weight for each one that is on.
        let weights = runtime.find_map(8, |map| names_plugins(map) && map.len() < all.len());
        on.extend(weights.context("no map of weights")?.into_keys());
    }
    Ok(details(all.into_keys().map(|name| (name, on.contains(&name))).collect()))
}
