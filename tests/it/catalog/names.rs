//! How `check` judges names in the minors that were read from source, in patch releases, and past the catalog.

use burgee::catalog::Component::{ApiServer, Kubelet, Scheduler};
use burgee::catalog::{Catalogs, Flag, FlagType, Program, Topic};
use serde_json::json;

use super::facts;
use crate::support::Folder;

fn kubeadm(version: &str, rest: &str) -> Folder {
    let head =
        format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v{version}\n");
    Folder::new().with("in.yaml", head + rest)
}

/// On line 4.
fn flag(section: &str, name: &str, value: &str) -> String {
    format!("{section}: {{extraArgs: [{{name: {name}, value: '{value}'}}]}}\n")
}

/// On line 4.
fn gates(gates: &str) -> String {
    flag("scheduler", "feature-gates", gates)
}

/// From line 7.
fn kubelet(fields: &str) -> String {
    format!("---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{fields}\n")
}

/// Each row is a version, the rest of a file, and its findings.
fn assert_rows(rows: &[(&str, String, &str)]) {
    let mut wrong = Vec::new();
    for (version, rest, expected) in rows {
        let mut found = kubeadm(version, rest).findings("in.yaml");
        found.retain(|finding| !finding.starts_with("note deprecated-flag"));
        let found = found.join(", ");
        if found != *expected {
            wrong.push(format!("{version} {rest}expected {expected:?}, found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_newest_minors_take_their_own_names_and_refuse_others() {
    const NO_ROUTES: &str = "*,bootstrapsigner,tokencleaner,-route";
    const RELEASES_LOCK: &str = "ControllerManagerReleaseLeaderElectionLockOnExit=true";
    let etcd = |name| format!("etcd: {{local: {{extraArgs: [{{name: {name}, value: '2'}}]}}}}\n");
    assert_rows(&[
        ("1.35.6", flag("controllerManager", "controller-shutdown-timeout", "20s"), ""),
        ("1.35.6", flag("controllerManager", "concurrent-resourceclaim-syncs", "9"), "error unknown-flag 4"),
        ("1.36.3", flag("controllerManager", "concurrent-resourceclaim-syncs", "9"), ""),
        ("1.37.0", flag("controllerManager", "concurrent-disruption-syncs", "2"), ""),
        ("1.37.0", flag("controllerManager", "brand-new", "2"), "error unknown-flag 4"),
        ("1.36.3", flag("apiServer", "disable-admission-plugins", "JobValidation"), ""),
        ("1.37.0", flag("apiServer", "disable-admission-plugins", "JobValidation"), "error removed-plugin 4"),
        ("1.36.3", flag("controllerManager", "controllers", NO_ROUTES), ""),
        ("1.37.0", flag("controllerManager", "controllers", NO_ROUTES), "error removed-plugin 4"),
        ("1.36.3", flag("apiServer", "feature-gates", RELEASES_LOCK), ""),
        ("1.37.0", kubelet(&format!("featureGates: {{{}}}", RELEASES_LOCK.replace('=', ": "))), ""),
        ("1.36.3", gates(RELEASES_LOCK), "error unknown-gate 4"),
        ("1.36.3", gates("BrandNew=true"), "error unknown-gate 4"),
        ("1.36.3", kubelet("defaultPodSysctls: {}"), "error unknown-field 7"),
        ("1.37.0", kubelet("defaultPodSysctls: {}"), ""),
        ("1.36.3", kubelet("featureGates: {KubeletCrashLoopBackOffMax: false}"), ""),
        ("1.36.3", etcd("max-learners"), ""),
        ("1.37.0", etcd("brand-new"), "error unknown-flag 4"),
    ]);
}

#[test]
fn a_gate_that_is_on_needs_those_that_it_depends_on() {
    let by_flag = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n\
                   nodeRegistration: {kubeletExtraArgs: [{name: feature-gates, value: GangScheduling=true}]}\n";
    assert_rows(&[
        ("1.35.6", gates("GangScheduling=true"), "error needs-gate 4"),
        ("1.35.6", gates("GangScheduling=true,GenericWorkload=true"), ""),
        ("1.35.6", gates("GangScheduling=true,GenericWorklod=true"), "error unknown-gate 4"),
        ("1.35.6", gates("AllAlpha=true"), ""),
        ("1.37.0", gates("AllAlpha=true"), "error needs-gate 4"),
        ("1.36.3", gates("AllBeta=false"), ""),
        ("1.36.3", gates("AllBeta=false,WorkloadWithJob=true"), "error needs-gate 4"),
        ("1.36.3", gates("NodeDeclaredFeatures=false"), "error needs-gate 4"),
        ("1.34.3", gates("GracefulNodeShutdown=false"), ""),
        ("1.37.0", kubelet("featureGates:\n  MemoryQoS: true\n  PodLevelResources: false"), "error needs-gate 9"),
        ("1.36.3", by_flag.to_owned() + &kubelet("featureGates: {GenericWorkload: true}"), "error needs-gate 7"),
    ]);
}

#[test]
fn the_hint_names_every_gate_that_must_change_too() {
    let report = kubeadm("1.36.3", &gates("WorkloadAwarePreemption=true")).json("check in.yaml");
    assert_eq!(report["findings"][0]["help"], "set `GangScheduling` and `GenericWorkload` to `true`, or take this out");
}

#[test]
fn the_defaults_meet_every_need() {
    let mut needs = 0;
    for facts in Program::all().flat_map(|program| Catalogs::embedded().every_minor(program)) {
        for (gate, needed) in facts.gates.iter().flat_map(|gate| gate.needs().map(move |needed| (gate, needed))) {
            assert!(facts.gate(needed).is_some_and(|it| it.default || !gate.default), "{facts:?} {}", gate.name);
            needs += 1;
        }
    }
    assert!(needs > 500, "{needs}");
}

#[test]
fn a_name_that_a_patch_release_added_is_known_from_that_release() {
    let ordered = || gates("OrderedNamespaceDeletion=true");
    assert_rows(&[
        ("1.31.7", ordered(), ""),
        ("1.31.6", ordered(), "error unknown-gate 4"),
        ("1.31.0", ordered(), "warning unknown-gate 4"),
    ]);
    let first_patch = |minor| facts(ApiServer, minor).flag("lease-reuse-duration-seconds").unwrap().first_patch;
    assert_eq!(["1.20", "1.21"].map(first_patch), [6, 0]);
}

#[test]
fn past_the_catalog_a_slip_is_an_error() {
    assert_rows(&[
        ("1.60.0", flag("apiServer", "event-tll", "2h"), "note nearest-catalog 3, error unknown-flag 4"),
        ("1.60.0", flag("apiServer", "event-ttl-max", "2h"), "note nearest-catalog 3, warning unknown-flag 4"),
        ("1.60.0", gates("MemoryQos=true"), "note nearest-catalog 3, error unknown-gate 4"),
        ("1.60.0", gates("KMSv3=true"), "note nearest-catalog 3, warning unknown-gate 4"),
        ("1.60.0", kubelet("maxPdos: 50"), "note nearest-catalog 3, error unknown-field 7"),
        ("1.60.0", kubelet("maxPodsNew: 50"), "note nearest-catalog 3, warning unknown-field 7"),
    ]);
}

#[test]
fn hardly_any_new_name_would_have_passed_for_a_slip() {
    let mut slips: Vec<&str> = Vec::new();
    for component in [ApiServer, Kubelet] {
        let minors: Vec<_> = Catalogs::embedded().every_minor(component.into()).collect();
        for (older, newer) in minors.iter().zip(&minors[1..]) {
            for topic in [Topic::Flag, Topic::Gate, Topic::AdmissionPlugin] {
                let is_slip = |name| older.surely_lacks(topic, name, older.names(topic), newer.minor.first_release());
                slips.extend(newer.names(topic).filter(|&name| !older.knows(topic, name) && is_slip(name)));
            }
        }
    }
    // This one was itself a slip, which 1.24 mended.
    assert_eq!(slips, ["CSIMigrationRBD"; 2]);
}

#[test]
fn a_list_of_numbers_takes_nothing_else() {
    let curves = facts(Scheduler, "1.36").flag("tls-curve-preferences").unwrap();
    assert_eq!(curves.parse("23,29"), Ok(json!(["23", "29"])));
    assert_eq!(["X25519", "23, 29", ""].map(|text| curves.parse(text).is_ok()), [false; 3]);
    assert!(Flag::new(FlagType::Int32s).to_args(&json!([])).is_empty());
}
