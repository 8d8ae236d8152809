//! The scheduler's config file, which kubeadm knows nothing of.

use std::path::Path;

use super::intent::Intent;
use crate::check::fields::{Typing, validate};
use crate::finding::{Finding, MALFORMED};
use crate::model::cluster::NodeFile;
use crate::source::{Layer, Origin, Source, Tree, pointer_join, read_documents, to_yaml};

/// Completes the written config, and points the scheduler at the file that holds it.
pub fn config_file(intent: &mut Intent) -> Option<NodeFile> {
    let at = intent.merged.tree.entry("config").filter(|config| !config.value.entries().is_empty())?.origin.clone();
    let schema = intent.facts.config()?;
    let kubeadms: Vec<_> = intent.base.get("flags")?.entries().to_vec();
    let tree = &mut intent.merged.tree;
    tree.set("/config/apiVersion", Tree::string(&schema.api_version, Origin::of(Layer::Kubeadm)));
    tree.set("/config/kind", Tree::string(schema.kind, Origin::of(Layer::Kubeadm)));
    for given in kubeadms {
        let (Some(flag), Some(field)) = (intent.facts.flag(&given.key), intent.facts.field_of(&given.key)) else {
            continue;
        };
        let pointer = format!("/config{field}");
        match (tree.at(&pointer), intent.facts.notes(flag.name).ignored_with_config) {
            // Some of kubeadm's flags would beat the file, so they are made to agree with it.
            (Some(written), false) => {
                let value = Tree::from_json(&intent.facts.field_to_flag(flag, &written.to_json()), &written.origin);
                tree.set(&pointer_join("/flags", flag.name), value);
            }
            // Others, such as its kubeconfig, count only from the file.
            (None, true) => {
                let value = intent.facts.flag_to_field(flag, &given.value.to_json()).ok()?;
                tree.set(&pointer, Tree::from_json(&value, &given.origin));
            }
            _ => {}
        }
    }
    let content = to_yaml(&tree.get("config")?.to_json());
    let file = NodeFile::addressed_by_content(Path::new("scheduler.yaml"), content.as_bytes().into(), &at);
    tree.set("/flags/config", Tree::string(&file.path, at.via("config")));
    Some(file)
}

/// What the scheduler will read: the merged `config`, or else a file of the user's that its flag names.
pub fn effective_config(intent: &Intent, files: &[NodeFile], findings: &mut Vec<Finding>) -> Option<Tree> {
    if !intent.section("config").is_empty() {
        return intent.merged.tree.get("config").cloned();
    }
    let path = intent.written_flag("config")?.text()?;
    let file = files.iter().find(|file| file.path == path && !file.secret && file.unread.is_none())?;
    let documents =
        Source::from_bytes(path, &file.content).and_then(|source| read_documents(&source, file.origin.layer));
    let malformed = |error| findings.push(MALFORMED.error(&file.origin, format!("the scheduler cannot read {error}")));
    let mut config = documents.map_err(malformed).ok()?.into_iter().find(Tree::is_map)?;
    config.for_each_origin(&mut |origin| origin.clone_from(&file.origin));
    let schema = intent.facts.schema(config.text_at("/apiVersion")?, config.text_at("/kind")?)?;
    findings.extend(validate(&mut config, schema, intent.facts, intent.version, Typing::Yaml));
    Some(config)
}
