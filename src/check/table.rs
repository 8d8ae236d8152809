//! The rows of which rules' tables are made. A row holds for some minors, and only while its tests pass.

use super::chosen::is_chosen;
use super::subject::Subject;
use super::value::{Value, spelled};
use crate::source::Layer;

/// A question about one setting, named by flag or by JSON pointer.
#[derive(Clone, Copy)]
pub enum Test {
    /// Is not empty, zero or false.
    On(&'static str),
    Off(&'static str),
    /// Is given at all, with any value.
    Given(&'static str),
    /// Equals this or, as a list, holds it.
    Is(&'static str, &'static str),
    IsNot(&'static str, &'static str),
    /// Is a number above this one.
    Over(&'static str, u32),
    Gate(&'static str),
}

impl Test {
    pub fn name(self) -> &'static str {
        let (Self::On(name)
        | Self::Off(name)
        | Self::Given(name)
        | Self::Is(name, _)
        | Self::IsNot(name, _)
        | Self::Over(name, _)
        | Self::Gate(name)) = self;
        name
    }

    /// The answer and the value that gave it. `None` if that cannot be told.
    pub fn ask<'a>(self, subject: &Subject<'a>) -> Option<(bool, Value<'a>)> {
        let value = match self {
            Self::Gate(name) => subject.gate(name),
            _ => subject.value(self.name()),
        }?;
        let answer = match self {
            Self::On(_) | Self::Gate(_) => !value.is_zero(),
            Self::Off(_) => value.is_zero(),
            Self::Given(name) if name.starts_with('/') => value.origin.layer != Layer::Default,
            Self::Given(name) => subject.given(name).next().is_some(),
            Self::Is(_, item) => value.has(item),
            Self::IsNot(_, item) => !value.has(item),
            Self::Over(_, limit) => value.number()? > f64::from(limit),
        };
        Some((answer, value))
    }

    fn is_chosen(self, subject: &Subject) -> bool {
        match self {
            Self::Gate(_) => subject.gates.iter().any(|switch| is_chosen(switch.origin)),
            _ => subject.chosen.has(self.name()),
        }
    }

    pub fn passing<'a>(self, subject: &Subject<'a>) -> Option<Value<'a>> {
        self.ask(subject).and_then(|(answer, value)| answer.then_some(value))
    }

    pub fn failing<'a>(self, subject: &Subject<'a>) -> Option<Value<'a>> {
        self.ask(subject).and_then(|(answer, value)| (!answer).then_some(value))
    }

    /// What the test asks for, as a noun.
    pub fn describe(self, value: &Value) -> String {
        let name = if value.origin.layer == Layer::Default { spelled(self.name()) } else { value.name.clone() };
        match self {
            Self::On(_) if value.json.is_boolean() => format!("`{name}: true`"),
            Self::Off(_) if value.json.is_boolean() => format!("`{name}: false`"),
            Self::On(_) | Self::Given(_) => format!("`{name}`"),
            Self::Off(_) => format!("an empty `{name}`"),
            Self::Is(_, item) if value.json.is_array() => format!("`{item}` in `{name}`"),
            Self::Is(_, item) => format!("`{name}: {item}`"),
            Self::IsNot(_, item) => format!("a `{name}` other than `{item}`"),
            Self::Over(_, limit) => format!("a `{name}` above {limit}"),
            Self::Gate(_) => format!("the feature gate `{name}`"),
        }
    }
}

pub const ELECTS: &[Test] = &[Test::On("leader-elect")];

pub struct Row<A, B> {
    pub about: A,
    pub demand: B,
    tests: &'static [Test],
    since: u32,
    until: u32,
}

pub const fn row<A, B>(about: A, demand: B) -> Row<A, B> {
    Row { about, demand, tests: &[], since: 0, until: u32::MAX }
}

impl<A, B> Row<A, B> {
    pub const fn when(mut self, tests: &'static [Test]) -> Self {
        self.tests = tests;
        self
    }

    /// The first minor in which the row is known to hold.
    pub const fn since(mut self, minor: u32) -> Self {
        self.since = minor;
        self
    }

    /// The last minor in which the row is known to hold.
    pub const fn until(mut self, minor: u32) -> Self {
        self.until = minor;
        self
    }

    pub fn holds(&self, subject: &Subject) -> bool {
        (self.since..=self.until).contains(&subject.minor())
            && self.tests.iter().all(|test| test.passing(subject).is_some())
    }
}

/// The rows about two tests that hold for the subject.
pub fn holding<'t>(subject: &Subject, tables: &[&'t [Row<Test, Test>]]) -> Vec<&'t Row<Test, Test>> {
    let rows = tables.iter().copied().flatten();
    rows.filter(|row| (row.about.is_chosen(subject) || row.demand.is_chosen(subject)) && row.holds(subject)).collect()
}

/// For rows about a space-separated list of settings: each one's value, with what the row demands of it.
pub fn demands<'a, 't, B>(subject: &Subject<'a>, tables: &[&'t [Row<&'static str, B>]]) -> Vec<(Value<'a>, &'t B)> {
    demands_or(subject, tables, |_| false)
}

/// Also gives a value that nobody chose, where the demand itself rests on a chosen one.
pub fn demands_or<'a, 't, B>(
    subject: &Subject<'a>,
    tables: &[&'t [Row<&'static str, B>]],
    rests_on_chosen: impl Fn(&B) -> bool,
) -> Vec<(Value<'a>, &'t B)> {
    let mut found = Vec::new();
    for row in tables.iter().copied().flatten() {
        let takes_all = rests_on_chosen(&row.demand);
        let mut names =
            row.about.split_ascii_whitespace().filter(|name| takes_all || subject.chosen.has(name)).peekable();
        if names.peek().is_some() && row.holds(subject) {
            found.extend(names.flat_map(|name| subject.values(name)).map(|value| (value, &row.demand)));
        }
    }
    found
}
