//! Where the checkout, and the user's other variables, mention each variable of the inventory.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::reads::{self, words};
use crate::inputs::kubespray::definitions::MAX_FOLDER_DEPTH;
use crate::inputs::kubespray::inventory::VARS_FOLDERS;
use crate::inputs::kubespray::variables::Variables;
use crate::source::{Files, Tree};

/// The words of a name that are compared with the pieces of computed names.
const MAX_WORDS: usize = 16;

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
    /// Read by Kubespray's checks of the inventory, or named there only to be refused.
    pub checked: bool,
    /// Given a default, or offered in the sample inventory.
    pub listed: bool,
    /// The file, within the checkout, in which a role sets it among its `vars`.
    pub role_vars: Option<PathBuf>,
}

impl Mentions {
    pub fn is_read(&self) -> bool {
        self.is_for_control_plane() || self.by_kubelet || self.elsewhere
    }

    pub fn is_for_control_plane(&self) -> bool {
        (self.by_kubeadm || self.by_control_plane) && !self.by_kubelet && !self.elsewhere
    }
}

#[derive(Default)]
pub struct Usage<'a> {
    mentions: HashMap<&'a str, Mentions>,
    /// The names that the components' templates asked for.
    pub asked: HashSet<String>,
    /// Every name that has a default in some role.
    pub defaults: HashSet<String>,
    /// Beginnings and endings from which the checkout puts names together as it runs.
    checkouts_pieces: HashSet<String>,
    /// Likewise for the user's variables.
    users_pieces: HashSet<String>,
}

/// Such as `_reserved` in `lookup('vars', scope + '_reserved')`.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let looks_up = ["vars'", "vars\"", "vars["].iter().any(|lookup| text.contains(lookup));
    let pieces = words(if looks_up { text } else { "" });
    pieces.filter(|word| word.starts_with('_') != word.ends_with('_')).map(str::to_owned)
}

fn read_by_template(text: &str) -> Vec<&str> {
    reads::in_template(text).into_iter().map(|(_, name)| name).collect()
}

impl<'a> Usage<'a> {
    /// Comes right after the templates are rendered, since each later evaluation asks for names too.
    pub fn scan(variables: &Variables<'a>, files: &dyn Files) -> Self {
        let definitions = || variables.inventory.all_vars().chain([variables.extra]).flat_map(|vars| vars.all());
        let mentions = definitions().map(|definition| (definition.name.as_str(), Mentions::default())).collect();
        let mut usage = Self { mentions, asked: variables.read.borrow().clone(), ..Self::default() };
        definitions().for_each(|definition| usage.scan_value(&definition.value));
        let checkout = &variables.checkout.path;
        for folder in ["roles", "playbooks", "inventory/sample"] {
            usage.scan_folder(checkout, Path::new(folder), files);
        }
        usage.scan_playbooks(checkout, files);
        usage.scan_playbooks(&checkout.join("extra_playbooks"), files);
        usage
    }

    pub fn of(&self, name: &str) -> Mentions {
        self.mentions.get(name).cloned().unwrap_or_default()
    }

    /// Whether neither Ansible, the checkout nor another variable has a use for this one.
    pub fn is_unread(&self, name: &str) -> bool {
        let mentions = self.of(name);
        let mut ends = name.match_indices('_').take(MAX_WORDS).flat_map(|(at, _)| [&name[..=at], &name[at..]]);
        let is_put_together =
            ends.any(|end| self.users_pieces.contains(end) || mentions.listed && self.checkouts_pieces.contains(end));
        !(mentions.is_read() || mentions.checked || is_put_together || name.starts_with("ansible_"))
    }

