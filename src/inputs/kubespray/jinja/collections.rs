//! Filters over lists and dictionaries. They keep each item's trace, and let an unknown item stay one item.

use std::collections::HashSet;

use super::{Args, Data, Fault, MAX_WEIGHT, Outcome, Scope, Text, Val, filters, operators, predicates};

/// Nothing if the filter is not one of these.
pub fn apply(scope: &dyn Scope, name: &str, input: &Val, args: &Args) -> Option<Outcome> {
    Some(match name {
        "list" => input.iterate().map(Val::list),
        "first" => edge(scope, input, 0),
        "last" => edge(scope, input, -1),
        "length" | "count" => length(input),
        "join" => join(input, args),
        "select" | "reject" => select(scope, input, None, args, name == "select"),
        "selectattr" | "rejectattr" => args
            .need(0, "attribute")
            .and_then(|attribute| select(scope, input, Some(attribute), &args.after(1), name == "selectattr")),
        "map" => map(scope, input, args),
        "flatten" if args.all().next().is_none() => input.iterate().map(|items| Val::list(flatten(&items))),
        "unique" if args.all().next().is_none() => input.iterate().map(|items| unique(items, true)),
        "union" | "intersect" | "difference" => args.need(0, "list").and_then(|other| sets(name, input, other)),
        "combine" => combine(input, args),
        "dict2items" if input.is_map() && args.all().next().is_none() => {
            Ok(Val::list(input.pairs().iter().map(|(key, value)| {
                Val::map([("key".into(), key.clone()), ("value".into(), value.clone())]).traced(key.trace.clone())
            })))
        }
        "items2dict" => items_to_dict(scope, input, args),
        _ => return None,
    })
}

fn edge(scope: &dyn Scope, input: &Val, index: i64) -> Outcome {
    operators::item(scope, &Val::list(input.iterate()?), &index.into())
}

fn length(input: &Val) -> Outcome {
    let items = input.iterate()?;
    let values = input.pairs().iter().map(|(_, value)| value);
    let unsure = items.iter().chain(values).find(|item| item.may_be_absent());
    Ok(unsure.and_then(Val::doubt).unwrap_or((items.len() as i64).into()))
}

fn join(input: &Val, args: &Args) -> Outcome {
    let (items, separator) = (input.iterate()?, args.get(0, "d").map(Val::to_string).unwrap_or_default());
    if args.get(1, "attribute").is_some() {
        return Err(Fault::unsupported("join by attribute"));
    }
    if separator.len().saturating_mul(items.len()) > MAX_WEIGHT {
        return Err(Fault::too_large());
    }
    let mut text = Text::default();
    for (index, item) in items.iter().enumerate() {
        text.push(if index == 0 { "" } else { &separator }, &input.trace);
        text.push_value(item.defined()?);
    }
    Ok(match &items[..] {
        [only] if only.is_unknown() => only.clone().existing(true),
        _ => text.into(),
    })
}

fn attribute(scope: &dyn Scope, item: &Val, path: &Val) -> Outcome {
    path.to_string().split('.').try_fold(item.clone(), |whole, key| {
        operators::item(scope, &whole, &key.parse::<i64>().map_or(key.into(), Val::from))
    })
}

fn select(scope: &dyn Scope, input: &Val, path: Option<&Val>, args: &Args, wanted: bool) -> Outcome {
    let mut kept = Vec::new();
    for item in input.iterate()? {
        let subject = path.map_or(Ok(item.clone()), |path| attribute(scope, &item, path))?;
        let verdict = match args.positional.first() {
            Some(test) => predicates::holds(&test.to_string(), &subject, &args.after(1))?,
            None => subject.defined()?.clone(),
        };
        match verdict.truth() {
            Some(holds) => kept.extend((holds == wanted).then_some(item)),
            // An unknown that is sure to exist, such as an address, is not empty.
            None if path.is_none() && args.positional.is_empty() && wanted => kept.push(item),
            None => kept.extend(verdict.doubt().map(|doubt| doubt.existing(false))),
        }
    }
    Ok(Val::list(kept))
}

