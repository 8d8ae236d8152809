//! Turns any input, by its own tool's rules, into the settings that each node will run with.

mod aks;
mod cloud_init;
pub mod cluster;
mod cluster_api;
mod doubt;
mod kind;
pub mod kubeadm;
mod kubespray;
mod open_version;
mod reader;
mod root;
pub mod sniff;
mod template;
mod wrapper;

use std::path::{Path, PathBuf};

pub use reader::{Given, Kind, Reader};
pub use template::mend;

use crate::catalog::{Catalogs, Version};
use crate::check::fields;
use crate::finding::{Code, Finding, MALFORMED};
use crate::model::Resolved;
use crate::source::{Files, Layer, Metered, Origin};

/// Every kind of input. The first that recognises one reads it, and a tool comes after those that it runs.
pub fn readers() -> Vec<Box<dyn Reader>> {
    vec![
        Box::new(cluster::ClusterFile),
        // Before kubeadm, since its objects may stand beside a ConfigMap of kube-proxy.
        Box::new(cluster_api::ClusterApi::default()),
        // Likewise, since a `---` that is not indented lets one of kubeadm's documents out of its `content`.
        Box::new(cloud_init::CloudInit),
        Box::new(kubeadm::Kubeadm),
        Box::new(kind::KindConfig::default()),
        Box::new(aks::ApiModel::default()),
        Box::new(kubespray::Kubespray::default()),
    ]
}

/// In these, `$` and braces are plain text, or have a meaning of the input's own.
fn is_never_template(given: &Given) -> bool {
    cluster::ClusterFile.recognises(given)
        || aks::ApiModel::default().recognises(given)
        || kubespray::Kubespray::default().recognises(given)
}

/// What the command line says about how to read an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The version to judge by, in place of the input's own.
    pub kubernetes: Option<Version>,
    /// kubeadm's patches folder, in place of the one that the input names.
    pub patches: Option<PathBuf>,
    /// The folder that stands for a node's `/`.
    pub root: Option<PathBuf>,
    /// A Kubespray checkout.
    pub kubespray: Option<PathBuf>,
    /// The arguments of Ansible's `-e`, in order.
    pub extra_vars: Vec<String>,
}

/// What an input resolves to, and what was wrong with it on the way.
#[derive(Debug, Default)]
pub struct Resolution {
    /// `None` only if an error finding says why nothing could be made of the input.
    pub resolved: Option<Resolved>,
    pub findings: Vec<Finding>,
}

impl Resolution {
    fn refused(finding: Finding) -> Self {
        Self { resolved: None, findings: vec![finding] }
    }
}

/// With the reader that took the input, if any did.
pub type Reading = (Resolution, Option<Box<dyn Reader>>);

/// What is done with each text of an input: it is resolved, or checked too.
type Stage<'a> = &'a dyn Fn(Given) -> Reading;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A file's path, as it is to be shown, and its content.
    File(&'a Path, &'a [u8]),
    Folder(&'a Path),
}

impl<'a> Input<'a> {
    pub fn path(self) -> &'a Path {
        let (Self::File(path, _) | Self::Folder(path)) = self;
        path
    }
}

static UNKNOWN_INPUT: Code = Code {
    name: "unknown-input",
    summary: "the input is of no kind that burgee reads",
    details: "An input is recognised by its content: a cluster file by `apiVersion: burgee/v1`, kubeadm's files by \
              their `apiVersion` and `kind`, as those of Cluster API and kind are, a cloud-init file by \
              `#cloud-config`, a Kubespray inventory by its groups, and an aks-engine model by its `properties`. \
              A folder or a cloud-init file draws this finding if it holds none.",
    example: "apiVersion: apps/v1\nkind: Deployment\n",
};

pub fn codes() -> Vec<&'static Code> {
    let own = readers().into_iter().flat_map(|reader| reader.kind().codes);
    own.chain(fields::CODES).copied().chain([&UNKNOWN_INPUT, &template::TEMPLATE]).collect()
}

/// The codes whose errors leave a written value out, and so cannot be ignored.
pub fn discarding_codes() -> Vec<&'static Code> {
    readers().into_iter().flat_map(|reader| reader.kind().discarding_codes).copied().collect()
}

/// The codes of the tools that stop at a bad value before any component gets it, in the order in which they run.
pub fn refusal_codes() -> Vec<&'static Code> {
    readers().into_iter().rev().filter_map(|reader| reader.kind().refusal_code).collect()
}

/// Recognises an input by its content, and resolves it.
pub fn resolve(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Resolution {
    read(input, options, files, catalogs).0
}

/// Likewise, with what the rules find too, and all in the input's own terms.
pub fn check(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Resolution {
    read_and_check(input, options, files, catalogs).0
}

/// Like [`check`], with the reader.
pub fn read_and_check(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Reading {
    let files = Metered::new(files);
    template::read(Given::new(input, options, &files, catalogs), &|given| check_text(given, &files))
}

/// Like [`resolve`], with the reader.
pub fn read(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Reading {
    let files = Metered::new(files);
    template::read(Given::new(input, options, &files, catalogs), &|given| read_text(given, &files))
}

fn check_text(given: Given, files: &Metered) -> Reading {
    let root = root::Root::of(given.options, files);
    let (mut resolution, reader) = read_text(given, files);
    if let (Resolution { resolved: Some(resolved), findings }, Some(reader)) = (&mut resolution, &reader) {
        // Only the rules read these, so that `import` can tell when it has no use for the folder.
        root.iter().for_each(|root| root.add_files(resolved));
        findings.extend(reader.judge(resolved));
        reader.review(findings);
        findings.iter_mut().for_each(|finding| finding.respell(|hint| reader.spell(hint)));
    }
    (resolution, reader)
}

/// Of an input that is no template, or of one of the texts that a template gives.
fn read_text(given: Given, files: &Metered) -> Reading {
    let (input, options) = (given.input, given.options);
    let sure = readers().into_iter().find(|reader| reader.recognises(&given));
    let Some(mut reader) = sure.or_else(|| readers().into_iter().find(|reader| reader.suspects(&given))) else {
        return (Resolution::refused(unknown_input(given)), None);
    };
    let mut resolution = reader.resolve(given);
    if let Err(message) = files.check() {
        let at = Origin::of_path(input.path());
        resolution = Resolution::refused(MALFORMED.error(&at, message));
    } else if let Some(resolved) = &mut resolution.resolved {
        resolved.conventions = reader.kind().conventions;
        if let Some(root) = root::Root::of(options, files) {
            resolution.findings.extend(root.add_scheduler_config(resolved));
        }
    }
    (resolution, Some(reader))
}

fn unknown_input(given: Given) -> Finding {
    let mut names: Vec<&str> = readers().iter().map(|reader| reader.kind().name).collect();
    names.sort_by_key(|name| name.to_lowercase());
    let last = names.pop().unwrap_or_default();
    let message = match (given.fault, given.source.text().trim()) {
        (Some(fault), _) => return fault.into(),
        (None, "") => "the file is empty".to_owned(),
        _ => format!("this is not {} or {last}", names.join(", ")),
    };
    let finding = UNKNOWN_INPUT.error(&Origin::at(Layer::Cluster, given.source.place(0..0)), message);
    finding.help("a cluster file starts with `apiVersion: burgee/v1` and `kind: Cluster`")
}
