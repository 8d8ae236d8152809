//! Jinja's and Ansible's filters.

use std::sync::LazyLock;

use fancy_regex::Expander;
use minijinja::Environment;
use minijinja::value::{Kwargs, Value};

use super::predicates::{regex, regex_fault};
use super::{Args, Data, Fault, MAX_WEIGHT, Outcome, Scope, Text, Val, collections, network, operators, stronger};

/// minijinja's filters that agree with Jinja's, and that take the input as text.
const ON_TEXT: [&str; 6] = ["lower", "upper", "capitalize", "title", "trim", "format"];
/// Likewise, on any value.
const ON_VALUES: [&str; 8] = ["abs", "min", "max", "sum", "sort", "reverse", "dictsort", "zip"];
/// Compiling a pattern costs about as much as this many steps.
const REGEX_STEPS: usize = 200;

pub fn apply(scope: &dyn Scope, name: &str, input: &Val, args: &Args) -> Outcome {
    let name = ["ansible.builtin.", "ansible.utils.", "ansible.netcommon."]
        .iter()
        .fold(name, |name, collection| name.trim_start_matches(collection));
    match name {
        "default" | "d" => return Ok(default(input, args)),
        "ternary" => return ternary(input.defined()?, args),
        "mandatory" => return input.defined().cloned(),
        "extract" => return extract(scope, input, args),
        _ if input.defined()?.is_unknown() => return Ok(input.clone().existing(true)),
        "indent" if input.is_list() || input.is_map() => return Err(Fault::needs("text", input)),
        _ => {}
    }
    args.all().try_for_each(|arg| arg.defined().map(drop))?;
    let result = match collections::apply(scope, name, input, args).or_else(|| serialise(name, input, args).map(Ok)) {
        Some(result) => result?,
        None if let Some(doubt) = input.doubt().or_else(|| args.all().find_map(Val::doubt)) => doubt,
        None => on_known(scope, name, input, args)?,
    };
    let trace = args.all().fold(stronger(&result.trace, &input.trace), |best, arg| stronger(&best, &arg.trace));
    Ok(result.traced(trace))
}

fn default(input: &Val, args: &Args) -> Val {
    let fallback = || args.get(0, "default_value").cloned().unwrap_or("".into());
    match input.truth() {
        _ if input.is_undefined() => fallback(),
        Some(false) if args.is_set(1, "boolean") => fallback(),
        _ => input.clone().existing(true),
    }
}

fn ternary(input: &Val, args: &Args) -> Outcome {
    let (yes, no) = (args.need(0, "true_val")?.clone(), args.need(1, "false_val")?.clone());
    let chosen = match (input.truth(), args.get(2, "none_val")) {
        (_, Some(for_none)) if matches!(input.data, Data::None) => for_none.clone(),
        (Some(true), _) => yes,
        (Some(false), _) => no,
        (None, _) => return Ok(yes.either(no, &input.doubt().unwrap_or_else(|| input.clone()))),
    };
    let trace = stronger(&chosen.trace, &input.trace);
    Ok(chosen.traced(trace))
}

fn extract(scope: &dyn Scope, key: &Val, args: &Args) -> Outcome {
    let more =
        args.get(1, "morekeys").map(|more| if more.is_list() { more.items() } else { std::slice::from_ref(more) });
    let mut keys = std::iter::once(key).chain(more.unwrap_or_default());
    keys.try_fold(args.need(0, "container")?.clone(), |whole, key| operators::item(scope, &whole, key))
}

/// Filters that only lay a value out, so that an unknown part of it stays that part.
fn serialise(name: &str, input: &Val, args: &Args) -> Option<Val> {
    let mut text = Text::default();
    match name {
        "string" => text.push_value(input),
        "to_json" if args.all().next().is_none() => text.push_json(input),
        "to_yaml" | "to_nice_yaml" => text.push_yaml(input),
        "indent" if args.get(2, "blank").is_none() => {
            text.push_value(input);
            let width = args.get(0, "width").map_or(Some(4), Val::as_int).and_then(|width| u8::try_from(width).ok())?;
            text = text.indented(width.into(), args.is_set(1, "first"));
        }
        "split" if args.only_text() == Some(",") => {
            let parts = input.as_str()?.split(',').map(|part| Val::from(part).traced(input.trace.clone()));
            return Some(Val::list(parts));
        }
        // Kubespray turns `Gate=value` into a line of YAML in this way, and the gate's name is known.
        "replace" if args.positional.len() == 2 && args.positional[0].as_str() == Some("=") => {
            let replacement = args.positional[1].as_str().filter(|text| text.len() <= 2)?;
            return Some(input.as_str()?.replace('=', replacement).as_str().into());
        }
        _ => return None,
    }
    Some(text.into())
}

