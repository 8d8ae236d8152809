//! What the fuzzer starts from: the project's examples and fixtures, and the examples of its finding codes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use burgee::source::MemoryFiles;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Clone)]
pub struct Sample {
    /// The file or folder that burgee is given.
    pub input: PathBuf,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Sample {
    pub fn of(text: &str) -> Self {
        Self { input: "input".into(), files: BTreeMap::from([("input".into(), text.into())]) }
    }

    fn in_folder(folder: &Path, input: &str) -> Result<Self> {
        let mut sample = Self { input: input.into(), files: BTreeMap::new() };
        sample.add(folder, Path::new(""))?;
        sample.files.retain(|path, _| !["case.json", "observed.json"].iter().any(|name| path.ends_with(name)));
        Ok(sample)
    }

    fn add(&mut self, from: &Path, to: &Path) -> Result<()> {
        if from.is_file() {
            self.files.insert(to.to_owned(), fs::read(from)?);
            return Ok(());
        }
        fs::read_dir(from)?.try_for_each(|entry| entry.map(|it| self.add(&it.path(), &to.join(it.file_name())))?)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.files[&self.input]
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn in_memory(&self) -> MemoryFiles {
        self.files.iter().fold(MemoryFiles::default(), |files, (path, content)| files.with(path, &**content))
    }
}

fn folders(parent: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(Path::new(ROOT).join(parent))?;
    let mut folders: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    Ok(folders)
}

fn cases(parent: &str, input: &str) -> Result<Vec<Sample>> {
    let folders = folders(parent)?.into_iter().filter(|folder| folder.join(input).exists());
    folders.map(|folder| Sample::in_folder(&folder, input)).collect()
}

fn examples_of_codes(word: &str) -> Vec<Sample> {
    let examples = burgee::cli::all_codes().into_iter().map(|code| code.example);
    examples.filter(|example| example.contains(word)).map(Sample::of).collect()
}

pub fn cluster_files() -> Result<Vec<Sample>> {
    let own = vec![Sample::of(include_str!("samples/cluster.yaml")); 10];
    Ok([cases("examples", "cluster.yaml")?, examples_of_codes("burgee/v1"), own].concat())
}

pub fn kubeadm_files() -> Result<Vec<Sample>> {
    Ok([cases("tests/fixtures/kubeadm/cases", "kubeadm.yaml")?, examples_of_codes("kubeadm.k8s.io")].concat())
}

pub fn patches() -> Result<Vec<Sample>> {
    let folder = Path::new(ROOT).join("xtask/src/fuzz/samples/patched");
    Ok(vec![Sample::in_folder(&folder, "kubeadm.yaml")?])
}

pub fn kubeadm_templates() -> Result<Vec<Sample>> {
    Ok(vec![Sample::of(include_str!("samples/kubeadm.yaml.j2"))])
}

pub fn cloud_init() -> Result<Vec<Sample>> {
    Ok(vec![Sample::of(include_str!("samples/cloud-init.yaml"))])
}

pub fn cluster_api() -> Result<Vec<Sample>> {
    Ok([examples_of_codes("cluster.x-k8s.io"), vec![Sample::of(include_str!("samples/cluster-api.yaml")); 5]].concat())
}

pub fn kind() -> Result<Vec<Sample>> {
    Ok([examples_of_codes("kind.x-k8s.io"), vec![Sample::of(include_str!("samples/kind.yaml")); 5]].concat())
}

/// Cluster files, with the files that their flags name.
pub fn named_files() -> Result<Vec<Sample>> {
    let twins = folders("tests/fixtures/twins")?.into_iter().flat_map(|case| [case.join("good"), case.join("bad")]);
    let with_cluster_file = twins.filter(|folder| folder.join("cluster.yaml").exists());
    with_cluster_file.map(|folder| Sample::in_folder(&folder, "cluster.yaml")).collect()
}

/// The checkout's templates are changed too.
pub fn inventories() -> Result<Vec<Sample>> {
    let mut samples = cases("tests/fixtures/kubespray/inventories", "inventory")?;
    for sample in &mut samples {
        sample.files.retain(|path, _| path.starts_with("inventory"));
        sample.add(&Path::new(ROOT).join("tests/fixtures/kubespray/checkout"), Path::new("checkout"))?;
    }
    Ok(samples)
}

/// One template of the fixtures each, as the value of a flag.
pub fn templates() -> Result<Vec<Sample>> {
    let inventories = inventories()?;
    let texts = inventories.iter().flat_map(|sample| sample.files.values()).flat_map(|bytes| str::from_utf8(bytes));
    let template = |line: &str| Some(line[line.find('{')?..=line.rfind('}')?].to_owned());
    let lines = texts.flat_map(str::lines).filter(|line| line.contains("}}") && line.find('{') < line.rfind('}'));
    let mut templates: Vec<String> = lines.filter_map(template).collect();
    templates.sort();
    templates.dedup();
    Ok(templates.iter().map(|text| Sample::of(text)).collect())
}

pub fn models() -> Result<Vec<Sample>> {
    Ok([examples_of_codes("orchestratorProfile"), vec![Sample::of(include_str!("samples/apimodel.json")); 10]].concat())
}

pub fn answers() -> Result<Vec<Sample>> {
    let mut samples = cases("tests/fixtures/lab", "cp1.api")?;
    samples.push(Sample::in_folder(&Path::new(ROOT).join("tests/fixtures/lab"), "cp1.api")?);
    samples.iter_mut().for_each(|sample| sample.files.retain(|path, _| path.iter().count() == 1));
    Ok(samples)
}

pub fn flag_values() -> Result<Vec<Sample>> {
    let recorded = fs::read_to_string(Path::new(ROOT).join("tests/fixtures/catalog/values.jsonl"))?;
    let lines: Vec<serde_json::Value> = recorded.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    Ok(lines.iter().filter_map(|line| line["texts"][0].as_str()).map(Sample::of).collect())
}
