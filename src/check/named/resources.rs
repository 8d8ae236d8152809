//! Kubernetes' own resources, for the files that name them.

use crate::finding::nearest;

/// Each group that any release has built in, with its resources. A `!` marks one that is in no namespace.
const BUILT_IN: [(&str, &str); 26] = [
    (
        "",
        "bindings componentstatuses! configmaps endpoints events limitranges namespaces nodes! \
        persistentvolumeclaims persistentvolumes! pods podtemplates replicationcontrollers resourcequotas secrets \
        serviceaccounts services",
    ),
    (
        "admissionregistration.k8s.io",
        "mutatingadmissionpolicies! mutatingadmissionpolicybindings! \
        mutatingwebhookconfigurations! validatingadmissionpolicies! validatingadmissionpolicybindings! \
        validatingwebhookconfigurations!",
    ),
    ("apiextensions.k8s.io", "customresourcedefinitions!"),
    ("apiregistration.k8s.io", "apiservices!"),
    ("apps", "controllerrevisions daemonsets deployments replicasets statefulsets"),
    ("auditregistration.k8s.io", "auditsinks!"),
    ("authentication.k8s.io", "selfsubjectreviews! tokenreviews!"),
    (
        "authorization.k8s.io",
        "localsubjectaccessreviews selfsubjectaccessreviews! selfsubjectrulesreviews! \
        subjectaccessreviews!",
    ),
    ("autoscaling", "horizontalpodautoscalers"),
    ("batch", "cronjobs jobs"),
    ("certificates.k8s.io", "certificatesigningrequests! clustertrustbundles! podcertificaterequests"),
    ("coordination.k8s.io", "leasecandidates leases"),
    ("discovery.k8s.io", "endpointslices"),
    ("events.k8s.io", "events"),
    ("flowcontrol.apiserver.k8s.io", "flowschemas! prioritylevelconfigurations!"),
    ("internal.apiserver.k8s.io", "storageversions!"),
    ("networking.k8s.io", "clustercidrs! ingressclasses! ingresses ipaddresses! networkpolicies servicecidrs!"),
    ("node.k8s.io", "runtimeclasses!"),
    ("policy", "poddisruptionbudgets podsecuritypolicies!"),
    ("rbac.authorization.k8s.io", "clusterrolebindings! clusterroles! rolebindings roles"),
    (
        "resource.k8s.io",
        "deviceclasses! devicetaintrules! podschedulingcontexts podschedulings \
        resourceclaimparameters resourceclaims resourceclaimtemplates resourceclasses! resourceclassparameters \
        resourcepoolstatusrequests! resourceslices!",
    ),
    ("scheduling.k8s.io", "podgroups priorityclasses! workloads"),
    ("settings.k8s.io", "podpresets"),
    (
        "storage.k8s.io",
        "csidrivers! csinodes! csistoragecapacities storageclasses! volumeattachments! \
        volumeattributesclasses!",
    ),
    ("storagemigration.k8s.io", "storageversionmigrations!"),
    // Last, so that no hint names it.
    ("extensions", "daemonsets deployments ingresses networkpolicies podsecuritypolicies! replicasets"),
];

/// That of the vertical pod autoscaler, which only looks like a slip for `autoscaling`.
const ADD_ON_GROUP: &str = "autoscaling.k8s.io";

/// A group and a resource that no request or object has.
pub struct Misnamed {
    pub why: &'static str,
    /// The group and the resource that were most likely meant. Without one, a later release may have the name.
    pub meant: Option<(&'static str, &'static str)>,
}

fn marked(group: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(name, _)| *name == group).map(|(_, resources)| *resources)
}

fn names(marked: &'static str) -> impl Iterator<Item = &'static str> {
    marked.split_ascii_whitespace().map(|name| name.trim_end_matches('!'))
}

pub fn is_built_in(group: &str) -> bool {
    marked(group).is_some()
}

pub fn is_in_no_namespace(group: &str, resource: &str) -> bool {
    marked(group).is_some_and(|all| all.split_ascii_whitespace().any(|name| name.strip_suffix('!') == Some(resource)))
}

/// The built-in group that was meant by one that cannot be a custom resource's, or is one slip from it.
pub fn meant_group(group: &str) -> Option<&'static str> {
    if is_built_in(group) || group == ADD_ON_GROUP {
        return None;
    }
    if matches!(group, "core" | "v1" | "api" | "core.k8s.io") {
        return Some("");
    }
    let mut groups = BUILT_IN.iter().skip(1).map(|(name, _)| *name);
    if group.contains('.') {
        let bare = group.strip_suffix(".k8s.io").or_else(|| group.strip_prefix("v1."));
        return groups.find(|name| Some(*name) == bare || group.len() < 64 && strsim::osa_distance(name, group) == 1);
    }
    groups.clone().find(|name| name.split('.').next() == Some(group)).or_else(|| nearest(group, groups))
}

pub fn misnamed(group: &str, resource: &str) -> Option<Misnamed> {
    let Some(&(own_group, own)) = BUILT_IN.iter().find(|(name, _)| *name == group) else {
        let has_capitals = resource.contains(char::is_uppercase);
        return has_capitals.then_some(Misnamed { why: "resources are plural and in lower case", meant: None });
    };
    if names(own).any(|name| name == resource) {
        return None;
    }
    let lower = resource.to_lowercase();
    let is_plural = |name: &&str| {
        let stem = name.strip_suffix("ies").is_some_and(|stem| lower.strip_suffix('y') == Some(stem));
        stem || name.strip_prefix(lower.as_str()).is_some_and(|ending| matches!(ending, "" | "s" | "es"))
    };
    if let Some(plural) = names(own).find(is_plural) {
        return Some(Misnamed { why: "resources are plural and in lower case", meant: Some((own_group, plural)) });
    }
    let elsewhere = BUILT_IN.iter().find_map(|&(other, all)| Some((other, names(all).find(is_plural)?)));
    if elsewhere.is_some() {
        return Some(Misnamed { why: "that resource is in another API group", meant: elsewhere });
    }
    let slip = names(own).find(|name| lower.len() < 64 && strsim::osa_distance(name, &lower) <= 2);
    Some(Misnamed { why: "its API group has no such resource", meant: slip.map(|name| (own_group, name)) })
}
