//! Keeps short the time between an old etcd pod and its successor.

use super::{Fault, Run};

impl Run<'_> {
    pub(super) fn start_new_etcd(&mut self) -> Result<(), Fault> {
        self.change(&pending_call!("new_etcd").arg(self.written_at))?;
        Ok(())
    }
}
