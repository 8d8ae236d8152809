//! Which objects belong to one cluster, and what each kind of machine there is made from.

use std::collections::HashSet;
use std::ptr;

use super::objects::{Kind, Object};
use crate::catalog::Version;
use crate::inputs::wrapper::as_written;
use crate::model::Role;
use crate::source::Tree;

const CLUSTER_LABEL: &str = "/metadata/labels/cluster.x-k8s.io~1cluster-name";
const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
/// These name a bootstrap configuration and a version.
const OWNERS: [Kind; 3] = [Kind::MachineDeployment, Kind::MachinePool, Kind::Machine];

/// One cluster, or objects that may be of one.
pub struct Layout<'a> {
    pub cluster: Option<&'a Object>,
    /// The control plane comes first.
    pub machines: Vec<Machines<'a>>,
}

/// Machines that are made from one object.
pub struct Machines<'a> {
    pub name: String,
    pub config: &'a Object,
    pub role: Role,
    pub version: Option<&'a Tree>,
    pub class: Option<Class<'a>>,
}

impl Machines<'_> {
    pub fn exact_version(&self) -> Option<Version> {
        self.version?.text()?.parse().ok().filter(|version: &Version| version.major == 1)
    }
}

/// How a ClusterClass comes to patch a template.
pub struct Class<'a> {
    pub object: &'a Object,
    /// The reference to the template.
    pub reference: &'a Tree,
    /// For workers: the key of `matchResources` that selects them, and the name of their class.
    pub workers: Option<(&'static str, &'a str)>,
    /// Their entry in the Cluster's topology.
    pub entry: Option<&'a Tree>,
}

struct Builder<'a> {
    objects: &'a [Object],
    used: HashSet<*const Object>,
    layouts: Vec<Layout<'a>>,
}

/// Every object with kubeadm's configuration is in at least one.
pub fn of(objects: &[Object]) -> Vec<Layout<'_>> {
    let mut builder = Builder { objects, used: HashSet::new(), layouts: Vec::new() };
    for cluster in builder.unused(&[Kind::Cluster]) {
        builder.add_cluster(cluster);
    }
    for class in builder.unused(&[Kind::Class]) {
        let machines = builder.of_class(class, None);
        builder.layouts.push(Layout { cluster: None, machines });
    }
    for config in builder.unused(&[Kind::ControlPlane, Kind::ControlPlaneTemplate]) {
        let machines = vec![builder.alone(config)];
        builder.layouts.push(Layout { cluster: None, machines });
    }
    builder.layouts.retain(|layout| layout.cluster.is_some() || !layout.machines.is_empty());
    let has_one = builder.layouts.len() == 1;
    for owner in builder.unused(&OWNERS) {
        let is_of_the_one = has_one && builder.layouts[0].cluster.is_none();
        if let Some(machines) = builder.of_owner(owner) {
            builder.add_stray(machines, is_of_the_one);
        }
    }
    for config in builder.unused(&[Kind::Config, Kind::ConfigTemplate]) {
        let is_of_the_one = has_one && builder.layouts[0].cluster.is_none_or(|cluster| may_belong(config, cluster));
        let machines = builder.alone(config);
        builder.add_stray(machines, is_of_the_one);
    }
    builder.finish()
}

fn cluster_name(object: &Object) -> Option<&str> {
    object.tree.text_at("/spec/clusterName").or(object.tree.text_at(CLUSTER_LABEL))
}

fn may_belong(object: &Object, cluster: &Object) -> bool {
    object.shares_namespace(cluster) && cluster_name(object).is_none_or(|name| name == cluster.name)
}

fn shown_name(object: &Object) -> &str {
    object.tree.at("/metadata/name").map_or(object.kind.name(), as_written)
}

