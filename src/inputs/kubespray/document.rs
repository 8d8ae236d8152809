//! Reads rendered YAML into trees whose origins are the variables and template lines behind the text.

use std::rc::Rc;

use super::codes::{BROKEN_TEMPLATE, UNKNOWN_VARIABLE_VALUE};
use super::jinja::{Span, Text, is_written};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::source::{Entry, Layer, Origin, Source, Tree, Value, read_documents, unknown};

/// The documents of a rendered file, or nothing if it is not YAML.
pub fn read(text: &Text, file: &str, template: &Origin, findings: &mut Vec<Finding>) -> Option<Vec<Tree>> {
    let mut mapper = Mapper { text, template, findings, in_volumes: false };
    match read_documents(&Source::new(file, text.as_str()), Layer::Kubespray) {
        Ok(mut documents) => {
            for document in &mut documents {
                let kind = document.text_at("/kind").unwrap_or_default().to_owned();
                mapper.visit_part(&kind, document);
            }
            Some(documents)
        }
        Err(error) => {
            // A parser notices a fault on its line or the next, so the user's nearest value is the likely cause.
            let (source, line) = (error.place.source(), error.place.line());
            let lines =
                [line, line - 1, line.saturating_sub(2)].map(|line| origin_of(text, source.line_range(line), template));
            let at = lines.iter().find(|origin| origin.is_written()).unwrap_or(&lines[0]);
            let name = at.via.as_deref().unwrap_or_default();
            let finding = BROKEN_TEMPLATE
                .error(at, format!("with this value, Kubespray writes a `{file}` that is {}", error.message));
            let help = "give the variable the shape of Kubespray's default, without quotes inside its text";
            findings.push(finding.setting(name).help(help));
            None
        }
    }
}

/// The variable that says most about a stretch of text: the user's before Kubespray's, and any before fixed text.
pub fn origin_of(text: &Text, bytes: std::ops::Range<usize>, template: &Origin) -> Origin {
    let rank = |span: &&Span| {
        let written = span.trace.as_ref().filter(|origin| origin.is_written());
        // Of a list's items and its name, the name is first in the file.
        (
            span.fixed,
            written.is_none(),
            written.and_then(|origin| origin.place.as_ref()).map(|place| place.bytes().start),
        )
    };
    let best = text.spans_over(bytes).iter().filter(|span| span.trace.is_some()).min_by_key(rank);
    best.and_then(|span| span.trace.as_deref()).unwrap_or(template).clone()
}

/// Says that a value holds settings whose very names are unknown.
pub fn hides_settings(at: &Origin, reason: &str) -> Option<Finding> {
    let name = if at.is_written() { at.via.as_deref()? } else { return None };
    let finding = UNKNOWN_VARIABLE_VALUE.note(at, format!("what `{name}` holds is not checked: {reason}"));
    let help = "give it a value with `-e`; until then, the settings that it would change are shown without it";
    Some(finding.setting(name).help(help))
}

/// Whose settings a document of this kind holds, or this key of kubeadm's.
fn component_of(name: &str) -> Option<Component> {
    match name {
        "apiServer" => Some(Component::ApiServer),
        "controllerManager" => Some(Component::ControllerManager),
        "scheduler" | "KubeSchedulerConfiguration" => Some(Component::Scheduler),
        "etcd" => Some(Component::Etcd),
        "KubeletConfiguration" => Some(Component::Kubelet),
        "KubeProxyConfiguration" => Some(Component::Proxy),
        _ => None,
    }
}

struct Mapper<'a> {
    text: &'a Text,
    template: &'a Origin,
    findings: &'a mut Vec<Finding>,
    /// A volume that may be written is taken as written, so that no file is missed for want of it.
    in_volumes: bool,
}

