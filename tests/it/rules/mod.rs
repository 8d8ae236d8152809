//! Rules that the recorded trials cannot decide: faults that a component finds only late, those that it passes over in
//! silence, and those of releases with no packaged binary.

mod control_plane;
mod etcd;
mod kubelet;
mod nodes;
mod proxy;
mod scheduler;

use crate::support::Folder;

/// A version, some lines of a cluster file, and their errors and warnings as `severity code line`.
type Row<'a> = (&'a str, &'a str, &'a [&'a str]);

/// Each row's lines go under these nested keys, and count from 1.
fn hold(keys: &[&str], rows: &[Row]) {
    let mut wrong = Vec::new();
    for (version, lines, expected) in rows {
        let mut text = format!(
            "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: {version}\n\
             controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}}}}}\n"
        );
        for (depth, key) in keys.iter().enumerate() {
            text += &format!("{}{key}:\n", "  ".repeat(depth));
        }
        let above = text.lines().count();
        for line in lines.lines() {
            text += &format!("{}{line}\n", "  ".repeat(keys.len()));
        }
        let counted_anew = |finding: &String| {
            let (what, line) = finding.rsplit_once(' ').unwrap();
            format!("{what} {}", line.parse::<usize>().unwrap().saturating_sub(above))
        };
        let findings = Folder::new().with("in.yaml", &text).findings("in.yaml");
        let found: Vec<String> = findings.iter().filter(|it| !it.starts_with("note")).map(counted_anew).collect();
        if found != *expected {
            wrong.push(format!("{version}\n{lines}\n  draws {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