impl<'a> Builder<'a> {
    fn unused(&self, kinds: &[Kind]) -> Vec<&'a Object> {
        let is_unused = |object: &&Object| !self.used.contains(&ptr::from_ref(*object));
        self.objects.iter().filter(|object| kinds.contains(&object.kind)).filter(is_unused).collect()
    }

    fn add_cluster(&mut self, cluster: &'a Object) {
        let topology = cluster.tree.at("/spec/topology");
        let mut machines = Vec::new();
        if let Some(control_plane) = self.control_plane_of(cluster) {
            machines.push(self.alone(control_plane));
        } else if let Some(name) = topology.and_then(|it| it.text_at("/class").or(it.text_at("/classRef/name"))) {
            // A class may be in a namespace of its own.
            let anywhere = || self.objects.iter().find(|it| it.kind == Kind::Class && it.name == name);
            if let Some(class) = cluster.find(self.objects, Kind::Class, name).or_else(anywhere) {
                machines = self.of_class(class, Some(cluster));
            }
        }
        for owner in self.unused(&OWNERS) {
            if cluster_name(owner).is_some() && may_belong(owner, cluster) {
                machines.extend(self.of_owner(owner));
            }
        }
        self.layouts.push(Layout { cluster: Some(cluster), machines });
    }

    fn control_plane_of(&self, cluster: &Object) -> Option<&'a Object> {
        if let Some(reference) = cluster.tree.at("/spec/controlPlaneRef") {
            return cluster.follow(self.objects, reference);
        }
        // kustomize may add the reference.
        let is_only_cluster = self.objects.iter().filter(|it| it.kind == Kind::Cluster).count() == 1;
        let mut candidates = self.unused(&[Kind::ControlPlane]);
        candidates.retain(|it| may_belong(it, cluster) && (is_only_cluster || cluster_name(it).is_some()));
        match candidates[..] {
            [only] if cluster.tree.at("/spec/topology").is_none() => Some(only),
            _ => None,
        }
    }

    fn machines(&mut self, name: String, config: &'a Object, role: Role, version: Option<&'a Tree>) -> Machines<'a> {
        self.used.insert(ptr::from_ref(config));
        Machines { name, config, role, version, class: None }
    }

    /// What an object says by itself.
    fn alone(&mut self, config: &'a Object) -> Machines<'a> {
        let signs = ["/spec/clusterConfiguration", "/spec/initConfiguration", "/spec/joinConfiguration/controlPlane"];
        let is_control_plane = config.kind.is_control_plane() || signs.iter().any(|it| config.tree.at(it).is_some());
        let role = if is_control_plane { Role::ControlPlane } else { Role::Worker };
        self.machines(shown_name(config).to_owned(), config, role, config.tree.at("/spec/version"))
    }

    fn of_owner(&mut self, owner: &'a Object) -> Option<Machines<'a>> {
        self.used.insert(ptr::from_ref(owner));
        let spec = owner.tree.at(if owner.kind == Kind::Machine { "/spec" } else { "/spec/template/spec" })?;
        let config = owner.follow(self.objects, spec.at("/bootstrap/configRef")?)?;
        let labels = owner.tree.at("/metadata/labels");
        let is_control_plane =
            owner.kind == Kind::Machine && labels.is_some_and(|it| it.entry(CONTROL_PLANE_LABEL).is_some());
        let role = if is_control_plane { Role::ControlPlane } else { Role::Worker };
        Some(self.machines(shown_name(owner).to_owned(), config, role, spec.at("/version")))
    }

    fn of_class(&mut self, class: &'a Object, cluster: Option<&'a Object>) -> Vec<Machines<'a>> {
        self.used.insert(ptr::from_ref(class));
        let (prefix, topology) =
            (shown_name(cluster.unwrap_or(class)), cluster.and_then(|it| it.tree.at("/spec/topology")));
        let in_topology = |pointer: &str| topology.and_then(|topology| topology.at(pointer));
        // Each with its name, the holder of its reference, its class, and its entry in the topology.
        let mut wanted =
            vec![("control-plane", class.tree.at("/spec/controlPlane"), None, in_topology("/controlPlane"))];
        for (list, key) in [("machineDeployments", "machineDeploymentClass"), ("machinePools", "machinePoolClass")] {
            for workers in class.tree.items_at(&format!("/spec/workers/{list}")) {
                let Some(name) = workers.at("/class") else { continue };
                let holder = workers.at("/bootstrap").or(workers.at("/template/bootstrap"));
                let selected = name.text().map(|name| (key, name));
                let entries = in_topology(&format!("/workers/{list}")).map_or(&[][..], Tree::items);
                let count = wanted.len();
                for entry in entries.iter().filter(|entry| entry.text_at("/class") == name.text()) {
                    wanted.push((as_written(entry.at("/name").unwrap_or(name)), holder, selected, Some(entry)));
                }
                if wanted.len() == count {
                    wanted.push((as_written(name), holder, selected, None));
                }
            }
        }
        let mut all = Vec::new();
        for (name, holder, workers, entry) in wanted {
            let Some(reference) = holder.and_then(|it| it.at("/templateRef").or(it.at("/ref"))) else { continue };
            let Some(config) = class.follow(self.objects, reference) else { continue };
            let role = if workers.is_some() { Role::Worker } else { Role::ControlPlane };
            let machines = self.machines(format!("{prefix}-{name}"), config, role, in_topology("/version"));
            all.push(Machines { class: Some(Class { object: class, reference, workers, entry }), ..machines });
        }
        all
    }

    /// Machines that no Cluster here claims go with the file's one cluster, if they may be its.
    fn add_stray(&mut self, machines: Machines<'a>, is_of_the_one: bool) {
        match self.layouts.first_mut() {
            Some(layout) if is_of_the_one => layout.machines.push(machines),
            _ => self.layouts.push(Layout { cluster: None, machines: vec![machines] }),
        }
    }

    fn finish(mut self) -> Vec<Layout<'a>> {
        let mut names = HashSet::new();
        for layout in &mut self.layouts {
            layout.machines.sort_by_key(|machines| machines.role);
            let of_cluster = layout.machines.first().and_then(|first| first.version);
            for machines in &mut layout.machines {
                machines.version = machines.version.or(of_cluster);
                if !names.insert(machines.name.clone()) {
                    machines.name = format!("{}-{}", machines.name, names.len() + 1);
                    names.insert(machines.name.clone());
                }
            }
        }
        self.layouts
    }
}
