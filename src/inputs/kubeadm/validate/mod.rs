//! The values that kubeadm refuses once it has decoded its documents.

mod cluster;
mod gates;
mod node;
mod phases;
mod subnets;

use std::sync::LazyLock;

use fancy_regex::Regex;

pub use phases::later_phases;

use super::codes::KUBEADM_REFUSES;
use crate::catalog::{Catalogs, go};
use crate::finding::{Cause, Finding};
use crate::kubeadm::Inputs;
use crate::source::{Origin, Tree, unknown};

const PULL_POLICIES: [&str; 3] = ["Always", "IfNotPresent", "Never"];

/// What kubeadm refuses in a ClusterConfiguration and an Init- or JoinConfiguration. No message holds a secret.
pub fn validate(inputs: &Inputs, catalogs: Catalogs) -> Vec<Finding> {
    let (mut cluster, mut node) = (Check::new(inputs.cluster), Check::new(inputs.node));
    cluster::check(&mut cluster, inputs);
    cluster.findings.extend(gates::check(inputs, catalogs));
    subnets::check(&mut cluster, inputs);
    node::check(&mut node, inputs);
    phases::check(&mut node, inputs);
    cluster.findings.into_iter().chain(node.findings).collect()
}

pub(super) fn reset_or_upgrade(document: &Tree) -> Vec<Finding> {
    const UNMOUNT_FLAGS: [&str; 4] = ["MNT_FORCE", "MNT_DETACH", "MNT_EXPIRE", "UMOUNT_NOFOLLOW"];
    let mut check = Check::new(document);
    for pointer in ["/certificatesDir", "/apply/patches/directory", "/node/patches/directory"] {
        check.absolute(pointer);
    }
    for pointer in ["/apply/imagePullPolicy", "/node/imagePullPolicy"] {
        check.one_of(pointer, &PULL_POLICIES);
    }
    check.socket("/criSocket");
    check.one_of("/unmountFlags", &UNMOUNT_FLAGS);
    check.findings
}

/// Collects the refusals of one document.
struct Check<'a> {
    document: &'a Tree,
    findings: Vec<Finding>,
}

impl<'a> Check<'a> {
    fn new(document: &'a Tree) -> Self {
        Self { document, findings: Vec::new() }
    }

    /// As in Go, an empty string or list is an absent one.
    fn has(&self, pointer: &str) -> bool {
        self.document
            .at(pointer)
            .is_some_and(|value| value.text() != Some("") && !(value.is_list() && value.items().is_empty()))
    }

    /// The scalar at a pointer, or each one of the list there, but for those that are not known.
    fn texts(&self, pointer: &str) -> Vec<(&'a str, &'a Origin)> {
        let value = if self.has(pointer) { self.document.at(pointer) } else { None };
        let scalars = value.into_iter().flat_map(|value| value.items().iter().chain([value]));
        let texts =
            scalars.filter_map(|scalar| Some((scalar.text().or(scalar.is_null().then_some(""))?, &scalar.origin)));
        texts.filter(|(text, _)| unknown::reason(text).is_none()).collect()
    }

    /// Where the key at a pointer is, or else the nearest key above it.
    fn origin(&self, pointer: &str) -> &'a Origin {
        let Some((parent, key)) = pointer.rsplit_once('/') else { return &self.document.origin };
        let entry = self.document.at(parent).and_then(|parent| parent.entry(key)).map(|entry| &entry.origin);
        entry.or(self.document.at(pointer).map(|item| &item.origin)).unwrap_or_else(|| self.origin(parent))
    }

    fn refuse_at(&mut self, at: &Origin, pointer: &str, fault: &str, help: &str) {
        self.findings.push(refusal(at, pointer, fault, help));
    }

    fn refuse(&mut self, pointer: &str, fault: &str, help: &str) {
        self.refuse_at(self.origin(pointer), pointer, fault, help);
    }

    /// For want of a key, which may be there under a mistyped name.
    fn refuse_without(&mut self, key: &'static str, pointer: &str, fault: &str, help: &str) {
        self.findings.push(refusal(self.origin(pointer), pointer, fault, help).cause(Cause::MissingKey(key)));
    }

    /// `wanted` says what a good value is.
    fn each(&mut self, pointer: &str, wanted: &str, is_good: impl Fn(&str) -> bool) {
        for (text, at) in self.texts(pointer).into_iter().filter(|(text, _)| !is_good(text)) {
            self.refuse_at(at, pointer, &format!("cannot be `{text}`"), &format!("write {wanted}"));
        }
    }

    fn each_secret(&mut self, pointer: &str, wanted: &str, is_good: impl Fn(&str) -> bool) {
        for (_, at) in self.texts(pointer).into_iter().filter(|(text, _)| !is_good(text)) {
            self.refuse_at(at, pointer, "has the wrong form", &format!("write {wanted}"));
        }
    }

    fn absolute(&mut self, pointer: &str) {
        self.each(pointer, "an absolute path", |path| path.starts_with('/'));
    }

    fn one_of(&mut self, pointer: &str, choices: &[&str]) {
        self.each(pointer, &format!("one of {}", choices.join(", ")), |text| choices.contains(&text));
    }

    fn socket(&mut self, pointer: &str) {
        let wanted = "a socket such as `unix:///run/containerd/containerd.sock`";
        self.each(pointer, wanted, |socket| socket.starts_with('/') || socket.starts_with("unix:"));
    }

    fn named_args(&mut self, pointer: &str) {
        for item in self.document.items_at(pointer) {
            if item.text_at("/name").is_none_or(str::is_empty) {
                let help = "write `name` and `value` in one item";
                let finding = refusal(&item.origin, pointer, "has an entry with no `name`", help);
                self.findings.push(finding.cause(Cause::MissingKey("name")));
            }
        }
    }
}

/// `fault` follows the field's name.
fn refusal(at: &Origin, pointer: &str, fault: &str, help: &str) -> Finding {
    let name = pointer[1..].replace('/', ".");
    KUBEADM_REFUSES.error(at, format!("`{name}` {fault}")).setting(name).help(help)
}

fn is_ip(text: &str) -> bool {
    go::parse_ip(text).is_some()
}

fn is_port(text: &str) -> bool {
    text.parse::<u16>().is_ok_and(|port| port != 0)
}

/// A registry, a path in lower case, or both: what may stand before `/name:tag`.
fn is_image_repository(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
        let host = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
        let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
        Regex::new(&format!("^(?:{host}|{part})(?:/{part})*$")).expect("the pattern is fixed")
    });
    PATTERN.is_match(text).unwrap_or(true)
}
