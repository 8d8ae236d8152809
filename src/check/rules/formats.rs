//! Text values that must have a certain form.

use super::choices::CIPHER_SUITES;
use super::subnets::subnet;
use super::*;
use crate::check::pattern;

pub static INVALID_FORMAT: Code = Code {
    name: "invalid-format",
    summary: "a text value does not have the form that the setting needs",
    details: "The flag or field takes any text, and the component exits when it comes to read it.",
    example: flag_example!("apiServer:", "cors-allowed-origins" = ".*"),
};

/// A test of each item of a value, and what the item must be.
type Form = (fn(&str) -> bool, &'static str);
type Table = &'static [Row<&'static str, Form>];

const HTTPS_URL: Form = (is_https_url, "an `https://` URL");
const IP: Form = (|text| go::parse_ip(text).is_some(), "an IP address");
const NODE_IPS: Form =
    (is_one_of_each_family, "one address, or one of IPv4 and one of IPv6, with neither `0.0.0.0` nor `::`");
const SUBNET: Form = (|text| subnet(text).is_some(), "a subnet such as `10.0.0.0/8`");
const PRIMARY_OR_SUBNET: Form = (|text| text == "primary" || subnet(text).is_some(), "`primary`, or a subnet");
const KEYWORD_OR_SUBNET: Form = (
    |text| matches!(text, "primary" | "localhost" | "all") || subnet(text).is_some(),
    "`primary`, `localhost`, `all`, or a subnet",
);
const BARE_URL: Form = (is_bare_url, "the URL with no user, no `?` and no `#`");
const LABEL_KEY: Form = (go::is_qualified_name, "`NAME` or `domain/NAME`");
const RESOURCE_GROUP: Form =
    (|text| go::is_qualified_name(text) && !text.contains('/'), "only the domain, as in `example.com`");
const PORT_RANGE: Form = (|text| go::parse_port_range(text).is_some(), "a port range");
const CACHE_SIZE: Form = (is_cache_size, "`RESOURCE#SIZE`, as in `pods#100`");
const DIRECTIVE: Form = (is_directive, "`max-age=SECONDS`, `includeSubDomains` or `preload`");
const VMODULE: Form = (is_vmodule, "`PATTERN=LEVEL` pairs, as in `httplog=2`");
const NAME: Form = (|text| !text.trim().is_empty(), "a name");
const PATTERN: Form = (is_pattern, "a regular expression in RE2 syntax");
const PINNED_PATTERN: Form = (is_pinned_pattern, "a pattern that pins both ends of a host, as in `//example\\.com$`");

const API_SERVER: Table = &[
    row("oidc-issuer-url service-account-jwks-uri", HTTPS_URL),
    row("oidc-issuer-url", BARE_URL).since(29),
    row("service-account-issuer", (is_issuer, "a name, or a valid URL")),
    row("watch-cache-sizes", CACHE_SIZE).when(&[On("watch-cache")]),
    row("etcd-servers-overrides", (is_override, "`GROUP/RESOURCE#SERVERS`, as in `/events#https://127.0.0.1:2379`")),
    row("cors-allowed-origins", PATTERN),
    row("cors-allowed-origins", PINNED_PATTERN).since(31),
    row("strict-transport-security-directives", DIRECTIVE).since(31),
];

const SERVING: Table = &[
    row("requestheader-username-headers requestheader-group-headers", NAME).since(29),
    row("requestheader-extra-headers-prefix requestheader-allowed-names", NAME).since(29),
];

const SCHEDULER: Table = &[
    row("/profiles/*/pluginConfig/PodTopologySpread/args/defaultConstraints/*/topologyKey", LABEL_KEY),
    row("/profiles/*/pluginConfig/NodeResourcesFit/args/ignoredResources", LABEL_KEY),
    row("/profiles/*/pluginConfig/NodeResourcesFit/args/ignoredResourceGroups", RESOURCE_GROUP),
];

/// As a field, `vmodule` is a list of objects.
const LOGGING: Table = &[row("vmodule", VMODULE).when(&[Given("vmodule")])];

const KUBELET: Table = &[
    row("node-ip", NODE_IPS).since(20),
    row("/reservedSystemCPUs", (is_cpu_list, "a list of CPUs such as `0,2-3`")),
    row("/podLogsDir", (is_clean_path, "a path with no `//`, `.` or `..` in it and no `/` at its end")),
    row("/tracing/endpoint", (is_grpc_target, "`HOST:PORT`, with no `http://`")),
    row("/preloadedImagesVerificationAllowlist", (is_image_pattern, "an image with no tag or digest, or `PREFIX/*`")),
];

