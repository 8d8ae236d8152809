//! What a file's name and content tell of whether it is a secret.

use std::sync::LazyLock;

use fancy_regex::Regex;
use memchr::memmem;

use crate::source::{mask_line, names_secret};

/// A longer text would take seconds to search line by line, so it is never shown.
const MAX_SEARCHED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    #[default]
    None,
    /// Enough to keep it out of every output, but not to take it from a reader on the node who is not root.
    Possible,
    /// Its name is a secret's, or a key in it is that has a value.
    Likely,
    /// It holds a private key or a token, by their form.
    Certain,
}

impl Secrecy {
    pub fn of(name: &str, content: &[u8]) -> Self {
        // A key in DER, or a PKCS #12 store, starts with a version, where a certificate has another sequence.
        let is_der = matches!(
            content,
            [0x30, 0x82, _, _, 2, 1, 0..=3, ..] | [0x30, 0x81, _, 2, 1, 0..=1, ..] | [0x30, 0..=0x7f, 2, 1, 0..=1, ..]
        );
        // A program may well hold any of the words below.
        if is_der || content.contains(&0) {
            return if is_der { Self::Certain } else { Self::None };
        }
        if content.len() > MAX_SEARCHED_BYTES {
            let has_key = memmem::find(content, b"PRIVATE KEY-----").is_some();
            return if has_key { Self::Certain } else { Self::Possible };
        }
        let text = String::from_utf8_lossy(content);
        let by_name = if is_secrets_name(name, &text) { Self::Likely } else { Self::None };
        text.lines().map(|line| Self::of_line(line.trim())).fold(by_name, Self::max)
    }

    fn of_line(line: &str) -> Self {
        match line.starts_with(['#', ';']) {
            false if holds_credential(line) => Self::Certain,
            false if assigns_credential(line) => Self::Likely,
            false if mentions_credential(line) => Self::Possible,
            // A diff would mask a part, and the file's digest would then confirm a guess at that part.
            _ if line.contains([':', '=', '.', ' ']) && mask_line(line) != line => Self::Possible,
            _ => Self::None,
        }
    }
}

fn is_secrets_name(name: &str, text: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let is_public = text.contains("PUBLIC KEY") || text.contains("BEGIN CERTIFICATE");
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "token" || word == "tokens")
        || ["password", "secret", "netrc", "htpasswd"].contains(&stem)
        || name.ends_with(".key") && !is_public
}

fn holds_credential(line: &str) -> bool {
    // Three of them are "PRIVATE KEY" in base64, at each of its offsets.
    const MARKS: [&str; 7] = [
        "PRIVATE KEY-----",
        "PRIVATE KEY BLOCK-----",
        "UFJJVkFURSBLRV",
        "BSSVZBVEUgS0VZ",
        "QUklWQVRFIEtFW",
        "AGE-SECRET-KEY-",
        "PuTTY-User-Key-File",
    ];
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"(?:^|[\s,=:'\x22])[a-z0-9]{6}\.[a-z0-9]{16}(?:$|[\s,'\x22])",
            r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}",
            r"[:=] *\[?['\x22]?(?i:bearer|basic) [\w.~+/=-]{4,}(?:$|['\x22])",
            r"://[^/:@\s$]*:[^/@\s$]+@",
        ];
        Regex::new(&forms.join("|")).expect("a fixed pattern")
    });
    let could_hold_token = line.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.len() == 16)
        || ["eyJ", "earer ", "asic ", "@"].into_iter().any(|hint| line.contains(hint));
    MARKS.into_iter().any(|mark| line.contains(mark)) || could_hold_token && TOKEN.is_match(line).unwrap_or(true)
}

fn assigns_credential(line: &str) -> bool {
    let assigns_one = |part: &str| {
        let Some((key, written)) = part.split_once([':', '=']) else { return false };
        let key = key.split_whitespace().next_back().unwrap_or_default().trim_matches(['"', '\'']);
        let value = written.trim().trim_matches(['"', '\'', '}', ']']);
        // A path, a variable or a call only tells where the secret is. `passwd: files` is nsswitch.conf's.
        let is_path = value.starts_with('/') && !value.ends_with('=');
        let is_literal =
            value.len() > 5 && !is_path && !value.starts_with(['$', '<', '[', '#']) && !value.contains('(');
        is_literal && (names_secret(key) && !line.starts_with("passwd:") || key == "auth" && !value.contains(' '))
    };
    // A unit's `Environment=NAME=VALUE` has two signs.
    line.trim_start_matches("Environment=").split([',', '{']).any(assigns_one)
}

