//! Each certificate on a node: who renews it, and whether that is due.

use std::time::{Duration, UNIX_EPOCH};

use crate::finding::Finding;
use crate::observe::{Certificate, CertificateFile, Certificates, Holder, Machine};
use crate::plan::codes::CERTIFICATE_EXPIRING;
use crate::source::Origin;

pub const DAY: i64 = 86400;
const NOTICE: i64 = 30 * DAY;
/// kubeadm's name for each leaf, its file, and its CA's file.
const LEAVES: [(&str, &str, &str); 11] = [
    ("apiserver", "apiserver.crt", "ca.crt"),
    ("apiserver-kubelet-client", "apiserver-kubelet-client.crt", "ca.crt"),
    ("apiserver-etcd-client", "apiserver-etcd-client.crt", "etcd/ca.crt"),
    ("front-proxy-client", "front-proxy-client.crt", "front-proxy-ca.crt"),
    ("etcd-server", "etcd/server.crt", "etcd/ca.crt"),
    ("etcd-peer", "etcd/peer.crt", "etcd/ca.crt"),
    ("etcd-healthcheck-client", "etcd/healthcheck-client.crt", "etcd/ca.crt"),
    ("admin.conf", "/etc/kubernetes/admin.conf", "ca.crt"),
    ("super-admin.conf", "/etc/kubernetes/super-admin.conf", "ca.crt"),
    ("controller-manager.conf", "/etc/kubernetes/controller-manager.conf", "ca.crt"),
    ("scheduler.conf", "/etc/kubernetes/scheduler.conf", "ca.crt"),
];

pub struct Entry<'a> {
    pub name: String,
    pub file: &'a CertificateFile,
    pub renewal: Renewal,
    /// In seconds, by the node's clock. `None` if the file cannot be read.
    pub left: Option<i64>,
    /// The CA with which kubeadm would sign it.
    pub signer: Option<&'a CertificateFile>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Renewal {
    /// A CA, which burgee never replaces.
    Authority,
    Kubeadm,
    /// The kubelet asks for a new one before it ends.
    Rotation,
    /// The kubelet's client certificate, where that does not rotate.
    Bootstrap,
    /// The kubelet made it for itself, and makes another when it is gone.
    SelfSigned,
    /// Its CA's key is not on the node, or kubeadm does not know it.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Valid,
    Expiring,
    Expired,
    Unreadable,
}

pub fn inventory(machine: &Machine) -> Vec<Entry<'_>> {
    let has_etcd = machine.manifest(crate::catalog::Component::Etcd).is_some();
    let entry = |file| {
        let (name, renewal, signer) = classify(&machine.certificates, file, has_etcd);
        let left = file.certificate.as_ref().map(|it: &Certificate| it.not_after - (machine.now / 1000) as i64);
        Entry { name, file, renewal, left, signer }
    };
    machine.certificates.files.iter().map(entry).collect()
}

fn classify<'a>(
    all: &'a Certificates,
    file: &CertificateFile,
    has_etcd: bool,
) -> (String, Renewal, Option<&'a CertificateFile>) {
    let (path, certificate) = (&file.path, file.certificate.as_ref());
    let rotates = path.ends_with("-current.pem");
    // A kubelet signs with a CA named HOST-ca@TIME, whose key it throws away.
    let is_own = path.ends_with("/kubelet.crt") && certificate.is_some_and(|it| it.issuer.contains("-ca@"));
    let of_kubelet = |name: &str, renewal| (name.to_owned(), if rotates { Renewal::Rotation } else { renewal }, None);
    match file.holder {
        Holder::KubeletClient => return of_kubelet("kubelet-client", Renewal::Bootstrap),
        Holder::KubeletServer if is_own && !all.is_serving_given => {
            return of_kubelet("kubelet-serving", Renewal::SelfSigned);
        }
        Holder::KubeletServer => return of_kubelet("kubelet-serving", Renewal::External),
        Holder::Cluster => {}
    }
    let below = all.folder.as_ref().and_then(|folder| path.strip_prefix(folder)?.strip_prefix('/'));
    if let Some((name, _, authority)) = LEAVES.iter().find(|leaf| leaf.1 == below.unwrap_or(path)) {
        let has_signed = |ca: &&CertificateFile| {
            ca.has_key && ca.certificate.as_ref().zip(certificate).is_some_and(|(ca, it)| ca.subject == it.issuer)
        };
        let signer =
            if has_etcd || !name.contains("etcd") { all.in_folder(authority).filter(has_signed) } else { None };
        return (name.to_string(), if signer.is_some() { Renewal::Kubeadm } else { Renewal::External }, signer);
    }
    let name = below.or(path.strip_suffix("/ca.crt").map(|_| "ca.crt"));
    let name = name.map_or(path.clone(), |name| name.trim_end_matches(".crt").replace('/', "-"));
    (name, if certificate.is_some_and(|it| it.is_authority) { Renewal::Authority } else { Renewal::External }, None)
}

