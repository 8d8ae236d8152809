//! Finding the facts that are nearest to a version.

use std::fmt;
use std::sync::OnceLock;

use super::record::{Line, Record, Table};
use super::{Component, Facts, Minor, Topic, Version};

/// What has a catalog of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    Component(Component),
    Kubeadm,
    /// No program, but the kinds of file that the components' flags name, and static pods.
    NamedFiles,
}

impl Program {
    /// The real programs. `secrecy` shows the values of their settings, which it must not do for a kubeconfig's.
    pub fn all() -> impl Iterator<Item = Self> {
        Component::ALL.into_iter().map(Self::Component).chain([Self::Kubeadm])
    }

    pub fn all_and_named_files() -> impl Iterator<Item = Self> {
        Self::all().chain([Self::NamedFiles])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Component(component) => component.name(),
            Self::Kubeadm => "kubeadm",
            Self::NamedFiles => "named-files",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all_and_named_files().find(|program| program.name() == name)
    }

    pub fn component(self) -> Option<Component> {
        match self {
            Self::Component(component) => Some(component),
            Self::Kubeadm | Self::NamedFiles => None,
        }
    }

    /// Every built-in fact, of whichever minor.
    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.embedded().table.lines()
    }

    /// Likewise, with the minors that each holds for.
    pub(super) fn records(self) -> &'static [Record] {
        let shelf = self.embedded();
        shelf.records.get_or_init(|| shelf.table.records(None).expect("a test builds every embedded minor"))
    }

    fn embedded_text(self) -> &'static str {
        match self {
            Self::Component(Component::ApiServer) => include_str!("data/kube-apiserver.tsv"),
            Self::Component(Component::ControllerManager) => include_str!("data/kube-controller-manager.tsv"),
            Self::Component(Component::Scheduler) => include_str!("data/kube-scheduler.tsv"),
            Self::Component(Component::Etcd) => include_str!("data/etcd.tsv"),
            Self::Component(Component::Kubelet) => include_str!("data/kubelet.tsv"),
            Self::Component(Component::Proxy) => include_str!("data/kube-proxy.tsv"),
            Self::Kubeadm => include_str!("data/kubeadm.tsv"),
            Self::NamedFiles => include_str!("data/named-files.tsv"),
        }
    }

    pub(super) fn embedded(self) -> &'static Shelf {
        const PROGRAMS: usize = Component::ALL.len() + 2;
        static SHELVES: [OnceLock<Shelf>; PROGRAMS] = [const { OnceLock::new() }; PROGRAMS];
        let index = match self {
            Self::Component(component) => component as usize,
            Self::Kubeadm => PROGRAMS - 2,
            Self::NamedFiles => PROGRAMS - 1,
        };
        SHELVES[index].get_or_init(|| {
            let table = Table::parse(self.embedded_text()).expect("a test parses the embedded catalog");
            let facts = table.minors().map(|minor| (minor, OnceLock::new())).collect();
            Shelf { table, records: OnceLock::new(), facts }
        })
    }
}

impl From<Component> for Program {
    fn from(component: Component) -> Self {
        Self::Component(component)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One program's embedded facts. Each minor is built when it is first asked for.
pub(super) struct Shelf {
    pub table: Table,
    records: OnceLock<Vec<Record>>,
    facts: Vec<(Minor, OnceLock<Facts>)>,
}

/// The embedded catalog, and whatever was learned from other binaries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Catalogs {
    learned: &'static [Facts],
}

impl Catalogs {
    /// The oldest Kubernetes that has facts of its own.
    pub const OLDEST: Minor = Minor(1, 18);

    pub const fn embedded() -> Self {
        Self { learned: &[] }
    }

    /// Learned facts win over embedded ones of the same minor. They live as long as the process.
    pub fn with_learned(learned: Vec<Facts>) -> Self {
        Self { learned: learned.leak() }
    }

    /// The nearest facts. `version` is the component's own, which for etcd is not that of Kubernetes.
    pub fn component(self, component: Component, version: Version) -> &'static Facts {
        self.program(component.into(), version)
    }

    /// kubeadm's own feature gates, and the schemas of its kinds.
    pub fn kubeadm(self, version: Version) -> &'static Facts {
        self.program(Program::Kubeadm, version)
    }

    /// The schemas of the files that flags name and of a static pod, in each API version that is accepted.
    pub fn named_files(self, kubernetes: Version) -> &'static Facts {
        self.program(Program::NamedFiles, kubernetes)
    }

    pub fn program(self, program: Program, version: Version) -> &'static Facts {
        let shelf = program.embedded();
        let wanted = version.series();
        let (minor, cell) = shelf.facts.iter().rfind(|(minor, _)| *minor <= wanted).unwrap_or(&shelf.facts[0]);
        let nearer = |facts: &&Facts| facts.program == program && (wanted.min(*minor)..=wanted).contains(&facts.minor);
        self.learned.iter().filter(nearer).max_by_key(|facts| facts.minor).unwrap_or_else(|| {
            cell.get_or_init(|| Facts::of(&shelf.table, *minor).expect("a test builds every embedded minor"))
        })
    }

    /// The minors that have facts of their own, oldest first.
    pub fn minors(self, program: Program) -> Vec<Minor> {
        let learned = self.learned.iter().filter(|facts| facts.program == program).map(|facts| facts.minor);
        let mut minors: Vec<Minor> = program.embedded().table.minors().chain(learned).collect();
        minors.sort();
        minors.dedup();
        minors
    }

    /// The last of the `minors`.
    pub fn newest(self, program: Program) -> Minor {
        self.minors(program).pop().unwrap_or(Self::OLDEST)
    }

    /// The facts of each of the `minors`.
    pub fn every_minor(self, program: Program) -> impl DoubleEndedIterator<Item = &'static Facts> {
        self.minors(program).into_iter().map(move |minor| self.program(program, minor.first_release()))
    }

    /// The components that know a name in this Kubernetes version. etcd counts if any version of it does.
    pub fn components_with(self, topic: Topic, name: &str, kubernetes: Version) -> Vec<Component> {
        let knows = |&component: &Component| {
            let versions = match component {
                Component::Etcd => self.minors(component.into()).into_iter().map(Minor::first_release).collect(),
                _ => vec![kubernetes],
            };
            versions.into_iter().any(|version| self.component(component, version).knows(topic, name))
        };
        Component::ALL.into_iter().filter(knows).collect()
    }
}
