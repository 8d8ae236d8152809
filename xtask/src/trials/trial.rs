//! A few settings for one component, and the input files that they stand for.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use burgee::catalog::{Catalogs, Component, Version};
use burgee::finding::Finding;
use burgee::inputs::{self, Input, Options};
use burgee::kubeadm::release;
use burgee::source::{Layer, MemoryFiles, Origin, Source, Tree, read_documents, to_yaml};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::samples::MOUNTED;
use crate::real_kubeadm::{NODE_ADDRESS, NODE_NAME};

pub const SCHEDULER_CONFIG: &str = "/scheduler.yaml";

/// Each word is one setting:
///
/// | Word | Sets |
/// |---|---|
/// | `--name=text` | one of the component's arguments |
/// | `/pointer=yaml` | a field of the component's config file |
/// | `section/pointer=yaml` | a field beside the component's `extraArgs` |
/// | `cluster/pointer=yaml`, `init/pointer=yaml` | a field of kubeadm's ClusterConfiguration or InitConfiguration |
/// | `@name="text"` | a file in [`MOUNTED`], with its text as a JSON string |
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub version: Version,
    pub component: Component,
    pub words: Vec<String>,
}

impl Trial {
    /// The inverse of `to_string`.
    pub fn parse(line: &str) -> Result<Self> {
        let words = shlex::split(line).with_context(|| format!("a quote is not closed in: {line}"))?;
        let [version, component, words @ ..] = &words[..] else { bail!("expected a version and a component: {line}") };
        let component = Component::named(component).with_context(|| format!("`{component}` is not a component"))?;
        Ok(Self { version: version.parse()?, component, words: words.to_vec() })
    }

    /// Each edit replaces the word of its name. `+word` keeps that word too, and `!name` only removes it.
    pub fn edited(&self, edits: &[String]) -> Self {
        let mut edited = self.clone();
        for edit in edits {
            edited.words.retain(|word| name_of(word) != name_of(edit.trim_start_matches('!')));
            if !edit.starts_with('!') {
                edited.words.push(edit.trim_start_matches('+').to_owned());
            }
        }
        edited
    }

    /// Short, and changes whenever the trial does.
    pub fn id(&self) -> String {
        let digest: String = Sha256::digest(self.to_string())[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{} {} {digest}", self.version, self.component)
    }

    pub fn kubeadm_file(&self) -> Result<String> {
        let mut init = self.document("InitConfiguration");
        init.set("/localAPIEndpoint/advertiseAddress", tree(&json!(NODE_ADDRESS)));
        let registration = json!({"name": NODE_NAME, "criSocket": "unix:///run/containerd/containerd.sock"});
        init.set("/nodeRegistration", tree(&registration));
        let mut cluster = self.document("ClusterConfiguration");
        cluster.set("/kubernetesVersion", tree(&json!(format!("v{}", self.version))));
        let (holder, section, arguments) = match self.component {
            Component::ApiServer => (&mut cluster, "/apiServer", "extraArgs"),
            Component::ControllerManager => (&mut cluster, "/controllerManager", "extraArgs"),
            Component::Scheduler => (&mut cluster, "/scheduler", "extraArgs"),
            Component::Etcd => (&mut cluster, "/etcd/local", "extraArgs"),
            Component::Kubelet | Component::Proxy => (&mut init, "/nodeRegistration", "kubeletExtraArgs"),
        };
        if self.flags().next().is_some() {
            holder.set(&format!("{section}/{arguments}"), tree(&self.extra_args()));
        }
        self.set_fields("section", section, holder)?;
        self.set_fields("init", "", &mut init)?;
        self.set_fields("cluster", "", &mut cluster)?;
        let mut documents = vec![init.to_json(), cluster.to_json()];
        if !self.component.is_static_pod() {
            documents.push(self.config()?);
        }
        Ok(documents.iter().map(to_yaml).collect::<Vec<_>>().join("---\n"))
    }

    /// What `burgee check` says.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let text = self.burgee_file()?;
        let input = Input::File(Path::new("trial.yaml"), text.as_bytes());
        let options = Options { root: Some("root".into()), ..Options::default() };
        let mut files = MemoryFiles::default();
        for (path, text) in self.files()? {
            files = files.with(format!("root{path}"), text);
        }
        if self.has_scheduler_config() {
            files = files.with(format!("root{SCHEDULER_CONFIG}"), to_yaml(&self.config()?));
        }
        let mut findings = inputs::check(input, &options, &files, Catalogs::embedded()).findings;
        // etcd is tried alone, so nothing shows whether an API server would reach it.
        if self.component == Component::Etcd {
            findings.retain(|finding| finding.component != Some(Component::ApiServer));
        }
        Ok(findings)
    }

