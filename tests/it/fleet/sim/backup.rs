//! Backups, their timer and large files on the simulated nodes.

use burgee::archive::{self, Manifest};
use burgee::observe::digest;
use burgee::plan::backup_timer::{SERVICE_PATH, TIMER_PATH};
use burgee::remote::{Call, Records};

use super::{Node, World, input};

pub const BACKUPS: &str = "/var/lib/burgee/backups";
/// Is there while the timer is enabled.
pub const TIMER_LINK: &str = "/etc/enabled/burgee-backup.timer";
/// A node with this file has no room for a backup.
pub const FULL: &str = "/full";
/// One with this file sends only half of its archive.
pub const TEARS: &str = "/tears";

impl Node {
    /// What `machine.sh` tells of the timer.
    pub(super) fn describe_backup_timer(&self) -> String {
        let mut said = [SERVICE_PATH, TIMER_PATH].map(|path| self.describe_file(path, true)).concat();
        let runs = self.files.contains_key(TIMER_PATH) && self.files.contains_key(TIMER_LINK);
        said.extend(runs.then(|| Records::line("backup-timer", "", "yes")));
        said
    }

    fn describe_backups(&self) -> String {
        let mut said = String::new();
        let mut kept = String::new();
        for (path, file) in &self.files {
            match path.strip_prefix(BACKUPS) {
                Some("/last-fetched") => said += &Records::line("backup-fetched", "", file.modified.to_string()),
                Some("/last-failure") if self.files.contains_key(TIMER_PATH) => {
                    said += &Records::line("backup-failure", "", &file.content);
                }
                Some(name) if name.ends_with("Z.tar") => kept += &format!("{}\n", file.modified),
                _ => {}
            }
        }
        said + &Records::line("backup-kept", "", kept)
    }

    fn archive(&self, call: &Call, now: u64) -> Result<String, String> {
        if self.files.contains_key(FULL) {
            return Err(format!("a backup needs 1 MiB more room in {BACKUPS}"));
        }
        let (cluster, node) = (call.args[0].clone(), call.args[1].clone());
        let manifest = Manifest { version: archive::VERSION, cluster, node, created: now, ..Manifest::default() };
        let names = ["pki/ca.crt", "pki/etcd/ca.crt", "pki/sa.key", "pki/sa.pub"];
        let files = names.into_iter().map(|name| (name.to_owned(), self.authority.clone().into_bytes())).collect();
        let mut bytes = Vec::new();
        archive::write(&mut bytes, &manifest, &files, self.name.as_bytes(), self.name.len() as u64).unwrap();
        if self.files.contains_key(TEARS) {
            bytes.truncate(bytes.len() / 2);
        }
        Ok(String::from_utf8(bytes).unwrap())
    }

    fn receive(&mut self, call: &Call, now: u64) -> Result<String, String> {
        let (path, partial) = (&call.args[1], format!("{}.part", call.args[1]));
        let so_far = self.files.remove(&partial).map(|file| file.content.to_vec()).unwrap_or_default();
        match call.args[0].as_str() {
            "begin" if self.files.get(path).is_some_and(|file| digest(&file.content) == call.args[3]) => {
                return Ok(Records::line("whole", "", "yes"));
            }
            "begin" => self.put(&partial, Vec::new(), 0o600, now),
            "add" => self.put(&partial, [so_far.as_slice(), input(call, "part")].concat(), 0o600, now),
            _ if digest(&so_far) == call.args[3] => self.put(path, so_far, 0o600, now),
            _ => return Err(format!("{path} has not arrived as it was read")),
        }
        Ok(String::new())
    }
}

impl World {
    /// `None` for a call that is not for backups.
    pub(super) fn answer_for_backups(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let (node, now) = (self.nodes.get_mut(name)?, self.clock);
        match call.script.name {
            "fetch_backup" => return Some(node.archive(call, now)),
            "last_backup" => return Some(Ok(node.describe_backups())),
            "upload" => return Some(node.receive(call, now)),
            "fetched" => node.put(&format!("{BACKUPS}/last-fetched"), Vec::new(), 0o600, now),
            "backup_timer" if call.args[0] == "true" => node.put(TIMER_LINK, Vec::new(), 0o777, now),
            "backup_timer" => node.files.retain(|path, _| path != TIMER_LINK && !path.ends_with("/last-failure")),
            _ => return None,
        }
        Some(Ok(Records::line("now", "", (now * 1000).to_string())))
    }
}
