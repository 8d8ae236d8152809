//! YAML that kubeadm takes without a word, and reads otherwise than its author would.

use std::collections::HashSet;

use super::codes::{KUBEADM_MISREADS, UNREAD_TEXT};
use crate::check::fields::{UNKNOWN_FIELD, WRONG_TYPE};
use crate::finding::Finding;
use crate::source::{FirstDocument, Origin, Surprise};

pub(super) fn findings(document: &FirstDocument) -> Vec<Finding> {
    let unread = document.unread.as_ref().map(|at| unread(at, document.marker.as_ref()));
    document.surprises.iter().map(surprise).chain(unread).collect()
}

fn unread(at: &Origin, marker: Option<&Origin>) -> Finding {
    let Some((marker, place)) = marker.and_then(|marker| Some((marker, marker.place.as_ref()?))) else {
        let message = "the document ends above this text, and kubeadm ignores all from here to the next `---`";
        return UNREAD_TEXT.error(at, message).help("line it up with the document's first key, or put `---` above it");
    };
    let (parsed, bytes) = place.parsed();
    let line = &parsed.text()[bytes];
    let (ending, help) = if line.starts_with("...") {
        ("`...`", "write `---` in its place to start a new document, or else remove it")
    } else if line.starts_with('%') {
        ("a directive", "remove the directive")
    } else {
        ("a `---` at which it does not split the file", "write `---` alone on its line, with LF or CRLF line ends")
    };
    let message = format!("kubeadm stops reading at {ending}, and ignores this line and the rest of its document");
    let finding = UNREAD_TEXT.error(at, message).help(help);
    if marker == at { finding } else { finding.related(marker, "kubeadm stops here") }
}

fn surprise(surprise: &Surprise) -> Finding {
    match surprise {
        Surprise::MergeBeatsKey { key, at, merge } => KUBEADM_MISREADS
            .error(at, format!("kubeadm drops this `{key}` for the one that the `<<` below it brings"))
            .setting(key)
            .related(merge, "replaces it")
            .help("put `<<` first in the mapping"),
        Surprise::MergeBeatsMerge { key, at, merge } => KUBEADM_MISREADS
            .warning(at, format!("kubeadm drops the `{key}` that this `<<` brings for that of a later one"))
            .setting(key)
            .related(merge, "replaces it")
            .help("write one `<<` with a list, such as `<<: [*a, *b]`, of which the first wins"),
        Surprise::RetypedKey { key, at } => KUBEADM_MISREADS
            .warning(at, format!("kubeadm reads this key as `{key}`"))
            .setting(key)
            .help("put the key in quotes"),
        Surprise::Octal { key, at } => KUBEADM_MISREADS
            .warning(at, format!("kubeadm reads `{key}` as an octal number, because it starts with a zero"))
            .setting(key)
            .help("take the zero off"),
        Surprise::HiddenBreak { character, at } => KUBEADM_MISREADS
            .warning(at, format!("kubeadm starts a new line at the invisible U+{:04X} here", u32::from(*character)))
            .help("remove it, or write an ordinary line break"),
    }
}

/// A number or a key that is refused needs no warning about how it is read.
pub(super) fn drop_moot(findings: &mut Vec<Finding>) {
    let line = |finding: &Finding| finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.line()));
    let is_refusal = |finding: &&Finding| *finding.code == WRONG_TYPE || *finding.code == UNKNOWN_FIELD;
    let refused: HashSet<_> = findings.iter().filter(is_refusal).filter_map(line).collect();
    findings.retain(|finding| {
        *finding.code != KUBEADM_MISREADS || finding.is_error() || line(finding).is_none_or(|at| !refused.contains(&at))
    });
}
