//! How the commands behave in a shell: help, completions, colour, pipes, `-v` and `-q`.

use std::process::Stdio;

use burgee::cli::Cli;
use clap::{CommandFactory, Parser};

use crate::support::{Folder, burgee};

const KUBEADM: &str = include_str!("../../examples/kubeadm/kubeadm.yaml");

fn starter() -> Folder {
    let folder = Folder::new().with("kubeadm.yaml", KUBEADM);
    assert_eq!(folder.run("init").status, 0);
    folder
}

#[test]
fn every_command_has_examples_that_parse() {
    fn check(command: &clap::Command) {
        let name = command.get_bin_name().unwrap_or("burgee");
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = help.strip_prefix("Examples:\n").unwrap_or_else(|| panic!("`{name}` has no examples"));
        let lines: Vec<&str> = examples.lines().take_while(|line| !line.is_empty()).collect();
        assert!(lines.iter().any(|line| line.trim_start().starts_with(name)), "no example is of `{name}`");
        for line in lines {
            let words = shlex::split(line).unwrap().into_iter().skip_while(|word| word != "burgee");
            if let Err(error) = Cli::try_parse_from(words.take_while(|word| ![">", "|"].contains(&&**word))) {
                panic!("{line}\n{error}");
            }
        }
        command.get_subcommands().filter(|it| it.get_name() != "help").for_each(check);
    }
    let mut command = Cli::command();
    command.build();
    check(&command);
}

#[test]
fn each_command_takes_only_its_own_formats() {
    let formats = |command: &str| {
        let takes =
            |format: &&str| Cli::try_parse_from(format!("burgee {command} --format {format}").split(' ')).is_ok();
        ["text", "json", "sarif", "github", "markdown"].into_iter().filter(takes).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(formats("check f"), "text json sarif github");
    assert_eq!(formats("plan f"), "text json markdown");
    for command in [
        "explain f",
        "apply f",
        "create f",
        "upgrade f",
        "certs f",
        "codes",
        "catalog versions",
        "status f",
        "reboot f",
        "images f",
        "etcd backup f -o a",
        "etcd restore f a",
        "etcd defrag f",
    ] {
        assert_eq!(formats(command), "text json", "{command}");
    }
}

#[test]
fn completions_know_commands_options_and_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().run(&format!("completions {shell}")).stdout;
        assert!(["renew", "defrag", "ask-sudo", "sarif"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = starter();
    for args in [
        "--help",
        "--version",
        "nonsense",
        "init -",
        "check kubeadm.yaml",
        "check kubeadm.yaml --format json",
        "check kubeadm.yaml --format sarif",
        "check kubeadm.yaml --format github",
        "check missing.yaml",
        "explain cluster.yaml",
        "explain cluster.yaml --format json",
        "import kubeadm.yaml -o -",
        "render cluster.yaml --out rendered",
        "plan cluster.yaml --against cluster.yaml",
        "plan cluster.yaml --against cluster.yaml --format markdown",
        "images cluster.yaml",
        "catalog list kubelet",
        "catalog versions --format json",
        "codes",
        "schema",
        "completions bash",
    ] {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let status = burgee(&folder.path("")).args(args.split(' ')).stdout(closed()).stderr(closed()).status();
        assert_eq!(status.unwrap().code(), Some(folder.run(args).status), "{args}");
    }
}

#[test]
fn a_pipe_gets_colour_only_by_force_and_formats_for_programs_never() {
    let folder = starter();
    let is_coloured = |args: &str, variables: &[&str]| {
        let mut command = burgee(&folder.path(""));
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1"))).args(args.split(' '));
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured("check kubeadm.yaml", &[]));
    assert!(is_coloured("check kubeadm.yaml", &["CLICOLOR_FORCE"]));
    assert!(!is_coloured("check kubeadm.yaml", &["CLICOLOR_FORCE", "NO_COLOR"]));
    for format in ["json", "sarif", "github"] {
        assert!(!is_coloured(&format!("check kubeadm.yaml --format {format}"), &["CLICOLOR_FORCE"]), "{format}");
    }
}

#[test]
fn quiet_drops_progress_and_nothing_else() {
    let folder = starter();
    assert_eq!(folder.run("render cluster.yaml --out a").stderr, "rendered 2 nodes into a\n");
    for args in ["-q render cluster.yaml --out a", "render cluster.yaml --out a --quiet", "init -q other.yaml"] {
        let ran = folder.run(args);
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{args}");
    }
    for args in ["check kubeadm.yaml", "explain kubeadm.yaml", "check missing.yaml"] {
        let (loud, quiet) = (folder.run(args), folder.run(&format!("{args} -q")));
        assert_eq!((quiet.status, quiet.stdout, quiet.stderr), (loud.status, loud.stdout, loud.stderr));
    }
}

#[test]
fn the_catalog_still_looks_up_the_components_v() {
    let (dashed, bare) = (Folder::new().run("catalog show -v"), Folder::new().run("-v catalog show v"));
    assert_eq!((dashed.status, dashed.stdout), (0, bare.stdout));
}

#[test]
fn verbose_shows_each_remote_command_and_no_answer() {
    // Stands in for ssh: it logs in, and fails the first script.
    let ssh = r#"printf 'burgee:ready\nburgee:7 7 4\nhunter2oops'; cat >/dev/null"#;
    let folder = starter();
    // A child process writes it, because a file that this one has open for writing cannot be run.
    let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#];
    assert!(std::process::Command::new("sh").args(write).arg(folder.path("ssh")).arg(ssh).status().unwrap().success());
    let said = |more: &[&str]| {
        let mut command = burgee(&folder.path(""));
        command.env("PATH", format!("{}:{}", folder.path("").display(), std::env::var("PATH").unwrap()));
        let output = command.args(["kubeconfig", "cluster.yaml", "--user", "a b"]).args(more).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(said(&[]), "error: cp1: oops\n");
    let verbose = said(&["-v"]);
    let lines: Vec<&str> = verbose.lines().collect();
    assert!(lines[0].starts_with("cp1  $ ssh -T ") && lines[0].ends_with(" -- 192.0.2.11 sh"), "{verbose}");
    assert!(lines[1].starts_with("cp1  $ kubeconfig ") && lines[1].contains(" '--client-name=a b' "), "{verbose}");
    assert_eq!(lines[2..], ["cp1    kubeconfig ended with status 7", "error: cp1: oops"]);
}
