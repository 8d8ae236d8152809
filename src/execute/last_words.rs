//! Picks the reason out of a component's log, and keeps secrets out of it.

use anstream::adapter::strip_str;

use crate::source::mask_secrets;

const MAX_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 600;
/// Shorter words of a secret file are its syntax, and masking them would only garble the message.
const MIN_SECRET_BYTES: usize = 6;

/// What a node printed, without colours and the like. Line by line, so that a sequence with no end takes only its own.
pub fn without_escapes(text: &str) -> String {
    text.split('\n').map(|line| strip_str(line).to_string()).collect::<Vec<_>>().join("\n")
}

/// The last fatal lines; or else the last errors; or else the last lines.
pub fn pick(log: &str) -> Vec<String> {
    let log = without_escapes(log);
    let is_fatal = |line: &str| {
        ["Error: ", "panic: ", "flag provided but"].iter().any(|start| line.starts_with(start))
            || ["\"command failed\"", r#""level":"fatal""#, r#""level":"panic""#].iter().any(|it| line.contains(it))
            || is_klog(line, 'F')
    };
    let is_error = |line: &str| is_klog(line, 'E') || line.contains(r#""level":"error""#) || line.contains("failed to");
    let last = |wanted: &dyn Fn(&str) -> bool| {
        let mut lines: Vec<String> = Vec::new();
        for line in log.lines().rev().filter(|line| wanted(line)).map(without_header) {
            if lines.len() < MAX_LINES && !lines.iter().any(|other| other == line) {
                lines.insert(0, line.to_owned());
            }
        }
        Some(lines).filter(|lines| !lines.is_empty())
    };
    last(&is_fatal).or_else(|| last(&is_error)).or_else(|| last(&|line| !line.trim().is_empty())).unwrap_or_default()
}

fn is_klog(line: &str, level: char) -> bool {
    line.strip_prefix(level)
        .and_then(|rest| rest.get(..4))
        .is_some_and(|date| date.bytes().all(|it| it.is_ascii_digit()))
}

fn without_header(line: &str) -> &str {
    let has_header = ['I', 'W', 'E', 'F'].into_iter().any(|level| is_klog(line, level));
    match line.split_once("] ") {
        Some((_, message)) if has_header => message,
        _ => line,
    }
}

/// The failing checks in the answer of a health endpoint, or else the answer.
pub fn failed_checks(said: &str) -> String {
    let failed: Vec<&str> = said.split("[-]").skip(1).filter_map(|check| check.split(' ').next()).collect();
    if failed.is_empty() {
        said.lines().last().unwrap_or_default().to_owned()
    } else {
        format!("{} failed", failed.join(", "))
    }
}

/// Plain text with no secrets. A component may quote the file that it could not read.
pub fn mask(text: &str, secrets: &[&[u8]]) -> String {
    let text = &without_escapes(text).replace("\r\n", "\n").replace(['\t', '\r'], " ");
    let is_separator = |c: char| c.is_whitespace() || "\"',:{}[]".contains(c);
    let contents: Vec<_> = secrets.iter().map(|secret| String::from_utf8_lossy(secret)).collect();
    let mut words: Vec<&str> = contents.iter().flat_map(|content| content.split(is_separator)).collect();
    words.retain(|word| word.len() >= MIN_SECRET_BYTES);
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let masked = words.iter().fold(mask_secrets(text).into_owned(), |text, word| text.replace(word, "***"));
    masked[..masked.floor_char_boundary(MAX_LINE_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fatal_line_is_picked_once_from_two_attempts() {
        let attempt = "I1225 15:00:00.1 1 options.go:249] external host was not specified\n\
                       E1225 15:00:00.2 1 reflector.go:200] \"Failed to watch\"\n\
                       E1225 15:00:00.3 1 run.go:72] \"command failed\" err=\"must have at least 3 columns\"\n";
        assert_eq!(pick(&attempt.repeat(2)), [r#""command failed" err="must have at least 3 columns""#]);
        assert_eq!(pick("Error: unknown flag: --x\nUsage:\n  a\n  b\n  c\n"), ["Error: unknown flag: --x"]);
        assert_eq!(pick("a\nb\n\nc\nd\n"), ["b", "c", "d"]);
    }

    #[test]
    fn escape_sequences_are_stripped_before_lines_are_picked_or_masked() {
        assert_eq!(mask("\x1b[0;37mCGROUPS_CPU\x1b[0m:\t\x1b[0;32menabled\x1b[0m", &[]), "CGROUPS_CPU: enabled");
        assert_eq!(mask("s3c\x1b[1mr3t\x1b[0m-token", &[b"s3cr3t-token"]), "***");
        assert_eq!(pick("\x1b]0;title\n\x1b[31mError: größe\x1b[0m\nUsage:\n"), ["Error: größe"]);
    }

    #[test]
    fn words_of_a_secret_file_are_masked() {
        let masked = mask(r#"bad record "s3cr3t-token" for alice"#, &[b"s3cr3t-token,alice\n"]);
        assert_eq!(masked, r#"bad record "***" for alice"#);
    }
}
