//! etcd's certificates, held against the URLs that use them.

use super::etcd_urls::{reads_flags, urls};
use super::*;
use crate::kubeadm::Arg;

/// The flags for clients, or those for peers.
struct Side {
    listeners: &'static [&'static str],
    certificate: &'static str,
    key: &'static str,
    authority: &'static str,
    verifies: &'static str,
    self_signs: &'static str,
}

const SIDES: [Side; 2] = [
    Side {
        listeners: &["listen-client-urls", "listen-client-http-urls"],
        certificate: "cert-file",
        key: "key-file",
        authority: "trusted-ca-file",
        verifies: "client-cert-auth",
        self_signs: "auto-tls",
    },
    Side {
        listeners: &["listen-peer-urls"],
        certificate: "peer-cert-file",
        key: "peer-key-file",
        authority: "peer-trusted-ca-file",
        verifies: "peer-client-cert-auth",
        self_signs: "peer-auto-tls",
    },
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if !reads_flags(subject) {
        return;
    }
    for side in &SIDES {
        let all: Vec<_> = side.listeners.iter().flat_map(|flag| urls(subject, flag)).collect();
        if let Some((_, secure)) = all.iter().find(|(url, _)| url.scheme == "https") {
            findings.extend(side.without_certificate(subject, secure));
            findings.extend(side.needless_self_signing(subject));
            findings.extend(side.verification(subject));
        }
        if let Some((_, plain)) = all.iter().find(|(url, _)| url.scheme == "http" && !url.is_local()) {
            findings.extend(side.unguarded(subject, plain));
        }
    }
    findings.extend(no_suite(subject).or_else(|| formats::http2_cipher(subject, "cipher-suites")));
}

fn no_suite(subject: &Subject) -> Option<Finding> {
    let empty = subject.given("cipher-suites").next_back().filter(|given| given.arg.text().is_empty())?;
    let finding = INVALID_CHOICE.error(&empty.arg.origin, "`cipher-suites` cannot be empty");
    Some(finding.setting("cipher-suites").help("take it out, and etcd chooses the suites"))
}

impl Side {
    fn without_certificate(&self, subject: &Subject, secure: &Arg) -> Option<Finding> {
        let empty: Vec<Value> =
            [self.certificate, self.key].into_iter().filter_map(|flag| Off(flag).passing(subject)).collect();
        if empty.len() == 2 && Off(self.self_signs).passing(subject).is_none() {
            return None;
        }
        let first = empty.first()?;
        let at = if first.origin.is_written() { first.origin } else { &secure.origin };
        let names = listed(empty.iter().map(|value| &value.name), "and");
        let message = format!("an `https://` URL in `{}` needs {names}", secure.name);
        let help = format!("set both `{}` and `{}`", self.certificate, self.key);
        Some(MISSING_SETTING.error(at, message).setting(&first.name).help(help))
    }

    fn needless_self_signing(&self, subject: &Subject) -> Option<Finding> {
        let (asked, certificate) = (On(self.self_signs).passing(subject)?, On(self.certificate).passing(subject)?);
        let message = format!("`{}` has no effect beside `{}`", asked.name, certificate.name);
        Some(asked.warning(&IGNORED_SETTING, message).help("take it out"))
    }

    /// Either flag alone makes etcd ask for a certificate.
    fn verification(&self, subject: &Subject) -> Option<Finding> {
        let (verifies, authority) = (subject.value(self.verifies)?, subject.value(self.authority)?);
        let (flag, file) = (self.verifies, self.authority);
        match (verifies.is_zero(), authority.is_zero()) {
            (false, true) => {
                let main = if authority.origin.is_written() { &authority } else { &verifies };
                let message = format!("`{flag}` without `{file}` refuses every certificate of the cluster's own CA");
                Some(main.warning(&MISSING_SETTING, message).help(format!("set `{file}` to etcd's CA")))
            }
            (true, false) => {
                let message = format!("etcd asks for a certificate whatever `{flag}` says, since `{file}` is set");
                Some(verifies.warning(&IGNORED_SETTING, message).help("take it out, and give the callers certificates"))
            }
            _ => None,
        }
    }

    fn unguarded(&self, subject: &Subject, plain: &Arg) -> Option<Finding> {
        let verifies = On(self.verifies).passing(subject)?;
        let message = format!("`{}` does not guard the `http://` URL in `{}`", verifies.name, plain.name);
        let help = "write `https://`, or anyone who reaches that port can read and change the cluster";
        Some(IGNORED_SETTING.warning(&plain.origin, message).setting(&plain.name).help(help))
    }
}
