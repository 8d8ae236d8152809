//! Real etcd binaries, from Debian.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Version;

use super::process::{isolated, output};
use crate::binaries::cache;

/// Debian 12 has etcd 3.4, and Debian 13 has 3.5.
pub const SUITES: [&str; 2] = ["bookworm", "trixie"];

/// Unpacks a Debian suite's etcd into the cache, through this machine's mirror. Nothing is installed.
pub fn binary(suite: &str) -> Result<(Version, PathBuf)> {
    let folder = cache().join(format!("etcd-{suite}"));
    let binary = folder.join("usr/bin/etcd");
    if !binary.exists() {
        let scratch = tempfile::tempdir()?;
        let run = |program: &str, args: &[&str]| {
            let done = Command::new(program).args(args).current_dir(&scratch).output()?;
            ensure!(done.status.success(), "{program} failed: {}", String::from_utf8_lossy(&done.stderr));
            Ok(String::from_utf8(done.stdout)?)
        };
        let mirrors = run("apt-get", &["indextargets", "--format", "$(REPO_URI)", "Label: Debian"])?;
        let mirror = mirrors.lines().next().context("apt has no Debian mirror; run `apt-get update`")?;
        let keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
        fs::write(scratch.path().join("sources.list"), format!("deb [signed-by={keyring}] {mirror} {suite} main\n"))?;
        fs::create_dir(scratch.path().join("lists"))?;
        let own = scratch.path().display();
        let options = [
            format!("-oDir::Etc::SourceList={own}/sources.list"),
            format!("-oDir::Etc::SourceParts={own}/none"),
            format!("-oDir::State::Lists={own}/lists"),
            format!("-oDir::Cache={own}"),
        ];
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        run("apt-get", &[&options[..], &["update"]].concat())?;
        run("apt-get", &[&options[..], &["download", "etcd-server"]].concat())?;
        let mut files = fs::read_dir(&scratch)?.flatten().map(|entry| entry.path());
        let package = files.find(|path| path.extension().is_some_and(|e| e == "deb")).context("nothing came")?;
        fs::create_dir_all(&folder)?;
        run("dpkg-deb", &["--extract", &package.to_string_lossy(), &folder.to_string_lossy()])?;
    }
    let said = output(isolated(&binary, ["--version"]))?;
    let version = said.lines().find_map(|line| line.strip_prefix("etcd Version: "));
    Ok((version.with_context(|| format!("etcd does not run: {said}"))?.parse()?, binary))
}
