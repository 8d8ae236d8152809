//! Gives the cluster file's JSON Schema to a real validator, with files that must pass and files that must not.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use burgee::catalog::{Catalogs, Component, Version};
use burgee::inputs::{self, Input, Options, cluster};
use burgee::source::{MemoryFiles, Tree, to_yaml};
use serde_json::{Value as Json, json};

use crate::conformance::generate;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const BASE: &str = "name: demo\ncontrolPlane: {nodes: {cp1: {address: 192.0.2.11}}}
pools: {a: {nodes: {w1: {address: 192.0.2.21}}}}\n";
const RANDOM_FILES: u64 = 10;

struct Case {
    text: String,
    is_valid: bool,
}

pub fn run() -> Result<()> {
    let mut wrong = judge(Some(Version::new(1, 34, 3)), &written_cases()?)?;
    let mut cases: Vec<Case> = [BASE.to_owned(), String::new()].into_iter().chain(projects_own()?).map(valid).collect();
    // By default the schema holds only a file of the newest minor to that minor's names.
    let newest = Catalogs::embedded().newest(Component::Kubelet.into());
    for (minor, is_valid) in [(newest, false), (newest.next(), true)] {
        let text = format!("kubernetes: {minor}.0\ncomponents: {{kubelet: {{flags: {{brand-new: 1}}}}}}\n");
        cases.push(Case { text, is_valid });
    }
    cases.push(valid(to_yaml(&every_default(newest.first_release())) + &format!("kubernetes: {newest}.0\n")));
    wrong += judge(None, &cases)?;
    for version in [Version::new(1, 29, 4), Version::new(1, 34, 3)] {
        let random = (0..RANDOM_FILES).map(|seed| generate::case(version, seed).file);
        let cases: Vec<Case> = random.chain([every_default(version)]).map(|file| valid(to_yaml(&file))).collect();
        wrong += judge(Some(version), &cases)?;
    }
    ensure!(wrong == 0, "the schema misjudges {wrong} files");
    Ok(())
}

fn valid(text: String) -> Case {
    Case { text, is_valid: true }
}

/// Each is first held to what `check` says of it.
fn written_cases() -> Result<Vec<Case>> {
    let header = ["apiVersion: burgee/v1", "kind: Cluster", "extends: base", "kubernetes: 1.34.3"];
    let files = MemoryFiles::default().with("base", BASE).with("local", "token,user,1");
    let (mut cases, mut disputed) = (Vec::new(), Vec::new());
    for line in include_str!("cases.txt").lines().filter(|line| !line.starts_with('#')) {
        let (is_valid, own) = (line.starts_with('+'), line[2..].replace(r"\n", "\n"));
        let rest = header.into_iter().filter(|line| line.split(':').next() != own.split(':').next());
        let text = rest.chain([&*own, ""]).collect::<Vec<_>>().join("\n");
        let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
        let resolution = inputs::check(input, &Options::default(), &files, Catalogs::embedded());
        let error = resolution.findings.iter().find(|finding| finding.is_error());
        disputed.extend((error.is_none() != is_valid).then(|| format!("{line}: {:?}", error.map(|it| &it.message))));
        cases.push(Case { text, is_valid });
    }
    ensure!(disputed.is_empty(), "`check` judges these otherwise:\n{}", disputed.join("\n"));
    Ok(cases)
}

/// The examples, the starter file, the presets, the manual's whole files, and what `import` and `adopt` write.
fn projects_own() -> Result<Vec<String>> {
    let listed = Command::new("git").args(["ls-files", "*.yaml", "*.md", "*.snap"]).current_dir(ROOT).output()?;
    let mut texts: Vec<String> = cluster::PRESETS.iter().map(|preset| preset.1.to_owned()).collect();
    for path in String::from_utf8(listed.stdout)?.lines() {
        let text = String::from_utf8_lossy(&fs::read(Path::new(ROOT).join(path))?).into_owned();
        let parts: Vec<&str> = match path.rsplit('.').next() {
            Some("md") => text.split("```").filter_map(|block| block.strip_prefix("yaml\n")).collect(),
            Some("snap") => text.split("\n---\n").filter(|part| !part.contains(" --> ")).collect(),
            _ => vec![&text],
        };
        let is_cluster_file = |part: &&str| part.lines().any(|line| line == "apiVersion: burgee/v1");
        texts.extend(parts.into_iter().filter(is_cluster_file).map(str::to_owned));
    }
    ensure!(texts.len() > cluster::PRESETS.len() + 2, "git lists no examples");
    Ok(texts)
}

/// Every flag, gate and field at its default. The components would not run so, but each value has its type.
fn every_default(version: Version) -> Json {
    let block = |component: Component| {
        let facts = Catalogs::embedded().component(component, version);
        let flags = facts.flags.iter().filter(|flag| !flag.default.is_null());
        let mut block = json!({"flags": flags.map(|flag| (flag.name, flag.default.clone())).collect::<Json>()});
        block["flags"]["feature-gates"] = facts.gates.iter().map(|gate| (gate.name, gate.default)).collect();
        let mut config = Tree::default();
        for (pointer, default) in facts.config_defaults.iter().filter(|(_, default)| !default.is_null()) {
            config.set(pointer, Tree::from_json(default, &Default::default()));
        }
        if !config.is_null() {
            block["config"] = config.to_json();
        }
        (component.name(), block)
    };
    json!({"components": Component::ALL.into_iter().map(block).collect::<Json>()})
}

/// How many cases the validator judges otherwise than it should.
fn judge(version: Option<Version>, cases: &[Case]) -> Result<usize> {
    let folder = tempfile::tempdir()?;
    let schema = cluster::json_schema(Catalogs::embedded(), version, &burgee::cli::all_codes());
    fs::write(folder.path().join("schema.json"), schema.to_string())?;
    let names: Vec<String> = (0..cases.len()).map(|number| format!("{number}.yaml")).collect();
    names.iter().zip(cases).try_for_each(|(name, case)| fs::write(folder.path().join(name), &case.text))?;
    let output = Command::new("check-jsonschema")
        .args(["--schemafile", "schema.json", "--output-format", "json"])
        .args(&names)
        .current_dir(&folder)
        .output()
        .context("cannot run check-jsonschema; conda-forge has it")?;
    let report: Json =
        serde_json::from_slice(&output.stdout).with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    ensure!(report["parse_errors"].as_array().is_none_or(Vec::is_empty), "{:#}", report["parse_errors"]);
    let mut wrong = 0;
    for (name, case) in names.iter().zip(cases) {
        let errors = report["errors"].as_array().into_iter().flatten().filter(|it| it["filename"] == **name);
        let errors: Vec<String> = errors.map(|it| format!("{}: {}\n", it["path"], it["message"])).collect();
        if errors.is_empty() != case.is_valid {
            eprintln!(
                "{} this:\n{:.600}\n{}",
                if case.is_valid { "refuses" } else { "passes" },
                case.text,
                errors.concat()
            );
            wrong += 1;
        }
    }
    let to_pass = cases.iter().filter(|case| case.is_valid).count();
    let version = version.map_or("by default".into(), |version| format!("for {version}"));
    println!("schema {version}: {to_pass} files to pass, {} to refuse, {wrong} misjudged", cases.len() - to_pass);
    Ok(wrong)
}
