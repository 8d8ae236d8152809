//! Gives a variable its value for a host, on demand and by Ansible's precedence.

use std::rc::Rc;

use super::{DIFFERS_BY_NODE, Owner, View};
use crate::inputs::kubespray::checkout::Play;
use crate::inputs::kubespray::definitions::Definition;
use crate::inputs::kubespray::inventory::ALL;
use crate::inputs::kubespray::jinja::{
    self, Budget, Data, Fault, FaultKind, Misreading, Outcome, Scope, Trace, Val, is_written,
};
use crate::inputs::kubespray::tasks::Task;
use crate::source::{Entry, Origin, Tree, Value};

/// A variable with one of these endings is never evaluated, so its value cannot reach any output.
const SECRET_ENDINGS: [&str; 10] = [
    "_token",
    "password",
    "_passwd",
    "_pass",
    "_pwd",
    "_pw",
    "_secret",
    "_secret_key",
    "certificate_key",
    "_private_key",
];

impl<'a> View<'a> {
    pub fn in_task(self, task: &'a Task) -> Self {
        Self { task: Some(task), ..self }
    }

    pub fn masking(self, masked: &'a [&'a str]) -> Self {
        Self { masked, ..self }
    }

    /// The definitions in files and on the command line, weakest first.
    pub fn definitions(&self, name: &str) -> Vec<&'a Rc<Definition>> {
        let roles = self.play.map(|play| self.variables.checkout.roles(play));
        let levels = roles.map(|roles| &roles.defaults).into_iter().chain(self.variables.levels(self.host));
        let levels = levels.chain(roles.map(|roles| &roles.vars)).chain([self.variables.extra]);
        levels.flat_map(|vars| vars.named(name)).collect()
    }

    /// The value, or an unknown where Ansible would fail.
    pub fn value(&self, name: &str) -> Val {
        self.variable(name).unwrap_or_else(Fault::into_unknown)
    }

    /// Whether all of a task's conditions hold: a boolean, or an unknown.
    pub fn runs(&self, task: &'a Task) -> Val {
        let mut runs = Val::from(true);
        for condition in &task.conditions {
            let holds = jinja::evaluate_condition(&self.in_task(task), condition).unwrap_or_else(Fault::into_unknown);
            match holds.truth() {
                Some(false) => return holds,
                _ if runs.is_unknown() => {}
                _ => runs = holds.clone().traced(jinja::stronger(&runs.trace, &holds.trace)),
            }
        }
        runs
    }

    pub fn evaluate(&self, definition: &Definition) -> Outcome {
        let is_text =
            definition.value.text().is_some_and(|text| !text.is_empty()) && !definition.value.to_json().is_boolean();
        if is_text && SECRET_ENDINGS.iter().any(|ending| definition.name.ends_with(ending)) {
            return Ok(Val::unknown("it is a secret").traced(Some(definition.origin.clone())));
        }
        let view = Self { by_user: definition.origin.is_written(), ..*self };
        match view.tree(&definition.value, &definition.origin) {
            Err(fault) if fault.kind == FaultKind::Undefined => Ok(fault.into_undefined()),
            outcome => outcome,
        }
    }

    fn tree(&self, tree: &Tree, origin: &Rc<Origin>) -> Outcome {
        let below = |at: &Origin| Rc::new(Origin { via: origin.via.clone(), ..at.clone() });
        let own = Some(origin.clone());
        let value = match &tree.value {
            Value::Null => Data::None.into(),
            Value::Scalar(scalar) => match scalar.tag.as_deref() {
                Some("vault" | "vault-encrypted") => {
                    Val::unknown(&format!("{} is in a vault", origin.via.as_deref().unwrap_or("it")))
                }
                Some("unsafe") => scalar.text.as_str().into(),
                _ if scalar.text.contains('{') => return self.template(&scalar.text, &own),
                _ => Val::from_yaml(scalar),
            },
            Value::List(items) => {
                Val::list(items.iter().map(|item| self.tree(item, &below(&item.origin))).collect::<Outcome<Vec<_>>>()?)
            }
            Value::Map(entries) => {
                let pair = |entry: &Entry| {
                    let at = below(&entry.origin);
                    Ok((Val::from(entry.key.as_str()).traced(Some(at.clone())), self.tree(&entry.value, &at)?))
                };
                Val::map(entries.iter().map(pair).collect::<Outcome<Vec<_>>>()?)
            }
        };
        value.traced(own).within_limit()
    }

    /// A result belongs to the user's outermost variable: the one that Kubespray reads, if the user set it.
    fn template(&self, text: &str, own: &Trace) -> Outcome {
        let value = match jinja::evaluate_text(self, text) {
            Ok(value) => value,
            Err(fault) if fault.kind == FaultKind::Unknowable => fault.into_unknown(),
            // A fault belongs to the innermost one, where it can be mended.
            Err(fault) => return Err(Fault { trace: jinja::stronger(&fault.trace, own), ..fault }),
        };
        let trace = jinja::stronger(own, &value.trace);
        // Were it undefined, the playbook could not run at all.
        Ok(value.as_str().map_or(value.clone(), Val::from).existing(true).traced(trace))
    }

    fn remembered(&self, name: &str) -> Outcome {
        let variables = self.variables;
        let owners = [Owner::Peers(variables.peers[self.host]), Owner::Host(self.host)];
        for owner in owners {
            if let Some(outcome) = variables.memo.borrow().get(&(owner, self.play)).and_then(|known| known.get(name)) {
                variables.personal.update(|personal| personal || owner == owners[1]);
                return outcome.clone();
            }
        }
        variables.read.borrow_mut().insert(name.to_owned());
        let outer = variables.personal.replace(variables.personal_names.contains(name));
        let outcome = self.resolve(name, variables.checkout.facts.len());
        let personal = variables.personal.get();
        variables.personal.set(outer || personal);
        let mut memo = variables.memo.borrow_mut();
        memo.entry((owners[usize::from(personal)], self.play)).or_default().insert(name.to_owned(), outcome.clone());
        outcome
    }

    /// The value once the first `facts` of the `set_fact` tasks have run.
    fn resolve(&self, name: &str, facts: usize) -> Outcome {
        let checkout = self.variables.checkout;
        let sets_it = |(play, task): &(Play, Task)| {
            *play <= self.play.unwrap_or(Play::Prepare) && !task.facts.named(name).is_empty()
        };
        let is_forced = !self.variables.extra.named(name).is_empty();
        let (Some(index), false) = (checkout.facts[..facts].iter().rposition(sets_it), is_forced) else {
            let value = self.while_open(name, usize::MAX, || self.defined(name))?;
            return Ok(if is_forced { value } else { self.on_any_distribution(name, value) });
        };
        let (play, task) = &checkout.facts[index];
        let view = Self { play: Some(*play), task: Some(task), ..*self };
        let runs = self.while_open(name, index, || Ok(view.runs(task)))?;
        let set = || match task.facts.named(name) {
            [.., definition] if !task.loops() => self.while_open(name, index, || view.evaluate(definition)),
            _ => Ok(Val::unknown("the playbook works it out as it runs")),
        };
        match runs.truth() {
            Some(true) => set(),
            Some(false) => self.resolve(name, index),
            None => Ok(set().unwrap_or_else(Fault::into_unknown).either(self.resolve(name, index)?, &runs)),
        }
    }

    fn while_open(&self, name: &str, facts: usize, evaluate: impl FnOnce() -> Outcome) -> Outcome {
        self.variables.open.borrow_mut().push((self.host, name.to_owned(), facts));
        let outcome = self.variables.budget.nested(evaluate);
        self.variables.open.borrow_mut().pop();
        outcome
    }

    fn defined(&self, name: &str) -> Outcome {
        if let Some(value) = self.special(name) {
            return Ok(value);
        }
        let mut definitions = self.definitions(name);
        let Some(strongest) = definitions.pop() else { return Ok(self.absent(name)) };
        let mut value = self.evaluate(strongest)?;
        while let Some(weaker) = definitions.pop()
            && self.variables.checkout.merges_dictionaries
            && value.is_map()
        {
            value = jinja::merge(&self.evaluate(weaker)?, &value, true);
        }
        Ok(value)
    }

    fn on_any_distribution(&self, name: &str, value: Val) -> Val {
        if self.play.is_none() {
            return value;
        }
        self.variables.checkout.distribution_vars.named(name).iter().fold(value, |value, definition| {
            let other = self.evaluate(definition).unwrap_or_else(Fault::into_unknown);
            value.either(other, &Val::unknown("it depends on the distribution of the node"))
        })
    }

    fn special(&self, name: &str) -> Option<Val> {
        let inventory = self.variables.inventory;
        let host = inventory.hosts[self.host].name.as_str();
        Some(match name {
            "inventory_hostname" => host.into(),
            "inventory_hostname_short" if host.parse::<std::net::IpAddr>().is_ok() => host.into(),
            "inventory_hostname_short" => host.split('.').next()?.into(),
            "groups" => self.variables.all_groups(),
            "group_names" => {
                let groups = self.variables.groups_of(self.host).iter().filter(|&&group| group != ALL);
                let mut names: Vec<&str> = groups.map(|&group| inventory.groups[group].name.as_str()).collect();
                names.sort_unstable();
                Val::list(names.into_iter().map(Val::from))
            }
            "hostvars" => Data::HostVars(None).into(),
            "inventory_dir" | "inventory_file" | "playbook_dir" | "role_path" => {
                Val::unknown("it depends on where Ansible runs")
            }
            "omit" | "vars" => Val::unknown(&format!("burgee does not evaluate {name}")),
            _ if self.variables.checkout.registered.contains(name) => {
                Val::unknown("the playbook finds it out on the node")
            }
            _ => return None,
        })
    }

    fn absent(&self, name: &str) -> Val {
        if name == "ansible_default_ipv4" && !self.variables.assumed_addresses.is_empty() {
            self.variables.personal.set(true);
        }
        match name {
            "ansible_host" if self.play.is_some() => self.value("inventory_hostname"),
            "ansible_default_ipv4" if let Some(address) = self.variables.assumed_addresses.get(&self.host) => {
                Val::map([("address".into(), address.as_str().into())])
            }
            "ansible_default_ipv4" | "ansible_default_ipv6" => Val::unknown("the address of the node").existing(false),
            _ if name.starts_with("ansible_") => Val::unknown(&format!("{name} is a fact of the node")).existing(false),
            _ => Fault::not_defined(name).into_undefined(),
        }
    }

    /// A name that only the user's own text asks for may well be in an encrypted file.
    fn or_encrypted(&self, host: usize, name: &str, value: Val) -> Val {
        if !self.by_user || !value.is_undefined() {
            return value;
        }
        let of_host = self.variables.inventory.hosts.iter().any(|host| host.vars.has_encrypted_file);
        self.variables.personal.update(|personal| personal || of_host);
        let encrypted = self.variables.levels(host).chain([self.variables.extra]).any(|vars| vars.has_encrypted_file);
        if encrypted { Val::unknown(&format!("{name} may be in an encrypted file")).existing(false) } else { value }
    }
}

