//! Marks what may be quoted of YAML or JSON, of a template that gives it, and of the files inside it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::Position::{self, Section};
use super::values::visit;
use super::{rows, vocabulary};
use crate::source::{Layer, MAX_VALUES, Marks, Place, Source, Template, Tree, from_base64, from_gzip, read_and_count};

/// The text under these keys is a file, or a patch.
const FILE_KEYS: [&str; 4] = ["content", "kubeadmConfigPatches", "patch", "template"];
const MAX_NESTING: usize = 3;
const MAX_TEXTS: usize = 64;
const MAX_UNPACKED_BYTES: usize = 1 << 20;

/// Works on derived texts too, whose places are all in the one file that is being marked.
#[derive(Default)]
pub(super) struct Marker {
    pub marks: Marks,
    /// In values. Past a limit nothing more is parsed, and so nothing more is shown.
    spent: usize,
    nesting: usize,
}

impl Marker {
    /// Gives whether the text is YAML with a mapping or a list in it.
    pub fn add_documents(&mut self, position: Position, source: &Arc<Source>) -> bool {
        let documents = self.parse(source);
        self.add_parsed(position, documents)
    }

    /// Likewise for the texts that a template gives. What one of them hides is hidden.
    pub fn add_template(&mut self, source: &Arc<Source>) -> bool {
        let Ok(Some(template)) = Template::parse(source) else { return false };
        let mut is_yaml = false;
        for choice in template.choices().iter().filter(|choice| choice.is_full).take(MAX_TEXTS) {
            let documents = self.parse(&template.render(choice));
            if self.nesting == 0 || is_configuration(&documents) {
                is_yaml |= self.add_parsed(Section, documents);
            }
        }
        if is_yaml {
            for bytes in template.tags() {
                self.marks.shown.push(source.place(bytes.clone()).bytes());
                if let Some(part) = literal_part(&source.text()[bytes.clone()]) {
                    let place = source.place(bytes.start + part.start..bytes.start + part.end);
                    self.marks.hidden.push((place.bytes(), String::new()));
                }
            }
        }
        is_yaml
    }

    fn parse(&mut self, source: &Arc<Source>) -> Vec<Tree> {
        if self.spent > MAX_VALUES {
            return Vec::new();
        }
        let (documents, values) = read_and_count(source, Layer::Cluster);
        self.spent += values.max(source.text().len() / 16);
        documents.unwrap_or_default()
    }

    fn add_parsed(&mut self, position: Position, mut documents: Vec<Tree>) -> bool {
        if !documents.iter().any(|document| document.is_map() || document.is_list()) {
            return false;
        }
        let mut files = HashSet::new();
        documents.iter().for_each(|document| find_files(document, &mut files));
        for document in &mut documents {
            visit(position, document, &mut |value, origin, hidden| {
                let Some(place) = &origin.place else { return };
                // A ConfigMap holds kubeadm's documents under any key.
                let is_document = value.contains("apiVersion") && value.contains(".k8s.io/");
                if hidden.is_some() && (is_document || files.contains(&place.parsed().1.start)) {
                    self.add_file(&Tree::string(value.as_str(), origin.clone()), place);
                } else {
                    add_value(&mut self.marks, value, hidden, place.written(), place.bytes().start);
                }
            });
        }
        true
    }

    /// Where quotes or an encoding stand between the two texts, none of the outer one is shown.
    fn add_file(&mut self, scalar: &Tree, place: &Place) {
        let (text, (outer, bytes)) = (scalar.text().unwrap_or_default(), place.parsed());
        let is_verbatim = outer.text()[bytes].split_ascii_whitespace().eq(text.split_ascii_whitespace());
        if is_verbatim && Source::inside(scalar).is_some_and(|inner| self.add_inner(&inner)) {
            return;
        }
        // A message may still repeat a part of it.
        let outer_marks = std::mem::take(&mut self.marks);
        let inner = Source::new("", &self.decoded(text).unwrap_or_else(|| text.to_owned()));
        let is_understood = self.add_inner(&inner);
        let inner_marks = std::mem::replace(&mut self.marks, outer_marks);
        let wholes = if is_understood { ["", ""] } else { [text, inner.text()] };
        let texts = inner_marks.hidden.into_iter().map(|(_, text)| text).chain(wholes.map(str::to_owned));
        self.marks.hidden.extend(texts.map(|text| (place.bytes(), text)));
    }

