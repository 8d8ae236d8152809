//! Keeps the manual true: generated pages are fresh, and shown output is real.

use std::fs;
use std::path::{Path, PathBuf};

use burgee::cli::{Cli, all_codes};
use clap::CommandFactory;

use crate::support::{Folder, ROOT, run_in};

fn assert_fresh(page: &str, text: &str) {
    let path = Path::new(ROOT).join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == text, "{page} is stale: run `UPDATE_DOCS=1 cargo test docs::`");
}

#[test]
fn the_page_of_findings_is_fresh() {
    let mut text = include_str!("docs/findings-head.md").to_owned();
    for code in all_codes() {
        let (details, example) = (textwrap::fill(code.details, 120), code.example.trim_end());
        text += &format!("\n### `{}`\n\nIn short: {}.\n\n{details}\n\n```\n{example}\n```\n", code.name, code.summary);
    }
    assert_fresh("docs/findings.md", &text);
}

#[test]
fn the_page_of_commands_is_fresh() {
    fn section(command: &mut clap::Command) -> String {
        let name = command.get_bin_name().unwrap_or("burgee").to_owned();
        let help: Vec<String> =
            command.render_help().to_string().lines().map(|line| line.trim_end().to_owned()).collect();
        let below: String = command.get_subcommands_mut().filter(|it| it.get_name() != "help").map(section).collect();
        format!("\n## `{name}`\n\n```\n{}\n```\n{below}", help.join("\n"))
    }
    let mut command = Cli::command();
    command.build();
    assert_fresh("docs/commands.md", &(include_str!("docs/commands-head.md").to_owned() + &section(&mut command)));
}

fn pages() -> Vec<PathBuf> {
    let in_folder = |folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    ["", "docs", "lab"]
        .into_iter()
        .flat_map(in_folder)
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_readme_shows_real_output() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    let shown = blocks(&readme, "console");
    assert_eq!(shown.len(), 2);
    for block in shown {
        let (command, output) = block.split_once('\n').unwrap();
        let args = command.strip_prefix("$ cargo run -q -- ").or(command.strip_prefix("$ burgee ")).unwrap();
        assert_eq!(run_in(Path::new(ROOT), args).stdout, output);
    }
}

#[test]
fn whole_cluster_files_in_the_manual_have_no_errors() {
    let texts: Vec<String> = pages().iter().map(|page| fs::read_to_string(page).unwrap()).collect();
    let files =
        texts.iter().flat_map(|text| blocks(text, "yaml")).filter(|block| block.starts_with("apiVersion: burgee/"));
    let checked = files.inspect(|file| assert_eq!(Folder::new().with("f", file).run("check f").status, 0, "{file}"));
    assert_ne!(checked.count(), 0);
}

#[test]
fn links_lead_to_files() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
