//! Fetches a kubeconfig from a control-plane node. It holds a private key.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::{Certificate, Record};
use crate::catalog::go;
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::remote::{Call, Error, Fleet, script};
use crate::render;
use crate::source::to_yaml;

/// Someone for whom the node's kubeadm signs a new certificate.
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
    pub validity: Duration,
}

pub struct Kubeconfig {
    cluster: Json,
    credentials: Json,
    user: String,
    /// The `name` of the cluster file that was last applied to the node.
    pub applied_name: Option<String>,
}

impl Kubeconfig {
    /// The administrator's, unless a user is given.
    pub fn fetch(fleet: &Fleet, resolved: &Resolved, node: &Node, user: Option<&User>) -> Result<Self, Error> {
        let mut call = Call::new(script!("kubeconfig"));
        if let Some(User { name, groups, validity }) = user {
            call = call
                .args([format!("--client-name={name}"), format!("--validity-period={}s", validity.as_secs())])
                .args((!groups.is_empty()).then(|| format!("--org={}", go::join_csv(groups))))
                .input("kubeadm.yaml", render::Signing::new(resolved, node).to_yaml());
        }
        let records = fleet.ask(&node.name, &call)?;
        let read: Json = records.parsed("kubeconfig").unwrap_or_default();
        let (mut cluster, credentials) = (read["clusters"][0]["cluster"].clone(), read["users"][0]["user"].clone());
        let (Some(server), true) = (cluster["server"].as_str(), credentials.is_object()) else {
            return Err(Error::Garbled("it is no kubeconfig".into()));
        };
        // Kubespray points the file at the node itself, which would mean the reader's own machine.
        if render::Endpoint::of_url(server).is_some_and(|it| it.is_loopback()) {
            cluster["server"] = render::Signing::new(resolved, node).outside_endpoint().url().into();
        }
        let record = records.text("record").and_then(|text| serde_json::from_str::<Record>(&text).ok());
        let user = user.map_or("admin", |user| &user.name).to_owned();
        Ok(Self { cluster, credentials, user, applied_name: record.map(|record| record.cluster) })
    }

    pub fn certificate(&self) -> Option<Certificate> {
        Certificate::parse(&BASE64_STANDARD.decode(self.credentials["client-certificate-data"].as_str()?).ok()?)
    }

    /// Every entry has the cluster's name in its own, so that the files of several clusters can be merged.
    pub fn to_yaml(&self, name: &str) -> String {
        let user = format!("{}@{name}", self.user);
        to_yaml(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": self.cluster}],
            "users": [{"name": user, "user": self.credentials}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
            "current-context": name,
        }))
    }
}
