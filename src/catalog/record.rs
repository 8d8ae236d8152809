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

#[derive(Debug)]
pub struct Table {
    pub program: Program,
    pub bases: Vec<(Minor, Basis)>,
    /// By topic, then name, then minor.
    pub records: Vec<Record>,
}

impl Table {
    pub fn parse(text: &'static str) -> Result<Self, String> {
        let mut lines = lines(text).peekable();
        let header = lines.next().and_then(|line| line.strip_prefix(FORMAT)?.strip_prefix('\t'));
        let program = header.and_then(Program::named).ok_or("it is not a catalog that this burgee can read")?;
        let damaged = |line: &str| format!("the line {line:?} is damaged");
        let mut bases = Vec::new();
        while let Some(line) = lines.next_if(|line| line.starts_with("minor\t")) {
            bases.push(parse_basis(line).ok_or_else(|| damaged(line))?);
        }
        let (newest, _) = *bases.last().ok_or("it names no version")?;
        let mut records = Vec::with_capacity(memchr_iter(b'\n', text.as_bytes()).count());
        for line in lines {
            records.push(parse_record(line, newest).ok_or_else(|| damaged(line))?);
        }
        Ok(Self { program, bases, records })
    }

    pub fn minors(&self) -> impl Iterator<Item = Minor> {
        self.bases.iter().map(|(minor, _)| *minor)
    }
}

/// As `str::lines`, whose slower search would be a tenth of a short run.
fn lines(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let line;
        (line, rest) = cut_long(rest, b'\n').or((!rest.is_empty()).then_some((rest, "")))?;
        Some(line.strip_suffix('\r').unwrap_or(line))
    })
}

fn cut_long(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = memchr(separator, text.as_bytes())?;
    Some((&text[..at], &text[at + 1..]))
}

/// Every run reads thousands of lines, most of whose columns are too short for a search to pay.
fn cut(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

fn parse_minor(text: &str) -> Option<Minor> {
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

fn parse_record(line: &'static str, newest: Minor) -> Option<Record> {
    let (topic, rest) = cut(line, b'\t')?;
    let (name, rest) = cut_long(rest, b'\t')?;
    let (first, rest) = cut(rest, b'-')?;
    let (last, rest) = cut(rest, b'\t')?;
    let (evidence, detail) = cut(rest, b'\t')?;
    let (first, last) = (parse_minor(first)?, if last.is_empty() { newest } else { parse_minor(last)? });
    Some(Record { topic: Topic::named(topic)?, name, first, last, evidence: Evidence::named(evidence)?, detail })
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
