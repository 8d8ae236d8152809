//! Jinja's and Ansible's tests, as in `x is defined`.

use fancy_regex::{Regex, RegexBuilder};
use minijinja::machinery::ast::CompareOpKind;

use super::{Args, Data, Fault, Outcome, Val, operators};

const MAX_BACKTRACKS: usize = 100_000;

/// A boolean, or an unknown.
pub fn holds(name: &str, value: &Val, args: &Args) -> Outcome {
    let name = name.trim_start_matches("ansible.builtin.");
    let answer = |holds: bool| Ok(Val::from(holds).traced(value.trace.clone()));
    if matches!(name, "defined" | "undefined") && !value.may_be_absent() {
        return answer(value.is_undefined() == (name == "undefined"));
    }
    if let Some(op) = comparison(name) {
        return operators::compare(&op, value, args.need(0, "other")?);
    }
    if value.is_unknown() {
        return Ok(value.clone().existing(true));
    }
    match name {
        "none" => answer(matches!(value.data, Data::None)),
        "boolean" => answer(matches!(value.data, Data::Bool(_))),
        "true" | "false" => answer(matches!(value.data, Data::Bool(is) if is == (name == "true"))),
        "integer" => answer(matches!(value.data, Data::Int(_))),
        "number" => answer(value.as_float().is_some()),
        "string" => answer(value.as_str().is_some()),
        "mapping" => answer(value.is_map()),
        "iterable" | "sequence" => answer(value.is_list() || value.is_map() || value.as_str().is_some()),
        "contains" => operators::compare(&CompareOpKind::In, args.need(0, "item")?, value),
        _ if let Some(doubt) = value.defined()?.doubt().or_else(|| args.all().find_map(Val::doubt)) => Ok(doubt),
        "truthy" | "falsy" if args.all().next().is_none() => answer(value.truth() == Some(name == "truthy")),
        "even" | "odd" if let Some(number) = value.as_int() => answer((number % 2 == 0) == (name == "even")),
        "divisibleby" if let Some(rest) = remainder(value, args.need(0, "num")?) => answer(rest == 0),
        "match" | "search" | "regex" => {
            let pattern = args.need(0, "pattern")?.to_string();
            let pattern = if name == "match" { format!(r"\A(?:{pattern})") } else { pattern };
            answer(regex(&pattern, args)?.is_match(&value.to_string()).map_err(regex_fault)?)
        }
        "version" | "version_compare" => {
            let operator = args.get(1, "operator").map_or("eq".to_owned(), Val::to_string);
            let op = comparison(&operator).ok_or_else(|| Fault::unsupported("this version operator"))?;
            let order = version_parts(value)?.cmp(&version_parts(args.need(0, "version")?.defined()?)?);
            answer(operators::compare(&op, &Val::from(order as i64), &Val::from(0))?.truth() == Some(true))
        }
        _ => Ok(Fault::unsupported(&format!("the test {name}")).into_unknown()),
    }
}

fn remainder(value: &Val, divisor: &Val) -> Option<i64> {
    value.as_int()?.checked_rem(divisor.as_int()?)
}

fn comparison(name: &str) -> Option<CompareOpKind> {
    Some(match name {
        "==" | "=" | "eq" | "equalto" => CompareOpKind::Eq,
        "!=" | "<>" | "ne" => CompareOpKind::Ne,
        "<" | "lt" | "lessthan" => CompareOpKind::Lt,
        "<=" | "le" => CompareOpKind::Lte,
        ">" | "gt" | "greaterthan" => CompareOpKind::Gt,
        ">=" | "ge" => CompareOpKind::Gte,
        "in" => CompareOpKind::In,
        _ => return None,
    })
}

/// The numbers of a dotted version. As in Ansible, 1.31 is before 1.31.0.
fn version_parts(version: &Val) -> Outcome<Vec<u64>> {
    let parts: Result<_, _> = version.to_string().trim_start_matches('v').split('.').map(str::parse).collect();
    parts.map_err(|_| Fault::unsupported("a version that is not only numbers"))
}

pub fn regex(pattern: &str, args: &Args) -> Outcome<Regex> {
    let flag = |name, letter| if args.named(name).and_then(Val::truth) == Some(true) { letter } else { "" };
    let pattern = format!("{}{}{pattern}", flag("ignorecase", "(?i)"), flag("multiline", "(?m)"));
    RegexBuilder::new(&pattern).backtrack_limit(MAX_BACKTRACKS).build().map_err(regex_fault)
}

pub fn regex_fault(_: fancy_regex::Error) -> Fault {
    Fault::unsupported("this regular expression")
}
