//! The fields of Cluster API's objects, from its CRDs. What does not bear on kubeadm is not looked into.

use crate::inputs::wrapper::Shape::{self, Any, Bool, Duration, List, Map, Object, OneOf, Text, Whole};
use crate::inputs::wrapper::{Key, key, lacking};

pub const V1BETA1: &str = "v1beta1";
pub const V1BETA2: &str = "v1beta2";

const TEXTS: Shape = List(&Text);
const COUNT: Shape = Whole(0, i32::MAX as i64);
const NUMBER: Shape = Whole(i32::MIN as i64, i32::MAX as i64);
const FLAG_LIST: Shape = List(&Object(&[key("name", Text).required(), key("value", Text).required().may_be_empty()]));

const fn old(name: &'static str, shape: Shape, instead: &'static str) -> Key {
    key(name, shape).only_in(V1BETA1, instead)
}

const fn new(name: &'static str, shape: Shape, instead: &'static str) -> Key {
    key(name, shape).only_in(V1BETA2, instead)
}

const fn flag_map(name: &'static str) -> Key {
    old(name, Map(&Text), "write each flag as `- name: NAME` with `value: \"VALUE\"` below it")
}

const fn flag_list(name: &'static str) -> Key {
    new(name, FLAG_LIST, "write each flag as `NAME: \"VALUE\"`; the list of `name` and `value` came with v1beta2")
}

const API_VERSION: Key = old("apiVersion", Text, "remove it");
const KIND: Key = old("kind", Text, "remove it");
const IMAGE_REPOSITORY: Key = key("imageRepository", Text);
const IMAGE_TAG: Key = key("imageTag", Text);

const EXTRA_ENVS: Key = key(
    "extraEnvs",
    List(&Object(&[key("name", Text).required(), key("value", Text).may_be_empty(), key("valueFrom", Any)])),
);

const EXTRA_VOLUMES: Key = key(
    "extraVolumes",
    List(&Object(&[
        key("name", Text).required(),
        key("hostPath", Text).required(),
        key("mountPath", Text).required(),
        key("pathType", Text).may_be_empty(),
        key("readOnly", Bool),
    ])),
);

const COMPONENT: Shape = Object(&[flag_map("extraArgs"), flag_list("extraArgs"), EXTRA_ENVS, EXTRA_VOLUMES]);

const API_SERVER: Shape = Object(&[
    flag_map("extraArgs"),
    flag_list("extraArgs"),
    EXTRA_ENVS,
    EXTRA_VOLUMES,
    key("certSANs", TEXTS),
    old(
        "timeoutForControlPlane",
        Duration,
        "write `timeouts.controlPlaneComponentHealthCheckSeconds` in `initConfiguration` and `joinConfiguration`",
    ),
]);

const LOCAL_ETCD: Shape = Object(&[
    flag_map("extraArgs"),
    flag_list("extraArgs"),
    EXTRA_ENVS,
    IMAGE_REPOSITORY,
    IMAGE_TAG,
    key("dataDir", Text),
    key("peerCertSANs", TEXTS),
    key("serverCertSANs", TEXTS),
]);

const EXTERNAL_ETCD: Shape = Object(&[
    key("endpoints", TEXTS).required(),
    key("caFile", Text).required(),
    key("certFile", Text).required(),
    key("keyFile", Text).required(),
]);

const NETWORKING: Shape = Object(&[key("dnsDomain", Text), key("podSubnet", Text), key("serviceSubnet", Text)]);

const CLUSTER_CONFIGURATION: Shape = Object(&[
    API_VERSION,
    KIND,
    IMAGE_REPOSITORY,
    key("apiServer", API_SERVER),
    key("controllerManager", COMPONENT),
    key("scheduler", COMPONENT),
    key("etcd", Object(&[key("local", LOCAL_ETCD), key("external", EXTERNAL_ETCD)])),
    key("dns", Object(&[IMAGE_REPOSITORY, IMAGE_TAG])),
    key("caCertificateValidityPeriodDays", Whole(1, 36_500)),
    key("certificateValidityPeriodDays", Whole(1, 1_095)),
    key("certificatesDir", Text),
    key("controlPlaneEndpoint", Text),
    key("encryptionAlgorithm", OneOf(&["ECDSA-P256", "ECDSA-P384", "RSA-2048", "RSA-3072", "RSA-4096"])),
    key("featureGates", Map(&Bool)).may_be_empty(),
    old("clusterName", Text, "remove it; the Cluster's name is used"),
    old("kubernetesVersion", Text, "remove it; `spec.version` is used"),
    old("networking", NETWORKING, "write `spec.clusterNetwork` in the Cluster"),
    lacking("caCertificateValidityPeriod", "write `caCertificateValidityPeriodDays`, as a number"),
    lacking("certificateValidityPeriod", "write `certificateValidityPeriodDays`, as a number"),
    lacking("proxy", "to run no kube-proxy, list `addon/kube-proxy` in `initConfiguration.skipPhases`"),
]);

