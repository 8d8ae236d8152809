//! How the plan of an upgrade begins: versions, settings and changed defaults, with kubeadm's own edits folded away.

use std::collections::BTreeSet;

use super::plan_text::{BOLD, Block, DIM, blocks, changes, show};
use crate::finding::Finding;
use crate::plan::{Change, own_edits};
use crate::report::{self, count, name_list};

pub fn lead(all: &[Change], changed_defaults: &[Finding], unfolds: bool) -> String {
    let (versions, rest): (Vec<&Change>, Vec<&Change>) = all.iter().partition(|it| own_edits::is_version(it));
    let (own, settings): (Vec<&Change>, Vec<&Change>) = rest.into_iter().partition(|it| own_edits::is_marked(it));
    let own = match own.is_empty() {
        true => String::new(),
        false if unfolds => format!("{BOLD}kubeadm's own edits{BOLD:#}\n\n{}", changes(own)),
        false => folded(&own),
    };
    table(versions) + &changes(settings) + &report::to_text(changed_defaults) + &own
}

fn table(versions: Vec<&Change>) -> String {
    let rows: Vec<Block> = blocks(versions, step).collect();
    let Some(names) = rows.iter().map(|row| row.component.to_string().len()).max() else { return String::new() };
    let steps = rows.iter().map(|row| row.lines.len()).max().unwrap_or(0);
    let row = |it: &Block| format!("  {:names$}  {:steps$}  on {}\n", it.component, it.lines, name_list(&it.nodes));
    format!("{BOLD}Versions{BOLD:#}\n{}\n", rows.iter().map(row).collect::<String>())
}

/// Only the tags of two images, unless more than the tag changes.
fn step(change: &Change) -> String {
    let [from, to] = [&change.from, &change.to].map(|it| if it.is_null() { "unknown".into() } else { show(it) });
    match (from.rsplit_once(':'), to.rsplit_once(':')) {
        (Some((old, from)), Some((new, to))) if old == new => format!("{from} -> {to}"),
        _ => format!("{from} -> {to}"),
    }
}

fn folded(edits: &[&Change]) -> String {
    let components: BTreeSet<String> = edits.iter().map(|edit| edit.component.to_string()).collect();
    let (edits, components) = (count(edits.len(), "edit"), name_list(&Vec::from_iter(components)));
    format!("{DIM}Not shown: {edits} of kubeadm's own, to {components}. `--verbose` lists them.{DIM:#}\n\n")
}

#[cfg(test)]
mod tests {
    use anstream::adapter::strip_str;

    use super::*;
    use crate::catalog::Component::{Etcd, Kubelet, Scheduler};
    use crate::plan::SettingName;
    use crate::source::{Layer, Origin};

    fn text(unfolds: bool) -> String {
        let key = |name: &str| SettingName::Key(name.into());
        let port = Change::new(Etcd, key("container /livenessProbe/httpGet/port"), 2381, "probe-port");
        let on_each = [
            Change { origin: Some(Origin::of(Layer::Kubeadm)), ..port },
            Change::new(Etcd, key("snapshot-count"), "5", "10000"),
            Change::new(Etcd, key("image"), "a.example/etcd:3.5.21-0", "a.example/etcd:3.6.5-0"),
            Change::new(Scheduler, key("image"), "a/s:v1.33.4", "b/s:v1.34.3"),
            Change::new(Kubelet, SettingName::Version, "1.33.4", "1.34.3"),
        ];
        let on = |node: &str| on_each.clone().map(|change| Change { node: Some(node.into()), ..change });
        strip_str(&lead(&[on("cp1"), on("cp2")].concat(), &[], unfolds)).to_string()
    }

    #[test]
    fn versions_lead_and_only_kubeadms_own_edits_are_folded() {
        let expected = "\
Versions
  etcd            3.5.21-0 -> 3.6.5-0         on cp1, cp2
  kube-scheduler  a/s:v1.33.4 -> b/s:v1.34.3  on cp1, cp2
  kubelet         1.33.4 -> 1.34.3            on cp1, cp2

etcd on cp1, cp2
  ~ snapshot-count: 5 -> 10000

Not shown: 2 edits of kubeadm's own, to etcd. `--verbose` lists them.

";
        assert_eq!(text(false), expected);
        assert!(text(true).contains("2381 -> probe-port") && !text(true).contains("Not shown"));
    }
}
