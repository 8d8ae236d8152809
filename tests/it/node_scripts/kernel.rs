//! Reading a kernel, changing it, and taking that back.

use burgee::observe::kernel::{Kernel, ModuleState};
use burgee::plan::Action;

use super::harness::{NODE, SOURCES, Scratch};
use super::steps::connect;
use crate::fleet::{file, plain, plan_of};

const MAPS: &str = "/proc/sys/vm/max_map_count";

pub fn the_kernel_is_read_as_it_runs_and_as_it_boots(node: &Scratch) {
    node.answers("uname -r", "6.1");
    node.write("/proc/sys/net/ipv4/conf/eth0.7/rp_filter", "2\n");
    node.write("/proc/sys/kernel/printk", "4\t4\t1\t7\n");
    node.write("/usr/lib/sysctl.d/50-default.conf", "; Loose\nnet.ipv4.conf.*.rp_filter = 1\n");
    node.write("/usr/lib/sysctl.d/60-masked.conf", "kernel.printk = 3\n");
    node.link("/etc/sysctl.d/60-masked.conf", "/dev/null");
    node.write("/etc/modules-load.d/own.conf", "ip-vs\nsctp\n");
    node.write("/etc/modprobe.d/own.conf", "blacklist sctp\n");
    let keys = ["net.ipv4.conf.eth0/7.rp_filter", "kernel.printk", "vm.absent"];
    let read = || Kernel::read(&connect(node), NODE, keys).unwrap();
    assert_eq!(read().module("ip_vs"), ModuleState::Unknown);

    node.write("/proc/modules", "ip_vs 1 0 - Live\n");
    node.write("/lib/modules/6.1/modules.builtin", "kernel/drivers/md/dm-mod.ko\n");
    let kernel = read();
    assert_eq!(kernel.sysctls.values().collect::<Vec<_>>(), ["4 4 1 7", "2"]);
    assert_eq!(keys.map(|key| kernel.value_at_boot(key)), [Some("1"), None, None]);
    assert_eq!(kernel.at_boot.get(keys[0]).unwrap().line.to_string(), "/usr/lib/sysctl.d/50-default.conf:2");
    let modules = ["ip_vs", "dm_mod", "sctp"];
    assert_eq!(modules.map(|it| kernel.module(it)), [ModuleState::Loaded, ModuleState::BuiltIn, ModuleState::Absent]);
    assert_eq!(modules.map(|it| kernel.has_module_at_boot(it)), [true, true, false]);
}

/// The steps of the kernel's task, up to its checks.
pub fn steps_for(host: &str) -> Vec<Action> {
    let plan = plan_of(&plain(), &file(host));
    let steps = plan.tasks().find(|task| task.node == NODE).unwrap().actions.iter();
    let steps = steps.skip_while(|step| !matches!(step, Action::Arm(_)));
    steps.take_while(|step| !matches!(step, Action::Await(_))).cloned().collect()
}

pub fn modules_and_sysctls_are_set_and_the_timer_takes_them_back(node: &Scratch) {
    let host = "host: {modules: [br_netfilter], sysctls: {vm.max_map_count: 262144, vm.swappiness: '1  $(2)'}}";
    let change = || steps_for(host);
    node.write(MAPS, "65530\n");
    for program in ["/usr/bin/modprobe", "/usr/bin/rmmod"] {
        // The stand-in goes by the name that it is called with.
        node.link(program, "/usr/bin/id");
    }
    node.refuses("modprobe", "FATAL: not found");
    assert_eq!(node.perform(change()).unwrap_err(), "the module br_netfilter cannot be loaded: FATAL: not found");
    node.perform([Action::Revert]).unwrap();
    node.answers("modprobe", "");
    assert!(node.perform(change()).unwrap_err().starts_with("modprobe has not loaded br_netfilter"));
    node.perform([Action::Revert]).unwrap();

    node.writes("modprobe", "/sys/module/br_netfilter/initstate", "live");
    assert!(node.perform(change()).unwrap_err().starts_with("the kernel has no sysctl vm.swappiness"));
    assert_eq!(node.read(MAPS), "262144\n");
    node.forget_calls();
    // A revert that is cut short runs the script a second time.
    node.sh(&format!("claimed=/var/lib/burgee/pending\n{}", SOURCES["execute/kernel_undo.sh"])).unwrap();
    node.refuses("rmmod", "it is not loaded");
    node.perform([Action::Revert]).unwrap();
    assert_eq!(node.read(MAPS), "65530\n");
    assert_eq!(node.calls("rmmod"), ["rmmod br_netfilter"; 2]);

    node.write("/proc/sys/vm/swappiness", "60\n");
    node.perform(change()).unwrap();
    assert_eq!(node.read("/proc/sys/vm/swappiness"), "1 $(2)\n");
    node.run_service("burgee-revert.service").unwrap();
    assert_eq!([node.read(MAPS), node.read("/proc/sys/vm/swappiness")], ["65530\n", "60\n"]);
}
