//! The rules, one to a file. Each takes what it needs from the imports here.

mod address_plan;
mod admission_default_lost;
mod api_server_conflicts;
mod authorization_mode;
mod cgroup_driver;
mod changed_defaults;
mod choices;
mod conflicts;
mod controller_default_lost;
mod default_scheduler_lost;
mod deprecated_flag;
mod duplicate_flag;
mod environment;
mod etcd_old_flags;
mod etcd_tls;
mod etcd_upkeep;
mod etcd_urls;
mod etcd_variables;
mod eviction_defaults_lost;
mod feature_gates;
mod files;
mod formats;
mod gated_apis;
mod ignored_setting;
mod images;
mod invalid_value;
mod kubelet_managers;
mod kubelet_resources;
mod kubelet_start;
mod labels;
mod local_etcd;
mod lost_mounts;
mod nearest_catalog;
mod needs;
mod node_limits;
mod overridden_field;
mod plugins;
mod probes;
mod proxy_mode;
mod ranges;
mod reserved_memory;
mod runtime_config;
mod scheduler_arguments;
mod scheduler_profiles;
mod subnets;
mod unknown_flag;
mod volumes;
mod zero_becomes_default;

use std::collections::BTreeMap;

pub use address_plan::NETWORKING_MISMATCH;
pub use cgroup_driver::exception as cgroup_driver_exception;
pub use changed_defaults::since as defaults_changed_since;
pub use etcd_variables::as_flags as with_etcd_variables;
use serde_json::Value as Json;

pub(super) use self::authorization_mode::AUTHORIZATION_MODE;
pub(super) use self::choices::INVALID_CHOICE;
pub(super) use self::conflicts::CONFLICTING_SETTINGS;
pub(super) use self::files::{FILE_NOT_MOUNTED, is_always_there, is_used};
pub(super) use self::formats::INVALID_FORMAT;
pub(super) use self::ignored_setting::IGNORED_SETTING;
pub(super) use self::invalid_value::INVALID_VALUE;
pub(super) use self::needs::{MISSING_SETTING, NEEDS_GATE};
pub(super) use self::plugins::UNKNOWN_PLUGIN;
pub(super) use self::probes::PROBE_FAILS;
pub(super) use self::ranges::OUT_OF_RANGE;
pub(super) use self::zero_becomes_default::ZERO_BECOMES_DEFAULT;
use super::subject::Subject;
use super::table::Test::{self, *};
use super::table::{ELECTS, Row, demands, demands_or, holding, row};
use super::value::{Value, listed, number_of, spelled, text_of};
use crate::catalog::{Component, Evidence, Shape, Topic, go};
use crate::finding::{Cause, Code, Finding, Hint, Severity, did_you_mean, nearest};
use crate::kubeadm;
use crate::model::Resolved;
use crate::source::{Layer, Tree, pointer_join, unknown};

type OfComponent = fn(&Subject, &mut Vec<Finding>);
type OfCluster = fn(&Resolved, &mut Vec<Finding>);

/// The rules about one component's settings, each with the codes that its file declares.
pub static OF_COMPONENT: &[(OfComponent, &[&Code])] = &[
    (admission_default_lost::check, &[&admission_default_lost::ADMISSION_DEFAULT_LOST]),
    (api_server_conflicts::check, &[]),
    (authorization_mode::check, &[&authorization_mode::AUTHORIZATION_MODE]),
    (cgroup_driver::check, &[]),
    (choices::check, &[&INVALID_CHOICE]),
    (conflicts::check, &[&CONFLICTING_SETTINGS]),
    (controller_default_lost::check, &[&controller_default_lost::CONTROLLER_DEFAULT_LOST]),
    (default_scheduler_lost::check, &[&default_scheduler_lost::DEFAULT_SCHEDULER_LOST]),
    (deprecated_flag::check, &[&deprecated_flag::DEPRECATED_FLAG]),
    (duplicate_flag::check, &[&duplicate_flag::DUPLICATE_FLAG]),
    (environment::check, &[&environment::INVALID_ENV, &environment::PROXY_CATCHES_CLUSTER]),
    (etcd_old_flags::check, &[]),
    (etcd_tls::check, &[]),
    (etcd_upkeep::check, &[]),
    (etcd_urls::check, &[]),
    (etcd_variables::check, &[]),
    (eviction_defaults_lost::check, &[&eviction_defaults_lost::EVICTION_DEFAULTS_LOST]),
    (feature_gates::check, &[&feature_gates::LOCKED_GATE, &feature_gates::REMOVED_GATE, &feature_gates::UNKNOWN_GATE]),
    (files::check, &[&files::FILE_NOT_KEPT, &FILE_NOT_MOUNTED, &files::FILE_NOT_WRITABLE]),
    (formats::check, &[&INVALID_FORMAT]),
    (gated_apis::check, &[]),
    (ignored_setting::check, &[&IGNORED_SETTING]),
    (invalid_value::check, &[&INVALID_VALUE]),
    (kubelet_managers::check, &[]),
    (kubelet_resources::check, &[&kubelet_resources::KUBELET_RESOURCES]),
    (kubelet_start::check, &[]),
    (labels::check, &[&labels::INVALID_LABEL]),
    (needs::check, &[&MISSING_SETTING, &NEEDS_GATE]),
    (overridden_field::check, &[&overridden_field::OVERRIDDEN_FIELD]),
    (plugins::check, &[&plugins::DENIES_EVERY_WRITE, &plugins::REMOVED_PLUGIN, &UNKNOWN_PLUGIN]),
    (probes::check, &[&probes::PROBE_FAILS]),
    (proxy_mode::check, &[&proxy_mode::DEPRECATED_MODE]),
    (ranges::check, &[&OUT_OF_RANGE]),
    (reserved_memory::check, &[]),
    (runtime_config::check, &[]),
    (scheduler_arguments::check, &[]),
    (scheduler_profiles::check, &[&scheduler_profiles::SCHEDULER_PROFILE]),
    (subnets::check, &[&subnets::INVALID_SUBNET]),
    (
        unknown_flag::check,
        &[
            &unknown_flag::LEADING_DASHES,
            &unknown_flag::REMOVED_FLAG,
            &unknown_flag::UNKNOWN_FLAG,
            &unknown_flag::WRONG_COMPONENT,
        ],
    ),
    (volumes::check, &[&volumes::INVALID_VOLUME]),
    (zero_becomes_default::check, &[&ZERO_BECOMES_DEFAULT]),
    // Last, since it takes the place of some of the others' findings.
    (lost_mounts::check, &[]),
];

/// Likewise for several components or groups at once. These run after the others.
pub static OF_CLUSTER: &[(OfCluster, &[&Code])] = &[
    (address_plan::check, &[&address_plan::NETWORKING_MISMATCH, &address_plan::SUBNET_CLASH]),
    (changed_defaults::check, &[&changed_defaults::DEFAULT_CHANGES]),
    (images::check, &[&images::ETCD_LACKS_FLAG, &images::OVERRIDDEN_IMAGE, &images::PINNED_IMAGE]),
    (local_etcd::check, &[]),
    (nearest_catalog::check, &[&nearest_catalog::NEAREST_CATALOG]),
    (node_limits::check, &[&node_limits::HEARTBEAT_TOO_SLOW, &node_limits::POD_RANGE_TOO_SMALL]),
];

pub fn codes() -> impl Iterator<Item = &'static Code> {
    let of_component = OF_COMPONENT.iter().flat_map(|(_, codes)| *codes);
    of_component.chain(OF_CLUSTER.iter().flat_map(|(_, codes)| *codes)).copied()
}
