//! The keys that hold for the whole cluster.

use super::shape::{self, check_keys, parsed};
use crate::catalog::{Catalogs, Version, go};
use crate::finding::Finding;
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::model::Ignore;
use crate::source::{Entry, Origin, Tree};

const NETWORK_KEYS: &[&str] = &["podSubnet", "serviceSubnet", "dnsDomain", "nodeLocalDNS"];

pub struct ClusterSettings {
    pub name: String,
    pub version: Option<(Version, Origin)>,
    pub version_text: Option<String>,
    /// The ClusterConfiguration fields that these keys stand for.
    pub kubeadm_fields: Vec<(&'static str, Tree)>,
    pub node_local_dns: Option<Tree>,
    pub cloud_provider: Option<Tree>,
    pub auto_renew: Option<Origin>,
    pub presets: Vec<Entry>,
    pub gates: Vec<Entry>,
    pub ignores: Vec<Ignore>,
}

impl ClusterSettings {
    pub fn read(tree: &Tree, findings: &mut Vec<Finding>) -> Self {
        shape::require(tree, "a cluster file", &[("name", "prod"), ("kubernetes", "1.34.3")], findings);
        let name = tree.entry("name").and_then(|name| parsed(name, "a name", non_empty, findings));
        let network = tree.entry("network").inspect(|network| check_keys(network, NETWORK_KEYS, findings));
        let network_key = |key| network.and_then(|network| network.value.entry(key));
        let node_local_dns = network_key("nodeLocalDNS").and_then(|entry| {
            let ip = parsed(entry, "an IP address, such as 169.254.20.10", go::parse_ip, findings)?;
            Some(Tree::string(ip.to_string(), entry.origin.clone().via("network.nodeLocalDNS")))
        });
        let cloud_provider = tree.entry("cloudProvider").and_then(|entry| {
            let name =
                parsed(entry, "`external`, or leave it out", |text| (text == "external").then_some(text), findings)?;
            Some(Tree::string(name, entry.origin.clone().via("cloudProvider")))
        });
        let mut kubeadm_fields = Vec::new();
        for (pointer, entry) in [
            ("/controlPlaneEndpoint", tree.entry("endpoint")),
            ("/networking/podSubnet", network_key("podSubnet")),
            ("/networking/serviceSubnet", network_key("serviceSubnet")),
            ("/networking/dnsDomain", network_key("dnsDomain")),
        ] {
            let Some(entry) = entry else { continue };
            let text = if pointer.ends_with("Subnet") {
                Some(strings(entry, findings).iter().filter_map(Tree::text).collect::<Vec<_>>().join(","))
            } else {
                shape::text(entry, findings).map(str::to_owned)
            };
            let owner = if entry.key == "endpoint" { entry.key.clone() } else { format!("network.{}", entry.key) };
            kubeadm_fields.extend(text.map(|text| (pointer, Tree::string(text, entry.origin.clone().via(&owner)))));
        }
        if let Some(entry) = tree.entry("certSANs") {
            kubeadm_fields.push(("/apiServer/certSANs", Tree::list(strings(entry, findings), entry.origin.clone())));
        }
        Self {
            name: name.unwrap_or_default().to_owned(),
            version: tree.entry("kubernetes").and_then(|entry| Some((version(entry, findings)?, entry.origin.clone()))),
            version_text: tree.text_at("/kubernetes").map(str::to_owned),
            kubeadm_fields,
            node_local_dns,
            cloud_provider,
            auto_renew: tree.entry("certs").and_then(|entry| auto_renew(entry, findings)),
            presets: tree.entry("presets").map(shape::items).unwrap_or_default(),
            gates: tree.entry("featureGates").map(|gates| shape::mapping(gates, findings).to_vec()).unwrap_or_default(),
            ignores: tree.entry("ignore").map(|entry| ignores(entry, findings)).unwrap_or_default(),
        }
    }
}

fn auto_renew(certs: &Entry, findings: &mut Vec<Finding>) -> Option<Origin> {
    check_keys(certs, &["autoRenew"], findings);
    let entry = certs.value.entry("autoRenew")?;
    let read = |text| ["monthly", "never"].contains(&text).then_some(text == "monthly");
    parsed(entry, "`monthly` or `never`", read, findings)?.then(|| entry.origin.clone())
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.trim().is_empty()).then_some(text)
}

fn strings(entry: &Entry, findings: &mut Vec<Finding>) -> Vec<Tree> {
    let string = |item: &Entry| Some(Tree::string(shape::text(item, findings)?, item.origin.clone()));
    shape::items(entry).iter().filter_map(string).collect()
}

fn version(entry: &Entry, findings: &mut Vec<Finding>) -> Option<Version> {
    let version: Version = parsed(entry, "a version, such as 1.34.3", |text| text.parse().ok(), findings)?;
    let text = entry.value.text()?;
    if version.major != 1 || version.series() < Catalogs::OLDEST {
        let finding = INVALID_SETTING.error(&entry.origin, format!("burgee does not know Kubernetes {text}"));
        findings.push(finding.setting("kubernetes").help(format!("it reads {} and later", Catalogs::OLDEST)));
        return None;
    }
    if text.matches('.').count() < 2 {
        let finding = INVALID_SETTING.warning(&entry.origin, format!("`kubernetes: {text}` is read as {version}"));
        findings.push(finding.setting("kubernetes").help("write the patch number too: it decides which images run"));
    }
    Some(version)
}

fn ignores(entry: &Entry, findings: &mut Vec<Finding>) -> Vec<Ignore> {
    let ignore = |entry: &Entry, findings: &mut Vec<Finding>| {
        parsed(entry, "the reason for ignoring it", non_empty, findings)?;
        Some(Ignore { code: entry.key.clone(), origin: entry.origin.clone() })
    };
    shape::mapping(entry, findings).iter().filter_map(|entry| ignore(entry, findings)).collect()
}
