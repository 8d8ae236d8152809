//! A scratch control-plane node, on which trials meet the real programs. It must be in its own namespaces.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use burgee::catalog::{Component, Version};
use burgee::source::to_yaml;
use serde_json::Value as Json;

use super::jail::{Jail, Running, inside, write};
use super::pod;
use super::trial::{SCHEDULER_CONFIG, Trial};
use super::{Outcome, Verdict, samples};
use crate::binaries;
use crate::catalog::etcd;
use crate::real_kubeadm::{NODE_ADDRESS, Sandbox, documents};

/// Its kubeadm makes the certificates for all versions.
pub const NEWEST: Version = Version::new(1, 34, 3);

const LIMIT: Duration = Duration::from_secs(60);

/// The kubelet asks for this file right after it has validated its configuration, and ends there.
const ABSENT_KUBECONFIG: &str = "/absent.conf";

pub struct Node {
    scratch: PathBuf,
    version: Version,
    sandbox: Sandbox,
    /// Where the node's files are.
    root: PathBuf,
    /// The unchanged API server and its etcd, which the other components and pod validation share.
    shared: Option<[Running; 2]>,
    /// The volumes and variables that have passed pod validation. kubeadm drops those that a component cannot take.
    valid_pod_words: Vec<(Component, Vec<String>)>,
    /// Every API server runs on the first.
    etcds: Vec<(Version, PathBuf)>,
}

impl Node {
    pub fn new(scratch: &Path) -> Result<Self> {
        run(Command::new("ip").args(["link", "set", "lo", "up"]))?;
        run(Command::new("ip").args(["address", "add", NODE_ADDRESS, "dev", "lo"]))?;
        run(Command::new("mount").args(["-t", "tmpfs", "tmpfs"]).arg(scratch))?;
        let sandbox = Sandbox::new(NEWEST)?;
        let node = Self {
            scratch: scratch.into(),
            version: NEWEST,
            root: sandbox.path("/"),
            sandbox,
            shared: None,
            valid_pod_words: Vec::new(),
            etcds: etcds()?,
        };
        let plain = Trial { version: NEWEST, component: Component::ApiServer, words: Vec::new() };
        for phase in ["certs all", "kubeconfig controller-manager", "kubeconfig scheduler"] {
            ensure!(node.kubeadm(&plain, phase)?.is_none(), "kubeadm failed in `{phase}`");
        }
        samples::place(&node.root)?;
        // The kubelet and kube-proxy run as `nobody`, and get an empty folder in place of the cgroups.
        for folder in ["sys/fs/cgroup", "var/lib/kubelet", "tmp"] {
            fs::create_dir_all(node.root.join(folder))?;
        }
        run(Command::new("chmod").args(["-R", "a+rwX"]).arg(&node.root))?;
        Ok(node)
    }

    /// Keeps the certificates, which are slow to make.
    fn change_version(&mut self, version: Version) -> Result<()> {
        self.shared = None;
        let sandbox = Sandbox::new(version)?;
        run(Command::new("cp").arg("-a").arg(self.root.join(".")).arg(sandbox.path("/")))?;
        (self.version, self.root, self.sandbox) = (version, sandbox.path("/"), sandbox);
        Ok(())
    }

    pub fn judge(&mut self, trial: &Trial) -> Result<Verdict> {
        if trial.version != self.version {
            self.change_version(trial.version)?;
        }
        let files = trial.files()?;
        for (path, text) in &files {
            ensure!(!inside(&self.root, path).exists(), "{path} is a sample's name");
            write(&inside(&self.root, path), text)?;
        }
        let verdict = self.run(trial)?;
        files.iter().try_for_each(|(path, _)| fs::remove_file(inside(&self.root, path)))?;
        Ok(verdict)
    }

    fn run(&mut self, trial: &Trial) -> Result<Verdict> {
        let phase = match trial.component {
            Component::Kubelet => "kubelet-start".to_owned(),
            Component::Etcd => "etcd local".to_owned(),
            Component::Proxy => "control-plane scheduler".to_owned(),
            other => format!("control-plane {}", other.name().trim_start_matches("kube-")),
        };
        if let Some(refusal) = self.kubeadm(trial, &phase)? {
            return Ok(Verdict::new(Outcome::Rejected, &refusal));
        }
        match trial.component {
            Component::Kubelet => self.validate_kubelet(trial),
            Component::Proxy => self.validate_proxy(trial),
            _ => self.run_static_pod(trial),
        }
    }

    /// Runs a phase of `kubeadm init`, and gives its output if it fails.
    fn kubeadm(&self, trial: &Trial, phase: &str) -> Result<Option<String>> {
        self.sandbox.write("kubeadm.yaml", trial.kubeadm_file()?)?;
        let outcome = self.sandbox.init_phases("kubeadm.yaml", &[phase])?;
        Ok((!outcome.succeeded).then_some(outcome.stderr))
    }

    fn validate_kubelet(&self, trial: &Trial) -> Result<Verdict> {
        let mut arguments = words("--config=/var/lib/kubelet/config.yaml");
        arguments.extend(self.sandbox.kubelet_flags()?);
        arguments.extend(["--kubeconfig", "--bootstrap-kubeconfig"].map(|flag| format!("{flag}={ABSENT_KUBECONFIG}")));
        let (_, output) = self.run_agent(trial, &arguments)?;
        let validated = output.lines().any(|line| line.contains(ABSENT_KUBECONFIG) && !line.contains("FLAG:"));
        Ok(if validated { Verdict::new(Outcome::Starts, "") } else { Verdict::new(Outcome::Exits, &output) })
    }

