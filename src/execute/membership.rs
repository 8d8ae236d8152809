//! The actions by which a node enters or leaves a cluster.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{Fault, Run};
use crate::catalog::Component;
use crate::plan::{Kubeadm, Membership};
use crate::remote::{Call, Error, Records, script};
use crate::render::DISCOVERY;

/// Holds the CA keys, encrypted, while a control-plane node joins.
const SHARED_KEYS: &str = "kubeadm-certs";

impl Run<'_> {
    pub(super) fn membership(&mut self, step: &Membership) -> Result<(), Fault> {
        let node = &self.task.node;
        match step {
            Membership::Init { config, timeout_seconds } => {
                let call = enrol("init", config, *timeout_seconds).arg("--skip-token-print");
                self.enrol(&call, &[]).and_then(|()| self.revoke(false))
            }
            Membership::Join { document, server, upload, timeout_seconds } => {
                let joined = self.join(document.clone(), server, upload.as_deref(), *timeout_seconds);
                let revoked = self.revoke(upload.is_some());
                joined.and(revoked)
            }
            Membership::BindKubeletClient => self.insist(&Call::new(script!("bind_kubelet_client"))),
            Membership::AwaitStopped { component } => self
                .until(|run| Ok(run.probe(node, *component)?.process.map(|_| format!("{component} is still running")))),
            // etcd refuses for a few seconds after any member has come or gone.
            Membership::RemoveMember { id } => self.insist(&Call::new(script!("expel")).arg(id)),
            Membership::DeleteNode => {
                self.insist(&Call::kubectl(["delete", "node", node, "--ignore-not-found", "--wait=false"]))?;
                let bound = format!("--field-selector=spec.nodeName={node}");
                self.insist(&Call::kubectl(["delete", "pods", &bound, "-A", "--force", "--wait=false"]))
            }
            Membership::Forget { secrets } => self.run(&Call::new(script!("forget")).args(secrets)),
        }
    }

    fn join(&mut self, mut document: Json, server: &str, upload: Option<&str>, seconds: u64) -> Result<(), Fault> {
        let invitation = self.invite(upload, seconds)?;
        let token: String = invitation.required("token")?;
        let key: Option<String> = upload.map(|_| invitation.required("key")).transpose()?;
        let authority: String = invitation.required("authority")?;
        let discovery = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "join",
            "clusters": [{"name": "kubernetes", "cluster": {"server": server, "certificate-authority-data": authority}}],
            "users": [{"name": "join", "user": {"token": token}}],
            "contexts": [{"name": "join", "context": {"cluster": "kubernetes", "user": "join"}}],
        });
        document["discovery"]["tlsBootstrapToken"] = json!(token);
        if let Some(key) = &key {
            document["controlPlane"]["certificateKey"] = json!(key);
        }
        let call = enrol("join", &document.to_string(), seconds).input(DISCOVERY, discovery.to_string());
        self.enrol(&call, &[token].into_iter().chain(key).collect::<Vec<_>>())
    }

    fn invite(&self, upload: Option<&str>, seconds: u64) -> Result<Records, Fault> {
        let mut call = Call::new(script!("invite")).arg(Membership::token_description(&self.task.node)).arg(seconds);
        if let Some(configuration) = upload {
            call = call.input("upload.yaml", configuration);
        }
        let gateway = &self.task.gateway;
        Ok(self.executor.fleet.ask(gateway, &call.timeout(self.task.timeout)).map_err(|error| error.on(gateway))?)
    }

    fn revoke(&mut self, shared_keys: bool) -> Result<(), Fault> {
        let call = Call::new(script!("revoke")).arg(Membership::token_description(&self.task.node));
        self.insist(&call.args(shared_keys.then_some(SHARED_KEYS)))
    }

    fn enrol(&mut self, call: &Call, secrets: &[String]) -> Result<(), Fault> {
        let said = match self.change(call) {
            Ok(_) => return Ok(()),
            Err(Error::Failed(said)) => said,
            Err(error) => return Err(error.into()),
        };
        let said = secrets.iter().fold(said, |said, secret| said.replace(secret, "***"));
        let mut last_words: Vec<String> = said.lines().map(str::to_owned).collect();
        last_words.extend(self.first_casualty());
        Err(Fault::Failed { reason: format!("`kubeadm {}` failed", call.args[0]), last_words })
    }

    /// kubeadm says only that it waited in vain. The reason is in the log of the first component that did not stay up.
    fn first_casualty(&self) -> Vec<String> {
        use Component::{ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
        let words = |component| {
            let probe = self.probe(&self.task.node, component).ok().filter(|probe| probe.process.is_none())?;
            let words = self.last_words(component, self.written_at);
            let has_tried = component == Kubelet || !probe.attempts.is_empty();
            has_tried.then(|| words.iter().map(|line| format!("{component}: {line}")).collect())
        };
        [Kubelet, Etcd, ApiServer, ControllerManager, Scheduler].into_iter().find_map(words).unwrap_or_default()
    }

    /// Runs a call on the gateway until it succeeds. It must be one that can be repeated.
    fn insist(&mut self, call: &Call) -> Result<(), Fault> {
        self.hold()?;
        self.until(|run| {
            let gateway = &run.task.gateway;
            let output = run.executor.fleet.run(gateway, call).map_err(|error| error.on(gateway))?;
            Ok(output.success().err().map(|error| error.to_string()))
        })
    }
}

fn enrol(verb: &str, configuration: &str, seconds: u64) -> Call {
    let call = Call::new(script!("enrol")).args([verb, "--config", Kubeadm::CONFIG]);
    call.input(Kubeadm::CONFIG, configuration).timeout(Duration::from_secs(seconds))
}