/// As in keepalived's `auth_pass WORD`, HAProxy's `stats auth USER:WORD`, `curl -u USER:WORD` or a pod's variable.
fn mentions_credential(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().map(|word| word.trim_matches(['"', '\'', ',', '{', '}'])).collect();
    words.windows(2).enumerate().any(|(at, pair)| match (pair[0], pair[1]) {
        ("kind:", kind) => kind == "Secret" || kind == "EncryptionConfiguration",
        ("name:", name) => names_secret(name) && name.contains('_') || name.to_lowercase().ends_with("pass"),
        ("auth" | "-u" | "--user", login) => login.contains(':'),
        // PAM's lines start with this word, and are longer.
        ("password" | "insecure-password", _) => at > 0 || words.len() == 2,
        (name, value) => {
            let is_literal = !value.starts_with(['$', '/', '-', '=']);
            (at == 0 && name.contains('_') || name.starts_with("--")) && names_secret(name) && is_literal
        }
    })
}

/// The tool whose ciphertext this is.
pub fn encrypted_with(content: &[u8]) -> Option<&'static str> {
    const STARTS: [(&str, &str); 5] = [
        ("\0GITCRYPT", "git-crypt"),
        ("$ANSIBLE_VAULT;", "Ansible Vault"),
        ("age-encryption.org/", "age"),
        ("-----BEGIN AGE ENCRYPTED FILE-----", "age"),
        ("-----BEGIN PGP MESSAGE-----", "PGP"),
    ];
    let has = |mark: &str| memmem::find(content, mark.as_bytes()).is_some();
    let start = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).trim_ascii_start();
    let by_start = STARTS.iter().find(|(mark, _)| start.starts_with(mark.as_bytes())).map(|(_, tool)| *tool);
    // Each format of SOPS has a checksum in this form, whichever values it leaves readable.
    by_start.or((has("ENC[AES256_GCM,data:") && has(",type:")).then_some("SOPS"))
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    #[track_caller]
    fn expect(secrecy: Secrecy, texts: &[&str]) {
        texts.iter().for_each(|text| assert_eq!(Secrecy::of("a.conf", text.as_bytes()), secrecy, "{text}"));
    }

    #[test]
    fn a_key_or_a_token_is_known_by_its_form() {
        for kind in ["", "EC ", "RSA ", "OPENSSH ", "ENCRYPTED "] {
            let key = format!("-----BEGIN {kind}PRIVATE KEY-----\n");
            expect(Secrecy::Certain, &[&key, &BASE64_STANDARD.encode(&key)]);
        }
        expect(
            Secrecy::Certain,
            &["abcdef.0123456789abcdef\n", "authorization = ['basic s3cret']", "url: https://me:pw@example.com"],
        );
        assert_eq!(Secrecy::of("a", b"\x30\x81\x87\x02\x01\x00\x30\x13"), Secrecy::Certain);
        assert_eq!(Secrecy::of("a", b"\x30\x82\x03\x05\x30\x82\x01\xed"), Secrecy::None);
    }

    #[test]
    fn a_name_with_a_value_makes_a_secret_likely() {
        let auths = r#"{"auths": {"r": {"auth": "bWU6cHc="}}}"#;
        expect(
            Secrecy::Likely,
            &["- user:\n    token: hunter2", auths, "Environment=\"API_KEY=hunter2\"", "secret: /2FjZWQ="],
        );
        for name in ["token-auth.csv", "vault.key", ".netrc"] {
            assert_eq!(Secrecy::of(name, b"a,b,1"), Secrecy::Likely);
        }
    }

    #[test]
    fn a_file_that_may_hold_one_is_not_shown() {
        expect(Secrecy::Possible, &[&"x".repeat(MAX_SEARCHED_BYTES + 1)]);
        expect(
            Secrecy::Possible,
            &[
                "auth_pass hunter2",
                "  stats auth admin:hunter2",
                "curl -u admin:hunter2 example.com",
                "join --password hunter2",
                "- name: bgp_peerpass\n  value: hunter2",
                "kind: Secret",
                "password = \"$hunter2\"",
                "token: >-",
                "# use https://me:pw@proxy",
            ],
        );
    }

    #[test]
    fn an_ordinary_file_is_none() {
        expect(
            Secrecy::None,
            &[
                "-----BEGIN CERTIFICATE-----",
                "image: etcd@sha256:00",
                "# Bearer tokens are checked here",
                "grep -q \"PRIVATE KEY\" a",
                "resources: [\"secrets\", \"serviceaccounts/token\", \"configmaps\"]",
                "secret: {secretName: a}",
                "mountToken: false",
                "password requisite pam_deny.so",
            ],
        );
        assert!(Secrecy::of("nsswitch.conf", b"passwd: files systemd") < Secrecy::Likely);
        assert_eq!(["audit-secrets.yaml", "common-password"].map(|name| Secrecy::of(name, b"")), [Secrecy::None; 2]);
    }
}
