//! A node in a scratch folder, on which the real scripts run. It takes the same calls as the simulated fleet.
//!
//! A test speaks of paths as a real node has them. These keep a script from this machine's own, even when the tests
//! run as root on a node, and `safety.rs` holds each. They guard against a slip, and are no jail for hostile code.
//!
//! - Every absolute path in a script, an argument or a file is moved below the scratch root, or else it is refused.
//! - PATH has only the stand-ins, and the few tools that `set_up.sh` lists.
//! - Processes are folders in a made-up `/proc`, with numbers that Linux never gives out, and `kill` is a stand-in.
//! - Root runs the scripts as `nobody`.

pub mod paths;
mod session;
mod sources;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

pub use self::sources::{SOURCES, script};
use crate::support::ROOT;

/// The only node's name.
pub const NODE: &str = "cp1";
/// Above Linux's highest limit.
const FIRST_PID: u32 = 5_000_000;
/// They only answer as they are told to.
const PROGRAMS: [&str; 6] = ["id", "journalctl", "kubeadm", "kubectl", "nsenter", "uname"];
/// Each has a file of its own in `stand_ins`.
const STAND_INS: [&str; 8] = ["date", "sha256sum", "signal", "sleep", "stat", "sync", "systemctl", "tail"];
const KUBELET_ARGS: [&str; 2] = ["--kubeconfig=/etc/kubernetes/kubelet.conf", "--config=/var/lib/kubelet/config.yaml"];
const ETCD_ARGS: [&str; 6] = [
    "--data-dir=/var/lib/etcd",
    "--listen-client-urls=https://127.0.0.1:2379,https://192.0.2.11:2379",
    "--listen-peer-urls=https://192.0.2.11:2380",
    "--trusted-ca-file=/etc/etcd/ca.crt",
    "--peer-cert-file=/etc/etcd/peer.crt",
    "--peer-key-file=/etc/etcd/peer.key",
];

#[derive(Clone)]
pub struct Scratch {
    folder: Arc<TempDir>,
    root: String,
    /// Numbers the processes, rules and requests.
    count: Arc<AtomicU32>,
}

impl Scratch {
    /// A node that has joined, and runs only a kubelet.
    pub fn new() -> Self {
        // TMPDIR may be closed to `nobody`, or have a space in it, and a moved path is not always quoted.
        let folder = TempDir::new_in(fs::canonicalize("/tmp").unwrap()).unwrap();
        let root = format!("{}/root", folder.path().display());
        assert!(root.chars().all(|c| c.is_ascii_alphanumeric() || "/.".contains(c)), "{root}");
        // A child process writes the programs, because a file that this one has open for writing cannot be run.
        let set_up = format!("{ROOT}/tests/it/node_scripts/harness/set_up.sh");
        assert!(Command::new("sh").arg(set_up).current_dir(folder.path()).status().unwrap().success());

        let node = Self { folder: Arc::new(folder), root, count: Arc::default() };
        for (name, file) in PROGRAMS.map(|name| (name, "program")).into_iter().chain(STAND_INS.map(|it| (it, it))) {
            symlink(node.beside(&format!("stand-ins/{file}.sh")), node.path(&format!("/usr/bin/{name}"))).unwrap();
        }
        node.answers("uname -n", NODE);
        node.answers("kubeadm version", "v1.33.4\n");
        node.answers("kubelet --version", "Kubernetes v1.33.4\n");
        node.write("/proc/uptime", "1000.00 0\n");
        node.write("/etc/kubernetes/kubelet.conf", "");
        let unit = format!("[Service]\nExecStart=/usr/bin/kubelet {}\n", KUBELET_ARGS.join(" "));
        node.write("/usr/lib/systemd/system/kubelet.service", unit);
        node.start("kubelet", &KUBELET_ARGS);
        node
    }

    /// Where a path of the node's really is.
    pub fn path(&self, path: &str) -> String {
        assert!(path.starts_with('/') && !path.contains("../"), "{path}");
        format!("{}{path}", self.root)
    }

    /// Something of the harness's own, which no script sees.
    fn beside(&self, name: &str) -> String {
        format!("{}/{name}", self.folder.path().display())
    }

    fn next_number(&self) -> u32 {
        self.count.fetch_add(1, Ordering::Relaxed)
    }

    fn moved(&self, content: &[u8]) -> Vec<u8> {
        match str::from_utf8(content) {
            Ok(text) if text.starts_with("#!") => self.moved_script(text).into(),
            Ok(text) => paths::in_data(&self.root, text).unwrap().into(),
            Err(_) => content.into(),
        }
    }

    fn moved_script(&self, text: &str) -> String {
        paths::in_script(&self.root, &sources::traced(text)).unwrap()
    }

    fn moved_back(&self, content: &[u8]) -> String {
        String::from_utf8_lossy(content).replace(&self.root, "")
    }
}

