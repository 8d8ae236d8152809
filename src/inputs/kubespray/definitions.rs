//! Variables as files define them, before anything is evaluated.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::codes::ENCRYPTED_FILE;
use super::jinja;
use crate::check::fields::DUPLICATE_KEY;
use crate::finding::{Finding, MALFORMED};
use crate::source::{Entry, Files, Layer, Origin, Source, Tree};

/// What Ansible tries after a group's or a host's name. It stops at the first that exists.
pub const EXTENSIONS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
/// Ends a loop of links.
pub const MAX_FOLDER_DEPTH: usize = 8;
/// The line ends of YAML 1.1, which Ansible reads, that later YAML has dropped.
const OLD_LINE_ENDS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// One `name: value`.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    /// Where the name is, with the name as its `via`.
    pub origin: Rc<Origin>,
    pub value: Tree,
}

impl Definition {
    pub fn new(entry: Entry) -> Rc<Self> {
        Rc::new(Self { origin: Rc::new(entry.origin.via(&entry.key)), name: entry.key, value: entry.value })
    }
}

/// The definitions of one level of precedence.
#[derive(Clone, Debug, Default)]
pub struct Vars {
    /// Weakest first.
    by_name: BTreeMap<String, Vec<Rc<Definition>>>,
    /// Whether a file that is encrypted as a whole may define more.
    pub has_encrypted_file: bool,
}

impl Vars {
    pub fn from_map(map: &Tree) -> Self {
        let mut vars = Self::default();
        vars.extend(map.entries().iter().cloned().map(Definition::new));
        vars
    }

    pub fn extend(&mut self, definitions: impl IntoIterator<Item = Rc<Definition>>) {
        for definition in definitions {
            self.by_name.entry(definition.name.clone()).or_default().push(definition);
        }
    }

    pub fn append(&mut self, stronger: &Self) {
        self.extend(stronger.all().cloned());
        self.has_encrypted_file |= stronger.has_encrypted_file;
    }

    /// Weakest first.
    pub fn named(&self, name: &str) -> &[Rc<Definition>] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<Definition>> {
        self.by_name.values().flatten()
    }
}

/// Says that a key's later value replaces its earlier one, unless nothing is lost by that.
pub fn repeated(key: &str, earlier: (&Origin, &Tree), later: (&Origin, &Tree)) -> Option<Finding> {
    if earlier.1.is_null() || earlier.1.to_json() == later.1.to_json() {
        return None;
    }
    let message = format!("`{key}` is written again below, and Ansible keeps only the later one");
    let finding = DUPLICATE_KEY.warning(earlier.0, message).setting(key);
    Some(finding.related(later.0, "this one wins").help("join the two into one"))
}

/// Reads files, and keeps what is wrong with them.
pub struct Loader<'a> {
    pub files: &'a dyn Files,
    pub findings: Vec<Finding>,
}

