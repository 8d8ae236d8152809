//! Finds the tags of the common template languages. No expression is evaluated, so only their frame counts.

use std::ops::Range;

pub(super) const MAX_TAGS: usize = 20_000;
/// What is not closed within this many bytes is plain text.
const MAX_TAG_BYTES: usize = 8_000;
/// How much of its line is looked at before a tag.
const MAX_LEAD_BYTES: usize = 500;

const OPENERS: [&str; 6] = ["${", "{{", "{%", "{#", "%{", "<%"];
/// These keys of strategic patches and JSON Schema only look like variables.
const DIRECTIVES: [&str; 6] = ["patch", "setElementOrder", "retainKeys", "deleteFromPrimitiveList", "ref", "schema"];

pub(super) struct Tag<'a> {
    pub bytes: Range<usize>,
    pub role: Role<'a>,
    /// Whether more than indentation stands before it on its line.
    pub follows_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role<'a> {
    /// Gives text. Tags with the same expression give the same.
    Value(&'a str),
    /// A comment or an assignment.
    Silent,
    If(&'a str),
    ElseIf(&'a str),
    Else,
    Loop(&'a str),
    /// Opens text that does not appear where it is written, such as a macro's.
    Definition,
    End,
}

/// Fails with the byte at which there are too many.
pub(super) fn find(text: &str) -> Result<Vec<Tag<'_>>, usize> {
    let (mut tags, mut at, mut tried) = (Vec::new(), 0, 0);
    // Ansible takes this line off.
    if text.starts_with("#jinja2:") {
        at = text.find('\n').unwrap_or(text.len());
        tags.push(Tag { bytes: 0..at, role: Role::Silent, follows_text: false });
    }
    while let Some(found) = text[at..].find(['$', '{', '%', '<']) {
        let start = at + found;
        at = start + 1;
        let ahead = &text[start..text.floor_char_boundary(start + MAX_TAG_BYTES)];
        if !ahead.starts_with('$') && !OPENERS.iter().any(|opener| ahead.starts_with(opener)) {
            continue;
        }
        tried += 1;
        if tried > MAX_TAGS {
            return Err(start);
        }
        let behind = &text[text.ceil_char_boundary(start.saturating_sub(MAX_LEAD_BYTES))..start];
        let lead = behind.rsplit('\n').next().unwrap_or_default();
        let Some((length, role)) = tag(ahead, lead) else { continue };
        at = start + length;
        let is_moot = matches!(role, Role::Value(_)) && is_in_comment(lead) && !ahead[..length].contains('\n');
        if !is_moot {
            tags.push(Tag { bytes: start..at, role, follows_text: !lead.trim().is_empty() });
        }
    }
    Ok(tags)
}

fn is_in_comment(lead: &str) -> bool {
    let is_unquoted = |at: usize| ['"', '\''].iter().all(|quote| lead[..at].matches(*quote).count().is_multiple_of(2));
    lead.trim_start().starts_with('#') || lead.rfind(" #").is_some_and(is_unquoted)
}

/// The length and the role of the tag that a text starts with.
fn tag<'a>(text: &'a str, lead: &str) -> Option<(usize, Role<'a>)> {
    let with = |opener: usize, closer: &str, role: fn(&'a str) -> Option<Role<'a>>| {
        let end = opener + code_length(&text[opener..], closer)?;
        let code = text[opener..end].trim_matches(['-', '~', '+']).trim();
        Some((end + closer.len(), role(code)?))
    };
    match text.as_bytes() {
        // Terraform leaves `${NAME}` of this, for a later tool to fill in.
        [b'$', b'$', b'{', ..] => with(3, "}", substitution),
        [b'$', b'{', ..] => with(2, "}", substitution),
        [b'$', ..] => variable(text, lead),
        [b'{', b'{', ..] if text[2..].trim_start_matches(['-', ' ']).starts_with("/*") => {
            let end = text.find("*/")?;
            Some((end + text[end..].find("}}")? + 2, Role::Silent))
        }
        [b'{', b'{', ..] => with(2, "}}", go_or_jinja),
        [b'{', b'%', ..] => with(2, "%}", jinja),
        [b'{', b'#', ..] => Some((text[2..].find("#}")? + 4, Role::Silent)),
        [b'%', b'{', ..] => with(2, "}", terraform),
        _ => with(2, "%>", erb),
    }
}

/// How far the code reaches. It may hold the closer inside quotes or braces of its own.
fn code_length(text: &str, closer: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0_usize, None);
    for (at, character) in text.char_indices() {
        match (character, quote) {
            ('\n', Some(_)) => break,
            (_, Some(open)) if character == open => quote = None,
            (_, Some(_)) => {}
            _ if (depth == 0 || closer == "%>") && text[at..].starts_with(closer) => return Some(at),
            ('"' | '\'' | '`', None) => quote = Some(character),
            ('{', None) => depth += 1,
            ('}', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.lines().next()?.find(closer)
}

/// The name that a text starts with, and the rest.
fn split_name(code: &str) -> (&str, &str) {
    code.split_at(code.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(code.len()))
}

/// `${NAME:=default}` is the same value as `${NAME}`. The default is not judged, since it may never be used.
fn substitution(code: &str) -> Option<Role<'_>> {
    let (name, rest) = split_name(code);
    let has_default = [":=", ":-", "="].iter().any(|sign| rest.starts_with(sign));
    match code {
        "" => None,
        _ if has_default => Some(Role::Value(name)),
        _ => Some(Role::Value(code)),
    }
}

/// `$NAME` anywhere, and `$name` at the start of a word.
fn variable<'a>(text: &'a str, lead: &str) -> Option<(usize, Role<'a>)> {
    let (name, _) = split_name(&text[1..]);
    let is_name = name.len() > 1 && name.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_capitals = !name.contains(|it: char| it.is_ascii_lowercase());
    let starts_word = lead.ends_with([' ', '"', '\'', '/', '=', ',', ':', '[']) && !DIRECTIVES.contains(&name);
    if is_name && (is_capitals || starts_word) { Some((name.len() + 1, Role::Value(name))) } else { None }
}

/// Go's statements stand in the braces that hold only values in Jinja.
fn go_or_jinja(code: &str) -> Option<Role<'_>> {
    let (word, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
    let rest = rest.trim_start();
    Some(match (word, rest) {
        ("", _) => return None,
        ("end", "") => Role::End,
        ("else", "") => Role::Else,
        ("else", _) => Role::ElseIf(split_name(rest).1),
        ("break" | "continue", "") => Role::Silent,
        ("if" | "with", _) => Role::If(rest),
        ("range" | "block", _) if !rest.is_empty() => Role::Loop(rest),
        ("define", _) if !rest.is_empty() => Role::Definition,
        _ if word.starts_with('$') && (rest.starts_with(":=") || rest.starts_with("= ")) => Role::Silent,
        _ => Role::Value(code),
    })
}

fn jinja(code: &str) -> Option<Role<'_>> {
    let (word, rest) = split_name(code);
    Some(match word {
        "" => return None,
        "if" => Role::If(rest),
        "elif" | "elsif" => Role::ElseIf(rest),
        "else" => Role::Else,
        "for" => Role::Loop(rest),
        "macro" | "call" => Role::Definition,
        "set" if !rest.contains('=') => Role::Definition,
        "endif" | "endfor" | "endmacro" | "endcall" | "endset" => Role::End,
        "include" => Role::Value(code),
        _ => Role::Silent,
    })
}

/// curl's `%{http_code}` is none.
fn terraform(code: &str) -> Option<Role<'_>> {
    if ["if", "else", "endif", "for", "endfor"].contains(&split_name(code).0) { jinja(code) } else { None }
}

