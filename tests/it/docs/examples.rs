//! Runs the manual's code blocks. A `yaml` block whose first line is `# NAME` is the file of that name.

use std::fs;
use std::path::Path;

use burgee::cli::Cli;
use clap::Parser;
use clap::error::ErrorKind;

use super::{assert_fresh, pages, prose};
use crate::support::{Folder, ROOT};

/// Each block's language and text.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn file_name(block: &str) -> Option<&str> {
    block.lines().next()?.strip_prefix("# ").filter(|name| name.contains('.') && !name.contains(' '))
}

/// A page's commands run one after the other, in a folder with `examples` and the files that the page has shown.
#[test]
fn shown_output_is_real() {
    let mut commands = 0;
    for (page, text) in pages() {
        let folder = Folder::new();
        std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path("examples")).unwrap();
        let mut parts: Vec<String> = text.split("```").map(str::to_owned).collect();
        for block in parts.iter_mut().skip(1).step_by(2) {
            if let Some(content) = block.strip_prefix("yaml\n")
                && let Some(name) = file_name(content).filter(|name| !name.contains('/'))
            {
                fs::write(folder.path(name), content).unwrap();
            } else if block.starts_with("console\n") {
                let run = |line: &str| {
                    let args = line.strip_prefix("$ burgee ").or(line.strip_prefix("$ cargo run -q -- "));
                    let ran = folder.run(args.unwrap_or_else(|| panic!("{page}: `{line}` cannot be run by a test")));
                    commands += 1;
                    format!("{line}\n{}{}", ran.stderr, ran.stdout)
                };
                *block = format!(
                    "console\n{}",
                    block.lines().filter(|it| it.starts_with("$ ")).map(run).collect::<String>()
                );
            }
        }
        assert_fresh(&page, &parts.join("```"));
    }
    assert!(commands > 5);
}

/// A file that a flag names is checked, so it must be of its kind.
fn stand_in(name: &str, number: usize) -> String {
    match name {
        "audit-policy.yaml" => include_str!("../../../examples/prod/audit-policy.yaml").to_owned(),
        "tokens.csv" => "stand-in,alice,1\n".to_owned(),
        _ => format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: n{number}}}}}"),
    }
}

/// A folder with the block as `cluster.yaml`, and a stand-in for each local file that it names.
fn as_cluster_file(block: &str) -> Folder {
    let base = "name: demo\nkubernetes: 1.34.3\ncontrolPlane: {nodes: {cp1: {address: 192.0.2.11}}}";
    let header = "apiVersion: burgee/v1\nkind: Cluster\nextends: [base.yaml]\n";
    let mut folder = Folder::new();
    let words = block.split(|c: char| c.is_whitespace() || "[]{},".contains(c)).filter(|word| !word.starts_with('/'));
    for (number, word) in words.enumerate().filter(|(_, word)| !word.contains(':')) {
        let name = if word.ends_with('/') { format!("{word}object.yaml") } else { word.to_owned() };
        if [".yaml", ".sh", ".csv", ".toml"].iter().any(|end| name.ends_with(end)) {
            folder = folder.with(&name, stand_in(&name, number));
        }
    }
    let end = if block.contains("apiVersion: burgee/") { "" } else { header };
    folder.with("base.yaml", base).with("cluster.yaml", format!("{block}{end}"))
}

#[test]
fn cluster_files_and_their_parts_have_no_findings() {
    let is_of_another_tool = |block: &str| {
        file_name(block).is_some_and(|name| name.contains('/') || name.starts_with('.'))
            || block.lines().all(|line| line.starts_with('#'))
            || block.lines().any(|line| line.starts_with("apiVersion: ") && !line.contains("burgee/"))
            || ["jobs:", "repos:", "- id:", "uses:", "run:"].iter().any(|key| block.contains(key))
    };
    let mut checked = 0;
    for (page, text) in pages() {
        for (_, block) in blocks(&text).filter(|(language, block)| *language == "yaml" && !is_of_another_tool(block)) {
            // A mistake is shown on purpose under this name, and its finding is compared with the page.
            let is_faulty = file_name(block) == Some("mistake.yaml");
            let ran = as_cluster_file(block).run("check cluster.yaml");
            assert_eq!(ran.stdout != "no findings\n", is_faulty, "{page}:\n{block}\n{}", ran.stdout);
            checked += 1;
        }
    }
    assert!(checked > 5);
}

fn refusal(command: &str) -> Option<clap::Error> {
    // A shell puts a path for `<(COMMAND)`.
    let command = &command.split_once("<(").map_or(command.to_owned(), |(before, _)| format!("{before}/dev/fd/63"));
    let words = shlex::split(command).unwrap_or_else(|| panic!("`{command}` has an open quote"));
    let own =
        words.into_iter().take_while(|word| !word.starts_with(['|', '>', '<', '&', ';']) && !word.starts_with("2>"));
    Cli::try_parse_from(own).err().filter(|error| error.use_stderr())
}

#[test]
fn commands_parse() {
    let (mut refused, mut tried) = (Vec::new(), 0);
    for (page, text) in pages() {
        let lines = blocks(&text).flat_map(|(_, block)| block.lines());
        let whole = lines.map(|line| line.trim_start_matches([' ', '$'])).filter(|line| line.starts_with("burgee "));
        let whole = whole.filter(|usage| !usage.contains("<COMMAND>"));
        refused.extend(
            whole.inspect(|_| tried += 1).filter_map(|line| Some(format!("{page}: {line}: {}", refusal(line)?))),
        );
        // In a sentence, a command may lack its arguments or have placeholders for them.
        let spans = prose(&text).flat_map(|part| part.split('`').skip(1).step_by(2));
        for span in spans.filter(|span| span.starts_with("burgee ")) {
            let is_unknown =
                |it: &clap::Error| matches!(it.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument);
            refused.extend(refusal(span).filter(is_unknown).map(|error| format!("{page}: {span}: {error}")));
        }
    }
    assert!(refused.is_empty() && tried > 50, "{}", refused.join("\n"));
}
