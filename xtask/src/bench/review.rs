//! `plan --against`, whose time must grow no faster than the addons do.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::timing::time;
use super::{Row, inputs};

/// Four times the objects take 4 times as long at a linear rate, and 16 times at a quadratic one.
const MOST_TIMES: f64 = 6.0;
const DIFFERS: i32 = 3;

pub(super) fn row(burgee: &Path) -> Result<Row> {
    let (small, large) = (cpu_seconds(burgee, 10_000)?, cpu_seconds(burgee, 40_000)?);
    Ok(Row {
        work: "`plan --against` of 40,000 edited addon objects, against 10,000".into(),
        measured: format!("{large:.2} s of CPU: {:.2} times", large / small),
        target: format!("{MOST_TIMES} times as long"),
        is_met: large <= MOST_TIMES * small,
    })
}

fn cpu_seconds(burgee: &Path, objects: usize) -> Result<f64> {
    let folder = TempDir::new()?;
    for side in ["old", "new"] {
        let cluster = format!("{}addons: [{side}-addon.yaml]\n", inputs::cluster_file(100));
        fs::write(folder.path().join(format!("{side}.yaml")), cluster)?;
        fs::write(folder.path().join(format!("{side}-addon.yaml")), inputs::addon(objects, side))?;
    }
    let mut command = Command::new(burgee);
    command.args(["plan", "new.yaml", "--against", "old.yaml", "--exit-code"]).current_dir(folder.path());
    let run = time(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
    ensure!(run.status == Some(DIFFERS), "`plan --against` failed on {objects} objects");
    Ok(run.cpu_seconds)
}
