//! Keys that one file of variables holds twice. Ansible keeps the later value whole.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::usage::Usage;
use crate::check::fields::repeated_keys;
use crate::finding::Finding;
use crate::inputs::kubespray::definitions::{Definition, repeated};
use crate::inputs::kubespray::variables::Variables;

pub fn check(variables: &Variables, usage: &Usage) -> Vec<Finding> {
    let mut findings = Vec::new();
    // The hosts of a range share a definition, and a later line may well make an exception for one of them.
    let mut holders: HashMap<*const Definition, usize> = HashMap::new();
    for definition in variables.inventory.all_vars().chain([variables.extra]).flat_map(|vars| vars.all()) {
        let count = holders.entry(Rc::as_ptr(definition)).or_default();
        *count += 1;
        if *count == 1 {
            findings.extend(repeated_keys(&definition.value).into_iter().filter_map(|(earlier, later)| {
                repeated(&earlier.key, (&earlier.origin, &earlier.value), (&later.origin, &later.value))
            }));
        }
    }
    for vars in variables.inventory.all_vars() {
        for (earlier, later) in vars.all().zip(vars.all().skip(1)) {
            let name = &earlier.name;
            let is_again = *name == later.name && file(earlier) == file(later) && holders[&Rc::as_ptr(earlier)] == 1;
            // The components' variables are judged by their precedence, and unread ones have a finding already.
            if is_again && !usage.asked.contains(name) && !usage.is_unread(name) {
                findings.extend(repeated(name, (&*earlier.origin, &earlier.value), (&*later.origin, &later.value)));
            }
        }
    }
    findings
}

fn file(definition: &Definition) -> Option<&Path> {
    definition.origin.place.as_ref().map(|place| place.path())
}
