//! What only a node's own patches carry through `kubeadm upgrade`.

use burgee::catalog::Component::{Etcd, Kubelet};

use super::{cluster, file, upgrade};

#[test]
fn no_member_can_found_a_second_cluster_afterwards_and_a_secret_stays_on_the_nodes() {
    let secret = "components: {kubelet: {config: {staticPodURLHeader: {X-Login: [hunter2]}}}}";
    let sim = cluster("1.33.4", "{}");
    upgrade(&sim, &file("1.34.3", secret));
    for world in sim.history() {
        assert!(!serde_json::json!(world.api.objects).to_string().contains("hunter2"), "after {:?}", world.log);
        for node in world.nodes.values() {
            assert!(node.args(Etcd).is_none_or(|args| args.contains(&"--initial-cluster-state=existing".into())));
            let config = "/var/lib/kubelet/config.yaml";
            assert!(!node.text(config).contains("hunter2") || node.files[config].mode == 0o600);
        }
    }
    assert!(sim.world().nodes.values().all(|node| node.processes[&Kubelet].source.contains("hunter2")));
}
