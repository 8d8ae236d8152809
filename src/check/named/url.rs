//! A URL, as Go's `url.Parse` splits it.

#[derive(Debug, Default, PartialEq)]
pub struct Url<'a> {
    /// In lower case. Empty if there is none.
    pub scheme: String,
    pub user: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    /// Empty too where no `/` follows the scheme, as in `localhost:8080`.
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    /// The error says what is wrong, and repeats no part of the text.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(|c: char| c.is_ascii_control()) {
            return Err("it holds a line break or another control character");
        }
        let (scheme, rest) = split_scheme(text)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query, fragment, ..Self::default() };
        if !rest.starts_with('/') && !scheme.is_empty() {
            return Ok(url);
        }
        if rest.split('/').next().is_some_and(|first| first.contains(':')) {
            return Err("it has no scheme, such as `https://`");
        }
        url.path = rest;
        if let Some(below) = rest.strip_prefix("//").filter(|below| !scheme.is_empty() || !below.starts_with('/')) {
            let (authority, path) = below.split_at(below.find('/').unwrap_or(below.len()));
            (url.user, url.host) =
                authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            url.path = path;
            check_host(url.host)?;
        }
        if ![url.path, url.fragment, url.user.unwrap_or_default()].into_iter().all(has_whole_escapes) {
            return Err("a `%` in it starts no escape");
        }
        Ok(url)
    }
}

fn split_scheme(text: &str) -> Result<(&str, &str), &'static str> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    match text.split_once(':') {
        Some(("", _)) => Err("it has no scheme, such as `https://`"),
        Some((scheme, rest)) if is_scheme(scheme) => Ok((scheme, rest)),
        _ => Ok(("", text)),
    }
}

fn check_host(host: &str) -> Result<(), &'static str> {
    let after_name = match host.strip_prefix('[') {
        Some(inside) => inside.rsplit_once(']').ok_or("its `[` is not closed")?.1,
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    let is_port = after_name.strip_prefix(':').is_some_and(|port| port.bytes().all(|digit| digit.is_ascii_digit()));
    if !after_name.is_empty() && !is_port {
        return Err("its port is no number");
    }
    if host.contains([' ', '\\', '^', '`', '{', '|', '}']) || !has_whole_escapes(host) {
        return Err("its host holds a character that no host may");
    }
    Ok(())
}

fn has_whole_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_go_does() {
        let whole = Url::parse("HTTPS://me@[::1]:8443/a?b#c").unwrap();
        let parts = (whole.scheme.as_str(), whole.user, whole.host, whole.path, whole.query, whole.fragment);
        assert_eq!(parts, ("https", Some("me"), "[::1]:8443", "/a", "b", "c"));
        assert_eq!(Url::parse("localhost:4317"), Ok(Url { scheme: "localhost".into(), ..Url::default() }));
        assert_eq!(Url::parse("unix:///run/kms.sock").unwrap().path, "/run/kms.sock");
        for refused in ["192.0.2.1:443", "://a", "https://a:b", "https://a b", "https://[::1", "https://a/%zz", "a\n"] {
            assert!(Url::parse(refused).is_err(), "{refused}");
        }
    }
}
