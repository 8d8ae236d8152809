//! Reboots a node, and finds it again.

use std::time::{Duration, Instant};

use super::{Fault, Run};
use crate::catalog::Component;
use crate::plan::RebootStep;
use crate::remote::{Call, Error, script};

impl Run<'_> {
    pub(super) fn reboot_step(&mut self, step: &RebootStep) -> Result<(), Fault> {
        match step {
            RebootStep::Reboot { timeout_seconds } => self.reboot(Duration::from_secs(*timeout_seconds))?,
            RebootStep::AwaitBoot => self.await_boot()?,
        }
        self.deadline = Instant::now() + self.task.timeout;
        Ok(())
    }

    fn reboot(&mut self, timeout: Duration) -> Result<(), Fault> {
        let before = self.boot_id()?;
        // The answer may go down with the node. Only the boot id tells what has happened.
        if let Some(said) = self.ask(&Call::new(script!("reboot"))).ok().and_then(|answer| answer.text("refused")) {
            return Err(Fault::new(format!("systemd refuses to reboot: {said}")));
        }
        self.has_changed = true;
        self.deadline = Instant::now() + timeout;
        self.until(|run| match run.boot_id() {
            Ok(id) if id == before => Ok(Some("the node has not gone down".to_owned())),
            Ok(_) => Ok(None),
            Err(error @ (Error::ChangedHostKey | Error::UnknownHostKey)) => Err(error.into()),
            // A node that stops or starts also refuses logins, and may still hold the lock of the session that it lost.
            Err(error) => {
                run.executor.fleet.hang_up(&run.task.node);
                Ok(Some(format!("the node has not come back: {error}")))
            }
        })
    }

    fn await_boot(&mut self) -> Result<(), Fault> {
        let id = self.boot_id()?;
        let result = self.until(|run| {
            Ok(match run.kubectl(["get", "node", &run.task.node, "--output=jsonpath={.status.nodeInfo.bootID}"])? {
                Ok(reported) if reported.trim() == id => None,
                Ok(_) => Some("the kubelet has not reported since the boot".to_owned()),
                Err(said) => Some(format!("the API does not tell of the node: {said}")),
            })
        });
        let Err(Fault::Failed { reason, .. }) = result else { return result };
        Err(Fault::Failed { reason, last_words: self.last_words(Component::Kubelet, self.written_at) })
    }

    fn boot_id(&self) -> Result<String, Error> {
        self.ask(&Call::new(script!("boot_id")))?.required("boot")
    }
}
