//! The local files that are to go to nodes, each read once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Content, content, local, presets, shape};
use crate::finding::Finding;
use crate::inputs::cluster::operator::{Written, operands, wrap};
use crate::inputs::kubeadm::too_large;
use crate::kubeadm::PatchKind;
use crate::model::cluster::{HookScript, NamedFiles, Node, NodeFile, Unread};
use crate::secrecy::Secrecy;
use crate::source::{Entry, Files, Origin, Tree, Value, normalise};

pub struct Store<'a> {
    pub files: &'a dyn Files,
    /// `$file`s, by their path on the node.
    pub placed: BTreeMap<String, NodeFile>,
    /// The sources of `$file`s and of `files`, by their local path.
    pub contents: BTreeMap<String, Content>,
    /// Each patch's type and documents, by its local path or, for one written in place, its position.
    pub patches: BTreeMap<String, (PatchKind, Vec<Tree>)>,
    pub scripts: BTreeMap<PathBuf, Arc<HookScript>>,
    /// Keys of `placed`, by local path and secrecy.
    paths_on_node: BTreeMap<(PathBuf, bool), String>,
    /// The local paths that are called secret where they are written.
    called_secret: BTreeSet<PathBuf>,
}

impl<'a> Store<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        let (placed, contents, patches, scripts, paths_on_node, called_secret) = Default::default();
        Self { files, placed, contents, patches, scripts, paths_on_node, called_secret }
    }

    /// Reads a `$file`, and gives its path on the node.
    pub fn place(&mut self, entry: &Entry, secret: Option<bool>) -> Result<String, Box<Finding>> {
        let (written, at) = (entry.value.text().unwrap_or_default(), &entry.origin);
        let file = match presets::file(written, at) {
            Some(content) => NodeFile::addressed_by_content(Path::new(written), content.into(), at),
            None => self.local_file(written, secret, at)?,
        };
        let on_node = file.path.clone();
        self.placed.insert(on_node.clone(), file);
        Ok(on_node)
    }

    fn local_file(&mut self, written: &str, secret: Option<bool>, at: &Origin) -> Result<NodeFile, Box<Finding>> {
        let path = local::path(written, at);
        let content = self.content(&path, at)?;
        self.called_secret.extend((secret == Some(true)).then(|| path.clone()));
        let key = (path, content.secrecy_if(secret) > Secrecy::None);
        let Content { bytes, unread, .. } = content;
        if let Some(known) = self.paths_on_node.get(&key).and_then(|on_node| self.placed.get(on_node)) {
            return Ok(NodeFile { origin: at.clone(), ..known.clone() });
        }
        // A file that is moved keeps its place on the node. Only one with a namesake is told by where it lies.
        let label = |number| {
            if number == 1 { String::new() } else { format!("{number} {}", normalise(written.as_ref()).display()) }
        };
        let labelled = |number| NodeFile::addressed_by_label(&key.0, &label(number), bytes.clone(), at);
        let file = match key.1 {
            true => (1..).map(labelled).find(|it| !self.placed.contains_key(&it.path)).expect("the numbers do not end"),
            false => NodeFile::addressed_by_content(&key.0, bytes, at),
        };
        let local_path = Some(key.0.clone());
        self.paths_on_node.insert(key, file.path.clone());
        Ok(NodeFile { local_path, unread, ..file })
    }

    fn content(&mut self, path: &Path, at: &Origin) -> Result<Content, Box<Finding>> {
        let key = path.to_string_lossy().into_owned();
        if !self.contents.contains_key(&key) {
            self.contents.insert(key.clone(), Content::read(self.files, path, at)?);
        }
        Ok(self.contents[&key].clone())
    }

    /// Gives whether a `$file` was named after content that has turned out to be a secret. If so, the `$file`s are
    /// forgotten, and that content is a secret when they are placed again.
    pub fn learn_secrets<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>) -> bool {
        let telling = nodes.flat_map(|node| &node.bundle.files).filter(|file| file.secret && !file.has_fixed_path());
        let telling: BTreeSet<&[u8]> = telling.map(|file| &*file.content).collect();
        let learned = self.contents.values_mut().filter(|content| telling.contains(&*content.bytes));
        let count = learned.map(|content| content.secrecy = Secrecy::Certain).count();
        if count > 0 {
            (self.placed, self.paths_on_node) = Default::default();
        }
        count > 0
    }

    pub fn named_files(&self) -> NamedFiles {
        let mut files: BTreeMap<PathBuf, Arc<[u8]>> = BTreeMap::new();
        for (key, (_, documents)) in &self.patches {
            let place = documents.first().and_then(|document| document.origin.place.as_ref());
            let is_file = documents.is_empty() || place.is_some_and(|place| place.path() == Path::new(key));
            if is_file {
                // A patch's comments and layout do not count.
                let json: Json = documents.iter().map(Tree::to_json).collect();
                files.insert(PathBuf::from(key), Arc::from(json.to_string().into_bytes()));
            }
        }
        for (path, script) in &self.scripts {
            files.insert(path.clone(), Arc::from(script.text.as_bytes()));
        }
        for (path, content) in self.contents.iter().filter(|(_, content)| content.unread.is_none()) {
            files.insert(PathBuf::from(path), Arc::clone(&content.bytes));
        }
        NamedFiles::new(files)
    }

    /// Those that these nodes are to get. An absent file that is no secret is an error.
    pub fn unread_secrets(&self, nodes: &[Node], findings: &mut Vec<Finding>) -> Vec<Arc<Unread>> {
        let mut needed = Vec::new();
        for unread in self.contents.values().filter_map(|content| content.unread.as_ref()) {
            let is_it = |file: &&NodeFile| file.unread.as_ref().is_some_and(|it| Arc::ptr_eq(it, unread));
            let bundles = || nodes.iter().map(|node| &node.bundle);
            let copies = || bundles().flat_map(|it| it.files.iter().chain(it.host.attachments())).filter(is_it);
            if unread.encrypted.is_none() && !self.called_secret.contains(&unread.path) && !copies().any(|it| it.secret)
            {
                findings.push(content::missing(unread));
            } else if copies().next().is_some() {
                findings.push(unread.note());
                needed.push(Arc::clone(unread));
            }
        }
        needed
    }

    /// Reads the `from` of each item of `files`, and leaves its whole local path there.
    pub fn read_files(&mut self, written: &Tree, findings: &mut Vec<Finding>) -> Tree {
        let mut tree = written.clone();
        let secret = written.text_at("/secret").and_then(shape::read_bool) == Some(true);
        match &mut tree.value {
            Value::List(items) => items.iter_mut().for_each(|item| *item = self.read_files(item, findings)),
            Value::Map(entries) => {
                for entry in entries {
                    entry.value = match entry.value.text() {
                        Some(from) if entry.key == "from" => {
                            Tree::string(self.read_content(from, secret, &entry.origin, findings), entry.origin.clone())
                        }
                        _ => self.read_files(&entry.value, findings),
                    };
                }
            }
            Value::Null | Value::Scalar(_) => {}
        }
        tree
    }

    /// Gives the whole local path, which is the key in `contents`.
    pub fn read_content(&mut self, written: &str, secret: bool, at: &Origin, findings: &mut Vec<Finding>) -> String {
        let path = local::path(written, at);
        self.called_secret.extend(secret.then(|| path.clone()));
        findings.extend(self.content(&path, at).err().map(|finding| *finding));
        path.to_string_lossy().into_owned()
    }

    /// Reads `patches`, and leaves an edit of the list of their keys, since patches accumulate.
    pub fn read_patches(&mut self, section: &Entry, findings: &mut Vec<Finding>) -> Tree {
        let mut keys = |entry: &Entry| {
            let keys =
                operands(entry).iter().map(|item| self.read_patch(item).map_err(|finding| findings.push(*finding)));
            Entry { value: Tree::list(keys.filter_map(Result::ok).collect(), entry.origin.clone()), ..entry.clone() }
        };
        match Written::read(&section.value) {
            Ok(Written::Value(value)) if !value.is_null() => wrap("$add", keys(section).value),
            Ok(Written::Replace(_) | Written::Edit(_)) => {
                Tree::map(section.value.entries().iter().map(keys).collect(), section.origin.clone())
            }
            _ => section.value.clone(),
        }
    }

    fn read_patch(&mut self, item: &Tree) -> Result<Tree, Box<Finding>> {
        let (key, mut documents) = match item.text() {
            Some(written) => {
                let path = local::path(written, &item.origin);
                let source = local::read_text(self.files, &path, &item.origin)?;
                (
                    path.to_string_lossy().into_owned(),
                    self.files.documents(&source, item.origin.layer).map_err(Finding::from)?,
                )
            }
            // All of a preset's patches have the place of its name.
            None => (format!("{:?} {}", item.origin.place, item.to_json()), vec![item.clone()]),
        };
        documents.retain(|document| !document.is_null());
        too_large(&documents).map_or(Ok(()), Err)?;
        if let Some(odd) =
            documents.iter().find(|document| document.text().is_some()).or(item.is_null().then_some(item))
        {
            return Err(shape::wrong_shape(
                &Entry::new("patches", odd.clone()),
                "a mapping, or a list of JSON patch operations",
            )
            .into());
        }
        documents
            .iter_mut()
            .for_each(|document| document.for_each_origin(&mut |origin| origin.via = Some(Origin::PATCH.into())));
        let kind = match documents.first() {
            Some(operations) if operations.is_list() => PatchKind::Json,
            _ if item.text().is_some_and(|path| path.contains("+merge.")) => PatchKind::Merge,
            _ => PatchKind::Strategic,
        };
        self.patches.insert(key.clone(), (kind, documents));
        Ok(Tree::string(key, item.origin.clone()))
    }
}
