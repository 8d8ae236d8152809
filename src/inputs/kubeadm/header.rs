//! What kubeadm makes of a document's `apiVersion` and `kind`.

use super::codes::{API_VERSION, IGNORED_DOCUMENT};
use crate::catalog::{Component, Version};
use crate::finding::{Finding, nearest};
use crate::kubeadm::extra_args_pointer;
use crate::kubeadm::release::{self, API_VERSIONS};
use crate::source::{Origin, Tree, unknown};

pub(super) const CLUSTER: &str = "ClusterConfiguration";
pub(super) const INIT: &str = "InitConfiguration";
pub(super) const JOIN: &str = "JoinConfiguration";
pub(super) const RESET: &str = "ResetConfiguration";
pub(super) const UPGRADE: &str = "UpgradeConfiguration";
pub(super) const KUBELET: &str = "KubeletConfiguration";
pub(super) const PROXY: &str = "KubeProxyConfiguration";

const OWN_GROUP: &str = "kubeadm.k8s.io";
const OWN_KINDS: [&str; 5] = [CLUSTER, INIT, JOIN, RESET, UPGRADE];
const COMPONENT_KINDS: [(&str, &str); 2] =
    [(KUBELET, "kubelet.config.k8s.io/v1beta1"), (PROXY, "kubeproxy.config.k8s.io/v1alpha1")];

