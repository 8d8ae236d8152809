//! Lays out a cluster file as a person would, with comments.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::source::{Entry, Scalar, Tree, Value, is_within, pointer_join, printable};

const WIDTH: usize = 100;
/// Mappings that people add to, and which so get a line for each key.
const OPEN: [&str; 10] =
    ["components", "config", "controlPlane", "flags", "kubeadm", "nodes", "pools", "cluster", "registries", "sysctls"];
/// Top-level keys with an empty line above them.
const SECTIONS: [&str; 4] = ["components", "controlPlane", "kubeadm", "pools"];

/// The comments above each key, by its JSON pointer. Those of `""` head the file.
pub type Comments = BTreeMap<String, Vec<String>>;

pub fn write(document: &Tree, comments: &Comments) -> String {
    let mut writer = Writer { text: String::new(), comments };
    writer.comments("", 0);
    for entry in document.entries() {
        if SECTIONS.contains(&&*entry.key) {
            writer.text.push('\n');
        }
        writer.entry(entry, "", 0);
    }
    writer.text
}

struct Writer<'a> {
    text: String,
    comments: &'a Comments,
}

impl Writer<'_> {
    fn line(&mut self, indent: usize, line: &str) {
        let _ = writeln!(self.text, "{:indent$}{line}", "");
    }

    fn comments(&mut self, pointer: &str, indent: usize) {
        for comment in self.comments.get(pointer).into_iter().flatten() {
            // Text from the input must neither end the comment nor pose as an `ignore`.
            let comment = crate::source::unknown::spell_out(comment);
            let plain = printable(&comment).replace(is_unprintable, "?").replace("burgee:", "burgee");
            let options = textwrap::Options::new(WIDTH.saturating_sub(indent).max(40)).break_words(false);
            for line in textwrap::wrap(&plain, options.initial_indent("# ").subsequent_indent("#   ")) {
                self.line(indent, &line);
            }
        }
    }

    fn entry(&mut self, entry: &Entry, above: &str, indent: usize) {
        let (pointer, key) = (pointer_join(above, &entry.key), string(&entry.key));
        self.comments(&pointer, indent);
        let has_comments = self.comments.keys().any(|below| *below != pointer && is_within(below, &pointer));
        let is_open = has_comments || OPEN.contains(&&*entry.key) && !entry.value.entries().is_empty();
        match short(&entry.value, indent + key.len()) {
            Some(value) if !is_open => self.line(indent, &format!("{key}: {value}")),
            _ => {
                self.line(indent, &format!("{key}:"));
                self.block(&entry.value, &pointer, indent + 2);
            }
        }
    }

    fn block(&mut self, tree: &Tree, pointer: &str, indent: usize) {
        name_first(tree).for_each(|entry| self.entry(entry, pointer, indent));
        for item in tree.items() {
            if let Some(value) = short(item, indent) {
                self.line(indent, &format!("- {value}"));
                continue;
            }
            let dash = self.text.len() + indent;
            self.block(item, &pointer_join(pointer, "-"), indent + 2);
            self.text.replace_range(dash..=dash, "-");
        }
    }
}

fn name_first(tree: &Tree) -> impl Iterator<Item = &Entry> {
    let is_name = |entry: &&Entry| matches!(&*entry.key, "name" | "schedulerName");
    tree.entries().iter().filter(is_name).chain(tree.entries().iter().filter(move |entry| !is_name(entry)))
}

/// The value on one line, if it is a scalar or reads well so.
fn short(tree: &Tree, used: usize) -> Option<String> {
    let is_flat = |tree: &Tree| !tree.is_map() && tree.items().iter().all(|item| item.text().is_some());
    let is_leaf = tree.children().next().is_none();
    tree.children().all(is_flat).then(|| flow(tree)).filter(|text| is_leaf || used + 2 + text.len() <= WIDTH)
}

fn flow(tree: &Tree) -> String {
    match &tree.value {
        Value::Null => "null".to_owned(),
        Value::Scalar(scalar) if scalar.to_json().is_string() => string(&scalar.text),
        Value::Scalar(scalar) => scalar.to_json().to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Map(_) => {
            let pairs = name_first(tree).map(|entry| format!("{}: {}", string(&entry.key), flow(&entry.value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
    }
}

/// Bare only where no YAML reader, in any context, could take it for anything else.
fn string(text: &str) -> String {
    let word = text.strip_prefix("--").unwrap_or(text);
    let is_bare = word.starts_with(|c: char| c.is_ascii_alphanumeric() || "/$".contains(c))
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_./@+=:$-%".contains(c))
        && !word.ends_with(':')
        && !text.eq_ignore_ascii_case("null")
        && Scalar { text: text.into(), plain: true, tag: None }.to_json().is_string();
    if is_bare {
        return text.to_owned();
    }
    let escape = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

fn is_unprintable(c: char) -> bool {
    matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        || printable(&c.to_string()) != c.to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::source::{Layer, Origin, Source, read_documents};

    fn awkward_text() -> impl Strategy<Value = String> {
        prop_oneof![
            any::<String>(),
            "[-a0-9:#,\\[\\]{}&*!|>'\"%@`$~?<=. \t\r\n\\\\\u{85}\u{2028}\u{feff}]{0,6}",
            "no|On|null|Null|~|1\\.30|0600|0x1F|1e3|1_000|---|\\.inf|<<",
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_survives_as_a_key_a_value_and_a_comment(text in awkward_text()) {
            let json = json!({"flags": {&text: text}, "list": [text, {"name": text, "in": {&text: [text]}}, [[text]]]});
            let comments = Comments::from(["", "/flags", "/list"].map(|key| (key.into(), vec![format!("{text}\nx: 1")])));
            let written = write(&Tree::from_json(&json, &Origin::default()), &comments);
            let read = read_documents(&Source::new("out", &written), Layer::Cluster).unwrap();
            prop_assert_eq!(read.iter().map(Tree::to_json).collect::<Vec<_>>(), [json]);
        }
    }
}
