//! Reads YAML, and so JSON, into trees.

mod go_syntax;
mod go_values;
mod go_yaml;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

pub use go_values::Surprise;
pub use go_yaml::{FirstDocument, GoYaml};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{Entry, InputError, Layer, Origin, Scalar, Source, Tree, Value};

pub const MAX_DEPTH: usize = 64;
/// Counted with aliases expanded.
pub const MAX_VALUES: usize = 1_000_000;
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// Every document of a file, with aliases and `<<` keys expanded. An empty document is a null.
pub fn read_documents(source: &Arc<Source>, layer: Layer) -> Result<Vec<Tree>, InputError> {
    read_and_count(source, layer).0
}

/// Also gives the number of values that were made, in a file that is refused too.
pub fn read_and_count(source: &Arc<Source>, layer: Layer) -> (Result<Vec<Tree>, InputError>, usize) {
    let mut reader = Reader::new(source, layer, Standard);
    // The parser refuses a long run of comments that it would have to hold back.
    let options = granit_parser::options! { emit_comments: false };
    let read = Parser::new_from_str_with_options(source.text(), options).try_for_each(|event| {
        let (event, span) = event.map_err(|error| invalid(source, offset_of(&error), &error))?;
        reader.take(event, span.byte_range().unwrap_or_default())
    });
    let count = reader.count();
    (read.map(|()| reader.documents), count)
}

fn offset_of(error: &ScanError) -> usize {
    error.marker().byte_offset().unwrap_or(0)
}

fn invalid(source: &Arc<Source>, at: usize, error: &ScanError) -> InputError {
    match error.kind() {
        // The scanner reads ahead of the events.
        ErrorKind::RecursionLimitExceeded => source.error(at, too_deep()),
        _ => source.error(at, format!("invalid YAML: {}{}", error.info(), likely_cause(source, at))),
    }
}

/// What the parser's own words do not give away. It often notices a line or two late.
fn likely_cause(source: &Arc<Source>, at: usize) -> String {
    let last = source.line_of(at);
    let cause = |own: usize| {
        let number = source.place(source.line_range(own)).line();
        match source.text()[source.line_range(own)].trim_start_matches([' ', '\t']) {
            line if line.starts_with('#') => None,
            line if line.contains('\u{a0}') => {
                Some(format!("; line {number} has a no-break space, which is no space to YAML"))
            }
            line if line.starts_with("//") => {
                Some(format!("; `//` on line {number} starts no comment in YAML or JSON"))
            }
            _ => None,
        }
    };
    (last.saturating_sub(2).max(1)..=last).find_map(cause).unwrap_or_default()
}

fn too_deep() -> String {
    format!("values are nested more than {MAX_DEPTH} deep")
}

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A list or mapping that has not ended yet. A mapping's children are its keys and values in turn.
struct Open {
    origin: Origin,
    anchor: usize,
    children: Vec<Tree>,
    size: Size,
}

/// What readers of YAML make of the same syntax.
trait Dialect {
    fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str>;

    /// `children` are a mapping's keys and values in turn.
    fn entries(&mut self, source: &Arc<Source>, children: Vec<Tree>) -> Result<Vec<Entry>, InputError>;
}

struct Reader<'a, D> {
    source: &'a Arc<Source>,
    layer: Layer,
    dialect: D,
    open: Vec<Open>,
    anchors: HashMap<usize, (Tree, Size)>,
    documents: Vec<Tree>,
    total: Size,
}

impl<'a, D: Dialect> Reader<'a, D> {
    fn new(source: &'a Arc<Source>, layer: Layer, dialect: D) -> Self {
        let (open, anchors, documents) = (Vec::new(), HashMap::new(), Vec::new());
        Self { source, layer, dialect, open, anchors, documents, total: Size::default() }
    }

    /// The values that were made, with long text counted as many.
    fn count(&self) -> usize {
        self.total.values.max(self.total.bytes / (MAX_ALIASED_BYTES / MAX_VALUES)).min(MAX_VALUES)
    }

