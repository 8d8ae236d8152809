//! Host patterns such as `web[01:12].example.com:2222`.

use super::MAX_HOSTS;

const MAX_PATTERN_BYTES: usize = 255;

/// The pattern without its port. The colons of a range or of an IPv6 address are not one.
pub fn split_port(pattern: &str) -> (&str, Option<u16>) {
    let port = pattern.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let colon_outside_brackets = |host: &str| host.split(['[', ']']).step_by(2).any(|part| part.contains(':'));
    port.filter(|(host, _)| !colon_outside_brackets(host)).map_or((pattern, None), |(host, port)| (host, Some(port)))
}

pub fn expand(pattern: &str) -> Result<Vec<String>, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("a host name is longer than {MAX_PATTERN_BYTES} bytes"));
    }
    let (mut names, mut rest) = (vec![String::new()], pattern);
    while let Some((head, tail)) = rest.split_once('[') {
        let (range, tail) = tail.split_once(']').ok_or("a host range has no `]`")?;
        let parts = steps(range).ok_or("a host range is written as `[1:9]`, `[01:20]`, `[1:9:2]` or `[a:f]`")?;
        if names.len() * parts.len() > MAX_HOSTS {
            return Err(format!("this range makes more than {MAX_HOSTS} hosts"));
        }
        names = names.iter().flat_map(|name| parts.iter().map(move |part| format!("{name}{head}{part}"))).collect();
        rest = tail;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// At most one more than the limit.
fn steps(range: &str) -> Option<Vec<String>> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().ok().filter(|&step| step > 0)?),
        _ => return None,
    };
    let letter = |text: &str| if text.len() == 1 { LETTERS.find(text) } else { None };
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        return Some(LETTERS.get(first..=last)?.chars().step_by(step).map(String::from).collect());
    }
    let width = if first.starts_with('0') && first.len() > 1 { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return None;
    }
    let first: u64 = if first.is_empty() { 0 } else { first.parse().ok()? };
    Some(
        (first..=last.parse().ok()?)
            .step_by(step)
            .take(MAX_HOSTS + 1)
            .map(|number| format!("{number:0width$}"))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_numbers_letters_and_steps() {
        assert_eq!(expand("r[a:b]-[08:10:2].x").unwrap(), ["ra-08.x", "ra-10.x", "rb-08.x", "rb-10.x"]);
        assert_eq!(split_port("w[1:2]:2222"), ("w[1:2]", Some(2222)));
        assert_eq!(split_port("fd00::1"), ("fd00::1", None));
    }

    #[test]
    fn refuses_broken_and_huge_ranges() {
        for pattern in ["w[1", "w[1-3]", "w[01:9]", "w[1:9:0]", "w[0:18446744073709551615]", "w[1:200][1:200]"] {
            assert!(expand(pattern).is_err(), "{pattern}");
        }
    }
}
