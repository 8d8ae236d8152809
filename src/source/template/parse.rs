//! Pairs a template's tags into blocks.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::tags::{Role, Tag};
use super::{Branch, Output, Piece, Template};
use crate::source::{InputError, Source, unknown};

const MAX_BRANCHES: usize = 500;

/// No condition of a template's own has these texts.
const DEFINITION: &str = "\ndefinition";
const INLINE: &str = "\ninline";

pub(super) fn template<'a>(source: &'a Arc<Source>, tags: Vec<Tag<'a>>) -> Result<Template, InputError> {
    let (pieces, branches) = (Vec::new(), Vec::new());
    let template = Template { source: Arc::clone(source), pieces, branches, conditions: 0, unmatched: None };
    let mut parser = Parser { source, template, open: Vec::new(), conditions: HashMap::new(), marks: HashMap::new() };
    let mut at = 0;
    for tag in tags {
        parser.add(at..tag.bytes.start, Output::Text);
        at = tag.bytes.end;
        parser.take(&tag);
        if parser.template.branches.len() > MAX_BRANCHES {
            return Err(source.error(tag.bytes.start, format!("the template has more than {MAX_BRANCHES} branches")));
        }
    }
    parser.add(at..source.text().len(), Output::Text);
    let unmatched = parser.template.unmatched.take().or(parser.open.first().map(|block| block.opener.clone()));
    Ok(Template { conditions: parser.conditions.len(), unmatched, ..parser.template })
}

/// A block that has not ended yet.
struct Block {
    opener: Range<usize>,
    follows_text: bool,
    is_loop: bool,
    first_piece: usize,
    first_branch: usize,
    /// The one that is being read.
    branch: usize,
    /// What a later branch needs: to be reached, and that no earlier one is taken.
    needs: Vec<(usize, bool)>,
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    template: Template,
    open: Vec<Block>,
    /// Conditions with the same text go the same way.
    conditions: HashMap<String, usize>,
    marks: HashMap<&'a str, String>,
}

impl<'a> Parser<'a> {
    fn take(&mut self, tag: &Tag<'a>) {
        let bytes = tag.bytes.clone();
        match tag.role {
            Role::Value(expression) => {
                let mark = self.mark(expression, &bytes);
                return self.add(bytes, Output::Unknown(mark));
            }
            Role::Silent => {}
            Role::If(condition) | Role::Loop(condition) => self.open_block(tag, condition),
            Role::Definition => {
                self.open_block(tag, DEFINITION);
                // No choice takes a branch that needs a condition both to hold and not to.
                let (condition, _) = self.condition(DEFINITION);
                if let Some(branch) = self.template.branches.last_mut() {
                    branch.needs.push((condition, false));
                }
            }
            _ if self.open.is_empty() => {
                self.template.unmatched.get_or_insert(bytes.clone());
            }
            Role::ElseIf(condition) => self.start_branch(&bytes, Some(condition)),
            Role::Else => self.start_branch(&bytes, None),
            Role::End => return self.end_block(bytes),
        }
        self.add(bytes, Output::Nothing);
    }

    fn add(&mut self, bytes: Range<usize>, output: Output) {
        let branch = self.open.last().map(|block| block.branch);
        self.template.pieces.push(Piece { bytes, branch, output });
    }

    /// It names a position and not the expression, since a password may look like a placeholder.
    fn mark(&mut self, expression: &'a str, bytes: &Range<usize>) -> String {
        let place = self.source.place(bytes.clone());
        let new = || unknown::mark(&format!("the placeholder in line {} at column {}", place.line(), place.column()));
        self.marks.entry(expression).or_insert_with(new).clone()
    }

    /// The condition's number, and whether the text asks that it holds.
    fn condition(&mut self, text: &str) -> (usize, bool) {
        let (text, wanted) = match text {
            DEFINITION | INLINE => (text.to_owned(), true),
            _ => without_negation(text.trim()),
        };
        let next = self.conditions.len();
        (*self.conditions.entry(text).or_insert(next), wanted)
    }

    fn open_block(&mut self, tag: &Tag, condition: &str) {
        let around = self.open.last().map(|block| self.template.branches[block.branch].needs.clone());
        let first_branch = self.template.branches.len();
        self.open.push(Block {
            opener: tag.bytes.clone(),
            follows_text: tag.follows_text,
            is_loop: matches!(tag.role, Role::Loop(_)),
            first_piece: self.template.pieces.len(),
            first_branch,
            branch: first_branch,
            needs: around.unwrap_or_default(),
        });
        self.start_branch(&tag.bytes, Some(condition));
    }

    fn start_branch(&mut self, opener: &Range<usize>, condition: Option<&str>) {
        let own = condition.map(|text| self.condition(text));
        let Some(block) = self.open.last_mut() else { return };
        let branches = &mut self.template.branches;
        if let Some(earlier) = branches.get_mut(block.branch) {
            earlier.body.end = opener.start;
        }
        block.branch = branches.len();
        let needs = block.needs.iter().copied().chain(own).collect();
        branches.push(Branch { opener: opener.clone(), body: opener.end..self.source.text().len(), needs });
        block.needs.extend(own.map(|(condition, wanted)| (condition, !wanted)));
    }

    fn end_block(&mut self, closer: Range<usize>) {
        let Some(block) = self.open.pop() else { return };
        self.template.branches[block.branch].body.end = closer.start;
        let (source, whole) = (self.source, block.opener.start..closer.end);
        let text = &source.text()[whole.clone()];
        if !block.follows_text || text.contains('\n') {
            return self.add(closer, Output::Nothing);
        }
        let mark = self.mark(text, &whole);
        if block.is_loop {
            self.template.pieces.truncate(block.first_piece);
            self.template.branches.truncate(block.first_branch);
            return self.add(whole, Output::Unknown(mark));
        }
        let (inline, _) = self.condition(INLINE);
        for branch in &mut self.template.branches[block.first_branch..] {
            branch.needs.push((inline, true));
        }
        self.add(closer, Output::Nothing);
        self.add(whole, Output::Undecided(mark, inline));
    }
}

/// So that `not a` goes the other way than `a`, and `a != b` than `a == b`.
fn without_negation(text: &str) -> (String, bool) {
    if [" and ", " or ", "&&", "||"].iter().any(|joint| text.contains(joint)) {
        return (text.to_owned(), true);
    }
    if let Some(rest) = ["not ", "unless ", "!"].iter().find_map(|word| text.strip_prefix(word)) {
        return (rest.trim().to_owned(), false);
    }
    if let Some(rest) = text.strip_prefix("ne ") {
        return (format!("eq {rest}"), false);
    }
    for (negative, positive) in [("!=", "=="), (" is not ", " is "), (" not in ", " in ")] {
        if text.contains(negative) {
            return (text.replacen(negative, positive, 1), false);
        }
    }
    (text.to_owned(), true)
}
