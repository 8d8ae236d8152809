//! The diffs of a plan, each made once however many nodes it is for.

use std::collections::BTreeMap;

use super::diff_lines;
use super::files::FileEdit;
use crate::model::cluster::Node;
use crate::plan::FileDiff;

const MAX_LINES_OF_ONE: usize = 400;
const MAX_LINES_OF_ALL: usize = 4_000;

#[derive(Default)]
pub struct Diffs<'a> {
    all: Vec<FileDiff>,
    positions: BTreeMap<FileEdit<'a>, usize>,
    lines: usize,
}

impl<'a> Diffs<'a> {
    /// Gives the position of each one's diff.
    pub fn add(&mut self, edits: &[FileEdit<'a>]) -> Vec<usize> {
        edits.iter().map(|edit| self.position(edit)).collect()
    }

    fn position(&mut self, edit: &FileEdit<'a>) -> usize {
        let at = *self.positions.entry(edit.clone()).or_insert(self.all.len());
        if at == self.all.len() {
            let room = MAX_LINES_OF_ALL.saturating_sub(self.lines).min(MAX_LINES_OF_ONE);
            let lines = diff_lines::between(edit.old, edit.new, room);
            self.lines += lines.len();
            self.all.push(FileDiff {
                component: edit.component.clone(),
                setting: edit.setting.clone(),
                file: edit.file.to_owned(),
                nodes: Vec::new(),
                empty_pools: Vec::new(),
                lines,
            });
        }
        at
    }

    pub fn show_on_node(&mut self, positions: &[usize], node: &Node) {
        positions.iter().for_each(|&at| self.all[at].nodes.push(node.name.clone()));
    }

    pub fn show_on_pool(&mut self, positions: &[usize], pool: &Node) {
        positions.iter().for_each(|&at| self.all[at].empty_pools.push(pool.name.clone()));
    }

    /// A newcomer's empty file has no lines.
    pub fn finish(self) -> Vec<FileDiff> {
        self.all.into_iter().filter(|diff| !diff.lines.is_empty()).collect()
    }
}
