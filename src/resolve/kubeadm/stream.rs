//! kubeadm splits a file at `---` lines before it parses anything, and so sees documents that YAML does not.

use std::sync::Arc;

use super::codes::EMPTY_DOCUMENT;
use crate::finding::Finding;
use crate::source::{Layer, Origin, Source};

fn is_blank(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// Where each piece that holds no value starts.
pub(super) fn empty_pieces(source: &Arc<Source>, layer: Layer) -> Vec<Origin> {
    let mut empty = Vec::new();
    // The first line of the piece being read, and whether it has a value yet.
    let mut piece: Option<(usize, bool)> = None;
    for (index, line) in source.text().lines().enumerate() {
        let is_separator = line.strip_prefix("---").is_some_and(is_blank);
        if is_separator && let Some((first, has_value)) = piece.take() {
            empty.extend((!has_value).then_some(first));
        } else {
            piece.get_or_insert((index + 1, false)).1 |= !is_separator && !is_blank(line) && line.trim_end() != "...";
        }
    }
    empty.extend(piece.filter(|(_, has_value)| !has_value).map(|(first, _)| first));
    empty.into_iter().map(|line| Origin::at(layer, source.place(source.line_range(line)))).collect()
}

/// The pieces of a kubeadm file that make kubeadm refuse it.
pub fn empty_documents(source: &Arc<Source>) -> Vec<Finding> {
    let report = |at: Origin| {
        EMPTY_DOCUMENT
            .error(
                &at,
                "kubeadm takes these blank or comment lines for a document, and refuses it for having no `apiVersion`",
            )
            .setting("apiVersion")
            .help("remove the `---` next to them, or move the comment into a document")
    };
    empty_pieces(source, Layer::Cluster).into_iter().map(report).collect()
}
