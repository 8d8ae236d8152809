//! Sees to it that containerd looks at the registries' folders at all.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::finding::Finding;
use crate::model::cluster::{Node, REGISTRIES_DIR};
use crate::observe::{Machine, RegistrySettings, digest};
use crate::plan::codes::{FOREIGN_FILE, REGISTRIES_UNREAD};
use crate::plan::resources::units::{CONTAINERD, other_runtime};
use crate::plan::{Action, Change, FileWrite, NodeScript, SettingName, Subject, risks};
use crate::remote::{Call, Script};
use crate::source::Origin;

pub struct ConfigPath {
    /// Holds a folder for each registry.
    pub folder: String,
    /// With it, containerd restarts.
    pub change: Option<Change>,
    pub write: Option<FileWrite>,
    pub risk: Option<Finding>,
    /// containerd can be asked once the registries are written. It cannot where `files` has yet to bring its config.
    can_be_proved: bool,
}

impl ConfigPath {
    /// For a node whose containerd has not been asked.
    pub fn unread() -> Self {
        Self { folder: REGISTRIES_DIR.to_owned(), change: None, write: None, risk: None, can_be_proved: false }
    }

    pub fn compare(node: &Node, machine: &Machine) -> Result<Self, Box<Finding>> {
        let Some(first) = node.bundle.host.registries.values().next() else { return Ok(Self::unread()) };
        let origin = &first.origin;
        let settings = settings(node, machine)?;
        let (file, folder) = (&settings.file, settings.folder());
        let by_hand = format!("set `config_path = \"{folder}\"` under `[plugins.\"{}\".registry]`", settings.plugin);
        let is_there =
            |path: &str, content: &[u8]| machine.files.get(path).is_some_and(|it| it.digest == digest(content));
        let mut coming = node.bundle.files.iter().filter(|it| !is_there(&it.path, &it.content));
        let can_be_proved = !coming.any(|it| it.restart_units.iter().any(|unit| unit == CONTAINERD));
        let mut found = Self { folder: folder.to_owned(), can_be_proved, ..Self::unread() };

        if let Some(listed) = node.bundle.files.iter().find(|it| it.path == *file) {
            if !settings.is_in_force() {
                let message = format!("`files` places {file} without one folder as containerd's `config_path`");
                return Err(refusal(&listed.origin, message, by_hand));
            }
            if listed.restart_units.iter().any(|unit| unit == CONTAINERD) {
                return Ok(found);
            }
            if !is_there(file, &listed.content) {
                let message = format!("`files` changes {file}, which containerd reads only when it starts");
                return Err(refusal(&listed.origin, message, format!("add `restart: [{CONTAINERD}]`")));
            }
        }

        let started = machine.daemons.containerd.as_ref().and_then(|it| it.started);
        let change = if settings.is_in_force() {
            let is_stale = started.is_some_and(|started| machine.has_changed_since(file, started));
            is_stale.then(|| Change::new(subject(), SettingName::Process, format!("older than {file}"), "restarted"))
        } else {
            let Some(text) = settings.edited() else {
                return Err(refusal(origin, format!("{file} has inline tables, which burgee does not edit"), by_hand));
            };
            let there = machine.files.get(file);
            found.write = Some(FileWrite::new(file, there.map_or(0o644, |it| it.mode), text));
            let message = format!("{file} is edited to give containerd `config_path = \"{folder}\"`");
            found.risk = there.map(|_| risks::risk(&FOREIGN_FILE, origin, message));
            let from = Some(settings.config_path.as_str()).filter(|path| !path.is_empty());
            Some(Change::new(subject(), "config_path", from, folder))
        };
        found.change = change.map(|change| Change { origin: Some(origin.clone()), ..change });
        Ok(found)
    }

    /// Has containerd itself say where it looks.
    pub fn proof(&self) -> Option<Action> {
        let text = concat!(
            include_str!("../../../observe/daemons/containerd.sh"),
            include_str!("../../../execute/registries.sh")
        );
        let call = Call::new(Script { name: "registries", text }).arg(&self.folder).timeout(Duration::from_secs(120));
        let script = NodeScript {
            action: "check-registries",
            shown: json!({"folder": self.folder}),
            summary: "check that containerd reads the registries".to_owned(),
            call: Arc::new(call),
            disrupts: false,
        };
        self.can_be_proved.then_some(Action::Script(script))
    }
}

pub fn subject() -> Subject {
    Subject::Service("containerd".to_owned())
}

/// Of a containerd that can be brought to read each of the node's registries.
fn settings(node: &Node, machine: &Machine) -> Result<RegistrySettings, Box<Finding>> {
    let registries = &node.bundle.host.registries;
    let origin = &registries.values().next().map(|it| it.origin.clone()).unwrap_or_default();
    let elsewhere = "write `host.registries` only for the pools that run containerd, and use `files` for the others";
    if let Some(runtime) = other_runtime(machine) {
        return Err(refusal(
            origin,
            format!("the node's runtime is {runtime}, which reads no `hosts.toml`"),
            elsewhere,
        ));
    }
    let Some(containerd) = &machine.daemons.containerd else {
        return Err(refusal(origin, "the node has no `containerd.service`".to_owned(), elsewhere));
    };
    let settings = containerd.registry_settings(machine, node).map_err(|path| {
        refusal(origin, format!("containerd's {path} is not valid TOML"), "`containerd config dump` shows the fault")
    })?;
    if let Some((path, table)) = &settings.clash {
        let message = format!("{path} has `{table}`, beside which containerd refuses to read `hosts.toml`");
        return Err(refusal(origin, message, "move what that table says to `host.registries`, and delete it"));
    }
    for (host, registry) in registries {
        if let Some(path) = settings.stronger_folder(host).filter(|path| machine.files.contains_key(path)) {
            let message = format!("containerd would read {path} in place of the folder for `{host}`");
            return Err(refusal(&registry.origin, message, "move what it holds to `host.registries`, and delete it"));
        }
    }
    Ok(settings)
}

fn refusal(at: &Origin, message: String, help: impl Into<String>) -> Box<Finding> {
    Box::new(REGISTRIES_UNREAD.error(at, message).help(help))
}