    fn take(&mut self, event: Event<'_>, bytes: Range<usize>) -> Result<(), InputError> {
        let at = bytes.start;
        let origin = Origin::at(self.layer, self.source.place(bytes));
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let size = Size { values: 1, bytes: value.len(), depth: 0 };
                self.spend(size, at)?;
                let value = D::scalar(&value, style, tag.as_deref()).map_err(|fault| self.source.error(at, fault))?;
                self.finish(Tree { value, origin }, size, anchor_id, at)?;
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let size = Size { values: 1, bytes: 0, depth: 1 };
                self.spend(size, at)?;
                self.open.push(Open { origin, anchor: anchor_id, children: Vec::new(), size });
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { origin, anchor, children, size }) = self.open.pop() else { return Ok(()) };
                let value = match event {
                    Event::SequenceEnd { .. } => Value::List(children),
                    _ => Value::Map(self.dialect.entries(self.source, children)?),
                };
                self.finish(Tree { value, origin }, size, anchor, at)?;
            }
            Event::Alias { anchor_id, .. } => {
                let Some(&(_, size)) = self.anchors.get(&anchor_id) else {
                    return Err(self.source.error(at, "this alias is inside the value that it names"));
                };
                self.spend(size, at)?;
                self.finish(self.anchors[&anchor_id].0.clone(), size, 0, at)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn spend(&mut self, size: Size, at: usize) -> Result<(), InputError> {
        if self.open.len() + size.depth > MAX_DEPTH {
            return Err(self.source.error(at, too_deep()));
        }
        self.total.values += size.values;
        self.total.bytes += size.bytes;
        if self.total.values > MAX_VALUES || self.total.bytes > MAX_ALIASED_BYTES {
            let limit = format!("{MAX_VALUES} values or {} MiB", MAX_ALIASED_BYTES >> 20);
            return Err(self.source.error(at, format!("with its aliases expanded, the file holds more than {limit}")));
        }
        Ok(())
    }

    fn finish(&mut self, tree: Tree, size: Size, anchor: usize, at: usize) -> Result<(), InputError> {
        if anchor != 0 {
            self.spend(size, at)?;
            self.anchors.insert(anchor, (tree.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size.values += size.values;
                parent.size.bytes += size.bytes;
                parent.size.depth = parent.size.depth.max(size.depth + 1);
                parent.children.push(tree);
            }
            None => self.documents.push(tree),
        }
        Ok(())
    }
}

/// As the specification has it: a mapping's own keys beat merged ones, wherever they stand.
struct Standard;

impl Dialect for Standard {
    fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
        Ok(scalar(text, style, tag))
    }

    fn entries(&mut self, source: &Arc<Source>, children: Vec<Tree>) -> Result<Vec<Entry>, InputError> {
        let mut own: Vec<Entry> = Vec::with_capacity(children.len() / 2);
        let mut merged: Vec<Entry> = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            if is_merge_key(&key) {
                merged.extend(merged_maps(source, &key, value)?.into_iter().flatten());
            } else {
                own.push(entry(source, key, value)?);
            }
        }
        if merged.is_empty() {
            return Ok(own);
        }
        let mut seen: HashSet<String> = own.iter().map(|entry| entry.key.clone()).collect();
        merged.retain(|entry| seen.insert(entry.key.clone()));
        merged.extend(own);
        Ok(merged)
    }
}

/// In the text that is being read.
fn bytes_of(origin: &Origin) -> Range<usize> {
    origin.place.as_ref().map_or(0..0, |place| place.parsed().1)
}

fn refuse(source: &Arc<Source>, tree: &Tree, message: &str) -> InputError {
    source.error(bytes_of(&tree.origin).start, message)
}

/// `yq` writes the key as `!!merge <<`.
fn is_merge_key(key: &Tree) -> bool {
    let Value::Scalar(Scalar { text, plain, tag }) = &key.value else { return false };
    text == "<<" && (*plain || tag.as_deref() == Some("merge"))
}

/// The entries of each mapping that a `<<` names.
fn merged_maps(source: &Arc<Source>, key: &Tree, mut value: Tree) -> Result<Vec<Vec<Entry>>, InputError> {
    let maps = if value.is_list() { std::mem::take(value.items_mut()) } else { vec![value] };
    let entries = |map: Tree| match map.value {
        Value::Map(entries) => Ok(entries),
        _ => Err(refuse(source, key, "`<<` takes a mapping, or a list of mappings")),
    };
    maps.into_iter().map(entries).collect()
}

