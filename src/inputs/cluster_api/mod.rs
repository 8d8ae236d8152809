//! Cluster API's objects for kubeadm, read by the rules of its v1beta1 and v1beta2.

mod class;
mod codes;
mod files;
mod hints;
mod layout;
mod lower;
mod machines;
mod objects;
mod patch_faults;
mod references;
mod review;
mod schema;
mod variables;
mod webhooks;

use self::codes::{CLUSTER_API_REFUSES, CODES, NO_KUBEADM_OBJECT};
use self::machines::Resolver;
use super::kubeadm::USUAL_DNS;
use super::wrapper::{Budget, Parts, refuse_import};
use super::{Given, Kind, Reader, Resolution};
use crate::catalog::Catalogs;
use crate::check::FILE_NOT_SEEN;
use crate::finding::{Finding, Hint, Severity};
use crate::model::{Conventions, Mends, Resolved};
use crate::source::Origin;

/// Only the kubelet for Windows has these, and there is no catalog of it.
const WINDOWS_FLAGS: [&str; 2] = ["windows-priorityclass", "windows-service"];

#[derive(Default)]
pub struct ClusterApi {
    parts: Parts,
}

fn conventions() -> Conventions {
    let subnet_keys = ["clusterNetwork.pods.cidrBlocks", "clusterNetwork.services.cidrBlocks"];
    Conventions { subnet_keys, reported_dns: Some(USUAL_DNS), ..Conventions::default() }
}

impl Reader for ClusterApi {
    fn kind(&self) -> Kind {
        let (name, refusal_code) = ("a Cluster API file", Some(&CLUSTER_API_REFUSES));
        Kind { name, codes: CODES, refusal_code, conventions: conventions(), ..Kind::default() }
    }

    fn recognises(&self, given: &Given) -> bool {
        given.documents.iter().any(objects::is_cluster_apis)
    }

    fn resolve(&mut self, mut given: Given) -> Resolution {
        let mut whole = Resolution::default();
        let objects = match objects::read(std::mem::take(&mut given.documents), &mut whole.findings) {
            Ok(objects) => objects,
            Err(refusal) => return Resolution::refused(*refusal),
        };
        let budget = Budget::default();
        whole.findings.extend(references::mistyped(&objects));
        for layout in layout::of(&objects) {
            whole.findings.extend(references::newer_workers(&layout));
            let resolver = Resolver { layout: &layout, objects: &objects, given: &given, budget: &budget };
            for release in resolver.releases() {
                if budget.allows_group() {
                    self.parts.add(&mut whole, &given, &release, |version| resolver.resolve(&release, version));
                }
            }
        }
        if whole.resolved.is_none() {
            if whole.findings.is_empty() {
                let message = "no object here holds kubeadm's configuration, so nothing is checked";
                let note = NO_KUBEADM_OBJECT.note(&Origin::of_path(given.input.path()), message);
                whole.findings.push(note.help("give burgee the Cluster, its class and their templates as one file"));
            }
            let version = Catalogs::OLDEST.first_release();
            whole.resolved = Some(Resolved::new(given.catalogs, version, Origin::default(), Vec::new()));
        }
        self.parts.finish(whole, &given, &budget)
    }

    fn judge(&self, resolved: &Resolved) -> Vec<Finding> {
        self.parts.judge(resolved)
    }

    fn review(&self, findings: &mut Vec<Finding>) {
        let is_of_windows = |it: &Finding| it.setting.as_deref().is_some_and(|name| WINDOWS_FLAGS.contains(&name));
        findings.retain(|finding| finding.code.name != "unknown-flag" || !is_of_windows(finding));
        // A machine image often has files for the kubelet, and seldom one for the control plane.
        for finding in findings.iter_mut().filter(|it| it.component.is_some_and(|of| of.is_static_pod())) {
            if *finding.code == FILE_NOT_SEEN && finding.hint.as_deref() == Some(&Hint::ShowFile) {
                finding.severity = Severity::Warning;
            }
        }
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }

    fn mend(&self, given: Given, _: &Resolved, _: &mut Mends) -> Option<Resolution> {
        Some(refuse_import(&given, "Cluster API makes and replaces its own machines, and names none"))
    }
}
