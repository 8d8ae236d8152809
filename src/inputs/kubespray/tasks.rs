//! A file of Ansible tasks, as a flat list.

use super::definitions::Vars;
use crate::source::Tree;

#[derive(Clone, Default)]
pub struct Task {
    body: Tree,
    /// All must hold, those of the enclosing blocks included.
    pub conditions: Vec<String>,
    pub vars: Vars,
    pub register: Option<String>,
    /// The names that the task sets, if it is a `set_fact`.
    pub facts: Vars,
}

impl Task {
    /// The arguments, if the task calls this module.
    pub fn module(&self, name: &str) -> Option<&Tree> {
        self.body.get(name).or_else(|| self.body.get(&format!("ansible.builtin.{name}")))
    }

    pub fn name(&self) -> &str {
        self.body.text_at("/name").unwrap_or_default()
    }

    pub fn runs_once(&self) -> bool {
        self.body.get("run_once").is_some_and(|once| once.to_json() == true)
    }

    /// The template that gives the items of its loop.
    pub fn loop_text(&self) -> Option<&str> {
        self.body.text_at("/loop").or(self.body.text_at("/with_items"))
    }

    /// The file of tasks that it brings in.
    pub fn included_file(&self) -> Option<&str> {
        let argument = self.module("import_tasks").or(self.module("include_tasks"))?;
        argument.text().or(argument.text_at("/file"))
    }

    pub fn loops(&self) -> bool {
        self.body.entries().iter().any(|entry| entry.key == "loop" || entry.key.starts_with("with_"))
    }
}

/// One value, or each of a list.
pub fn one_or_more(tree: Option<&Tree>) -> &[Tree] {
    tree.map_or(&[], |tree| if tree.is_list() { tree.items() } else { std::slice::from_ref(tree) })
}

pub fn flatten(file: &Tree) -> Vec<Task> {
    below(file, &Task::default())
}

/// With the conditions and variables of the task that holds them, or brings them in.
pub fn below(list: &Tree, outer: &Task) -> Vec<Task> {
    let each = |body: &Tree| {
        let mut task = Task { register: body.text_at("/register").map(str::to_owned), ..outer.clone() };
        task.conditions.extend(one_or_more(body.get("when")).iter().filter_map(Tree::text).map(str::to_owned));
        task.vars.append(&body.get("vars").map(Vars::from_map).unwrap_or_default());
        if let Some(inner) = body.get("block").or(body.get("tasks")) {
            return below(inner, &task);
        }
        task.body = body.clone();
        task.facts = task.module("set_fact").map(Vars::from_map).unwrap_or_default();
        vec![task]
    };
    list.items().iter().flat_map(each).collect()
}
