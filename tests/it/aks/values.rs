use super::*;

fn kubelet(nodes: &Json, node: &str, pointer: &str) -> Json {
    nodes[node]["kubelet"]["config"][pointer]["value"].clone()
}

#[test]
fn a_default_yields_to_the_user_and_the_user_to_a_static_value() {
    let text =
        model("1.24", &[(CLUSTER, json!({"apiServerConfig": {"--audit-log-maxage": "7", "--secure-port": "6443"}}))]);
    let flags = &explained(&text)["master-0"]["kube-apiserver"]["flags"];
    let line = text.lines().position(|line| line.contains("--audit-log-maxage")).unwrap() + 1;
    assert_eq!(flags["audit-log-maxage"]["value"], "7");
    assert_eq!(flags["audit-log-maxage"]["origin"], json!({"layer": "cluster", "file": "input", "line": line}));
    assert_eq!(flags["audit-log-maxage"]["overridden"][0]["value"], "30");
    assert_eq!(flags["secure-port"]["value"], "443");
    assert_eq!(flags["secure-port"]["origin"]["layer"], "engine");
    assert_eq!(flags["secure-port"]["overridden"][0]["value"], "6443");
    assert_eq!(flags["advertise-address"]["value"], Json::Null);
}

#[test]
fn only_masters_and_the_pools_of_acs_engine_beat_a_static_kubelet_flag() {
    let own = json!({"kubeletConfig": {"--address": "127.0.0.1", "--max-pods": "40"}});
    for (release, on_pool) in [("1.23", "0.0.0.0"), ("1.11", "127.0.0.1")] {
        let nodes = explained(&model(release, &[(MASTER, own.clone()), (POOL, own.clone())]));
        assert_eq!(kubelet(&nodes, "master-0", "/address"), "127.0.0.1");
        assert_eq!(kubelet(&nodes, "web-1", "/address"), on_pool);
        assert_eq!(nodes["web-0"]["kubelet"]["config"]["/maxPods"]["origin"]["layer"], "pool");
    }
}

#[test]
fn the_network_plugin_decides_the_defaults() {
    for (config, pods, allocates) in [(json!({}), 30, "false"), (json!({"networkPlugin": "kubenet"}), 110, "true")] {
        let nodes = explained(&model("1.23", &[(CLUSTER, config)]));
        assert_eq!(kubelet(&nodes, "web-0", "/maxPods"), pods);
        assert_eq!(nodes["master-0"]["kube-controller-manager"]["flags"]["allocate-node-cidrs"]["value"], allocates);
    }
}

#[test]
fn a_gate_goes_to_the_user_in_aks_engine_and_to_the_engine_in_acs_engine() {
    let config = json!({"controllerManagerConfig": {"--feature-gates": "LocalStorageCapacityIsolation=false"}});
    for (release, value) in [("1.23", "false"), ("1.12", "true")] {
        let nodes = explained(&model(release, &[(CLUSTER, config.clone())]));
        let gates = &nodes["master-0"]["kube-controller-manager"]["flags"]["feature-gates"]["value"];
        assert_eq!(gates["LocalStorageCapacityIsolation"], value);
    }
}

#[test]
fn a_pools_gates_replace_the_clusters() {
    let gates = |gates| json!({"kubeletConfig": {"--feature-gates": gates}});
    let text = model("1.23", &[(CLUSTER, gates("NodeSwap=true, MemoryQoS=true")), (POOL, gates("NodeSwap=false"))]);
    let nodes = explained(&text);
    for gate in ["/featureGates/MemoryQoS", "/featureGates/ExecProbeTimeout"] {
        assert_eq!([kubelet(&nodes, "master-0", gate), kubelet(&nodes, "web-0", gate)], [json!(true), Json::Null]);
    }
    assert_eq!(alarms(&text), ["warning engine-list-lost feature-gates"]);
}

#[test]
fn a_windows_pool_loses_its_reservations() {
    let windows = json!({"name": "win", "count": 1, "osType": "Windows",
        "kubernetesConfig": {"kubeletConfig": {"--windows-service": "true", "--resolv-conf": "c:\\dns"}}});
    let cluster = json!({"kubeletConfig": {"--system-reserved": "memory=1Gi"}});
    let text = model("1.23", &[(CLUSTER, cluster), ("/agentPoolProfiles/1", windows)]);
    let nodes = explained(&text);
    assert_eq!(["web-0", "win-0"].map(|node| kubelet(&nodes, node, "/systemReserved/memory")), ["1Gi", "2Gi"]);
    assert_eq!(alarms(&text), ["error engine-overrides resolv-conf", "warning engine-overrides system-reserved"]);
}

#[test]
fn property_names_match_in_any_case_and_repeated_objects_join() {
    let text = "\u{feff}{\r\n\t\"apiVersion\": \"vlabs\", \"PROPERTIES\": {\"MasterProfile\": {\"Count\": 1},\r\n\t\
        \"orchestratorprofile\": {\"KubernetesConfig\": {\"kubeletconfig\": {\"--max-pods\": \"7\"},\r\n\t\
        \"KubeletConfig\": {\"--event-qps\": \"9\"}}}}}";
    let nodes = explained(text);
    assert_eq!(["/maxPods", "/eventRecordQPS"].map(|field| kubelet(&nodes, "master-0", field)), [7, 9]);
    assert_eq!(alarms(text), [""; 0]);
}

#[test]
fn the_cloud_controller_manager_is_shown_and_reported_by_its_name() {
    let flags = json!({"--route-reconciliation-period": "1m", "--kube-api-qps": "50"});
    let config = |is_on| json!({"useCloudControllerManager": is_on, "cloudControllerManagerConfig": flags});
    let text = model("1.23", &[(CLUSTER, config(true))]);
    let nodes = &json_of("explain", &text, &["cloud-controller-manager"])["nodes"];
    let shown = &nodes["master-0"]["cloud-controller-manager"]["flags"];
    assert_eq!([&shown["route-reconciliation-period"]["value"], &shown["kube-api-qps"]["value"]], ["10s", "50"]);
    assert_eq!(nodes.as_object().unwrap().len(), 1);
    let table = run("explain", &text, &["cloud-controller-manager", "kube-api-qps"]).stdout;
    assert!(table.starts_with("cloud-controller-manager on master-0") && !table.contains("kubeconfig"), "{table}");
    assert_eq!(json_of("check", &text, &[])["findings"][0]["component"], "cloud-controller-manager");
    assert_eq!(alarms(&text), ["error engine-overrides route-reconciliation-period"]);
    assert_eq!(
        alarms(&model("1.23", &[(CLUSTER, config(false))])),
        ["error engine-ignores kube-api-qps", "error engine-ignores route-reconciliation-period"]
    );
}
