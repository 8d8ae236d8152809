//! Ansible's YAML and JSON inventory format.

use super::{ALL, Inventory, layer_of, refuse};
use crate::finding::Finding;
use crate::resolve::kubespray::definitions::Vars;
use crate::source::{Entry, Tree};

pub fn recognises(document: &Tree) -> bool {
    let is_group = |group: &Entry| ["hosts", "children", "vars"].iter().any(|key| group.value.get(key).is_some());
    document.get("apiVersion").is_none() && document.entries().iter().any(is_group)
}

pub fn read(document: &Tree, inventory: &mut Inventory) -> Result<(), Box<Finding>> {
    if let Some(plugin) = document.entry("plugin") {
        let message = "an inventory plugin is not run; save its hosts with `ansible-inventory --list --yaml`";
        return refuse(&plugin.origin, message);
    }
    members(document, "an inventory")?.iter().try_for_each(|group| read_group(group, ALL, inventory))
}

fn read_group(entry: &Entry, parent: usize, inventory: &mut Inventory) -> Result<(), Box<Finding>> {
    let group = inventory.group(&entry.key, &entry.origin)?;
    inventory.add_child(parent, group);
    for section in members(&entry.value, "a group")? {
        match section.key.as_str() {
            "vars" => {
                let vars = Tree::map(members(&section.value, "`vars`")?, section.origin);
                inventory.groups[group].inline_vars.append(&Vars::from_map(&vars.in_layer(layer_of(&entry.key))));
            }
            "children" => {
                members(&section.value, "`children`")?
                    .iter()
                    .try_for_each(|child| read_group(child, group, inventory))?;
            }
            "hosts" => {
                for host in members(&section.value, "`hosts`")? {
                    inventory.add_hosts(group, &host.key, &host.origin, &host.value)?;
                }
            }
            // Ansible warns of any other key, and goes on.
            _ => {}
        }
    }
    Ok(())
}

/// A mapping's entries, less those that a repeated key replaces. A single name stands for a mapping with that key.
fn members(tree: &Tree, what: &str) -> Result<Vec<Entry>, Box<Finding>> {
    if tree.is_list() {
        return refuse(&tree.origin, format!("{what} must be a mapping, not a list"));
    }
    if let Some(name) = tree.text() {
        return Ok(vec![Entry { key: name.to_owned(), origin: tree.origin.clone(), value: Tree::default() }]);
    }
    let mut seen = std::collections::HashSet::new();
    let mut last: Vec<Entry> = tree.entries().iter().rev().filter(|entry| seen.insert(&entry.key)).cloned().collect();
    last.reverse();
    Ok(last)
}
