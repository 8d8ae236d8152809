//! A template, and the texts that it may give. Each placeholder is an unknown value, and each condition may go either way.

mod parse;
mod render;
mod tags;

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{InputError, Place, Source};

pub struct Template {
    source: Arc<Source>,
    pieces: Vec<Piece>,
    /// In the order in which they start.
    branches: Vec<Branch>,
    /// How many different conditions there are.
    conditions: usize,
    /// The first tag that opens a block which never ends, or belongs to none.
    unmatched: Option<Range<usize>>,
}

struct Piece {
    bytes: Range<usize>,
    /// The innermost one that it stands in.
    branch: Option<usize>,
    output: Output,
}

enum Output {
    Text,
    /// With its mark.
    Unknown(String),
    /// A whole `if` in the middle of a line. It is one unknown value, unless this condition lets its branches in.
    Undecided(String, usize),
    Nothing,
}

struct Branch {
    opener: Range<usize>,
    body: Range<usize>,
    /// Each condition that must hold, or must not, for the body to appear.
    needs: Vec<(usize, bool)>,
}

/// One way for all the conditions to go.
pub struct Choice {
    holds: Vec<bool>,
    /// Whether every condition holds that the branch for which it was made leaves open.
    pub is_full: bool,
}

impl Template {
    /// `None` if the text has no tag.
    pub fn parse(source: &Arc<Source>) -> Result<Option<Self>, InputError> {
        let too_many = |at| source.error(at, format!("the template has more than {} tags", tags::MAX_TAGS));
        let tags = tags::find(source.text()).map_err(too_many)?;
        if tags.is_empty() { Ok(None) } else { parse::template(source, tags).map(Some) }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The bytes of each tag, in order.
    pub fn tags(&self) -> impl Iterator<Item = Range<usize>> {
        let is_tag = |piece: &&Piece| matches!(piece.output, Output::Unknown(_) | Output::Nothing);
        self.pieces.iter().filter(is_tag).map(|piece| piece.bytes.clone())
    }

    /// Likewise for those that give text.
    pub fn placeholders(&self) -> impl Iterator<Item = Range<usize>> {
        self.pieces.iter().filter(|piece| matches!(piece.output, Output::Unknown(_))).map(|piece| piece.bytes.clone())
    }

    pub fn unmatched(&self) -> Option<Place> {
        self.unmatched.clone().map(|bytes| self.source.place(bytes))
    }

    /// First no condition holds, and then all do. Then each branch comes with as few of them as it can, and as many.
    pub fn choices(&self) -> Vec<Choice> {
        let mut choices: IndexMap<Vec<bool>, bool> = IndexMap::new();
        for needs in [&[][..]].into_iter().chain(self.branches.iter().map(|branch| &branch.needs[..])) {
            for others in [false, true] {
                *choices.entry(self.holds(needs, others)).or_default() |= others;
            }
        }
        choices.into_iter().map(|(holds, is_full)| Choice { holds, is_full }).collect()
    }

    fn holds(&self, needs: &[(usize, bool)], others: bool) -> Vec<bool> {
        let mut holds = vec![others; self.conditions];
        for &(condition, wanted) in needs {
            holds[condition] = wanted;
        }
        holds
    }

    /// The innermost branch in which a byte stands.
    pub fn branch_at(&self, at: usize) -> Option<usize> {
        self.branches.iter().rposition(|branch| branch.body.contains(&at))
    }

    pub fn body(&self, branch: usize) -> Range<usize> {
        self.branches[branch].body.clone()
    }

    pub fn takes(&self, choice: &Choice, branch: usize) -> bool {
        self.branches[branch].needs.iter().all(|&(condition, wanted)| choice.holds[condition] == wanted)
    }

    /// Whether the choice takes this branch with as few others as it can.
    pub fn isolates(&self, choice: &Choice, branch: usize) -> bool {
        choice.holds == self.holds(&self.branches[branch].needs, false)
    }

    /// The tag that opens each outermost branch which a choice passes over.
    pub fn passed_over(&self, choice: &Choice) -> Vec<Place> {
        let (mut openers, mut end) = (Vec::new(), 0);
        for (index, branch) in self.branches.iter().enumerate() {
            if branch.body.start >= end && !self.takes(choice, index) {
                openers.push(self.source.place(branch.opener.clone()));
                end = branch.body.end;
            }
        }
        openers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::unknown;

    /// Each text that a template gives, with `?` for an unknown value.
    fn texts(text: &str) -> Vec<String> {
        let template = Template::parse(&Source::new("f", text)).unwrap().unwrap();
        let brief = |choice: &Choice| {
            let mut text = template.render(choice).text().to_owned();
            while let Some(mark) = unknown::reason(&text).map(unknown::mark) {
                text = text.replace(&mark, "?");
            }
            text
        };
        template.choices().iter().map(brief).collect()
    }

    #[test]
    fn each_branch_is_in_a_text() {
        for (text, expected) in [
            ("a: {{ b }}:${c}\n", vec!["a: ?:?\n"]),
            ("{% if a %}\nx\n  {% elif b %}\ny\n{% else %}\nz\n{% endif %}\n", vec!["z\n", "x\n", "x\n", "y\n"]),
            ("{% if a %}\r\nx\r\n{% endif %}\r\n{% if not a %}\r\ny\r\n{% endif %}", vec!["y\r\n", "x\r\n"]),
            ("a: [{% for b in c %}{{ b }},{% endfor %}]\n", vec!["a: [?]\n"; 2]),
            ("{% macro a() %}\nx\n{% endmacro %}\ny\n", vec!["y\n", "y\n"]),
            ("a: {{ if .b }}x{{ else }}y{{ end }}\n", vec!["a: ?\n", "a: x\n", "a: y\n"]),
        ] {
            assert_eq!(texts(text), expected, "{text}");
        }
    }

    #[test]
    fn a_placeholder_on_a_line_of_its_own_is_a_comment_that_stays_in_its_block() {
        for (text, expected) in [
            ("a:\n  b: 1\n{{ c | indent(2, true) }}\n  d: 2\n", "a:\n  b: 1\n  # ?\n  d: 2\n"),
            ("- a: |\n      ${b}\n", "- a: |\n      # ?\n"),
            ("- a: |\n{{ b | indent 4 }}\n", "- a: |\n    # ?\n"),
            ("a: | {{- b | nindent 2 }}\n", "a: | \n  # ?\n"),
        ] {
            assert_eq!(texts(text), [expected], "{text}");
        }
    }
}
