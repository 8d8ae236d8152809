//! One of the engine's flag maps as it is built up, with all that lost on the way.

use std::collections::BTreeMap;

use super::engine::Run;
use crate::kubeadm::{Arg, Launch};
use crate::source::{Layer, Origin, unknown};

pub const GATES: &str = "feature-gates";
/// What the engine writes for each master's own address.
pub const NODE_ADDRESS: &str = "<advertiseAddr>";
/// How the engine writes an empty value for PowerShell.
pub const WINDOWS_EMPTY: &str = "\"\"\"\"";

#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// One argument for each name, but one for each gate once the engine has taken the gates apart.
    standing: BTreeMap<String, Vec<Arg>>,
    /// Weakest first.
    pub lost: Vec<Loss>,
}

#[derive(Clone, Debug)]
pub struct Loss {
    pub arg: Arg,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// It lost as anyone would expect, or is reported elsewhere.
    Beaten,
    /// A static value took its place. The text says how to get one's way, if there is one.
    Replaced(Arg, Option<&'static str>),
    /// The text says when or why.
    Deleted(String),
}

pub fn default_origin() -> Origin {
    Origin::of(Layer::Engine).via("default")
}

pub fn static_origin() -> Origin {
    Origin::of(Layer::Engine).via("static")
}

/// The name of the gate in `Name=value`.
pub fn gate_name(arg: &Arg) -> &str {
    arg.text().split('=').next().unwrap_or_default()
}

impl Flags {
    pub fn get(&self, name: &str) -> Option<&Arg> {
        self.standing.get(name)?.last()
    }

    pub fn args(&self) -> impl Iterator<Item = &Arg> {
        self.standing.values().flatten()
    }

    /// Sets each flag that has no value yet.
    pub fn defaults(&mut self, flags: &[(&str, &str)]) {
        for (name, value) in flags {
            self.standing.entry((*name).to_owned()).or_insert_with(|| vec![Arg::new(*name, *value, default_origin())]);
        }
    }

    /// Lays written flags over what is there.
    pub fn overlay(&mut self, written: impl IntoIterator<Item = Arg>) {
        written.into_iter().for_each(|arg| self.put(arg, |_| Cause::Beaten));
    }

    /// Notes values that were written for these flags, and that the engine never reads.
    pub fn ignore(&mut self, written: impl IntoIterator<Item = Arg>) {
        self.lost.splice(..0, written.into_iter().map(|arg| Loss { arg, cause: Cause::Beaten }));
    }

    pub fn fix(&mut self, flags: &[(&str, &str)]) {
        flags.iter().for_each(|(name, value)| self.fix_to(Arg::new(*name, *value, static_origin()), None));
    }

    /// Like `fix`, for flags that the model can steer in another way.
    pub fn fix_unless(&mut self, way_out: &'static str, flags: &[(&str, &str)]) {
        flags.iter().for_each(|(name, value)| self.fix_to(Arg::new(*name, *value, static_origin()), Some(way_out)));
    }

    pub fn fix_to(&mut self, arg: Arg, way_out: Option<&'static str>) {
        if self.get(&arg.name).is_some_and(|old| old.value == arg.value && old.origin == arg.origin) {
            return;
        }
        let winner = arg.clone();
        self.put(
            arg,
            |old| if old.value == winner.value { Cause::Beaten } else { Cause::Replaced(winner.clone(), way_out) },
        );
    }

    fn put(&mut self, arg: Arg, cause: impl Fn(&Arg) -> Cause) {
        let old = self.standing.insert(arg.name.clone(), vec![arg]).unwrap_or_default();
        self.lost.extend(old.into_iter().map(|arg| Loss { cause: cause(&arg), arg }));
    }

