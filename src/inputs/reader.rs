//! All that differs between kinds of input.

use std::sync::Arc;

use super::{Input, Options, Resolution};
use crate::catalog::{Catalogs, Component, Facts};
use crate::check::run_with;
use crate::finding::{Code, Finding, Hint};
use crate::model::{Conventions, Group, Mends, Resolved, Settings};
use crate::source::{Files, InputError, Layer, Source, Tree, read_documents};

/// What holds for every input of one kind.
#[derive(Default)]
pub struct Kind {
    /// With its article, such as "a cluster file".
    pub name: &'static str,
    /// The codes that only this kind draws.
    pub codes: &'static [&'static Code],
    /// Those whose errors leave a written value out, and so cannot be ignored.
    pub discarding_codes: &'static [&'static Code],
    /// The one for a value at which its tool stops, before any component gets it.
    pub refusal_code: Option<&'static Code>,
    pub conventions: Conventions,
    /// Whether the user writes kubeadm's file, and no tool does.
    pub has_kubeadm_file: bool,
    /// Whether `--kubespray` and `--extra-vars` bear on it.
    pub is_inventory: bool,
}

/// Reads one input, and may keep what it learns there for the review.
pub trait Reader {
    fn kind(&self) -> Kind;

    /// Whether the input is meant to be of this kind, however faulty it is.
    fn recognises(&self, given: &Given) -> bool;

    /// Whether to try an input that no reader recognises.
    fn suspects(&self, _: &Given) -> bool {
        false
    }

    fn resolve(&mut self, given: Given) -> Resolution;

    /// What the rules find. An input that holds several clusters has each judged alone.
    fn judge(&self, resolved: &Resolved) -> Vec<Finding> {
        run_with(resolved, |group, facts, found| self.review_component(group, facts, found))
    }

    /// Drops or softens what the rules find in one component of a group.
    fn review_component(&self, _: &Group, _: &Facts, _: &mut Vec<Finding>) {}

    /// Likewise for all findings, the reader's own among them.
    fn review(&self, _: &mut Vec<Finding>) {}

    /// The hint in the input's own words, if it has any.
    fn spell(&self, hint: &Hint) -> Option<String>;

    /// For `import`: resolves the input anew, with what its tool would drop put where it was clearly meant to be.
    fn mend(&self, _: Given, _as_written: &Resolved, _: &mut Mends) -> Option<Resolution> {
        None
    }

    /// For `import`: a component's settings, with the flags that the tool lost on the way to its command line.
    fn restore(&self, _: Component, settings: &Settings, _: Catalogs, _: &mut Mends) -> Settings {
        settings.clone()
    }
}

/// An input, parsed once for all readers.
pub struct Given<'a> {
    pub input: Input<'a>,
    /// Empty for a folder, and for a file that is not text.
    pub source: Arc<Source>,
    /// None if the text is not YAML.
    pub documents: Vec<Tree>,
    /// Why a file is not text, or not YAML.
    pub fault: Option<InputError>,
    pub options: &'a Options,
    pub files: &'a dyn Files,
    pub catalogs: Catalogs,
}

impl<'a> Given<'a> {
    pub fn new(input: Input<'a>, options: &'a Options, files: &'a dyn Files, catalogs: Catalogs) -> Self {
        let source = Source::new(input.path(), "");
        let mut given = Self { input, source, documents: Vec::new(), fault: None, options, files, catalogs };
        given.fault = given.parse().err();
        given
    }

    /// A copy, to be read again.
    pub(super) fn with_options<'b>(&'b self, options: &'b Options) -> Given<'b> {
        let (source, documents, fault) = (Arc::clone(&self.source), self.documents.clone(), self.fault.clone());
        Given { input: self.input, source, documents, fault, options, files: self.files, catalogs: self.catalogs }
    }

    fn parse(&mut self) -> Result<(), InputError> {
        if let Input::File(path, bytes) = self.input {
            self.source = Source::from_bytes(path, bytes)?;
            self.documents = read_documents(&self.source, Layer::Cluster)?;
        }
        Ok(())
    }
}
