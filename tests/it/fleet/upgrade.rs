//! `upgrade` on the simulated fleet.

mod by_patches;
mod checks;
mod etcd;
mod interruptions;
mod kept;
mod named_files;
mod releases;
mod secret_files;

use burgee::catalog::Component::{ApiServer, Kubelet};
use burgee::catalog::Version;
use burgee::execute::Failure;
use burgee::finding::Severity;
use burgee::model::Resolved;
use burgee::observe::{PROGRESS_PATH, Scope};
use burgee::plan::SNAPSHOTS;
use burgee::plan::{Action, Plan};
use burgee::run::{self, Upgrade};
use burgee::source::MemoryFiles;
use serde_json::{Value as Json, json};

use super::sim::upgrade::{FACTS, INSTALL, REFUSED_FLAG};
use super::sim::{CRASHING_FILE, Sim, World};
use super::{allowing, apply, apply_with, carry_out_in, changed, codes, failures_of, file_with, plan_of, scope};
use crate::support::Folder;

const SETTINGS: &str = "
hooks: {prepare: prepare.sh}
components:
  kube-apiserver: {flags: {service-account-issuer: {$prepend: [https://z.example.com]}}}
  kube-proxy: {flags: {init-only: false}}
controlPlane: {nodes: {cp2: {components: {kube-apiserver: {flags: {max-requests-inflight: 200}}}}}}
pools: {a: {components: {kubelet: {config: {maxPods: 30}, flags: {v: 2}}}}}
";

/// [`SETTINGS`] at a version, with more merged in.
fn file(version: &str, more: &str) -> Resolved {
    let read = |text: &str| burgee::observe::document("settings", text.as_bytes()).unwrap().to_json();
    let mut settings = read(SETTINGS);
    overlay(&mut settings, read(more));
    settings["kubernetes"] = version.into();
    file_with(&settings.to_string(), &MemoryFiles::default().with("prepare.sh", INSTALL))
}

/// A merge that keeps the nulls, which must reach the base file.
fn overlay(below: &mut Json, above: Json) {
    match above {
        Json::Object(fields) if below.is_object() => {
            fields.into_iter().for_each(|(key, it)| overlay(&mut below[key], it))
        }
        other => *below = other,
    }
}

fn cluster(version: &str, more: &str) -> Sim {
    let old = file(version, more);
    let sim = Sim::new(World::new(&old));
    let failures = apply_with(&sim, &old, &scope(&old, &[]), || {});
    assert!(failures.is_empty(), "{failures:?}");
    Sim::new(sim.world().without_burgee())
}

fn only(resolved: &Resolved, nodes: &[&str]) -> Scope {
    Scope { selected: nodes.iter().map(ToString::to_string).collect(), ..scope(resolved, &[]) }
}

fn preview_in(sim: &Sim, resolved: &Resolved, scope: &Scope) -> Plan {
    run::plan(Upgrade::default(), resolved, scope, sim).unwrap()
}

fn preview(sim: &Sim, resolved: &Resolved) -> Plan {
    preview_in(sim, resolved, &scope(resolved, &[]))
}

/// Runs every round, with no risk allowed but that of an etcd of two. Gives each step that was run, as "node step".
fn try_upgrade(sim: &Sim, resolved: &Resolved, scope: &Scope) -> Result<Vec<String>, Vec<Failure>> {
    let outcome = carry_out_in(Upgrade::default(), sim, resolved, scope, &allowing(&["etcd-quorum"]));
    let tasks = outcome.first.tasks().chain(outcome.later.iter().flat_map(Plan::tasks));
    let steps: Vec<String> =
        tasks.flat_map(|task| task.actions.iter().map(|action| format!("{} {action}", task.node))).collect();
    let failures = failures_of(outcome);
    if failures.is_empty() { Ok(steps) } else { Err(failures) }
}

/// Upgrades, which must succeed and leave every node new, schedulable and as the file has it.
fn upgrade(sim: &Sim, resolved: &Resolved) -> Vec<String> {
    let steps = try_upgrade(sim, resolved, &scope(resolved, &[])).unwrap();
    let again = plan_of(sim, resolved);
    assert!(again.is_empty() && !again.findings.iter().any(|it| it.is_error()), "{:#}", again.to_json());
    let world = sim.world();
    assert!(world.api_servers().iter().all(|version| *version == resolved.version));
    for (name, node) in &world.nodes {
        assert_eq!(node.running_kubelet, resolved.version, "{name}");
        assert!(
            !node.files.contains_key(PROGRESS_PATH) && world.api.nodes[name]["spec"]["unschedulable"] != true,
            "{name}"
        );
    }
    if let Some(proxy) = world.api.objects.iter().find(|object| object["kind"] == "DaemonSet") {
        assert_eq!(proxy["metadata"]["version"], resolved.version.to_string());
    }
    steps
}

fn snapshots(sim: &Sim) -> Vec<String> {
    let paths = sim.world().nodes.values().flat_map(|node| node.files.keys().cloned()).collect::<Vec<_>>();
    let mut labels: Vec<_> =
        paths.iter().filter_map(|path| Some(path.strip_prefix(SNAPSHOTS)?.split_once('-')?.1.to_owned())).collect();
    labels.sort();
    labels
}

fn set_fact(sim: &Sim, node: &str, kind: &str, text: &str) {
    sim.world().edit(node, &format!("{FACTS}/{kind}"), |_| text.into());
}

fn assert_refused(plan: &Plan, code: &str, words: &str) {
    assert_eq!(codes(plan, Severity::Error), [code], "{:#}", plan.to_json());
    assert!(plan.to_json()["errors"].to_string().contains(words), "{:#}", plan.to_json()["errors"]);
}

#[test]
fn the_steps_come_in_the_order_of_the_upgrade_manual() {
    let hooks =
        "hooks: {preDrain: prepare.sh, postReady: prepare.sh}\ncontrolPlane: {nodes: {cp3: null}}\npools: {b: null}";
    let (sim, new) = (cluster("1.33.4", "controlPlane: {nodes: {cp3: null}}\npools: {b: null}"), file("1.34.3", hooks));
    insta::assert_snapshot!(upgrade(&sim, &new).join("\n"));
    assert_eq!(snapshots(&sim), ["before-1.34.3.db"; 2]);
    assert!(preview(&sim, &new).is_empty());
}

#[test]
fn settings_hold_through_every_minor_and_a_patch_release_that_reorders_flags() {
    let sim = cluster("1.29.4", "{}");
    for version in ["1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.33.8", "1.34.3"] {
        let steps = upgrade(&sim, &file(version, "{}"));
        assert_eq!(
            steps.iter().filter(|step| step.ends_with(" drain")).count(),
            if version == "1.33.8" { 0 } else { 5 }
        );
        // No manifest needed mending after kubeadm had written it.
        assert!(
            !steps.iter().any(|step| step.contains("wait for the new kube-") || step.contains("restart")),
            "{steps:#?}"
        );
        let world = sim.world();
        let flags = |node: &str, name: &str| {
            let args = world.nodes[node].args(ApiServer).unwrap().iter();
            args.filter_map(|arg| arg.strip_prefix(name).map(str::to_owned)).collect::<Vec<_>>()
        };
        assert_eq!(
            flags("cp3", "--service-account-issuer="),
            ["https://z.example.com", "https://kubernetes.default.svc.cluster.local"]
        );
        assert_eq!(
            [flags("cp1", "--max-requests-inflight=").concat(), flags("cp2", "--max-requests-inflight=").concat()],
            ["", "200"]
        );
        assert!(world.nodes["w1"].processes[&Kubelet].source.contains("maxPods: 30"));
    }
}

#[test]
fn the_plan_shows_what_changes() {
    let sim = cluster("1.33.4", "{}");
    let plan = preview(&sim, &file("1.34.3", "components: {kube-scheduler: {flags: {v: 4}}}"));
    assert_eq!(codes(&plan, Severity::Note), ["default-changes"]);
    for change in ["cp1 kube-apiserver image", "cp3 kube-scheduler v", "w2 kubelet version"] {
        assert!(changed(&plan).contains(&change.to_owned()), "{:#?}", changed(&plan));
    }
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn a_version_that_is_not_the_next_step_is_refused() {
    let sim = cluster("1.32.3", "{}");
    assert_refused(&preview(&sim, &file("1.34.3", "{}")), "version-step", "write `kubernetes: 1.33.N`");
    assert_refused(&preview(&sim, &file("1.32.2", "{}")), "version-step", "write `kubernetes: 1.32.3`");
    let next = file("1.33.4", "{}");
    try_upgrade(&sim, &next, &only(&next, &["cp2"])).unwrap();
    assert_refused(&preview(&sim, &file("1.34.3", "{}")), "version-step", "write `kubernetes: 1.33.4` first");
    assert_refused(&preview(&sim, &file("1.32.3", "{}")), "version-step", "no way back");
    upgrade(&sim, &next);
    assert_eq!(snapshots(&sim), [["before-1.33.4.db"; 2], ["during-1.33.4.db"; 2]].concat());
}

#[test]
fn a_skew_violation_is_refused() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    assert_refused(&preview_in(&sim, &new, &only(&new, &["cp1", "w1"])), "version-skew", "get ahead");
    assert_refused(&preview_in(&sim, &new, &only(&new, &["w1"])), "version-skew", "--pool controlPlane");
    assert_refused(&preview_in(&sim, &new, &scope(&new, &["cp3"])), "version-skew", "keep its old API server");
    let with_kubelet = |minor, skipped: &[&str]| {
        sim.world().nodes.get_mut("w2").unwrap().running_kubelet = Version::new(1, minor, 1);
        preview_in(&sim, &new, &scope(&new, skipped))
    };
    assert_refused(&with_kubelet(30, &["w2"]), "version-skew", "4 minors behind");
    assert_refused(&with_kubelet(32, &[]), "version-skew", "write `kubernetes: 1.33.4` and upgrade first");
    assert_refused(&with_kubelet(35, &[]), "version-skew", "later minor");
    assert_eq!(codes(&with_kubelet(31, &["w2"]), Severity::Error), [""; 0]);
}

#[test]
fn a_flag_that_the_next_version_removes_is_refused_before_any_connection() {
    let text = super::text("kubernetes: 1.31.4\ncomponents: {kubelet: {flags: {keep-terminated-pod-volumes: true}}}");
    let folder = Folder::new().with("new.yaml", &text).with("old.yaml", text.replace("1.31.4", "1.30.3"));
    assert_eq!(folder.run("check old.yaml").status, 0);
    // Were the file accepted, the missing ssh config would end the run before it connects.
    let ran = folder.run("upgrade new.yaml --yes --ssh-config absent");
    assert_eq!((ran.status, ran.stderr.contains("removed-flag")), (1, true), "{}", ran.stderr);
}

#[test]
fn a_removed_flag_that_the_file_has_dropped_is_gone_before_the_new_kubelet_starts() {
    let sim = cluster("1.30.3", "components: {kubelet: {flags: {keep-terminated-pod-volumes: true}}}");
    upgrade(&sim, &file("1.31.4", "{}"));
    for node in sim.history().iter().flat_map(|world| world.nodes.values()).filter(|it| it.running_kubelet.minor == 31)
    {
        assert!(!node.args(Kubelet).unwrap().concat().contains("keep-terminated"), "{}", node.name);
    }
}

#[test]
fn a_flag_of_the_node_that_the_new_kubelet_refuses_stops_the_upgrade_before_any_change() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "hooks: null"));
    assert_refused(&preview(&sim, &new), "old-binaries", "kubeadm 1.33.4 and kubelet 1.33.4");
    sim.world().edit("w2", "/usr/lib/systemd/system/kubelet.service", |unit| {
        unit.replace(" --config", &format!(" {REFUSED_FLAG} --config"))
    });
    sim.world().nodes.values_mut().for_each(|node| node.binaries = new.version);
    let failures = try_upgrade(&sim, &new, &scope(&new, &[])).unwrap_err();
    assert_eq!((&*failures[0].node, &*failures[0].reason), ("w2", "the new kubelet refuses --provider-id"));
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn a_worker_whose_package_restarted_its_kubelet_still_gets_kubeadm() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    sim.world().nodes.get_mut("w2").unwrap().binaries = new.version;
    sim.world().restart_kubelet("w2");
    assert!(upgrade(&sim, &new).contains(&"w2 run kubeadm upgrade node".to_owned()));
}

#[test]
fn changes_that_need_apply_are_refused_and_risks_stay_risks() {
    let sim = cluster("1.33.4", "{}");
    for (more, words) in [
        ("certSANs: [new.example.com]", "`certSANs`"),
        ("endpoint: 192.0.2.1:6443", "`endpoint`"),
        ("components: {kube-proxy: {enabled: false, flags: null}}", "kube-proxy"),
        ("components: {kubelet: {config: {cpuManagerPolicy: static, reservedSystemCPUs: '0'}}}", "cpuManagerPolicy"),
    ] {
        assert_refused(&preview(&sim, &file("1.34.3", more)), "apply-first", words);
    }
    let replaced = preview(&sim, &file("1.34.3", "components: {kube-apiserver: null}"));
    assert_eq!(codes(&replaced, Severity::Warning), ["issuer-replaced"]);
}

#[test]
fn only_a_mirror_of_the_new_images_must_be_applied_first() {
    let mirror = |host: &str| format!("host: {{registries: {{{host}: {{mirrors: ['https://mirror.example.com']}}}}}}");
    let (sim, own) = (cluster("1.33.4", "{}"), mirror("registry.k8s.io"));
    assert_refused(&preview(&sim, &file("1.34.3", &own)), "apply-first", "`host.registries`");
    assert_eq!(codes(&preview(&sim, &file("1.34.3", &mirror("docker.io"))), Severity::Error), [""; 0]);
    assert_eq!(codes(&preview(&cluster("1.33.4", &own), &file("1.34.3", &own)), Severity::Error), [""; 0]);
}

#[test]
fn variants_reach_kubeadm() {
    let variants = "
components: {kube-proxy: {enabled: false, flags: null}}
kubeadm:
  cluster: {dns: {disabled: true}, etcd: {local: null, external: {endpoints: ['http://192.0.2.5:2379']}}}
  upgrade: {apply: {certificateRenewal: false, imagePullPolicy: Never}, node: {skipPhases: [preflight]}}
";
    let (sim, new) = (cluster("1.33.4", variants), file("1.34.3", variants));
    let plan = preview(&sim, &new);
    assert!(codes(&plan, Severity::Note).contains(&"no-snapshot"));
    let config = |node: &str| {
        let actions = plan.later.iter().flatten().filter(|task| task.node == node).flat_map(|task| &task.actions);
        let mut configs = actions.filter_map(|action| match action {
            Action::Kubeadm(kubeadm) => burgee::observe::document("config", kubeadm.config.as_ref()?.as_bytes()),
            _ => None,
        });
        configs.find(|it| it.text_at("/kind") == Some("UpgradeConfiguration")).unwrap().to_json()
    };
    assert_eq!(config("cp1")["apply"]["certificateRenewal"], false);
    assert_eq!(
        config("cp1")["apply"]["ignorePreflightErrors"],
        json!(["CoreDNSUnsupportedPlugins", "CoreDNSMigration"])
    );
    assert_eq!(
        config("cp2")["node"]["skipPhases"],
        json!(["preflight", "addon/coredns", "addon/kube-proxy", "kubeconfig"])
    );
    upgrade(&sim, &new);
    assert_eq!(snapshots(&sim), [""; 0]);

    let (sim, late) = (cluster("1.29.4", "{}"), "kubeadm: {upgrade: {apply: {imagePullSerial: false}}}");
    assert_refused(&preview(&sim, &file("1.30.3", late)), "not-staged", "came with kubeadm 1.31");
}

#[test]
fn pools_can_follow_later_and_a_cordon_of_the_user_stays() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    sim.world().api.nodes.get_mut("w1").unwrap()["spec"]["unschedulable"] = true.into();
    try_upgrade(&sim, &new, &only(&new, &["cp1", "cp2", "cp3"])).unwrap();
    assert_eq!(sim.world().nodes["w1"].binaries.minor, 33);
    try_upgrade(&sim, &new, &only(&new, &["w1"])).unwrap();
    assert_eq!(["w1", "w2"].map(|node| sim.world().nodes[node].running_kubelet.minor), [34, 33]);
    assert_eq!(sim.world().api.nodes["w1"]["spec"]["unschedulable"], true);
    try_upgrade(&sim, &new, &scope(&new, &[])).unwrap();
    apply(&sim, &new);
}

