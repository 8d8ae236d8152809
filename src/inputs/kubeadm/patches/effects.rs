//! Applies the patches one at a time, to see what each does to its target.

use super::{pod_schema, refusals};
use crate::catalog::{Catalogs, Component, Facts, FlagType};
use crate::check::fields::{self, Typing};
use crate::finding::{Finding, Hint, Severity, nearest};
use crate::inputs::kubeadm::codes::{PATCH_BREAKS_POD, PATCH_BY_INDEX, PATCH_FAILS, PATCH_SKIPPED};
use crate::kubeadm::{self, Arg, Inputs, Patch, PatchKind, command_line, container, container_list};
use crate::model::Role;
use crate::source::{Origin, Tree};

const DELETE_FLAGS: &str = "$deleteFromPrimitiveList/command";

/// Patches that fail, do nothing, or damage the pod of a node of this role.
pub fn check_patches(inputs: &Inputs, role: Role, catalogs: Catalogs) -> Vec<Finding> {
    let mut findings = Vec::new();
    for component in Component::ALL.into_iter().filter(|it| role == Role::ControlPlane || !it.is_static_pod()) {
        let patches: Vec<_> = inputs.patches.iter().filter(|patch| patch.target == component).collect();
        let Some(last) = patches.last() else { continue };
        let found = if inputs.deploys(component) {
            replay(inputs, component, &patches, catalogs)
        } else {
            let message = format!("this patch has no effect, as kubeadm runs no {component} here");
            vec![PATCH_SKIPPED.warning(&last.body.origin, message).setting(component.name()).help("remove it")]
        };
        findings.extend(found.into_iter().map(|finding| finding.component(component)));
    }
    findings
}

fn replay(inputs: &Inputs, component: Component, patches: &[&Patch], catalogs: Catalogs) -> Vec<Finding> {
    let launch = kubeadm::launch(&Inputs { patches: &[], ..*inputs }, component);
    let Some(mut pod) = launch.pod else { return kubelet_config(inputs, catalogs) };
    let mut findings = Vec::new();
    let mut last = Origin::default();
    for patch in patches {
        let before = pod.clone();
        match patch.apply(&mut pod) {
            Err(error) => findings.push(failure(error)),
            Ok(()) => {
                findings.extend(by_index(patch, &before));
                findings.extend(deletes_nothing(patch, &before, component));
                findings.extend(replaced_command(&before, &pod, component));
                last = patch.body.origin.clone();
            }
        }
    }
    findings.extend(broken_containers(&pod, component, &last));
    findings.extend(refusals::check(&pod));
    findings.extend(stray_words(&pod, component, catalogs.component(component, inputs.component_version(component))));
    let facts = catalogs.kubeadm(inputs.version);
    let misfits = fields::validate(&mut pod, &pod_schema::pod(), facts, inputs.version, Typing::Yaml);
    findings.extend(misfits.into_iter().filter(|it| is_in(patches, it)));
    findings
}

fn failure(error: kubeadm::PatchError) -> Finding {
    let help = "the file's name gives the type: `+strategic` if it has none, `+merge` or `+json`";
    PATCH_FAILS.error(&error.origin, format!("kubeadm stops at this patch: {}", error.message)).help(help)
}

/// What the other documents put in the target is reported with those.
fn is_in(patches: &[&Patch], finding: &Finding) -> bool {
    let file = |origin: &'_ Origin| origin.place.as_ref().map(|place| place.path().to_owned());
    patches.iter().any(|patch| file(&patch.body.origin) == file(&finding.origin))
}

fn kubelet_config(inputs: &Inputs, catalogs: Catalogs) -> Vec<Finding> {
    let launch = kubeadm::launch(inputs, Component::Kubelet);
    let mut findings: Vec<_> = launch.patch_errors.into_iter().map(failure).collect();
    let facts = catalogs.component(Component::Kubelet, inputs.version);
    if let (Some(mut config), Some(schema)) = (launch.config, facts.config()) {
        let misfits = fields::validate(&mut config, schema, facts, inputs.version, Typing::Yaml);
        let patches: Vec<_> = inputs.patches.iter().collect();
        findings.extend(misfits.into_iter().filter(|it| is_in(&patches, it)));
    }
    findings
}

fn by_index(patch: &Patch, before: &Tree) -> Vec<Finding> {
    let operations = if patch.kind == PatchKind::Json { patch.body.items() } else { &[] };
    let is_tested =
        |path: &str| operations.iter().any(|it| it.text_at("/op") == Some("test") && it.text_at("/path") == Some(path));
    let report = |operation: &Tree| {
        let (op, path) = (operation.text_at("/op")?, operation.at("/path")?);
        let (list, index) = path.text()?.rsplit_once('/')?;
        let picks_flag = matches!(op, "remove" | "replace") && list.ends_with("/command") && index != "0";
        let word = if picks_flag && !is_tested(path.text()?) { before.text_at(path.text()?)? } else { return None };
        let flag = word.split('=').next().unwrap_or_default();
        let message = format!("this `{op}` picks position {index} of `command`, which holds `{flag}` only for now");
        let finding = PATCH_BY_INDEX.warning(&path.origin, message).setting(flag.trim_start_matches('-'));
        Some(finding.hint(Hint::PatchFlagsByValue))
    };
    operations.iter().filter_map(report).collect()
}