    /// The files that the trial brings, by their path on the node.
    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let files = self.words.iter().filter_map(|word| word.strip_prefix('@')?.split_once('='));
        files.map(|(name, text)| Ok((format!("{MOUNTED}/{name}"), serde_json::from_str(text)?))).collect()
    }

    /// The real scheduler's manifest gets its config file after kubeadm has run, so burgee's input must name it.
    fn burgee_file(&self) -> Result<String> {
        if !self.has_scheduler_config() {
            return self.kubeadm_file();
        }
        let volume = format!("{{name: config, hostPath: {SCHEDULER_CONFIG}, mountPath: {SCHEDULER_CONFIG}}}");
        self.edited(&[format!("+--config={SCHEDULER_CONFIG}"), format!("section/extraVolumes=[{volume}]")])
            .kubeadm_file()
    }

    pub fn has_scheduler_config(&self) -> bool {
        self.component == Component::Scheduler && self.words.iter().any(|word| word.starts_with('/'))
    }

    /// The component's config file.
    pub fn config(&self) -> Result<Json> {
        let mut config = tree(&match self.component {
            Component::Kubelet => {
                json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"})
            }
            Component::Proxy => {
                json!({"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"})
            }
            _ => json!({
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"},
            }),
        });
        self.set_fields("", "", &mut config)?;
        Ok(config.to_json())
    }

    pub fn can_repeat_flags(&self) -> bool {
        release::api_version(self.version).ends_with("v1beta4")
    }

    fn document(&self, kind: &str) -> Tree {
        tree(&json!({"apiVersion": format!("kubeadm.k8s.io/{}", release::api_version(self.version)), "kind": kind}))
    }

    fn flags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.words.iter().filter_map(|word| word.strip_prefix("--")?.split_once('='))
    }

    fn extra_args(&self) -> Json {
        if self.can_repeat_flags() {
            self.flags().map(|(name, value)| json!({"name": name, "value": value})).collect()
        } else {
            self.flags().collect()
        }
    }

    fn set_fields(&self, prefix: &str, below: &str, document: &mut Tree) -> Result<()> {
        let fields = self.words.iter().filter_map(|word| word.strip_prefix(prefix)?.split_once('='));
        for (pointer, yaml) in fields.filter(|(pointer, _)| pointer.starts_with('/')) {
            let value = read_documents(&Source::new(pointer, yaml), Layer::Cluster)?.pop().unwrap_or_default();
            document.set(&format!("{below}{pointer}"), value);
        }
        Ok(())
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.component)?;
        for word in &self.words {
            let is_plain = !word.contains([' ', '"', '\'', '\\', '#']);
            if is_plain {
                write!(f, " {word}")
            } else {
                write!(f, " {}", shlex::try_quote(word).map_err(|_| fmt::Error)?)
            }?;
        }
        Ok(())
    }
}

pub fn file_word(name: &str, text: &str) -> String {
    format!("@{name}={}", Json::from(text))
}

pub fn name_of(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

fn tree(json: &Json) -> Tree {
    Tree::from_json(json, &Origin::default())
}