impl Mapper<'_> {
    fn spans(&self, rendered: &Origin) -> &[Span] {
        self.text.spans_over(rendered.place.as_ref().map_or(0..0, |place| place.bytes()))
    }

    fn origin(&self, rendered: &Origin) -> Origin {
        origin_of(self.text, rendered.place.as_ref().map_or(0..0, |place| place.bytes()), self.template)
    }

    fn doubt(&self, rendered: &Origin) -> Option<Rc<str>> {
        if self.in_volumes { None } else { self.spans(rendered).iter().find_map(|span| span.doubt.clone()) }
    }

    /// Visits a document of a kind, or the value of a key.
    fn visit_part(&mut self, name: &str, tree: &mut Tree) {
        let (first_finding, outer) = (self.findings.len(), self.in_volumes);
        self.in_volumes |= name == "extraVolumes";
        self.visit(tree);
        self.in_volumes = outer;
        for finding in &mut self.findings[first_finding..] {
            finding.component = finding.component.or(component_of(name));
        }
    }

    fn visit(&mut self, tree: &mut Tree) {
        let doubt = self.doubt(&tree.origin);
        tree.origin = self.origin(&tree.origin);
        let hidden = match &mut tree.value {
            Value::List(items) => {
                items.iter_mut().for_each(|item| self.visit(item));
                self.drop_nameless(items, |item| item.get("name").and_then(|name| Some((name.text()?, &name.origin))))
            }
            Value::Map(entries) => {
                self.entries(entries);
                let mark = self.drop_nameless(entries, |entry| Some((&entry.key, &entry.origin)));
                if entries.is_empty() { mark } else { None }
            }
            Value::Null | Value::Scalar(_) => doubt.map(|reason| unknown::mark(&reason)),
        };
        if !tree.is_list()
            && let Some(mark) = hidden
        {
            *tree = Tree::string(mark, tree.origin.clone());
        }
    }

    fn entries(&mut self, entries: &mut Vec<Entry>) {
        let is_pair = entries.len() == 2 && entries[0].key == "name" && entries[1].key == "value";
        let named_by_template = is_pair && self.spans(&entries[0].value.origin).iter().all(|span| span.fixed);
        let mut doubtful_keys = Vec::new();
        entries.retain_mut(|entry| {
            let is_doubtful = self.doubt(&entry.origin).is_some();
            let by_user = self.spans(&entry.origin).iter().any(|span| !span.fixed && is_written(&span.trace));
            entry.origin = self.origin(&entry.origin);
            if is_pair && entry.key == "name" {
                // An argument that may be absent keeps its name, and has an unknown value.
                entry.value.origin = self.origin(&entry.value.origin);
            } else {
                self.visit_part(&entry.key, &mut entry.value);
            }
            if !by_user {
                entry.origin = speaker(&entry.value).unwrap_or(&entry.origin).clone();
            }
            // Both branches of an unknown condition were rendered, and may have written the same key.
            let repeats = is_doubtful && doubtful_keys.contains(&entry.key);
            doubtful_keys.extend(is_doubtful.then(|| entry.key.clone()));
            !repeats
        });
        if let [name, value] = &mut entries[..]
            && named_by_template
        {
            name.value.origin = value.value.origin.clone();
            name.origin = value.value.origin.clone();
        }
    }

    /// Takes out the members whose name is unknown, and gives the mark of one.
    fn drop_nameless<T>(
        &mut self,
        members: &mut Vec<T>,
        name: impl Fn(&T) -> Option<(&str, &Origin)>,
    ) -> Option<String> {
        let mut mark = None;
        members.retain(|member| {
            let Some((reason, at)) = name(member).and_then(|(name, at)| Some((unknown::reason(name)?, at))) else {
                return true;
            };
            self.findings.extend(hides_settings(at, reason));
            mark = Some(unknown::mark(reason));
            false
        });
        mark
    }
}

/// The origin that stands for a value whose key is the template's.
fn speaker(value: &Tree) -> Option<&Origin> {
    match &value.value {
        Value::Scalar(_) => Some(&value.origin),
        Value::List(items) if items.is_empty() => Some(&value.origin),
        Value::List(items) if items.iter().all(|item| item.text().is_some()) => {
            items.iter().map(|item| &item.origin).min_by_key(|origin| !origin.is_written())
        }
        _ => None,
    }
}
