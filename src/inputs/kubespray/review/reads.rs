//! The words with which a file of Ansible's may read a variable. In doubt, a word counts.

/// Keys whose value is an expression without braces.
const BARE_KEYS: [&str; 7] = ["when", "that", "until", "failed_when", "changed_when", "break_when", "var"];
/// Statements that last until their `end…`.
const BLOCKS: [&str; 8] = ["if", "for", "macro", "call", "filter", "with", "block", "raw"];
/// Signs that a file looks variables up by names that it lists.
const LOOKUPS: [&str; 7] = ["'vars'", "\"vars\"", ".vars'", ".vars\"", "varnames", "vars[item", "][item"];

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// Each word with the text before it and after it.
fn words_in_context(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_in_word)?;
        end = text[start..].find(|c: char| !is_in_word(c)).map_or(text.len(), |length| start + length);
        Some((&text[..start], &text[start..end], &text[end..]))
    })
}

/// In order, each with the byte at which its tag starts.
pub fn in_template(text: &str) -> Vec<(usize, &str)> {
    in_tags(text, false)
}

/// For tasks, playbooks and files of variables.
pub fn in_yaml(text: &str) -> Vec<&str> {
    let mut read: Vec<&str> = in_tags(text, true).into_iter().map(|(_, word)| word).collect();
    read.extend(in_bare_expressions(text));
    if LOOKUPS.iter().any(|lookup| text.contains(lookup)) {
        read.extend(lone_words(text));
    }
    read
}

/// The values and list items that are one word each.
pub fn lone_words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(['\n', ',', '[', ']', '{', '}', '#']);
    let values = parts.map(|part| part.rsplit_once(": ").map_or(part, |(_, value)| value));
    let values = values.map(|value| value.trim_matches([' ', '-', '"', '\'', '\r']));
    values.filter(|value| !value.is_empty() && value.chars().all(is_in_word))
}

fn in_bare_expressions(text: &str) -> Vec<&str> {
    let mut read = Vec::new();
    // The indentation of the key whose value may go on.
    let mut open: Option<usize> = None;
    for line in text.lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if open.is_some_and(|key| content.is_empty() || indent > key || indent == key && content.starts_with('-')) {
            read.extend(words(line));
            continue;
        }
        let bare = words_in_context(line).find(|(_, word, after)| {
            BARE_KEYS.contains(word) && after.trim_start_matches(['"', '\'', ' ']).starts_with([':', '='])
        });
        open = bare.map(|_| line.len() - line.trim_start_matches([' ', '-']).len());
        read.extend(bare.into_iter().flat_map(|(_, _, value)| words(value)));
    }
    read
}

fn in_tags(text: &str, is_yaml: bool) -> Vec<(usize, &str)> {
    let (mut scopes, mut at) = (Scopes::default(), 0);
    let last_comment_end = if is_yaml { 0 } else { text.rfind("#}").unwrap_or(0) };
    while let Some(start) = text[at..].find('{').map(|gap| at + gap) {
        // Each value of a YAML file is a template of its own.
        if is_yaml && text[at..start].contains([':', ',', '-']) {
            scopes.bound.clear();
        }
        let closer = match text.as_bytes().get(start + 1) {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') if start < last_comment_end => {
                at = text[start..].find("#}").map_or(text.len(), |length| start + length + 2);
                continue;
            }
            _ => {
                at = start + 1;
                continue;
            }
        };
        let body = tag_body(&text[start + 2..], closer);
        if closer == "}}" {
            scopes.expression(start, body);
        } else {
            scopes.statement(start, body);
        }
        at = text.len().min(start + body.len() + 4);
    }
    scopes.read
}

/// The text up to a closer that is in no string or dictionary, or else all of it.
fn tag_body<'a>(text: &'a str, closer: &str) -> &'a str {
    let (mut quote, mut braces, mut is_escaped) = (None, 0_usize, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            _ if braces == 0 && text[at..].starts_with(closer) => return &text[..at],
            '"' | '\'' => quote = Some(c),
            '{' => braces += 1,
            '}' => braces = braces.saturating_sub(1),
            _ => {}
        }
    }
    text
}

/// Tells the names that a template binds itself from those that it is given.
#[derive(Default)]
struct Scopes<'a> {
    depth: usize,
    /// Each name with the depth of its block. Past an `if`, a name that is set in it may be the given one again.
    bound: Vec<(usize, &'a str)>,
    read: Vec<(usize, &'a str)>,
}

impl<'a> Scopes<'a> {
    /// More names than this count as given, which keeps a scan linear.
    const MAX_BOUND: usize = 256;

    fn expression(&mut self, at: usize, text: &'a str) {
        for (before, word, _) in words_in_context(text) {
            // As in `hostvars[host].ip`, whatever `ip` is bound to.
            let is_key = before.ends_with(['.', '"', '\'']);
            if is_key || self.bound.iter().all(|(_, name)| *name != word) {
                self.read.push((at, word));
            }
        }
    }

    fn statement(&mut self, at: usize, text: &'a str) {
        let Some((_, keyword, rest)) = words_in_context(text).next() else { return };
        let (depth, is_end) = (self.depth, keyword.starts_with("end"));
        if is_end || matches!(keyword, "elif" | "else") {
            self.bound.retain(|(own, _)| *own < depth);
        }
        let binding = match keyword {
            "set" => rest.split_once('='),
            "for" => rest.split_once(" in "),
            _ => None,
        };
        let (names, expression) = binding.filter(|(names, _)| !names.contains(['.', '|'])).unwrap_or(("", rest));
        self.expression(at, expression);
        if is_end {
            self.depth = depth.saturating_sub(1);
        } else if BLOCKS.contains(&keyword) || keyword == "set" && binding.is_none() {
            self.depth += 1;
        }
        for name in words(names) {
            self.bound.push((self.depth, name));
        }
        self.bound.truncate(Self::MAX_BOUND);
    }
}
