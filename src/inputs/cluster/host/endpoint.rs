//! How to reach one registry or mirror: its URL, its login and its certificates. No finding repeats a login.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;

use super::spelling::local_file;
use crate::catalog::go;
use crate::check::{Url, private_key, public_keys, surely_differ};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, INVALID_SETTING};
use crate::inputs::cluster::lower::is_plain_path;
use crate::inputs::cluster::read::{Store, shape};
use crate::model::cluster::{Endpoint, NodeFile};
use crate::secrecy::{MASK, Secrecy};
use crate::source::{Entry, Tree};

const AUTHORIZATION: &str = "Authorization";

/// Reads the endpoints of one registry, which share a folder.
pub struct Reader<'a> {
    pub store: &'a Store<'a>,
    pub attachments: Vec<NodeFile>,
    pub findings: &'a mut Vec<Finding>,
}

/// A file that an endpoint names.
struct Named {
    /// As `hosts.toml` has it.
    path: String,
    /// Known only of a `$file`.
    text: Option<String>,
}

impl Reader<'_> {
    /// Its `url` stays empty if there is none, or none that can be used.
    pub fn endpoint(&mut self, keys: &Tree, url: Option<&Entry>) -> Endpoint {
        let mut headers = keys.entry("headers").map(|entry| self.headers(entry)).unwrap_or_default();
        let (address, login) = url.and_then(|entry| self.url(entry)).unwrap_or_default();
        if let Some((login, entry)) = login.zip(url) {
            if headers.keys().any(|name| name.eq_ignore_ascii_case(AUTHORIZATION)) {
                let finding = DUPLICATE_SETTING.error(&entry.origin, "the URL has a login, and so has `headers`");
                self.findings.push(finding.setting(&entry.key).help("keep one"));
            }
            headers.insert(AUTHORIZATION.to_owned(), vec![login]);
        }
        let authorities = keys.entry("ca").map(shape::items).unwrap_or_default();
        Endpoint {
            url: address,
            skip_verify: keys.entry("skipVerify").and_then(|it| shape::boolean(it, self.findings)) == Some(true),
            ca: authorities.iter().filter_map(|item| self.certificate(item)).map(|file| file.path).collect(),
            client: self.client(keys),
            headers,
            origin: url.map_or(&keys.origin, |entry| &entry.origin).clone(),
            ..Endpoint::default()
        }
    }

    fn refuse<T>(&mut self, entry: &Entry, message: String, help: &str) -> Option<T> {
        self.findings.push(INVALID_SETTING.error(&entry.origin, message).setting(&entry.key).help(help));
        None
    }

    /// Without its login, which is given as the value of a header.
    fn url(&mut self, entry: &Entry) -> Option<(String, Option<String>)> {
        match split_url(shape::text(entry, self.findings)?) {
            Ok(parts) => Some(parts),
            Err(why) => {
                let help =
                    "write it like `https://mirror.example.com`; in a password, write a sign such as `/` as `%2F`";
                self.refuse(entry, format!("this is not the URL of a registry: {why}"), help)
            }
        }
    }

    fn headers(&mut self, section: &Entry) -> BTreeMap<String, Vec<String>> {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
        };
        let mut headers = BTreeMap::new();
        for header in shape::mapping(section, self.findings) {
            let line = |item: &Entry| item.value.text().filter(|it| !it.contains(char::is_control)).map(str::to_owned);
            match shape::items(header).iter().map(line).collect::<Option<Vec<String>>>() {
                Some(values) if is_name(&header.key) => headers.extend([(header.key.clone(), values)]),
                _ => {
                    let finding = INVALID_SETTING.error(&header.origin, "this cannot be a header of HTTP");
                    self.findings
                        .push(finding.setting("headers").help("write `NAME: VALUE`, with a value of one line"));
                }
            }
        }
        headers
    }

    /// With no `clientKey`, containerd looks for the key in the certificate's file.
    fn client(&mut self, keys: &Tree) -> Option<(String, String)> {
        let Some(entry) = keys.entry("clientCert") else {
            let key = keys.entry("clientKey")?;
            self.findings.push(shape::missing_key("clientCert", "`clientKey`", &key.origin, "{$file: client.crt}"));
            return None;
        };
        let certificate = self.certificate(entry)?;
        let key_entry = keys.entry("clientKey");
        let key = match key_entry {
            Some(entry) => self.file(entry)?,
            None => Named { path: String::new(), text: certificate.text.clone() },
        };
        if let Some(text) = &key.text {
            let at = key_entry.unwrap_or(entry);
            let Some(private) = private_key(text) else {
                let message = format!("the file of `{}` holds no private key in PEM", at.key);
                return self.refuse(at, message, "give the certificate's key as `clientKey`");
            };
            let public = certificate.text.as_deref().and_then(|text| public_keys(text).into_iter().next()?);
            if public.is_some_and(|public| surely_differ(&public, &private)) {
                return self.refuse(at, "this is not the key of `clientCert`".into(), "give the two that are a pair");
            }
        }
        Some((certificate.path, key.path))
    }

    /// containerd fails every pull from the registry if it cannot load one.
    fn certificate(&mut self, entry: &Entry) -> Option<Named> {
        let file = self.file(entry)?;
        if file.text.as_deref().is_some_and(|text| public_keys(text).iter().all(Option::is_none)) {
            let message = format!("the file of `{}` holds no certificate in PEM", entry.key);
            return self.refuse(entry, message, "`openssl x509 -inform der -in FILE` converts one that is binary");
        }
        Some(file)
    }

    fn file(&mut self, entry: &Entry) -> Option<Named> {
        if let Some((local, is_secret)) = local_file(&entry.value) {
            return self.attach(local, is_secret, entry);
        }
        let path = shape::text(entry, self.findings)?;
        if !is_plain_path(path) {
            let help = "write `{$file: PATH}` for a local file, or the whole path of one that is on the nodes";
            return self.refuse(entry, format!("`{}` is not a whole path on the node", entry.key), help);
        }
        Some(Named { path: path.to_owned(), text: None })
    }

    /// A file that cannot be read has a finding already.
    fn attach(&mut self, local: &str, is_secret: bool, entry: &Entry) -> Option<Named> {
        let store = self.store;
        let (content, local) = (store.contents.get(local)?, Path::new(local));
        let known = self.attachments.iter().position(|file| file.local_path.as_deref() == Some(local));
        let index = known.unwrap_or(self.attachments.len());
        if known.is_none() {
            let file = NodeFile::attachment(local, content.bytes.clone(), &self.attachments, &entry.origin);
            self.attachments.push(NodeFile { unread: content.unread.clone(), ..file });
        }
        let file = &mut self.attachments[index];
        if is_secret || content.secrecy > Secrecy::None {
            file.make_secret();
        }
        let text = file.known_content().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Some(Named { path: file.path.clone(), text })
    }
}

