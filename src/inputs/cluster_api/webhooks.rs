//! What Cluster API's webhooks, and the rules in its schema, refuse in an object of the right shape.

use std::collections::HashMap;

use ipnet::IpNet;

use super::codes::CLUSTER_API_REFUSES;
use super::objects::{Kind, Object, at_mut};
use super::schema::V1BETA2;
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::inputs::wrapper::{is_unknown, key_origin, known_text, unknown_value};
use crate::kubeadm::extra_args_pointer;
use crate::source::{Origin, Tree, dotted};

const HEALTH_CHECK: &str = "/timeouts/controlPlaneComponentHealthCheckSeconds";
const DEFAULT_CA_DAYS: i64 = 3_650;

/// Takes out what later stages would report again.
pub fn check(object: &mut Object, findings: &mut Vec<Finding>) {
    let mut check = Check(findings);
    check.version(object);
    if object.kind == Kind::Cluster {
        check.subnets(&mut object.tree);
    }
    let Some(pointer) = object.kind.config_pointer() else { return };
    if object.kind.is_control_plane() {
        let spec = pointer.rsplit_once('/').and_then(|(spec, _)| object.tree.at(spec));
        spec.into_iter().for_each(|spec| check.control_plane(spec, object.kind));
    }
    let Some(config) = at_mut(&mut object.tree, pointer) else { return };
    check.files_and_users(config);
    check.ignition(config);
    if object.kind.is_control_plane() {
        check.cluster_configuration(config);
    }
    if object.version == V1BETA2 {
        check.repeated_flags(config);
    }
}

struct Check<'a>(&'a mut Vec<Finding>);

type IsRefused = fn(&str) -> bool;

fn number(tree: &Tree, pointer: &str) -> Option<i64> {
    tree.at(pointer)?.to_json().as_i64()
}

/// As in Go, what is empty is absent.
fn has(tree: &Tree, pointer: &str) -> bool {
    let is_filled = |it: &Tree| it.text().is_some_and(|text| !text.is_empty()) || it.children().next().is_some();
    tree.at(pointer).is_some_and(|value| is_filled(value) && !is_unknown(value))
}

