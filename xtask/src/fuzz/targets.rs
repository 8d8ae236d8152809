//! What is done with each input. A target panics on a fault, and gives back the kinds of answer that it drew.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use burgee::catalog::{Catalogs, Component, FieldType, Flag, FlagType, Version, learn};
use burgee::explain::{Query, explain, to_table};
use burgee::finding::Finding;
use burgee::inputs::{Input, Options, Resolution, check};
use burgee::model::Resolved;
use burgee::observe::Scope;
use burgee::plan::{Plan, Saved};
use burgee::remote::{self, Call, Error, Output, Session, Transport};
use burgee::run::{self, Apply};
use burgee::source::{Layer, Source, read_documents, to_yaml};
use burgee::{adopt, import, render, report};
use serde_json::json;

use super::samples::{self, Sample};

const CATALOGS: Catalogs = Catalogs::embedded();
const VERSION: Version = Version::new(1, 33, 4);

pub struct Target {
    pub name: &'static str,
    pub samples: fn() -> Result<Vec<Sample>>,
    pub run: fn(&Sample) -> Vec<String>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "yaml", samples: samples::cluster_files, run: yaml },
    Target { name: "cluster-file", samples: samples::cluster_files, run: input },
    Target { name: "kubeadm", samples: samples::kubeadm_files, run: input },
    Target { name: "patches", samples: samples::patches, run: input },
    Target { name: "templates", samples: samples::kubeadm_templates, run: input },
    Target { name: "cloud-init", samples: samples::cloud_init, run: input },
    Target { name: "cluster-api", samples: samples::cluster_api, run: input },
    Target { name: "kind", samples: samples::kind, run: input },
    Target { name: "named-files", samples: samples::named_files, run: input },
    Target { name: "go-values", samples: samples::flag_values, run: go_value },
    Target { name: "kubespray", samples: samples::inventories, run: input },
    Target { name: "jinja", samples: samples::templates, run: template },
    Target { name: "aks-engine", samples: samples::models, run: input },
    Target { name: "help", samples: help_sample, run: help },
    Target { name: "answers", samples: samples::answers, run: answers },
    Target { name: "saved-plan", samples: saved_sample, run: saved_plan },
];

/// A message without the words that come from the input.
fn kind_of(message: &str) -> String {
    message.split('`').step_by(2).flat_map(str::chars).filter(char::is_ascii_lowercase).take(40).collect()
}

fn yaml(sample: &Sample) -> Vec<String> {
    match Source::from_bytes("input", sample.bytes()).and_then(|source| read_documents(&source, Layer::Cluster)) {
        Ok(documents) => {
            let value = json!({"all": documents.iter().map(|it| it.to_json()).collect::<Vec<_>>()});
            let again =
                read_documents(&Source::new("again", &to_yaml(&value)), Layer::Cluster).expect("it was written");
            assert!(again[0].to_json() == value, "written YAML reads back as another value");
            Vec::new()
        }
        Err(error) => vec![kind_of(&error.message)],
    }
}

fn shown(findings: Vec<Finding>) -> Vec<String> {
    let findings = report::select(findings, &[], &[]);
    drop((report::to_text(&findings), report::to_json(&findings)));
    findings.iter().map(|finding| finding.code.name.to_owned() + &kind_of(&finding.message)).collect()
}

fn resolution(sample: &Sample) -> (Input<'_>, Options, Resolution) {
    let file = sample.files.get(&sample.input).map(|bytes| Input::File(&sample.input, bytes));
    let options = Options { kubespray: file.is_none().then(|| "checkout".into()), ..Options::default() };
    let input = file.unwrap_or(Input::Folder(&sample.input));
    let resolution = check(input, &options, &sample.in_memory(), CATALOGS);
    assert!(
        resolution.resolved.is_some() || resolution.findings.iter().any(Finding::is_error),
        "refused with no error"
    );
    (input, options, resolution)
}

/// `check`, `explain`, and then `render` or `import`.
fn input(sample: &Sample) -> Vec<String> {
    let (input, options, Resolution { resolved, mut findings }) = resolution(sample);
    let Some(resolved) = resolved else { return shown(findings) };
    drop(explain(&resolved, &Query::default()).map(|explanation| to_table(&explanation)));
    match &resolved.cluster {
        Some(_) if findings.iter().any(Finding::is_error) => {}
        Some(cluster) => cluster.nodes.iter().for_each(|node| drop(render::node_files(&resolved, node))),
        None => {
            findings.extend(import::import(input, Path::new("new"), &options, &sample.in_memory(), CATALOGS).findings)
        }
    }
    shown(findings)
}

