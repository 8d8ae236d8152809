//! The API server, the controller manager and the scheduler.

use ipnet::IpNet;

use super::args::{self, fixed};
use super::inputs::{Field, carried_by, host_port};
use super::pod::{Probes, StaticPod};
use super::volumes::{self, Volume};
use super::{Arg, Inputs, Launch, extra_args};
use crate::catalog::Component;
use crate::source::Tree;

pub const FLEX_VOLUME_DIR: &str = "/usr/libexec/kubernetes/kubelet-plugins/volume/exec";

pub const AUTHORIZATION_MODES: [&str; 6] = ["Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"];

pub(super) fn api_server(inputs: &Inputs) -> Launch {
    let mut extra = extra_args(inputs, Component::ApiServer);
    let mut defaults = api_server_defaults(inputs);
    defaults.extend(etcd_client_args(inputs));
    if !inputs.since(30) || args::last(&extra, "authorization-config").is_none() {
        defaults.push(fixed("authorization-mode", "Node,RBAC"));
    }
    let unfiltered = if inputs.since(30) { None } else { drop_unknown_modes(&mut extra) };
    let mut launch = args::merge(inputs, defaults, extra);
    launch.dropped_args.extend(unfiltered);

    let (address, port) = (inputs.advertise_address(), inputs.bind_port());
    let endpoint = address.map(|address| host_port(address, &port.text));
    let live = if inputs.since(19) { "/livez" } else { "/healthz" };
    let mut volumes = volumes::certificates(inputs);
    volumes.extend(volumes::external_etcd(inputs));
    let pod = StaticPod {
        component: Component::ApiServer,
        image: image(inputs, Component::ApiServer),
        annotation: Some(("kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint", endpoint)),
        probes: Probes { host: Some(address), port, scheme: "HTTPS", live, ready: Some("/readyz"), startup: live },
        volumes,
    };
    pod.launch(inputs, launch)
}

fn api_server_defaults(inputs: &Inputs) -> Vec<Arg> {
    let file = |flag, name| inputs.certificate(name).arg(flag);
    let mut defaults = vec![
        inputs.advertise_address().arg("advertise-address"),
        inputs.bind_port().arg("secure-port"),
        inputs.service_subnet().arg("service-cluster-ip-range"),
        fixed("allow-privileged", "true"),
        fixed("enable-admission-plugins", "NodeRestriction"),
        fixed("enable-bootstrap-token-auth", "true"),
        fixed("kubelet-preferred-address-types", "InternalIP,ExternalIP,Hostname"),
        fixed("requestheader-allowed-names", "front-proxy-client"),
        fixed("requestheader-extra-headers-prefix", "X-Remote-Extra-"),
        fixed("requestheader-group-headers", "X-Remote-Group"),
        fixed("requestheader-username-headers", "X-Remote-User"),
        file("client-ca-file", "ca.crt"),
        file("kubelet-client-certificate", "apiserver-kubelet-client.crt"),
        file("kubelet-client-key", "apiserver-kubelet-client.key"),
        file("proxy-client-cert-file", "front-proxy-client.crt"),
        file("proxy-client-key-file", "front-proxy-client.key"),
        file("requestheader-client-ca-file", "front-proxy-ca.crt"),
        file("service-account-key-file", "sa.pub"),
        file("tls-cert-file", "apiserver.crt"),
        file("tls-private-key-file", "apiserver.key"),
    ];
    if inputs.since(20) {
        let issuer = inputs.dns_domain().map(|domain| format!("https://kubernetes.default.svc.{domain}"));
        defaults.extend([issuer.arg("service-account-issuer"), file("service-account-signing-key-file", "sa.key")]);
    }
    if !inputs.since(22) {
        defaults.push(fixed("insecure-port", "0"));
    }
    defaults.extend(dual_stack_gate(inputs));
    defaults
}

fn etcd_client_args(inputs: &Inputs) -> Vec<Arg> {
    if inputs.cluster.at("/etcd/external").is_some() {
        return external_etcd_args(inputs.cluster);
    }
    let servers = match args::last(&extra_args(inputs, Component::Etcd), "advertise-client-urls") {
        Some(urls) => Arg::new("etcd-servers", urls.text(), carried_by(&urls.origin, "/etcd/local/extraArgs")),
        None => fixed("etcd-servers", &format!("https://{}", host_port(inputs.localhost(), 2379))),
    };
    vec![
        servers,
        inputs.certificate("etcd/ca.crt").arg("etcd-cafile"),
        inputs.certificate("apiserver-etcd-client.crt").arg("etcd-certfile"),
        inputs.certificate("apiserver-etcd-client.key").arg("etcd-keyfile"),
    ]
}

fn external_etcd_args(cluster: &Tree) -> Vec<Arg> {
    const ENDPOINTS: &str = "/etcd/external/endpoints";
    let file = |name| Field::at(cluster, &format!("/etcd/external/{name}"));
    let servers = cluster.at(ENDPOINTS).map(|list| {
        let urls: Vec<_> = list.items().iter().filter_map(Tree::text).collect();
        Arg::new("etcd-servers", urls.join(","), carried_by(&list.origin, ENDPOINTS))
    });
    let mut args = Vec::from_iter(servers);
    args.extend(file("caFile").map(|ca| ca.arg("etcd-cafile")));
    if let (Some(certificate), Some(key)) = (file("certFile"), file("keyFile")) {
        args.extend([certificate.arg("etcd-certfile"), key.arg("etcd-keyfile")]);
    }
    args
}

