use std::fs;
use std::path::Path;

use burgee::catalog::Component;
use burgee::inputs::Resolution;
use burgee::kubeadm::{Launch, container, without_host_folders};
use burgee::source::{Layer, MemoryFiles, Origin, Tree, to_yaml, unknown};
use serde_json::Value as Json;
use similar::TextDiff;

use super::{cases, resolve_with, runs};

fn launch(resolution: &Resolution, component: Component) -> Option<&Launch> {
    Some(&resolution.resolved.as_ref()?.groups[0].components.get(&component)?.launch)
}

fn difference(name: &str, real: &Json, model: &Json) -> Option<String> {
    let (real, model) = (to_yaml(real), to_yaml(model));
    (real != model).then(|| format!("{name}\n{}", TextDiff::from_lines(&real, &model).unified_diff().context_radius(1)))
}

/// Before 1.22 the model leaves out differences in timing and resources, which no rule reads.
fn essentials(pod: &Json) -> Json {
    let own = ["command", "image", "volumeMounts", "livenessProbe/httpGet", "readinessProbe/httpGet"];
    let pointers = own.map(|key| format!("/spec/containers/0/{key}")).into_iter().chain(["/spec/volumes".into()]);
    pointers.map(|pointer| pod.pointer(&pointer).cloned().unwrap_or_default()).collect()
}

/// kubeadm writes many unset fields out as zeros.
fn without_zeros(config: &Json) -> Json {
    let tree = Tree::from_json(config, &Origin::of(Layer::Kubeadm));
    let leaves = tree.leaves().into_iter().filter(|(_, leaf)| !matches!(leaf.text(), Some("" | "0" | "0s" | "false")));
    leaves.map(|(pointer, leaf)| (pointer, leaf.to_json())).collect()
}

#[test]
fn manifests_equal_the_real_ones() {
    let mut differences = Vec::new();
    for run in runs("launches") {
        assert_eq!(run.recorded["refusal"], Json::Null, "{}", run.name);
        for component in Component::STATIC_PODS {
            let model = launch(&run.resolution, component).and_then(|launch| launch.pod.as_ref());
            let mut model = model.map(Tree::to_json).unwrap_or_default();
            let mut real = without_host_folders(run.recorded["manifests"][component.name()].clone());
            if run.version.minor < 22 {
                (model, real) = (essentials(&model), essentials(&real));
            }
            differences.extend(difference(&format!("{}: {component}", run.name), &real, &model));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn kubeadms_flags(kubelet: &Launch) -> Vec<String> {
    let from_kubeadm = kubelet.args.iter().filter(|arg| arg.origin.via.as_deref() != Some("10-kubeadm.conf"));
    from_kubeadm.map(ToString::to_string).collect()
}

#[test]
fn the_kubelet_and_kube_proxy_get_what_the_real_ones_do() {
    let mut differences = Vec::new();
    for run in runs("launches") {
        for (component, key) in [(Component::Kubelet, "kubeletConfig"), (Component::Proxy, "proxyConfig")] {
            let Some(real) = run.recorded.get(key) else { continue };
            let model = launch(&run.resolution, component).unwrap().config.as_ref().unwrap().to_json();
            differences.extend(difference(
                &format!("{}: {key}", run.name),
                &without_zeros(real),
                &without_zeros(&model),
            ));
        }
        let flags = kubeadms_flags(launch(&run.resolution, Component::Kubelet).unwrap());
        differences.extend(difference(&run.name, &run.recorded["kubeletFlags"], &flags.into()));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// What the host that the cases were measured on has for each value that the model does not know.
fn on_the_measured_host(word: &str) -> Json {
    let spelt = unknown::spell_out(word).replace("<the address of the node>", "192.0.2.10");
    let spelt = spelt
        .replace("<the runtime socket that kubeadm finds on the node>", "unix:///var/run/containerd/containerd.sock");
    spelt.replace("<the name of the node>", "cp1").into()
}

#[test]
fn command_lines_equal_those_observed_for_the_cases() {
    let (mut compared, mut differences) = (0, Vec::new());
    for case in cases::folders() {
        let json = |name| serde_json::from_slice::<Json>(&fs::read(case.join(name)).unwrap()).unwrap();
        let (observed, version) =
            (json("observed.json"), json("case.json")["kubernetes"].as_str().unwrap().parse().ok());
        let patches = fs::read_dir(case.join("patches")).into_iter().flatten().map(Result::unwrap);
        let files = patches.fold(MemoryFiles::default(), |files, patch| {
            files.with(Path::new("patches").join(patch.file_name()), fs::read(patch.path()).unwrap())
        });
        let resolution = resolve_with(&fs::read_to_string(case.join("kubeadm.yaml")).unwrap(), version, &files);
        for (name, real) in observed["commands"].as_object().into_iter().flatten() {
            let component = Component::named(name).unwrap();
            let own = container(launch(&resolution, component).unwrap().pod.as_ref().unwrap(), component).unwrap();
            let words = ["/command", "/args"].into_iter().filter_map(|key| own.at(key)).flat_map(Tree::items);
            let model = words.filter_map(Tree::text).map(on_the_measured_host).collect();
            differences.extend(difference(&format!("{}: {name}", case.display()), real, &model));
            compared += 1;
        }
        if let Some(real) =
            observed["kubeadm_flags_env"].as_str().filter(|_| observed["commands"].get("etcd").is_some())
        {
            let real = real.trim_start_matches("KUBELET_KUBEADM_ARGS=").trim_matches('"').split_whitespace().collect();
            let flags = kubeadms_flags(launch(&resolution, Component::Kubelet).unwrap());
            let model = flags.iter().map(|flag| on_the_measured_host(flag)).collect();
            differences.extend(difference(&format!("{}: kubelet", case.display()), &real, &model));
        }
    }
    assert!(compared > 100, "only {compared} command lines were found");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
