//! Kubernetes' `resource.Quantity`.

/// The amount in base units: bytes for `500Mi`, cores for `100m`.
pub fn parse_quantity(text: &str) -> Option<f64> {
    let unsigned =
        Some(text).filter(|text| !text.is_empty()).map(|text| text.strip_prefix(['+', '-']).unwrap_or(text))?;
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i32);
    let factor = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        1024_f64.powi(at + 1)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        1000_f64.powi(at - 3)
    } else {
        10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    // Kubernetes reads a suffix with no digits before it as zero.
    let amount = format!("0{number}").parse::<f64>().ok()? * factor;
    Some(if text.starts_with('-') { -amount } else { amount })
}
