//! What is said when a run ends early: what failed, what has changed, and what to run next.

use std::collections::BTreeMap;

use super::output;
use crate::execute::{Aftermath, Failure, Progress, Steps};
use crate::plan::{Plan, own_edits};
use crate::report::name_list;
use crate::source::printable;

pub fn say_failure(failure: &Failure) {
    let mut lines = failure.reason.lines();
    output::error(&format!("{}: {}", failure.node, lines.next().unwrap_or_default()), None);
    for line in lines.chain(failure.last_words.iter().map(String::as_str)) {
        output::say(&format!("  | {}\n", printable(line)));
    }
    output::say(&format!("{}\n", printable(&state(failure))));
}

pub fn state(Failure { node, action, aftermath, .. }: &Failure) -> String {
    match aftermath {
        Aftermath::Settled => format!("the step `{action}` failed on {node}"),
        Aftermath::Reverted => format!("the change was undone, and {node} is as it was before it"),
        Aftermath::RevertedUnwell(reason) => format!("the change was undone, but {node} has not recovered: {reason}"),
        Aftermath::LeftToTimer => format!("the timer on {node} will undo the change within its `rollout.timeout`"),
        Aftermath::LeftPending => format!(
            "the change was not undone, because that could lose data; mend the file and apply again, \
             or run `sh /var/lib/burgee/revert.sh` on {node}"
        ),
    }
}

/// Gives the command that goes on from here.
pub fn say_what_is_left(first: &Plan, progress: &Progress) -> String {
    let command = command(std::env::args_os().map(|word| word.to_string_lossy().into_owned()));
    let mut text = format!("\n{}", changes(progress));
    if own_edits::is_upgrade(first) && progress.has_changed() {
        text += "Leave the new version in the file, since an upgrade only goes forward.\n";
    }
    output::say(&format!("{text}Running the command again goes on from here:\n  {}\n", printable(&command)));
    command
}

fn changes(progress: &Progress) -> String {
    if !progress.has_changed() {
        return "This run has changed nothing.\n".to_owned();
    }
    let names = |label: &str, nodes: &[&str]| match nodes {
        [] => String::new(),
        _ => format!("  {label}: {}\n", name_list(nodes)),
    };
    let mut alike: BTreeMap<&Steps, Vec<&str>> = BTreeMap::new();
    progress.unfinished.iter().for_each(|it| alike.entry(it.steps).or_default().push(it.node));
    let mut alike: Vec<_> = alike.into_iter().collect();
    alike.sort_by_key(|(steps, nodes)| (steps.broken_off.is_empty() && steps.undone.is_empty(), nodes[0]));

    let mut text = format!("What this run has changed:\n{}", names("finished", &progress.finished));
    text.extend(alike.iter().map(|(steps, nodes)| names("unfinished", nodes) + &lists(steps)));
    if !progress.cluster.is_empty() {
        text += &format!("  in the cluster:\n{}", lists(progress.cluster));
    }
    text + &names("untouched", &progress.untouched)
}

fn lists(Steps { done, undone, broken_off }: &Steps) -> String {
    let lists = [("done", done), ("undone", undone), ("perhaps done in part", broken_off)];
    let lines = lists.into_iter().filter(|(_, steps)| !steps.is_empty());
    lines.map(|(label, steps)| format!("    {label}: {}\n", printable(&steps.join("; ")))).collect()
}

/// The command that goes on from where this one stopped, as a shell takes it. A saved plan is out of date by then, so
/// that command shows what is left and asks.
fn command(words: impl IntoIterator<Item = String>) -> String {
    let mut words: Vec<String> = words.into_iter().collect();
    if let Some(at) = words.iter().position(|word| word == "--plan" || word.starts_with("--plan=")) {
        let length = if words[at] == "--plan" { 2 } else { 1 };
        words.drain(at..words.len().min(at + length));
        words.retain(|word| word != "--yes" && word != "-y");
    }
    words.iter().map(|word| super::trace::quoted(word)).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::Unfinished;

    fn steps(done: &[&str], broken_off: &[&str]) -> Steps {
        let own = |steps: &[&str]| steps.iter().map(ToString::to_string).collect();
        Steps { done: own(done), undone: Vec::new(), broken_off: own(broken_off) }
    }

    #[test]
    fn the_next_command_is_the_same_one_without_a_saved_plan() {
        let next = |line: &str| command(shlex::split(line).unwrap());
        let same = "burgee upgrade 'my cluster.yaml' --yes --allow=etcd-quorum";
        assert_eq!(next(same), same);
        assert_eq!(next("burgee apply c.yaml --plan p.json --yes --skip w3"), "burgee apply c.yaml --skip w3");
        assert_eq!(next("burgee apply -y --plan=p.json c.yaml"), "burgee apply c.yaml");
    }

    #[test]
    fn the_node_that_broke_off_comes_first_and_nodes_that_are_alike_share_their_lines() {
        let prepared = steps(&["run the prepare hook"], &[]);
        let failed = steps(&["run the prepare hook", "update 2 files"], &["run kubeadm upgrade apply"]);
        let unfinished = [("cp1", &prepared), ("cp2", &failed), ("cp3", &prepared)];
        let progress = Progress {
            finished: vec!["w2"],
            unfinished: unfinished.map(|(node, steps)| Unfinished { node, steps }).into(),
            untouched: vec!["w1"],
            cluster: &steps(&["update configmap kubeadm-config"], &[]),
        };
        let expected = "\
What this run has changed:
  finished: w2
  unfinished: cp2
    done: run the prepare hook; update 2 files
    perhaps done in part: run kubeadm upgrade apply
  unfinished: cp1, cp3
    done: run the prepare hook
  in the cluster:
    done: update configmap kubeadm-config
  untouched: w1
";
        assert_eq!(changes(&progress), expected);
    }
}