impl Check<'_> {
    /// `fault` follows the field's name.
    fn refuse(&mut self, tree: &Tree, pointer: &str, fault: &str, help: &str) {
        let name = dotted(pointer);
        let finding = CLUSTER_API_REFUSES.error(key_origin(tree, pointer), format!("`{name}` {fault}"));
        self.0.push(finding.setting(name).help(help));
    }

    /// Reports each item that has the same text under a key as an earlier one, and keeps the later.
    fn unique(&mut self, list: &mut Tree, key: &str, what: &str, help: &str) {
        let mut last: HashMap<String, (usize, Origin)> = HashMap::new();
        let mut repeated = Vec::new();
        for (index, item) in list.items().iter().enumerate() {
            let Some((text, at)) = known_text(item, key).zip(item.at(key).map(|it| &it.origin)) else { continue };
            if let Some((earlier, first)) = last.insert(text.to_owned(), (index, at.clone())) {
                let finding = CLUSTER_API_REFUSES.error(at, format!("Cluster API refuses a second {what} `{text}`"));
                self.0.push(finding.setting(text).related(&first, "the first").help(help));
                repeated.push(earlier);
            }
        }
        repeated.sort_unstable();
        for index in repeated.into_iter().rev() {
            list.items_mut().remove(index);
        }
    }

    fn version(&mut self, object: &Object) {
        let pointer = match object.kind {
            Kind::ControlPlane | Kind::Machine => "/spec",
            Kind::MachineDeployment | Kind::MachinePool => "/spec/template/spec",
            Kind::Cluster => "/spec/topology",
            _ => return,
        };
        let Some(holder) = object.tree.at(pointer) else { return };
        let is_whole = |text: &str| {
            text.parse::<Version>().is_ok()
                && text.split(['-', '+']).next().is_some_and(|it| it.matches('.').count() == 2)
        };
        if known_text(holder, "/version").is_some_and(|text| !is_whole(text)) {
            self.refuse(holder, "/version", "is no whole version", "write all three numbers, as in `v1.34.3`");
        }
    }

    fn subnets(&mut self, cluster: &mut Tree) {
        for pointer in ["/spec/clusterNetwork/pods/cidrBlocks", "/spec/clusterNetwork/services/cidrBlocks"] {
            let Some(blocks) = at_mut(cluster, pointer).filter(|blocks| blocks.is_list()) else { continue };
            for block in blocks.items_mut() {
                if known_text(block, "").is_some_and(|text| text.parse::<IpNet>().is_err()) {
                    let finding = CLUSTER_API_REFUSES.error(&block.origin, "this item of `cidrBlocks` is no subnet");
                    self.0.push(finding.setting("cidrBlocks").help("write one such as `10.244.0.0/16` in each item"));
                    *block = unknown_value("the value is refused", &block.origin);
                }
            }
        }
    }

    fn control_plane(&mut self, spec: &Tree, kind: Kind) {
        let replicas = number(spec, "/replicas");
        let etcd = spec.at("/kubeadmConfigSpec/clusterConfiguration/etcd");
        let is_stacked = etcd.is_none_or(|etcd| !is_unknown(etcd) && etcd.at("/external").is_none());
        match replicas {
            Some(..=0) => self.refuse(spec, "/replicas", "must be 1 or more", "write 1, 3 or 5"),
            Some(count) if count % 2 == 0 && is_stacked => {
                self.refuse(spec, "/replicas", "cannot be even where etcd runs on these machines", "write 1, 3 or 5");
            }
            _ => {}
        }
        // An object that lacks more is a patch for kustomize.
        let has_the_rest = has(spec, "/machineTemplate") && has(spec, "/kubeadmConfigSpec");
        if kind == Kind::ControlPlane && spec.at("/version").is_none() && has_the_rest {
            self.refuse(spec, "/version", "is missing", "write the version of Kubernetes, as in `v1.34.3`");
        }
        for pointer in ["/rolloutStrategy/rollingUpdate/maxSurge", "/rollout/strategy/rollingUpdate/maxSurge"] {
            match number(spec, pointer) {
                Some(0) if replicas.is_some_and(|count| count < 3) => {
                    self.refuse(spec, pointer, "cannot be 0 with fewer than 3 replicas", "write 1");
                }
                Some(..0 | 2..) => self.refuse(spec, pointer, "must be 0 or 1", "write 1"),
                _ => {}
            }
        }
        for pointer in ["/machineNamingStrategy/template", "/machineNaming/template"] {
            let place = spec.at(pointer).and_then(|template| template.origin.place.as_ref());
            if place.is_some_and(|place| !place.written().contains(".random") && !place.written().contains('$')) {
                self.refuse(spec, pointer, "lacks `{{ .random }}`", "end it with `-{{ .random }}`");
            }
        }
        self.validity(spec);
    }

    fn validity(&mut self, spec: &Tree) {
        const DAYS: &str = "/kubeadmConfigSpec/clusterConfiguration/certificateValidityPeriodDays";
        const CA_DAYS: &str = "/kubeadmConfigSpec/clusterConfiguration/caCertificateValidityPeriodDays";
        let Some(days) = number(spec, DAYS) else { return };
        if days > number(spec, CA_DAYS).unwrap_or(DEFAULT_CA_DAYS) {
            self.refuse(spec, DAYS, "is longer than the CA lasts", "raise `caCertificateValidityPeriodDays`");
        }
        for pointer in ["/rolloutBefore/certificatesExpiryDays", "/rollout/before/certificatesExpiryDays"] {
            if number(spec, pointer).is_some_and(|before| before >= days) {
                self.refuse(spec, pointer, "must be less than `certificateValidityPeriodDays`", "lower it");
            }
        }
    }

    fn cluster_configuration(&mut self, config: &mut Tree) {
        const LOCAL: &str = "/clusterConfiguration/etcd/local";
        const DNS_TAG: &str = "/clusterConfiguration/dns/imageTag";
        if has(config, LOCAL) && has(config, "/clusterConfiguration/etcd/external") {
            self.refuse(config, LOCAL, "cannot stand beside `etcd.external`", "keep one of the two");
            config.remove(LOCAL);
        }
        let is_tag = |tag: &str| tag.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        for pointer in [DNS_TAG, "/clusterConfiguration/etcd/local/imageTag"] {
            let Some(tag) = known_text(config, pointer) else { continue };
            if !is_tag(tag) {
                self.refuse(config, pointer, "is no tag of an image", "write letters, digits, `-`, `_` and `.`");
            } else if pointer == DNS_TAG && !tag.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) {
                self.refuse(config, pointer, "must start with CoreDNS's version", "write a tag such as `v1.12.1`");
            }
        }
        let pointers = ["/initConfiguration", "/joinConfiguration"].map(|section| format!("{section}{HEALTH_CHECK}"));
        let [init, join] = pointers.each_ref().map(|pointer| config.at(pointer));
        if init.map(Tree::to_json) != join.map(Tree::to_json) && !init.into_iter().chain(join).any(is_unknown) {
            let fault = "must be the same in `initConfiguration` and `joinConfiguration`";
            self.refuse(config, &pointers[usize::from(join.is_some())], fault, "write it in both");
        }
    }

    fn files_and_users(&mut self, config: &mut Tree) {
        if let Some(files) = at_mut(config, "/files") {
            self.unique(files, "/path", "file at", "join the two into one, even with `append`");
        }
        for (list, own, other) in [("/files", "content", "/contentFrom"), ("/users", "passwd", "/passwdFrom")] {
            for item in config.items_at(list).iter().filter(|item| has(item, &format!("/{own}")) && has(item, other)) {
                self.refuse(item, other, &format!("cannot stand beside `{own}`"), "keep one of the two");
            }
        }
        if let Some(user) = config.at("/joinConfiguration/discovery/file/kubeConfig/user")
            && has(user, "/authProvider")
            && has(user, "/exec")
        {
            self.refuse(user, "/exec", "cannot stand beside `authProvider`", "keep one of the two");
        }
        for partition in config.items_at("/diskSetup/partitions") {
            let shares = partition.items_at("/diskLayout").iter().filter_map(|part| number(part, "/percentage"));
            if shares.fold(0, i64::saturating_add) > 100 {
                self.refuse(partition, "/diskLayout", "adds up to more than 100 percent", "lower a `percentage`");
            }
        }
    }

    fn ignition(&mut self, config: &Tree) {
        if config.text_at("/format") != Some("ignition") {
            if has(config, "/ignition") && !config.at("/format").is_some_and(is_unknown) {
                self.refuse(config, "/ignition", "needs `format: ignition`", "write that beside it");
            }
            return;
        }
        let mut refused = Vec::new();
        if has(config, "/bootCommands") {
            refused.push((config, "/bootCommands"));
        }
        let unsupported: [(&str, &str, IsRefused); 5] = [
            ("/files", "/encoding", |encoding| encoding.starts_with("gzip")),
            ("/users", "/inactive", |inactive| inactive == "true"),
            ("/diskSetup/partitions", "/tableType", |table| table != "gpt"),
            ("/diskSetup/filesystems", "/partition", |_| true),
            ("/diskSetup/filesystems", "/replaceFS", |_| true),
        ];
        for (list, pointer, is_refused) in unsupported {
            let items = config.items_at(list).iter().filter(|item| known_text(item, pointer).is_some_and(is_refused));
            refused.extend(items.map(|item| (item, pointer)));
        }
        for (holder, pointer) in refused {
            self.refuse(holder, pointer, "cannot be this with `format: ignition`", "take it out");
        }
    }

    fn repeated_flags(&mut self, config: &mut Tree) {
        for component in Component::ALL {
            let sections: &[&str] = match component {
                Component::Kubelet => &["/initConfiguration", "/joinConfiguration"],
                _ => &["/clusterConfiguration"],
            };
            let Some(pointer) = extra_args_pointer(component) else { continue };
            for section in sections {
                if let Some(flags) = at_mut(config, &format!("{section}{pointer}")) {
                    self.unique(flags, "/name", "flag named", "join the values with commas, or add one in a patch");
                }
            }
        }
    }
}
