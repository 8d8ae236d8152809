//! The variables of a ClusterClass's patches, and the few conditions on them that are sure without Go's templates.

use super::layout::Class;
use super::objects::Object;
use crate::catalog::Version;
use crate::inputs::wrapper::is_unknown;
use crate::source::Tree;

pub struct Variables<'a> {
    pub class: &'a Class<'a>,
    pub cluster: Option<&'a Object>,
    pub version: Version,
}

pub enum Variable<'a> {
    Set(&'a Tree),
    Unset,
    Unknown,
}

impl<'a> Variables<'a> {
    /// By a name such as `audit.enabled`.
    pub fn get(&self, path: &str) -> Variable<'a> {
        let Some(cluster) = self.cluster else { return Variable::Unknown };
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        if path == "builtin.cluster.name" {
            return cluster.tree.at("/metadata/name").map_or(Variable::Unknown, Variable::Set);
        }
        let named = |list: &'a [Tree]| list.iter().find(|item| item.text_at("/name") == Some(name));
        let overrides = self.class.entry.map_or(&[][..], |entry| entry.items_at("/variables/overrides"));
        let given = named(overrides).or(named(cluster.tree.items_at("/spec/topology/variables")));
        let Some(definition) = named(self.class.object.tree.items_at("/spec/variables")) else {
            return Variable::Unknown;
        };
        let Some(value) = given.and_then(|it| it.at("/value")).or(definition.at("/schema/openAPIV3Schema/default"))
        else {
            return Variable::Unset;
        };
        // A field that is left out may have a default of its own.
        match rest.split('.').filter(|key| !key.is_empty()).try_fold(value, |value, key| value.get(key)) {
            Some(value) if !is_unknown(value) => Variable::Set(value),
            _ => Variable::Unknown,
        }
    }

    /// Whether a patch applies, by its `enabledIf` as it stands in the file.
    pub fn enables(&self, condition: &str) -> Option<bool> {
        let plain = condition
            .trim()
            .trim_matches('"')
            .replace("{{-", " ")
            .replace("-}}", " ")
            .replace(['{', '}', '\\', '\''], " ");
        let plain = plain.replace("\"\"", " EMPTY ").replace('"', " ");
        let words: Vec<&str> = plain.split_whitespace().collect();
        match words[..] {
            ["true"] => Some(true),
            ["false"] => Some(false),
            ["if", ref test @ .., "true", "end"] => self.passes(test, true),
            ref test => self.passes(test, false),
        }
    }

    /// `is_tested` says that an `if` looks at the value, which takes any that is not empty.
    fn passes(&self, test: &[&str], is_tested: bool) -> Option<bool> {
        match *test {
            [name] => match self.get(name.strip_prefix('.')?) {
                Variable::Set(value) if is_tested && value.to_json().is_string() => Some(value.text() != Some("")),
                Variable::Set(value) => value.to_json().as_bool(),
                Variable::Unset => Some(false),
                Variable::Unknown => None,
            },
            [sign @ ("eq" | "ne"), name, "EMPTY"] => match self.get(name.strip_prefix('.')?) {
                Variable::Set(value) => Some(value.text()?.is_empty() == (sign == "eq")),
                _ => None,
            },
            ["semverCompare", ref range @ .., of] if of.starts_with(".builtin.") && of.ends_with(".version") => {
                self.is_within(&range.concat())
            }
            _ => None,
        }
    }

    fn is_within(&self, range: &str) -> Option<bool> {
        let number = range.trim_start_matches(['<', '>', '=']);
        if number.contains(['<', '>', '=', ',', '|']) {
            return None;
        }
        let bound = number.parse::<Version>().ok()?;
        match &range[..range.len() - number.len()] {
            "<" => Some(self.version < bound),
            ">=" => Some(self.version >= bound),
            _ => None,
        }
    }
}
