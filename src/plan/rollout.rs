//! The order in which nodes change.

use super::Task;
use crate::resolve::cluster::{Batch, Cluster, Node};

/// Pool by pool: one worker first, because a pool's settings are its own, and then batches.
pub fn worker_stages(cluster: &Cluster, mut tasks: Vec<(&Node, Task)>) -> Vec<Vec<Task>> {
    let mut stages = Vec::new();
    while let Some(&(first, _)) = tasks.first() {
        let size = cluster.nodes.iter().filter(|node| node.pool == first.pool).count();
        let batch = match first.rollout.batch {
            Batch::Nodes(count) => count,
            Batch::Percent(percent) => size * percent / 100,
        };
        let pool: Vec<Task> = tasks.extract_if(.., |(node, _)| node.pool == first.pool).map(|(_, task)| task).collect();
        stages.push(pool[..1].to_vec());
        stages.extend(pool[1..].chunks(batch.max(1)).map(<[Task]>::to_vec));
    }
    stages
}
