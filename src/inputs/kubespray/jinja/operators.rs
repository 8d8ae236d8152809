//! Python's operators, indexing and slices.

use std::cmp::Ordering;

use minijinja::machinery::ast::{BinOpKind, CompareOpKind};

use super::{Data, Fault, MAX_WEIGHT, Outcome, Scope, Text, Val, stronger};

pub fn binary(op: &BinOpKind, left: &Val, right: &Val) -> Outcome {
    let comparison = match op {
        BinOpKind::Eq => CompareOpKind::Eq,
        BinOpKind::Ne => CompareOpKind::Ne,
        BinOpKind::Lt => CompareOpKind::Lt,
        BinOpKind::Lte => CompareOpKind::Lte,
        BinOpKind::Gt => CompareOpKind::Gt,
        BinOpKind::Gte => CompareOpKind::Gte,
        BinOpKind::In => CompareOpKind::In,
        _ => return Ok(arithmetic(op, left.defined()?, right.defined()?)?.traced(stronger(&left.trace, &right.trace))),
    };
    compare(&comparison, left, right)
}

fn arithmetic(op: &BinOpKind, left: &Val, right: &Val) -> Outcome {
    let textual = |value: &Val| value.as_str().is_some() || value.is_unknown();
    let joins_text = textual(left) && textual(right) && !(left.is_unknown() && right.is_unknown());
    match op {
        BinOpKind::Concat | BinOpKind::Add if joins_text || matches!(op, BinOpKind::Concat) => {
            let mut text = Text::default();
            text.push_value(left);
            text.push_value(right);
            Ok(text.into())
        }
        BinOpKind::Add if left.is_list() && right.is_list() => {
            Ok(Val::list([left.iterate()?, right.iterate()?].concat()))
        }
        _ if let Some(doubt) = left.doubt().or_else(|| right.doubt()) => Ok(doubt),
        BinOpKind::Mul if let (Some(text), Some(times)) = (left.as_str(), right.as_int()) => {
            let times = usize::try_from(times).unwrap_or(0);
            if text.len().saturating_mul(times) > MAX_WEIGHT {
                return Err(Fault::too_large());
            }
            Ok(text.repeat(times).as_str().into())
        }
        _ if let (Some(a), Some(b)) = (left.as_float(), right.as_float()) => {
            let whole = if matches!(op, BinOpKind::Div) { None } else { left.as_int().zip(right.as_int()) };
            let result = match whole {
                Some((a, b)) => whole_numbers(op, a, b).map(Val::from),
                None => Some(fractions(op, a, b)).filter(|result| result.is_finite()).map(|n| Data::Float(n).into()),
            };
            result.ok_or_else(|| Fault::unsupported("arithmetic that overflows or divides by zero"))
        }
        BinOpKind::Mul | BinOpKind::Rem => Err(Fault::unsupported("this use of an operator")),
        _ => Err(mismatch(left, right)),
    }
}

fn mismatch(left: &Val, right: &Val) -> Fault {
    let blamed = left.clone().traced(stronger(&left.trace, &right.trace));
    Fault::invalid(format!("an operator cannot take {} and {}", left.shape(), right.shape()), &blamed)
}

fn whole_numbers(op: &BinOpKind, a: i64, b: i64) -> Option<i64> {
    // Python rounds a quotient down, where Rust rounds it towards zero.
    let floor = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    match op {
        BinOpKind::Add => a.checked_add(b),
        BinOpKind::Sub => a.checked_sub(b),
        BinOpKind::Mul => a.checked_mul(b),
        BinOpKind::FloorDiv => floor(),
        BinOpKind::Rem => a.checked_sub(floor()?.checked_mul(b)?),
        _ => a.checked_pow(b.try_into().ok()?),
    }
}

fn fractions(op: &BinOpKind, a: f64, b: f64) -> f64 {
    match op {
        BinOpKind::Add => a + b,
        BinOpKind::Sub => a - b,
        BinOpKind::Mul => a * b,
        BinOpKind::Div => a / b,
        BinOpKind::FloorDiv => (a / b).floor(),
        BinOpKind::Rem => a - (a / b).floor() * b,
        _ => a.powf(b),
    }
}

