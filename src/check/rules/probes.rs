//! Flags that leave a healthy component unable to answer its probes.

use super::*;
use crate::check::pod::Pod;

pub static PROBE_FAILS: Code = Code {
    name: "probe-fails",
    summary: "a flag breaks the pod's health probes",
    details: "The component starts, but kubeadm's probes ask without credentials, at a port and an address that do \
              not follow every flag. The kubelet then kills the container again and again.",
    example: flag_example!("apiServer:", "anonymous-auth" = "false"),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    findings.extend(no_metrics_listener(subject, &pod));
    // Each of the faults below needs a probe that asks by HTTPS.
    let probes = ["/startupProbe/httpGet", "/livenessProbe/httpGet", "/readinessProbe/httpGet"];
    let probes: Vec<&Tree> = probes.into_iter().filter_map(|probe| pod.container.at(probe)).filter(is_https).collect();
    let judges = [port, address, credentials, client_certificate];
    findings.extend(judges.iter().filter_map(|judge| probes.iter().find_map(|probe| judge(subject, &pod, probe))));
}

/// kubeadm's probes ask etcd where it serves its metrics.
fn no_metrics_listener(subject: &Subject, pod: &Pod) -> Option<Finding> {
    let urls = subject.given("listen-metrics-urls").next_back().filter(|given| given.arg.text().is_empty())?;
    if pod.container.at("/livenessProbe/httpGet/port")?.origin.is_patch() {
        return None;
    }
    let finding =
        PROBE_FAILS.error(&urls.arg.origin, "with an empty `listen-metrics-urls`, nothing answers the probes");
    Some(finding.setting("listen-metrics-urls").help("write `http://127.0.0.1:2381`, or take this out"))
}

fn is_https(probe: &&Tree) -> bool {
    probe.text_at("/scheme") == Some("HTTPS")
}

fn port(subject: &Subject, pod: &Pod, probe: &Tree) -> Option<Finding> {
    let named = pod.list("ports").iter().find(|port| port.text_at("/name") == probe.text_at("/port"));
    let asked = Value::of("port".into(), named.map_or(probe.at("/port"), |port| port.at("/containerPort"))?)?;
    let served = subject.value("secure-port")?;
    let number = served.number().filter(|number| (0.0..=65535.0).contains(number))?;
    let message = format!("`secure-port` is {number}, but the pod's probes ask port {}", asked.text());
    let finding = served.error_with(&asked, &PROBE_FAILS, message).hint(Hint::MoveProbes(subject.component));
    (asked.number()? != number).then_some(finding)
}

fn address(subject: &Subject, _: &Pod, probe: &Tree) -> Option<Finding> {
    let bound = subject.value("bind-address")?;
    let listens = go::parse_ip(&bound.text()).filter(|ip| !ip.is_unspecified())?;
    let host = probe.text_at("/host")?;
    // An address that is not known here is the node's own, which is never a loopback address.
    let differs = if unknown::reason(host).is_some() { listens.is_loopback() } else { go::parse_ip(host)? != listens };
    let message = format!("`bind-address` is {listens}, but the pod's probes ask {}", unknown::spell_out(host));
    differs.then(|| bound.error(&PROBE_FAILS, message).help("bind to the node's advertised address, or to `0.0.0.0`"))
}

fn credentials(subject: &Subject, _: &Pod, probe: &Tree) -> Option<Finding> {
    if subject.component != Component::ApiServer || probe.at("/httpHeaders").is_some() {
        return None;
    }
    if let Some(off) = Off("anonymous-auth").passing(subject) {
        let finding = off.error(&PROBE_FAILS, "with `anonymous-auth: false`, the pod's probes get 401");
        let help = "allow only the health paths under `anonymous.conditions` in an `authentication-config` file";
        return Some(if subject.minor() >= 32 { finding.help(help) } else { finding.hint(Hint::ReplaceProbes) });
    }
    if ["authorization-config", "authentication-config"].iter().any(|file| On(file).passing(subject).is_some()) {
        return None;
    }
    let modes = subject.value("authorization-mode")?;
    let reason = if modes.has("AlwaysAllow") || modes.is_zero() && subject.minor() >= 29 {
        "is `AlwaysAllow`, which turns anonymous requests off"
    } else if !modes.is_zero() && modes.items().iter().all(|mode| mode == "Node" || mode == "AlwaysDeny") {
        "has no mode that allows an anonymous request"
    } else {
        return None;
    };
    let message = format!("`authorization-mode` {reason}, so the pod's probes fail");
    Some(modes.error(&PROBE_FAILS, message).help("write `Node,RBAC`"))
}

/// etcd serves HTTPS metrics with its client TLS settings, which ask for a certificate.
fn client_certificate(subject: &Subject, _: &Pod, _: &Tree) -> Option<Finding> {
    let urls = subject.value("listen-metrics-urls")?;
    On("trusted-ca-file").passing(subject)?;
    let message = "`listen-metrics-urls` starts with an HTTPS URL, where the pod's probes lack a client certificate";
    Some(urls.error(&PROBE_FAILS, message).help("put `http://127.0.0.1:2381` first in the list"))
}
