use super::*;

/// The new file, which must check without error, and what `import` said.
fn import(text: &str, args: &[&str]) -> (String, String) {
    let ran = run("import", text, &[args, &["-o", "-"]].concat());
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    assert_eq!(run("check", &ran.stdout, &[]).status, Some(0), "{}", ran.stdout);
    (ran.stdout, ran.stderr)
}

fn without_comments(file: &str) -> String {
    file.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
}

#[test]
fn profiles_become_pools_with_only_what_was_written() {
    let cluster = json!({"gcHighThreshold": 90, "serviceCidr": "10.8.0.0/16", "kubeProxyMode": "ipvs",
        "kubeletConfig": {"--max-pods": "50", "--cloud-config": "/etc/azure.json"},
        "controllerManagerConfig": {"--v": "4"}});
    let pool = json!({"kubeletConfig": {"--max-pods": "20", "--register-with-taints": "web=only:NoSchedule"}});
    let edits = [
        (CLUSTER, cluster),
        (POOL, pool),
        ("/masterProfile/count", json!(3)),
        ("/agentPoolProfiles/0/customNodeLabels", json!({"tier": "web"})),
        ("/agentPoolProfiles/0/vmSize", json!("Standard_D2_v3")),
        ("/agentPoolProfiles/1", json!({"name": "win", "count": 1, "osType": "Windows"})),
    ];
    let (file, said) = import(&model("1.24", &edits), &[]);
    insta::assert_snapshot!(without_comments(&file));
    for told in ["intent-carried", "the Windows pool `win`", "`cloud-config` of kubelet", "`vmSize`"] {
        assert!(said.contains(told), "{told}: {said}");
    }
}

#[test]
fn an_old_release_is_raised_and_loses_the_names_that_went() {
    let cluster = json!({"nodeStatusUpdateFrequency": "20s",
        "kubeletConfig": {"--cadvisor-port": "4194", "--feature-gates": "MountPropagation=true,CPUManager=false"},
        "controllerManagerConfig": {"--pod-eviction-timeout": "1m"},
        "apiServerConfig": {"--admission-control": "Initializers,AlwaysPullImages"}});
    let text = model("1.10", &[(CLUSTER, cluster)]);
    let (file, said) = import(&text, &[]);
    let file = without_comments(&file);
    for kept in
        ["kubernetes: 1.18.20", "nodeStatusUpdateFrequency: 20s", "CPUManager", "AlwaysPullImages", "pod-eviction"]
    {
        assert!(file.contains(kept), "{kept}: {file}");
    }
    for gone in ["1.10.13", "cadvisor-port", "MountPropagation", "Initializers"] {
        assert!(!file.contains(gone) && said.contains(gone), "{gone}: {file}{said}");
    }
    let (file, said) = import(&text, &["--kubernetes", "1.34.3"]);
    assert!(!without_comments(&file).contains("pod-eviction-timeout") && said.contains("removed in 1.27"), "{said}");
}

#[test]
fn the_values_that_the_engine_saved_in_a_model_stay_behind() {
    let flags = json!({"--advertise-address": "<advertiseAddr>", "--secure-port": "443", "--audit-log-maxage": "30",
        "--event-ttl": "2h"});
    let file = without_comments(&import(&model("1.23", &[(CLUSTER, json!({"apiServerConfig": flags}))]), &[]).0);
    assert!(file.contains("event-ttl") && !file.contains("443") && !file.contains("audit"), "{file}");
}
