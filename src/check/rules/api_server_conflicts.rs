//! The API server's flags that exclude each other only for some of their values.

use super::*;

/// What turns the flow-control API on or off, strongest first.
const FLOW_CONTROL: [&str; 3] = ["flowcontrol.apiserver.k8s.io/v1", "api/ga", "api/all"];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component == Component::ApiServer {
        let judges = [flow_control_off, shared_issuer, shared_client_authority, emulates_itself];
        findings.extend(judges.iter().filter_map(|judge| judge(subject)));
    }
}

fn flow_control_off(subject: &Subject) -> Option<Finding> {
    let pairs = subject.pairs("runtime-config");
    let (key, value) = FLOW_CONTROL.iter().find_map(|api| pairs.iter().rfind(|(key, _)| key == api))?;
    // `api/all=false` on its own has another finding.
    if subject.minor() < 29 || value.text() != "false" || key == "api/all" && pairs.len() == 1 {
        return None;
    }
    let fairness = On("enable-priority-and-fairness").passing(subject)?;
    let message = format!("`{key}=false` in `{}` turns off the API that `{}` needs", value.name, fairness.name);
    let help = format!("write `{}=true`, or set `{}: false`", FLOW_CONTROL[0], fairness.name);
    Some(value.error_with(&fairness, &CONFLICTING_SETTINGS, message).help(help))
}

fn shared_issuer(subject: &Subject) -> Option<Finding> {
    let (oidc, own) = (On("oidc-issuer-url").passing(subject)?, subject.value("service-account-issuer")?);
    if subject.minor() < 30 || !own.has(&oidc.text()) {
        return None;
    }
    let message = format!("since 1.30, `{}` cannot also be a `{}`", oidc.name, own.name);
    let help = "take the `oidc-` flags out; the API server accepts its own tokens without them";
    Some(oidc.error_with(&own, &CONFLICTING_SETTINGS, message).help(help))
}

/// Any client could then pass for the front proxy, and name any user in a header.
fn shared_client_authority(subject: &Subject) -> Option<Finding> {
    let names = Off("requestheader-allowed-names").passing(subject)?;
    let (proxy, clients) = (On("requestheader-client-ca-file").passing(subject)?, subject.value("client-ca-file")?);
    if subject.minor() < 35 || proxy.text() != clients.text() {
        return None;
    }
    let message =
        format!("since 1.35, `{}` cannot be empty where `{}` is the `{}`", names.name, proxy.name, clients.name);
    let help = "name the front proxy's certificate, or give it a CA of its own";
    Some(names.error_with(&proxy, &CONFLICTING_SETTINGS, message).help(help))
}

fn emulates_itself(subject: &Subject) -> Option<Finding> {
    let version = On("emulated-version").passing(subject)?;
    let flags = ["emulation-forward-compatible", "runtime-config-emulation-forward-compatible"];
    let forward = flags.into_iter().find_map(|flag| On(flag).passing(subject))?;
    if subject.emulates_older_version() {
        return None;
    }
    let message = format!("`{}` needs an `{}` that is older than the server", forward.name, version.name);
    Some(forward.error_with(&version, &CONFLICTING_SETTINGS, message).help("take it out"))
}