const PROXY: Table = &[
    row("/bindAddress", IP),
    row("/metricsBindAddress /healthzBindAddress", (is_ip_and_port, "an IP address, with or without a port")),
    row("/nodePortAddresses", SUBNET).until(30),
    row("/nodePortAddresses", PRIMARY_OR_SUBNET).since(31).until(36),
    row("/nodePortAddresses", KEYWORD_OR_SUBNET).since(37),
    row("/ipvs/excludeCIDRs", SUBNET).when(&[Is("/mode", "ipvs")]),
    row("/portRange", PORT_RANGE).until(30),
];

const ETCD: Table = &[
    row(
        "listen-client-urls listen-client-http-urls listen-peer-urls listen-metrics-urls",
        (is_listen_url, "a URL with an IP address and a port"),
    ),
    row("advertise-client-urls initial-advertise-peer-urls", (|text| !text.contains("://:"), "a URL with a host")),
    row("auto-compaction-retention", (is_retention, "a number, or a duration such as `8h`")),
    row("initial-cluster", (is_member_list, "`NAME=URL` pairs")),
    row("auth-token", (is_token_provider, "`simple`, or `jwt,sign-method=METHOD,pub-key=FILE,priv-key=FILE`")),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let tables: &[Table] = match subject.component {
        Component::ApiServer => &[API_SERVER, SERVING, LOGGING],
        Component::ControllerManager => &[SERVING, LOGGING],
        Component::Scheduler => &[SCHEDULER, SERVING, LOGGING],
        Component::Kubelet => &[KUBELET, LOGGING],
        Component::Proxy => &[PROXY],
        Component::Etcd => &[ETCD],
    };
    for (value, (is_valid, expected)) in demands(subject, tables) {
        let wrong = value.items().into_iter().filter(|item| !is_valid(item));
        findings.extend(wrong.map(|item| fault(&value, &item, &refusal(&item), expected)));
    }
    if subject.component.is_static_pod() && subject.component != Component::Etcd {
        findings.extend(http2_cipher(subject, "tls-cipher-suites"));
        findings.extend(uid_header(subject));
        findings.extend(
            subject.pairs("allow-metric-labels").iter().filter(|(key, _)| key.split(',').count() != 2).map(
                |(key, value)| fault(value, key, &format!("cannot have the key `{key}`"), "`METRIC,LABEL=VALUES`"),
            ),
        );
    }
}

/// A URL is not repeated if it may hold a password or a token.
fn refusal(item: &str) -> String {
    if item.contains("://") && item.contains(['@', '?']) {
        "cannot be this URL".into()
    } else {
        format!("cannot be `{item}`")
    }
}

fn fault(value: &Value, item: &str, what: &str, expected: &str) -> Finding {
    let message = format!("`{}` {what}", value.name);
    INVALID_FORMAT.error(value.origin_of(item), message).setting(&value.name).help(format!("write {expected}"))
}

/// Go's HTTP/2 server refuses a list of cipher suites that lacks both of these.
pub fn http2_cipher(subject: &Subject, flag: &'static str) -> Option<Finding> {
    const NEEDED: [&str; 2] = ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"];
    let suites = On(flag).passing(subject).filter(|suites| !NEEDED.iter().any(|suite| suites.has(suite)))?;
    // A name that is no suite has its own finding, and may be meant as one of these.
    let is_suite = |name: &String| CIPHER_SUITES.split_ascii_whitespace().any(|suite| suite == name.as_str());
    if !suites.items().iter().all(is_suite) {
        return None;
    }
    let is_spared = On("disable-http2-serving").passing(subject).is_some()
        || subject.value("tls-min-version").is_some_and(|lowest| lowest.has("VersionTLS13") || lowest.has("TLS1.3"));
    (!is_spared).then(|| {
        fault(&suites, "", "lacks the suite that HTTP/2 needs", &format!("{} into the list", listed(NEEDED, "or")))
    })
}

fn uid_header(subject: &Subject) -> Option<Finding> {
    let headers = On("requestheader-uid-headers").passing(subject)?;
    let has_standard = headers.items().iter().any(|header| header.eq_ignore_ascii_case("X-Remote-Uid"));
    (!has_standard).then(|| fault(&headers, "", "lacks `X-Remote-Uid`", "it into the list"))
}

fn is_https_url(text: &str) -> bool {
    text.get(..8).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https://")) && is_issuer(text)
}

