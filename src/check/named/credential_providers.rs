//! The programs from which the kubelet gets credentials for image registries.

use std::path::Path;

use super::codes::NEVER_MATCHES;
use super::url::Url;
use super::values::{choice, duration, given, items, key_of, known, require, unique};
use super::{NamedFile, Node, UnknownFields};
use crate::catalog::go;
use crate::check::rules::{CONFLICTING_SETTINGS, IGNORED_SETTING, INVALID_FORMAT, INVALID_VALUE, OUT_OF_RANGE};
use crate::finding::Finding;
use crate::source::{Origin, Tree};

pub const FLAG: &str = "image-credential-provider-config";

const FOLDERS_SINCE: u32 = 34;
const V1: &str = "credentialprovider.kubelet.k8s.io/v1";
/// What a provider may speak, each with its first minor.
const PROTOCOLS: [(&str, u32); 3] =
    [(V1, 26), ("credentialprovider.kubelet.k8s.io/v1beta1", 24), ("credentialprovider.kubelet.k8s.io/v1alpha1", 0)];
const REQUIRED_KEYS: &str = "requiredServiceAccountAnnotationKeys";

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    check_together(std::slice::from_ref(file), findings);
}

/// Whether the path is that of a folder in which the input puts files.
pub fn check_folder(node: &Node, folder: &str, at: &Origin, findings: &mut Vec<Finding>) -> bool {
    let paths = node.paths_in(folder);
    if paths.is_empty() {
        return false;
    }
    if node.subject.minor() < FOLDERS_SINCE {
        let finding = INVALID_VALUE.error(at, format!("`{FLAG}` takes a folder only from 1.{FOLDERS_SINCE}"));
        findings.push(finding.setting(FLAG).help("name one file"));
        return true;
    }
    let mut files = Vec::new();
    for path in paths {
        if Path::new(path).extension().is_some_and(|ending| ["json", "yaml", "yml"].iter().any(|it| ending == *it)) {
            files.extend(node.open_for_flag(FLAG, path, at, findings));
        } else if let Some(file) = node.files.get(path) {
            let finding = IGNORED_SETTING.warning(&file.origin, format!("the kubelet does not read `{path}`"));
            findings.push(finding.setting(FLAG).help("end its name with `.yaml`, `.yml` or `.json`"));
        }
    }
    check_together(&files, findings);
    true
}

fn check_together(files: &[NamedFile], findings: &mut Vec<Finding>) {
    let mut configs = Vec::new();
    for file in files {
        let unknown = UnknownFields::refused_since(32, file);
        let Some(config) = file.decode("CredentialProviderConfig", unknown, findings) else { continue };
        if files.len() == 1 {
            require(&config, "the file", "providers", "[{name: …}]", findings);
        }
        for item in items(&config, "providers") {
            provider(file, item, findings);
        }
        configs.push(config);
    }
    let providers = configs.iter().flat_map(|config| items(config, "providers"));
    unique(providers.filter_map(|provider| provider.get("name")), "provider", findings);
}