fn on_known(scope: &dyn Scope, name: &str, input: &Val, args: &Args) -> Outcome {
    let text = input.to_string();
    Ok(match name {
        "bool" => {
            (input.as_float() == Some(1.0) || matches!(&*text.to_lowercase(), "yes" | "on" | "1" | "true")).into()
        }
        "int" if args.get(1, "base").is_none() => match input.as_int().or_else(|| text.trim().parse().ok()) {
            Some(whole) => whole.into(),
            None => number(input).map_or(args.get(0, "default").cloned().unwrap_or(0.into()), |n| (n as i64).into()),
        },
        "float" => number(input)
            .map(|n| Data::Float(n).into())
            .or(args.get(0, "default").cloned())
            .unwrap_or(Data::Float(0.0).into()),
        "round" => round(input, args)?,
        "split" => split(&text, args)?,
        "replace" if let [from, to] = &args.positional[..] => {
            fits(text.len(), to.weight())?;
            text.replace(&from.to_string(), &to.to_string()).as_str().into()
        }
        "dirname" => {
            text.rsplit_once('/').map_or("", |(folder, _)| if folder.is_empty() { "/" } else { folder }).into()
        }
        "basename" => text.rsplit('/').next().unwrap_or_default().into(),
        "type_debug" if matches!(input.data, Data::Bool(_)) => "bool".into(),
        "type_debug" if input.as_str().is_some() => "str".into(),
        "regex_replace" | "regex_search" => {
            scope.budget().spend(REGEX_STEPS)?;
            with_regex(name, &text, args)?
        }
        "ipwrap" => network::ipwrap(input),
        "ipaddr" => network::ipaddr(input, args.get(0, "query"))?,
        "nthhost" => network::nthhost(input, args.need(0, "query")?)?,
        _ if ON_TEXT.contains(&name) => built_in(name, text.into(), args)?,
        _ if ON_VALUES.contains(&name) => built_in(name, input.to_engine(), args)?,
        _ => return Err(Fault::unsupported(&format!("the filter {name}"))),
    })
}

/// Refuses a replacement before it is made, if it could outgrow the limit.
fn fits(places: usize, replacement: usize) -> Outcome<()> {
    if places.saturating_mul(replacement) > MAX_WEIGHT { Err(Fault::too_large()) } else { Ok(()) }
}

fn number(input: &Val) -> Option<f64> {
    input.as_float().or_else(|| input.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

fn round(input: &Val, args: &Args) -> Outcome {
    let number =
        input.as_float().ok_or_else(|| Fault::invalid(format!("`round` cannot take {}", input.shape()), input))?;
    let scale = 10f64.powi(args.get(0, "precision").and_then(Val::as_int).unwrap_or(0).clamp(-15, 15) as i32);
    let rounded = match args.get(1, "method").and_then(Val::as_str) {
        Some("ceil") => (number * scale).ceil(),
        Some("floor") => (number * scale).floor(),
        _ if input.as_int().is_some() && scale >= 1.0 => return Ok(input.clone()),
        _ => (number * scale).round_ties_even(),
    };
    Ok(Data::Float(rounded / scale).into())
}

fn split(text: &str, args: &Args) -> Outcome {
    let limit = args.get(1, "maxsplit").and_then(Val::as_int).and_then(|most| usize::try_from(most).ok());
    match (args.get(0, "sep").and_then(Val::as_str), limit) {
        (None, None) => Ok(Val::list(text.split_whitespace().map(Val::from))),
        (None | Some(""), _) => Err(Fault::unsupported("this use of split")),
        (Some(separator), _) => {
            Ok(Val::list(text.splitn(limit.map_or(usize::MAX, |most| most + 1), separator).map(Val::from)))
        }
    }
}

fn with_regex(name: &str, text: &str, args: &Args) -> Outcome {
    let pattern = regex(&args.need(0, "pattern")?.to_string(), args)?;
    if args.positional.len() > 2
        || args.named("count").is_some()
        || (name == "regex_search" && args.positional.len() > 1)
    {
        return Err(Fault::unsupported(&format!("this use of {name}")));
    }
    if name == "regex_search" {
        return Ok(pattern.find(text).map_err(regex_fault)?.map_or(Data::None.into(), |found| found.as_str().into()));
    }
    let replacement = args.get(1, "replacement").map(Val::to_string).unwrap_or_default();
    fits(text.len(), replacement.len())?;
    let (mut replaced, mut copied) = (String::new(), 0);
    for captures in pattern.captures_iter(text) {
        let captures = captures.map_err(regex_fault)?;
        let Some(found) = captures.get(0) else { continue };
        replaced += &text[copied..found.start()];
        Expander::python().append_expansion(&mut replaced, &replacement, &captures);
        copied = found.end();
    }
    Ok((replaced + &text[copied..]).as_str().into())
}

fn built_in(name: &str, input: Value, args: &Args) -> Outcome {
    static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(Environment::new);
    let mut values: Vec<Value> = std::iter::once(input).chain(args.positional.iter().map(Val::to_engine)).collect();
    if !args.named.is_empty() {
        values
            .push(args.named.iter().map(|(name, value)| (name.clone(), value.to_engine())).collect::<Kwargs>().into());
    }
    let result = ENGINE.empty_state().apply_filter(name, &values);
    result.map(|value| Val::from_engine(&value)).map_err(|_| Fault::unsupported(&format!("this use of {name}")))
}
