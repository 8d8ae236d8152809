//! Has real Ansible render a checkout's templates, on a scratch copy and with no network.
//!
//! The copy keeps the roles' variables and templates. Of their tasks it keeps only `set_fact` and `group_by`,
//! which never leave the controller, and every host is reached by the local connection.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burgee::source::{Layer, Source, read_documents};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::binaries;

/// The release that Kubespray v2.31 asks for. It brings ansible-core 2.18 and `ansible.utils`.
const PACKAGES: [&str; 2] = ["ansible==11.13.0", "netaddr==1.3.0"];

/// Task files whose `set_fact` tasks run before the templates are written, by the role that stands in for them.
const EARLY_FACTS: [&str; 4] = [
    "kubespray-defaults/tasks/main.yaml",
    "kubespray_defaults/tasks/main.yml",
    "network_facts/tasks/main.yaml",
    "kubernetes/preinstall/tasks/0020-set_facts.yml",
];

pub struct Run {
    scratch: TempDir,
    pub took: Duration,
}

impl Run {
    /// A file that was rendered for a host, if its play reached that host.
    pub fn file(&self, host: &str, name: &str) -> Option<String> {
        fs::read_to_string(self.scratch.path().join(format!("out/{host}@{name}"))).ok()
    }

    pub fn hosts(&self) -> Result<Vec<String>> {
        let names = fs::read_dir(self.scratch.path().join("out"))?.flatten().map(|entry| entry.file_name());
        let mut hosts: Vec<_> = names.filter_map(|name| Some(name.to_str()?.split_once('@')?.0.to_owned())).collect();
        hosts.sort();
        hosts.dedup();
        Ok(hosts)
    }
}

fn install() -> Result<PathBuf> {
    let venv = binaries::cache().join("ansible");
    if !venv.join("bin/ansible-playbook").exists() {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
        succeed(Command::new(venv.join("bin/pip")).args(["install", "--quiet", "--no-compile"]).args(PACKAGES))?;
    }
    Ok(venv.join("bin/ansible-playbook"))
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{said}");
    Ok(())
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    succeed(Command::new("cp").arg("-r").arg(from).arg(to))
}

/// `hosts_file` is copied with its folder, since a `password` lookup writes there.
pub fn render(checkout: &Path, hosts_file: &Path, extra_vars: &[String]) -> Result<Run> {
    let (program, scratch) = (install()?, tempfile::tempdir()?);
    let (root, folder) = (scratch.path(), hosts_file.parent().context("the inventory has no folder")?);
    copy_folder(folder, &root.join("inventory"))?;
    fs::create_dir(root.join("out"))?;
    copy_without_tasks(&checkout.join("roles"), &root.join("roles"))?;
    // As in a checkout, since the place of a play decides which of these folders it reads.
    fs::create_dir(root.join("playbooks"))?;
    fs::write(root.join("playbooks/render.yml"), playbook(checkout, root)?.to_string())?;
    fs::write(root.join("render.yml"), json!([{"import_playbook": "playbooks/render.yml"}]).to_string())?;
    for vars in ["group_vars", "host_vars", "playbooks/group_vars", "playbooks/host_vars"] {
        if checkout.join(vars).is_dir() {
            copy_folder(&checkout.join(vars), &root.join(vars))?;
        }
    }
    fs::write(
        root.join("ansible.cfg"),
        "[defaults]\nforce_valid_group_names = ignore\nroles_path = ./roles\nhome = ./home\nremote_tmp = ./tmp\n",
    )?;
    let local = json!({
        "ansible_connection": "local",
        "ansible_become": false,
        "ansible_python_interpreter": program.with_file_name("python"),
        "ansible_remote_tmp": root.join("tmp"),
    });
    let mut command = Command::new("nice");
    command.args(["unshare", "-n"]).arg(program).current_dir(root).env("ANSIBLE_CONFIG", root.join("ansible.cfg"));
    command
        .env("LC_ALL", "C.UTF-8")
        .arg("render.yml")
        .arg("-i")
        .arg(Path::new("inventory").join(hosts_file.file_name().unwrap_or_default()));
    command.args(extra_vars.iter().chain([&local.to_string()]).flat_map(|vars| ["-e", vars]));
    if let Ok(password) = folder.with_file_name("vault-password.txt").canonicalize() {
        command.arg("--vault-password-file").arg(password);
    }
    let start = Instant::now();
    succeed(&mut command)?;
    Ok(Run { scratch, took: start.elapsed() })
}

fn copy_without_tasks(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if path.is_file() {
            fs::copy(&path, to.join(name))?;
        } else if !["tasks", "handlers", "molecule", "files", "library"].iter().any(|skipped| name == *skipped) {
            copy_without_tasks(&path, &to.join(name))?;
        }
    }
    Ok(())
}

