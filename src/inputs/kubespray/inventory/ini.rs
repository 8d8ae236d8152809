//! Ansible's INI inventory format.

use std::collections::HashSet;
use std::sync::Arc;

use super::{ALL, Inventory, characters, layer_of, refuse};
use crate::finding::Finding;
use crate::inputs::kubespray::definitions::{Definition, ini_value};
use crate::source::{Entry, Layer, Origin, Source, Tree};

const MAX_LINES: usize = 250_000;
const MAX_LINE_BYTES: usize = 64 << 10;
/// Where Python's `splitlines` ends a line.
const LINE_ENDS: [char; 10] = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

/// A section's group and what follows the colon.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let is_name = !inside.is_empty() && !inside.contains(|c: char| c.is_whitespace() || "\"',{".contains(c));
    (is_name && (rest.trim().is_empty() || rest.trim().starts_with('#')))
        .then(|| inside.split_once(':').unwrap_or((inside, "")))
}

pub fn recognises(text: &str) -> bool {
    // YAML may hold a line such as `[a]` too, but only below a key.
    let mut before_any_key =
        text.split(LINE_ENDS).map(str::trim).take_while(|line| line.starts_with(['#', ';']) || !line.ends_with(':'));
    before_any_key.any(|line| heading(line).is_some())
        && !text.split(LINE_ENDS).any(|line| line.starts_with("apiVersion:"))
}

/// The lines that are neither empty nor a comment, each with the byte at which it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    let all = text.split_inclusive(LINE_ENDS).map(move |whole| {
        end += whole.len();
        (end - whole.trim_start().len(), whole.trim_end_matches(LINE_ENDS).trim())
    });
    all.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';']))
}

pub fn read(source: &Arc<Source>, inventory: &mut Inventory, findings: &mut Vec<Finding>) -> Result<(), Box<Finding>> {
    let (mut group, mut section) = (ALL, Section::Hosts);
    let (mut declared, mut wanted) = (HashSet::<usize>::from_iter(0..inventory.groups.len()), Vec::new());
    for (index, (start, line)) in lines(source.text()).enumerate() {
        let word = line.split(|c: char| c.is_whitespace() || c == '=').next().unwrap_or_default();
        let at = Origin::at(Layer::Cluster, source.place(start..start + word.len()));
        if line.len() > MAX_LINE_BYTES || index >= MAX_LINES {
            return refuse(&at, format!("an INI file may have {MAX_LINES} lines of {} KiB", MAX_LINE_BYTES >> 10));
        }
        let is_host = section == Section::Hosts && heading(line).is_none();
        findings.extend(characters::stray(source, start, line, is_host));
        if let Some((name, kind)) = heading(line) {
            section = match kind {
                "" | "hosts" => Section::Hosts,
                "children" => Section::Children,
                "vars" => Section::Vars,
                _ => return refuse(&at, format!("a section ends in `:children` or `:vars`, not `:{kind}`")),
            };
            group = inventory.group(name, &at)?;
            if section == Section::Vars {
                wanted.push((group, at));
            } else {
                declared.insert(group);
            }
            continue;
        }
        match section {
            Section::Hosts => {
                findings.extend(characters::cut_word(source, start, line));
                host_line(source, start, characters::split_comment(line).0, &at, group, inventory)?;
            }
            Section::Children => {
                if line[word.len()..].trim_start().starts_with(|c: char| c != '#') {
                    return refuse(&at, "expected the name of one group");
                }
                let child = inventory.group(word, &at)?;
                inventory.add_child(group, child);
                wanted.push((child, at));
            }
            Section::Vars => {
                let Some((name, value)) = line.split_once('=') else { return refuse(&at, "expected `name=value`") };
                let at = Origin { layer: layer_of(&inventory.groups[group].name), ..at };
                let definition = Definition::new(Entry::new(name.trim(), ini_value(value.trim(), &at)));
                inventory.groups[group].inline_vars.extend([definition]);
            }
        }
    }
    match wanted.iter().find(|(group, _)| !declared.contains(group) && inventory.groups[*group].name != "ungrouped") {
        Some((group, at)) => {
            let name = &inventory.groups[*group].name;
            refuse(at, format!("Ansible refuses the file, since there is no section `[{name}]` or `[{name}:children]`"))
        }
        None => Ok(()),
    }
}

fn host_line(
    source: &Arc<Source>,
    start: usize,
    line: &str,
    at: &Origin,
    group: usize,
    inventory: &mut Inventory,
) -> Result<(), Box<Finding>> {
    let Some(words) = shlex::split(line) else { return refuse(at, "a quote on this line is not closed") };
    let Some((pattern, assignments)) = words.split_first() else { return Ok(()) };
    if line.starts_with('[') && line.ends_with(']') && !line.contains(':') {
        return refuse(at, "a group's name cannot be empty or hold spaces");
    }
    if pattern == "---" || pattern.ends_with(':') {
        return refuse(at, "Ansible refuses this line in INI, and the file is no YAML inventory either");
    }
    let mut vars = Vec::new();
    for assignment in assignments {
        let Some((name, value)) = assignment.split_once('=') else {
            return refuse(at, "expected `name=value` after the host; quote a value that holds spaces");
        };
        let key = line.find(&format!(" {name}=")).map_or(start, |offset| start + offset + 1);
        let at = Origin::at(Layer::Node, source.place(key..key + name.len()));
        vars.push(Entry::new(name, ini_value(value, &at)));
    }
    inventory.add_hosts(group, pattern, at, &Tree::map(vars, at.clone()))
}
