//! The etcd member that kubeadm runs on a control-plane node.

use super::args::{self, fixed};
use super::image::etcd_version_in;
use super::inputs::{Field, host_port};
use super::pod::{Probes, StaticPod};
use super::volumes::Volume;
use super::{Arg, Inputs, Launch, extra_args, release};
use crate::catalog::{Component, Version};
use crate::source::unknown;

fn tag(inputs: &Inputs) -> Field {
    inputs.field("/etcd/local/imageTag", release::etcd_tag(inputs.version))
}

/// kubeadm's own choice stands in for a tag that is no version of etcd 3.
pub(super) fn version(inputs: &Inputs) -> Version {
    let own = || etcd_version_in(release::etcd_tag(inputs.version));
    etcd_version_in(&tag(inputs).text).or_else(own).expect("the default tags parse")
}

pub(super) fn launch(inputs: &Inputs) -> Launch {
    let extra = extra_args(inputs, Component::Etcd);
    let repository = Field::at(inputs.cluster, "/etcd/local/imageRepository");
    let repository = repository.unwrap_or_else(|| inputs.image_repository());
    let certificates = inputs.certificates_dir().map(|folder| format!("{folder}/etcd"));
    let pod = StaticPod {
        component: Component::Etcd,
        image: tag(inputs).map(|tag| format!("{}/etcd:{tag}", repository.text)),
        annotation: Some(("kubeadm.kubernetes.io/etcd.advertise-client-urls", own_url(inputs, 2379))),
        probes: probes(inputs, &extra),
        volumes: vec![
            Volume::folder("etcd-data", &data_dir(inputs), false),
            Volume::folder("etcd-certs", &certificates, false),
        ],
    };
    pod.launch(inputs, args::merge(inputs, defaults(inputs), extra))
}

fn data_dir(inputs: &Inputs) -> Field {
    inputs.field("/etcd/local/dataDir", "/var/lib/etcd")
}

fn own_url(inputs: &Inputs, port: u16) -> Field {
    inputs.advertise_address().map(|address| format!("https://{}", host_port(address, port)))
}

fn defaults(inputs: &Inputs) -> Vec<Arg> {
    let file = |flag, name| inputs.certificate(name).arg(flag);
    let (client, peer, name) = (own_url(inputs, 2379), own_url(inputs, 2380), inputs.node_name());
    let local = |port| host_port(inputs.localhost(), port);
    let mut defaults = vec![
        name.arg("name"),
        data_dir(inputs).arg("data-dir"),
        client.arg("advertise-client-urls"),
        client.map(|url| format!("https://{},{url}", local(2379))).arg("listen-client-urls"),
        peer.arg("initial-advertise-peer-urls"),
        peer.arg("listen-peer-urls"),
        fixed("listen-metrics-urls", &format!("http://{}", local(2381))),
        fixed("client-cert-auth", "true"),
        fixed("peer-client-cert-auth", "true"),
        fixed("snapshot-count", "10000"),
        file("cert-file", "etcd/server.crt"),
        file("key-file", "etcd/server.key"),
        file("trusted-ca-file", "etcd/ca.crt"),
        file("peer-cert-file", "etcd/peer.crt"),
        file("peer-key-file", "etcd/peer.key"),
        file("peer-trusted-ca-file", "etcd/ca.crt"),
    ];
    if inputs.is_join() {
        let members = unknown::mark("the members of etcd when the node joins");
        defaults.extend([fixed("initial-cluster", &members), fixed("initial-cluster-state", "existing")]);
    } else {
        defaults.push(peer.map(|url| format!("{}={url}", name.text)).arg("initial-cluster"));
    }
    if inputs.since(36) || inputs.since(34) && reads_as_3_6(&tag(inputs).text) {
        defaults.push(fixed("feature-gates", "InitialCorruptCheck=true"));
        defaults.push(fixed("watch-progress-notify-interval", "5s"));
    } else {
        defaults.extend(inputs.since(24).then(|| fixed("experimental-initial-corrupt-check", "true")));
        defaults.extend(inputs.since(25).then(|| fixed("experimental-watch-progress-notify-interval", "5s")));
    }
    defaults
}

/// kubeadm reads the whole tag as a semantic version, in which `3.6.0-0` comes before 3.6.0 and a digest has no place.
fn reads_as_3_6(tag: &str) -> bool {
    const FIRST: Version = Version::new(3, 6, 0);
    let (core, suffix) = tag.split_at(tag.find(['-', '+']).unwrap_or(tag.len()));
    let is_semantic = core.matches('.').count() == 2 && !suffix.contains(['@', '_']);
    is_semantic && core.parse::<Version>().is_ok_and(|it| it > FIRST || it == FIRST && !suffix.starts_with('-'))
}

/// The probes go to the first of `listen-metrics-urls`.
fn probes(inputs: &Inputs, extra: &[Arg]) -> Probes {
    let (live, ready, startup) = match inputs.version.minor {
        ..=24 => ("/health", None, "/health"),
        25..=30 => ("/health?exclude=NOSPACE&serializable=true", None, "/health?serializable=false"),
        _ => ("/livez", Some("/readyz"), "/readyz"),
    };
    let (host, port) = (Some(Field::fixed(inputs.localhost())), Field::fixed("2381"));
    let mut probes = Probes { host, port, scheme: "HTTP", live, ready, startup };
    let Some(urls) = args::last(extra, "listen-metrics-urls").map(Field::from) else { return probes };
    let Some((scheme, rest)) = urls.text.split_once("://") else { return probes };
    let authority = rest.split([',', '/']).next().unwrap_or_default();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => (host, port),
        _ => (authority, "2381"),
    };
    if !host.is_empty() {
        probes.host = Some(urls.map(|_| host.trim_matches(['[', ']']).into()));
    }
    probes.port = urls.map(|_| port.into());
    probes.scheme = if scheme == "https" { "HTTPS" } else { "HTTP" };
    probes
}
