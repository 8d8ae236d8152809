//! The kubelet's systemd unit: the command line that it makes, and where each word of that is written.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::kubeadm::{Arg, parse_words};
use crate::source::{Layer, Origin, unknown};

#[derive(Default)]
pub struct Unit {
    /// The `ExecStart` in force, with its variables not yet filled in.
    pub command: Vec<Word>,
    /// Each variable's definition in force. The text is its value, and the range covers its name too.
    pub variables: BTreeMap<String, Word>,
    pub environment_files: Vec<String>,
}

/// Text without its quotes, and the bytes of the file that it came from.
#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub path: String,
    pub range: Range<usize>,
}

impl Unit {
    /// `files` has the unit first. Of drop-ins that share a name, the last one counts.
    pub fn read<'a>(files: &[String], text_of: impl Fn(&str) -> Option<&'a str>) -> Self {
        let (drop_ins, units): (Vec<_>, Vec<_>) = files.iter().partition(|path| path.ends_with(".conf"));
        let drop_ins: BTreeMap<_, _> = drop_ins.into_iter().map(|path| (path.rsplit('/').next(), path)).collect();
        let mut unit = Self::default();
        for path in units.into_iter().chain(drop_ins.into_values()) {
            unit.read_unit_file(path, text_of(path).unwrap_or_default());
        }
        for path in &unit.environment_files {
            unit.variables.extend(assignments(path, text_of(path).unwrap_or_default()));
        }
        unit
    }

    fn read_unit_file(&mut self, path: &str, text: &str) {
        for (key, value) in statements(text) {
            let in_file = |(range, text): (Range<usize>, String)| Word {
                text,
                path: path.to_owned(),
                range: value.start + range.start..value.start + range.end,
            };
            let words: Vec<Word> = split(&text[value.clone()]).into_iter().map(in_file).collect();
            match key {
                "ExecStart" => self.command = words,
                "Environment" if words.is_empty() => self.variables.clear(),
                "Environment" => self.variables.extend(words.into_iter().filter_map(|word| {
                    let (name, value) = word.text.split_once('=')?;
                    Some((name.to_owned(), Word { text: value.to_owned(), ..word.clone() }))
                })),
                "EnvironmentFile" if words.is_empty() => self.environment_files.clear(),
                "EnvironmentFile" => self.environment_files.push(text[value].trim().trim_start_matches('-').into()),
                _ => {}
            }
        }
    }

    pub fn runs_kubelet_itself(&self) -> bool {
        self.command.first().is_some_and(|program| program.text.rsplit('/').next() == Some("kubelet"))
    }

    pub fn args(&self) -> Vec<Arg> {
        let words = self.command.iter().flat_map(|word| match word.variable() {
            Some(name) => self.variables.get(name).map(|value| self.words_of(value)).unwrap_or_default(),
            None => vec![self.fill_in(word)],
        });
        to_args(words)
    }

    /// The words that `$NAME` becomes.
    pub fn words_of(&self, variable: &Word) -> Vec<String> {
        split(&variable.text).into_iter().map(|(_, word)| self.mind_specifiers(word, variable)).collect()
    }

    /// A word of the command, with each `${NAME}` filled in.
    pub fn fill_in(&self, word: &Word) -> String {
        let (mut filled, mut rest) = (String::new(), &*word.text);
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            let (value, after) = match after.strip_prefix('{').and_then(|after| after.split_once('}')) {
                Some((name, after)) => (self.variables.get(name).map_or("", |variable| &variable.text), after),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            filled += value;
            rest = after;
        }
        self.mind_specifiers(filled + rest, word)
    }

    /// In a unit file `%%` is a percent sign, and `%H` and the like are systemd's to fill in.
    fn mind_specifiers(&self, text: String, source: &Word) -> String {
        match text.split_once('=') {
            _ if self.environment_files.contains(&source.path) => text,
            Some((flag, value)) if value.replace("%%", "").contains('%') => {
                format!("{flag}={}", unknown::mark("a systemd specifier"))
            }
            _ => text.replace("%%", "%"),
        }
    }
}

