//! kubeadm splits a file at `---` lines before it parses anything, and reads one document of each piece.

use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::codes::{EMPTY_DOCUMENT, PATCH_FAILS};
use super::misread;
use crate::catalog::Version;
use crate::finding::{Finding, MALFORMED};
use crate::kubeadm::PatchKind;
use crate::source::{GoYaml, InputError, Layer, Origin, Source, Tree, unknown};

/// What may follow `---` on its line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separators {
    /// A line with anything else on it does not split the file.
    Bare,
    /// A comment too. Anything else is refused.
    Commented,
}

impl Separators {
    pub fn of(version: Version) -> Self {
        if version.minor < 22 { Self::Bare } else { Self::Commented }
    }
}

/// What kubeadm reads of a file.
#[derive(Default)]
pub(super) struct Stream {
    pub documents: Vec<Tree>,
    pub findings: Vec<Finding>,
    /// Why kubeadm reads none of the file. The documents are then those above the fault.
    pub refusal: Option<Finding>,
}

/// The file of `--config`.
pub(super) fn config(source: &Arc<Source>, separators: Separators) -> Stream {
    let mut yaml = GoYaml::new(source, Layer::Cluster);
    read_pieces(source, separators, |bytes, stream| {
        let document = yaml.read(bytes.clone()).map_err(malformed)?;
        if let Some(finding) = not_json(source, bytes.clone()) {
            return Err(Box::new(finding));
        }
        stream.findings.extend(misread::findings(&document));
        if document.tree.is_null() {
            let message =
                "kubeadm takes these blank or comment lines for a document, and refuses it for having no `apiVersion`";
            let finding = EMPTY_DOCUMENT.error(&first_line(source, bytes.start, Layer::Cluster), message);
            let help = "remove the `---` next to them, or move the comment into a document";
            stream.findings.push(finding.setting("apiVersion").help(help));
        } else {
            stream.documents.push(document.tree);
        }
        Ok(())
    })
}

/// A patch file that is called `name`, and that `yaml` reads.
pub(super) fn patches(
    source: &Arc<Source>,
    yaml: &mut GoYaml,
    name: &str,
    kind: PatchKind,
    separators: Separators,
) -> Stream {
    read_pieces(source, separators, |bytes, stream| {
        let text = &source.text()[bytes.clone()];
        if text.trim().is_empty() {
            return Ok(());
        }
        let document = yaml.read_trimmed(bytes.clone()).map_err(|error| {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            let mut finding = malformed(error);
            if first.starts_with(' ') && !first.trim_start().starts_with(['#', '{', '[']) {
                finding.help = Some("kubeadm strips the space before a patch's first line; do not indent it".into());
            }
            finding
        })?;
        stream.findings.extend(misread::findings(&document));
        if !document.tree.is_null() {
            stream.documents.push(document.tree);
        } else if kind == PatchKind::Merge {
            let message =
                format!("kubeadm takes these blank or comment lines of `{name}` for a merge patch, and stops");
            let finding = PATCH_FAILS.error(&first_line(source, bytes.start, Layer::Patch), message);
            stream.findings.push(finding.setting(name).help("remove the `---` next to them"));
        }
        Ok(())
    })
}

type Outcome = Result<(), Box<Finding>>;

fn read_pieces(
    source: &Arc<Source>,
    separators: Separators,
    mut read: impl FnMut(Range<usize>, &mut Stream) -> Outcome,
) -> Stream {
    let mut stream = Stream::default();
    let outcome = split(source, separators, |bytes| read(bytes, &mut stream));
    Stream { refusal: outcome.err().map(|finding| *finding), ..stream }
}

/// Only a line feed ends a line here. A `---` with nothing above it stays in its piece.
fn split(source: &Arc<Source>, separators: Separators, mut visit: impl FnMut(Range<usize>) -> Outcome) -> Outcome {
    let (mut start, mut end) = (0, 0);
    for line in source.text().split_inclusive('\n') {
        let at = end;
        end += line.len();
        let Some(rest) = line.strip_prefix("---").map(str::trim) else { continue };
        if at == 0 && source.had_bom() {
            continue;
        }
        let splits = rest.is_empty() || separators == Separators::Commented && rest.starts_with('#');
        if !splits && separators == Separators::Commented {
            if at > start {
                visit(start..at)?;
            }
            return Err(Box::new(bad_separator(source, at, rest)));
        }
        if splits && at > start {
            visit(start..at)?;
            start = end;
        }
    }
    if end > start { visit(start..end) } else { Ok(()) }
}

fn bad_separator(source: &Arc<Source>, at: usize, rest: &str) -> Finding {
    let help = match rest.contains('\r') {
        true => "a carriage return alone does not end this line; save the file with LF or CRLF line ends",
        false => "write exactly three dashes, and start the document on the next line",
    };
    let message = "kubeadm refuses a line that starts with `---` and goes on with anything but a comment";
    MALFORMED.error(&Origin::at(Layer::Cluster, source.place(at..at + 3)), message).help(help)
}

fn malformed(error: InputError) -> Box<Finding> {
    Box::new(Finding::from(error).help("kubeadm reads nothing of the file until this is mended"))
}

/// kubeadm decodes a piece that starts with `{` as JSON.
fn not_json(source: &Arc<Source>, bytes: Range<usize>) -> Option<Finding> {
    let text = &source.text()[bytes.clone()];
    if !text.trim_start().starts_with('{') || bytes.start == 0 && source.had_bom() {
        return None;
    }
    // A placeholder may stand for a number or a list.
    if unknown::reason(text).is_some() {
        return None;
    }
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let above: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = bytes.start + above + error.column().saturating_sub(1);
    let message = "kubeadm reads a document that starts with `{` as JSON, and this is not JSON";
    let finding = MALFORMED.error(&Origin::at(Layer::Cluster, source.place(at..at)), message);
    Some(finding.help("write JSON, with no comment or last comma, or else YAML without the outer braces"))
}

fn first_line(source: &Arc<Source>, at: usize, layer: Layer) -> Origin {
    Origin::at(layer, source.place(source.line_range(source.line_of(at))))
}