fn template(sample: &Sample) -> Vec<String> {
    static INVENTORY: LazyLock<Sample> = LazyLock::new(|| {
        let has_variables = |it: &Sample| it.files.contains_key(Path::new("inventory/group_vars/all.yml"));
        let all = samples::inventories().expect("the fixtures were read before").into_iter().filter(has_variables);
        all.max_by_key(|it| it.files.values().map(Vec::len).sum::<usize>()).expect("one has variables")
    });
    let mut inventory = INVENTORY.clone();
    let variables = json!({"kube_kubeadm_apiserver_extra_args": {"oidc-client-id": sample.text()}});
    inventory.files.insert("inventory/group_vars/kube_control_plane.yml".into(), to_yaml(&variables).into());
    shown(resolution(&inventory).2.findings)
}

fn go_value(sample: &Sample) -> Vec<String> {
    let text = sample.text();
    let fields = FieldType::ALL.into_iter().filter(|kind| kind.parse(&text).is_ok()).map(|kind| kind.to_string());
    let flag = |kind: FlagType| {
        let flag = Flag::new(kind);
        let value = flag.parse(&text).ok()?;
        drop((flag.canonical(&value), flag.to_args(&value)));
        Some(kind.to_string())
    };
    vec![fields.chain(FlagType::ALL.into_iter().filter_map(flag)).collect()]
}

fn help_sample() -> Result<Vec<Sample>> {
    Ok(vec![Sample::of(include_str!("samples/help.txt"))])
}

fn help(sample: &Sample) -> Vec<String> {
    let known = CATALOGS.component(Component::ApiServer, VERSION).flags.iter().step_by(3);
    let text =
        sample.text() + &known.map(|flag| format!("\n      --{} word   About it.", flag.name)).collect::<String>();
    match learn(CATALOGS, Component::ApiServer, VERSION, &text, |_| None) {
        Ok(facts) => vec![format!("{} {} {}", facts.flags.len(), facts.gates.len(), facts.admission_plugins.len())],
        Err(message) => vec![kind_of(&message)],
    }
}

/// Answers each call from the sample's file for that node and script.
struct Replay(Arc<Sample>, String);

impl Transport for Replay {
    fn connect(&self, target: &remote::Target) -> Result<Box<dyn Session>, Error> {
        Ok(Box::new(Self(Arc::clone(&self.0), target.name.clone())))
    }
}

impl Session for Replay {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        let name = if call.args.contains(&"shared".into()) { "shared" } else { call.script.name };
        let stdout = self.0.files.get(Path::new(&format!("{}.{name}", self.1))).ok_or(Error::Lost)?.clone();
        Ok(Output { stdout, ..Output::default() })
    }

    fn lock(&self, _: &str) -> Result<(), Error> {
        Ok(())
    }

    fn is_alive(&self) -> bool {
        true
    }
}

fn plan_of(nodes: &Replay) -> Result<Plan, String> {
    static FILE: LazyLock<Resolved> = LazyLock::new(|| {
        resolution(&Sample::of(include_str!("samples/recorded.yaml"))).2.resolved.expect("a valid cluster file")
    });
    let cluster = FILE.cluster.as_ref().expect("a cluster file");
    let scope = Scope { selected: cluster.nodes.iter().map(|node| node.name.clone()).collect(), ..Scope::default() };
    match run::plan(Apply::default(), &FILE, &scope, nodes) {
        Ok(plan) => Ok(plan),
        Err(run::Error::Nodes(errors)) => Err(errors[0].to_string()),
        Err(error) => panic!("{error}"),
    }
}

/// `adopt` and `plan`.
fn answers(sample: &Sample) -> Vec<String> {
    let nodes = Replay(Arc::new(sample.clone()), String::new());
    let first = remote::Target { name: "cp1".into(), ssh: Default::default() };
    let found = adopt::discover(&nodes, &[first], &["cp3".into(), "w2".into()]);
    let mut drawn = match found.and_then(|found| adopt::describe(&found, Path::new("new"), CATALOGS)) {
        Ok(adopted) => shown(adopted.findings),
        Err(error) => vec![kind_of(&error.to_string())],
    };
    match plan_of(&nodes).inspect(|plan| drop(plan.to_json())) {
        Ok(plan) => drawn.extend(shown(plan.findings)),
        Err(message) => drawn.push(kind_of(&message)),
    }
    drawn
}

static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    let recorded = samples::answers().expect("the recordings are there").remove(0);
    plan_of(&Replay(Arc::new(recorded), String::new())).expect("the recordings are whole")
});

fn saved_sample() -> Result<Vec<Sample>> {
    Ok(vec![Sample::of(&format!("{:#}", PLAN.to_json()))])
}

fn saved_plan(sample: &Sample) -> Vec<String> {
    match Saved::parse(sample.bytes()) {
        Ok(saved) => shown(Vec::from_iter(saved.check(&PLAN))),
        Err(message) => vec![kind_of(&message)],
    }
}
