//! Finds a file on the node by the path under which its component knows it.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use super::codes::{FILE_ABSENT, FILE_NOT_SEEN, SOCKET_NOT_MOUNTED};
use crate::check::pod::{Pod, from_root, is_below};
use crate::check::rules::{FILE_NOT_MOUNTED, is_always_there};
use crate::check::subject::Subject;
use crate::finding::{Code, Finding, Hint, MALFORMED};
use crate::kubeadm;
use crate::model::{Content, HostFile, HostFiles};
use crate::source::{Layer, Origin, Source, unknown};

/// kubeadm's kubeconfigs, and its key pairs without their endings, below `/etc/kubernetes`.
const MADE_BY_KUBEADM: &str = "admin.conf controller-manager.conf kubelet.conf scheduler.conf super-admin.conf \
    pki/apiserver pki/apiserver-etcd-client pki/apiserver-kubelet-client pki/ca pki/etcd/ca \
    pki/etcd/healthcheck-client pki/etcd/peer pki/etcd/server pki/front-proxy-ca pki/front-proxy-client pki/sa";

/// The node's files, as one component reaches them.
pub struct Node<'a> {
    pub subject: &'a Subject<'a>,
    pub files: &'a HostFiles,
    unseen: RefCell<Vec<String>>,
    omits_dropped_fields: bool,
}

pub struct NamedFile<'a> {
    pub subject: &'a Subject<'a>,
    /// The flag that names this file, or the file that led to it.
    pub flag: &'a str,
    /// As the component knows it.
    pub path: String,
    pub named_at: Origin,
    pub source: Arc<Source>,
    pub layer: Layer,
    node: &'a Node<'a>,
}

enum Location {
    OnNode(String),
    NotMounted,
    /// The path or the mounts are unknown, or it is nothing that a user puts on a node.
    Elsewhere,
}

impl<'a> Node<'a> {
    pub fn new(subject: &'a Subject<'a>, files: &'a HostFiles) -> Self {
        Self { subject, files, unseen: RefCell::default(), omits_dropped_fields: false }
    }

    /// For rules to report what a mistyped key leaves lacking, on which they are otherwise silent.
    pub fn without_dropped_fields(subject: &'a Subject<'a>, files: &'a HostFiles) -> Self {
        Self { omits_dropped_fields: true, ..Self::new(subject, files) }
    }

    pub fn into_unseen(self) -> Vec<String> {
        self.unseen.into_inner()
    }

    /// Another rule holds the paths in flags against the mounts.
    pub fn open_for_flag(
        &'a self,
        flag: &'a str,
        path: &str,
        at: &Origin,
        findings: &mut Vec<Finding>,
    ) -> Option<NamedFile<'a>> {
        let Location::OnNode(on_node) = self.locate(path) else { return None };
        let not_seen = |why: &str| {
            let message =
                format!("`{path}`, which {} reads for `{flag}`, is not checked: {why}", self.subject.component);
            FILE_NOT_SEEN.note(at, message).setting(flag)
        };
        let Some(file) = self.look_up(&on_node) else {
            findings.push(not_seen("burgee cannot see it").hint(Hint::ShowFile));
            return None;
        };
        match &file.content {
            Content::Text(source) => return Some(self.named(flag, path, at, source, file.origin.layer)),
            Content::Unreadable(error) => {
                let at = Origin::at(file.origin.layer, error.place.clone());
                findings.push(MALFORMED.error(&at, &error.message).setting(flag));
            }
            Content::Unknown(why) => findings.extend(why.as_deref().map(not_seen)),
            Content::Absent => findings.push(self.absent(flag, &on_node, at)),
        }
        None
    }

    pub fn named(
        &'a self,
        flag: &'a str,
        path: &str,
        at: &Origin,
        source: &Arc<Source>,
        layer: Layer,
    ) -> NamedFile<'a> {
        let (subject, source) = (self.subject, Arc::clone(source));
        NamedFile { subject, flag, path: path.to_owned(), named_at: at.clone(), source, layer, node: self }
    }

    /// The files that are known to lie in a folder of the node itself, in order.
    pub fn paths_in(&self, folder: &str) -> Vec<&'a str> {
        let is_inside = |path: &str| Path::new(path).parent() == Some(Path::new(folder));
        let is_there = |path: &str| self.files.get(path).is_some_and(|file| !matches!(file.content, Content::Absent));
        self.files.paths().filter(|path| is_inside(path) && is_there(path)).collect()
    }

    fn look_up(&self, on_node: &str) -> Option<&'a HostFile> {
        let file = self.files.get(on_node);
        if file.is_none() {
            self.unseen.borrow_mut().push(on_node.to_owned());
        }
        file
    }

    fn absent(&self, flag: &str, on_node: &str, at: &Origin) -> Finding {
        let message = format!("{} must read `{on_node}`, which is not on the node", self.subject.component);
        FILE_ABSENT.error(at, message).setting(flag).help("mend the path, or put the file there")
    }

    fn locate(&self, path: &str) -> Location {
        if path.is_empty() || unknown::reason(path).is_some() {
            return Location::Elsewhere;
        }
        let path = format!("/{}", from_root(path).display());
        let on_node = match Pod::of(self.subject) {
            None => Some(path),
            Some(pod) if pod.has_unknown_mount() => None,
            Some(pod) if pod.mount_over(&path).is_some() => {
                kubeadm::host_path(pod.manifest, self.subject.component, &path)
            }
            Some(_) if is_always_there(self.subject, &path) => Some(path),
            Some(_) => return Location::NotMounted,
        };
        match on_node {
            Some(path) if unknown::reason(&path).is_none() && !is_provided(&path) => Location::OnNode(path),
            _ => Location::Elsewhere,
        }
    }
}

