//! Findings for a terminal, each with its line of the input.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use crate::finding::{Finding, Severity};
use crate::secrecy::{Quote, quote};
use crate::source::{Place, mask_secrets, printable, unknown};

/// Styled text; the stream that it is written to drops the styles where they do not belong.
pub fn to_text(findings: &[Finding]) -> String {
    let renderer = Renderer::styled();
    findings.iter().map(|finding| renderer.render(&[group(finding)]) + "\n\n").collect()
}

/// "2 errors, 1 warning", or "no findings".
pub fn summary(findings: &[Finding]) -> String {
    let of = |(severity, noun)| {
        let number = findings.iter().filter(|finding| finding.severity == severity).count();
        (number > 0).then(|| count(number, noun))
    };
    let kinds = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "note")];
    let parts: Vec<String> = kinds.into_iter().filter_map(of).collect();
    if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
}

/// "1 node", "2 nodes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn name_list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 4;
    let shown = names.iter().take(SHOWN).map(|name| printable(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Text that may come from a user or a node, as it may be printed.
pub fn safe(text: &str) -> String {
    printable(&mask_secrets(&unknown::spell_out(text))).into_owned()
}

fn group(finding: &Finding) -> Group<'static> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let primary = finding.origin.place.iter().map(|place| snippet(place, AnnotationKind::Primary, None));
    let related =
        finding.related.iter().map(|(place, label)| snippet(place, AnnotationKind::Context, Some(safe(label))));
    let nodes = (!finding.nodes.is_empty()).then(|| Level::NOTE.with_name("nodes").message(name_list(&finding.nodes)));
    let hint = finding.help.as_deref().map(|help| Level::HELP.with_name("hint").message(safe(help)));
    Group::with_title(level.primary_title(safe(&finding.message)).id(finding.code.name))
        .elements(primary.chain(related))
        .elements(nodes.into_iter().chain(hint))
}

fn snippet(place: &Place, kind: AnnotationKind, label: Option<String>) -> Element<'static> {
    let path = printable(&place.path().to_string_lossy()).into_owned();
    let Some(Quote { line, span }) = quote(place) else {
        return Origin::path(path).line(place.line()).char_column(place.column()).into();
    };
    let show = |text: &str| printable(&text.replace('\t', "    ")).into_owned();
    let span = show(&line[..span.start]).len()..show(&line[..span.end]).len();
    Snippet::source(show(&line)).line_start(place.line()).path(path).annotation(kind.span(span).label(label)).into()
}
