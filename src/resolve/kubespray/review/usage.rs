//! Where the checkout, and the user's other variables, mention each variable of the inventory.

use std::collections::HashMap;
use std::path::Path;

use crate::resolve::kubespray::definitions::MAX_FOLDER_DEPTH;
use crate::resolve::kubespray::variables::Variables;
use crate::source::{Files, Tree};

#[derive(Clone, Default)]
pub struct Mentions {
    /// Read by the template of kubeadm's or the scheduler's file.
    pub by_kubeadm: bool,
    pub by_kubelet: bool,
    /// The outermost `if` around its first mention in one of those templates.
    pub condition: Option<String>,
    /// Read by the rest of the control-plane role.
    pub by_control_plane: bool,
    /// Read by any other role or playbook, or by another of the user's variables.
    pub elsewhere: bool,
    /// Given a default, offered in the sample inventory, or named only to be refused.
    pub listed: bool,
}

impl Mentions {
    pub fn is_read(&self) -> bool {
        self.is_for_control_plane() || self.by_kubelet || self.elsewhere
    }

    pub fn is_for_control_plane(&self) -> bool {
        (self.by_kubeadm || self.by_control_plane) && !self.by_kubelet && !self.elsewhere
    }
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
        self.0.get(name).cloned().unwrap_or_default()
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

    fn scan_component_template(&mut self, text: &str, is_kubelets: bool) {
        let mut open: Vec<&str> = Vec::new();
        for line in text.lines() {
            for tag in
                line.split("{%").skip(1).map(|tag| tag.split("%}").next().unwrap_or(tag).trim_matches([' ', '-']))
            {
                match tag.split_once(' ').map_or(tag, |(word, _)| word) {
                    "if" => open.push(tag),
                    "elif" | "else" => open.last_mut().into_iter().for_each(|last| *last = tag),
                    "endif" => drop(open.pop()),
                    _ => {}
                }
            }
            self.note(line, |mentions| {
                *(if is_kubelets { &mut mentions.by_kubelet } else { &mut mentions.by_kubeadm }) = true;
                mentions.condition = mentions.condition.take().or(open.first().map(|tag| (*tag).to_owned()));
            });
        }
    }

    fn scan_file(&mut self, path: &Path, text: &str) {
        let is_in = |folder: &str| path.iter().any(|part| part == folder);
        if is_in("sample") || is_in("validate_inventory") {
            return self.note(text, |mentions| mentions.listed = true);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if ["kubeadm-config.", "kubescheduler-config.", "kubelet-config.", "kubelet.env."]
            .iter()
            .any(|it| name.starts_with(it))
        {
            return self.scan_component_template(text, name.starts_with("kubelet"));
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
