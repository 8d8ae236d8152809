//! Compares what runs with a cluster file, and decides every step that makes them match. It is pure.
//!
//! Each of the `resources` drafts the changes, findings and tasks for one thing that a cluster has. An operation adds
//! up the drafts that it needs, and `phase.rs` alone puts their tasks in order.

// The operations.
mod apply;
pub mod certs;
pub mod defrag;
mod drift;
mod join;
mod offline;
pub mod reboot;
mod remove;
pub mod restore;
pub mod upgrade;

// What they are made of.
pub mod boot;
mod change;
mod codes;
mod discretion;
mod draft;
mod masking;
mod model;
mod named_files;
mod node_task;
mod peers;
mod phase;
mod reasons;
mod resources;
mod risks;
mod situation;
mod steps;
mod values;

// What is done with a finished plan.
pub mod drains;
pub mod invariants;
pub mod own_edits;
mod saved;

pub use change::{Change, FileDiff, IdleEdit, SettingName, Subject};
pub use codes::{API_DOWN, CODES, RISKS};
pub use drift::drift;
pub use join::{Joins, apply_and_join};
pub use model::{Plan, Task};
pub use node_task::CORDONED;
pub use offline::against;
pub use remove::{Leaving, remove};
pub use resources::backup_timer;
pub use resources::certificates::inventory;
pub use resources::components::etcd_membership::MEMBERSHIP_FLAGS;
pub use resources::components::kubelet::USUAL_RESOLVERS;
pub use resources::components::kubelet_flags::{EXTRA as EXTRA_ARGS, NODE_FLAGS};
pub use resources::http_proxy;
pub use resources::labels::{CONTROL_PLANE, own_marks};
pub use resources::renewal_timer::TIMER_PATH;
pub use risks::merge as merge_findings;
pub use saved::Saved;
pub use situation::Situation;
pub use steps::Action;
pub use steps::certificates::{CertificateStep, Listener};
pub use steps::delete_objects::{DeleteObjects, Doomed};
pub use steps::hook::Hook;
pub use steps::membership::Membership;
pub use steps::operands::{ApplyAddon, Arm, Await, FileWrite, Kubeadm, Marks, ObjectPatch, RemoveAddon};
pub use steps::reboot::RebootStep;
pub use steps::restore::SendSnapshot;
pub use steps::script::NodeScript;
pub(crate) use steps::script::pending_call;
pub use steps::upgrade::{Image, SNAPSHOTS, UpgradeStep};
pub use values::{Reader, Values};

use self::draft::Draft;
use self::node_task::NodeTask;
use self::phase::Phase;
use self::resources::components::site::Site;
use self::resources::components::update::Update;
use self::resources::components::work::Work;
use self::situation::{CLUSTER, KUBELET};
