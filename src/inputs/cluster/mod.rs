//! burgee's own cluster file: layers are read, merged, and lowered to what kubeadm is given.

mod assemble;
mod codes;
mod hints;
mod host;
mod host_files;
mod limits;
mod lower;
mod merge;
mod operator;
mod read;
mod schema;

use std::collections::BTreeMap;

pub use read::http_proxy::always_direct;
pub use read::{API_VERSION, PRESETS};
pub use schema::json_schema;

use self::assemble::Assembly;
use self::codes::{CODES, DISCARDING};
use self::lower::{Lowering, Overrides, owned};
use self::read::{Block, ClusterSettings, ComponentReader, Edits, Layout, Passthrough, Store};
use super::{Given, Kind, Reader, Resolution};
use crate::catalog::{Component, Topic, Version};
use crate::finding::{Finding, Hint};
use crate::kubeadm::Inputs;
use crate::model::cluster::Cluster;
use crate::model::{Conventions, Resolved};
use crate::source::{Origin, Tree};

pub struct ClusterFile;

impl Reader for ClusterFile {
    fn kind(&self) -> Kind {
        let conventions = Conventions {
            subnet_keys: ["network.podSubnet", "network.serviceSubnet"],
            own_dns_keys: &["network.nodeLocalDNS"],
            merges_eviction_defaults: true,
            ..Conventions::default()
        };
        Kind { name: "a cluster file", codes: CODES, discarding_codes: DISCARDING, conventions, ..Kind::default() }
    }

    fn recognises(&self, given: &Given) -> bool {
        given.documents.iter().any(|document| match document.text_at("/apiVersion") {
            Some(api_version) => api_version.starts_with("burgee"),
            None => ["controlPlane", "components", "pools", "extends"].iter().any(|key| document.entry(key).is_some()),
        })
    }

    fn resolve(&mut self, given: Given) -> Resolution {
        let mut findings = Vec::new();
        let resolved = resolve(given, &mut findings);
        Resolution { resolved, findings }
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }
}

fn resolve(mut given: Given, findings: &mut Vec<Finding>) -> Option<Resolved> {
    let documents = read::load(&given.source, std::mem::take(&mut given.documents), given.files, findings)?;
    limits::check_top_level(&documents).map_err(|finding| findings.push(*finding)).ok()?;
    let (mut layout, mut store) = (Layout::read(documents, findings), Store::new(given.files));
    limits::check(&layout).map_err(|finding| findings.push(*finding)).ok()?;
    layout.read_files(&mut store, findings);
    let read = findings.len();
    let first = resolve_layout(&given, &layout, &mut store, findings)?;
    if !store.learn_secrets(first.cluster.iter().flat_map(|it| it.nodes.iter().chain(&it.empty_pools))) {
        return Some(first);
    }
    findings.truncate(read);
    resolve_layout(&given, &layout, &mut store, findings)
}