impl Scope for View<'_> {
    fn variable(&self, name: &str) -> Outcome {
        if let Some([.., definition]) = self.task.map(|task| task.vars.named(name)) {
            return self.variables.budget.nested(|| self.evaluate(definition));
        }
        let open =
            self.variables.open.borrow().iter().rfind(|open| open.0 == self.host && open.1 == name).map(|open| open.2);
        let plain = Self { task: None, by_user: false, masked: &[], ..*self };
        if self.masked.contains(&name) {
            let (value, is_shared) = self.variables.shared(|| plain.variable(name));
            return if is_shared { value } else { Ok(Val::unknown(DIFFERS_BY_NODE)) };
        }
        let value = match open {
            Some(usize::MAX) if self.play.is_some() => {
                return Err(Fault::new(FaultKind::Circular, format!("`{name}` is defined in terms of itself"), &None));
            }
            // A task that sets a fact sees the value from before it ran.
            Some(facts) if facts != usize::MAX => {
                self.variables.personal.update(|personal| personal || self.variables.personal_names.contains(name));
                plain.resolve(name, facts)?
            }
            _ => plain.remembered(name)?,
        };
        Ok(self.or_encrypted(self.host, name, value))
    }

    fn host_variable(&self, host: &str, name: &str) -> Outcome {
        let Some(host) = self.variables.inventory.host_named(host) else { return Ok(self.absent(name)) };
        // Which host is asked is already accounted for, and its answer is the same for everyone.
        let personal = self.variables.personal.get();
        let value = Self { host, play: None, task: None, ..*self }.variable(name);
        self.variables.personal.set(personal);
        value
    }

    fn has_host(&self, host: &str) -> bool {
        self.variables.inventory.host_named(host).is_some()
    }

    fn misread(&self, value: &Val, how: Misreading) {
        let mut misread = self.variables.misread.borrow_mut();
        if is_written(&value.trace) && !misread.iter().any(|known| known.0.trace == value.trace) {
            misread.push((value.clone(), how));
        }
    }

    fn budget(&self) -> &Budget {
        &self.variables.budget
    }
}