fn deletes_nothing(patch: &Patch, before: &Tree, component: Component) -> Vec<Finding> {
    let deleted = container_list(&patch.body, component, DELETE_FLAGS);
    let words = container_list(before, component, "command");
    let report = |item: &Tree| {
        let text = item.text()?;
        let flag = text.split('=').next().unwrap_or_default();
        let may_be =
            |word: &str| word == text || (word.starts_with(flag) && crate::source::unknown::reason(word).is_some());
        let finding = PATCH_SKIPPED
            .warning(&item.origin, format!("`command` has no such `{flag}` to delete"))
            .setting(flag.trim_start_matches('-'))
            .help("write the whole word, with its value, as kubeadm has it in the manifest");
        (!words.iter().filter_map(Tree::text).any(may_be)).then_some(finding)
    };
    deleted.iter().filter_map(report).collect()
}

/// Flags without which a component does not start, or fails its probe.
fn is_vital(arg: &Arg, remaining: &[Arg]) -> bool {
    let has_config = remaining.iter().any(|arg| arg.name == "config");
    let vital = [
        "etcd-servers",
        "service-account-issuer",
        "service-account-signing-key-file",
        "listen-metrics-urls",
        "data-dir",
    ];
    vital.contains(&arg.name.as_str()) || (arg.name == "kubeconfig" && !has_config)
}

fn replaced_command(before: &Tree, after: &Tree, component: Component) -> Option<Finding> {
    let command = |pod| container(pod, component).and_then(|own| own.entry("command"));
    let new = command(after).filter(|new| command(before).is_some_and(|old| old.value.origin != new.value.origin))?;
    let remaining = command_line(after, component);
    let mut lost = command_line(before, component);
    lost.retain(|old| remaining.iter().all(|arg| arg.name != old.name));
    let missed =
        lost.iter().find(|arg| is_vital(arg, &remaining) || (arg.origin.is_written() && arg.origin.via.is_none()));
    let (severity, outcome) = match missed.or(lost.first()) {
        Some(arg) => {
            let severity = if missed.is_some() { Severity::Error } else { Severity::Warning };
            (severity, format!("which drops {} of them, such as `--{}`", lost.len(), arg.name))
        }
        None => (Severity::Warning, "so `extraArgs` and the defaults of a later kubeadm have no effect".to_owned()),
    };
    let message = format!("`command` replaces every flag of {component}, {outcome}");
    let finding = PATCH_BREAKS_POD.finding(severity, &new.origin, message);
    Some(finding.setting("command").help("write `args`, which follow kubeadm's flags"))
}

/// Words that are neither a flag nor a flag's value. A wrapper around the component may take any.
fn stray_words(pod: &Tree, component: Component, facts: &Facts) -> Vec<Finding> {
    let own = container(pod, component).filter(|own| own.text_at("/command/0") == Some(component.name()));
    let lists = own.into_iter().flat_map(|own| ["/command", "/args"].map(|key| own.at(key))).flatten();
    let words: Vec<_> = lists.flat_map(Tree::items).collect();
    let report = |pair: &[&Tree]| {
        let (before, word) = (pair[0].text()?, pair[1].text()?);
        let bare_flag = (before.starts_with('-') && !before.contains('=')).then(|| before.trim_start_matches('-'));
        let help = match bare_flag {
            _ if word.is_empty() || word.starts_with(['-', '$']) => return None,
            Some(name) if facts.flag(name)?.kind == FlagType::Bool => format!("write `{before}=VALUE` as one word"),
            Some(_) => return None,
            None => "write each flag as one word, `--NAME=VALUE`".to_owned(),
        };
        let name = word.split('=').next().unwrap_or_default();
        let message = format!("{component} exits at `{name}`, which is no flag");
        Some(PATCH_BREAKS_POD.error(&pair[1].origin, message).setting(bare_flag.unwrap_or(name)).help(help))
    };
    words.windows(2).filter_map(report).collect()
}

fn broken_containers(pod: &Tree, component: Component, last_patch: &Origin) -> Vec<Finding> {
    let containers = pod.items_at("/spec/containers");
    let own = component.name();
    let report = |item: &Tree| {
        let name = item.text_at("/name").unwrap_or_default();
        let at = item.get("name").map(|name| &name.origin).filter(|origin| origin.is_written()).unwrap_or(last_patch);
        let has_image = item.text_at("/image").is_some_and(|image| !image.is_empty());
        let finding = if name == own || containers.len() == 1 {
            let lacks = if has_image { item.at("/command").is_none().then_some("command")? } else { "image" };
            PATCH_BREAKS_POD
                .error(at, format!("the patch leaves {own} with no `{lacks}`: it replaces `containers` whole"))
                .hint(Hint::PatchStrategically)
        } else {
            let is_mistyped = own.contains(name) || nearest(name, [own]).is_some();
            let severity = if has_image { is_mistyped.then_some(Severity::Warning)? } else { Severity::Error };
            let lacking = if has_image { "" } else { ", with no `image`" };
            let message = format!("no container is named `{name}`, so the patch adds one to `containers`{lacking}");
            PATCH_BREAKS_POD.finding(severity, at, message).help(format!("write `name: {own}`"))
        };
        Some(finding.setting("containers"))
    };
    if containers.is_empty() {
        let finding = PATCH_BREAKS_POD.error(last_patch, format!("the patch leaves {own} with no `containers`"));
        return vec![finding.setting("containers").help("leave out what should stay as it is")];
    }
    containers.iter().filter_map(report).collect()
}
