//! Who may use the API, and what is kept on record of it. A flag and a file can each say so, to the same effect.

use crate::catalog::Component::ApiServer;
use crate::finding::{Code, Finding};
use crate::kubeadm::host_path;
use crate::model::{Content, HostFiles};
use crate::observe::Machine;
use crate::plan::codes::{AUDIT_LOG_OFF, AUTHORIZATION_OPEN, NODE_AUTHORIZER, OIDC_ISSUER_DROPPED};
use crate::plan::{Reader, Values};
use crate::report::{count, name_list};
use crate::source::{Origin, Tree, read_documents};

const MODE: &str = "authorization-mode";
const AUTHORIZATION: &str = "authorization-config";
const ISSUER: &str = "oidc-issuer-url";
const AUTHENTICATION: &str = "authentication-config";
const POLICY: &str = "audit-policy-file";
const AUDIT_LOG: &str = "audit-log-path";
const AUDIT_WEBHOOK: &str = "audit-webhook-config-file";
/// The fields by which a rule of an audit policy picks its requests.
const SELECTORS: [&str; 6] = ["/users", "/userGroups", "/verbs", "/resources", "/namespaces", "/nonResourceURLs"];

/// An API server, before a change or after it.
#[derive(Clone, Copy)]
pub struct Server<'a> {
    pub values: &'a Values,
    /// The first that has a path decides.
    pub files: &'a [&'a HostFiles],
}

struct Issuer {
    url: String,
    audiences: Vec<String>,
    is_from_secret: bool,
}

pub fn check(reader: Reader, before: Server, after: Server) -> Vec<Finding> {
    let mut findings = Vec::from_iter(authorization(reader, before, after));
    findings.extend(issuers(reader, before, after));
    findings.extend(audit(reader, before, after));
    findings
}

/// Whether a node's API server is down with an audit policy that it cannot load, and so has no log to lose.
pub fn is_down_on_audit_policy(machine: &Machine, server: Server) -> bool {
    if machine.is_healthy(ApiServer) {
        return false;
    }
    let (Some(pod), Some(path)) = (machine.manifest(ApiServer), server.values.text(POLICY)) else { return false };
    let Some(on_node) = host_path(&pod, ApiServer, path) else { return true };
    match machine.opened.get(&on_node).map(|file| &file.content) {
        Some(Content::Absent) => true,
        Some(Content::Text(_)) => {
            server.document(POLICY).is_none_or(|policy| policy.text_at("/apiVersion") != Some("audit.k8s.io/v1"))
        }
        Some(Content::Unreadable(_) | Content::Unknown(_)) | None => false,
    }
}

/// At a line of the flag's file, or else at the flag.
fn risk(reader: Reader, code: &'static Code, flag: &str, in_file: Option<Origin>, message: String) -> Finding {
    let of_flag = reader.setting(flag).map(|it| it.unset.as_ref().unwrap_or(&it.origin).clone());
    super::risk(code, &in_file.or(of_flag).unwrap_or_default(), message).component(ApiServer).setting(flag)
}

fn authorization(reader: Reader, before: Server, after: Server) -> Option<Finding> {
    let (from, to) = (before.authorizers().unwrap_or_default(), after.authorizers()?);
    let find = |all: &[Tree], kind: &str| all.iter().find(|it| it.text() == Some(kind)).map(|it| it.origin.clone());
    let flag = if after.has(AUTHORIZATION) { AUTHORIZATION } else { MODE };
    let in_file = |at: Origin| if flag == AUTHORIZATION { Some(at) } else { None };
    if let (None, Some(at)) = (find(&from, "AlwaysAllow"), find(&to, "AlwaysAllow")) {
        let verb = if flag == MODE { "becomes" } else { "gets" };
        let message = format!("`{flag}` {verb} AlwaysAllow: every caller may then do anything");
        return Some(risk(reader, &AUTHORIZATION_OPEN, flag, in_file(at), message));
    }
    if find(&from, "Node").is_some() && find(&to, "Node").is_none() && find(&to, "AlwaysAllow").is_none() {
        let message = format!("`{flag}` loses Node: kubelets would be Forbidden");
        return Some(risk(reader, &NODE_AUTHORIZER, flag, in_file(to.first()?.origin.clone()), message));
    }
    None
}

