//! The file of `token-auth-file`.

use burgee::secrecy::quote;

use super::{Case, assert_rows};

fn tokens(text: &str) -> Case {
    Case::new("token-auth-file", text)
}

#[test]
fn the_file_is_read_as_go_reads_csv() {
    assert_rows([
        (tokens("abc,ann,1\n\ndef,bob,2,\"a,b\"\nghi,cy,3,a,"), ""),
        (tokens("abc,ann,1,\"a,b\"\r\n\r\ndef,\"b\nob\",2\r\n"), ""),
        (tokens(""), ""),
        (tokens("abc,ann,1\ndef,bob\n"), "error token-file main:2"),
        (tokens("# The administrators\nabc,ann,1\n"), "error token-file main:1"),
        (tokens("abc,ann,1\n \n"), "error token-file main:2"),
        (tokens("abc,ann,1, \"a,b\"\n"), "error token-file main:1"),
        (tokens("abc,ann,1\ndef,bob,2,\"a,b\nghi,cy,3\n"), "error token-file main:2"),
        (tokens("\u{feff}\"abc\",ann,1\n"), "error token-file main:1"),
    ]);
}

#[test]
fn what_is_lost_in_silence_is_reported() {
    assert_rows([
        (tokens("\u{feff}abc,ann,1\n"), "error ignored-setting main:1"),
        (tokens(",ann,1\n"), "error ignored-setting main:1"),
        (tokens("abc,ann,1,a,b\n"), "error ignored-setting main:1"),
        (tokens("abc,ann,1\nabc,bob,2\n"), "error ignored-setting main:2"),
        (tokens("abc,ann,1\nabc,ann,1\n"), "warning ignored-setting main:2"),
        (tokens("abc ,ann,1\n"), "error never-matches main:1"),
        (tokens("abc,ann,1,\"a, b\"\n"), "warning token-file main:1"),
        (tokens("#abc,ann,1\n"), "warning token-file main:1"),
        (tokens("# token,name,id\n"), ""),
    ]);
}

#[test]
fn no_line_is_quoted() {
    for text in ["Tr0ub4dor: ann\n", "[Tr0ub4dor]\n", "12345,1,1\n12345,2,2\n"] {
        let findings = tokens(text).findings();
        assert_eq!(findings.len(), 1, "{text}");
        let mut places = findings[0].origin.place.iter().chain(findings[0].related.iter().map(|(place, _)| place));
        assert!(places.all(|place| quote(place).is_none()), "{text}");
    }
}
