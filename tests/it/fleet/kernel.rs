//! `host.sysctls` and `host.modules` on a running cluster, and on new nodes.

use burgee::execute::Aftermath;
use burgee::model::cluster::SYSCTL_FILE;

use super::sim::kernel::{BRIDGES, FILES, REFUSED};
use super::*;

const MAPS: &str = "vm.max_map_count";
const WANTED: &str = "pools: {a: {host: {modules: [br_netfilter, overlay], \
                      sysctls: {vm.max_map_count: 262144, net.bridge.bridge-nf-call-iptables: 0}}}}";

fn with_sysctls(sysctls: &str) -> Resolved {
    file(&format!("pools: {{a: {{host: {{sysctls: {{{sysctls}}}}}}}}}"))
}

fn running(sim: &Sim, node: &str, key: &str) -> String {
    sim.world().nodes[node].kernel.sysctls.get(key).cloned().unwrap_or_default()
}

fn set_by_hand(sim: &Sim, key: &str, value: &str) {
    sim.world().nodes.get_mut("w1").unwrap().kernel.sysctls.insert(key.into(), value.into());
}

fn has_files(sim: &Sim) -> bool {
    FILES.iter().any(|path| sim.world().nodes["w1"].files.contains_key(*path))
}

fn messages(plan: &Plan, code: &str) -> Vec<String> {
    plan.findings.iter().filter(|it| it.code.name == code).map(|it| it.message.clone()).collect()
}

#[test]
fn a_pool_gets_them_now_and_at_boot_and_drift_is_mended() {
    let (sim, wanted) = (plain(), file(WANTED));
    apply(&sim, &wanted);
    sim.world().nodes.get_mut("w1").unwrap().boot_kernel();
    assert_eq!([running(&sim, "w1", MAPS), running(&sim, "w1", BRIDGES.1)], ["262144", "0"]);
    assert_eq!(running(&sim, "w2", MAPS), "65530");

    set_by_hand(&sim, MAPS, "1");
    assert_eq!(changed(&plan_of(&sim, &wanted)), ["w1 node sysctl vm.max_map_count"]);
    apply(&sim, &wanted);
    sim.world().edit("w1", SYSCTL_FILE, |text| text.replace("262144", "5"));
    assert_eq!(changed(&plan_of(&sim, &wanted)), ["w1 node sysctl vm.max_map_count at boot"]);
    apply(&sim, &wanted);
}

#[test]
fn what_leaves_the_file_is_restored_or_named() {
    let sim = plain();
    apply(&sim, &file(WANTED));
    apply(
        &sim,
        &with_sysctls("vm.max_map_count: 300000, vm.dirty_bytes: 8192, vm.swappiness: 1, net.ipv4.ip_forward: 1"),
    );
    sim.world().edit("w1", "/etc/sysctl.d/10-own.conf", |_| "vm.swappiness = 30\n".into());
    let notes = messages(&plan_of(&sim, &file("{}")), "stays-in-kernel");
    assert!(matches!(&notes[..], [note] if note.contains("net.ipv4.ip_forward")), "{notes:?}");
    apply(&sim, &file("{}"));
    let keys = [MAPS, "vm.dirty_bytes", "vm.dirty_ratio", "vm.swappiness", "net.ipv4.ip_forward"];
    assert_eq!(keys.map(|key| running(&sim, "w1", key)), ["65530", "0", "20", "30", "1"]);
    assert!(!has_files(&sim));
}

#[test]
fn a_refused_value_undoes_the_rest_and_an_unknown_key_changes_nothing() {
    let sim = plain();
    let failures = try_apply(&sim, &with_sysctls(&format!("{MAPS}: 1, vm.swappiness: {REFUSED}")));
    assert_eq!(failures[0].aftermath, Aftermath::Reverted);
    assert!(running(&sim, "w1", MAPS) == "65530" && !has_files(&sim));
    assert_eq!(codes(&plan_of(&sim, &with_sysctls("vm.swapiness: 1")), Severity::Error), ["kernel-lacks"]);
}

#[test]
fn a_change_that_is_cut_off_at_any_step_is_finished_or_undone_and_keeps_its_way_back() {
    let (sim, wanted) = (plain(), file(WANTED));
    apply(&sim, &wanted);
    apply(&sim, &file("{}"));
    assert!(sim.history().iter().any(|world| world.log.last().unwrap() == "w1 set_kernel"));
    for world in sim.history() {
        let (finished, left) = (Sim::new(world.without_burgee()), Sim::new(world.without_burgee()));
        apply(&finished, &wanted);
        assert_eq!(running(&finished, "w1", MAPS), "262144", "{:?}", world.log);
        left.world().pass_time();
        let is_kept = left.world().nodes["w1"].text(SYSCTL_FILE).contains("262144");
        assert_eq!(running(&left, "w1", MAPS) == "262144", is_kept, "{:?}", world.log);
        for sim in [finished, left, Sim::new(world.without_burgee())] {
            apply(&sim, &file("{}"));
            assert!(running(&sim, "w1", MAPS) == "65530" && !has_files(&sim), "{:?}", world.log);
        }
    }
}

