//! What `import` takes from a model: only what its author wrote, whether or not the engine passed it on.

mod intent;
mod left_out;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use self::intent::Intent;
use super::codes::{DEPRECATED_PROPERTY, ENGINE_DELETES, ENGINE_IGNORES, ENGINE_OVERRIDES, MISSING_DASHES};
use super::engine::{Choice, Run};
use super::flags::GATES;
use super::kubelet::{MASTER_TAINT, TAINTS};
use super::model::{Profile, start_of};
use super::outcome::Outcome;
use super::schema::text;
use super::written;
use crate::catalog::{Catalogs, Component, Version};
use crate::finding::Finding;
use crate::kubeadm::{Arg, Launch};
use crate::model::cluster::Taint;
use crate::model::settle::settle;
use crate::model::{Handover, LeftOut, NodeDetails, Settings, Target};
use crate::source::{Origin, Tree};

/// What a model is raised to if a cluster file does not take its version.
const OLDEST: Version = Version::new(Catalogs::OLDEST.0, Catalogs::OLDEST.1, 20);
/// A name that can never resolve.
const NO_ENDPOINT: &str = "endpoint.invalid:6443";

/// `findings` are those about the model.
pub fn prepare(choice: &Choice, outcome: &Outcome, findings: &[Finding], catalogs: Catalogs) -> Handover {
    let run = &outcome.run;
    let version = if run.version.series() < Catalogs::OLDEST { OLDEST } else { run.version };
    let mut handover = Handover { settings: settings(run), left_out: left_out::list(outcome), ..Handover::default() };
    add_stand_ins(choice, version, &mut handover);
    let intent = Intent::of(outcome, version, catalogs);
    let (mut groups, mut carried) = (Vec::new(), HashSet::new());
    for profile in run.model.profiles.iter().filter(|profile| !profile.is_windows() && !profile.nodes.is_empty()) {
        let mut components = from_properties(&Run { version, ..*run }, profile, catalogs);
        for map in outcome.maps.iter().filter(|map| map.profile.pool == profile.pool) {
            let Target::Component(component) = map.target else { continue };
            let mut args = intent.args(component, &map.flags, &mut handover.left_out);
            carried.extend(args.iter().map(|arg| offset(&arg.origin)));
            if component == Component::Kubelet {
                let details = take_details(run, profile, &mut args);
                handover.nodes.extend(profile.nodes.iter().map(|node| (node.clone(), details.clone())));
            }
            let launch = Launch { args, ..Launch::default() };
            components.insert(component, Arc::new(settle(component, version, launch, catalogs)));
        }
        groups.push(profile.group(components));
    }
    let lost = findings.iter().filter(|finding| tells_of_loss(finding) && carried.contains(&offset(&finding.origin)));
    let carried = lost.map(|finding| (finding.origin.clone(), finding.message.clone())).collect();
    Handover { groups: Some(groups), carried, ..handover }
}

fn offset(origin: &Origin) -> Option<usize> {
    origin.place.as_ref().map(|place| place.bytes().start)
}

/// A deleted gate shares its line with others, and is never carried.
fn tells_of_loss(finding: &Finding) -> bool {
    let is_deletion = *finding.code == ENGINE_DELETES && finding.setting.as_deref() != Some(GATES);
    *finding.code == ENGINE_IGNORES
        || finding.is_error()
            && (is_deletion || [&ENGINE_OVERRIDES, &DEPRECATED_PROPERTY, &MISSING_DASHES].contains(&finding.code))
}

/// Fills in what a cluster file must have, and the model cannot give.
fn add_stand_ins(choice: &Choice, version: Version, handover: &mut Handover) {
    let (run, master) = (&choice.run, choice.run.model.master());
    let mut stand_in = |key: &str, value: &str, what: String, help: String, origin: Origin| {
        handover.settings.set(key, Tree::string(value, Origin::default()));
        handover.left_out.push(LeftOut { what, help, origin });
    };
    if version != run.version {
        let help =
            format!("the file has {version}, of the oldest release that it takes; choose another with `--kubernetes`");
        let what = format!("Kubernetes {}", run.version);
        stand_in("/kubernetes", &version.to_string(), what, help, choice.origin.clone());
    }
    if master.nodes.len() > 1 && text(&master.tree, "fqdn").is_none() {
        let help = format!("`endpoint` is `{NO_ENDPOINT}` for now; write the address of your own load balancer");
        stand_in("/endpoint", NO_ENDPOINT, "the masters' load balancer".to_owned(), help, start_of(&master.tree));
    }
}

