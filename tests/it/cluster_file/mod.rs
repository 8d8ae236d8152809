mod faults;
mod files;
mod hooks_addons_proxy;
mod host;
mod merging;
mod passed_over;
mod presets;
mod properties;
mod rendering;
mod schema;

use serde_json::Value as Json;

use crate::support::Folder;

/// `cluster.yaml` with these lines first, so that their numbers are easy to count. It extends a file with the nodes.
fn cluster(lines: &str) -> Folder {
    let nodes = "name: demo\nkubernetes: 1.34.3\nendpoint: api.example.com:6443
controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}, cp2: {address: 192.0.2.12}}
pools:\n  web:\n    nodes: {w1: {address: 192.0.2.21}, w2: {address: 192.0.2.22}}\n";
    let header = "apiVersion: burgee/v1\nkind: Cluster\nextends: [nodes.yaml]\n";
    Folder::new().with("nodes.yaml", nodes).with("cluster.yaml", format!("{}\n{header}", lines.trim_matches('\n')))
}

/// One flag, or one field if `name` is a pointer, as `explain` gives it. The file must have no errors.
fn setting(folder: &Folder, node: &str, component: &str, name: &str) -> Json {
    let ran = folder.run(&format!("explain cluster.yaml {component} --node {node} --format json"));
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    let json: Json = serde_json::from_str(&ran.stdout).unwrap();
    json["nodes"][node][component][if name.starts_with('/') { "config" } else { "flags" }][name].clone()
}

fn value(folder: &Folder, node: &str, component: &str, name: &str) -> Json {
    setting(folder, node, component, name)["value"].clone()
}

/// The winner and all that it beat, each as `value layer line`.
fn history(setting: &Json) -> Vec<String> {
    let entry =
        |it: &Json| format!("{} {} {}", it["value"], it["origin"]["layer"], it["origin"]["line"]).replace('"', "");
    std::iter::once(setting).chain(setting["overridden"].as_array().unwrap()).map(entry).collect()
}
