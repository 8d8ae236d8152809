//! What no tool can extract about a flag or field. It is kept by hand, in `notes.txt`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::{Component, Program};
use crate::source::words;

type ByName = foldhash::HashMap<&'static str, Notes>;

words! {
    /// What the program does with the path in a setting.
    PathUse {
        ReadsFile = "reads-file",
        ReadsFolder = "reads-folder",
        WritesFile = "writes-file",
        WritesFolder = "writes-folder",
    }
}

impl PathUse {
    pub fn is_written(self) -> bool {
        matches!(self, Self::WritesFile | Self::WritesFolder)
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::ReadsFolder | Self::WritesFolder)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    /// The value names a file or folder. `Facts::paths` picks the paths out of a flag's value.
    pub path: Option<PathUse>,
    /// The JSON pointer of the config field that this flag equals. `Facts::field_of` also minds the version.
    pub field: Option<&'static str>,
    /// The flag has no effect once `--config` is given.
    pub ignored_with_config: bool,
    /// An empty list stands for a built-in one, so there is nothing to add to or remove from.
    pub implicit_list: bool,
    /// The order of the items matters.
    pub ordered: bool,
    /// The Kubernetes minor (or etcd's) from which the flag is accepted and does nothing.
    pub inert_since: Option<u32>,
    /// The value is itself a secret.
    pub secret: bool,
    /// The file that the value names holds a secret.
    pub secret_file: bool,
    /// What to do once the setting is gone, as a hint: "use `…`".
    pub replacement: Option<&'static str>,
    /// The replacement is the scheduler's `profiles`, which each input keeps in its own place.
    pub replaced_by_profiles: bool,
}

/// The notes on a flag (by its catalog name) or a config field (by JSON pointer), in any version.
/// kubeadm's fields are named as in `/ClusterConfiguration/useHyperKubeImage`.
pub fn notes(program: impl Into<Program>, name: &str) -> &'static Notes {
    static NONE: OnceLock<Notes> = OnceLock::new();
    all_notes(program.into()).get(name).unwrap_or_else(|| NONE.get_or_init(Notes::default))
}

/// Every flag and field that has notes.
pub fn noted_names(program: Program) -> impl Iterator<Item = &'static str> {
    BTreeSet::from_iter(all_notes(program).keys().copied()).into_iter()
}

fn all_notes(program: Program) -> &'static ByName {
    static ALL: OnceLock<BTreeMap<Program, ByName>> = OnceLock::new();
    &ALL.get_or_init(|| parse(include_str!("notes.txt")).expect("a test parses the notes"))[&program]
}

fn parse(text: &'static str) -> Option<BTreeMap<Program, ByName>> {
    let mut all: BTreeMap<_, _> = Program::all_and_named_files().map(|program| (program, ByName::default())).collect();
    let mut programs = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            programs = heading.strip_suffix(']')?.split(' ').map(Program::named).collect::<Option<_>>()?;
            continue;
        }
        let (line, replacement) = line.split_once(" -> ").map_or((line, None), |(line, hint)| (line, Some(hint)));
        for program in &programs {
            let mut words = line.split_ascii_whitespace();
            let notes = all.get_mut(program)?.entry(words.next()?).or_default();
            notes.replacement = replacement.or(notes.replacement);
            words.try_for_each(|word| notes.mark(word))?;
        }
    }
    for component in Component::ALL {
        share_with_fields(all.get_mut(&component.into())?);
    }
    Some(all)
}

impl Notes {
    fn mark(&mut self, word: &'static str) -> Option<()> {
        match word {
            "ignored-with-config" => self.ignored_with_config = true,
            "implicit-list" => self.implicit_list = true,
            "ordered" => self.ordered = true,
            "replaced-by-profiles" => self.replaced_by_profiles = true,
            "secret" => self.secret = true,
            "secret-file" => self.secret_file = true,
            _ if word.starts_with('/') => self.field = Some(word),
            _ => match word.strip_prefix("inert-since=") {
                Some(minor) => self.inert_since = Some(minor.split_once('.')?.1.parse().ok()?),
                None => self.path = Some(PathUse::named(word)?),
            },
        }
        Some(())
    }
}

/// What holds of a flag's value holds of the field that it equals.
fn share_with_fields(all: &mut ByName) {
    let of_field =
        |notes: &Notes| Notes { field: None, ignored_with_config: false, replacement: None, ..notes.clone() };
    // In order of name, since several flags may equal one field.
    let shared: BTreeMap<_, _> =
        all.iter().filter_map(|(&flag, notes)| Some((flag, (notes.field?, of_field(notes))))).collect();
    for (pointer, notes) in shared.into_values() {
        let own = all.entry(pointer).or_default();
        *own = Notes { replacement: own.replacement, ..notes };
    }
}
