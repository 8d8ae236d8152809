//! Reads the patches folder as kubeadm does.

mod effects;
mod pod_schema;
mod refusals;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use effects::check_patches;

use super::codes::{PATCH_FAILS, PATCH_SKIPPED, PATCHES_NOT_READ};
use super::decode;
use super::stream::{self, Separators};
use crate::catalog::Version;
use crate::finding::{Finding, MALFORMED, Severity, nearest};
use crate::inputs::Given;
use crate::inputs::root::Root;
use crate::kubeadm::Patch;
use crate::kubeadm::patch::{FileName, targets};
use crate::model::{Content, HostFiles};
use crate::source::{Files, GoYaml, Layer, MAX_VALUES, Origin, Source, Tree};

const FIELD: &str = "patches.directory";

/// A folder that is named by mistake, such as `/`, is refused quickly.
const MAX_NAMES: usize = 2_000;
const MAX_FOLDER_VALUES: usize = 20_000;

/// From among the files that the input puts on the node, or else from this machine.
pub(super) fn read(
    given: &Given,
    files: &HostFiles,
    node: &Tree,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Vec<Patch> {
    let folder = Path::new(node.text_at("/patches/directory").unwrap_or_default());
    let mut inside: Vec<_> = files.iter().filter(|(path, _)| Path::new(*path).starts_with(folder)).collect();
    if inside.is_empty() || !folder.is_absolute() || given.options.patches.is_some() {
        return read_patch_folder(given, node, version, findings);
    }
    inside.sort_by_key(|(path, _)| Path::new(*path));
    let (mut patches, mut parsed) = (Vec::new(), 0);
    for (path, file) in inside {
        let name = file_name(Path::new(path));
        match &file.content {
            // kubeadm's own file may stand in the same folder.
            Content::Text(source) if Arc::ptr_eq(source, &given.source) => {}
            Content::Text(source) => {
                let mut yaml = GoYaml::new(source, Layer::Patch);
                patches.extend(read_patches(source, &mut yaml, &name, &file.origin, version, findings));
                parsed += yaml.count();
            }
            Content::Unreadable(error) => findings.push(error.clone().into()),
            Content::Unknown(_) | Content::Absent => {
                let message = format!("the patch `{name}` is left out, since its content is not known");
                findings.push(PATCHES_NOT_READ.note(&file.origin, message).setting(FIELD));
            }
        }
        if parsed > MAX_FOLDER_VALUES {
            findings.push(too_many_values(&file.origin));
            return Vec::new();
        }
    }
    patches
}

fn too_many_values(at: &Origin) -> Finding {
    MALFORMED.error(at, format!("the patches hold more than {MAX_FOLDER_VALUES} values in all"))
}

/// From the folder on this machine that the options or the node name.
pub fn read_patch_folder(given: &Given, node: &Tree, version: Version, findings: &mut Vec<Finding>) -> Vec<Patch> {
    let (input, options, files) = (&given.source, given.options, given.files);
    let written = node.at("/patches/directory").filter(|folder| folder.text().is_some_and(|text| !text.is_empty()));
    let beside_input = |folder: &Tree| Some(input.path().parent().unwrap_or(Path::new("")).join(folder.text()?));
    let Some(folder) = options.patches.clone().or_else(|| beside_input(written?)) else { return Vec::new() };
    let at = match written {
        Some(folder) if options.patches.is_none() => folder.origin.clone(),
        _ => Origin::default(),
    };
    let is_on_node = options.patches.is_none() && written.and_then(Tree::text).is_some_and(|it| it.starts_with('/'));
    let root = if is_on_node { Root::of(options, files) } else { None };
    let (files, folder) = match &root {
        Some(root) => (root as &dyn Files, root.locate(&folder).unwrap_or(folder)),
        None => (files, folder),
    };
    let mut paths = Vec::new();
    if let Err(reason) = walk(&folder, files, &mut paths, &mut 0) {
        let severity = match written.and_then(Tree::text) {
            _ if options.patches.is_some() => Severity::Error,
            Some(text) if text.starts_with('/') => Severity::Note,
            _ => Severity::Warning,
        };
        let message = format!("the patches in `{}` are left out: {reason}", folder.display());
        let help = "pass the folder, or a copy of it, with `--patches`";
        findings.push(PATCHES_NOT_READ.finding(severity, &at, message).setting(FIELD).help(help));
        return Vec::new();
    }
    let (mut patches, mut values, mut parsed) = (Vec::new(), 0, 0);
    for path in paths.iter().filter(|path| *path != input.path()) {
        // kubeadm does not open a file that it skips.
        let is_patch = matches!(FileName::parse(&file_name(path), version), FileName::Patch(..));
        match files.read(path).map(|bytes| Source::from_bytes(path, &bytes)) {
            Ok(Ok(source)) => {
                let mut yaml = GoYaml::new(&source, Layer::Patch);
                let own = read_patches(&source, &mut yaml, &file_name(path), &first_line(&source), version, findings);
                // A file that is refused has taken its time too.
                parsed += yaml.count();
                values += own.iter().map(|patch| patch.body.size()).sum::<usize>();
                if values > MAX_FOLDER_VALUES || parsed > MAX_VALUES {
                    findings.push(too_many_values(&Origin::at(Layer::Patch, source.place(0..0))));
                    return Vec::new();
                }
                patches.extend(own);
            }
            _ if !is_patch => patches.extend(read_patch_file(&Source::new(path, ""), version, findings)),
            Ok(Err(error)) => findings.push(error.into()),
            Err(error) => {
                let finding = PATCHES_NOT_READ.error(&at, format!("cannot read `{}`: {error}", path.display()));
                findings.push(finding.setting(FIELD).help("make it a readable file, or remove it"));
            }
        }
    }
    patches
}

/// Every file below a folder, in the order of their names. kubeadm goes into folders too.
fn walk(folder: &Path, files: &dyn Files, paths: &mut Vec<PathBuf>, names: &mut usize) -> Result<(), String> {
    if !files.is_folder(folder) {
        return Err("there is no such folder here".to_owned());
    }
    for name in files.list(folder).map_err(|error| error.to_string())? {
        *names += 1;
        if *names > MAX_NAMES {
            return Err(format!("the folder holds more than {MAX_NAMES} files"));
        }
        let path = folder.join(&name);
        if !files.is_folder(&path) {
            paths.push(path);
        } else if name != ".git" {
            walk(&path, files, paths, names)?;
        }
    }
    Ok(())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The patches in one file, whose name gives their target and type.
pub fn read_patch_file(source: &Arc<Source>, version: Version, findings: &mut Vec<Finding>) -> Vec<Patch> {
    read_named_patch(source, &file_name(source.path()), &first_line(source), version, findings)
}

/// Likewise for a file inside another, whose name is written at `named_at`.
pub fn read_named_patch(
    source: &Arc<Source>,
    name: &str,
    named_at: &Origin,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Vec<Patch> {
    read_patches(source, &mut GoYaml::new(source, Layer::Patch), name, named_at, version, findings)
}

fn first_line(source: &Arc<Source>) -> Origin {
    Origin::at(Layer::Patch, source.place(source.line_range(1)))
}

fn read_patches(
    source: &Arc<Source>,
    yaml: &mut GoYaml,
    name: &str,
    named_at: &Origin,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Vec<Patch> {
    let (target, kind) = match FileName::parse(name, version) {
        FileName::Patch(target, kind) => (target, kind),
        FileName::UnknownKind => {
            let finding = PATCH_FAILS.error(named_at, format!("`{name}` has no patch type after its `+`"));
            findings.push(finding.setting(name).help("write `+strategic`, `+merge` or `+json`"));
            return Vec::new();
        }
        FileName::WrongExtension | FileName::UnknownTarget => {
            findings.extend(skipped(name, named_at, version));
            return Vec::new();
        }
    };
    let stream = stream::patches(source, yaml, name, kind, Separators::of(version));
    if stream.refusal.is_none() {
        findings.extend(stream.findings);
    }
    if let Some(refusal) = stream.refusal.or_else(|| decode::too_large(&stream.documents)) {
        findings.push(refusal);
        return Vec::new();
    }
    let patch = |mut body: Tree| {
        findings.extend(decode::repeated_keys(&body));
        decode::drop_repeats(&mut body);
        Some(Patch { target: target?, kind, body })
    };
    stream.documents.into_iter().filter_map(patch).collect()
}

/// A README, a backup or a hidden file was not meant as a patch.
fn skipped(name: &str, at: &Origin, version: Version) -> Option<Finding> {
    let known: Vec<_> = targets(version).map(|(target, _)| target).collect();
    let has_target = known.iter().any(|target| name.starts_with(target));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_data = ["yaml", "yml", "json"].contains(&extension.to_lowercase().as_str());
    if name.starts_with('.') || !(is_data || (has_target && extension.is_empty())) {
        return None;
    }
    let (reason, help) = if has_target {
        ("ends in neither `.yaml` nor `.json`", format!("rename it to `{stem}.yaml`"))
    } else {
        let word = stem.split('+').next().unwrap_or_default();
        let inside = known.iter().find(|target| word.contains(*target) || (word.len() > 3 && target.contains(word)));
        let help = match inside.copied().or_else(|| nearest(word, known.iter().copied())) {
            Some(target) => format!("start the name with `{target}`; a number for its order goes after that"),
            None => format!("start the name with one of {}", known.join(", ")),
        };
        ("does not start with a target that it knows", help)
    };
    Some(PATCH_SKIPPED.error(at, format!("kubeadm skips `{name}`: the name {reason}")).setting(name).help(help))
}
