//! A Kubespray inventory, resolved by evaluating the user's own checkout as Ansible would.
//!
//! `inventory` and `checkout` read the files, `variables` gives each name its value for a host, `jinja` renders
//! the templates, and `document` reads the result back with the variables as origins. From there the control
//! plane goes through the same code as kubeadm's own files, and `node_files` adds the files that its flags name.
//! `review` holds the findings about the inventory.

mod checkout;
mod codes;
mod control_plane;
mod definitions;
mod document;
mod handover;
mod hints;
mod history;
mod host_settings;
mod hosts;
mod inventory;
mod jinja;
mod kubelet;
mod left_out;
mod node_files;
mod renderer;
mod review;
mod tasks;
mod variables;

use std::path::Path;

use self::checkout::{Checkout, Play};
use self::codes::{CODES, KUBESPRAY_REFUSES, NO_CHECKOUT};
use self::definitions::{Loader, Vars};
use self::inventory::{CONTROL_PLANE, Inventory};
use self::node_files::Blame;
use self::renderer::{Renderer, Templates};
use self::review::usage::Usage;
use self::variables::{Variables, View};
use super::{Given, Input, Kind, Options, Reader, Resolution};
use crate::catalog::{Catalogs, Version};
use crate::finding::{Finding, Hint, MALFORMED};
use crate::model::{Conventions, Resolved};
use crate::source::Origin;

#[derive(Default)]
pub struct Kubespray {
    blame: Blame,
}

impl Reader for Kubespray {
    fn kind(&self) -> Kind {
        let conventions = Conventions {
            subnet_keys: ["kube_pods_subnet", "kube_service_addresses"],
            refuses_pods_among_services: true,
            own_dns_keys: &["nodelocaldns_ip", "manual_dns_server"],
            // It is mounted on Red Hat's distributions, and an inventory does not tell which one runs.
            api_server_mounts: &["/etc/pki/tls"],
            ..Conventions::default()
        };
        let refusal_code = Some(&KUBESPRAY_REFUSES);
        Kind {
            name: "a Kubespray inventory",
            codes: CODES,
            refusal_code,
            conventions,
            is_inventory: true,
            ..Kind::default()
        }
    }

    /// A hosts file, or a folder of them.
    fn recognises(&self, given: &Given) -> bool {
        matches!(given.input, Input::Folder(_)) || inventory::is_inventory(&given.source, &given.documents)
    }

    /// With a checkout named, this reader can say best what is wrong with a file.
    fn suspects(&self, given: &Given) -> bool {
        given.options.kubespray.is_some() && given.files.exists(given.input.path())
    }

    fn resolve(&mut self, Given { input, options, files, catalogs, .. }: Given) -> Resolution {
        let mut loader = Loader { files, findings: Vec::new() };
        let resolved = read(input.path(), options, &mut loader).and_then(|(inventory, checkout, extra)| {
            evaluate(&Variables::new(&inventory, &checkout, &extra), input.path(), options, &mut loader, catalogs)
        });
        let (resolved, blame) = resolved.map_err(|finding| loader.findings.push(*finding)).ok().unzip();
        self.blame = blame.unwrap_or_default();
        Resolution { resolved, findings: loader.findings }
    }

    fn review(&self, findings: &mut Vec<Finding>) {
        self.blame.assign(findings);
        review::shared::review(findings);
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }
}

fn read(path: &Path, options: &Options, loader: &mut Loader) -> Result<(Inventory, Checkout, Vars), Box<Finding>> {
    let mut inventory = Inventory::read(path, loader)?;
    if inventory.groups.len() == 1 && inventory.hosts.is_empty() {
        let finding = loader.findings.pop().unwrap_or_else(|| {
            MALFORMED
                .error(&Origin::of_path(path), "there is no Ansible inventory here")
                .help("name the file itself; a folder is read as a Kubespray inventory, which needs a hosts file")
        });
        return Err(finding.into());
    }
    let folder = options.kubespray.clone().or_else(|| checkout::enclosing(&inventory.folder, loader.files));
    let folder = folder.ok_or_else(|| {
        let finding = NO_CHECKOUT.error(&Origin::of_path(path), "this inventory is not inside a Kubespray checkout");
        finding.help("name the one that you run it with: `--kubespray DIR`")
    })?;
    let checkout = Checkout::read(&folder, loader)?;
    inventory.add_aliases(&checkout.group_aliases)?;
    inventory.read_vars_files(&folder, loader);
    loader.findings.extend(review::groups::old_names(&inventory));
    Ok((inventory, checkout, loader.extra_vars(&options.extra_vars)))
}

fn evaluate(
    variables: &Variables,
    path: &Path,
    options: &Options,
    loader: &mut Loader,
    catalogs: Catalogs,
) -> Result<(Resolved, Blame), Box<Finding>> {
    let inventory = variables.inventory;
    let first = inventory.members(CONTROL_PLANE).first().copied();
    let first = first.ok_or_else(|| review::groups::no_control_plane(inventory, &Origin::of_path(path)))?;
    let (written_version, version_origin) =
        written_version(&variables.view(first, Play::Prepare), &mut loader.findings);
    let version = options.kubernetes.or(written_version).ok_or_else(|| {
        let finding =
            KUBESPRAY_REFUSES.error(&version_origin, "`kube_version` is not a version that can be known here");
        finding.setting("kube_version").help("write it in full, or pass `--kubernetes`")
    })?;
    let templates = Templates::parse(variables.checkout).map_err(Finding::from)?;
    let mut renderer = Renderer::new(variables, &templates, version, catalogs);
    let groups = renderer.groups(written_version);
    if let Some(past_limit) = renderer.findings.iter().find(|finding| *finding.code == MALFORMED) {
        return Err(past_limit.clone().into());
    }
    loader.findings.append(&mut renderer.findings);
    let view = variables.view(first, Play::ControlPlane);
    let usage = Usage::scan(variables, loader.files);
    let imported = handover::with_assumed_addresses(&renderer, &groups, written_version);
    let handover = handover::build(&view, &imported, &usage);
    let version_origin = if options.kubernetes.is_some() { Origin::default() } else { version_origin };
    let mut resolved =
        Resolved { written_version, handover, ..Resolved::new(catalogs, version, version_origin, groups) };
    // After the scan of usage, since `import` carries over no variable that only these files read.
    let blame = renderer.add_node_files(&mut resolved, loader);
    loader.findings.append(&mut renderer.findings);
    loader.findings.extend(review::run(&view, &resolved, &usage, loader.files));
    Ok((resolved, blame))
}

/// Up to v2.27 `kube_version` starts with a `v`, and later it must not. The checkout's default shows which.
fn written_version(view: &View, findings: &mut Vec<Finding>) -> (Option<Version>, Origin) {
    let value = view.value("kube_version");
    let (text, origin) = (value.to_string(), value.trace.as_deref().cloned().unwrap_or_default());
    let version = text.parse::<Version>().ok().filter(|version| version.major == 1);
    let default = view.definitions("kube_version").first().and_then(|default| view.evaluate(default).ok());
    let needs_v = default.as_ref().and_then(|default| Some(default.as_str()?.starts_with('v')));
    if let (Some(version), Some(needs_v)) = (version, needs_v)
        && needs_v != text.starts_with('v')
    {
        let (how, prefix) = if needs_v { ("without", "v") } else { ("with", "") };
        let finding =
            KUBESPRAY_REFUSES.error(&origin, format!("this Kubespray stops at a `kube_version` {how} a leading `v`"));
        findings.push(finding.setting("kube_version").help(format!("write `{prefix}{version}`")));
    }
    (version, origin)
}
