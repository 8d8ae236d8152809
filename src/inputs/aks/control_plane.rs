//! The flags of the four programs that the masters run as pods.

use super::engine::Run;
use super::flags::{Flags, NODE_ADDRESS};
use super::kubelet::{BY_CLOUD_SWITCH, CA_FILE, CLOUD_CONFIG, KUBECONFIG};
use super::model::switch;
use super::schema::text;
use super::written;
use crate::model::Target;

const CIPHERS: &str = "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305,\
    TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,\
    TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA,\
    TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA,TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA";

pub const ADMISSION: &str = "enable-admission-plugins";
pub const SERVER_KEY: &str = "/etc/kubernetes/certs/apiserver.key";
const AUDIT_POLICY: &str = "/etc/kubernetes/addons/audit-policy.yaml";
const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";

/// The cloud controller manager's are worked out even if it does not run.
pub fn flags(run: &Run) -> [(Target, Flags); 4] {
    [
        (Target::API_SERVER, api_server(run)),
        (Target::CONTROLLER_MANAGER, controller_manager(run)),
        (Target::SCHEDULER, scheduler(run)),
        (Target::CloudControllerManager, cloud_controller_manager(run)),
    ]
}

fn take_written(run: &Run, target: Target, flags: &mut Flags) {
    flags.ignore(run.model.master().config().into_iter().flat_map(|config| written::flags(config, target)));
    written::apply(run, &run.model.config, target, flags);
    // acs-engine passes on the gate string of all but the controller manager as it is.
    if run.is_aks() {
        run.merge_gates(flags, &[]);
    }
}

fn api_server(run: &Run) -> Flags {
    let mut flags = api_server_defaults(run);
    take_written(run, Target::API_SERVER, &mut flags);
    fix_api_server(run, &mut flags);
    if !run.has_secure_kubelet() {
        flags.delete(&["kubelet-client-certificate", "kubelet-client-key"], "without `enableSecureKubelet`");
    }
    if run.is_aks() {
        finish_aks_api_server(run, &mut flags);
    } else {
        flags.fix(&[
            ("anonymous-auth", "false"),
            ("insecure-port", "8080"),
            ("repair-malformed-updates", "false"),
            ("v", "4"),
        ]);
    }
    if run.is_aks() || run.since(10) {
        flags.delete(&["admission-control"], &format!("in favour of `{ADMISSION}`"));
    }
    flags
}

fn api_server_defaults(run: &Run) -> Flags {
    let mut flags = Flags::default();
    let plugins = if run.is_aks() || run.since(10) { ADMISSION } else { "admission-control" };
    flags.defaults(&[
        ("audit-log-maxage", "30"),
        ("audit-log-maxbackup", "10"),
        ("audit-log-maxsize", "100"),
        ("profiling", "false"),
        (plugins, &admission_plugins(run)),
    ]);
    if run.is_aks() {
        flags.defaults(&[("anonymous-auth", "false"), ("tls-cipher-suites", CIPHERS), ("v", "2")]);
        flags.defaults(match run.since(20) {
            true => &[("service-account-issuer", ISSUER), ("service-account-signing-key-file", SERVER_KEY)],
            false => &[("insecure-port", "0")],
        });
    }
    if run.since(8) {
        flags.defaults(&[("audit-policy-file", AUDIT_POLICY)]);
    }
    if run.has_rbac() {
        flags.defaults(&[("authorization-mode", if run.since(7) { "Node,RBAC" } else { "RBAC" })]);
    }
    if run.has_rbac() && run.since(9) || run.model.is_on("enableAggregatedAPIs") {
        flags.defaults(&[
            ("proxy-client-cert-file", "/etc/kubernetes/certs/proxy.crt"),
            ("proxy-client-key-file", "/etc/kubernetes/certs/proxy.key"),
            ("requestheader-allowed-names", ""),
            ("requestheader-client-ca-file", "/etc/kubernetes/certs/proxy-ca.crt"),
            ("requestheader-extra-headers-prefix", "X-Remote-Extra-"),
            ("requestheader-group-headers", "X-Remote-Group"),
            ("requestheader-username-headers", "X-Remote-User"),
        ]);
    }
    if let Some(aad) = run.model.section("aadProfile") {
        let host = if run.model.is_in_china() { "sts.chinacloudapi.cn" } else { "sts.windows.net" };
        flags.defaults(&[
            ("oidc-client-id", &format!("spn:{}", text(aad, "serverAppID").unwrap_or_default())),
            ("oidc-groups-claim", "groups"),
            ("oidc-issuer-url", &format!("https://{host}/{}/", text(aad, "tenantID").unwrap_or_default())),
            ("oidc-username-claim", "oid"),
        ]);
    }
    flags
}

