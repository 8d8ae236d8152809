//! The settings in which anyone but kubeadm has a say. The rest draw no finding, so the tables' rows about them are skipped.

use foldhash::HashSet;

use crate::catalog::Facts;
use crate::model::{Setting, Settings};
use crate::source::{Layer, Origin, Tree};

pub struct Chosen<'a> {
    facts: &'static Facts,
    flags: HashSet<&'static str>,
    /// Keys at the top of the config file.
    fields: HashSet<&'a str>,
}

impl<'a> Chosen<'a> {
    pub fn of(settings: &'a Settings, facts: &'static Facts) -> Self {
        let given = settings.launch.args.iter().filter(|arg| is_chosen(&arg.origin)).map(|arg| &arg.name);
        let flags = given.chain(chosen_among(&settings.flags)).filter_map(|name| Some(facts.flag(name)?.name));
        let flags: HashSet<_> = flags.collect();
        let entries = settings.launch.config.iter().flat_map(Tree::entries);
        let in_file = entries.filter(|entry| is_chosen(&entry.origin) || holds_chosen(&entry.value));
        let pointers = chosen_among(&settings.config).map(String::as_str);
        let pointers = pointers.chain(flags.iter().filter_map(|flag| facts.notes(flag).field));
        let fields = in_file.map(|entry| &*entry.key).chain(pointers.map(top_key)).collect();
        Self { facts, flags, fields }
    }

    /// By a flag's name or a field's pointer; either finds the other.
    pub fn has(&self, name: &str) -> bool {
        if name.starts_with('/') {
            return self.fields.contains(top_key(name));
        }
        self.facts.flag(name).is_some_and(|flag| self.flags.contains(flag.name))
            || self.facts.notes(name).field.is_some_and(|pointer| self.has(pointer))
    }
}

pub fn is_chosen(origin: &Origin) -> bool {
    origin.layer > Layer::Kubeadm
}

fn holds_chosen(tree: &Tree) -> bool {
    is_chosen(&tree.origin) || tree.children().any(holds_chosen)
}

fn chosen_among<'a>(all: impl IntoIterator<Item = (&'a String, &'a Setting)>) -> impl Iterator<Item = &'a String> {
    all.into_iter().filter_map(|(name, setting)| {
        let parts = setting.parts.iter().map(|(_, origin)| origin);
        parts.chain([&setting.origin]).chain(&setting.unset).any(is_chosen).then_some(name)
    })
}

fn top_key(pointer: &str) -> &str {
    let keys = pointer.strip_prefix('/').unwrap_or_default();
    memchr::memchr(b'/', keys.as_bytes()).map_or(keys, |end| &keys[..end])
}
