//! An amount of bytes, for people.

/// "512 B", "2.5 MiB" or "24 MiB".
pub fn size(bytes: u64) -> String {
    let units = [("GiB", 1_u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    let Some((unit, one)) = units.into_iter().find(|(_, one)| bytes >= *one) else { return format!("{bytes} B") };
    let decimals = usize::from(bytes < 10 * one);
    format!("{:.decimals$} {unit}", bytes as f64 / one as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_small_number_has_a_decimal() {
        assert_eq!([512, 5 << 19, 24 << 20, 2 << 30].map(size), ["512 B", "2.5 MiB", "24 MiB", "2.0 GiB"]);
    }
}
