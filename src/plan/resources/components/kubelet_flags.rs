//! Edits the kubelet's unit and environment files, so that its flags are the cluster file's.
//!
//! The file's flags go in `KUBELET_EXTRA_ARGS`. Any other flag is taken out where it stands, because it
//! would beat the config file, unless it is one of those that tie the kubelet to its node.

use std::collections::BTreeMap;
use std::ops::Range;

use super::site::Site;
use crate::catalog::Component;
use crate::kubeadm::Arg;
use crate::observe::unit::{Unit, Word, split, to_args};
use crate::render;

pub const EXTRA: &str = "KUBELET_EXTRA_ARGS";

/// What kubeadm or the unit sets when a node joins. These stay unless the cluster file writes them.
pub const NODE_FLAGS: [&str; 10] = [
    "bootstrap-kubeconfig",
    "config",
    "container-runtime-endpoint",
    "hostname-override",
    "kubeconfig",
    "node-ip",
    "node-labels",
    "pod-infra-container-image",
    "provider-id",
    "register-with-taints",
];

struct Editor<'a> {
    site: &'a Site<'a>,
    unit: &'a Unit,
    /// The cluster file's flags that no other file gives yet.
    extra: Vec<Arg>,
    edits: Vec<(&'a str, Range<usize>, String)>,
}

/// The new text of each file that must change. An error says what is wrong with the unit.
pub fn edit(site: &Site, unit: &Unit) -> Result<BTreeMap<String, String>, &'static str> {
    let mut editor = Editor { site, unit, extra: site.node.bundle.kubelet_args.clone(), edits: Vec::new() };
    editor.clean_command();
    for name in unit.command.iter().filter_map(Word::variable).filter(|name| *name != EXTRA) {
        editor.clean_variable(name);
    }
    editor.set_extra()?;

    let mut texts = BTreeMap::new();
    editor.edits.sort_by_key(|(_, range, _)| std::cmp::Reverse(range.start));
    editor.edits.dedup();
    for (path, range, replacement) in editor.edits {
        let text = texts.entry(path.to_owned()).or_insert_with(|| site.text_after(path).unwrap_or_default().to_owned());
        text.replace_range(range, &replacement);
    }
    Ok(texts)
}

impl<'a> Editor<'a> {
    /// For each word, whether it stays. A flag's value may be the word after it.
    fn survivors(&mut self, words: &[String]) -> Vec<bool> {
        let mut stays = true;
        let mut decide = |at: usize| {
            if words[at].starts_with('-') {
                let flag = to_args(words[at..].iter().take(2).cloned()).into_iter().next();
                stays = flag.is_none_or(|flag| self.keeps(&flag));
            }
            stays
        };
        (0..words.len()).map(&mut decide).collect()
    }

    fn keeps(&mut self, flag: &Arg) -> bool {
        let reader = self.site.reader(Component::Kubelet);
        let name = flag.name.replace('_', "-");
        if !NODE_FLAGS.contains(&&*name) {
            return false;
        }
        if let Some(at) = self.extra.iter().position(|arg| arg.name == name && arg.value == flag.value) {
            self.extra.remove(at);
            return true;
        }
        let is_written = |setting: &str| {
            reader.setting(setting).is_some_and(|it| it.origin.via.is_none()) && reader.is_written(setting)
        };
        !self.site.node.bundle.kubelet_args.iter().any(|arg| arg.name == name)
            && !reader.facts().field_of(&name).is_some_and(is_written)
    }

    fn clean_command(&mut self) {
        let literal: Vec<&Word> = self.unit.command.iter().skip(1).filter(|word| word.variable().is_none()).collect();
        let texts: Vec<String> = literal.iter().map(|word| self.unit.fill_in(word)).collect();
        for (word, _) in literal.into_iter().zip(self.survivors(&texts)).filter(|(_, stays)| !stays) {
            self.edits.push((&word.path, word.range.clone(), String::new()));
        }
    }

    fn clean_variable(&mut self, name: &str) {
        let Some(variable) = self.unit.variables.get(name) else { return };
        let survivors = self.survivors(&self.unit.words_of(variable));
        if survivors.contains(&false) {
            let kept = split(&variable.text).into_iter().zip(survivors).filter(|(_, stays)| *stays);
            let value = kept.map(|((range, _), _)| &variable.text[range]).collect::<Vec<_>>().join(" ");
            let value = value.replace('\\', r"\\").replace('"', r#"\""#);
            let in_file = self.unit.environment_files.contains(&variable.path);
            let assignment = if in_file { format!("{name}=\"{value}\"") } else { format!("\"{name}={value}\"") };
            self.edits.push((&variable.path, variable.range.clone(), assignment));
        }
    }

    fn set_extra(&mut self) -> Result<(), &'static str> {
        let unit = self.unit;
        let is_used = unit.command.iter().any(|word| word.variable() == Some(EXTRA));
        if !is_used && let Some(last) = unit.command.last() {
            if self.extra.is_empty() {
                return Ok(());
            }
            self.edits.push((&last.path, last.range.end..last.range.end, format!(" ${EXTRA}")));
        }
        let defined = unit.variables.get(EXTRA);
        let wanted: Vec<String> = self.extra.iter().map(Arg::to_string).collect();
        if defined.map(|variable| unit.words_of(variable)).unwrap_or_default() == wanted {
            return Ok(());
        }
        let line = render::kubelet_environment(&self.extra).trim_end().to_owned();
        if let Some(variable) = defined {
            let in_file = unit.environment_files.contains(&variable.path);
            // An empty `Environment=` would clear every other variable too.
            let replacement = if in_file { line.clone() } else { format!("{EXTRA}=") };
            self.edits.push((&variable.path, variable.range.clone(), replacement));
            if in_file || wanted.is_empty() {
                return Ok(());
            }
        }
        // kubeadm writes its own environment file anew at each upgrade, and the proxy's may be removed.
        let is_taken = |path: &str| ["/kubeadm-flags.env", "/burgee-proxy.env"].iter().any(|end| path.ends_with(end));
        let own = unit.environment_files.iter().rfind(|path| !is_taken(path));
        let path = own.ok_or("names no environment file that could hold its flags")?;
        let text = self.site.text_after(path).unwrap_or_default();
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        self.edits.push((path, text.len()..text.len(), format!("{gap}{line}\n")));
        Ok(())
    }
}
