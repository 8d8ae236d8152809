//! Brings up the nodes that a scenario starts on, and takes them down again.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::process::append_to;
use super::{Lab, VERSION, eventually, home, lab, output};

#[derive(Clone, Copy)]
pub struct Shape {
    pub control_plane: usize,
    pub workers: usize,
    pub version: &'static str,
    pub start: Start,
}

#[derive(Clone, Copy)]
pub enum Start {
    /// Debian, with no container runtime and nothing of Kubernetes.
    Blank,
    /// kubeadm is installed, and has not run.
    Bare,
    /// A cluster that is made from bare nodes the first time, and saved under this name.
    Saved(&'static str, fn(&Lab) -> Result<()>),
}

/// What [`Lab::base`] describes.
pub const PLAIN: Start =
    Start::Saved("plain", |it| output(lab(&["kubeadm", &it.control_plane().count().to_string()])).map(drop));

impl Shape {
    pub const fn new(control_plane: usize, workers: usize, start: Start) -> Self {
        Self { control_plane, workers, version: VERSION, start }
    }

    fn nodes(self) -> Vec<String> {
        let numbered = |prefix, count| (1..=count).map(move |number| format!("{prefix}{number}"));
        numbered("cp", self.control_plane).chain(numbered("w", self.workers)).collect()
    }

    pub fn saved_name(self) -> Option<String> {
        let Start::Saved(name, _) = self.start else { return None };
        Some(format!("{name}-{}-{}cp-{}w", self.version, self.control_plane, self.workers))
    }
}

impl Lab {
    /// A lab that is up already is used as it is, and left up.
    pub fn start(burgee: &Path, shape: Shape) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        // A later build must not swap the program in the middle of a scenario.
        fs::copy(burgee, folder.path().join("burgee"))?;
        let running = output(lab(&["run", "sh", "-c", "cat \"$LAB_RUN/nodes\""])).ok();
        let needed = shape.nodes();
        let nodes = running.as_ref().map_or(needed.clone(), |names| names.lines().map(str::to_owned).collect());
        ensure!(needed.iter().all(|node| nodes.contains(node)), "the lab that is up lacks some of {needed:?}");
        if running.is_none() {
            output(lab(&["prepare", shape.version]))?;
        }
        let tags = output(lab(&["etcd-tags"]))?;
        let (etcd, later_etcd) = tags.split_once('\n').context("the lab has two releases of etcd")?;
        let mut started = Self {
            nodes,
            burgee: folder.path().join("burgee"),
            folder,
            records: false,
            etcd: etcd.into(),
            later_etcd: later_etcd.into(),
            version: shape.version,
            log: Default::default(),
            takes_down: running.is_none(),
        };
        started.log_as("start")?;
        if running.is_none() {
            started.boot(shape)?;
        }
        Ok(started)
    }

    fn boot(&self, shape: Shape) -> Result<()> {
        let up = |options: &[&str]| {
            let nodes: Vec<&str> = self.nodes.iter().map(String::as_str).collect();
            output(lab(&[&["up"], options, &[shape.version], &nodes].concat())).map(drop)
        };
        let make = match shape.start {
            Start::Blank => return up(&["--blank"]),
            Start::Bare => return up(&[]),
            Start::Saved(_, make) => make,
        };
        let name = shape.saved_name().unwrap_or_default();
        if !home().join("saved").join(&name).exists() {
            up(&[])?;
            make(self)?;
            self.settle()?;
            output(lab(&["save", &name]))?;
        }
        output(lab(&["restore", &name]))?;
        self.settle()
    }

    /// Asks the processes themselves, since the API still tells of the nodes as they were saved.
    fn settle(&self) -> Result<()> {
        let has_proxy = || Ok::<_, anyhow::Error>(self.kubectl(&["get", "daemonsets", "-A"])?.contains("kube-proxy"));
        let leaders = "curl -skf https://127.0.0.1:10257/healthz && curl -skf https://127.0.0.1:10259/healthz";
        for node in &self.nodes {
            eventually(&format!("all runs on {node}"), || {
                if has_proxy()? {
                    self.on(node, "curl -sf http://127.0.0.1:10256/healthz")?;
                }
                Ok(!node.starts_with("cp") || (self.is_serving(node) && self.on(node, leaders).is_ok()))
            })?;
        }
        self.kubectl(&["wait", "--for=condition=Ready", "nodes", "--all", "--timeout=120s"]).map(drop)
    }

    /// Whether another scenario can start here.
    pub fn is_plain(&self) -> bool {
        self.describe(&json!({})).and_then(|()| self.expect_no_changes()).is_ok()
    }

    /// From now on, what programs say is kept under this name.
    pub fn log_as(&mut self, name: &str) -> Result<()> {
        fs::create_dir_all(home().join("logs"))?;
        self.log = home().join(format!("logs/{name}.log"));
        Ok(fs::write(&self.log, "")?)
    }

    /// Adds the state of the cluster to the log, and gives the log's path.
    pub fn log_state(&self) -> Result<&Path> {
        let journal = "ps -eo pid,etimes,comm | grep -E 'kube|etcd'; timeout -s KILL 20 journalctl -u kubelet -o short -n 25 | cut -c -400";
        let of_nodes = self.nodes.iter().map(|node| self.on(node, journal));
        for said in [self.kubectl(&["get", "nodes,pods", "-A", "-o=wide"])].into_iter().chain(of_nodes) {
            writeln!(append_to(&self.log)?, "{}\n", said.unwrap_or_else(|error| error.to_string()))?;
        }
        Ok(&self.log)
    }

    pub fn leave_up(&mut self) {
        self.takes_down = false;
        self.folder.disable_cleanup(true);
        println!("the lab is left up, and its cluster file is in {}", self.folder.path().display());
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.takes_down.then(|| output(lab(&["down"]))) {
            eprintln!("{error:#}");
        }
    }
}
