//! Reads `sysctl.d`, `modules-load.d` and `modprobe.d` as a boot does.

use std::collections::BTreeMap;
use std::fmt;

use fancy_regex::Regex;

use crate::model::cluster::Sysctl;

const GLOB: [char; 3] = ['*', '?', '['];
/// Two names of one setting.
const TWINS: [[&str; 2]; 2] = [
    ["net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding"],
    ["net.nf_conntrack_max", "net.netfilter.nf_conntrack_max"],
];

/// One that is no comment. It is shown as `PATH:NUMBER`.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub path: String,
    pub number: usize,
    pub(super) text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// It may be a glob.
    pub key: String,
    pub value: String,
    pub line: Line,
    /// A line `-KEY` only keeps globs, and earlier lines, from setting the key.
    is_exclusion: bool,
}

/// What is left of some lines once later ones have replaced earlier ones, in the order in which it is written.
#[derive(Clone, Debug, Default)]
pub struct BootSysctls(Vec<Assignment>);

impl Line {
    /// From what `grep -HnZ` prints.
    pub(super) fn from_grep(printed: &str) -> Option<Self> {
        let (path, rest) = printed.split_once('\0')?;
        let (number, text) = rest.split_once(':')?;
        Some(Self { path: path.to_owned(), number: number.parse().ok()?, text: text.trim().to_owned() })
    }

    pub(super) fn all(path: &str, content: &str) -> Vec<Self> {
        let lines = (1..).zip(content.lines().map(str::trim)).filter(|(_, text)| !text.starts_with(['#', ';']));
        lines.map(|(number, text)| Self { path: path.to_owned(), number, text: text.to_owned() }).collect()
    }

    pub(super) fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    pub(super) fn module(&self) -> Option<String> {
        self.text.split_whitespace().next().map(|name| name.replace('-', "_"))
    }

    pub(super) fn barred_module(&self) -> Option<String> {
        match self.text.split_whitespace().collect::<Vec<_>>()[..] {
            ["blacklist", name, ..] => Some(name.replace('-', "_")),
            ["install", name, program] if ["true", "false"].contains(&file_name(program)) => {
                Some(name.replace('-', "_"))
            }
            _ => None,
        }
    }

    fn assignment(&self) -> Option<Assignment> {
        let dashed = self.text.strip_prefix('-');
        let (key, value) = match dashed.unwrap_or(&self.text).split_once('=') {
            Some((key, value)) => (key, Some(value)),
            None => (dashed?, None),
        };
        Some(Assignment {
            key: Sysctl::key(key.trim()),
            value: Sysctl::words(value.unwrap_or_default()),
            line: self.clone(),
            is_exclusion: value.is_none(),
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.number)
    }
}

impl BootSysctls {
    pub(super) fn of(lines: &[Line]) -> Self {
        let mut all = Vec::<Assignment>::new();
        for new in lines.iter().filter_map(Line::assignment) {
            match all.iter().position(|old| old.key == new.key) {
                // A line that repeats a value does not move it.
                Some(at) if all[at].value == new.value && all[at].is_exclusion == new.is_exclusion => all[at] = new,
                Some(at) => {
                    all.remove(at);
                    all.push(new);
                }
                None => all.push(new),
            }
        }
        Self(all)
    }

    /// The line that has the last word on a sysctl, under any of its names.
    pub fn get(&self, key: &str) -> Option<&Assignment> {
        let twins = TWINS.into_iter().filter(|pair| pair.contains(&key)).flatten();
        let last = twins.map(|name| self.position(name)).chain([self.position(key)]).flatten().max()?;
        Some(&self.0[last])
    }

    /// The line `-KEY` that takes the earlier lines for a key back.
    pub fn exclusion(&self, key: &str) -> Option<&Line> {
        self.0.iter().find(|it| it.key == key && it.is_exclusion).map(|it| &it.line)
    }

    /// A glob passes over each key that has a line of its own, wherever that stands.
    fn position(&self, key: &str) -> Option<usize> {
        match self.0.iter().position(|it| it.key == key) {
            Some(at) if self.0[at].is_exclusion => None,
            Some(at) => Some(at),
            None => self.0.iter().rposition(|it| !it.is_exclusion && matches(&it.key, key)),
        }
    }

    /// Without globs, secrets, and what would lead out of `/proc/sys`.
    pub(super) fn by_key(self) -> BTreeMap<String, String> {
        let is_plain = |it: &Assignment| {
            let is_inside = Sysctl::path(&it.key).split('/').all(|part| !["", ".", ".."].contains(&part));
            let is_secret = it.key.ends_with("_key") || it.key.ends_with("_secret");
            is_inside
                && !is_secret
                && !it.is_exclusion
                && !it.key.contains(GLOB)
                && !it.key.contains(char::is_whitespace)
        };
        self.0.into_iter().filter(is_plain).map(|it| (it.key, it.value)).collect()
    }
}

/// The lines of the files in folders of this name, in the order of the files' names. Of several files with one name,
/// only the first in `files` counts, even if it is empty.
pub(super) fn in_order(folder: &str, files: &[&str], lines: &[Line]) -> Vec<Line> {
    let mut by_name = BTreeMap::new();
    for &path in files.iter().filter(|path| path.rsplit('/').nth(1) == Some(folder)) {
        by_name.entry(file_name(path)).or_insert(path);
    }
    by_name.into_values().flat_map(|path| lines.iter().filter(move |line| line.path == path)).cloned().collect()
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// A wildcard stays within one part of a key.
fn matches(glob: &str, key: &str) -> bool {
    let start = glob.split(['*', '?', '[', '{']).next().unwrap_or_default();
    if !glob.contains(GLOB) || !key.starts_with(start) {
        return false;
    }
    let (mut pattern, mut in_set, mut braces) = (String::new(), false, 0);
    for c in glob.replace("[!", "[^").chars() {
        match c {
            '[' | ']' => {
                in_set = c == '[';
                pattern.push(c);
            }
            _ if in_set => pattern.push(c),
            '*' => pattern.push_str("[^.]*"),
            '?' => pattern.push_str("[^.]"),
            '{' => {
                braces += 1;
                pattern.push('(');
            }
            '}' if braces > 0 => {
                braces -= 1;
                pattern.push(')');
            }
            ',' if braces > 0 => pattern.push('|'),
            _ => pattern.push_str(&fancy_regex::escape(&c.to_string())),
        }
    }
    Regex::new(&format!("^{pattern}$")).is_ok_and(|regex| regex.is_match(key).unwrap_or(false))
}
