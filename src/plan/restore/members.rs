//! The members of the restored etcd, each as its own manifest describes it.

use crate::catalog::Component::Etcd;
use crate::catalog::{Version, go};
use crate::finding::Finding;
use crate::kubeadm::{Image, command_line, container, host_path};
use crate::model::cluster::Node;
use crate::observe::{Machine, Newcomer, document, last_value};
use crate::plan::codes::RESTORE_REFUSED;
use crate::plan::steps::restore::MemberFiles;
use crate::source::Tree;

/// Before it, a restore can neither bump the revision nor mark it compacted.
const OLDEST_ETCD: Version = Version::new(3, 5, 10);
const CERTIFICATES: [&str; 4] = ["apiserver.crt", "apiserver-etcd-client.crt", "etcd/server.crt", "etcd/peer.crt"];

pub struct Member<'a> {
    pub node: &'a Node,
    pub machine: &'a Machine,
    pub name: String,
    /// With commas between them.
    pub peer_urls: String,
    pub version: Option<Version>,
    pub files: MemberFiles,
}

impl<'a> Member<'a> {
    /// On a node that is left of the control plane.
    pub fn surviving(node: &'a Node, machine: &'a Machine) -> Result<Self, Box<Finding>> {
        let help = "put it back, or run `kubeadm reset` there so that the node joins anew";
        let pod = machine.etcd_pod().ok_or_else(|| refusal(node, "has no manifest of etcd", help))?;
        Self::of_pod(node, machine, &pod)
    }

    /// On a bare machine. One whose kubeadm has staged nothing is refused or prepared first, so it is only foreseen.
    pub fn founding(node: &'a Node, newcomer: &'a Newcomer) -> Result<Self, Box<Finding>> {
        let (machine, staged) = (&newcomer.machine, newcomer.staged.as_ref().and_then(|it| it.as_ref().ok()));
        match staged.and_then(|staged| document("etcd.yaml", staged.files.get(&Etcd)?)) {
            Some(pod) => Self::of_pod(node, machine, &pod),
            None => {
                let (name, files) = (node.name.clone(), MemberFiles::default());
                Ok(Self { node, machine, name, peer_urls: String::new(), version: None, files })
            }
        }
    }

    fn of_pod(node: &'a Node, machine: &'a Machine, pod: &Tree) -> Result<Self, Box<Finding>> {
        let args = command_line(pod, Etcd);
        let flag = |name: &str| last_value(&args, name).filter(|value| !value.is_empty());
        let version = Image::of(pod, Etcd).and_then(|image| image.etcd_version());
        let forcing = args.iter().rfind(|arg| arg.name == "force-new-cluster");
        if forcing.is_some_and(|arg| arg.value.as_deref().and_then(go::parse_bool) != Some(false)) {
            let help = "take `force-new-cluster` out of its manifest and out of the file";
            return Err(refusal(node, "would make the restored data a cluster of its own at each start", help));
        } else if flag("wal-dir").is_some() {
            let help = "take `wal-dir` out of its manifest and out of the file";
            return Err(refusal(node, "keeps etcd's log apart from its data", help));
        } else if let Some(old) = version.filter(|version| *version < OLDEST_ETCD) {
            let problem = format!("has etcd {old}, which cannot make clients forget what they have cached");
            return Err(refusal(node, &problem, &format!("give its manifest the image of {OLDEST_ETCD} or later")));
        }
        let data = flag("data-dir").and_then(|folder| host_path(pod, Etcd, folder));
        let image = container(pod, Etcd).and_then(|it| it.text_at("/image"));
        let (Some(name), Some(peer_urls), Some(data), Some(image)) =
            (flag("name"), flag("initial-advertise-peer-urls"), data, image)
        else {
            let help = "its manifest needs `--name`, `--initial-advertise-peer-urls`, and a `--data-dir` on the host";
            return Err(refusal(node, "does not run etcd as kubeadm does", help));
        };
        let (manifest, aside) = (machine.manifest_path(Etcd), machine.stopped_etcd_path());
        let files = MemberFiles { manifest, aside, data: data.trim_end_matches('/').into(), image: image.into() };
        Ok(Self { node, machine, name: name.into(), peer_urls: peer_urls.into(), version, files })
    }

    /// Why it might start while its data is replaced, or not start afterwards.
    pub fn obstacle(&self) -> Option<Finding> {
        let (node, machine) = (self.node, self.machine);
        let has_expired = |name: &&str| {
            let certificate = machine.certificates.in_folder(name).and_then(|file| file.certificate.as_ref());
            certificate.is_some_and(|it| it.not_after < (machine.now / 1000) as i64)
        };
        let (problem, help) = if let Some(stray) =
            machine.stray_manifests(Etcd).into_iter().find(|path| *path != self.files.aside)
        {
            (format!("would start etcd from {stray} while its data is replaced"), "move that file out of the folder")
        } else if machine.pending.is_some() && !machine.pending_is_manual {
            let problem = "has an interrupted change, whose timer may start etcd at any moment";
            (problem.to_owned(), "wait until the timer has undone that change")
        } else {
            let expired = CERTIFICATES.into_iter().find(has_expired)?;
            (
                format!("cannot start its control plane, since {expired} has expired"),
                "run `kubeadm certs renew all` there",
            )
        };
        Some(*refusal(node, &problem, help))
    }

    /// Its part of `--initial-cluster`.
    pub fn entry(&self) -> String {
        self.peer_urls.split(',').map(|url| format!("{}={url}", self.name)).collect::<Vec<_>>().join(",")
    }
}

fn refusal(node: &Node, problem: &str, help: &str) -> Box<Finding> {
    RESTORE_REFUSED.error(&node.origin, format!("`{}` {problem}", node.name)).help(help).into()
}
