//! The objects of a file that bear on kubeadm, each as the management cluster would store it.

use super::codes::{CLUSTER_API_REFUSES, NO_KUBEADM_OBJECT};
use super::schema::{self, V1BETA1, V1BETA2};
use super::{patch_faults, webhooks};
use crate::finding::{Finding, MALFORMED};
use crate::inputs::kubeadm::too_large;
use crate::inputs::wrapper::{Decoder, drop_repeated_keys, is_slip, key_origin};
use crate::source::{Origin, Tree, pointer_parts, unknown, words};

/// Each is compared with every other.
const MAX_OBJECTS: usize = 3_000;
const CORE: &str = "cluster.x-k8s.io";

words! {
    Kind {
        ControlPlane = "KubeadmControlPlane",
        ControlPlaneTemplate = "KubeadmControlPlaneTemplate",
        Config = "KubeadmConfig",
        ConfigTemplate = "KubeadmConfigTemplate",
        Cluster = "Cluster",
        Class = "ClusterClass",
        MachineDeployment = "MachineDeployment",
        MachinePool = "MachinePool",
        Machine = "Machine",
        Secret = "Secret",
    }
}

impl Kind {
    fn group(self) -> &'static str {
        match self {
            Self::ControlPlane | Self::ControlPlaneTemplate => "controlplane.cluster.x-k8s.io",
            Self::Config | Self::ConfigTemplate => "bootstrap.cluster.x-k8s.io",
            Self::Secret => "",
            _ => CORE,
        }
    }

    /// Where it holds kubeadm's configuration, if it does.
    pub fn config_pointer(self) -> Option<&'static str> {
        match self {
            Self::ControlPlane => Some("/spec/kubeadmConfigSpec"),
            Self::ControlPlaneTemplate => Some("/spec/template/spec/kubeadmConfigSpec"),
            Self::Config => Some("/spec"),
            Self::ConfigTemplate => Some("/spec/template/spec"),
            _ => None,
        }
    }

    pub fn is_control_plane(self) -> bool {
        matches!(self, Self::ControlPlane | Self::ControlPlaneTemplate)
    }
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    /// Without its group.
    pub version: &'static str,
    pub name: String,
    namespace: Option<String>,
    pub tree: Tree,
}

fn is_list(document: &Tree) -> bool {
    document.text_at("/kind").is_some_and(|kind| kind.ends_with("List"))
}

fn group_and_version(document: &Tree) -> (&str, &str) {
    document.text_at("/apiVersion").unwrap_or_default().rsplit_once('/').unwrap_or_default()
}

pub fn is_cluster_apis(document: &Tree) -> bool {
    let holds_config = document.text_at("/kind").and_then(Kind::named).and_then(Kind::config_pointer).is_some();
    holds_config
        || group_and_version(document).0.ends_with(CORE)
        || is_list(document) && document.items_at("/items").iter().any(is_cluster_apis)
}

/// Fails past a limit.
pub fn read(mut documents: Vec<Tree>, findings: &mut Vec<Finding>) -> Result<Vec<Object>, Box<Finding>> {
    let mut objects = Vec::new();
    documents.reverse();
    while let Some(mut document) = documents.pop() {
        if is_list(&document) {
            let items = document.remove("/items").map(|mut items| std::mem::take(items.items_mut()));
            documents.extend(items.unwrap_or_default().into_iter().rev());
        } else if let Some((kind, version)) = header(&document, findings) {
            if objects.len() == MAX_OBJECTS {
                let message = format!("the file holds more than {MAX_OBJECTS} objects of Cluster API");
                return Err(Box::new(MALFORMED.error(&document.origin, message).help("split the file")));
            }
            if let Some(finding) = kind.config_pointer().and_then(|_| too_large(std::slice::from_ref(&document))) {
                return Err(Box::new(finding));
            }
            let text = |pointer| document.text_at(pointer).map(str::to_owned);
            let (name, namespace) = (text("/metadata/name").unwrap_or_default(), text("/metadata/namespace"));
            let mut object = Object { kind, version, name, namespace, tree: document };
            object.admit(version == V1BETA2, findings);
            objects.push(object);
        }
    }
    Ok(objects)
}