    /// The engine's own values go without a trace.
    pub fn delete(&mut self, names: &[&str], when: &str) {
        let old = names.iter().filter_map(|name| self.standing.remove(*name)).flatten();
        self.lost.extend(old.map(|arg| Loss { arg, cause: Cause::Deleted(when.to_owned()) }));
        self.lost.retain(|loss| loss.arg.origin.is_written() || !names.contains(&loss.arg.name.as_str()));
    }

    /// Adds to a comma-separated list that does not yet hold `mark`.
    pub fn append(&mut self, name: &str, item: &str, mark: &str) {
        match self.standing.get_mut(name).and_then(|args| args.last_mut()) {
            Some(arg) if arg.text().contains(mark) => {}
            Some(arg) => arg.value = Some(format!("{},{item}", arg.text())),
            None => self.fix(&[(name, item)]),
        }
    }

    /// Takes the gate string apart and adds the engine's gates, as the engine does. aks-engine keeps the first
    /// value that it sees for a gate, and acs-engine the last.
    fn merge_gates(&mut self, own: &[&str], first_wins: bool) {
        let origin = if first_wins { default_origin() } else { static_origin() };
        let own = own.iter().map(|gate| Arg::new(GATES, *gate, origin.clone()));
        let mut gates: BTreeMap<String, Arg> = BTreeMap::new();
        for gate in self.standing.remove(GATES).iter().flatten().flat_map(split_gates).chain(own) {
            if gate.text().matches('=').count() != 1 {
                self.lost.push(Loss { arg: gate, cause: Cause::Deleted("as it is not `Name=value`".to_owned()) });
                continue;
            }
            let name = gate_name(&gate).to_owned();
            let Some(earlier) = gates.remove(&name) else {
                gates.insert(name, gate);
                continue;
            };
            let (winner, loser) = if first_wins { (earlier, gate) } else { (gate, earlier) };
            let way_out = winner.origin.is_written().then_some("name the gate once");
            let cause =
                if winner.value == loser.value { Cause::Beaten } else { Cause::Replaced(winner.clone(), way_out) };
            self.lost.push(Loss { arg: loser, cause });
            gates.insert(name, winner);
        }
        self.standing.insert(GATES.to_owned(), gates.into_values().collect());
    }

    fn delete_gate(&mut self, name: &str, when: &str) {
        let gates =
            self.standing.get_mut(GATES).into_iter().flat_map(|gates| gates.extract_if(.., |it| gate_name(it) == name));
        self.lost.extend(gates.map(|arg| Loss { arg, cause: Cause::Deleted(when.to_owned()) }));
    }

    /// `before` is what stands on the command line ahead of the map.
    pub fn launch(&self, before: Vec<Arg>) -> Launch {
        let as_received = |arg: &Arg| {
            let value = match arg.text() {
                NODE_ADDRESS => unknown::mark("the node's address"),
                WINDOWS_EMPTY => String::new(),
                text => text.to_owned(),
            };
            Arg::new(&arg.name, value, arg.origin.clone())
        };
        Launch {
            args: before.into_iter().chain(self.args().map(as_received)).collect(),
            dropped_args: self.lost.iter().map(|loss| as_received(&loss.arg)).collect(),
            ..Launch::default()
        }
    }
}

/// One argument for each gate in a string of them.
pub fn split_gates(arg: &Arg) -> impl Iterator<Item = Arg> {
    let gates = arg.text().split(',').map(|gate| gate.trim_matches(' ')).filter(|gate| !gate.is_empty());
    gates.map(|gate| Arg::new(GATES, gate, arg.origin.clone()))
}

impl Run<'_> {
    /// Adds each of the engine's gates whose condition holds.
    pub fn merge_gates(&self, flags: &mut Flags, own: &[(&str, bool)]) {
        let own: Vec<&str> = own.iter().filter(|(_, holds)| *holds).map(|(gate, _)| *gate).collect();
        flags.merge_gates(&own, self.is_aks());
        if self.since(22) {
            flags.delete_gate("VolumeSnapshotDataSource", "from Kubernetes 1.22");
        }
    }
}
