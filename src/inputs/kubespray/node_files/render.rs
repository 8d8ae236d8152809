//! The text that one task writes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::writes::{Write, inline_content};
use crate::inputs::kubespray::definitions::Loader;
use crate::inputs::kubespray::jinja::{Fault, FaultKind, TemplateText, Text, Trace, evaluate_text, is_written};
use crate::inputs::kubespray::renderer::Renderer;
use crate::inputs::kubespray::review::reads;
use crate::inputs::kubespray::variables::View;
use crate::source::{Origin, Tree, Value, unknown};

/// Kubespray writes it in base64, as the key that encrypts Secrets.
const ENCRYPTION_KEY: &str = "kube_encrypt_token";

pub enum Outcome {
    Written(Rendered),
    /// With the reason.
    Unknown(String),
    /// The playbook stops at a fault, which has been reported.
    Stops,
}

pub struct Rendered {
    pub text: Text,
    pub template: Origin,
    /// The variables with a default that the template reads, in order.
    pub variables: Vec<String>,
}

impl Renderer<'_> {
    /// `cause` is the variable that makes the task run.
    pub(super) fn render_write(&mut self, write: &Write, cause: &Trace, view: &View, loader: &mut Loader) -> Outcome {
        let (rendered, faults) = match inline_content(&write.task) {
            Some(content) => of_inline(content, view),
            None => match of_template(write, view, loader) {
                Ok(rendered) => rendered,
                Err(reason) => return Outcome::Unknown(reason),
            },
        };
        let mut stops = false;
        for mut fault in faults {
            // Kubespray leaves some variables, such as a webhook's URL, to whoever turns the feature on.
            if fault.missing.is_some() && !is_written(&fault.trace) && !may_hide_variables(view) {
                fault.trace.clone_from(cause);
            }
            stops |= is_written(&fault.trace) && fault.kind != FaultKind::Unknowable;
            self.report(&fault, &rendered.template, view);
        }
        match unknown_shape(&rendered.text) {
            _ if stops => Outcome::Stops,
            Some(reason) => Outcome::Unknown(reason),
            None => Outcome::Written(rendered),
        }
    }
}

fn of_inline(content: &Tree, view: &View) -> (Rendered, Vec<Fault>) {
    let (mut text, mut faults) = (Text::default(), Vec::new());
    match evaluate_text(view, content.text().unwrap_or_default()) {
        Ok(value) => text.push_value(&value),
        Err(fault) => {
            text.push_value(&fault.clone().into_unknown());
            faults.push(fault);
        }
    }
    (Rendered { text, template: content.origin.clone(), variables: Vec::new() }, faults)
}

/// The error says why there is nothing to render.
fn of_template(write: &Write, view: &View, loader: &mut Loader) -> Result<(Rendered, Vec<Fault>), String> {
    let name = write.task.module("template").and_then(|it| it.text_at("/src")).unwrap_or_default();
    let name = evaluate_text(view, name).unwrap_or_else(Fault::into_unknown).to_string();
    let file = view.variables.checkout.control_plane_template(&name, loader);
    let file = file.ok_or_else(|| format!("Kubespray has no template `{}` for it", unknown::spell_out(&name)))?;
    let mut variables: Vec<String> = Vec::new();
    for (_, word) in reads::in_template(file.text()) {
        if !view.definitions(word).is_empty() && variables.iter().all(|known| known != word) {
            variables.push(word.to_owned());
        }
    }
    let ends_with_break = file.text().ends_with('\n');
    let source = TemplateText::new(file);
    let template = source.parse().map_err(|error| error.message)?;
    let (mut text, faults) = template.render(view);
    // Ansible puts back the last line break that a tag swallows, and some readers accept only a wholly empty file.
    if ends_with_break && !text.as_str().ends_with('\n') {
        text.push("\n", &None);
    }
    Ok((Rendered { text: with_stand_in_key(text, view), template: template.origin().clone(), variables }, faults))
}

fn may_hide_variables(view: &View) -> bool {
    view.variables.levels(view.host).chain([view.variables.extra]).any(|vars| vars.has_encrypted_file)
}

/// Why the file's very keys are not known. An unknown value alone leaves the rest to be judged.
fn unknown_shape(text: &Text) -> Option<String> {
    if let Some(reason) = text.spans().iter().find_map(|span| span.doubt.as_deref()) {
        return Some(reason.to_owned());
    }
    text.as_str().lines().find_map(|line| unknown::reason(line.split(':').next()?)).map(str::to_owned)
}

/// A secret is never evaluated, but its length decides whether the API server starts. So one as long stands in.
fn with_stand_in_key(text: Text, view: &View) -> Text {
    let Some(key) = view.definitions(ENCRYPTION_KEY).pop() else { return text };
    let length = match &key.value.value {
        Value::Scalar(scalar) if scalar.tag.is_none() && !scalar.text.contains('{') => scalar.text.len(),
        _ => return text,
    };
    let stand_in = BASE64_STANDARD.encode((b'a'..=b'z').cycle().take(length).collect::<Vec<u8>>());
    let mut replaced = Text::default();
    for (piece, span) in text.pieces() {
        let is_key = span.trace.as_ref() == Some(&key.origin);
        replaced.push_span(if is_key { stand_in.as_str() } else { piece }, span);
    }
    replaced
}
