//! Shows each setting's effective value, where it came from and what it beat.

mod controls;
mod host;
mod json;
mod select;
mod table;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub use controls::{BENCHMARK, CONTROLS, Control};
pub use table::to_table;

use self::controls::Controls;
use crate::catalog::Component;
use crate::finding::did_you_mean;
use crate::model::{Group, Host, Resolved, Role, Setting, Target};

#[derive(Debug, Default)]
pub struct Query {
    pub component: Option<Target>,
    /// A flag in any spelling, a config field, a feature gate, or a setting of `host`.
    pub setting: Option<String>,
    /// All nodes if empty.
    pub nodes: Vec<String>,
    /// Adds the defaults that nothing touched.
    pub all: bool,
    /// Shows the name and address of each node, even where many nodes share all else.
    pub by_node: bool,
}

/// Why a query has no answer.
#[derive(Debug)]
pub struct NoMatch {
    pub message: String,
    pub hint: Option<String>,
}

pub struct Explanation {
    groups: Vec<ShownGroup>,
}

struct ShownGroup {
    nodes: Vec<String>,
    components: BTreeMap<Target, Rc<Shown>>,
}

#[derive(Clone, Default)]
struct Shown {
    flags: BTreeMap<String, Setting>,
    config: BTreeMap<String, Setting>,
    controls: Controls,
    /// By setting: what on the node would beat the value.
    exceptions: BTreeMap<&'static str, &'static str>,
}

pub fn explain(resolved: &Resolved, query: &Query) -> Result<Explanation, NoMatch> {
    let all_nodes = || resolved.groups.iter().flat_map(|group| &group.nodes).map(String::as_str);
    if let Some(missing) = query.nodes.iter().find(|node| !all_nodes().any(|name| name == *node)) {
        let hint = did_you_mean(missing, all_nodes());
        return Err(NoMatch { message: format!("there is no node `{missing}`"), hint });
    }
    let has_benchmark = resolved.cluster.as_ref().is_some_and(|it| it.presets.iter().any(|name| name == BENCHMARK));
    let mut shown_for = HashMap::new();
    let mut groups = Vec::new();
    // A pool with no nodes is checked, but its values run nowhere.
    let has_nodes = resolved.cluster.as_ref().is_some_and(|cluster| !cluster.nodes.is_empty());
    let runs = |group: &Group| !has_nodes || group.pool.is_none() || !group.nodes.is_empty();
    let mut host_settings = host::select(resolved, query)?;
    for (index, group) in resolved.groups.iter().enumerate().filter(|(_, group)| runs(group)) {
        let is_asked_for = |node: &&String| query.nodes.is_empty() || query.nodes.contains(node);
        let nodes: Vec<String> = group.nodes.iter().filter(is_asked_for).cloned().collect();
        let mut components = BTreeMap::new();
        let is_wanted = |target| {
            query.component.is_none_or(|asked| asked == target) && (query.nodes.is_empty() || !nodes.is_empty())
        };
        for (&component, settings) in &group.components {
            if is_wanted(Target::Component(component)) {
                let facts = resolved.catalogs.component(component, settings.version);
                let shown = match shown_for.get(&Arc::as_ptr(settings)) {
                    Some(shown) => Rc::clone(shown),
                    None => {
                        let controls = if has_benchmark { Controls::of(component, facts) } else { Controls::default() };
                        Rc::new(Shown { controls, ..select::select(settings, facts, query)? })
                    }
                };
                shown_for.insert(Arc::as_ptr(settings), Rc::clone(&shown));
                components.insert(Target::Component(component), shown);
            }
        }
        for (&program, settings) in &resolved.other_programs {
            if group.role == Role::ControlPlane && is_wanted(program) {
                components.insert(program, Rc::new(select::select_given(program, settings, query)?));
            }
        }
        components.extend(host_settings.remove(&index).map(|shown| (Target::Host, shown)));
        if query.by_node && !group.hosts.is_empty() && !components.is_empty() {
            groups.extend(nodes.into_iter().map(|node| alone(group.hosts.get(&node), node, &components)));
        } else if !components.is_empty() {
            groups.push(ShownGroup { nodes, components });
        }
    }
    match query.component {
        Some(component) if groups.is_empty() => {
            Err(NoMatch { message: format!("`{component}` runs on none of these nodes"), hint: None })
        }
        _ => Ok(Explanation { groups }),
    }
}

/// One node of a group, with what its kubelet has for itself.
fn alone(host: Option<&Host>, node: String, shared: &BTreeMap<Target, Rc<Shown>>) -> ShownGroup {
    let mut components = shared.clone();
    for (name, own) in host.iter().flat_map(|host| &host.kubelet) {
        let kubelet = components.get_mut(&Target::Component(Component::Kubelet)).map(Rc::make_mut);
        if let Some(shown) = kubelet.and_then(|it| it.flags.get_mut(name).or(it.config.get_mut(name))) {
            *shown = own.clone();
        }
    }
    ShownGroup { nodes: vec![node], components }
}