    /// Adds nothing unless it gives true.
    fn add_inner(&mut self, source: &Arc<Source>) -> bool {
        if self.nesting == MAX_NESTING || source.text().starts_with("#!") {
            return false;
        }
        if rows::is_table(source) {
            rows::add_rows(&mut self.marks, source);
            return true;
        }
        self.nesting += 1;
        let documents = self.parse(source);
        let is_added =
            if is_configuration(&documents) { self.add_parsed(Section, documents) } else { self.add_template(source) };
        self.nesting -= 1;
        is_added
    }

    /// The text that base64 holds, with or without gzip.
    fn decoded(&mut self, text: &str) -> Option<String> {
        if self.spent > MAX_VALUES || text.contains([':', '.', '-', ',']) {
            return None;
        }
        let bytes = from_base64(text.as_bytes())?;
        let bytes = from_gzip(&bytes, MAX_UNPACKED_BYTES).unwrap_or(bytes);
        self.spent += bytes.len() / 16;
        String::from_utf8(bytes).ok()
    }
}

/// `written` is the value as it stands at `start`, with any quotes and escapes.
pub(super) fn add_value(marks: &mut Marks, value: &str, hidden: Option<Range<usize>>, written: &str, start: usize) {
    marks.shown.push(start..start + written.len());
    if let Some(part) = hidden {
        let within = written.find(value).map_or(0..written.len(), |at| at + part.start..at + part.end);
        marks.hidden.push((start + within.start..start + within.end, value[part].to_owned()));
    }
}

/// Collects where each value under one of `FILE_KEYS` starts.
fn find_files(tree: &Tree, starts: &mut HashSet<usize>) {
    for entry in tree.entries().iter().filter(|entry| FILE_KEYS.contains(&entry.key.as_str())) {
        let texts = entry.value.items().iter().chain([&entry.value]).filter(|value| value.text().is_some());
        starts.extend(texts.filter_map(|value| Some(value.origin.place.as_ref()?.parsed().1.start)));
    }
    tree.children().for_each(|child| find_files(child, starts));
}

/// Keys are shown, so any other text that happens to be YAML is not taken apart.
fn is_configuration(documents: &[Tree]) -> bool {
    let is_known = |mapping: &Tree| {
        let has = |key: &str| mapping.entry(key).is_some();
        let is_setting = |key: &str| vocabulary::setting(key).or_else(|| vocabulary::misspelt_setting(key)).is_some();
        let has_known_keys = || mapping.entries().iter().all(|entry| is_setting(&entry.key));
        mapping.is_map() && (has("apiVersion") || has("kind") || has_known_keys())
    };
    let is_patch = |list: &Tree| list.is_list() && list.items().iter().all(|item| item.entry("op").is_some());
    let fits = |document: &Tree| is_known(document) || is_patch(document);
    documents.iter().any(fits) && documents.iter().all(|document| document.is_null() || fits(document))
}

/// All of a tag that follows its names, since a default or a comment may hold a secret.
fn literal_part(tag: &str) -> Option<Range<usize>> {
    let start = tag.len() - tag.trim_start_matches(['$', '{', '%', '<', '=', '-', '~', ' ']).len();
    let end = tag.trim_end_matches(['}', '%', '>', '-', '~', ' ']).len().max(start);
    // A password may start with a dollar too.
    let is_bare = !tag.contains(['{', '<']);
    if is_bare && tag.len() > 4 && !(tag.contains('_') && tag == tag.to_uppercase()) {
        return Some(0..tag.len());
    }
    let first = tag[start..end].find(|it: char| !it.is_ascii_alphanumeric() && !"_.|[]@$, ".contains(it))?;
    Some(start + first..end)
}
