//! Runs burgee, kubectl and shell commands in the lab.

mod client;
mod process;
mod start;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

pub use client::{Client, Counted};
pub use process::{Ended, Running};
pub use start::{PLAIN, Shape, Start};

pub const VERSION: &str = "1.33.4";
/// On a control-plane node, runs etcdctl against its member.
pub const ETCDCTL: &str = "nsenter --target $(pgrep -x etcd) --mount etcdctl --dial-timeout 30s --command-timeout 60s \
    --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/peer.crt \
    --key /etc/kubernetes/pki/etcd/peer.key";
const PATIENCE: Duration = Duration::from_secs(360);

/// Nodes are `cp1`, `cp2`… and `w1`, `w2`…, and each worker is alone in a pool: `pool-w1`.
pub struct Lab {
    pub nodes: Vec<String>,
    pub burgee: PathBuf,
    /// Holds the cluster file and what it names.
    pub folder: TempDir,
    pub records: bool,
    /// The tags of the two releases of etcd that the registry has.
    pub etcd: String,
    pub later_etcd: String,
    version: &'static str,
    log: PathBuf,
    takes_down: bool,
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// Where `lab/lab` keeps what it has built.
pub fn home() -> PathBuf {
    std::env::var_os("LAB_HOME").map_or_else(|| "/var/tmp/burgee-lab".into(), PathBuf::from)
}

pub fn lab(args: &[&str]) -> Command {
    let mut command = Command::new(root().join("lab/lab"));
    command.args(args).stdin(Stdio::null());
    command
}

pub fn output(mut command: Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Waits for a condition. An error counts as "not yet".
pub fn eventually(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match holds() {
            Ok(true) => return Ok(()),
            last => ensure!(Instant::now() < deadline, "waited in vain until {what}: {last:?}"),
        }
        std::thread::sleep(Duration::from_millis(700));
    }
}

impl Lab {
    /// Creates a cluster with these settings on bare nodes, and gives `kubectl` its kubeconfig.
    pub fn create(&self, settings: &Json) -> Result<Ended> {
        self.describe(settings)?;
        let created = self.burgee(&["create", "--yes"])?.expect(0, &["burgee kubeconfig"])?;
        self.fetch_kubeconfig().map(|()| created)
    }

    pub fn fetch_kubeconfig(&self) -> Result<()> {
        let copy = "umask 077; ssh root@cp1 cat /etc/kubernetes/admin.conf >\"$LAB_RUN/kubeconfig\"";
        output(lab(&["run", "sh", "-c", copy])).map(drop)
    }

    pub fn control_plane(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(String::as_str).filter(|node| node.starts_with("cp"))
    }

    pub fn address(&self, node: &str) -> String {
        format!("172.30.0.1{}", self.nodes.iter().position(|it| it == node).map_or(0, |at| at + 1))
    }

    /// The cluster file that says nothing but what `lab kubeadm` said.
    pub fn base(&self) -> Json {
        let one_cpu = json!({"nodeRegistration": {"ignorePreflightErrors": ["NumCPU"]}});
        let mut file = json!({
            "apiVersion": "burgee/v1", "kind": "Cluster", "name": "lab", "kubernetes": self.version,
            "endpoint": "172.30.0.1:6443",
            "kubeadm": {"cluster": {"etcd": {"local": {"imageTag": self.etcd}}}, "init": one_cpu, "join": one_cpu},
        });
        for node in &self.nodes {
            let pool = if node.starts_with("cp") {
                &mut file["controlPlane"]
            } else {
                &mut file["pools"][format!("pool-{node}")]
            };
            pool["nodes"][node] = json!({"address": self.address(node)});
        }
        file
    }

    /// Writes `cluster.yaml`: the base with this merged in.
    pub fn describe(&self, settings: &Json) -> Result<()> {
        let mut file = self.base();
        json_patch::merge(&mut file, settings);
        self.write("cluster.yaml", &burgee::source::to_yaml(&file))
    }

    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), content)?)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join(name))?)
    }

    /// Starts `burgee COMMAND cluster.yaml OPTIONS…`. The command may have two words, as `etcd backup` has.
    pub fn start_burgee(&self, args: &[&str]) -> Result<Running> {
        let program = self.burgee.to_string_lossy();
        let mut words = vec![&*program];
        words.extend(args[0].split(' '));
        words.push("cluster.yaml");
        words.extend(&args[1..]);
        self.spawn(&words)
    }

    pub fn burgee(&self, args: &[&str]) -> Result<Ended> {
        self.start_burgee(args)?.wait()
    }

    /// Applies these settings, which must succeed.
    pub fn apply(&self, settings: &Json) -> Result<Ended> {
        self.describe(settings)?;
        self.burgee(&["apply", "--yes"])?.expect(0, &[])
    }

    pub fn expect_no_changes(&self) -> Result<()> {
        self.burgee(&["plan", "--exit-code"])?.expect(0, &["No changes"]).map(drop)
    }

    /// Runs a shell command as root on a node.
    pub fn on(&self, node: &str, command: &str) -> Result<String> {
        output(lab(&["run", "ssh", &format!("root@{node}"), command]))
    }

    pub fn kubectl(&self, args: &[&str]) -> Result<String> {
        output(lab(&[&["run", "kubectl", "--request-timeout=20s"], args].concat()))
    }

    /// Whether a node's own API server is ready.
    pub fn is_serving(&self, node: &str) -> bool {
        self.kubectl(&["--server", &format!("https://{}:6443", self.address(node)), "get", "--raw=/readyz"]).is_ok()
    }

    /// Waits until every node is Ready, and none is cordoned.
    pub fn await_nodes(&self) -> Result<()> {
        eventually("every node is in service", || {
            let nodes = self.kubectl(&["get", "nodes", "--no-headers"])?;
            let in_service = nodes.lines().filter(|line| line.split_whitespace().nth(1) == Some("Ready"));
            ensure!(in_service.count() == self.nodes.len(), "{nodes}");
            Ok(true)
        })
    }

    pub fn pid(&self, node: &str, program: &str) -> Result<String> {
        self.on(node, &format!("pgrep -x {program:.15}"))
    }

    pub fn command_line(&self, node: &str, program: &str) -> Result<Vec<String>> {
        let words = self.on(node, &format!("cat /proc/$(pgrep -x {program:.15})/cmdline"))?;
        Ok(words.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The kubelet's effective configuration.
    pub fn configz(&self, node: &str) -> Result<Json> {
        let text = self.kubectl(&["get", &format!("--raw=/api/v1/nodes/{node}/proxy/configz")])?;
        Ok(serde_json::from_str::<Json>(&text)?["kubeletconfig"].take())
    }

    /// A digest of everything that burgee might write on any node.
    pub fn fingerprint(&self) -> Result<Vec<String>> {
        let places =
            "/etc/kubernetes /etc/default /etc/systemd/system /var/lib/burgee /var/lib/kubelet/*.* /root /home";
        let command = format!("find {places} -printf '%p %T@\\n' 2>/dev/null | sort | sha256sum");
        self.nodes.iter().map(|node| self.on(node, &command)).collect()
    }
}

pub fn build(profile: &str) -> Result<PathBuf> {
    build_in(root(), profile)
}

pub fn build_in(checkout: &Path, profile: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(checkout).args(["build", "--package=burgee", "--message-format=json", "--profile", profile]);
    let messages = output(cargo)?;
    let executable = |line: &str| Some(serde_json::from_str::<Json>(line).ok()?["executable"].as_str()?.into());
    messages.lines().find_map(executable).context("cargo built no program")
}