impl Loader<'_> {
    pub fn source(&mut self, path: &Path) -> Option<Arc<Source>> {
        let unreadable = |error| MALFORMED.error(&Origin::of_path(path), format!("cannot read the file: {error}"));
        let bytes = self.files.read(path).map_err(|error| self.findings.push(unreadable(error))).ok()?;
        Source::from_bytes(path, &bytes).map_err(|error| self.findings.push(error.into())).ok()
    }

    /// The one document that Ansible allows in a file.
    pub fn document(&mut self, source: &Arc<Source>, layer: Layer) -> Option<Tree> {
        let source = match source.text().contains(OLD_LINE_ENDS) {
            true => Source::new(source.path(), &source.text().replace(OLD_LINE_ENDS, "\n")),
            false => Arc::clone(source),
        };
        let documents = self.files.documents(&source, layer).map_err(|error| self.findings.push(error.into())).ok()?;
        let mut documents = documents.into_iter();
        let first = documents.next().unwrap_or_default();
        if let Some(second) = documents.next() {
            let finding = MALFORMED.error(&second.origin, "Ansible reads only files with one YAML document");
            self.findings.push(finding.help("remove the `---` that starts this one"));
        }
        Some(first)
    }

    pub fn yaml(&mut self, path: &Path, layer: Layer) -> Option<Tree> {
        let source = self.source(path)?;
        self.document(&source, layer)
    }

    /// The variables of a file, or of the files in a folder.
    pub fn vars(&mut self, path: &Path, layer: Layer) -> Vars {
        let mut vars = Vars::default();
        for file in self.vars_files(path, 0) {
            if let Some(source) = self.source(&file) {
                vars.append(&self.vars_in(&source, layer));
            }
        }
        vars
    }

    fn vars_in(&mut self, source: &Arc<Source>, layer: Layer) -> Vars {
        if source.text().starts_with("$ANSIBLE_VAULT") {
            let finding =
                ENCRYPTED_FILE.note(&Origin::of_path(source.path()), "this file is encrypted, so it is not checked");
            self.findings.push(finding.help("a Kubespray variable that is set in it is shown with its weaker value"));
            return Vars { has_encrypted_file: true, ..Vars::default() };
        }
        let document = self.document(source, layer).unwrap_or_default();
        if !document.is_map() && !document.is_null() {
            let message = format!("variables must be a mapping, not {}", document.shape());
            self.findings.push(MALFORMED.error(&document.origin, message).help("write `name: value` on each line"));
        }
        Vars::from_map(&document)
    }

    pub fn vars_files(&self, path: &Path, depth: usize) -> Vec<PathBuf> {
        if !self.files.is_folder(path) {
            return vec![path.to_owned()];
        }
        let read = self.visible(path, depth).into_iter().filter(|path| self.is_read(path));
        read.flat_map(|path| self.vars_files(&path, depth + 1)).collect()
    }

    /// What Ansible passes over in a folder of variables, for the ending of its name.
    pub fn skipped_files(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let below = |path: PathBuf| if self.is_read(&path) { self.skipped_files(&path, depth + 1) } else { vec![path] };
        self.visible(folder, depth).into_iter().flat_map(below).collect()
    }

    fn visible(&self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let names = self.files.list(folder).unwrap_or_default().into_iter();
        let visible = names.filter(|name| depth < MAX_FOLDER_DEPTH && !name.starts_with('.') && !name.ends_with('~'));
        visible.map(|name| folder.join(name)).collect()
    }

    fn is_read(&self, path: &Path) -> bool {
        path.extension().is_none_or(|extension| {
            !self.files.is_folder(path) && EXTENSIONS.contains(&&*format!(".{}", extension.display()))
        })
    }

    /// The arguments of `-e`: `@FILE`, YAML or JSON, or `name=value` words, whose values are always text.
    pub fn extra_vars(&mut self, arguments: &[String]) -> Vars {
        let mut vars = Vars::default();
        for argument in arguments {
            let source = Source::new("-e", argument);
            let at = Origin::at(Layer::ExtraVars, source.place(0..argument.len()));
            if let Some(path) = argument.strip_prefix('@') {
                vars.append(&self.vars(Path::new(path), Layer::ExtraVars));
            } else if argument.starts_with(['{', '[']) {
                vars.append(&self.vars_in(&source, Layer::ExtraVars));
            } else if let Some(pairs) = assignments(argument) {
                let entry = |(name, value): (String, String)| Entry::new(name, Tree::string(value, at.clone()));
                vars.extend(pairs.into_iter().map(entry).map(Definition::new));
            } else {
                self.findings.push(MALFORMED.error(&at, "`-e` takes `name=value`, a YAML or JSON mapping, or `@FILE`"));
            }
        }
        vars
    }
}

/// Ansible keeps `{{ … }}` in one word, although it holds spaces.
fn assignments(text: &str) -> Option<Vec<(String, String)>> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for word in shlex::split(text)? {
        match pairs.last_mut() {
            Some((_, value)) if value.matches("{{").count() > value.matches("}}").count() => {
                *value += &format!(" {word}")
            }
            _ => pairs.push(word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))?),
        }
    }
    Some(pairs)
}

/// A value in an INI file: a Python literal if it is one, and otherwise text.
pub fn ini_value(text: &str, origin: &Origin) -> Tree {
    jinja::literal(text).map_or_else(|| Tree::string(text, origin.clone()), |value| value.to_tree(origin))
}
