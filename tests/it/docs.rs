//! Keeps the manual true: generated pages are fresh, examples run, and links lead somewhere.

mod examples;
mod links;
mod vocabulary;

use std::fs;
use std::path::Path;

use burgee::cli::{Cli, all_codes};
use clap::CommandFactory;

use crate::support::ROOT;

fn assert_fresh(page: &str, text: &str) {
    let path = Path::new(ROOT).join(page);
    if fs::read_to_string(&path).unwrap() != text {
        assert!(std::env::var_os("UPDATE_DOCS").is_some(), "{page} is stale: run `UPDATE_DOCS=1 cargo test docs::`");
        fs::write(&path, text).unwrap();
    }
}

/// Each page of the manual, by its path from the root, with its text.
fn pages() -> Vec<(String, String)> {
    let in_folder = |folder: &'static str| {
        let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
        entries.map(move |entry| format!("{folder}{}", entry.unwrap().file_name().display()))
    };
    let names = ["", "docs/", "lab/"].into_iter().flat_map(in_folder).filter(|name| name.ends_with(".md"));
    names.map(|name| (name.clone(), fs::read_to_string(Path::new(ROOT).join(name)).unwrap())).collect()
}

/// The text outside code blocks.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2)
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
