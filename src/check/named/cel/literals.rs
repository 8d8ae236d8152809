//! Values that are written out in an expression, which the API server looks into as it compiles.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, LiteralValue};

use super::Fault;
use super::syntax::{name_in, text_in};
use super::types::Type;
use crate::catalog::go;
use crate::check::pattern;

const CHECKS_FORMATS_SINCE: u32 = 31;

pub fn check_argument(function: &str, call: &CallExpr, minor: u32) -> Result<(), Fault> {
    let [argument] = call.args.as_slice() else { return Ok(()) };
    let is_on_literal = call.target.as_deref().and_then(text_in).is_some();
    match (function, text_in(argument)) {
        ("duration", Some(text)) if go::parse_duration(text).is_none() => {
            Err(Fault::new("`duration` is given no duration", "write one such as `90m` or `24h`"))
        }
        ("matches", Some(text)) => match pattern::fault_in(text) {
            Some(why) => {
                Err(Fault::new(format!("the pattern of `matches` is refused: {why}"), "write it in RE2 syntax"))
            }
            None => Ok(()),
        },
        ("format", _) if minor >= CHECKS_FORMATS_SINCE && is_on_literal && lists_a_claim(argument) => Err(Fault::new(
            format!("from 1.{CHECKS_FORMATS_SINCE}, `format` takes no claim of no fixed type"),
            "put each claim in `string()`",
        )),
        _ => Ok(()),
    }
}

fn lists_a_claim(argument: &IdedExpr) -> bool {
    let Expr::List(list) = &argument.expr else { return false };
    list.elements.iter().any(|item| match &item.expr {
        Expr::Select(select) => !select.test && name_in(&select.operand) == Some("claims"),
        _ => false,
    })
}

/// For the two sides of `==` or `!=`, with their types.
pub fn check_null(sides: &[IdedExpr], types: &[Type]) -> Result<(), Fault> {
    let has_null = sides.iter().any(|side| matches!(side.expr, Expr::Literal(LiteralValue::Null)));
    match types.iter().find(|it| matches!(it, Type::Bool | Type::Number | Type::Text | Type::List(_) | Type::Map(_))) {
        Some(other) if has_null => {
            Err(Fault::new(format!("{other} cannot be compared with `null`"), "ask with `has()`, or for its `size()`"))
        }
        _ => Ok(()),
    }
}