/// The error repeats no part of the text.
fn split_url(text: &str) -> Result<(String, Option<String>), &'static str> {
    // As for containerd, a URL with no scheme is one of https.
    let whole = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    let url = Url::parse(&whole)?;
    if !["http", "https"].contains(&url.scheme.as_str()) {
        return Err("its scheme is not `https` or `http`");
    }
    if whole.contains(['?', '#']) || url.path.contains(|c: char| c == '@' || c.is_whitespace()) {
        return Err("more than a plain path follows its host");
    }
    if !is_server(url.host) {
        return Err("its host or its port cannot be one");
    }
    if url.user.is_some_and(|user| user == MASK || user.ends_with(&format!(":{MASK}"))) {
        return Err("it has `***` in place of its login");
    }
    let login = url.user.filter(|user| !user.is_empty()).map(|user| {
        let pair = if user.contains(':') { user.to_owned() } else { format!("{user}:") };
        format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()))
    });
    Ok((format!("{}://{}{}", url.scheme, url.host, url.path.trim_end_matches('/')), login))
}

/// `HOST` or `HOST:PORT`.
pub fn is_server(text: &str) -> bool {
    const MAX_BYTES: usize = 255;
    let port = go::split_host_port(text).map(|(_, port)| port);
    let host = &text[..text.len() - port.map_or(0, |port| port.len() + 1)];
    let is_label = |it: &str| {
        it.starts_with(|c: char| c.is_ascii_alphanumeric())
            && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => host.strip_suffix('.').unwrap_or(host).split('.').all(is_label),
    };
    let is_port = |port: &str| !port.starts_with('+') && port.parse::<u16>().is_ok_and(|port| port > 0);
    text.len() <= MAX_BYTES && is_host && port.is_none_or(is_port)
}

/// containerd puts `/v2` after a path, unless the path ends in it.
pub fn doubled_root(mirror: &Endpoint) -> Option<Finding> {
    let url = Url::parse(&mirror.url).ok()?;
    (url.path.contains("/v2/") && !url.path.ends_with("/v2")).then(|| {
        let finding = INVALID_SETTING.warning(&mirror.origin, format!("containerd will ask `{}/v2`", mirror.url));
        finding.setting("mirrors").help("if the path is the root of the API, write `{url: URL, overridePath: true}`")
    })
}
