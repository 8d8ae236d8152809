//! Reading a program's `--help`.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{Flag, FlagType, Shape, Stage};

/// A flag as `--help` lists it.
#[derive(Debug)]
pub struct Listed<'a> {
    pub short: Option<char>,
    /// The word after the name. It is nearly always a type, but a backquoted word of the text can pose as one.
    pub type_word: Option<&'a str>,
    pub text: String,
}

#[derive(Debug)]
pub struct Help<'a> {
    /// By name. Hidden flags are not listed.
    pub flags: BTreeMap<&'a str, Listed<'a>>,
}

impl<'a> Help<'a> {
    pub fn parse(output: &'a str) -> Self {
        let mut flags = BTreeMap::new();
        let mut current = None;
        for line in output.lines() {
            if let Some((name, listed)) = flag_line(line) {
                flags.insert(name, listed);
                current = Some(name);
            } else if !line.is_empty() && !line.starts_with([' ', '\t']) {
                current = None;
            } else if let Some(listed) = current.and_then(|name| flags.get_mut(name)) {
                listed.text.push('\n');
                listed.text.push_str(line.trim());
            }
        }
        Self { flags }
    }

    fn text(&self, flag: &str) -> &str {
        self.flags.get(flag).map_or("", |listed| &listed.text)
    }

    /// Each gate's stage and default. Locked gates are not listed.
    pub fn gates(&self) -> BTreeMap<&str, (Stage, bool)> {
        self.text("feature-gates").lines().filter_map(gate_line).collect()
    }

    /// Each admission plugin, and whether it is on by default.
    pub fn admission_plugins(&self) -> BTreeMap<&str, bool> {
        let text = self.text("enable-admission-plugins");
        let on: Vec<&str> = names_after(text, "(").collect();
        names_after(text, "plugins: ").map(|name| (name, on.contains(&name))).collect()
    }

    /// Each controller, and whether it is on by default. Aliases are not listed.
    pub fn controllers(&self) -> BTreeMap<&str, bool> {
        let text = self.text("controllers");
        let off: Vec<&str> = names_after(text, "Disabled-by-default controllers: ").collect();
        names_after(text, "All controllers: ").map(|name| (name, !off.contains(&name))).collect()
    }
}

/// Wrapped text is indented further than any flag, and so is not taken for one.
fn flag_line(line: &str) -> Option<(&str, Listed<'_>)> {
    let rest = Some(line.trim_start_matches(' ')).filter(|rest| (1..=6).contains(&(line.len() - rest.len())))?;
    let (short, rest) = match rest.as_bytes() {
        [b'-', letter, b',', b' ', ..] => (Some(char::from(*letter)), &rest[4..]),
        _ => (None, rest),
    };
    let rest = rest.strip_prefix("--")?;
    let (head, text) = rest.split_once("  ").unwrap_or((rest, ""));
    let (name, type_word) = head.split_once(' ').map_or((head, None), |(name, word)| (name, Some(word)));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_name.then(|| (name, Listed { short, type_word, text: text.trim().to_owned() }))
}

fn gate_line(line: &str) -> Option<(&str, (Stage, bool))> {
    let (name, about) = line.split_once("=true|false (")?;
    let stage = about.split_once(" - ").map_or(Some(Stage::Stable), |(stage, _)| Stage::named(&stage.to_lowercase()));
    let name = name.rsplit([':', ' ', '\t']).next()?;
    Some((name, (stage.unwrap_or(Stage::Stable), about.contains("default=true"))))
}

/// The comma-separated names that follow a marker.
fn names_after<'a>(text: &'a str, marker: &str) -> impl Iterator<Item = &'a str> {
    let rest = text.split_once(marker).map_or("", |(_, rest)| rest);
    rest.split(['.', '(', ')', '\n']).next().unwrap_or_default().split(',').map(str::trim).filter(|n| !n.is_empty())
}

impl Listed<'_> {
    /// The type that the word names, or `None` for a word that is no type.
    pub fn kind(&self) -> Option<FlagType> {
        let Some(word) = self.type_word else { return Some(FlagType::Bool) };
        Some(match word {
            "string" => FlagType::String,
            "int32" => FlagType::Int32,
            "int" => FlagType::Int64,
            "uint32" => FlagType::Uint32,
            "uint" => FlagType::Uint64,
            "Level" => FlagType::Level,
            "float" | "float32" => FlagType::Float,
            "duration" => FlagType::Duration,
            "quantity" => FlagType::Quantity,
            "ip" => FlagType::Ip,
            "ipport" => FlagType::IpPort,
            "portRange" | "port-range" => FlagType::PortRange,
            "strings" => FlagType::Strings,
            "stringArray" => FlagType::Repeated,
            "int32Slice" => FlagType::Int32s,
            "namedCertKey" => FlagType::CertKeys,
            "mapStringString" => FlagType::Map,
            "stringToString" => FlagType::CsvMap,
            "mapStringBool" => FlagType::Gates,
            _ => return None,
        })
    }

    pub fn is_deprecated(&self) -> bool {
        says_deprecated(&self.text)
    }

    /// The text of the default, which is left out when it is the type's zero.
    pub fn default_text(&self) -> Option<&str> {
        let text = self.text.split("(DEPRECATED: ").next()?.trim_end();
        let text = text.strip_suffix(')')?.rsplit_once("(default ")?.1;
        Some(text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text))
    }
}

/// Whether a flag's own text calls it deprecated, as opposed to mentioning something that is.
pub fn says_deprecated(text: &str) -> bool {
    text.starts_with("DEPRECATED") || text.starts_with("Deprecated") || text.contains("(DEPRECATED: ")
}

/// Reads a default as the program prints it. Null if the program itself would not take it.
pub fn printed_default(kind: FlagType, printed: &str) -> Json {
    let text = match kind.shape() {
        Shape::Scalar if printed == "<nil>" => "",
        Shape::Scalar => printed,
        _ => printed.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(printed),
    };
    match kind.shape() {
        Shape::List if matches!(text, "" | "<nil>") => Json::Array(Vec::new()),
        Shape::Map if text.is_empty() => Json::Object(Default::default()),
        Shape::List if kind == FlagType::Repeated => Flag::new(FlagType::Strings).parse(text).unwrap_or_default(),
        _ => Flag::new(kind).parse(text).unwrap_or_default(),
    }
}
