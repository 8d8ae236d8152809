//! Writes YAML that Kubernetes reads back as the same values.

use serde::Serialize;

/// One YAML document, ending in a line break.
pub fn to_yaml(value: &impl Serialize) -> String {
    // Folded scalars would wrap long flags, which makes them hard to search for and to compare.
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).expect("JSON-like values can be written as YAML")
}
