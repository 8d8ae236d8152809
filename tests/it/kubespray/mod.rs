//! Inventories, run on the small roles in tests/fixtures/kubespray/checkout.

mod findings;
mod folding;
mod host_settings;
mod import;
mod inventories;
mod node_files;
mod reads;
mod recorded;
mod unknowns;
mod values;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;

use crate::score;
use crate::support::{self, Folder};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/kubespray");
const HOSTS: &str = "[kube_control_plane]\ncp1 ip=192.0.2.11\n[kube_node]\nw1 ip=192.0.2.21\nw2 ip=192.0.2.22\n";

struct Inventory(Folder);

impl Inventory {
    /// One control-plane host and two workers, with these variables for all.
    fn with(vars: &str) -> Self {
        Self(Folder::new()).file("hosts", HOSTS).file("group_vars/all.yml", vars)
    }

    fn file(self, path: &str, text: &str) -> Self {
        Self(self.0.with(path, text))
    }

    /// Gives it a copy of the checkout as `checkout`, to which files can be added.
    fn own_checkout(self) -> Self {
        let (from, to) = (Path::new(FIXTURES).join("checkout"), self.0.path("checkout"));
        assert!(Command::new("cp").arg("-R").args([&from, &to]).status().unwrap().success());
        self
    }

    /// Replaces text in its own checkout's template of kubeadm's file.
    fn edit_template(self, from: &str, to: &str) -> Self {
        let path = "checkout/roles/kubernetes/control-plane/templates/kubeadm-config.v1beta4.yaml.j2";
        let text = self.0.read(path);
        assert!(text.contains(from), "{from}");
        self.file(path, &text.replace(from, to))
    }

    fn run(&self, command: &str, args: &[&str]) -> Json {
        run_in(&self.0.path(""), &[&[command, "hosts"], args].concat())
    }

    fn faults(&self) -> Vec<String> {
        faults_in(&self.run("check", &[]))
    }

    /// The message and hint of the first finding with this code.
    fn words(&self, code: &str) -> String {
        let report = self.run("check", &[]);
        let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code);
        finding.map(|it| format!("{} {}", it["message"], it["help"])).unwrap_or_else(|| panic!("no {code} in {report}"))
    }

    fn nodes(&self, args: &[&str]) -> Json {
        self.run("explain", args)["nodes"].take()
    }
}

fn run_in(folder: &Path, args: &[&str]) -> Json {
    let checkout =
        if folder.join("checkout").exists() { "checkout".to_owned() } else { format!("{FIXTURES}/checkout") };
    score::run(folder, &[args, &["--kubespray", checkout.as_str()]].concat()).1
}

/// Each error and warning as `severity code file:line`.
fn faults_in(report: &Json) -> Vec<String> {
    let loud = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    let line = |it: &Json| format!("{} {} {}:{}", it["severity"], it["code"], it["file"], it["line"]);
    loud.map(|finding| line(finding).replace('"', "")).collect()
}
