//! Which release to judge a kubeadm file by.

use super::codes::{ASSUMED_VERSION, KUBEADM_REFUSES};
use super::header::{CLUSTER, Header};
use crate::catalog::{Basis, Catalogs, Component, Minor, Version};
use crate::finding::Finding;
use crate::kubeadm::release::{self, API_VERSIONS};
use crate::source::{Origin, Tree, unknown};

const FIELD: &str = "kubernetesVersion";
const HELP: &str = "write `kubernetesVersion` in full, or pass `--kubernetes`";

pub(super) struct Chosen {
    pub version: Version,
    pub origin: Origin,
    /// The file's own, if it names a minor at least.
    pub written: Option<Version>,
}

/// What `kubernetesVersion` says.
enum Written {
    Exact(Version),
    /// `stable-1.30`, or `v1.30`, which kubeadm refuses.
    Series(Minor),
    /// `stable`, an unknown value, or nothing.
    Open,
}

pub(super) fn choose(
    documents: &[Tree],
    asked: Option<Version>,
    catalogs: Catalogs,
    findings: &mut Vec<Finding>,
) -> Chosen {
    let cluster = documents.iter().find(|document| Header::of(document).kind == CLUSTER);
    let field = cluster
        .and_then(|cluster| cluster.get(FIELD))
        .filter(|field| field.text().is_some_and(|text| !text.is_empty()));
    let start = cluster.or(documents.iter().find(|document| document.is_map()));
    let origin = field.or(start).map(|tree| tree.origin.clone()).unwrap_or_default();
    let named = field.map_or(Written::Open, |field| parse(field, findings));
    let written = match named {
        Written::Exact(version) => Some(version),
        Written::Series(minor) => Some(release_of(minor, catalogs)),
        Written::Open => None,
    };
    if let Some(version) = asked {
        findings.extend(written.and_then(|written| skew(written, version, &origin)));
        return Chosen { version, origin: Origin::default(), written };
    }
    let mut version = written.unwrap_or_else(|| likeliest_for(documents, catalogs));
    if version.series() < Catalogs::OLDEST {
        let oldest = release_of(Catalogs::OLDEST, catalogs);
        let message = format!("burgee knows nothing of {version}, so this is judged as {oldest}");
        findings.push(
            ASSUMED_VERSION.warning(&origin, message).setting(FIELD).help("expect findings that hold only there"),
        );
        version = oldest;
    } else if !matches!(named, Written::Exact(_)) {
        let message = format!("no exact version is written, so this is judged as {version}");
        findings.push(ASSUMED_VERSION.note(&origin, message).setting(FIELD).help(HELP));
    }
    Chosen { version, origin, written }
}

fn parse(field: &Tree, findings: &mut Vec<Finding>) -> Written {
    let text = field.text().unwrap_or_default();
    if unknown::reason(text).is_some() {
        // A template may leave only the patch number open.
        let start = text.split('.').take(2).collect::<Vec<_>>().join(".");
        return start.parse().map_or(Written::Open, |version: Version| Written::Series(version.series()));
    }
    let text = ["ci/", "ci-cross/", "release/"].iter().find_map(|bucket| text.strip_prefix(bucket)).unwrap_or(text);
    let (word, number) = text.split_once('-').unwrap_or((text, ""));
    let is_label = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase()) || word == "k8s";
    let version = if is_label { number } else { text }.parse::<Version>().ok().filter(|version| version.major == 1);
    match version {
        Some(version) if !is_label && word.matches('.').count() >= 2 => return Written::Exact(version),
        _ if is_label => {}
        _ => {
            let example = version.unwrap_or(Version::new(1, 34, 3));
            let message =
                format!("`{FIELD}` is neither a full version nor a label such as `stable-{}`", example.series());
            let help = format!("write all three numbers, as in `v{example}`");
            findings.push(KUBEADM_REFUSES.error(&field.origin, message).setting(FIELD).help(help));
        }
    }
    version.map_or(Written::Open, |version| Written::Series(version.series()))
}

/// kubeadm sets up its own minor and the one before.
fn skew(written: Version, kubeadm: Version, at: &Origin) -> Option<Finding> {
    let finding = if written.minor + 1 < kubeadm.minor {
        let message = format!("kubeadm {} refuses a `{FIELD}` before 1.{}", kubeadm.series(), kubeadm.minor - 1);
        KUBEADM_REFUSES.error(at, message).help(format!("write `v{kubeadm}`; a cluster upgrades one minor at a time"))
    } else if written.minor > kubeadm.minor {
        let message = format!("`{FIELD}` is newer than kubeadm {kubeadm}, which this is judged as");
        ASSUMED_VERSION.warning(at, message).help(format!("use kubeadm {}", written.series()))
    } else {
        return None;
    };
    Some(finding.setting(FIELD))
}

/// The release that a minor's facts were taken from.
pub fn measured(minor: Minor, catalogs: Catalogs) -> Option<Version> {
    match catalogs.component(Component::ApiServer, minor.first_release()).basis {
        Basis::Ran(version) | Basis::Learned(version) => Some(version).filter(|version| version.series() == minor),
        Basis::Between | Basis::Ahead => None,
    }
}

pub fn release_of(minor: Minor, catalogs: Catalogs) -> Version {
    measured(minor, catalogs).or(release::last_known(minor)).unwrap_or(minor.first_release())
}

/// The newest measured release that takes the file's API version, unless that is out of support and need not be.
fn likeliest_for(documents: &[Tree], catalogs: Catalogs) -> Version {
    let written = documents.iter().find_map(|document| Header::of(document).own_version());
    let takes_it =
        |minor: &Minor| API_VERSIONS.iter().all(|(name, minors)| Some(*name) != written || minors.contains(&minor.1));
    let minors = catalogs.minors(Component::ApiServer.into()).into_iter().rev().filter(takes_it);
    let newest = minors.into_iter().find_map(|minor| measured(minor, catalogs));
    let newest = newest.unwrap_or(Catalogs::OLDEST.first_release());
    if takes_it(&release::OLDEST_SUPPORTED.series()) { newest.max(release::OLDEST_SUPPORTED) } else { newest }
}
