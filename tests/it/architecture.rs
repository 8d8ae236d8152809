//! Holds the source to the table of stages in ARCHITECTURE.md, and keeps circles out of `plan`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::ROOT;

/// How Rust code reaches the disk, other programs, the terminal, a clock or chance.
const EFFECTS: &str = "fs:: File:: env:: process:: thread:: stdin( stdout( stderr( print! println! Instant SystemTime::now \
    TcpStream UdpSocket tempfile RandomState .is_file() .is_dir() .exists() .canonicalize() .read_dir() .metadata() \
    Fleet Transport";

struct Stage {
    name: String,
    does_io: bool,
}

fn stages() -> Vec<Stage> {
    let rows = include_str!("../../ARCHITECTURE.md").lines().filter(|line| line.starts_with("| `"));
    let of_row = |line: &'static str| {
        let names = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
        names.map(move |name| Stage { name: name.replace(".rs", ""), does_io: line.ends_with("| yes |") })
    };
    rows.flat_map(of_row).collect()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => path.extension().filter(|it| *it == "rs").map(|_| path.to_owned()).into_iter().collect(),
    }
}

/// Each line of a stage with its place, but for comments and unit tests.
fn code_of(stage: &Stage) -> Vec<(String, String)> {
    let folder = Path::new(ROOT).join("src").join(&stage.name);
    let mut code = Vec::new();
    for path in rust_files(&if folder.is_dir() { folder } else { folder.with_extension("rs") }) {
        let text = fs::read_to_string(&path).unwrap();
        let lines = (1..).zip(text.lines()).take_while(|(_, line)| *line != "mod tests {");
        let lines = lines.filter(|(_, line)| !line.trim_start().starts_with("//"));
        code.extend(lines.map(|(number, line)| (format!("{}:{number}", path.display()), line.to_owned())));
    }
    code
}

#[test]
fn every_module_is_a_stage() {
    let declared =
        include_str!("../../src/lib.rs").lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let mut listed: Vec<String> = stages().into_iter().map(|stage| stage.name).collect();
    listed.sort();
    assert_eq!(declared.collect::<Vec<_>>(), listed);
}

#[test]
fn imports_run_one_way() {
    let stages = stages();
    // Within a row, a stage may use those to its left.
    for (index, stage) in stages.iter().enumerate() {
        for (place, line) in code_of(stage) {
            for path in line.split("crate::").skip(1) {
                let name = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                let is_earlier = stages[..=index].iter().any(|it| it.name == name);
                assert!(is_earlier, "{place}: `{}` may not use `{name}`", stage.name);
            }
        }
    }
}

#[test]
fn only_the_marked_stages_have_effects() {
    let has = |line: &str, effect: &str| {
        let starts_word =
            |at: usize| effect.starts_with('.') || !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        line.match_indices(effect).any(|(at, _)| starts_word(at))
    };
    for stage in stages() {
        let code = code_of(&stage);
        let found: Vec<_> =
            code.iter().filter(|(_, line)| EFFECTS.split(' ').any(|effect| has(line, effect))).collect();
        assert_eq!(!found.is_empty(), stage.does_io, "`{}`: {found:#?}", stage.name);
    }
}

/// Source files by their module's path, such as `crate::plan::steps`.
struct Modules(BTreeMap<String, Module>);

struct Module {
    /// What its `use` declarations name, each as the name that it gets here and its path. A glob's name is `*`.
    imports: Vec<(String, String)>,
    /// The paths and names in the rest of its code.
    words: Vec<String>,
}

enum Target {
    Module(String),
    ItemOf(String),
}

impl Module {
    fn parse(text: &str) -> Self {
        let (mut imports, mut rest) = (Vec::new(), String::new());
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        while let Some(line) = lines.next() {
            let visibilities = ["use ", "pub use ", "pub(super) use ", "pub(crate) use "];
            let Some(start) = visibilities.into_iter().find_map(|it| line.strip_prefix(it)) else {
                rest.extend([line, " "]);
                continue;
            };
            let mut tree = start.to_owned();
            while !tree.ends_with(';') {
                tree += lines.next().unwrap();
            }
            imports.extend(imports_of(&tree));
        }
        let words = rest.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
        let words = words.map(|word| word.trim_matches(':').to_owned()).filter(|word| !word.is_empty()).collect();
        Self { imports, words }
    }

    fn defines(&self, name: &str) -> bool {
        const ITEMS: [&str; 7] = ["fn", "struct", "enum", "const", "static", "type", "trait"];
        self.words.windows(2).any(|pair| ITEMS.contains(&pair[0].as_str()) && pair[1] == name)
    }
}

/// Spells out the braces of a `use` declaration.
fn imports_of(tree: &str) -> Vec<(String, String)> {
    let (mut imports, mut prefixes) = (Vec::new(), Vec::<&str>::new());
    for piece in tree.split_inclusive(['{', '}', ',', ';']) {
        let (text, sign) = piece.split_at(piece.len() - 1);
        let text = text.trim();
        if sign == "{" {
            prefixes.push(text);
        } else if !text.is_empty() {
            let full = prefixes.concat() + text;
            let (path, alias) = full.split_once(" as ").map_or((full.as_str(), None), |(path, it)| (path, Some(it)));
            let path = path.trim_end_matches("::self");
            let name = alias.unwrap_or(path.rsplit("::").next().unwrap());
            // A macro is exported by a `use` of its bare name.
            if path.contains("::") {
                imports.push((name.to_owned(), path.trim_end_matches("::*").to_owned()));
            }
        }
        if sign == "}" {
            prefixes.pop();
        }
    }
    imports
}