fn issuers(reader: Reader, before: Server, after: Server) -> Vec<Finding> {
    let (Some(from), Some(to)) = (before.issuers(), after.issuers()) else { return Vec::new() };
    let is_by_file = after.has(AUTHENTICATION) || (before.has(AUTHENTICATION) && !after.has(ISSUER));
    let flag = if is_by_file { AUTHENTICATION } else { ISSUER };
    let mut findings = Vec::new();
    for (index, old) in from.iter().enumerate() {
        let loss = match to.iter().find(|new| new.url == old.url) {
            None => "is no longer trusted: its users would get 401".to_owned(),
            Some(new) => {
                let lost: Vec<&String> = old.audiences.iter().filter(|it| !new.audiences.contains(it)).collect();
                if lost.is_empty() {
                    continue;
                }
                let names = if old.is_from_secret { String::new() } else { format!(" ({})", name_list(&lost)) };
                format!("loses {}{names}: tokens that have no other would get 401", count(lost.len(), "audience"))
            }
        };
        let name = if old.is_from_secret { format!("number {}", index + 1) } else { old.url.clone() };
        let message = format!("the OIDC issuer {name} {loss}");
        findings.push(risk(reader, &OIDC_ISSUER_DROPPED, flag, None, message));
    }
    findings
}

fn audit(reader: Reader, before: Server, after: Server) -> Option<Finding> {
    if !before.is_auditing() || after.is_auditing() {
        return None;
    }
    let (flag, in_file, why) = if !after.has(POLICY) {
        (POLICY, None, "it has no policy")
    } else if !after.has_audit_backend() {
        (if before.has(AUDIT_LOG) { AUDIT_LOG } else { AUDIT_WEBHOOK }, None, "it has no file or webhook to go to")
    } else {
        (POLICY, after.document(POLICY).map(|policy| policy.origin), "its policy records no request")
    };
    Some(risk(reader, &AUDIT_LOG_OFF, flag, in_file, format!("the audit log stops: {why}")))
}

impl Server<'_> {
    fn has(&self, flag: &str) -> bool {
        self.values.text(flag).is_some_and(|value| !value.is_empty())
    }

    /// `None` if the flag's file is not known, or is not YAML.
    fn document(&self, flag: &str) -> Option<Tree> {
        let path = self.values.path_on_node(flag)?;
        let file = self.files.iter().find_map(|files| files.get(&path))?;
        let Content::Text(source) = &file.content else { return None };
        read_documents(source, file.origin.layer).ok()?.into_iter().find(Tree::is_map)
    }

    /// The type of each. `None` if they are not known.
    fn authorizers(&self) -> Option<Vec<Tree>> {
        if self.has(AUTHORIZATION) {
            let document = self.document(AUTHORIZATION)?;
            return Some(document.items_at("/authorizers").iter().filter_map(|it| it.get("type")).cloned().collect());
        }
        let mut modes = self.values.items(MODE);
        if modes.is_empty() {
            modes.push("AlwaysAllow");
        }
        Some(modes.into_iter().map(|mode| Tree::string(mode, Origin::default())).collect())
    }

    /// `None` if they are not known.
    fn issuers(&self) -> Option<Vec<Issuer>> {
        let mut issuers = Vec::new();
        if let Some(url) = self.values.text(ISSUER).filter(|url| !url.is_empty()) {
            let audiences = self.values.items("oidc-client-id").into_iter().map(str::to_owned).collect();
            issuers.push(Issuer { url: url.to_owned(), audiences, is_from_secret: false });
        }
        if self.has(AUTHENTICATION) {
            issuers.extend(self.document(AUTHENTICATION)?.items_at("/jwt").iter().filter_map(Issuer::in_file));
        }
        Some(issuers)
    }

    fn has_audit_backend(&self) -> bool {
        self.has(AUDIT_WEBHOOK) || (self.has(AUDIT_LOG) && self.values.text(AUDIT_LOG) != Some("/dev/null"))
    }

    /// A policy that is not known is taken to record something.
    fn is_auditing(&self) -> bool {
        self.has(POLICY) && self.has_audit_backend() && self.document(POLICY).is_none_or(|it| records_requests(&it))
    }
}

impl Issuer {
    fn in_file(authenticator: &Tree) -> Option<Self> {
        let url = authenticator.at("/issuer/url")?;
        let audiences = authenticator.items_at("/issuer/audiences").iter().filter_map(Tree::text);
        Some(Self {
            url: url.text()?.to_owned(),
            audiences: audiences.map(str::to_owned).collect(),
            is_from_secret: url.origin.place.as_ref().is_some_and(|place| place.source().is_secret()),
        })
    }
}

/// The first rule that matches a request decides, so none counts after one that matches all.
fn records_requests(policy: &Tree) -> bool {
    for rule in policy.items_at("/rules") {
        let is_omitted = |stage: &str| {
            [policy, rule].iter().flat_map(|it| it.items_at("/omitStages")).any(|it| it.text() == Some(stage))
        };
        // The other two stages come only of a watch or a panic.
        let has_no_stage = is_omitted("RequestReceived") && is_omitted("ResponseComplete");
        if rule.text_at("/level") != Some("None") && !has_no_stage {
            return true;
        }
        if SELECTORS.iter().all(|selector| rule.items_at(selector).is_empty()) {
            return false;
        }
    }
    false
}
