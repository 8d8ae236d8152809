//! Sorts the nodes into those that are alike, and resolves each sort with the patches that reach it.

use std::collections::HashMap;

use super::generate::{self, Generator, INIT, OLD_API_VERSIONS, V1BETA4};
use super::mounts::Mounts;
use super::patches::{self, Patch, Replaced};
use super::unmatched;
use crate::catalog::{Component, Minor, Version};
use crate::finding::Finding;
use crate::inputs::Given;
use crate::inputs::kubeadm::release_of;
use crate::inputs::wrapper::{Budget, Node, Outcome, Release, as_written, key_origin, resettle};
use crate::model::Role;
use crate::source::{Layer, Tree};

/// The oldest that an image with no version in its tag is taken to have.
const OLDEST_MINOR: u32 = 19;
/// That of the image which kind 0.32 takes where a node names none.
const DEFAULT_VERSION: Version = Version::new(1, 36, 1);

pub struct Cluster<'a> {
    config: &'a Tree,
    given: &'a Given<'a>,
    budget: &'a Budget,
    endpoint: String,
    patches: Vec<Patch>,
    /// The first is the node that runs `kubeadm init`. The other control-plane nodes follow.
    sorts: Vec<Sort>,
}

/// Nodes that are written alike.
struct Sort {
    names: Vec<String>,
    role: Role,
    node: Tree,
    version: Option<Version>,
    patches: Vec<Patch>,
}

impl<'a> Cluster<'a> {
    pub fn read(config: &'a Tree, given: &'a Given<'a>, budget: &'a Budget, findings: &mut Vec<Finding>) -> Self {
        let written = config.at("/name").filter(|name| name.text() != Some(""));
        let (name, shown) =
            written.map_or(("kind", "kind"), |name| (name.text().unwrap_or_default(), as_written(name)));
        let role_of = |node: &Tree| match node.text_at("/role") {
            None | Some("" | "control-plane") => Role::ControlPlane,
            Some(_) => Role::Worker,
        };
        let default = Tree::map(Vec::new(), config.origin.clone());
        let mut nodes: Vec<(Role, &Tree)> = config.items_at("/nodes").iter().map(|it| (role_of(it), it)).collect();
        if nodes.iter().all(|(role, _)| *role == Role::Worker) {
            nodes.push((Role::ControlPlane, &default));
        }
        nodes.sort_by_key(|(role, _)| *role);
        let control_planes = nodes.partition_point(|(role, _)| *role == Role::ControlPlane);

        let (mut sorts, mut index_of) = (Vec::<Sort>::new(), HashMap::new());
        for (position, (role, node)) in nodes.into_iter().enumerate() {
            let index = *index_of.entry((position == 0, node.to_json().to_string())).or_insert(sorts.len());
            if index == sorts.len() {
                let node = node.clone().in_layer(Layer::Node);
                let (version, patches) = (image_version(&node), patches::read(&node, Layer::Node, findings));
                sorts.push(Sort { names: Vec::new(), role, node, version, patches });
            }
            let (word, number) = match role {
                Role::ControlPlane => ("control-plane", position + 1),
                Role::Worker => ("worker", position + 1 - control_planes),
            };
            let number = if number == 1 { String::new() } else { number.to_string() };
            sorts[index].names.push(format!("{shown}-{word}{number}"));
        }
        let host = if control_planes > 1 { "external-load-balancer" } else { "control-plane" };
        let (endpoint, patches) = (format!("{name}-{host}:6443"), patches::read(config, Layer::Cluster, findings));
        let of_nodes: Vec<&[Patch]> = sorts.iter().map(|sort| &sort.patches[..]).collect();
        findings.extend(unmatched::by_node(&patches, &of_nodes, generate::has_proxy(config)));
        Self { config, given, budget, endpoint, patches, sorts }
    }

    fn all_patches(&self) -> impl Iterator<Item = &Patch> {
        self.patches.iter().chain(self.sorts.iter().flat_map(|sort| &sort.patches))
    }

    /// kind's default, unless the patches are written only for an older API version.
    fn likeliest_version(&self) -> Version {
        let pinned: Vec<&str> = self.all_patches().filter_map(|it| Some(it.api_version.as_ref()?.0.as_str())).collect();
        let old = OLD_API_VERSIONS.iter().rfind(|(name, _)| pinned.contains(name) && !pinned.contains(&V1BETA4));
        old.map_or(DEFAULT_VERSION, |(_, last)| release_of(Minor(1, *last), self.given.catalogs))
    }