impl Entry<'_> {
    pub fn state(&self) -> State {
        let (Some(left), Some(certificate)) = (self.left, &self.file.certificate) else { return State::Unreadable };
        // A kubelet rotates by 90% of the lifetime, so a short-lived certificate is late only after that.
        let notice = match self.renewal {
            Renewal::Rotation => NOTICE.min((certificate.not_after - certificate.not_before) / 10),
            _ => NOTICE,
        };
        match left {
            ..0 => State::Expired,
            _ if left < notice => State::Expiring,
            _ => State::Valid,
        }
    }

    /// No client can verify a self-signed certificate, so its end breaks nothing.
    pub fn is_due(&self) -> bool {
        self.state() != State::Valid && self.renewal != Renewal::SelfSigned
    }

    pub fn end(&self) -> Option<String> {
        self.file.certificate.as_ref().map(|it| timestamp(it.not_after))
    }
}

/// RFC 3339, for seconds since 1970.
pub fn timestamp(seconds: i64) -> String {
    const END_OF_9999: i64 = 253_402_300_799;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds.clamp(0, END_OF_9999) as u64))
        .to_string()
}

/// These are notes, because a warning in a plan is a risk that stops `apply`.
pub fn expiry_notes(machine: &Machine) -> Vec<Finding> {
    let due = inventory(machine).into_iter().filter(Entry::is_due);
    let (unreadable, due): (Vec<Entry>, Vec<Entry>) = due.partition(|entry| entry.state() == State::Unreadable);
    let unreadable = unreadable.iter().map(|entry| {
        let message = format!("the certificate in {} is missing or malformed", entry.file.path);
        CERTIFICATE_EXPIRING.note(&Origin::default(), message)
    });
    let help = |entry: &Entry| match (entry.renewal, entry.file.holder) {
        (Renewal::Authority, _) => "burgee does not replace a CA; every certificate that it signed ends with it",
        (Renewal::External, _) => "its CA is external; `burgee certs FILE` lists what that must sign again",
        (Renewal::Rotation, Holder::KubeletServer) => "`burgee certs approve FILE` approves the kubelet's request",
        _ => "`burgee certs FILE` lists them all, and `burgee certs renew FILE` renews them",
    };
    let helps: std::collections::BTreeSet<&str> = due.iter().map(help).collect();
    let note = |advice: &str| {
        let alike: Vec<&Entry> = due.iter().filter(|entry| help(entry) == advice).collect();
        let first = alike.iter().min_by_key(|entry| entry.left.map(|left| left.div_euclid(DAY)))?;
        let verb = if first.state() == State::Expired { "expired" } else { "expires" };
        let mut message = format!("the certificate `{}` {verb} on {:.10}", first.name, first.end()?);
        if alike.len() > 1 {
            message += &format!(", and {} more within 30 days", alike.len() - 1);
        }
        Some(CERTIFICATE_EXPIRING.note(&Origin::default(), message).help(advice))
    };
    helps.into_iter().filter_map(note).chain(unreadable).collect()
}
