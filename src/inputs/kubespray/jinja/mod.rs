//! Evaluates Jinja as Ansible does, keeping two things that a template engine drops: which variable each
//! stretch of output came from, and whether it rests on something that cannot be known offline.
//!
//! minijinja parses the text and supplies the plain filters. Its own evaluator has no third truth value, so
//! an unknown in a condition would silently pick a branch; the syntax tree is walked here instead.

mod collections;
mod expression;
mod filters;
mod methods;
mod network;
mod operators;
mod predicates;
mod python;
mod statement;
mod text;
mod value;

use std::cell::Cell;
use std::rc::Rc;

pub use collections::merge;
pub use python::literal;
pub use statement::{Template, TemplateText, evaluate_condition, evaluate_text};
pub use text::{Span, Text};
pub use value::{Data, Trace, Val, is_written, stronger};

/// How deep expressions and the variables that they name may nest.
const MAX_NESTING: usize = 150;
/// The longest text of a variable that is parsed. It also bounds the depth of a chain such as `1 + 1 + …`.
const MAX_SOURCE_BYTES: usize = 16 << 10;
/// The largest value, in bytes of text plus items.
const MAX_WEIGHT: usize = 4 << 20;

/// The variables that a template sees.
pub trait Scope {
    fn variable(&self, name: &str) -> Outcome;

    /// `hostvars[host][name]`.
    fn host_variable(&self, host: &str, name: &str) -> Outcome;

    fn has_host(&self, host: &str) -> bool;

    /// Told of text that Jinja accepts where its author cannot have meant text.
    fn misread(&self, value: &Val, how: Misreading);

    fn budget(&self) -> &Budget;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Misreading {
    /// `"false"` in a condition.
    AsTrue,
    /// In a loop or a `join`, which take it letter by letter.
    AsList,
}

pub type Outcome<T = Val> = Result<T, Fault>;

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: Rc<str>,
    /// The variable to blame.
    pub trace: Trace,
    /// The variable that is not defined, if that is the fault.
    pub missing: Option<Rc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Ansible stops too, unless `default` or `defined` catches it.
    Undefined,
    /// Ansible stops too.
    Invalid,
    /// A variable is defined in terms of itself, at which Ansible stops too.
    Circular,
    /// minijinja cannot parse the text. Jinja very likely cannot either.
    Syntax,
    /// Ansible has a value, but it cannot be worked out here.
    Unknowable,
    Limit,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<Rc<str>>, trace: &Trace) -> Self {
        Self { kind, message: message.into(), trace: trace.clone(), missing: None }
    }

    pub fn not_defined(name: &str) -> Self {
        let fault = Self::new(FaultKind::Undefined, format!("`{name}` is not defined"), &None);
        Self { missing: Some(name.into()), ..fault }
    }

    fn invalid(message: impl Into<Rc<str>>, value: &Val) -> Self {
        Self::new(FaultKind::Invalid, message, &value.trace)
    }

    fn needs(wanted: &str, value: &Val) -> Self {
        Self::invalid(format!("{wanted} is needed where there is {}", value.shape()), value)
    }

    fn unsupported(what: &str) -> Self {
        Self::new(FaultKind::Unknowable, format!("burgee does not evaluate {what}"), &None)
    }

    fn too_large() -> Self {
        Self::new(FaultKind::Limit, format!("a value grows past {} MiB", MAX_WEIGHT >> 20), &None)
    }

    /// What stands in for the value.
    pub fn into_unknown(self) -> Val {
        Val::unknown(&self.message).traced(self.trace)
    }

    /// A value that has this fault once it is used.
    pub fn into_undefined(self) -> Val {
        let trace = self.trace.clone();
        Val::from(Data::Undefined(Rc::new(self))).traced(trace)
    }
}

/// Bounds the work of one inventory, so that no template can hang the command.
pub struct Budget {
    steps: Cell<usize>,
    nesting: Cell<usize>,
}

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self { steps: Cell::new(steps), nesting: Cell::new(0) }
    }

    fn spend(&self, steps: usize) -> Outcome<()> {
        self.steps.update(|left| left.saturating_sub(steps));
        if self.steps.get() == 0 {
            return Err(Fault::new(FaultKind::Limit, "the templates take too many steps", &None));
        }
        Ok(())
    }

    /// Runs one step, one level deeper.
    pub fn nested<T>(&self, step: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        self.spend(1)?;
        if self.nesting.get() >= MAX_NESTING {
            let message = format!("expressions and variables nest more than {MAX_NESTING} deep");
            return Err(Fault::new(FaultKind::Limit, message, &None));
        }
        self.nesting.update(|depth| depth + 1);
        let outcome = step();
        self.nesting.update(|depth| depth - 1);
        outcome
    }
}

/// The arguments of a filter, test, method or function.
#[derive(Default)]
struct Args {
    positional: Vec<Val>,
    named: Vec<(String, Val)>,
}

impl Args {
    fn get(&self, index: usize, name: &str) -> Option<&Val> {
        self.positional.get(index).or_else(|| self.named(name))
    }

    fn named(&self, name: &str) -> Option<&Val> {
        self.named.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    fn need(&self, index: usize, name: &str) -> Outcome<&Val> {
        self.get(index, name).ok_or_else(|| Fault::unsupported(&format!("a call without its {name}")))
    }

    /// The one positional argument, if it is text.
    fn only_text(&self) -> Option<&str> {
        if let [only] = &self.positional[..] { only.as_str() } else { None }
    }

    fn is_set(&self, index: usize, name: &str) -> bool {
        self.get(index, name).and_then(Val::truth) == Some(true)
    }

    fn all(&self) -> impl Iterator<Item = &Val> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// What is left for an inner filter or test.
    fn after(&self, taken: usize) -> Self {
        Self { positional: self.positional.iter().skip(taken).cloned().collect(), named: self.named.clone() }
    }
}
