//! Leads from a finding in a rendered file back to the user's variable.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::render::Rendered;
use crate::finding::Finding;
use crate::inputs::kubespray::jinja::{Span, Trace};
use crate::inputs::kubespray::variables::View;
use crate::model::stops_component;
use crate::source::{Derived, Origin, Place, Source};

/// The most variables that a hint names.
const MAX_HINTED: usize = 3;

/// A file, and a byte in it.
type Spot = (PathBuf, usize);

fn spot(place: &Place) -> Spot {
    (place.path().to_owned(), place.bytes().start)
}

/// What stands behind each place of the rendered files.
#[derive(Default)]
pub struct Blame(HashMap<Spot, Culprit>);

struct Culprit {
    /// The name of the rendered file.
    file: String,
    variable: Origin,
    /// For text of Kubespray's own, which `variable` only switched on: the variables that fill its template.
    fillers: Option<Vec<String>>,
}

/// The parts of a rendered line, each with its place if the user wrote it.
type Line<'a> = Vec<(&'a str, Option<Place>)>;

impl Blame {
    /// The text, with its places in the user's variables. All the rest stands at the start of its template.
    pub(super) fn trace(&mut self, path: &str, rendered: &Rendered, cause: &Trace, view: &View) -> Arc<Source> {
        let file = path.rsplit('/').next().unwrap_or(path);
        let template = rendered.template.place.clone().unwrap_or_else(|| Source::new(file, "").place(0..0));
        let variable = cause.as_deref().unwrap_or(&rendered.template).clone();
        let own_text = Culprit { file: file.to_owned(), variable, fillers: Some(rendered.variables.clone()) };
        self.0.entry(spot(&template)).or_insert(own_text);

        let lines = self.lines(file, rendered, view);
        let mut derived = Derived::default();
        for (index, line) in lines.iter().enumerate() {
            let speaker = speaker(&lines, index).unwrap_or(&template);
            for (part, place) in line {
                derived.put(part, place.as_ref().unwrap_or(speaker));
            }
        }
        derived.finish(&template)
    }

    fn lines<'a>(&mut self, file: &str, rendered: &'a Rendered, view: &View) -> Vec<Line<'a>> {
        let (mut lines, mut line) = (Vec::new(), Line::new());
        let mut blocks: HashMap<Spot, Option<Block>> = HashMap::new();
        for (piece, span) in rendered.text.pieces() {
            for part in piece.split_inclusive('\n') {
                let mut place = None;
                if let Some((variable, at)) = users_variable(&span) {
                    let block = blocks.entry(spot(at)).or_insert_with(|| Block::of(variable, view));
                    let own = block.as_mut().and_then(|block| block.find(part)).unwrap_or_else(|| at.clone());
                    let culprit = Culprit { file: file.to_owned(), variable: variable.clone(), fillers: None };
                    self.0.entry(spot(&own)).or_insert(culprit);
                    place = Some(own);
                }
                line.push((part, place));
                if part.ends_with('\n') {
                    lines.push(std::mem::take(&mut line));
                }
            }
        }
        lines.push(line);
        lines
    }

    /// Names the variable in each finding about a rendered file. Kubespray's own text draws one only if it is fatal.
    pub fn assign(&self, findings: &mut Vec<Finding>) {
        findings.retain_mut(|finding| {
            let is_own_text = |place: &Place| self.0.get(&spot(place)).is_some_and(|it| it.fillers.is_some());
            finding.related.retain(|(place, _)| !is_own_text(place));
            let Some(culprit) = self.culprit(finding) else { return true };
            finding.message.insert_str(0, &format!("in the {} that Kubespray writes: ", culprit.file));
            let Some(fillers) = &culprit.fillers else {
                finding.origin = Origin { place: finding.origin.place.take(), ..culprit.variable.clone() };
                return true;
            };
            finding.origin = culprit.variable.clone();
            if !fillers.is_empty() {
                let names: Vec<String> = fillers.iter().take(MAX_HINTED).map(|name| format!("`{name}`")).collect();
                finding.help = Some(format!("set the variables that fill that file, such as {}", names.join(", ")));
                finding.hint = None;
            }
            stops_component(finding)
        });
    }

    /// A finding about a flag names its variable already.
    fn culprit(&self, finding: &Finding) -> Option<&Culprit> {
        if finding.component.is_none() || finding.origin.via.is_some() {
            return None;
        }
        self.0.get(&spot(finding.origin.place.as_ref()?))
    }
}

fn users_variable(span: &Span) -> Option<(&Origin, &Place)> {
    let origin = span.trace.as_deref().filter(|origin| origin.is_written() && !span.fixed)?;
    Some((origin, origin.place.as_ref()?))
}

/// The user's value that stands for a line: its own, that below a key, or that above an empty line.
fn speaker<'a>(lines: &'a [Line], index: usize) -> Option<&'a Place> {
    let written = |index: usize| lines.get(index)?.iter().find_map(|(_, place)| place.as_ref());
    let last_words = lines[index].iter().map(|(part, _)| part.trim()).rfind(|part| !part.is_empty());
    written(index).or_else(|| match last_words {
        None => written(index.checked_sub(1)?),
        Some(words) if words.ends_with(':') => written(index + 1),
        Some(_) => None,
    })
}

/// A variable that is a literal block, whose lines a template pastes in one after the other.
struct Block {
    text: Arc<Source>,
    pasted: usize,
}

impl Block {
    fn of(variable: &Origin, view: &View) -> Option<Self> {
        let name = variable.place.as_ref()?;
        if !name.source().text()[name.bytes().end..].trim_start_matches([':', ' ']).starts_with('|') {
            return None;
        }
        let definitions = view.definitions(variable.via.as_deref()?);
        let definition = definitions.into_iter().rfind(|it| it.origin.place == variable.place)?;
        Some(Self { text: Source::inside(&definition.value)?, pasted: 0 })
    }

    /// `None` for a line that is not written so, such as one with a `{{ variable }}`.
    fn find(&mut self, line: &str) -> Option<Place> {
        let words = line.trim();
        if words.is_empty() {
            return None;
        }
        let start = self.pasted + self.text.text()[self.pasted..].find(words)?;
        self.pasted = start + words.len();
        Some(self.text.place(start..self.pasted))
    }
}
