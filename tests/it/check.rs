//! What the rules do for every input. `xtask` holds each single rule to recorded runs of the real programs.

mod cloud_init;
mod folders;
mod hints;
mod templates;

use std::fs;

use burgee::catalog::{Catalogs, Component, Topic};
use serde_json::{Value as Json, json};

use crate::support::{Folder, ROOT};

fn kubeadm(version: &str, rest: &str) -> String {
    let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
    let api = match minor {
        ..22 => "v1beta2",
        22..31 => "v1beta3",
        _ => "v1beta4",
    };
    format!("apiVersion: kubeadm.k8s.io/{api}\nkind: ClusterConfiguration\nkubernetesVersion: v{version}\n{rest}\n")
}

/// The fields start on line 7.
fn kubelet(fields: &str) -> String {
    kubeadm("1.34.3", &format!("---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{fields}"))
}

/// The rest starts on line 6.
fn cluster(version: &str, rest: &str) -> String {
    let nodes = "controlPlane: {nodes: {cp1: {address: 192.0.2.11}, cp2: {address: 192.0.2.12}}}";
    format!(
        "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: {version}\n{nodes}\n{rest}\nendpoint: a.example.com\n"
    )
}

fn brief(text: &str) -> Vec<String> {
    Folder::new().with("in.yaml", text).findings("in.yaml")
}

fn full(text: &str) -> Vec<Json> {
    Folder::new().with("in.yaml", text).json("check in.yaml")["findings"].as_array().unwrap().clone()
}

#[test]
fn defaults_draw_nothing_in_any_minor() {
    for minor in Catalogs::embedded().minors(Component::ApiServer.into()) {
        let findings = brief(&kubeadm(&format!("{minor}.0"), "networking: {podSubnet: 10.244.0.0/16}"));
        assert_eq!(findings, [""; 0], "in {minor}");
    }
}

#[test]
fn one_fault_on_many_nodes_is_one_finding_that_names_them() {
    let pools = "pools: {a: {nodes: {a1: {address: 192.0.2.21}}}, \
                 b: {components: {kubelet: {config: {oomScoreAdj: 0}}}, nodes: {b1: {address: 192.0.2.31}}}}";
    let mut findings =
        full(&cluster("1.34.3", &format!("components: {{kubelet: {{config: {{oomScoreAdj: 2000}}}}}}\n{pools}")));
    findings.retain(|finding| finding["severity"] == "error");
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    let seen = json!([finding["code"], finding["line"], finding["component"], finding["nodes"]]);
    assert_eq!(seen, json!(["out-of-range", 6, "kubelet", ["cp1", "cp2", "a1"]]));
}

#[test]
fn hints_speak_the_language_of_the_input() {
    let help = |text: String| full(&text)[0]["help"].clone();
    let in_kubeadm = kubeadm("1.30.3", "scheduler: {extraArgs: {event-ttl: 1h}}");
    assert_eq!(help(in_kubeadm), "move it to `apiServer.extraArgs`");
    let in_cluster_file = cluster("1.30.3", "components: {kube-scheduler: {flags: {event-ttl: 1h}}}");
    assert_eq!(help(in_cluster_file), "move it to `kube-apiserver.flags`");
}

#[test]
fn past_the_catalog_only_what_is_surely_gone_is_an_error() {
    let args = "controllerManager:\n  extraArgs:\n  - {name: brand-new, value: a}\n  \
                - {name: feature-gates, value: BrandNew=true}\n  - {name: pod-eviction-timeout, value: 1m}";
    let expected =
        ["note nearest-catalog 3", "warning unknown-flag 6", "warning unknown-gate 7", "error removed-flag 8"];
    assert_eq!(brief(&kubeadm("1.60.0", args)), expected);
}

#[test]
fn a_finding_points_at_the_written_side_of_a_pair() {
    assert_eq!(brief(&kubelet("imageGCHighThresholdPercent: 70")), ["error out-of-range 7"]);
    let disabled = kubeadm("1.30.3", "apiServer:\n  extraArgs:\n    disable-admission-plugins: NodeRestriction");
    assert_eq!(brief(&disabled), ["error conflicting-settings 6"]);
}

#[test]
fn an_item_is_reported_on_its_own_line() {
    let gates = "components:\n  kube-apiserver:\n    flags:\n      feature-gates:\n        NoSuchGate: true\n        \
                 MemoryQoS: true\n      enable-admission-plugins:\n        $add:\n        - AlwaysPullImages\n        - Nope";
    assert_eq!(brief(&cluster("1.34.3", gates)), ["error unknown-gate 10", "error unknown-plugin 15"]);
}

#[test]
fn a_value_that_is_set_when_the_pod_starts_is_not_judged() {
    let with = |variable: &str| {
        let section =
            format!("apiServer:\n  extraArgs: [{{name: event-ttl, value: $(TTL)}}]\n  extraEnvs: [{variable}]");
        brief(&kubeadm("1.34.3", &section))
    };
    assert_eq!(with("{name: TTL, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"), [""; 0]);
    assert_eq!(with("{name: TTL, value: soon}"), ["error invalid-value 5"]);
}

