//! How far a value is trusted, given the keys above it.

use std::ops::Range;

use super::plain::is_plain;
use super::{MASK, vocabulary};
use crate::catalog::{Facts, FieldType};
use crate::source::{is_misspelt_secret, mask_line, mask_secrets, names_secret, pointer_parts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// Holds settings, as the top of a document does. Text in their place may be a setting with its value.
    Section,
    /// A setting that holds no secret.
    Text,
    /// Likewise, with keys that are the user's to choose.
    Map,
    /// Sections under names of the user's choice, such as pools.
    Names,
    /// Labels and taints, which every reader of the Nodes sees, whatever their keys.
    Marks,
    /// A path in whose place someone may paste a secret, or a command.
    Path,
    /// CEL, whose quoted texts may be secrets.
    Expression,
    /// A proxy's address, which may start with a login although it has no scheme.
    Proxy,
    /// A program, and then its arguments.
    Command,
    /// Environment variables.
    Variables,
    /// Only a value that is too plain to be a secret is shown.
    Unknown,
    /// A known setting whose text is a secret, although the settings below it may not be.
    Credential,
    Secret,
}

use Position::*;

impl Position {
    /// Of a flag or a config field's pointer. A learned catalog knows more of them than the built-in one.
    pub fn of_setting(facts: &Facts, name: &str) -> Self {
        let is_catalogued = match name.starts_with('/') {
            true => facts.field(name).is_some_and(|field| field.kind != FieldType::Any),
            false => facts.flag(name).is_some(),
        };
        match if name.starts_with('/') { Section.at(name) } else { Section.below(name) } {
            Unknown | Section | Command | Variables if is_catalogued => Text,
            // The notes name each flag that holds a secret, and etcd's `initial-cluster-token` holds none.
            Credential if is_catalogued && !name.starts_with('/') => Text,
            position => position,
        }
    }

    pub fn below(self, key: &str) -> Self {
        if let Some(operator) = key.strip_prefix('$') {
            return match operator.split_once('/') {
                Some((_, list)) => self.below(list),
                None if operator == "file" || operator == "patch" => Text,
                None if ["add", "prepend", "remove", "replace", "unset", "secret"].contains(&operator) => self,
                None => self.below(operator),
            };
        }
        let known = match self {
            Secret => return Secret,
            Unknown => None,
            Names => return Section,
            Marks => return Marks,
            Map if ["auth", "authorization", "credential", "credentials", "key", "login"]
                .contains(&&*last_word(key)) =>
            {
                return Secret;
            }
            Map => Some(Text),
            Variables => vocabulary::variable(key),
            _ => vocabulary::setting(key),
        };
        // The last is a key that a config file holds in place, as in `keyData`.
        let is_secrets_name =
            names_secret(key) || names_secret(key.trim_end_matches(['s', 'S'])) || key.ends_with("eyData");
        match known {
            Some(Secret) => Secret,
            Some(_) if is_secrets_name && self == Map => Secret,
            Some(_) if is_secrets_name => Credential,
            Some(position) => position,
            None if is_secrets_name || is_misspelt_secret(key) => Secret,
            None if self == Unknown || self == Variables => Unknown,
            None => vocabulary::misspelt_setting(key).unwrap_or(Unknown),
        }
    }

    /// By a JSON pointer, which may lead through lists.
    pub fn at(self, pointer: &str) -> Self {
        let is_index = |key: &str| key == "-" || key.parse::<usize>().is_ok();
        pointer_parts(pointer).fold(self, |above, key| if is_index(&key) { above } else { above.below(&key) })
    }

