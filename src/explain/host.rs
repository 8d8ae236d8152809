//! Picks the settings of `host` that a query asks for.

use std::collections::HashMap;
use std::rc::Rc;

use super::{NoMatch, Query, Shown};
use crate::finding::did_you_mean;
use crate::model::cluster::{Host, Sysctl};
use crate::model::{Resolved, Target};
use crate::source::dotted;

/// By the index of each group that has any.
pub(super) fn select(resolved: &Resolved, query: &Query) -> Result<HashMap<usize, Rc<Shown>>, NoMatch> {
    if query.component.is_some_and(|asked| asked != Target::Host) {
        return Ok(HashMap::new());
    }
    let nodes = resolved.cluster.iter().flat_map(|cluster| &cluster.nodes);
    let nodes = nodes.filter(|node| query.nodes.is_empty() || query.nodes.contains(&node.name));
    let hosts: HashMap<usize, &Host> = nodes.map(|node| (node.group, &node.bundle.host)).collect();
    let mut selected = HashMap::new();
    for (&group, host) in &hosts {
        let mut config = host.settings.clone();
        config.retain(|pointer, _| query.setting.as_ref().is_none_or(|name| is_named(pointer, name)));
        if !config.is_empty() {
            selected.insert(group, Rc::new(Shown { config, ..Shown::default() }));
        }
    }
    if query.component.is_none() || !selected.is_empty() {
        return Ok(selected);
    }
    let Some(name) = &query.setting else {
        return Err(NoMatch { message: "none of these nodes has a setting of `host`".to_owned(), hint: None });
    };
    let known: Vec<String> = hosts.values().flat_map(|host| host.settings.keys()).map(|it| own_name(it)).collect();
    let hint = did_you_mean(name, known.iter().map(String::as_str));
    Err(NoMatch { message: format!("`host` has no setting `{name}` on these nodes"), hint })
}

/// Without `sysctls` or `registries` before it.
fn own_name(pointer: &str) -> String {
    let whole = dotted(pointer);
    whole.split_once('.').map_or(whole.as_str(), |(_, name)| name).to_owned()
}

/// A name also stands for all that is below it, as `net.ipv4` and `docker.io` do.
fn is_named(pointer: &str, written: &str) -> bool {
    let name = Sysctl::key(written);
    let starts = |full: &String| full.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    [dotted(pointer), own_name(pointer)].iter().any(starts)
}
