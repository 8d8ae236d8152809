//! Characters in an INI file that Ansible reads otherwise than a person does.

use std::sync::Arc;

use crate::finding::Finding;
use crate::inputs::kubespray::codes::{SKIPPED_INVENTORY, STRAY_CHARACTER};
use crate::source::{Layer, Origin, Source};

const OF_NO_WIDTH: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];

/// The characters that no quote or backslash protects, each with its offset.
fn unquoted(line: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None::<char>, false);
    line.char_indices().filter(move |&(_, c)| {
        let is_bare = quote.is_none() && !is_escaped;
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            '"' | '\'' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
        is_bare
    })
}

/// Python's `shlex`, unlike a shell, starts a comment in the middle of a word too.
pub fn split_comment(line: &str) -> (&str, &str) {
    line.split_at(unquoted(line).find(|&(_, c)| c == '#').map_or(line.len(), |(offset, _)| offset))
}

fn origin(source: &Arc<Source>, start: usize, c: char) -> Origin {
    Origin::at(Layer::Cluster, source.place(start..start + c.len_utf8()))
}

/// Only on a host's line does Ansible tell one kind of space from another. The line starts at the byte `start`.
pub fn stray(source: &Arc<Source>, start: usize, line: &str, is_host: bool) -> Option<Finding> {
    let is_stray = |c: char| OF_NO_WIDTH.contains(&c) || is_host && c.is_whitespace() && !c.is_ascii();
    let (offset, c) = unquoted(split_comment(line).0).find(|&(_, c)| is_stray(c))?;
    let (what, help) = match c.is_whitespace() {
        true => ("looks like a space", "put a plain space in its place"),
        false => ("does not show", "delete it, or type the line again"),
    };
    let message = format!("U+{:04X} {what}, but Ansible takes it as a part of the word", u32::from(c));
    Some(STRAY_CHARACTER.error(&origin(source, start + offset, c), message).help(help))
}

/// A `#` on a host's line that does not look like the start of a comment.
pub fn cut_word(source: &Arc<Source>, start: usize, line: &str) -> Option<Finding> {
    let (kept, comment) = split_comment(line);
    let rest = comment.strip_prefix('#')?;
    let is_prose = rest.starts_with(' ') && !rest.contains('=');
    if is_prose || kept.ends_with(char::is_whitespace) {
        return None;
    }
    let message = "Ansible ends the line at this `#`, although it is within a word";
    let finding = SKIPPED_INVENTORY.warning(&origin(source, start + kept.len(), '#'), message);
    Some(finding.help("put the value in quotes, or a space before a comment"))
}

pub fn byte_order_mark(source: &Arc<Source>) -> Finding {
    let message = "the file starts with a byte order mark, which Ansible takes as the start of a host's name";
    let at = Origin::at(Layer::Cluster, source.place(0..0));
    STRAY_CHARACTER.error(&at, message).help("save it as UTF-8 without a BOM")
}
