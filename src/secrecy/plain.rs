//! Values that are too plain to be a secret, and so are shown under a name that burgee does not know.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use super::vocabulary;
use crate::source::unknown;

/// A longer number may be an account's, or a password.
const MAX_DIGITS: usize = 5;
const UNITS: &str = "ns us ms s m h d % k K M G T Ki Mi Gi Ti KB MB GB KiB MiB GiB";
const WORDS: &str =
    "true false yes no on off none null all auto always never enabled disabled debug info warn error json";
/// Random base64 may start with a slash too, but hardly with one of these.
const FOLDERS: &str = "/bin/ /data/ /dev/ /etc/ /home/ /mnt/ /opt/ /root/ /run/ /sbin/ /srv/ /tmp/ /usr/ /var/";

pub fn is_plain(text: &str) -> bool {
    let is_unknown = unknown::reason(text).is_some_and(|reason| unknown::mark(reason) == text);
    is_unknown || text.split(',').all(|item| item.trim().split('=').all(is_plain_word))
}

fn is_plain_word(word: &str) -> bool {
    let is_short = word.len() < 12 && word.starts_with('/') && word == word.to_lowercase();
    let is_path = (is_short || FOLDERS.split(' ').any(|folder| word.starts_with(folder)))
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    // The names of gates and plugins are in the vocabulary too.
    let is_name = word.starts_with(char::is_uppercase) && vocabulary::setting(word).is_some();
    word.is_empty()
        || WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
        || is_amount(word.trim_start_matches(['-', 'v']))
        || word.parse::<IpAddr>().is_ok()
        || word.parse::<SocketAddr>().is_ok()
        || word.parse::<IpNet>().is_ok()
        || is_path
        || is_name
}

/// A short number or version, with or without units: `250`, `1.34.3`, `500Mi`, `1h30m`.
fn is_amount(word: &str) -> bool {
    let is_unit = |unit: &str| unit.is_empty() || unit == "." || UNITS.split(' ').any(|known| known == unit);
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.matches(|c: char| c.is_ascii_digit()).count() <= MAX_DIGITS
        && word.split(|c: char| c.is_ascii_digit()).all(is_unit)
}
