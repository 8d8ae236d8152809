//! Which task writes which path on a host.

use std::path::Path;
use std::rc::Rc;

use crate::inputs::kubespray::definitions::Definition;
use crate::inputs::kubespray::jinja::{Trace, Val, evaluate_text};
use crate::inputs::kubespray::tasks::Task;
use crate::inputs::kubespray::variables::View;
use crate::source::{Tree, normalise};

/// One round of a task that writes a file, if its conditions hold.
pub struct Write {
    pub path: String,
    /// In a loop, its variables include `item`.
    pub task: Task,
    /// Where the loop's item is written.
    pub item: Trace,
}

pub fn all(tasks: &[Task], view: &View) -> Vec<Write> {
    let mut writes = Vec::new();
    for task in tasks {
        let Some(destination) = destination(task) else { continue };
        for (task, item) in rounds(task, view) {
            let Ok(path) = evaluate_text(&view.in_task(&task), destination) else { continue };
            let path = normalise(Path::new(&path.to_string())).to_string_lossy().into_owned();
            writes.push(Write { path, task, item });
        }
    }
    writes
}

/// The `content` of a `copy` task.
pub fn inline_content(task: &Task) -> Option<&Tree> {
    task.module("copy")?.get("content")
}

fn destination(task: &Task) -> Option<&str> {
    let module = if inline_content(task).is_some() { "copy" } else { "template" };
    task.module(module)?.text_at("/dest")
}

fn rounds(task: &Task, view: &View) -> Vec<(Task, Trace)> {
    if !task.loops() {
        return vec![(task.clone(), None)];
    }
    let Some(Ok(list)) = task.loop_text().map(|text| evaluate_text(view, text)) else { return Vec::new() };
    list.items().iter().map(|item| (with_item(task, item), item.trace.clone())).collect()
}

fn with_item(task: &Task, item: &Val) -> Task {
    let origin = item.trace.clone().unwrap_or_default();
    let mut task = task.clone();
    task.vars.extend([Rc::new(Definition { name: "item".into(), value: item.to_tree(&origin), origin })]);
    task
}
