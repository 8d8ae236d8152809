//! kind's configuration, read by the rules of kind 0.32.

mod codes;
mod config;
mod generate;
mod hints;
mod merge;
mod mounts;
mod nodes;
mod patches;
mod unmatched;

use self::codes::{CODES, KIND_DROPS, KIND_REFUSES};
use self::nodes::Cluster;
use super::kubeadm::USUAL_DNS;
use super::wrapper::{Budget, Parts, key_origin, refuse_import};
use super::{Given, Kind, Reader, Resolution};
use crate::finding::{Finding, Hint};
use crate::model::{Conventions, Mends, Resolved};
use crate::source::Tree;

const API_VERSION: &str = "kind.x-k8s.io/v1alpha4";

#[derive(Default)]
pub struct KindConfig {
    parts: Parts,
    config: Tree,
}

fn conventions() -> Conventions {
    let subnet_keys = ["networking.podSubnet", "networking.serviceSubnet"];
    Conventions { subnet_keys, reported_dns: Some(USUAL_DNS), ..Conventions::default() }
}

fn is_kinds(document: &Tree) -> bool {
    match document.text_at("/apiVersion") {
        Some(api_version) => api_version.starts_with("kind.") && api_version.contains("k8s.io"),
        None => document.text_at("/kind") == Some("Cluster") && document.at("/nodes/0/role").is_some(),
    }
}

impl Reader for KindConfig {
    fn kind(&self) -> Kind {
        let refusal_code = Some(&KIND_REFUSES);
        Kind { name: "a kind file", codes: CODES, refusal_code, conventions: conventions(), ..Kind::default() }
    }

    fn recognises(&self, given: &Given) -> bool {
        given.documents.iter().any(is_kinds)
    }

    fn resolve(&mut self, mut given: Given) -> Resolution {
        let mut whole = Resolution::default();
        let mut documents = std::mem::take(&mut given.documents);
        documents.retain(|document| !document.is_null());
        whole.findings.extend(documents.get(1).map(|second| {
            KIND_DROPS.error(&second.origin, "kind reads only the first document").help("give each a file of its own")
        }));
        self.config = documents.into_iter().find(is_kinds).unwrap_or_default();
        for (key, wanted) in [("apiVersion", API_VERSION), ("kind", "Cluster")] {
            if self.config.get(key).and_then(Tree::text) != Some(wanted) {
                let at = key_origin(&self.config, &format!("/{key}"));
                let finding = KIND_REFUSES.error(at, format!("kind reads no file with this `{key}`"));
                whole.findings.push(finding.setting(key).help(format!("write `{key}: {wanted}`")));
            }
        }
        config::decode(&mut self.config, &mut whole.findings);

        let (budget, mut parts) = (Budget::default(), Parts::default());
        let cluster = Cluster::read(&self.config, &given, &budget, &mut whole.findings);
        for release in cluster.releases() {
            parts.add(&mut whole, &given, &release, |version| cluster.resolve(&release, version));
        }
        self.parts = parts;
        self.parts.finish(whole, &given, &budget)
    }

    fn judge(&self, resolved: &Resolved) -> Vec<Finding> {
        self.parts.judge(resolved)
    }

    fn review(&self, findings: &mut Vec<Finding>) {
        // kind's own `evictionHard`, into which a patch is merged, has dropped those defaults already.
        findings.retain(|it| it.code.name != "eviction-defaults-lost" || it.setting.as_deref() != Some("evictionHard"));
        for finding in findings {
            hints::point_at_entry(finding, &self.config);
        }
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }

    fn mend(&self, given: Given, _: &Resolved, _: &mut Mends) -> Option<Resolution> {
        Some(refuse_import(&given, "kind's nodes are containers, which a cluster file cannot drive"))
    }
}