const TAINT: Shape = Object(&[
    key("key", Text).required(),
    key("effect", Text).required(),
    key("value", Text).may_be_empty(),
    key("timeAdded", Any),
]);

const NODE_REGISTRATION: Key = key(
    "nodeRegistration",
    Object(&[
        flag_map("kubeletExtraArgs"),
        flag_list("kubeletExtraArgs"),
        key("criSocket", Text),
        key("ignorePreflightErrors", TEXTS),
        key("imagePullPolicy", OneOf(&["Always", "IfNotPresent", "Never"])),
        key("imagePullSerial", Bool),
        key("name", Text),
        key("taints", List(&TAINT)).may_be_empty(),
        lacking("extraArgs", "write `kubeletExtraArgs`"),
    ]),
);

const LOCAL_ENDPOINT: Key = key("localAPIEndpoint", Object(&[key("advertiseAddress", Text), key("bindPort", NUMBER)]));
const PATCHES: Key = key("patches", Object(&[key("directory", Text)]));
const SKIP_PHASES: Key = key("skipPhases", TEXTS);

const TIMEOUTS: Key = new(
    "timeouts",
    Object(&[
        key("controlPlaneComponentHealthCheckSeconds", COUNT),
        key("discoverySeconds", COUNT),
        key("etcdAPICallSeconds", COUNT),
        key("kubeletHealthCheckSeconds", COUNT),
        key("kubernetesAPICallSeconds", COUNT),
        key("tlsBootstrapSeconds", COUNT),
    ]),
    "it came with v1beta2; write `apiServer.timeoutForControlPlane` or `discovery.timeout`",
);

const BOOTSTRAP_TOKEN: Shape = Object(&[
    key("token", Text).required(),
    key("description", Text),
    key("expires", Any),
    key("groups", TEXTS),
    key("usages", TEXTS),
    old("ttl", Duration, "write `ttlSeconds`, as a number"),
    new("ttlSeconds", COUNT, "write `ttl`, as a duration"),
]);

const INIT_CONFIGURATION: Shape = Object(&[
    API_VERSION,
    KIND,
    LOCAL_ENDPOINT,
    NODE_REGISTRATION,
    PATCHES,
    SKIP_PHASES,
    TIMEOUTS,
    key("bootstrapTokens", List(&BOOTSTRAP_TOKEN)),
]);

const TOKEN_DISCOVERY: Shape = Object(&[
    key("apiServerEndpoint", Text),
    key("caCertHashes", TEXTS),
    key("token", Text),
    key("unsafeSkipCAVerification", Bool),
]);

const DISCOVERY: Shape = Object(&[
    key("bootstrapToken", TOKEN_DISCOVERY),
    key("file", Object(&[key("kubeConfigPath", Text).required(), key("kubeConfig", Any)])),
    key("tlsBootstrapToken", Text),
    old("timeout", Duration, "write `timeouts.tlsBootstrapSeconds` in `joinConfiguration`"),
]);

const JOIN_CONFIGURATION: Shape = Object(&[
    API_VERSION,
    KIND,
    NODE_REGISTRATION,
    PATCHES,
    SKIP_PHASES,
    TIMEOUTS,
    key("caCertPath", Text),
    key("controlPlane", Object(&[LOCAL_ENDPOINT])).may_be_empty(),
    key("discovery", DISCOVERY),
]);

const FROM_SECRET: Shape =
    Object(&[key("secret", Object(&[key("name", Text).required(), key("key", Text).required()])).required()]);

const FILE: Shape = Object(&[
    key("path", Text).required(),
    key("append", Bool),
    key("content", Text),
    key("contentFormat", OneOf(&["Raw", "Template"])),
    key("contentFrom", FROM_SECRET),
    key("encoding", OneOf(&["base64", "gzip", "gzip+base64"])),
    key("owner", Text),
    key("permissions", Text),
]);

const USER: Shape = Object(&[
    key("name", Text).required(),
    key("gecos", Text),
    key("groups", Text),
    key("homeDir", Text),
    key("inactive", Bool),
    key("lockPassword", Bool),
    key("passwd", Text),
    key("passwdFrom", FROM_SECRET),
    key("primaryGroup", Text),
    key("shell", Text),
    key("sshAuthorizedKeys", TEXTS).may_be_empty(),
    key("sudo", Text),
]);

const AS_PATCH: &str = "put a `kubeletconfiguration.yaml` patch in `files`, and its folder in `patches.directory`";

