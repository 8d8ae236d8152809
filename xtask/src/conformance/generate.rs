//! Makes a random cluster file, and works out by itself what each node is meant to get.

use std::collections::BTreeMap;

use burgee::catalog::{Catalogs, Component, Facts, FlagType, Version};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// The one local file that a case may name.
pub const LOCAL_FILE: (&str, &str) =
    ("policy.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n");

/// Each layer's place in the file, weakest first, and the nodes that it reaches.
type Layers = &'static [(&'static str, &'static [&'static str])];
const POD_LAYERS: Layers = &[
    ("", &["cp1", "cp2"]),
    ("/controlPlane", &["cp1", "cp2"]),
    ("/controlPlane/nodes/cp1", &["cp1"]),
    ("/controlPlane/nodes/cp2", &["cp2"]),
];
const KUBELET_LAYERS: Layers = &[
    ("", &["cp1", "cp2", "w1"]),
    ("/controlPlane", &["cp1", "cp2"]),
    ("/pools/web", &["w1"]),
    ("/controlPlane/nodes/cp2", &["cp2"]),
    ("/pools/web/nodes/w1", &["w1"]),
];

const AWKWARD_TEXTS: [&str; 12] = [
    "1.30",
    "0600",
    "off",
    "",
    "a b",
    "it's \"so\"",
    "$(touch x)",
    "$$5 $(GREETING)",
    "a: b # c",
    "two\nlines",
    "é\\n",
    "~",
];

#[derive(Serialize, Deserialize)]
pub struct Case {
    pub file: Json,
    /// By node, component and flag: the value of each time that it is to be given, in order.
    pub flags: BTreeMap<String, BTreeMap<Component, BTreeMap<String, Vec<String>>>>,
    /// By node and JSON pointer. A null is to be absent.
    pub kubelet: BTreeMap<String, BTreeMap<String, Json>>,
}

pub fn case(version: Version, seed: u64) -> Case {
    let file = json!({
        "apiVersion": "burgee/v1", "kind": "Cluster", "name": "trial", "kubernetes": version.to_string(),
        "endpoint": "192.0.2.1:6443",
        "controlPlane": {"nodes": {"cp1": {"address": "192.0.2.11"}, "cp2": {"address": "192.0.2.12"}}},
        "pools": {"web": {"nodes": {"w1": {"address": "192.0.2.21"}}}},
    });
    let mut maker =
        Maker { rng: Rng::with_seed(seed), case: Case { file, flags: BTreeMap::new(), kubelet: BTreeMap::new() } };
    if maker.rng.bool() {
        maker.case.file["network"] = json!({"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.32.0.0/16"});
    }
    for component in [Component::ApiServer, Component::ControllerManager, Component::Scheduler] {
        maker.catalog_flags(component, Catalogs::embedded().component(component, version));
    }
    maker.stock_flags();
    maker.lists();
    maker.pod_extras();
    maker.kubelet();
    maker.case
}

struct Maker {
    rng: Rng,
    case: Case,
}

impl Maker {
    fn write(&mut self, layer: &str, component: Component, keys: &[&str], value: Json) {
        let path = layer.split('/').skip(1).chain(["components", component.name()]).chain(keys.iter().copied());
        *path.fold(&mut self.case.file, |parent, key| &mut parent[key]) = value;
    }

