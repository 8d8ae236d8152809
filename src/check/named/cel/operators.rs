//! The types that CEL's operators take and give.

use cel::common::ast::operators::{
    ADD, CONDITIONAL, DIVIDE, EQUALS, GREATER, GREATER_EQUALS, IN, INDEX, LESS, LESS_EQUALS, LOGICAL_AND, LOGICAL_NOT,
    LOGICAL_OR, MODULO, MULTIPLY, NEGATE, NOT_EQUALS, OPT_INDEX, SUBSTRACT,
};

use super::Fault;
use super::types::Type;

/// The parser names an operator by its form, as in `_+_`, `!_` and `@in`.
pub fn is_operator(name: &str) -> bool {
    name.contains(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c))
}

pub fn apply(operator: &str, operands: &[Type]) -> Result<Type, Fault> {
    if let Some(result) = result_of(operator, operands) {
        return Ok(result);
    }
    let sign = operator.replace(['_', '@'], "");
    let given: Vec<String> = operands.iter().map(Type::to_string).collect();
    let help = match operands {
        [Type::Optional(_), ..] => "take the value out with `.orValue(…)`",
        [Type::List(_), Type::Text] | [Type::Text, Type::List(_)] => "to look in a list, write `item in list`",
        _ => "give it values of the types that it takes",
    };
    Err(Fault::new(format!("`{sign}` cannot be applied to {}", given.join(" and ")), help))
}

/// `None` if the operands do not fit.
fn result_of(operator: &str, operands: &[Type]) -> Option<Type> {
    let all_fit = |wanted: Type| operands.iter().all(|operand| operand.fits(&wanted));
    let (fits, result) = match (operator, operands) {
        (LOGICAL_AND | LOGICAL_OR | LOGICAL_NOT, _) => (all_fit(Type::Bool), Type::Bool),
        (EQUALS | NOT_EQUALS | LESS | LESS_EQUALS | GREATER | GREATER_EQUALS, [a, b]) => (a.fits(b), Type::Bool),
        (IN, [item, Type::List(listed)]) => (item.fits(listed), Type::Bool),
        (IN, [_, whole]) => (whole.is_open() || matches!(whole, Type::Map(_)), Type::Bool),
        (CONDITIONAL, [condition, a, b]) => (condition.fits(&Type::Bool) && a.fits(b), a.or(b)),
        (ADD, [a, b]) => (a.fits(b), sum(operands)),
        (SUBSTRACT | MULTIPLY | DIVIDE | MODULO | NEGATE, _) => (all_fit(Type::Number), sum(operands)),
        (INDEX, [whole, key]) => return item_of(whole, key),
        (OPT_INDEX, [whole, key]) => {
            return Some(match item_of(whole, key)? {
                _ if whole.is_open() || matches!(whole, Type::Optional(_)) => Type::Unknown,
                item => item.optional(),
            });
        }
        _ => (true, Type::Unknown),
    };
    fits.then_some(result)
}

/// An operand of a fixed type picks the overload.
fn sum(operands: &[Type]) -> Type {
    match operands.iter().find(|operand| !operand.is_open()) {
        Some(Type::List(_)) => Type::Unknown.in_list(),
        Some(fixed) => fixed.clone(),
        None if operands.contains(&Type::Unknown) => Type::Unknown,
        None => Type::Dyn,
    }
}

fn item_of(whole: &Type, key: &Type) -> Option<Type> {
    match whole {
        Type::Unknown => Some(Type::Unknown),
        Type::Dyn | Type::Claim => Some(Type::Dyn),
        Type::List(item) if key.fits(&Type::Number) => Some(Type::clone(item)),
        Type::Map(value) => Some(Type::clone(value)),
        Type::Optional(inner) if inner.is_open() => Some(Type::Unknown),
        Type::Optional(inner) => item_of(inner, key).map(Type::optional),
        _ => None,
    }
}
