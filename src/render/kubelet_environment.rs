//! The kubelet's extra flags, as a line of a systemd environment file.

use crate::kubeadm::Arg;

/// systemd takes off one layer of quoting when it reads the file, and another when it splits `$KUBELET_EXTRA_ARGS`.
pub fn kubelet_environment(args: &[Arg]) -> String {
    let word = |arg: &Arg| {
        let word = arg.to_string();
        let needs_quotes = word.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c));
        if needs_quotes { quoted(&word, "\"\\") } else { word }
    };
    let words: Vec<String> = args.iter().map(word).collect();
    format!("KUBELET_EXTRA_ARGS={}\n", quoted(&words.join(" "), "\"\\$`"))
}

fn quoted(text: &str, special: &str) -> String {
    let escaped: String =
        text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect();
    format!("\"{escaped}\"")
}
