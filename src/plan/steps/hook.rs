//! The step that runs one of the cluster file's hooks, or the script of `reboot --run`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::model::cluster::{HookPoint, HookScript, HttpProxy, Node};
use crate::model::{Resolved, Role};
use crate::secrecy::Position;
use crate::source::looks_secret;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// `None` for the script of `reboot`.
    pub hook: Option<HookPoint>,
    pub timeout_seconds: u64,
    #[serde(skip)]
    pub script: Arc<HookScript>,
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    /// To be masked in whatever the script prints.
    #[serde(skip)]
    pub secrets: Vec<String>,
}

impl Hook {
    /// `None` if no layer of the node has that hook. The target version is the file's.
    pub fn of(resolved: &Resolved, node: &Node, point: HookPoint) -> Option<Self> {
        Self::running(resolved, node, Some(point), node.hooks.scripts.get(&point)?)
    }

    /// Gives any script the node's variables and time limit.
    pub fn running(
        resolved: &Resolved,
        node: &Node,
        point: Option<HookPoint>,
        script: &Arc<HookScript>,
    ) -> Option<Self> {
        let cluster = resolved.cluster.as_ref()?;
        let own = [
            ("BURGEE_HOOK", point.map_or("reboot", HookPoint::name).to_owned()),
            ("BURGEE_CLUSTER", cluster.name.clone()),
            ("BURGEE_NODE", node.name.clone()),
            ("BURGEE_ROLE", if node.role == Role::ControlPlane { "control-plane" } else { "worker" }.to_owned()),
            ("BURGEE_POOL", node.pool.clone().unwrap_or_default()),
            ("BURGEE_ADDRESS", node.addresses.first().map(ToString::to_string).unwrap_or_default()),
            (
                "BURGEE_POD_SUBNET",
                cluster.cluster_configuration.text_at("/networking/podSubnet").unwrap_or_default().into(),
            ),
            ("BURGEE_KUBERNETES", resolved.version.to_string()),
        ];
        let mut env: BTreeMap<String, String> = own.map(|(name, value)| (name.to_owned(), value)).into();
        for (name, value) in cluster.http_proxy.iter().flat_map(HttpProxy::variables) {
            env.extend([(name.to_lowercase(), value.clone()), (name.to_owned(), value)]);
        }
        env.extend(node.hooks.env.clone());
        // Masking two or three letters would only garble the hook's output.
        let may_be_secret =
            |name, value: &str| value.len() > 3 && Position::Variables.below(name).hidden_in(value).is_some();
        let secret =
            node.hooks.env.iter().filter(|(name, value)| may_be_secret(name, value) || looks_secret(name, value));
        let secrets = cluster.http_proxy.iter().flat_map(HttpProxy::passwords).chain(secret.map(|(_, it)| it.clone()));
        Some(Self {
            hook: point,
            timeout_seconds: node.hooks.timeout.unwrap_or(node.rollout.timeout * 2).as_secs(),
            script: Arc::clone(script),
            secrets: secrets.collect(),
            env,
        })
    }

    pub fn title(&self) -> String {
        self.hook.map_or("the script".into(), |point| format!("the {} hook", point.name()))
    }

    /// The program and its one argument, as Linux reads them from a `#!` line.
    pub fn interpreter(&self) -> Vec<&str> {
        let line = self.script.text.lines().next().and_then(|line| line.strip_prefix("#!")).map(str::trim);
        let line = line.filter(|line| !line.is_empty()).unwrap_or("/bin/sh");
        line.splitn(2, [' ', '\t']).map(str::trim).collect()
    }
}
