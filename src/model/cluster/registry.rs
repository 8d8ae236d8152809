//! Where containerd gets one registry's images, and the `hosts.toml` that tells it so.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{HOST_FILE_HEADER, NodeFile};
use crate::source::Origin;

/// The usual `config_path` of containerd, with one folder for each registry.
pub const REGISTRIES_DIR: &str = "/etc/containerd/certs.d";

#[derive(Clone, Debug, Default)]
pub struct Registry {
    /// In the order in which containerd tries them.
    pub mirrors: Vec<Endpoint>,
    /// What it tries last. With an empty `url`, that is the registry itself.
    pub server: Endpoint,
    /// The `$file`s that the endpoints name. The `path` of each is only its name beside `hosts.toml`.
    pub attachments: Vec<NodeFile>,
    pub origin: Origin,
}

#[derive(Clone, Default)]
pub struct Endpoint {
    /// It has a scheme, and no user or password, which containerd would drop: those are in `headers`.
    pub url: String,
    /// Of `pull`, `resolve` and `push`. With none, containerd allows all three.
    pub capabilities: Vec<String>,
    /// The URL's path is the API's root, so containerd adds no `/v2`.
    pub override_path: bool,
    pub skip_verify: bool,
    /// Each is a whole path on the node, or the name of an attachment.
    pub ca: Vec<String>,
    /// A certificate and its key, named likewise. The key is empty where the certificate's file holds it.
    pub client: Option<(String, String)>,
    /// The values are secrets.
    pub headers: BTreeMap<String, Vec<String>>,
    pub origin: Origin,
}

impl Registry {
    /// Its files in the folder for `host` below containerd's `config_path`. `hosts.toml` is last, as it names the rest.
    pub fn files(&self, config_path: &str, host: &str) -> Vec<NodeFile> {
        let content: Arc<[u8]> = self.hosts_toml().into_bytes().into();
        let mut hosts = NodeFile::plain("hosts.toml".to_owned(), content, &self.origin);
        if self.endpoints().any(|endpoint| !endpoint.headers.is_empty()) {
            hosts.make_secret();
        }
        let in_folder =
            |file: &NodeFile| NodeFile { path: format!("{config_path}/{host}/{}", file.path), ..file.clone() };
        self.attachments.iter().chain([&hosts]).map(in_folder).collect()
    }

    /// In the order in which containerd tries them.
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.mirrors.iter().chain([&self.server])
    }

    fn hosts_toml(&self) -> String {
        let mut lines = vec![HOST_FILE_HEADER.to_owned()];
        if !self.server.url.is_empty() {
            lines.push(format!("server = {}", quoted(&self.server.url)));
        }
        lines.extend(self.server.toml_lines("header"));
        for mirror in &self.mirrors {
            let table = format!("host.{}", quoted(&mirror.url));
            lines.push(format!("\n[{table}]"));
            lines.extend(mirror.toml_lines(&format!("{table}.header")));
        }
        if self.mirrors.is_empty() {
            // containerd 1.x passes over a file that lacks this table.
            lines.push("\n[host]".to_owned());
        }
        lines.join("\n") + "\n"
    }
}

impl Endpoint {
    pub const CAPABILITIES: [&str; 3] = ["pull", "resolve", "push"];
    /// Those of a mirror that names none.
    pub const MIRROR_CAPABILITIES: [&str; 2] = ["pull", "resolve"];

    fn toml_lines(&self, header_table: &str) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.capabilities.is_empty() {
            lines.push(format!("capabilities = {}", array(&self.capabilities)));
        }
        if self.override_path {
            lines.push("override_path = true".to_owned());
        }
        if self.skip_verify {
            lines.push("skip_verify = true".to_owned());
        }
        if !self.ca.is_empty() {
            lines.push(format!("ca = {}", array(&self.ca)));
        }
        if let Some((certificate, key)) = &self.client {
            lines.push(format!("client = [[{}, {}]]", quoted(certificate), quoted(key)));
        }
        if !self.headers.is_empty() {
            lines.push(format!("\n[{header_table}]"));
            lines.extend(self.headers.iter().map(|(name, values)| format!("{} = {}", quoted(name), array(values))));
        }
        lines
    }
}

/// It may hold secrets.
impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("url", &self.url).finish_non_exhaustive()
    }
}

/// A string of JSON is one of TOML too, but for the one control character that JSON leaves bare.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn array(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", "))
}
