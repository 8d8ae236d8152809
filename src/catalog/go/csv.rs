//! One record of `encoding/csv`, which is how list flags are split.

/// `None` for a stray quote. Like the programs, it reads no further than the first line.
pub fn split_csv(text: &str) -> Option<Vec<String>> {
    if text.is_empty() {
        return Some(Vec::new());
    }
    let mut rest = Some(text.trim_start_matches(['\r', '\n'])).filter(|rest| !rest.is_empty())?;
    let mut items = Vec::new();
    loop {
        let (item, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted)?,
            None => {
                let (item, after) = rest.split_at(rest.find([',', '\n']).unwrap_or(rest.len()));
                let item = if after.starts_with(',') { item } else { item.trim_end_matches('\r') };
                (Some(item).filter(|item| !item.contains('"'))?.to_owned(), after)
            }
        };
        items.push(item);
        match after.chars().next() {
            Some(',') => rest = &after[1..],
            None | Some('\r' | '\n') => return Some(items),
            Some(_) => return None,
        }
    }
}

fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut item = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        item.push_str(part);
        let Some(more) = after.strip_prefix('"') else { return Some((item, after)) };
        item.push('"');
        rest = more;
    }
}

pub fn join_csv(items: &[String]) -> String {
    let quote = |item: &String| {
        let needs_quotes = item.contains([',', '"', '\r', '\n']) || (item.is_empty() && items.len() == 1);
        if needs_quotes { format!("\"{}\"", item.replace('"', "\"\"")) } else { item.clone() }
    };
    items.iter().map(quote).collect::<Vec<_>>().join(",")
}