fn entry(source: &Arc<Source>, key: Tree, mut value: Tree) -> Result<Entry, InputError> {
    let text = match key.value {
        Value::Scalar(scalar) => scalar.text,
        Value::Null => source.text()[bytes_of(&key.origin)].to_owned(),
        _ => {
            let message = "a key must be a single value; quote a value that starts with `{` or `[`";
            return Err(source.error(bytes_of(&key.origin).start, message));
        }
    };
    if value.is_null() {
        // The parser puts a missing value at the next token, which may be lines away.
        value.origin = key.origin.clone();
    }
    Ok(Entry { key: text, origin: key.origin, value })
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    let plain = match tag.and_then(Tag::core_suffix) {
        Some(name) => name != "str",
        None => matches!(style, ScalarStyle::Plain { .. }) && tag.is_none(),
    };
    if plain && matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        return Value::Null;
    }
    let tag = tag.filter(|tag| tag.is_custom()).map(|tag| tag.suffix().into());
    Value::Scalar(Scalar { text: text.to_owned(), plain, tag })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Vec<Tree>, InputError> {
        read_documents(&Source::new("f.yaml", text), Layer::Cluster)
    }

    #[test]
    fn keeps_text_and_lines_through_bom_and_crlf() {
        let tree = &read("\u{feff}# é\r\na: 1.30\r\nb:\r\n\r\nc: [0600, off, '']\r\n").unwrap()[0];
        assert_eq!(tree.text_at("/a"), Some("1.30"));
        assert_eq!(tree.get("b").unwrap().origin.to_string(), "cluster f.yaml:3");
        assert_eq!(tree.at("/c/1").unwrap().origin.place.as_ref().unwrap().column(), 11);
        assert_eq!(tree.to_json(), json!({"a": 1.3, "b": null, "c": [384, false, ""]}));
    }

    #[test]
    fn any_number_of_comments_may_stand_anywhere() {
        let comments = "# - gone\n".repeat(2_000);
        let tree = &read(&format!("a:\n{comments}-\n{comments}  b: 1\n")).unwrap()[0];
        assert_eq!(tree.to_json(), json!({"a": [{"b": 1}]}));
    }

    #[test]
    fn names_causes_that_are_hard_to_see() {
        assert!(read("a:\u{a0}1\nb: 2").unwrap_err().message.contains("line 1 has a no-break space"));
        assert!(read("// mine\n{\n\"a\": 1}").unwrap_err().message.contains("`//` on line 1"));
        assert_eq!(read("a: 1\rb: 2\r").unwrap()[0].get("b").unwrap().origin.to_string(), "cluster f.yaml:2");
    }

    #[test]
    fn own_keys_beat_merged_ones_and_repeats_stay() {
        let tree = &read("a: &a {x: 1, y: 2}\nb: {x: 3, <<: *a, z: 4, z: 5}").unwrap()[0];
        let keys: Vec<_> = tree.get("b").unwrap().entries().iter().map(|entry| entry.key.as_str()).collect();
        assert_eq!(keys, ["y", "x", "z", "z"]);
        assert_eq!(tree.get("b").unwrap().to_json(), json!({"x": 3, "y": 2, "z": 5}));
    }

    #[test]
    fn refuses_alias_bombs_and_deep_nesting() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..12 {
            bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(8));
        }
        assert!(read(&bomb).unwrap_err().message.contains("aliases expanded"));
        assert!(read(&format!("{}{}", "[".repeat(99), "]".repeat(99))).unwrap_err().message.contains("nested"));
        assert!(read("a: &a [*a]").unwrap_err().message.contains("alias"));
    }

    #[test]
    fn written_yaml_reads_back_the_same() {
        let long = "word ".repeat(40);
        let json = json!({"s": ["off", "y", "0600", "1_000", "1e3", "", "~", "a: b", "a\nb\n", "$(x) #", long], "on": 1, "<<": 2});
        assert_eq!(read(&crate::source::to_yaml(&json)).unwrap()[0].to_json(), json);
    }
}
