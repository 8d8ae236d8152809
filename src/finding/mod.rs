//! The one way in which every stage says that something is wrong with an input.

mod hint;

pub use hint::Hint;
use serde::Serialize;

use crate::catalog::Component;
use crate::source::{InputError, Origin, Place, may_be_within};

/// A kind of finding. Its name is stable: scripts and `ignore` depend on it.
#[derive(Debug, PartialEq, Serialize)]
pub struct Code {
    /// In lower case with hyphens, such as `unknown-flag`.
    #[serde(rename = "code")]
    pub name: &'static str,
    /// One line, with no full stop.
    pub summary: &'static str,
    /// What the real program does, and how to mend it.
    pub details: &'static str,
    /// Input that draws the finding. If it has an `apiVersion`, a test checks that it does.
    pub example: &'static str,
}

impl Code {
    /// The component will not start or stay up, or the written value will not take effect.
    pub fn error(&'static self, at: &Origin, message: impl Into<String>) -> Finding {
        self.finding(Severity::Error, at, message)
    }

    /// The value takes effect, with a side effect that the author probably did not mean.
    pub fn warning(&'static self, at: &Origin, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, at, message)
    }

    pub fn note(&'static self, at: &Origin, message: impl Into<String>) -> Finding {
        self.finding(Severity::Note, at, message)
    }

    pub fn finding(&'static self, severity: Severity, at: &Origin, message: impl Into<String>) -> Finding {
        Finding {
            code: self,
            severity,
            message: message.into(),
            help: None,
            hint: None,
            cause: None,
            origin: at.clone(),
            related: Vec::new(),
            component: None,
            other_program: None,
            setting: None,
            nodes: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: &'static Code,
    pub severity: Severity,
    /// What is wrong: lower case, no full stop, names in backquotes, never a secret.
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
    /// What `help` means, where an input may have its own words for it.
    pub hint: Option<Box<Hint>>,
    pub cause: Option<Cause>,
    pub origin: Origin,
    /// Other lines that take part, each with a short label.
    pub related: Vec<(Place, String)>,
    pub component: Option<Component>,
    /// In place of `component`, a program that burgee does not configure.
    pub other_program: Option<&'static str>,
    pub setting: Option<String>,
    /// Empty when the finding is not about particular nodes.
    pub nodes: Vec<String>,
}

/// Tells the findings of one code apart, for the stages that fold or soften them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The value is wrong only for what another setting is, or lacks.
    OtherSetting,
    /// A mapping lacks this key, which may be there under a mistyped name.
    MissingKey(&'static str),
    NoMountPath,
    /// The component passes over the mistake, and starts.
    Tolerated,
}

impl Finding {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), hint: None, ..self }
    }

    pub fn hint(self, hint: Hint) -> Self {
        Self { help: Some(hint.to_string()), hint: Some(Box::new(hint)), ..self }
    }

    /// Puts the hint in an input's own words, if it has any.
    pub fn respell(&mut self, spell: impl FnOnce(&Hint) -> Option<String>) {
        if let Some(own_words) = self.hint.as_deref().and_then(spell) {
            self.help = Some(own_words);
        }
    }

    pub fn cause(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub fn component(mut self, component: Component) -> Self {
        self.component = Some(component);
        self
    }

    pub fn setting(mut self, setting: impl Into<String>) -> Self {
        self.setting = Some(setting.into());
        self
    }

    /// Labels another line, if the origin has one.
    pub fn related(mut self, at: &Origin, label: impl Into<String>) -> Self {
        self.related.extend(at.place.clone().map(|place| (place, label.into())));
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

pub static MALFORMED: Code = Code {
    name: "malformed",
    summary: "the file cannot be read as what it should be",
    details: "The text is not valid UTF-8, YAML, JSON or INI, or it is past one of burgee's limits. \
              Nothing else in that file can be checked until this is mended.",
    example: "apiVersion: burgee/v1\nkind: Cluster\ncertSANs: [api.example.com\n",
};

impl From<InputError> for Finding {
    fn from(error: InputError) -> Self {
        MALFORMED.error(&Origin { place: Some(error.place), ..Origin::default() }, error.message)
    }
}

/// Longer text is not taken for a mistyped name, since comparing it takes quadratic time.
pub const MAX_NAME_BYTES: usize = 256;

/// The known name that a mistyped one most likely meant.
pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > MAX_NAME_BYTES {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let written = fold(written);
    let allowed = (written.len() / 3).clamp(1, 6);
    let close = known.into_iter().filter(|name| may_be_within(allowed, &written, name)).filter_map(|name| {
        let folded = fold(name);
        let comparable = folded.len().abs_diff(written.len()) <= allowed;
        let distance = comparable.then(|| strsim::osa_distance(&written, &folded))?;
        (distance <= allowed).then_some((distance, name))
    });
    close.min().map(|(_, name)| name)
}

/// The hint for a mistyped name, if a known one is near it.
pub fn did_you_mean<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(written, known).map(|meant| format!("did you mean `{meant}`?"))
}
