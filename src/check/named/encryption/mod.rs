//! The configuration of encryption at rest. No message here holds a key.

mod providers;
mod resources;

use super::values::{items, require};
use super::{NamedFile, UnknownFields};
use crate::finding::{Code, Finding};

pub static CODES: &[&Code] = &[&providers::STORED_IN_PLAIN];

const KIND: &str = "EncryptionConfiguration";

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(mut config) = file.yaml_or_json(findings) else { return };
    file.renew_header(&mut config, &["v1"], "EncryptionConfig", KIND);
    let Some(config) = file.decode_tree(config, KIND, UnknownFields::refused_since(31, file), findings) else { return };
    require(&config, "the file", "resources", "[{resources: [secrets], providers: […]}]", findings);
    let entries = items(&config, "resources");
    for entry in entries {
        require(entry, "this entry", "resources", "[secrets]", findings);
        require(entry, "this entry", "providers", "[{identity: {}}]", findings);
    }
    resources::check(file, entries, findings);
    providers::check(file, entries, findings);
}
