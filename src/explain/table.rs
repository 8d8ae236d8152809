//! An explanation as one aligned table for each component.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::Style;
use serde_json::{Value as Json, json};
use unicode_width::UnicodeWidthStr;

use super::{BENCHMARK, Explanation, Shown};
use crate::model::{Setting, Target};
use crate::report::name_list;
use crate::source::{Layer, Origin, dotted, printable, to_yaml};

/// A value longer than this goes on to further lines.
const VALUE_WIDTH: usize = 64;
/// A beaten default that is longer than this is only mentioned.
const DEFAULT_LINES: usize = 10;

/// The cells of one line: setting, value, layer and source.
type Line = (Style, [String; 4]);

/// One outcome for a setting, and the nodes that have it.
struct Row<'a> {
    lines: Vec<Line>,
    nodes: Vec<&'a str>,
}

/// Styled text. A setting that differs between nodes gets a row for each outcome; written settings come first.
pub fn to_table(explanation: &Explanation) -> String {
    let tables = Target::all().filter_map(|component| {
        let groups = explanation.groups.iter();
        let shown: Vec<_> =
            groups.filter_map(|group| Some((&group.nodes[..], &**group.components.get(&component)?))).collect();
        (!shown.is_empty()).then(|| table(component, &shown))
    });
    tables.collect::<Vec<_>>().join("\n")
}

fn table(component: Target, groups: &[(&[String], &Shown)]) -> String {
    let all_nodes: Vec<&String> = groups.iter().flat_map(|(nodes, _)| *nodes).collect();
    let mut by_name: BTreeMap<String, (u8, Vec<Row>)> = BTreeMap::new();
    for (nodes, shown) in groups {
        let flags = shown.flags.iter().map(|(name, setting)| (name, format!("--{name}"), setting));
        let fields = shown.config.iter().map(|(pointer, setting)| (pointer, dotted(pointer), setting));
        for (key, name, setting) in flags.chain(fields) {
            let mut lines = lines(&name, setting, |origin| shown.controls.met_by(key, origin));
            if let Some(when) = shown.exceptions.get(key.as_str()) {
                lines.push((Style::new(), ["  unless", "", "", when].map(String::from)));
            }
            let (rank, rows) = by_name.entry(name).or_insert((u8::MAX, Vec::new()));
            *rank = rank_of(setting).min(*rank);
            let nodes = nodes.iter().map(String::as_str);
            match rows.iter_mut().find(|row| row.lines == lines) {
                Some(row) => row.nodes.extend(nodes),
                None => rows.push(Row { lines, nodes: nodes.collect() }),
            }
        }
    }
    let mut ranked: Vec<_> = by_name.into_values().collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let rows: Vec<Row> = ranked.into_iter().flat_map(|(_, rows)| rows).collect();
    let nodes_of = |row: &Row| if row.nodes.len() == all_nodes.len() { String::new() } else { name_list(&row.nodes) };
    let nodes_heading = if rows.iter().any(|row| !nodes_of(row).is_empty()) { "ONLY ON" } else { "" };
    let mut lines =
        vec![(Style::new().dimmed(), ["SETTING", "VALUE", "LAYER", "SOURCE", nodes_heading].map(String::from))];
    for row in rows {
        let mut nodes = nodes_of(&row);
        for (style, [name, value, layer, source]) in row.lines {
            lines.push((style, [name, value, layer, source, std::mem::take(&mut nodes)]));
        }
    }
    let bold = Style::new().bold();
    let on = if all_nodes.is_empty() { String::new() } else { format!(" on {}", name_list(&all_nodes)) };
    format!("{bold}{component}{bold:#}{on}\n{}", align(&lines))
}

/// What was written comes first, then what follows from it, then the rest.
fn rank_of(setting: &Setting) -> u8 {
    u8::from(!is_written(setting)) * 2 + u8::from(is_written(setting) && setting.origin.via.is_some())
}

fn is_written(setting: &Setting) -> bool {
    setting.unset.is_some() || setting.origin.is_written()
}

fn lines(name: &str, setting: &Setting, controls: impl Fn(&Origin) -> Vec<&'static str>) -> Vec<Line> {
    let with_controls = |origin: &Origin| match &controls(origin)[..] {
        [] => origin.clone(),
        numbers => origin.clone().via(&format!("{BENCHMARK}: {}", numbers.join(", "))),
    };
    let style = if is_written(setting) { Style::new().bold() } else { Style::new() };
    let values = match &setting.unknown {
        Some(reason) => wrap(&format!("<{}>", printable(reason))),
        None => value_lines(&setting.value),
    };
    let mut lines = value_with_origin(style, &printable(name), values, &with_controls(&setting.origin));
    if let Some(unset) = &setting.unset {
        lines.extend(value_with_origin(style, "  by", vec!["$unset".to_owned()], unset));
    }
    for lost in &setting.overridden {
        let mut values = value_lines(&lost.value);
        if lost.origin.layer == Layer::Default {
            // A default that is empty, or the same as what kubeadm gives, is no news.
            if [json!(""), json!([]), json!({})].contains(&lost.value)
                || lost.value == setting.value && !is_written(setting)
            {
                continue;
            }
            if values.len() > DEFAULT_LINES {
                values = vec![format!("<{} lines; see --format json>", values.len())];
            }
        }
        lines.extend(value_with_origin(Style::new().dimmed(), "  beat", values, &with_controls(&lost.origin)));
    }
    lines
}

fn value_with_origin(style: Style, label: &str, values: Vec<String>, origin: &Origin) -> Vec<Line> {
    let via = origin.via.as_ref().map(|via| format!("({via})"));
    let source = origin.place.iter().map(ToString::to_string).chain(via).collect::<Vec<_>>().join(" ");
    let mut first = Some([label.to_owned(), origin.layer.name().to_owned(), printable(&source).into_owned()]);
    let line = |value| {
        let [label, layer, source] = first.take().unwrap_or_default();
        (style, [label, value, layer, source])
    };
    values.into_iter().map(line).collect()
}

fn value_lines(value: &Json) -> Vec<String> {
    let text = |value: &Json| match value {
        Json::String(text) if !text.is_empty() && text.trim() == text => printable(text).into_owned(),
        Json::Null => "<not known>".to_owned(),
        other => printable(&other.to_string()).into_owned(),
    };
    let items: Vec<String> = match value {
        Json::Array(items) if items.iter().any(Json::is_object) => {
            return to_yaml(value).lines().flat_map(|line| wrap(&printable(line))).collect();
        }
        Json::Array(items) if !items.is_empty() => items.iter().map(text).collect(),
        Json::Object(pairs) if !pairs.is_empty() => {
            pairs.iter().map(|(key, value)| format!("{}={}", printable(key), text(value))).collect()
        }
        other => vec![text(other)],
    };
    let joined = items.join(", ");
    if joined.width() <= VALUE_WIDTH { vec![joined] } else { items.iter().flat_map(|item| wrap(item)).collect() }
}

fn wrap(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(VALUE_WIDTH).map(String::from_iter).collect()
}

fn align(lines: &[(Style, [String; 5])]) -> String {
    let width_of = |column: usize| lines.iter().map(|(_, cells)| cells[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..5).map(width_of).collect();
    let mut text = String::new();
    for (style, cells) in lines {
        let padded =
            cells.iter().zip(&widths).map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.width())));
        let _ = writeln!(text, "{style}{}{style:#}", padded.collect::<String>().trim_end());
    }
    text
}
