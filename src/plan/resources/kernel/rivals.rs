//! What else on a node has a say in a sysctl or a module: other files, the kubelet and kube-proxy.

use serde_json::Value as Json;

use super::step::shown;
use crate::catalog::Component;
use crate::catalog::go::{SECOND, parse_duration};
use crate::finding::Finding;
use crate::model::Settings;
use crate::model::cluster::{Host, KUBELET_SYSCTLS, Node, SYSCTL_FILE};
use crate::observe::kernel::{Kernel, ModuleState};
use crate::plan::Situation;
use crate::plan::codes::{LOST_AT_BOOT, SYSCTL_OVERWRITTEN};

/// How the sysctls of a module start. systemd passes over those whose module is not loaded yet.
const OF_MODULES: [(&str, &str); 4] = [
    ("net.bridge.", "br_netfilter"),
    ("net.ipv4.vs.", "ip_vs"),
    ("net.netfilter.nf_conntrack_", "nf_conntrack"),
    ("net.nf_conntrack_max", "nf_conntrack"),
];
/// kube-proxy's fields below `conntrack`, and their defaults. It leaves a sysctl alone whose field is 0.
const CONNTRACK_TIMEOUTS: [(&str, &str, &str); 4] = [
    ("net.netfilter.nf_conntrack_tcp_timeout_close_wait", "tcpCloseWaitTimeout", "1h"),
    ("net.netfilter.nf_conntrack_tcp_timeout_established", "tcpEstablishedTimeout", "24h"),
    ("net.netfilter.nf_conntrack_udp_timeout", "udpTimeout", "0s"),
    ("net.netfilter.nf_conntrack_udp_timeout_stream", "udpStreamTimeout", "0s"),
];
/// kube-proxy sets each to 1 in the mode `ipvs`.
const OF_IPVS: [&str; 4] = [
    "net.ipv4.ip_forward",
    "net.ipv4.vs.conntrack",
    "net.ipv4.vs.expire_nodest_conn",
    "net.ipv4.vs.expire_quiescent_template",
];

/// What the next boot will not give the node, though burgee's files ask for it.
pub fn at_boot(host: &Host, kernel: &Kernel) -> Vec<Finding> {
    let next_boot = kernel.at_boot_with(&host.sysctl_file().unwrap_or_default());
    let later = format!("take the line out, or give its file a name that sorts before that of {SYSCTL_FILE}");
    let mut findings = Vec::new();
    for (key, sysctl) in &host.sysctls {
        let mut lost = |message: String, help: &str| findings.push(LOST_AT_BOOT.note(&sysctl.origin, message).help(help));
        let [winner, in_conf] =
            [&next_boot, &kernel.sysctl_conf].map(|lines| lines.get(key).filter(|it| it.value != sysctl.value));
        if kernel.masks_sysctls {
            lost(format!("no boot sets `{key}`, since systemd-sysctl.service is masked"), "unmask it");
        } else if let Some(other) = winner {
            lost(format!("{} sets `{key}` to {} at boot", other.line, shown(key, Some(&other.value))), &later);
        } else if let Some(line) = next_boot.exclusion(key) {
            lost(format!("{line} keeps `{key}` from being set at boot"), &later);
        } else if let Some(other) = in_conf {
            let value = shown(key, Some(&other.value));
            let message = format!("{} sets `{key}` to {value} whenever `sysctl --system` or tuned runs", other.line);
            lost(message, "take the line out; tuned also runs at boot");
        }
        let module = OF_MODULES.iter().find(|(start, _)| key.starts_with(start)).map(|(_, module)| *module);
        if let Some(module) = module
            && kernel.module(module) == ModuleState::Loaded
            && !kernel.has_module_at_boot(module)
            && host.modules.iter().all(|listed| listed.name != module)
        {
            let message = format!("`{key}` may be lost at boot, since its module is loaded only after the sysctls");
            lost(message, &format!("add `{module}` to `host.modules`"));
        }
    }
    for module in host.modules.iter().filter(|it| kernel.module(&it.name) != ModuleState::BuiltIn) {
        let (message, help) = match kernel.barred_modules.get(&module.name) {
            _ if kernel.masks_modules => ("systemd-modules-load.service is masked".to_owned(), "unmask it"),
            Some(line) => (format!("{line} bars it"), "take the line out"),
            None => continue,
        };
        let message = format!("no boot loads `{}`, since {message}", module.name);
        findings.push(LOST_AT_BOOT.note(&module.origin, message).help(help));
    }
    findings
}