fn settings(run: &Run) -> Tree {
    let (model, master) = (run.model, &run.model.master().tree);
    let mut settings = Tree::default();
    let sources = [
        ("/name", master.at("/dnsPrefix")),
        ("/endpoint", master.at("/fqdn")),
        ("/certSANs", master.at("/subjectAltNames")),
        ("/ssh/user", model.section("linuxProfile").and_then(|it| Some(&super::property(it, "adminUsername")?.value))),
    ];
    for (pointer, value) in sources {
        if let Some(value) = value.filter(|value| value.text().map_or(!value.items().is_empty(), |it| !it.is_empty())) {
            settings.set(pointer, value.clone());
        }
    }
    let has_ipv6 = model.is_dual_stack() || model.is_ipv6_only();
    let subnets = [
        ("/network/serviceSubnet", Some(model.service_subnets())),
        ("/network/podSubnet", if model.has_azure_cni() { None } else { Some(run.pod_subnets()) }),
    ];
    let subnets = subnets.map(|(pointer, arg)| (pointer, arg.filter(|arg| has_ipv6 || arg.origin.is_written())));
    let domain = written::flags(&model.config, Target::KUBELET).find(|arg| arg.name == intent::DOMAIN);
    for (pointer, arg) in subnets.into_iter().chain([("/network/dnsDomain", domain)]) {
        if let Some(arg) = arg {
            settings.set(pointer, Tree::string(arg.text(), arg.origin.clone()));
        }
    }
    if run.has_cloud_controller_manager()
        && let Some(switch) = model.config.at("/useCloudControllerManager")
    {
        settings.set("/cloudProvider", Tree::string("external", switch.origin.clone()));
    }
    settings
}

/// kube-proxy and etcd have no flag map, but one property each.
fn from_properties(run: &Run, profile: &Profile, catalogs: Catalogs) -> BTreeMap<Component, Arc<Settings>> {
    let config = &run.model.config;
    let mode = text(config, "kubeProxyMode").and(config.at("/kubeProxyMode"));
    let file = mode.map(|mode| Tree::from_json(&json!({"mode": mode.text()}), &mode.origin));
    let proxy = settle(Component::Proxy, run.version, Launch { config: file, ..Launch::default() }, catalogs);
    let quota = config.at("/etcdStorageLimitGB").and_then(|limit| {
        let bytes = limit.to_json().as_u64()?.checked_mul(1 << 30).filter(|bytes| *bytes > 0)?;
        Some(Arg::new("quota-backend-bytes", bytes.to_string(), limit.origin.clone()))
    });
    let launch = Launch { args: Vec::from_iter(quota), ..Launch::default() };
    let mut components = BTreeMap::from([(Component::Proxy, Arc::new(proxy))]);
    if profile.pool.is_none() {
        components.insert(Component::Etcd, Arc::new(settle(Component::Etcd, Version::new(3, 4, 0), launch, catalogs)));
    }
    components
}

/// A cluster file has its own keys for labels and taints. Taints that do not parse stay a flag, to be reported.
fn take_details(run: &Run, profile: &Profile, args: &mut Vec<Arg>) -> NodeDetails {
    let custom = profile.labels().iter().map(|label| (label.key.as_str(), label.value.text().unwrap_or_default()));
    let flags: Vec<Arg> = args.extract_if(.., |arg| arg.name == "node-labels").collect();
    let pairs = flags.iter().flat_map(|arg| arg.text().split(',')).filter_map(|pair| pair.split_once('='));
    let labels = custom.chain(pairs).map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())).collect();

    let parse = |arg: &Arg| {
        let items = arg.text().split(',').filter(|item| !item.is_empty() && *item != MASTER_TAINT);
        items.map(Taint::parse).collect::<Option<Vec<Taint>>>()
    };
    let own = args.extract_if(.., |arg| arg.name == TAINTS && parse(arg).is_some()).last();
    let own = own.as_ref().and_then(parse).filter(|taints| !taints.is_empty());
    let taints = match &profile.pool {
        Some(_) => own,
        // With no other Linux node, the masters must take the workloads.
        None if !run.model.has_linux_pool() => Some(own.unwrap_or_default()),
        None => own.map(|own| {
            Taint::parse("node-role.kubernetes.io/control-plane:NoSchedule").into_iter().chain(own).collect()
        }),
    };
    NodeDetails { labels, taints, ..NodeDetails::default() }
}
