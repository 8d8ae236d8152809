//! Reading and writing a flag's text as the real programs do.

use serde_json::{Map, Value as Json};

use super::{Flag, FlagType, Repeat, Shape, go};

impl Flag {
    /// Reads the text after one `--name=`. A scalar keeps its text. The error says what was expected, as in
    /// "a whole number", and never repeats the text, which may be secret.
    pub fn parse(&self, text: &str) -> Result<Json, String> {
        let parsed = match self.shape() {
            Shape::Scalar => accepts_scalar(self.kind, text).then(|| text.into()),
            Shape::List => parse_list(self.kind, text).map(Json::from),
            Shape::Map => parse_map(self.kind, text).map(Json::from),
        };
        parsed.ok_or_else(|| self.kind.expected().to_owned())
    }

    /// The value that results when the flag is given twice.
    pub fn combine(&self, earlier: Json, later: Json) -> Json {
        match (self.repeat(), earlier, later) {
            (Repeat::Appends, Json::Array(mut all), Json::Array(later)) => {
                all.extend(later);
                all.into()
            }
            (Repeat::MergesByKey, Json::Object(mut all), Json::Object(later)) => {
                all.extend(later);
                all.into()
            }
            (_, _, later) => later,
        }
    }

    /// The texts to put after `--name=`, one for each time that the flag must be given to get this value.
    pub fn to_args(&self, value: &Json) -> Vec<String> {
        let items: Vec<String> = match value {
            Json::Array(items) => items.iter().map(text_of).collect(),
            Json::Object(pairs) => pairs.iter().map(|(key, value)| self.pair_text(key, &text_of(value))).collect(),
            scalar => return vec![text_of(scalar)],
        };
        match self.kind {
            kind if kind.is_only_repeatable() => items,
            // The program refuses an empty text, and takes no quoting off a lone pair.
            FlagType::CsvMap | FlagType::Int32s if items.is_empty() => items,
            FlagType::CsvMap if items.concat().matches('=').count() == 1 => items,
            FlagType::Strings | FlagType::CsvMap => vec![go::join_csv(&items)],
            FlagType::MemoryReservations => vec![items.join(";")],
            _ => vec![items.join(",")],
        }
    }

    fn pair_text(&self, key: &str, value: &str) -> String {
        match self.kind {
            FlagType::Thresholds => format!("{key}<{value}"),
            _ => format!("{key}={value}"),
        }
    }

    /// One spelling for values that the program reads alike, such as `True` and `1`, or `60s` and `1m0s`.
    pub fn canonical(&self, value: &Json) -> Json {
        use FlagType::*;
        let respell = |text: &str| match self.kind {
            Bool | Gates | ComponentGates => go::parse_bool(text).map(|value| value.to_string()),
            Int32 | Int64 | Uint32 | Uint64 => go::parse_int(text).map(|value| value.to_string()),
            Level => text.parse::<i32>().ok().map(|value| value.to_string()),
            Float => go::parse_float(text).map(|value| value.to_string()),
            Duration => go::parse_duration(text).map(go::format_duration),
            _ => None,
        };
        let scalar = |value: &Json| value.as_str().and_then(respell).map_or_else(|| value.clone(), Json::from);
        match value {
            Json::Object(pairs) => pairs.iter().map(|(key, value)| (key.clone(), scalar(value))).collect(),
            value => scalar(value),
        }
    }
}

pub(super) fn text_of(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

impl FlagType {
    /// What a value of this type looks like, to follow "expected".
    pub fn expected(self) -> &'static str {
        match self {
            Self::Bool => "`true` or `false`",
            Self::Int32 | Self::Level => "a whole number of at most 2147483647",
            Self::Int64 => "a whole number",
            Self::Uint32 => "a whole number from 0 to 4294967295",
            Self::Uint64 => "a whole number, 0 or more",
            Self::Float => "a number",
            Self::Duration => "a duration with a unit, such as `30s`, `5m` or `24h`",
            Self::Quantity => "a quantity such as `500Mi`",
            Self::String | Self::Repeated => "text",
            Self::Ip => "an IP address",
            Self::IpPort => "an IP address, with or without a port",
            Self::PortRange => "a port range such as `30000-32767`",
            Self::Strings | Self::List => "a comma-separated list, with any quotes around whole items",
            Self::Int32s => "comma-separated whole numbers",
            Self::CertKeys => "`CERT,KEY` or `CERT,KEY:NAME,NAME`",
            Self::Cidrs => "comma-separated subnets such as `10.0.0.0/8`",
            Self::Headers => "comma-separated `name:value` pairs",
            Self::MemoryReservations => "reservations such as `0:memory=1Gi;1:memory=2Gi`",
            Self::Taints => "comma-separated taints such as `key=value:NoSchedule`",
            Self::Urls => "comma-separated URLs with a port and no path, such as `https://127.0.0.1:2379`",
            Self::Map | Self::OptionalMap | Self::CsvMap => "comma-separated `key=value` pairs",
            Self::RepeatedMap => "one `key=value` pair",
            Self::Thresholds => "comma-separated thresholds such as `memory.available<500Mi`",
            Self::Gates | Self::ComponentGates => "comma-separated `Gate=true` or `Gate=false` pairs",
        }
    }
}

