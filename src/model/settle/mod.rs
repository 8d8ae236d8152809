//! What a component makes of its own command line and config file.

mod config;
mod flags;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Beaten, Group, Role, Setting, Settings};
use crate::catalog::{Catalogs, Component, Version};
use crate::kubeadm::{self, Inputs, Launch};
use crate::source::{Origin, unknown};

type ByName = BTreeMap<String, Setting>;

/// The settings that a component runs with. `version` is its own. A value that it would refuse is kept as written.
pub fn settle(component: Component, version: Version, launch: Launch, catalogs: Catalogs) -> Settings {
    let facts = catalogs.component(component, version);
    let mut flags = flags::read(&launch, facts);
    let mut config = config::read(&launch, facts);
    let file_is_known = launch.config.is_some();
    if launch.args.iter().any(|arg| arg.name == "config" && !arg.text().is_empty()) {
        config::overrule_ignored_flags(&mut flags, file_is_known.then_some(&config), facts);
    }
    if file_is_known || component == Component::Kubelet {
        config::take_in_flags(&mut config, &mut flags, facts);
    }
    config::add_defaults_that_lost(&mut config, facts);
    flags.values_mut().chain(config.values_mut()).for_each(hide_if_unknown);
    Settings { version, flags, config, launch }
}

/// Launches and settles every component that kubeadm runs on nodes of this role. `adjust` has a say in each launch.
pub fn group(
    inputs: &Inputs,
    role: Role,
    nodes: Vec<String>,
    catalogs: Catalogs,
    mut adjust: impl FnMut(Component, &mut Launch),
) -> Group {
    let runs = |component: &Component| {
        inputs.deploys(*component) && (role == Role::ControlPlane || !component.is_static_pod())
    };
    let settled = Component::ALL.into_iter().filter(runs).map(|component| {
        let mut launch = kubeadm::launch(inputs, component);
        adjust(component, &mut launch);
        let version = launch.version(component, inputs.component_version(component));
        (component, Arc::new(settle(component, version, launch, catalogs)))
    });
    Group {
        cluster_configuration: Some(Arc::new(inputs.cluster.clone())),
        node_configuration: Some(Arc::new(inputs.node.clone())),
        ..Group::new(nodes, role, settled.collect())
    }
}

/// The component's own default.
fn by_default(value: Json) -> Setting {
    Setting::new(value, Origin::default())
}

fn beaten(setting: &Setting) -> Beaten {
    Beaten { value: setting.value.clone(), origin: setting.origin.clone() }
}

/// Puts a setting, and all that it beat, behind a stronger one.
fn beat(winner: &mut Setting, loser: Setting) {
    winner.overridden.push(beaten(&loser));
    winner.overridden.extend(loser.overridden);
}

fn hide_if_unknown(setting: &mut Setting) {
    if let Some(reason) = unknown::reason_in(&setting.value) {
        setting.unknown = Some(reason.to_owned());
        setting.value = Json::Null;
    }
    for lost in setting.overridden.iter_mut().filter(|lost| unknown::reason_in(&lost.value).is_some()) {
        lost.value = Json::Null;
    }
}
