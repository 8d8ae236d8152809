//! Follows kube-proxy's DaemonSet as it rolls. Its pods have no probe, so "ready" says only that one has started.

use std::collections::BTreeSet;

use super::{Fault, Run, last_words};
use crate::observe::REVISION;

/// For how many looks in a row every pod must have run without a restart.
const STEADY_LOOKS: u32 = 10;

struct Pod {
    name: String,
    node: String,
    revision: String,
    is_running: bool,
    is_ending: bool,
    restarts: u32,
}

impl Run<'_> {
    pub(super) fn await_proxy(&mut self, revision: &str, absent: &BTreeSet<String>) -> Result<(), Fault> {
        let (mut most_updated, mut restarts, mut steady) = (0, 0, 0);
        self.until(|run| {
            let (desired, mut pods) = match run.proxy_pods()? {
                Ok(answer) => answer,
                Err(said) => return Ok(Some(said)),
            };
            pods.retain(|pod| !absent.contains(&pod.node));
            let (new, old): (Vec<_>, Vec<_>) =
                pods.into_iter().partition(|pod| pod.revision == revision && !pod.is_ending);
            if let Some(pod) = new.iter().find(|pod| pod.restarts >= 2 && !pod.is_running) {
                let log = run.kubectl(["logs", "--namespace=kube-system", "--tail=400", &pod.name])?;
                let reason = format!("kube-proxy keeps crashing on {}", pod.node);
                return Err(Fault::Failed { reason, last_words: last_words::pick(&log.unwrap_or_default()) });
            }
            let updated = new.iter().filter(|pod| pod.is_running).count();
            if updated > most_updated {
                most_updated = updated;
                run.hold()?;
            }
            let is_calm = updated == new.len() && updated + old.len() + absent.len() >= desired;
            let restarts_before = std::mem::replace(&mut restarts, new.iter().map(|pod| pod.restarts).sum());
            steady = if is_calm && restarts == restarts_before && old.iter().all(|pod| !pod.is_ending) {
                steady + 1
            } else {
                0
            };
            match old.first() {
                None if steady >= STEADY_LOOKS => return Ok(None),
                // The controller waits for the pod of a dead node for ever, so the rest need a push.
                Some(pod) if steady >= STEADY_LOOKS && !absent.is_empty() => {
                    let _ = run.kubectl(["delete", "pod", "--namespace=kube-system", "--wait=false", &pod.name])?;
                    steady = 0;
                }
                _ => {}
            }
            Ok(Some(format!("the new kube-proxy runs on {updated} of {desired} nodes")))
        })
    }

    /// How many pods there should be, and those that there are.
    fn proxy_pods(&self) -> Result<Result<(usize, Vec<Pod>), String>, Fault> {
        let status = ".status.containerStatuses[?(@.name==\"kube-proxy\")]";
        let columns = format!(
            "--output=jsonpath={{range .items[*]}}{{.status.desiredNumberScheduled}},{{.metadata.name}},{{.spec.nodeName}},\
             {{.metadata.annotations.{REVISION}}},{{{status}.state.running.startedAt}},{{.metadata.deletionTimestamp}},\
             {{{status}.restartCount}} {{end}}"
        );
        let answer = self.kubectl([
            "get",
            "daemonsets,pods",
            "--namespace=kube-system",
            "--selector=k8s-app=kube-proxy",
            &columns,
        ])?;
        // Another DaemonSet, such as `kube-proxy-windows`, may have the same label.
        let is_own = |pod: &str| pod.rsplit_once('-').is_some_and(|(owner, _)| owner == "kube-proxy");
        Ok(answer.map(|text| {
            let (mut desired, mut pods) = (0, Vec::new());
            for row in text.split_whitespace() {
                match row.split(',').collect::<Vec<_>>()[..] {
                    ["", name, node, revision, started, deleted, restarts] if is_own(name) => pods.push(Pod {
                        name: name.into(),
                        node: node.into(),
                        revision: revision.into(),
                        is_running: !started.is_empty(),
                        is_ending: !deleted.is_empty(),
                        restarts: restarts.parse().unwrap_or_default(),
                    }),
                    [count, "kube-proxy", ..] => desired = count.parse().unwrap_or(0),
                    _ => {}
                }
            }
            (desired, pods)
        }))
    }
}
