//! Turns any input, by its own tool's rules, into the settings that each node will run with.

pub mod aks;
pub mod cluster;
pub mod fields;
mod handover;
pub mod kubeadm;
pub mod kubespray;
mod resolved;
pub mod settle;

use std::path::{Path, PathBuf};

pub use handover::{Handover, LeftOut, NodeDetails};
pub use resolved::{Beaten, Group, Host, Ignore, InputKind, Resolved, Role, Setting, Settings};

use crate::catalog::{Catalogs, Version};
use crate::finding::{Code, Finding, MALFORMED};
use crate::source::{Files, Layer, Metered, Origin, Source, read_documents};

/// What the command line says about how to read an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The version to judge by, in place of the input's own.
    pub kubernetes: Option<Version>,
    /// kubeadm's patches folder, in place of the one that the input names.
    pub patches: Option<PathBuf>,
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

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A file's path, as it is to be shown, and its content.
    File(&'a Path, &'a [u8]),
    Folder(&'a Path),
}

static UNKNOWN_INPUT: Code = Code {
    name: "unknown-input",
    summary: "the input is of no kind that burgee reads",
    details: "An input is recognised by its content: a cluster file by `apiVersion: burgee/v1`, kubeadm's files by \
              their `apiVersion` and `kind`, a Kubespray inventory by its groups, and an aks-engine model by its \
              `properties`.",
    example: "apiVersion: apps/v1\nkind: Deployment\n",
};

/// The codes of every input kind.
pub fn codes() -> Vec<&'static Code> {
    [&[&UNKNOWN_INPUT], aks::CODES, cluster::CODES, fields::CODES, kubeadm::CODES, kubespray::CODES].concat()
}

/// Recognises an input by its content, and resolves it.
pub fn resolve(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Resolution {
    let files = Metered::new(files);
    let resolution = resolve_by_kind(input, options, &files, catalogs);
    let Err(message) = files.check() else { return resolution };
    let (Input::File(path, _) | Input::Folder(path)) = input;
    let at = Origin::at(Layer::Cluster, Source::new(path, "").place(0..0));
    Resolution { resolved: None, findings: vec![MALFORMED.error(&at, message)] }
}

fn resolve_by_kind(input: Input, options: &Options, files: &dyn Files, catalogs: Catalogs) -> Resolution {
    let (path, bytes) = match input {
        Input::File(path, bytes) => (path, bytes),
        Input::Folder(path) => return kubespray::resolve(path, options, files, catalogs),
    };
    let source = Source::from_bytes(path, bytes);
    let read = source.clone().and_then(|source| Ok((read_documents(&source, Layer::Cluster)?, source)));
    let documents = read.as_ref().map_or(&[][..], |(documents, _)| documents);
    match read {
        Ok((documents, source)) if cluster::recognises(&documents) => {
            cluster::resolve(&source, documents, options, files, catalogs)
        }
        Ok((documents, source)) if kubeadm::recognises(&documents) => {
            kubeadm::resolve(&source, documents, options, files, catalogs)
        }
        Ok((documents, source)) if aks::recognises(&documents) => aks::resolve(&source, documents, options, catalogs),
        _ if source.as_ref().is_ok_and(|source| kubespray::is_inventory(source, documents)) => {
            kubespray::resolve(path, options, files, catalogs)
        }
        _ if source.as_ref().is_ok_and(kubeadm::recognises_text) => {
            source.map(|source| kubeadm::resolve(&source, Vec::new(), options, files, catalogs)).unwrap_or_default()
        }
        // With a checkout named, the reader of inventories can say better what is wrong with it.
        _ if options.kubespray.is_some() && files.exists(path) => kubespray::resolve(path, options, files, catalogs),
        Ok((_, source)) => unknown_input(&source),
        Err(error) => Resolution { resolved: None, findings: vec![error.into()] },
    }
}

fn unknown_input(source: &std::sync::Arc<Source>) -> Resolution {
    let message = match source.text().trim() {
        "" => "the file is empty",
        _ => "this is not a cluster file, a kubeadm file, a Kubespray inventory or an aks-engine model",
    };
    let finding = UNKNOWN_INPUT.error(&Origin::at(Layer::Cluster, source.place(0..0)), message);
    let help = "a cluster file starts with `apiVersion: burgee/v1` and `kind: Cluster`";
    Resolution { resolved: None, findings: vec![finding.help(help)] }
}
