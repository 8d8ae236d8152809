//! Works out each pool's nodes, and one group for every set of nodes whose layers are equal.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use super::codes::{DUPLICATE_SETTING, INVALID_SETTING, MISSING_ADDRESS, MISSING_VALUE};
use super::limits::OWN_KEYS;
use super::lower::{Lowering, Shared, Target, spread_secrecy};
use super::merge::{Beneath, Merged};
use super::read::{self, Block, ComponentReader, Edits, Layout, Member, NodeSettings, Passthrough, Pool, shape};
use super::{host, host_files};
use crate::catalog::Component;
use crate::finding::{Cause, Finding};
use crate::kubeadm::{Inputs, convert, release};
use crate::model::cluster::{Bundle, Host, Node, NodeFile};
use crate::model::{Group, Role};
use crate::source::{Layer, Origin, Tree};

/// The component settings of a pool, and of each of its nodes.
pub struct PoolLayers {
    pub own: Edits,
    nodes: Vec<Edits>,
}

pub fn read_pools(layout: &Layout, reader: &mut ComponentReader) -> Vec<PoolLayers> {
    let read = |pool: &Pool| PoolLayers {
        own: reader.read(&pool.block, Some(pool.role())),
        nodes: pool.nodes.iter().map(|node| reader.read(&node.block, Some(pool.role()))).collect(),
    };
    layout.pools.iter().map(read).collect()
}

/// That of the first control-plane node, whose family kubeadm takes for the cluster's.
pub fn first_address(layout: &Layout) -> Option<IpAddr> {
    addresses(layout.pools[0].nodes.first()?, &mut Vec::new())?.0.first().copied()
}

pub fn all_addresses(layout: &Layout) -> Vec<(&str, Vec<IpAddr>)> {
    let members = layout.pools.iter().flat_map(|pool| &pool.nodes);
    members.map(|member| (&*member.name, addresses(member, &mut Vec::new()).unwrap_or_default().0)).collect()
}

fn addresses(member: &Member, findings: &mut Vec<Finding>) -> Option<(Vec<IpAddr>, Origin)> {
    let merged = merge_keys(Merged::default(), &member.block, &["address"], findings);
    let entry = merged.tree.entry("address")?;
    Some((read::addresses(entry, findings), entry.origin.clone()))
}

fn merge_keys(mut merged: Merged, block: &Block, keys: &[&str], findings: &mut Vec<Finding>) -> Merged {
    block.iter().filter(|entry| keys.contains(&&*entry.key)).for_each(|entry| merged.merge_plain(entry, findings));
    merged
}

/// On the control plane, kubeadm's taint is the list that `$add` and `$remove` edit.
fn merge_node_settings(mut merged: Merged, block: &Block, pool: &Pool, findings: &mut Vec<Finding>) -> Merged {
    let taint = || Tree::string("node-role.kubernetes.io/control-plane:NoSchedule", Origin::of(Layer::Kubeadm));
    let beneath = |pointer: &str| {
        Beneath::List(Vec::from_iter((pointer == "/taints" && pool.role() == Role::ControlPlane).then(taint)))
    };
    for entry in block.iter().filter(|entry| NodeSettings::KEYS.contains(&&*entry.key)) {
        merged.merge(entry, &beneath, findings);
    }
    merged
}

fn has_any(block: &Block, keys: &[&str]) -> bool {
    block.iter().any(|entry| keys.contains(&&*entry.key))
}

pub struct Assembly<'a> {
    lowering: Lowering<'a>,
    shared: &'a Shared,
    passthrough: &'a Passthrough,
    cluster_layers: &'a [&'a Edits],
    cluster_blocks: &'a [Block],
    groups: Vec<(Group, Bundle)>,
    nodes: Vec<Node>,
    empty_pools: Vec<Node>,
    address_origins: HashMap<IpAddr, Origin>,
}

