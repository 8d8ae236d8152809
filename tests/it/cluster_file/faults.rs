use super::cluster;
use crate::support::Folder;

/// Lines of a cluster file, and the findings that they draw.
const CASES: &[(&str, &[&str])] = &[
    ("component: {}", &["error unknown-field 1"]),
    ("components: {apiserver: {}}", &["error unknown-field 1"]),
    ("components:\n  kubelet:\n    max-pods: 3", &["error unknown-field 3"]),
    (
        "components:\n  kubelet:\n    config: {maxpods: 3}\n    flags: {v: loud}",
        &["error unknown-field 3", "error wrong-type 4"],
    ),
    ("components:\n  kubelet:\n    flags:\n      max-pods:\n      v: 2", &["error missing-value 4"]),
    ("components:\n  kubelet:\n    flags:\n      max-pods: 1\n      max-pods: 2", &["error duplicate-key 5"]),
    ("components:\n  kubelet:\n    flags:\n      max-pods: 1\n      --max_pods: 2", &["error duplicate-setting 5"]),
    ("components:\n  kubelet:\n    config: {maxPods: 1}\n    flags: {max-pods: 2}", &["error duplicate-setting 4"]),
    ("components: {etcd: {flags: {feature-gates: StopGRPCServiceOnDefrag=true}}}", &["warning etcd-gate-lost 1"]),
    ("components: {etcd: {flags: {feature-gates: {StopGRPCServiceOnDefrag: true}}}}", &[]),
    ("components: {kubelet: {flags: {max-pods: [1]}}}", &["error wrong-type 1"]),
    ("components: {kubelet: {flags: {node-labels: {a: 'b,c=d'}}}}", &["error wrong-type 1"]),
    ("components: {kubelet: {flags: {max-pod: {$unset: true}}}}", &["error invalid-operator 1"]),
    ("components: {kubelet: {flags: {kubeconfig: {$unset: true}}}}", &["error invalid-operator 1"]),
    ("components: {kubelet: {config: {maxPods: {$unset: false}}}}", &["error invalid-operator 1"]),
    ("components: {kubelet: {config: {maxPods: {$ad: [1]}}}}", &["error invalid-operator 1"]),
    ("components: {kubelet: {config: {tlsCipherSuites: {$add: [x]}}}}", &["error implicit-list 1"]),
    ("components: {kube-apiserver: {flags: {event-ttl: {$file: nodes.yaml}}}}", &["error invalid-operator 1"]),
    (
        "components: {kube-apiserver: {flags: {enable-admission-plugins: {$remove: [PodSecurity]}}}}",
        &["error not-in-list 1"],
    ),
    (
        "components: {kube-apiserver: {flags: {enable-admission-plugins: {$remove: [AlwaysPullImages]}}}}",
        &["warning not-in-list 1"],
    ),
    ("components: {kube-apiserver: {flags: {client-ca-file: {$file: gone.crt}}}}", &["error unreadable-file 1"]),
    ("components: {kube-apiserver: {flags: {service-cluster-ip-range: 10.32.0.0/16}}}", &["error owned-setting 1"]),
    ("components: {kube-apiserver: {flags: {service-cluster-ip-range: 10.96.0.0/12}}}", &[]),
    ("components: {kube-apiserver: {flags: {max-pods: 3}}}", &["error wrong-component 1"]),
    ("components: {etcd: {volumes: {name: a}}}", &["error wrong-type 1"]),
    (
        "cloudProvider: external\ncomponents: {kubelet: {flags: {cloud-provider: {$unset: true}}}}",
        &["error owned-setting 2"],
    ),
    (
        "network: {nodeLocalDNS: 169.254.20.10}\ncomponents: {kubelet: {flags: {cluster-dns: 1.1.1.1}}}",
        &["error owned-setting 2"],
    ),
    ("components: {kubelet: {flags: {cluster-dns: 10.96.0.53}}}", &[]),
    ("kubeadm: {cluster: {networking: {podSubnet: 10.0.0.0/8}}}", &["error owned-setting 1"]),
    ("kubeadm: {init: {certificateKey: abc}}", &["error owned-setting 1"]),
    ("kubeadm: {cluster: {imageRepo: example.com}}", &["error unknown-field 1"]),
    ("kubernetes: 1.30.3\nkubeadm: {cluster: {encryptionAlgorithm: RSA-4096}}", &["error invalid-setting 2"]),
    ("pools: {web: {components: {kube-proxy: {config: {mode: ipvs}}}}}", &["error wrong-layer 1"]),
    ("pools: {web: {components: {etcd: {}}}}", &["error wrong-layer 1"]),
    ("pools: {web: {featureGates: {}}}", &["error wrong-layer 1"]),
    ("pools: {web: {taints: [a=b], labels: {'a b': c}}}", &["error invalid-setting 1", "error invalid-setting 1"]),
    ("pools: {db: {nodes: {w1: {address: 192.0.2.31}}}}", &["error duplicate-setting 1"]),
    ("pools: {db: {nodes: {db1: {address: 192.0.2.21}}}}", &["error duplicate-setting 1"]),
    ("pools: {db: {nodes: {../db1: {address: 192.0.2.31}}}}", &["error invalid-setting 1"]),
    ("pools: {db: {components: {kubelet: {config: {maxPod: 1}}}}}", &["error unknown-field 1"]),
    (
        "ignore: {unreadable-file: x}\ncomponents: {kube-apiserver: {flags: {tracing-config-file: {$file: gone}}}}",
        &["error unreadable-file 2"],
    ),
    ("components: {kube-apiserver: {flags: {api-audiences: {$add: [vault]}}}}", &["error implicit-list 1"]),
    ("components: {kube-apiserver: {flags: {service-account-issuer: []}}}", &["error missing-setting 1"]),
    (
        "components: {kube-controller-manager: {flags: {service-cluster-ip-range: 10.1.0.0/16}}}",
        &["error owned-setting 1"],
    ),
    ("components: {kubelet: {config: {kind: KubeletConfig}}}", &["error owned-setting 1"]),
    ("components: {kubelet: {config: {kind: KubeletConfiguration}}}", &[]),
    ("components: {kubelet: {config: {providerID: !vault abc}}}", &["error invalid-setting 1"]),
    ("components: {kubelet: {config: {cgroupsPerQOS: false, enforceNodeAllocatable: []}}}", &[]),
    ("components: {kubelet: {flags: {hostname-override: w1}}}", &["error owned-setting 1"]),
    ("pools: {web: {nodes: {w1: {components: {kubelet: {flags: {hostname-override: w1}}}}}}}", &[]),
    ("pools: {web: {nodes: {w11: {$unset: true}}}}", &["warning not-in-list 1"]),
    ("labels: {zone: a}\npools: {web: {labels: {Zone: {$unset: true}}}}", &["warning not-in-list 2"]),
    ("pools: {web: {kubeadm: {join: {skipPhases: [nonsense]}}}}", &["error kubeadm-refuses 1"]),
    ("pools: {web: {nodes: {w1: {address: [192.0.2.21, '2001:db8::21']}}}}", &["warning missing-value 1"]),
    ("cloudProvider: external\npools: {web: {components: {kubelet: {flags: {$replace: {v: 2}}}}}}", &[]),
    (
        "components:\n  etcd:\n    env: {A: 1}\n    patches: [{spec: {containers: [{name: etcd, env: [{name: A, value: b}]}]}}]",
        &["error duplicate-setting 3"],
    ),
    ("files: [{from: nodes.yaml, to: /etc/kubernetes/manifests/etcd.yaml.bak}]", &["error invalid-setting 1"]),
    ("files: [{from: nodes.yaml, to: /etc/x}, {from: nodes.yaml, to: /etc/x/y}]", &["error duplicate-setting 1"]),
    ("kubernetes: 1.33.4\ncomponents: {kube-scheduler: {flags: {bind-address: ''}}}", &["error invalid-value 2"]),
    (
        "network: {podSubnet: 10.244.0.0/16}\ncomponents: {kube-controller-manager: {flags: {node-cidr-mask-size: 12}}}",
        &["error invalid-subnet 2"],
    ),
    ("ssh: {host: -oProxyCommand=x}", &["error invalid-setting 1"]),
    ("files: [{from: nodes.yaml, to: /etc/../x}]", &["error invalid-setting 1"]),
    ("featureGates: {MemoryQos: true}", &["error unknown-gate 1"]),
    ("presets: [graceful-restart]", &["error invalid-setting 1"]),
    ("kubernetes: 1.30", &["warning invalid-setting 1"]),
    ("endpoint: {$unset: true}", &["error missing-value 4"]),
    ("ignore: {missing-address: made later}\npools: {db: {nodes: {db1: {}}}}", &[]),
    (
        "pools:\n  db:\n    nodes:\n      # burgee: ignore[missing-address]\n      db1: {}\n      db2: {}",
        &["warning missing-address 6"],
    ),
    ("pools: {db: {nodes: {db1: {}}}} # burgee: ignore[unknown-flag, missing-address]", &[]),
];

