//! The steps on certificates and kubeconfigs.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{Fault, Run};
use crate::catalog::Component;
use crate::plan::{CertificateStep, Kubeadm};
use crate::remote::{Call, Script, script};
use crate::render::Endpoint;

/// A call of the script `NAME.sh`, which adds to the node's pending change.
macro_rules! changing_call {
    ($name:literal) => {{
        let text =
            concat!(include_str!("../pending.sh"), include_str!("common.sh"), include_str!(concat!($name, ".sh")));
        // A small machine takes long to make a dozen keys.
        Call::new(Script { name: $name, text }).timeout(Duration::from_secs(300))
    }};
}

impl Run<'_> {
    pub(super) fn certs(&mut self, step: &CertificateStep) -> Result<(), Fault> {
        let call = match step {
            CertificateStep::RenewCertificates { certificates, config } => {
                let pairs = certificates.iter().flat_map(|(name, path)| [name, path]);
                changing_call!("renew").args(pairs).input(Kubeadm::CONFIG, &**config)
            }
            CertificateStep::ReissueCertificate { folder, config, .. } => {
                changing_call!("reissue").arg(folder).arg(CertificateStep::SCRATCH).input(Kubeadm::CONFIG, &**config)
            }
            CertificateStep::DiscardCertificate { paths } => changing_call!("discard").args(paths),
            CertificateStep::BootstrapKubelet { kubeconfig, bootstrap, current, config } => {
                let call = changing_call!("bootstrap").args([&self.task.node, kubeconfig, bootstrap, current]);
                let call = match config {
                    Some(config) => call.input(Kubeadm::CONFIG, &**config),
                    None => call.input("token", self.new_token()?),
                };
                return self.restart(&call, &[Component::Kubelet]);
            }
            CertificateStep::Repoint { files, url, restarts } => {
                let components: Vec<&str> = restarts.iter().map(|component| component.name()).collect();
                let call = changing_call!("repoint").arg(url).arg(components.join(" "));
                let call = call.args(files.iter().flat_map(|(path, old)| [path, old]));
                return self.restart(&call, &Vec::from_iter(restarts.iter().copied()));
            }
            CertificateStep::RepointClusterInfo { url } => Call::new(script!("cluster_info")).arg(url),
            CertificateStep::Approve { request, object } => approval(request, object),
            CertificateStep::EndBootstrap { bootstrap } => return self.end_bootstrap(bootstrap),
            CertificateStep::AwaitCertificate { listener, path } => {
                let call = Call::new(script!("served")).args([listener.name(), path]);
                return self.until_it_succeeds(&call, &format!("{path} is not served"));
            }
            CertificateStep::AwaitEndpoint { url, by_name, kubeconfig } => {
                // Every API server's certificate has the name `kubernetes`.
                let name = match Endpoint::of_url(url) {
                    Some(endpoint) if *by_name => endpoint.host,
                    _ => "kubernetes".into(),
                };
                let call = Call::new(script!("endpoint")).args([kubeconfig, url, &name]);
                return self.until_it_succeeds(&call, &format!("this cluster does not answer at {url}"));
            }
        };
        self.run(&call)
    }

    /// It outlasts the task by a minute, in case the task never gets to delete it.
    fn new_token(&self) -> Result<String, Fault> {
        let (gateway, seconds) = (&self.task.gateway, self.task.timeout.as_secs() + 60);
        let answer = self.executor.fleet.ask(gateway, &Call::new(script!("token")).arg(format!("{seconds}s")));
        Ok(answer.and_then(|records| records.required::<String>("token")).map_err(|error| error.on(gateway))? + "\n")
    }

    fn end_bootstrap(&mut self, path: &str) -> Result<(), Fault> {
        let Some(id) = self.ask(&Call::new(script!("end_bootstrap")).arg(path))?.text("token-id") else {
            return Ok(());
        };
        let secret = format!("bootstrap-token-{id}");
        self.until(|run| {
            Ok(run.kubectl(["delete", "secret", &secret, "--namespace=kube-system", "--ignore-not-found"])?.err())
        })
    }
}

fn approval(name: &str, object: &Json) -> Call {
    let mut object = object.clone();
    let message = "The request matches a node of the cluster file.";
    object["status"] =
        json!({"conditions": [{"type": "Approved", "status": "True", "reason": "BurgeeApprove", "message": message}]});
    // The requester chose the name, and it may hold almost any character.
    let escape =
        |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    let name: String = name.bytes().map(escape).collect();
    let path = format!("/apis/certificates.k8s.io/v1/certificatesigningrequests/{name}/approval");
    Call::new(script!("approve")).arg(path).input("request.json", object.to_string())
}
