//! Checks a document against a catalog's schema.

mod unknown;

use foldhash::{HashMap, HashMapExt, HashSet};
use serde_json::Value as Json;

use crate::catalog::{Facts, Field, FieldType, Schema, Version};
use crate::finding::{Code, Finding};
use crate::source::{self, Entry, Origin, Tree, Value, pointer_join};

pub static CODES: &[&Code] = &[&DUPLICATE_KEY, &UNKNOWN_FIELD, &WRONG_TYPE];

pub static UNKNOWN_FIELD: Code = Code {
    name: "unknown-field",
    summary: "a field that this version does not have",
    details: "kubeadm drops a field that it does not know and goes on, at most with a warning, so the value never \
              takes effect. The usual causes are a typing mistake, the wrong case, the wrong indentation, and a \
              field that belongs to another version. It is a warning where burgee's facts about the version may \
              be incomplete.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nnetworking:\n  podSubset: 10.244.0.0/16\n",
};

pub static WRONG_TYPE: Code = Code {
    name: "wrong-type",
    summary: "a value of the wrong type or shape",
    details: "The file is refused as a whole when one value has the wrong type. In kubeadm's own files, a number, \
              `true` or `off` needs quotes where a string is wanted, and a number must have none.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n  \
              - name: profiling\n    value: false\n",
};

pub static DUPLICATE_KEY: Code = Code {
    name: "duplicate-key",
    summary: "a key is written twice in one mapping",
    details: "Only one of the two can count. kubeadm keeps the later one whole and drops all that is under the \
              earlier one. Join the two into one.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nclusterName: a\nclusterName: b\n",
};

const REFUSED: &str = "it is refused";

/// How a scalar gets its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// From how it is written, as kubeadm has it: `off` is a bool and `"10"` a string.
    Yaml,
    /// From its field, as the cluster file has it.
    Field,
}

/// Reports unknown fields and wrong types, and leaves the document well typed.
///
/// A scalar whose text fits its field is given the field's type. Whatever else draws an error is taken out.
pub fn validate(document: &mut Tree, schema: &Schema, facts: &Facts, version: Version, typing: Typing) -> Vec<Finding> {
    let mut walk = Walk { schema, facts, version, typing, marks: false, findings: Vec::new() };
    walk.mapping(document, &schema.root, &Path::default());
    walk.findings
}

/// Like [`validate`], but what draws an error stays, as an unknown value or under an unknown key.
pub(super) fn validate_and_mark(document: &mut Tree, schema: &Schema, facts: &Facts, version: Version) -> Vec<Finding> {
    let mut walk = Walk { schema, facts, version, typing: Typing::Yaml, marks: true, findings: Vec::new() };
    walk.mapping(document, &schema.root, &Path::default());
    walk.findings
}

/// A key for a message. A slip such as `{secret:c2VjcmV0}` makes a key of a secret, so only a word is shown.
pub(super) fn shown_key(key: &str) -> &str {
    let letters = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let capitals = letters.matches(|c: char| c.is_ascii_uppercase()).count();
    let is_word =
        letters.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c)) && key.len() <= letters.len() + 2;
    if is_word && key.len() <= 48 && (key.len() < 16 || capitals * 3 < key.len()) { key } else { "…" }
}

/// Each key that is repeated below a value: the earlier entry, and the later one that replaces it.
pub fn repeated_keys(tree: &Tree) -> Vec<(&Entry, &Entry)> {
    let may_repeat = tree.entries().len() > 1;
    let mut seen = HashMap::with_capacity(if may_repeat { tree.entries().len() } else { 0 });
    let mut repeats = Vec::new();
    for entry in tree.entries() {
        if may_repeat {
            repeats.extend(seen.insert(&entry.key, entry).map(|earlier| (earlier, entry)));
        }
        repeats.extend(repeated_keys(&entry.value));
    }
    repeats.extend(tree.items().iter().flat_map(repeated_keys));
    repeats
}

#[derive(Default)]
struct Path {
    pointer: String,
    /// Such as `apiServer.extraArgs[profiling].value`.
    name: String,
}

impl Path {
    fn key(&self, key: &str) -> Self {
        let dot = if self.name.is_empty() { "" } else { "." };
        Self { pointer: pointer_join(&self.pointer, key), name: [&self.name, dot, key].concat() }
    }

    fn item(&self, index: usize, name: Option<&str>) -> Self {
        let label = name.map_or_else(|| index.to_string(), str::to_owned);
        Self { pointer: format!("{}/{index}", self.pointer), name: format!("{}[{label}]", self.name) }
    }
}

