//! Inventories, run on the small roles in tests/fixtures/kubespray/checkout.

mod findings;
mod import;
mod inventories;
mod recorded;
mod values;

use std::fs;
use std::path::Path;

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

    fn run(&self, command: &str, args: &[&str]) -> Json {
        run_in(&self.0.path(""), &[&[command, "hosts"], args].concat())
    }

    /// Each error and warning as `severity code file:line`.
    fn faults(&self) -> Vec<String> {
        let report = self.run("check", &[]);
        let loud = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
        let line = |it: &Json| format!("{} {} {}:{}", it["severity"], it["code"], it["file"], it["line"]);
        loud.map(|finding| line(finding).replace('"', "")).collect()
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
    score::run(folder, &[args, &["--kubespray", &format!("{FIXTURES}/checkout")]].concat()).1
}