fn accepts_scalar(kind: FlagType, text: &str) -> bool {
    let signed = || go::parse_int(text);
    let unsigned = || if text.starts_with(['+', '-']) { None } else { signed() };
    match kind {
        FlagType::Bool => go::parse_bool(text).is_some(),
        FlagType::Int32 => signed().is_some_and(|value| i32::try_from(value).is_ok()),
        FlagType::Int64 => signed().is_some_and(|value| i64::try_from(value).is_ok()),
        FlagType::Uint32 => unsigned().is_some_and(|value| u32::try_from(value).is_ok()),
        FlagType::Uint64 => unsigned().is_some_and(|value| u64::try_from(value).is_ok()),
        FlagType::Level => text.parse::<i32>().is_ok(),
        FlagType::Float => go::parse_float(text).is_some(),
        FlagType::Duration => go::parse_duration(text).is_some(),
        FlagType::Quantity => go::parse_quantity(text).is_some(),
        FlagType::Ip => text.is_empty() || go::parse_ip(text.trim()).is_some(),
        FlagType::IpPort => text.is_empty() || go::parse_ip(text).is_some() || is_ip_and_port(text),
        FlagType::PortRange => text.trim().is_empty() || go::parse_port_range(text).is_some(),
        _ => true,
    }
}

fn is_ip_and_port(text: &str) -> bool {
    go::split_host_port(text).is_some_and(|(host, port)| go::parse_ip(host).is_some() && port.parse::<i64>().is_ok())
}

fn parse_list(kind: FlagType, text: &str) -> Option<Vec<String>> {
    let items: Vec<&str> = match kind {
        FlagType::Strings => return go::split_csv(text),
        FlagType::Repeated | FlagType::CertKeys => vec![text],
        _ if text.is_empty() && kind != FlagType::Int32s => Vec::new(),
        FlagType::MemoryReservations => text.split(';').collect(),
        FlagType::Headers => text.split(',').filter(|item| !item.is_empty()).collect(),
        _ => text.split(',').collect(),
    };
    items.into_iter().map(|item| accepts_item(kind, item).then(|| item.to_owned())).collect()
}

fn accepts_item(kind: FlagType, item: &str) -> bool {
    match kind {
        FlagType::CertKeys => {
            let (files, names) = item.split_once(':').map_or((item, None), |(files, names)| (files, Some(names)));
            files.split(',').count() == 2 && names.is_none_or(|names| !names.trim().is_empty())
        }
        FlagType::Int32s => accepts_scalar(FlagType::Int32, item),
        FlagType::Cidrs => item.trim().parse::<ipnet::IpNet>().is_ok(),
        FlagType::Headers => item.contains(':'),
        FlagType::MemoryReservations => parse_reservation(item).is_some(),
        FlagType::Taints => parse_taint(item).is_some(),
        FlagType::Urls => item.trim().split_once("://").is_some_and(|(scheme, rest)| match &*scheme.to_lowercase() {
            "http" | "https" => {
                let is_number = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
                !rest.contains('/') && go::split_host_port(rest).is_some_and(|(_, port)| is_number(port))
            }
            other => matches!(other, "unix" | "unixs"),
        }),
        _ => true,
    }
}

/// The key, value and effect of `key=value:Effect`, in which the value may be left out.
pub(super) fn parse_taint(text: &str) -> Option<(&str, &str, &str)> {
    let (pair, effect) = text.split_once(':')?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let known = matches!(effect, "NoSchedule" | "PreferNoSchedule" | "NoExecute");
    (known && !key.is_empty() && !value.contains('=')).then_some((key, value, effect))
}

/// The NUMA node and the limits of `0:memory=1Gi,hugepages-1Gi=2Gi`.
pub(super) fn parse_reservation(text: &str) -> Option<(i32, Map<String, Json>)> {
    let (node, limits) = text.split_once(':')?;
    let limit = |pair: &str| {
        let (resource, amount) = pair.split_once('=')?;
        let is_memory = resource == "memory" || resource.starts_with("hugepages-");
        (is_memory && go::parse_quantity(amount).is_some()).then(|| (resource.to_owned(), amount.into()))
    };
    Some((node.parse().ok()?, limits.split(',').map(limit).collect::<Option<_>>()?))
}

fn parse_map(kind: FlagType, text: &str) -> Option<Map<String, Json>> {
    if kind == FlagType::CsvMap {
        return parse_csv_map(text);
    }
    if kind == FlagType::RepeatedMap {
        return text.split_once('=').map(|(key, value)| Map::from_iter([(key.trim().to_owned(), value.trim().into())]));
    }
    let pairs = || text.split(',').filter(|pair| !pair.is_empty());
    let is_prefixed = |pair: &str| kind == FlagType::ComponentGates && pair.trim_start().starts_with("kube:");
    if pairs().any(is_prefixed) && !pairs().all(is_prefixed) {
        return None;
    }
    let read = |pair: &str| {
        let pair = if is_prefixed(pair) { pair.split_once(':')?.1 } else { pair };
        let (key, value) = match kind {
            FlagType::Thresholds => pair.split_once('<')?,
            FlagType::OptionalMap => pair.split_once('=').unwrap_or((pair, "")),
            _ => pair.split_once('=')?,
        };
        if matches!(kind, FlagType::Gates | FlagType::ComponentGates) {
            go::parse_bool(value.trim())?;
        }
        Some((key.trim().to_owned(), value.trim().into()))
    };
    pairs().map(read).collect()
}

fn parse_csv_map(text: &str) -> Option<Map<String, Json>> {
    let pairs = match text.matches('=').count() {
        0 => return None,
        1 => vec![text.trim_matches('"').to_owned()],
        _ => go::split_csv(text)?,
    };
    pairs.iter().map(|pair| pair.split_once('=').map(|(key, value)| (key.to_owned(), value.into()))).collect()
}
