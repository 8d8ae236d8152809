//! The providers of an encryption configuration, and their keys.

use foldhash::{HashMap, HashMapExt};

use crate::check::named::NamedFile;
use crate::check::named::certificates::from_base64;
use crate::check::named::codes::DUPLICATE_ENTRY;
use crate::check::named::url::Url;
use crate::check::named::values::{
    choice, duration, given, is_whole, items, key_of, known, lacks, number, repeats, require, text,
};
use crate::check::rules::{CONFLICTING_SETTINGS, INVALID_FORMAT, MISSING_SETTING, OUT_OF_RANGE};
use crate::check::value::listed;
use crate::finding::{Code, Finding};
use crate::source::{Origin, Tree};

pub static STORED_IN_PLAIN: Code = Code {
    name: "stored-in-plain",
    summary: "`identity` is the first provider, so nothing is encrypted",
    details: "Only the first provider writes, and the others only read. This order is right as the first step of \
              turning encryption on across several API servers, and as a step of turning it off.",
    example: "providers:\n- identity: {}\n- aescbc: {keys: […]}\n",
};

const KINDS: [&str; 5] = ["aescbc", "aesgcm", "secretbox", "kms", "identity"];

pub fn check(file: &NamedFile, entries: &[Tree], findings: &mut Vec<Finding>) {
    let mut kms_names = HashMap::new();
    for entry in entries {
        let mut kinds = Vec::new();
        for provider in items(entry, "providers") {
            let found = only_kind(provider, findings);
            match found {
                Some(("kms", config)) => kms(file, config, &mut kms_names, findings),
                Some(("identity", _)) | None => {}
                Some((kind, config)) => keys(kind, config, findings),
            }
            kinds.push(found.map(|(kind, _)| kind));
        }
        if let [Some("identity"), rest @ ..] = &kinds[..]
            && let Some(unused) = rest.iter().flatten().find(|kind| **kind != "identity")
        {
            let message = format!(
                "`identity` comes first, so these resources are written in plain text, and not with `{unused}`"
            );
            let finding = STORED_IN_PLAIN.warning(&items(entry, "providers")[0].origin, message).setting("providers");
            findings.push(finding.help("move `identity` to the end, once every API server has this file"));
        }
    }
}

fn only_kind<'t>(provider: &'t Tree, findings: &mut Vec<Finding>) -> Option<(&'static str, &'t Tree)> {
    let found: Vec<_> = KINDS.into_iter().filter_map(|kind| Some((kind, given(provider, kind)?))).collect();
    match found[..] {
        [only] => return Some(only),
        [] if is_whole(provider) => {
            let help = match provider.entries().first() {
                Some(entry) if entry.key == "identity" => "write `identity: {}`",
                _ => "write its settings below it, indented",
            };
            let message = format!("this provider is none of {}", listed(KINDS, "and"));
            findings.push(MISSING_SETTING.error(&provider.origin, message).setting("providers").help(help));
        }
        [] => {}
        [(one, _), (other, _), ..] => {
            let message = format!("one provider cannot be both `{one}` and `{other}`");
            let finding = CONFLICTING_SETTINGS.error(key_of(provider, other), message).setting("providers");
            findings.push(finding.related(key_of(provider, one), "the other").help("start each with `- `"));
        }
    }
    None
}

fn keys(kind: &str, config: &Tree, findings: &mut Vec<Finding>) {
    require(config, &format!("`{kind}`"), "keys", "[{name: key1, secret: …}]", findings);
    let (sizes, wanted) = if kind == "secretbox" { (&[32][..], "32") } else { (&[16, 24, 32][..], "16, 24 or 32") };
    for key in items(config, "keys") {
        require(key, "this key", "name", "key1", findings);
        let Some(secret) = require(key, "this key", "secret", "…", findings).and_then(known) else { continue };
        let message = match from_base64(secret).map(|bytes| bytes.len()) {
            Some(size) if sizes.contains(&size) => continue,
            Some(size) => format!("this key has {size} bytes, and `{kind}` takes {wanted}"),
            None => "this key is not in base64".to_owned(),
        };
        let finding = INVALID_FORMAT.error(key_of(key, "secret"), message).setting("secret");
        findings.push(finding.help("make one with `head -c 32 /dev/urandom | base64`"));
    }
    for (first, again) in repeats(items(config, "keys").iter().filter_map(|key| key.get("name"))) {
        let message = "two keys have this name, by which stored data tells its key";
        let finding = DUPLICATE_ENTRY.warning(&again.origin, message).related(&first.origin, "first here");
        findings.push(finding.help("give the new key a new name"));
    }
}

fn kms<'t>(file: &NamedFile, config: &'t Tree, names: &mut HashMap<&'t str, &'t Origin>, findings: &mut Vec<Finding>) {
    let version = match given(config, "apiVersion") {
        Some(version) => choice(version, "apiVersion", &["v1", "v2"], findings),
        None => lacks(config, "apiVersion").then_some("v1"),
    };
    let at = key_of(config, "apiVersion");
    match version {
        Some("v1") => file.needs_gate("KMSv1", "a `kms` provider without `apiVersion: v2`", at, findings),
        Some(_) => file.needs_gate("KMSv2", "`apiVersion: v2`", at, findings),
        None => {}
    }
    let (is_v2, minor) = (version == Some("v2"), file.subject.minor());
    require(config, "`kms`", "name", "vault", findings);
    if let Some(name) = text(config, "name") {
        let at = key_of(config, "name");
        let reloads = file.subject.value("encryption-provider-config-automatic-reload").is_some_and(|on| !on.is_zero());
        if is_v2 && name.contains(':') {
            findings
                .push(INVALID_FORMAT.error(at, "the name of a KMS v2 provider cannot hold `:`").help("take it out"));
        } else if let Some(first) = names.insert(name, at)
            && (is_v2 || reloads)
            && minor >= 26
        {
            let finding =
                DUPLICATE_ENTRY.error(at, format!("two KMS providers have the name `{name}`, which is refused"));
            findings.push(finding.related(first, "the other").help("list all its resources in one entry"));
        }
    }
    if duration(config, "timeout").is_some_and(|timeout| timeout <= 0) {
        let finding = OUT_OF_RANGE.error(key_of(config, "timeout"), "`timeout` must be above zero");
        findings.push(finding.setting("timeout").help("leave it out for 3 seconds"));
    }
    let at = key_of(config, "cachesize");
    match number(config, "cachesize") {
        Some(_) if is_v2 && minor >= 27 => {
            findings.push(CONFLICTING_SETTINGS.error(at, "KMS v2 refuses `cachesize`").help("take it out"));
        }
        Some(0) => {
            findings
                .push(OUT_OF_RANGE.error(at, "`cachesize` cannot be zero").help("write `-1` to turn the cache off"));
        }
        _ => {}
    }
    endpoint(file, config, findings);
}

fn endpoint(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    const EXAMPLE: &str = "unix:///run/kms/kms.sock";
    let Some(endpoint) = require(config, "`kms`", "endpoint", EXAMPLE, findings).and_then(known) else { return };
    let at = key_of(config, "endpoint");
    let why = match Url::parse(endpoint) {
        Ok(url) if url.scheme == "unix" => return file.must_reach_socket(url.path, at, findings),
        Ok(_) => "it does not start with `unix://`",
        Err(why) => why,
    };
    let finding = INVALID_FORMAT.error(at, format!("`endpoint` is no URL of a socket: {why}"));
    findings.push(finding.setting("endpoint").help(format!("write one such as `{EXAMPLE}`")));
}