/// The kind and the version to read a document as, if it is to be read.
fn header(document: &Tree, findings: &mut Vec<Finding>) -> Option<(Kind, &'static str)> {
    let (written, (group, version)) = (document.text_at("/kind")?, group_and_version(document));
    let is_meant = |kind: &Kind| {
        kind.config_pointer().is_some() && (kind.name().eq_ignore_ascii_case(written) || is_slip(kind.name(), written))
    };
    let kind = Kind::named(written).or_else(|| Kind::ALL.into_iter().find(is_meant))?;
    let known = [V1BETA1, V1BETA2].into_iter().find(|known| *known == version);
    if kind.config_pointer().is_none() {
        return if group == kind.group() { Some((kind, known.unwrap_or(V1BETA1))) } else { None };
    }
    let at = key_origin(document, "/apiVersion");
    if version.starts_with("v1alpha") || document.text_at("/apiVersion").and_then(unknown::reason).is_some() {
        let message = format!("this {kind} is not checked: burgee reads only {V1BETA1} and {V1BETA2}");
        findings.push(NO_KUBEADM_OBJECT.warning(at, message).setting("apiVersion").help("move it to one of those"));
        return None;
    }
    if written != kind.name() {
        let finding = CLUSTER_API_REFUSES.error(key_origin(document, "/kind"), format!("there is no kind `{written}`"));
        findings.push(finding.setting("kind").help(format!("write `{kind}`")));
    }
    if group != kind.group() || known.is_none() {
        let finding = CLUSTER_API_REFUSES.error(at, format!("there is no {kind} with this `apiVersion`"));
        findings.push(finding.setting("apiVersion").help(format!(
            "write `{}/{}`",
            kind.group(),
            known.unwrap_or(V1BETA2)
        )));
    }
    Some((kind, known?))
}

impl Object {
    /// Reports what its schema and its webhooks refuse, and leaves it as it was meant.
    pub fn admit(&mut self, refuses_empty: bool, findings: &mut Vec<Finding>) {
        let (root, pointer) = match self.kind {
            Kind::ControlPlane => (schema::CONTROL_PLANE, ""),
            Kind::ControlPlaneTemplate => (schema::CONTROL_PLANE_TEMPLATE, ""),
            Kind::Config => (schema::CONFIG, ""),
            Kind::ConfigTemplate => (schema::CONFIG_TEMPLATE, ""),
            Kind::Cluster => (schema::CLUSTER_SPEC, "/spec"),
            Kind::Class => return patch_faults::check(&self.tree, findings),
            _ => return webhooks::check(self, findings),
        };
        let kind = if self.kind == Kind::Cluster { "the `spec` of Cluster" } else { self.kind.name() };
        let Some(part) = at_mut(&mut self.tree, pointer).filter(|part| part.is_map()) else { return };
        drop_repeated_keys(part, false, findings);
        let (version, refusal) = (self.version, &CLUSTER_API_REFUSES);
        Decoder { root, kind, version, refusal, takes_any_scalar: false, refuses_empty, findings }.decode(part);
        webhooks::check(self, findings);
    }

    pub fn config(&self) -> Option<&Tree> {
        self.tree.at(self.kind.config_pointer()?)
    }

    /// An object that names no namespace goes in whichever the file is applied to.
    pub fn shares_namespace(&self, other: &Self) -> bool {
        self.namespace.is_none() || other.namespace.is_none() || self.namespace == other.namespace
    }

    /// The object of this name, in this one's namespace if there is a choice.
    pub fn find<'a>(&self, objects: &'a [Self], kind: Kind, name: &str) -> Option<&'a Self> {
        let mut named = objects.iter().filter(|it| it.kind == kind && it.name == name);
        named.clone().find(|it| it.namespace == self.namespace).or_else(|| named.find(|it| self.shares_namespace(it)))
    }

    /// The object that a reference in this one names, if it holds kubeadm's configuration.
    pub fn follow<'a>(&self, objects: &'a [Self], reference: &Tree) -> Option<&'a Self> {
        let kind = Kind::named(reference.text_at("/kind")?).filter(|kind| kind.config_pointer().is_some())?;
        self.find(objects, kind, reference.text_at("/name")?)
    }
}

/// The value at a JSON pointer, through lists too.
pub fn at_mut<'a>(tree: &'a mut Tree, pointer: &str) -> Option<&'a mut Tree> {
    pointer_parts(pointer).try_fold(tree, |tree, key| {
        if tree.is_list() {
            return tree.items_mut().get_mut(key.parse::<usize>().ok()?);
        }
        tree.entry(&key)?;
        Some(tree.slot(&key, &Origin::default()))
    })
}
