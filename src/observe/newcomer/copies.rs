//! The files that a joining node lacks, and may get from its peers.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{self, Component};
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::observe::paths::lacking_paths;
use crate::observe::{Certificate, File, Machine, NamedPath};
use crate::remote::{Call, Error, Fleet, Script};

const STAGE: Script = Script { name: "stage", text: include_str!("../stage.sh") };
/// Secrets that work only if every control-plane node has the same.
const CLUSTER_WIDE: [&str; 4] =
    ["cluster-signing-", "encryption-provider-config", "service-account-", "token-auth-file"];
/// A file with one of these holds a key or a client's credentials, whatever setting names it.
const CREDENTIALS: [&str; 3] = ["PRIVATE KEY", "client-key", "client-certificate"];

#[derive(Default)]
pub struct Copies {
    /// By path: a peer that holds the file as all others do.
    pub shared: BTreeMap<String, (String, File)>,
    /// By path: the only peer, whose file may be its own identity.
    pub withheld: BTreeMap<String, String>,
}

impl Copies {
    pub(super) fn read(
        fleet: &Fleet,
        resolved: &Resolved,
        (node, machine): (&Node, &Machine),
        peers: &[&String],
    ) -> Result<Self, Error> {
        let lacking = lacking_paths(resolved, node, machine);
        if lacking.is_empty() {
            return Ok(Self::default());
        }
        let paths: BTreeSet<&str> = lacking.iter().map(|it| &*it.path).collect();
        // Two peers with the same file show that it is not one node's own. A single peer shows nothing.
        let doubtful = lacking.iter().filter(|it| peers.len() == 1 && !is_cluster_wide(resolved, node, it));
        let is_secret = |it: &&NamedPath| catalog::notes(it.component, &it.setting).secret_file;
        let secret: BTreeSet<&str> = doubtful.clone().filter(is_secret).map(|it| &*it.path).collect();
        let doubtful: BTreeSet<&str> = doubtful.map(|it| &*it.path).collect();

        let mut copies = Self::default();
        for (position, &peer) in peers.iter().enumerate() {
            let mut call = Call::new(STAGE).args(paths.iter().map(|path| format!("stat:{path}")));
            if position == 0 {
                call = call.args(paths.difference(&secret).map(|path| format!("read:{path}")));
            }
            let answer = fleet.ask(peer, &call).map_err(|error| Error::Failed(format!("its peer {}", error.on(peer))));
            let mut there = Machine::default();
            there.add_files(&answer?);
            fleet.rest(peer);
            if position > 0 {
                copies
                    .shared
                    .retain(|path, (_, file)| there.files.get(path).is_some_and(|it| it.digest == file.digest));
                continue;
            }
            for (path, file) in there.files {
                let may_be_own = doubtful.contains(&*path) && file.content.as_deref().is_some_and(is_identity);
                if may_be_own || secret.contains(&*path) {
                    copies.withheld.insert(path, peer.clone());
                } else if file.content.is_some() {
                    copies.shared.insert(path, (peer.clone(), file));
                }
            }
        }
        Ok(copies)
    }
}

fn is_cluster_wide(resolved: &Resolved, node: &Node, named: &NamedPath) -> bool {
    let cluster = resolved.groups[node.group].cluster_configuration.as_deref();
    // kubeadm itself hands these to every control-plane node that joins, along with the CA keys.
    let of_external_etcd = ["/etcd/external/certFile", "/etcd/external/keyFile"]
        .iter()
        .any(|field| cluster.and_then(|it| it.text_at(field)) == Some(&named.written));
    named.component != Component::Kubelet
        && (of_external_etcd || CLUSTER_WIDE.iter().any(|start| named.setting.starts_with(start)))
}

fn is_identity(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    CREDENTIALS.iter().any(|mark| text.contains(mark))
        || (text.trim_start().starts_with("-----BEGIN CERTIFICATE")
            && Certificate::parse(content).is_some_and(|it| !it.is_authority))
}
