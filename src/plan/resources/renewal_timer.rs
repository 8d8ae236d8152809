//! Installs and removes the timer of `certs.autoRenew`.

use std::sync::Arc;

use serde_json::json;

use super::certificates::inventory::{Renewal, inventory};
use crate::model::cluster::Node;
use crate::observe::Machine;
use crate::plan::codes::{API_OUTAGE, CANNOT_RENEW};
use crate::plan::{Action, Change, Draft, FileWrite, NodeScript, Phase, Situation, Subject, Task};
use crate::remote::{Call, Script};
use crate::render::Signing;

pub const TIMER_PATH: &str = "/etc/systemd/system/burgee-renew.timer";
const SERVICE_PATH: &str = "/etc/systemd/system/burgee-renew.service";
const SCRIPT_PATH: &str = "/etc/kubernetes/burgee/renew.sh";

pub fn draft(at: Situation) -> Draft {
    let mut draft = Draft::default();
    let tasks: Vec<Task> =
        at.members().map(|(node, machine)| at.task(node, steps(at, node, machine, &mut draft))).collect();
    draft.at_once(Phase::RenewalTimer, tasks);
    draft
}

fn steps(at: Situation, node: &Node, machine: &Machine, draft: &mut Draft) -> Vec<Action> {
    let is_there = [TIMER_PATH, SERVICE_PATH, SCRIPT_PATH].iter().any(|path| machine.files.contains_key(*path));
    let position = at.control_plane().position(|it| it.name == node.name);
    let Some((origin, position)) = at.cluster.auto_renew.as_ref().zip(position) else {
        if !is_there {
            return Vec::new();
        }
        draft.changes.push(Change::new(Subject::Node, "renewal timer", "monthly", None::<&str>).on(node));
        let files = [TIMER_PATH, SERVICE_PATH, SCRIPT_PATH].map(FileWrite::removal).into();
        return vec![switch(false), Action::Place { files }];
    };
    if inventory(machine).iter().any(|it| it.name == "admin.conf" && it.renewal == Renewal::External) {
        let error = CANNOT_RENEW.error(origin, "`autoRenew` needs the CA's key on every control-plane node");
        draft.report(node, [error.help("with an external CA, leave `autoRenew` out")]);
        return Vec::new();
    }
    if machine.certificates.has_timer_failed {
        let help = "`journalctl -u burgee-renew` says why, and `systemctl start burgee-renew` tries again";
        draft.report(node, [CANNOT_RENEW.note(origin, "the last monthly renewal failed").help(help)]);
    }
    if !is_there && at.control_plane().count() == 1 {
        let message = "this is the only control-plane node, so the API will be away briefly once a month";
        draft.report(node, [API_OUTAGE.note(origin, message)]);
    }
    // Three days apart, so that a node that does not come back is noticed before the next one's turn.
    let day = position * 3 % 28 + 1;
    let mut files = files(at, node, day);
    files.retain(|file| machine.text(&file.path).map(str::as_bytes) != file.content.as_deref());
    let from = match (is_there, files.is_empty()) {
        (false, _) => None,
        (true, false) => Some("out of date"),
        (true, true) if machine.certificates.has_timer => return Vec::new(),
        (true, true) => Some("stopped"),
    };
    let change = Change::new(Subject::Node, "renewal timer", from, format!("monthly, on day {day}")).on(node);
    draft.changes.push(Change { origin: Some(origin.clone()), ..change });
    Action::place(files).into_iter().chain([switch(true)]).collect()
}

fn switch(enabled: bool) -> Action {
    let script = Script { name: "timer", text: include_str!("../../execute/certs/timer.sh") };
    Action::Script(NodeScript {
        action: "renewal-timer",
        shown: json!({"enabled": enabled}),
        summary: format!("{} the renewal timer", if enabled { "start" } else { "stop" }),
        call: Arc::new(Call::new(script).arg(enabled)),
        disrupts: false,
    })
}

fn files(at: Situation, node: &Node, day: usize) -> Vec<FileWrite> {
    let script = Script { name: "monthly", text: include_str!("../certs/monthly.sh") };
    let script = script.for_timer(&[Signing::new(at.resolved, node).folder()]);
    let service = format!(
        "[Unit]\nDescription=Renew kubeadm's certificates, and restart the control plane on this node\n\
         After=kubelet.service\n[Service]\nType=oneshot\nExecStart=/bin/sh {SCRIPT_PATH}\n"
    );
    let timer = format!(
        "[Unit]\nDescription=Monthly renewal of kubeadm's certificates\n\
         [Timer]\nOnCalendar=*-*-{day:02} 03:00:00 UTC\nPersistent=true\n[Install]\nWantedBy=timers.target\n"
    );
    [(SCRIPT_PATH, script), (SERVICE_PATH, service), (TIMER_PATH, timer)]
        .map(|(path, text)| FileWrite::new(path, 0o644, text))
        .into()
}
