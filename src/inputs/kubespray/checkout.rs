//! The parts of a Kubespray checkout that decide what the components are started with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::codes::NO_CHECKOUT;
use super::definitions::{EXTENSIONS, Loader, Vars};
use super::inventory::Aliases;
use super::jinja::TemplateText;
use super::tasks::{self, Task};
use crate::finding::Finding;
use crate::source::{Files, Layer, Origin, Source, Tree};

const CONTROL_PLANE_ROLE: &str = "kubernetes/control-plane";
const NODE_ROLE: &str = "kubernetes/node";
/// Its name changed in v2.28.
const DEFAULTS_ROLES: [&str; 2] = ["kubespray_defaults", "kubespray-defaults"];

/// The plays of `cluster.yml` that matter here, in order. Each sees the defaults of its own roles only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Play {
    Prepare,
    Node,
    ControlPlane,
}

/// The variables that the roles of a play bring.
#[derive(Default)]
pub struct Roles {
    /// Weaker than the inventory.
    pub defaults: Vars,
    /// Stronger than the inventory.
    pub vars: Vars,
}

pub struct Checkout {
    pub path: PathBuf,
    roles: [Roles; 3],
    /// The `set_fact` tasks that run before the templates are written, in order.
    pub facts: Vec<(Play, Task)>,
    /// The names under which those tasks' neighbours keep what they found on the node.
    pub registered: HashSet<String>,
    /// What the node role loads on some distributions, over the inventory.
    pub distribution_vars: Vars,
    /// Kubespray's own checks of the inventory.
    pub assertions: Vec<Task>,
    pub group_aliases: Aliases,
    /// Whether `ansible.cfg` has dictionaries merged, not replaced.
    pub merges_dictionaries: bool,
    /// One for each kubeadm API version, oldest first.
    pub kubeadm: Vec<(String, TemplateText)>,
    pub scheduler: TemplateText,
    pub kubelet_config: TemplateText,
    pub kubelet_env: TemplateText,
}

fn is_checkout(path: &Path, files: &dyn Files) -> bool {
    files.is_folder(&path.join("roles").join(CONTROL_PLANE_ROLE))
}

/// The checkout that a folder is in.
pub fn enclosing(folder: &Path, files: &dyn Files) -> Option<PathBuf> {
    const MAX_STEPS_UP: usize = 8;
    let above_current = (1..=MAX_STEPS_UP).map(|steps| folder.join("../".repeat(steps)));
    folder.ancestors().map(Path::to_owned).chain(above_current).find(|path| is_checkout(path, files))
}

impl Checkout {
    pub fn read(path: &Path, loader: &mut Loader) -> Result<Self, Box<Finding>> {
        let mut reader = RoleReader { roles: path.join("roles"), loader };
        let unfit = |lack: String| {
            let finding = NO_CHECKOUT
                .error(&Origin::of_path(path), format!("this is not a Kubespray checkout: it has no {lack}"));
            Box::new(finding.help("give `--kubespray` the folder that holds `cluster.yml` and `roles`, v2.27 or later"))
        };
        let mut templates = |role, prefix| {
            let found = reader.templates(role, prefix);
            if found.is_empty() { Err(unfit(format!("`roles/{role}/templates/{prefix}*.j2`"))) } else { Ok(found) }
        };
        let kubeadm = templates(CONTROL_PLANE_ROLE, "kubeadm-config.")?;
        let mut newest = |role, prefix| templates(role, prefix).map(|mut found| found.remove(found.len() - 1).1);
        let scheduler = newest(CONTROL_PLANE_ROLE, "kubescheduler-config.")?;
        let (kubelet_config, kubelet_env) = (newest(NODE_ROLE, "kubelet-config.")?, newest(NODE_ROLE, "kubelet.env.")?);
        let defaults_role = DEFAULTS_ROLES.into_iter().find(|role| reader.find(role, "defaults/main").is_some());
        let defaults_role = defaults_role.ok_or_else(|| unfit(format!("`roles/{}`", DEFAULTS_ROLES[0])))?;
        let tasks = reader.tasks_before_templates(defaults_role);
        let checks = [("validate_inventory", "tasks/main"), ("kubernetes/preinstall", "tasks/0040-verify-settings")];
        let checks = checks.iter().map(|(role, file)| reader.tasks(role, file)).find(|tasks| !tasks.is_empty());
        Ok(Self {
            path: path.to_owned(),
            roles: reader.plays(defaults_role),
            registered: tasks.iter().filter_map(|(_, task)| task.register.clone()).collect(),
            facts: tasks.into_iter().filter(|(_, task)| task.module("set_fact").is_some()).collect(),
            distribution_vars: reader.distribution_vars(),
            assertions: checks.into_iter().flatten().filter(|task| task.module("assert").is_some()).collect(),
            group_aliases: reader.group_aliases(),
            merges_dictionaries: merges_dictionaries(&path.join("ansible.cfg"), reader.loader.files),
            kubeadm,
            scheduler,
            kubelet_config,
            kubelet_env,
        })
    }

    pub fn roles(&self, play: Play) -> &Roles {
        &self.roles[play as usize]
    }

    /// Those of the role's main file, and of the files that it brings in itself.
    pub fn control_plane_tasks(&self, loader: &mut Loader) -> Vec<Task> {
        let mut reader = RoleReader { roles: self.path.join("roles"), loader };
        let mut all = Vec::new();
        for task in reader.tasks(CONTROL_PLANE_ROLE, "tasks/main") {
            match task.included_file() {
                Some(file) => {
                    all.extend(tasks::below(&reader.yaml(CONTROL_PLANE_ROLE, &format!("tasks/{file}")), &task))
                }
                None => all.push(task),
            }
        }
        all
    }

