//! An InitConfiguration or a JoinConfiguration.

use std::net::IpAddr;

use super::{Check, PULL_POLICIES, is_port};
use crate::catalog::go;
use crate::kubeadm::Inputs;
use crate::source::Tree;

const TOKEN: &str = "6 lower-case letters or digits, a dot, and 16 more; `kubeadm token generate` makes one";

pub(super) fn check(check: &mut Check, inputs: &Inputs) {
    registration(check, inputs);
    let parent = if inputs.is_join() { "/controlPlane" } else { "" };
    let wanted = "one IP address of the node that others can reach; a name belongs in `controlPlaneEndpoint`";
    check.each(&format!("{parent}/localAPIEndpoint/advertiseAddress"), wanted, can_be_advertised);
    check.each(&format!("{parent}/localAPIEndpoint/bindPort"), "a port from 1 to 65535", |port| {
        port == "0" || is_port(port)
    });
    if inputs.version.minor >= 29 {
        let wanted = "64 hexadecimal digits; `kubeadm certs certificate-key` makes them";
        let is_key = |key: &str| key.len() == 64 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        check.each_secret(&format!("{parent}/certificateKey"), wanted, is_key);
    }
    if inputs.is_join() {
        discovery(check);
        check.each("/caCertPath", "an absolute path that ends in `.crt`", |path| {
            path.starts_with('/') && path.ends_with(".crt")
        });
    } else {
        let tokens = check.document.at("/bootstrapTokens").map_or(0, |tokens| tokens.items().len());
        (0..tokens).for_each(|index| bootstrap_token(check, &format!("/bootstrapTokens/{index}")));
    }
}

fn registration(check: &mut Check, inputs: &Inputs) {
    let wanted = "a DNS name: letters, digits, `-` and `.`";
    check.each("/nodeRegistration/name", wanted, |name| go::is_dns_subdomain(&name.trim().to_lowercase()));
    check.socket("/nodeRegistration/criSocket");
    check.named_args("/nodeRegistration/kubeletExtraArgs");
    if inputs.version.minor >= 30 {
        check.one_of("/nodeRegistration/imagePullPolicy", &PULL_POLICIES);
    }
    let ignored = "/nodeRegistration/ignorePreflightErrors";
    let names = check.texts(ignored);
    let is_all = |name: &str| name.eq_ignore_ascii_case("all");
    let has_all = names.iter().any(|(name, _)| is_all(name));
    if has_all && inputs.version.minor <= 25 {
        check.refuse(
            ignored,
            "cannot hold `all` in this version",
            "name the checks, or use `--ignore-preflight-errors`",
        );
    } else if has_all && !names.iter().all(|(name, _)| is_all(name)) {
        check.refuse(ignored, "lists single checks beside `all`", "keep either `all` or the others");
    }
}

fn can_be_advertised(text: &str) -> bool {
    match go::parse_ip(text) {
        Some(IpAddr::V4(ip)) => !ip.is_link_local() && !ip.is_multicast() && !ip.is_broadcast(),
        Some(IpAddr::V6(ip)) => !ip.is_unicast_link_local() && !ip.is_multicast(),
        None => false,
    }
}

fn is_token(text: &str) -> bool {
    let is_plain = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    text.split_once('.')
        .is_some_and(|(id, secret)| id.len() == 6 && secret.len() == 16 && is_plain(id) && is_plain(secret))
}

fn bootstrap_token(check: &mut Check, token: &str) {
    let field = |name: &str| format!("{token}/{name}");
    check.each_secret(&field("token"), TOKEN, is_token);
    if check.document.text_at(&field("token")) == Some("") {
        check.refuse(&field("token"), "is empty", "leave it out, and kubeadm makes one");
    }
    check.one_of(&field("usages"), &["signing", "authentication"]);
    let is_group = |group: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b":-".contains(&byte);
        let name = group.strip_prefix("system:bootstrappers:").filter(|name| name.bytes().all(is_allowed));
        name.is_some_and(|name| name.ends_with(|last: char| last.is_ascii_alphanumeric()))
    };
    check.each(&field("groups"), "a group in lower case that starts with `system:bootstrappers:`", is_group);
    let usages = check.texts(&field("usages"));
    if !usages.is_empty() && usages.iter().all(|(usage, _)| *usage != "authentication") {
        check.refuse(&field("usages"), "lacks `authentication`, which the token's groups need", "add `authentication`");
    }
    if check.document.at(&field("expires")).is_some() {
        check.refuse(&field("expires"), "clashes with `ttl`, which kubeadm always fills in", "write `ttl` instead");
    }
}

fn discovery(check: &mut Check) {
    const BY_TOKEN: &str = "/discovery/bootstrapToken";
    const NEEDS_ONE: &str = "needs either `bootstrapToken` or `file`";
    const WRITE_ONE: &str = "write exactly one of the two";
    let field = |name: &str| format!("{BY_TOKEN}/{name}");
    check.each_secret("/discovery/tlsBootstrapToken", TOKEN, is_token);
    let is_file_or_https = |path: &str| path.split_once("://").is_none_or(|(scheme, _)| scheme == "https");
    check.each("/discovery/file/kubeConfigPath", "a path or an `https://` URL", is_file_or_https);
    match (check.has(BY_TOKEN), check.has("/discovery/file")) {
        (true, false) => {}
        (false, true) => return,
        (true, true) => return check.refuse("/discovery", NEEDS_ONE, WRITE_ONE),
        (false, false) => return check.refuse_without("bootstrapToken", "/discovery", NEEDS_ONE, WRITE_ONE),
    }
    for name in ["apiServerEndpoint", "token"] {
        if !check.has(&field(name)) {
            check.refuse_without(
                name,
                &field(name),
                "is missing",
                "`kubeadm token create --print-join-command` shows it",
            );
        }
    }
    check.each_secret(&field("token"), TOKEN, is_token);
    check.each(&field("apiServerEndpoint"), "`HOST:PORT`, with no scheme", |text| go::split_host_port(text).is_some());
    let skips =
        check.document.at(&field("unsafeSkipCAVerification")).map(Tree::to_json).is_some_and(|skips| skips == true);
    if !skips && !check.has(&field("caCertHashes")) {
        let help = "`kubeadm token create --print-join-command` shows the hash";
        check.refuse_without("caCertHashes", &field("caCertHashes"), "is missing", help);
    }
}
