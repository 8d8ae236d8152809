//! The kubelet's flags: for the cluster, and then for each profile.

use super::engine::Run;
use super::flags::{Flags, WINDOWS_EMPTY, static_origin};
use super::model::Profile;
use super::schema::text;
use super::written;
use crate::catalog::Version;
use crate::kubeadm::Arg;
use crate::model::Target;

const CIPHERS: &str = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,\
    TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,\
    TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_RSA_WITH_AES_256_GCM_SHA384,TLS_RSA_WITH_AES_128_GCM_SHA256";

const DOCKERSHIM_FLAGS: [&str; 9] = [
    "cni-bin-dir",
    "cni-cache-dir",
    "cni-conf-dir",
    "docker-endpoint",
    "experimental-dockershim-root-directory",
    "image-pull-progress-deadline",
    "network-plugin",
    "network-plugin-mtu",
    "non-masquerade-cidr",
];

pub const CLOUD_CONFIG: &str = "/etc/kubernetes/azure.json";
pub const KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
pub const CA_FILE: &str = "/etc/kubernetes/certs/ca.crt";
pub const TAINTS: &str = "register-with-taints";
pub const MASTER_TAINT: &str = "node-role.kubernetes.io/master=true:NoSchedule";
pub const BY_CLOUD_SWITCH: &str = "it follows `useCloudControllerManager`";
const ON_WINDOWS: &str = "it is fixed on Windows pools; set it on the Linux profiles only";
const FIRST_TO_ROTATE: Version = Version::new(1, 11, 9);

pub fn for_cluster(run: &Run) -> Flags {
    let mut flags = defaults(run);
    written::apply(run, &run.model.config, Target::KUBELET, &mut flags);
    let gates = [
        ("RotateKubeletServerCertificate=true", run.is_aks() && run.version >= FIRST_TO_ROTATE),
        ("ExecProbeTimeout=true", run.is_aks() && run.since(20)),
        ("PodPriority=true", !run.is_aks() && run.since(8)),
    ];
    run.merge_gates(&mut flags, &gates);
    if run.model.forces_kubenet() {
        flags.fix_unless("it follows `networkPlugin`", &[("network-plugin", "kubenet")]);
    }
    fix_for_linux(run, &mut flags);
    if !run.is_aks() && !run.has_secure_kubelet() {
        flags.delete(&["anonymous-auth", "client-ca-file"], "without `enableSecureKubelet`");
    }
    delete_by_version(run, &mut flags);
    flags
}

pub fn for_profile(run: &Run, cluster: &Flags, profile: &Profile) -> Flags {
    let mut flags = cluster.clone();
    if let Some(config) = profile.config() {
        written::apply(run, config, Target::KUBELET, &mut flags);
    }
    match (&profile.pool, run.is_aks()) {
        (None, _) => finish_master(run, &mut flags),
        (Some(_), true) => finish_aks_pool(run, profile, &mut flags),
        (Some(_), false) => finish_acs_pool(run, profile, &mut flags),
    }
    if run.is_aks() && !profile.is_windows() {
        follow_distro(run, profile, &mut flags);
    }
    delete_by_version(run, &mut flags);
    flags
}

/// The labels that the kubelet's unit passes ahead of the map, less those that name Azure resources.
pub fn labels(profile: &Profile) -> Vec<Arg> {
    let pool = profile.pool.iter().map(|pool| Arg::new("node-labels", format!("agentpool={pool}"), static_origin()));
    let custom = profile.labels().iter().map(|label| {
        let pair = format!("{}={}", label.key, label.value.text().unwrap_or_default());
        Arg::new("node-labels", pair, label.origin.clone().via("customNodeLabels"))
    });
    pool.chain(custom).collect()
}

fn defaults(run: &Run) -> Flags {
    let model = run.model;
    let mut flags = Flags::default();
    flags.defaults(&[
        ("azure-container-registry-config", CLOUD_CONFIG),
        ("cadvisor-port", "0"),
        ("cloud-config", CLOUD_CONFIG),
        ("cloud-provider", "azure"),
        ("cluster-domain", "cluster.local"),
        ("event-qps", "0"),
        ("image-gc-high-threshold", "85"),
        ("image-gc-low-threshold", "80"),
        ("image-pull-progress-deadline", "30m"),
        ("max-pods", if model.has_azure_cni() { "30" } else { "110" }),
        ("network-plugin", "cni"),
        ("node-status-update-frequency", if model.is_azure_stack() { "1m" } else { "10s" }),
        ("pod-infra-container-image", &pause_image(run)),
    ]);
    if run.is_aks() {
        aks_defaults(run, &mut flags);
    } else {
        flags.defaults(&[
            ("eviction-hard", "memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%"),
            ("non-masquerade-cidr", "0.0.0.0"),
            ("pod-max-pids", "100"),
        ]);
    }
    flags
}

