//! What scripts answer with: one record a line, as the prelude's `emit` prints them.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Error;

#[derive(Default)]
pub struct Records(Vec<Record>);

struct Record {
    kind: String,
    name: String,
    data: Vec<u8>,
}

impl Records {
    pub fn parse(output: &[u8]) -> Result<Self, Error> {
        let record = |line: &str| {
            let mut fields = line.splitn(3, '\t');
            let (kind, data, name) = (fields.next()?, fields.next()?, fields.next()?);
            Some(Record { kind: kind.to_owned(), name: name.to_owned(), data: BASE64_STANDARD.decode(data).ok()? })
        };
        let records: Option<_> = String::from_utf8_lossy(output).lines().map(record).collect();
        records.map(Self).ok_or_else(|| Error::Garbled("a line is not a record".into()))
    }

    /// The line that `emit` prints.
    pub fn line(kind: &str, name: &str, data: impl AsRef<[u8]>) -> String {
        format!("{kind}\t{}\t{name}\n", BASE64_STANDARD.encode(data))
    }

    /// The name and data of each record of a kind, in order.
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.0.iter().filter(move |record| record.kind == kind).map(|record| (&*record.name, &*record.data))
    }

    pub fn named(&self, kind: &str, name: &str) -> Option<&[u8]> {
        self.0.iter().find(|record| record.kind == kind && record.name == name).map(|record| &*record.data)
    }

    /// The trimmed text of a nameless record, unless it is empty.
    pub fn text(&self, kind: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.named(kind, "")?).trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn lines(&self, kind: &str) -> Vec<String> {
        self.text(kind).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn parsed<T: FromStr>(&self, kind: &str) -> Option<T> {
        self.text(kind)?.parse().ok()
    }

    pub fn required<T: FromStr>(&self, kind: &str) -> Result<T, Error> {
        self.parsed(kind).ok_or_else(|| Error::Garbled(format!("`{kind}` is missing")))
    }
}
