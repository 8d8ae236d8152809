//! Applies an addon's objects, and deletes those that have left it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Fault, Run};
use crate::model::cluster::{Object, when_dropped};
use crate::plan::{ApplyAddon, DeleteObjects, Doomed};
use crate::remote::{Call, Error, Records, script};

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
        let objects = step.objects.iter().map(|it| when_dropped::marked(it.with_namespace(), step.marks.get(&it.id)));
        let call = Call::new(script!("addon"))
            .args(step.objects.iter().filter(|it| it.id.is_definition()).map(|it| &it.id.name))
            .input("objects.json", list_of(step.record.iter().cloned().chain(objects)));
        self.send_objects(call, &step.addon, &step.objects, |_| None)
    }

    pub(super) fn delete_objects(&mut self, step: &DeleteObjects) -> Result<(), Fault> {
        let expected = step.objects.iter().map(|it| format!("{} {}\n", it.uid, when_dropped::DELETE));
        let call = Call::new(script!("delete_objects"))
            .input("objects.json", list_of(step.objects.iter().map(Doomed::to_manifest)))
            .input("expected", expected.collect::<Vec<_>>().concat());
        let missing = |answer: &Records| {
            let left = answer.text("left").filter(|_| step.waits)?;
            Some(format!("a finalizer still holds {left}"))
        };
        self.send_objects(call, "the deletion", &[], missing)
    }

    /// Calls until the API takes `what`, and its answer leaves nothing `missing`. `sent` may hold secrets.
    fn send_objects(
        &mut self,
        call: Call,
        what: &str,
        sent: &[Arc<Object>],
        missing: impl Fn(&Records) -> Option<String>,
    ) -> Result<(), Fault> {
        let call = call.timeout(self.task.timeout.max(Duration::from_secs(60)));
        let (gateway, mut said) = (&self.task.gateway, String::new());
        self.deadline = Instant::now() + self.task.timeout;
        let outcome = self.until(|run| {
            said.clear();
            said = match run.executor.fleet.ask(gateway, &call) {
                Ok(answer) => return Ok(missing(&answer)),
                Err(Error::Failed(said)) => sent.iter().fold(said, |said, object| object.mask(&said)),
                Err(error) => return Err(error.on(gateway).into()),
            };
            let is_passing = |line: &str| PASSING.iter().any(|words| line.contains(words));
            if !complaints(&said).all(is_passing) {
                return Err(Fault::new(format!("the API refuses {what}")));
            }
            // Each try sends every object again.
            std::thread::sleep(run.executor.poll * 5);
            Ok(Some(format!("the API does not take {what} yet")))
        });
        let Err(Fault::Failed { reason, .. }) = outcome else { return outcome };
        Err(Fault::Failed { reason, last_words: complaints(&said).take(SHOWN_LINES).map(str::to_owned).collect() })
    }
}

fn list_of(objects: impl Iterator<Item = Json>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Json>()}).to_string()
}

fn complaints(said: &str) -> impl Iterator<Item = &str> {
    let is_log = |line: &str| line.get(1..5).is_some_and(|date| date.bytes().all(|it| it.is_ascii_digit()));
    said.lines().filter(move |line| !line.trim().is_empty() && !line.starts_with("Warning:") && !is_log(line))
}
