//! What a simulated node's next boot loads, and its reboot.

use std::collections::{BTreeMap, BTreeSet};

use burgee::catalog::Component::Kubelet;
use burgee::observe::boot::{LAST_REBOOT_PATH, REBOOT_PATH};
use burgee::remote::{Call, Records};

use super::World;

pub const REBOOT_REQUIRED: &str = "/run/reboot-required";

#[derive(Clone, Default)]
pub struct Boots {
    /// How often each node has rebooted.
    pub count: BTreeMap<String, usize>,
    /// The nodes whose kubelet's unit is disabled.
    pub disabled: BTreeSet<String>,
}

impl World {
    pub(super) fn boot_id(&self, name: &str) -> String {
        format!("{name}-boot-{}", self.boots.count.get(name).copied().unwrap_or_default())
    }

    /// What `boot::SCRIPT` prints.
    pub fn describe_boot(&self, name: &str, call: &Call) -> String {
        let node = &self.nodes[name];
        let mut lines = format!("/proc/sys/kernel/random/boot_id:{}\n", self.boot_id(name));
        for path in ["/etc/fstab", "/etc/hostname", REBOOT_PATH, LAST_REBOOT_PATH] {
            let text = node.text(path);
            lines.extend(text.lines().filter(|line| !line.starts_with('#')).map(|line| format!("{path}:{line}\n")));
        }
        let state = if self.boots.disabled.contains(name) { "disabled" } else { "enabled" };
        let services = format!("Id=kubelet.service\nLoadState=loaded\nActiveState=active\nUnitFileState={state}\n");
        let own = [Records::line("boot-lines", "", lines), Records::line("boot-services", "", services)];
        [node.describe_kernel(call), own.concat()].concat()
    }

    /// `None` for a call that others answer.
    pub(super) fn answer_for_boot(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let args: Vec<&str> = call.args.iter().map(String::as_str).collect();
        Some(Ok(match (call.script.name, &args[..]) {
            ("boot", _) => self.describe_boot(name, call),
            ("boot_id", _) => Records::line("boot", "", self.boot_id(name)),
            ("asks_for_reboot", _) if self.nodes[name].files.contains_key(REBOOT_REQUIRED) => {
                Records::line("asks", "", "yes")
            }
            ("asks_for_reboot", _) => String::new(),
            ("reboot", _) => {
                self.reboot(name);
                String::new()
            }
            ("kubectl", ["get", "node", asked, output])
                if output.contains("bootID") && self.nodes[name].is_serving() =>
            {
                if self.nodes[*asked].args(Kubelet).is_some() { self.boot_id(asked) } else { "an earlier boot".into() }
            }
            _ => return None,
        }))
    }

    /// The node's lock goes, and with it the session that held it.
    pub fn reboot(&mut self, name: &str) {
        self.locks.remove(name);
        *self.boots.count.entry(name.to_owned()).or_default() += 1;
        let node = self.nodes.get_mut(name).unwrap();
        node.processes.clear();
        node.files.retain(|path, _| !path.starts_with("/run/"));
        node.boot_kernel();
        if !self.boots.disabled.contains(name) {
            self.restart_kubelet(name);
        }
    }
}
