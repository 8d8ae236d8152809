//! Which engine a model is for, and which Kubernetes that engine deploys.

use std::fmt;

use super::codes::ENGINE_REFUSES;
use super::model::{Model, start_of};
use super::schema::{property, text};
use crate::catalog::Version;
use crate::finding::Finding;
use crate::inputs::kubeadm::ASSUMED_VERSION;
use crate::source::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Aks,
    Acs,
}

/// The last minor that acs-engine deploys.
const LAST_OF_ACS: u32 = 13;
const FIRST_MINOR: u32 = 6;
/// The newest patch release that aks-engine lists for each minor from 1.6 to 1.24, its last.
const PATCHES: [u32; 19] = [13, 16, 15, 11, 13, 10, 9, 12, 10, 12, 15, 17, 20, 16, 15, 14, 17, 17, 17];

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Aks { "aks-engine" } else { "acs-engine" })
    }
}

/// One engine at work on a model.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub model: &'a Model,
    pub engine: Engine,
    pub version: Version,
}

impl<'a> Run<'a> {
    /// With the version that the engine picks for a model that names none.
    pub fn by_default(model: &'a Model, engine: Engine) -> Self {
        let version = match engine {
            Engine::Aks if model.is_azure_stack() => Version::new(1, 23, 15),
            Engine::Aks => Version::new(1, 23, 17),
            Engine::Acs if model.profiles.iter().any(|profile| profile.is_windows()) => Version::new(1, 9, 11),
            Engine::Acs => Version::new(1, 10, 9),
        };
        Self { model, engine, version }
    }

    pub fn is_aks(&self) -> bool {
        self.engine == Engine::Aks
    }

    pub fn since(&self, minor: u32) -> bool {
        self.version.minor >= minor
    }

    pub fn has_rbac(&self) -> bool {
        self.model.switch("enableRbac") != Some(false)
    }

    pub fn has_secure_kubelet(&self) -> bool {
        self.model.switch("enableSecureKubelet") != Some(false)
    }

    pub fn has_cloud_controller_manager(&self) -> bool {
        self.model.is_on("useCloudControllerManager")
    }
}

pub struct Choice<'a> {
    pub run: Run<'a>,
    /// False if the model fits acs-engine as well.
    pub is_sure: bool,
    pub written: Option<Version>,
    pub origin: Origin,
}

/// `named` holds the engines that alone have one of the model's properties.
pub fn choose<'a>(
    model: &'a Model,
    named: &[Engine],
    asked: Option<Version>,
    findings: &mut Vec<Finding>,
) -> Choice<'a> {
    let (written, origin) = written_version(model, findings).unzip();
    let origin = origin.unwrap_or_else(|| start_of(&model.root));
    let version = asked.or(written);
    let known = identify(model, named, version);
    let mut run = Run::by_default(model, known.unwrap_or(Engine::Aks));
    run.version = version.unwrap_or(run.version);
    if version.is_none() {
        let doubt = if known.is_none() { "; the model would fit acs-engine too" } else { "" };
        let message =
            format!("no version is written, so this is judged as {}'s default, {}{doubt}", run.engine, run.version);
        findings
            .push(ASSUMED_VERSION.note(&origin, message).help("write `orchestratorRelease`, or pass `--kubernetes`"));
    } else if run.since(FIRST_MINOR + PATCHES.len() as u32) {
        let message =
            format!("aks-engine deploys nothing after 1.24, so its last rules are applied to {}", run.version);
        findings.push(ASSUMED_VERSION.note(&origin, message));
    }
    Choice { run, is_sure: known.is_some(), written, origin: if asked.is_some() { Origin::default() } else { origin } }
}

fn identify(model: &Model, named: &[Engine], version: Option<Version>) -> Option<Engine> {
    if version.is_some_and(|version| version.minor > LAST_OF_ACS) {
        return Some(Engine::Aks);
    }
    let lacks_type = model.root.at("/properties/orchestratorProfile/orchestratorType").is_none();
    let is_dated = text(&model.root, "apiVersion").is_some_and(|version| version.starts_with("20"));
    let mut distros = model.profiles.iter().filter_map(|profile| text(&profile.tree, "distro"));
    let has_new_distro = distros.any(|distro| distro.contains(".04") || distro == "flatcar");
    let has_ipv6 = model.has_feature("enableIPv6DualStack") || model.has_feature("enableIPv6Only");
    if named.contains(&Engine::Aks) || lacks_type || has_new_distro || has_ipv6 {
        Some(Engine::Aks)
    } else {
        (named.contains(&Engine::Acs) || is_dated || version.is_some()).then_some(Engine::Acs)
    }
}

fn written_version(model: &Model, findings: &mut Vec<Finding>) -> Option<(Version, Origin)> {
    let profile = model.section("orchestratorProfile")?;
    let mut read = |name: &str| {
        let (entry, text) = (property(profile, name)?, text(profile, name)?);
        let version = text.parse::<Version>().ok().filter(|version| version.major == 1);
        if version.is_none() {
            let finding = ENGINE_REFUSES.error(&entry.origin, format!("`{name}` is not a Kubernetes version"));
            findings.push(finding.setting(name).help("write a release as `1.24`, and a version as `1.24.17`"));
        }
        Some((version?, entry.origin.clone()))
    };
    match (read("orchestratorVersion"), read("orchestratorRelease")) {
        (Some(exact), Some(release)) if exact.0.series() != release.0.series() => {
            let finding = ENGINE_REFUSES.error(&exact.1, "`orchestratorVersion` is not of `orchestratorRelease`");
            findings.push(finding.related(&release.1, "the release").help("keep one of the two"));
            Some(exact)
        }
        (Some(exact), _) => Some(exact),
        (None, release) => release.map(|(release, origin)| {
            let patch = release.minor.checked_sub(FIRST_MINOR).and_then(|index| PATCHES.get(index as usize));
            (Version { patch: patch.copied().unwrap_or(release.patch), ..release }, origin)
        }),
    }
}
