//! No output holds a secret, or lets its reader confirm one.

mod files;
mod inner_files;
mod planted;
mod settings;

use crate::support::{Folder, ROOT};

const CLUSTER: &str = "apiVersion: burgee/v1\nkind: Cluster\nname: t\nkubernetes: 1.34.3
controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n";

fn cluster(lines: &str) -> Folder {
    Folder::new().with("old.yaml", CLUSTER).with("cluster.yaml", format!("{CLUSTER}{lines}\n"))
}

/// All that these commands print.
fn said(folder: &Folder, commands: &[&str]) -> String {
    let checkout = format!("--kubespray {ROOT}/tests/fixtures/kubespray/checkout");
    let ran = commands.iter().map(|command| folder.run(&command.replace("CHECKOUT", &checkout)));
    ran.map(|ran| ran.stdout + &ran.stderr).collect()
}

#[track_caller]
fn expect_hidden(said: &str, names: &[&str]) {
    assert!(!said.contains("LEAK") && names.iter().all(|name| said.contains(name)), "{said}");
}
