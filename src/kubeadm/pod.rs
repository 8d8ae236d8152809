//! Static pod manifests, and the command line that one holds once it is patched.

use std::collections::BTreeMap;

use serde_json::json;

use super::inputs::{Field, KUBEADM};
use super::volumes::{self, Volume};
use super::{Arg, Inputs, Launch, OwnMount, extras, patch};
use crate::catalog::{Component, go};
use crate::source::{Entry, Origin, Tree, pointer_join, unknown};

pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const PROBE_PORT: &str = "probe-port";

/// What sets one component's pod apart from the others.
pub(super) struct StaticPod {
    pub component: Component,
    pub image: Field,
    pub annotation: Option<(&'static str, Field)>,
    pub probes: Probes,
    pub volumes: Vec<Volume>,
}

pub(super) struct Probes {
    pub host: Option<Field>,
    pub port: Field,
    pub scheme: &'static str,
    pub live: &'static str,
    pub ready: Option<&'static str>,
    pub startup: &'static str,
}

/// The component's own container in its pod. A patch may have put others before it.
pub fn container(pod: &Tree, component: Component) -> Option<&Tree> {
    let containers = pod.at("/spec/containers")?.items();
    containers.iter().find(|container| container.text_at("/name") == Some(component.name())).or(containers.first())
}

/// One of that container's lists, such as `env`.
pub fn container_list<'a>(pod: &'a Tree, component: Component, key: &str) -> &'a [Tree] {
    container(pod, component).and_then(|own| own.get(key)).map_or(&[], Tree::items)
}

impl StaticPod {
    /// Puts the arguments in a manifest, patches it, and reads them back.
    pub fn launch(self, inputs: &Inputs, mut launch: Launch) -> Launch {
        let component = self.component;
        let own: Vec<OwnMount> = self.volumes.iter().map(|volume| volume.own_mount(component)).collect();
        let mut pod = self.manifest(inputs, &launch.args);
        launch.lost_mounts = own.iter().filter(|it| !it.is_in(&pod)).filter_map(|it| it.replaced_in(&pod)).collect();
        launch.args = command_line(&pod, component);
        for patch in patch::aimed_at(inputs, component) {
            let unpatched = pod.clone();
            launch.patch_errors.extend(patch.apply(&mut pod).err());
            launch.lost_mounts.retain(|lost| !lost.own.is_in(&pod));
            let lost = own.iter().filter(|mount| mount.is_in(&unpatched) && !mount.is_in(&pod));
            launch.lost_mounts.extend(lost.map(|mount| mount.lost_to(patch, &unpatched, &pod)));
            let before = std::mem::replace(&mut launch.args, command_line(&pod, component));
            let survives = |old: &Arg| {
                launch
                    .args
                    .iter()
                    .any(|arg| (&arg.name, &arg.value, &arg.origin) == (&old.name, &old.value, &old.origin))
            };
            launch.dropped_args.extend(before.into_iter().filter(|old| !survives(old)));
        }
        Launch { pod: Some(pod), ..launch }
    }

    fn manifest(mut self, inputs: &Inputs, args: &[Arg]) -> Tree {
        self.volumes.extend(extras(inputs, self.component, "extraVolumes").iter().map(Volume::extra));
        let (volumes, mut mounts) = volumes::by_name(&self.volumes);
        if self.component == Component::Etcd {
            mounts.reverse();
        }
        let mut container = self.container(inputs, args);
        container.set("/volumeMounts", Tree::list(mounts, KUBEADM));
        let mut pod = skeleton(inputs, self.component);
        if let Some((key, value)) = &self.annotation {
            pod.set(&pointer_join("/metadata/annotations", key), value.tree());
        }
        pod.set("/spec/containers", Tree::list(vec![container], KUBEADM));
        pod.set("/spec/volumes", Tree::list(volumes, KUBEADM));
        pod
    }

    fn container(&self, inputs: &Inputs, args: &[Arg]) -> Tree {
        let requests = match self.component {
            Component::ApiServer => json!({"cpu": "250m"}),
            Component::ControllerManager => json!({"cpu": "200m"}),
            Component::Etcd => json!({"cpu": "100m", "memory": "100Mi"}),
            _ => json!({"cpu": "100m"}),
        };
        let name = self.component.name();
        let mut container = fixed(json!({"name": name, "command": [name], "resources": {"requests": requests}}));
        let words = args.iter().map(|arg| Tree::string(arg.to_string(), arg.origin.clone()));
        container.slot("command", &KUBEADM).items_mut().extend(words);
        container.set("/image", self.image.tree());
        container.set("/imagePullPolicy", fixed(json!("IfNotPresent")));
        let env: BTreeMap<_, _> =
            extras(inputs, self.component, "extraEnvs").iter().map(|env| (env.text_at("/name"), env)).collect();
        if !env.is_empty() {
            container.set("/env", Tree::list(env.into_values().cloned().map(normalised).collect(), KUBEADM));
        }
        self.probes.add_to(&mut container, inputs);
        container
    }
}