struct Walk<'a> {
    schema: &'a Schema,
    /// The facts that hold the schema.
    facts: &'a Facts,
    version: Version,
    typing: Typing,
    /// Whether what is refused is marked as unknown, and not taken out.
    marks: bool,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    /// Whether the value stays.
    fn value(&mut self, tree: &mut Tree, field: &Field, path: &Path, at: &Origin) -> bool {
        match (&mut tree.value, field.kind) {
            // Go decodes a null as no value, but for a duration that cannot be absent.
            (Value::Null, FieldType::Duration) if !field.keeps_zero && self.typing == Typing::Yaml => {
                return self.misfit(tree, field.kind, path, at);
            }
            (Value::Null, _) | (_, FieldType::Any) => {}
            (Value::Scalar(_), _) => return self.scalar(tree, field.kind, path, at),
            (Value::Map(_), FieldType::Object | FieldType::Map) => self.mapping(tree, field, path),
            (Value::List(items), FieldType::List) => {
                let mut indices = 0..;
                items.retain_mut(|item| {
                    // In a named file, a slip may put a secret where its name belongs.
                    let name = item.text_at("/name").filter(|name| !self.marks || shown_key(name) == *name);
                    let (path, at) = (path.item(indices.next().unwrap_or_default(), name), item.origin.clone());
                    field.item().is_none_or(|field| self.value(item, field, &path, &at))
                });
            }
            _ => return self.misfit(tree, field.kind, path, at),
        }
        true
    }

    fn mapping(&mut self, tree: &mut Tree, parent: &Field, path: &Path) {
        self.plugin_args(tree, path);
        if self.marks {
            mark_homes_of_strays(tree, parent);
        }
        tree.entries_mut().retain_mut(|entry| match parent.child(&entry.key) {
            Some(field) => self.value(&mut entry.value, field, &path.key(&entry.key), &entry.origin),
            None if source::unknown::reason(&entry.key).is_some() => self.marks,
            None if self.marks => {
                entry.key = shown_key(&entry.key).to_owned();
                let finding = unknown::report(self, parent, path, entry);
                self.report(finding);
                entry.key = source::unknown::mark(REFUSED);
                true
            }
            None => {
                let finding = unknown::report(self, parent, path, entry);
                let stays = !finding.is_error();
                self.report(finding);
                stays
            }
        });
    }

    /// The `args` of a scheduler plugin have a schema of their own, named after it.
    fn plugin_args(&mut self, item: &mut Tree, path: &Path) {
        if path.pointer.contains("/pluginConfig/")
            && item.at("/args").is_some_and(Tree::is_map)
            && let Some(name) = item.text_at("/name")
            && let Some(schema) = self.facts.schema(&self.schema.api_version, &format!("{name}Args"))
        {
            let args = item.slot("args", &Origin::default());
            self.findings.extend(validate(args, schema, self.facts, self.version, self.typing));
        }
    }

    fn scalar(&mut self, tree: &mut Tree, kind: FieldType, path: &Path, at: &Origin) -> bool {
        let (text, as_yaml) = (tree.text().unwrap_or_default(), tree.to_json());
        if kind.accepts(&as_yaml) || source::unknown::reason(text).is_some() {
            return true;
        }
        let unquoted = || Some(source::Scalar { text: text.into(), plain: true, tag: None }.to_json());
        let Some(meant) = unquoted().filter(|json| kind.accepts(json)).or_else(|| kind.parse(text).ok()) else {
            return self.misfit(tree, kind, path, at);
        };
        if self.typing == Typing::Yaml {
            let (read_as, help) = match as_yaml {
                Json::String(_) => ("a string", format!("write `{meant}`, with no quotes")),
                Json::Bool(_) => ("a bool", "put the value in quotes".to_owned()),
                _ if meant.is_string() => ("a number", "put the value in quotes".to_owned()),
                _ => ("a number", format!("write `{meant}`")),
            };
            let message = format!("`{}` takes {}, but YAML reads this as {read_as}", path.name, kind.expected());
            self.report(WRONG_TYPE.error(at, message).setting(&path.name).help(help));
        }
        *tree = Tree::from_json(&meant, &tree.origin);
        true
    }

    fn misfit(&mut self, tree: &mut Tree, kind: FieldType, path: &Path, at: &Origin) -> bool {
        let wants_scalar = !matches!(kind, FieldType::Object | FieldType::Map | FieldType::List);
        let found =
            if wants_scalar && tree.text().is_some() { String::new() } else { format!(", not {}", tree.shape()) };
        let help = match kind {
            FieldType::List => "write each item on a line of its own, after `- `".to_owned(),
            FieldType::Object | FieldType::Map => "write `key: value` lines below it, indented".to_owned(),
            FieldType::String if tree.is_list() => "join the items with commas, in one string".to_owned(),
            _ => format!("write {}", kind.expected()),
        };
        let message = format!("`{}` takes {}{found}", path.name, kind.expected());
        self.report(WRONG_TYPE.error(at, message).setting(&path.name).help(help));
        if self.marks {
            *tree = Tree::string(source::unknown::mark(REFUSED), tree.origin.clone());
        }
        self.marks
    }

    fn report(&mut self, finding: Finding) {
        self.findings.push(Finding { component: self.facts.program.component(), ..finding });
    }
}

/// A key that is indented too little is one mistake. The mapping that lacks it gets an unknown key in its place.
fn mark_homes_of_strays(tree: &mut Tree, parent: &Field) {
    let keys = tree.entries().iter().map(|entry| &entry.key);
    let strays: HashSet<String> = keys.filter(|key| parent.child(key).is_none()).cloned().collect();
    if strays.is_empty() {
        return;
    }
    for entry in tree.entries_mut() {
        let Some(field) = parent.child(&entry.key) else { continue };
        let (home, field) = if entry.value.is_list() {
            (entry.value.items_mut().last_mut(), field.item())
        } else {
            (Some(&mut entry.value), Some(field))
        };
        if let (Some(home), Some(field)) = (home, field)
            && home.is_map()
            && field.fields.iter().any(|own| strays.contains(own.name) && home.get(own.name).is_none())
        {
            home.entries_mut().push(Entry::new(source::unknown::mark(REFUSED), Tree::default()));
        }
    }
}
