//! The kubelet, whose config file and command line Kubespray writes without kubeadm.

use std::collections::HashMap;
use std::sync::Arc;

use super::checkout::Play;
use super::codes::BROKEN_TEMPLATE;
use super::document::{hides_settings, origin_of};
use super::history;
use super::jinja::Text;
use super::renderer::Renderer;
use super::variables::{DIFFERS_BY_NODE, View};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::{Arg, Launch};
use crate::model::{Setting, Settings, settle};
use crate::source::{Origin, unknown};

/// The variables that name a node, and the flag or field that each is written to.
const IDENTITY_VARIABLES: [&str; 3] = ["kube_override_hostname", "kubelet_address", "kubelet_bind_address"];
const IDENTITY_SETTINGS: [&str; 3] = ["hostname-override", "node-ip", "/address"];

/// The two files, as rendered for a host.
struct Files {
    config: Text,
    env: Text,
}

impl Files {
    /// Equal for files that have the same text from the same lines.
    fn key(&self) -> String {
        let spans = self.config.spans().iter().chain(self.env.spans());
        let written = spans.filter_map(|span| span.trace.as_ref().filter(|origin| origin.is_written()));
        let places: String = written.map(|origin| format!("{:?}", origin.place)).collect();
        format!("{}{}{places}", self.config.as_str(), self.env.as_str())
    }
}

impl Renderer<'_> {
    fn kubelet_files(&mut self, view: &View) -> Files {
        let templates = self.templates;
        Files { config: self.render(&templates.kubelet_config, view), env: self.render(&templates.kubelet_env, view) }
    }

    /// Sorts hosts into sets whose kubelets differ only in name and address. Hosts with the same groups and no
    /// relevant variable of their own are not even evaluated twice.
    pub fn equal_kubelets(&mut self, hosts: &[usize]) -> Vec<Vec<usize>> {
        let variables = self.variables;
        let (mut sets, mut by_files, mut by_peers) = (Vec::<Vec<usize>>::new(), HashMap::new(), HashMap::new());
        for &host in hosts {
            let peers = variables.peers_of(host);
            let set = by_peers.get(&peers).copied().unwrap_or_else(|| {
                let view = variables.view(host, Play::Node).masking(&IDENTITY_VARIABLES);
                let (files, is_shared) = variables.shared(|| self.kubelet_files(&view));
                let set = *by_files.entry(files.key()).or_insert(sets.len());
                by_peers.extend(is_shared.then_some((peers, set)));
                set
            });
            sets.resize(sets.len().max(set + 1), Vec::new());
            sets[set].push(host);
        }
        sets
    }

    /// The kubelet of hosts that are equal but for name and address.
    pub fn kubelet(&mut self, hosts: &[usize]) -> Arc<Settings> {
        let first_finding = self.findings.len();
        let view = self.variables.view(hosts[0], Play::Node);
        let files = self.kubelet_files(&if hosts.len() > 1 { view.masking(&IDENTITY_VARIABLES) } else { view });
        let mut launch = Launch { args: self.command_line(&files.env), ..Launch::default() };
        let template = self.templates.kubelet_config.origin();
        self.read_config(Component::Kubelet, &files.config, template, &view, &mut launch);
        let mut settings = settle::settle(Component::Kubelet, self.version, launch, self.catalogs);
        history::add(&mut settings, &view);
        self.name_nodes(first_finding, hosts);
        Arc::new(settings)
    }

    /// The settings that a shared kubelet leaves unknown, as they are on one host.
    pub fn own_settings(&self, host: usize, shared: &Settings) -> Vec<(String, Setting)> {
        let view = self.variables.view(host, Play::Node);
        let own = |(variable, name): (&str, &str)| {
            let masked = shared.flags.get(name).or(shared.config.get(name))?;
            let value = (masked.unknown.as_deref() == Some(DIFFERS_BY_NODE)).then(|| view.value(variable))?;
            let unknown = value.doubt().map(|doubt| doubt.reason().to_string());
            let json = if unknown.is_some() { serde_json::Value::Null } else { value.to_string().into() };
            let origin = value.trace.as_deref().unwrap_or(&masked.origin).clone();
            (json != "").then(|| (name.to_owned(), Setting { value: json, unknown, origin, ..masked.clone() }))
        };
        IDENTITY_VARIABLES.into_iter().zip(IDENTITY_SETTINGS).filter_map(own).collect()
    }

    /// The arguments that systemd makes of the environment file.
    fn command_line(&mut self, env: &Text) -> Vec<Arg> {
        let facts = self.catalogs.component(Component::Kubelet, self.version);
        let mut args: Vec<Arg> = Vec::new();
        for (word, bytes) in words(env.as_str()) {
            let doubt = env.spans_over(bytes.clone()).iter().find_map(|span| span.doubt.clone());
            let origin = origin_of(env, bytes, self.templates.kubelet_env.origin());
            let awaits_value = |arg: &&mut Arg| {
                arg.value.is_none()
                    && facts.flag(&arg.name).is_some_and(|flag| {
                        flag.parse("true") != Ok(true.to_string().into()) || flag.parse("x").is_ok()
                    })
            };
            match word.strip_prefix("--").or(word.strip_prefix('-').filter(|rest| rest.split('=').next() == Some("v")))
            {
                _ if let Some(arg) = args.last_mut().filter(awaits_value) => arg.value = Some(word),
                _ if let Some(reason) = word.split('=').next().and_then(unknown::reason) => {
                    self.findings.extend(hides_settings(&origin, reason).map(|it| it.component(Component::Kubelet)));
                }
                Some(flag) => {
                    let (name, value) =
                        flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value.to_owned())));
                    // A template keeps branches for other releases, and an unknown condition may not lead into one.
                    if doubt.is_some() && facts.flag(name).is_none() {
                        continue;
                    }
                    let value = doubt.map(|reason| unknown::mark(&reason)).or(value);
                    args.push(Arg { name: name.to_owned(), value, origin });
                }
                // Text that was taken letter by letter has a finding of its own.
                None if word.len() == 1 => {}
                None => self.findings.push(stray_word(&origin)),
            }
        }
        args
    }
}