impl Word {
    /// The name in a word such as `$KUBELET_EXTRA_ARGS`, which systemd splits into several.
    pub fn variable(&self) -> Option<&str> {
        self.text.strip_prefix('$').filter(|name| is_name(name))
    }
}

pub fn to_args(words: impl IntoIterator<Item = String>) -> Vec<Arg> {
    parse_words(words.into_iter().map(|word| (word, Origin::of(Layer::Kubeadm))))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// Each key of a unit file, with the bytes of its value, which a backslash continues on the next line.
fn statements(text: &str) -> Vec<(&str, Range<usize>)> {
    let mut found: Vec<(&str, Range<usize>)> = Vec::new();
    let (mut start, mut continued) = (0, false);
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        if !is_comment(line) {
            match (found.last_mut(), line.split_once('=')) {
                (Some((_, value)), _) if continued => value.end = end,
                (_, Some((key, value))) => found.push((key.trim(), end - value.len()..end)),
                _ => {}
            }
            continued = line.trim_end().ends_with('\\');
        }
        start = end;
    }
    found
}

/// Splits at white space, minding quotes, backslashes, and the comment lines within a continued line.
pub fn split(text: &str) -> Vec<(Range<usize>, String)> {
    let mut words = Vec::new();
    let (mut word, mut quote): (Option<(usize, String)>, Option<char>) = (None, None);
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let start = at;
        at += c.len_utf8();
        let continues = c == '\\' && text[at..].lines().next().is_none_or(|rest| rest.trim().is_empty());
        if continues {
            let mut lines = text[at..].split_inclusive('\n');
            at += lines.next().map_or(0, str::len) + lines.take_while(|it| is_comment(it)).map(str::len).sum::<usize>();
        }
        let c = if continues { ' ' } else { c };
        if c.is_whitespace() && quote.is_none() {
            words.extend(word.take().map(|(from, text)| (from..start, text)));
            continue;
        }
        let (_, letters) = word.get_or_insert((start, String::new()));
        match c {
            '\\' => letters.extend(text[at..].chars().next().inspect(|escaped| at += escaped.len_utf8())),
            '"' | '\'' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => letters.push(c),
        }
    }
    words.extend(word.map(|(from, letters)| (from..text.len(), letters)));
    words
}

/// The variables of an environment file, whose quoting is much like a shell's.
fn assignments(path: &str, text: &str) -> Vec<(String, Word)> {
    let mut found = Vec::new();
    let mut start = 0;
    while let Some(line) = text[start..].split_inclusive('\n').next() {
        let (Some((name, _)), false) = (line.split_once('='), is_comment(line)) else {
            start += line.len();
            continue;
        };
        let from = start + name.len() + 1;
        let (value, length) = assigned_value(&text[from..]);
        if is_name(name.trim()) {
            found.push((name.trim().to_owned(), Word { text: value, path: path.into(), range: start..from + length }));
        }
        start = from + length;
    }
    found
}

/// A value and how many bytes it takes up. Quotes count only before the first bare character.
fn assigned_value(text: &str) -> (String, usize) {
    let (mut value, mut quote, mut bare) = (String::new(), None, false);
    let mut chars = text.char_indices();
    let mut end = text.len();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('"') | None, '\\') => match chars.next().map(|(_, escaped)| escaped) {
                Some('\n') | None => {}
                Some(escaped) if quote.is_none() || "\"\\`$".contains(escaped) => value.push(escaped),
                Some(other) => value.extend(['\\', other]),
            },
            (Some(_), _) => value.push(c),
            (None, '\n' | '\r') => {
                end = at;
                break;
            }
            (None, '"' | '\'') if !bare => quote = Some(c),
            (None, ' ' | '\t') if !bare => {}
            (None, _) => {
                bare = true;
                value.push(c);
            }
        }
    }
    (if bare { value.trim_end().to_owned() } else { value }, end)
}
