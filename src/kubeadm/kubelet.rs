//! The kubelet's command line and its `config.yaml`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde_json::json;

use super::args::{self, fixed};
use super::inputs::{Field, KUBEADM, carried_by};
use super::{Arg, Inputs, Launch, control_plane, extra_args, patch, release};
use crate::catalog::Component;
use crate::source::{Layer, Origin, Tree, Value, unknown};

const CONFIG_FILE: &str = "/var/lib/kubelet/config.yaml";
const DOCKER_SOCKET: &str = "/var/run/dockershim.sock";

/// The unit's drop-in passes these before the flags in `kubeadm-flags.env`.
const UNIT_FLAGS: [(&str, &str); 3] = [
    ("bootstrap-kubeconfig", "/etc/kubernetes/bootstrap-kubelet.conf"),
    ("kubeconfig", "/etc/kubernetes/kubelet.conf"),
    ("config", CONFIG_FILE),
];

/// Unset fields that kubeadm writes out as zero. They mean nothing to the kubelet, but a JSON patch can name them.
const ZERO_DURATIONS: [&str; 17] = [
    "/authentication/webhook/cacheTTL",
    "/authorization/webhook/cacheAuthorizedTTL",
    "/authorization/webhook/cacheUnauthorizedTTL",
    "/cpuManagerReconcilePeriod",
    "/evictionPressureTransitionPeriod",
    "/fileCheckFrequency",
    "/httpCheckFrequency",
    "/imageMaximumGCAge",
    "/imageMinimumGCAge",
    "/nodeStatusReportFrequency",
    "/nodeStatusUpdateFrequency",
    "/runtimeRequestTimeout",
    "/shutdownGracePeriod",
    "/shutdownGracePeriodCriticalPods",
    "/streamingConnectionIdleTimeout",
    "/syncFrequency",
    "/volumeStatsAggPeriod",
];

pub(super) fn launch(inputs: &Inputs) -> Launch {
    let mut launch = args::merge(inputs, default_flags(inputs), extra_args(inputs, Component::Kubelet));
    let from_unit = UNIT_FLAGS.map(|(name, value)| Arg::new(name, value, KUBEADM.via("10-kubeadm.conf")));
    launch.args.splice(..0, from_unit);
    if args::last(&launch.args, "config").is_some_and(|file| file.text() != CONFIG_FILE) {
        return launch;
    }

    let mut config = document(inputs.kubelet, "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration");
    for (pointer, default) in default_fields(inputs) {
        fill(&mut launch, &mut config, pointer, default);
    }
    // kubeadm leaves these out when they are empty, though the kubelet tells empty from absent. A patch can bring them.
    for pointer in ["/enforceNodeAllocatable", "/evictionHard"] {
        if config.at(pointer).is_some_and(|it| it.text().is_none() && it.items().is_empty() && it.entries().is_empty())
        {
            launch.dropped_config.extend(config.remove(pointer).map(|empty| (pointer.into(), empty)));
        }
    }
    force(&mut launch, &mut config, "/rotateCertificates", Tree::from_json(&json!(true), &KUBEADM));
    apply_patches(inputs, &mut launch, &mut config);
    if socket_is_in_config(inputs) {
        force(&mut launch, &mut config, "/containerRuntimeEndpoint", socket(inputs).tree());
    }
    Launch { config: Some(config), ..launch }
}

fn socket_is_in_config(inputs: &Inputs) -> bool {
    inputs.gate("NodeLocalCRISocket").map_or(inputs.since(34), |gate| gate.text == "true")
}

fn socket(inputs: &Inputs) -> Field {
    match Field::at(inputs.node, "/nodeRegistration/criSocket") {
        Some(path) if inputs.since(24) && !path.text.starts_with("unix") => path.map(|path| format!("unix://{path}")),
        Some(socket) => socket,
        None if inputs.since(24) => Field::fixed(unknown::mark("the runtime socket that kubeadm finds on the node")),
        None => Field::fixed(DOCKER_SOCKET),
    }
}

fn default_flags(inputs: &Inputs) -> Vec<Arg> {
    let socket = socket(inputs);
    let docker = !inputs.since(24) && socket.text == DOCKER_SOCKET;
    let mut flags = Vec::new();
    if docker {
        flags.push(fixed("network-plugin", "cni"));
    } else if !socket_is_in_config(inputs) {
        flags.push(socket.arg("container-runtime-endpoint"));
        flags.extend((!inputs.since(26)).then(|| fixed("container-runtime", "remote")));
    }
    if (docker || inputs.since(21)) && !inputs.since(35) {
        let image = format!("{}/pause:{}", inputs.image_repository().text, release::pause_tag(inputs.version));
        flags.push(fixed("pod-infra-container-image", &image));
    }
    // kubeadm leaves this out where the name is the host's own, which comes to the same.
    flags.extend(inputs.written_node_name().map(|name| name.arg("hostname-override")));
    flags.extend(taints(inputs));
    if !inputs.since(19) {
        flags.extend(control_plane::dual_stack_gate(inputs));
    }
    flags
}

