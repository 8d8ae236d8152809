//! Every image that a cluster needs, as far as its file says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;

use crate::catalog::{Component, Version};
use crate::kubeadm::{component_image, dns_image, pause_image, release};
use crate::model::Resolved;
use crate::model::cluster::{Cluster, Node, NodeFile, Object};
use crate::source::{Layer, Source, read_documents};

/// An earlier kubeadm pulls the images of its addons even where they are off.
const FIRST_TO_SKIP_ADDONS: Version = Version::new(1, 31, 0);
/// Needs an image that may never run: kubeadm stops if it cannot pull it.
const PREFLIGHT: &str = "kubeadm's preflight check";
const MANIFESTS: &str = "/etc/kubernetes/manifests";

#[derive(Default)]
pub struct Images {
    /// What needs each image, by its name as it is written.
    pub users: BTreeMap<String, BTreeSet<String>>,
    /// Why the list may be wrong or short.
    pub doubts: BTreeSet<String>,
}

impl Images {
    pub fn of(resolved: &Resolved, cluster: &Cluster) -> Self {
        let mut images = Self::default();
        images.add_control_plane(resolved, cluster);
        images.add_kubeadm_addons(resolved.version, cluster);
        let mut groups = BTreeSet::new();
        for node in &cluster.nodes {
            if let Some(image) = node.hooks.env.get("SANDBOX_IMAGE").filter(|it| !it.is_empty()) {
                images.add(image, "SANDBOX_IMAGE");
            }
            if groups.insert(node.group) {
                static_pods(resolved, node).for_each(|file| images.add_static_pod(file));
            }
        }
        for addon in &cluster.addons {
            let user = format!("addon {}", addon.name());
            if addon.unread.is_some() {
                images.doubts.insert(format!("{user} is encrypted; hand over its content with `--secret`"));
            }
            addon.objects.iter().for_each(|object| images.add_object(object, &user));
        }
        images
    }

    fn add_control_plane(&mut self, resolved: &Resolved, cluster: &Cluster) {
        let (configuration, version) = (&*cluster.cluster_configuration, resolved.version);
        for (component, settings) in resolved.groups.iter().flat_map(|group| &group.components) {
            let Some(pod) = &settings.launch.pod else { continue };
            let (pod, own) = (pod.to_json(), component_image(*component, configuration, version));
            let named = in_pods(&pod);
            if !named.contains(&own.as_str()) {
                self.add(&own, PREFLIGHT);
            }
            named.into_iter().for_each(|image| self.add(image, component.name()));
            if *component == Component::Etcd {
                self.doubt_tag(cluster, version, "etcd", "/etcd/local/imageTag");
            }
        }
        self.add(&pause_image(configuration, version), "pause");
        if release::last_known(version.series()).is_none() {
            self.doubts.insert(format!("kubeadm {version} may have another tag for pause"));
        }
    }

    fn add_kubeadm_addons(&mut self, version: Version, cluster: &Cluster) {
        let configuration = &*cluster.cluster_configuration;
        let user_of = |name: &'static str| match cluster.skipped_addons.contains(&format!("addon/{name}").as_str()) {
            true => (version < FIRST_TO_SKIP_ADDONS).then_some(PREFLIGHT),
            false => Some(name),
        };
        if let Some(user) = user_of("kube-proxy") {
            self.add(&component_image(Component::Proxy, configuration, version), user);
        }
        if let Some(user) = user_of("coredns") {
            if let Some(image) = dns_image(configuration, version, release::likely_dns_tag(version)) {
                self.add(&image, user);
            }
            self.doubt_tag(cluster, version, "CoreDNS", "/dns/imageTag");
        }
    }

    fn doubt_tag(&mut self, cluster: &Cluster, version: Version, name: &str, pointer: &str) {
        if !release::has_known_tags(version) && cluster.cluster_configuration.text_at(pointer).is_none_or(str::is_empty)
        {
            let field = pointer.replace('/', ".");
            self.doubts.insert(format!(
                "the tag that kubeadm {version} has for {name} is not known; write `kubeadm.cluster{field}`, or ask \
                 `kubeadm config images list`"
            ));
        }
    }

    fn add_static_pod(&mut self, file: &NodeFile) {
        let user = format!("static pod {}", file.path);
        let Some(content) = file.known_content() else {
            self.doubts.insert(format!("{user} is absent or encrypted; hand over its content with `--secret`"));
            return;
        };
        // `check` has reported a file that is no pod, and the kubelet pulls nothing for it.
        let read = Source::from_bytes(&file.path, content).and_then(|source| read_documents(&source, Layer::Cluster));
        for pod in read.unwrap_or_default() {
            in_pods(&pod.to_json()).into_iter().for_each(|image| self.add(image, &user));
        }
    }

    fn add_object(&mut self, object: &Object, user: &str) {
        if object.id.is_definition() {
            return;
        }
        let mut named = in_pods(&object.json);
        if !object.id.is_built_in() {
            // Such a field may also hold a policy's pattern, or the name of a machine's disk.
            named.extend(object.json["spec"]["image"].as_str().filter(|it| it.contains('/') && it.contains(':')));
            named.retain(|image| is_reference(image));
        }
        named.into_iter().for_each(|image| self.add(image, user));
    }

    fn add(&mut self, image: &str, user: &str) {
        if is_reference(image) {
            self.users.entry(image.to_owned()).or_default().insert(user.to_owned());
        } else {
            self.doubts.insert(format!("{user} has an image whose name cannot be pulled"));
        }
    }
}

/// The files that the node's kubelet takes for pods.
fn static_pods<'a>(resolved: &'a Resolved, node: &'a Node) -> impl Iterator<Item = &'a NodeFile> {
    let kubelet = resolved.groups[node.group].components.get(&Component::Kubelet);
    let place = Path::new(kubelet.and_then(|it| it.config.get("/staticPodPath")?.text()).unwrap_or(MANIFESTS));
    node.bundle.files.iter().filter(move |file| {
        let path = Path::new(&file.path);
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        path == place || (path.parent() == Some(place) && !is_hidden)
    })
}

/// The images of each pod and pod template in a document, however deep.
fn in_pods(value: &Json) -> Vec<&str> {
    const LISTS: [(&str, &str); 3] =
        [("initContainers", "/image"), ("containers", "/image"), ("volumes", "/image/reference")];
    let mut images = Vec::new();
    match value {
        Json::Object(fields) => {
            for (list, pointer) in LISTS {
                let items = value[list].as_array().into_iter().flatten();
                images.extend(items.filter_map(|item| item.pointer(pointer)?.as_str()));
            }
            images.extend(fields.values().flat_map(in_pods));
        }
        Json::Array(items) => images.extend(items.iter().flat_map(in_pods)),
        _ => {}
    }
    images
}

/// The list is fed to shells and to other programs, so a line holds one name and nothing else.
fn is_reference(image: &str) -> bool {
    image.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
        && image.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@[]".contains(c))
        && !image.contains("://")
        && image.split_once('@').is_none_or(|(_, digest)| digest.contains(':') && !digest.contains('/'))
}