pub fn admission_plugins(run: &Run) -> String {
    let is_recent = run.is_aks() || run.since(9);
    let has_policies = match run.is_aks() {
        true => run.model.addon("pod-security-policy") != Some(false),
        false => run.model.is_on("enablePodSecurityPolicy"),
    };
    let plugins = [
        ("NamespaceLifecycle,LimitRanger,ServiceAccount,DefaultStorageClass", true),
        ("DefaultTolerationSeconds", is_recent),
        ("MutatingAdmissionWebhook", is_recent && !run.is_aks()),
        ("ValidatingAdmissionWebhook", is_recent),
        ("ResourceQuota", true),
        ("ExtendedResourceToleration", is_recent),
        ("PodSecurityPolicy", has_policies),
    ];
    plugins.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect::<Vec<_>>().join(",")
}

fn fix_api_server(run: &Run, flags: &mut Flags) {
    let model = run.model;
    let etcd = text(&model.config, "etcdVersion").and_then(|version| version.split('.').next()).unwrap_or("3");
    flags.fix(&[
        ("allow-privileged", "true"),
        ("audit-log-path", "/var/log/kubeaudit/audit.log"),
        ("bind-address", if model.is_ipv6_only() { "::" } else { "0.0.0.0" }),
        ("client-ca-file", CA_FILE),
        ("enable-bootstrap-token-auth", "true"),
        ("etcd-certfile", "/etc/kubernetes/certs/etcdclient.crt"),
        ("etcd-keyfile", "/etc/kubernetes/certs/etcdclient.key"),
        ("secure-port", "443"),
        ("service-account-key-file", SERVER_KEY),
        ("service-account-lookup", "true"),
        ("storage-backend", &format!("etcd{etcd}")),
        ("tls-cert-file", "/etc/kubernetes/certs/apiserver.crt"),
        ("tls-private-key-file", SERVER_KEY),
    ]);
    flags.fix_to(model.service_subnets(), Some("set `serviceCidr` instead"));
    match model.is_ipv6_only() {
        true => flags.delete(&["advertise-address"], "with `enableIPv6Only`"),
        false => flags.fix(&[("advertise-address", NODE_ADDRESS)]),
    }
    if run.has_secure_kubelet() {
        flags.fix(&[
            ("kubelet-client-certificate", "/etc/kubernetes/certs/client.crt"),
            ("kubelet-client-key", "/etc/kubernetes/certs/client.key"),
        ]);
    }
    if switch(&model.master().tree, "cosmosEtcd") == Some(true) {
        flags.fix(&[("etcd-servers", &format!("https://{}k8s.etcd.cosmosdb.azure.com:2379", dns_prefix(run)))]);
    } else {
        flags.fix(&[("etcd-cafile", CA_FILE), ("etcd-servers", "https://127.0.0.1:2379")]);
    }
    if model.is_on("enableDataEncryptionAtRest") || model.is_on("enableEncryptionWithExternalKms") {
        let name = if run.is_aks() { "encryption-provider-config" } else { "experimental-encryption-provider-config" };
        flags.fix(&[(name, "/etc/kubernetes/encryption-config.yaml")]);
    }
    fix_in_tree_cloud(run, flags);
}

fn finish_aks_api_server(run: &Run, flags: &mut Flags) {
    flags.delete(&["repair-malformed-updates"], "for every version");
    let mut rewrite = |name, old, new| {
        if flags.get(name).is_some_and(|arg| arg.text() == old) {
            flags.fix_unless("only this one value is rewritten; write the new one, or any other", &[(name, new)]);
        }
    };
    rewrite("audit-policy-file", "/etc/kubernetes/manifests/audit-policy.yaml", AUDIT_POLICY);
    if run.since(20) {
        rewrite("service-account-issuer", "kubernetes.default.svc", ISSUER);
    }
}