/// Gives back the argument as it was, if it changed.
fn drop_unknown_modes(extra: &mut [Arg]) -> Option<Arg> {
    let arg = extra.iter_mut().rfind(|arg| arg.name == "authorization-mode")?;
    let known: Vec<_> = arg.text().split(',').filter(|mode| AUTHORIZATION_MODES.contains(mode)).collect();
    let modes = if known.is_empty() { "Node,RBAC".to_owned() } else { known.join(",") };
    (modes != arg.text()).then(|| std::mem::replace(arg, Arg::new(&arg.name, modes, arg.origin.clone())))
}

pub(super) fn dual_stack_gate(inputs: &Inputs) -> Option<Arg> {
    let gate = if inputs.since(23) { return None } else { inputs.gate("IPv6DualStack")? };
    Some(gate.map(|enabled| format!("IPv6DualStack={enabled}")).arg("feature-gates"))
}

pub(super) fn controller_manager(inputs: &Inputs) -> Launch {
    const KUBECONFIG: &str = "/etc/kubernetes/controller-manager.conf";
    let file = |flag, name| inputs.certificate(name).arg(flag);
    let mut defaults = client_defaults(inputs, KUBECONFIG);
    defaults.extend([
        inputs.field("/clusterName", "kubernetes").arg("cluster-name"),
        fixed("controllers", "*,bootstrapsigner,tokencleaner"),
        fixed("use-service-account-credentials", "true"),
        file("client-ca-file", "ca.crt"),
        file("cluster-signing-cert-file", "ca.crt"),
        file("cluster-signing-key-file", "ca.key"),
        file("requestheader-client-ca-file", "front-proxy-ca.crt"),
        file("root-ca-file", "ca.crt"),
        file("service-account-private-key-file", "sa.key"),
    ]);
    if let Some(pods) = inputs.pod_subnet() {
        let services = inputs.service_subnet().arg("service-cluster-ip-range");
        defaults.extend([fixed("allocate-node-cidrs", "true"), pods.arg("cluster-cidr"), services]);
        if !inputs.since(20) {
            defaults.extend(node_mask_args(inputs, &pods.text));
        }
    }
    let extra = extra_args(inputs, Component::ControllerManager);
    let plugins =
        args::last(&extra, "flex-volume-plugin-dir").map_or_else(|| Field::fixed(FLEX_VOLUME_DIR), Field::from);
    let mut volumes = volumes::certificates(inputs);
    volumes.push(Volume::kubeconfig(KUBECONFIG));
    volumes.extend((!inputs.since(36)).then(|| Volume::folder("flexvolume-dir", &plugins, false)));
    let pod = StaticPod {
        component: Component::ControllerManager,
        image: image(inputs, Component::ControllerManager),
        annotation: None,
        probes: client_probes(&extra, "10257"),
        volumes,
    };
    pod.launch(inputs, args::merge(inputs, defaults, extra))
}

/// Before 1.20 kubeadm sized each node's share of the pod subnet itself.
fn node_mask_args(inputs: &Inputs, subnets: &str) -> Vec<Arg> {
    let dual_stack = inputs.gate("IPv6DualStack").is_some_and(|gate| gate.text == "true");
    let mask = |subnet: &str| {
        let (family, size) = match subnet.parse() {
            Ok(IpNet::V6(net)) if net.prefix_len() < 112 => ("-ipv6", 128 - ((127 - net.prefix_len()) / 8 - 1) * 8),
            Ok(IpNet::V6(net)) if net.prefix_len() == 112 => ("-ipv6", 120),
            Ok(IpNet::V6(net)) => ("-ipv6", net.prefix_len()),
            _ => ("-ipv4", 24),
        };
        fixed(&format!("node-cidr-mask-size{}", if dual_stack { family } else { "" }), &size.to_string())
    };
    if dual_stack { subnets.split(',').map(mask).collect() } else { vec![mask(subnets)] }
}

pub(super) fn scheduler(inputs: &Inputs) -> Launch {
    const KUBECONFIG: &str = "/etc/kubernetes/scheduler.conf";
    let extra = extra_args(inputs, Component::Scheduler);
    let mut probes = client_probes(&extra, "10259");
    if inputs.since(32) {
        probes = Probes { live: "/livez", ready: Some("/readyz"), startup: "/livez", ..probes };
    }
    let pod = StaticPod {
        component: Component::Scheduler,
        image: image(inputs, Component::Scheduler),
        annotation: None,
        probes,
        volumes: vec![Volume::kubeconfig(KUBECONFIG)],
    };
    pod.launch(inputs, args::merge(inputs, client_defaults(inputs, KUBECONFIG), extra))
}

/// What the API server's two clients share.
fn client_defaults(inputs: &Inputs, kubeconfig: &str) -> Vec<Arg> {
    let mut defaults = vec![fixed("bind-address", "127.0.0.1"), fixed("leader-elect", "true")];
    let flags = ["kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"];
    defaults.extend(flags.map(|flag| fixed(flag, kubeconfig)));
    if !inputs.since(23) {
        defaults.push(fixed("port", "0"));
    }
    defaults.extend(dual_stack_gate(inputs));
    defaults
}

/// The probes follow `bind-address`, but not `secure-port`.
fn client_probes(extra: &[Arg], port: &str) -> Probes {
    let host = args::last(extra, "bind-address").map_or_else(|| Field::fixed("127.0.0.1"), Field::from);
    let host = Some(host).filter(|host| !matches!(host.text.as_str(), "" | "0.0.0.0" | "::"));
    Probes { host, port: Field::fixed(port), scheme: "HTTPS", live: "/healthz", ready: None, startup: "/healthz" }
}

fn image(inputs: &Inputs, component: Component) -> Field {
    let tag = super::image_names::kubernetes_tag(inputs.cluster, inputs.version);
    inputs.image_repository().map(|repository| format!("{repository}/{component}:{tag}"))
}
