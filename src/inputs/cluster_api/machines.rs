//! Resolves the machines of one cluster, and doubts each error that a patch of its class may mend.

use std::borrow::Cow;

use super::class::{Open, Patcher};
use super::files::{Files, hide_stand_ins};
use super::layout::{Layout, Machines};
use super::objects::{Object, at_mut};
use super::variables::Variables;
use super::{lower, review};
use crate::catalog::{Component, Version};
use crate::finding::{Cause, Finding, Severity};
use crate::inputs::Given;
use crate::inputs::wrapper::{Budget, Node, Outcome, Release, key_origin};
use crate::model::Role;
use crate::source::{Layer, Tree};

/// The oldest for which Cluster API writes kubeadm's configuration.
const OLDEST_MINOR: u32 = 22;

/// No patch is there to mend these.
const MISTYPED: [&str; 7] = [
    "leading-dashes",
    "unknown-field",
    "unknown-flag",
    "unknown-gate",
    "unknown-plugin",
    "wrong-component",
    "wrong-type",
];
/// These say that a setting lacks another.
const LACKING: [&str; 6] =
    ["conflicting-settings", "file-not-kept", "file-not-mounted", "missing-setting", "needs-gate", "probe-fails"];
const PATCH_MENDS: &str = "a patch of the class changes it";

pub struct Resolver<'a> {
    pub layout: &'a Layout<'a>,
    pub objects: &'a [Object],
    pub given: &'a Given<'a>,
    pub budget: &'a Budget,
}

fn is_mistyped(finding: &Finding) -> bool {
    MISTYPED.contains(&finding.code.name)
}

impl<'a> Resolver<'a> {
    /// One for each version that the machines name, and one for those that name none.
    pub fn releases(&self) -> Vec<Release> {
        let mut releases: Vec<Release> = Vec::new();
        for machines in &self.layout.machines {
            let written = machines.exact_version();
            if releases.iter().all(|release| release.written != written) {
                let origin =
                    machines.version.map_or(key_origin(&machines.config.tree, "/kind"), |it| &it.origin).clone();
                releases.push(Release { written, origin, setting: "version", oldest: OLDEST_MINOR, guess: None });
            }
        }
        releases
    }

    /// The machines of one release, as if they ran this version.
    pub fn resolve(&self, release: &Release, version: Version) -> Outcome {
        let (mut outcome, opens) = self.build(release, version, false);
        if opens.iter().all(Open::is_certain) {
            return outcome;
        }
        let findings = outcome.all_findings();
        let mut errors: Vec<Finding> =
            findings.iter().filter(|it| it.is_error() && !is_mistyped(it)).cloned().collect();
        let mut doubted: Vec<Finding> =
            errors.extract_if(.., |it| opens.iter().any(|open| may_mend(open, it))).collect();
        if opens.iter().any(|open| open.has_conditions) {
            let (with_all, _) = self.build(release, version, true);
            doubted.extend(with_all.disputed(&mut errors));
            outcome.findings.extend(only_if_enabled(with_all.all_findings(), &findings, &opens));
        }
        outcome.doubts.add(doubted, PATCH_MENDS);
        outcome
    }

    /// `takes_all` applies the patches that may or may not apply.
    fn build(&self, release: &Release, version: Version, takes_all: bool) -> (Outcome, Vec<Open>) {
        let mut outcome = Outcome::new(self.given.catalogs, version, super::conventions());
        let (mut opens, mut of_cluster) = (Vec::new(), None::<Tree>);
        for machines in &self.layout.machines {
            let is_wanted = machines.exact_version() == release.written;
            let gives_cluster = machines.role == Role::ControlPlane && of_cluster.is_none();
            let is_needed = is_wanted || gives_cluster;
            if !is_needed || !self.budget.allows_group() {
                continue;
            }
            let mut findings = Vec::new();
            let (object, open) = self.patched(machines, version, takes_all, &mut findings);
            let nothing = Tree::default();
            let config = object.config().unwrap_or(&nothing);
            let has_own = machines.role == Role::ControlPlane && config.at("/clusterConfiguration").is_some();
            let cluster = match gives_cluster || has_own {
                true => Some(lower::cluster_configuration(config, self.layout.cluster, &mut findings)),
                false => of_cluster.clone(),
            };
            if gives_cluster {
                of_cluster.clone_from(&cluster);
            }
            if is_wanted {
                outcome.findings.extend(findings);
                self.add(&mut outcome, machines, &object, cluster.as_ref(), &open);
                opens.push(open);
            }
        }
        (outcome, opens)
    }

