//! Ansible's YAML and JSON inventory format.

use std::collections::HashMap;

use super::{ALL, Inventory, layer_of, refuse};
use crate::finding::Finding;
use crate::inputs::kubespray::codes::SKIPPED_INVENTORY;
use crate::inputs::kubespray::definitions::{Vars, repeated};
use crate::source::{Entry, Tree};

pub fn recognises(document: &Tree) -> bool {
    let is_group = |group: &Entry| ["hosts", "children", "vars"].iter().any(|key| group.value.get(key).is_some());
    document.get("apiVersion").is_none() && document.entries().iter().any(is_group)
}

pub fn read(document: &Tree, inventory: &mut Inventory, findings: &mut Vec<Finding>) -> Result<(), Box<Finding>> {
    if let Some(plugin) = document.entry("plugin") {
        let message = "an inventory plugin is not run; save its hosts with `ansible-inventory --list --yaml`";
        return refuse(&plugin.origin, message);
    }
    let groups = members(document, "an inventory", findings)?;
    groups.iter().try_for_each(|group| read_group(group, ALL, inventory, findings))
}

fn read_group(
    entry: &Entry,
    parent: usize,
    inventory: &mut Inventory,
    findings: &mut Vec<Finding>,
) -> Result<(), Box<Finding>> {
    let group = inventory.group(&entry.key, &entry.origin)?;
    inventory.add_child(parent, group);
    if entry.value.text().is_some() {
        findings.push(skipped(entry, "it stands where a group belongs, and is no mapping"));
        return Ok(());
    }
    for section in members(&entry.value, "a group", findings)? {
        match section.key.as_str() {
            "vars" => {
                let vars = Tree::map(members(&section.value, "`vars`", findings)?, section.origin);
                inventory.groups[group].inline_vars.append(&Vars::from_map(&vars.in_layer(layer_of(&entry.key))));
            }
            "children" => {
                for child in members(&section.value, "`children`", findings)? {
                    read_group(&child, group, inventory, findings)?;
                }
            }
            "hosts" => {
                for host in members(&section.value, "`hosts`", findings)? {
                    if !host.value.items().is_empty() || host.value.text().is_some_and(|text| !text.is_empty()) {
                        return refuse(&host.origin, "a host's variables must be a mapping of `name: value`");
                    }
                    inventory.add_hosts(group, &host.key, &host.origin, &host.value)?;
                }
            }
            _ => findings.push(skipped(&section, "a group has only `hosts`, `children` and `vars`")),
        }
    }
    Ok(())
}

fn skipped(entry: &Entry, why: &str) -> Finding {
    let finding = SKIPPED_INVENTORY.warning(&entry.origin, format!("Ansible skips `{}`: {why}", entry.key));
    finding.setting(&entry.key).help("check its spelling and its indentation")
}

/// A mapping's entries, less those that a repeated key replaces. A single name stands for a mapping with that key.
fn members(tree: &Tree, what: &str, findings: &mut Vec<Finding>) -> Result<Vec<Entry>, Box<Finding>> {
    if tree.is_list() {
        return refuse(&tree.origin, format!("{what} must be a mapping, not a list"));
    }
    if let Some(name) = tree.text() {
        return Ok(vec![Entry { key: name.to_owned(), origin: tree.origin.clone(), value: Tree::default() }]);
    }
    let last: HashMap<&str, &Entry> = tree.entries().iter().map(|entry| (entry.key.as_str(), entry)).collect();
    let mut kept = Vec::new();
    for entry in tree.entries() {
        let winner = last[entry.key.as_str()];
        if std::ptr::eq(entry, winner) {
            kept.push(entry.clone());
        } else {
            findings.extend(repeated(&entry.key, (&entry.origin, &entry.value), (&winner.origin, &winner.value)));
        }
    }
    Ok(kept)
}