fn stray_word(at: &Origin) -> Finding {
    let name = at.via.as_deref().unwrap_or_default();
    let finding =
        BROKEN_TEMPLATE.error(at, format!("`{name}` gives the kubelet a word that is not a flag, so it exits"));
    finding
        .component(Component::Kubelet)
        .setting(name)
        .help("write a list with one `--name=value` an item, without spaces")
}

/// The words of every `KUBE…=` assignment, each with its bytes. Double quotes belong to the file and
/// single ones to the command line, so only the latter keep a word together.
fn words(env: &str) -> Vec<(String, std::ops::Range<usize>)> {
    let (mut words, mut start) = (Vec::new(), 0);
    let joined = env.replace("\\\n", "  ");
    for line in joined.split_inclusive('\n') {
        let equals = if line.starts_with("KUBE") { line.find('=') } else { None };
        let skipped = equals.map_or(line.len(), |equals| equals + 1);
        let mut from = start + skipped;
        for (offset, _) in line[skipped..].match_indices(char::is_whitespace).chain([(line.len() - skipped, "")]) {
            let end = start + skipped + offset;
            let word = joined.get(from..end).unwrap_or_default();
            if word.matches('\'').count() % 2 == 0 && !unknown::is_cut_short(word) {
                let quotes = word.len() - word.trim_start_matches('"').len();
                let bare = word.replace(['"', '\''], "");
                words.extend((!bare.trim().is_empty()).then(|| (bare.trim().to_owned(), from + quotes..end)));
                from = end + 1;
            }
        }
        start += line.len();
    }
    words
}
