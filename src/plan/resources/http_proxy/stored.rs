//! The proxy that burgee has given to a node's services, read back.

use std::collections::BTreeMap;

use crate::finding::Finding;
use crate::model::cluster::HttpProxy;
use crate::observe::Machine;
use crate::plan::Situation;
use crate::plan::codes::UNSUPPORTED_CHANGE;

pub(super) type Variables = BTreeMap<String, String>;

/// Holds the part of `NO_PROXY` that a restart is worth, and marks a process whose proxy is burgee's.
pub(super) const MARK: &str = "BURGEE_NO_PROXY";

/// What one service has. The URLs may hold a password.
pub struct Stored {
    pub unit: String,
    pub http: Option<String>,
    pub https: Option<String>,
    /// What is reached directly, and then perhaps the node's own addresses.
    pub direct: Vec<String>,
}

/// From burgee's files, or from the process where those are lost. Other drop-ins are not burgee's to read.
pub fn stored(machine: &Machine) -> impl Iterator<Item = Stored> {
    machine.services.iter().filter_map(|(unit, running)| {
        let [_, values] = paths(unit);
        let in_file = machine.text(&values).map(read_environment_file);
        let mut variables = in_file.into_iter().chain(running.clone()).find(|it| it.contains_key(MARK))?;
        let direct = variables[MARK].split(',').map(str::to_owned).collect();
        let (http, https) = (variables.remove("HTTP_PROXY"), variables.remove("HTTPS_PROXY"));
        Some(Stored { unit: unit.clone(), http, https, direct })
    })
}

fn read_environment_file(text: &str) -> Variables {
    let variable = |line: &str| {
        let (name, quoted) = line.split_once('=')?;
        let mut signs = quoted.strip_prefix('"')?.strip_suffix('"')?.chars();
        let value = std::iter::from_fn(|| signs.next().and_then(|c| if c == '\\' { signs.next() } else { Some(c) }));
        Some((name.to_owned(), value.collect()))
    };
    text.lines().filter_map(variable).collect()
}

/// The file's proxy, with the user and password that `***` stands for: this node's, or else another's.
///
/// `None` if there is no proxy, or no node has that password.
pub(super) fn with_passwords(at: Situation, node: &str) -> Option<HttpProxy> {
    let proxy = at.cluster.http_proxy.as_ref()?;
    let machines = &at.observed.machines;
    let complete = |url: &Option<String>, own: fn(Stored) -> Option<String>| match url {
        Some(url) if HttpProxy::keeps_password(url) => {
            let mut known = machines.get(node).into_iter().chain(machines.values()).flat_map(stored).filter_map(own);
            known.find(|it| HttpProxy::shown(it) == *url && !HttpProxy::keeps_password(it)).map(Some)
        }
        url => Some(url.clone()),
    };
    let (http, https) = (complete(&proxy.http, |it| it.http)?, complete(&proxy.https, |it| it.https)?);
    Some(HttpProxy { http, https, ..proxy.clone() })
}

pub(super) fn missing_password(at: Situation) -> Option<Finding> {
    let proxy = at.cluster.http_proxy.as_ref()?;
    if with_passwords(at, &at.gateway().name).is_some() {
        return None;
    }
    let error = UNSUPPORTED_CHANGE.error(&proxy.origin, "no node has the password that `***` stands for in `proxy`");
    Some(error.help("write the user and the password in place of `***`"))
}

/// A unit's drop-in, and the file of variables that it names.
pub(super) fn paths(unit: &str) -> [String; 2] {
    ["conf", "env"].map(|end| format!("/etc/systemd/system/{unit}.service.d/burgee-proxy.{end}"))
}