fn aks_defaults(run: &Run, flags: &mut Flags) {
    let pods = run.pod_subnets();
    flags.defaults(&[
        ("enforce-node-allocatable", "pods"),
        ("eviction-hard", "memory.available<750Mi,nodefs.available<10%,nodefs.inodesFree<5%"),
        ("healthz-port", "10248"),
        (
            "non-masquerade-cidr",
            if run.model.addon("ip-masq-agent") == Some(false) { pods.text() } else { "0.0.0.0/0" },
        ),
        ("pod-max-pids", "-1"),
        ("streaming-connection-idle-timeout", "4h"),
        ("tls-cipher-suites", CIPHERS),
    ]);
    if run.version >= FIRST_TO_ROTATE {
        flags.defaults(&[("rotate-certificates", "true")]);
    }
    if run.since(16) {
        flags.defaults(&[("authentication-token-webhook", "true"), ("read-only-port", "0")]);
    }
    let runtime = text(&run.model.config, "containerRuntime");
    if runtime.map_or(run.model.is_azure_stack() && run.since(24), |runtime| runtime == "containerd") {
        flags.defaults(&[
            ("container-runtime", "remote"),
            ("container-runtime-endpoint", "unix:///run/containerd/containerd.sock"),
            ("runtime-request-timeout", "15m"),
        ]);
    }
}

fn pause_image(run: &Run) -> String {
    let (property, base, image) = match run.is_aks() {
        true => ("mcrKubernetesImageBase", "mcr.microsoft.com/", "oss/kubernetes/pause:3.4.1"),
        false => (
            "kubernetesImageBase",
            if run.model.is_in_china() { "gcr.azk8s.cn/google_containers/" } else { "k8s.gcr.io/" },
            if run.since(7) { "pause-amd64:3.1" } else { "pause-amd64:3.0" },
        ),
    };
    format!("{}{image}", text(&run.model.config, property).unwrap_or(base))
}

/// The static flags whose values are the same on Linux and Windows.
fn fix_everywhere(run: &Run, flags: &mut Flags) {
    flags.fix(&[
        ("address", "0.0.0.0"),
        ("allow-privileged", "true"),
        ("authorization-mode", "Webhook"),
        ("keep-terminated-pod-volumes", "false"),
    ]);
    flags.fix_to(run.model.cluster_dns(), Some("set `dnsServiceIP` instead"));
    if run.has_secure_kubelet() {
        flags.fix_unless("it follows `enableSecureKubelet`", &[("anonymous-auth", "false")]);
    }
    if run.is_aks() {
        flags.fix(&[("v", "2"), ("volume-plugin-dir", "/etc/kubernetes/volumeplugins")]);
    }
}

fn fix_for_linux(run: &Run, flags: &mut Flags) {
    fix_everywhere(run, flags);
    flags.fix(&[
        ("cgroups-per-qos", "true"),
        ("kubeconfig", KUBECONFIG),
        ("pod-manifest-path", "/etc/kubernetes/manifests"),
    ]);
    if run.has_secure_kubelet() {
        flags.fix(&[("client-ca-file", CA_FILE)]);
    }
    fix_cloud_provider(run, flags);
    if run.is_aks() {
        flags.fix(&[
            ("tls-cert-file", "/etc/kubernetes/certs/kubeletserver.crt"),
            ("tls-private-key-file", "/etc/kubernetes/certs/kubeletserver.key"),
        ]);
    } else {
        flags.fix(&[("enforce-node-allocatable", "pods")]);
    }
}

fn fix_cloud_provider(run: &Run, flags: &mut Flags) {
    if run.has_cloud_controller_manager() {
        flags.fix_unless(BY_CLOUD_SWITCH, &[("cloud-provider", "external")]);
    }
}

