//! Switches kubeadm's own addons, kube-proxy and CoreDNS, on and off in a running cluster.

use serde_json::Value as Json;

use super::kube_proxy::{self, KubeProxy};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::release;
use crate::model::cluster::ObjectId;
use crate::observe::{Api, Shared, kubeadm_input};
use crate::plan::codes::{ADDON_SWITCHED, NO_CLUSTER_DNS};
use crate::plan::{Action, CLUSTER, Change, Draft, Kubeadm, RemoveAddon, SettingName, Situation, Subject, risks};
use crate::source::{Origin, Tree};

#[derive(Clone, Copy, PartialEq)]
pub enum KubeadmAddon {
    KubeProxy,
    CoreDns,
}

impl KubeadmAddon {
    pub const ALL: [Self; 2] = [Self::KubeProxy, Self::CoreDns];

    pub fn name(self) -> &'static str {
        match self {
            Self::KubeProxy => "kube-proxy",
            Self::CoreDns => "coredns",
        }
    }

    /// Its field in a ClusterConfiguration.
    pub fn field(self) -> &'static str {
        match self {
            Self::KubeProxy => "/proxy/disabled",
            Self::CoreDns => "/dns/disabled",
        }
    }

    /// What kubeadm makes for it. The workload is last, so that a removal that was cut short is seen.
    fn objects(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::KubeProxy => &[
                ("ClusterRoleBinding", "kubeadm:node-proxier"),
                ("RoleBinding", "kube-proxy"),
                ("Role", "kube-proxy"),
                ("ServiceAccount", "kube-proxy"),
                ("ConfigMap", "kube-proxy"),
                ("DaemonSet", "kube-proxy"),
            ],
            Self::CoreDns => &[
                ("Service", "kube-dns"),
                ("ClusterRoleBinding", "system:coredns"),
                ("ClusterRole", "system:coredns"),
                ("ServiceAccount", "coredns"),
                ("ConfigMap", "coredns"),
                ("Deployment", "coredns"),
            ],
        }
    }

    /// Whether kubeadm makes an object of that name for it.
    pub fn has(self, id: &ObjectId) -> bool {
        id.namespace.as_deref().is_none_or(|it| it == "kube-system")
            && self.objects().iter().any(|(kind, name)| id.kind == *kind && id.name == *name)
    }

    fn workload(self) -> (&'static str, &'static str) {
        self.objects()[self.objects().len() - 1]
    }

    pub fn is_wanted(self, skipped_addons: &[&str]) -> bool {
        !skipped_addons.iter().any(|phase| phase.strip_prefix("addon/") == Some(self.name()))
    }

    /// Where the file switches it.
    fn origin(self, at: Situation) -> Origin {
        let skipped = at.resolved.groups[0].node_configuration.as_deref().and_then(|init| init.at("/skipPhases"));
        at.cluster.cluster_configuration.at(self.field()).or(skipped).map(|it| it.origin.clone()).unwrap_or_default()
    }

    fn change(self, at: Situation, is_on: bool) -> Change {
        let subject = if self == Self::CoreDns { Subject::CoreDns } else { Component::Proxy.into() };
        Change { origin: Some(self.origin(at)), ..Change::new(subject, SettingName::Enabled, !is_on, is_on) }
    }

    pub fn removal(self, at: &Origin) -> Finding {
        let needed = if self == Self::KubeProxy { "routes to Services" } else { "answers for the cluster's names" };
        let message = format!("{} is removed, and pods fail unless something else {needed}", self.name());
        risks::risk(&ADDON_SWITCHED, at, message)
    }

    /// Whether the name is taken by something that kubeadm did not make, such as Kubespray's CoreDNS.
    fn is_foreign(self, at: Situation, api: &Api) -> bool {
        let (kind, name) = self.workload();
        let is_known = |it: &Json| is_kubeadms(it) || (self == Self::KubeProxy && KubeProxy::current(api).is_some());
        is_in_addons(at, (kind, name)) || api.object(kind, name).is_some_and(|it| !is_known(it))
    }

    fn is_there(self, api: &Api) -> bool {
        api.object(self.workload().0, self.workload().1).is_some()
    }

    fn is_stored_off(self, api: &Api) -> bool {
        api.config(CLUSTER.0, CLUSTER.1).is_some_and(|it| it.at(self.field()).is_some_and(|it| it.to_json() == true))
    }

    /// Whether the file leaves it on, and the cluster has nothing of its name.
    pub fn is_missing(self, at: Situation, api: &Api) -> bool {
        self.is_wanted(&at.cluster.skipped_addons) && !self.is_there(api)
    }

    pub fn is_removed(self, at: Situation, api: &Api) -> bool {
        !self.is_wanted(&at.cluster.skipped_addons) && self.is_there(api) && !self.is_foreign(at, api)
    }
}

