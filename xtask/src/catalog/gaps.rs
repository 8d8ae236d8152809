//! Minors that have no binary.

use std::collections::BTreeMap;

use burgee::catalog::record::Snapshot;
use burgee::catalog::{Basis, Evidence, Minor};

/// Gives each missing minor whatever either neighbour knows. Only what both agree on is sure.
pub fn fill(snapshots: &mut BTreeMap<Minor, Snapshot>) {
    let known: Vec<Minor> = snapshots.keys().copied().collect();
    for pair in known.windows(2).filter(|pair| pair[0].next() != pair[1]) {
        let (older, newer) = (&snapshots[&pair[0]].facts, &snapshots[&pair[1]].facts);
        let mut between = Snapshot::new(Basis::Between);
        for (key, (_, detail)) in newer.iter().chain(older) {
            let evidence = if older.get(key) == newer.get(key) { Evidence::Ran } else { Evidence::Assumed };
            between.facts.insert(key.clone(), (evidence, detail.clone()));
        }
        for minor in pair[0].1 + 1..pair[1].1 {
            snapshots.insert(Minor(pair[0].0, minor), between.clone());
        }
    }
}