#[test]
fn what_must_be_applied_first_is_said_before_the_binaries_are_asked_for() {
    let (sim, new) = (cluster("1.33.4", "kubeadm: null"), file("1.34.3", "kubeadm: null\nhooks: null"));
    let plan = preview(&sim, &new);
    assert_eq!([Severity::Error, Severity::Warning].map(|it| codes(&plan, it)), [["old-binaries"], ["etcd-version"]]);
    let two = "controlPlane: {nodes: {cp3: null}}";
    assert_eq!(codes(&preview(&cluster("1.33.4", two), &file("1.34.3", two)), Severity::Warning), ["etcd-quorum"]);
}

#[test]
fn a_kubelet_config_at_another_path_is_written_before_the_new_kubelet_starts() {
    let sim = cluster("1.33.4", "{}");
    let config = sim.world().nodes["w2"].text("/var/lib/kubelet/config.yaml");
    sim.world().edit("w2", "/etc/kubernetes/kubelet-config.yaml", |_| config);
    sim.world().edit("w2", "/usr/lib/systemd/system/kubelet.service", |unit| {
        unit.replace("/var/lib/kubelet/config.yaml", "/etc/kubernetes/kubelet-config.yaml")
    });
    sim.world().restart_kubelet("w2");
    upgrade(&sim, &file("1.34.3", "components: {kubelet: {config: {maxPods: 90}}}"));
    let history = sim.history();
    let started = history.iter().map(|world| &world.nodes["w2"]).find(|node| node.running_kubelet.minor == 34).unwrap();
    assert!(started.text("/etc/kubernetes/kubelet-config.yaml").contains("maxPods: 90"));
}

