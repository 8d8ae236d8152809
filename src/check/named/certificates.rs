//! Certificates and keys that are written into a named file.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use x509_parser::parse_x509_certificate;

/// With less, a private key does not hold its public one.
const BYTES_OF_WHOLE_KEY: usize = 120;

/// As Go decodes it, which passes over line breaks and stray bits at the end.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    let engine = GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
    engine.decode(text.replace(['\r', '\n'], "")).ok()
}

/// The label and bytes of each PEM block. Go passes over one that is indented, broken or on a single line.
fn blocks(text: &str) -> Vec<(&str, Vec<u8>)> {
    let mut found = Vec::new();
    let (mut begun, mut body) = (None, String::new());
    for line in text.lines().map(str::trim_end) {
        let label_after = |start: &str| line.strip_prefix(start).and_then(|rest| rest.strip_suffix("-----"));
        if let Some(label) = label_after("-----BEGIN ") {
            begun = Some(label);
            body.clear();
        } else if let Some(label) = label_after("-----END ") {
            if begun.take() == Some(label) {
                found.extend(from_base64(&body).map(|bytes| (label, bytes)));
            }
        } else {
            body.extend(line.split([' ', '\t']));
        }
    }
    found
}

/// The public key of each certificate in PEM text, or `None` for one that does not parse.
pub fn public_keys(text: &str) -> Vec<Option<Vec<u8>>> {
    let mut keys = Vec::new();
    for (_, bytes) in blocks(text).iter().filter(|(label, _)| *label == "CERTIFICATE") {
        let parsed = parse_x509_certificate(bytes).ok();
        keys.push(parsed.map(|(_, certificate)| certificate.public_key().subject_public_key.data.to_vec()));
    }
    keys
}

/// The first one in PEM text.
pub fn private_key(text: &str) -> Option<Vec<u8>> {
    blocks(text).into_iter().find(|(label, _)| label.ends_with("PRIVATE KEY")).map(|(_, bytes)| bytes)
}

/// An RSA or ECDSA private key holds its public one byte for byte, past a header of a few bytes.
pub fn surely_differ(public: &[u8], private: &[u8]) -> bool {
    let Some(part) = public.get(16..48) else { return false };
    private.len() >= BYTES_OF_WHOLE_KEY && memchr::memmem::find(private, part).is_none()
}