#[test]
fn a_repeated_flag_names_the_value_that_runs() {
    let args = "apiServer:\n  extraArgs:\n  - {name: event-ttl, value: 50s}\n  - {name: event-ttl, value: 120s}";
    let message = |version| full(&kubeadm(version, args))[0]["message"].as_str().unwrap().to_owned();
    assert!(message("1.34.3").ends_with("runs with `50s`, not `120s`"));
    assert!(message("1.34.4").ends_with("runs with `120s`, not `50s`"));
}

#[test]
fn a_secret_flag_is_not_quoted() {
    let args = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n  \
                - {name: storage-driver-password, value: hunter2}\n  - {name: storage-driver-password, value: hunter3}";
    let findings = Json::from(full(&kubeadm("1.34.3", args))).to_string();
    assert!(findings.contains("duplicate-flag") && !findings.contains("hunter"), "{findings}");
}

#[test]
fn the_zeros_of_a_printed_config_are_one_note() {
    let zeros = "syncFrequency: 0s\nfileCheckFrequency: 0s\nhttpCheckFrequency: 0s\nimageMinimumGCAge: 0s\nvolumeStatsAggPeriod: 0s";
    assert_eq!(brief(&kubelet(zeros)), ["note zero-becomes-default 7"]);
    assert_eq!(
        brief(&kubelet("syncFrequency: 0s\nreadOnlyPort: 0\nhealthzPort: 0")),
        ["warning zero-becomes-default 7"]
    );
}

#[test]
fn a_proxy_must_spare_the_services() {
    let with = |more: &str| {
        let variables = format!("apiServer:\n  extraEnvs:\n  - {{name: https_proxy, value: 'http://a:1'}}\n{more}");
        brief(&kubeadm("1.34.3", &variables))
    };
    assert_eq!(with(""), ["warning proxy-catches-cluster 6"]);
    assert_eq!(with("  - {name: NO_PROXY, value: localhost}"), ["warning proxy-catches-cluster 7"]);
    assert_eq!(with("  - {name: NO_PROXY, value: 'localhost, .svc'}"), [""; 0]);
}

#[test]
fn the_kubelets_resource_settings_are_checked() {
    for (fault, near_miss) in [
        ("kubeReserved: {memory: 512MB}", "kubeReserved: {memory: 512M}"),
        ("systemReserved: {storage: 1Gi}", "systemReserved: {ephemeral-storage: 1Gi}"),
        ("evictionMinimumReclaim: {nodefs.availible: 1Gi}", "evictionMinimumReclaim: {nodefs.available: 5%}"),
        (
            "evictionSoft: {memory.available: 1Gi}",
            "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.available: 1m}",
        ),
        ("cpuManagerPolicy: static", "cpuManagerPolicy: static\nkubeReserved: {cpu: 500m}"),
        ("memoryManagerPolicy: none", "memoryManagerPolicy: None"),
        ("containerLogMaxSize: 50MB", "containerLogMaxSize: 50Mi"),
    ] {
        assert_eq!(brief(&kubelet(fault)), ["error kubelet-resources 7"], "{fault}");
        assert_eq!(brief(&kubelet(near_miss)), [""; 0], "{near_miss}");
    }
}

/// A row about a mistyped name would never fire.
#[test]
fn every_name_in_a_rule_is_in_the_catalog() {
    let catalogs = Catalogs::embedded();
    let of = |component: Component| {
        catalogs
            .minors(component.into())
            .into_iter()
            .map(move |minor| catalogs.component(component, minor.first_release()))
    };
    let all: Vec<_> = Component::ALL.into_iter().flat_map(of).collect();
    let is_known = |name: &str| {
        let field = name
            .split("/args/")
            .next()
            .unwrap_or_default()
            .trim_end_matches(|c: char| name.contains("/args/") && c != '/');
        all.iter().any(|facts| {
            facts.flag(name).is_some()
                || facts.knows(Topic::Gate, name)
                || name.starts_with('/') && facts.field(field).is_some()
        })
    };
    let names = fancy_regex::Regex::new(
        r#"\b(?:row|On|Off|Given|Is|IsNot|Over|Gate|subject\.value|subject\.pairs)\(\s*"([^"]+)""#,
    )
    .unwrap();
    let mut seen = 0;
    for file in fs::read_dir(format!("{ROOT}/src/check/rules")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for name in
            names.captures_iter(&text).flat_map(|found| found.unwrap().get(1).unwrap().as_str().split_whitespace())
        {
            assert!(is_known(name), "no catalog has `{name}`");
            seen += 1;
        }
    }
    assert!(seen > 300, "the pattern found only {seen} names");
}

