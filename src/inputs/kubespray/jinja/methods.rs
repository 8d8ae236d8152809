//! Python's methods on text and dictionaries, and Ansible's functions.

use super::{Args, Data, Fault, MAX_WEIGHT, Outcome, Scope, Val, filters, operators};

pub fn function(scope: &dyn Scope, name: &str, args: &Args) -> Outcome {
    match name {
        "lookup" | "query" | "q" => {
            let plugin = args.need(0, "plugin")?.to_string();
            let plugin = plugin.trim_start_matches("ansible.builtin.");
            match &args.positional[1.min(args.positional.len())..] {
                [variable] if plugin == "vars" && name == "lookup" => {
                    let value = variable.doubt().map_or_else(|| scope.variable(&variable.to_string()), Ok)?;
                    Ok(if value.is_undefined() { args.named("default").cloned().unwrap_or(value) } else { value })
                }
                _ => Ok(Val::unknown(&format!("it comes from the {plugin} lookup"))),
            }
        }
        "undef" => Ok(Val::undefined("a required variable is not set")),
        _ if let Some(doubt) = args.all().find_map(Val::doubt) => Ok(doubt),
        "dict" => {
            let listed = args.positional.first().map(Val::items).unwrap_or_default().iter();
            let listed = listed.filter_map(|pair| Some((pair.items().first()?.clone(), pair.items().get(1)?.clone())));
            let given = args.positional.first().map(Val::pairs).unwrap_or_default().iter().cloned();
            Ok(Val::map(
                listed.chain(given).chain(args.named.iter().map(|(key, value)| (key.as_str().into(), value.clone()))),
            ))
        }
        "range" => match args.positional.iter().map(Val::as_int).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[stop]) => range(scope, 0, stop),
            Some(&[start, stop]) => range(scope, start, stop),
            _ => Err(Fault::unsupported("this range")),
        },
        _ => Err(Fault::unsupported(&format!("the function {name}"))),
    }
}

fn range(scope: &dyn Scope, start: i64, stop: i64) -> Outcome {
    let length = usize::try_from(stop.saturating_sub(start)).unwrap_or(0);
    if length > MAX_WEIGHT / size_of::<Val>() {
        return Err(Fault::too_large());
    }
    scope.budget().spend(length)?;
    Ok(Val::list((start..stop).map(Val::from)))
}

pub fn method(scope: &dyn Scope, receiver: &Val, name: &str, args: &Args) -> Outcome {
    let pairs = receiver.defined()?.pairs().iter().cloned();
    let result = match (&receiver.data, name) {
        (Data::Unknown { .. }, _) => return Ok(receiver.clone().existing(true)),
        (Data::Map(_), "items") => Val::list(pairs.map(|(key, value)| Val::list([key, value]))),
        (Data::Map(_), "keys") => Val::list(pairs.map(|(key, _)| key)),
        (Data::Map(_), "values") => Val::list(pairs.map(|(_, value)| value)),
        (Data::Map(_) | Data::HostVars(_), "get") => {
            let found = operators::item(scope, receiver, args.need(0, "key")?)?;
            let otherwise = || args.positional.get(1).cloned().unwrap_or(Data::None.into());
            return Ok(if found.is_undefined() { otherwise() } else { found.existing(true) });
        }
        (Data::Text(_), "split" | "lower" | "upper" | "replace") => return filters::apply(scope, name, receiver, args),
        (Data::Text(_), "strip") => return filters::apply(scope, "trim", receiver, args),
        (Data::Text(_), "join") => {
            let separator = Args { positional: vec![receiver.clone()], named: Vec::new() };
            return filters::apply(scope, "join", args.need(0, "list")?, &separator);
        }
        (Data::Text(_), _) if let Some(doubt) = receiver.doubt().or_else(|| args.all().find_map(Val::doubt)) => doubt,
        (Data::Text(text), "startswith") if let Some(affix) = args.only_text() => {
            text.as_str().starts_with(affix).into()
        }
        (Data::Text(text), "endswith") if let Some(affix) = args.only_text() => text.as_str().ends_with(affix).into(),
        (Data::List(_), "index") if receiver.doubt().is_none() => {
            let wanted = args.need(0, "item")?;
            let index = receiver.items().iter().position(|item| item.equals(wanted));
            Val::from(index.ok_or_else(|| Fault::unsupported("the index of an absent item"))? as i64)
        }
        (Data::HostVars(_), _) => return Err(Fault::unsupported("hostvars as a whole")),
        (_, "items" | "keys" | "values") => return Err(Fault::needs("a dictionary", receiver)),
        (_, "split") => return Err(Fault::needs("text", receiver)),
        _ => return Err(Fault::unsupported(&format!("the method {name}"))),
    };
    Ok(result.traced(receiver.trace.clone()))
}