pub fn compare(op: &CompareOpKind, left: &Val, right: &Val) -> Outcome {
    let trace = stronger(&left.defined()?.trace, &right.defined()?.trace);
    if let CompareOpKind::In | CompareOpKind::NotIn = op {
        let found = contains(right, left)?;
        let wanted = matches!(op, CompareOpKind::In);
        return Ok(found.truth().map_or(found, |found| Val::from(found == wanted).traced(trace)));
    }
    if let Some(doubt) = left.doubt().or_else(|| right.doubt()) {
        return Ok(doubt);
    }
    let holds = match op {
        CompareOpKind::Eq => left.equals(right),
        CompareOpKind::Ne => !left.equals(right),
        CompareOpKind::Lt => order(left, right)?.is_lt(),
        CompareOpKind::Lte => order(left, right)?.is_le(),
        CompareOpKind::Gt => order(left, right)?.is_gt(),
        _ => order(left, right)?.is_ge(),
    };
    Ok(Val::from(holds).traced(trace))
}

fn order(left: &Val, right: &Val) -> Outcome<Ordering> {
    match (left.as_float().zip(right.as_float()), left.as_str().zip(right.as_str())) {
        (Some((a, b)), _) => Ok(a.total_cmp(&b)),
        (_, Some((a, b))) => Ok(a.cmp(b)),
        _ if left.is_list() && right.is_list() => Err(Fault::unsupported("the order of lists")),
        _ => Err(mismatch(left, right)),
    }
}

fn contains(whole: &Val, part: &Val) -> Outcome {
    if let Some(doubt) = part.doubt().or_else(|| if whole.is_list() || whole.is_map() { None } else { whole.doubt() }) {
        return Ok(doubt);
    }
    if let Some(text) = whole.as_str() {
        return Ok(text.contains(part.as_str().ok_or_else(|| mismatch(part, whole))?).into());
    }
    if let Some(value) = whole.get(&part.to_string()).filter(|value| value.may_be_absent()) {
        return Ok(value.clone().existing(true));
    }
    let items = whole.iterate()?;
    let found = items.iter().any(|item| item.equals(part));
    Ok(if found { true.into() } else { items.iter().find_map(Val::doubt).unwrap_or(false.into()) })
}

/// `whole[key]` and `whole.key`.
pub fn item(scope: &dyn Scope, whole: &Val, key: &Val) -> Outcome {
    if whole.is_undefined() {
        return Ok(whole.clone());
    }
    if let Some(doubt) = key.defined()?.doubt() {
        return Ok(doubt.existing(false));
    }
    let found = match &whole.data {
        Data::HostVars(Some(host)) => return scope.host_variable(host, &key.to_string()),
        Data::HostVars(None) => {
            key.as_str().filter(|host| scope.has_host(host)).map(|host| Data::HostVars(Some(host.into())).into())
        }
        Data::Map(pairs) => pairs.iter().find(|(name, _)| name.equals(key)).map(|(_, value)| value.clone()),
        Data::List(items) if !items.iter().any(Val::may_be_absent) => nth(items, key),
        _ if let Some(doubt) = whole.doubt() => return Ok(doubt.existing(false)),
        Data::Text(_) if key.as_int().is_some() => nth(&whole.iterate()?, key),
        _ => None,
    };
    Ok(match found {
        Some(value) if value.trace.is_some() => value,
        Some(value) => value.traced(whole.trace.clone()),
        None => {
            let message = if whole.is_map() {
                format!("a dictionary has no key `{key}`")
            } else {
                format!("a dictionary is needed where there is {}", whole.shape())
            };
            Val::undefined(message).traced(whole.trace.clone())
        }
    })
}

fn nth(items: &[Val], index: &Val) -> Option<Val> {
    let index = index.as_int()?;
    items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?).cloned()
}

pub fn slice(whole: &Val, start: Option<Val>, stop: Option<Val>) -> Outcome {
    if let Some(doubt) = [Some(whole), start.as_ref(), stop.as_ref()].into_iter().flatten().find_map(Val::doubt) {
        return Ok(doubt);
    }
    let items = whole.iterate()?;
    let length = items.len() as i64;
    let bound = |bound: Option<Val>, otherwise| {
        let index = bound.and_then(|bound| bound.as_int()).unwrap_or(otherwise);
        (if index < 0 { index + length } else { index }).clamp(0, length) as usize
    };
    let start = bound(start, 0);
    let kept = &items[start..bound(stop, length).max(start)];
    let sliced = match whole.data {
        Data::Text(_) => kept.iter().map(Val::to_string).collect::<String>().as_str().into(),
        _ => Val::list(kept.iter().cloned()),
    };
    Ok(sliced.traced(whole.trace.clone()))
}
