//! Hides secrets in text that is quoted back to the user.

use std::borrow::Cow;
use std::sync::LazyLock;

use fancy_regex::Regex;

/// Each pattern's first group is the secret.
fn compile(patterns: &[&str]) -> Vec<Regex> {
    patterns.iter().map(|pattern| Regex::new(pattern).expect("a fixed pattern")).collect()
}

/// Secrets known by their form: a bootstrap token, a certificate key and a password in a URL.
static BY_FORM: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        r"(?:^|[^a-zA-Z0-9.-])[a-z0-9]{6}\.([a-z0-9]{16})(?:$|[^a-zA-Z0-9.-])",
        r#"(?:^|[ "'=])([0-9a-f]{64})"#,
        r"://[^/:@ ]*:([^/ ]+)@",
    ])
});

/// Secrets known by the key before them.
static BY_KEY: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        // An API model of aks-engine, which is JSON, and holds keys and certificates as base64 or PEM.
        concat!(
            r#"(?i:(?:[a-z]keys?|keydata|certificates?|secrets?|password|parameters|urlquery|clientid|"data))"#,
            r#""[ \t]*:[ \t]*("(?:[^"\\]|\\.)*"?|\[[^\]]*\]?)"#
        ),
        r#"((?:LS0tLS1CRUdJT|-----BEGIN )[^"]*)"#,
        concat!(
            r#"(?i:token|secret|password|passwd|_pass|(?:certificate|private|encryption|access|api|workspace)[_-]?key)"#,
            r#"["']? *[:=] *("(?:[^"\\]|\\.)*"?|'[^']*'?|[^ ,}\]]+)"#
        ),
    ])
});

/// Masks what has the form of a secret, in a message or a value.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let is_long_word = |word: &str| word.len() == 16 || word.len() >= 64;
    let could_hold_one = text.contains('@') || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_word);
    if could_hold_one { mask(text.into(), &BY_FORM) } else { text.into() }
}

/// Also masks the values of keys such as `token`, in a line of a file. Every byte keeps its offset.
pub fn mask_line(line: &str) -> Cow<'_, str> {
    mask(mask_secrets(line), &BY_KEY)
}

fn mask<'a>(mut text: Cow<'a, str>, patterns: &[Regex]) -> Cow<'a, str> {
    for pattern in patterns {
        let found = pattern.captures_iter(&*text).filter_map(|captures| captures.ok()?.get(1));
        let secrets: Vec<_> =
            found.filter(|it| !matches!(it.as_str(), "true" | "false")).map(|it| it.range()).collect();
        for range in secrets {
            text.to_mut().replace_range(range.clone(), &"*".repeat(range.len()));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_secrets_and_nothing_else() {
        assert_eq!(mask_line("- tokne: abcdef.0123456789abcdef"), "- tokne: abcdef.****************");
        assert_eq!(mask_line(r#"{"secret": "é \" b", "a": 1}"#), r#"{"secret": *********, "a": 1}"#);
        assert_eq!(mask_line("cp1 ansible_become_pass=hunter2 ip=1"), "cp1 ansible_become_pass=******* ip=1");
        assert_eq!(mask_secrets("http://me:p@ss@proxy:3128"), "http://me:****@proxy:3128");
        let digest = format!("sha256:{}", "0a".repeat(32));
        for plain in ["token-auth-file: /etc/tokens.csv", "{$file: a, $secret: true}", &digest] {
            assert_eq!(mask_line(plain), plain);
        }
    }
}
