//! What counts as reading a variable.

use super::*;

const TASKS: &str = "tasks/main.yml";
const TEMPLATE: &str = "templates/a.j2";

/// A file of a role, its text, and whether it reads `colour`.
const FILES: &[(&str, &str, bool)] = &[
    (TEMPLATE, "colour = {{ other }}", false),
    (TEMPLATE, "{# {{ colour }} #}", false),
    (TEMPLATE, "{% set colour = other %}{{ colour }}", false),
    (TEMPLATE, "{% for name, colour in other %}{{ colour }}{% endfor %}", false),
    (TEMPLATE, "{{ [other,\n  colour] }}", true),
    (TEMPLATE, "{{ {'a': {'b': '}}'}} | combine(colour) }}", true),
    (TEMPLATE, "{% set colour = colour | lower %}", true),
    (TEMPLATE, "{% if other %}{% set colour = 1 %}{% endif %}{{ colour }}", true),
    (TEMPLATE, "{% for colour in other %}{{ hostvars[host].colour }}{% endfor %}", true),
    ("templates/a.conf", "{{ colour }}", true),
    (TASKS, "- name: Set the colour\n  when: other\n  tags:\n  - colour\n", false),
    (TASKS, "- when: colour\n", true),
    (TASKS, "- when:\n  - other\n\n  - colour\n", true),
    (TASKS, "- assert:\n    that: >-\n      other and\n      colour\n", true),
    (TASKS, "- debug: var=colour\n", true),
    (TASKS, "- debug:\n    msg: '{% set colour = 1 %}'\n- debug:\n    msg: '{{ colour }}'\n", true),
    (TASKS, "- debug: {msg: \"{{ lookup('vars', item) }}\"}\n  loop:\n  - colour\n", true),
];

#[test]
fn only_an_expression_reads_a_variable() {
    for (file, text, is_read) in FILES {
        let inventory =
            Inventory::with("colour: red\n").own_checkout().file(&format!("checkout/roles/apps/{file}"), text);
        let expected = if *is_read { "" } else { "warning unused-variable group_vars/all.yml:1" };
        assert_eq!(inventory.faults().join("; "), expected, "{text}");
    }
}

#[test]
fn the_fields_and_own_names_of_a_components_template_are_no_variables() {
    for vars in ["gates: [ImageVolume=true]", "maxPods: 9"] {
        assert_eq!(Inventory::with(vars).faults(), ["warning unused-variable group_vars/all.yml:1"], "{vars}");
    }
}