const CONFIG_SPEC: Shape = Object(&[
    key("clusterConfiguration", CLUSTER_CONFIGURATION),
    key("initConfiguration", INIT_CONFIGURATION),
    key("joinConfiguration", JOIN_CONFIGURATION),
    key("files", List(&FILE)),
    key("users", List(&USER)),
    key("bootCommands", TEXTS),
    key("preKubeadmCommands", TEXTS),
    key("postKubeadmCommands", TEXTS),
    key("diskSetup", Object(&[key("filesystems", Any).may_be_empty(), key("partitions", Any).may_be_empty()])),
    key("format", OneOf(&["cloud-config", "ignition"])),
    key("ignition", Object(&[key("containerLinuxConfig", Any)])),
    key("mounts", List(&Any)),
    key("ntp", Object(&[key("enabled", Bool), key("servers", TEXTS).may_be_empty()])),
    key("verbosity", NUMBER),
    old("useExperimentalRetryJoin", Bool, "remove it"),
    lacking("kubeletConfiguration", AS_PATCH),
    lacking("kubeProxyConfiguration", "Cluster API has no place for it; apply kube-proxy's ConfigMap yourself"),
]);

const METADATA: Key = key("metadata", Any).may_be_empty();
const IN_SPEC: &str = "v1beta2 has it under `machineTemplate.spec`";
const IN_DELETION: &str = "v1beta2 has it under `machineTemplate.spec.deletion`, in seconds";
const IN_ROLLOUT: &str = "v1beta2 has it under `rollout`";

const MACHINE_TEMPLATE: Shape = Object(&[
    METADATA,
    old("infrastructureRef", Any, IN_SPEC),
    old("readinessGates", Any, IN_SPEC),
    old("taints", Any, IN_SPEC),
    old("nodeDeletionTimeout", Duration, IN_DELETION),
    old("nodeDrainTimeout", Duration, IN_DELETION),
    old("nodeVolumeDetachTimeout", Duration, IN_DELETION),
    new("spec", Any, "v1beta1 has its fields right under `machineTemplate`"),
]);

/// A control plane's fields, after those that only a KubeadmControlPlane itself has.
macro_rules! control_plane_spec {
    ($($own:expr),*) => {
        Object(&[
            $($own,)*
            key("kubeadmConfigSpec", CONFIG_SPEC),
            key("machineTemplate", MACHINE_TEMPLATE),
            old("machineNamingStrategy", Any, "write `machineNaming`"),
            old("remediationStrategy", Any, "write `remediation`"),
            old("rolloutAfter", Any, IN_ROLLOUT),
            old("rolloutBefore", Any, IN_ROLLOUT),
            old("rolloutStrategy", Any, IN_ROLLOUT),
            new("machineNaming", Any, "write `machineNamingStrategy`"),
            new("remediation", Any, "write `remediationStrategy`"),
            new("rollout", Any, "write `rolloutAfter`, `rolloutBefore` or `rolloutStrategy`"),
        ])
    };
}

/// An object with this `spec`.
macro_rules! object {
    ($spec:expr) => {
        Object(&[
            key("apiVersion", Any),
            key("kind", Any),
            METADATA,
            key("spec", $spec).may_be_empty(),
            key("status", Any).may_be_empty(),
        ])
    };
}

const CONTROL_PLANE_SPEC: Shape = control_plane_spec!(key("replicas", NUMBER), key("version", Text));
const CONTROL_PLANE_TEMPLATE_SPEC: Shape = control_plane_spec!(
    lacking("replicas", "write it in the Cluster's `topology.controlPlane`"),
    lacking("version", "write it in the Cluster's `topology`")
);
const OF_CONTROL_PLANE: Shape = Object(&[METADATA, key("spec", CONTROL_PLANE_TEMPLATE_SPEC)]);
const OF_CONFIG: Shape = Object(&[METADATA, key("spec", CONFIG_SPEC).may_be_empty()]);

pub const CONTROL_PLANE: Shape = object!(CONTROL_PLANE_SPEC);
pub const CONTROL_PLANE_TEMPLATE: Shape = object!(Object(&[key("template", OF_CONTROL_PLANE)]));
pub const CONFIG: Shape = object!(CONFIG_SPEC);
pub const CONFIG_TEMPLATE: Shape = object!(Object(&[key("template", OF_CONFIG).may_be_empty()]));

const RANGES: Shape = Object(&[key("cidrBlocks", TEXTS).required()]);

const CLUSTER_NETWORK: Shape = Object(&[
    key("apiServerPort", Whole(1, 65_535)),
    key("pods", RANGES),
    key("services", RANGES),
    key("serviceDomain", Text),
]);

pub const CLUSTER_SPEC: Shape = Object(&[
    key("clusterNetwork", CLUSTER_NETWORK).may_be_empty(),
    key("availabilityGates", Any).may_be_empty(),
    key("controlPlaneEndpoint", Any).may_be_empty(),
    key("controlPlaneRef", Any).may_be_empty(),
    key("infrastructureRef", Any).may_be_empty(),
    key("paused", Any),
    key("topology", Any).may_be_empty(),
]);