impl<'a> Assembly<'a> {
    pub fn new(
        lowering: Lowering<'a>,
        shared: &'a Shared,
        passthrough: &'a Passthrough,
        cluster_layers: &'a [&'a Edits],
        cluster_blocks: &'a [Block],
    ) -> Self {
        Self {
            lowering,
            shared,
            passthrough,
            cluster_layers,
            cluster_blocks,
            groups: Vec::new(),
            nodes: Vec::new(),
            empty_pools: Vec::new(),
            address_origins: HashMap::new(),
        }
    }

    pub fn add_pool(&mut self, pool: &Pool, layers: &PoolLayers) {
        let blocks: Vec<&Block> = self.cluster_blocks.iter().chain([&pool.block]).collect();
        let findings = &mut *self.lowering.findings;
        let merged =
            blocks.iter().fold(Merged::default(), |merged, block| merge_node_settings(merged, block, pool, findings));
        let store = self.lowering.store;
        let pool_settings = NodeSettings::read(&merged.tree, store, findings);
        let mut plain_group = None;
        for (member, own) in pool.nodes.iter().zip(&layers.nodes) {
            let findings = &mut *self.lowering.findings;
            if !read::check_node_name(&member.name, &member.origin, findings) {
                continue;
            }
            let mut settings = if has_any(&member.block, &NodeSettings::KEYS) {
                NodeSettings::read(
                    &merge_node_settings(merged.clone(), &member.block, pool, findings).tree,
                    store,
                    findings,
                )
            } else {
                pool_settings.clone()
            };
            let (addresses, address) = self.addresses(member);
            settings.ssh.host = settings.ssh.host.or_else(|| addresses.first().map(IpAddr::to_string));
            let group = if pool.role() == Role::ControlPlane || has_any(&member.block, &OWN_KEYS) {
                let identity = Some((member, if pool.role() == Role::ControlPlane { address } else { None }));
                self.add_group(pool, &[&blocks[..], &[&member.block]].concat(), &[&layers.own, own], identity)
            } else {
                *plain_group.get_or_insert_with(|| self.add_group(pool, &blocks, &[&layers.own], None))
            };
            self.groups[group].0.nodes.push(member.name.clone());
            self.check_dual_stack(member, &addresses, group);
            self.nodes.push(Node { addresses, ..node(&member.name, &member.origin, pool, settings, group) });
        }
        // The settings of a pool that is empty for now are checked all the same.
        if pool.nodes.is_empty() {
            let group = self.add_group(pool, &blocks, &[&layers.own], None);
            let name = pool.name.as_deref().unwrap_or("controlPlane");
            self.empty_pools.push(node(name, &pool.origin, pool, pool_settings, group));
        }
    }

    fn addresses(&mut self, member: &Member) -> (Vec<IpAddr>, Option<(IpAddr, Origin)>) {
        let findings = &mut *self.lowering.findings;
        let Some((addresses, origin)) = addresses(member, findings) else {
            let finding = MISSING_ADDRESS.warning(&member.origin, format!("node `{}` has no `address`", member.name));
            let finding = finding.setting("address").cause(Cause::MissingKey("address"));
            findings.push(finding.help("add `address:` with the node's IP; `plan` and `apply` need it"));
            return (Vec::new(), None);
        };
        for address in &addresses {
            if let Some(first) = self.address_origins.insert(*address, origin.clone()) {
                let finding = DUPLICATE_SETTING.error(&origin, format!("two nodes have the address {address}"));
                findings
                    .push(finding.setting("address").related(&first, "the other one").help("give each node its own"));
            }
        }
        let first = addresses.first().map(|address| (*address, origin));
        (addresses, first)
    }

    /// burgee leaves `node-ip` alone unless it is written, since a running node's address must not move by itself.
    fn check_dual_stack(&mut self, member: &Member, addresses: &[IpAddr], group: usize) {
        if let [first, second] = addresses
            && !self.groups[group].0.components[&Component::Kubelet].flags.contains_key("node-ip")
        {
            let finding = MISSING_VALUE
                .warning(&member.origin, format!("the kubelet of `{}` will not report {second}", member.name));
            self.lowering
                .findings
                .push(finding.setting("node-ip").help(format!("give it the flag `node-ip: \"{first},{second}\"`")));
        }
    }

    fn add_group(
        &mut self,
        pool: &Pool,
        blocks: &[&Block],
        layers: &[&Edits],
        identity: Option<(&Member, Option<(IpAddr, Origin)>)>,
    ) -> usize {
        let findings = &mut *self.lowering.findings;
        let merged =
            blocks.iter().fold(Merged::default(), |merged, block| merge_keys(merged, block, &["files"], findings));
        let files = merged.tree.entry("files").map(|files| shape::list(files, findings)).unwrap_or_default();
        let mut kubeadm = self.passthrough.read(blocks, findings);
        kubeadm.remove("cluster");
        let name = identity
            .as_ref()
            .map(|(member, _)| Tree::string(&member.name, member.origin.clone().via("the node's name")));
        let address = identity.and_then(|(_, address)| address);
        let layers = [self.cluster_layers, layers].concat();
        let target = Target { role: pool.role(), layers, files, kubeadm, name, address };
        let (mut group, mut bundle) = self.lowering.group(self.shared, target);
        bundle.host = self.host(blocks, &group, &bundle.files);
        group.pool.clone_from(&pool.name);
        if pool.role() == Role::ControlPlane || !bundle.kubeadm.is_empty() {
            group.node_configuration.iter().for_each(|node| self.check_with_kubeadm(node));
        }
        if let Some(mut join) = bundle.kubeadm.get("join").cloned() {
            // kubeadm judges only a whole document, and how a node finds the cluster is not the file's to say.
            join.set("/kind", Tree::string("JoinConfiguration", Origin::default()));
            if join.at("/discovery/file").is_none() {
                join.remove("/discovery/bootstrapToken");
                let kubeconfig = Tree::string("/etc/kubernetes/admin.conf", Origin::default());
                join.set("/discovery/file/kubeConfigPath", kubeconfig);
            }
            self.check_with_kubeadm(&join);
        }
        self.lowering.findings.extend(read::check_effects(&bundle.kubeadm));
        self.groups.push((group, bundle));
        self.groups.len() - 1
    }

    fn host(&mut self, blocks: &[&Block], group: &Group, files: &[NodeFile]) -> Host {
        let findings = &mut *self.lowering.findings;
        let merged =
            blocks.iter().fold(Merged::default(), |merged, block| merge_keys(merged, block, &["host"], findings));
        let host = host::read(&merged, group, self.lowering.store, findings);
        host::check_files(&host, files, findings);
        self.lowering.overrides.add(None, &merged);
        host
    }

    /// What kubeadm itself would refuse, or has no field for.
    fn check_with_kubeadm(&mut self, node: &Tree) {
        let (version, cluster) = (self.lowering.version, &*self.shared.cluster);
        let inputs = Inputs { version, cluster, node, kubelet: None, proxy: None, patches: &[] };
        self.lowering.findings.extend(crate::inputs::kubeadm::validate(&inputs, self.lowering.catalogs));
        if release::api_version(version) != "v1beta4" {
            let lost = convert::to_v1beta3(&mut cluster.clone(), &mut node.clone());
            // A preset serves every version, with the fields that each has.
            for lost in lost.into_iter().filter(|lost| lost.origin.layer != Layer::Preset) {
                let finding = INVALID_SETTING.error(&lost.origin, format!("kubeadm {version} has no `{}`", lost.field));
                self.lowering.findings.push(finding.setting(lost.field).help("delete it; it came with kubeadm 1.31"));
            }
        }
    }

    /// The groups, the nodes, and the pools that have none.
    pub fn finish(self, layout: &Layout, main_file: &Path) -> (Vec<Group>, Vec<Node>, Vec<Node>) {
        let Lowering { findings, overrides, bare, .. } = self.lowering;
        findings.extend(overrides.findings(main_file));
        let control_plane = &layout.pools[0];
        match control_plane.nodes.len() {
            0 => {
                let finding = MISSING_VALUE.warning(&control_plane.origin, "the cluster has no control-plane node");
                let finding = finding.setting("controlPlane").cause(Cause::MissingKey("controlPlane"));
                findings.push(finding.help("add one under `controlPlane.nodes`"));
            }
            1 => {}
            _ if bare.at("/controlPlaneEndpoint").is_some() => {}
            _ => {
                let finding =
                    MISSING_VALUE.error(&control_plane.origin, "several control-plane nodes need an `endpoint`");
                findings.push(
                    finding.setting("endpoint").help("add `endpoint: HOST:PORT`, the address of their load balancer"),
                );
            }
        }
        let (mut groups, mut bundles): (Vec<Group>, Vec<Bundle>) = self.groups.into_iter().unzip();
        spread_secrecy(&mut bundles);
        host_files::fill(&mut groups, &bundles);
        let bundles: Vec<Arc<Bundle>> = bundles.into_iter().map(Arc::new).collect();
        let (mut nodes, mut empty_pools) = (self.nodes, self.empty_pools);
        nodes.iter_mut().chain(&mut empty_pools).for_each(|node| node.bundle = Arc::clone(&bundles[node.group]));
        (groups, nodes, empty_pools)
    }
}

/// With no addresses, and no bundle until all groups are known.
fn node(name: &str, origin: &Origin, pool: &Pool, settings: NodeSettings, group: usize) -> Node {
    let NodeSettings { ssh, rollout, hooks, labels, taints } = settings;
    let (name, origin, role, pool) = (name.to_owned(), origin.clone(), pool.role(), pool.name.clone());
    Node {
        name,
        origin,
        role,
        pool,
        bundle: Arc::default(),
        addresses: Vec::new(),
        ssh,
        rollout,
        hooks,
        labels,
        taints,
        group,
    }
}
