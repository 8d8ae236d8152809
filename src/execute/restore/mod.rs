//! The one step of a restore that is more than a script.

use super::{Fault, Run};
use crate::plan::SendSnapshot;
use crate::remote::Upload;

impl Run<'_> {
    pub(super) fn send_snapshot(&self, step: &SendSnapshot) -> Result<(), Fault> {
        let upload = Upload { path: &step.path, size: step.snapshot.size, sha256: &step.snapshot.sha256 };
        Ok(upload.send(self.executor.fleet, &self.task.node, step.file.read_from(step.snapshot.offset))?)
    }
}
