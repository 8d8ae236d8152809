//! Applies a ClusterClass's patches to a template, and keeps track of what cannot be known of them.

use super::codes::{CLUSTER_API_DROPS, CLUSTER_API_REFUSES};
use super::objects::{Object, at_mut};
use super::variables::{Variable, Variables};
use crate::finding::Finding;
use crate::inputs::wrapper::{self, Budget, is_unknown, key_origin, known_text, unknown_value};
use crate::kubeadm::PatchKind;
use crate::source::{Entry, Layer, Origin, Source, Tree, is_within, pointer_parts, read_documents};

/// With one of these, a template may give values of any shape.
const STATEMENTS: [&str; 3] = ["if ", "range ", "with "];

/// What the patches leave open.
#[derive(Default)]
pub struct Open {
    /// The pointers, below the kubeadm configuration, at which more may be set than is known.
    pub holes: Vec<String>,
    /// Some patch may or may not apply.
    pub has_conditions: bool,
    /// An extension may change anything.
    pub has_extension: bool,
}

impl Open {
    pub fn may_change(&self, pointer: &str) -> bool {
        self.has_extension || self.holes.iter().any(|hole| is_within(hole, pointer) || is_within(pointer, hole))
    }

    pub fn is_certain(&self) -> bool {
        self.holes.is_empty() && !self.has_conditions && !self.has_extension
    }
}

pub struct Patcher<'a> {
    pub variables: Variables<'a>,
    /// Whether to apply the patches that may or may not apply.
    pub takes_all: bool,
    pub budget: &'a Budget,
    pub findings: &'a mut Vec<Finding>,
}

