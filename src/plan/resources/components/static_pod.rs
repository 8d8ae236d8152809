//! What must change for one of the four static pods.

use serde_json::Value as Json;

use super::former_paths::FormerPaths;
use super::site::Site;
use super::update::Update;
use crate::catalog::Component;
use crate::kubeadm::{Arg, Launch, command_line, host_path};
use crate::observe::{REVISION, digest, document, last_value};
use crate::plan::{Change, FileWrite, Values};
use crate::source::{Origin, Tree, pointer_join, to_yaml, unknown};

/// Each depends on those before it.
pub const ORDER: [Component; 4] =
    [Component::Etcd, Component::ApiServer, Component::ControllerManager, Component::Scheduler];

pub fn update(site: &Site, component: Component, staged: &[u8]) -> Update {
    let (machine, reader) = (site.machine, site.reader(component));
    let path = machine.manifest_path(component);
    let current = machine.manifest(component);
    let args_before = current.as_ref().map(|pod| command_line(pod, component)).unwrap_or_default();
    let process = machine.processes.get(&component);
    let former_paths = FormerPaths::of_static_pod(site, component);
    let text = former_paths.put_in(&String::from_utf8_lossy(staged));
    let pod = document(&path, text.as_bytes()).unwrap_or_default();
    let args_after = command_line(&pod, component);

    let read_before = |args: &[Arg]| {
        let pod = current.as_ref().unwrap_or(&pod);
        reader.read(launch(pod, component, args, |path| site.content_before(path)))
    };
    let before = read_before(&args_before);
    let after = reader.read(launch(&pod, component, &args_after, |path| site.content_after(path)));
    let mut update = Update { changes: reader.changes(&before, &after), ..Update::default() };
    if current.is_none() {
        let state = if machine.files.contains_key(&path) { "malformed" } else { "missing" };
        update.changes = vec![Change::new(component, format!("file {path}"), state, "written")];
    }
    if before.differing(&after).any(|setting| !setting.starts_with('/')) {
        let is_of_pod = |setting: &str| setting.starts_with("pod /spec") || setting.starts_with("container /");
        let stamped = before.differing(&after).all(is_of_pod).then(|| with_revision(&text)).flatten();
        update.writes.push(site.rewrite(&path, 0o600, stamped.as_ref().unwrap_or(&text)));
        (update.restarts, update.restarts_by_itself) = (true, true);
    }

    let running = process.map(|process| read_before(&with_unknowns(&process.args, &args_before)));
    match &running {
        None => {
            update.is_stuck = true;
            update.note_process(component, "not running");
        }
        Some(running) if *running != before => {
            update.is_stuck = true;
            update.add_running_changes(reader.changes(running, &after));
            (update.restarts, update.restarts_by_itself) = (*running != after, *running != after);
        }
        Some(_) => {}
    }
    for stray in machine.stray_manifests(component) {
        update.changes.push(Change::new(component, format!("file {stray}"), "a second manifest", Json::Null));
        update.writes.push(FileWrite::removal(stray));
        update.is_stuck = true;
    }
    // An interrupted run may have swapped a manifest whose flags are the same, just before the pod was replaced.
    // An interrupted renewal may have left a process with the old certificate of its kubeconfig.
    let kubeconfig = last_value(&args_before, "kubeconfig");
    for path in [&*path].into_iter().chain(kubeconfig) {
        if machine.pending.is_some() && process.is_some_and(|process| machine.is_newer(path, process)) {
            update.note_process(component, format!("older than {path}"));
        }
    }
    let args_after =
        if update.writes.iter().any(|write| write.path == path) { args_after } else { args_before.clone() };
    Update {
        before: running.unwrap_or(before),
        after,
        args_before,
        args_after,
        text_after: text,
        former_paths,
        ..update
    }
}

fn launch<'a>(pod: &Tree, component: Component, args: &[Arg], content: impl Fn(&str) -> Option<&'a [u8]>) -> Launch {
    let config = || {
        let path = host_path(pod, component, last_value(args, "config")?)?;
        document(&path, content(&path)?)
    };
    Launch { args: args.to_vec(), config: config(), pod: Some(pod.clone()), ..Launch::default() }
}

/// A running command line, with the values that only the kubelet could fill in taken back out.
pub fn with_unknowns(running: &[Arg], written: &[Arg]) -> Vec<Arg> {
    let unknown = |arg: &Arg| written.iter().find(|it| it.name == arg.name && unknown::reason(it.text()).is_some());
    running.iter().map(|arg| unknown(arg).unwrap_or(arg).clone()).collect()
}

/// The host folder in which etcd keeps its data.
pub fn etcd_data(values: &Values) -> Option<String> {
    let folder = values.text("data-dir")?;
    let mounts = values.0.iter().filter_map(|(name, source)| Some((name.strip_prefix("volume ")?, source.as_str()?)));
    let covering = mounts.filter_map(|(mount, source)| Some((folder.strip_prefix(mount)?, source.split(',').next()?)));
    covering.min_by_key(|(rest, _)| rest.len()).map(|(rest, source)| format!("{source}{rest}"))
}

pub fn image_tag(values: &Values) -> Option<&str> {
    Some(values.text("image")?.rsplit_once(':')?.1)
}

/// The kubelet replaces a pod only if it differs once defaults are filled in, which a spelt-out default does not.
fn with_revision(text: &str) -> Option<String> {
    let mut pod = document("pod.yaml", text.as_bytes())?;
    pod.set(&pointer_join("/metadata/annotations", REVISION), Tree::string(digest(text), Origin::default()));
    Some(to_yaml(&pod.to_json()))
}
