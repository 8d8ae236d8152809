//! Changes to encryption at rest that would leave stored data unreadable, or new data plain. No key is ever shown.

use crate::catalog::Component::ApiServer;
use crate::catalog::go;
use crate::finding::Finding;
use crate::kubeadm::host_path;
use crate::model::cluster::Node;
use crate::observe::{Machine, document, last_value};
use crate::plan::codes::{ENCRYPTION_KEY_DROPPED, ENCRYPTION_KEY_ORDER, ENCRYPTION_OFF};
use crate::plan::{Reader, Update, Values, Work};
use crate::source::{Origin, Tree};

const FLAG: &str = "encryption-provider-config";

/// For each pattern of resources, the keys that can read it. The first one also writes.
#[derive(Default, PartialEq)]
struct Keys(Vec<(String, Vec<Key>)>);

#[derive(Clone, PartialEq)]
struct Key {
    provider: String,
    name: String,
    secret: String,
}

impl Keys {
    /// `None` if the file is not known.
    fn of<'a>(path: Option<&str>, content: impl FnOnce(&str) -> Option<&'a [u8]>) -> Option<Self> {
        let Some(path) = path else { return Some(Self::default()) };
        let mut patterns = Vec::new();
        for rule in document(path, content(path)?)?.at("/resources")?.items() {
            let providers = rule.at("/providers")?.items().iter().flat_map(Tree::entries);
            let keys: Vec<Key> = providers.flat_map(|provider| Key::all(&provider.key, &provider.value)).collect();
            let resources = rule.at("/resources")?.items().iter().filter_map(Tree::text);
            patterns.extend(resources.map(|pattern| (pattern.to_owned(), keys.clone())));
        }
        Some(Self(patterns))
    }

    /// The keys in the file that an API server's command line names.
    fn on(machine: &Machine, path: Option<&str>) -> Option<Self> {
        let on_node = |path: &str| host_path(&machine.manifest(ApiServer)?, ApiServer, path);
        Self::of(path, |path| machine.files.get(&on_node(path)?)?.content.as_deref())
    }

    /// The keys that a cluster file gives a node's API server.
    fn in_file((node, values): (&Node, &Values)) -> Option<Self> {
        let placed = |path: &str| node.bundle.files.iter().find(|file| file.path == path)?.known_content();
        Self::of(values.path_on_node(FLAG).as_deref(), placed)
    }

    fn reading(&self, resource: &str) -> Vec<Key> {
        let group = resource.split_once('.').map_or("", |(_, group)| group);
        let covers =
            |pattern: &str| pattern == resource || pattern == "*.*" || pattern.strip_prefix("*.") == Some(group);
        let Some((first, _)) = self.0.iter().find(|(pattern, _)| covers(pattern)) else {
            return Key::all("identity", &Tree::default());
        };
        // A later entry with the same pattern adds its keys for reading.
        self.0.iter().filter(|(pattern, _)| pattern == first).flat_map(|(_, keys)| keys.clone()).collect()
    }
}

impl Key {
    fn all(provider: &str, settings: &Tree) -> Vec<Self> {
        // Each version of KMS stores its data under a prefix of its own.
        let provider = match provider {
            "kms" => &format!("kms {}", settings.text_at("/apiVersion").unwrap_or("v1")),
            other => other,
        };
        let key = |tree: &Tree| {
            let [name, secret] = ["/name", "/secret"].map(|field| tree.text_at(field).unwrap_or_default().to_owned());
            Self { provider: provider.to_owned(), name, secret }
        };
        settings.at("/keys").map_or_else(|| vec![key(settings)], |keys| keys.items().iter().map(key).collect())
    }

    fn is_identity(&self) -> bool {
        self.provider == "identity"
    }

    fn label(&self) -> String {
        if self.name.is_empty() {
            format!("`{}`", self.provider)
        } else {
            format!("{} key `{}`", self.provider, self.name)
        }
    }
}

/// Each key of an EncryptionConfiguration as `PROVIDER:NAME`, with its secret.
pub fn named_secrets(content: &[u8]) -> Vec<(String, String)> {
    let keys = Keys::of(Some(FLAG), |_| Some(content)).unwrap_or_default().0.into_iter().flat_map(|(_, keys)| keys);
    let named = |key: Key| (format!("{}:{}", key.provider.split(' ').next().unwrap_or_default(), key.name), key.secret);
    keys.map(named).collect()
}

fn keys_after(work: &Work, update: &Update) -> Option<Keys> {
    let named = work.site.paths.iter().find(|it| it.component == ApiServer && it.setting == FLAG);
    Keys::of(update.after.text(FLAG), |_| work.site.content_after(&named?.path))
}