/// A variable as Go writes it back out.
fn normalised(mut variable: Tree) -> Tree {
    if variable.at("/valueFrom/fieldRef").is_some_and(|field| field.at("/apiVersion").is_none()) {
        variable.set("/valueFrom/fieldRef/apiVersion", fixed(json!("v1")));
    }
    if variable.text_at("/value").is_none_or(str::is_empty) {
        variable.remove("/value");
    }
    variable
}

fn fixed(json: serde_json::Value) -> Tree {
    Tree::from_json(&json, &KUBEADM)
}

fn skeleton(inputs: &Inputs, component: Component) -> Tree {
    let class = if inputs.since(19) { "system-node-critical" } else { "system-cluster-critical" };
    let labels = json!({"component": component, "tier": "control-plane"});
    let mut pod = fixed(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": component, "namespace": "kube-system", "labels": labels},
        "spec": {"hostNetwork": true, "priorityClassName": class},
        "status": {},
    }));
    if !inputs.since(34) {
        pod.set("/metadata/creationTimestamp", fixed(json!(null)));
    }
    if inputs.since(22) {
        pod.set("/spec/securityContext/seccompProfile/type", fixed(json!("RuntimeDefault")));
    }
    if inputs.since(27) {
        pod.set("/spec/priority", fixed(json!(2_000_001_000)));
    }
    pod
}

impl Probes {
    fn add_to(&self, container: &mut Tree, inputs: &Inputs) {
        let number = self.port.text.parse::<u32>().map_or_else(|_| json!(self.port.text), |port| json!(port));
        let mut port = Tree::from_json(&number, &self.port.origin);
        if inputs.since(34) {
            let mut named = fixed(json!({"name": PROBE_PORT, "protocol": "TCP"}));
            named.set("/containerPort", std::mem::replace(&mut port, fixed(json!(PROBE_PORT))));
            container.set("/ports", Tree::list(vec![named], KUBEADM));
        }
        let mut add = |key: &str, path: &str, timing: serde_json::Value| {
            let mut probe = fixed(timing);
            probe.set("/timeoutSeconds", fixed(json!(15)));
            probe.set("/httpGet", fixed(json!({"path": path, "scheme": self.scheme})));
            probe.set("/httpGet/port", port.clone());
            if let Some(host) = &self.host {
                probe.set("/httpGet/host", host.tree());
            }
            container.entries_mut().push(Entry::new(key, probe));
        };
        let patient = |failures| json!({"failureThreshold": failures, "initialDelaySeconds": 10, "periodSeconds": 10});
        add("livenessProbe", self.live, patient(8));
        if inputs.since(19) {
            add("startupProbe", self.startup, patient(startup_failures(inputs)));
            if let Some(path) = self.ready {
                add("readinessProbe", path, json!({"failureThreshold": 3, "periodSeconds": 1}));
            }
        }
    }
}

/// One try every ten seconds for as long as kubeadm waits for the control plane.
fn startup_failures(inputs: &Inputs) -> u64 {
    let timeout = inputs.node.text_at("/timeouts/controlPlaneComponentHealthCheck").and_then(go::parse_duration);
    // 1.30 alone takes no notice of a written timeout.
    match timeout {
        Some(nanoseconds) if inputs.version.minor != 30 => nanoseconds.unsigned_abs().div_ceil(10_000_000_000),
        _ => 24,
    }
}

/// The flags in the container's `command` and `args`. A word that follows a bare flag is its value.
pub fn command_line(pod: &Tree, component: Component) -> Vec<Arg> {
    let Some(container) = container(pod, component) else { return Vec::new() };
    let words = ["/command", "/args"].into_iter().flat_map(|pointer| container.items_at(pointer));
    parse_words(words.map(|word| (expand(word.text().unwrap_or_default(), container), word.origin.clone())))
}

/// The flags among the words of a command line.
pub fn parse_words(words: impl IntoIterator<Item = (String, Origin)>) -> Vec<Arg> {
    let mut args: Vec<Arg> = Vec::new();
    for (text, origin) in words {
        if let Some(flag) = text.strip_prefix("--").or_else(|| text.strip_prefix('-')).filter(|flag| !flag.is_empty()) {
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            args.push(Arg { name: name.into(), value: value.map(Into::into), origin });
        } else if let Some(last) = args.last_mut() {
            last.value.get_or_insert(text);
        }
    }
    args
}

/// Fills in `$(NAME)` from the container's `env`, as the kubelet does.
fn expand(word: &str, container: &Tree) -> String {
    let variables = container.items_at("/env");
    let mut expanded = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let reference = after.strip_prefix('(').and_then(|after| after.split_once(')'));
        let known = reference
            .and_then(|(name, after)| Some((variables.iter().rfind(|v| v.text_at("/name") == Some(name))?, after)));
        rest = match known {
            Some((variable, after)) if variable.at("/valueFrom").is_some() => {
                expanded += &unknown::mark("a variable that is set when the pod starts");
                after
            }
            Some((variable, after)) => {
                expanded += variable.text_at("/value").unwrap_or_default();
                after
            }
            None => {
                expanded.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    expanded + rest
}
