//! An inventory's variables, and what is remembered of their values across hosts.

mod evaluate;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use super::checkout::{Checkout, Play};
use super::definitions::Vars;
use super::inventory::{ALL, Inventory};
use super::jinja::{Budget, Misreading, Outcome, Val};
use super::tasks::Task;

/// Steps of template evaluation for an inventory, and more for each host.
const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_HOST: usize = 20_000;

/// Why a masked variable is unknown.
pub const DIFFERS_BY_NODE: &str = "it differs by node";

/// Whose value a remembered one is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Host(usize),
    /// Every host with the same groups.
    Peers(usize),
}

type Memo = HashMap<(Owner, Option<Play>), HashMap<String, Outcome>>;

pub struct Variables<'a> {
    pub inventory: &'a Inventory,
    pub checkout: &'a Checkout,
    pub extra: &'a Vars,
    /// The distinct lists of groups, and for each host the index of its own.
    group_lists: Vec<Vec<usize>>,
    peers: Vec<usize>,
    /// The names that any host sets for itself.
    personal_names: HashSet<&'a str>,
    /// Whether the evaluation under way has read something that differs between peers.
    personal: Cell<bool>,
    memo: RefCell<Memo>,
    groups: OnceCell<Val>,
    /// The variables being evaluated, each with the number of facts that were set before it.
    open: RefCell<Vec<(usize, String, usize)>>,
    /// The names that templates have asked for.
    pub read: RefCell<HashSet<String>>,
    /// The user's text that a template took for something else.
    pub misread: RefCell<Vec<(Val, Misreading)>>,
    pub budget: Budget,
    /// By host, what stands in for the IPv4 address that Ansible would find on it.
    pub assumed_addresses: HashMap<usize, String>,
}

/// What one host sees in one play.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub variables: &'a Variables<'a>,
    pub host: usize,
    /// Absent for `hostvars`, which holds no role's variables.
    play: Option<Play>,
    task: Option<&'a Task>,
    /// Whether the text being evaluated is the user's.
    by_user: bool,
    /// Variables to leave unknown if they differ between peers.
    masked: &'a [&'a str],
}

impl<'a> Variables<'a> {
    pub fn new(inventory: &'a Inventory, checkout: &'a Checkout, extra: &'a Vars) -> Self {
        let (mut group_lists, mut known) = (Vec::new(), HashMap::new());
        let peers = (0..inventory.hosts.len()).map(|host| {
            *known.entry(inventory.groups_of(host)).or_insert_with_key(|groups: &Vec<usize>| {
                group_lists.push(groups.clone());
                group_lists.len() - 1
            })
        });
        let of_hosts =
            inventory.hosts.iter().flat_map(|host| host.vars.all()).map(|definition| definition.name.as_str());
        Self {
            inventory,
            checkout,
            extra,
            peers: peers.collect(),
            group_lists,
            personal_names: of_hosts.chain(["inventory_hostname", "inventory_hostname_short"]).collect(),
            personal: Cell::default(),
            memo: RefCell::default(),
            groups: OnceCell::new(),
            open: RefCell::default(),
            read: RefCell::default(),
            misread: RefCell::default(),
            assumed_addresses: HashMap::new(),
            budget: Budget::new(BASE_STEPS + STEPS_PER_HOST * inventory.hosts.len()),
        }
    }

    pub fn view(&'a self, host: usize, play: Play) -> View<'a> {
        View { variables: self, host, play: Some(play), task: None, by_user: false, masked: &[] }
    }

    /// A number that hosts with the same groups share.
    pub fn peers_of(&self, host: usize) -> usize {
        self.peers[host]
    }

    /// A result, and whether it would be the same for each of the host's peers.
    pub fn shared<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let outer = self.personal.replace(false);
        (work(), !self.personal.replace(outer))
    }

    /// A host's groups, weakest first.
    pub fn groups_of(&self, host: usize) -> &[usize] {
        &self.group_lists[self.peers[host]]
    }

    pub fn is_in(&self, host: usize, group: &str) -> bool {
        self.inventory.group_named(group).is_some_and(|group| self.groups_of(host).contains(&group))
    }

    /// The inventory's variables for a host, weakest first. Any `group_vars` file beats any group in the hosts file.
    /// Those beside the playbooks beat those beside the inventory, first for `all` and then for the other groups.
    pub fn levels(&self, host: usize) -> impl Iterator<Item = &'a Vars> + '_ {
        let inventory = self.inventory;
        let others = self.groups_of(host).iter().filter(|&&group| group != ALL);
        let (all, others) = (&inventory.groups[ALL], others.map(move |&group| &inventory.groups[group]));
        std::iter::once(&all.inline_vars)
            .chain(others.clone().map(|group| &group.inline_vars))
            .chain([&all.file_vars, &all.playbook_vars])
            .chain(others.clone().map(|group| &group.file_vars))
            .chain(others.map(|group| &group.playbook_vars))
            .chain([&inventory.hosts[host].vars])
    }

    fn all_groups(&self) -> Val {
        let hosts = |group| {
            Val::list(
                self.inventory.hosts_of(group).iter().map(|&host| self.inventory.hosts[host].name.as_str().into()),
            )
        };
        let groups = self.inventory.groups.iter().enumerate();
        self.groups
            .get_or_init(|| Val::map(groups.map(|(index, group)| (group.name.as_str().into(), hosts(index)))))
            .clone()
    }
}