    fn some_of(&mut self, layers: Layers) -> Vec<(&'static str, &'static [&'static str])> {
        layers.iter().copied().filter(|_| self.rng.u8(..3) == 0).collect()
    }

    fn meant(&mut self, node: &str, component: Component, flag: &str) -> &mut Vec<String> {
        let flags = self.case.flags.entry(node.to_owned()).or_default().entry(component).or_default();
        flags.entry(flag.to_owned()).or_default()
    }

    fn scalar(&mut self, component: Component, flag: &str, mut value: impl FnMut(&mut Rng) -> String) {
        for (layer, nodes) in self.some_of(POD_LAYERS) {
            let value = (self.rng.u8(..4) > 0).then(|| value(&mut self.rng));
            self.write(layer, component, &["flags", flag], value.clone().map_or(json!({"$unset": true}), Json::from));
            nodes.iter().for_each(|node| *self.meant(node, component, flag) = Vec::from_iter(value.clone()));
        }
    }

    /// Any scalar flag that kubeadm does not read itself, and that no other setting has a say in.
    fn catalog_flags(&mut self, component: Component, facts: &Facts) {
        let is_spoken_for = |name: &str| {
            ["not-ready", "cidr", "cluster-ip", "authorization", "port", "address", "config"]
                .iter()
                .any(|it| name.contains(it))
        };
        let free = facts.flags.iter().filter(|flag| {
            let is_plain = matches!(
                flag.kind,
                FlagType::Bool | FlagType::Int32 | FlagType::Int64 | FlagType::Duration | FlagType::String
            );
            is_plain
                && facts.notes(flag.name).path.is_none()
                && facts.field_of(flag.name).is_none()
                && !is_spoken_for(flag.name)
        });
        for flag in self.rng.choose_multiple(free, 5) {
            self.scalar(component, flag.name, |rng| match flag.kind {
                FlagType::Bool => rng.bool().to_string(),
                FlagType::Duration => format!("{}s", rng.u16(1..400)),
                FlagType::String => AWKWARD_TEXTS[rng.usize(..AWKWARD_TEXTS.len())].to_owned(),
                _ => rng.u16(1..400).to_string(),
            });
        }
    }

    /// Flags that kubeadm sets or reads.
    fn stock_flags(&mut self) {
        let number = |rng: &mut Rng| rng.u16(5..40_000).to_string();
        let port = |rng: &mut Rng| rng.u16(7000..9000).to_string();
        let address = |rng: &mut Rng| ["0.0.0.0", "127.0.0.1", "192.0.2.11"][rng.usize(..3)].to_owned();
        self.scalar(Component::ApiServer, "default-not-ready-toleration-seconds", number);
        self.scalar(Component::Etcd, "snapshot-count", number);
        self.scalar(Component::Etcd, "listen-metrics-urls", |rng| format!("http://0.0.0.0:{}", port(rng)));
        for component in [Component::ApiServer, Component::ControllerManager, Component::Scheduler] {
            self.scalar(component, "secure-port", port);
            self.scalar(component, "bind-address", address);
        }
    }

    fn lists(&mut self) {
        let issuers = ["https://z.example.com", "https://m.example.com", "https://a.example.com"];
        self.list("service-account-issuer", &["https://kubernetes.default.svc.cluster.local"], &issuers);
        self.list(
            "tls-sni-cert-key",
            &[],
            &["/etc/z/a.crt,/etc/z/a.key:z.example.com", "/etc/a.crt,/etc/a.key", "/srv/m/b.crt,/srv/m/b.key"],
        );
        self.list(
            "enable-admission-plugins",
            &["NodeRestriction"],
            &["PodNodeSelector", "AlwaysPullImages", "NodeRestriction"],
        );
        for node in ["cp1", "cp2"] {
            let plugins = self.meant(node, Component::ApiServer, "enable-admission-plugins");
            *plugins = Vec::from_iter((!plugins.is_empty()).then(|| plugins.join(",")));
        }
    }

    fn list(&mut self, flag: &str, stock: &[&str], choices: &[&str]) {
        let component = Component::ApiServer;
        for node in ["cp1", "cp2"] {
            *self.meant(node, component, flag) = stock.iter().map(|item| (*item).to_owned()).collect();
        }
        for (layer, nodes) in self.some_of(POD_LAYERS) {
            let mut items: Vec<String> = choices.iter().map(|item| (*item).to_owned()).collect();
            self.rng.shuffle(&mut items);
            items.truncate(self.rng.usize(1..=2));
            let operator = ["", "", "$add", "$prepend", "$unset"][self.rng.usize(..5)];
            let written = match operator {
                "" => json!(items),
                "$unset" => json!({"$unset": true}),
                edit => json!({edit: items}),
            };
            self.write(layer, component, &["flags", flag], written);
            for node in nodes {
                let list = self.meant(node, component, flag);
                let without = |all: &[String], others: &[String]| {
                    all.iter().filter(|it| !others.contains(it)).cloned().collect::<Vec<_>>()
                };
                *list = match operator {
                    "$unset" => Vec::new(),
                    "$add" => [list.clone(), without(&items, list)].concat(),
                    "$prepend" => [items.clone(), without(list, &items)].concat(),
                    _ => items.clone(),
                };
            }
        }
    }

    /// What only the comparison with the prediction covers.
    fn pod_extras(&mut self) {
        for component in Component::STATIC_PODS {
            for (layer, _) in self.some_of(POD_LAYERS) {
                let number = self.rng.u8(1..4);
                let (keys, value) = match self.rng.u8(..5) {
                    0 => (&["env", "GREETING"][..], json!(AWKWARD_TEXTS[self.rng.usize(..AWKWARD_TEXTS.len())])),
                    1 => (&["env"][..], json!({"GOGC": number, "GREETING": {"$unset": true}})),
                    2 => (
                        &["volumes"][..],
                        json!([{"name": "extra", "hostPath": format!("/srv/{number}"), "readOnly": number == 1}]),
                    ),
                    3 => (&["volumes"][..], json!({"$unset": true})),
                    _ => {
                        let container =
                            json!({"name": component, "resources": {"limits": {"memory": format!("{number}Gi")}}});
                        (&["patches"][..], json!([{"spec": {"containers": [container]}}]))
                    }
                };
                self.write(layer, component, keys, value);
            }
        }
        for (layer, _) in self.some_of(POD_LAYERS) {
            let (folder, score) = (self.rng.u8(1..3), self.rng.u8(1..100));
            self.write(layer, Component::ApiServer, &["flags", "audit-policy-file"], json!({"$file": LOCAL_FILE.0}));
            self.write(
                layer,
                Component::ApiServer,
                &["flags", "audit-log-path"],
                json!(format!("/var/log/audit{folder}/log")),
            );
            self.write(layer, Component::Scheduler, &["config", "percentageOfNodesToScore"], json!(score));
        }
    }

    fn kubelet(&mut self) {
        for (layer, nodes) in self.some_of(KUBELET_LAYERS) {
            let number = self.rng.u16(1..250);
            let amount = format!("{number}Mi");
            let choices = [
                (vec!["flags", "max_pods"], json!(number), "/maxPods", json!(number)),
                (vec!["config", "rotateCertificates"], json!("off"), "/rotateCertificates", json!(false)),
                (vec!["config", "healthzPort"], json!({"$unset": true}), "/healthzPort", Json::Null),
                (
                    vec!["config", "evictionHard", "memory.available"],
                    json!(amount),
                    "/evictionHard/memory.available",
                    json!(amount),
                ),
                (
                    vec!["flags", "--kube-reserved"],
                    json!(format!("memory={amount}")),
                    "/kubeReserved",
                    json!({"memory": amount}),
                ),
                (
                    vec!["config", "clusterDNS"],
                    json!([format!("10.32.0.{number}")]),
                    "/clusterDNS",
                    json!([format!("10.32.0.{number}")]),
                ),
            ];
            for (keys, written, pointer, meant) in self.rng.choose_multiple(choices, 3) {
                self.write(layer, Component::Kubelet, &keys, written);
                for node in nodes {
                    let fields = self.case.kubelet.entry((*node).to_owned()).or_default();
                    fields.insert(pointer.to_owned(), meant.clone());
                    if keys.contains(&"evictionHard") {
                        fields.insert("/evictionHard/nodefs.available".to_owned(), json!("10%"));
                    }
                }
            }
        }
    }
}
