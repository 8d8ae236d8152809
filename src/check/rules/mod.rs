//! The rules, one to a file. Each takes what it needs from the imports here.

mod address_plan;
mod admission_default_lost;
mod authorization_mode;
mod cgroup_driver;
mod changed_defaults;
mod choices;
mod conflicts;
mod controller_default_lost;
mod deprecated_flag;
mod duplicate_flag;
mod environment;
mod etcd_old_flags;
mod eviction_defaults_lost;
mod feature_gates;
mod files;
mod formats;
mod ignored_setting;
mod images;
mod invalid_value;
mod kubelet_resources;
mod labels;
mod local_etcd;
mod lost_mounts;
mod nearest_catalog;
mod needs;
mod overridden_field;
mod plugins;
mod probes;
mod ranges;
mod scheduler_profiles;
mod subnets;
mod unknown_flag;
mod volumes;
mod zero_becomes_default;

use std::collections::BTreeMap;

pub use address_plan::{NETWORKING_MISMATCH, check as address_plan};
pub use cgroup_driver::exception as cgroup_driver_exception;
pub use changed_defaults::{check as changed_defaults, since as defaults_changed_since};
pub use images::check as images;
pub use local_etcd::check as local_etcd;
pub use lost_mounts::gather as gather_lost_mounts;
pub use nearest_catalog::check as nearest_catalog;
use serde_json::Value as Json;

use super::subject::Subject;
use super::table::Test::{self, *};
use super::table::{Row, demands, demands_or, holding, row};
use super::value::{Value, listed, number_of, spelled, text_of};
use crate::catalog::{Component, Evidence, Shape, Topic, go};
use crate::finding::{Cause, Code, Finding, Hint, Severity, did_you_mean, nearest};
use crate::kubeadm;
use crate::source::{Layer, Tree, pointer_join, unknown};

pub const ALL: &[fn(&Subject, &mut Vec<Finding>)] = &[
    admission_default_lost::check,
    authorization_mode::check,
    cgroup_driver::check,
    choices::check,
    conflicts::check,
    controller_default_lost::check,
    deprecated_flag::check,
    duplicate_flag::check,
    environment::check,
    etcd_old_flags::check,
    eviction_defaults_lost::check,
    feature_gates::check,
    files::check,
    formats::check,
    ignored_setting::check,
    invalid_value::check,
    kubelet_resources::check,
    labels::check,
    needs::check,
    overridden_field::check,
    plugins::check,
    probes::check,
    ranges::check,
    scheduler_profiles::check,
    subnets::check,
    unknown_flag::check,
    volumes::check,
    zero_becomes_default::check,
];

pub static CODES: &[&Code] = &[
    &address_plan::NETWORKING_MISMATCH,
    &address_plan::SUBNET_CLASH,
    &admission_default_lost::ADMISSION_DEFAULT_LOST,
    &authorization_mode::AUTHORIZATION_MODE,
    &changed_defaults::DEFAULT_CHANGES,
    &choices::INVALID_CHOICE,
    &conflicts::CONFLICTING_SETTINGS,
    &controller_default_lost::CONTROLLER_DEFAULT_LOST,
    &deprecated_flag::DEPRECATED_FLAG,
    &duplicate_flag::DUPLICATE_FLAG,
    &environment::INVALID_ENV,
    &environment::PROXY_CATCHES_CLUSTER,
    &eviction_defaults_lost::EVICTION_DEFAULTS_LOST,
    &feature_gates::LOCKED_GATE,
    &feature_gates::REMOVED_GATE,
    &feature_gates::UNKNOWN_GATE,
    &files::FILE_NOT_KEPT,
    &files::FILE_NOT_MOUNTED,
    &files::FILE_NOT_WRITABLE,
    &formats::INVALID_FORMAT,
    &ignored_setting::IGNORED_SETTING,
    &images::ETCD_LACKS_FLAG,
    &images::OVERRIDDEN_IMAGE,
    &images::PINNED_IMAGE,
    &invalid_value::INVALID_VALUE,
    &kubelet_resources::KUBELET_RESOURCES,
    &labels::INVALID_LABEL,
    &nearest_catalog::NEAREST_CATALOG,
    &needs::MISSING_SETTING,
    &needs::NEEDS_GATE,
    &overridden_field::OVERRIDDEN_FIELD,
    &plugins::DENIES_EVERY_WRITE,
    &plugins::REMOVED_PLUGIN,
    &plugins::UNKNOWN_PLUGIN,
    &probes::PROBE_FAILS,
    &ranges::OUT_OF_RANGE,
    &scheduler_profiles::SCHEDULER_PROFILE,
    &subnets::INVALID_SUBNET,
    &unknown_flag::LEADING_DASHES,
    &unknown_flag::REMOVED_FLAG,
    &unknown_flag::UNKNOWN_FLAG,
    &unknown_flag::WRONG_COMPONENT,
    &volumes::INVALID_VOLUME,
    &zero_becomes_default::ZERO_BECOMES_DEFAULT,
];