    fn note<'w>(&mut self, names: impl IntoIterator<Item = &'w str>, mark: impl Fn(&mut Mentions)) {
        for name in names {
            self.mentions.get_mut(name).map(&mark);
        }
    }

    fn scan_value(&mut self, tree: &Tree) {
        if let Some(template) = tree.text().filter(|text| text.contains('{')) {
            self.note(read_by_template(template), |mentions| mentions.elsewhere = true);
            self.users_pieces.extend(pieces(template));
        }
        for entry in tree.entries().iter().filter(|entry| entry.key.contains('{')) {
            self.note(read_by_template(&entry.key), |mentions| mentions.elsewhere = true);
        }
        tree.children().for_each(|tree| self.scan_value(tree));
    }

    fn scan_folder(&mut self, checkout: &Path, folder: &Path, files: &dyn Files) {
        for name in files.list(&checkout.join(folder)).unwrap_or_default() {
            let path = folder.join(&name);
            let is_users = folder == Path::new("playbooks") && VARS_FOLDERS.contains(&name.as_str());
            let is_template = folder.ends_with("templates") && !files.is_folder(&checkout.join(&path));
            if is_template || [".yml", ".yaml", ".j2"].iter().any(|ending| name.ends_with(ending)) {
                let bytes = files.read(&checkout.join(&path)).unwrap_or_default();
                self.scan_file(&path, &String::from_utf8_lossy(&bytes));
            } else if name != "molecule" && !is_users && path.iter().count() < 2 * MAX_FOLDER_DEPTH {
                self.scan_folder(checkout, &path, files);
            }
        }
    }

    /// The playbooks right in a folder, which may hold files of variables too.
    fn scan_playbooks(&mut self, folder: &Path, files: &dyn Files) {
        let names = files.list(folder).unwrap_or_default();
        for name in names.iter().filter(|name| name.ends_with(".yml") || name.ends_with(".yaml")) {
            let bytes = files.read(&folder.join(name)).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let mut lines = text.lines().filter(|line| !line.starts_with(['#', ' ']) && !matches!(*line, "" | "---"));
            if lines.next().is_some_and(|line| line.starts_with("- ")) {
                self.scan_file(Path::new(name), &text);
            }
        }
    }

    fn scan_component_template(&mut self, text: &str, is_kubelets: bool) {
        let mut open: Vec<&str> = Vec::new();
        let (mut read, mut end) = (reads::in_template(text).into_iter().peekable(), 0);
        for line in text.split_inclusive('\n') {
            end += line.len();
            let line = line.trim_end();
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
            let in_line = std::iter::from_fn(|| read.next_if(|(at, _)| *at < end));
            self.note(in_line.map(|(_, name)| name), |mentions| {
                *(if is_kubelets { &mut mentions.by_kubelet } else { &mut mentions.by_kubeadm }) = true;
                mentions.condition = mentions.condition.take().or(open.first().map(|tag| (*tag).to_owned()));
            });
        }
    }

    fn scan_file(&mut self, path: &Path, text: &str) {
        let is_in = |folder: &str| path.iter().any(|part| part == folder);
        if is_in("sample") {
            return self.note(words(text), |mentions| mentions.listed = true);
        }
        if is_in("validate_inventory") {
            let named = reads::in_yaml(text).into_iter().chain(reads::lone_words(text));
            return self.note(named, |mentions| mentions.checked = true);
        }
        self.checkouts_pieces.extend(text.lines().filter(|line| line.contains("vars")).flat_map(pieces));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if ["kubeadm-config.", "kubescheduler-config.", "kubelet-config.", "kubelet.env."]
            .iter()
            .any(|it| name.starts_with(it))
        {
            return self.scan_component_template(text, name.starts_with("kubelet"));
        }
        let by_control_plane = is_in("control-plane");
        let mark = |mentions: &mut Mentions| {
            if by_control_plane { mentions.by_control_plane = true } else { mentions.elsewhere = true }
        };
        if is_in("templates") || name.ends_with(".j2") {
            return self.note(read_by_template(text), mark);
        }
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        self.note(reads::in_yaml(&lines.join("\n")), mark);
        if is_in("defaults") || is_in("vars") {
            self.scan_definitions(path, &lines);
        }
    }

    fn scan_definitions(&mut self, path: &Path, lines: &[&str]) {
        let below_vars = path.iter().skip_while(|part| *part != "vars").nth(1);
        let is_role_vars = below_vars.is_some_and(|part| part.to_string_lossy().starts_with("main"));
        for (name, _) in lines.iter().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(':')) {
            self.note(words(name), |mentions| mentions.listed = true);
            if is_role_vars {
                self.note(words(name), |mentions| mentions.role_vars = Some(path.to_owned()));
            }
            self.defaults.insert(name.to_owned());
        }
    }
}