fn resolve_layout(given: &Given, layout: &Layout, store: &mut Store, findings: &mut Vec<Finding>) -> Option<Resolved> {
    let (source, options, catalogs) = (&given.source, given.options, given.catalogs);
    let settings = ClusterSettings::read(&layout.settings, findings);
    let (written_version, version_origin) = settings.version.clone().unzip();
    let (known_version, version_origin) = (options.kubernetes.or(written_version), version_origin.unwrap_or_default());
    // Without a version nothing can be resolved, but most other mistakes can still be found.
    let version = known_version.or_else(|| Some(catalogs.minors(Component::Kubelet.into()).last()?.first_release()))?;
    let passthrough = Passthrough::new(catalogs, version);
    let mut documents = passthrough.read(&[&layout.block], findings);
    let bare = bare_configuration(documents.remove("cluster").unwrap_or_default(), &settings, version, &version_origin);
    let init = documents.remove("init").unwrap_or_default();

    let inputs = Inputs { version, cluster: &bare, node: &init, kubelet: None, proxy: None, patches: &[] };
    let facts = BTreeMap::from(Component::ALL.map(|it| (it, catalogs.component(it, inputs.component_version(it)))));
    let has_etcd = inputs.deploys(Component::Etcd);
    let knows =
        |component, gate: &str| (component != Component::Etcd || has_etcd) && facts[&component].gate(gate).is_some();
    let gates =
        owned::gates_block(&settings.gates, knows, facts[&Component::ApiServer].is_complete(Topic::Gate, version));
    let mut blocks: Vec<Block> = settings.presets.iter().filter_map(|item| read::preset(item, findings)).collect();
    let http_proxy = (layout.settings.entry("proxy"))
        .and_then(|entry| read::http_proxy::read(entry, &bare, &assemble::all_addresses(layout), findings));
    let derived = [gates].into_iter().chain(http_proxy.as_ref().map(read::http_proxy::env_block)).collect();
    blocks.extend([derived, layout.block.clone()]);
    let backups = layout.settings.entry("backups").and_then(|entry| read::backups::read(entry, has_etcd, findings));
    let addons = read::addons::read(layout.settings.entry("addons"), store.files, findings);
    // kubeadm installs its addons from the first node, so any layer of that node can skip them.
    let first_node = layout.pools[0].nodes.first().map(|node| &node.block);
    let first_layers: Vec<&Block> = [&layout.block, &layout.pools[0].block].into_iter().chain(first_node).collect();
    let first_init = passthrough.read(&first_layers, &mut Vec::new()).remove("init").unwrap_or_default();
    let mut reader = ComponentReader {
        facts: &facts,
        scheduler_has_config: layout.writes_scheduler_config(),
        external_etcd: !has_etcd,
        store: &mut *store,
        findings,
    };
    let mut cluster_layers: Vec<Edits> = blocks.iter().map(|block| reader.read(block, None)).collect();
    cluster_layers.insert(blocks.len() - 1, owned::edits(&settings));
    let pool_layers = assemble::read_pools(layout, &mut reader);

    let mut lowering = Lowering {
        version,
        catalogs,
        settings: &settings,
        store: &*store,
        bare: &bare,
        overrides: Overrides::default(),
        findings,
    };
    let cluster_layers: Vec<&Edits> = cluster_layers.iter().collect();
    let first_address = assemble::first_address(layout);
    let shared = lowering.shared(&cluster_layers, &pool_layers[0].own, &init, (&first_init, first_address));
    let mut assembly = Assembly::new(lowering, &shared, &passthrough, &cluster_layers, &blocks);
    for (pool, layers) in layout.pools.iter().zip(&pool_layers) {
        assembly.add_pool(pool, layers);
    }
    let (groups, nodes, empty_pools) = assembly.finish(layout, source.path());
    findings.extend(http_proxy.as_ref().and_then(|proxy| read::http_proxy::check_hooks(proxy, &nodes)));
    let mut unread = store.unread_secrets(&nodes, findings);
    unread.extend(addons.iter().filter_map(|addon| addon.unread.clone()));
    known_version?;
    let (proxy_configuration, proxy_args) = shared.proxy.map(|proxy| (proxy.document, proxy.args)).unzip();
    let has_dns = Inputs { node: &first_init, ..inputs }.deploys_dns();
    let phases = [("addon/coredns", has_dns), ("addon/kube-proxy", proxy_configuration.is_some())];
    let cluster = Cluster {
        addons,
        http_proxy,
        unread,
        skipped_addons: phases.into_iter().filter(|(_, runs)| !runs).map(|(phase, _)| phase).collect(),
        auto_renew: settings.auto_renew,
        backups,
        name: settings.name,
        folder: read::beside(source.path(), ""),
        presets: settings.presets.iter().filter_map(|item| Some(item.value.text()?.to_owned())).collect(),
        nodes,
        empty_pools,
        sources: layout.sources.clone(),
        named_files: store.named_files(),
        cluster_configuration: shared.cluster,
        kubelet_configuration: shared.kubelet,
        proxy_configuration,
        proxy_args: proxy_args.unwrap_or_default(),
    };
    let resolved = Resolved::new(catalogs, version, version_origin, groups);
    Some(Resolved { written_version, ignores: settings.ignores, cluster: Some(cluster), ..resolved })
}

/// The passthrough with the cluster file's own top-level settings in it.
fn bare_configuration(mut tree: Tree, settings: &ClusterSettings, version: Version, at: &Origin) -> Tree {
    // The text may have a vendor's suffix, which is part of the images' tags.
    let text = settings
        .version_text
        .clone()
        .filter(|text| text.parse().ok() == Some(version) && text.matches('.').count() > 1);
    let text = text.unwrap_or_else(|| version.to_string());
    tree.set(
        "/kubernetesVersion",
        Tree::string(format!("v{}", text.trim_start_matches('v')), at.clone().via("kubernetes")),
    );
    for (pointer, value) in &settings.kubeadm_fields {
        tree.set(pointer, value.clone());
    }
    tree
}
