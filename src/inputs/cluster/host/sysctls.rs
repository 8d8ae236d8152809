//! Reads sysctls into the form in which the kernel gives them back, so that a value that runs is never seen as drift.

use std::collections::BTreeMap;

use crate::catalog::go;
use crate::check::fields::WRONG_TYPE;
use crate::finding::{Finding, did_you_mean};
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::inputs::cluster::read::shape;
use crate::model::cluster::Sysctl;
use crate::source::{Entry, Scalar, Tree, Value, printable};

/// The folders of `/proc/sys`. A module may add another.
const SECTIONS: [&str; 11] = ["abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm", "xen"];
const MAX_KEY_BYTES: usize = 255;
/// The kernel reads a page of a write to a list of numbers.
const MAX_VALUE_BYTES: usize = 4_000;
const RESERVED_PORTS: &str = "net.ipv4.ip_local_reserved_ports";
/// How the keys end whose values are text, or sets of processors, even where they look like numbers or booleans.
const TAKE_TEXT: [&str; 7] =
    [".printk_devkmsg", ".hostname", ".domainname", ".core_pattern", "_bitmap", "_mask", "_cpumask"];
const HOLD_SECRETS: [&str; 2] = [".stable_secret", ".tcp_fastopen_key"];

pub fn read(section: &Entry, findings: &mut Vec<Finding>) -> BTreeMap<String, Sysctl> {
    let mut sysctls = BTreeMap::new();
    for entry in shape::mapping(section, findings) {
        match check_key(entry).and_then(|()| value(entry)) {
            Ok(value) => {
                findings.extend(unknown_section(entry));
                sysctls.insert(entry.key.clone(), Sysctl::new(&value, entry.origin.clone()));
            }
            Err(finding) => findings.push(*finding),
        }
    }
    sysctls
}

fn refusal(entry: &Entry, message: String, help: &str) -> Box<Finding> {
    Box::new(INVALID_SETTING.error(&entry.origin, message).setting(&entry.key).help(help))
}

fn check_key(entry: &Entry) -> Result<(), Box<Finding>> {
    let key = entry.key.as_str();
    if HOLD_SECRETS.iter().any(|end| key.ends_with(end)) {
        let help = "place a file in /etc/sysctl.d with `files` and `secret: true`";
        return Err(refusal(entry, format!("`{key}` holds a secret, and plans show every sysctl"), help));
    }
    let path = Sysctl::path(key);
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:@+".contains(c))
    };
    let help = if key.contains(['*', '?', '[']) {
        "name each key; for network interfaces, `all` and `default` stand for many"
    } else if key.starts_with('-') {
        "leave the `-` out, and write the key on a layer whose nodes all have it"
    } else if key.len() > MAX_KEY_BYTES || !path.contains('/') || !path.split('/').all(is_part) {
        "write the whole name as `sysctl` prints it, such as `vm.max_map_count: 262144`"
    } else {
        return Ok(());
    };
    Err(refusal(entry, format!("`{key}` cannot be the name of a sysctl"), help))
}

fn unknown_section(entry: &Entry) -> Option<Finding> {
    let section = entry.key.split('.').next().filter(|section| !SECTIONS.contains(section))?;
    let help = did_you_mean(section, SECTIONS).unwrap_or_else(|| "see `sysctl -a` on a node".to_owned());
    let finding = INVALID_SETTING.warning(&entry.origin, format!("no usual sysctl starts with `{section}`"));
    Some(finding.setting(&entry.key).help(help))
}

fn value(entry: &Entry) -> Result<String, Box<Finding>> {
    let key = entry.key.as_str();
    let parts = if entry.value.is_list() { entry.value.items() } else { std::slice::from_ref(&entry.value) };
    let Some(scalars) = parts.iter().map(scalar).collect::<Option<Vec<&Scalar>>>() else {
        let finding = WRONG_TYPE.error(&entry.origin, format!("`{key}` takes a single value, or a list of them"));
        return Err(Box::new(finding.setting(key).help("write the whole name as one key, with its dots")));
    };
    let text = Sysctl::words(&scalars.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" "));
    let refuse = |help: &str| refusal(entry, format!("`{key}` cannot be `{text}`"), help);
    if text.is_empty() {
        return Err(refusal(
            entry,
            format!("`{key}` is empty"),
            "write a value; `{$unset: true}` removes a weaker one",
        ));
    }
    let has_lines = scalars.iter().any(|it| it.text.trim().contains(['\n', '\r']));
    if has_lines || text.len() > MAX_VALUE_BYTES || printable(&text) != text || text.ends_with('\\') {
        let help = format!("write one line of at most {MAX_VALUE_BYTES} bytes, with no `\\` at its end");
        return Err(refusal(entry, format!("the value of `{key}` does not fit in a line of sysctl.d"), &help));
    }
    if key == RESERVED_PORTS {
        return port_ranges(&text).ok_or_else(|| refuse("write ports and ranges, such as `8080,30000-32767`"));
    }
    if TAKE_TEXT.iter().any(|end| key.ends_with(end)) {
        return Ok(text);
    }
    let words: Option<Vec<String>> = text.split(' ').map(word).collect();
    words
        .map(|words| words.join(" "))
        .ok_or_else(|| refuse("write whole numbers with no unit, and spaces between them"))
}

fn scalar(tree: &Tree) -> Option<&Scalar> {
    if let Value::Scalar(scalar) = &tree.value { Some(scalar) } else { None }
}

/// A number in decimal, a boolean as a number, or a name such as `bbr`. `None` for an amount that is no whole number.
fn word(text: &str) -> Option<String> {
    let typed = Scalar { text: text.to_owned(), plain: true, tag: None }.to_json();
    if let Some(is_on) = typed.as_bool() {
        return Some(u8::from(is_on).to_string());
    }
    if typed.is_i64() || typed.is_u64() {
        return Some(typed.to_string());
    }
    let is_amount = typed.is_number()
        || go::parse_quantity(text.trim_end_matches(['B', 'b'])).is_some()
        || go::parse_duration(text).is_some()
        || text.contains(',');
    (!is_amount || !text.starts_with(|c: char| c.is_ascii_digit())).then(|| text.to_owned())
}

/// The kernel keeps a set of ports, and prints it in order with neighbours joined.
fn port_ranges(text: &str) -> Option<String> {
    let mut ranges: Vec<(u16, u16)> = Vec::new();
    for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
        ranges.push((first <= last).then_some((first, last))?);
    }
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    let spell = |&(first, last): &(u16, u16)| if first == last { first.to_string() } else { format!("{first}-{last}") };
    (!ranges.is_empty()).then(|| ranges.iter().map(spell).collect::<Vec<_>>().join(","))
}
