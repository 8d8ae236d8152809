//! The sysctls that the kubelet and kube-proxy set, or insist on, when they start.

use std::collections::BTreeMap;

use super::proxy_sysctls;
use crate::catalog::{Component, go};
use crate::finding::Finding;
use crate::inputs::cluster::codes::SYSCTL_CONFLICT;
use crate::model::Group;
use crate::model::cluster::{KUBELET_SYSCTLS, Sysctl};

const CONNTRACK_MAX: &str = "net.netfilter.nf_conntrack_max";
/// Each with its field below `conntrack`, and the seconds of that field's default. kube-proxy leaves a zero alone.
const CONNTRACK_TIMEOUTS: [(&str, &str, i64); 4] = [
    ("net.netfilter.nf_conntrack_tcp_timeout_established", "tcpEstablishedTimeout", 86_400),
    ("net.netfilter.nf_conntrack_tcp_timeout_close_wait", "tcpCloseWaitTimeout", 3_600),
    ("net.netfilter.nf_conntrack_udp_timeout", "udpTimeout", 0),
    ("net.netfilter.nf_conntrack_udp_timeout_stream", "udpStreamTimeout", 0),
];

/// Adds those that `protectKernelDefaults` needs.
pub fn kubelet(sysctls: &mut BTreeMap<String, Sysctl>, group: &Group, findings: &mut Vec<Finding>) {
    let protection = group.protects_kernel_defaults();
    for (key, needed) in KUBELET_SYSCTLS {
        if let Some(written) = sysctls.get(key) {
            if written.value == needed {
                continue;
            }
            let finding = match protection {
                Some(at) => SYSCTL_CONFLICT
                    .error(&written.origin, format!("the kubelet exits unless `{key}` is {needed}"))
                    .related(at, "because of this"),
                None => SYSCTL_CONFLICT
                    .error(&written.origin, format!("the kubelet sets `{key}` back to {needed} each time it starts")),
            };
            findings.push(finding.setting(key).help(format!("delete it, or write {needed}")));
        } else if let Some(at) = protection {
            let sysctl = Sysctl::new(needed, at.clone().via("protectKernelDefaults"));
            sysctls.insert(key.to_owned(), Sysctl { implied: true, ..sysctl });
        }
    }
}

pub fn kube_proxy(sysctls: &BTreeMap<String, Sysctl>, group: &Group, findings: &mut Vec<Finding>) {
    let Some(proxy) = group.components.get(&Component::Proxy) else { return };
    findings.extend(proxy_sysctls::conflicts(sysctls, proxy));
    let field = |name: &str| proxy.config.get(&format!("/conntrack/{name}"));
    let conflict = |key: &str, sysctl: &Sysctl, name: &str, zero: &str| {
        let finding = SYSCTL_CONFLICT.warning(&sysctl.origin, format!("kube-proxy sets `{key}` too, when it starts"));
        finding
            .setting(key)
            .help(format!("write `conntrack: {{{name}: {zero}}}` in its `config` to have it leave that"))
    };
    if let Some(sysctl) = sysctls.get(CONNTRACK_MAX)
        && field("maxPerCore").is_none_or(|setting| setting.value != 0)
    {
        findings.push(conflict(CONNTRACK_MAX, sysctl, "maxPerCore", "0"));
    }
    for (key, name, default) in CONNTRACK_TIMEOUTS {
        let Some(sysctl) = sysctls.get(key) else { continue };
        let written = field(name).and_then(|setting| go::parse_duration(setting.text()?));
        let seconds = written.map_or(default, |nanoseconds| nanoseconds / go::SECOND);
        if seconds != 0 && seconds.to_string() != sysctl.value {
            findings.push(conflict(key, sysctl, name, "0s"));
        }
    }
}
