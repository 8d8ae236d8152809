//! The files that flags name, given to `check` through a cluster file in memory.

mod abac;
mod admission;
mod audit;
mod authentication;
mod authorization;
mod cel;
mod encryption;
mod frame;
mod kubeconfig;
mod kubelet;
mod network;
mod seeing;
mod tokens;

use std::path::Path;

use burgee::catalog::Catalogs;
use burgee::finding::Finding;
use burgee::inputs::{self, Input, Options};
use burgee::source::MemoryFiles;

/// Mounted into the component, and where each file of a case is put.
pub const FOLDER: &str = "/etc/named";

/// A cluster file in which one flag names the file `main`.
#[derive(Clone)]
pub struct Case {
    version: String,
    component: &'static str,
    flags: Vec<(String, String)>,
    files: Vec<(String, String)>,
}

impl Case {
    /// For kube-apiserver 1.34.
    pub fn new(flag: &str, main: &str) -> Self {
        let case = Self { version: "1.34.3".into(), component: "kube-apiserver", flags: Vec::new(), files: Vec::new() };
        case.flag(flag, &format!("{FOLDER}/main")).file("main", main)
    }

    pub fn version(self, version: &str) -> Self {
        Self { version: version.into(), ..self }
    }

    pub fn component(self, component: &'static str) -> Self {
        Self { component, ..self }
    }

    /// The value is YAML, on one line. It replaces an earlier one.
    pub fn flag(mut self, name: &str, value: &str) -> Self {
        self.flags.retain(|(earlier, _)| earlier != name);
        self.flags.push((name.into(), value.into()));
        self
    }

    /// Goes to the node as `FOLDER/name`.
    pub fn file(mut self, name: &str, content: &str) -> Self {
        self.files.push((name.into(), content.into()));
        self
    }

    /// The flags start at line 9.
    fn cluster_file(&self) -> String {
        let Self { version, component, .. } = self;
        let mut text = format!(
            "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: {version}\n\
             controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}}}}}\ncomponents:\n  {component}:\n    flags:\n"
        );
        for (name, value) in &self.flags {
            text += &format!("      {name}: {value}\n");
        }
        text += "    files:\n";
        for (name, _) in &self.files {
            text += &format!("    - {{from: {name}, to: {FOLDER}/{name}, mode: '0600'}}\n");
        }
        if *component != "kubelet" {
            text += &format!("    volumes: [{{name: named, hostPath: {FOLDER}, readOnly: true}}]\n");
        }
        text
    }

    pub fn findings(&self) -> Vec<Finding> {
        let files =
            self.files.iter().fold(MemoryFiles::default(), |files, (name, text)| files.with(name, text.as_str()));
        let text = self.cluster_file();
        let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
        inputs::check(input, &Options::default(), &files, Catalogs::embedded()).findings
    }

    /// Each finding as `error wrong-kind main:1`, in order of file and line.
    pub fn found(&self) -> Vec<String> {
        let mut findings = self.findings();
        findings.sort_by_key(|it| it.origin.place.as_ref().map(|place| (place.path().to_owned(), place.line())));
        let brief = |it: &Finding| {
            let place = it.origin.place.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("{} {} {place}", format!("{:?}", it.severity).to_lowercase(), it.code.name)
        };
        findings.iter().map(brief).collect()
    }
}

/// Each case draws just these findings, joined with `, `. Every row that does not is reported.
pub fn assert_rows<'a>(rows: impl IntoIterator<Item = (Case, &'a str)>) {
    let mut wrong = Vec::new();
    for (case, wanted) in rows {
        let found = case.found().join(", ");
        if found != wanted {
            let messages: Vec<String> = case.findings().into_iter().map(|it| it.message).collect();
            wrong.push(format!("{} {:?}\n  wanted: {wanted}\n  found: {found} {messages:?}", case.version, case.files));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
