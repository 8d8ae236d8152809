//! `hooks`: scripts to run on a node.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shape::{self, check_keys};
use super::{Store, local, node_settings};
use crate::finding::Finding;
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::model::cluster::{HookPoint, HookScript, Hooks};
use crate::source::{Entry, Tree};

impl Store<'_> {
    /// Reads each script that one layer's `hooks` names.
    pub fn read_hooks(&mut self, written: &Tree, findings: &mut Vec<Finding>) {
        let written = written.get("$replace").unwrap_or(written);
        for entry in HookPoint::ALL.iter().filter_map(|point| written.entry(point.name())) {
            let Some(name) = entry.value.get("$replace").unwrap_or(&entry.value).text() else { continue };
            if name.trim().contains('\n') {
                let finding = INVALID_SETTING.error(&entry.origin, format!("`{}` takes a script's path", entry.key));
                findings.push(finding.setting(&entry.key).help("put these lines in a file, and name that"));
                continue;
            }
            let path = local::path(name, &entry.origin);
            if self.scripts.contains_key(&path) {
                continue;
            }
            match local::read_text(self.files, &path, &entry.origin) {
                Ok(source) => {
                    let text = source.text().replace("\r\n", "\n");
                    self.scripts.insert(path.clone(), Arc::new(HookScript { path, text }));
                }
                Err(finding) => findings.push(*finding),
            }
        }
    }
}

/// Reads the merged layers.
pub fn read(entry: &Entry, store: &Store, findings: &mut Vec<Finding>) -> Hooks {
    check_keys(entry, &[&HookPoint::ALL.map(HookPoint::name)[..], &["env", "timeout"]].concat(), findings);
    let script = |point: HookPoint| {
        let entry = entry.value.entry(point.name())?;
        let path = local::path(shape::text(entry, findings)?, &entry.origin);
        Some((point, Arc::clone(store.scripts.get(&path)?)))
    };
    Hooks {
        scripts: HookPoint::ALL.into_iter().filter_map(script).collect(),
        env: entry.value.entry("env").map(|env| variables(env, findings)).unwrap_or_default(),
        timeout: entry.value.entry("timeout").and_then(|timeout| node_settings::duration(timeout, findings)),
    }
}

fn variables(env: &Entry, findings: &mut Vec<Finding>) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for variable in shape::mapping(env, findings) {
        let Some(value) = shape::text(variable, findings) else { continue };
        let name = &variable.key;
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let (message, help) = if !is_name {
            ("this cannot be the name of a variable", "write letters, digits and `_`, and the value apart")
        } else if name.starts_with("BURGEE_") {
            ("variables that start with `BURGEE_` are burgee's", "choose another name")
        } else if value.contains('\0') {
            ("a variable cannot hold a NUL character", "take it out")
        } else {
            variables.insert(name.clone(), value.to_owned());
            continue;
        };
        findings.push(INVALID_SETTING.error(&variable.origin, message).setting("env").help(help));
    }
    variables
}
