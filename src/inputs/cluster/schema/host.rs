//! The keys of `host`.

use serde_json::{Value as Json, json};

use super::keys::{key, text, texts};
use super::shapes::{choice, closed, map_of, one_or_more, reference};
use crate::model::cluster::Endpoint;

pub fn host() -> Json {
    let access = || {
        [
            key("ca", "Certificates to trust beside the node's own", reference("texts-or-files")),
            key("clientCert", "A certificate with which to log in", reference("text-or-file")),
            key("clientKey", "The key of `clientCert`, unless that file holds it", reference("text-or-file")),
            key("skipVerify", "Whether any certificate is accepted from this host", reference("bool")),
            key("headers", "Headers to send to this host. Their values are secrets", map_of(reference("texts"))),
        ]
    };
    let capabilities = one_or_more(choice(Endpoint::CAPABILITIES));
    let mirror = closed(access().into_iter().chain([
        text("url", "The mirror's URL, which may hold a login"),
        key("capabilities", "What the mirror is used for; by default pull and resolve", capabilities),
        key(
            "overridePath",
            "Whether the URL's path is the root of the API, so that /v2 is not added",
            reference("bool"),
        ),
    ]));
    let mirrors = one_or_more(json!({"anyOf": [mirror, reference("text")]}));
    let registry = closed(access().into_iter().chain([
        key("mirrors", "URLs to try in order, before the registry itself", mirrors),
        text("server", "The URL to try last, in place of the registry itself"),
    ]));
    closed([
        key("sysctls", "The kernel's settings, by the names that `sysctl` prints", map_of(reference("texts"))),
        texts("modules", "Kernel modules to load, now and at each boot"),
        key("registries", "containerd's mirrors, by the registry's host or `_default`", map_of(registry)),
    ])
}