/// Whether the file of keys was changed behind a running API server, which reads it only when it starts.
fn is_unloaded(machine: &Machine) -> bool {
    let is_newer = || {
        let process = machine.processes.get(&ApiServer)?;
        let reloads = last_value(&process.args, "encryption-provider-config-automatic-reload").and_then(go::parse_bool);
        let path = host_path(&machine.manifest(ApiServer)?, ApiServer, last_value(&process.args, FLAG)?)?;
        Some(reloads != Some(true) && machine.is_newer(&path, process))
    };
    machine.pending.is_none() && is_newer() == Some(true)
}

pub fn is_changed(work: &Work, update: &Update) -> bool {
    let [from, to] = [&update.before, &update.after].map(|values| values.text(FLAG));
    from.is_some() != to.is_some()
        || is_unloaded(work.site.machine)
        || Keys::on(work.site.machine, from) != keys_after(work, update)
}

pub fn check<'a>(work: &Work, peers: impl Iterator<Item = &'a Machine>) -> Vec<Finding> {
    let Some(update) = work.updates.get(&ApiServer).filter(|update| update.is_needed()) else { return Vec::new() };
    let before = Keys::on(work.site.machine, update.before.text(FLAG));
    // A lost manifest, or a lost file that is put back, leaves nothing to compare with.
    if update.args_before.is_empty() && !work.site.machine.processes.contains_key(&ApiServer)
        || (before.is_none() && update.before.get(FLAG) == update.after.get(FLAG))
    {
        return Vec::new();
    }
    let running = |peer: &Machine| Keys::on(peer, last_value(&peer.processes.get(&ApiServer)?.args, FLAG));
    let peers: Vec<&Machine> = peers.collect();
    if peers.iter().copied().chain([work.site.machine]).any(is_unloaded) {
        let message =
            "the encryption keys were edited on a node after its API server started, so those in use are not known";
        let help = "make sure that the file still has the old keys, with the one in use first; then allow this";
        return vec![
            ENCRYPTION_KEY_ORDER.warning(&Origin::default(), message).component(ApiServer).setting(FLAG).help(help),
        ];
    }
    let peers: Vec<Keys> = peers.into_iter().filter_map(running).collect();
    compare(work.site.reader(ApiServer), before, keys_after(work, update), &peers)
}

/// Keys that either file leaves unknown count as the same.
pub fn is_changed_offline(old: (&Node, &Values), new: (&Node, &Values)) -> bool {
    let [from, to] = [old, new].map(Keys::in_file);
    old.1.text(FLAG).is_some() != new.1.text(FLAG).is_some() || from.zip(to).is_some_and(|(from, to)| from != to)
}

pub fn check_offline(reader: Reader, old: (&Node, &Values), new: (&Node, &Values), has_peers: bool) -> Vec<Finding> {
    let peers = if has_peers { Keys::in_file(old) } else { None };
    compare(reader, Keys::in_file(old), Keys::in_file(new), peers.as_slice())
}

fn compare(reader: Reader, before: Option<Keys>, after: Option<Keys>, peers: &[Keys]) -> Vec<Finding> {
    let origin = reader.setting(FLAG).map(|it| it.unset.clone().unwrap_or(it.origin.clone())).unwrap_or_default();
    let risk = |code: &'static crate::finding::Code, message: String| {
        super::risk(code, &origin, message).component(ApiServer).setting(FLAG)
    };
    let Some(after) = after else { return Vec::new() };
    let Some(before) = before else {
        let message = "the encryption keys in use are not known, so the new ones may not include them".to_owned();
        return vec![risk(&ENCRYPTION_KEY_DROPPED, message)];
    };
    let mut findings = Vec::new();
    for (resource, _) in before.0.iter().chain(&after.0) {
        let (old, new) = (before.reading(resource), after.reading(resource));
        let dropped = old.iter().find(|key| !new.contains(key));
        if let Some(key) = dropped {
            let message = format!("`{resource}` that are stored with {} would become unreadable", key.label());
            findings.push(risk(&ENCRYPTION_KEY_DROPPED, message));
        }
        let writes_plain = |keys: &[Key]| keys.first().is_some_and(Key::is_identity);
        // Where every key goes, the risk above has said so.
        let is_said = dropped.is_some() && new.iter().all(Key::is_identity);
        if writes_plain(&new) && !writes_plain(&old) && !is_said {
            let message = format!("`{resource}` would be written to etcd in plain text from now on");
            findings.push(risk(&ENCRYPTION_OFF, message));
        }
        if let Some(key) = new.first().filter(|key| peers.iter().any(|peer| !peer.reading(resource).contains(key))) {
            let message =
                format!("`{resource}` would be written with {}, which other API servers cannot read yet", key.label());
            findings.push(risk(&ENCRYPTION_KEY_ORDER, message));
        }
    }
    findings
}
