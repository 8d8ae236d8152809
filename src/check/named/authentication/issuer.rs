//! Who signs the tokens of one `jwt` item, and how the API server reaches it.

use super::TAKES_MANY;
use crate::check::named::url::Url;
use crate::check::named::values::{choice, given, is_whole, items, key_of, known, lacks, require, text, unique};
use crate::check::named::{NamedFile, certificates};
use crate::check::rules::{CONFLICTING_SETTINGS, INVALID_FORMAT, INVALID_VALUE, MISSING_SETTING, OUT_OF_RANGE};
use crate::finding::Finding;
use crate::source::Tree;

const EGRESS_FLAG: &str = "egress-selector-config-file";

pub fn check(file: &NamedFile, issuer: &Tree, findings: &mut Vec<Finding>) {
    require(issuer, "this issuer", "url", "https://login.example.com", findings);
    findings.extend(malformed_url(issuer, "url").or_else(|| taken_by_service_accounts(file, issuer)));
    findings.extend(malformed_url(issuer, "discoveryURL").or_else(|| needless_discovery(issuer)));
    check_audiences(file, issuer, findings);
    findings.extend(broken_authority(issuer));
    check_egress(file, issuer, findings);
}

fn malformed_url(issuer: &Tree, key: &str) -> Option<Finding> {
    let why = match Url::parse(text(issuer, key)?) {
        Err(why) => why,
        Ok(url) if url.scheme != "https" => "it does not start with `https://`",
        Ok(url) if url.user.is_some() => "it holds a login",
        Ok(url) if !url.query.is_empty() || !url.fragment.is_empty() => "it holds a query or a fragment",
        Ok(_) => return None,
    };
    let finding = INVALID_FORMAT.error(key_of(issuer, key), format!("the issuer's `{key}` is refused: {why}"));
    Some(finding.setting(key).help("write `https://`, a host and at most a path"))
}

fn taken_by_service_accounts(file: &NamedFile, issuer: &Tree) -> Option<Finding> {
    let url = text(issuer, "url")?;
    let flag = file.subject.given("service-account-issuer").find(|given| given.arg.text() == url)?;
    if file.subject.minor() < 30 {
        return None;
    }
    let message = "this issuer is also a `service-account-issuer`, which is refused";
    let finding = CONFLICTING_SETTINGS.error(key_of(issuer, "url"), message).related(&flag.arg.origin, "set here");
    Some(finding.setting("url").help("take this item out: the API server accepts its own tokens without it"))
}

fn needless_discovery(issuer: &Tree) -> Option<Finding> {
    if text(issuer, "url")?.trim_end_matches('/') != text(issuer, "discoveryURL")?.trim_end_matches('/') {
        return None;
    }
    let finding = CONFLICTING_SETTINGS.error(key_of(issuer, "discoveryURL"), "`discoveryURL` must differ from `url`");
    Some(finding.setting("discoveryURL").help("take it out, or end it with `/.well-known/openid-configuration`"))
}

fn check_audiences(file: &NamedFile, issuer: &Tree, findings: &mut Vec<Finding>) {
    require(issuer, "this issuer", "audiences", "[kubernetes]", findings);
    if let Some(policy) = given(issuer, "audienceMatchPolicy") {
        choice(policy, "audienceMatchPolicy", &["MatchAny"], findings);
    }
    let (audiences, at) = (items(issuer, "audiences"), key_of(issuer, "audiences"));
    let before = findings.len();
    for empty in audiences.iter().filter(|audience| known(audience) == Some("")) {
        let finding = INVALID_VALUE.error(&empty.origin, "an audience may not be empty");
        findings.push(finding.setting("audiences").help("write the client's ID, or take the item out"));
    }
    unique(audiences, "audience", findings);
    if audiences.len() < 2 || findings.len() > before {
        return;
    }
    if file.subject.minor() < TAKES_MANY {
        let finding = OUT_OF_RANGE.error(at, "an issuer takes more than one audience only from 1.30");
        findings.push(finding.setting("audiences").help("keep one"));
    } else if lacks(issuer, "audienceMatchPolicy") {
        let finding = MISSING_SETTING.error(at, "an issuer with several `audiences` needs `audienceMatchPolicy`");
        findings.push(finding.setting("audienceMatchPolicy").help("add `audienceMatchPolicy: MatchAny`"));
    }
}

fn broken_authority(issuer: &Tree) -> Option<Finding> {
    const KEY: &str = "certificateAuthority";
    let keys = certificates::public_keys(text(issuer, KEY)?);
    let message = if keys.is_empty() {
        "`certificateAuthority` holds no certificate in PEM"
    } else if keys.contains(&None) {
        "a certificate in `certificateAuthority` does not parse"
    } else {
        return None;
    };
    let help = "paste the certificate itself below `certificateAuthority: |`, and neither its path nor its base64";
    Some(INVALID_FORMAT.error(key_of(issuer, KEY), message).setting(KEY).help(help))
}

fn check_egress(file: &NamedFile, issuer: &Tree, findings: &mut Vec<Finding>) {
    const KEY: &str = "egressSelectorType";
    let Some(written) = given(issuer, KEY) else { return };
    let Some(network) = choice(written, KEY, &["controlplane", "cluster"], findings) else { return };
    let before = findings.len();
    file.needs_gate(
        "StructuredAuthenticationConfigurationEgressSelector",
        &format!("`{KEY}`"),
        &written.origin,
        findings,
    );
    let is_missing =
        file.lacks_flag(EGRESS_FLAG) || file.document_of(EGRESS_FLAG).is_some_and(|it| lacks_selection(&it, network));
    if is_missing && findings.len() == before {
        let message = format!("`{KEY}` needs a selection named `{network}` in the file of `{EGRESS_FLAG}`");
        findings.push(MISSING_SETTING.error(&written.origin, message).setting(KEY).help("add one, or take this out"));
    }
}

/// A name that is neither of the three is reported in that file, and `master` is the old one of `controlplane`.
fn lacks_selection(egress: &Tree, network: &str) -> bool {
    let is_other = |name: &str| name != network && ["cluster", "controlplane", "etcd"].contains(&name);
    let selections = egress.get("egressSelections").filter(|list| list.is_list());
    is_whole(egress)
        && selections.is_some_and(|list| list.items().iter().all(|it| text(it, "name").is_some_and(is_other)))
}