/// A control-plane node is tainted through the API instead.
fn taints(inputs: &Inputs) -> Option<Arg> {
    const TAINTS: &str = "/nodeRegistration/taints";
    let is_worker = inputs.is_join() && inputs.node.at("/controlPlane").is_none();
    let list = inputs.node.at(TAINTS).filter(|list| is_worker && !list.items().is_empty())?;
    let spell = |taint: &Tree| {
        let part =
            |sign, pointer| Field::at(taint, pointer).map_or(String::new(), |part| format!("{sign}{}", part.text));
        part("", "/key") + &part("=", "/value") + &part(":", "/effect")
    };
    let taints: Vec<_> = list.items().iter().map(spell).collect();
    Some(Arg::new("register-with-taints", taints.join(","), carried_by(&list.origin, TAINTS)))
}

fn default_fields(inputs: &Inputs) -> Vec<(&'static str, Tree)> {
    let fixed = |json| Tree::from_json(&json, &KUBEADM);
    let dns = inputs.service_subnet().map(|subnets| dns_address(subnets).unwrap_or_else(|| unknown_dns(subnets)));
    let mut fields = vec![
        ("/authentication/anonymous/enabled", fixed(json!(false))),
        ("/authentication/webhook/enabled", fixed(json!(true))),
        ("/authentication/x509/clientCAFile", inputs.certificate("ca.crt").tree()),
        ("/authorization/mode", fixed(json!("Webhook"))),
        ("/clusterDNS", Tree::list(vec![dns.tree()], dns.origin)),
        ("/clusterDomain", inputs.dns_domain().tree()),
        ("/healthzBindAddress", fixed(json!("127.0.0.1"))),
        ("/healthzPort", fixed(json!(10248))),
        ("/staticPodPath", fixed(json!("/etc/kubernetes/manifests"))),
    ];
    fields.extend(inputs.since(21).then(|| ("/cgroupDriver", fixed(json!("systemd")))));
    if inputs.since(19)
        && !inputs.since(23)
        && let Some(gate) = inputs.gate("IPv6DualStack")
    {
        fields.push(("/featureGates/IPv6DualStack", Tree::from_json(&json!(gate.text == "true"), &gate.origin)));
    }
    fields
}

fn unknown_dns(subnets: &str) -> String {
    unknown::mark(unknown::reason(subnets).unwrap_or("the tenth address of a valid service subnet"))
}

/// The tenth address of the first service subnet.
fn dns_address(subnets: &str) -> Option<String> {
    let address: IpAddr = match subnets.split(',').next()?.trim().parse().ok()? {
        IpNet::V4(net) => Ipv4Addr::from_bits(net.network().to_bits().checked_add(10)?).into(),
        IpNet::V6(net) => Ipv6Addr::from_bits(net.network().to_bits().checked_add(10)?).into(),
    };
    Some(address.to_string())
}

/// The written document, or an empty one.
pub(super) fn document(written: Option<&Tree>, api_version: &str, kind: &str) -> Tree {
    let mut config = written.cloned().unwrap_or_else(|| Tree::map(Vec::new(), KUBEADM));
    config.set("/apiVersion", Tree::string(api_version, KUBEADM));
    config.set("/kind", Tree::string(kind, KUBEADM));
    config
}

/// Sets a field that is absent or empty. Whichever value loses is recorded.
pub(super) fn fill(launch: &mut Launch, config: &mut Tree, pointer: &str, default: Tree) {
    match config.at(pointer) {
        Some(written) if written.text() != Some("") => launch.dropped_config.push((pointer.into(), default)),
        _ => force(launch, config, pointer, default),
    }
}

fn force(launch: &mut Launch, config: &mut Tree, pointer: &str, value: Tree) {
    let written = config.at(pointer);
    if written.is_none_or(|written| written.to_json() != value.to_json()) {
        launch.dropped_config.extend(written.map(|written| (pointer.into(), written.clone())));
        config.set(pointer, value);
    }
}

fn apply_patches(inputs: &Inputs, launch: &mut Launch, config: &mut Tree) {
    for patch in patch::aimed_at(inputs, Component::Kubelet) {
        let before = config.clone();
        add_zero_fields(config);
        launch.patch_errors.extend(patch.apply(config).err());
        remove_zero_fields(config);
        let replaced = |(pointer, old): &(String, &Tree)| {
            config.at(pointer).is_none_or(|new| new.origin != old.origin || new.to_json() != old.to_json())
        };
        let lost = before.leaves().into_iter().filter(replaced);
        launch.dropped_config.extend(lost.map(|(pointer, old)| (pointer, old.clone())));
    }
}

fn add_zero_fields(config: &mut Tree) {
    let durations = ZERO_DURATIONS.into_iter().map(|pointer| (pointer, json!("0s")));
    let others = [("/crashLoopBackOff", json!({})), ("/logging/verbosity", json!(0)), ("/memorySwap", json!({}))];
    for (pointer, zero) in durations.chain(others) {
        if config.at(pointer).is_none() {
            config.set(pointer, Tree::from_json(&zero, &Origin::of(Layer::Default)));
        }
    }
}

fn remove_zero_fields(tree: &mut Tree) {
    if let Value::Map(entries) = &mut tree.value {
        entries.retain_mut(|entry| {
            remove_zero_fields(&mut entry.value);
            entry.value.origin.layer != Layer::Default || !entry.value.entries().is_empty()
        });
    }
}
