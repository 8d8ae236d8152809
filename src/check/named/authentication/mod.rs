//! The file of `authentication-config`. The rule `conflicts` holds that flag against the `oidc-*` flags.

mod anonymous;
mod claims;
mod issuer;

use super::cel::INVALID_EXPRESSION;
use super::values::{items, key_of, require, unique};
use super::{NamedFile, UnknownFields};
use crate::check::rules::OUT_OF_RANGE;
use crate::finding::{Code, Finding};

pub static CODES: &[&Code] = &[&anonymous::DISCOVERY_REFUSED, &INVALID_EXPRESSION];

/// Before this minor the file held just one issuer, with one audience.
const TAKES_MANY: u32 = 30;
const MAX_ISSUERS: usize = 64;

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(config) = file.decode("AuthenticationConfiguration", UnknownFields::Refused, findings) else { return };
    anonymous::check(file, &config, findings);
    let takes_many = file.subject.minor() >= TAKES_MANY;
    if !takes_many {
        require(&config, "before 1.30, this file", "jwt", "[{issuer: …}]", findings);
    }
    let authenticators = items(&config, "jwt");
    let most = if takes_many { MAX_ISSUERS } else { 1 };
    if authenticators.len() > most {
        let (count, program) = (authenticators.len(), file.subject.program());
        let message = format!("`jwt` has {count} items, and {program} takes at most {most}");
        findings.push(OUT_OF_RANGE.error(key_of(&config, "jwt"), message).setting("jwt").help("take some out"));
        return;
    }
    for authenticator in authenticators {
        if let Some(written) = require(authenticator, "this item of `jwt`", "issuer", "{url: …}", findings) {
            issuer::check(file, written, findings);
        }
        claims::check(file, authenticator, findings);
    }
    unique(authenticators.iter().filter_map(|it| it.at("/issuer/url")), "issuer", findings);
    unique(authenticators.iter().filter_map(|it| it.at("/issuer/discoveryURL")), "`discoveryURL`", findings);
}
