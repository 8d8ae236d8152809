//! An API model of aks-engine or acs-engine, read by the rules of the engine's last release.

mod codes;
mod control_plane;
mod engine;
mod flags;
mod handover;
mod hints;
mod kubelet;
mod losses;
mod model;
mod network;
mod outcome;
mod properties;
mod review;
mod schema;
mod written;

use std::sync::Arc;

use serde_json::Value as Json;

use self::engine::{Choice, Engine, Run};
use self::model::{Model, Profile, start_of};
use self::outcome::{Map, Outcome};
use self::schema::property;
use super::{Given, Kind, Reader, Resolution};
use crate::catalog::{Catalogs, Component, Facts};
use crate::finding::{Finding, Hint, MALFORMED};
use crate::kubeadm::Launch;
use crate::model::settle::settle;
use crate::model::{Conventions, Group, Resolved, Settings, Target};
use crate::source::{Layer, Origin, Source, Tree};

const MAX_MODEL_VALUES: usize = 20_000;

#[derive(Default)]
pub struct ApiModel {
    windows_pools: Vec<String>,
    /// It names no version, and is judged as aks-engine's though it fits acs-engine too.
    fits_both_engines: bool,
    is_before_catalog: bool,
}

impl Reader for ApiModel {
    fn kind(&self) -> Kind {
        let conventions = Conventions {
            subnet_keys: ["clusterSubnet", "serviceCidr"],
            // As they do with Azure CNI.
            pods_share_node_network: true,
            strict_dns_key: Some("dnsServiceIP"),
            ..Conventions::default()
        };
        Kind { name: "an aks-engine model", codes: codes::CODES, conventions, ..Kind::default() }
    }

    /// One pool of a model counts too.
    fn recognises(&self, given: &Given) -> bool {
        matches!(&given.documents[..], [root] if is_model(root) || is_pool(root))
    }

    fn resolve(&mut self, Given { source, documents, options, catalogs, .. }: Given) -> Resolution {
        let mut root = documents.into_iter().next().unwrap_or_default();
        if !is_model(&root) {
            let message = "this is one agent pool, as `aks-engine addpool` takes it, and not a whole API model";
            let help = "add it to `properties.agentPoolProfiles` in the cluster's model, and give burgee that file";
            return Resolution::refused(codes::NOT_A_CLUSTER_MODEL.error(&start_of(&root), message).help(help));
        }
        if root.size() > MAX_MODEL_VALUES {
            let message = format!("the model holds more than {MAX_MODEL_VALUES} values");
            return Resolution::refused(MALFORMED.error(&start_of(&root), message));
        }
        let names = schema::normalise(&mut root);
        let mut findings = names.findings;
        findings.extend(check_json(&source));
        let Some(model) = Model::read(root, &mut findings) else { return Resolution { resolved: None, findings } };
        let choice = engine::choose(&model, &names.engines, options.kubernetes, &mut findings);
        let outcome = Outcome::of(choice.run);
        check(&choice, &outcome, catalogs, &mut findings);
        let windows = model.profiles.iter().filter(|profile| profile.is_windows());
        *self = Self {
            windows_pools: windows.filter_map(|profile| profile.pool.clone()).collect(),
            fits_both_engines: !choice.is_sure,
            is_before_catalog: choice.run.version.series() < Catalogs::OLDEST,
        };
        let groups = model.profiles.iter().map(|profile| group(&outcome, profile, catalogs)).collect();
        let cloud = cloud_controller_manager(&outcome, catalogs).map(|it| (Target::CloudControllerManager, it));
        let resolved = Resolved {
            written_version: choice.written,
            other_programs: cloud.into_iter().collect(),
            handover: handover::prepare(&choice, &outcome, &findings, catalogs),
            ..Resolved::new(catalogs, choice.run.version, choice.origin.clone(), groups)
        };
        Resolution { resolved: Some(resolved), findings }
    }

    fn review_component(&self, group: &Group, facts: &Facts, findings: &mut Vec<Finding>) {
        review::component(self, group, facts, findings);
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }
}

fn is_model(root: &Tree) -> bool {
    let profiles = ["orchestratorProfile", "masterProfile", "agentPoolProfiles"];
    property(root, "properties").is_some_and(|it| profiles.iter().any(|name| property(&it.value, name).is_some()))
}

fn is_pool(root: &Tree) -> bool {
    let has = |name| property(root, name).is_some();
    has("name") && (has("vmSize") || has("kubernetesConfig"))
}

/// The file was read as YAML, which takes comments and trailing commas. The engines do not.
fn check_json(source: &Arc<Source>) -> Option<Finding> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(source.text()).err()?;
    let line = source.line_range(error.line().max(1));
    let at = source.text().floor_char_boundary((line.start + error.column().saturating_sub(1)).min(line.end));
    let finding = codes::ENGINE_REFUSES.error(&Origin::at(Layer::Cluster, source.place(at..at)), "this is not JSON");
    Some(finding.help("the engines take no comments, trailing commas or unquoted text"))
}

fn check(choice: &Choice, outcome: &Outcome, catalogs: Catalogs, findings: &mut Vec<Finding>) {
    let (run, model) = (&choice.run, choice.run.model);
    let rival = (!choice.is_sure).then(|| Outcome::of(Run::by_default(model, Engine::Acs)));
    losses::check(outcome, rival.as_ref(), catalogs, findings);
    findings.extend(written::check_grace_period(&model.config));
    properties::check_profiles_and_addons(run, findings);
    let kubelets = || outcome.of_target(Target::KUBELET);
    let for_cluster = (&model.config, kubelets().map(|map| &map.flags).collect());
    let for_profiles = kubelets().filter_map(|map| Some((map.profile.config()?, vec![&map.flags])));
    for (config, kubelets) in for_profiles.chain([for_cluster]) {
        written::check(run, config, findings);
        properties::check_config(choice, config, &kubelets, findings);
    }
}

fn group(outcome: &Outcome, profile: &Profile, catalogs: Catalogs) -> Group {
    let settled = |map: &Map| {
        let Target::Component(component) = map.target else { return None };
        let before = if component == Component::Kubelet { kubelet::labels(profile) } else { Vec::new() };
        Some((component, Arc::new(settle(component, outcome.run.version, map.flags.launch(before), catalogs))))
    };
    let maps = outcome.maps.iter().filter(|map| map.profile.pool == profile.pool);
    profile.group(maps.filter_map(settled).collect())
}

/// The flags that it shares with the controller manager have the same types there, but not always the same defaults.
fn cloud_controller_manager(outcome: &Outcome, catalogs: Catalogs) -> Option<Settings> {
    let map = outcome.of_target(Target::CloudControllerManager).next()?;
    let (launch, reason) = match outcome.runs(map) {
        true => (map.flags.launch(Vec::new()), "the component's own default"),
        false => {
            (Launch { dropped_args: losses::meant_for(map).cloned().collect(), ..Launch::default() }, "not deployed")
        }
    };
    let mut settings = settle(Component::ControllerManager, outcome.run.version, launch, catalogs);
    for setting in settings.flags.values_mut() {
        setting.overridden.retain(|lost| lost.origin.layer != Layer::Default);
        if setting.origin.layer == Layer::Default {
            (setting.value, setting.unknown) = (Json::Null, Some(reason.to_owned()));
        }
    }
    (!settings.flags.is_empty()).then_some(settings)
}