fn fix_in_tree_cloud(run: &Run, flags: &mut Flags) {
    if !run.has_cloud_controller_manager() {
        flags.fix_unless(BY_CLOUD_SWITCH, &[("cloud-config", CLOUD_CONFIG), ("cloud-provider", "azure")]);
    }
}

fn controller_manager(run: &Run) -> Flags {
    let on_stack = run.model.is_azure_stack();
    let mut flags = Flags::default();
    flags.defaults(&[
        ("node-monitor-grace-period", if on_stack { "5m" } else { "40s" }),
        ("pod-eviction-timeout", if on_stack { "5m" } else { "5m0s" }),
        ("profiling", "false"),
        ("route-reconciliation-period", if on_stack { "1m" } else { "10s" }),
        ("terminated-pod-gc-threshold", "5000"),
    ]);
    take_written(run, Target::CONTROLLER_MANAGER, &mut flags);
    let gates = [
        ("ServiceNodeExclusion=true", run.since(9) && !run.since(19)),
        ("LocalStorageCapacityIsolation=true", run.since(10)),
        ("LegacyServiceAccountTokenNoAutoGeneration=false", run.since(24)),
    ];
    run.merge_gates(&mut flags, &gates);
    fix_either_manager(run, &mut flags);
    flags.fix(&[
        ("cluster-signing-cert-file", CA_FILE),
        ("cluster-signing-key-file", "/etc/kubernetes/certs/ca.key"),
        ("controllers", "*,bootstrapsigner,tokencleaner"),
        ("root-ca-file", CA_FILE),
        ("service-account-private-key-file", SERVER_KEY),
    ]);
    fix_in_tree_cloud(run, &mut flags);
    if run.is_aks() && run.has_cloud_controller_manager() {
        flags.fix_unless(BY_CLOUD_SWITCH, &[("cloud-provider", "external")]);
    }
    match run.has_rbac() {
        true => flags.fix_unless("it follows `enableRbac`", &[("use-service-account-credentials", "true")]),
        false => flags.defaults(&[("use-service-account-credentials", "false")]),
    }
    flags
}

fn cloud_controller_manager(run: &Run) -> Flags {
    let mut flags = Flags::default();
    take_written(run, Target::CloudControllerManager, &mut flags);
    fix_either_manager(run, &mut flags);
    flags.fix(&[("cloud-config", CLOUD_CONFIG), ("cloud-provider", "azure")]);
    match run.is_aks() {
        true => flags.fix(&[("controllers", "*,-cloud-node"), ("route-reconciliation-period", "10s")]),
        false => flags.defaults(&[("route-reconciliation-period", "10s")]),
    }
    flags
}

fn fix_either_manager(run: &Run, flags: &mut Flags) {
    flags.fix(&[("kubeconfig", KUBECONFIG), ("leader-elect", "true"), ("v", "2")]);
    let (allocates, routes) = (run.model.allocates_node_cidrs().to_string(), run.needs_routes().to_string());
    flags.fix_unless(
        "it follows `networkPlugin`",
        &[("allocate-node-cidrs", &allocates), ("configure-cloud-routes", &routes)],
    );
    flags.fix_to(run.cluster_cidr(), Some("set `clusterSubnet` instead"));
    flags.fix_unless("it follows the masters' `dnsPrefix`", &[("cluster-name", dns_prefix(run))]);
}

fn dns_prefix<'a>(run: &Run<'a>) -> &'a str {
    text(&run.model.master().tree, "dnsPrefix").unwrap_or_default()
}

fn scheduler(run: &Run) -> Flags {
    let mut flags = Flags::default();
    flags.defaults(&[("profiling", "false"), ("v", "2")]);
    take_written(run, Target::SCHEDULER, &mut flags);
    flags.fix(&[("kubeconfig", KUBECONFIG), ("leader-elect", "true")]);
    flags
}
