//! The encodings in which one file is put inside another.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::MultiGzDecoder;

/// As cloud-init reads it, which passes over whatever is no digit of base64.
pub fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    BASE64_STANDARD.decode(text.iter().copied().filter(is_digit).collect::<Vec<u8>>()).ok()
}

/// Stops one byte past `limit`.
pub fn from_gzip(packed: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    MultiGzDecoder::new(packed).take(limit as u64 + 1).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
