//! Cluster API's objects. In the texts here, `;` parts the lines.

mod classes;
mod files;

use serde_json::json;

use crate::support::Folder;

/// The lines of `kubeadmConfigSpec` start on line 7, and are given without their indentation.
fn control_plane(api: &str, version: &str, config: &str) -> String {
    format!(
        "apiVersion: controlplane.cluster.x-k8s.io/{api};kind: KubeadmControlPlane;metadata: {{name: cp}};spec:;  \
         version: {version};  kubeadmConfigSpec:;    {}",
        config.replace(';', ";    ")
    )
}

/// Six lines, with the `---` above them.
fn cluster(name: &str, network: &str) -> String {
    format!(
        ";---;apiVersion: cluster.x-k8s.io/v1beta2;kind: Cluster;metadata: {{name: {name}}};spec:;  \
         {{controlPlaneRef: {{kind: KubeadmControlPlane, name: {name}}}, clusterNetwork: {{{network}}}}}"
    )
}

fn folder(text: &str) -> Folder {
    Folder::new().with("capi.yaml", text.replace(';', "\n") + "\n")
}

fn assert_faults(rows: &[(String, &str)]) {
    let faults = |text: &str| {
        let mut found = folder(text).findings("capi.yaml");
        found.retain(|finding| !finding.starts_with("note"));
        found.join(", ")
    };
    let judged = rows.iter().map(|(text, expected)| (text, *expected, faults(text)));
    let wrong: Vec<_> = judged.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn old(config: &str) -> String {
    control_plane("v1beta1", "v1.33.4", config)
}

fn new(config: &str) -> String {
    control_plane("v1beta2", "v1.33.4", config)
}

#[test]
fn each_api_version_has_its_own_fields() {
    let as_map = "clusterConfiguration:;  apiServer:;    extraArgs: {event-ttl: 2h}";
    let as_list = "clusterConfiguration:;  apiServer:;    extraArgs:;    - {name: event-ttl, value: 2h}";
    assert_faults(&[
        (old(as_map), ""),
        (new(as_list), ""),
        (new(as_map), "error wrong-type 9"),
        (old(as_list), "error wrong-type 9"),
        (new(&format!("{as_list};    - {{name: event-ttl, value: 3h}}")), "error cluster-api-refuses 11"),
        (old("clusterConfiguration:;  networking: {podSubnet: 10.244.0.0/16}"), ""),
        (new("clusterConfiguration:;  networking: {podSubnet: 10.244.0.0/16}"), "error unknown-field 8"),
        (old("apiServer: {certSANs: [a]}"), "error unknown-field 7"),
        (old("preKubeadmCommands: []"), ""),
        (new("preKubeadmCommands: []"), "error cluster-api-refuses 7"),
        (old("clusterConfiguration:;  apiServer: {extraArgs: {profiling: false}}"), "error wrong-type 8"),
    ]);
}

#[test]
fn one_mistake_is_one_finding() {
    let audit = "preKubeadmCommands: [fetch /logs/policy.yaml];clusterConfiguration:;  apiServer:;    \
                 extraArgs: {audit-log-path: /logs/audit.log, audit-policy-file: /logs/policy.yaml}";
    let volumes = "extraVolumes: [{name: logs, hostPath: /logs, mountPath: /logs}]";
    let flag = |name: &str| format!("{{nodeRegistration: {{kubeletExtraArgs: {{{name}: external}} }} }}");
    assert_faults(&[
        (old(&format!("{audit};    {volumes}")), ""),
        (old(&format!("{audit};  {volumes}")), "error unknown-field 11"),
        (old("clusterConfiguration:;  apiServer:;    extraArgs:;    - event-ttl: 2h"), "error wrong-type 9"),
        (
            old(&format!("initConfiguration: {};joinConfiguration: {}", flag("cloud-provder"), flag("cloud-provider"))),
            "error unknown-flag 7",
        ),
    ]);
    let found = folder(&old("file: [{path: /a, content: a}]")).json("check capi.yaml");
    assert_eq!(found["findings"][0]["help"], "did you mean `files`?");
}

#[test]
fn the_objects_beside_a_configuration_must_fit_it() {
    // The reference is on line 22, and the version on line 23.
    let with = |name: &str, version: &str| {
        old("verbosity: 1")
            + ";---;apiVersion: bootstrap.cluster.x-k8s.io/v1beta1;kind: KubeadmConfigTemplate;\
               metadata: {name: workers};---;apiVersion: cluster.x-k8s.io/v1beta1;kind: MachineDeployment;\
               metadata: {name: md};spec:;  template:;    spec:;      bootstrap:;        configRef:;          \
               kind: KubeadmConfigTemplate"
            + &format!(";          name: {name};      version: {version}")
    };
    let network = old("verbosity: 1") + &cluster("cp", "pods: {cidrBlocks: [10.244.0.0/16]}");
    assert_faults(&[
        (with("workers", "v1.33.4"), ""),
        (with("elsewhere", "v1.33.4"), ""),
        (with("worker", "v1.33.4"), "warning cluster-api-refuses 22"),
        (with("worker${S}", "v1.33.4"), ""),
        (with("workers", "v1.32.4"), ""),
        (with("workers", "v1.34.3"), "warning cluster-api-refuses 23"),
        (with("workers", "v1.33"), "error cluster-api-refuses 23"),
        (network.replace("clusterNetwork", "clusterNetworks"), "error unknown-field 13"),
        (network, ""),
    ]);
}

#[test]
fn what_the_webhooks_refuse_is_reported() {
    let timeout = "timeouts: {controlPlaneComponentHealthCheckSeconds: 300}";
    assert_faults(&[
        (old("verbosity: 1") + ";  replicas: 3", ""),
        (old("verbosity: 1") + ";  replicas: 2", "error cluster-api-refuses 8"),
        (control_plane("v1beta1", "v1.33", "verbosity: 1"), "error cluster-api-refuses 5"),
        (old("files:;- {path: /a, content: a};- {path: /a, content: b}"), "error cluster-api-refuses 9"),
        (
            old("files:;- {path: /a, content: a, contentFrom: {secret: {name: a, key: a}}}"),
            "error cluster-api-refuses 8",
        ),
        (old("format: ignition;bootCommands: [a]"), "error cluster-api-refuses 8"),
        (new(&format!("initConfiguration: {{{timeout}}}")), "error cluster-api-refuses 7"),
        (new(&format!("initConfiguration: {{{timeout}}};joinConfiguration: {{{timeout}}}")), ""),
    ]);
}

#[test]
fn a_value_that_reaches_no_machine_or_only_some_is_reported() {
    let flags = "{nodeRegistration: {kubeletExtraArgs: {cloud-provider: external}}}";
    let worker = |section: &str| {
        format!(
            "apiVersion: bootstrap.cluster.x-k8s.io/v1beta1;kind: KubeadmConfigTemplate;metadata: {{name: md}};spec:;  \
             template:;    spec:;      {section}: {flags}"
        )
    };
    let variables = "clusterConfiguration:;  apiServer: {extraEnvs: [{name: GOGC, value: '50'}]}";
    assert_faults(&[
        (worker("joinConfiguration"), ""),
        (worker("initConfiguration"), "error cluster-api-drops 7"),
        (worker("initConfiguration") + &format!(";      joinConfiguration: {flags}"), "warning cluster-api-drops 7"),
        (old(&format!("initConfiguration: {flags}")), "warning init-join-differ 7"),
        (old(&format!("initConfiguration: {flags};joinConfiguration: {flags}")), ""),
        (old(variables), ""),
        (control_plane("v1beta1", "v1.30.3", variables), "error cluster-api-drops 8"),
    ]);
}

#[test]
fn an_error_does_not_rest_on_a_guessed_version() {
    let with = |version: &str, flag: &str| {
        let config =
            format!("clusterConfiguration:;  apiServer:;    extraArgs:;    - name: {flag};      value: external");
        control_plane("v1beta2", version, &config)
    };
    assert_faults(&[
        (with("v1.33.4", "cloud-provider"), "error removed-flag 10"),
        (with("${VERSION}", "cloud-provider"), "warning removed-flag 10"),
        (with("${VERSION}", "no-such-flag"), "error unknown-flag 10"),
    ]);
}

#[test]
fn each_cluster_is_judged_alone() {
    let named = |name: &str| old("verbosity: 1").replace("name: cp", &format!("name: {name}"));
    let (pods, services) = ("pods: {cidrBlocks: [10.20.0.0/16]}", "services: {cidrBlocks: [10.20.0.0/16]}");
    assert_faults(&[
        (named("a") + &cluster("a", services) + ";---;" + &named("b") + &cluster("b", pods), ""),
        (named("a") + &cluster("a", &format!("{pods}, {services}")), "warning subnet-clash 13"),
    ]);
}

#[test]
fn workers_take_their_version_and_the_subnets_from_the_objects_beside_them() {
    let workers = ";---;apiVersion: v1;kind: List;items:;\
        - {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, metadata: {name: boot}, spec: \
        {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: {keep-terminated-pod-volumes: 'false'}}}}}}};\
        - {apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineDeployment, metadata: {name: md}, spec: {clusterName: cp, \
        template: {spec: {version: WORKERS, bootstrap: {configRef: {kind: KubeadmConfigTemplate, name: boot}}}}}}";
    let text = old("verbosity: 1") + &cluster("cp", "services: {cidrBlocks: [10.20.0.0/16]}") + workers;
    let errors = |version: &str| {
        let found = folder(&text.replace("WORKERS", version)).findings("capi.yaml");
        found.into_iter().filter(|finding| finding.starts_with("error")).collect::<Vec<_>>()
    };
    assert_eq!(errors("v1.30.3"), [""; 0]);
    assert_eq!(errors("v1.33.4"), ["error removed-flag 18"]);
    let nodes = &folder(&text.replace("WORKERS", "v1.30.3")).json("explain capi.yaml")["nodes"];
    assert_eq!(nodes["md"]["kubelet"]["config"]["/clusterDNS"]["value"], json!(["10.20.0.10"]));
}

#[test]
fn a_dns_server_of_ones_own_is_no_fault_of_the_subnet() {
    let flags = "{nodeRegistration: {kubeletExtraArgs: {cluster-dns: 10.20.0.53}}}";
    let config = old(&format!("initConfiguration: {flags};joinConfiguration: {flags}"));
    assert_faults(&[(config + &cluster("cp", "services: {cidrBlocks: [10.20.0.0/16]}"), "")]);
}

#[test]
fn import_refuses_it() {
    let ran = folder(&old("verbosity: 1")).run("import capi.yaml -o cluster.yaml");
    assert!(ran.status != 0 && ran.stderr.contains("not-importable"), "{}", ran.stderr);
}