#[test]
fn only_a_line_that_wins_at_boot_is_named() {
    let wanted = with_sysctls("vm.max_map_count: 262144, net.ipv4.ip_forward: 1");
    let told = |files: &[(&str, &str)]| {
        let sim = plain();
        files.iter().for_each(|&(path, text)| sim.world().edit("w1", path, |_| text.into()));
        let plan = plan_of(&sim, &wanted);
        assert!(plan.findings.iter().all(|it| it.code.name != "lost-at-boot" || it.origin.is_written()));
        messages(&plan, "lost-at-boot").concat()
    };
    let (late, masking) = ("/usr/lib/sysctl.d/zz.conf", "/etc/sysctl.d/zz.conf");
    assert_eq!(told(&[(late, "# Why\n-vm/max_map_count=7")]), format!("{late}:2 sets `{MAPS}` to 7 at boot"));
    assert!(told(&[(late, "net.ipv4.conf.*.forwarding = 0")]).contains("`net.ipv4.ip_forward` to 0"));
    assert!(told(&[(late, "-vm.max_map_count")]).contains("from being set"));
    assert!(told(&[("/etc/sysctl.conf", "vm.max_map_count = 7")]).contains("sysctl --system"));
    assert_eq!(told(&[(late, "vm.max_map_count = 7"), (masking, "")]), "");
    assert_eq!(told(&[(late, "vm.max_* = 7\nvm.max_map_count = 262144\nnet.*.forwarding = 0")]), "");
    assert_eq!(told(&[("/etc/sysctl.d/99-sysctl.conf", "vm.max_map_count = 7")]), "");
}

#[test]
fn a_protected_kubelet_gets_its_sysctls_first_unless_the_node_keeps_them() {
    let (sim, wanted) = (plain(), file("pools: {a: {components: {kubelet: {config: {protectKernelDefaults: true}}}}}"));
    let kept = Sim::new(sim.world().clone());
    set_by_hand(&sim, "kernel.panic", "0");
    apply(&sim, &wanted);
    let log = sim.world().log.clone();
    let at = |entry: &str| log.iter().position(|it| it == entry).unwrap();
    assert!(at("w1 set_kernel") < at("w1 restart") && has_files(&sim));

    let own = "kernel.panic=10\nkernel.panic_on_oops=1\nvm.overcommit_memory=1\n";
    kept.world().edit("w1", "/etc/sysctl.d/own.conf", |_| own.into());
    apply(&kept, &wanted);
    assert!(!has_files(&kept));
}

#[test]
fn a_new_node_has_them_before_kubeadm_runs() {
    let (sim, wanted) = (Sim::new(World::bare(&file(WANTED))), file(WANTED));
    create(&sim, &wanted);
    let joined = sim.history().into_iter().find(|world| world.log.last().unwrap() == "w1 enrol").unwrap();
    assert_eq!(joined.nodes["w1"].kernel.sysctls[BRIDGES.1], "0");
    assert!(joined.nodes["w1"].text(SYSCTL_FILE).contains("262144") && plan_of(&sim, &wanted).is_empty());
}

#[test]
fn a_review_sees_the_host_and_no_secret() {
    let review = |old: &str, new: &str| {
        let (old, new) = (file(old), file(new));
        let [from, to] = [&old, &new].map(|it| (it, it.cluster.as_ref().unwrap()));
        let plan = burgee::plan::against(from, to, &["w1".to_owned()].into());
        assert!(!plan.to_offline_json().to_string().contains("hunter"));
        changed(&plan)
    };
    let host = |secret: &str| {
        format!(
            "host: {{sysctls: {{vm.swappiness: {}}}, \
             registries: {{docker.io: {{mirrors: ['https://me:{secret}@m.example.com']}}}}}}",
            secret.len()
        )
    };
    let edited = review(&host("hunter1"), &host("hunter22"));
    assert_eq!(edited.len(), 2, "{edited:?}");
    assert!(edited[0].ends_with("vm.swappiness") && edited[1].contains(" header "), "{edited:?}");
    assert_eq!(review("{}", "host: {modules: [ip-vs]}"), ["w1 node module ip_vs"]);
}
