//! Runs the real kubeadm where it can change nothing, and collects what it writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use burgee::catalog::{Component, Version};
use burgee::source::{Layer, Source, read_documents};
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::binaries;

/// The name and the address of the node that kubeadm sees.
pub const NODE_NAME: &str = "cp1";
pub const NODE_ADDRESS: &str = "192.0.2.10";

/// The phases that write the static pods and the kubelet's files.
pub const NODE_PHASES: [&str; 3] = ["control-plane all", "etcd local", "kubelet-start"];
/// The phases that print kube-proxy's ConfigMap, from 1.32.
pub const PROXY_PHASES: [&str; 3] = ["certs ca", "kubeconfig admin", "addon kube-proxy --print-manifest"];

const SETUP_FAILED: i32 = 125;

/// Runs in new namespaces. `/etc` and `/usr/libexec` get an overlay, and `/var/lib` and `/run` are replaced.
const ENTER: &str = r#"
root=$1 name=$2 address=$3; shift 3
overlay() { mount -t overlay overlay -o "lowerdir=$1,upperdir=$root$1,workdir=$root/.work$1" "$1"; }
overlay /etc && overlay /usr/libexec && mount --bind "$root/var/lib" /var/lib && mount -t tmpfs tmpfs /run &&
  hostname "$name" && ip link set lo up && ip address add "$address/24" dev lo &&
  ip route add default dev lo src "$address" || exit 125
exec "$@"
"#;

/// A scratch node with no network. What is written to `/etc` and `/var/lib` lands below `root`.
pub struct Sandbox {
    root: TempDir,
    binaries: PathBuf,
}

/// How a run of kubeadm ended.
#[derive(Debug, Default)]
pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(version: Version) -> Result<Self> {
        let sandbox = Self { root: TempDir::new()?, binaries: binaries::folder(version)? };
        for folder in ["/etc", "/usr/libexec", "/.work/etc", "/.work/usr/libexec", "/var/lib", "/input"] {
            fs::create_dir_all(sandbox.path(folder))?;
        }
        Ok(sandbox)
    }

    /// Where a node's path is outside. A relative one is in the folder that programs start in.
    pub fn path(&self, on_node: impl AsRef<Path>) -> PathBuf {
        match on_node.as_ref().strip_prefix("/") {
            Ok(absolute) => self.root.path().join(absolute),
            Err(_) => self.root.path().join("input").join(on_node),
        }
    }

    /// Takes a relative path, or one under `/etc` or `/var/lib`.
    pub fn write(&self, on_node: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(on_node);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(fs::write(path, content)?)
    }

    /// One of this version's programs, ready to start on the scratch node with an empty environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--net", "--mount", "--uts", "sh", "-c", ENTER, "sh"]).arg(self.root.path());
        command.args([NODE_NAME, NODE_ADDRESS]).arg(self.binaries.join(program));
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").current_dir(self.path(""));
        command
    }

    pub fn kubeadm<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<Outcome> {
        let output = self.command("kubeadm").args(args).output().context("cannot run unshare")?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let is_set_up = output.status.code() != Some(SETUP_FAILED) && !stderr.starts_with("unshare:");
        ensure!(is_set_up, "cannot set up a scratch node, which takes root: {stderr}");
        Ok(Outcome {
            succeeded: output.status.success(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr,
        })
    }

    /// Runs phases of `kubeadm init` on a config file, up to the first that fails.
    pub fn init_phases(&self, config: &str, phases: &[&str]) -> Result<Outcome> {
        let mut all = Outcome { succeeded: true, ..Outcome::default() };
        for phase in phases {
            let outcome =
                self.kubeadm(["init", "phase"].into_iter().chain(phase.split(' ')).chain(["--config", config]))?;
            all = Outcome { stdout: all.stdout + &outcome.stdout, stderr: all.stderr + &outcome.stderr, ..outcome };
            if !all.succeeded {
                break;
            }
        }
        Ok(all)
    }

    /// The static pods that have been written.
    pub fn manifests(&self) -> Result<BTreeMap<Component, Json>> {
        let mut manifests = BTreeMap::new();
        for component in Component::STATIC_PODS {
            let manifest = self.read_yaml(&format!("/etc/kubernetes/manifests/{component}.yaml"))?;
            manifests.extend(manifest.map(|manifest| (component, manifest)));
        }
        Ok(manifests)
    }

    pub fn kubelet_config(&self) -> Result<Option<Json>> {
        self.read_yaml("/var/lib/kubelet/config.yaml")
    }

    /// The words of `KUBELET_KUBEADM_ARGS`.
    pub fn kubelet_flags(&self) -> Result<Vec<String>> {
        let text = fs::read_to_string(self.path("/var/lib/kubelet/kubeadm-flags.env"))?;
        let (_, quoted) = text.split_once('=').context("kubeadm-flags.env sets no variable")?;
        Ok(quoted.trim().trim_matches('"').split_whitespace().map(str::to_owned).collect())
    }

    fn read_yaml(&self, on_node: &str) -> Result<Option<Json>> {
        let path = self.path(on_node);
        if path.exists() { Ok(documents(&fs::read_to_string(path)?)?.pop()) } else { Ok(None) }
    }
}

impl Outcome {
    /// kube-proxy's config file, from the output of [`PROXY_PHASES`].
    pub fn proxy_config(&self) -> Result<Json> {
        let (_, manifests) = self.stdout.split_once("---\n").context("kubeadm printed no manifests")?;
        let manifests = documents(manifests)?;
        let text = manifests.iter().find_map(|manifest| manifest["data"]["config.conf"].as_str());
        documents(text.context("kubeadm printed no ConfigMap")?)?.pop().context("kube-proxy's config is empty")
    }
}

pub fn documents(text: &str) -> Result<Vec<Json>> {
    let trees = read_documents(&Source::new("kubeadm's output", text), Layer::Kubeadm)?;
    Ok(trees.iter().map(|tree| tree.to_json()).collect())
}