    fn patched(
        &self,
        machines: &'a Machines<'a>,
        version: Version,
        takes_all: bool,
        findings: &mut Vec<Finding>,
    ) -> (Object, Open) {
        let (mut object, mut open) = (machines.config.clone(), Open::default());
        if let Some(class) = &machines.class {
            let variables = Variables { class, cluster: self.layout.cluster, version };
            open = Patcher { variables, takes_all, budget: self.budget, findings }.apply(&mut object);
            object.admit(false, findings);
        }
        if let Some(config) = at_mut(&mut object.tree, object.kind.config_pointer().unwrap_or_default()) {
            hide_stand_ins(config);
        }
        (object, open)
    }

    fn add(&self, outcome: &mut Outcome, machines: &Machines, object: &Object, cluster: Option<&Tree>, open: &Open) {
        let (version, role, name) = (outcome.resolved.version, machines.role, &machines.name);
        let config = object.config().map_or_else(|| Cow::Owned(Tree::default()), Cow::Borrowed);
        let is_complete = !["/files", "/preKubeadmCommands"].iter().any(|pointer| open.may_change(pointer));
        let layer = if role == Role::Worker { Layer::Pool } else { Layer::Cluster };
        let supply = Files { object, objects: self.objects, layer, is_complete };
        let (init, join) = (lower::init_configuration(&config), lower::join_configuration(&config, role));
        let is_settled = !["/initConfiguration", "/joinConfiguration"].iter().any(|pointer| open.may_change(pointer));
        if is_settled {
            outcome.findings.extend(review::unread_files(&config, &supply, version));
        }
        let nodes = if role == Role::Worker {
            outcome.findings.extend(review::worker(&config, cluster));
            vec![(name.clone(), join)]
        } else if object.kind.is_control_plane() {
            if is_settled {
                outcome.findings.extend(review::init_against_join(&init, &join));
            }
            vec![(name.clone(), init), (format!("{name}-joining"), join)]
        } else {
            let joins = config.at("/initConfiguration").is_none() && config.at("/joinConfiguration").is_some();
            vec![(name.clone(), if joins { join } else { init })]
        };
        for (name, mut node) in nodes {
            let is_first = node.text_at("/kind") == Some("InitConfiguration");
            let mut shared = cluster.cloned().unwrap_or_default();
            let lost = lower::for_version(&mut shared, &mut node, version);
            outcome.findings.extend(lost.into_iter().filter(|it| is_first || it.origin.layer != Layer::Cluster));
            let (documents, inherited) = match cluster {
                None => (vec![node], Vec::new()),
                Some(_) if is_first => (vec![shared, node], Vec::new()),
                Some(_) => (vec![node], vec![shared]),
            };
            outcome.add(self.given, Node { names: vec![name], role, documents, inherited, supply: &supply });
        }
    }
}

/// Whether something that the patches leave open may take an error away.
fn may_mend(open: &Open, error: &Finding) -> bool {
    let sections: &[&str] = match error.component {
        Some(Component::ApiServer) => &["/clusterConfiguration/apiServer"],
        Some(Component::ControllerManager) => &["/clusterConfiguration/controllerManager"],
        Some(Component::Scheduler) => &["/clusterConfiguration/scheduler"],
        Some(Component::Etcd) => &["/clusterConfiguration/etcd"],
        Some(Component::Kubelet) => &["/initConfiguration", "/joinConfiguration", "/files"],
        _ => &["/clusterConfiguration", "/initConfiguration", "/joinConfiguration"],
    };
    let lacks = LACKING.contains(&error.code.name) || error.cause.is_some_and(|it| it != Cause::Tolerated);
    open.has_extension || lacks && sections.iter().any(|section| open.may_change(section))
}

/// What is found only with every patch applied. Two patches that clash may never apply together.
fn only_if_enabled(mut with_all: Vec<Finding>, without: &[Finding], opens: &[Open]) -> Vec<Finding> {
    with_all.retain(|it| it.severity != Severity::Note && it.related.is_empty() && it.origin.is_written());
    with_all.retain(|it| without.iter().all(|known| known.origin.place != it.origin.place));
    with_all.retain(|it| is_mistyped(it) || !opens.iter().any(|open| !open.has_extension && may_mend(open, it)));
    for finding in with_all.iter_mut().filter(|finding| !is_mistyped(finding)) {
        finding.severity = Severity::Warning;
        finding.message += ", if the patches of the class are enabled";
    }
    with_all
}