#[test]
fn faults_across_settings_are_told_from_their_near_misses() {
    let args = |section: &str, flags: &str| {
        let pair = |flag: &str| flag.split_once('=').map(|(name, value)| json!({"name": name, "value": value}));
        format!("{section}: {{extraArgs: {}}}", Json::from_iter(flags.split(' ').filter_map(pair)))
    };
    let etcd = |flags| format!("etcd: {{{}}}", args("local", flags));
    let variable = |name| format!("etcd: {{local: {{extraEnvs: [{{name: {name}, value: '5000'}}]}}}}");
    let volume = |kind| {
        let volume = format!("{{name: a, hostPath: /srv/a, mountPath: /srv/a, pathType: {kind}}}");
        format!("apiServer: {{extraArgs: [{{name: client-ca-file, value: /srv/a}}], extraVolumes: [{volume}]}}")
    };
    let node = |flags| {
        let registration = args("nodeRegistration", flags).replace("extraArgs", "kubeletExtraArgs");
        format!("---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n{registration}")
    };
    let subnets = "networking: {serviceSubnet: 10.200.0.0/16, podSubnet: 10.244.0.0/16}";
    for (fault, expected, near_miss) in [
        (variable("ETCD_SNAPSHOT_COUNT"), "error conflicting-settings 4", variable("ETCD_ELECTION_TIMEOUT")),
        (
            etcd("listen-client-urls=https://192.0.2.10:2379"),
            "error conflicting-settings 4",
            etcd("listen-client-urls=https://0.0.0.0:2379"),
        ),
        (
            etcd("advertise-client-urls=https://127.0.0.1:12379"),
            "error conflicting-settings 4",
            etcd("advertise-client-urls=https://127.0.0.1:12379 listen-client-urls=https://127.0.0.1:12379"),
        ),
        (
            args("controllerManager", "controllers=*,-ttl"),
            "warning controller-default-lost 4",
            args("controllerManager", "controllers=*,bootstrap-signer-controller,-tokencleaner"),
        ),
        (volume("DirectoryOrCreate"), "error file-not-mounted 4", volume("File")),
        (node("node-ip=192.0.2.10,192.0.2.11"), "error invalid-format 7", node("node-ip=192.0.2.10,2001:db8::1")),
        (
            args("apiServer", "service-cluster-ip-range=10.200.0.0/16"),
            "warning networking-mismatch 4",
            format!("{subnets}\n{}", args("apiServer", "service-cluster-ip-range=10.200.0.0/16")),
        ),
        (
            format!("{subnets}\n{}", args("controllerManager", "cluster-cidr=10.245.0.0/16")),
            "warning networking-mismatch 5",
            args("controllerManager", "cluster-cidr=10.245.0.0/16"),
        ),
    ] {
        assert_eq!(brief(&kubeadm("1.34.3", &fault)), [expected], "{fault}");
        assert_eq!(brief(&kubeadm("1.34.3", &near_miss)), [""; 0], "{near_miss}");
    }
    assert_eq!(brief(&kubelet("staticPodPath: /etc/kubelet.d")), ["warning static-pod-path 7"]);
    assert_eq!(brief(&kubelet("staticPodPath: /etc/kubernetes/manifests/")), [""; 0]);
}

#[test]
fn no_command_shows_what_looks_like_a_secret() {
    let section = "apiServer:\n  extraArgs:\n  - {name: oidc-client-secret, value: hunter2}\n  extraEnvs:\n  \
                   - {name: HTTPS_PROXY, value: 'me:hunter2@proxy:3128'}\n  - name: API_TOKEN\n    valeu: hunter2";
    let folder = Folder::new().with("in.yaml", kubeadm("1.34.3", section));
    for command in ["check in.yaml", "explain in.yaml", "import in.yaml -o -"] {
        let ran = folder.run(command);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("oidc-client-secret") && !said.contains("hunter2"), "{command}: {said}");
    }
}

#[test]
fn a_cgroup_driver_is_not_shown_as_final_where_the_runtime_is_asked() {
    let written = "components: {kubelet: {config: {cgroupDriver: cgroupfs}}}";
    let gate = |on| format!("{written}\nfeatureGates: {{KubeletCgroupDriverFromCRI: {on}}}");
    for (version, rest, is_asked) in [
        ("1.30.3", written.to_owned(), false),
        ("1.30.3", gate(true), true),
        ("1.33.4", gate(false), false),
        ("1.31.4", written.to_owned(), true),
    ] {
        let folder = Folder::new().with("in.yaml", cluster(version, &rest));
        assert_eq!(folder.findings("in.yaml").contains(&"note ignored-setting 6".into()), is_asked, "{version} {rest}");
        let table = folder.run("explain in.yaml kubelet cgroupDriver").stdout;
        assert_eq!(table.contains("the runtime reports its own"), is_asked, "{table}");
    }
    let unwritten = Folder::new().with("in.yaml", cluster("1.34.3", ""));
    let shown = &unwritten.json("explain in.yaml kubelet")["nodes"]["cp1"]["kubelet"]["config"]["/cgroupDriver"];
    assert!(shown["value"] == "systemd" && shown["unless"].is_string() && unwritten.findings("in.yaml").is_empty());
}