impl Patcher<'_> {
    pub fn apply(&mut self, template: &mut Object) -> Open {
        let (class, mut open) = (self.variables.class, Open::default());
        for patch in class.object.tree.items_at("/spec/patches") {
            let condition = patch.at("/enabledIf").and_then(|it| it.origin.place.as_ref());
            let is_enabled = condition.map_or(Some(true), |place| self.variables.enables(place.written()));
            if is_enabled == Some(false) {
                continue;
            }
            open.has_extension |= patch.at("/external").is_some();
            for definition in patch.items_at("/definitions") {
                if !self.selects(definition, template, &mut open) {
                    continue;
                }
                for operation in definition.items_at("/jsonPatches") {
                    if self.budget.allows(template.tree.size()) {
                        self.operate(template, operation, is_enabled.is_some(), &mut open);
                    }
                }
            }
        }
        open
    }

    fn selects(&mut self, definition: &Tree, template: &Object, open: &mut Open) -> bool {
        let class = self.variables.class;
        let Some(selector) = definition.at("/selector") else { return false };
        let is_matched = match class.workers {
            None => selector.at("/matchResources/controlPlane").is_some_and(|it| it.to_json() == true),
            Some((key, name)) => {
                let patterns = selector.items_at(&format!("/matchResources/{key}/names"));
                patterns.iter().filter_map(Tree::text).any(|pattern| matches_class(pattern, name))
            }
        };
        if !is_matched || selector.text_at("/kind") != Some(template.kind.name()) {
            return false;
        }
        let written = selector.text_at("/apiVersion");
        if written == template.tree.text_at("/apiVersion") {
            return true;
        }
        // The template may be converted first, and then has other fields.
        open.holes.push(String::new());
        if written != class.reference.text_at("/apiVersion") {
            let message = "this patch matches nothing, unless Cluster API has moved the class to this `apiVersion`";
            let finding = CLUSTER_API_DROPS.warning(key_origin(selector, "/apiVersion"), message).setting("apiVersion");
            let finding = finding.related(key_origin(class.reference, "/apiVersion"), "the template's");
            self.findings.push(finding.help("write the same `apiVersion` in both"));
        }
        false
    }

    fn operate(&mut self, template: &mut Object, operation: &Tree, is_enabled: bool, open: &mut Open) {
        let config = template.kind.config_pointer().unwrap_or_default();
        let (Some(op), Some(path)) = (known_text(operation, "/op"), known_text(operation, "/path")) else {
            return open.holes.push(String::new());
        };
        if !is_within(path, config) && !is_within(config, path) {
            return;
        }
        let (at, below) = (key_origin(operation, "/path"), path.strip_prefix(config).unwrap_or_default());
        let (value, is_whole) = self.value(operation, at);
        let (parent, key) = path.rsplit_once('/').unwrap_or_default();
        let is_item = key == "-" || key.parse::<usize>().is_ok();
        let was_certain = open.is_certain();
        if !is_whole || is_unknown(&value) || !is_enabled && !below.contains("Configuration") {
            open.holes.push(below.to_owned());
        }
        if !is_enabled || !is_whole {
            open.has_conditions = true;
            if !self.takes_all {
                // Either value may stand in the end.
                if let Some(old) = at_mut(&mut template.tree, path).filter(|old| old.text().is_some() && !is_item) {
                    *old = unknown_value("a patch of the class may change it", &old.origin);
                }
                return;
            }
        }
        // Of a command, the known part may still name a file.
        if is_item && op == "add" && is_unknown(&value) && !parent.ends_with("Commands") {
            return;
        }
        if op != "remove" {
            make_parent(&mut template.tree, parent, is_item, !was_certain || !is_enabled, at);
        }
        let fields = [("op", Tree::string(op, at.clone())), ("path", Tree::string(path, at.clone())), ("value", value)];
        let one = Tree::map(fields.into_iter().map(|(key, value)| Entry::new(key, value)).collect(), at.clone());
        match wrapper::patch(&mut template.tree, PatchKind::Json, Tree::list(vec![one], at.clone())) {
            Ok(()) => name_key_at(&mut template.tree, path, at),
            Err(error) if was_certain && is_enabled && is_whole && is_item => {
                let finding =
                    CLUSTER_API_REFUSES.error(at, format!("Cluster API stops at this patch: {}", error.message));
                self.findings.push(finding.setting("path").help("add the whole list, or give the template one"));
            }
            Err(_) => {}
        }
    }

    /// The value of an operation, and whether it has that shape whatever the variables are.
    fn value(&mut self, operation: &Tree, at: &Origin) -> (Tree, bool) {
        let open = || unknown_value("a variable of the class", at);
        if let Some(name) = operation.text_at("/valueFrom/variable") {
            return (if let Variable::Set(value) = self.variables.get(name) { value.clone() } else { open() }, true);
        }
        let Some(template) = operation.at("/valueFrom/template") else {
            return (operation.get("value").cloned().unwrap_or_default(), true);
        };
        let written = template.origin.place.as_ref().map_or("", |place| place.written());
        let mut actions = written.split("{{").skip(1).map(|action| action.trim_start_matches(['-', ' ']));
        let is_whole = !actions.any(|action| STATEMENTS.iter().any(|word| action.starts_with(word)));
        let value = match Source::inside(template).map(|source| read_documents(&source, Layer::Cluster)) {
            Some(Ok(documents)) => documents.into_iter().find(|document| !document.is_null()),
            Some(Err(error)) if !is_unknown(template) && is_whole => {
                self.findings.push(error.into());
                None
            }
            _ => None,
        };
        (value.unwrap_or_else(open), is_whole)
    }
}

/// A `*` may stand at either end of the pattern.
pub fn matches_class(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.strip_prefix('*').is_some_and(|end| name.ends_with(end))
        || pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start))
}

/// Go's types give a template empty mappings that the file lacks, but no empty list.
fn make_parent(tree: &mut Tree, parent: &str, is_list: bool, may_make_list: bool, at: &Origin) {
    let mut holder = tree;
    let mut keys = pointer_parts(parent).peekable();
    while let Some(key) = keys.next() {
        let makes_list = is_list && keys.peek().is_none();
        if !holder.is_map() || makes_list && !may_make_list {
            return;
        }
        holder = holder.slot(&key, at);
        if holder.is_null() {
            *holder = if makes_list { Tree::list(Vec::new(), at.clone()) } else { Tree::map(Vec::new(), at.clone()) };
        }
    }
}

/// The key that a patch sets is written in its `path`.
fn name_key_at(tree: &mut Tree, path: &str, at: &Origin) {
    let (parent, key) =
        (path.rsplit_once('/').unwrap_or_default().0, pointer_parts(path).next_back().unwrap_or_default());
    if let Some(holder) = at_mut(tree, parent).filter(|holder| holder.is_map())
        && let Some(entry) = holder.entries_mut().iter_mut().rfind(|entry| entry.key == key)
    {
        entry.origin = at.clone();
    }
}
