//! What must change for a node's kubelet.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::former_paths::FormerPaths;
use super::site::Site;
use super::static_pod::with_unknowns;
use super::update::Update;
use super::{kubelet_flags, kubelet_running, runtime_socket};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::{Arg, Launch};
use crate::observe::unit::Unit;
use crate::observe::{document, last_value};
use crate::plan::codes::UNMANAGEABLE_NODE;
use crate::plan::{FileWrite, Reader};
use crate::source::{Layer, Origin, Tree, to_yaml};

/// kubeadm chooses between these by whether systemd-resolved ran when the node, or the cluster, was made.
pub const USUAL_RESOLVERS: [Option<&str>; 3] =
    [None, Some("/etc/resolv.conf"), Some("/run/systemd/resolve/resolv.conf")];

pub fn update(site: &Site, staged: &[u8]) -> Result<Update, Box<Finding>> {
    let (machine, reader) = (site.machine, site.reader(Component::Kubelet));
    let refuse = |problem: &str| {
        let finding = UNMANAGEABLE_NODE.error(&site.node.origin, format!("the kubelet's unit {problem}"));
        Box::new(finding.help("give the kubelet a unit like that of kubeadm's packages, or use `--skip`"))
    };
    let unit = machine.unit();
    if !unit.runs_kubelet_itself() {
        return Err(refuse("is missing, or starts it through another program"));
    }
    let args_before = unit.args();
    let path = last_value(&args_before, "config").ok_or_else(|| refuse("gives it no `--config`"))?;
    let current = machine.document(path);
    let present: Vec<&str> = args_before.iter().map(Arg::text).chain(machine.text(path)).collect();
    let former_paths = FormerPaths::find(site, &present);
    let text = former_paths.put_in(&with_host_fields(&reader, staged, current.as_ref()));
    let wanted = document(path, text.as_bytes());

    let unit_files = site.unit_files_after();
    let unit_with = |edited: &BTreeMap<String, String>| {
        Unit::read(&unit_files, |path| edited.get(path).map(String::as_str).or_else(|| site.text_after(path)))
    };
    let mut edited = kubelet_flags::edit(site, &unit_with(&BTreeMap::new())).map_err(refuse)?;
    runtime_socket::repoint_flag(site, &unit_with(&edited), &mut edited);
    edited.values_mut().for_each(|text| *text = former_paths.put_in(text));
    let args_after = unit_with(&edited).args();
    let read_before = |args: &[Arg]| reader.read(launch(site, args, current.clone(), |path| site.content_before(path)));
    let before = read_before(&args_before);
    let after = reader.read(launch(site, &args_after, wanted.clone(), |path| site.content_after(path)));

    let mut update = Update { changes: reader.changes(&before, &after), ..Update::default() };
    if before != after {
        update.restarts = true;
        let alone = |config: Option<Tree>| reader.read(Launch { config, ..Launch::default() });
        if alone(current.clone()) != alone(wanted) {
            update.writes.push(site.rewrite(path, 0o644, &text));
        }
        update.writes.extend(edited.iter().map(|(path, text)| site.rewrite(path, 0o644, text)));
    }
    let process = machine.processes.get(&Component::Kubelet);
    let running = process.map(|process| {
        let args = with_unknowns(&process.args, &args_before);
        let on_disk = read_before(&args);
        let Some(running) = kubelet_running::read(site, &args, &on_disk, current.as_ref()) else { return on_disk };
        // An interrupted change has saved the earlier file itself.
        if !machine.has_saved_files() {
            update.as_running = Some(FileWrite::new(path, 0o600, running.config));
        }
        running.values
    });
    if let Some(running) = running.as_ref().filter(|running| **running != before) {
        update.add_running_changes(reader.changes(running, &after));
        update.restarts = true;
    }
    let own_files = machine.unit_files.iter().chain(&unit.environment_files).map(String::as_str);
    let folder = last_value(&args_before, "config-dir").filter(|folder| !folder.is_empty());
    let own_files = own_files.chain(folder.into_iter().flat_map(|folder| machine.files_below(folder)));
    let newer = process.and_then(|process| own_files.chain([path]).find(|path| machine.is_newer(path, process)));
    if process.is_none() || newer.is_some() {
        update
            .note_process(Component::Kubelet, newer.map_or("not running".into(), |path| format!("older than {path}")));
    }
    let args_after = if before == after { args_before.clone() } else { args_after };
    Ok(Update {
        before: running.unwrap_or(before),
        after,
        args_after,
        text_after: text,
        args_before,
        former_paths,
        ..update
    })
}

/// The config file under whatever `--config-dir` adds.
fn launch<'a>(site: &Site, args: &[Arg], main: Option<Tree>, content: impl Fn(&str) -> Option<&'a [u8]>) -> Launch {
    let mut config = main.map(|main| main.to_json()).unwrap_or_default();
    if let Some(folder) = last_value(args, "config-dir").filter(|folder| !folder.is_empty()) {
        let placed = site.node.bundle.files.iter().map(|file| &*file.path).filter(|path| path.starts_with(folder));
        let paths: std::collections::BTreeSet<&str> = site.machine.files_below(folder).chain(placed).collect();
        for path in paths.into_iter().filter(|path| path.ends_with(".conf")) {
            if let Some(drop_in) = content(path).and_then(|bytes| document(path, bytes)) {
                json_patch::merge(&mut config, &drop_in.to_json());
            }
        }
    }
    let config = Some(Tree::from_json(&config, &Origin::of(Layer::Kubeadm)));
    Launch { args: args.to_vec(), config, ..Launch::default() }
}

/// A staged config with the fields that depend on the host as they are now, unless the cluster file writes them.
pub fn with_host_fields(reader: &Reader, staged: &[u8], current: Option<&Tree>) -> String {
    let unchanged = || String::from_utf8_lossy(staged).into_owned();
    let (Some(current), Some(tree)) = (current, document("config.yaml", staged)) else { return unchanged() };
    let mut config = tree.to_json();
    for field in ["resolvConf", "containerRuntimeEndpoint"] {
        let pointer = format!("/{field}");
        let [now, new] = [current, &tree].map(|config| config.text_at(&pointer));
        let is_hosts = field != "resolvConf" || USUAL_RESOLVERS.contains(&now);
        if is_hosts && now != new && !reader.is_written(&pointer) {
            config[field] = now.map_or(Json::Null, Json::from);
        }
    }
    if config == tree.to_json() {
        return unchanged();
    }
    config.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    to_yaml(&config)
}
