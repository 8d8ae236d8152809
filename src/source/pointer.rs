//! JSON pointers, such as `/networking/podSubnet`.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

/// The JSON pointer to a key below another pointer.
pub fn pointer_join(pointer: &str, key: &str) -> String {
    let joined = String::with_capacity(pointer.len() + 1 + key.len()) + pointer + "/";
    match memchr2(b'~', b'/', key.as_bytes()) {
        Some(_) => joined + &key.replace('~', "~0").replace('/', "~1"),
        None => joined + key,
    }
}

pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> + '_ {
    pointer_parts(pointer).map(Cow::into_owned)
}

/// Like [`pointer_keys`], but copies keys only if the pointer holds an escape.
pub fn pointer_parts(pointer: &str) -> impl DoubleEndedIterator<Item = Cow<'_, str>> {
    // Keys are too short for the search that a `char` pattern sets up to pay.
    let mut keys = pointer.split(['/']);
    keys.next();
    let has_escape = memchr(b'~', pointer.as_bytes()).is_some();
    keys.map(move |key| match has_escape {
        true => key.replace("~1", "/").replace("~0", "~").into(),
        false => key.into(),
    })
}

/// A pointer as people write it: `evictionHard.memory.available`.
pub fn dotted(pointer: &str) -> String {
    pointer_parts(pointer).collect::<Vec<_>>().join(".")
}

/// Whether a JSON pointer is another one, or below it.
pub fn is_within(pointer: &str, above: &str) -> bool {
    pointer.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
