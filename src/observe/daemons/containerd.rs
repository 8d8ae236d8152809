//! Where a node's containerd looks for `hosts.toml`, worked out from its config files as it would read them.

use std::collections::{BTreeSet, VecDeque};

use toml_edit::{DocumentMut, Item, Table, value};

use crate::model::cluster::{Node, REGISTRIES_DIR};
use crate::observe::Machine;
use crate::remote::Records;

/// The table that holds `registry`, in versions 1, 2 and 3 of the config.
const PLUGINS: [&str; 3] = ["cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images"];
/// For a node that has no config. containerd 1 and 2 both read it.
const NEW_CONFIG: &str = "version = 2\n";

#[derive(Clone)]
pub struct Containerd {
    pub major: u32,
    /// In milliseconds since 1970, if it runs.
    pub started: Option<u64>,
    /// The file that it is started with, which need not exist.
    pub config: String,
}

/// What the config says of registries, once the cluster file's `files` are in place.
pub struct RegistrySettings {
    /// The file that decides on `config_path`.
    pub file: String,
    /// The table of that file in which it counts.
    pub plugin: &'static str,
    /// Empty where it is not set.
    pub config_path: String,
    /// A file, and a table in it that keeps the CRI plugin from loading once there is a `config_path`.
    pub clash: Option<(String, &'static str)>,
    major: u32,
    text: String,
}

struct Loaded<'a> {
    path: String,
    text: &'a str,
    /// `None` if it is malformed.
    document: Option<DocumentMut>,
}

impl Containerd {
    pub(super) fn of(records: &Records) -> Option<Self> {
        // As in `containerd github.com/containerd/containerd/v2 v2.1.4 HASH`.
        let said = records.text("containerd-version")?;
        let major = said.split_whitespace().nth(2)?.trim_start_matches('v').split('.').next()?.parse().ok()?;
        // systemd starts a service in the root folder.
        let config = format!("/{}", records.text("containerd-config")?.trim_start_matches('/'));
        Some(Self { major, started: records.parsed("containerd-started"), config })
    }

    /// The paths and patterns that the files which are known so far import, and the config itself until it is known.
    pub(super) fn imports(&self, machine: &Machine, node: &Node) -> Vec<String> {
        let own = machine.text(&self.config).is_none().then(|| self.config.clone());
        self.load(machine, node).iter().flat_map(Loaded::imports).chain(own).collect()
    }

    /// The error is the path of a file that is not TOML.
    pub fn registry_settings(&self, machine: &Machine, node: &Node) -> Result<RegistrySettings, String> {
        let mut settings = RegistrySettings {
            file: self.config.clone(),
            plugin: PLUGINS[1],
            config_path: String::new(),
            clash: None,
            major: self.major,
            text: String::new(),
        };
        let mut root_version = None;
        for Loaded { path, text, document } in self.load(machine, node) {
            let Some(document) = document else { return Err(path) };
            let own_version = document.get("version").and_then(Item::as_integer);
            let root_version = *root_version.get_or_insert(own_version.unwrap_or(1));
            let table = |plugin: &str| document.get("plugins").and_then(|plugins| plugins.get(plugin));
            let plugin = match own_version.unwrap_or(root_version) {
                ..=1 if self.major == 1 || table(PLUGINS[1]).is_none() => PLUGINS[0],
                ..=2 => PLUGINS[1],
                _ => PLUGINS[2],
            };
            let registry = table(plugin).and_then(|plugin| plugin.get("registry"));
            let config_path = registry.and_then(|it| it.get("config_path")).and_then(Item::as_str);
            // containerd 1 takes a plugin's whole table from the last file that has one. 2 merges key by key.
            let replaces_all = self.major == 1 && table(plugin).is_some();
            if replaces_all {
                settings.clash = None;
            }
            if let Some(name) = registry.and_then(|registry| self.clashing_table(registry)) {
                settings.clash = Some((path.clone(), name));
            }
            if path == self.config || replaces_all || config_path.is_some() {
                let config_path = config_path.unwrap_or_default().to_owned();
                settings = RegistrySettings { file: path, plugin, config_path, text: text.to_owned(), ..settings };
            }
        }
        Ok(settings)
    }

