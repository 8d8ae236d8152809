//! The actions that work on a node's pending change: arm, write, restart, and then confirm or revert.

use super::{Fault, Run};
use crate::catalog::Component;
use crate::plan::{Arm, FileWrite, ObjectPatch, pending_call};
use crate::remote::{Call, Error};

impl Run<'_> {
    pub(super) fn arm(&mut self, arm: &Arm) -> Result<(), Fault> {
        let seconds = arm.revert_after_seconds.map_or("manual".to_owned(), |seconds| seconds.to_string());
        let mut call = pending_call!("arm")
            .args([seconds, arm.resumes.to_string()])
            .args(arm.files.iter().flat_map(|(path, digest)| [path, digest]))
            .input("revert.sh", pending_call!("revert").script.for_timer(&[]))
            .input("change/checkpoints", arm.checkpoints.iter().map(|path| format!("{path}\n")).collect::<String>());
        for component in &arm.components {
            call = call.input(format!("change/changed/{component}"), "");
        }
        for ObjectPatch { kind, name, patch } in &arm.undo {
            call = call.input(format!("change/objects/{kind}.{name}"), patch.to_string());
        }
        for (name, script) in &arm.undo_scripts {
            call = call.input(format!("change/undo/{name}"), script.as_str());
        }
        let answer = self.ask(&call);
        self.armed = answer.as_ref().err().is_none_or(may_have_run);
        self.deadline = std::time::Instant::now() + self.task.timeout;
        answer.map(drop).map_err(Fault::from)
    }

    pub(super) fn write(&mut self, mut call: Call, files: &[FileWrite]) -> Result<(), Fault> {
        for (number, file) in (1..).zip(files) {
            call = match &file.content {
                Some(content) => {
                    call.arg(&file.path).arg(format!("{:o}", file.mode)).input(format!("{number}"), &**content)
                }
                None => call.arg(&file.path).arg("remove"),
            };
        }
        self.written_at = self.change(&call)?;
        Ok(())
    }

    pub(super) fn patch(&mut self, object: &ObjectPatch) -> Result<(), Fault> {
        self.run(&pending_call!("patch").args([object.kind, object.name]).input("patch", object.patch.to_string()))
    }

    /// Runs a script that restarts these components.
    pub(super) fn restart(&mut self, call: &Call, components: &[Component]) -> Result<(), Fault> {
        let now = self.change(call)?;
        self.restarted_at.extend(components.iter().map(|&component| (component, now)));
        Ok(())
    }

    /// Gives a change that is getting on its full time again.
    pub(super) fn hold(&mut self) -> Result<(), Fault> {
        self.deadline = std::time::Instant::now() + self.task.timeout;
        if self.armed && !self.has_reverted {
            self.change(&pending_call!("hold"))?;
        }
        Ok(())
    }

    pub(super) fn confirm(&mut self, unused: &[String]) -> Result<(), Fault> {
        self.change(&pending_call!("confirm").args(unused)).map_err(|error| match may_have_run(&error) {
            true => Fault::new(format!("{error}; if this step ran, the change is kept, and `plan` shows which")),
            false => error.into(),
        })?;
        self.armed = false;
        Ok(())
    }

    pub(super) fn revert(&mut self) -> Result<(), Fault> {
        self.written_at = self.change(&pending_call!("revert"))?;
        self.restarted_at.clear();
        self.has_reverted = true;
        Ok(())
    }
}

/// If a script refuses, it has changed nothing. If its answer is lost, it may have.
fn may_have_run(error: &Error) -> bool {
    matches!(error, Error::Lost | Error::TimedOut(..) | Error::Garbled(_))
}
