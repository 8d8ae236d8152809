//! Telling a mistyped name from one that is newer than the catalog.

use super::{Facts, Topic, Version};

/// Too many shorter names are one letter apart.
const SHORTEST: usize = 5;

impl Facts {
    /// Whether `version` surely lacks a name that these facts lack. `known` are the names that fit in its place.
    pub fn surely_lacks<'a>(
        &self,
        topic: Topic,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
        version: Version,
    ) -> bool {
        if self.is_complete(topic, version) {
            return true;
        }
        version.series() >= self.minor && known.into_iter().any(|known| is_slip(name, known))
    }
}

/// The wrong case, or one character that is added, lost, changed or swapped with its neighbour.
fn is_slip(written: &str, known: &str) -> bool {
    if known.len() < SHORTEST || written.len().abs_diff(known.len()) > 1 {
        return false;
    }
    let (written, known) = (written.to_lowercase(), known.to_lowercase());
    // Real names do differ in just a number, as `KMSv1` and `KMSv2` do.
    let without_digits = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    written == known
        || without_digits(&written) != without_digits(&known) && strsim::osa_distance(&written, &known) == 1
}
