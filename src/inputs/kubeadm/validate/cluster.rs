//! A ClusterConfiguration, but for its subnets and gates.

use super::{Check, is_image_repository, is_ip, is_port};
use crate::catalog::{Component, go};
use crate::finding::Cause;
use crate::kubeadm::{Inputs, extra_args_pointer};

const ANY_URL: &str = "a URL that starts with `http://` or `https://`";
const ALGORITHMS: [&str; 5] = ["RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256", "ECDSA-P384"];

pub(super) fn check(check: &mut Check, inputs: &Inputs) {
    check.absolute("/certificatesDir");
    check.absolute("/etcd/local/dataDir");
    check.each("/networking/dnsDomain", "a DNS name in lower case, with no dot at its end", go::is_dns_subdomain);
    check.each(
        "/controlPlaneEndpoint",
        "an IP address or a DNS name in lower case, with `:PORT` or without",
        is_endpoint,
    );
    let wanted = "an IP address or a DNS name, which may start with `*.`; no port or scheme";
    check.each("/apiServer/certSANs", wanted, |name| is_alternative_name(&name.to_lowercase()));
    for pointer in ["/etcd/local/serverCertSANs", "/etcd/local/peerCertSANs"] {
        check.each(pointer, wanted, is_alternative_name);
    }
    if inputs.version.minor >= 26 {
        for pointer in ["/imageRepository", "/dns/imageRepository", "/etcd/local/imageRepository"] {
            check.each(
                pointer,
                "a registry and a path in lower case, with no scheme, tag or final `/`",
                is_image_repository,
            );
        }
    }
    check.one_of("/encryptionAlgorithm", &ALGORITHMS[..if inputs.version.minor >= 34 { 5 } else { 4 }]);
    Component::STATIC_PODS.into_iter().filter_map(extra_args_pointer).for_each(|pointer| check.named_args(pointer));
    if check.has("/etcd/external") {
        external_etcd(check);
    }
}

fn is_endpoint(text: &str) -> bool {
    let (host, port) = go::split_host_port(text).unwrap_or((text, ""));
    (is_ip(host) || go::is_dns_subdomain(host)) && (port.is_empty() || is_port(port))
}

fn is_alternative_name(name: &str) -> bool {
    is_ip(name) || go::is_dns_subdomain(name.strip_prefix("*.").unwrap_or(name))
}

fn external_etcd(check: &mut Check) {
    if check.has("/etcd/local") {
        return check.refuse("/etcd/external", "cannot stand beside `etcd.local`", "keep one of the two");
    }
    let files = ["/etcd/external/caFile", "/etcd/external/certFile", "/etcd/external/keyFile"];
    files.iter().for_each(|pointer| check.absolute(pointer));
    let given = files.map(|pointer| check.has(pointer));
    match given {
        [_, true, false] => check.refuse(files[1], "needs `keyFile`", "write both, or neither"),
        [_, false, true] => check.refuse(files[2], "needs `certFile`", "write both, or neither"),
        [false, true, true] => check.refuse(files[1], "needs `caFile`", "add the CA that signed etcd's certificates"),
        _ => {}
    }
    let endpoints = "/etcd/external/endpoints";
    if !check.has(endpoints) {
        let fault = "is missing, so the API server has no etcd";
        let finding = super::refusal(check.origin(endpoints), endpoints, fault, "list the URL of each member");
        check.findings.push(finding.cause(Cause::MissingKey("endpoints")));
    } else if given.contains(&true) {
        check.each(endpoints, "an `https://` URL, as there are certificates", |url| {
            url.to_lowercase().starts_with("https:")
        });
    } else {
        check.each(endpoints, ANY_URL, has_scheme);
    }
    check.each("/etcd/external/httpEndpoints", ANY_URL, has_scheme);
}

fn has_scheme(url: &str) -> bool {
    url.contains(':') && url.starts_with(|first: char| first.is_ascii_alphabetic())
}
