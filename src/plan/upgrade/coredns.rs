//! Whether kubeadm can move the cluster's CoreDNS, and its Corefile, to the version that it brings.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::codes::APPLY_FIRST;
use super::command::COREDNS_CHECKS;
use super::progress::{Upgrade, tag_in};
use crate::catalog::Version;
use crate::finding::Finding;
use crate::kubeadm::release;
use crate::model::cluster::Node;
use crate::plan::resources::kubeadm_addons::KubeadmAddon;

/// The releases from which kubeadm migrates, oldest first. It knows older ones too, which are not judged here.
const RELEASES: &str = "1.8.3 1.8.4 1.8.5 1.8.6 1.8.7 1.9.0 1.9.1 1.9.2 1.9.3 1.9.4 1.10.0 1.10.1 1.11.0 1.11.1 1.11.3 \
                        1.11.4 1.12.0 1.12.1 1.12.2 1.12.3 1.12.4 1.13.0 1.13.1 1.13.2 1.14.0 1.14.1 1.14.2 \
                        1.14.3 1.14.4 1.14.5 1.14.6";
const OLDEST: Version = Version::new(1, 8, 3);

/// The plugins that it migrates, with their options. After an `@` is the first release for which it knows one.
/// They were read as far as 1.14.2.
const PLUGINS: [(&str, &str); 16] = [
    ("autopath", ""),
    ("cache", "success denial prefetch serve_stale disable@1.9.4 servfail@1.9.4 keepttl@1.10.1"),
    ("errors", "consolidate stacktrace@1.9.3"),
    (
        "forward",
        "except force_tcp prefer_udp expire max_fails tls tls_servername policy health_check max_concurrent \
         next@1.11.4 failfast_all_unhealthy_upstreams@1.12.0",
    ),
    ("health", "lameduck"),
    ("hosts", "ttl no_reverse reload fallthrough"),
    ("k8s_external", "apex ttl fallthrough@1.11.0"),
    (
        "kubernetes",
        "endpoint tls kubeconfig namespaces labels pods endpoint_pod_names ttl noendpoints fallthrough ignore",
    ),
    ("loadbalance", ""),
    ("log", "class"),
    ("loop", ""),
    ("prometheus", ""),
    ("ready", ""),
    ("reload", ""),
    ("rewrite", "type class name edns0 ttl cname_target@1.11.0"),
    ("transfer", "to"),
];

/// The CoreDNS whose migration a kubeadm knows.
fn of_kubeadm(kubeadm: Version) -> Option<Version> {
    release::likely_dns_tag(kubeadm)?.parse().ok()
}

impl Upgrade<'_> {
    pub(super) fn missing_coredns(&self) -> Option<Finding> {
        let is_checked = COREDNS_CHECKS.iter().any(|check| self.first().is_some_and(|it| !self.ignores(it, check)));
        if !is_checked || !KubeadmAddon::CoreDns.is_missing(self.at, self.at.api()?) {
            return None;
        }
        let message = "the cluster has no CoreDNS and the file does not turn it off, so kubeadm's checks would fail";
        let help = "write `kubeadm: {cluster: {dns: {disabled: true}}}`; or `false`, and apply that first";
        Some(APPLY_FIRST.error(&self.at.origin("/dns/disabled"), message).help(help))
    }

    pub(super) fn coredns_checks(&self, first: &Node) -> Option<Finding> {
        if self.at.cluster.skipped_addons.contains(&"addon/coredns") {
            return None;
        }
        let both = |why: &str, remedy: &str| {
            let finding = COREDNS_CHECKS.iter().find_map(|check| self.failed_check(first, check, why, remedy))?;
            let checks = COREDNS_CHECKS.join("` and `");
            Some(finding.help(format!("{remedy}, or list `{checks}` in `kubeadm.upgrade.apply.ignorePreflightErrors`")))
        };
        let Some(corefile) = self.state.coredns.as_ref().and_then(|it| it["data"]["Corefile"].as_str()) else {
            return both("kube-system has no ConfigMap `coredns` with a Corefile", "restore it");
        };
        let [image] = &self.state.dns_images[..] else {
            let why = format!("{} Deployments have the label `k8s-app=kube-dns`", self.state.dns_images.len());
            return both(&why, "leave it on CoreDNS alone");
        };
        let (from, to) = (tag_in(image).unwrap_or_default().trim_start_matches('v'), of_kubeadm(self.target)?);
        if from == to.to_string() || from.parse().is_ok_and(|from: Version| from < OLDEST) {
            return None;
        }
        let later = RELEASES.split(' ').skip_while(|release| *release != from).skip(1);
        let Some(next) = later.filter_map(|it| it.parse().ok()).next().filter(|next: &Version| *next <= to) else {
            let why = format!("it knows no way from CoreDNS `{from}` to its own {to}");
            return both(&why, "run a release that it knows");
        };
        let unknown = Vec::from_iter(unknown_directives(corefile, next)).join("`, `");
        let why = format!("it cannot migrate `{unknown}` in the Corefile");
        let remedy = format!("see that CoreDNS {to} takes the Corefile; then take that out");
        if unknown.is_empty() { None } else { self.failed_check(first, COREDNS_CHECKS[0], &why, &remedy) }
    }
}

/// The plugins and options that kubeadm does not know for a release. It knows no fewer for any later one.
fn unknown_directives(corefile: &str, release: Version) -> BTreeSet<String> {
    let is_known = |name: &str, entry: &str| match entry.split_once('@') {
        Some((option, since)) => option == name && since.parse().is_ok_and(|since: Version| since <= release),
        None => entry == name,
    };
    let (mut unknown, mut depth, mut plugin) = (BTreeSet::new(), 0, None);
    for line in corefile.lines() {
        let mut is_argument = false;
        for word in words(line) {
            match word {
                "{" => (depth, is_argument) = (depth + 1, false),
                _ if is_argument => {}
                "}" => depth -= 1,
                name => {
                    is_argument = true;
                    if depth == 1 {
                        plugin = PLUGINS.iter().find(|(known, _)| *known == name);
                        if plugin.is_none() {
                            unknown.insert(name.to_owned());
                        }
                    } else if let (2, Some((plugin, options))) = (depth, plugin) {
                        let is_host = *plugin == "hosts" && name.parse::<IpAddr>().is_ok();
                        let is_option = options.split(' ').any(|entry| is_known(name, entry));
                        if !is_host && !is_option {
                            unknown.insert(format!("{plugin} {name}"));
                        }
                    }
                }
            }
        }
    }
    unknown
}

/// A line's words before any comment. Quoted text is one word, so that no brace in it counts.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (part, is_quoted) in line.split('"').zip([false, true].into_iter().cycle()) {
        if is_quoted {
            words.push("\"");
            continue;
        }
        words.extend(part.split('#').next().unwrap_or_default().split_whitespace());
        if part.contains('#') {
            break;
        }
    }
    words
}