    pub fn control_plane_template(&self, name: &str, loader: &mut Loader) -> Option<Arc<Source>> {
        let path = self.path.join("roles").join(CONTROL_PLANE_ROLE).join("templates").join(name);
        if loader.files.exists(&path) { loader.source(&path) } else { None }
    }
}

fn merges_dictionaries(config: &Path, files: &dyn Files) -> bool {
    let text = files.read(config).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().any(|line| line.replace(' ', "") == "hash_behaviour=merge")
}

struct RoleReader<'a, 'b> {
    roles: PathBuf,
    loader: &'a mut Loader<'b>,
}

impl RoleReader<'_, '_> {
    fn find(&self, role: &str, stem: &str) -> Option<PathBuf> {
        let paths = EXTENSIONS.map(|extension| self.roles.join(role).join(format!("{stem}{extension}")));
        paths.into_iter().find(|path| self.loader.files.exists(path))
    }

    fn yaml(&mut self, role: &str, stem: &str) -> Tree {
        self.find(role, stem).and_then(|path| self.loader.yaml(&path, Layer::Kubespray)).unwrap_or_default()
    }

    fn tasks(&mut self, role: &str, stem: &str) -> Vec<Task> {
        tasks::flatten(&self.yaml(role, stem))
    }

    fn templates(&mut self, role: &str, prefix: &str) -> Vec<(String, TemplateText)> {
        let folder = self.roles.join(role).join("templates");
        let names = self.loader.files.list(&folder).unwrap_or_default().into_iter();
        let names = names.filter(|name| name.starts_with(prefix) && name.ends_with(".j2"));
        names
            .filter_map(|name| self.loader.source(&folder.join(&name)).map(|file| (name, TemplateText::new(file))))
            .collect()
    }

    fn plays(&mut self, defaults_role: &str) -> [Roles; 3] {
        let mut common = Roles::default();
        self.add_role(&mut common, defaults_role, &mut Vec::new());
        let mut with = |role| {
            let mut roles = Roles { defaults: common.defaults.clone(), vars: common.vars.clone() };
            self.add_role(&mut roles, role, &mut vec![defaults_role.to_owned()]);
            roles
        };
        let (node, control_plane) = (with(NODE_ROLE), with(CONTROL_PLANE_ROLE));
        [common, node, control_plane]
    }

    /// Adds a role's variables, over those of the roles that it depends on.
    fn add_role(&mut self, roles: &mut Roles, role: &str, seen: &mut Vec<String>) {
        if seen.iter().any(|name| name == role) {
            return;
        }
        seen.push(role.to_owned());
        let meta = self.yaml(role, "meta/main");
        for dependency in meta.items_at("/dependencies") {
            if let Some(name) = dependency.text().or(dependency.text_at("/role")) {
                self.add_role(roles, name, seen);
            }
        }
        for (stem, vars) in [("defaults/main", &mut roles.defaults), ("vars/main", &mut roles.vars)] {
            if let Some(path) = self.find(role, stem) {
                vars.append(&self.loader.vars(&path, Layer::Kubespray));
            }
        }
    }

    fn tasks_before_templates(&mut self, defaults_role: &str) -> Vec<(Play, Task)> {
        let files = [
            (Play::Prepare, defaults_role, "tasks/main"),
            (Play::Prepare, "network_facts", "tasks/main"),
            (Play::Prepare, "kubernetes/preinstall", "tasks/0020-set_facts"),
            (Play::Node, NODE_ROLE, "tasks/facts"),
            (Play::ControlPlane, CONTROL_PLANE_ROLE, "tasks/kubeadm-setup"),
        ];
        let writes_config = |task: &Task| {
            task.module("template")
                .and_then(|template| template.text_at("/src"))
                .is_some_and(|src| src.starts_with("kubeadm-config"))
        };
        let tasks = files
            .into_iter()
            .flat_map(|(play, role, stem)| self.tasks(role, stem).into_iter().map(move |task| (play, task)));
        tasks.take_while(|(_, task)| !writes_config(task)).collect()
    }

    fn distribution_vars(&mut self) -> Vars {
        let folder = self.roles.join(NODE_ROLE).join("vars");
        let mut vars = Vars::default();
        for name in self.loader.files.list(&folder).unwrap_or_default().iter().filter(|name| !name.starts_with("main"))
        {
            vars.append(&self.loader.vars(&folder.join(name), Layer::Kubespray));
        }
        vars
    }

    fn group_aliases(&mut self) -> Aliases {
        let mut tasks = self.tasks("dynamic_groups", "tasks/main");
        tasks.extend(self.tasks("../playbooks", "boilerplate"));
        let found = tasks.iter().find_map(|task| Some((task, task.vars.named("group_mappings").last()?)));
        let Some((task, mappings)) = found else { return Aliases::default() };
        let names = |list: &Tree| list.items().iter().filter_map(Tree::text).map(str::to_owned).collect();
        let key = task.module("group_by").and_then(|arguments| arguments.text_at("/key")).unwrap_or_default();
        Aliases {
            groups: mappings.value.entries().iter().map(|entry| (entry.key.clone(), names(&entry.value))).collect(),
            otherwise: key.split('\'').nth(1).map(str::to_owned),
        }
    }
}