    /// `--write-config-to` makes kube-proxy end right after it has validated its configuration.
    fn validate_proxy(&self, trial: &Trial) -> Result<Verdict> {
        write(&self.root.join("proxy.yaml"), to_yaml(&trial.config()?))?;
        let (succeeded, output) =
            self.run_agent(trial, &words("--config=/proxy.yaml --write-config-to=/tmp/proxy.yaml"))?;
        Ok(if succeeded { Verdict::new(Outcome::Starts, "") } else { Verdict::new(Outcome::Exits, &output) })
    }

    fn run_agent(&self, trial: &Trial, arguments: &[String]) -> Result<(bool, String)> {
        let program = binaries::folder(trial.version)?.join(trial.component.name());
        let mut agent =
            Jail::new(&self.root).unprivileged().start(&program, arguments, &self.scratch.join("agent.log"))?;
        let succeeded = agent.wait(LIMIT)?.with_context(|| format!("it did not end: {trial}"))?;
        Ok((succeeded, agent.output()?))
    }

    fn run_static_pod(&mut self, trial: &Trial) -> Result<Verdict> {
        let mut manifest = self.manifest(trial.component)?;
        let pod_words: Vec<String> = trial.words.iter().filter(|word| word.starts_with("section/")).cloned().collect();
        let changes_pod =
            !pod_words.is_empty() && !self.valid_pod_words.contains(&(trial.component, pod_words.clone()));
        let needs_api = matches!(trial.component, Component::ControllerManager | Component::Scheduler);
        if changes_pod || needs_api {
            self.share_api_server()?;
        }
        if changes_pod && let Some(refusal) = pod::validate(&manifest)? {
            return Ok(Verdict::new(Outcome::PodInvalid, &refusal));
        }
        if changes_pod {
            self.valid_pod_words.push((trial.component, pod_words));
        }
        if needs_api {
            pod::release_leases()?;
        } else {
            self.shared = None;
        }
        if trial.has_scheduler_config() {
            write(&inside(&self.root, SCHEDULER_CONFIG), to_yaml(&trial.config()?))?;
            pod::add_file_flag(&mut manifest, "config", SCHEDULER_CONFIG);
        }
        let _etcd = (trial.component == Component::ApiServer).then(|| self.start_etcd()).transpose()?;
        let mut running = self.start(trial, &manifest, "trial")?;
        pod::watch(&mut running, trial.component, &manifest)
    }

    fn share_api_server(&mut self) -> Result<()> {
        if self.shared.is_some() {
            return Ok(());
        }
        let words = vec![format!("--token-auth-file={}/tokens.csv", samples::MOUNTED)];
        let trial = Trial { version: self.version, component: Component::ApiServer, words };
        ensure!(self.kubeadm(&trial, "control-plane apiserver")?.is_none(), "kubeadm refused the shared API server");
        let (manifest, etcd) = (self.manifest(trial.component)?, self.start_etcd()?);
        let mut server = self.start(&trial, &manifest, "shared")?;
        let verdict = pod::watch(&mut server, trial.component, &manifest)?;
        ensure!(verdict.outcome == Outcome::Starts, "the shared API server did not start: {verdict}");
        self.shared = Some([server, etcd]);
        Ok(())
    }

    /// An empty etcd where kubeadm's API server looks for it.
    fn start_etcd(&self) -> Result<Running> {
        let pki = self.root.join("etc/kubernetes/pki/etcd");
        let mut etcd = Command::new(&self.etcds[0].1);
        etcd.arg("--data-dir").arg(emptied(self.scratch.join("etcd"))?);
        etcd.arg("--cert-file").arg(pki.join("server.crt")).arg("--key-file").arg(pki.join("server.key"));
        etcd.args(["--listen-client-urls=https://127.0.0.1:2379", "--advertise-client-urls=https://127.0.0.1:2379"]);
        Running::start(etcd.args(["--heartbeat-interval=20", "--election-timeout=100"]), &self.scratch.join("etcd.log"))
    }

    fn manifest(&self, component: Component) -> Result<Json> {
        let text = fs::read_to_string(self.root.join(format!("etc/kubernetes/manifests/{component}.yaml")))?;
        documents(&text)?.pop().context("the manifest is empty")
    }

    /// Starts a manifest's command with only the manifest's mounts.
    fn start(&self, trial: &Trial, manifest: &Json, name: &str) -> Result<Running> {
        let mut jail = Jail::new(&emptied(self.scratch.join(name))?);
        if trial.component == Component::Etcd {
            emptied(self.root.join("var/lib/etcd"))?;
        }
        for mount in pod::mounts(manifest) {
            let from = inside(&self.root, mount.host_path);
            if !from.exists() {
                fs::create_dir_all(&from)?;
            }
            jail.mount(&from, mount.mount_path, mount.read_only);
        }
        let program = match trial.component {
            Component::Etcd => {
                let wanted = pod::image_version(manifest)?.series();
                self.etcds.iter().find(|(version, _)| version.series() == wanted).context("no such etcd")?.1.clone()
            }
            other => binaries::folder(trial.version)?.join(other.name()),
        };
        jail.start(&program, &pod::arguments(manifest), &self.scratch.join(format!("{name}.log")))
    }
}

pub fn etcds() -> Result<Vec<(Version, PathBuf)>> {
    etcd::SUITES.into_iter().map(etcd::binary).collect()
}

fn emptied(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

fn run(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}
