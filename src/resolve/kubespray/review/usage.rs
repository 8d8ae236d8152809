//! Where the checkout, and the user's other variables, mention each variable of the inventory.

use std::collections::HashMap;
use std::path::Path;

use crate::resolve::kubespray::definitions::MAX_FOLDER_DEPTH;
use crate::resolve::kubespray::variables::Variables;
use crate::source::{Files, Tree};

#[derive(Clone, Copy, Default)]
pub struct Mentions {
    /// Read by the control-plane role.
    pub by_control_plane: bool,
    /// Read by any other role or playbook, or by another of the user's variables.
    pub elsewhere: bool,
    /// Given a default, offered in the sample inventory, or named only to be refused.
    pub listed: bool,
}

pub struct Usage<'a>(HashMap<&'a str, Mentions>);

impl<'a> Usage<'a> {
    pub fn scan(variables: &Variables<'a>, files: &dyn Files) -> Self {
        let definitions = || variables.inventory.all_vars().chain([variables.extra]).flat_map(|vars| vars.all());
        let mut usage = Self(definitions().map(|definition| (definition.name.as_str(), Mentions::default())).collect());
        definitions().for_each(|definition| usage.scan_value(&definition.value));
        let checkout = &variables.checkout.path;
        for folder in ["roles", "playbooks", "inventory/sample"] {
            usage.scan_folder(checkout, Path::new(folder), files);
        }
        usage
    }

    pub fn of(&self, name: &str) -> Mentions {
        self.0.get(name).copied().unwrap_or_default()
    }

    fn note(&mut self, text: &str, mark: impl Fn(&mut Mentions)) {
        for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()) {
            self.0.get_mut(word).map(&mark);
        }
    }

    fn scan_value(&mut self, tree: &Tree) {
        if let Some(template) = tree.text().filter(|text| text.contains('{')) {
            self.note(template, |mentions| mentions.elsewhere = true);
        }
        let below = tree.items().iter().chain(tree.entries().iter().map(|entry| &entry.value));
        below.for_each(|tree| self.scan_value(tree));
    }

    fn scan_folder(&mut self, checkout: &Path, folder: &Path, files: &dyn Files) {
        for name in files.list(&checkout.join(folder)).unwrap_or_default() {
            let path = folder.join(&name);
            if [".yml", ".yaml", ".j2"].iter().any(|ending| name.ends_with(ending)) {
                let bytes = files.read(&checkout.join(&path)).unwrap_or_default();
                self.scan_file(&path, &String::from_utf8_lossy(&bytes));
            } else if name != "molecule" && path.iter().count() < 2 * MAX_FOLDER_DEPTH {
                self.scan_folder(checkout, &path, files);
            }
        }
    }

    fn scan_file(&mut self, path: &Path, text: &str) {
        let is_in = |folder: &str| path.iter().any(|part| part == folder);
        if is_in("sample") || is_in("validate_inventory") {
            return self.note(text, |mentions| mentions.listed = true);
        }
        let (is_template, defines) = (is_in("templates"), is_in("defaults") || is_in("vars"));
        let by_control_plane = is_in("control-plane");
        for mut line in text
            .lines()
            .filter(|line| if is_template { line.contains(['{', '_']) } else { !line.trim_start().starts_with('#') })
        {
            if let Some((name, value)) = line.split_once(':').filter(|_| defines && !line.starts_with(' ')) {
                self.note(name, |mentions| mentions.listed = true);
                line = value;
            }
            self.note(line, |mentions| {
                if by_control_plane { mentions.by_control_plane = true } else { mentions.elsewhere = true }
            });
        }
    }
}