    /// One for each version that an image names, and one for the nodes whose image names none.
    pub fn releases(&self) -> Vec<Release> {
        let guess = Some(self.likeliest_version());
        let mut releases: Vec<Release> = Vec::new();
        for sort in &self.sorts {
            if releases.iter().all(|release| release.written != sort.version) && self.budget.allows_group() {
                let origin = key_origin(&sort.node, "/image").clone();
                releases.push(Release { written: sort.version, origin, setting: "image", oldest: OLDEST_MINOR, guess });
            }
        }
        releases
    }

    /// The nodes of one release, as if they ran this version.
    pub fn resolve(&self, release: &Release, version: Version) -> Outcome {
        let mut outcome = Outcome::new(self.given.catalogs, version, super::conventions());
        let generator = Generator { config: self.config, version, endpoint: &self.endpoint };
        let first = &self.sorts[0];
        let (mut of_first, mut of_first_found) = (generator.first(&first.node), Vec::new());
        let mut replaced_in_first = self.patch(&mut of_first, first, version, &mut of_first_found);
        if first.version == release.written {
            outcome.findings.extend(of_first_found);
            self.add(&mut outcome, first, of_first.clone(), Vec::new(), &replaced_in_first);
        }
        of_first.retain(|document| document.text_at("/kind") != Some(INIT));
        replaced_in_first.args.retain(|(component, _)| *component != Component::Kubelet);

        let sorts = || self.sorts.iter().filter(|sort| sort.version == release.written);
        for sort in sorts().filter(|sort| !std::ptr::eq(*sort, first) && self.budget.allows_group()) {
            let mut documents = vec![generator.join(&sort.node, sort.role)];
            let mut replaced = replaced_in_first.clone();
            replaced.args.extend(self.patch(&mut documents, sort, version, &mut outcome.findings).args);
            self.add(&mut outcome, sort, documents, of_first.clone(), &replaced);
        }
        let own: Vec<&Patch> = self.patches.iter().chain(sorts().flat_map(|sort| &sort.patches)).collect();
        let is_guess = release.written.or(self.given.options.kubernetes).is_none() && release.guess == Some(version);
        outcome.findings.extend(unmatched::by_version(&own, version, is_guess));
        outcome.unread.extend(own.iter().filter(|patch| !patch.fits(version)).filter_map(|patch| patch.place.clone()));
        outcome
    }

    fn patch(&self, documents: &mut [Tree], sort: &Sort, version: Version, findings: &mut Vec<Finding>) -> Replaced {
        let mut replaced = Replaced::default();
        for patch in self.patches.iter().chain(&sort.patches).filter(|patch| patch.fits(version)) {
            if let Some(document) = documents.iter_mut().find(|document| document.text_at("/kind") == Some(patch.kind))
                && self.budget.allows(patch.cost(document))
            {
                patch.apply(document, &mut replaced, findings);
            }
        }
        replaced
    }

    fn add(&self, outcome: &mut Outcome, sort: &Sort, documents: Vec<Tree>, inherited: Vec<Tree>, replaced: &Replaced) {
        let supply = Mounts { node: &sort.node, given: self.given };
        let index = outcome.resolved.groups.len();
        outcome.add(
            self.given,
            Node { names: sort.names.clone(), role: sort.role, documents, inherited, supply: &supply },
        );
        let Some(group) = outcome.resolved.groups.get_mut(index) else { return };
        if !generate::has_proxy(self.config) {
            group.components.remove(&Component::Proxy);
        }
        for component in Component::ALL {
            let (args, fields) = (of_component(&replaced.args, component), of_component(&replaced.fields, component));
            if !args.is_empty() || !fields.is_empty() {
                resettle(group, component, self.given.catalogs, |launch| {
                    launch.dropped_args.extend(args);
                    launch.dropped_config.splice(..0, fields);
                });
            }
        }
    }
}

fn of_component<T: Clone>(all: &[(Component, T)], component: Component) -> Vec<T> {
    all.iter().filter(|(of, _)| *of == component).map(|(_, it)| it.clone()).collect()
}

/// Another project's image may have a version of its own in its tag.
fn image_version(node: &Tree) -> Option<Version> {
    let (name, tag) = node.text_at("/image")?.split('@').next()?.rsplit_once(':')?;
    let version = tag.parse::<Version>().ok().filter(|version| version.major == 1 && tag.matches('.').count() >= 2)?;
    Some(version).filter(|version| name.ends_with("kindest/node") || version.minor >= OLDEST_MINOR)
}
