//! etcd takes each flag from an `ETCD_` variable too.

use super::*;
use crate::check::pod::Pod;
use crate::kubeadm::Arg;
use crate::model::Settings;
use crate::source::Origin;

const CONFIG_FILE: &str = "config-file";

struct Variable<'a> {
    name: &'a str,
    flag: String,
    tree: &'a Tree,
    at: &'a Origin,
}

impl<'a> Variable<'a> {
    fn of(tree: &'a Tree) -> Option<Self> {
        let key = tree.at("/name")?;
        let name = key.text()?;
        let rest = name.strip_prefix("ETCD_")?;
        // etcd unsets `ETCD_VERSION`, which many images carry.
        if rest == "VERSION" || !rest.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
            return None;
        }
        Some(Self { name, flag: rest.to_lowercase().replace('_', "-"), tree, at: &key.origin })
    }

    /// `None` for an empty value, which etcd passes over.
    fn to_arg(&self) -> Option<Arg> {
        let text = self.tree.text_at("/value").unwrap_or_default();
        let value = if self.tree.at("/valueFrom").is_some() || text.contains("$(") {
            unknown::mark("set when the pod starts")
        } else if text.is_empty() {
            return None;
        } else {
            text.to_owned()
        };
        Some(Arg::new(self.flag.as_str(), value, self.value_origin().clone()))
    }

    fn value_origin(&self) -> &'a Origin {
        self.tree.at("/value").map_or(self.at, |value| &value.origin)
    }
}

fn variables(container: &Tree) -> Vec<Variable<'_>> {
    container.items_at("/env").iter().filter_map(Variable::of).collect()
}

/// etcd's settings with its variables among the arguments, where every rule sees them. `None` if it has none.
pub fn as_flags(resolved: &Resolved, component: Component, settings: &Settings) -> Option<Settings> {
    if component != Component::Etcd {
        return None;
    }
    let facts = resolved.catalogs.component(component, settings.version);
    let is_given = |flag: &str| settings.launch.args.iter().any(|arg| arg.name == flag);
    let mut variables = variables(kubeadm::container(settings.launch.pod.as_ref()?, component)?);
    variables.retain(|variable| facts.flag(&variable.flag).is_some() && !is_given(&variable.flag));
    let args: Vec<Arg> = variables.iter().filter_map(Variable::to_arg).collect();
    if args.is_empty() {
        return None;
    }
    let mut widened = settings.clone();
    widened.launch.args.extend(args);
    Some(widened)
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Etcd {
        return;
    }
    let Some(pod) = Pod::of(subject) else { return };
    let variables = variables(pod.container);
    // With a config file, etcd reads neither flags nor variables.
    if On(CONFIG_FILE).passing(subject).is_some() || variables.iter().any(|variable| variable.flag == CONFIG_FILE) {
        return;
    }
    for variable in &variables {
        findings.extend(repeats_flag(subject, variable, &variables).or_else(|| names_no_flag(subject, variable)));
    }
}

/// etcd refuses to choose between the two.
fn repeats_flag(subject: &Subject, variable: &Variable, all: &[Variable]) -> Option<Finding> {
    let (name, flag) = (variable.name, variable.flag.as_str());
    let is_variable = |arg: &Arg| all.iter().any(|other| other.flag == flag && *other.value_origin() == arg.origin);
    let given = subject.given(flag).find(|given| !is_variable(given.arg))?;
    let finding =
        CONFLICTING_SETTINGS.error(variable.at, format!("etcd exits because `{name}` repeats its flag `{flag}`"));
    let help = format!("take the variable out, and set the flag `{flag}`");
    Some(finding.setting(name).related(&given.arg.origin, "the flag is set here").help(help))
}

/// Only for a name that is or was nearly a flag's: any other variable may be there for another use.
fn names_no_flag(subject: &Subject, variable: &Variable) -> Option<Finding> {
    let (name, flag) = (variable.name, variable.flag.as_str());
    if subject.facts.flag(flag).is_some() {
        return None;
    }
    let message = format!("{} ignores `{name}`, as it has no flag `{flag}`", subject.program());
    let finding = IGNORED_SETTING.warning(variable.at, message).setting(name);
    if subject.facts.absence(Topic::Flag, flag).is_some() {
        return Some(subject.with_replacement(flag, finding.help("take it out")));
    }
    let meant = nearest(flag, subject.facts.names(Topic::Flag))?;
    Some(finding.help(format!("did you mean `ETCD_{}`?", meant.to_uppercase().replace('-', "_"))))
}
