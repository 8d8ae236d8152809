//! `burgee catalog learn`, and the cache of what it has learned.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde_json::json;

use super::words;
use crate::catalog::{self, Catalogs, Component, Facts, Version};
use crate::cli::disk::Disk;
use crate::cli::output::{self, CannotRun, Format, Outcome};
use crate::source::{Files, printable};

/// Read real binaries' flags and gates into your cache, for versions that the catalog has not seen
///
/// Each binary is run with --version and --help only, and must have its component's name.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee catalog learn /usr/bin/kubelet
  burgee catalog learn bin/kube-apiserver bin/kube-scheduler")]
pub struct Args {
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,
}

fn cache_folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("burgee/catalog"))
}

/// The embedded catalog with all that was learned. A damaged file is passed over, with a warning.
pub fn catalogs() -> Catalogs {
    let Some(folder) = cache_folder() else { return Catalogs::embedded() };
    let names = Disk.list(&folder).unwrap_or_default();
    let read = |name: &String| {
        let path = folder.join(name);
        let facts = fs::read_to_string(&path).map_err(|error| error.to_string()).and_then(Facts::parse);
        let warn = |why: &String| {
            let message = format!("{} is not used: {why}; delete it, or learn it again", path.display());
            output::say(&format!("warning: {}\n", printable(&message)));
        };
        facts.inspect_err(warn).ok()
    };
    Catalogs::with_learned(names.iter().filter(|name| name.ends_with(".tsv")).filter_map(read).collect())
}

pub fn run(args: &Args, format: Format) -> Outcome {
    let folder = cache_folder().ok_or_else(|| CannotRun::new("there is no cache folder").hint("set XDG_CACHE_HOME"))?;
    let all: Vec<Facts> = args.binaries.iter().map(|binary| learn(binary)).collect::<Result<_, _>>()?;
    let (mut text, mut learned) = (String::new(), Vec::new());
    for facts in all {
        let path = folder.join(format!("{}-{}.tsv", facts.program, facts.minor));
        save(&folder, &path, &facts.to_text()).map_err(|error| CannotRun::io("write", &path, &error))?;
        let (flags, gates, shown) = (facts.flags.len(), facts.gates.len(), path.to_string_lossy());
        text +=
            &format!("{} {}: {flags} flags and {gates} gates, in {}\n", facts.program, facts.minor, printable(&shown));
        learned.push(words::joined(words::basis_json(&facts), json!({"flags": flags, "gates": gates, "file": shown})));
    }
    output::answer(format, &text, json!({"learned": learned}))
}

fn save(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&file, text)?;
    file.persist(path)?;
    Ok(())
}

fn learn(binary: &Path) -> Result<Facts, CannotRun> {
    let refuse = |why: &str| CannotRun::new(format!("cannot learn from {}: {why}", binary.display()));
    let component = binary.file_name().and_then(|name| Component::named(name.to_str()?)).ok_or_else(|| {
        let names = Component::ALL.map(Component::name).join(", ");
        refuse("it has no component's name").hint(format!("the components are {names}"))
    })?;
    // A bare name is the file here if there is one, and is otherwise looked for on the PATH.
    let program = if binary.is_file() { Path::new(".").join(binary) } else { binary.to_owned() };
    let ask = |args: &[&str]| {
        let said = Command::new(&program).args(args).stdin(Stdio::null()).output();
        let said = said.map_err(|error| CannotRun::io("run", binary, &error))?;
        Ok::<_, CannotRun>(String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).into_owned())
    };
    let is_own = |version: &Version| words::has_version(component.into(), *version);
    let version = ask(&["--version"])?.split_whitespace().filter_map(|word| word.parse().ok()).find(is_own);
    let version = version.ok_or_else(|| refuse("its `--version` names no release"))?;
    let accepts = |flag: &str| {
        let said = ask(&[&format!("--{flag}="), "--help"]).ok()?;
        Some(!said.contains("unknown flag: --") && !said.contains("flag provided but not defined"))
    };
    catalog::learn(Catalogs::embedded(), component, version, &ask(&["--help"])?, accepts).map_err(|why| refuse(&why))
}