#[test]
fn each_fault_is_reported_once_at_its_line() {
    let wrong = CASES.iter().map(|(lines, meant)| (lines, meant, cluster(lines).findings("cluster.yaml")));
    let wrong: Vec<_> = wrong.filter(|(_, meant, found)| found != *meant).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_finding_shows_its_line_and_what_to_write() {
    let ran = cluster(
        "components:\n  kubelet:\n    flags: {max-pods: 30}\n    config: {maxPods: 60}\nrollout: {drian: auto}",
    )
    .run("check cluster.yaml");
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn a_file_that_extends_itself_is_refused() {
    let folder = cluster("").with("nodes.yaml", "extends: [./cluster.yaml]");
    assert_eq!(folder.findings("cluster.yaml"), ["error extends-loop 1"]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let folder = cluster(
        "components:\n  kubelet: {config: &pods {maxPods: 7}}\npools: {web: {components: {kubelet: {config: {<<: *pods}}}}}",
    );
    let (clean, text) = (folder.json("explain cluster.yaml"), folder.read("cluster.yaml"));
    let saved = format!("\u{feff}{}---\n# nothing more\n", text).replace('\n', "\r\n");
    assert_eq!(folder.with("cluster.yaml", saved).json("explain cluster.yaml"), clean);
}

#[test]
fn unreadable_input_names_its_cause() {
    let folder = Folder::new().with("latin1.yaml", b"a: 1\nb: caf\xe9\n").with("empty.yaml", "");
    assert_eq!(folder.findings("latin1.yaml"), ["error malformed 2"]);
    assert_eq!(folder.findings("empty.yaml"), ["error unknown-input 1"]);
    let shown = folder.run("check empty.yaml").stdout;
    assert!(shown.contains("empty.yaml:1:1") && !shown.contains('^'), "a blank line is quoted in {shown}");
    let missing = folder.run("check missing.yaml");
    assert_eq!((missing.status, missing.stderr.contains("cannot read missing.yaml")), (2, true));
}

#[test]
fn an_unknown_input_is_told_every_kind() {
    let said = Folder::new().with("other.yaml", "a: 1\n").run("check other.yaml").stdout;
    let kinds = "this is not a cloud-init file, a Cluster API file, a cluster file, a kind file, a kubeadm file, a Kubespray inventory or an aks-engine model";
    assert!(said.contains(kinds), "{said}");
}

#[test]
fn text_cannot_steer_the_terminal() {
    let folder =
        cluster("components: {kube-controller-manager: {flags: {cluster-name: \"a\\e[2J\\nb\", \"x\\e]0;\": 1}}}");
    for command in ["check", "explain"] {
        let output = crate::support::burgee(&folder.path(""))
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .args([command, "cluster.yaml"])
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("\\u{1b}]0;") && !text.contains("\x1b[2J") && !text.contains("\x1b]"), "{text}");
    }
}

#[test]
fn a_newcomers_mistake_gets_the_right_spelling() {
    for (lines, hint) in [
        ("pools: {web: {nodes: {w3: 192.0.2.23}}}", "write `w3: {address: 192.0.2.23}`"),
        ("components: {kube-apiserver: {flags: [--v=2]}}", "write each flag as `NAME: VALUE`"),
        ("components: {kube-apiserver: {extraArgs: {v: 2}}}", "kubeadm's `extraArgs` is `flags` here"),
    ] {
        let said = cluster(lines).run("check cluster.yaml").stdout;
        assert!(said.contains(hint), "{said}");
    }
}