/// Whether kubeadm or the kernel makes the file, which may not have happened yet.
fn is_provided(path: &str) -> bool {
    let stem = [".crt", ".key", ".pub"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let is_kubeadms = |name: &str| MADE_BY_KUBEADM.split_ascii_whitespace().any(|made| made == name);
    stem.strip_prefix("/etc/kubernetes/").is_some_and(is_kubeadms)
        || ["/dev", "/proc", "/sys"].iter().any(|folder| is_below(path, folder))
}

impl<'a> NamedFile<'a> {
    pub fn is_read_without_dropped_fields(&self) -> bool {
        self.node.omits_dropped_fields
    }

    /// Where the file starts.
    pub fn start(&self) -> Origin {
        Origin::at(self.layer, self.source.place(0..0))
    }

    /// A path that is relative to this file's folder, as a whole one.
    pub fn beside(&self, path: &str) -> String {
        Path::new(&self.path).parent().unwrap_or(Path::new("/")).join(path).to_string_lossy().into_owned()
    }

    /// A file that this one names at `at`. A relative path starts at the root; see [`Self::beside`].
    pub fn open(&self, path: &str, at: &Origin, findings: &mut Vec<Finding>) -> Option<NamedFile<'a>> {
        self.must_be_mounted(path, at, findings);
        self.node.open_for_flag(self.flag, path, at, findings)
    }

    /// Likewise for one whose content is not judged, such as a key.
    pub fn must_exist(&self, path: &str, at: &Origin, findings: &mut Vec<Finding>) {
        self.must_be_mounted(path, at, findings);
        if let Location::OnNode(on_node) = self.node.locate(path)
            && self.node.look_up(&on_node).is_some_and(|file| matches!(file.content, Content::Absent))
        {
            findings.push(self.node.absent(self.flag, &on_node, at));
        }
    }

    /// Likewise for a folder.
    pub fn must_be_mounted(&self, path: &str, at: &Origin, findings: &mut Vec<Finding>) {
        findings.extend(self.unmounted(&FILE_NOT_MOUNTED, path, at));
    }

    /// Likewise for a socket, which its server makes. One whose name starts with `@` is no file.
    pub fn must_reach_socket(&self, path: &str, at: &Origin, findings: &mut Vec<Finding>) {
        if !path.trim_start_matches('/').starts_with('@') {
            findings.extend(self.unmounted(&SOCKET_NOT_MOUNTED, path, at));
        }
    }

    fn unmounted(&self, code: &'static Code, path: &str, at: &Origin) -> Option<Finding> {
        let Location::NotMounted = self.node.locate(path) else { return None };
        let component = self.subject.component;
        let finding =
            code.error(at, format!("{component} cannot see `{path}`: no volume mounts it")).setting(self.flag);
        Some(match Path::new(path).parent() {
            Some(folder) if folder.has_root() => finding.hint(Hint::AddVolume(component, folder.display().to_string())),
            _ => finding.help("write the whole path, from `/`"),
        })
    }
}
