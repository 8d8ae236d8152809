//! burgee's own cluster file.

mod spec;

pub use spec::{BURGEE_DIR, Batch, Bundle, Cluster, Drain, Node, NodeFile, PATCHES_DIR, Rollout, Ssh, Taint};
