//! Paths in a static pod's flags, held against its mounts.

use std::path::Path;

use super::*;
use crate::catalog::{PathUse, Repeat};
use crate::check::pod::{Pod, is_below};
use crate::check::subject::Given;

pub static FILE_NOT_MOUNTED: Code = Code {
    name: "file-not-mounted",
    summary: "a flag names a file that the component's container cannot see",
    details: "A static pod sees only its own mounts, and kubeadm mounts little more than `/etc/kubernetes/pki`. The \
              component exits with \"no such file\", although the file is on the node.",
    example: flag_example!("apiServer:", "token-auth-file" = "/etc/kubernetes/tokens.csv"),
};

pub static FILE_NOT_WRITABLE: Code = Code {
    name: "file-not-writable",
    summary: "a flag names a place to write that is mounted read-only",
    details: "The component exits at start or, in older releases, fails on every write.",
    example: flag_example!("apiServer:", "audit-log-path" = "/etc/kubernetes/pki/audit.log"),
};

pub static FILE_NOT_KEPT: Code = Code {
    name: "file-not-kept",
    summary: "the component writes inside its container, not to the node",
    details: "The component is healthy, and all that it wrote is gone at its next restart. For etcd's `data-dir`, \
              that is the whole cluster: kubeadm mounts `etcd.local.dataDir`, whatever the flag says.",
    example: kubeadm_example!("etcd:", "  local:", "    extraArgs: [{name: data-dir, value: /srv/etcd}]"),
};

/// What every container has without a mount.
const OWN_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// Flags whose path is used only if a test passes.
const ONLY_IF: [(&str, Test); 6] = [
    ("audit-webhook-config-file", On("audit-policy-file")),
    ("cert-dir", Off("tls-cert-file")),
    ("cloud-config", On("cloud-provider")),
    ("cloud-config", IsNot("cloud-provider", "external")),
    ("leader-migration-config", On("enable-leader-migration")),
    ("oidc-ca-file", On("oidc-issuer-url")),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    if pod.list("volumeMounts").iter().any(|mount| mount.text_at("/mountPath").and_then(unknown::reason).is_some()) {
        return;
    }
    for given in subject.args.iter().filter(|given| is_used(subject, given)) {
        let (Some(value), Some(usage)) = (given.value(), subject.facts.notes(given.flag.name).path) else { continue };
        for path in subject.facts.paths(given.flag, value).into_iter().filter(|path| !is_always_there(subject, path)) {
            findings.extend(judge(subject, &pod, given, path, usage).map(|finding| finding.setting(given.flag.name)));
        }
    }
}

pub fn is_used(subject: &Subject, given: &Given) -> bool {
    let name = given.flag.name;
    let is_last = given.flag.repeat() != Repeat::LastWins
        || subject.given(name).next_back().is_some_and(|last| std::ptr::eq(last, given));
    let is_ignored =
        subject.facts.is_inert(name) || subject.has_config_file() && subject.facts.notes(name).ignored_with_config;
    is_last && !is_ignored && ONLY_IF.iter().all(|(flag, test)| *flag != name || test.passing(subject).is_some())
}

pub fn is_always_there(subject: &Subject, path: &str) -> bool {
    let is_in = |folders: &[&str]| folders.iter().any(|folder| is_below(path, folder));
    let is_certificate = || is_in(&kubeadm::HOST_CA_FOLDERS) || subject.kubernetes.minor < 31 && is_in(&["/etc/pki"]);
    is_in(&OWN_FOLDERS)
        || matches!(subject.component, Component::ApiServer | Component::ControllerManager) && is_certificate()
        || subject.component == Component::ApiServer && is_in(subject.conventions.api_server_mounts)
}

fn judge(subject: &Subject, pod: &Pod, given: &Given, path: &str, usage: PathUse) -> Option<Finding> {
    let (name, at, component) = (given.flag.name, &given.arg.origin, subject.component);
    if let Some(mount) = pod.mount_over(path) {
        if !usage.is_folder()
            && let Some(kind) = folder_type(pod, mount, path)
        {
            let message = format!("`{path}` in `{name}` must be a file, but its volume mounts a folder there");
            let wanted = if usage.is_written() { "FileOrCreate" } else { "File" };
            let finding = FILE_NOT_MOUNTED.error(if at.is_written() { at } else { &kind.origin }, message);
            let help = format!("give the volume the type `{wanted}`, or mount the folder that holds the file");
            return Some(finding.related(&kind.origin, "made a folder here").help(help));
        }
        let read_only = mount.at("/readOnly").filter(|read_only| usage.is_written() && read_only.to_json() == true)?;
        let message = format!("{component} cannot write to `{path}` in `{name}`: the mount is read-only");
        let help = if read_only.origin.is_written() {
            "take `readOnly` off the volume"
        } else {
            "use a folder of its own, with a writable volume"
        };
        // Before 1.22 the API server starts, and fails only when it has an event to write.
        let severity =
            if name == "audit-log-path" && subject.minor() < 22 { Severity::Warning } else { Severity::Error };
        let finding = FILE_NOT_WRITABLE.finding(severity, at, message);
        return Some(finding.related(&read_only.origin, "made read-only here").help(help));
    }
    if !usage.is_written() {
        let message = format!("{component} cannot see `{path}` in `{name}`: no volume mounts it");
        return Some(advise(FILE_NOT_MOUNTED.error(at, message), component, pod, path, usage));
    }
    let message = format!("{component} writes `{path}` in `{name}` inside its container, and loses it at each restart");
    let severity = match name {
        "data-dir" => return Some(FILE_NOT_KEPT.error(at, message).hint(Hint::MoveEtcdData(None))),
        "wal-dir" => Severity::Error,
        "audit-log-path" => Severity::Warning,
        _ => Severity::Note,
    };
    Some(advise(FILE_NOT_KEPT.finding(severity, at, message), component, pod, path, usage))
}

/// The volume's type, if it puts a folder at this very path.
fn folder_type<'a>(pod: &Pod<'a>, mount: &Tree, path: &str) -> Option<&'a Tree> {
    let is_whole = ["subPath", "subPathExpr"].iter().all(|key| mount.get(key).is_none());
    let kind = pod.volume_of(mount)?.at("/hostPath/type")?;
    let is_folder = matches!(kind.text(), Some("Directory" | "DirectoryOrCreate"));
    (is_whole && is_folder && is_below(mount.text_at("/mountPath")?, path)).then_some(kind)
}

fn advise(finding: Finding, component: Component, pod: &Pod, path: &str, usage: PathUse) -> Finding {
    if !path.starts_with('/') {
        return finding.help("write the whole path, from `/`");
    }
    let moved = pod.list("volumeMounts").iter().find_map(|mount| {
        let rest = Path::new(path).strip_prefix(pod.volume_of(mount)?.text_at("/hostPath/path")?).ok()?;
        Some(Path::new(mount.text_at("/mountPath").filter(|place| !place.is_empty())?).join(rest))
    });
    let path = Path::new(path);
    // A volume for one of these folders would hide the container's own.
    let parent = path.parent().filter(|parent| !matches!(parent.to_str(), Some("/" | "/etc")));
    let folder = if usage.is_folder() { path } else { parent.unwrap_or(path) };
    match moved {
        Some(inside) => finding.help(format!("in the container it is `{}`", inside.display())),
        None => finding.hint(Hint::AddVolume(component, folder.display().to_string())),
    }
}
