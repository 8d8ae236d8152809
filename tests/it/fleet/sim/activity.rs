//! What a simulated node tells only to `status`.

use burgee::observe::status::Activity;
use burgee::observe::{LastBackup, PROGRESS_PATH};
use burgee::remote::{Call, Records, Script};

use super::World;

impl World {
    /// `None` for any other call than the one in which `status` sends several scripts.
    pub(super) fn answer_for_status(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        if call.script.name != "machine" || !call.script.text.contains(Activity::SCRIPT) {
            return None;
        }
        let machine = Script { name: "machine", text: "" };
        let parts = [machine, LastBackup::SCRIPT].map(|script| self.answer(name, &Call::new(script)));
        let said: Result<String, String> = parts.into_iter().collect();
        Some(said.map(|said| said + &self.describe_activity(name) + &self.describe_boot(name, call)))
    }

    /// The restarts are those that a node's files in /var/log/pods tell of.
    fn describe_activity(&self, name: &str) -> String {
        let node = &self.nodes[name];
        let logs = node.files.keys().filter(|path| path.starts_with("/var/log/pods/"));
        Records::line("kubelet-version", "", format!("v{}", node.running_kubelet))
            + &Records::line("kubelet-restarts", "", "0")
            + &Records::line("container-logs", "", logs.map(|path| format!("1 {path}\n")).collect::<String>())
            + &Records::line("upgrading", "", node.text(PROGRESS_PATH))
            + &Records::line("lock-holder", "", self.locks.get(name).map_or("", String::as_str))
    }
}