fn map(scope: &dyn Scope, input: &Val, args: &Args) -> Outcome {
    let each = |item: &Val| match args.named("attribute") {
        _ if item.may_be_absent() => Ok(item.clone()),
        Some(path) => {
            let found = attribute(scope, item, path)?;
            Ok(if found.is_undefined() { args.named("default").cloned().unwrap_or(found) } else { found })
        }
        None => filters::apply(scope, &args.need(0, "filter")?.to_string(), item, &args.after(1)),
    };
    let (mut items, mut weight) = (Vec::new(), 0);
    for item in input.iterate()? {
        let mapped = scope.budget().nested(|| each(&item))?;
        weight += mapped.weight();
        if weight > MAX_WEIGHT {
            return Err(Fault::too_large());
        }
        items.push(mapped);
    }
    Ok(Val::list(items))
}

fn flatten(items: &[Val]) -> Vec<Val> {
    let each = |item: &Val| match &item.data {
        Data::List(_) => flatten(&item.iterate().unwrap_or_default()),
        Data::None => Vec::new(),
        // It may be a list of any length.
        Data::Unknown { .. } => vec![item.clone().existing(false)],
        _ => vec![item.clone()],
    };
    items.iter().flat_map(each).collect()
}

fn unique(items: Vec<Val>, fold_case: bool) -> Val {
    let mut seen = HashSet::new();
    let key =
        |item: &Val| if fold_case { item.to_json().to_string().to_lowercase() } else { item.to_json().to_string() };
    // An unknown may equal another item.
    let items = items.into_iter().map(|item| item.doubt().map_or(item, |doubt| doubt.existing(false)));
    Val::list(items.filter(|item| seen.insert(key(item))))
}

fn sets(name: &str, input: &Val, other: &Val) -> Outcome {
    let (mut items, others) = (input.iterate()?, other.iterate()?);
    if name == "union" {
        items.extend(others);
    } else if let Some(doubt) = input.doubt().or_else(|| other.doubt()) {
        return Ok(doubt);
    } else {
        let others: HashSet<String> = others.iter().map(|item| item.to_json().to_string()).collect();
        items.retain(|item| others.contains(&item.to_json().to_string()) == (name == "intersect"));
    }
    Ok(unique(items, false))
}

fn combine(input: &Val, args: &Args) -> Outcome {
    if args.named("list_merge").is_some_and(|mode| mode.as_str() != Some("replace")) {
        return Err(Fault::unsupported("combine with list_merge"));
    }
    let recursive = args.named("recursive").and_then(Val::truth) == Some(true);
    let mut combined = Val::map([]);
    for part in flatten(&[std::slice::from_ref(input), &args.positional].concat()) {
        if !part.defined()?.is_map() {
            return part
                .doubt()
                .ok_or_else(|| Fault::invalid(format!("`combine` cannot take {}", part.shape()), &part));
        }
        combined = merge(&combined, &part, recursive);
    }
    Ok(combined)
}

/// The keys of both dictionaries, with the second one's values winning.
pub fn merge(weaker: &Val, stronger: &Val, recursive: bool) -> Val {
    let merged = stronger.pairs().iter().map(|(key, value)| match weaker.get(&key.to_string()) {
        Some(old) if recursive && old.is_map() && value.is_map() => (key.clone(), merge(old, value, true)),
        _ => (key.clone(), value.clone()),
    });
    Val::map(weaker.pairs().iter().cloned().chain(merged)).traced(super::stronger(&stronger.trace, &weaker.trace))
}

fn items_to_dict(scope: &dyn Scope, input: &Val, args: &Args) -> Outcome {
    let field = |item: &Val, index, name, usual: &str| {
        operators::item(scope, item, args.get(index, name).unwrap_or(&usual.into()))
    };
    let mut pairs = Vec::new();
    for item in input.iterate()? {
        let key = field(&item, 0, "key_name", "key")?;
        if let Some(doubt) = key.defined()?.doubt() {
            return Ok(doubt);
        }
        pairs.push((key, field(&item, 1, "value_name", "value")?));
    }
    Ok(Val::map(pairs))
}
