//! The catalog's facts, its parsing of values, and the commands that use them.

mod command;
mod facts;
mod learning;
mod named_files;
mod names;
mod values;

use burgee::catalog::{Catalogs, Component, Facts};

fn facts(component: Component, version: &str) -> &'static Facts {
    Catalogs::embedded().component(component, version.parse().unwrap())
}

/// A `--help` in pflag's layout that lists the known flags of a component, but for some, and then more lines.
fn help_of(facts: &Facts, left_out: &[&str], more: &str) -> String {
    let listed = facts.flags.iter().filter(|flag| !flag.hidden && !left_out.contains(&flag.name));
    let lines: String = listed.map(|flag| format!("      --{} word   About it.\n", flag.name)).collect();
    format!("Usage:\n  program [flags]\n\nFlags:\n{lines}{more}")
}
