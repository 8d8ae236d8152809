//! What a drain meets: the pods on its node, and their disruption budgets.
//!
//! Lists are fetched raw and a page at a time, because `kubectl get` would hold every pod of the cluster in the memory
//! of a control-plane node.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::pods::{Budget, Pod};
use super::{Api, ApiNode};
use crate::remote::{Call, Error, Fleet};

const UNFINISHED_PODS: &str = "/api/v1/pods?fieldSelector=status.phase!%3DSucceeded,status.phase!%3DFailed";
const BUDGETS: &str = "/apis/policy/v1/poddisruptionbudgets?fieldSelector=";
const PAGE: usize = 1000;
/// About how many nodes have their pods on one page.
const NODES_TO_A_PAGE: usize = 30;

#[derive(Default)]
pub struct Workloads {
    /// By node. Finished pods are left out, since nothing guards them and their volumes are gone.
    pub pods: BTreeMap<String, Vec<Pod>>,
    pub budgets: Vec<Budget>,
    /// Every Node, if there is a budget.
    pub nodes: BTreeMap<String, ApiNode>,
}

#[derive(Deserialize)]
struct List<T> {
    items: Option<Vec<T>>,
    #[serde(default)]
    metadata: Position,
}

#[derive(Default, Deserialize)]
struct Position {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Workloads {
    /// Reads the pods of these nodes, node by node or from the list of all pods, whichever takes fewer requests.
    pub fn read(fleet: &Fleet, gateway: &str, nodes: &BTreeSet<&str>, cluster_size: usize) -> Result<Self, Error> {
        let mut read = Self::default();
        let mut keep = |pod: Pod| {
            if nodes.contains(&*pod.spec.node_name) {
                read.pods.entry(pod.spec.node_name.clone()).or_default().push(pod);
            }
        };
        if nodes.len() <= cluster_size.div_ceil(NODES_TO_A_PAGE) {
            for node in nodes {
                // The API server's cache has an index by node, and etcd has none.
                let cached = get(fleet, gateway, &format!("{}&resourceVersion=0", pods_path(node)))?;
                cached.items.into_iter().flatten().for_each(&mut keep);
            }
        } else {
            each_page(fleet, gateway, UNFINISHED_PODS, keep)?;
        }
        if read.pods.values().flatten().any(Pod::is_evicted) {
            each_page(fleet, gateway, BUDGETS, |budget| read.budgets.push(budget))?;
        }
        if !read.budgets.is_empty() {
            read.nodes = Api::read(fleet, gateway)?.nodes;
        }
        Ok(read)
    }
}

/// The unfinished pods of a node, as they are at this moment.
pub fn pods_on(fleet: &Fleet, gateway: &str, node: &str) -> Result<Vec<Pod>, Error> {
    Ok(get(fleet, gateway, &pods_path(node))?.items.unwrap_or_default())
}

fn pods_path(node: &str) -> String {
    format!("{UNFINISHED_PODS},spec.nodeName%3D{}", utf8_percent_encode(node, NON_ALPHANUMERIC))
}

fn each_page<T: DeserializeOwned>(
    fleet: &Fleet,
    gateway: &str,
    path: &str,
    mut take: impl FnMut(T),
) -> Result<(), Error> {
    let (mut limit, mut next) = (PAGE, String::new());
    loop {
        let from = utf8_percent_encode(&next, NON_ALPHANUMERIC);
        match get(fleet, gateway, &format!("{path}&limit={limit}&continue={from}")) {
            Err(Error::Flooded(..)) if limit > 1 => limit /= 10,
            page => {
                let List { items, metadata } = page?;
                items.into_iter().flatten().for_each(&mut take);
                if metadata.next.is_empty() {
                    return Ok(());
                }
                next = metadata.next;
            }
        }
    }
}

fn get<T: DeserializeOwned>(fleet: &Fleet, gateway: &str, path: &str) -> Result<List<T>, Error> {
    let answer = fleet.run(gateway, &Call::kubectl(["get", "--raw", path]))?.success()?;
    // The parser's own message may quote a pod, and so a secret.
    let garbled = |error: serde_json::Error| Error::Garbled(format!("{path}, at column {}", error.column()));
    serde_json::from_slice(&answer).map_err(garbled)
}
