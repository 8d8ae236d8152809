//! The forms of name that Kubernetes takes.

/// Lower-case letters, digits and inner hyphens, up to 63.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lower_case_word(text)
}

/// Such words joined by dots, up to 253 in all.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_case_word)
}

/// A label's key: a name, with or without a domain and a slash before it.
pub fn is_qualified_name(text: &str) -> bool {
    let (domain, name) = text.split_once('/').map_or((None, text), |(domain, name)| (Some(domain), name));
    domain.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_lower_case_word(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_word(text: &str, is_letter: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.chars().all(|c| is_letter(c) || inner.contains(c))
}
