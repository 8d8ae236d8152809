//! What a snapshot tells of its cluster. etcd stores each value in one piece, so it is found without opening the
//! database. Values that have since been replaced may be found as well.

use std::collections::BTreeSet;
use std::io::{self, Read};

use memchr::memmem;

use crate::catalog::Version;
use crate::observe::machine::certificates;

const PART: u64 = 1 << 20;
/// The longest value that is read. Each part is searched along with this much of the one before it.
const OVERLAP: usize = 16 << 10;
/// Of each kind, so that memory stays bounded whatever the cluster's users have stored.
const MAX_FOUND: usize = 100_000;
const MAX_WORD: usize = 256;
const BEGIN: &[u8] = b"-----BEGIN CERTIFICATE-----";
const END: &[u8] = b"-----END CERTIFICATE-----";
/// The key `ca.crt` of a ConfigMap in protobuf, which two or three bytes of length follow. Each namespace has one.
const CA_KEY: &[u8] = b"\x0a\x06ca.crt\x12";
/// The bucket `alarm` lies right behind its name: 24 zeros, the flag of a leaf, and then how many entries it has.
const ALARMS: &[u8] = b"alarm\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02\0";

#[derive(Default)]
pub struct Traces {
    pub kubernetes: BTreeSet<Version>,
    pub authorities: BTreeSet<String>,
    pub encryption_keys: BTreeSet<String>,
    pub peer_urls: BTreeSet<String>,
    pub has_alarm: bool,
}

impl Traces {
    pub fn scan(mut snapshot: impl Read) -> io::Result<Self> {
        let (mut traces, mut window) = (Self::default(), Vec::new());
        while snapshot.by_ref().take(PART).read_to_end(&mut window)? > 0 {
            traces.search(&window);
            window.drain(..window.len().saturating_sub(OVERLAP));
        }
        Ok(traces)
    }

    fn search(&mut self, window: &[u8]) {
        let stored_version = b"\nkind: ClusterConfiguration\nkubernetesVersion: ";
        gather(&mut self.kubernetes, window, stored_version, |rest| word(rest, b'\n')?.parse().ok());
        gather(&mut self.peer_urls, window, br#","peerURLs":[""#, |rest| word(rest, b'"').map(str::to_owned));
        gather(&mut self.encryption_keys, window, b"k8s:enc:", encryption_key);
        self.has_alarm |= memmem::find_iter(window, ALARMS)
            .any(|start| window.get(start + ALARMS.len()).is_some_and(|count| *count > 0));
        gather(&mut self.authorities, window, CA_KEY, |rest| {
            let begin = memmem::find(rest, BEGIN).filter(|begin| *begin <= 3)?;
            certificates(rest.get(begin..memmem::find(rest, END)? + END.len())?).pop()
        });
    }
}

/// The digests by which a machine's CAs are known, which leave out whatever stands before the first certificate.
pub fn authorities_in(bundle: &[u8]) -> BTreeSet<String> {
    certificates(&bundle[memmem::find(bundle, BEGIN).unwrap_or(0)..]).into_iter().collect()
}

fn gather<T: Ord>(found: &mut BTreeSet<T>, window: &[u8], mark: &[u8], read: impl Fn(&[u8]) -> Option<T>) {
    for start in memmem::find_iter(window, mark) {
        if found.len() < MAX_FOUND {
            found.extend(read(&window[start + mark.len()..window.len().min(start + OVERLAP)]));
        }
    }
}

/// The printable text up to `end`. One that the window cuts off is found in the next.
fn word(text: &[u8], end: u8) -> Option<&str> {
    let length = text.iter().take(MAX_WORD).position(|byte| *byte == end)?;
    str::from_utf8(&text[..length]).ok().filter(|word| !word.is_empty() && !word.contains(char::is_control))
}

/// An encrypted value starts with `k8s:enc:PROVIDER:VERSION:NAME:`.
fn encryption_key(text: &[u8]) -> Option<String> {
    let provider = word(text, b':').filter(|it| ["aescbc", "aesgcm", "kms", "secretbox"].contains(it))?;
    let version = word(&text[provider.len() + 1..], b':').filter(|it| ["v1", "v2"].contains(it))?;
    Some(format!("{provider}:{}", word(&text[provider.len() + version.len() + 2..], b':')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_whole_wherever_a_part_ends() {
        let value = b"k8s:enc:aescbc:v1:key10:";
        for cut in 0..=value.len() {
            let snapshot = [vec![0; PART as usize - cut], value.to_vec(), vec![0; 9]].concat();
            let keys = Traces::scan(&snapshot[..]).unwrap().encryption_keys;
            assert_eq!(Vec::from_iter(keys), ["aescbc:key10"]);
        }
    }
}
