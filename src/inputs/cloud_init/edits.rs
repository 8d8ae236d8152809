//! A node's own values often get into its files by `sed`, in the place of a word such as `NODE_IP`.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::finding::Finding;
use crate::inputs::template::TEMPLATE;
use crate::model::{Content, HostFile, HostFiles};
use crate::source::{Derived, Layer, Origin, Source, unknown};

const MAX_STAND_INS: usize = 32;

/// The words that a `sed` command anywhere in the text replaces, and those that are plainly left for one.
pub fn stand_ins(text: &str) -> BTreeSet<&str> {
    let mut words = BTreeSet::new();
    let mut is_continued = false;
    for line in text.lines() {
        let runs_sed = is_continued || line.contains("sed ") || line.contains("sed,");
        if runs_sed {
            words.extend(
                patterns(line)
                    .flat_map(|pattern| pattern.split([':', '/', '=', '^', '$']))
                    .filter(|word| is_stand_in(word)),
            );
        }
        let names = line.split(|it: char| !it.is_ascii_alphanumeric() && !"_@".contains(it));
        words.extend(names.filter(|name| asks_to_be_replaced(name) && is_stand_in(name)));
        is_continued = runs_sed && line.trim_end().ends_with('\\');
    }
    words.into_iter().take(MAX_STAND_INS).collect()
}

/// What each `s/PATTERN/` of a line looks for.
fn patterns(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '"', '\'', ';']).filter_map(|word| {
        let rest = word.strip_prefix('s')?;
        let delimiter = rest.chars().next().filter(|it| "/|#@,!:".contains(*it))?;
        Some(rest[1..].split_once(delimiter)?.0)
    })
}

fn asks_to_be_replaced(word: &str) -> bool {
    let is_framed = ["__", "@"].iter().any(|frame| word.starts_with(frame) && word.ends_with(frame));
    is_framed || word.contains("REPLACE") || word.contains("PLACEHOLDER")
}

/// Any other word may be part of a real value. The names of flags and fields have no `_`.
fn is_stand_in(word: &str) -> bool {
    let is_sign = |it: char| "_<>@%".contains(it);
    let is_framed = word.starts_with(is_sign) && word.ends_with(is_sign);
    word.len() > 3
        && word.contains(|it: char| it.is_ascii_alphabetic())
        && word.chars().all(|it| it.is_ascii_alphanumeric() || is_sign(it) || it == '-')
        && (is_framed || word.contains('_') || !word.contains(|it: char| it.is_ascii_lowercase()))
}

/// The text with each of these words as an unknown value.
fn apply(source: &Arc<Source>, stand_ins: &BTreeSet<&str>) -> Arc<Source> {
    let text = source.text();
    let mut found: Vec<_> = stand_ins.iter().flat_map(|word| text.match_indices(*word)).collect();
    if found.is_empty() {
        return Arc::clone(source);
    }
    found.sort_by_key(|(start, word)| (*start, std::cmp::Reverse(word.len())));
    let (mut derived, mut at) = (Derived::default(), 0);
    for (start, word) in found {
        if start >= at {
            derived.copy(source, at..start);
            at = start + word.len();
            let number = 1 + stand_ins.iter().take_while(|other| **other != word).count();
            derived.put(&unknown::mark(&format!("value {number} that a command puts in")), &source.place(start..at));
        }
    }
    derived.copy(source, at..text.len());
    derived.finish(&source.place(0..0))
}

/// Says so, if a file as it is written has such a word.
pub(super) fn note(file: &HostFile, stand_ins: &BTreeSet<&str>) -> Option<Finding> {
    let Content::Text(source) = &file.content else { return None };
    let (start, length) = stand_ins.iter().filter_map(|word| Some((source.text().find(*word)?, word.len()))).min()?;
    let at = Origin::at(Layer::Cluster, source.place(start..start + length));
    let finding = TEMPLATE.note(&at, "this word is taken for a placeholder that a command fills in on the node");
    Some(finding.help("if none does, write the value itself"))
}

pub(super) fn apply_to_files(files: &HostFiles, stand_ins: &BTreeSet<&str>) -> HostFiles {
    let edited = |file: &HostFile| match &file.content {
        Content::Text(source) => HostFile { content: Content::Text(apply(source, stand_ins)), ..file.clone() },
        _ => file.clone(),
    };
    files.iter().map(|(path, file)| (path.to_owned(), edited(file))).collect()
}
