//! Regular expressions that Go surely refuses. Rust's engines differ from Go's too much to be asked.

const LOOKAROUNDS: [&str; 4] = ["?=", "?!", "?<=", "?<!"];

/// What is wrong with the pattern.
pub fn fault_in(pattern: &str) -> Option<&'static str> {
    // These quote or nest in ways that the scan below does not follow.
    if pattern.contains("\\Q") || pattern.contains("[:") {
        return None;
    }
    let (mut open_groups, mut is_in_class, mut can_repeat) = (0, false, false);
    let mut rest = pattern;
    while let Some(sign) = rest.chars().next() {
        rest = &rest[sign.len_utf8()..];
        match sign {
            '\\' if rest.is_empty() => return Some("it ends in a `\\`"),
            '\\' if refers_back(rest) => return Some("Go cannot refer back to a group"),
            '\\' => rest = &rest[rest.ceil_char_boundary(1)..],
            _ if is_in_class => is_in_class = sign != ']',
            '[' => {
                is_in_class = true;
                rest = rest.strip_prefix('^').unwrap_or(rest);
                rest = rest.strip_prefix(']').unwrap_or(rest);
            }
            '(' if LOOKAROUNDS.iter().any(|start| rest.starts_with(start)) => {
                return Some("Go can look neither ahead nor behind");
            }
            '(' => open_groups += 1,
            ')' if open_groups == 0 => return Some("a `)` closes nothing"),
            ')' => open_groups -= 1,
            '*' | '+' if !can_repeat => return Some("a `*` or `+` has nothing before it to repeat"),
            '*' | '+' | '?' if rest.starts_with(['*', '+']) => return Some("a `*` or `+` follows another repeat"),
            _ => {}
        }
        can_repeat = !matches!(sign, '(' | '|');
    }
    (is_in_class || open_groups > 0).then_some("a `(` or `[` is not closed")
}

/// After a `\`, two digits start the octal code of a character, and one alone names a group.
fn refers_back(escaped: &str) -> bool {
    matches!(escaped.as_bytes(), [b'1'..=b'9', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_go_refuses_is_a_fault() {
        for taken in ["", r"^\d+$", "[[]", "[]a]", "[^]]", r"\(", "[(*]", "(?i)a|b*", r"\Q(\E", r"\é+", "[|]+"] {
            assert_eq!(fault_in(taken), None, "{taken}");
        }
        for taken in ["a*?", r"\**", r"\101", "[*+]"] {
            assert_eq!(fault_in(taken), None, "{taken}");
        }
        for refused in ["(", "a)", "[a", "*.a", "(+)", "^(?!a)", "(?<=a)b", "a\\", "a**", "a++", r"(a)\1"] {
            assert!(fault_in(refused).is_some(), "{refused}");
        }
    }
}
