//! The files that are timed.

use std::fmt::Write;

const POOLS: usize = 20;
const CONTROL_PLANE: usize = 3;

pub const KUBEADM_FILE: &str = include_str!("kubeadm.yaml");

/// So many objects, each of which holds this word.
pub fn addon(objects: usize, word: &str) -> String {
    let mut text = String::new();
    for at in 0..objects {
        let _ = writeln!(text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{at}}}\ndata: {{a: {word}}}");
    }
    text
}

/// A cluster of so many nodes. Each pool has settings of its own, and every tenth node has values that no other has.
pub fn cluster_file(nodes: usize) -> String {
    let mut text = include_str!("cluster.yaml").to_owned() + "pools:\n";
    for pool in 0..POOLS {
        let settings = format!("{{kubelet: {{config: {{maxPods: {}}}}}}}", 100 + pool);
        let _ = writeln!(
            text,
            "  pool{pool}:\n    labels: {{example.com/pool: p{pool}}}\n    components: {settings}\n    nodes:"
        );
        for node in (pool * nodes / POOLS).max(CONTROL_PLANE)..(pool + 1) * nodes / POOLS {
            let _ = writeln!(text, "      w{node}:\n        address: 10.0.{}.{}", node / 250, node % 250 + 1);
            let own = match (node % 10, node / 10 % 3) {
                (9, 0) => {
                    format!("config: {{kubeReserved: {{memory: {}Mi}}, podPidsLimit: {}}}", 500 + node, 4000 + node)
                }
                (9, 1) => format!("config: {{evictionHard: {{memory.available: {}Mi}}}}", 200 + node),
                (9, _) => {
                    format!("flags: {{node-labels: {{example.com/slot: s{node}}}, max-open-files: {}}}", 90_000 + node)
                }
                _ => continue,
            };
            let _ = writeln!(text, "        components: {{kubelet: {{{own}}}}}");
        }
    }
    text
}
