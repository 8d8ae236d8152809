//! Risks that show in a component's settings before and after, whether they come from nodes or from a file.

use serde_json::Value as Json;

use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet};
use crate::finding::{Code, Finding};
use crate::plan::codes::{
    CGROUP_DRIVER, ENDPOINT_MOVED, ETCD_DATA, ETCD_VERSION, ISSUER_REPLACED, NODE_IDENTITY, RESOURCE_POLICY,
    SECRET_DROPPED, SUBNET_CHANGED,
};
use crate::plan::masking::may_be_secret;
use crate::plan::resources::components::static_pod::{etcd_data, image_tag};
use crate::plan::{Reader, Values};
use crate::secrecy::Position;
use crate::source::{Origin, looks_secret};

const AUDIENCES: &str = "api-audiences";

/// When a change of a setting is a risk.
#[derive(Clone, Copy)]
enum When {
    Changed,
    /// An item of the list is gone.
    Shrunk,
    /// Every item of the list is gone.
    Replaced,
}

static RULES: [(Component, &[&str], When, &Code, &str); 12] = [
    (ApiServer, &["service-account-issuer"], When::Shrunk, &ISSUER_REPLACED, "pods' tokens would get 401"),
    (ApiServer, &["service-account-key-file"], When::Shrunk, &ISSUER_REPLACED, "tokens signed before would get 401"),
    (ApiServer, &["etcd-prefix"], When::Changed, &ETCD_DATA, "the cluster would come up ready and empty"),
    (ApiServer, &["etcd-servers"], When::Replaced, &ETCD_DATA, "the API server may find other data, or none"),
    (ApiServer, &["service-cluster-ip-range"], When::Changed, &SUBNET_CHANGED, "Services keep their old addresses"),
    (
        ApiServer,
        &["secure-port", "advertise-address"],
        When::Changed,
        &ENDPOINT_MOVED,
        "kubeconfigs and certificates keep the old one",
    ),
    (
        ControllerManager,
        &["cluster-cidr", "node-cidr-mask-size", "node-cidr-mask-size-ipv4", "node-cidr-mask-size-ipv6"],
        When::Changed,
        &SUBNET_CHANGED,
        "nodes keep their old pod ranges",
    ),
    (
        Etcd,
        &["name", "initial-advertise-peer-urls"],
        When::Replaced,
        &ENDPOINT_MOVED,
        "the other members keep the old one",
    ),
    (Kubelet, &["/cgroupDriver"], When::Changed, &CGROUP_DRIVER, "running pods would be stranded"),
    (
        Kubelet,
        &["/cpuManagerPolicy", "/memoryManagerPolicy"],
        When::Changed,
        &RESOURCE_POLICY,
        "running pods keep their old assignments",
    ),
    (
        Kubelet,
        &["/clusterDomain"],
        When::Changed,
        &SUBNET_CHANGED,
        "running pods and the cluster's DNS keep the old domain",
    ),
    (
        Kubelet,
        &["hostname-override", "node-ip", "root-dir", "cloud-provider"],
        When::Changed,
        &NODE_IDENTITY,
        "the node may lose its name, its address or its pods",
    ),
];

pub fn check(reader: Reader, before: &Values, after: &Values) -> Vec<Finding> {
    // With no manifest and no process, there is nothing to compare with.
    if before.0.keys().all(|name| name.contains(' ') || name == "image") {
        return Vec::new();
    }
    let risk = |code: &'static Code, setting: &str, message: String| {
        let origin = reader.setting(setting).map(|it| it.unset.as_ref().unwrap_or(&it.origin));
        super::risk(code, origin.unwrap_or(&Origin::default()), message).component(reader.component).setting(setting)
    };
    let mut findings = Vec::new();
    for (_, settings, when, code, outcome) in RULES.iter().filter(|rule| rule.0 == reader.component) {
        for setting in settings.iter().filter(|setting| is_risky(reader, setting, *when, before, after)) {
            let how = if let When::Shrunk = when { "loses a value" } else { "changes" };
            findings.push(risk(code, setting, format!("`{setting}` of {} {how}: {outcome}", reader.component)));
        }
    }
    let is_sure = |name: &str, value: &Json| {
        reader.position(name) != Position::Unknown || looks_secret("", value.as_str().unwrap_or_default())
    };
    findings.extend(dropped_secrets(reader, before, after, is_sure));
    match reader.component {
        ApiServer => {
            let [from, to] = [before, after].map(audiences);
            let is_written = before.get(AUDIENCES).or(after.get(AUDIENCES)).is_some();
            if is_written && !from.is_empty() && from.iter().all(|audience| !to.contains(audience)) {
                let message = format!("the API's audiences no longer include {}: pods' tokens would get 401", from[0]);
                findings.push(risk(&ISSUER_REPLACED, AUDIENCES, message));
            } else if let Some(lost) = from.iter().find(|audience| is_written && !to.contains(audience)) {
                let message =
                    format!("the API's audiences no longer include {lost}: tokens for it alone would get 401");
                findings.push(risk(&ISSUER_REPLACED, AUDIENCES, message));
            }
        }
        Etcd => {
            if etcd_data(before) != etcd_data(after) {
                let message = "etcd's data folder moves: an empty one gives a ready, empty cluster";
                findings.push(risk(&ETCD_DATA, "data-dir", message.into()));
            }
            if let [Some(from), Some(to)] = [before, after].map(image_tag)
                && from != to
            {
                findings.push(risk(&ETCD_VERSION, "image", format!("etcd's image moves from {from} to {to}")));
            }
        }
        _ => {}
    }
    findings
}

/// The variables and unknown flags that `adopt` and `import` leave out, so that a file may lack them by no choice.
pub fn dropped_secrets(
    reader: Reader,
    before: &Values,
    after: &Values,
    counts: impl Fn(&str, &Json) -> bool,
) -> Vec<Finding> {
    let is_foreign =
        |name: &str| name.starts_with("env ") || !name.contains([' ', '/']) && reader.facts().flag(name).is_none();
    let dropped = before.0.iter().filter(|(name, _)| is_foreign(name) && after.get(name).is_none());
    let secret = dropped.filter(|(name, value)| may_be_secret(reader.position(name), value) && counts(name, value));
    let risk = |(name, _): (&String, _)| {
        let origin = reader.setting(name).and_then(|it| it.unset.clone()).unwrap_or_default();
        let message = format!("{} loses `{name}`, which may hold a secret", reader.component);
        super::risk(&SECRET_DROPPED, &origin, message).component(reader.component).setting(name)
    };
    secret.map(risk).collect()
}

fn is_risky(reader: Reader, setting: &str, when: When, before: &Values, after: &Values) -> bool {
    let (from, to) = (before.items(setting), after.items(setting));
    match when {
        When::Changed => {
            let default = reader.facts().flag(setting).map(|flag| flag.canonical(&flag.default));
            before.get(setting).or(default.as_ref()) != after.get(setting).or(default.as_ref())
        }
        When::Shrunk => from.iter().any(|item| !to.contains(item)),
        When::Replaced => !from.is_empty() && from.iter().all(|item| !to.contains(item)),
    }
}

/// A pod's usual token is made for all of them, and needs one. Another token may have been asked for with just one.
fn audiences(values: &Values) -> Vec<&str> {
    Some(values.items(AUDIENCES)).filter(|it| !it.is_empty()).unwrap_or_else(|| values.items("service-account-issuer"))
}