fn fix_for_windows(run: &Run, flags: &mut Flags) {
    fix_everywhere(run, flags);
    let fixed = [
        ("azure-container-registry-config", r"c:\k\azure.json"),
        ("cgroups-per-qos", "false"),
        ("cloud-config", r"c:\k\azure.json"),
        ("enforce-node-allocatable", WINDOWS_EMPTY),
        ("hairpin-mode", "promiscuous-bridge"),
        ("image-pull-progress-deadline", "20m"),
        ("kubeconfig", r"c:\k\config"),
        ("pod-infra-container-image", "kubletwin/pause"),
        ("resolv-conf", WINDOWS_EMPTY),
        ("system-reserved", "memory=2Gi"),
    ];
    flags.fix_unless(ON_WINDOWS, &fixed);
    if run.has_secure_kubelet() || !run.is_aks() {
        flags.fix_unless(ON_WINDOWS, &[("client-ca-file", r"c:\k\ca.crt")]);
    }
    if run.is_aks() {
        let blank = ["pod-manifest-path", "tls-cert-file", "tls-private-key-file"].map(|name| (name, ""));
        flags.fix_unless(ON_WINDOWS, &blank);
        flags.fix_unless(ON_WINDOWS, &[("eviction-hard", WINDOWS_EMPTY)]);
    } else {
        flags.fix(&[("anonymous-auth", "false")]);
    }
}

/// The masters' own flags beat the static ones.
fn finish_master(run: &Run, flags: &mut Flags) {
    run.merge_gates(flags, &[]);
    if run.is_aks() {
        fix_cloud_provider(run, flags);
        if run.model.has_linux_pool() {
            flags.append(TAINTS, MASTER_TAINT, MASTER_TAINT);
        }
    }
}

fn finish_aks_pool(run: &Run, profile: &Profile, flags: &mut Flags) {
    if profile.is_windows() {
        return fix_for_windows(run, flags);
    }
    fix_for_linux(run, flags);
    if run.model.addon("aad-pod-identity") == Some(true) {
        let key = "node.kubernetes.io/aad-pod-identity-not-ready";
        flags.append(TAINTS, &format!("{key}=true:NoSchedule"), key);
    }
}

fn finish_acs_pool(run: &Run, profile: &Profile, flags: &mut Flags) {
    if profile.is_windows() {
        if profile.config().is_none() {
            fix_for_windows(run, flags);
        }
        flags.delete(&["pod-manifest-path"], "on Windows");
    }
    let has_gpu = text(&profile.tree, "vmSize").is_some_and(|size| size.contains("Standard_N"));
    if has_gpu && !run.since(11) && !run.model.addon("nvidia-device-plugin").unwrap_or(run.since(10)) {
        run.merge_gates(flags, &[("Accelerators=true", true)]);
    }
}

fn follow_distro(run: &Run, profile: &Profile, flags: &mut Flags) {
    // The prebuilt image does not fit on a smaller disk.
    let disk = profile.tree.at("/osDiskSizeGB").and_then(|size| size.to_json().as_u64());
    let is_small = profile.pool.is_some() && disk.is_some_and(|size| (1..30).contains(&size));
    let has_own_image = profile.tree.at("/imageReference").is_some();
    let distro = match text(&profile.tree, "distro") {
        _ if !has_own_image && text(&run.model.root, "location").is_some_and(is_german_cloud) => "ubuntu-18.04",
        Some(distro) => distro,
        None if has_own_image => "",
        None if is_small => "ubuntu-18.04",
        None => "aks-ubuntu-18.04",
    };
    if distro.starts_with("aks-ubuntu-") {
        flags.defaults(&[("protect-kernel-defaults", "true")]);
    }
    if distro.contains("ubuntu-18.04") || distro.contains("ubuntu-20.04") {
        let way_out = "it is fixed on Ubuntu 18.04 and 20.04; take it out";
        flags.fix_unless(way_out, &[("resolv-conf", "/run/systemd/resolve/resolv.conf")]);
    }
}

fn is_german_cloud(location: &str) -> bool {
    ["germanycentral", "germanynortheast"].contains(&location)
}

fn delete_by_version(run: &Run, flags: &mut Flags) {
    if !run.since(10) {
        flags.delete(&["pod-max-pids"], "before Kubernetes 1.10");
    }
    let deletions = [(12, &["cadvisor-port"][..]), (15, &["allow-privileged"]), (24, &DOCKERSHIM_FLAGS)];
    for (minor, names) in deletions.into_iter().filter(|(minor, _)| run.since(*minor)) {
        flags.delete(names, &format!("from Kubernetes 1.{minor}"));
    }
}