fn provider(file: &NamedFile, provider: &Tree, findings: &mut Vec<Finding>) {
    const OWNER: &str = "this provider";
    if let Some(name) = require(provider, OWNER, "name", "ecr-credential-provider", findings).and_then(known)
        && (name.contains(['/', ' ']) || matches!(name, "." | ".."))
    {
        let finding = INVALID_FORMAT.error(key_of(provider, "name"), format!("`{name}` cannot be a provider's name"));
        findings.push(finding.help("write the name of its program in `image-credential-provider-bin-dir`"));
    }
    let spoken = PROTOCOLS.iter().filter(|(_, since)| file.subject.minor() >= *since);
    let protocols: Vec<&str> = spoken.map(|(name, _)| *name).collect();
    let protocol = require(provider, OWNER, "apiVersion", protocols[0], findings)
        .and_then(|protocol| choice(protocol, "apiVersion", &protocols, findings));
    require(provider, OWNER, "matchImages", "[\"*.example.com\"]", findings);
    findings.extend(items(provider, "matchImages").iter().filter_map(pattern_fault));
    require(provider, OWNER, "defaultCacheDuration", "10m", findings);
    if duration(provider, "defaultCacheDuration").is_some_and(|time| time < 0) {
        let finding =
            OUT_OF_RANGE.error(key_of(provider, "defaultCacheDuration"), "`defaultCacheDuration` is negative");
        findings.push(finding.help("write `0s` to keep no credentials"));
    }
    if let Some(attributes) = given(provider, "tokenAttributes") {
        let at = key_of(provider, "tokenAttributes");
        file.needs_gate("KubeletServiceAccountTokenForCredentialProviders", "`tokenAttributes`", at, findings);
        if protocol.is_some_and(|protocol| protocol != V1) {
            let finding = CONFLICTING_SETTINGS.error(at, format!("`tokenAttributes` needs `apiVersion: {V1}`"));
            findings
                .push(finding.related(key_of(provider, "apiVersion"), "set here").help("write that, or take this out"));
        }
        token_attributes(file, attributes, findings);
    }
}

fn pattern_fault(item: &Tree) -> Option<Finding> {
    let (pattern, at) = (known(item)?, &item.origin);
    let whole = format!("https://{pattern}");
    let finding = match Url::parse(&whole) {
        Err(why) => INVALID_FORMAT
            .error(at, format!("the kubelet refuses this item of `matchImages`: {why}"))
            .help("write a registry such as `*.example.com:5000/team`, with no tag"),
        Ok(_) if pattern.contains("://") => {
            NEVER_MATCHES.error(at, "no image's name has a scheme").help("start with the registry's host")
        }
        Ok(url) if url.path.contains('*') => NEVER_MATCHES
            .error(at, "a `*` is a wildcard only in the host, so this matches no image")
            .help("end the path before the `*`: it matches all that starts with it"),
        Ok(url) if url.host == "*" => NEVER_MATCHES
            .warning(at, "a `*` stands for one part of a host's name, so this matches no registry with a dot")
            .help("add `*.*`, `*.*.*` and so on"),
        Ok(_) => return None,
    };
    Some(finding.setting("matchImages"))
}

fn token_attributes(file: &NamedFile, attributes: &Tree, findings: &mut Vec<Finding>) {
    const OWNER: &str = "`tokenAttributes`";
    require(attributes, OWNER, "serviceAccountTokenAudience", "registry.example.com", findings);
    if require(attributes, OWNER, "requireServiceAccount", "true", findings).is_some_and(|it| it.to_json() == false)
        && !items(attributes, REQUIRED_KEYS).is_empty()
    {
        let message = format!("`{REQUIRED_KEYS}` needs `requireServiceAccount: true`");
        let finding = CONFLICTING_SETTINGS.error(key_of(attributes, REQUIRED_KEYS), message);
        findings.push(
            finding
                .related(key_of(attributes, "requireServiceAccount"), "set here")
                .help("write that, or make the keys optional"),
        );
    }
    if file.subject.minor() >= 34
        && let Some(cache) =
            require(attributes, "from 1.34, `tokenAttributes`", "cacheType", "ServiceAccount", findings)
    {
        choice(cache, "cacheType", &["ServiceAccount", "Token"], findings);
    }
    let keys = items(attributes, REQUIRED_KEYS).iter().chain(items(attributes, "optionalServiceAccountAnnotationKeys"));
    for key in keys.clone() {
        if known(key).is_some_and(|key| !go::is_qualified_name(&key.to_lowercase())) {
            let finding = INVALID_FORMAT.error(&key.origin, "this cannot be the key of an annotation");
            findings.push(finding.help("write one such as `example.com/role`"));
        }
    }
    unique(keys, "annotation key", findings);
}
