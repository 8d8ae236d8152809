//! The step that changes a running kernel.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::model::cluster::{Host, KUBELET_SYSCTLS, Sysctl};
use crate::observe::kernel::Kernel;
use crate::plan::{Action, NodeScript, pending_call};

#[derive(Default)]
pub struct Step {
    pub modules: Vec<String>,
    /// Sysctls that have left the file.
    pub restored: Vec<Write>,
    /// Those that are right already are here too, since to set one may reset another.
    pub wanted: Vec<Write>,
}

pub struct Write {
    key: String,
    value: String,
    /// The sysctl whose old value undoes this.
    saved: String,
    is_due: bool,
}

#[derive(Clone, Copy)]
pub enum When {
    /// As a part of the pending change.
    Pending,
    /// Nothing undoes it.
    Alone,
}

impl Write {
    pub fn new(kernel: &Kernel, key: &str, value: &str) -> Self {
        let is_due = kernel.sysctls.get(key).is_none_or(|running| running != value);
        Self { key: key.to_owned(), value: value.to_owned(), saved: kernel.way_back(key).to_owned(), is_due }
    }

    fn line(&self) -> String {
        format!("{} {} {} {}\n", self.key, Sysctl::path(&self.key), Sysctl::path(&self.saved), self.value)
    }
}

impl Step {
    /// Only the sysctls on which a kubelet insists.
    pub fn for_kubelet(host: &Host, kernel: &Kernel) -> Self {
        let is_wanted = |(key, value): &(&str, &str)| host.sysctls.get(*key).is_some_and(|it| it.value == *value);
        let wanted = KUBELET_SYSCTLS.into_iter().filter(is_wanted).map(|(key, value)| Write::new(kernel, key, value));
        Self { wanted: wanted.collect(), ..Self::default() }
    }

    /// `None` if the kernel is as it should be.
    pub fn action(&self, when: When) -> Option<Action> {
        let due = self.restored.iter().chain(&self.wanted).filter(|write| write.is_due);
        let keys: Vec<&str> = due.map(|write| write.key.as_str()).collect();
        let modules: Vec<&str> = self.modules.iter().map(String::as_str).collect();
        let parts = [phrase("load", "modules", &modules), phrase("set", "sysctls", &keys)];
        let summary = parts.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        if summary.is_empty() {
            return None;
        }
        let when = match when {
            When::Pending => "pending",
            When::Alone => "alone",
        };
        let lines = |writes: &[Write]| writes.iter().map(Write::line).collect::<String>();
        let call = pending_call!("set_kernel").arg(when).args(&modules);
        let call = call.input("restored", lines(&self.restored)).input("wanted", lines(&self.wanted));
        Some(Action::Script(NodeScript {
            action: "kernel",
            shown: json!({"modules": modules, "sysctls": keys}),
            summary,
            call: Arc::new(call),
            disrupts: false,
        }))
    }
}

fn phrase(verb: &str, plural: &str, names: &[&str]) -> Option<String> {
    match names {
        [] => None,
        [name] => Some(format!("{verb} {name}")),
        _ => Some(format!("{verb} {} {plural}", names.len())),
    }
}

/// A sysctl's value as a plan shows it: a number where it is one.
pub fn shown(value: Option<&str>) -> Json {
    let Some(text) = value else { return Json::Null };
    text.parse::<i64>().ok().filter(|number| number.to_string() == text).map_or(Json::from(text), Json::from)
}
