use std::collections::BTreeSet;

use burgee::explain::CONTROLS;
use burgee::source::Layer;
use serde_json::json;

use super::{cluster, history, setting};
use crate::support::Folder;

const VERSIONS: [&str; 9] = ["1.29.4", "1.30.0", "1.31.0", "1.32.0", "1.33.4", "1.34.3", "1.35.6", "1.36.6", "1.37.3"];
const PAGE: &str = include_str!("../../../docs/presets.md");

#[test]
fn cis_has_no_findings_alone_or_in_company() {
    let company = [
        "presets: [cis-1.12]",
        "presets: [cis-1.12, graceful-restart-1, slow-hardware-1]",
        "presets: [cis-1.12]\ncomponents: {kube-scheduler: {config: {percentageOfNodesToScore: 50}}, kube-proxy: {enabled: false}}",
        "presets: [cis-1.12]\nkubeadm: {cluster: {etcd: {external: {endpoints: ['http://192.0.2.5:2379']}}}}",
    ];
    for (version, lines) in VERSIONS.into_iter().flat_map(|version| company.map(|lines| (version, lines))) {
        let findings = cluster(&format!("kubernetes: {version}\n{lines}")).findings("cluster.yaml");
        assert_eq!(findings, [""; 0], "{version} {lines}");
    }
}

#[test]
fn every_control_is_shown_beside_its_value() {
    for version in [VERSIONS[0], VERSIONS[5], VERSIONS[8]] {
        let folder = cluster(&format!("kubernetes: {version}\npresets: [cis-1.12]"));
        let all = folder.json("explain cluster.yaml --all --node cp1");
        let gate = folder.json("explain cluster.yaml kubelet RotateKubeletServerCertificate --node cp1");
        for (control, name) in CONTROLS.iter().flat_map(|it| it.settings.iter().map(move |name| (it, *name))) {
            let json = if name.starts_with("/featureGates/") { &gate } else { &all };
            let section = if name.starts_with('/') { "config" } else { "flags" };
            let shown = &json["nodes"]["cp1"][control.component.name()][section][name];
            let numbers = shown["controls"].as_array();
            assert!(numbers.is_some_and(|it| it.contains(&json!(control.number))), "{version} {name}: {shown}");
        }
    }
}

#[test]
fn every_value_of_the_preset_has_a_control() {
    let folder = cluster("presets: [cis-1.12]\ncomponents: {kube-scheduler: {config: {percentageOfNodesToScore: 50}}}");
    let json = folder.json("explain cluster.yaml --node cp1");
    let components = json["nodes"]["cp1"].as_object().unwrap().values();
    let settings = components.flat_map(|it| ["flags", "config"].map(|key| it[key].as_object().unwrap())).flatten();
    let of_preset: Vec<_> = settings.filter(|(_, it)| it["origin"]["via"] == "cis-1.12").collect();
    assert_eq!(of_preset.len(), 15);
    for (name, setting) in of_preset {
        assert!(setting["controls"].is_array(), "{name}");
    }
}

#[test]
fn beside_a_scheduler_file_the_hint_clears_the_presets_flag() {
    let checked = |more: &str| {
        let flags = format!("{{config: {{$file: s.yaml}}, {more}}}");
        let config = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, enableProfiling: false, \
                      clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}}";
        let folder = cluster(&format!("presets: [cis-1.12]\ncomponents: {{kube-scheduler: {{flags: {flags}}}}}"));
        folder.with("s.yaml", config).run("check cluster.yaml").stdout
    };
    let mend = "profiling: {$unset: true}";
    assert!(checked("").contains(mend), "{}", checked(""));
    assert!(!checked(mend).contains("error"), "{}", checked(mend));
}

