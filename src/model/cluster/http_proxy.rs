//! The proxy through which nodes reach the world.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::catalog::Component;
use crate::source::Origin;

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

/// It may hold secrets.
impl fmt::Debug for HttpProxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpProxy").field("components", &self.components).finish_non_exhaustive()
    }
}