pub(super) struct Header<'a> {
    document: &'a Tree,
    pub api_version: &'a str,
    pub kind: &'a str,
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl<'a> Header<'a> {
    pub fn of(document: &'a Tree) -> Self {
        let text = |pointer| document.text_at(pointer).unwrap_or_default();
        Self { document, api_version: text("/apiVersion"), kind: text("/kind") }
    }

    pub fn is_kubeadms(&self) -> bool {
        let has_own_kind = matches!(self.kind, CLUSTER | INIT | JOIN) && !self.api_version.starts_with("burgee/");
        has_own_kind || group_of(self.api_version) == OWN_GROUP || self.component_kind().is_some()
    }

    /// Such as `v1beta3`, if the document is in a version of kubeadm's own API that has ever existed.
    pub fn own_version(&self) -> Option<&'static str> {
        let written = self.api_version.strip_prefix(OWN_GROUP)?.strip_prefix('/')?;
        API_VERSIONS.iter().map(|(name, _)| *name).find(|name| *name == written)
    }

    pub fn origin(&self, key: &str) -> &'a Origin {
        self.document.entry(key).map_or(&self.document.origin, |entry| &entry.origin)
    }

    fn component_kind(&self) -> Option<(&'static str, &'static str)> {
        let mut kinds = COMPONENT_KINDS.into_iter();
        kinds.find(|(kind, api_version)| *kind == self.kind || group_of(api_version) == group_of(self.api_version))
    }

    /// The kind and API version to read the document as. One that kubeadm refuses is read as it was likely meant.
    pub fn judge(&self, version: Version, findings: &mut Vec<Finding>) -> Option<(&'static str, String)> {
        for (key, text) in [("apiVersion", self.api_version), ("kind", self.kind)] {
            if text.is_empty() {
                let finding = API_VERSION.error(&self.document.origin, format!("this document has no `{key}`"));
                findings
                    .push(finding.setting(key).help(format!("add `{key}`, or remove the `---` above the document")));
                return None;
            }
        }
        if unknown::reason(self.kind).is_some() {
            return None;
        }
        if unknown::reason(self.api_version).is_some() {
            return self.guess(version);
        }
        if let Some(kind) = OWN_KINDS.into_iter().find(|kind| *kind == self.kind)
            && (group_of(self.api_version) == OWN_GROUP || matches!(kind, CLUSTER | INIT | JOIN))
        {
            return Some((kind, self.judge_own(version, findings)));
        }
        let is_meant = |(kind, api_version): &(&str, &str)| self.kind == *kind || self.api_version == *api_version;
        let Some((kind, api_version)) = self.component_kind().filter(is_meant) else {
            findings.push(self.ignored());
            return None;
        };
        for (key, written, wanted) in [("apiVersion", self.api_version, api_version), ("kind", self.kind, kind)] {
            if written != wanted {
                let finding =
                    API_VERSION.error(self.origin(key), format!("kubeadm reads no {kind} with `{key}: {written}`"));
                findings.push(finding.setting(key).help(format!("write `{key}: {wanted}`")));
            }
        }
        (self.kind == kind).then(|| (kind, api_version.to_owned()))
    }

    /// For a document whose `apiVersion` is unknown. The shape of `extraArgs` tells kubeadm's own versions apart.
    fn guess(&self, version: Version) -> Option<(&'static str, String)> {
        if let Some((kind, api_version)) = COMPONENT_KINDS.into_iter().find(|(kind, _)| *kind == self.kind) {
            return Some((kind, api_version.to_owned()));
        }
        let kind = OWN_KINDS.into_iter().find(|kind| *kind == self.kind)?;
        let mut pointers = Component::ALL.into_iter().filter_map(extra_args_pointer);
        let has_maps = pointers.any(|pointer| self.document.at(pointer).is_some_and(Tree::is_map));
        let name = match release::api_version(version) {
            "v1beta4" if has_maps => "v1beta3",
            newest => newest,
        };
        Some((kind, format!("{OWN_GROUP}/{name}")))
    }

    fn judge_own(&self, version: Version, findings: &mut Vec<Finding>) -> String {
        let (at, written, series) = (self.origin("apiVersion"), self.api_version, version.series());
        let newest = format!("{OWN_GROUP}/{}", release::api_version(version));
        let known = API_VERSIONS.iter().find(|(name, _)| Some(*name) == self.own_version());
        let is_noted = findings.iter().any(|finding| finding.code == &API_VERSION && !finding.is_error());
        let migrate = "`kubeadm config migrate`";
        let finding = match known {
            Some((name, _)) if matches!(self.kind, RESET | UPGRADE) && *name != "v1beta4" => API_VERSION
                .error(at, format!("`{written}` has no {}", self.kind))
                .help(format!("write `{OWN_GROUP}/v1beta4`, which needs kubeadm 1.31")),
            Some(_) if written == newest => return newest,
            Some((_, minors)) if minors.contains(&version.minor) && is_noted => return written.to_owned(),
            Some((_, minors)) if minors.contains(&version.minor) => API_VERSION
                .note(at, format!("kubeadm takes `{written}` only up to 1.{}", minors.end()))
                .help(format!("{migrate} rewrites the file as `{newest}`")),
            Some((_, minors)) if version.minor < *minors.start() => API_VERSION
                .error(at, format!("kubeadm {series} refuses `{written}`, which came in 1.{}", minors.start()))
                .help(format!("write the document as `{newest}`")),
            Some((_, minors)) => API_VERSION
                .error(at, format!("kubeadm {series} refuses `{written}`, which ended with 1.{}", minors.end()))
                .help(format!("run {migrate} with kubeadm 1.{}; {series} takes `{newest}`", minors.end())),
            None if written == "kubeadm.k8s.io/v1" && version.minor >= 37 => API_VERSION
                .error(at, format!("kubeadm {series} refuses `{written}`, which is still experimental"))
                .help(format!("write `apiVersion: {newest}`")),
            None => API_VERSION
                .error(at, format!("kubeadm {series} has no {} in `{written}`", self.kind))
                .help(format!("write `apiVersion: {newest}`")),
        };
        findings.push(finding.setting("apiVersion"));
        if known.is_some() { written.to_owned() } else { newest }
    }

    fn ignored(&self) -> Finding {
        let help = match (self.kind, nearest(self.kind, OWN_KINDS.into_iter().chain([KUBELET, PROXY]))) {
            ("KubeSchedulerConfiguration", _) => {
                "put it in a file on the node, name that in the scheduler's `config` flag, and mount it".to_owned()
            }
            (kind, Some(meant)) if group_of(self.api_version) == OWN_GROUP && kind != meant => {
                format!("did you mean `{meant}`?")
            }
            _ => "move it to a file of its own, and hand that to the program that reads it".to_owned(),
        };
        let message = format!("kubeadm ignores a document of kind `{}`", self.kind);
        IGNORED_DOCUMENT.error(self.origin("kind"), message).setting(self.kind).help(help)
    }
}
