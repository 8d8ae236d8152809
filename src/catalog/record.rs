//! The text form of a catalog: a fact a line, with the minors that it holds for.
//!
//! After a header that names the program and says how each minor became known, a line has these
//! tab-separated columns: topic, name, minors (`1.20-1.25`, or `1.29-` up to the newest), evidence, and detail.

use std::collections::BTreeMap;
use std::fmt::Write;

use memchr::{memchr, memchr_iter};

use super::{Basis, Evidence, Facts, Minor, Program, Topic, Version};

const FORMAT: &str = "burgee-catalog\t1";

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub topic: Topic,
    pub name: &'static str,
    pub first: Minor,
    pub last: Minor,
    pub evidence: Evidence,
    /// Further columns, which depend on the topic.
    pub detail: &'static str,
}

/// A record's columns. Every run passes over thousands of lines and needs few, so no more of them is read yet.
#[derive(Clone, Copy)]
pub struct Line {
    pub topic: Topic,
    pub name: &'static str,
    minors: &'static str,
    evidence: &'static str,
    pub detail: &'static str,
}

impl Line {
    fn cut(text: &'static str) -> Option<Self> {
        let mut tabs = memchr_iter(b'\t', text.as_bytes());
        let mut start = 0;
        let mut column = || {
            let end = tabs.next()?;
            Some(&text[std::mem::replace(&mut start, end + 1)..end])
        };
        let (topic, name, minors, evidence) = (column()?, column()?, column()?, column()?);
        Some(Self { topic: Topic::named(topic)?, name, minors, evidence, detail: &text[start..] })
    }

    fn span(&self, newest: Minor) -> Option<(Minor, Minor)> {
        let (first, last) = cut(self.minors, b'-')?;
        Some((parse_minor(first)?, if last.is_empty() { newest } else { parse_minor(last)? }))
    }
}

#[derive(Debug)]
pub struct Table {
    pub program: Program,
    pub bases: Vec<(Minor, Basis)>,
    newest: Minor,
    /// The lines of the records: by topic, then name, then minor.
    body: &'static str,
}

impl Table {
    /// Reads only the header.
    pub fn parse(text: &'static str) -> Result<Self, String> {
        let (header, mut body) = first_line(text).unwrap_or_default();
        let header = header.strip_prefix(FORMAT).and_then(|rest| rest.strip_prefix('\t'));
        let program = header.and_then(Program::named).ok_or("it is not a catalog that this burgee can read")?;
        let mut bases = Vec::new();
        while let Some((line, rest)) = first_line(body).filter(|(line, _)| line.starts_with("minor\t")) {
            bases.push(parse_basis(line).ok_or_else(|| damaged(line))?);
            body = rest;
        }
        let (newest, _) = *bases.last().ok_or("it names no version")?;
        Ok(Self { program, bases, newest, body })
    }

    pub fn minors(&self) -> impl Iterator<Item = Minor> {
        self.bases.iter().map(|(minor, _)| *minor)
    }

    /// Leaves out a damaged line, which [`Self::records`] reports.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        lines(self.body).filter_map(Line::cut)
    }

    /// Those that hold for a minor, or else all.
    pub fn records(&self, minor: Option<Minor>) -> Result<Vec<Record>, String> {
        let mut records = Vec::new();
        for text in lines(self.body) {
            let line = Line::cut(text).ok_or_else(|| damaged(text))?;
            let (first, last) = line.span(self.newest).ok_or_else(|| damaged(text))?;
            if minor.is_none_or(|minor| (first..=last).contains(&minor)) {
                let Line { topic, name, detail, .. } = line;
                let evidence = Evidence::named(line.evidence).ok_or_else(|| damaged(text))?;
                records.push(Record { topic, name, first, last, evidence, detail });
            }
        }
        Ok(records)
    }
}

fn damaged(line: &str) -> String {
    format!("the line {line:?} is damaged")
}

/// As `str::lines`, whose slower search would be a tenth of a short run.
fn lines(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let line;
        (line, rest) = first_line(rest)?;
        Some(line)
    })
}

/// Also gives the text after it.
fn first_line(text: &str) -> Option<(&str, &str)> {
    let (line, rest) = match memchr(b'\n', text.as_bytes()) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None if text.is_empty() => return None,
        None => (text, ""),
    };
    Some((line.strip_suffix('\r').unwrap_or(line), rest))
}

/// As `str::split_once`, for a text that is too short for a search to pay.
fn cut(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

fn parse_minor(text: &str) -> Option<Minor> {
    let digit = |byte: u8| char::from(byte).to_digit(10);
    // Nearly all are of this form, which is quick to read.
    if let [major, b'.', tens, ones] = *text.as_bytes() {
        return Some(Minor(digit(major)?, digit(tens)? * 10 + digit(ones)?));
    }
    let (major, minor) = cut(text, b'.')?;
    Some(Minor(major.parse().ok()?, minor.parse().ok()?))
}

fn parse_basis(line: &str) -> Option<(Minor, Basis)> {
    let columns: Vec<&str> = line.split('\t').collect();
    let basis = match columns.get(2..)? {
        ["ran", version] => Basis::Ran(version.parse::<Version>().ok()?),
        ["learned", version] => Basis::Learned(version.parse::<Version>().ok()?),
        ["between"] => Basis::Between,
        ["ahead"] => Basis::Ahead,
        _ => return None,
    };
    Some((parse_minor(columns[1])?, basis))
}

/// One minor's facts, on their way into a catalog's text.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub basis: Basis,
    pub facts: BTreeMap<(Topic, String), (Evidence, String)>,
}

impl Snapshot {
    pub fn new(basis: Basis) -> Self {
        Self { basis, facts: BTreeMap::new() }
    }

    /// A copy of a minor's facts, to be changed.
    pub fn of(facts: &Facts, basis: Basis) -> Self {
        let copy = |record: &Record| ((record.topic, record.name.into()), (record.evidence, record.detail.into()));
        Self { basis, facts: facts.records.iter().map(copy).collect() }
    }

    pub fn add(&mut self, topic: Topic, name: &str, evidence: Evidence, detail: String) {
        self.facts.insert((topic, name.to_owned()), (evidence, detail));
    }
}

/// Writes a catalog. A fact that neighbouring minors share takes one line.
pub fn write(program: Program, snapshots: &BTreeMap<Minor, Snapshot>) -> String {
    let mut text = format!("{FORMAT}\t{program}\n");
    let mut spans: BTreeMap<_, Vec<(Minor, Minor, _)>> = BTreeMap::new();
    for (&minor, snapshot) in snapshots {
        let _ = match snapshot.basis {
            Basis::Ran(version) => writeln!(text, "minor\t{minor}\tran\t{version}"),
            Basis::Learned(version) => writeln!(text, "minor\t{minor}\tlearned\t{version}"),
            Basis::Between => writeln!(text, "minor\t{minor}\tbetween"),
            Basis::Ahead => writeln!(text, "minor\t{minor}\tahead"),
        };
        for (key, fact) in &snapshot.facts {
            let spans = spans.entry(key).or_default();
            match spans.last_mut() {
                Some((_, last, same)) if last.next() == minor && *same == fact => *last = minor,
                _ => spans.push((minor, minor, fact)),
            }
        }
    }
    let newest = snapshots.keys().last();
    for ((topic, name), spans) in spans {
        for (first, last, (evidence, detail)) in spans {
            let last = if Some(&last) == newest { String::new() } else { last.to_string() };
            let _ = writeln!(text, "{topic}\t{name}\t{first}-{last}\t{evidence}\t{detail}");
        }
    }
    text
}