#[test]
fn kube_proxy_is_shown_before_the_new_kubeadm_is_there_and_must_run_before_a_drain() {
    let (flagless, moded) = ("components: {kube-proxy: null}", "components: {kube-proxy: {config: {mode: ipvs}}}");
    let of_proxy =
        |plan: Plan| changed(&plan).into_iter().filter(|it| it.starts_with("w1 kube-proxy")).collect::<Vec<_>>();
    let sim = cluster("1.33.4", "{}");
    assert_eq!(of_proxy(preview(&sim, &file("1.34.3", "{}"))), [""; 0]);
    assert_eq!(of_proxy(preview(&sim, &file("1.34.3", moded))), ["w1 kube-proxy /mode"]);

    let (sim, new) = (cluster("1.33.4", flagless), file("1.34.3", flagless));
    sim.world().api.is_proxy_crashing = true;
    let failures = try_upgrade(&sim, &new, &scope(&new, &[])).unwrap_err();
    assert!(failures[0].reason.contains("kube-proxy keeps crashing"), "{failures:?}");
    assert!(!sim.world().log.iter().any(|it| it.ends_with("drain")));
}

#[test]
fn kube_proxy_is_not_waited_for_where_a_hook_has_yet_to_load_its_image() {
    let unpulled = "pools: {a: {kubeadm: {upgrade: {node: {imagePullPolicy: Never}}}}}";
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", unpulled));
    sim.world().api.lacks_proxy_image.insert("w1".into());
    upgrade(&sim, &new);
}

#[test]
fn apply_does_not_start_a_kubelet_that_waits_for_its_upgrade() {
    let sim = cluster("1.33.4", "{}");
    let risks = |running, settings| {
        sim.world().nodes.get_mut("w2").unwrap().running_kubelet = running;
        codes(&plan_of(&sim, &file("1.33.4", settings)), Severity::Warning)
    };
    let restart = "components: {kubelet: {config: {maxPods: 90}}}";
    assert_eq!(risks(Version::new(1, 32, 3), restart), ["kubelet-replaced"]);
    let revertible = "pools: {b: {files: [{from: prepare.sh, to: /etc/motd}]}}";
    assert_eq!(risks(Version::new(1, 32, 3), revertible), ["kubelet-replaced"]);
    assert_eq!([risks(Version::new(1, 32, 3), "{}"), risks(Version::new(1, 33, 1), restart)], [[""; 0]; 2]);
}
