use super::*;

#[test]
fn the_engines_own_values_raise_no_alarm_in_any_release() {
    let windows = json!({"name": "win", "count": 1, "osType": "Windows"});
    for minor in [6, 10, 13, 14, 18, 20, 23, 24, 34] {
        let text = model(&format!("1.{minor}"), &[("/agentPoolProfiles/1", windows.clone())]);
        assert_eq!(alarms(&text), [""; 0], "1.{minor}");
    }
}

#[test]
fn each_fault_in_a_kubernetes_config_is_reported() {
    let cases = [
        ("1.24", json!({"kubeletConfig": {"--cni-bin-dir": "/opt"}}), "error engine-deletes cni-bin-dir"),
        ("1.23", json!({"apiServerConfig": {"--admission-control": "A"}}), "error engine-deletes admission-control"),
        ("1.23", json!({"schedulerConfig": {"--feature-gates": "NodeSwap"}}), "error engine-deletes feature-gates"),
        ("1.23", json!({"kubeletConfig": {"--cluster-dns": "10.0.0.3"}}), "error engine-overrides cluster-dns"),
        ("1.23", json!({"gcHighThreshold": 90}), "error engine-ignores image-gc-high-threshold"),
        ("1.23", json!({"maxPods": 20}), "error engine-ignores max-pods"),
        ("1.8", json!({"maxPods": 20}), "warning engine-ignores max-pods"),
        ("1.23", json!({"ctrlMgrPodEvictionTimeout": "1m"}), "error deprecated-property pod-eviction-timeout"),
        ("1.7", json!({"ctrlMgrPodEvictionTimeout": "1m"}), "warning deprecated-property pod-eviction-timeout"),
        ("1.23", json!({"enablePodSecurityPolicy": true}), "warning deprecated-property enablePodSecurityPolicy"),
        ("1.23", json!({"kubeletConfig": {"max-pods": "9"}}), "error missing-dashes max-pods"),
        ("1.23", json!({"kubeletConfig": {"--max-pods": 9}}), "error engine-refuses max-pods"),
        ("1.23", json!({"enableRbac": "false"}), "error engine-refuses enableRbac"),
        ("1.23", json!({"kubletConfig": {}}), "error engine-refuses kubletConfig"),
        ("1.23", json!({"kubeletConfig": {"--node-labels": "a=b, c=d"}}), "error split-kubelet-arg node-labels"),
        ("1.23", json!({"kubeletConfig": {"--max-pod": "9"}}), "error unknown-flag max-pod"),
        ("1.9", json!({"kubeletConfig": {"--max-pod": "9"}}), "warning unknown-flag max-pod"),
        ("1.9", json!({"kubeletConfig": {"--max-pods": "many"}}), "error invalid-value max-pods"),
    ];
    for (release, config, alarm) in cases {
        assert_eq!(alarms(&model(release, &[(CLUSTER, config)])), [alarm]);
    }
}

#[test]
fn a_value_that_the_engine_would_set_anyway_is_no_fault() {
    let config = json!({"gchighthreshold": 85, "apiServerConfig": {"--advertise-address": "<advertiseAddr>"},
        "cloudControllerManagerConfig": {"--leader-elect": "true", "--route-reconciliation-period": "10s"}});
    assert_eq!(alarms(&model("1.23", &[(CLUSTER, config)])), [""; 0]);
}

#[test]
fn other_maps_than_the_kubelets_do_nothing_on_a_profile() {
    let text = model(
        "1.23",
        &[
            (MASTER, json!({"apiServerConfig": {"--event-ttl": "2h"}})),
            (POOL, json!({"schedulerConfig": {"--v": "4"}})),
        ],
    );
    assert_eq!(alarms(&text), ["error engine-ignores event-ttl", "error engine-ignores v"]);
    assert_eq!(explained(&text)["master-0"]["kube-apiserver"]["flags"]["event-ttl"]["origin"]["layer"], "default");
}

#[test]
fn a_model_that_fits_both_engines_is_told_where_they_differ() {
    let config = json!({"apiServerConfig": {"--v": "3", "--secure-port": "1"},
        "kubeletConfig": {"--v": "4", "--feature-gates": "MountPropagation=true"}});
    let text = model("", &[(CLUSTER, config)]);
    let doubts = ["warning ambiguous-engine v", "warning ambiguous-engine v", "warning unknown-gate MountPropagation"];
    assert_eq!(alarms(&text), [&["error engine-overrides secure-port"], &doubts[..]].concat());
    assert!(!run("check", &text, &["--kubernetes", "1.24"]).stdout.contains("ambiguous-engine"));
}

#[test]
fn a_release_before_the_catalog_gets_one_note_and_no_alarm_for_its_own_names() {
    let flags = json!({"--cadvisor-port": "4194", "--feature-gates": "MountPropagation=true"});
    let report = json_of("check", &model("1.10", &[(CLUSTER, json!({"kubeletConfig": flags}))]), &[]);
    let codes: Vec<&Json> = report["findings"].as_array().unwrap().iter().map(|it| &it["code"]).collect();
    assert_eq!(codes, ["nearest-catalog"]);
}

#[test]
fn a_broken_model_gets_an_error_and_a_pool_is_called_one() {
    let pool = run("check", r#"{"name": "extra", "count": 1, "vmSize": "Standard_D2_v3"}"#, &[]);
    assert!(pool.status == Some(1) && pool.stdout.contains("one agent pool"), "{}", pool.stdout);
    let edits = [
        ("/masterProfile", Json::Null),
        ("/masterProfile/count", json!(4_000_000_000_u64)),
        ("/agentPoolProfiles", json!({"name": "web"})),
        ("/agentPoolProfiles/1", json!({"name": "web", "count": 1})),
        ("/orchestratorProfile/orchestratorType", json!("Swarm")),
        ("/orchestratorProfile/orchestratorRelease", json!("latest")),
        (CLUSTER, json!({"kubeletConfig": ["--v=2"]})),
    ];
    let with_comma = model("1.23", &[]).replace("\"shop\"", "\"shop\",");
    for text in edits.into_iter().map(|edit| model("1.23", &[edit])).chain([with_comma]) {
        assert_eq!(run("check", &text, &[]).status, Some(1), "{text}");
    }
}

#[test]
fn no_credential_is_shown_or_imported_even_from_one_line() {
    // Each credential stands next to something that draws a finding, since a long line is cut down to that part.
    let text = r#"{"apiVersion":"vlabs","properties":{"masterProfile":{"count":1},
        "servicePrincipalProfile":{"clientId":"HUSH1","secret" : "HUSH \"2"},"x1":1,
        "certificateProfile":{"etcdPeerPrivateKeys":["HUSH3","HUSH4"],"caCertificate":"HUSH5"},"x2":1,
        "windowsProfile":{"adminPassword":"HUSH6"},"x3":1,"linuxProfile":{"ssh":{"publicKeys":[{"keyData":"HUSH7"}]}},
        "extensionProfiles":[{"extensionParameters":"HUSH8"}],"x4":1,
        "orchestratorProfile":{"kubernetesConfig":{"etcdEncryptionKey":"HUSH9","maxPods":20,"etcdEncryptonKey":"HUSH"}}}}"#;
    for text in [text.to_owned(), text.replace("\n        ", "")] {
        for (command, args) in
            [("check", &[][..]), ("check", &["--format", "json"]), ("explain", &[]), ("import", &["-o", "-"])]
        {
            let Ran { stdout, stderr, .. } = run(command, &text, args);
            let output = stdout + &stderr;
            assert!(output.contains("maxPods") && !output.contains("HUSH"), "{output}");
        }
    }
}