    /// The bytes of a value that must not be shown.
    pub fn hidden_in(self, text: &str) -> Option<Range<usize>> {
        let whole = Some(0..text.len());
        match self {
            _ if ["", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) => None,
            Secret | Credential => whole,
            Path if !text.starts_with('/') && (text.contains([',', ' ', '\n']) || !text.contains(['.', '/'])) => whole,
            Text | Map | Names | Path => credential_in(text),
            Expression if credential_in(text).is_some() => whole,
            Expression => literals_in(text),
            Marks => {
                let part = credential_in(text)?;
                (text.contains([' ', '@', '\n']) || mask_secrets(text) != text).then_some(part)
            }
            Proxy if text.contains('@') && !text.contains("://") => text.rfind('@').map(|end| 0..end),
            Proxy => credential_in(text),
            _ if is_plain(text) => None,
            Unknown => whole,
            Section | Command | Variables => {
                let starts = [0].into_iter().chain(text.match_indices(" -").map(|(at, _)| at + 1));
                let ends = text.match_indices(" -").map(|(at, _)| at).chain([text.len()]);
                let mut settings = starts.zip(ends);
                settings.find_map(|(start, end)| Some(start + self.hidden_from(&text[start..end])?..text.len()))
            }
        }
    }

    /// Likewise for a key, into which its value may have run, as in `password:hunter2`.
    pub fn hidden_in_key(self, key: &str) -> Option<Range<usize>> {
        let run_on = || {
            let (name, value) = key.split_once(['=', ':', ' '])?;
            let below = self.below(name);
            let is_value = matches!(below, Secret | Credential) || !key[name.len()..].starts_with(' ');
            (is_value && below.hidden_in(value).is_some()).then_some(name.len() + 1..key.len())
        };
        if matches!(self, Map | Names | Marks) { credential_in(key) } else { credential_in(key).or_else(run_on) }
    }

    pub fn shown_key(self, key: &str) -> String {
        let mut shown = key.to_owned();
        self.hidden_in_key(key).into_iter().for_each(|part| shown.replace_range(part, MASK));
        shown
    }

    /// Where the hidden part starts, in text that stands in the place of a setting, such as `--name=value`.
    fn hidden_from(self, setting: &str) -> Option<usize> {
        let (name, value) = setting.split_once(['=', ':', ' ']).unwrap_or((setting, ""));
        let is_variable = self == Variables && name.contains('_') && name == name.to_uppercase();
        let is_name = name.starts_with("--") || name.starts_with('-') && name.len() == 2;
        if !(is_name || is_variable || vocabulary::setting(name).is_some()) || credential_in(name).is_some() {
            return Some(0);
        }
        let (value, below) = (value.trim_start(), self.below(name));
        // Nothing is nested in one word.
        let below = if matches!(below, Section | Command | Variables) { Unknown } else { below };
        below.hidden_in(value).map(|hidden| setting.len() - value.len() + hidden.start)
    }
}

fn last_word(key: &str) -> String {
    key.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default().to_lowercase()
}

/// From the first quoted text to the last, or to the end if one is left open.
fn literals_in(expression: &str) -> Option<Range<usize>> {
    const QUOTES: [char; 2] = ['"', '\''];
    let start = expression.find(QUOTES)? + 1;
    let is_closed = QUOTES.iter().all(|quote| expression.matches(*quote).count().is_multiple_of(2));
    let end = if is_closed { expression.rfind(QUOTES)? } else { expression.len() };
    if is_plain(&expression[start..end]) { None } else { Some(start..end) }
}

