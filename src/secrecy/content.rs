//! What a file's content tells of whether it is a secret.

use std::sync::LazyLock;

use fancy_regex::Regex;
use memchr::memmem;

use crate::source::names_secret;

/// Whether it holds a private key or a token, by their form.
pub fn holds_credential(content: &[u8]) -> bool {
    // The second, third and fourth are "PRIVATE KEY" in base64, at each of the three offsets.
    const MARKS: [&str; 6] =
        ["PRIVATE KEY", "UFJJVkFURSBLRV", "BSSVZBVEUgS0VZ", "QUklWQVRFIEtFW", "AGE-SECRET-KEY-", "PuTTY-User-Key-File"];
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"(?:^|[\s,=:'\x22])[a-z0-9]{6}\.[a-z0-9]{16}(?:$|[\s,'\x22])",
            r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}",
            r"(?:Bearer|[:=] *\[?['\x22]?Basic) [\w.~+/-]{4,}",
            r"://[^/:@\s$]*:[^/@\s$]+@",
        ];
        Regex::new(&forms.join("|")).expect("a fixed pattern")
    });
    // A key in DER, or a PKCS #12 store, starts with a version, where a certificate has another sequence.
    let is_der = matches!(
        content,
        [0x30, 0x82, _, _, 2, 1, 0..=3, ..] | [0x30, 0x81, _, 2, 1, 0..=1, ..] | [0x30, 0..=0x7f, 2, 1, 0..=1, ..]
    );
    // A program may well hold these words.
    if content.contains(&0) {
        return is_der;
    }
    let text = String::from_utf8_lossy(content);
    let has = |mark: &str| memmem::find(content, mark.as_bytes()).is_some();
    let could_hold_token = text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.len() == 16)
        || ["eyJ", "Bearer ", "Basic ", "@"].into_iter().any(has);
    is_der || MARKS.into_iter().any(has) || could_hold_token && TOKEN.is_match(&*text).unwrap_or(true)
}

/// Whether its name, or a key in it that has a value, is that of a secret.
pub fn suggests_credential(name: &str, content: &[u8]) -> bool {
    let is_named = name.split('.').any(|part| names_secret(part.trim_end_matches('s')));
    let assigns_one = |part: &str| {
        let Some((key, value)) = part.split_once([':', '=']) else { return false };
        let key = key.split_whitespace().next_back().unwrap_or_default().trim_matches(['"', '\'']);
        let value = value.trim().trim_matches(['"', '\'', '}', ']']);
        // A path, a variable or a call only tells where the secret is.
        let is_literal = value.len() > 5 && !value.starts_with(['/', '$', '<', '[', '#']) && !value.contains('(');
        is_literal && (names_secret(key) || key == "auth" && !value.contains(' '))
    };
    let lines = str::from_utf8(content).unwrap_or_default().lines().filter(|line| !line.trim_start().starts_with('#'));
    // A unit's `Environment=NAME=VALUE` has two signs.
    let mut parts = lines.flat_map(|line| line.trim_start().trim_start_matches("Environment=").split([',', '{']));
    is_named || parts.any(assigns_one)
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

    #[test]
    fn a_key_or_a_token_is_known_by_its_form() {
        let kinds =
            ["", "EC ", "RSA ", "OPENSSH ", "ENCRYPTED "].map(|kind| format!("-----BEGIN {kind}PRIVATE KEY-----\n"));
        let encoded = kinds.each_ref().map(|key| BASE64_STANDARD.encode(key));
        let tokens =
            ["abcdef.0123456789abcdef\n", "Authorization = ['Bearer s3cret']", "url: https://me:pw@example.com"];
        for text in kinds.iter().chain(&encoded).map(String::as_str).chain(tokens) {
            assert!(holds_credential(text.as_bytes()), "{text}");
        }
        assert!(holds_credential(b"\x30\x81\x87\x02\x01\x00\x30\x13"));
        assert!(!holds_credential(b"\x30\x82\x03\x05\x30\x82\x01\xed"));
        for text in ["-----BEGIN CERTIFICATE-----", "image: etcd@sha256:00", "curl -H \"Authorization: Bearer $TOKEN\""]
        {
            assert!(!holds_credential(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn a_name_suggests_a_secret_only_with_a_value() {
        for text in [
            "users:\n- user:\n    token: hunter2",
            r#"{"auths": {"r": {"auth": "bWU6cHc="}}}"#,
            "Environment=\"API_KEY=hunter2\"",
        ] {
            assert!(suggests_credential("a.conf", text.as_bytes()), "{text}");
        }
        for text in [
            "resources: [secrets, configmaps]",
            "token: /run/token",
            "TOKEN=$(cat a)",
            "# password: hunter2",
            "mountToken: false",
        ] {
            assert!(!suggests_credential("a.conf", text.as_bytes()), "{text}");
        }
        assert!(suggests_credential("tokens.csv", b"a,b,1"));
    }
}
