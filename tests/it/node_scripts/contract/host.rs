//! The contract for what lies beneath Kubernetes: placed files, the kernel, units and backups.

use burgee::observe::kernel::{EARLIER_PATH, Kernel};
use burgee::observe::{LastBackup, Placed, RESTORING_PATH, digest};
use burgee::plan::backup_timer::{SCRIPT_PATH, SERVICE_PATH, TIMER_PATH, switch};
use burgee::remote::Upload;

use super::described;
use super::node::on_both;
use crate::fleet::sim::backup::BACKUPS;
use crate::fleet::sim::kernel::FILES;
use crate::node_scripts::daemons::{restarting, unconfirmed};
use crate::node_scripts::harness::{NODE, Scratch};
use crate::node_scripts::kernel::steps_for;
use crate::node_scripts::steps::GIVEN_UP;

pub fn the_records_and_the_files_that_they_name_are_read_alike(scratch: &Scratch) {
    const HOSTS: &str = "/etc/containerd/certs.d/docker.io/hosts.toml";
    const ASIDE: &str = "/etc/kubernetes/manifests/.etcd.yaml.burgee-stopped";
    on_both(scratch, |node| {
        for path in FILES.into_iter().chain([RESTORING_PATH, ASIDE, HOSTS, "/etc/a"]) {
            node.edit(path, "text");
        }
        for path in ["/etc/a", HOSTS, "/etc/gone"] {
            node.edit(&Placed::record_path(path), &Placed { path: path.into(), ..Placed::default() }.text());
        }
        let machine = node.machine();
        assert_eq!(machine.all_placed().len(), 3);
        assert_eq!([EARLIER_PATH, HOSTS, "/etc/a"].map(|path| machine.text(path)), [Some("text"), Some("text"), None]);
        assert!(machine.is_restoring() && machine.files.contains_key("/etc/a") && !machine.files.contains_key(ASIDE));
        described(&machine)
    });
}

pub fn a_sysctl_that_is_not_confirmed_goes_back(scratch: &Scratch) {
    const KEY: &str = "vm.max_map_count";
    scratch.write("/proc/sys/vm/max_map_count", "65530\n");
    let steps = steps_for("host: {sysctls: {vm.max_map_count: 262144}}");
    on_both(scratch, |node| {
        let running = || Kernel::read(&node.fleet, NODE, [KEY]).unwrap().sysctls[KEY].clone();
        node.perform(steps.clone()).unwrap();
        assert_eq!(running(), "262144");
        let way_back = node.texts([EARLIER_PATH]);
        assert!(way_back[0].contains("65530"), "{way_back:?}");

        node.pass_time();
        assert_eq!(node.texts([EARLIER_PATH]), ["-"]);
        assert_eq!(node.perform(steps.last().cloned()).unwrap_err(), GIVEN_UP);
        assert_eq!(running(), "65530");
        way_back
    });
}

pub fn a_unit_is_known_as_interrupted_until_its_change_ends(scratch: &Scratch) {
    const UNIT: &str = "agent.service";
    scratch.write("/usr/lib/systemd/system/agent.service", "");
    scratch.start("agent", &["--verbose"]);
    let wanted = restarting(UNIT);
    let steps = unconfirmed(&wanted);
    on_both(scratch, |node| {
        let daemons = || {
            let mut machine = node.machine();
            machine.read_daemons(&node.fleet, &wanted.cluster.as_ref().unwrap().nodes[0]).unwrap();
            machine.daemons
        };
        node.perform(steps.clone()).unwrap();
        assert_eq!(daemons().interrupted, [UNIT]);

        node.pass_time();
        let after = daemons();
        assert!(after.interrupted.is_empty() && after.units[UNIT].started.is_some());
        assert_eq!(node.texts(["/etc/a", &Placed::record_path("/etc/a")]), ["-"; 2]);
        assert_eq!(node.perform(steps.last().cloned()).unwrap_err(), GIVEN_UP);
        after.units[UNIT].state.clone()
    });
}

pub fn the_backups_and_their_timer_are_read_alike(scratch: &Scratch) {
    on_both(scratch, |node| {
        let last = || LastBackup::read(&node.fleet, NODE).unwrap();
        for name in ["20200101T000000Z.tar", "20200102T000000Z.tar", "mine.tar", "last-failure"] {
            node.edit(&format!("{BACKUPS}/{name}"), "no room");
        }
        assert_eq!((last().kept, last().fetched, last().failure), (2, None, None));

        for path in [SCRIPT_PATH, SERVICE_PATH, TIMER_PATH] {
            node.edit(path, "text");
        }
        assert_eq!(last().failure.as_deref(), Some("no room"));
        let machines = [true, false].map(|runs| {
            node.perform([switch(runs)]).unwrap();
            let machine = node.machine();
            assert_eq!(machine.has_backup_timer, runs);
            described(&machine)
        });
        assert_eq!((last().kept, last().failure), (2, None));
        machines
    });
}

pub fn an_upload_gets_its_name_only_with_the_right_digest(scratch: &Scratch) {
    const PATH: &str = "/var/lib/etcd/burgee-restore/snapshot.db";
    scratch.answers("stat -f", "300 * 1048576");
    let sha256 = digest("data");
    on_both(scratch, |node| {
        let upload = Upload { path: PATH, size: 4, sha256: &sha256 };
        let send = |content: &str| upload.send(&node.fleet, NODE, content.as_bytes()).map_err(|it| it.to_string());
        let texts = || node.texts([PATH, &format!("{PATH}.part")]);
        assert_eq!(send("date").unwrap_err(), format!("{PATH} has not arrived as it was read"));
        assert_eq!(texts(), ["-", "-"]);
        send("data").unwrap();
        send("").expect("what is there is not sent again");
        assert_eq!(texts(), ["data", "-"]);
    });
}
