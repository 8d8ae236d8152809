//! Renders the checkout's templates for a host, and reads the config files that come out.

use std::collections::HashSet;

use super::checkout::Checkout;
use super::codes::{BROKEN_TEMPLATE, UNDEFINED_VARIABLE};
use super::document;
use super::jinja::{Fault, FaultKind, Template, Text};
use super::review::collisions;
use super::variables::{Variables, View};
use crate::catalog::{Catalogs, Component, Version};
use crate::check::fields::{self, Typing};
use crate::finding::{Finding, MALFORMED, did_you_mean};
use crate::inputs::kubeadm::{drop_repeats, hidden_leaves};
use crate::kubeadm::Launch;
use crate::source::{InputError, Origin};

pub struct Templates<'a> {
    /// By file name.
    pub kubeadm: Vec<(&'a str, Template<'a>)>,
    pub scheduler: Template<'a>,
    pub kubelet_config: Template<'a>,
    pub kubelet_env: Template<'a>,
}

impl<'a> Templates<'a> {
    pub fn parse(checkout: &'a Checkout) -> Result<Self, InputError> {
        let kubeadm = checkout.kubeadm.iter().map(|(name, text)| Ok((name.as_str(), text.parse()?)));
        Ok(Self {
            kubeadm: kubeadm.collect::<Result<_, _>>()?,
            scheduler: checkout.scheduler.parse()?,
            kubelet_config: checkout.kubelet_config.parse()?,
            kubelet_env: checkout.kubelet_env.parse()?,
        })
    }
}

pub struct Renderer<'a> {
    pub variables: &'a Variables<'a>,
    pub templates: &'a Templates<'a>,
    pub version: Version,
    pub catalogs: Catalogs,
    pub findings: Vec<Finding>,
    /// The faults that are already reported.
    faults_seen: HashSet<String>,
}

impl<'a> Renderer<'a> {
    pub fn new(
        variables: &'a Variables<'a>,
        templates: &'a Templates<'a>,
        version: Version,
        catalogs: Catalogs,
    ) -> Self {
        Self { variables, templates, version, catalogs, findings: Vec::new(), faults_seen: HashSet::new() }
    }

    pub fn render(&mut self, template: &Template, view: &View) -> Text {
        let (text, faults) = template.render(view);
        faults.iter().for_each(|fault| self.report(fault, template.origin(), view));
        text
    }

    /// A fault in Kubespray's own text is most likely a task that is not followed here. Its value is unknown.
    pub fn report(&mut self, fault: &Fault, template: &Origin, view: &View) {
        let at = fault.trace.as_deref().unwrap_or(template);
        let is_users = at.is_written() && fault.kind != FaultKind::Unknowable;
        if !(is_users || fault.kind == FaultKind::Limit) || !self.faults_seen.insert(format!("{at}{}", fault.message)) {
            return;
        }
        if fault.kind == FaultKind::Limit {
            let message = format!("past a limit of template evaluation: {}", fault.message);
            return self.findings.push(MALFORMED.error(at, message));
        }
        let name = at.via.as_deref().unwrap_or_default();
        let (code, help) = match (&fault.missing, fault.kind) {
            (Some(missing), _) => {
                let defined = self.variables.levels(view.host).flat_map(|vars| vars.all()).map(|it| it.name.as_str());
                let help = did_you_mean(missing, defined.filter(|other| *other != name))
                    .unwrap_or_else(|| "define it, or pass it with `-e` as you do to Ansible".to_owned());
                (&UNDEFINED_VARIABLE, help)
            }
            (_, FaultKind::Syntax) => (&BROKEN_TEMPLATE, "check its braces and quotes".into()),
            (_, FaultKind::Circular) => (&BROKEN_TEMPLATE, "keep the common part in a variable of another name".into()),
            _ => (&BROKEN_TEMPLATE, "give it the shape that Kubespray's default has".into()),
        };
        let finding = code.error(at, format!("the playbook stops at `{name}`: {}", fault.message));
        self.findings.push(finding.setting(name).help(help));
    }

    /// Gives a launch the config file that was rendered for it.
    pub fn read_config(
        &mut self,
        component: Component,
        text: &Text,
        template: &Origin,
        view: &View,
        launch: &mut Launch,
    ) {
        let file = if component == Component::Kubelet { "kubelet-config.yaml" } else { "kubescheduler-config.yaml" };
        let Some(mut config) =
            document::read(text, file, template, &mut self.findings).and_then(|all| all.into_iter().next())
        else {
            return;
        };
        let mut found = collisions::repeated_keys(component, &config, view);
        launch.dropped_config = hidden_leaves(&config);
        drop_repeats(&mut config);
        let facts = self.catalogs.component(component, self.version);
        let header = config.text_at("/apiVersion").zip(config.text_at("/kind"));
        if let Some(schema) = header.and_then(|(api_version, kind)| facts.schema(api_version, kind)) {
            found.extend(fields::validate(&mut config, schema, facts, self.version, Typing::Yaml));
        }
        self.findings.extend(found.into_iter().map(|finding| finding.component(component)));
        launch.config = Some(config);
    }

    /// Says which hosts the findings from this one on are about.
    pub fn name_nodes(&mut self, first_finding: usize, hosts: &[usize]) {
        for finding in &mut self.findings[first_finding..] {
            finding.nodes = hosts.iter().map(|&host| self.variables.inventory.hosts[host].name.clone()).collect();
        }
    }
}
