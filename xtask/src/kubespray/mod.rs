//! burgee's reading of Kubespray inventories, held against real Ansible for its values and its speed.

mod ansible;
mod compare;
mod forms;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Catalogs;
use burgee::cli::disk::Disk;
use burgee::inputs::{self, Input, Options};
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/kubespray");
const LARGE: usize = 1_000;
const NEEDED_SPEEDUP: f64 = 50.0;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// A Kubespray checkout
    checkout: PathBuf,
    /// Hosts files; by default the checkout's sample and each of tests/fixtures/kubespray/inventories
    inventories: Vec<PathBuf>,
    /// Passed to both, such as a kube_version that this checkout supports
    #[arg(short = 'e')]
    extra_vars: Vec<String>,
}

#[derive(clap::Args)]
pub struct BenchArgs {
    /// A Kubespray checkout
    checkout: PathBuf,
    /// The program to time
    #[arg(long, default_value = "target/release/burgee")]
    burgee: PathBuf,
}

/// The checkout's sample inventory with hosts added. Each has an address, and every tenth a setting of its own.
fn sample(checkout: &Path, control_plane: usize, workers: usize) -> Result<(TempDir, PathBuf)> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("sample");
    let copied = Command::new("cp").arg("-r").arg(checkout.join("inventory/sample")).arg(&folder).status()?;
    ensure!(copied.success(), "{} has no sample inventory", checkout.display());
    let host = |index: usize| {
        let own = if index % 10 == 9 { format!(" kubelet_max_pods={}", 50 + index / 10) } else { String::new() };
        format!("node{index} ip=10.0.{}.{}{own}\n", index / 250, index % 250 + 1)
    };
    let [first, rest] =
        [0..control_plane, control_plane..control_plane + workers].map(|range| range.map(host).collect::<String>());
    let hosts_file = folder.join("inventory.ini");
    fs::write(
        &hosts_file,
        format!("[kube_control_plane]\n{first}[etcd:children]\nkube_control_plane\n[kube_node]\n{rest}"),
    )?;
    Ok((scratch, hosts_file))
}

fn hosts_file(case: &Path) -> Result<PathBuf> {
    let mut files = fs::read_dir(case.join("inventory"))?.flatten().map(|entry| entry.path());
    files.find(|path| path.is_file()).with_context(|| format!("{} has no hosts file", case.display()))
}

pub fn diff(args: &DiffArgs) -> Result<()> {
    let (_scratch, sample) = sample(&args.checkout, 1, 2)?;
    let mut inventories = args.inventories.clone();
    if inventories.is_empty() {
        let cases = fs::read_dir(Path::new(FIXTURES).join("inventories"))?;
        inventories = cases.map(|case| hosts_file(&case?.path())).collect::<Result<_>>()?;
        inventories.sort();
        inventories.push(sample);
    }
    let options =
        Options { kubespray: Some(args.checkout.clone()), extra_vars: args.extra_vars.clone(), ..Options::default() };
    let (mut agreed, mut unknown, mut differing) = (0, 0, 0);
    for inventory in &inventories {
        let bytes = fs::read(inventory);
        let input = bytes.as_ref().map_or(Input::Folder(inventory), |bytes| Input::File(inventory, bytes));
        let resolution = inputs::resolve(input, &options, &Disk, Catalogs::embedded());
        let resolved = resolution.resolved.with_context(|| format!("burgee cannot resolve {}", inventory.display()))?;
        let tally = compare::compare(&resolved, &ansible::render(&args.checkout, inventory, &args.extra_vars)?)?;
        let name = inventory.strip_prefix(FIXTURES).unwrap_or(inventory).display();
        println!("{name}: {} agree, {} unknown, {} differ", tally.agreed, tally.unknown, tally.differences.len());
        tally.differences.iter().for_each(|difference| println!("  {difference}"));
        (agreed, unknown, differing) =
            (agreed + tally.agreed, unknown + tally.unknown, differing + tally.differences.len());
    }
    println!("{} inventories: {agreed} values agree, {unknown} are unknown, {differing} differ", inventories.len());
    ensure!(differing == 0, "burgee and Ansible differ");
    Ok(())
}

pub fn record() -> Result<()> {
    for name in ["expressions", "precedence"] {
        let case = Path::new(FIXTURES).join("inventories").join(name);
        let run = ansible::render(&Path::new(FIXTURES).join("checkout"), &hosts_file(&case)?, &[])?;
        for host in run.hosts()? {
            if let Some(text) = run.file(&host, "kubeadm") {
                fs::write(case.join(format!("{host}.ansible.yaml")), text)?;
            }
        }
    }
    forms::record(Path::new(FIXTURES))
}

pub fn bench(args: &BenchArgs) -> Result<()> {
    const CONTROL_PLANE: usize = 3;
    const WORKERS: [usize; 2] = [5, 25];
    let ansible = |workers| {
        let (_scratch, hosts_file) = sample(&args.checkout, CONTROL_PLANE, workers)?;
        Ok::<_, anyhow::Error>(ansible::render(&args.checkout, &hosts_file, &[])?.took.as_secs_f64())
    };
    // Two sizes, so that Ansible's start and its control plane are counted once and not scaled.
    let (small, large) = (ansible(WORKERS[0])?, ansible(WORKERS[1])?);
    ensure!(large > small, "Ansible was no slower with more hosts; run this on an idle machine");
    let each = (large - small) / (WORKERS[1] - WORKERS[0]) as f64;
    let scaled = large + each * (LARGE - CONTROL_PLANE - WORKERS[1]) as f64;

    let (_scratch, hosts_file) = sample(&args.checkout, CONTROL_PLANE, LARGE - CONTROL_PLANE)?;
    let mut check = Command::new("nice");
    check.arg(&args.burgee).arg("check").arg(hosts_file).arg("--kubespray").arg(&args.checkout).stdout(Stdio::null());
    let mut times = Vec::new();
    for _ in 0..5 {
        let start = Instant::now();
        ensure!(check.status()?.success(), "`burgee check` failed; build it with `cargo build --release`");
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    println!(
        "Ansible: {small:.1} s with {} workers, {large:.1} s with {}; scaled to {LARGE} hosts, {scaled:.0} s",
        WORKERS[0], WORKERS[1]
    );
    println!("burgee check, {LARGE} hosts: {median:.2} s, which is 1/{:.0} of that", scaled / median);
    ensure!(scaled / median >= NEEDED_SPEEDUP, "burgee is not {NEEDED_SPEEDUP} times as fast");
    Ok(())
}
