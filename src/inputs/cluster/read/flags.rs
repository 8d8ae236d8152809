//! Reads a written flag by its type: a scalar, a list or a mapping of strings.

use serde_json::Value as Json;

use super::{Store, shape};
use crate::catalog::{Facts, Flag, FlagType, Shape};
use crate::check::fields::WRONG_TYPE;
use crate::finding::Finding;
use crate::inputs::cluster::operator::{self, Written, operands, wrap};
use crate::source::{Entry, Origin, Tree};

type Read<T> = Result<T, Box<Finding>>;

/// The name that all spellings of a flag share.
pub fn flag_name(written: &str, facts: &Facts) -> String {
    let bare = written.trim_start_matches('-').replace('_', "-");
    let short = bare.parse().ok().and_then(|letter| facts.short_flag(letter));
    facts.flag(&bare).or(short).map_or(bare, |flag| flag.name.to_owned())
}

pub struct FlagReader<'a, 'b> {
    pub facts: &'static Facts,
    pub name: &'a str,
    pub at: &'a Origin,
    pub store: &'a mut Store<'b>,
}

impl FlagReader<'_, '_> {
    fn flag(&self) -> Option<&'static Flag> {
        self.facts.flag(self.name)
    }

    /// The value in the flag's shape, with its operators kept and each `$file` turned into a path.
    pub fn read(&mut self, value: &Tree) -> Read<Tree> {
        let shape = self.flag().map(Flag::shape);
        match Written::read(value)? {
            Written::Unset => Ok(value.clone()),
            Written::Replace(value) => Ok(wrap("$replace", self.read(value)?)),
            Written::Edit(_) if matches!(shape, Some(Shape::Scalar | Shape::Map)) => {
                Err(operator::not_a_list(self.name, self.at).into())
            }
            Written::Edit(edits) => {
                let edit = |edit: &Entry| Ok(Entry { value: self.list(operands(edit))?, ..edit.clone() });
                Ok(Tree::map(edits.into_iter().map(edit).collect::<Read<_>>()?, value.origin.clone()))
            }
            Written::Value(value) if value.is_null() => Ok(value.clone()),
            _ if value.is_map() && value.entry("$file").is_none() => match shape {
                Some(Shape::Map) | None => self.mapping(value),
                Some(_) => Err(self.wrong_type(self.at, "a mapping")),
            },
            _ => {
                let items = if value.is_list() { value.items() } else { std::slice::from_ref(value) };
                match (shape, value.is_list()) {
                    (Some(Shape::Scalar) | None, false) => self.scalar(value),
                    (Some(Shape::Scalar), true) => Err(self.wrong_type(self.at, "a list")),
                    (Some(Shape::List) | None, _) => self.list(items),
                    (Some(Shape::Map), _) => Ok(wrap("$replace", self.pairs(items)?)),
                }
            }
        }
    }

    fn scalar(&mut self, value: &Tree) -> Read<Tree> {
        let text = match Written::read(value)? {
            Written::File { path, secret } => {
                let notes = self.facts.notes(self.name);
                if self.flag().is_some() && notes.path.is_none_or(|path| path.is_written() || path.is_folder()) {
                    return Err(operator::not_a_path(self.name, self.at).into());
                }
                self.store.place(path, notes.secret_file.then_some(true).or(secret))?
            }
            _ => value.text().ok_or_else(|| self.wrong_type(&value.origin, value.shape()))?.to_owned(),
        };
        let takes_bools = self.flag().is_some_and(|flag| matches!(flag.kind, FlagType::Bool));
        Ok(Tree::string(if takes_bools { go_bool(text) } else { text }, value.origin.clone()))
    }

    /// Each item is read as the component would read it, so `a,b` is two items wherever commas separate.
    fn list(&mut self, written: &[Tree]) -> Read<Tree> {
        let mut items = Vec::new();
        for item in written {
            let item = self.scalar(item)?;
            match self.parse(&item)? {
                Json::Array(parts) => items.extend(parts.iter().map(|part| Tree::from_json(part, &item.origin))),
                _ => items.push(item),
            }
        }
        Ok(Tree::list(items, self.at.clone()))
    }

    /// A map flag written as on a command line: `a=1,b=2`.
    fn pairs(&mut self, written: &[Tree]) -> Read<Tree> {
        let mut map = Tree::map(Vec::new(), self.at.clone());
        for item in written {
            let item = self.scalar(item)?;
            for (key, value) in self.parse(&item)?.as_object().into_iter().flatten() {
                *map.slot(key, &item.origin) = Tree::from_json(value, &item.origin);
            }
        }
        Ok(map)
    }

    fn mapping(&mut self, written: &Tree) -> Read<Tree> {
        let gates = self.flag().is_some_and(|flag| matches!(flag.kind, FlagType::Gates | FlagType::ComponentGates));
        let entry = |entry: &Entry| {
            let value = match (Written::read(&entry.value)?, entry.value.text()) {
                (Written::Unset, _) => entry.value.clone(),
                (_, Some(text)) if gates => Tree::string(go_bool(text.to_owned()), entry.origin.clone()),
                (_, Some(text)) => Tree::string(text, entry.origin.clone()),
                (_, None) => return Err(shape::wrong_shape(entry, "a single value").into()),
            };
            Ok(Entry { value, ..entry.clone() })
        };
        Ok(Tree::map(written.entries().iter().map(entry).collect::<Read<_>>()?, self.at.clone()))
    }

    fn parse(&self, item: &Tree) -> Read<Json> {
        let text = item.text().unwrap_or_default();
        self.flag()
            .unwrap_or(&Flag::UNKNOWN)
            .parse(text)
            .map_err(|_| self.wrong_type(&item.origin, &format!("`{text}`")))
    }

    /// Turns what `read` gave into the value of the config field that the flag equals.
    pub fn to_field(&self, value: &Tree) -> Read<Tree> {
        let (Some(flag), false) = (self.flag(), value.is_null()) else { return Ok(value.clone()) };
        let convert = |tree: &Tree| {
            let shown = tree.text().map_or_else(|| format!("`{}`", tree.to_json()), |text| format!("`{text}`"));
            let json =
                self.facts.flag_to_field(flag, &tree.to_json()).map_err(|_| self.wrong_type(&tree.origin, &shown))?;
            let mut field = Tree::from_json(&json, &tree.origin);
            if field.is_list() && field.items().len() == tree.items().len() {
                field
                    .items_mut()
                    .iter_mut()
                    .zip(tree.items())
                    .for_each(|(item, from)| item.origin = from.origin.clone());
            }
            Read::Ok(field)
        };
        let each_entry = |convert: &dyn Fn(&Entry) -> Read<Tree>| {
            let entries = value.entries().iter().map(|entry| Ok(Entry { value: convert(entry)?, ..entry.clone() }));
            Ok(Tree::map(entries.collect::<Read<_>>()?, value.origin.clone()))
        };
        match Written::read(value)? {
            Written::Unset => Ok(value.clone()),
            Written::Replace(value) => Ok(wrap("$replace", self.to_field(value)?)),
            Written::Edit(_) => each_entry(&|edit| convert(&edit.value)),
            _ if value.is_map() => each_entry(&|pair| match pair.value.text() {
                Some(_) => Ok(convert(&Tree::map(vec![pair.clone()], pair.origin.clone()))?.entries()[0].value.clone()),
                None => Ok(pair.value.clone()),
            }),
            _ => convert(value),
        }
    }

    fn wrong_type(&self, at: &Origin, found: &str) -> Box<Finding> {
        let expected = self.flag().map_or("a single value", |flag| flag.kind.expected());
        let finding = WRONG_TYPE.error(at, format!("`{}` cannot be {found}", self.name));
        finding.setting(self.name).help(format!("write {expected}")).into()
    }
}

/// Respells YAML's `off` and `yes`, which Go does not take. Any other text is kept.
fn go_bool(text: String) -> String {
    match (crate::catalog::go::parse_bool(&text), shape::read_bool(&text)) {
        (None, Some(value)) => value.to_string(),
        _ => text,
    }
}
