//! The files that `write_files` leaves on a node.

use std::collections::BTreeMap;
use std::path::Path;

use crate::finding::{Finding, MALFORMED, did_you_mean};
use crate::model::{Content, HostFile, HostFiles};
use crate::source::{
    Derived, InputError, MAX_FILE_BYTES, Place, Source, Tree, Value, from_base64, from_gzip, normalise, unknown,
};

const BASE64: [&str; 2] = ["b64", "base64"];
const GZIP: [&str; 2] = ["gz", "gzip"];
const BOTH: [&str; 4] = ["gz+b64", "gz+base64", "gzip+b64", "gzip+base64"];
const PLAIN: [&str; 2] = ["", "text/plain"];

/// What all the entries may add up to, once they are unpacked and joined.
const MAX_BYTES: usize = MAX_FILE_BYTES;

pub(super) fn read(documents: &[Tree], findings: &mut Vec<Finding>) -> HostFiles {
    let mut entries: Vec<&Tree> = documents.iter().flat_map(|document| document.items_at("/write_files")).collect();
    entries.sort_by_key(|entry| is_set(entry, "/defer"));
    let mut files: BTreeMap<String, HostFile> = BTreeMap::new();
    let mut spent = 0;
    for entry in entries {
        let Some(path) = entry.at("/path") else { continue };
        let name = normalise(&Path::new("/").join(path.text().unwrap_or_default())).to_string_lossy().into_owned();
        let (mut content, unpacked) = content(entry, findings);
        if is_set(entry, "/append")
            && let Some(earlier) = files.remove(&name)
        {
            content = append(earlier.content, content);
        }
        spent += if let Content::Text(source) = &content { source.text().len() } else { unpacked };
        if spent > MAX_BYTES {
            let message = format!("`write_files` holds more than {} MiB", MAX_BYTES >> 20);
            findings.push(MALFORMED.error(&path.origin, message));
            return HostFiles::default();
        }
        files.insert(name, HostFile { content, origin: path.origin.clone() });
    }
    files.into_iter().collect()
}

fn is_set(entry: &Tree, pointer: &str) -> bool {
    entry.text_at(pointer).is_some_and(|text| ["true", "yes", "on", "1"].contains(&text.to_lowercase().as_str()))
}

/// Also gives the number of bytes that it was unpacked to.
fn content(entry: &Tree, findings: &mut Vec<Finding>) -> (Content, usize) {
    let not_known = |why: &str| (Content::Unknown(Some(why.to_owned())), 0);
    if entry.at("/source").is_some() {
        return not_known("cloud-init fetches it");
    }
    let Some(written) = entry.at("/content") else {
        let empty = entry.origin.place.as_ref().map(|place| Derived::default().finish(place));
        return (empty.map_or(Content::Unknown(None), Content::Text), 0);
    };
    let (Value::Scalar(scalar), Some(place)) = (&written.value, &written.origin.place) else {
        let message = format!("`content` is {}, at which cloud-init stops writing files", written.shape());
        findings.push(MALFORMED.error(&written.origin, message).help("write `content: |`, to make it text"));
        return (Content::Unknown(None), 0);
    };
    let encoding = entry.text_at("/encoding").unwrap_or_default().trim().to_lowercase();
    let is = |names: &[&str]| names.contains(&encoding.as_str());
    let (is_binary, is_base64, is_gzip) =
        (scalar.tag.as_deref() == Some("binary"), is(&BASE64) || is(&BOTH), is(&GZIP) || is(&BOTH));
    let is_encoded = is_binary || is_base64 || is_gzip;
    if unknown::reason(&encoding).is_some()
        || unknown::reason(&scalar.text).is_some() && (is_encoded || is_only_placeholders(&scalar.text))
    {
        return not_known("a placeholder stands for its content");
    }
    if !(is_base64 || is_gzip || is(&PLAIN))
        && let Some(field) = entry.at("/encoding")
    {
        let finding =
            MALFORMED.warning(&field.origin, "cloud-init knows no such `encoding`, and writes the text as it is");
        let help = did_you_mean(&encoding, BASE64.into_iter().chain(GZIP).chain(BOTH));
        findings.push(finding.setting("encoding").help(help.as_deref().unwrap_or("write `b64`, `gzip` or `gz+b64`")));
    }
    if !is_encoded {
        return (Source::inside(written).map_or(Content::Unknown(None), Content::Text), 0);
    }
    match unpack(&scalar.text, usize::from(is_binary) + usize::from(is_base64), is_gzip) {
        Ok(bytes) => (standing_at(place, &bytes), bytes.len()),
        Err(form) => {
            let message = format!("`content` is not {form}, so cloud-init writes neither this file nor those after it");
            findings.push(MALFORMED.error(&written.origin, message).help("encode it anew, or take `encoding` out"));
            (Content::Unknown(None), 0)
        }
    }
}

/// A line of placeholders has become a comment by now.
pub fn is_only_placeholders(text: &str) -> bool {
    text.lines().all(|line| {
        let line = line.trim().trim_start_matches("# ");
        line.is_empty() || unknown::reason(line).is_some_and(|reason| unknown::mark(reason) == line)
    })
}

/// Fails with the form that the text lacks.
fn unpack(text: &str, layers_of_base64: usize, is_gzip: bool) -> Result<Vec<u8>, &'static str> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..layers_of_base64 {
        bytes = from_base64(&bytes).ok_or("base64")?;
    }
    if is_gzip { from_gzip(&bytes, MAX_BYTES).ok_or("gzip") } else { Ok(bytes) }
}

/// All of a decoded file stands where its encoded text does.
pub fn standing_at(place: &Place, bytes: &[u8]) -> Content {
    match Source::from_bytes(place.path(), bytes) {
        Ok(decoded) => {
            let mut derived = Derived::default();
            derived.put(decoded.text(), place);
            Content::Text(derived.finish(place))
        }
        Err(error) => Content::Unreadable(InputError { place: place.clone(), ..error }),
    }
}

fn append(earlier: Content, later: Content) -> Content {
    match (earlier, later) {
        (Content::Text(first), Content::Text(second)) => {
            let mut joined = Derived::default();
            for part in [&first, &second] {
                joined.copy(part, 0..part.text().len());
            }
            Content::Text(joined.finish(&first.place(0..0)))
        }
        (Content::Text(_), other) | (other, _) => other,
    }
}
