//! CEL expressions, as the API server compiles them when it starts.
//!
//! Only what its type checker surely refuses is a fault. A type that burgee cannot work out fits everywhere.

mod checker;
mod functions;
mod literals;
mod operators;
mod syntax;
mod types;

pub use self::checker::Read;
use self::checker::{Checker, Environment};
use self::types::{Object, Type};
use super::NamedFile;
use super::codes::{DUPLICATE_ENTRY, NEVER_MATCHES};
use super::values::{known, repeats};
use crate::finding::{Code, Finding, Severity};
use crate::source::Tree;

pub static INVALID_EXPRESSION: Code = Code {
    name: "invalid-expression",
    summary: "the API server cannot compile a CEL expression",
    details: "The API server exits if an expression in its authentication or authorization configuration does not \
              parse, names a variable, field or function that it lacks, or has the wrong type. A claim has no type \
              until a token comes, so a rule must compare it, and a loop needs `dyn()` around it.",
    example: "claimValidationRules:\n- expression: claims.email_verified\n",
};

/// What an expression is for, which decides its variable and its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    ClaimRule,
    /// Makes one string of the claims.
    Name,
    /// Makes a string or a list of strings of them.
    Names,
    UserRule,
    MatchCondition,
}

/// Why an expression is refused, and what to write instead.
pub struct Fault {
    reason: String,
    help: String,
}

impl Fault {
    fn new(reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self { reason: reason.into(), help: help.into() }
    }
}

/// The fields of its variable that the expression reads. `None` if it is unknown or refused.
pub fn check(file: &NamedFile, value: &Tree, purpose: Purpose, findings: &mut Vec<Finding>) -> Option<Vec<Read>> {
    let (text, at, minor) = (known(value)?, &value.origin, file.subject.minor());
    if syntax::is_too_large(text) {
        findings.push(INVALID_EXPRESSION.note(at, "this expression is too long or too deep for burgee to check"));
        return None;
    }
    let (variable, of_variable) = match purpose {
        Purpose::ClaimRule | Purpose::Name | Purpose::Names => ("claims", Type::Map(Box::new(Type::Claim))),
        Purpose::UserRule => ("user", Type::Object(Object::User)),
        Purpose::MatchCondition => ("request", Type::Object(Object::Request)),
    };
    let has_selectors = minor >= 31 && file.gate("AuthorizeWithSelectors") != Some(false);
    let mut checker = Checker::new(Environment { variable, of_variable, minor, has_selectors });
    let compiled = syntax::parse(text).and_then(|tree| checker.type_of(&tree));
    match compiled.and_then(|result| demand_bool(result, purpose)) {
        Ok(result) => {
            findings.extend(unusable_mapping(value, &result, purpose));
            Some(checker.reads)
        }
        Err(Fault { reason, help }) => {
            let severity = if minor > functions::NEWEST_MINOR { Severity::Warning } else { Severity::Error };
            let message = format!("{} cannot compile this expression: {reason}", file.subject.program());
            findings.push(INVALID_EXPRESSION.finding(severity, at, message).setting("expression").help(help));
            None
        }
    }
}

/// No list of rules takes the same `expression` twice.
pub fn unique(rules: &[Tree], findings: &mut Vec<Finding>) {
    for (first, again) in repeats(rules.iter().filter_map(|rule| rule.get("expression"))) {
        let finding = DUPLICATE_ENTRY.error(&again.origin, "this expression is in the list twice, which is refused");
        findings.push(finding.setting("expression").related(&first.origin, "first here").help("take one out"));
    }
}

fn demand_bool(result: Type, purpose: Purpose) -> Result<Type, Fault> {
    if matches!(purpose, Purpose::Name | Purpose::Names) || matches!(result, Type::Bool | Type::Unknown) {
        return Ok(result);
    }
    let help = match result {
        Type::Claim | Type::Dyn => "compare it, as in `== true`",
        Type::Optional(_) => "end it with `.hasValue()`, or compare `.orValue(…)`",
        _ => "compare it with something",
    };
    Err(Fault::new(format!("it must give a bool, and gives {result}"), help))
}

/// The result of a mapping is not looked at until a token comes.
fn unusable_mapping(value: &Tree, result: &Type, purpose: Purpose) -> Option<Finding> {
    let (fits, wanted) = match purpose {
        Purpose::Name => (result.fits(&Type::Text), "a string"),
        Purpose::Names => (result.fits(&Type::Text) || result.fits(&Type::texts()), "a string or a list of strings"),
        _ => return None,
    };
    if fits {
        return None;
    }
    let message = format!("this expression gives {result}, so the API server refuses each token of the issuer");
    let help = match result {
        Type::Optional(_) => "end it with `.orValue(…)`".to_owned(),
        _ => format!("make it give {wanted}"),
    };
    Some(NEVER_MATCHES.error(&value.origin, message).setting("expression").help(help))
}
