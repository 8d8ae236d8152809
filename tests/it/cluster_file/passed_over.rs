//! What was written runs, or a finding says that it does not.

use super::cluster;
use crate::support::Folder;

#[test]
fn a_preset_of_an_extended_file_is_dropped_only_on_purpose() {
    for (written, findings) in [
        ("[graceful-restart-1]", &["warning preset-lost 1"][..]),
        ("[]", &["warning preset-lost 1"]),
        ("[graceful-restart-1, slow-hardware-1]", &[]),
        ("{$add: [graceful-restart-1]}", &[]),
        ("{$replace: [graceful-restart-1]}", &[]),
        ("{$remove: [slow-hardware-1]}", &[]),
    ] {
        let folder = cluster(&format!("presets: {written}"));
        let base = folder.read("nodes.yaml") + "presets: [slow-hardware-1]\n";
        assert_eq!(folder.with("nodes.yaml", base).findings("cluster.yaml"), findings, "{written}");
    }
}

#[test]
fn a_list_that_repeats_a_preset_is_not_blamed_for_its_removal() {
    let folder = cluster("presets: {$remove: [slow-hardware-1]}").with("base.yaml", "presets: [slow-hardware-1]");
    let middle = folder.read("nodes.yaml") + "extends: [base.yaml]\npresets: [slow-hardware-1, graceful-restart-1]\n";
    assert_eq!(folder.with("nodes.yaml", middle).findings("cluster.yaml"), [""; 0]);
}

#[test]
fn each_manifest_in_an_addons_folder_is_applied_or_named() {
    let object = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    for (name, own_item) in [("sub/deep/b.yaml", "sub/deep"), ("b.YAML", "b.YAML"), ("b.yml.txt", "b.yml.txt")] {
        let with = |items: &str| {
            let folder = cluster(&format!("addons: [{items}]")).with("ad/a.yaml", object("a"));
            folder.with("ad/notes/README.md", "").with(&format!("ad/{name}"), object("b"))
        };
        assert_eq!(with("ad").findings("cluster.yaml"), ["warning addon-skipped 1"], "{name}");
        assert!(with("ad").run("check cluster.yaml").stdout.contains(name));
        assert_eq!(with(&format!("ad, ad/{own_item}")).findings("cluster.yaml"), [""; 0], "{name}");
    }
}

#[test]
fn a_manifest_and_a_link_to_it_are_one_addon() {
    let object = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let linked = |items: &str, subfolder: &str| {
        let folder = cluster(&format!("addons: [{items}]")).with(&format!("ad/{subfolder}/a.yaml"), object("a"));
        std::os::unix::fs::symlink(subfolder, folder.path("ad/..data")).unwrap();
        std::os::unix::fs::symlink("..data/a.yaml", folder.path("ad/a.yaml")).unwrap();
        folder
    };
    for (items, subfolder) in [("ad", "v1"), ("ad", "..2026_01_01"), ("ad, ad/v1", "v1"), ("ad/v1/a.yaml, ad", "v1")] {
        assert_eq!(linked(items, subfolder).findings("cluster.yaml"), [""; 0], "{items} {subfolder}");
    }
    let with_another = linked("ad", "v1").with("ad/v1/b.yaml", object("b"));
    assert_eq!(with_another.findings("cluster.yaml"), ["warning addon-skipped 1"]);
    assert!(with_another.run("check cluster.yaml").stdout.contains("ad/v1/b.yaml"));
}

#[test]
fn a_file_gives_the_same_values_through_a_linked_folder() {
    let limit = |pods: u32| format!("components: {{kubelet: {{config: {{maxPods: {pods}}}}}}}");
    let folder = Folder::new().with("base.yaml", limit(22)).with("envs/base.yaml", limit(11));
    let file = format!(
        "{{apiVersion: burgee/v1, kind: Cluster, name: demo, kubernetes: 1.34.3, extends: [{}, ../base.yaml],
          controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}}}}}}}",
        folder.path("base.yaml").display()
    );
    let folder = folder.with("envs/prod/cluster.yaml", file);
    std::os::unix::fs::symlink("envs/prod", folder.path("current")).unwrap();
    for name in ["envs/prod", "current"] {
        let shown = folder.json(&format!("explain {}/cluster.yaml", folder.path(name).display()));
        assert_eq!(shown["nodes"]["cp1"]["kubelet"]["config"]["/maxPods"]["value"], 11, "{name}");
    }
}

#[test]
fn explain_shows_no_value_of_a_pool_without_nodes() {
    let lines = "components: {kubelet: {config: {maxPods: 150}}}
pools: {gpu: {components: {kubelet: {config: {maxPods: 37}}}}}";
    let shown = cluster(lines).run("explain cluster.yaml kubelet maxPods").stdout;
    assert!(shown.contains("150") && !shown.contains("37"), "{shown}");
}
