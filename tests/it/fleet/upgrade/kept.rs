//! What `kubeadm upgrade` does beyond the new version, and must not.

use burgee::observe::REVISION;

use super::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";
const SMALL: &str = "controlPlane: {nodes: {cp3: null}}\npools: {b: null}";

#[test]
fn no_new_kubelet_starts_before_its_node_is_drained() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    set_fact(&sim, "cp3", "kubelet-server", "https://172.30.0.13:6443");
    let steps = upgrade(&sim, &new);
    let history = sim.history();
    for node in ["cp1", "cp2", "cp3"] {
        let world = history.iter().find(|world| world.nodes[node].running_kubelet == new.version).unwrap();
        assert_eq!(world.api.nodes[node]["spec"]["unschedulable"], true, "{node}");
    }
    assert_eq!(sim.world().nodes["cp2"].text(&format!("{FACTS}/kubelet-server")), "https://172.30.0.12:6443");
    assert_eq!(steps.iter().filter(|step| step.contains("the kubelet's API server")).count(), 2);

    let gate = "kubeadm: {cluster: {featureGates: {ControlPlaneKubeletLocalMode: true}}}";
    assert_refused(&preview(&cluster("1.30.3", "{}"), &file("1.31.4", gate)), "apply-first", "LocalMode");
}

#[test]
fn a_node_keeps_its_own_resolver() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    let resolved = |text: &str| format!("{text}resolvConf: /run/systemd/resolve/resolv.conf\n");
    let stored = sim.world().api.object("configmap", "kubelet-config")["data"]["kubelet"].clone();
    sim.world().api.object("configmap", "kubelet-config")["data"]["kubelet"] =
        resolved(stored.as_str().unwrap()).into();
    sim.world().edit("cp1", CONFIG, resolved);
    sim.world().edit("w1", CONFIG, |text| format!("{text}resolvConf: /etc/resolv.conf\n"));
    ["cp1", "w1"].into_iter().for_each(|node| sim.world().restart_kubelet(node));
    let resolvers = |world: &World| {
        let config = |node: &str| burgee::observe::document(CONFIG, world.nodes[node].text(CONFIG).as_bytes()).unwrap();
        ["cp1", "cp2", "w1", "w2"].map(|node| config(node).text_at("/resolvConf").map(str::to_owned))
    };
    let before = resolvers(&sim.world());
    upgrade(&sim, &new);
    sim.history().iter().for_each(|world| assert_eq!(resolvers(world), before, "{:?}", world.log.last()));
}

#[test]
fn cluster_info_stays_closed_and_kube_proxy_keeps_its_server_wherever_the_run_stops() {
    let local = "clusters: [{cluster: {server: 'https://127.0.0.1:6443'}}]";
    let (sim, new) = (cluster("1.33.4", SMALL), file("1.34.3", SMALL));
    sim.world().set_cluster_info_readers(Json::Null);
    sim.world().api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"] = local.into();
    upgrade(&sim, &new);
    let history = sim.history();
    let after_kubeadm = history.iter().filter(|world| world.log.last().unwrap().ends_with("kubeadm"));
    for world in after_kubeadm.chain(history.last()) {
        let resumed = Sim::new(world.without_burgee());
        upgrade(&resumed, &new);
        let mut world = resumed.world();
        assert_eq!(world.cluster_info_readers(), Json::Null);
        assert_eq!(world.api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"], local);
    }
}

#[test]
fn other_readers_are_kept_too_and_kube_proxy_restarts_to_read_its_kubeconfig() {
    let flagless = format!("{SMALL}\ncomponents: {{kube-proxy: null}}");
    let (sim, new) = (cluster("1.33.4", &flagless), file("1.34.3", &flagless));
    let readers = json!([{"kind": "Group", "name": "system:authenticated"}]);
    sim.world().set_cluster_info_readers(readers.clone());
    sim.world().api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"] = "clusters: []".into();
    upgrade(&sim, &new);
    let mut world = sim.world();
    assert_eq!(world.cluster_info_readers(), readers);
    assert!(
        world.api.object("daemonset", "kube-proxy")["spec"]["template"]["metadata"]["annotations"][REVISION]
            .is_string()
    );
}