fn yaml(path: &Path) -> Result<Json> {
    let Ok(text) = fs::read_to_string(path) else { return Ok(json!([])) };
    Ok(read_documents(&Source::new(path, &text), Layer::Kubespray)?.first().map_or(json!([]), |tree| tree.to_json()))
}

/// The tasks that call this module, within their blocks, up to the one that writes kubeadm's file.
fn only(module: &str, tasks: &Json) -> Vec<Json> {
    let writes_config =
        |task: &&Json| task["template"]["src"].as_str().is_some_and(|src| src.starts_with("kubeadm-config"));
    let keep = |task: &Json| match task.get("block").or(task.get("tasks")) {
        Some(inner) => {
            let (when, vars) =
                (task.get("when").unwrap_or(&json!([])).clone(), task.get("vars").unwrap_or(&json!({})).clone());
            Some(json!({"block": only(module, inner), "when": when, "vars": vars}))
        }
        None => task.get(module).map(|_| task.clone()),
    };
    tasks.as_array().into_iter().flatten().take_while(|task| !writes_config(task)).filter_map(keep).collect()
}

fn playbook(checkout: &Path, root: &Path) -> Result<Json> {
    let facts = |file: &str| Ok::<_, anyhow::Error>(only("set_fact", &yaml(&checkout.join("roles").join(file))?));
    let out = |name: &str| format!("{}/out/{{{{ inventory_hostname }}}}@{name}", root.display());
    let template = |src: &str, name| json!({"template": {"src": src, "dest": out(name)}});
    let mut node = facts("kubernetes/node/tasks/facts.yml")?;
    node.extend([template("kubelet-config.v1beta1.yaml.j2", "kubelet"), template("kubelet.env.v1beta1.j2", "env")]);
    let mut control_plane = facts("kubernetes/control-plane/tasks/kubeadm-setup.yml")?;
    control_plane.extend([
        template("kubeadm-config.{{ kubeadm_config_api_version | default('v1beta4') }}.yaml.j2", "kubeadm"),
        template("kubescheduler-config.yaml.j2", "scheduler"),
        json!({"copy": {"content": "{{ kubeadm_init_phases_skip | join(',') }}", "dest": out("skipped")}}),
    ]);
    for (role, tasks) in [("node", node), ("control-plane", control_plane)] {
        let folder = root.join("roles/kubernetes").join(role).join("tasks");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("main.yml"), json!(tasks).to_string())?;
    }
    let mut grouping = only("group_by", &yaml(&checkout.join("roles/dynamic_groups/tasks/main.yml"))?);
    grouping.extend(only("group_by", &yaml(&checkout.join("playbooks/boilerplate.yml"))?));
    let wanted = ["fallback_ip", "main_", "kubelet_flexvolumes", "etcd_deployment_type"];
    let mut early = vec![json!({"set_fact": node_facts()})];
    for file in EARLY_FACTS {
        // The others work out the node's DNS settings from what earlier tasks found there.
        early.extend(
            facts(file)?
                .into_iter()
                .filter(|task| wanted.iter().any(|name| task.to_string().contains(&format!("\"{name}")))),
        );
    }
    let defaults = if checkout.join("roles/kubespray-defaults/defaults").exists() {
        "kubespray-defaults"
    } else {
        "kubespray_defaults"
    };
    Ok(json!([
        {"hosts": "all", "gather_facts": false, "tasks": grouping},
        {"hosts": "all", "gather_facts": false, "roles": [defaults], "tasks": early},
        {"hosts": "k8s_cluster", "gather_facts": false, "roles": [defaults, "kubernetes/node"]},
        {"hosts": "kube_control_plane", "gather_facts": false, "roles": [defaults, "kubernetes/control-plane"]},
    ]))
}

/// What tasks would have found on a node. burgee is told none of it.
fn node_facts() -> Json {
    json!({
        "ansible_default_ipv4": {"address": "198.51.100.{{ groups['all'].index(inventory_hostname) % 250 + 1 }}"},
        "ansible_default_ipv6": {},
        "ansible_hostname": "{{ inventory_hostname }}",
        "ansible_fqdn": "{{ inventory_hostname }}.example.com",
        "ansible_os_family": "Debian",
        "ansible_facts": {"os_family": "Debian"},
        "ansible_architecture": "x86_64",
        "ansible_processor_vcpus": 8,
        "ansible_memtotal_mb": 16000,
        "usr": {"stat": {"writeable": true}},
        "crio_cgroup_driver_result": {"stdout": "systemd"},
        "docker_cgroup_driver_result": {"stdout": "systemd"},
    })
}
