//! What a cluster file asks for around kubeadm: hooks, addons and a proxy.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use serde_json::Value as Json;

use crate::catalog::Component;
use crate::source::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HookPoint {
    Prepare,
    PreDrain,
    PostReady,
}

impl HookPoint {
    pub const ALL: [Self; 3] = [Self::Prepare, Self::PreDrain, Self::PostReady];

    pub fn key(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::PreDrain => "preDrain",
            Self::PostReady => "postReady",
        }
    }
}

#[derive(Clone, Default)]
pub struct Hooks {
    pub scripts: BTreeMap<HookPoint, Arc<HookScript>>,
    pub env: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
}

pub struct HookScript {
    pub path: PathBuf,
    /// With Unix line ends, and no byte order mark.
    pub text: String,
}

/// One file of manifests.
#[derive(Debug)]
pub struct Addon {
    pub path: PathBuf,
    /// Empty where the file is encrypted.
    pub objects: Vec<Arc<Object>>,
    pub unread: Option<Arc<super::Unread>>,
}

impl Addon {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}

/// A Kubernetes object of an addon.
pub struct Object {
    pub id: ObjectId,
    pub json: Json,
    /// The line that it starts at. In a file that holds a Secret, the text of that line is blanked.
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Json) -> Option<Self> {
        let text = |value: &Json| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Some(Self {
            group: text(&object["apiVersion"])?.split_once('/').map_or("", |(group, _)| group).to_owned(),
            kind: text(&object["kind"])?,
            namespace: text(&object["metadata"]["namespace"]),
            name: text(&object["metadata"]["name"])?,
        })
    }

    /// Whether this, as written, is what the API calls `stored`. The API adds a namespace or drops it.
    pub fn names(&self, stored: &Self) -> bool {
        (&self.group, &self.kind, &self.name) == (&stored.group, &stored.kind, &stored.name)
            && stored.namespace.as_deref().is_none_or(|it| it == self.namespace.as_deref().unwrap_or("default"))
    }

    /// The same whether or not the namespace `default` is written out.
    pub fn canonical(&self) -> Self {
        Self { namespace: self.namespace.clone().filter(|it| it != "default"), ..self.clone() }
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    pub fn is_definition(&self) -> bool {
        self.group == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition"
    }

    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }
}

impl Object {
    /// kubectl would fill in the namespace of the admin's context. It drops this one for a kind that has none.
    pub fn with_namespace(&self) -> Json {
        let mut json = self.json.clone();
        json["metadata"]["namespace"] = self.id.namespace.as_deref().unwrap_or("default").into();
        json
    }

    /// Whether the other object cannot exist without this one.
    pub fn is_needed_by(&self, other: &ObjectId) -> bool {
        let spec = &self.json["spec"];
        (self.id.is_namespace() && other.namespace.as_ref() == Some(&self.id.name))
            || (self.id.is_definition() && spec["group"] == *other.group && spec["names"]["kind"] == *other.kind)
    }

    /// Masks a Secret's values in what the API says about it.
    pub fn mask(&self, said: &str) -> String {
        let values = ["data", "stringData"].map(|key| self.json[key].as_object().filter(|_| self.id.is_secret()));
        let values = values.into_iter().flatten().flat_map(|map| map.values());
        let texts = values.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        texts.fold(said.to_owned(), |said, text| {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            lines.fold(said, |said, line| said.replace(line, "***"))
        })
    }
}

/// The cluster file's `proxy`.
#[derive(Clone)]
pub struct HttpProxy {
    pub http: Option<String>,
    pub https: Option<String>,
    /// What is reached directly, but for the nodes.
    pub direct: Vec<String>,
    /// The names and addresses of the nodes that `direct` does not cover.
    pub direct_nodes: Vec<String>,
    pub components: Vec<Component>,
    pub origin: Origin,
}

impl HttpProxy {
    /// The variables, by their upper-case names.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let direct = [&self.direct[..], &self.direct_nodes].concat().join(",");
        let all = [("HTTP_PROXY", self.http.clone()), ("HTTPS_PROXY", self.https.clone()), ("NO_PROXY", Some(direct))];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Whether `NO_PROXY` covers a host, as Go reads it.
    pub fn is_direct(&self, host: &str) -> bool {
        self.direct.iter().chain(&self.direct_nodes).any(|item| match (item.parse::<IpNet>(), host.parse::<IpAddr>()) {
            (Ok(subnet), Ok(address)) => subnet.contains(&address),
            _ => item == "*" || item == host || host.ends_with(&format!(".{}", item.trim_start_matches(['*', '.']))),
        })
    }

    /// The user and password in a proxy's URL.
    pub fn credentials(url: &str) -> Option<&str> {
        Some(url.split_once("://").map_or(url, |(_, rest)| rest).rsplit_once('@')?.0)
    }

    /// Whether the URL has `***` for the user and password that the nodes have.
    pub fn keeps_password(url: &str) -> bool {
        Self::credentials(url) == Some("***")
    }

    /// A proxy's URL as it may be shown.
    pub fn shown(url: &str) -> String {
        Self::credentials(url).map_or(url.to_owned(), |secret| url.replacen(&format!("{secret}@"), "***@", 1))
    }

    /// Each password as written, and with its `%XX` decoded. A user with no password is a token.
    pub fn passwords(&self) -> Vec<String> {
        let urls = self.http.iter().chain(&self.https).filter(|url| !Self::keeps_password(url));
        let credentials = urls.filter_map(|url| Self::credentials(url));
        let passwords = credentials.map(|it| it.split_once(':').map_or(it, |(_, password)| password));
        let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        passwords.filter(|it| !it.is_empty()).flat_map(|it| [it.to_owned(), decoded(it)]).collect()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

// These three may hold secrets.

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.scripts.iter().map(|(point, script)| (point, &script.path))).finish()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)
    }
}

impl fmt::Debug for HttpProxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpProxy").field("components", &self.components).finish_non_exhaustive()
    }
}