impl Modules {
    /// `files` are named by their paths below `src`.
    fn of(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let module = |(path, text): (String, String)| {
            let path = path.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
            (format!("crate::{path}"), Module::parse(&text))
        };
        Self(files.into_iter().map(module).collect())
    }

    /// Follows re-exports to where a path ends. `None` if that is outside these files.
    fn resolve(&self, from: &str, path: &str) -> Option<Target> {
        let (mut at, mut names) = (from.to_owned(), path.split("::").peekable());
        while let Some(name) = names.next() {
            let child = format!("{at}::{name}");
            let import = self.0.get(&at).and_then(|module| module.imports.iter().find(|(it, _)| it == name));
            // A module may share its name with a function that it gives its parent.
            let is_child = self.0.contains_key(&child) && (names.peek().is_some() || import.is_none());
            at = match name {
                "crate" => name.to_owned(),
                "self" => at,
                "super" => at.rsplit_once("::")?.0.to_owned(),
                _ if is_child => child,
                _ => match self.look_up(&at, name, import.map(|(_, path)| path.as_str()))? {
                    Target::Module(module) => module,
                    item => return Some(item),
                },
            };
        }
        Some(Target::Module(at))
    }

    fn look_up(&self, at: &str, name: &str, import: Option<&str>) -> Option<Target> {
        let module = self.0.get(at)?;
        if let Some(path) = import {
            return self.resolve(at, path);
        }
        let mut globs = module.imports.iter().filter(|(it, _)| it == "*").map(|(_, path)| format!("{at}::{path}"));
        let home = globs.find(|child| self.0.get(child).is_some_and(|it| it.defines(name)));
        Some(Target::ItemOf(home.unwrap_or(at.to_owned())))
    }

    /// The other files whose items one names. To import a module is not yet to use it, but to import all of it is.
    fn used_by(&self, name: &str) -> BTreeSet<String> {
        let module = &self.0[name];
        let imported = module.imports.iter().map(|(it, path)| (path, it == "*"));
        let written = module.words.iter().filter(|word| word.contains("::")).map(|path| (path, false));
        let mut used = BTreeSet::new();
        for (path, is_glob) in imported.chain(written) {
            match self.resolve(name, path) {
                Some(Target::ItemOf(home)) => used.extend([home]),
                Some(Target::Module(home)) if is_glob => used.extend([home]),
                _ => {}
            }
        }
        used.remove(name);
        used
    }

    /// What is left once every file is taken away that uses none of the others, or that none of them uses.
    fn in_circles(&self) -> Vec<&str> {
        let used: BTreeMap<&str, BTreeSet<String>> = self.0.keys().map(|it| (it.as_str(), self.used_by(it))).collect();
        let mut left: Vec<&str> = used.keys().copied().collect();
        let uses = |user: &str, other: &str| used[user].contains(other);
        while let Some(at) =
            left.iter().position(|it| !left.iter().any(|to| uses(it, to)) || !left.iter().any(|by| uses(by, it)))
        {
            left.remove(at);
        }
        left
    }
}

fn files_of_plan() -> BTreeMap<String, String> {
    let src = Path::new(ROOT).join("src");
    let file = |path: PathBuf| {
        let name = path.strip_prefix(&src).unwrap().to_str().unwrap().replace('\\', "/");
        (name, fs::read_to_string(&path).unwrap())
    };
    rust_files(&src.join("plan")).into_iter().map(file).collect()
}

#[test]
fn no_files_of_plan_import_each_other_in_a_circle() {
    assert_eq!(Modules::of(files_of_plan()).in_circles(), [""; 0]);
}

#[test]
fn a_circle_is_found_however_its_import_is_spelt() {
    // `draft.rs` uses `Phase`, `model.rs` uses a code that `codes/mod.rs` defines, and that file imports all the risks.
    let planted = [
        ("plan/phase.rs", "use super::draft::Draft;", "draft"),
        ("plan/phase.rs", "use super::Draft as Outline;", "draft"),
        ("plan/phase.rs", "use crate::plan::{\n    draft::{self},\n};\ntype Outline = draft::Draft;", "draft"),
        ("plan/phase.rs", "fn outline(_: &crate::plan::Draft) {}", "draft"),
        ("plan/phase.rs", "use super::draft::*;", "draft"),
        ("plan/codes/risks.rs", "use super::{CODES};", "codes"),
        ("plan/codes/risks.rs", "use crate::plan::Plan;", "model"),
    ];
    for (file, code, other) in planted {
        let mut files = files_of_plan();
        files.get_mut(file).unwrap().extend(["\n", code]);
        let modules = Modules::of(files);
        let own = format!("crate::{}", file.trim_end_matches(".rs").replace('/', "::"));
        let found = modules.in_circles();
        for module in [own, format!("crate::plan::{other}")] {
            assert!(found.contains(&module.as_str()), "{module} is not among {found:?} after `{code}`");
        }
    }
}