fn is_kubeadms(object: &Json) -> bool {
    object["metadata"]["managedFields"].as_array().is_some_and(|all| all.iter().any(|it| it["manager"] == "kubeadm"))
}

fn is_in_addons(at: Situation, (kind, name): (&str, &str)) -> bool {
    let mut ids = at.cluster.addons.iter().flat_map(|addon| &addon.objects).map(|object| &object.id);
    ids.any(|id| id.kind == kind && id.name == name && id.namespace.as_deref().is_none_or(|it| it == "kube-system"))
}

/// Adds the change and its risk, and gives the step, if the file turns off an addon that is kubeadm's.
pub fn switch_off(at: Situation, addon: KubeadmAddon, draft: &mut Draft) -> Option<Action> {
    let (api, _) = at.shared().filter(|(api, _)| addon.is_removed(at, api))?;
    let is_left = |&(kind, name): &(&str, &str)| {
        is_in_addons(at, (kind, name)) || (kind == "Service" && !api.object(kind, name).is_some_and(is_kubeadms))
    };
    let objects = addon.objects().iter().filter(|object| !is_left(object));
    let objects = objects.map(|(kind, name)| format!("{}/{name}", kind.to_lowercase())).collect();
    draft.changes.push(addon.change(at, false));
    draft.findings.push(addon.removal(&addon.origin(at)));
    Some(Action::RemoveAddon(RemoveAddon { addon: addon.name(), objects }))
}

/// Likewise for one that the file leaves on, and that the cluster lacks.
pub fn switch_on(at: Situation, addon: KubeadmAddon, draft: &mut Draft) -> Vec<Action> {
    let Some((api, shared)) = at.shared() else { return Vec::new() };
    let is_whole = addon.is_there(api) && (addon == KubeadmAddon::CoreDns || KubeProxy::current(api).is_some());
    if !addon.is_wanted(&at.cluster.skipped_addons) || is_whole {
        return Vec::new();
    }
    let is_asked_for = at.cluster.cluster_configuration.at(addon.field()).is_some();
    if addon == KubeadmAddon::CoreDns && (addon.is_foreign(at, api) || !is_asked_for && !addon.is_stored_off(api)) {
        if !addon.is_foreign(at, api) && api.object("Service", "kube-dns").is_none() {
            let note = NO_CLUSTER_DNS.note(&Origin::default(), "the cluster has no CoreDNS, and it is left so");
            let help = "write `kubeadm: {cluster: {dns: {disabled: false}}}` to install it, or `true` to do without";
            draft.findings.push(note.help(help));
        }
        return Vec::new();
    }
    draft.changes.push(addon.change(at, true));
    // A file that is new to a cluster may only have failed to say that the addon is off.
    let was_off_by_file = addon.is_stored_off(api) && at.observed.machines.values().any(|it| it.record().is_some());
    if !is_asked_for && !was_off_by_file {
        let message = format!("the cluster has no {} of kubeadm's, and the file does not turn it off", addon.name());
        draft.findings.push(risks::risk(&ADDON_SWITCHED, &addon.origin(at), message));
    }

    let node = at.gateway();
    let config = kubeadm_input(at.resolved, node, &at.observed.machines[&node.name], None);
    let kubeadm = Kubeadm::new(["init", "phase", "addon", addon.name()], node.rollout.timeout).with_config(config);
    let mut actions = vec![Action::Kubeadm(kubeadm)];
    if let (KubeadmAddon::KubeProxy, Some(staged)) = (addon, &shared.proxy) {
        actions.extend(kube_proxy::after_installation(staged, &at.cluster.proxy_args, &at.absent(api)));
    }
    actions
}

/// Whether a difference in this field of the stored configuration follows from the file's word on an addon.
pub fn accounts_for(at: Situation, pointer: &str) -> bool {
    let addon = KubeadmAddon::ALL.into_iter().find(|addon| addon.field() == pointer);
    addon.zip(at.api()).is_some_and(|(it, api)| !it.is_wanted(&at.cluster.skipped_addons) || !it.is_foreign(at, api))
}

/// kubeadm stores a skipped addon phase as that addon's `disabled`, which a later upgrade obeys.
pub fn to_store(at: Situation, api: &Api, shared: &Shared) -> Shared {
    let mut shared = shared.clone();
    for addon in KubeadmAddon::ALL.into_iter().filter(|addon| !addon.is_wanted(&at.cluster.skipped_addons)) {
        let has_field = release::api_version(at.resolved.version) == "v1beta4";
        if addon.is_stored_off(api) || (has_field && addon.is_removed(at, api)) {
            shared.cluster_configuration.set(addon.field(), Tree::from_json(&true.into(), &Origin::default()));
        }
    }
    shared
}