    fn clashing_table(&self, registry: &Item) -> Option<&'static str> {
        let entries = |name: &str| registry.get(name).and_then(Item::as_table_like);
        let has_tls = entries("configs").is_some_and(|hosts| hosts.iter().any(|(_, host)| host.get("tls").is_some()));
        if entries("mirrors").is_some_and(|mirrors| !mirrors.is_empty()) {
            return Some("registry.mirrors");
        }
        (self.major == 1 && has_tls).then_some("registry.configs.HOST.tls")
    }

    /// The config and its imports, in the order in which containerd reads them.
    fn load<'a>(&self, machine: &'a Machine, node: &'a Node) -> Vec<Loaded<'a>> {
        let placed = &node.bundle.files;
        let text_of = |path: &str| match placed.iter().find(|file| file.path == path) {
            Some(file) => str::from_utf8(&file.content).ok(),
            None => machine.text(path),
        };
        let known: BTreeSet<&String> = machine.files.keys().chain(placed.iter().map(|file| &file.path)).collect();
        let (mut loaded, mut waiting) = (Vec::<Loaded>::new(), VecDeque::from([self.config.clone()]));
        while let Some(path) = waiting.pop_front() {
            if loaded.iter().any(|file| file.path == path) {
                continue;
            }
            let Some(text) = text_of(&path).or((path == self.config).then_some(NEW_CONFIG)) else { continue };
            let file = Loaded { path, text, document: text.parse().ok() };
            for pattern in file.imports() {
                waiting.extend(known.iter().filter(|path| fits(&pattern, path)).map(ToString::to_string));
            }
            loaded.push(file);
        }
        loaded
    }
}

impl Loaded<'_> {
    fn imports(&self) -> Vec<String> {
        let folder = self.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let listed = self.document.as_ref().and_then(|document| document.get("imports")?.as_array());
        let written = listed.into_iter().flatten().filter_map(|path| path.as_str());
        let whole = |path: &str| match path.starts_with('/') {
            true => path.to_owned(),
            false => format!("{folder}/{}", path.trim_start_matches("./")),
        };
        written.filter(|path| !path.contains(char::is_control)).map(whole).collect()
    }
}

impl RegistrySettings {
    /// Where the registries' folders belong: in the first that containerd looks at.
    pub fn folder(&self) -> &str {
        let first = self.config_path.split(':').next().unwrap_or_default().trim_end_matches('/');
        if first.starts_with('/') { first } else { REGISTRIES_DIR }
    }

    /// containerd 2 may take a list for one path, and its releases differ in what they do with none.
    pub fn is_in_force(&self) -> bool {
        self.config_path.starts_with('/') && (self.major == 1 || !self.config_path.contains(':'))
    }

    /// containerd tries `HOST_PORT_` before `HOST:PORT`.
    pub fn stronger_folder(&self, host: &str) -> Option<String> {
        host.rsplit_once(':').map(|(name, port)| format!("{}/{name}_{port}_", self.folder()))
    }

    /// The deciding file with `config_path` set, and all else as it is. `None` if its tables are written inline.
    pub fn edited(&self) -> Option<String> {
        let mut document: DocumentMut = self.text.parse().ok()?;
        let mut table = document.as_table_mut();
        for key in ["plugins", self.plugin, "registry"] {
            let mut new = Table::new();
            new.set_implicit(true);
            table = table.entry(key).or_insert(Item::Table(new)).as_table_mut()?;
        }
        table["config_path"] = value(self.folder());
        Some(document.to_string())
    }
}

/// A `*` stands for any part of one name.
fn fits(pattern: &str, path: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == path };
    let Some(rest) = path.strip_prefix(start) else { return false };
    (0..=rest.find('/').unwrap_or(rest.len())).any(|skipped| rest.get(skipped..).is_some_and(|it| fits(pattern, it)))
}
