//! Knows a secret by its form or its name. That cannot be complete, so it serves text that has no settings to go by,
//! and as a second guard behind `secrecy`.

use std::borrow::Cow;
use std::sync::LazyLock;

use fancy_regex::Regex;

use super::may_be_within;

/// Each pattern's first group is the secret.
fn compile(patterns: &[&str]) -> Vec<Regex> {
    patterns.iter().map(|pattern| Regex::new(pattern).expect("a fixed pattern")).collect()
}

/// Secrets known by their form: tokens, a certificate key, and a password in a URL with or without a scheme.
static BY_FORM: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        r"(?:^|[^a-zA-Z0-9.-])[a-z0-9]{6}\.([a-z0-9]{16})(?:$|[^a-zA-Z0-9.-])",
        r#"(?:^|[ "'=])([0-9a-f]{64})"#,
        r"://[^/:@ ]*:([^/ ]+)@",
        r#"(?:Bearer|[:=] ?Basic) +(?![a-z]+[ ,.]|\$)([^ "'`]+)"#,
        r"(eyJ[\w-]{8,}\.eyJ[\w.-]+)",
        // A user with no password is a token.
        r"(?:https?|socks5h?)://([^/:@ ]+)@",
        // The port tells it from an image's digest, and from a user such as `oidc:me@example.com`.
        r#"(?:^|[ "'`=])[^/:@ "'`=]+:([^/ ]+)@[^/@ ]+:[0-9]{1,5}(?:$|[^a-zA-Z0-9])"#,
    ])
});

/// How the name of a secret ends.
const NAME_END: &str = concat!(
    "(?i:token|secret|password|passwd|passphrase|pwd|(?:^|[^a-z])(?:pass|pw|psk)",
    "|(?:certificate|private|encryption|access|api|workspace|secret|auth|shared)[_-]?key)[0-9]*"
);
const VALUE: &str = r#"("(?:[^"\\]|\\.)*"?|'[^']*'?|[^ ,{}\]][^ ,}\]]*)"#;

/// Whatever `BY_KEY` matches holds one of these, in lower case.
const KEY_HINTS: [&str; 14] = [
    "token",
    "secret",
    "pass",
    "pw",
    "psk",
    "key",
    "certificate",
    "parameters",
    "urlquery",
    "clientid",
    "data",
    "ls0t",
    "-----",
    "@",
];

/// Secrets known by the key before them.
static BY_KEY: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    compile(&[
        // An API model of aks-engine, which is JSON, and holds keys and certificates as base64 or PEM.
        concat!(
            r#"(?i:(?:[a-z]keys?|keydata|certificates?|secrets?|password|parameters|urlquery|clientid|"data))"#,
            r#""[ \t]*:[ \t]*("(?:[^"\\]|\\.)*"?|\[[^\]]*\]?)"#
        ),
        r#"((?:LS0tLS1CRUdJT|-----BEGIN (?!CERTIFICATE|PUBLIC))[^"]*)"#,
        &format!(r#"{NAME_END}["']? *[:=] *{VALUE}"#),
        &format!(r#"{NAME_END}["']? *, *["']?value["']? *: *{VALUE}"#),
        // The cluster file's `proxy`, whose password may hold any sign when it is the fault to be shown.
        r#"\bhttps?(?:["'] *:| *: ) *["']?(?:\w+://)?(.+)@"#,
        r#"(?i:_proxy)["']? *(?:[:=]|, *["']?value["']? *:) *["']?[^/:@ ]+:([^/ ]+)@"#,
    ])
});

/// Masks what has the form of a secret, in a message or a value.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let is_long_word = |word: &str| word.len() == 16 && text.contains('.') || word.len() >= 64;
    let could_hold_one = ["@", "Bearer ", "Basic ", "eyJ"].iter().any(|hint| text.contains(hint))
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_long_word);
    if could_hold_one { mask(text.into(), &BY_FORM) } else { text.into() }
}

/// Also masks the values of keys such as `token`, in a line of a file. Every byte keeps its offset.
pub fn mask_line(line: &str) -> Cow<'_, str> {
    // The patterns take longer to compile than a whole file takes to check.
    let lower = line.to_lowercase();
    let could_hold_one = !line.is_ascii() || KEY_HINTS.iter().any(|hint| lower.contains(hint));
    if could_hold_one { mask(mask_secrets(line), &BY_KEY) } else { mask_secrets(line) }
}

/// Whether a name ends one slip away from a secret's.
pub fn is_misspelt_secret(name: &str) -> bool {
    const ENDS: &str = "token secret password passwd passphrase certificatekey privatekey encryptionkey accesskey apikey \
                        workspacekey secretkey authkey sharedkey keydata";
    let letters: String = name.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect();
    let tail = |length: usize| &letters[letters.char_indices().nth_back(length - 1).map_or(0, |(at, _)| at)..];
    let is_near = |end: &str| {
        let slips = if end.len() >= 8 { 2 } else { 1 };
        let mut tails = (end.len() - slips..=end.len() + slips).map(tail);
        tails.any(|tail| may_be_within(slips, tail, end) && strsim::osa_distance(tail, end) <= slips)
    };
    ENDS.split_whitespace().any(is_near) && !names_secret(name)
}

fn is_harmless(value: &str) -> bool {
    value.starts_with('/') || matches!(value, "" | "true" | "false")
}

/// As `NAME_END`, without the cost of compiling it.
pub fn names_secret(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
    let ends_in = |text: &str, ends: &str| ends.split(' ').any(|end| text.ends_with(end));
    let kind_of_key = name.strip_suffix("key").map(|kind| kind.trim_end_matches(['_', '-']));
    ends_in(&name, "token secret password passwd passphrase pwd")
        || matches!(name.rsplit(|c: char| !c.is_ascii_lowercase()).next(), Some("pass" | "pw" | "psk"))
        || kind_of_key
            .is_some_and(|kind| ends_in(kind, "certificate private encryption access api workspace secret auth shared"))
}

/// Whether the value of a flag, a field or a variable looks like a secret, by its name or by its form.
pub fn looks_secret(name: &str, text: &str) -> bool {
    let is_masked = |line: &str| mask_line(line) != line;
    mask_secrets(text) != text
        || name.to_lowercase().ends_with("_proxy") && text.contains('@')
        || !is_harmless(text) && (names_secret(name) || is_masked(text) || is_masked(&format!("{name}={text}")))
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
        for line in [
            "kube_api_pwd: hunter2",
            "etcd_s3_secret_key: hunter2",
            "token2: hunter2",
            "w1 ipmi_pw=hunter2",
            "kube: {pass: hunter2}",
            "- {name: oidc-client-secret, value: hunter2}",
            "- {name: A, value: \"me:hunter2@proxy:3128\"}",
            "https_proxy: me:hunter2@proxy",
        ] {
            assert_eq!(mask_line(line), line.replace("hunter2", "*******"));
        }
        assert!(["pasword", "secrte", "tokn", "api_kye", "client-scret"].into_iter().all(is_misspelt_secret));
        assert!(!is_misspelt_secret("podSubset") && !names_secret("bypass") && names_secret("ipmi_PW2"));
        let digest = format!("sha256:{}", "0a".repeat(32));
        let image = format!("image: etcd:3.5@{digest}");
        for plain in [
            "bypass: all",
            "user: oidc:me@example.com",
            &image,
            "token-auth-file: /etc/tokens.csv",
            "{$file: a, $secret: true}",
            &digest,
        ] {
            assert_eq!(mask_line(plain), plain);
        }
    }
}
