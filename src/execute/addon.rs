//! Applies an addon's objects.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Fault, Run};
use crate::plan::ApplyAddon;
use crate::remote::{Call, Error, script};

const SHOWN_LINES: usize = 8;
/// What the API says while it is starting, or while an earlier addon's webhook or operator is.
const PASSING: [&str; 11] = [
    "namespaces \"",
    "failed calling webhook",
    "no matches for kind",
    "ensure CRDs are installed",
    "the server is currently unable",
    "connection refused",
    "was refused",
    "timed out",
    "deadline exceeded",
    "etcdserver:",
    ".status.conditions accessor error",
];

impl Run<'_> {
    pub(super) fn apply_addon(&mut self, step: &ApplyAddon) -> Result<(), Fault> {
        let items: Vec<_> = step.objects.iter().map(|object| object.with_namespace()).collect();
        let call = Call::new(script!("addon"))
            .args(step.objects.iter().filter(|it| it.id.is_definition()).map(|it| &it.id.name))
            .input("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
            .timeout(self.task.timeout.max(Duration::from_secs(60)));
        let (gateway, mut said) = (&self.task.gateway, String::new());
        self.deadline = Instant::now() + self.task.timeout;
        let applied = self.until(|run| {
            said = match run.executor.fleet.ask(gateway, &call) {
                Ok(_) => return Ok(None),
                Err(Error::Failed(said)) => step.objects.iter().fold(said, |said, object| object.mask(&said)),
                Err(error) => return Err(error.on(gateway).into()),
            };
            let is_passing = |line: &str| PASSING.iter().any(|words| line.contains(words));
            if !complaints(&said).all(is_passing) {
                return Err(Fault::new(format!("the API refuses {}", step.addon)));
            }
            // Each try sends every object again.
            std::thread::sleep(run.executor.poll * 5);
            Ok(Some(format!("the API does not take {} yet", step.addon)))
        });
        let Err(Fault::Failed { reason, .. }) = applied else { return applied };
        Err(Fault::Failed { reason, last_words: complaints(&said).take(SHOWN_LINES).map(str::to_owned).collect() })
    }
}

fn complaints(said: &str) -> impl Iterator<Item = &str> {
    let is_log = |line: &str| line.get(1..5).is_some_and(|date| date.bytes().all(|it| it.is_ascii_digit()));
    said.lines().filter(move |line| !line.trim().is_empty() && !line.starts_with("Warning:") && !is_log(line))
}
