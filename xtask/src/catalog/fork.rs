//! Holds a fork's build against what was read of the same minor, so that nothing of the fork's own is taken.

use burgee::catalog::Evidence;
use burgee::catalog::record::Snapshot;

/// Marks as run each fact that the fork shares, and tells where the two differ. No fact is added, lost or changed.
pub fn confirm(read: &mut Snapshot, fork: &Snapshot) -> Vec<String> {
    let mut differences = Vec::new();
    for (key, (evidence, detail)) in &mut read.facts {
        let theirs = fork.facts.get(key).map(|(_, detail)| detail.as_str());
        if theirs == Some(detail.as_str()) {
            *evidence = Evidence::Ran;
            continue;
        }
        // It was run only in an older minor.
        if *evidence == Evidence::Ran {
            *evidence = Evidence::Assumed;
        }
        differences.push(format!("the {} {} stays {detail:?}, and the fork has {theirs:?}", key.0, key.1));
    }
    for (key, (_, detail)) in &fork.facts {
        if !read.facts.contains_key(key) {
            differences.push(format!("the {} {} is left out, and the fork has {detail:?}", key.0, key.1));
        }
    }
    read.basis = fork.basis;
    differences
}

#[cfg(test)]
mod tests {
    use burgee::catalog::{Basis, Topic, Version};

    use super::*;

    #[test]
    fn a_fork_confirms_facts_and_adds_none() {
        let mut read = Snapshot::new(Basis::Ahead);
        read.add(Topic::Controller, "changed", Evidence::Ran, "off".into());
        read.add(Topic::Controller, "shared", Evidence::Read, "on".into());
        let mut fork = Snapshot::new(Basis::Ran(Version::new(1, 35, 6)));
        for name in ["added", "changed", "shared"] {
            fork.add(Topic::Controller, name, Evidence::Ran, "on".into());
        }
        assert_eq!(confirm(&mut read, &fork).len(), 2);
        let facts: Vec<_> = read.facts.iter().map(|(key, fact)| (key.1.as_str(), fact.0, fact.1.as_str())).collect();
        assert_eq!(facts, [("changed", Evidence::Assumed, "off"), ("shared", Evidence::Ran, "on")]);
        assert_eq!(read.basis, fork.basis);
    }
}
