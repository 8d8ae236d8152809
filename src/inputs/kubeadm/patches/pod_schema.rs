//! The parts of a Pod that patches commonly touch. kubeadm drops what a Pod lacks, and stops at a wrong type.

use crate::catalog::{Evidence, Field, FieldType, Schema};
use crate::kubeadm::PROBES;

fn field(name: &'static str, kind: FieldType, fields: Vec<Field>) -> Field {
    Field { name, kind, keeps_zero: true, evidence: Evidence::Read, fields }
}

/// Fields of one type, by their names with spaces between.
fn all(kind: FieldType, names: &'static str) -> impl Iterator<Item = Field> {
    names.split_whitespace().map(move |name| field(name, kind, Vec::new()))
}

fn object(name: &'static str, fields: impl Iterator<Item = Field>) -> Field {
    field(name, FieldType::Object, fields.collect())
}

fn list(name: &'static str, fields: impl Iterator<Item = Field>) -> Field {
    field(name, FieldType::List, vec![object("*", fields)])
}

fn holding(name: &'static str, kind: FieldType, item: FieldType) -> Field {
    field(name, kind, all(item, "*").collect())
}

pub(super) fn pod() -> Schema {
    use FieldType::*;
    let metadata = all(String, "name generateName namespace selfLink uid resourceVersion")
        .chain(["labels", "annotations"].map(|name| holding(name, Map, String)))
        .chain(all(Any, "generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds"))
        .chain(all(Any, "ownerReferences finalizers managedFields"));
    let spec = ["containers", "initContainers"]
        .map(|name| list(name, container()))
        .into_iter()
        .chain(all(Bool, "hostNetwork hostPID hostIPC hostUsers shareProcessNamespace enableServiceLinks"))
        .chain(all(Bool, "automountServiceAccountToken setHostnameAsFQDN"))
        .chain(all(Int64, "priority terminationGracePeriodSeconds activeDeadlineSeconds"))
        .chain(all(String, "restartPolicy dnsPolicy serviceAccountName serviceAccount nodeName hostname subdomain"))
        .chain(all(String, "schedulerName priorityClassName runtimeClassName preemptionPolicy hostnameOverride"))
        .chain(all(List, "volumes ephemeralContainers imagePullSecrets tolerations hostAliases readinessGates"))
        .chain(all(List, "topologySpreadConstraints schedulingGates resourceClaims"))
        .chain(all(Any, "nodeSelector securityContext affinity dnsConfig overhead os resources"));
    let root = all(String, "apiVersion kind")
        .chain(all(Any, "status"))
        .chain([object("metadata", metadata), object("spec", spec)]);
    Schema { api_version: "v1".to_owned(), kind: "Pod", root: object("Pod", root) }
}

fn container() -> impl Iterator<Item = Field> {
    use FieldType::*;
    let probe = || {
        all(Any, "exec httpGet tcpSocket grpc")
            .chain(all(Int32, "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold"))
            .chain(all(Int64, "terminationGracePeriodSeconds"))
    };
    let resources =
        ["limits", "requests"].map(|name| holding(name, Map, Quantity)).into_iter().chain(all(List, "claims"));
    let mount = all(String, "name mountPath subPath subPathExpr mountPropagation recursiveReadOnly")
        .chain(all(Bool, "readOnly"));
    all(String, "name image imagePullPolicy workingDir restartPolicy terminationMessagePath terminationMessagePolicy")
        .chain(["command", "args"].map(|name| holding(name, List, String)))
        .chain(PROBES.map(|name| object(name, probe())))
        .chain([list("env", all(String, "name value").chain(all(Any, "valueFrom")))])
        .chain([object("resources", resources), list("volumeMounts", mount)])
        .chain(all(Bool, "stdin stdinOnce tty"))
        .chain(all(List, "ports envFrom resizePolicy restartPolicyRules volumeDevices"))
        .chain(all(Any, "lifecycle securityContext"))
}
