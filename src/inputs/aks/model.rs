//! A model's profiles, and the nodes that they stand for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::codes::{ENGINE_REFUSES, NOT_A_CLUSTER_MODEL};
use super::schema::{property, text};
use crate::catalog::Component;
use crate::finding::{Finding, MALFORMED};
use crate::model::{Group, Role, Settings};
use crate::source::{Entry, Layer, Origin, Tree};

/// burgee's own limit.
const MAX_POOLS: usize = 200;

/// A model whose property names are normalised.
#[derive(Debug)]
pub struct Model {
    pub root: Tree,
    /// The orchestrator profile's `kubernetesConfig`, or a null.
    pub config: Tree,
    /// The masters come first.
    pub profiles: Vec<Profile>,
}

#[derive(Debug)]
pub struct Profile {
    /// `None` for the masters.
    pub pool: Option<String>,
    pub nodes: Vec<String>,
    pub tree: Tree,
}

impl Model {
    pub fn read(root: Tree, findings: &mut Vec<Finding>) -> Option<Self> {
        let kind = root.at("/properties/orchestratorProfile/orchestratorType");
        let is_other =
            |kind: &&Tree| kind.text().is_some_and(|it| !it.is_empty() && !it.eq_ignore_ascii_case("kubernetes"));
        if let Some(kind) = kind.filter(is_other) {
            let message = format!("this model is for {}, not for Kubernetes", kind.text().unwrap_or_default());
            findings.push(NOT_A_CLUSTER_MODEL.error(&kind.origin, message));
            return None;
        }
        let Some(master) = root.at("/properties/masterProfile").filter(|master| master.is_map()) else {
            let finding = NOT_A_CLUSTER_MODEL.error(&start_of(&root), "this model has no `masterProfile`");
            findings.push(finding.help("burgee reads models of clusters that run their own control plane"));
            return None;
        };
        let pools = root.items_at("/properties/agentPoolProfiles");
        if let Some(extra) = pools.get(MAX_POOLS) {
            findings.push(MALFORMED.error(&extra.origin, format!("burgee reads at most {MAX_POOLS} pools")));
            return None;
        }
        let is_taken = pools.iter().any(|pool| text(pool, "name") == Some("master"));
        let nodes = nodes(if is_taken { "control-plane" } else { "master" }, master, 1..=5, findings);
        let mut profiles = vec![Profile { pool: None, nodes, tree: master.clone().in_layer(Layer::Pool) }];
        for pool in pools.iter().filter(|pool| pool.is_map()) {
            profiles.extend(read_pool(pool, &profiles, findings));
        }
        let config = root.at("/properties/orchestratorProfile/kubernetesConfig").cloned().unwrap_or_default();
        Some(Self { root, config, profiles })
    }

    pub fn master(&self) -> &Profile {
        &self.profiles[0]
    }

    pub fn has_linux_pool(&self) -> bool {
        self.profiles[1..].iter().any(|pool| !pool.is_windows())
    }

    /// One of the objects in `properties`.
    pub fn section(&self, name: &str) -> Option<&Tree> {
        self.root.get("properties")?.get(name).filter(|section| !section.is_null())
    }

    /// A switch in the cluster's `kubernetesConfig`.
    pub fn switch(&self, name: &str) -> Option<bool> {
        switch(&self.config, name)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.section("featureFlags").and_then(|flags| switch(flags, name)) == Some(true)
    }

    /// Whether the model turns an add-on on or off.
    pub fn addon(&self, name: &str) -> Option<bool> {
        let addons = self.config.get("addons")?.items();
        switch(addons.iter().find(|addon| text(addon, "name") == Some(name))?, "enabled")
    }

    pub fn is_azure_stack(&self) -> bool {
        self.section("customCloudProfile").is_some_and(|cloud| {
            let name = property(cloud, "environment").and_then(|environment| text(&environment.value, "name"));
            name.is_none_or(|name| name.eq_ignore_ascii_case("AzureStackCloud"))
        })
    }

    pub fn is_in_china(&self) -> bool {
        text(&self.root, "location").is_some_and(|location| location.to_lowercase().starts_with("china"))
    }
}

impl Profile {
    pub fn config(&self) -> Option<&Tree> {
        self.tree.at("/kubernetesConfig")
    }

    pub fn is_windows(&self) -> bool {
        text(&self.tree, "osType") == Some("Windows")
    }

    pub fn group(&self, components: BTreeMap<Component, Arc<Settings>>) -> Group {
        let role = if self.pool.is_some() { Role::Worker } else { Role::ControlPlane };
        Group { pool: self.pool.clone(), ..Group::new(self.nodes.clone(), role, components) }
    }

    pub fn labels(&self) -> &[Entry] {
        self.tree.get("customNodeLabels").map_or(&[], Tree::entries)
    }
}

pub fn switch(object: &Tree, name: &str) -> Option<bool> {
    property(object, name)?.value.to_json().as_bool()
}

/// Where a finding about the model as a whole points.
pub fn start_of(root: &Tree) -> Origin {
    root.entries().first().map_or(&root.origin, |first| &first.origin).clone()
}

fn read_pool(pool: &Tree, earlier: &[Profile], findings: &mut Vec<Finding>) -> Option<Profile> {
    let name = text(pool, "name").unwrap_or_default();
    let is_valid = name.len() <= 12
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_usable = !name.is_empty() && earlier.iter().all(|other| other.pool.as_deref() != Some(name));
    if !is_valid || !is_usable {
        let at = pool.entry("name").map_or_else(|| start_of(pool), |name| name.origin.clone());
        let help = "write up to 12 lower-case letters and digits, starting with a letter";
        findings.push(ENGINE_REFUSES.error(&at, "a pool needs a valid `name` of its own").help(help));
    }
    is_usable.then(|| Profile {
        pool: Some(name.to_owned()),
        nodes: nodes(name, pool, 0..=1000, findings),
        tree: pool.clone().in_layer(Layer::Pool),
    })
}

/// Azure gives the machines their real names, so these stand in.
fn nodes(prefix: &str, profile: &Tree, allowed: RangeInclusive<u64>, findings: &mut Vec<Finding>) -> Vec<String> {
    let count = profile.at("/count").and_then(|count| count.to_json().as_u64()).filter(|count| allowed.contains(count));
    if count.is_none() {
        let at = profile.entry("count").map_or_else(|| start_of(profile), |count| count.origin.clone());
        let finding = ENGINE_REFUSES.error(&at, format!("`{prefix}` needs a `count` of its nodes"));
        findings.push(finding.help(format!("write a whole number up to {}, without quotes", allowed.end())));
    }
    (0..count.unwrap_or(1)).map(|index| format!("{prefix}-{index}")).collect()
}
