//! The file of `token-auth-file`: CSV records of a token, a name, an ID and groups.

use foldhash::{HashMap, HashMapExt};

use super::NamedFile;
use super::codes::NEVER_MATCHES;
use crate::catalog::go;
use crate::check::rules::IGNORED_SETTING;
use crate::finding::{Code, Finding, Severity};
use crate::source::{Origin, Source, unknown};

pub static CODES: &[&Code] = &[&TOKEN_FILE];

pub static TOKEN_FILE: Code = Code {
    name: "token-file",
    summary: "a line of the token file is not `token,name,id,\"groups\"`",
    details: "The API server exits for a line with fewer than three columns or with a stray quote. The file has no \
              comments: a line that starts with `#` is read like any other, and so are the spaces beside a comma.",
    example: "# The administrators\n",
};

const FORM: &str = "write `token,name,id,\"group,group\"`, with no spaces";
/// A file of another kind has a fault in every line.
pub const MAX_FINDINGS: usize = 20;

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let text = file.source.text();
    let most = findings.len() + MAX_FINDINGS;
    if file.source.had_bom() {
        findings.push(byte_order_mark(file).setting(file.flag));
    }
    let mut earlier: HashMap<String, (usize, Vec<String>)> = HashMap::new();
    for (start, record) in records(text) {
        if findings.len() >= most {
            return;
        }
        if matches!(record, "\n" | "\r\n" | "\r") || unknown::reason(record).is_some() {
            continue;
        }
        let Some(columns) = go::split_csv(record) else {
            let message = "a `\"` in this line stands inside a column, or is never closed";
            findings.push(TOKEN_FILE.error(&unquotable(file, start), message).setting(file.flag).help(FORM));
            return;
        };
        if let Some((code, severity, message, help)) = fault_in(&columns) {
            findings.push(code.finding(severity, &unquotable(file, start), message).setting(file.flag).help(help));
        } else if let Some((first, replaced)) = earlier.insert(columns[0].clone(), (start, columns.clone())) {
            let severity = if replaced == columns { Severity::Warning } else { Severity::Error };
            let message = "an earlier line has the same token, and is dropped for this one";
            let finding = IGNORED_SETTING.finding(severity, &unquotable(file, start), message).setting(file.flag);
            findings.push(finding.related(&unquotable(file, first), "dropped").help("give each user its own token"));
        }
    }
}

/// Each with its offset and its line break. A break inside quotes ends none.
fn records(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut start, mut is_quoted) = (0, false);
    let ends = text.match_indices(['"', '\n']).filter_map(move |(at, sign)| {
        is_quoted ^= sign == "\"";
        (sign == "\n" && !is_quoted).then_some(at + 1)
    });
    ends.chain([text.len()]).filter_map(move |end| {
        let record = (start, &text[start..end]);
        start = end;
        (!record.1.is_empty()).then_some(record)
    })
}

fn fault_in(columns: &[String]) -> Option<(&'static Code, Severity, &'static str, &'static str)> {
    let is_comment = columns.first().is_some_and(|first| first.starts_with('#'));
    let [token, name, _, rest @ ..] = columns else {
        let help = if is_comment { "take it out: this file has no comments" } else { FORM };
        return Some((&TOKEN_FILE, Severity::Error, "this line has fewer than three columns", help));
    };
    let groups = rest.first().map_or("", String::as_str);
    let has_space = |word: &str| word != word.trim();
    Some(if is_comment && token.contains(' ') {
        // No request can carry such a token, so the line does pass for a comment.
        return None;
    } else if is_comment {
        (&TOKEN_FILE, Severity::Warning, "this line is no comment: its token is valid, with the `#`", "take it out")
    } else if token.is_empty() {
        (&IGNORED_SETTING, Severity::Error, "this line has no token, and is dropped", FORM)
    } else if token.contains(' ') {
        (&NEVER_MATCHES, Severity::Error, "no request can carry this token, which holds a space", FORM)
    } else if rest.iter().skip(1).any(|column| !column.is_empty()) {
        let help = "put all groups in one pair of quotes";
        (&IGNORED_SETTING, Severity::Error, "all after the fourth column is dropped, groups too", help)
    } else if has_space(name) || groups.split(',').any(has_space) {
        (&TOKEN_FILE, Severity::Warning, "a space beside a comma becomes a part of the name or the group", FORM)
    } else {
        return None;
    })
}

fn byte_order_mark(file: &NamedFile) -> Finding {
    let at = unquotable(file, 0);
    let finding = match file.source.text().chars().next() {
        None | Some('"' | '\r' | '\n') => TOKEN_FILE.error(&at, "the byte-order mark makes the first line malformed"),
        Some(_) => IGNORED_SETTING.error(&at, "the byte-order mark becomes a part of the first token"),
    };
    finding.help("save the file as UTF-8 without one")
}

/// The line at this offset, in a file of the same name that is all blank, so that no report quotes it. Any word of a
/// faulty line may be a token.
pub fn unquotable(file: &NamedFile, offset: usize) -> Origin {
    let written = file.source.place(offset..offset);
    let line = written.line();
    Origin::at(file.layer, Source::new(written.path(), &"\n".repeat(line)).place(line - 1..line - 1))
}