/// Files.
impl Scratch {
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.make_way(path), self.moved(content.as_ref())).unwrap();
        self.set_mode(path, 0o644);
    }

    pub fn link(&self, path: &str, target: &str) {
        symlink(self.path(target), self.make_way(path)).unwrap();
    }

    fn make_way(&self, path: &str) -> String {
        let real = self.path(path);
        fs::create_dir_all(Path::new(&real).parent().unwrap()).unwrap();
        if self.has(path) {
            self.remove(path);
        }
        real
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), PermissionsExt::from_mode(mode)).unwrap();
    }

    pub fn has(&self, path: &str) -> bool {
        fs::symlink_metadata(self.path(path)).is_ok()
    }

    pub fn read(&self, path: &str) -> String {
        self.moved_back(&fs::read(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}")))
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().mode() & 0o777
    }

    /// What a folder holds, in order.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Processes.
impl Scratch {
    /// Gives the folder in `/proc` of a process that started 500 s ago. A static pod's UID is its process's number.
    pub fn start(&self, program: &str, args: &[impl AsRef<str>]) -> String {
        let pid = FIRST_PID + self.next_number();
        let (folder, comm) = (format!("/proc/{pid}"), comm(program));
        let words: Vec<&str> = [program].into_iter().chain(args.iter().map(|arg| arg.as_ref())).collect();
        let is_pod = program == "etcd" || program.starts_with("kube-");
        let slice = if is_pod { format!("kubepods-burstable-pod{pid:032}") } else { "system".into() };
        self.write(&format!("{folder}/comm"), format!("{comm}\n"));
        self.write(&format!("{folder}/cmdline"), words.join("\0") + "\0");
        self.write(&format!("{folder}/cgroup"), format!("0::/{slice}.slice/x\n"));
        self.write(&format!("{folder}/stat"), format!("{pid} ({comm}) S {}50000\n", "0 ".repeat(18)));
        self.write(&format!("{folder}/environ"), "");
        self.link(&format!("{folder}/exe"), if program == "kubelet" { "/usr/bin/kubelet" } else { "/usr/bin/id" });
        folder
    }

    pub fn start_api_server(&self) -> String {
        self.start("kube-apiserver", &["--secure-port=6443"])
    }

    pub fn start_etcd(&self) -> String {
        self.start("etcd", &ETCD_ARGS)
    }

    pub fn start_containerd(&self) -> String {
        self.write("/usr/lib/systemd/system/containerd.service", "");
        self.start("containerd", &["-c", "own.toml"])
    }

    /// The folder in `/proc`, which is another after each restart.
    pub fn process(&self, program: &str) -> String {
        let mut folders = self.names("/proc").into_iter().map(|name| format!("/proc/{name}"));
        let is_it = |file: &str| self.has(file) && self.read(file).trim() == comm(program);
        folders.find(|folder| is_it(&format!("{folder}/comm"))).unwrap()
    }

    pub fn end(&self, program: &str) {
        fs::remove_dir_all(self.path(&self.process(program))).unwrap();
    }
}

fn comm(program: &str) -> &str {
    &program[..program.len().min(15)]
}

/// The stand-ins. Each logs a call as one line, in which `kube` is kubectl against the node's own API server.
/// A rule holds for the calls that have its `words`, and of two answers the later one is given.
impl Scratch {
    pub fn answers(&self, words: &str, stdout: &str) {
        self.add_rule(words, &[("stdout", stdout.as_bytes())]);
    }

    pub fn refuses(&self, words: &str, stderr: &str) {
        self.add_rule(words, &[("stderr", stderr.as_bytes())]);
    }

    /// A relative path is in the folder of kubeadm's dry run.
    pub fn writes(&self, words: &str, path: &str, content: impl AsRef<[u8]>) {
        self.add_rule(words, &[("path", format!("{path}\n").as_bytes()), ("content", content.as_ref())]);
    }

    fn add_rule(&self, words: &str, parts: &[(&str, &[u8])]) {
        let stem = self.beside(&format!("rules/{:04}", self.next_number()));
        fs::write(format!("{stem}.words"), format!("{words}\n")).unwrap();
        for (part, content) in parts {
            fs::write(format!("{stem}.{part}"), self.moved(content)).unwrap();
        }
    }

    /// The calls so far that have these words.
    pub fn calls(&self, words: &str) -> Vec<String> {
        self.log(words).into_iter().map(|(line, _)| line).collect()
    }

    /// What was in the file that each of them was given, such as a patch.
    pub fn inputs(&self, words: &str) -> Vec<String> {
        self.log(words).into_iter().map(|(_, input)| input).collect()
    }

    pub fn forget_calls(&self) {
        fs::write(self.beside("calls"), "").unwrap();
    }

    fn log(&self, words: &str) -> Vec<(String, String)> {
        let log = self.moved_back(&fs::read(self.beside("calls")).unwrap());
        let calls = log.split_terminator('\x1e').map(|call| call.split_once('\x1f').unwrap());
        calls.filter(|(line, _)| line.contains(words)).map(|(line, input)| (line.into(), input.into())).collect()
    }

    /// Whether a shell has come to the start of this file below `src`.
    pub fn has_run(&self, file: &str) -> bool {
        self.has(sources::TRACE) && self.read(sources::TRACE).lines().any(|line| line == file)
    }
}
