//! Moves every absolute path below a scratch root, and refuses a text in which one would be left.

/// The folders in which a script may name something.
const MOVED: [&str; 11] = ["bin", "dev", "etc", "lib", "opt", "proc", "run", "sbin", "sys", "usr", "var"];
/// These are refused even in the middle of a word, as in `-o/etc/x` or `./etc/x`.
const SUSPECT: [&str; 4] = ["/etc/", "/proc/", "/run/", "/var/"];

// What only looks like the start of a path, in the scripts as they are.
const URLS: &[&str] = &["/health?", "/healthz ", "/metrics ", "/readyz", "/v3/", "/version "];
const PATTERNS: &[&str] = &[
    "//(0[.]",
    "//127.0.0.1:",
    "/BEGIN ",
    "/END ",
    "/PRIVATE ",
    "/^",
    "/[^",
    "/*)",
    "/*$",
    "/32 host",
    "/apiserver named",
    "/kubepods/ ",
];
const SEPARATORS: &[&str] = &["/d'", "/g;", "/' ", "//p'", "//p\"", "//' ", "/ -f ", "/ 1024", "/ 1000000"];
/// Likewise, what has two dots and stays inside.
const INSIDE: [&str; 3] = [" ../request", ">../status", "s/..../"];

/// In an argument or a file, anything that may be a path is moved. It is moved back in what the script answers.
pub fn in_data(root: &str, text: &str) -> Result<String, String> {
    moved(root, text, |before, rest| Some(begins_path(before, rest)))
}

/// Also takes away the shell's own `kill`, which no PATH can hide.
pub fn in_script(root: &str, text: &str) -> Result<String, String> {
    let text = moved(root, text, |before, rest| {
        let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
        let folder = rest[1..].split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if !begins_path(before, rest) {
            return if starts(&SUSPECT) { None } else { Some(false) };
        }
        if MOVED.contains(&folder) {
            return Some(true);
        }
        let only_goes_there = before.ends_with("cd ") && rest.starts_with("/ ");
        if only_goes_there || starts(URLS) || starts(PATTERNS) || starts(SEPARATORS) { Some(false) } else { None }
    })?;
    // This takes the number out of a path in /proc, which is now deeper.
    let field = format!("cut -d / -f {}", 3 + root.matches('/').count());
    Ok(text.replace("cut -d / -f 3", &field).replace("kill", "signal"))
}

/// `is_moved` is given the text before a slash and from it on. `None` refuses the whole.
fn moved(root: &str, text: &str, is_moved: impl Fn(&str, &str) -> Option<bool>) -> Result<String, String> {
    if INSIDE.iter().fold(text.to_owned(), |text, words| text.replace(words, "")).contains("../") {
        return Err("`../` may lead out of the scratch root".into());
    }
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices('/') {
        let (before, rest) = text.split_at(at);
        let refusal = || format!("`{}` may be a path outside the scratch root", rest.lines().next().unwrap());
        if is_moved(before, rest).ok_or_else(refusal)? {
            result.extend([&text[copied..at], root]);
            copied = at;
        }
    }
    Ok(result + &text[copied..])
}

fn begins_path(before: &str, rest: &str) -> bool {
    if rest.starts_with("//") && ["http:", "https:", "unix:"].iter().any(|scheme| before.ends_with(scheme)) {
        return false;
    }
    let before = before.trim_end_matches(['"', '\'']);
    // As in `${name:-/path}`, or systemd's `EnvironmentFile=-/path`.
    let before = before.strip_suffix('-').unwrap_or(before);
    before.chars().next_back().is_none_or(|c| c.is_whitespace() || "\0=:,#([{<>|;&`".contains(c))
}