#[test]
fn no_control_is_claimed_for_another_value() {
    let folder = cluster("presets: [cis-1.12]\ncomponents: {kube-apiserver: {flags: {profiling: true}}}");
    let profiling = setting(&folder, "cp1", "kube-apiserver", "profiling");
    assert_eq!(history(&profiling)[..2], ["true cluster 2", "false preset 1"]);
    assert_eq!((&profiling["controls"], &profiling["overridden"][0]["controls"]), (&json!(null), &json!(["1.2.15"])));
    assert!(!cluster("presets: [graceful-restart-1]").run("explain cluster.yaml --all").stdout.contains("cis-"));
}

#[test]
fn the_audit_policy_is_built_in_and_can_be_replaced() {
    const MINE: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [delete]}]\n";
    let policies = |lines: &str| {
        let folder = cluster(lines).with("cis-1.12-audit-policy.yaml", MINE);
        assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
        let path = setting(&folder, "cp1", "kube-apiserver", "audit-policy-file")["value"].as_str().unwrap().to_owned();
        assert_eq!(folder.path("out/cp1/files/etc/kubernetes/burgee/files").read_dir().unwrap().count(), 1);
        folder.read(&format!("out/cp1/files{path}"))
    };
    assert!(policies("presets: [cis-1.12]").ends_with("- level: Metadata\n"));
    let own = "components: {kube-apiserver: {flags: {audit-policy-file: {$file: cis-1.12-audit-policy.yaml}}}}";
    assert_eq!(policies(&format!("presets: [cis-1.12]\n{own}")), MINE);
}

#[test]
fn a_file_with_every_key_has_no_errors() {
    let folder = Folder::new()
        .with(
            "cluster.yaml",
            include_str!("../../fixtures/every-key/cluster.yaml").replace("FINDING-CODE", "deprecated-flag"),
        )
        .with("base.yaml", "name: base")
        .with("audit-policy.yaml", include_str!("../../../examples/prod/audit-policy.yaml"));
    let ran = folder.run("check cluster.yaml");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
}

/// The control numbers in these columns of the table under a heading.
fn numbers(heading: &str, column: usize) -> BTreeSet<String> {
    let section = PAGE.split("\n### ").find(|section| section.starts_with(heading)).unwrap();
    let cells =
        section.lines().filter(|line| line.starts_with("| ")).skip(1).map(|row| row.split('|').nth(column).unwrap());
    cells.flat_map(|cell| cell.split(',')).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

#[test]
fn the_page_accounts_for_every_control_once() {
    let met_by = |layer| CONTROLS.iter().filter(|it| it.layer == layer).map(|it| it.number.to_owned()).collect();
    assert_eq!(numbers("Set by the preset", 1), met_by(Layer::Preset));
    assert_eq!(numbers("Met already", 2), met_by(Layer::Kubeadm));
    assert_eq!(numbers("Met already", 3), met_by(Layer::Default));

    let sizes = [("1.2", 30), ("1.3", 7), ("1.4", 2), ("2", 7), ("3.1", 3), ("3.2", 2), ("4.2", 14), ("4.3", 1)];
    let all = sizes.into_iter().flat_map(|(section, size)| (1..=size).map(move |it| format!("{section}.{it}")));
    let unmet = all.filter(|number| CONTROLS.iter().all(|it| it.number != number));
    assert_eq!(numbers("Left out", 1), unmet.chain(["1.1", "4.1", "5"].map(String::from)).collect());
}

#[test]
fn the_page_gives_the_values_of_the_preset() {
    let folder = cluster("presets: [cis-1.12]");
    let section = PAGE.split("\n### ").find(|section| section.starts_with("Set by the preset")).unwrap();
    let mut compared = 0;
    for row in section.lines().filter(|line| line.starts_with("| ")).skip(1) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        for (name, said) in cells[3].split('`').skip(1).step_by(2).filter_map(|it| it.split_once(": ")) {
            let name = if cells[2] == "kubelet" { format!("/{name}") } else { name.to_owned() };
            assert_eq!(setting(&folder, "cp1", cells[2], &name)["value"].to_string().trim_matches('"'), said);
            compared += 1;
        }
    }
    assert_eq!(compared, 11);
}
