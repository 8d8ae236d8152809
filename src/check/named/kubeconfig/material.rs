//! A certificate or a key, which a kubeconfig holds as `NAME-data` or names as the file `NAME`.

use crate::check::named::values::{given, key_of, known, text};
use crate::check::named::{NamedFile, certificates};
use crate::check::rules::{CONFLICTING_SETTINGS, INVALID_FORMAT};
use crate::finding::Finding;
use crate::source::{Origin, Tree, Value, unknown};

pub const AUTHORITY: Material = Material { file_key: "certificate-authority", data_key: "certificate-authority-data" };
pub const CERTIFICATE: Material = Material { file_key: "client-certificate", data_key: "client-certificate-data" };
pub const KEY: Material = Material { file_key: "client-key", data_key: "client-key-data" };

#[derive(Clone, Copy)]
pub struct Material {
    pub file_key: &'static str,
    pub data_key: &'static str,
}

impl Material {
    /// The key under which it is given.
    pub fn key_in(self, map: &Tree) -> Option<&'static str> {
        [self.data_key, self.file_key].into_iter().find(|key| given(map, key).is_some())
    }

    pub fn origin_in(self, map: &Tree) -> Option<&Origin> {
        self.key_in(map).map(|key| key_of(map, key))
    }

    /// It may be given in only one way, and a file must be there.
    pub fn check(self, file: &NamedFile, map: &Tree, findings: &mut Vec<Finding>) {
        let Self { file_key, data_key } = self;
        let Some(path) = text(map, file_key) else { return };
        if given(map, data_key).is_some() {
            let message = format!("`{file_key}` cannot be combined with `{data_key}`");
            let finding = CONFLICTING_SETTINGS.error(key_of(map, file_key), message).setting(file_key);
            findings.push(finding.help("take one of the two out"));
        } else if path.contains("-----BEGIN") || path.starts_with("LS0tLS1CRUdJT") {
            let message = format!("`{file_key}` takes the path of a file, and not what the file holds");
            let finding = INVALID_FORMAT.error(key_of(map, file_key), message).setting(file_key);
            findings.push(finding.help(format!("write it in base64, under `{data_key}`")));
        } else {
            file.must_exist(&file.beside(path), key_of(map, file_key), findings);
        }
    }

    /// What it holds, if that can be seen.
    pub fn content(self, file: &NamedFile, map: &Tree) -> Option<String> {
        if given(map, self.data_key).is_some() {
            let bytes = certificates::from_base64(text(map, self.data_key)?)?;
            return Some(String::from_utf8_lossy(&bytes).into_owned());
        }
        let named = file.open(&file.beside(text(map, self.file_key)?), &map.origin, &mut Vec::new())?;
        let content = named.source.text();
        unknown::reason(content).is_none().then(|| content.to_owned())
    }

    /// `noun` reads like "certificate".
    pub fn holds_no(self, noun: &str, map: &Tree) -> Option<Finding> {
        let key = self.key_in(map)?;
        let (what, help) = if key == self.data_key {
            (format!("`{key}`"), "write what `base64 -w0` makes of the whole PEM file")
        } else {
            (format!("the file of `{key}`"), "name a PEM file")
        };
        let message = format!("{what} holds no {noun} in PEM");
        Some(INVALID_FORMAT.error(key_of(map, key), message).setting(key).help(help))
    }
}

/// All data is decoded, whether it is used or not. What is refused becomes unknown, and so is judged no further.
pub fn check_encoding(tree: &mut Tree, findings: &mut Vec<Finding>) {
    match &mut tree.value {
        Value::List(items) => items.iter_mut().for_each(|item| check_encoding(item, findings)),
        Value::Map(entries) => {
            for entry in entries.iter_mut().filter(|entry| !["config", "extensions"].contains(&entry.key.as_str())) {
                let is_data = [AUTHORITY, CERTIFICATE, KEY].iter().any(|material| material.data_key == entry.key);
                if is_data && known(&entry.value).is_some_and(|data| certificates::from_base64(data).is_none()) {
                    let finding = INVALID_FORMAT.error(&entry.origin, format!("`{}` is not base64", entry.key));
                    let help = "write what `base64 -w0` makes of the PEM file, or name that file without `-data`";
                    findings.push(finding.setting(&entry.key).help(help));
                    entry.value = Tree::string(unknown::mark("it is refused"), entry.origin.clone());
                }
                check_encoding(&mut entry.value, findings);
            }
        }
        Value::Null | Value::Scalar(_) => {}
    }
}
