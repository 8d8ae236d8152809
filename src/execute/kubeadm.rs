//! Runs the node's kubeadm.

use std::time::Duration;

use super::{Fault, Run};
use crate::plan::Kubeadm;
use crate::remote::{Call, Error, script};

impl Run<'_> {
    pub(super) fn kubeadm(&mut self, kubeadm: &Kubeadm) -> Result<(), Fault> {
        let mut call = Call::new(script!("kubeadm")).args(&kubeadm.args);
        if let Some(config) = kubeadm.config.as_deref() {
            call = call.input(Kubeadm::CONFIG, config);
        }
        match self.change(&call.timeout(Duration::from_secs(kubeadm.timeout_seconds))) {
            Ok(_) => Ok(()),
            Err(Error::Failed(said)) => Err(Fault::Failed {
                reason: format!("`kubeadm {}` failed", kubeadm.subcommand()),
                last_words: said.lines().map(str::to_owned).collect(),
            }),
            Err(error) => Err(error.into()),
        }
    }
}
