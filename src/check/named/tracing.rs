//! The API server's tracing.

use super::header::supply;
use super::url::Url;
use super::values::{key_of, known, number};
use super::{NamedFile, UnknownFields};
use crate::check::rules::{IGNORED_SETTING, INVALID_FORMAT, OUT_OF_RANGE};
use crate::finding::Finding;
use crate::source::Tree;

const KIND: &str = "TracingConfiguration";
const RATE: &str = "samplingRatePerMillion";

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    if file.gate("APIServerTracing") == Some(false) {
        let message = format!("`{}` is not read while the feature gate `APIServerTracing` is off", file.flag);
        let finding = IGNORED_SETTING.error(&file.named_at, message).setting(file.flag);
        return findings.push(finding.help("turn the gate on, or take the flag out"));
    }
    let Some(config) = decode(file, findings) else { return };
    if number(&config, RATE).is_some_and(|rate| !(0..=1_000_000).contains(&rate)) {
        let finding = OUT_OF_RANGE.error(key_of(&config, RATE), format!("`{RATE}` must be from 0 to 1000000"));
        findings.push(finding.setting(RATE).help("write `10000` for one request in a hundred"));
    }
    let Some(endpoint) = config.at("/endpoint").and_then(known) else { return };
    let at = key_of(&config, "endpoint");
    let finding = match endpoint_fault(endpoint) {
        None => return,
        Some(_) if endpoint.is_empty() && file.subject.minor() >= 31 => {
            IGNORED_SETTING.error(at, "`endpoint` is empty, so no trace is sent anywhere")
        }
        Some(why) => INVALID_FORMAT.error(at, format!("`endpoint` is no gRPC address: {why}")),
    };
    findings.push(finding.setting("endpoint").help("write a host and a port, such as `localhost:4317`"));
}

/// The decoder knows what it wants, so the file needs no header, and may be empty.
fn decode(file: &NamedFile, findings: &mut Vec<Finding>) -> Option<Tree> {
    let mut config = file.yaml_or_json(findings).filter(|config| !config.is_null())?;
    supply(&mut config, "kind", KIND);
    supply(&mut config, "apiVersion", &file.newest_schema(KIND)?.api_version);
    file.decode_tree(config, KIND, UnknownFields::refused_since(32, file), findings)
}

fn endpoint_fault(endpoint: &str) -> Option<&'static str> {
    let whole = if endpoint.contains("//") { endpoint.to_owned() } else { format!("dns://{endpoint}") };
    match Url::parse(&whole) {
        _ if endpoint.is_empty() => Some("it is empty"),
        Ok(url) if matches!(url.scheme.as_str(), "dns" | "unix" | "unix-abstract") => None,
        Ok(_) => Some("its scheme is not `dns`, `unix` or `unix-abstract`"),
        Err(why) => Some(why),
    }
}