/// The sysctls that a component writes whenever it starts.
pub fn of_components(at: Situation, node: &Node) -> Vec<Finding> {
    let components = &at.resolved.groups[node.group].components;
    let protects = components.get(&Component::Kubelet).is_some_and(|it| *field(it, "/protectKernelDefaults") == true);
    let mut findings = Vec::new();
    for (key, sysctl) in &node.bundle.host.sysctls {
        let kubelets = KUBELET_SYSCTLS.iter().find(|(name, value)| *name == key.as_str() && *value != sysctl.value);
        if let Some((_, value)) = kubelets {
            let finding = if protects {
                let message = format!("with `protectKernelDefaults`, the kubelet starts only if `{key}` is {value}");
                SYSCTL_OVERWRITTEN.error(&sysctl.origin, message)
            } else {
                let message = format!("the kubelet sets `{key}` to {value} whenever it starts");
                SYSCTL_OVERWRITTEN.note(&sysctl.origin, message)
            };
            findings.push(finding.help("take it out of the file; no setting of the kubelet's changes that"));
        }
        if let Some(proxy) = components.get(&Component::Proxy)
            && let Some((value, help)) = of_proxy(proxy, key).filter(|(value, _)| *value != sysctl.value)
        {
            let message = format!("kube-proxy sets `{key}` to {value} whenever it starts");
            findings.push(SYSCTL_OVERWRITTEN.note(&sysctl.origin, message).help(help));
        }
    }
    findings
}

/// The value that kube-proxy gives a sysctl, and how to keep it from that.
fn of_proxy(proxy: &Settings, key: &str) -> Option<(String, String)> {
    let unless = |value: &str, setting: &str| Some((value.to_owned(), format!("give kube-proxy `{setting}`")));
    if let Some((_, name, default)) = CONNTRACK_TIMEOUTS.iter().find(|(sysctl, ..)| *sysctl == key) {
        let seconds = parse_duration(field(proxy, &format!("/conntrack/{name}")).as_str().unwrap_or(default))? / SECOND;
        return if seconds > 0 { unless(&seconds.to_string(), &format!("conntrack.{name}: 0s")) } else { None };
    }
    let mode = field(proxy, "/mode").as_str().filter(|mode| !mode.is_empty()).unwrap_or("iptables");
    let has_strict_arp = mode == "ipvs" && *field(proxy, "/ipvs/strictARP") == true;
    match key {
        "net.netfilter.nf_conntrack_max" | "net.nf_conntrack_max" if *field(proxy, "/conntrack/maxPerCore") != 0 => {
            unless("a value of its own", "conntrack.maxPerCore: 0")
        }
        "net.netfilter.nf_conntrack_tcp_be_liberal" if *field(proxy, "/conntrack/tcpBeLiberal") == true => {
            unless("1", "conntrack.tcpBeLiberal: false")
        }
        "net.ipv4.conf.all.route_localnet"
            if mode == "iptables" && *field(proxy, "/iptables/localhostNodePorts") != false =>
        {
            unless("1", "iptables.localhostNodePorts: false")
        }
        "net.ipv4.conf.all.arp_ignore" if has_strict_arp => unless("1", "ipvs.strictARP: false"),
        "net.ipv4.conf.all.arp_announce" if has_strict_arp => unless("2", "ipvs.strictARP: false"),
        _ if mode == "ipvs" && OF_IPVS.contains(&key) => Some(("1".into(), "the mode `ipvs` needs that".into())),
        _ => None,
    }
}

fn field<'a>(settings: &'a Settings, pointer: &str) -> &'a Json {
    settings.config.get(pointer).map(|setting| &setting.value).unwrap_or_default()
}
