//! The real Kubernetes programs, installed from conda-forge on first use.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Version;

/// Holds downloads between runs. `BURGEE_XTASK_CACHE` moves it.
pub fn cache() -> PathBuf {
    std::env::var_os("BURGEE_XTASK_CACHE").map_or_else(|| "/var/tmp/burgee-xtask".into(), PathBuf::from)
}

/// The folder with kubeadm, kubectl and every component of this version.
pub fn folder(version: Version) -> Result<PathBuf> {
    let prefix = cache().join(version.to_string());
    if !prefix.join("bin/kubeadm").exists() {
        let status = Command::new("micromamba")
            .args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args([format!("kubernetes-server=={version}"), format!("kubernetes-client=={version}")])
            .status()
            .context("cannot run micromamba, which installs the Kubernetes binaries")?;
        ensure!(status.success(), "micromamba could not install Kubernetes {version}");
    }
    Ok(prefix.join("bin"))
}
