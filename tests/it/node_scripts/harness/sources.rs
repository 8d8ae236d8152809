//! The shell files below `src`, and how to tell that one has run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use burgee::remote::Script;

use crate::support::ROOT;

/// The file on the node that lists them as they run.
pub(super) const TRACE: &str = "/run/trace";

/// The text of each, by its path below `src`.
pub static SOURCES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let src = Path::new(ROOT).join("src");
    let (mut found, mut left) = (BTreeMap::new(), vec![src.clone()]);
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "sh") {
            found.insert(path.strip_prefix(&src).unwrap().display().to_string(), fs::read_to_string(&path).unwrap());
        }
    }
    found
});

/// For a script that no public function of burgee's runs by itself.
pub fn script(path: &'static str) -> Script {
    Script { name: path, text: SOURCES[path].as_str() }
}

/// Puts a line before each file that is a part of `text`, which notes that the shell has come that far.
pub(super) fn traced(text: &str) -> String {
    let mut text = text.to_owned();
    for (path, source) in SOURCES.iter() {
        if let Some(at) = text.find(source.as_str()) {
            text.insert_str(at, &format!("echo {path} >>{TRACE}\n"));
        }
    }
    text
}
