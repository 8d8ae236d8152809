//! One node off the lab, for the steps that must not be run there (see lab/README.md).
//!
//! It is the lab's Debian under an overlay, in namespaces with no network. Nothing boots: there is no systemd, kubelet
//! or container runtime, and no cgroup is made.

mod cis;
mod cluster;
mod etcd;
mod kubelet;
mod prepare;
mod renewal;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use tempfile::TempDir;

use crate::lab::harness::{VERSION, build, home, lab, output};
use crate::trials::jail;

#[derive(clap::Args)]
pub struct Args {
    /// Every trial, if none is named
    trials: Vec<Trial>,
    /// Use this program instead of building one
    #[arg(long, value_name = "PATH")]
    burgee: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Trial {
    Prepare,
    Timer,
    Expired,
    Cis,
    Etcd,
}

pub fn run(args: &Args) -> Result<()> {
    output(lab(&["prepare", VERSION]))?;
    for trial in if args.trials.is_empty() { Trial::value_variants() } else { &args.trials } {
        let (began, node, name) = (Instant::now(), Node::new()?, format!("{trial:?}").to_lowercase());
        match trial {
            Trial::Prepare => prepare::trial(&node),
            Trial::Timer | Trial::Expired | Trial::Cis | Trial::Etcd => {
                node.install("burgee", fs::read(args.burgee.clone().map_or_else(|| build("dev"), Ok)?)?)?;
                node.install("xtask", fs::read(std::env::current_exe()?)?)?;
                let mut copy = Command::new("cp");
                copy.args(["etcd", "etcdctl"].map(|it| home().join("etcd/usr/bin").join(it)))
                    .arg(node.path("/usr/bin"));
                output(copy)?;
                // burgee looks for programs beside the kubelet first, and `sleep` stands in for that.
                let start = "ln -s /mnt/kube-* /usr/bin; cp /usr/bin/sleep /usr/local/bin; exec xtask on-lone-node";
                node.shell(&format!("{start} {name}")).map(drop)
            }
        }
        .with_context(|| name.clone())?;
        println!("passed: {name} ({} s)", began.elapsed().as_secs());
    }
    Ok(())
}

pub fn inside(trial: Trial) -> Result<()> {
    ensure!(std::process::id() == 1, "this task is started by `lone-node`, in namespaces of its own");
    match trial {
        Trial::Prepare => bail!("this trial is driven from outside"),
        Trial::Timer => renewal::timer(),
        Trial::Expired => renewal::expired(),
        Trial::Cis => cis::trial(),
        Trial::Etcd => etcd::trial(),
    }
}

/// Its files last from one command to the next, and its processes do not.
struct Node {
    scratch: TempDir,
    binaries: PathBuf,
}

impl Node {
    fn new() -> Result<Self> {
        let node = Self { scratch: TempDir::new()?, binaries: crate::binaries::folder(VERSION.parse()?)? };
        fs::create_dir(node.scratch.path().join("work"))?;
        node.install("systemctl", include_str!("systemctl.sh"))?;
        node.install("ssh", "#!/bin/sh\nexec sh\n")?;
        node.shell("install /mnt/kubeadm /mnt/kubelet /mnt/kubectl /usr/bin && echo 127.0.0.1 localhost >/etc/hosts")?;
        Ok(node)
    }

    /// Where a file that was written on the node is.
    fn path(&self, on_node: &str) -> PathBuf {
        jail::inside(&self.scratch.path().join("upper"), on_node)
    }

    fn install(&self, program: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(&format!("/usr/local/bin/{program}"));
        jail::write(&path, content)?;
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
    }

    fn shell(&self, script: &str) -> Result<String> {
        let mut command = Command::new("unshare");
        command.args(["--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child"]);
        command.args(["sh", "-c", include_str!("enter.sh"), "sh"]);
        command.args::<_, &Path>([&*home().join("base"), self.scratch.path(), &self.binaries]);
        command.args(["sh", "-ec", script]).stdin(Stdio::null());
        command.env_clear().env("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
        let ended = command.output().context("cannot run unshare")?;
        ensure!(ended.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&ended.stderr));
        Ok(String::from_utf8_lossy(&ended.stdout).trim().to_owned())
    }
}