/// Ruby's, and those that borrow its brackets and close their blocks with braces.
fn erb(code: &str) -> Option<Role<'_>> {
    if let Some(value) = code.strip_prefix('=') {
        return Some(Role::Value(value.trim()));
    }
    let (word, rest) = split_name(code.trim_start_matches(['}', ' ']));
    Some(match word {
        _ if code.starts_with(['#', '|']) || code.ends_with(" end") => Role::Silent,
        "if" => Role::If(rest),
        "unless" | "case" => Role::If(code),
        "elsif" | "when" => Role::ElseIf(rest),
        "else" if rest.contains("if") => Role::ElseIf(rest),
        "else" => Role::Else,
        "end" => Role::End,
        "" if code.starts_with('}') => Role::End,
        "for" | "while" => Role::Loop(rest),
        _ if code.ends_with(" do") || code.ends_with(['|', '{']) => Role::Loop(code),
        _ => Role::Silent,
    })
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn roles(text: &str) -> Vec<Role<'_>> {
        find(text).unwrap().into_iter().map(|tag| tag.role).collect()
    }

    #[test]
    fn each_language_has_its_tags() {
        for (text, expected) in [
            (
                "a: ${ IP }:${PORT:=6443} v$VERSION $name",
                vec![Value("IP"), Value("PORT"), Value("VERSION"), Value("name")],
            ),
            ("a: ${join(\"}\", {b = 1})} $${LATER}", vec![Value("join(\"}\", {b = 1})"), Value("LATER")]),
            ("{a: {{ b }}}{# it's #}{%- if c -%}{% else %}{% endif %}", vec![Value("b"), Silent, If(" c"), Else, End]),
            ("{{- /* it's */ -}}{{ $a := 1 }}{{- range .b }}{{- end }}", vec![Silent, Silent, Loop(".b"), End]),
            ("%{ for a in b ~}%{ endfor ~}", vec![Loop(" a in b"), End]),
            ("<% @a.each do |b| -%><%= b %><% end %>", vec![Loop("@a.each do |b|"), Value("b"), End]),
        ] {
            assert_eq!(roles(text), expected, "{text}");
        }
    }

    #[test]
    fn plain_text_has_none() {
        for text in [
            "value: $(NODE_IP)",
            "a: {b: {c: 1}}",
            "- {name: a, $patch: delete}",
            "a: 1 # was ${OLD}",
            "# {{ managed }}",
            "evictionHard: {a: 5%}",
            "curl -w %{http_code}",
            "a: ^b$ costs$more $5 ${",
        ] {
            assert_eq!(roles(text), Vec::<Role>::new(), "{text}");
        }
    }
}
