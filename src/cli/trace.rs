//! Between the nodes and the terminal: makes their complaints plain text, and shows each command for `--verbose`.
//! Inputs and answers may be secret, so they are never shown.

use std::io::Write;

use super::output;
use crate::execute::without_escapes;
use crate::remote::{Call, Error, OpenSsh, Output, Session, Target, Transport};
use crate::secrecy::Position;
use crate::source::{looks_secret, mask_line, printable};

pub struct Traced(pub OpenSsh);

struct TracedSession {
    node: String,
    session: Box<dyn Session>,
}

impl Transport for Traced {
    fn connect(&self, target: &Target) -> Result<Box<dyn Session>, Error> {
        if output::is_verbose() {
            let ssh = self.0.command(target)?;
            let words = std::iter::once(ssh.get_program()).chain(ssh.get_args());
            show(&target.name, &command_line(words.map(|word| word.to_string_lossy())));
        }
        Ok(Box::new(TracedSession { node: target.name.clone(), session: self.0.connect(target)? }))
    }
}

impl TracedSession {
    fn traced(&self, call: &Call, run: impl FnOnce() -> Result<Output, Error>) -> Result<Output, Error> {
        let name = call.script.name;
        if output::is_verbose() {
            show(&self.node, &command_line(std::iter::once(name).chain(call.args.iter().map(String::as_str))));
        }
        let output = run()?;
        if output.status != 0 {
            show(&self.node, &format!("  {name} ended with status {}", output.status));
        }
        Ok(Output { stderr: without_escapes(&output.stderr), ..output })
    }
}

impl Session for TracedSession {
    fn run(&self, call: &Call) -> Result<Output, Error> {
        self.traced(call, || self.session.run(call))
    }

    fn stream(&self, call: &Call, out: &mut dyn Write) -> Result<Output, Error> {
        self.traced(call, || self.session.stream(call, out))
    }

    fn lock(&self, holder: &str) -> Result<(), Error> {
        show(&self.node, &command_line(["lock", holder]));
        self.session.lock(holder)
    }

    fn is_alive(&self) -> bool {
        self.session.is_alive()
    }
}

fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().fold("$".to_owned(), |line, word| line + " " + &quoted(&masked(word.as_ref())))
}

pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=/.,:@%+".contains(c));
    if is_plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
}

/// A word may carry a component's flag, as in `flag:kubelet:--manifest-url-header=…`, to ask its binary about it.
fn masked(word: &str) -> String {
    // The path may come from a node's file, where a token or a key may stand in its place by mistake.
    if word.starts_with("open:") {
        return "open:(path)".to_owned();
    }
    let is_secret = |name, value| match word.starts_with("flag:") {
        true => Position::Section.below(name).hidden_in(value).is_some(),
        false => looks_secret(name, value),
    };
    match word.split_once('=') {
        Some((head, value)) if head.split_once("--").is_some_and(|(_, name)| is_secret(name, value)) => {
            format!("{head}=(secret)")
        }
        _ => mask_line(word).into_owned(),
    }
}

fn show(node: &str, line: &str) {
    let dim = anstyle::Style::new().dimmed();
    if output::is_verbose() {
        output::say(&format!("{dim}{}  {}{dim:#}\n", printable(node), printable(line)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_apart_and_secrets_are_masked() {
        let line = command_line(["kubeadm", "a b", "", "--org=ci", "abcdef.0123456789abcdef", "--password=hunter2"]);
        assert_eq!(line, "$ kubeadm 'a b' '' --org=ci 'abcdef.****************' '--password=(secret)'");
        let line = command_line(["flag:kubelet:--manifest-url-header=A:hunter2", "flag:kubelet:--max-pods=5"]);
        assert_eq!(line, "$ 'flag:kubelet:--manifest-url-header=(secret)' flag:kubelet:--max-pods=5");
        assert_eq!(command_line(["stat:/etc/a", "open:/etc/hunter2"]), "$ stat:/etc/a 'open:(path)'");
    }
}
