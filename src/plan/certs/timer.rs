//! Installs and removes the timer of `certs.autoRenew`.

use super::codes::CANNOT_RENEW;
use super::{Renewal, Step, change_on, chosen, inventory};
use crate::observe::Machine;
use crate::plan::codes::API_OUTAGE;
use crate::plan::planner::Situation;
use crate::plan::risks::on;
use crate::plan::{Action, Change, FileWrite, Plan, Task};
use crate::remote::script;
use crate::render::Signing;
use crate::resolve::cluster::Node;

pub const TIMER_PATH: &str = "/etc/systemd/system/burgee-renew.timer";
const SERVICE_PATH: &str = "/etc/systemd/system/burgee-renew.service";
const SCRIPT_PATH: &str = "/etc/kubernetes/burgee/renew.sh";

pub fn tasks(at: Situation, plan: &mut Plan) -> Vec<Task> {
    let task = |(node, machine): (&Node, &Machine)| {
        let is_there = [TIMER_PATH, SERVICE_PATH, SCRIPT_PATH].iter().any(|path| machine.files.contains_key(*path));
        let position = at.control_plane().position(|it| it.name == node.name);
        let Some((origin, position)) = at.cluster.auto_renew.as_ref().zip(position) else {
            is_there.then_some(())?;
            plan.changes.push(change_on(node, Change::new("node", "renewal timer", "monthly", None::<&str>)));
            let files = [TIMER_PATH, SERVICE_PATH, SCRIPT_PATH].map(FileWrite::removal).into();
            let actions = vec![Step::RenewalTimer { enabled: false }.into(), Action::Place { files }];
            return Some(Task { actions, ..at.task_on(node) });
        };
        if inventory(machine).iter().any(|it| it.name == "admin.conf" && it.renewal == Renewal::External) {
            let error = CANNOT_RENEW.error(origin, "`autoRenew` needs the CA's key on every control-plane node");
            plan.findings.push(on(error.help("with an external CA, leave `autoRenew` out"), node));
            return None;
        }
        if machine.certificates.has_timer_failed {
            let note = CANNOT_RENEW.note(origin, "the last monthly renewal failed");
            plan.findings.push(on(
                note.help("`journalctl -u burgee-renew` says why, and `systemctl start burgee-renew` tries again"),
                node,
            ));
        }
        if !is_there && at.control_plane().count() == 1 {
            let message = "this is the only control-plane node, so the API will be away briefly once a month";
            plan.findings.push(on(API_OUTAGE.note(origin, message), node));
        }
        // Three days apart, so that a node that does not come back is noticed before the next one's turn.
        let day = position * 3 % 28 + 1;
        let mut files = files(at, node, day);
        files.retain(|file| machine.text(&file.path).map(str::as_bytes) != file.content.as_deref());
        let from = match (is_there, files.is_empty()) {
            (false, _) => None,
            (true, false) => Some("out of date"),
            (true, true) if machine.certificates.has_timer => return None,
            (true, true) => Some("stopped"),
        };
        let change = Change::new("node", "renewal timer", from, format!("monthly, on day {day}"));
        plan.changes.push(change_on(node, Change { origin: Some(origin.clone()), ..change }));
        let place = (!files.is_empty()).then_some(Action::Place { files });
        let actions = place.into_iter().chain([Step::RenewalTimer { enabled: true }.into()]).collect();
        Some(Task { actions, ..at.task_on(node) })
    };
    chosen(at).filter_map(task).collect()
}

fn files(at: Situation, node: &Node, day: usize) -> Vec<FileWrite> {
    let script = script!("monthly").for_timer(&[Signing::new(at.resolved, node).folder()]);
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
