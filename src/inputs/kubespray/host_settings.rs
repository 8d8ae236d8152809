//! The sysctls, modules and mirrors that an inventory gives a host, as a cluster file's `host`.

use serde_json::{Value as Json, json};

use super::jinja::Val;
use super::variables::View;
use crate::model::LeftOut;
use crate::model::cluster::{Endpoint, REGISTRIES_DIR, Sysctl};
use crate::source::{Origin, Tree, pointer_join};

const SYSCTLS: &str = "additional_sysctl";
const MODULES: &str = "kube_proxy_ipvs_modules";
const MIRRORS: &str = "containerd_registries_mirrors";
pub const VARIABLES: [&str; 3] = [SYSCTLS, MODULES, MIRRORS];

const UNKNOWN: &str = "its value is not known, or not in the form that Kubespray reads; write it under `host` by hand";
const HAS_LOGIN: &str = "it has a login or a header, and a cluster file is kept in git; its hosts.toml stays on the \
                         nodes, and a new node gets none until you write it under `host.registries`";
const SEVERAL_CLIENTS: &str = "a mirror has several client certificates; write it under `host.registries` with one";

/// Only what the user wrote. What Kubespray sets by itself stays in its files on the nodes.
pub fn read(view: &View, left_out: &mut Vec<LeftOut>) -> Tree {
    let mut host = Tree::default();
    let is = |name: &str, usual: &str| {
        view.definitions(name).is_empty() || view.value(name).as_str().is_none_or(|chosen| chosen == usual)
    };
    for (item, at) in items(view, SYSCTLS, left_out) {
        let name = item.get("name").filter(|name| name.doubt().is_none()).and_then(Val::as_str);
        match name.zip(item.get("value")) {
            Some((name, value)) => host.set(&pointer_join("/sysctls", &Sysctl::key(name)), value.to_tree(&at)),
            None => left_out.push(LeftOut::new(format!("an item of `{SYSCTLS}`"), UNKNOWN, &at)),
        }
    }
    if is_written(view, MODULES) && is("kube_proxy_mode", "ipvs") {
        let modules: Vec<Tree> = items(view, MODULES, left_out).iter().map(|(name, at)| name.to_tree(at)).collect();
        let origin = modules.first().map(|first| first.origin.clone()).unwrap_or_default();
        host.set("/modules", Tree::list(modules, origin));
    }
    if is_written(view, MIRRORS) && is("container_manager", "containerd") {
        for (item, at) in items(view, MIRRORS, left_out) {
            match registry(&item) {
                Ok((name, keys)) => host.set(&pointer_join("/registries", name), Tree::from_json(&keys, &at)),
                Err(help) => left_out.push(LeftOut::new(format!("a registry of `{MIRRORS}`"), help, &at)),
            }
        }
    }
    host
}

fn is_written(view: &View, name: &str) -> bool {
    view.definitions(name).last().is_some_and(|definition| definition.origin.is_written())
}

/// Those of a list that the user wrote, each with where it stands.
fn items(view: &View, name: &str, left_out: &mut Vec<LeftOut>) -> Vec<(Val, Origin)> {
    let Some(definition) = view.definitions(name).pop().filter(|it| it.origin.is_written()) else { return Vec::new() };
    let (value, outer) = (view.value(name), &*definition.origin);
    if !value.is_list() && value.truth() != Some(false) {
        left_out.push(LeftOut::new(format!("`{name}`"), UNKNOWN, outer));
    }
    value.items().iter().map(|item| (item.clone(), item.trace.as_deref().unwrap_or(outer).clone())).collect()
}

/// All of it or nothing, since its `hosts.toml` is then written anew. The error says what to do.
fn registry(item: &Val) -> Result<(&str, Json), &'static str> {
    let mirrors = item.get("mirrors").map_or(&[][..], Val::items);
    let has_login = |url: &Val| url.as_str().is_some_and(|url| url.contains(['@', '?']));
    let has_secret = |it: &Val| {
        ["header", "auth"].iter().any(|key| it.get(key).is_some())
            || ["host", "server"].iter().any(|key| it.get(key).is_some_and(has_login))
    };
    if mirrors.iter().chain([item]).any(has_secret) {
        return Err(HAS_LOGIN);
    }
    let name = item.get("prefix").filter(|_| item.doubt().is_none()).and_then(Val::as_str).ok_or(UNKNOWN)?;
    let mirrors: Vec<Json> = mirrors.iter().map(|it| mirror(it, name)).collect::<Result<_, _>>()?;
    Ok((name, json!({"mirrors": mirrors, "server": item.get("server").and_then(Val::as_str)})))
}

fn mirror(item: &Val, registry: &str) -> Result<Json, &'static str> {
    let url = item.get("host").and_then(Val::as_str).ok_or(UNKNOWN)?;
    let mut keys = serde_json::Map::new();
    let capabilities = item.get("capabilities").map(texts).unwrap_or_default();
    if !capabilities.is_empty() && capabilities != Endpoint::MIRROR_CAPABILITIES {
        keys.insert("capabilities".into(), json!(capabilities));
    }
    for (theirs, ours) in [("skip_verify", "skipVerify"), ("override_path", "overridePath")] {
        if item.get(theirs).is_some_and(|value| value.to_string().eq_ignore_ascii_case("true")) {
            keys.insert(ours.into(), true.into());
        }
    }
    // containerd takes a relative path from the registry's folder.
    let whole = |path: &String| match path.starts_with('/') {
        true => path.clone(),
        false => format!("{REGISTRIES_DIR}/{registry}/{path}"),
    };
    if let Some(authorities) = item.get("ca") {
        keys.insert("ca".into(), texts(authorities).iter().map(whole).collect());
    }
    if let Some(client) = item.get("client") {
        if client.items().len() > 1 {
            return Err(SEVERAL_CLIENTS);
        }
        let pair = texts(client.items().first().unwrap_or(client));
        for (key, path) in ["clientCert", "clientKey"].into_iter().zip(&pair).filter(|(_, path)| !path.is_empty()) {
            keys.insert(key.into(), whole(path).into());
        }
    }
    if keys.is_empty() {
        return Ok(url.into());
    }
    keys.insert("url".into(), url.into());
    Ok(keys.into())
}

/// One text, or a list of them.
fn texts(value: &Val) -> Vec<String> {
    let all = if value.is_list() { value.items() } else { std::slice::from_ref(value) };
    all.iter().filter_map(Val::as_str).map(str::to_owned).collect()
}
