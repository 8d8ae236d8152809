//! Records what real Ansible makes of each way to write an inventory in `forms.yaml`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use burgee::source::{Layer, Source, Tree, read_documents};

use super::ansible;

pub fn record(fixtures: &Path) -> Result<()> {
    let path = fixtures.join("forms.yaml");
    let documents = read_documents(&Source::new(&path, &fs::read_to_string(&path)?), Layer::Cluster)?;
    let mut recorded = BTreeMap::new();
    for form in documents.iter().flat_map(Tree::entries) {
        let pods = max_pods(fixtures, &form.value).with_context(|| format!("in the form {}", form.key))?;
        recorded.insert(form.key.clone(), pods);
    }
    fs::write(fixtures.join("forms.ansible.json"), serde_json::to_string_pretty(&recorded)? + "\n")?;
    Ok(())
}

/// By host that gets a kubelet.
fn max_pods(fixtures: &Path, form: &Tree) -> Result<BTreeMap<String, u32>> {
    let scratch = tempfile::tempdir()?;
    let checkout = scratch.path().join("checkout");
    ansible::copy_folder(&fixtures.join("checkout"), &checkout)?;
    let files = form.get("files").context("it has no `files`")?.entries();
    for file in files {
        let path = scratch.path().join(&file.key);
        fs::create_dir_all(path.parent().context("a file has no folder")?)?;
        fs::write(path, file.value.text().unwrap_or_default())?;
    }
    let hosts_file = scratch.path().join(&files.first().context("it has no hosts file")?.key);
    let run = ansible::render(&checkout, &hosts_file, &[])?;
    let mut pods = BTreeMap::new();
    for host in run.hosts()? {
        let config = run.file(&host, "kubelet").unwrap_or_default();
        if let Some(count) = config.lines().find_map(|line| line.strip_prefix("maxPods: ")) {
            pods.insert(host, count.parse::<u32>()?);
        }
    }
    Ok(pods)
}
