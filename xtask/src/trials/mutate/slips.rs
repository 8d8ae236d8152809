//! What people write in place of what they mean.

use fastrand::Rng;

pub fn mistype(rng: &mut Rng, text: &str) -> String {
    let at = rng.usize(..text.len().max(1));
    match rng.u8(..4) {
        0 => text.chars().enumerate().filter(|(index, _)| *index != at).map(|(_, letter)| letter).collect(),
        1 => format!("{text}s"),
        2 if text.contains(char::is_uppercase) => text.to_lowercase(),
        2 => text.to_uppercase(),
        _ => text.replace('-', "_").replace(',', ", "),
    }
}

/// Something that a person might write in place of a usual value.
pub fn odd(rng: &mut Rng, usual: &str) -> Option<String> {
    let digits = usual.find(|c: char| !c.is_ascii_digit()).unwrap_or(usual.len());
    let (number, unit) = (usual[..digits].parse::<u64>().ok(), &usual[digits..]);
    let is_amount = unit.is_empty() || unit.starts_with(char::is_alphabetic);
    let choices: Vec<String> = match (usual, number) {
        ("true" | "false", _) => ["true", "false", "true", "false", "True", "yes", ""].map(String::from).into(),
        (_, Some(number)) if is_amount => {
            let amounts = [number * 2, number / 2, number * 1000 + 1].map(|amount| format!("{amount}{unit}"));
            let zero = if unit.is_empty() { "0" } else { "0s" };
            let other_unit = if unit.is_empty() { format!("{number}s") } else { number.to_string() };
            amounts.into_iter().chain([zero.into(), format!("-{}{unit}", number + 1), other_unit]).collect()
        }
        ("", _) => ["wrong", "1", "true"].map(String::from).into(),
        _ => vec![mistype(rng, usual), mistype(rng, usual), "wrong".into(), String::new(), format!("{usual},{usual}")],
    };
    rng.choice(choices)
}