/// A secret that has strayed into a setting which should hold none.
fn credential_in(text: &str) -> Option<Range<usize>> {
    if text.contains("-----BEGIN") || text.contains("LS0tLS1CRUdJT") {
        return Some(0..text.len());
    }
    let masked = |masked: &str| {
        let differs = |at: &usize| text.as_bytes()[*at] != masked.as_bytes()[*at];
        let (start, end) = ((0..text.len()).find(differs)?, (0..text.len()).rfind(differs)? + 1);
        Some(text.floor_char_boundary(start)..text.ceil_char_boundary(end))
    };
    let by_form = mask_secrets(text);
    let by_name = Some(text).filter(|text| text.contains([':', '='])).map(mask_line).filter(|it| *it != by_form);
    let by_name = by_name.and_then(|it| masked(&it)).map(|part| part.start..text.len());
    let host = text.find("://").map(|at| at + 3);
    let login = host.and_then(|host| Some(host..host + text[host..].rfind('@')?));
    let login = login.filter(|login| !text[login.end..].starts_with("@sha256:"));
    let query = host.and_then(|host| Some(host + text[host..].find('?')? + 1..text.len()));
    let parts = [masked(&by_form), by_name, login, query]
        .into_iter()
        .flatten()
        .filter(|part| !["", MASK].contains(&&text[part.clone()]));
    parts.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(pointer: &str, text: &str) -> String {
        let mut shown = text.to_owned();
        Section.at(pointer).hidden_in(text).into_iter().for_each(|part| shown.replace_range(part, "*"));
        shown
    }

    #[test]
    fn a_known_setting_is_shown() {
        for (pointer, text) in [
            ("/components/kube-apiserver/flags/authorization-mode/$add/0", "Node,RBAC"),
            ("/components/kube-apiserver/flags/token-auth-file/$file", "tokens.csv"),
            ("/components/etcd/env/GOGC", "off"),
            ("/components/etcd/env/ETCD_LOG_LEVEL", "debug"),
            ("/pools/gpu/nodes/w1/labels/team", "vision"),
            ("/apiServer/extraArgs/oidc-username-prefix", "oidc:"),
            ("/bootstrapTokens/0/groups/0", "system:bootstrappers:kubeadm"),
            ("/spec/containers/0/command/1", "--audit-log-format=json"),
            ("/kube_proxy_mode", "ipvs"),
            ("/evnt-ttl", "2h"),
            ("/cgroupDrivr", "systemd"),
            ("/pools/auth/taints/0", "secret=yes:NoSchedule"),
            ("/labels/example.com~1api-key", "given"),
            ("/extraVolume/0/hostPath", "/data"),
            ("/network/podSubset", "10.0.0.0/8"),
        ] {
            assert_eq!(shown(pointer, text), text, "{pointer}");
        }
    }

    #[test]
    fn anything_else_is_hidden_whole() {
        for pointer in [
            "/cilium_ipsec_key",
            "/ssh/key",
            "/hooks/env/name",
            "/staticPodURLHeader/X",
            "/envv/name",
            "/token-auth-file",
            "/hooks/prepare",
            "/staticPodUrlHeader/X",
            "/annotations/a.io~1auth",
            "/ssh",
        ] {
            assert_eq!(shown(pointer, "correct horse,battery"), "*", "{pointer}");
        }
        for pointer in ["/pasword", "/bootstrapTokens/0/token", "/env/DB_PASSWORD", "/discovery-password"] {
            assert_eq!(shown(pointer, "1234"), "*", "{pointer}");
        }
        assert_eq!(shown("/args", "--v=2 --login=a b -c"), "--v=2 --login=*");
        assert_eq!(shown("/env", "DB_LOGIN=a b"), "DB_LOGIN=*");
    }

    #[test]
    fn an_expression_shows_no_quoted_text() {
        for (text, expected) in [
            ("has(claims.a) && claims.b == ''", "has(claims.a) && claims.b == ''"),
            ("claims.a == 'hunter2' && claims.b", "claims.a == '*' && claims.b"),
            ("claims.a in ['b', 'hunter2", "claims.a in ['*"),
        ] {
            assert_eq!(shown("/jwt/0/claimValidationRules/0/expression", text), expected);
        }
        assert_eq!(shown("/jwt/0/claimValidationRules/0/requiredValue", "hunter2"), "*");
    }

    #[test]
    fn a_stray_secret_is_hidden_in_a_known_setting() {
        assert_eq!(shown("/staticPodURL", "https://me:a/b c@d@example.com/pods"), "https://*@example.com/pods");
        assert_eq!(shown("/staticPodURL", "https://example.com/pods?sig=a"), "https://example.com/pods?*");
        assert_eq!(shown("/proxy/https", "me:a/b@proxy"), "*@proxy");
        assert_eq!(shown("/tls-private-key-file", "-----BEGIN PRIVATE KEY-----\nbody\n"), "*");
        assert_eq!(shown("/name", "token=a, b"), "token=*");
    }
}