fn is_bare_url(text: &str) -> bool {
    let host = text.split('/').nth(2).unwrap_or_default();
    !host.contains('@') && !text.trim_end_matches(['?', '#']).contains(['?', '#'])
}

fn is_grpc_target(text: &str) -> bool {
    !text.contains("//")
        || text.split_once(':').is_some_and(|(scheme, _)| ["dns", "unix", "unix-abstract"].contains(&scheme))
}

fn is_image_pattern(text: &str) -> bool {
    let (name, is_prefix) = text.strip_suffix("/*").map_or((text, false), |prefix| (prefix, true));
    let is_pinned = !is_prefix && name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    !name.is_empty() && !name.contains('*') && text.trim() == text && !is_pinned
}

fn is_issuer(text: &str) -> bool {
    let host = text.split_once("://").map_or("", |(_, rest)| rest.split('/').next().unwrap_or_default());
    !host.contains(' ') && host.contains('[') == host.contains(']')
}

fn is_cache_size(text: &str) -> bool {
    text.split_once('#').is_some_and(|(_, size)| size.parse::<u64>().is_ok())
}

fn is_override(text: &str) -> bool {
    text.split_once('#').is_some_and(|(resource, servers)| resource.matches('/').count() == 1 && !servers.contains('#'))
}

fn is_pattern(text: &str) -> bool {
    !text.starts_with('?') && pattern::fault_in(text).is_none()
}

/// What is no pattern at all has its own finding.
fn is_pinned_pattern(text: &str) -> bool {
    !is_pattern(text) || (text.contains('^') || text.contains("//")) && text.contains(['$', ':'])
}

fn is_directive(text: &str) -> bool {
    ["includeSubDomains", "preload"].contains(&text)
        || text.strip_prefix("max-age=").is_some_and(|age| !age.contains('='))
}

fn is_vmodule(text: &str) -> bool {
    let is_pair = |pair: &str| {
        pair.split_once('=').is_some_and(|(pattern, level)| !pattern.is_empty() && level.parse::<u32>().is_ok())
    };
    text.split(',').filter(|pair| !pair.is_empty()).all(is_pair)
}

fn is_cpu_list(text: &str) -> bool {
    text.split(',').all(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        matches!((first.parse::<u32>(), last.parse::<u32>()), (Ok(first), Ok(last)) if first <= last)
    })
}

/// A relative path is joined to the config file's folder, which cleans it.
fn is_clean_path(text: &str) -> bool {
    let is_clean = |rest: &str| rest.is_empty() || rest.split('/').all(|part| !["", ".", ".."].contains(&part));
    text.strip_prefix('/').is_none_or(is_clean) && text.is_ascii()
}

fn is_ip_and_port(text: &str) -> bool {
    let is_both =
        |(host, port): (&str, &str)| go::parse_ip(host).is_some() && port.parse::<u16>().is_ok_and(|port| port > 0);
    go::parse_ip(text).is_some() || go::split_host_port(text).is_some_and(is_both)
}

/// The kubelet passes over what is no address.
fn is_one_of_each_family(text: &str) -> bool {
    let addresses = text.split(',').filter_map(|address| go::parse_ip(address.trim()));
    let (v4, v6): (Vec<_>, Vec<_>) = addresses.partition(|address| address.to_canonical().is_ipv4());
    match (&v4[..], &v6[..]) {
        ([v4], [v6]) => !v4.is_unspecified() && !v6.is_unspecified(),
        _ => v4.len() + v6.len() <= 1,
    }
}

fn is_listen_url(text: &str) -> bool {
    let is_local = |(host, _): (&str, &str)| host.is_empty() || host == "localhost" || go::parse_ip(host).is_some();
    text.split(',').all(|url| {
        url.trim()
            .split_once("://")
            .is_some_and(|(scheme, rest)| scheme.starts_with("unix") || go::split_host_port(rest).is_some_and(is_local))
    })
}

fn is_retention(text: &str) -> bool {
    text.parse::<u64>().is_ok() || go::parse_duration(text).is_some()
}

fn is_member_list(text: &str) -> bool {
    text.split(',').all(|member| member.split_once('=').is_some_and(|(_, url)| url.contains("://")))
}

fn is_token_provider(text: &str) -> bool {
    let mut parts = text.split(',');
    let is_known = match parts.next() {
        Some("jwt") => text.contains(",sign-method="),
        provider => provider == Some("simple"),
    };
    is_known && parts.all(|option| option.matches('=').count() == 1)
}
